//! Whole-wave mode: what `STRICT_WWM` reads is computed by all lanes, active or not.
//!
//! The allocator copies, spills and shares VGPRs in the active lanes alone. So these values get
//! registers of their own before it runs, as in LLVM's `SIPreAllocateWWMRegs`. Each instruction that
//! needs all lanes also names the SGPRs that will save EXEC. That reserves them, and marks it. EXEC
//! is switched only after allocation, around each run of marked instructions, so whatever the
//! allocator puts between two of them has the usual lanes.

mod rewrite;

use super::instructions::pseudo_of;
use crate::Target;
use crate::select::opcode;
use crate::target::abi::Abi;
use crate::target::convention::Kind;
use crate::target::registers::{self, sgprs};
use gisel::ir::{Bank, Body, Flags, Function, Inst, Operand, PhysReg};
use gisel::{Error, Loc, Result};
use gisel_amdgpu_isa::{Class, ImplicitReg, Pseudo, WaveSize};
use rewrite::Rewriter;
use std::ops::Range;

/// A work-group of any size may have this many VGPRs.
const VGPR_LIMIT: u32 = u64::BITS;
/// The SGPRs that can save EXEC: after the scratch descriptor, and not kept for a caller.
const SPARE_SGPRS: [Range<u32>; 2] = [4..30, 40..48];

#[derive(Default)]
pub struct WholeWave {
    /// Where EXEC is saved, if the function has any such code.
    saved_exec: Option<PhysReg>,
    /// The VGPRs that it writes in inactive lanes.
    pub vgprs: Range<u16>,
}

fn is_request(body: &Body, inst: Inst) -> bool {
    matches!(pseudo_of(body, inst), Some(Pseudo::STRICT_WWM | Pseudo::V_SET_INACTIVE_B32))
}

fn all_insts(body: &Body) -> impl Iterator<Item = Inst> {
    body.blocks().flat_map(|block| body.insts(block)).copied()
}

/// Whether any instruction must run in all lanes.
pub fn is_requested(body: &Body) -> bool {
    let requests = [Pseudo::STRICT_WWM, Pseudo::V_SET_INACTIVE_B32];
    requests.into_iter().any(|it| body.may_have(opcode(it)))
        && all_insts(body).any(|inst| is_request(body, inst))
}

impl WholeWave {
    /// Replaces `STRICT_WWM` and `V_SET_INACTIVE_B32`, and gives out the registers.
    pub fn assign_registers(&mut self, target: &Target, function: &mut Function) -> Result<()> {
        *self = WholeWave::default();
        let (loc, body) = (function.loc, &function.body);
        if !is_requested(body) {
            return Ok(());
        }
        let (saved_exec, first) = unnamed_registers(target, function).ok_or_else(|| full(loc))?;
        let mut rewriter = Rewriter::new(target, function, saved_exec, first);
        if rewriter.body.may_have(opcode(Pseudo::SI_CALL)) {
            let [_, preserved, _] = Kind::Function.callee_saved(target.processor);
            let runs = preserved.iter().take_while(|it| u32::from(it.end) <= VGPR_LIMIT);
            rewriter.free &= runs.map(|it| run_of(it.start, it.len() as u8)).sum::<u64>();
        }
        let first = rewriter.free.trailing_zeros() as u16;
        rewriter.mark();
        rewriter.rewrite()?;
        self.vgprs = first..first.max((u64::BITS - rewriter.used.leading_zeros()) as u16);
        self.saved_exec = Some(saved_exec);
        tracing::debug!(vgprs = ?self.vgprs, "reserved registers for whole-wave mode");
        Ok(())
    }

    /// Turns all lanes on around the marked instructions. The moves leave SCC alone.
    pub fn switch_exec(&self, body: &mut Body, wave: WaveSize) {
        let Some(saved) = self.saved_exec.map(Operand::Phys) else { return };
        let exec = Operand::Phys(registers::exec(wave));
        let pseudo = if wave == WaveSize::Wave32 { Pseudo::S_MOV_B32 } else { Pseudo::S_MOV_B64 };
        for block in body.blocks() {
            let mut is_whole = false;
            for inst in std::mem::take(body.insts_mut(block)) {
                let is_marked = body.uses(inst).contains(&saved);
                if is_marked != is_whole && (is_marked || !ignores_exec(body, inst, exec)) {
                    is_whole = is_marked;
                    let (on, off) = ([(saved, exec), (exec, Operand::Imm(-1))], [(exec, saved)]);
                    for &(to, from) in if is_whole { &on[..] } else { &off[..] } {
                        let (flags, loc) = (Flags::empty(), body.loc(inst));
                        let switch = body.new_inst(opcode(pseudo), flags, &[to], &[from], loc);
                        body.append(block, switch);
                    }
                }
                body.append(block, inst);
            }
        }
    }
}

#[cold]
fn full(loc: Loc) -> Error {
    Error::limit(loc, "whole-wave mode needs more registers than can be reserved for it")
}

/// Whether it is scalar arithmetic, or reads a lane by its number.
fn ignores_exec(body: &Body, inst: Inst, exec: Operand) -> bool {
    let Some(info) = pseudo_of(body, inst).map(Pseudo::info) else { return false };
    info.opcode.is_some_and(|it| matches!(it.info().class, Class::Salu | Class::Valu))
        && !body.has_effects(inst)
        && !info.implicit_uses.contains(&ImplicitReg::Exec)
        && !body.operands(inst).contains(&exec)
}

/// SGPRs for EXEC that neither an instruction nor the ABI names, and the first VGPR after all that are named.
fn unnamed_registers(target: &Target, function: &Function) -> Option<(PhysReg, u16)> {
    let (body, wave) = (&function.body, target.wave);
    let abi = Abi::new(function, target.processor, wave);
    let (mut named_sgprs, mut first_vgpr) = (0u128, 0);
    let operands = all_insts(body).flat_map(|inst| body.operands(inst)).copied();
    for operand in operands.chain(abi.registers().map(Operand::Phys)) {
        let Operand::Phys(reg) = operand else { continue };
        match registers::numbers(reg) {
            Some((Bank::Vector, numbers)) => first_vgpr = first_vgpr.max(numbers.end),
            Some((_, numbers)) => numbers.for_each(|number| named_sgprs |= 1 << (number % 128)),
            None => {}
        }
    }
    let mut pairs = SPARE_SGPRS.into_iter().flat_map(|range| range.step_by(2));
    let is_free = |first: &u32| named_sgprs >> first & 3 == 0;
    // The allocator puts a callee's address in the first pair that has no argument.
    let calls =
        [Pseudo::SI_CALL, Pseudo::SI_TCRETURN].into_iter().any(|it| body.may_have(opcode(it)));
    let pair = if calls { pairs.rfind(is_free) } else { pairs.find(is_free) }?;
    (first_vgpr < VGPR_LIMIT).then(|| (sgprs(pair as u16, wave.mask_dwords()), first_vgpr as u16))
}

/// The bits of the VGPRs from `first` on.
fn run_of(first: u16, words: u8) -> u64 {
    ((1 << words) - 1) << first
}
