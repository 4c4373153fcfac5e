//! The float formats. An `f64` holds every value of each, and results are rounded from it once.

use gisel::Type;
use gisel::ir::Kind;

/// A binary float format, and what a function does with its denormals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Format {
    pub exponent_bits: u32,
    pub fraction_bits: u32,
    /// Denormal operands count as zeros of their sign, and denormal results become such zeros.
    pub flushes: bool,
}

impl Format {
    const DOUBLE: Format = Format::of(Type::F64);

    /// The format of a float type's elements, with denormals kept.
    pub const fn of(ty: Type) -> Format {
        let exponent_bits = match (ty.kind(), ty.element_bits()) {
            (Kind::Float, 16) => 5,
            (_, 64) => 11,
            _ => 8,
        };
        Format {
            exponent_bits,
            fraction_bits: ty.element_bits() - 1 - exponent_bits,
            flushes: false,
        }
    }

    pub fn width(self) -> u32 {
        1 + self.exponent_bits + self.fraction_bits
    }

    pub fn bias(self) -> i64 {
        (1 << (self.exponent_bits - 1)) - 1
    }

    pub fn sign_bit(self) -> u64 {
        1 << (self.width() - 1)
    }

    pub fn infinity(self) -> u64 {
        ((1 << self.exponent_bits) - 1) << self.fraction_bits
    }

    pub fn quiet_bit(self) -> u64 {
        1 << (self.fraction_bits - 1)
    }

    /// The exponent field, with its bias.
    pub fn exponent(self, bits: u64) -> i64 {
        ((bits & self.infinity()) >> self.fraction_bits) as i64
    }

    pub fn is_nan(self, bits: u64) -> bool {
        bits & !self.sign_bit() > self.infinity()
    }

    pub fn is_signalling(self, bits: u64) -> bool {
        self.is_nan(bits) && bits & self.quiet_bit() == 0
    }

    /// The one bit of `llvm.is.fpclass`'s mask that these bits answer to.
    pub fn class(self, bits: u64) -> u64 {
        let magnitude = bits & !self.sign_bit();
        if self.is_nan(bits) {
            return if self.is_signalling(bits) { 1 } else { 2 };
        }
        let steps = [1, 1 << self.fraction_bits, self.infinity()];
        let rank = steps.iter().filter(|&&step| magnitude >= step).count();
        if bits == magnitude { 64 << rank } else { 32 >> rank }
    }

    fn flushed(self, bits: u64) -> u64 {
        if self.flushes && self.exponent(bits) == 0 { bits & self.sign_bit() } else { bits }
    }

    /// A finite number's magnitude, as a whole number and a power of two.
    fn split(self, bits: u64) -> (u64, i64) {
        let exponent = self.exponent(bits);
        let fraction = bits & ((1 << self.fraction_bits) - 1);
        let whole = fraction | u64::from(exponent != 0) << self.fraction_bits;
        (whole, exponent.max(1) - self.bias() - i64::from(self.fraction_bits))
    }

    /// The number that `bits` stand for.
    pub fn decode(self, bits: u64) -> f64 {
        let bits = self.flushed(bits);
        match self.width() {
            64 => f64::from_bits(bits),
            32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(Format::DOUBLE.convert(self, bits, 0)),
        }
    }

    /// The nearest number to `value`, ties to even.
    pub fn encode(self, value: f64) -> u64 {
        match self.width() {
            64 => self.flushed(value.to_bits()),
            32 => self.flushed((value as f32).to_bits().into()),
            _ => self.encode_scaled(value, 0),
        }
    }

    /// The nearest number to `value * 2^scale`.
    pub fn encode_scaled(self, value: f64, scale: i64) -> u64 {
        self.convert(Format::DOUBLE, value.to_bits(), scale)
    }

    /// A number of another format times `2^scale`. A NaN becomes quiet, and keeps its leading bits.
    pub(crate) fn convert(self, from: Format, bits: u64, scale: i64) -> u64 {
        let sign = if bits & from.sign_bit() == 0 { 0 } else { self.sign_bit() };
        if from.is_nan(bits) {
            let payload = bits << (64 - from.fraction_bits) >> (64 - self.fraction_bits);
            return sign | self.infinity() | self.quiet_bit() | payload;
        }
        if bits & from.infinity() == from.infinity() {
            return sign | self.infinity();
        }
        let (whole, exponent) = from.split(from.flushed(bits));
        sign | self.round(whole, exponent + scale)
    }

    /// The nearest number to `whole * 2^exponent`, ties to even.
    pub(crate) fn round(self, whole: u64, exponent: i64) -> u64 {
        let Some(top) = whole.checked_ilog2() else { return 0 };
        let biased = exponent + i64::from(top) + self.bias();
        if biased > 2 * self.bias() {
            return self.infinity();
        }
        let dropped = (63 - i64::from(self.fraction_bits) + (1 - biased).max(0)).min(65);
        let whole = u128::from(whole << (63 - top));
        let to_even = (1 << (dropped - 1)) - 1 + (whole >> dropped & 1);
        let kept = ((whole + to_even) >> dropped) as u64;
        // The leading one of `kept` adds to the exponent, and so does a carry out of it.
        self.flushed((((biased.max(1) - 1) as u64) << self.fraction_bits) + kept)
    }

    /// `a * b + c`, so that encoding it rounds as if it were exact.
    pub fn fma(self, a: f64, b: f64, c: f64) -> f64 {
        if self.width() == 64 {
            return a.mul_add(b, c);
        }
        // The product is exact. An inexact sum is rounded to odd, which a second rounding cannot spoil.
        let (product, sum) = (a * b, a * b + c);
        let from_c = sum - product;
        let error = (product - (sum - from_c)) + (c - from_c);
        if !sum.is_finite() || error == 0.0 || sum.to_bits() & 1 == 1 {
            sum
        } else if error > 0.0 {
            sum.next_up()
        } else {
            sum.next_down()
        }
    }
}

/// A fraction from a half up to one, and its power of two. Zero and what is not finite stay, with 0.
pub fn frexp(value: f64) -> (f64, i64) {
    if value == 0.0 || !value.is_finite() {
        return (value, 0);
    }
    let (whole, exponent) = Format::DOUBLE.split(value.to_bits());
    let exponent = exponent + i64::from(whole.ilog2()) + 1;
    (f64::from_bits(Format::DOUBLE.encode_scaled(value, -exponent)), exponent)
}
