//! Turns divergent control flow into changes of EXEC, and tidies the branches at the end.
//!
//! Masks nest like brackets, so an `SI_IF` can save all the lanes that reached it and not only those
//! that wait. That spares the `s_xor` which would tell them apart.

use super::code::pseudo_of;
use crate::registers;
use crate::select::opcode;
use gisel::cfg::BlockSorter;
use gisel::ir::{Bank, Block, Body, Entity, Flags, Inst, Operand, Props, Reg, SideTable, Type};
use gisel::{Error, Loc, Result};
use gisel_amdgpu_isa::{Class, Pseudo, PseudoFlags, WaveSize};

/// A region of at most this many cheap instructions runs faster with no lanes than a branch skips it.
const SHORT_REGION: usize = 12;

const OPPOSITES: [[Pseudo; 2]; 3] = [
    [Pseudo::S_CBRANCH_SCC0, Pseudo::S_CBRANCH_SCC1],
    [Pseudo::S_CBRANCH_VCCZ, Pseudo::S_CBRANCH_VCCNZ],
    [Pseudo::S_CBRANCH_EXECZ, Pseudo::S_CBRANCH_EXECNZ],
];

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
pub enum Change {
    Widen,
    Narrow,
}

#[derive(Default)]
pub struct ExecLowering {
    list: Vec<Inst>,
    /// By instruction, from the first that was made here.
    changes: Vec<Option<Change>>,
    first_made: usize,
    /// Where a branch to each block may go instead.
    leads_to: SideTable<Block, Block>,
    order: Vec<Block>,
    sorter: BlockSorter,
}

impl ExecLowering {
    pub fn change(&self, inst: Inst) -> Option<Change> {
        *self.changes.get(inst.index().checked_sub(self.first_made)?)?
    }

    /// Gives every block but the first a predecessor that comes before it.
    pub fn sort(&mut self, body: &mut Body) {
        self.sorter.run(body);
    }

    /// Replaces the `SI_IF` family.
    pub fn lower(&mut self, body: &mut Body, wave: WaveSize) -> Result<()> {
        self.changes.clear();
        self.first_made = body.inst_count();
        // One block has no branches, and [`super::flatten`] refuses any pseudo that is left.
        if body.block_count() == 1 {
            return Ok(());
        }
        for block in body.blocks() {
            self.list.clear();
            for position in 0..body.insts(block).len() {
                self.lower_one(body, block, body.insts(block)[position], wave)?;
            }
            std::mem::swap(body.insts_mut(block), &mut self.list);
        }
        Ok(())
    }

    fn lower_one(
        &mut self,
        body: &mut Body,
        block: Block,
        inst: Inst,
        wave: WaveSize,
    ) -> Result<()> {
        let (ops, loc) = (MaskOps::of(wave), body.loc(inst));
        let exec = Operand::Phys(registers::exec(wave));
        let pseudo = pseudo_of(body, inst);
        let closes = matches!(pseudo, Some(Pseudo::SI_ELSE | Pseudo::SI_END_CF));
        let is_saved = |reg| {
            let def = body.def(reg);
            self.change(def).is_some()
                || matches!(pseudo_of(body, def), Some(Pseudo::SI_IF | Pseudo::SI_ELSE))
        };
        if !closes && body.used_regs(inst).any(is_saved) {
            let cause = "only SI_ELSE and SI_END_CF may read the mask of SI_IF or SI_ELSE";
            return Err(Error::unsupported(loc, cause));
        }
        if pseudo == Some(Pseudo::SI_ELSE)
            && (!body.used_regs(inst).any(is_saved)
                || self.list.iter().any(|&earlier| self.change(earlier).is_some()))
        {
            let cause = "SI_ELSE must read the mask of an SI_IF, and be alone in changing EXEC";
            return Err(Error::unsupported(loc, cause));
        }
        let def = body.defs(inst).first().copied().unwrap_or(exec);
        let [first, second] = [0, 1].map(|at| body.uses(inst).get(at).copied().unwrap_or(exec));
        match pseudo {
            Some(Pseudo::SI_IF) => {
                self.push(body, ops.and_save, Some(Change::Narrow), &[def], &[first], loc);
                self.push(body, Pseudo::S_CBRANCH_EXECZ, None, &[], &[second], loc);
            }
            Some(Pseudo::SI_ELSE) => {
                self.push(body, ops.or_save, Some(Change::Widen), &[def], &[first], loc);
                self.list[body.phis(block).len()..].rotate_right(1);
                self.push(body, ops.xor, Some(Change::Narrow), &[exec], &[exec, def], loc);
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
                self.push(body, ops.and_not, Some(Change::Narrow), &[exec], &[exec, first], loc);
                self.push(body, Pseudo::S_CBRANCH_EXECNZ, None, &[], &[second], loc);
            }
            Some(Pseudo::SI_END_CF) => {
                self.push(body, ops.or, Some(Change::Widen), &[exec], &[exec, first], loc);
            }
            _ => self.list.push(inst),
        }
        Ok(())
    }

    /// Whether a vector compare made `mask` a short while ago, with the same lanes active.
    fn is_compare(&self, body: &Body, mask: Reg) -> bool {
        let def = body.def(mask);
        let mut recent = self.list.iter().rev().take(64);
        pseudo_of(body, def).is_some_and(|pseudo| pseudo.info().name.starts_with("V_CMP_"))
            && recent.find(|&&inst| inst == def || self.change(inst).is_some()) == Some(&def)
    }

    fn push(
        &mut self,
        body: &mut Body,
        pseudo: Pseudo,
        change: Option<Change>,
        defs: &[Operand],
        uses: &[Operand],
        loc: Loc,
    ) {
        self.list.push(body.new_inst(opcode(pseudo), Flags::empty(), defs, uses, loc));
        self.changes.push(change);
    }

    /// Puts each block that splits an edge after the block that `splits` pairs it with, drops the
    /// blocks and branches that do nothing, and lets as many branches as it can fall through.
    pub fn tidy(&mut self, body: &mut Body, wave: WaveSize, splits: &[(Block, Block)]) {
        if body.block_count() == 1 {
            return;
        }
        self.leads_to.reset(body.block_count(), Block::NONE);
        for block in body.blocks().rev() {
            self.drop_last_widening(body, block);
            // Only blocks that are settled are followed, so an empty endless loop stays.
            self.leads_to[block] = match *body.insts(block) {
                [only] if block != Block::ENTRY && is(body, only, Pseudo::S_BRANCH) => {
                    let target = body.uses(only)[0].block();
                    Some(self.leads_to[target]).filter(|&to| to != Block::NONE).unwrap_or(block)
                }
                _ => block,
            };
        }
        self.order.clear();
        let mut splits = splits.iter().peekable();
        for block in body.blocks().take(body.block_count() - splits.len()) {
            self.order.push(block);
            while let Some(&(_, split)) = splits.next_if(|split| split.0 == block) {
                self.order.push(split);
            }
        }
        self.order.retain(|&block| self.leads_to[block] == block);
        for &block in &self.order {
            let end = body.insts(block).len();
            for position in end - body.terminators(block).len()..end {
                for operand in body.uses_mut(body.insts(block)[position]) {
                    if let Operand::Block(target) = operand {
                        *target = self.leads_to[*target];
                    }
                }
            }
        }
        self.rotate_loops(body);
        body.reorder_blocks(&self.order);
        for block in body.blocks() {
            self.fuse_else(body, block, MaskOps::of(wave));
            tidy_branch(body, block);
        }
    }

    /// Lanes need not wake up only to end.
    fn drop_last_widening(&self, body: &mut Body, block: Block) {
        let &[widen, mut last] = body.insts(block) else { return };
        if let &[Operand::Block(next)] = body.uses(last)
            && self.leads_to[next] != Block::NONE
        {
            last = body.insts(self.leads_to[next])[0];
        }
        if self.change(widen) == Some(Change::Widen) && is(body, last, Pseudo::S_ENDPGM) {
            body.insts_mut(block).remove(0);
        }
    }

    /// Puts a header that tests for the exit after its loop, so that an iteration has one branch.
    fn rotate_loops(&mut self, body: &Body) {
        // The latch that each header follows.
        let latches = &mut self.leads_to;
        latches.reset(body.block_count(), Block::NONE);
        let header_of = |latch: Block| match *body.terminators(latch) {
            [jump] => body.uses(jump).first()?.as_block().filter(|&header| header < latch),
            _ => None,
        };
        for pair in self.order.windows(2) {
            if let Some(header) = header_of(pair[0])
                && pair[0] < pair[1]
                && body.terminators(header).len() == 2
                && body.successors(header).any(|exit| exit == pair[1])
            {
                latches[header] = pair[0];
            }
        }
        let stays = self.order.iter().copied().filter(|&block| latches[block] == Block::NONE);
        let follower = |block| header_of(block).filter(|&header| latches[header] == block);
        self.order = stays.flat_map(|block| [Some(block), follower(block)]).flatten().collect();
    }

    fn fuse_else(&self, body: &mut Body, block: Block, ops: &MaskOps) {
        if let [widen, narrow, ..] = *body.insts(block)
            && is(body, widen, ops.or_save)
            && is(body, narrow, ops.xor)
            && self.change(narrow).is_some()
        {
            body.set_opcode(widen, opcode(ops.and_not_save));
            body.insts_mut(block).remove(1);
        }
    }
}

fn is(body: &Body, inst: Inst, pseudo: Pseudo) -> bool {
    body.opcode(inst) == opcode(pseudo)
}

fn new_mask(body: &mut Body, wave: WaveSize) -> Reg {
    let reg = body.new_reg(Type::I1);
    if let Some(class) = registers::class_of(Type::I1, Bank::Mask, wave) {
        body.set_class(reg, class);
    }
    reg
}

fn tidy_branch(body: &mut Body, block: Block) {
    let &[.., test, jump] = body.insts(block) else { return };
    let opposite =
        |&[a, b]: &[Pseudo; 2]| is(body, test, a).then_some(b).or(is(body, test, b).then_some(a));
    let Some(opposite) = OPPOSITES.iter().find_map(opposite) else { return };
    let &[Operand::Block(other)] = body.uses(jump) else { return };
    let (taken, next) = (body.uses(test)[0].block(), Block::new(block.index() + 1));
    let skips_little = is(body, test, Pseudo::S_CBRANCH_EXECZ)
        && (other, taken.index()) == (next, next.index() + 1)
        && is_harmless_without_lanes(body, other, taken);
    if taken == other || skips_little {
        let list = body.insts_mut(block);
        list.remove(list.len() - 2);
    } else if taken == next {
        body.set_opcode(test, opcode(opposite));
        body.uses_mut(test)[0] = other.into();
        body.uses_mut(jump)[0] = taken.into();
    }
}

/// Whether `block` is a little arithmetic, followed by `join`.
fn is_harmless_without_lanes(body: &Body, block: Block, join: Block) -> bool {
    let Some((&jump, rest)) = body.insts(block).split_last() else { return false };
    let is_cheap = |&inst: &Inst| {
        pseudo_of(body, inst).map(Pseudo::info).is_some_and(|info| {
            let is_branch = info.flags.contains(PseudoFlags::BRANCH);
            info.opcode.is_some_and(|op| matches!(op.info().class, Class::Salu | Class::Valu))
                && !is_branch
        }) && body.props(inst) == Props::empty()
    };
    rest.len() <= SHORT_REGION
        && is(body, jump, Pseudo::S_BRANCH)
        && body.uses(jump) == [join.into()]
        && rest.iter().all(is_cheap)
}
