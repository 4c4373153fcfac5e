//! The intrinsics that are one instruction: clocks, wave state, exchanges between lanes and more.

use super::Amdgpu;
use super::dpp::writes_every_lane;
use crate::target::opcodes::*;
use gisel::Result;
use gisel::ir::{Opcode, Operand, Reg};
use gisel::select::Selection;
use gisel_amdgpu_isa::source_modifier::OP_SEL;
use gisel_amdgpu_isa::{OperandName, OperandName::*, Pseudo};
use smallvec::SmallVec;

const PERMUTATION: &[OperandName] = &[VdstIn, Src0, Src1, Src2, Src0Modifiers, Src1Modifiers];

/// The opcodes that are one instruction, with the name there of each of their operands.
#[rustfmt::skip]
const DIRECT: &[(Opcode, Pseudo, &[OperandName])] = &[
    (G_AMDGPU_S_MEMTIME, Pseudo::S_MEMTIME, &[]),
    (G_AMDGPU_S_MEMREALTIME, Pseudo::S_MEMREALTIME, &[]),
    (G_AMDGPU_S_DCACHE_INV, Pseudo::S_DCACHE_INV, &[]),
    (G_AMDGPU_S_DCACHE_INV_VOL, Pseudo::S_DCACHE_INV_VOL, &[]),
    (G_AMDGPU_S_DCACHE_WB, Pseudo::S_DCACHE_WB, &[]),
    (G_AMDGPU_S_DCACHE_WB_VOL, Pseudo::S_DCACHE_WB_VOL, &[]),
    (G_AMDGPU_S_GETREG, Pseudo::S_GETREG_B32, &[Simm16]),
    (G_AMDGPU_S_SETREG, Pseudo::S_SETREG_B32, &[Simm16, Src0]),
    (G_AMDGPU_S_SETPRIO, Pseudo::S_SETPRIO, &[Simm16]),
    (G_AMDGPU_S_SLEEP, Pseudo::S_SLEEP, &[Simm16]),
    (G_AMDGPU_S_BARRIER_SIGNAL, Pseudo::S_BARRIER_SIGNAL_IMM, &[Src0]),
    (G_AMDGPU_S_BARRIER_WAIT, Pseudo::S_BARRIER_WAIT, &[Simm16]),
    (G_AMDGPU_SCHED_BARRIER, Pseudo::SCHED_BARRIER, &[Src0]),
    (G_AMDGPU_SCHED_GROUP_BARRIER, Pseudo::SCHED_GROUP_BARRIER, &[Src0, Src1, Src2]),
    (G_AMDGPU_IGLP_OPT, Pseudo::IGLP_OPT, &[Src0]),
    (G_AMDGPU_DS_SWIZZLE, Pseudo::DS_SWIZZLE_B32, &[Addr, Offset]),
    (G_AMDGPU_FDOT2, Pseudo::V_DOT2_F32_F16, &[Src0, Src1, Src2, Clamp]),
    (G_AMDGPU_CVT_PKRTZ, Pseudo::V_CVT_PKRTZ_F16_F32_e64, &[Src0, Src1]),
    (G_AMDGPU_UPDATE_DPP, Pseudo::V_MOV_B32_dpp, &[Old, Src0, DppCtrl, RowMask, BankMask, BoundCtrl]),
    (G_AMDGPU_PERMLANE16, Pseudo::V_PERMLANE16_B32_e64, PERMUTATION),
    (G_AMDGPU_PERMLANEX16, Pseudo::V_PERMLANEX16_B32_e64, PERMUTATION),
];

impl Amdgpu<'_> {
    /// Says whether the root is one of these operations.
    pub(super) fn select_direct(
        &mut self,
        cx: &mut Selection,
        result: Reg,
        uses: &[Operand],
    ) -> Result<bool> {
        let opcode = cx.body.opcode(cx.root());
        let Some(&(_, pseudo, names)) = DIRECT.iter().find(|row| row.0 == opcode) else {
            return Ok(false);
        };
        let operand = |(&name, &operand): (&OperandName, &Operand)| match name {
            // A permutation keeps its two flags where other instructions choose halves.
            Src0Modifiers | Src1Modifiers => (name, Operand::Imm(OP_SEL * (operand.imm() & 1))),
            Simm16 | Offset => (name, Operand::Imm(operand.imm() & 0xffff)),
            _ => (name, operand),
        };
        let mut operands: SmallVec<[_; 6]> = names.iter().zip(uses).map(operand).collect();
        match operands.first_mut() {
            Some((Old, old)) if writes_every_lane(uses) => *old = self.undefined_word(cx)?,
            Some((Old | VdstIn, old)) => *old = self.old_word(cx, *old)?,
            _ => {}
        }
        self.emit_named(cx, pseudo, result, &operands).map(|_| true)
    }
}
