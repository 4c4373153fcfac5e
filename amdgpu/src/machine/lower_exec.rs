//! Lowers the `SI_IF` family to writes of EXEC and branches, as LLVM's SILowerControlFlow does.
//!
//! Masks nest like brackets, so an `SI_IF` can save all the lanes that reached it, and not only
//! those that it turns off. That saves the `s_xor` which would tell them apart.

use super::instructions::pseudo_of;
use crate::select::opcode;
use crate::target::registers;
use gisel::ir::{Bank, Block, Body, Entity, Flags, Inst, Operand, Reg, SideTable, Type};
use gisel::{Error, Loc, Result};
use gisel_amdgpu_isa::{Pseudo, PseudoFlags, WaveSize};

/// The operations on whole lane masks.
pub struct MaskOps {
    pub and: Pseudo,
    pub or: Pseudo,
    pub xor: Pseudo,
    pub and_not: Pseudo,
    pub and_save: Pseudo,
    pub or_save: Pseudo,
    pub and_not_save: Pseudo,
}

impl MaskOps {
    pub fn of(wave: WaveSize) -> &'static MaskOps {
        match wave {
            WaveSize::Wave32 => &MaskOps {
                and: Pseudo::S_AND_B32,
                or: Pseudo::S_OR_B32,
                xor: Pseudo::S_XOR_B32,
                and_not: Pseudo::S_ANDN2_B32,
                and_save: Pseudo::S_AND_SAVEEXEC_B32,
                or_save: Pseudo::S_OR_SAVEEXEC_B32,
                and_not_save: Pseudo::S_ANDN2_SAVEEXEC_B32,
            },
            WaveSize::Wave64 => &MaskOps {
                and: Pseudo::S_AND_B64,
                or: Pseudo::S_OR_B64,
                xor: Pseudo::S_XOR_B64,
                and_not: Pseudo::S_ANDN2_B64,
                and_save: Pseudo::S_AND_SAVEEXEC_B64,
                or_save: Pseudo::S_OR_SAVEEXEC_B64,
                and_not_save: Pseudo::S_ANDN2_SAVEEXEC_B64,
            },
        }
    }
}

/// What an instruction that [`ExecLowering::lower`] made does to EXEC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExecChange {
    EnableLanes,
    DisableLanes,
}

#[derive(Default)]
pub struct ExecLowering {
    list: Vec<Inst>,
    /// By instruction, counted from `first_made`.
    changes: Vec<Option<ExecChange>>,
    first_made: usize,
    /// Whether each register is the mask of an `SI_IF` or an `SI_ELSE`.
    is_saved: SideTable<Reg, bool>,
}

impl ExecLowering {
    pub fn change(&self, inst: Inst) -> Option<ExecChange> {
        *self.changes.get(inst.index().checked_sub(self.first_made)?)?
    }

    /// Replaces the `SI_IF` family.
    pub fn lower(&mut self, body: &mut Body, wave: WaveSize) -> Result<()> {
        self.changes.clear();
        self.first_made = body.inst_count();
        // One block has no branches, and the allocator refuses any pseudo that is left.
        if body.block_count() == 1 {
            return Ok(());
        }
        let mut is_divergent = false;
        self.is_saved.reset(body.reg_count(), false);
        for &inst in body.blocks().flat_map(|block| body.terminators(block)) {
            let pseudo = pseudo_of(body, inst);
            is_divergent |=
                matches!(pseudo, Some(Pseudo::SI_IF | Pseudo::SI_ELSE | Pseudo::SI_LOOP));
            if matches!(pseudo, Some(Pseudo::SI_IF | Pseudo::SI_ELSE)) {
                body.defined_regs(inst).for_each(|mask| self.is_saved[mask] = true);
            }
        }
        for block in body.blocks() {
            self.list.clear();
            for position in 0..body.insts(block).len() {
                let inst = body.insts(block)[position];
                let reads_saved =
                    is_divergent && body.used_regs(inst).any(|reg| self.is_saved[reg]);
                match pseudo_of(body, inst) {
                    Some(
                        Pseudo::SI_IF
                        | Pseudo::SI_ELSE
                        | Pseudo::SI_IF_BREAK
                        | Pseudo::SI_LOOP
                        | Pseudo::SI_END_CF,
                    ) => {}
                    _ if reads_saved => {}
                    _ => {
                        self.list.push(inst);
                        continue;
                    }
                }
                self.lower_one(body, (block, inst), reads_saved, wave)?;
            }
            std::mem::swap(body.insts_mut(block), &mut self.list);
        }
        Ok(())
    }

    fn lower_one(
        &mut self,
        body: &mut Body,
        (block, inst): (Block, Inst),
        reads_saved: bool,
        wave: WaveSize,
    ) -> Result<()> {
        let (ops, loc) = (MaskOps::of(wave), body.loc(inst));
        let exec = Operand::Phys(registers::exec(wave));
        let pseudo = pseudo_of(body, inst);
        let closes = matches!(pseudo, Some(Pseudo::SI_ELSE | Pseudo::SI_END_CF));
        if !closes && reads_saved {
            let cause = "only SI_ELSE and SI_END_CF may read the mask of SI_IF or SI_ELSE";
            return Err(Error::unsupported(loc, cause));
        }
        if pseudo == Some(Pseudo::SI_ELSE)
            && (!reads_saved || self.list.iter().any(|&earlier| self.change(earlier).is_some()))
        {
            let cause = "SI_ELSE must read the mask of an SI_IF, and be alone in changing EXEC";
            return Err(Error::unsupported(loc, cause));
        }
        let def = body.defs(inst).first().copied().unwrap_or(exec);
        let [first, second] = [0, 1].map(|at| body.uses(inst).get(at).copied().unwrap_or(exec));
        match pseudo {
            Some(Pseudo::SI_IF) => {
                self.push(
                    body,
                    ops.and_save,
                    Some(ExecChange::DisableLanes),
                    &[def],
                    &[first],
                    loc,
                );
                self.push(body, Pseudo::S_CBRANCH_EXECZ, None, &[], &[second], loc);
            }
            Some(Pseudo::SI_ELSE) => {
                self.push(body, ops.or_save, Some(ExecChange::EnableLanes), &[def], &[first], loc);
                self.list[body.phis(block).len()..].rotate_right(1);
                self.push(
                    body,
                    ops.xor,
                    Some(ExecChange::DisableLanes),
                    &[exec],
                    &[exec, def],
                    loc,
                );
                self.push(body, Pseudo::S_CBRANCH_EXECZ, None, &[], &[second], loc);
            }
            Some(Pseudo::SI_IF_BREAK) => {
                // A compare leaves zeros for the lanes that are not active.
                let mut leaving = first;
                if !first.as_reg().is_some_and(|mask| self.is_compare(body, mask)) {
                    leaving = new_mask(body, wave).into();
                    self.push(body, ops.and, None, &[leaving], &[exec, first], loc);
                }
                self.push(body, ops.or, None, &[def], &[leaving, second], loc);
            }
            Some(Pseudo::SI_LOOP) => {
                self.push(
                    body,
                    ops.and_not,
                    Some(ExecChange::DisableLanes),
                    &[exec],
                    &[exec, first],
                    loc,
                );
                self.push(body, Pseudo::S_CBRANCH_EXECNZ, None, &[], &[second], loc);
            }
            Some(Pseudo::SI_END_CF) => {
                self.push(
                    body,
                    ops.or,
                    Some(ExecChange::EnableLanes),
                    &[exec],
                    &[exec, first],
                    loc,
                );
            }
            _ => self.list.push(inst),
        }
        Ok(())
    }

    /// Whether a vector compare made `mask` a short while ago, with the same lanes active.
    fn is_compare(&self, body: &Body, mask: Reg) -> bool {
        let def = body.def(mask);
        let mut recent = self.list.iter().rev().take(64);
        pseudo_of(body, def)
            .is_some_and(|pseudo| pseudo.info().flags.contains(PseudoFlags::COMPARE))
            && recent.find(|&&inst| inst == def || self.change(inst).is_some()) == Some(&def)
    }

    fn push(
        &mut self,
        body: &mut Body,
        pseudo: Pseudo,
        change: Option<ExecChange>,
        defs: &[Operand],
        uses: &[Operand],
        loc: Loc,
    ) {
        self.list.push(body.new_inst(opcode(pseudo), Flags::empty(), defs, uses, loc));
        self.changes.push(change);
    }
}

fn new_mask(body: &mut Body, wave: WaveSize) -> Reg {
    let reg = body.new_reg(Type::I1);
    if let Some(class) = registers::class_of(Type::I1, Bank::Mask, wave) {
        body.set_class(reg, class);
    }
    reg
}
