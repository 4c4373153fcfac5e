//! What `rules/generic/common.rules` declares, and what generated rewrites call. That file gives
//! the meaning of each.

use super::evaluate::{decode, float_bits, power_of_two};
pub use super::fields::*;
use super::{Emit, Fold, low_mask, sign_extend};
use crate::ir::{IntPredicate, Opcode, Reg, Type, op};

/// A width or a position, which rules hold as any other number.
#[inline]
pub(crate) fn count(number: i128) -> u32 {
    number as u32
}

/// The constant of type `ty` that has the low bits of `value`, in each element.
#[inline]
pub fn number(b: &mut impl Emit, ty: Type, value: i128) -> Reg {
    if ty.element_bits() <= 64 {
        return b.constant(ty, value as u64);
    }
    b.constant_by_word(ty, |word| (value >> (64 * word).min(127)) as u64)
}

/// Whether this is an integer and no vector.
#[inline]
pub fn is_scalar_int(ty: Type) -> bool {
    ty.is_int() && !ty.is_vector()
}

/// The number whose low `bits` bits are set, up to 64.
#[inline]
pub fn mask(bits: i128) -> i128 {
    low_mask(count(bits)).into()
}

/// Whether just one bit is set.
#[inline]
pub fn is_power_of_two(number: i128) -> bool {
    (number as u128).is_power_of_two()
}

/// Rounded down; zero if there is none.
#[inline]
pub fn log2(number: i128) -> i128 {
    number.checked_ilog2().unwrap_or(0).into()
}

/// `number` without its low `bits` bits.
#[inline]
pub fn shift_down(number: i128, bits: i128) -> i128 {
    number >> bits.min(127)
}

/// The low `bits` bits, read as a signed number.
#[inline]
pub fn signed(number: i128, bits: i128) -> i128 {
    sign_extend(number as u64, count(bits)).into()
}

/// Two to that power.
#[inline]
pub fn exp2(exponent: i128) -> f64 {
    power_of_two(exponent as i32)
}

/// The nearest number of that type; NaN if it is subnormal.
pub fn rounded(ty: Type, value: f64) -> f64 {
    decode(ty, float_bits(ty, value)).unwrap_or(f64::NAN)
}

/// Whether it is neither zero, subnormal, infinite nor NaN.
#[inline]
pub fn is_normal(value: f64) -> bool {
    value.is_normal()
}

/// The bits in an element.
#[inline]
pub fn width(ty: Type) -> i128 {
    ty.element_bits().into()
}

/// Integers of the same shape and width.
#[inline]
pub fn as_int(ty: Type) -> Type {
    ty.as_int()
}

/// The condition that holds exactly when this one does not.
#[inline]
pub fn inverse(predicate: IntPredicate) -> IntPredicate {
    predicate.inverse()
}

/// The bits that are known to be zero.
#[inline]
pub fn known_zeros(b: &impl Fold, x: Reg) -> i128 {
    b.code().known(x).zeros.into()
}

/// The bits that are known to be one.
#[inline]
pub fn known_ones(b: &impl Fold, x: Reg) -> i128 {
    b.code().known(x).ones.into()
}

/// Whether the top bit is known to be zero.
#[inline]
pub fn is_non_negative(b: &impl Fold, x: Reg) -> bool {
    b.code().known(x).is_non_negative()
}

/// Whether it is known to fit so many bits as an unsigned number.
#[inline]
pub fn fits_unsigned(b: &impl Fold, x: Reg, bits: i128) -> bool {
    b.code().known(x).fits_unsigned(count(bits))
}

/// Whether it is known to fit so many bits as a signed number.
#[inline]
pub fn fits_signed(b: &impl Fold, x: Reg, bits: i128) -> bool {
    b.code().known(x).fits_signed(count(bits))
}

/// Whether a comparison is known to hold.
#[inline]
pub fn always(b: &impl Fold, predicate: IntPredicate, x: Reg, y: Reg) -> bool {
    use IntPredicate::*;
    let (is_same, x, y) = (x == y, b.code().known(x), b.code().known(y));
    match predicate {
        Eq | Ule | Uge | Sle | Sge if is_same => true,
        Eq => false,
        Ne => x.zeros & y.ones | x.ones & y.zeros != 0,
        Slt | Sle | Sgt | Sge if !x.is_non_negative() || !y.is_non_negative() => false,
        Ult | Slt => x.max() < y.ones,
        Ule | Sle => x.max() <= y.ones,
        Ugt | Sgt => x.ones > y.max(),
        Uge | Sge => x.ones >= y.max(),
    }
}

/// Whether the target keeps this operation.
#[inline]
pub fn is_legal(b: &impl Fold, opcode: Opcode, ty: Type) -> bool {
    b.is_legal(opcode, ty)
}

/// The constant in which just the bits from `start` up to `end` are set.
pub fn bit_range(b: &mut impl Emit, ty: Type, start: i128, end: i128) -> Reg {
    b.bit_range(ty, count(start)..count(end))
}

/// The bits of a float or a pointer, as an integer.
pub fn to_int(b: &mut impl Emit, x: Reg) -> Reg {
    b.to_int(x)
}

/// The inverse of [`to_int`].
pub fn from_int(b: &mut impl Emit, ty: Type, x: Reg) -> Reg {
    b.int_as(ty, x)
}

/// An integer in another width, with zeros above it.
pub fn zext_or_trunc(b: &mut impl Emit, ty: Type, x: Reg) -> Reg {
    b.resize(op::G_ZEXT, ty, x)
}

/// An integer in another width, with copies of its sign above it.
pub fn sext_or_trunc(b: &mut impl Emit, ty: Type, x: Reg) -> Reg {
    b.resize(op::G_SEXT, ty, x)
}

/// `x` where the condition holds, and else `y`.
pub fn select_part(b: &mut impl Emit, condition: Reg, x: Reg, y: Reg) -> Reg {
    b.select(condition, x, y)
}
