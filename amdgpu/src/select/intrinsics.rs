//! What the rules for intrinsics leave to the target: tuples, memory operands and a form of interpolation.

use super::Amdgpu;
use super::source::{Source, width};
use crate::target::dialect::space;
use gisel::Result;
use gisel::ir::{Align, Bank, MemFlags, MemOperand, Operand, Reg, Type, op};
use gisel::select::Selection;
use gisel_amdgpu_isa::{Form, Opcode, OperandName, Pseudo, PseudoFlags, PseudoInfo};
use smallvec::SmallVec;

/// Whether each word of a tuple is zero or undefined.
pub fn is_zero(cx: &Selection, tuple: Reg) -> bool {
    let is_zero = |&word: &Operand| Source::of(cx, word).defined() == Source::Constant(0);
    cx.defined_by(tuple, op::G_MERGE_VALUES).unwrap_or(&[tuple.into()]).iter().all(is_zero)
}

/// A memory operand for an instruction whose generic opcode has none, as it moves no plain value.
/// Without one, LLVM would refuse a ray, and put fences around the others.
pub fn unnamed_access(info: &PseudoInfo) -> Option<MemOperand> {
    let has = |name| info.form == Form::ForLlc && info.position(name).is_some();
    let space = match info.opcode {
        Some(Opcode::DsOrderedCount | Opcode::DsAddGsRegRtn | Opcode::DsSubGsRegRtn) => {
            space::REGION
        }
        _ if has(OperandName::Srsrc) => space::BUFFER_RESOURCE,
        _ if has(OperandName::Vaddr) => space::GLOBAL,
        _ if has(OperandName::Addr) => space::LOCAL,
        _ => return None,
    };
    let mut flags = MemFlags::LOAD;
    flags.set(MemFlags::STORE | MemFlags::VOLATILE, info.flags.contains(PseudoFlags::MAY_STORE));
    Some(MemOperand::new(flags, Type::I32, space, Align::ONE))
}

impl Amdgpu<'_> {
    /// `value` in VGPRs. Uniform words go there one by one, since SGPRs might not hold them all.
    pub(super) fn vector_operand(&mut self, cx: &mut Selection, value: Operand) -> Result<Operand> {
        let (source, words) = (Source::of(cx, value).defined(), width(cx, value));
        let merged = value.as_reg().and_then(|reg| cx.defined_by(reg, op::G_MERGE_VALUES));
        match (source, merged) {
            (Source::Register(register), _) if source.is_vector(cx) => Ok(register),
            (_, Some(pieces)) if pieces.len() > 2 && pieces.len() == words.into() => {
                let pieces = SmallVec::<[Operand; 16]>::from_slice(pieces);
                self.vector_tuple(cx, &pieces)
            }
            _ => self.moved(cx, source, Bank::Vector, words),
        }
    }

    /// These words, side by side in VGPRs.
    pub(super) fn vector_tuple(
        &mut self,
        cx: &mut Selection,
        words: &[Operand],
    ) -> Result<Operand> {
        let mut tuple = self.temporary(cx, Bank::Vector, words.len() as u8)?;
        self.emit_common(cx, op::REG_SEQUENCE, &mut tuple, words).map(|()| tuple.into())
    }

    /// The first step of an interpolation, where LDS has 16 banks. That of floats then writes its
    /// result early, and that of halves takes the first vertex from a register.
    pub(super) fn interpolate_with_few_banks(
        &mut self,
        cx: &mut Selection,
        named: Pseudo,
        results: &mut [Reg],
        operands: &mut [Operand],
    ) -> Result<()> {
        const FIRST_VERTEX: Operand = Operand::Imm(2);
        let (Pseudo::V_INTERP_P1LL_F16, &mut [_, _, attribute, channel, ..]) =
            (named, &mut *operands)
        else {
            return self.emit_pseudo(cx, Pseudo::V_INTERP_P1_F32_16bank, results, operands);
        };
        let mut first = [Reg::NONE];
        self.emit_pseudo(
            cx,
            Pseudo::V_INTERP_MOV_F32,
            &mut first,
            &mut [FIRST_VERTEX, attribute, channel],
        )?;
        let mut all =
            [&operands[..4], &[Operand::Imm(0), first[0].into()], &operands[4..]].concat();
        self.emit_pseudo(cx, Pseudo::V_INTERP_P1LV_F16, results, &mut all)
    }
}
