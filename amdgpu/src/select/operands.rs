//! Gives an instruction the operands that its encoding allows, as LLVM's `legalizeOperands` does.

use super::Amdgpu;
use super::desc::{Cases, InstrDesc, Slot};
use super::moves::is_short_literal;
use super::source::{self, Source};
use gisel::Result;
use gisel::ir::{Bank, Operand};
use gisel::select::Selection;
use gisel_amdgpu_isa::{Processor, Pseudo, ValueType, is_inline_constant};
use smallvec::SmallVec;

/// These read one scalar at most, even where other instructions may read two.
const NARROW_BUS: [Pseudo; 4] = [
    Pseudo::V_LSHLREV_B64_e64,
    Pseudo::V_LSHLREV_B64_pseudo_e64,
    Pseudo::V_LSHRREV_B64_e64,
    Pseudo::V_ASHRREV_I64_e64,
];

/// How many SGPRs and literals a vector instruction may read.
#[inline]
pub(crate) fn constant_bus(processor: &Processor, pseudo: Pseudo) -> usize {
    if NARROW_BUS.contains(&pseudo) { 1 } else { processor.constant_bus_limit() as usize }
}

/// The scalar values that one instruction reads: its share of the constant bus, and its literal.
#[derive(Default)]
struct ScalarReads {
    /// Each with its width. Reading one of these again is free.
    taken: SmallVec<[(Source, u8, Operand); 3]>,
    refuses_literals: bool,
}

/// The low bits of `value` that an operand reads, sign-extended.
#[inline]
fn as_read(value: i64, ty: ValueType) -> i64 {
    let unused = 64u32.saturating_sub(ty.bits());
    value << unused >> unused
}

#[inline]
pub(crate) fn fits_literal(value: i64, ty: ValueType) -> bool {
    match ty {
        ValueType::F64 => value as u32 == 0,
        _ => ty.bits() <= 32 || ty.bits() == 64 && is_short_literal(value),
    }
}

impl Amdgpu<'_> {
    /// It also has the definitions of the registers that are left selected.
    #[inline]
    pub(super) fn legalize_operands(
        &mut self,
        cx: &mut Selection,
        desc: &InstrDesc,
        operands: &mut [Operand],
    ) -> Result<()> {
        let mut reads = ScalarReads::default();
        for slot in desc.slots() {
            match operands[usize::from(slot.position)] {
                Operand::Reg(reg)
                    if cx.is_computed(reg)
                        && source::is_vector(cx, reg) == (slot.bank == Some(Bank::Vector)) =>
                {
                    cx.need(reg);
                }
                _ => self.legalize_operand(cx, desc, slot, operands, &mut reads)?,
            }
        }
        Ok(())
    }

    #[inline(never)]
    fn legalize_operand(
        &mut self,
        cx: &mut Selection,
        desc: &InstrDesc,
        slot: &Slot,
        operands: &mut [Operand],
        reads: &mut ScalarReads,
    ) -> Result<()> {
        let position = usize::from(slot.position);
        let Some(bank) = slot.bank else {
            cx.need_operand(&mut operands[position]);
            return Ok(());
        };
        let source = Source::of(cx, operands[position]).defined();
        let is_vector = source.is_vector(cx);
        operands[position] = match source {
            Source::Register(register) if is_vector == (bank == Bank::Vector) => register,
            Source::Fixed(fixed) => fixed,
            Source::Constant(value)
                if slot.takes_constants && self.processor.is_inline_constant(value, slot.ty) =>
            {
                Operand::Imm(as_read(value, slot.ty))
            }
            _ if slot.takes_constants && !is_vector => {
                // LLVM 22 folds a moved constant into a fused multiply-add even if that has a
                // literal already.
                if desc.cases.contains(Cases::FUSED) && matches!(source, Source::Constant(_)) {
                    reads.refuses_literals |= has_later_literal(cx, desc, slot, operands);
                }
                self.read_scalar(cx, desc, reads, source, slot.ty)?
            }
            _ => self.moved(cx, source, bank, slot.ty.dwords(self.wave))?,
        };
        cx.need_operand(&mut operands[position]);
        Ok(())
    }

    /// An SGPR, or a constant that is not inline: as it is if there is room, and else moved.
    #[inline]
    fn read_scalar(
        &mut self,
        cx: &mut Selection,
        desc: &InstrDesc,
        reads: &mut ScalarReads,
        source: Source,
        ty: ValueType,
    ) -> Result<Operand> {
        let bits = ty.bits() as u8;
        if let Some(&(.., operand)) =
            reads.taken.iter().find(|read| (read.0, read.1) == (source, bits))
        {
            return Ok(operand);
        }
        if reads.taken.len() >= desc.scalar_reads.into() {
            return self.moved(cx, source, Bank::Vector, ty.dwords(self.wave));
        }
        let operand = match source {
            Source::Register(register) => register,
            Source::Constant(value)
                if desc.allows_literal && !reads.refuses_literals && fits_literal(value, ty) =>
            {
                reads.refuses_literals = true;
                Operand::Imm(as_read(value, ty))
            }
            _ => self.moved(cx, source, Bank::Scalar, ty.dwords(self.wave))?,
        };
        reads.taken.push((source, bits, operand));
        Ok(operand)
    }
}

fn has_later_literal(cx: &Selection, desc: &InstrDesc, after: &Slot, operands: &[Operand]) -> bool {
    let mut later = desc.slots().iter().filter(|slot| slot.position > after.position);
    later.any(|slot| match Source::of(cx, operands[usize::from(slot.position)]) {
        Source::Constant(value) => slot.takes_constants && !is_inline_constant(value, slot.ty),
        _ => false,
    })
}
