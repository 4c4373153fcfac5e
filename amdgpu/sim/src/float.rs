//! Floating-point formats under the MODE register.
//!
//! Values of every format are held as `f64`, which loses nothing, not even a NaN's payload.

use crate::bits::low_bits;
use gisel_amdgpu_isa::{Element, Features, Processor};
use half::f16;
use rustc_apfloat::ieee::{Double, Quad};
use rustc_apfloat::{Float, FloatConvert, Round, Status};

const QUIET: u64 = 1 << 51;

/// The MODE register.
#[derive(Clone, Copy, Debug)]
pub struct Mode(pub u32);

impl Mode {
    pub const DX10_CLAMP: u32 = 1 << 8;
    pub const IEEE: u32 = 1 << 9;
    /// An overflow of 16 or 8 bits gives the largest finite value.
    pub const FP16_OVFL: u32 = 1 << 23;
    pub const GPR_INDEXING: u32 = 1 << 27;
    /// As LLVM sets it for a kernel: round to nearest even and keep denormals.
    pub const DEFAULT: Mode = Mode(0xf0 | Mode::DX10_CLAMP | Mode::IEEE);

    pub fn has(self, bit: u32) -> bool {
        self.0 & bit != 0
    }

    /// The mode that is in effect. gfx12 has lost two bits: it always clamps a NaN to zero, and its
    /// minimum and maximum always prefer a number.
    pub fn on(self, processor: &Processor) -> Mode {
        match processor.has(Features::IEEE_MODE) {
            true => self,
            false => Mode(self.0 & !Mode::IEEE | Mode::DX10_CLAMP),
        }
    }

    pub fn arithmetic(self, format: Format) -> Arithmetic {
        let fields = if format == Format::F32 { self.0 } else { self.0 >> 2 };
        let roundings = [
            Round::NearestTiesToEven,
            Round::TowardPositive,
            Round::TowardNegative,
            Round::TowardZero,
        ];
        Arithmetic {
            format,
            rounding: roundings[fields as usize & 3],
            flush_sources: fields & 0x10 == 0,
            flush_result: fields & 0x20 == 0,
            ieee: self.has(Mode::IEEE),
            saturates: format == Format::F16 && self.has(Mode::FP16_OVFL),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    F16,
    Bf16,
    F32,
    F64,
}

impl Format {
    /// `None` for integers and for floats of fewer than 16 bits.
    pub fn of_element(element: Element) -> Option<Format> {
        match element {
            Element::F16 => Some(Format::F16),
            Element::Bf16 => Some(Format::Bf16),
            Element::Xf32 | Element::F32 => Some(Format::F32),
            Element::F64 => Some(Format::F64),
            _ => None,
        }
    }

    pub fn width(self) -> u32 {
        [16, 16, 32, 64][self as usize]
    }

    pub fn fraction_bits(self) -> u32 {
        [10, 7, 23, 52][self as usize]
    }

    pub fn bias(self) -> i32 {
        [15, 127, 127, 1023][self as usize]
    }

    pub fn least_normal(self) -> f64 {
        power_of_two(1 - self.bias())
    }

    pub fn largest(self) -> f64 {
        (2.0 - power_of_two(-(self.fraction_bits() as i32))) * power_of_two(self.bias())
    }

    /// The exponent field that `value` has in this format.
    pub fn exponent(self, value: f64) -> i32 {
        (binade(value) + self.bias()).clamp(0, 2 * self.bias() + 1)
    }

    pub fn value(self, bits: u64) -> f64 {
        let value = match self {
            Format::F16 => f16::from_bits(bits as u16).to_f64(),
            Format::Bf16 => f32::from_bits((bits as u32) << 16).into(),
            Format::F32 => f32::from_bits(bits as u32).into(),
            Format::F64 => return f64::from_bits(bits),
        };
        if !value.is_nan() {
            return value;
        }
        // The host's conversion would quieten a signalling NaN.
        let payload = (bits & low_bits(self.fraction_bits())) << (52 - self.fraction_bits());
        f64::from_bits(bits >> (self.width() - 1) << 63 | f64::INFINITY.to_bits() | payload)
    }

    /// The bits of a value that the format holds exactly. A NaN becomes quiet.
    pub fn bits(self, value: f64) -> u64 {
        if value.is_nan() {
            let payload = (value.to_bits() | QUIET) & low_bits(52);
            let infinity = self.bits(f64::INFINITY.copysign(value));
            return infinity | payload >> (52 - self.fraction_bits());
        }
        match self {
            Format::F16 => f16::from_f64(value).to_bits().into(),
            Format::Bf16 => ((value as f32).to_bits() >> 16).into(),
            Format::F32 => (value as f32).to_bits().into(),
            Format::F64 => value.to_bits(),
        }
    }

    pub fn flush(self, value: f64) -> f64 {
        if value.abs() < self.least_normal() { 0_f64.copysign(value) } else { value }
    }

    /// The bit of `v_cmp_class`'s mask that stands for `value`.
    pub fn class(self, value: f64) -> u32 {
        if value.is_nan() {
            return (!is_signalling(value)).into();
        }
        let magnitude = value.abs();
        let steps = [magnitude > 0.0, magnitude >= self.least_normal(), magnitude.is_infinite()];
        let rank = steps.into_iter().map(u32::from).sum::<u32>();
        if value.is_sign_negative() { 5 - rank } else { 6 + rank }
    }
}

/// For the exponents of normal `f64` values.
pub fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The value of a scale, which is only a biased exponent.
pub fn scale_of(exponent: u8) -> f64 {
    if exponent == u8::MAX { f64::NAN } else { power_of_two(i32::from(exponent) - 127) }
}

/// The unbiased exponent field.
fn binade(value: f64) -> i32 {
    (value.to_bits() >> 52 & 0x7ff) as i32 - 1023
}

fn is_signalling(value: f64) -> bool {
    value.is_nan() && value.to_bits() & QUIET == 0
}

fn quiet(nan: f64) -> f64 {
    f64::from_bits(nan.to_bits() | QUIET)
}

/// A signalling NaN comes before a quiet one.
fn first_nan(a: f64, b: f64) -> Option<f64> {
    let signalling = [a, b].into_iter().filter(|&source| is_signalling(source));
    signalling.chain([a, b]).find(|source| source.is_nan()).map(quiet)
}

/// One format with the modes that apply to it.
#[derive(Clone, Copy, Debug)]
pub struct Arithmetic {
    pub format: Format,
    pub rounding: Round,
    pub flush_sources: bool,
    pub flush_result: bool,
    pub ieee: bool,
    pub saturates: bool,
}

impl Arithmetic {
    /// For the instructions that flush denormals whatever the mode says.
    pub fn flushing(self) -> Self {
        Arithmetic { flush_sources: true, flush_result: true, ..self }
    }

    pub fn source(self, bits: u64) -> f64 {
        let value = self.format.value(bits);
        if self.flush_sources { self.format.flush(value) } else { value }
    }

    pub fn result(self, value: f64) -> u64 {
        self.format.bits(self.round(value))
    }

    /// Rounds to the format, and flushes if the mode says so.
    pub fn round(self, value: f64) -> f64 {
        let rounded = match (self.format, self.rounding) {
            _ if !value.is_finite() => return value,
            (Format::F64, _) => value,
            (Format::F32, Round::NearestTiesToEven) => (value as f32).into(),
            _ => self.round_narrow(value),
        };
        if self.flush_result { self.format.flush(rounded) } else { rounded }
    }

    fn round_narrow(self, value: f64) -> f64 {
        let exponent = binade(value).max(1 - self.format.bias());
        let unit = power_of_two(exponent - self.format.fraction_bits() as i32);
        let (units, stays_finite) = match self.rounding {
            Round::TowardPositive => ((value / unit).ceil(), value < 0.0),
            Round::TowardNegative => ((value / unit).floor(), value > 0.0),
            Round::TowardZero => ((value / unit).trunc(), true),
            _ => ((value / unit).round_ties_even(), false),
        };
        match units * unit {
            rounded if rounded.abs() <= self.format.largest() => rounded,
            _ if stays_finite || self.saturates => self.format.largest().copysign(value),
            _ => f64::INFINITY.copysign(value),
        }
    }

    pub fn add(self, a: f64, b: f64) -> f64 {
        self.fma(a, 1.0, b)
    }

    pub fn mul(self, a: f64, b: f64) -> f64 {
        self.fma(a, b, 0_f64.copysign(a * b))
    }

    /// A product that is rounded before it is added.
    pub fn mad(self, a: f64, b: f64, c: f64) -> f64 {
        self.add(self.mul(a, b), c)
    }

    pub fn fma(self, a: f64, b: f64, c: f64) -> f64 {
        self.scaled_fma(a, b, c, 0)
    }

    pub fn ldexp(self, a: f64, exponent: i32) -> f64 {
        self.scaled_fma(a, 1.0, 0_f64.copysign(a), exponent)
    }

    /// `(a * b + c) * 2^scale`, rounded once.
    pub fn scaled_fma(self, a: f64, b: f64, c: f64, scale: i32) -> f64 {
        if let Some(nan) = [a, b, c].into_iter().find(|source| source.is_nan()) {
            return quiet(nan);
        }
        let result = match (self.format, self.rounding, scale) {
            (Format::F64, Round::NearestTiesToEven, 0) => a.mul_add(b, c),
            (Format::F64, ..) => self.wide_fma(a, b, c, scale),
            // Narrow products are exact, and any larger scale overflows or underflows as well.
            _ => self.sum_rounded_to_odd(a * b, c) * power_of_two(scale.clamp(-400, 400)),
        };
        if result.is_nan() { f64::NAN } else { self.round(result) }
    }

    /// An inexact sum gets an odd last bit, so that rounding it again gives the right answer.
    fn sum_rounded_to_odd(self, a: f64, b: f64) -> f64 {
        let sum = a + b;
        if sum == 0.0 && self.rounding == Round::TowardNegative {
            return -(-a - b);
        }
        let b_part = sum - a;
        let error = (a - (sum - b_part)) + (b - b_part);
        match sum.to_bits() & 1 {
            0 if error > 0.0 => sum.next_up(),
            0 if error < 0.0 => sum.next_down(),
            _ => sum,
        }
    }

    fn wide_fma(self, a: f64, b: f64, c: f64, scale: i32) -> f64 {
        let [a, b, c]: [Quad; 3] =
            [a, b, c].map(|x| Double::from_bits(x.to_bits().into()).convert(&mut false).value);
        let truncated = a.mul_add_r(b, c, Round::TowardZero);
        let sum = match truncated.status.contains(Status::INEXACT) {
            true => Quad::from_bits(truncated.value.to_bits() | 1),
            false => a.mul_add_r(b, c, self.rounding).value,
        };
        let scaled = sum.scalbn(scale.clamp(-4000, 4000));
        let rounded: Double = scaled.convert_r(self.rounding, &mut false).value;
        f64::from_bits(rounded.to_bits() as u64)
    }

    pub fn min(self, a: f64, b: f64) -> f64 {
        self.choose(a, b, a.total_cmp(&b).is_le())
    }

    pub fn max(self, a: f64, b: f64) -> f64 {
        self.choose(a, b, a.total_cmp(&b).is_ge())
    }

    /// IEEE 754's `minimum`, in which a NaN wins.
    pub fn minimum(self, a: f64, b: f64) -> f64 {
        first_nan(a, b).unwrap_or_else(|| self.min(a, b))
    }

    pub fn maximum(self, a: f64, b: f64) -> f64 {
        first_nan(a, b).unwrap_or_else(|| self.max(a, b))
    }

    /// A number wins over a NaN, unless the NaN signals in IEEE mode.
    fn choose(self, a: f64, b: f64, prefer_a: bool) -> f64 {
        match [a, b].into_iter().find(|&source| self.ieee && is_signalling(source)) {
            Some(nan) => quiet(nan),
            None if !a.is_nan() && (b.is_nan() || prefer_a) => a,
            None => b,
        }
    }

    pub fn median(self, a: f64, b: f64, c: f64) -> f64 {
        if a.is_nan() || b.is_nan() || c.is_nan() {
            return self.min(self.min(a, b), c);
        }
        match self.max(self.max(a, b), c) {
            largest if largest == a => self.max(b, c),
            largest if largest == b => self.max(a, c),
            _ => self.max(a, b),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use rustc_apfloat::ieee::{Half, Single};

    fn agrees_with_soft_float<F: Float>(format: Format) {
        let mut state = 1_u64;
        let mut random = || {
            state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
            // Sparse values make ties, zeros and denormals common.
            let sparse = state & state << 7 & state << 19;
            [state, sparse, !sparse][(state >> 20) as usize % 3] >> (64 - format.width())
        };
        for round in 0..40_000 {
            let arithmetic = Mode(0xf0 | (round % 4 * 5)).arithmetic(format);
            let bits = [random(), random(), random()];
            let [a, b, c] = bits.map(|bits| F::from_bits(bits.into()));
            let [x, y, z] = bits.map(|bits| format.value(bits));
            for (expected, actual) in [
                (a.mul_add_r(b, c, arithmetic.rounding).value, arithmetic.fma(x, y, z)),
                (a.mul_r(b, arithmetic.rounding).value, arithmetic.mul(x, y)),
                (a.add_r(b, arithmetic.rounding).value, arithmetic.add(x, y)),
            ] {
                let same = expected.to_bits() == format.bits(actual).into();
                assert!(same || expected.is_nan() && actual.is_nan(), "{arithmetic:?} {bits:x?}");
            }
        }
    }

    #[test]
    fn every_rounding_mode_agrees_with_soft_float() {
        agrees_with_soft_float::<Half>(Format::F16);
        agrees_with_soft_float::<Single>(Format::F32);
        agrees_with_soft_float::<Double>(Format::F64);
    }
}
