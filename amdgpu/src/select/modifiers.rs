//! Work that an instruction does to a source for nothing: negation, absolute value, choosing
//! halves, and masking a shift amount.

use super::source::Source;
use crate::target::opcodes::{G_AMDGPU_CVT_F16, G_AMDGPU_PERM};
use gisel::Type;
use gisel::ir::{Operand, Reg, op};
use gisel::select::Selection;
use gisel_amdgpu_isa::source_modifier::{ABS, NEG, NEG_HI, OP_SEL, OP_SEL_HI};
use gisel_amdgpu_isa::{ValueType, is_inline_constant};

#[inline]
fn operand_of(cx: &Selection, reg: Reg, opcode: gisel::ir::Opcode) -> Option<Reg> {
    cx.defined_by(reg, opcode).map(|operands| operands[0].reg())
}

/// The hardware takes the absolute value first, and then negates.
#[inline]
pub fn float(cx: &Selection, mut reg: Reg) -> (Operand, i64) {
    let mut modifiers = 0;
    if let Some(inner) = operand_of(cx, reg, op::G_FNEG) {
        (reg, modifiers) = (inner, NEG);
    }
    if let Some(inner) = operand_of(cx, reg, op::G_FABS) {
        (reg, modifiers) = (inner, modifiers | ABS);
    }
    (reg.into(), modifiers)
}

/// As [`float`], for a result of arithmetic. That is no signalling NaN, and is flushed if it must be.
pub fn computed(cx: &Selection, reg: Reg) -> Option<(Operand, i64)> {
    use op::*;
    let (source, modifiers) = float(cx, reg);
    let is_computed =
        [G_FADD, G_FSUB, G_FMUL, G_FMA, G_FPEXT, G_FPTRUNC, G_FCANONICALIZE, G_SITOFP, G_UITOFP]
            .into_iter()
            .chain([G_AMDGPU_CVT_F16])
            .any(|opcode| cx.defined_by(source.reg(), opcode).is_some());
    is_computed.then_some((source, modifiers))
}

/// In a mixed-precision instruction, `OP_SEL_HI` marks an f16 and `OP_SEL` takes it from the high
/// half. A constant must go into a register, because the table types these operands as f16
/// whatever they are.
pub fn mixed(cx: &Selection, reg: Reg) -> (Operand, i64) {
    let (source, outer) = float(cx, reg);
    let Some(narrow) = operand_of(cx, source.reg(), op::G_FPEXT) else { return (source, outer) };
    let (word, inner) = half(cx, narrow);
    (word, if outer & ABS == 0 { inner ^ outer } else { inner & !NEG | outer })
}

/// The word that holds an f16, with the modifiers that read it from there.
pub fn half(cx: &Selection, reg: Reg) -> (Operand, i64) {
    let (source, modifiers) = float(cx, reg);
    let stored = cx.storage(source.reg());
    match cx.defined_by(stored, op::G_LSHR) {
        Some(&[word, amount])
            if cx.ty(stored) == Type::I32 && cx.constant(amount.reg()) == Some(16) =>
        {
            (word, modifiers | OP_SEL | OP_SEL_HI)
        }
        _ => (source, modifiers | OP_SEL_HI),
    }
}

/// As [`mixed`], for an f16 in a register alone.
pub fn mixed_half(cx: &Selection, reg: Reg) -> Option<(Operand, i64)> {
    operand_of(cx, float(cx, reg).0.reg(), op::G_FPEXT)?;
    Some(mixed(cx, reg)).filter(|it| matches!(Source::of(cx, it.0), Source::Register(_)))
}

/// `OP_SEL` gives the low lane the high half, and `OP_SEL_HI` gives the high lane the high half.
pub fn packed(cx: &Selection, mut reg: Reg) -> (Operand, i64) {
    let mut negation = 0;
    if let Some(inner) = operand_of(cx, reg, op::G_FNEG) {
        (reg, negation) = (inner, NEG | NEG_HI);
    }
    if let Source::Constant(bits) = Source::of(cx, reg.into()) {
        let half = i64::from(bits as i16);
        let ty = if cx.body.ty(reg).is_float() { ValueType::F16 } else { ValueType::I16 };
        if (bits >> 16) as i16 == bits as i16 && is_inline_constant(half, ty) {
            let is_inline_integer = is_inline_constant(half, ValueType::I16);
            return (Operand::Imm(if is_inline_integer { half } else { half & 0xffff }), negation);
        }
    }
    match shuffled_halves(cx, reg) {
        Some((word, [low, high])) => {
            (word.into(), negation | (OP_SEL * i64::from(low)) | (OP_SEL_HI * i64::from(high)))
        }
        None => (reg.into(), negation | OP_SEL_HI),
    }
}

/// The one word that both halves of `reg` come from, and whether each is that word's high half.
fn shuffled_halves(cx: &Selection, reg: Reg) -> Option<(Reg, [bool; 2])> {
    let inst = cx.def(reg)?;
    let &[Operand::Reg(high), Operand::Reg(low), Operand::Reg(control)] = cx.body.uses(inst) else {
        return None;
    };
    let selector = match (cx.body.opcode(inst), cx.constant(control)?) {
        (G_AMDGPU_PERM, selector) => selector,
        (op::G_FSHR, 16) if cx.body.ty(low) == Type::I32 => 0x0504_0302,
        _ => return None,
    };
    let half = |selector: i64| match selector & 0xffff {
        0x0100 => Some((low, false)),
        0x0302 => Some((low, true)),
        0x0504 => Some((high, false)),
        0x0706 => Some((high, true)),
        _ => None,
    };
    let (first, second) = (half(selector)?, half(selector >> 16)?);
    (cx.origin(first.0) == cx.origin(second.0)).then_some((first.0, [first.1, second.1]))
}

/// A shift of `bits` bits reads only as much of its amount as can be below that.
pub fn shift_amount(cx: &Selection, reg: Reg, bits: i64) -> Operand {
    match cx.defined_by(reg, op::G_AND) {
        Some(&[amount, mask])
            if cx.constant(mask.reg()).is_some_and(|mask| !mask & (bits - 1) == 0) =>
        {
            amount
        }
        _ => reg.into(),
    }
}

/// A 24-bit product masks and extends its own factors.
pub fn low_24_bits(cx: &Selection, reg: Reg) -> Operand {
    match cx.defined_by(reg, op::G_SEXT_INREG) {
        Some(&[value, Operand::Imm(24..)]) => value,
        _ => shift_amount(cx, reg, 1 << 24),
    }
}

/// A bit test does its own masking. This sees through all that selection makes no instruction of.
pub fn one_bit(cx: &Selection, reg: Reg) -> Option<(Operand, i64)> {
    let Source::Register(Operand::Reg(masked)) = Source::of(cx, reg.into()) else { return None };
    let &[value, mask] = cx.defined_by(masked, op::G_AND)? else { return None };
    let Source::Constant(mask) = Source::of(cx, mask) else { return None };
    let mask = if cx.body.ty(masked).bits() == 32 { u64::from(mask as u32) } else { mask as u64 };
    mask.is_power_of_two().then(|| (value, mask.trailing_zeros().into()))
}
