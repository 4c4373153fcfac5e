//! Clocks, the scalar cache, exchanges between lanes and products of matrices.

use super::Amdgpu;
use super::named::malformed;
use crate::intrinsics::MATRICES;
use crate::opcodes::*;
use gisel::Result;
use gisel::ir::{Opcode, Operand, Reg};
use gisel::select::Selection;
use gisel_amdgpu_isa::source_modifier::OP_SEL;
use gisel_amdgpu_isa::{OperandName, OperandName::*, Pseudo, WaveSize};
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
            Simm16 => (name, Operand::Imm(operand.imm() & 0xffff)),
            _ => (name, operand),
        };
        let operands: SmallVec<[_; 6]> = names.iter().zip(uses).map(operand).collect();
        self.emit_named(cx, pseudo, result, &operands).map(|_| true)
    }

    pub(super) fn select_matrix_product(
        &mut self,
        cx: &mut Selection,
        result: Reg,
        uses: &[Operand],
    ) -> Result<()> {
        let matrix = MATRICES.get(uses[3].imm() as usize).ok_or_else(|| malformed(cx))?;
        let wave = if self.wave == WaveSize::Wave32 { "_w32" } else { "_w64" };
        let pseudo = self.pseudo_named(cx, &[matrix.stem, "_twoaddr", wave])?;
        let names = [Src0, Src1, Src2, Src0Modifiers, Src1Modifiers, Src2Modifiers, Clamp];
        let values = uses[..3].iter().chain(&uses[4..]).copied();
        let operands: SmallVec<[_; 8]> = names.into_iter().zip(values).collect();
        self.emit_named(cx, pseudo, result, &operands).map(drop)
    }
}
