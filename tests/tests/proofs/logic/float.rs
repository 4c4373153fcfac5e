//! IEEE 754's operations, with subnormal numbers kept.

use super::{Op, Rounding, Term};
use gisel::Type;
use gisel_interp::Format;

/// Past this, a power of two takes every number to zero or infinity.
const MAX_SCALE: i128 = 4096;

#[derive(Clone, Copy)]
pub struct Float {
    pub ty: Type,
    pub bits: Term,
}

impl Float {
    pub fn new(ty: Type, bits: Term) -> Float {
        assert_eq!(ty.bits(), bits.width(), "the bits of a {ty}");
        Float { ty, bits }
    }

    pub fn constant(ty: Type, value: f64) -> Float {
        Float::new(ty, Term::constant(ty.bits(), Format::of(ty).encode(value).into()))
    }

    pub fn from_int(ty: Type, number: Term, signed: bool) -> Float {
        // So that a narrow number and the word that holds it give one term.
        let number = number.extend(number.width().max(32), signed);
        Float::new(ty, Term::new(Op::FromInt(ty, signed), ty.bits(), &[number]))
    }

    fn format(self) -> Format {
        Format::of(self.ty)
    }

    fn with(self, bits: Term) -> Float {
        Float { bits, ..self }
    }

    fn apply(self, op: Op, others: &[Term]) -> Float {
        self.with(Term::new(op, self.ty.bits(), &[&[self.bits], others].concat()))
    }

    pub fn magnitude(self) -> Term {
        self.bits.low(self.ty.bits() - 1)
    }

    pub fn with_sign(self, sign: Term) -> Float {
        self.with(self.magnitude().under(sign))
    }

    pub fn negated(self) -> Float {
        self.with_sign(!self.bits.sign())
    }

    pub fn is_nan(self) -> Term {
        self.magnitude().number(self.format().infinity().into()).below(self.magnitude())
    }

    pub fn is_signalling(self) -> Term {
        self.is_nan() & !self.bits.bit(self.format().fraction_bits - 1)
    }

    pub fn is_infinite(self) -> Term {
        self.magnitude().is(self.format().infinity().into())
    }

    pub fn is_zero(self) -> Term {
        self.magnitude().is(0)
    }

    pub fn is_subnormal(self) -> Term {
        (self.bits & self.bits.number(self.format().infinity().into())).is(0) & !self.is_zero()
    }

    /// The one bit of `llvm.is.fpclass`'s mask that it answers to.
    pub fn class(self) -> Term {
        let (nan, signals, sign) = (self.is_nan(), self.is_signalling(), self.bits.sign());
        let (zero, subnormal, infinite) = (self.is_zero(), self.is_subnormal(), self.is_infinite());
        let kinds = [zero, subnormal, !(nan | zero | subnormal | infinite), infinite];
        let negative = kinds.into_iter().rev().map(|kind| kind & sign);
        Term::join(
            [signals, nan & !signals].into_iter().chain(negative).chain(kinds.map(|it| it & !sign)),
        )
    }

    /// The bits that every quiet NaN has.
    pub fn quiet_nan(self) -> Float {
        self.with(self.bits.number((self.format().infinity() | self.format().quiet_bit()).into()))
    }

    pub fn unless(self, condition: Term, instead: Float) -> Float {
        self.with(condition.select(instead.bits, self.bits))
    }

    pub fn canonical(self) -> Float {
        self.unless(self.is_nan(), self.quiet_nan())
    }

    pub fn with_payload(self, payload: Term) -> Float {
        self.apply(Op::Payload(self.ty), &[payload])
    }

    /// The order of numbers, with minus zero below zero.
    fn precedes(self, other: Float) -> Term {
        let key =
            |it: Float| it.bits.sign().select(!it.bits, it.magnitude().under(Term::truth(true)));
        key(self).below(key(other))
    }

    /// Whether it is less than `other`, equal, greater, or unordered. Just one holds.
    pub fn compare(self, other: Float) -> [Term; 4] {
        let unordered = self.is_nan() | other.is_nan();
        let equal = !unordered & (self.bits.equals(other.bits) | self.is_zero() & other.is_zero());
        let differ = !unordered & !equal;
        [differ & self.precedes(other), equal, differ & !self.precedes(other), unordered]
    }

    /// The lesser or the greater. A number wins over a NaN, unless `is_nan`.
    pub fn extreme(self, other: Float, wants_lesser: bool, is_nan: Term) -> Float {
        let wins = if wants_lesser { self.precedes(other) } else { other.precedes(self) };
        let chosen = other.unless(!self.is_nan() & (other.is_nan() | wins), self);
        chosen.unless(is_nan | self.is_nan() & other.is_nan(), self.quiet_nan())
    }

    pub fn sum(self, other: Float) -> Float {
        self.apply(Op::FloatAdd(self.ty), &[other.bits])
    }

    pub fn product(self, other: Float) -> Float {
        self.apply(Op::FloatMul(self.ty), &[other.bits])
    }

    pub fn quotient(self, other: Float) -> Float {
        self.apply(Op::FloatDiv(self.ty), &[other.bits])
    }

    pub fn fma(self, factor: Float, addend: Float) -> Float {
        self.apply(Op::Fma(self.ty), &[factor.bits, addend.bits])
    }

    pub fn root(self) -> Float {
        self.apply(Op::Sqrt(self.ty), &[])
    }

    pub fn rounded(self, rounding: Rounding) -> Float {
        // Z3 4.8 fails to round a `bf16`. Both conversions are exact.
        if self.ty == Type::BF16 {
            return self.converted(Type::F32).rounded(rounding).converted(self.ty);
        }
        self.apply(Op::Round(self.ty, rounding), &[])
    }

    /// Times two to a signed power of any width.
    pub fn scaled(self, power: Term) -> Float {
        let power = power.extend(power.width().max(16), true);
        let limit = power.sign().select(power.number(-MAX_SCALE), power.number(MAX_SCALE));
        let power = power.is_between(-MAX_SCALE, MAX_SCALE).select(power, limit);
        self.apply(Op::Scale(self.ty), &[power.low(14)])
    }

    pub fn converted(self, ty: Type) -> Float {
        Float::new(ty, Term::new(Op::Convert(self.ty, ty), ty.bits(), &[self.bits]))
    }

    /// The whole part in `width` bits, and whether it is too low for them, or too high.
    pub fn to_int(self, width: u32, signed: bool) -> (Term, [Term; 2]) {
        let Format { fraction_bits, exponent_bits, .. } = self.format();
        let exponent = self.bits.field(fraction_bits, exponent_bits).resize(16);
        let power = exponent - exponent.number((1 << (exponent_bits - 1)) - 1);
        let significand = self.bits.low(fraction_bits).under(Term::truth(true));
        // A negative power shifts all out.
        let size =
            significand.resize(fraction_bits + width).shift_left(power).field(fraction_bits, width);
        let is_huge = !power.less(power.number(width.into()), true) | self.is_infinite();
        let (sign, end) = (self.bits.sign(), size.number(i128::from(signed) << (width - 1)));
        let is_low = sign & (is_huge | end.below(size));
        let is_high = !sign & (is_huge | Term::truth(signed) & size.sign());
        (sign.select(-size, size), [is_low, is_high])
    }

    pub fn to_saturated(self, width: u32, signed: bool) -> Term {
        let (bits, [is_low, is_high]) = self.to_int(width, signed);
        let least = bits.number(i128::from(signed) << (width - 1));
        self.is_nan().select(bits.number(0), is_low.select(least, is_high.select(!least, bits)))
    }
}
