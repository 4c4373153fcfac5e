//! Float operations on one element. Results are correctly rounded, but for the transcendental ones.

use crate::integer::{limits, saturate};
use crate::{Format, Scalar, frexp};
use dashu_int::ops::{BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};
use gisel::FloatPredicate;
use gisel::ir::{Flags, Opcode, op};
use smallvec::SmallVec;

/// Past this, a power of two takes every number to zero or infinity.
const MAX_SCALE: i64 = 1 << 20;

/// How one instruction does its arithmetic.
#[derive(Clone, Copy)]
pub(crate) struct Floats {
    pub format: Format,
    pub flags: Flags,
    /// What implementations may differ in is left undefined.
    pub cautious: bool,
}

impl Floats {
    /// The result of an operation whose operands and result have one format, if `opcode` is one.
    pub fn arithmetic(self, opcode: Opcode, args: &[&Scalar]) -> Option<Scalar> {
        let (format, width) = (self.format, self.format.width());
        let magnitude = || args[0].resize(width - 1);
        let sign = |index: usize| args[index].field(width - 1, 1);
        let result = match opcode {
            op::G_FNEG => magnitude().concat(&sign(0).not()),
            op::G_FABS => magnitude().resize(width),
            op::G_FCOPYSIGN => magnitude().concat(&sign(1)),
            _ => {
                let bits: Option<SmallVec<[u64; 3]>> =
                    args.iter().map(|arg| arg.to_u64()).collect();
                let Some(bits) = bits else { return Some(Scalar::undefined(width)) };
                let arg = |index: usize| format.decode(bits[index]);
                match opcode {
                    op::G_FMULADD if self.cautious => {
                        let product = format.decode(format.encode(arg(0) * arg(1)));
                        let fused = self.result(format.fma(arg(0), arg(1), arg(2)), &bits);
                        let apart = self.result(product + arg(2), &bits);
                        if fused == apart { fused } else { Scalar::undefined(width) }
                    }
                    _ => match self.extreme(opcode, &bits) {
                        Some(extreme) => extreme,
                        None => self.result(evaluate(opcode, format, arg)?, &bits),
                    },
                }
            }
        };
        let breaks_promise =
            self.is_excluded(&result) || args.iter().any(|arg| self.is_excluded(arg));
        Some(if breaks_promise { Scalar::poison(width) } else { result })
    }

    /// Whether the flags promise that there is no such value.
    pub fn is_excluded(self, value: &Scalar) -> bool {
        self.flags.intersects(Flags::NNAN | Flags::NINF)
            && value.to_u64().map(|bits| self.format.decode(bits)).is_some_and(|value| {
                self.flags.contains(Flags::NNAN) && value.is_nan()
                    || self.flags.contains(Flags::NINF) && value.is_infinite()
            })
    }

    fn result(self, value: f64, operands: &[u64]) -> Scalar {
        let format = self.format;
        if !value.is_nan() {
            return Scalar::new(format.width(), format.encode(value));
        }
        let payload = operands.iter().copied().find(|&bits| format.is_nan(bits)).unwrap_or(0);
        self.nan(payload, operands.iter().any(|&bits| format.is_signalling(bits)))
    }

    /// LLVM fixes neither the sign nor the payload of a NaN, and lets a signalling one pass through.
    fn nan(self, payload: u64, may_signal: bool) -> Scalar {
        let (format, width) = (self.format, self.format.width());
        let quiet_nan = format.infinity() | format.quiet_bit();
        if !self.cautious {
            return Scalar::new(width, quiet_nan | payload);
        }
        let fixed = if may_signal { format.infinity() } else { quiet_nan };
        Scalar::partial(width, fixed.into(), (!fixed).into())
    }

    /// The lesser or the greater operand, if `opcode` picks one.
    fn extreme(self, opcode: Opcode, bits: &[u64]) -> Option<Scalar> {
        use op::*;
        let wants_lesser = match opcode {
            G_FMINNUM | G_FMINNUM_IEEE | G_FMINIMUM | G_FMINIMUMNUM => true,
            G_FMAXNUM | G_FMAXNUM_IEEE | G_FMAXIMUM | G_FMAXIMUMNUM => false,
            _ => return None,
        };
        let (a, b) = (self.format.decode(bits[0]), self.format.decode(bits[1]));
        let signals = bits.iter().any(|&bits| self.format.is_signalling(bits));
        let zeros_differ = a == b && a.is_sign_negative() != b.is_sign_negative();
        let value = match opcode {
            G_FMINNUM | G_FMAXNUM if self.cautious && (signals || zeros_differ) => {
                return Some(Scalar::undefined(self.format.width()));
            }
            G_FMINNUM_IEEE | G_FMAXNUM_IEEE if signals => f64::NAN,
            G_FMINIMUM | G_FMAXIMUM if a.is_nan() || b.is_nan() => f64::NAN,
            _ if a.is_nan() => b,
            _ if b.is_nan() || a.total_cmp(&b).is_lt() == wants_lesser => a,
            _ => b,
        };
        Some(self.result(value, bits))
    }

    pub fn compare(self, predicate: FloatPredicate, a: &Scalar, b: &Scalar) -> Scalar {
        use FloatPredicate::*;
        if self.is_excluded(a) || self.is_excluded(b) {
            return Scalar::poison(1);
        }
        let Some((a, b)) = a.to_u64().zip(b.to_u64()) else { return Scalar::undefined(1) };
        let (a, b) = (self.format.decode(a), self.format.decode(b));
        let unordered = a.is_nan() || b.is_nan();
        Scalar::truth(match predicate {
            False | Oeq | Ogt | Oge | Olt | Ole | One | Ord if unordered => false,
            _ if unordered => true,
            Oeq | Ueq => a == b,
            Ogt | Ugt => a > b,
            Oge | Uge => a >= b,
            Olt | Ult => a < b,
            Ole | Ule => a <= b,
            One | Une => a != b,
            False | Uno => false,
            _ => true,
        })
    }

    /// The result of `G_FLDEXP` or `G_FPOWI`.
    pub fn with_exponent(self, opcode: Opcode, bits: u64, exponent: &Scalar) -> Scalar {
        let (value, exponent) = (self.format.decode(bits), exponent.range(true).0);
        if opcode == op::G_FPOWI {
            return self.result(value.powf(exponent.to_f64().value()), &[bits]);
        }
        let scale = exponent.clamp((-MAX_SCALE).into(), MAX_SCALE.into());
        match i64::try_from(scale) {
            Ok(scale) if !value.is_nan() => {
                Scalar::new(self.format.width(), self.format.encode_scaled(value, scale))
            }
            _ => self.result(value, &[bits]),
        }
    }

    pub fn split(self, bits: u64, exponent_width: u32) -> [Scalar; 2] {
        let (fraction, exponent) = frexp(self.format.decode(bits));
        let exponent = if self.cautious && !fraction.is_finite() {
            Scalar::undefined(exponent_width)
        } else {
            Scalar::wrapped(exponent_width, exponent.into())
        };
        [self.result(fraction, &[bits]), exponent]
    }

    /// A number of the format `from`, in this one.
    pub fn convert(self, from: Format, bits: u64) -> Scalar {
        let converted = self.format.convert(from, bits, 0);
        let result = if from.is_nan(bits) {
            self.nan(converted, from.is_signalling(bits))
        } else {
            Scalar::new(self.format.width(), converted)
        };
        if self.is_excluded(&result) { Scalar::poison(result.width) } else { result }
    }

    pub fn round_integer(self, value: IBig) -> Scalar {
        let sign = if value < IBig::ZERO { self.format.sign_bit() } else { 0 };
        let magnitude = value.unsigned_abs();
        let dropped = magnitude.bit_len().saturating_sub(64);
        let inexact = magnitude.trailing_zeros().is_some_and(|zeros| zeros < dropped);
        let leading = u64::try_from(magnitude >> dropped).unwrap_or(u64::MAX) | u64::from(inexact);
        Scalar::new(self.format.width(), sign | self.format.round(leading, dropped as i64))
    }

    pub fn to_integer(self, bits: u64, width: u32, signed: bool, saturates: bool) -> Scalar {
        let value = self.format.decode(bits);
        if value.is_nan() {
            return if saturates { Scalar::new(width, 0) } else { Scalar::poison(width) };
        }
        let magnitude = if value.is_infinite() {
            UBig::ONE << (width as usize + 1)
        } else {
            let (fraction, exponent) = frexp(value.abs());
            UBig::from((fraction * 2f64.powi(64)) as u64) << exponent.max(0) as usize
                >> (64 - exponent.min(0)) as usize
        };
        let whole = if value < 0.0 { -magnitude } else { magnitude.into() };
        let (least, greatest) = limits(width, signed);
        if !saturates && (whole < least || whole > greatest) {
            return Scalar::poison(width);
        }
        saturate((whole.clone(), whole), width, signed)
    }
}

/// An `f64` has over twice the precision of the narrower formats, so rounding its sums, products,
/// quotients and roots again does no harm.
fn evaluate(opcode: Opcode, format: Format, arg: impl Fn(usize) -> f64) -> Option<f64> {
    let a = arg(0);
    Some(match opcode {
        op::G_FADD => a + arg(1),
        op::G_FSUB => a - arg(1),
        op::G_FMUL => a * arg(1),
        op::G_FDIV => a / arg(1),
        op::G_FREM => a % arg(1),
        op::G_FMA | op::G_FMULADD => format.fma(a, arg(1), arg(2)),
        op::G_FCANONICALIZE => a,
        op::G_FFLOOR => a.floor(),
        op::G_FCEIL => a.ceil(),
        op::G_INTRINSIC_TRUNC => a.trunc(),
        op::G_INTRINSIC_ROUND => a.round(),
        op::G_INTRINSIC_ROUNDEVEN => a.round_ties_even(),
        op::G_FSQRT => a.sqrt(),
        op::G_FEXP => a.exp(),
        op::G_FEXP2 => a.exp2(),
        op::G_FEXP10 => 10f64.powf(a),
        op::G_FLOG => a.ln(),
        op::G_FLOG2 => a.log2(),
        op::G_FLOG10 => a.log10(),
        op::G_FSIN => a.sin(),
        op::G_FCOS => a.cos(),
        op::G_FPOW => a.powf(arg(1)),
        _ => return None,
    })
}
