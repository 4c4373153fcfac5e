//! Float operations in terms of simpler ones.

use super::Lowering;
use crate::ir::{Flags, FloatPredicate, IntPredicate, Opcode, Reg, Type, op};
use crate::rewrite::{Emit, Op, power_of_two, sign_extend};
use std::ops::Range;

impl Lowering<'_> {
    pub(super) fn lower_float(&mut self, op: &Op<'_>) -> Option<Reg> {
        use op::*;
        let (opcode, ty, x) = (op.opcode, op.ty, op.uses.first()?.as_reg()?);
        let has_nans = !op.flags.contains(Flags::NNAN);
        Some(match opcode {
            G_FNEG | G_FABS | G_FCOPYSIGN => {
                let (bits, sign) = (self.to_int(x), self.sign_bit(ty.as_int()));
                let magnitude = self.bit_range(ty.as_int(), 0..ty.element_bits() - 1);
                let bits = match opcode {
                    G_FNEG => self.xor(bits, sign),
                    G_FABS => self.and(bits, magnitude),
                    _ => {
                        let signed = self.to_int(op.reg(1));
                        self.blend(magnitude, bits, signed)
                    }
                };
                self.bitcast(ty, bits)
            }
            G_FMULADD => self.emit(&Op { opcode: G_FMA, ..*op }),
            G_FMA => self.narrow_fma(x, op.reg(1), op.reg(2)),
            G_FMINNUM | G_FMINIMUMNUM | G_FMAXNUM | G_FMAXIMUMNUM => {
                let quiet = |x| if has_nans { self.unary(G_FCANONICALIZE, x) } else { x };
                let [x, y] = [x, op.reg(1)].map(quiet);
                let is_minimum = matches!(opcode, G_FMINNUM | G_FMINIMUMNUM);
                self.binary(if is_minimum { G_FMINNUM_IEEE } else { G_FMAXNUM_IEEE }, x, y)
            }
            G_FMINIMUM | G_FMAXIMUM => {
                let ieee = if opcode == G_FMINIMUM { G_FMINNUM_IEEE } else { G_FMAXNUM_IEEE };
                let (number, nan) = (self.op(ieee, ty, op.uses), self.float(ty, f64::NAN));
                let is_ordered = self.fcmp(FloatPredicate::Ord, x, op.reg(1));
                if has_nans { self.select(is_ordered, number, nan) } else { number }
            }
            G_INTRINSIC_ROUND => {
                let whole = self.unary(G_INTRINSIC_TRUNC, x);
                let fraction = self.fsub(x, whole);
                let fraction = self.fabs(fraction);
                let is_far = self.fcmp_float(FloatPredicate::Oge, fraction, 0.5);
                let (one, zero) = (self.float(ty, 1.0), self.float(ty, 0.0));
                let step = self.select(is_far, one, zero);
                let step = self.binary(G_FCOPYSIGN, step, x);
                self.fadd(whole, step)
            }
            G_INTRINSIC_ROUNDEVEN | G_FFLOOR | G_FCEIL | G_INTRINSIC_TRUNC if ty == Type::F64 => {
                self.round_double(opcode, x)
            }
            G_IS_FPCLASS if self.ty(x) == Type::F16 => self.classify(x, op.uses[1].imm()),
            G_FLDEXP => {
                let exponent = self.clamp_to_word(op.reg(1));
                self.binary(G_FLDEXP, x, exponent)
            }
            G_FPOWI => self.integer_power(op, x, op.reg(1)),
            _ => return None,
        })
    }

    /// Adding 2^52 leaves no room for a fraction, and so rounds it away.
    fn round_double(&mut self, opcode: Opcode, x: Reg) -> Reg {
        const FIRST_WITHOUT_FRACTION: f64 = power_of_two(52);
        let magnitude = self.fabs(x);
        let raised = self.binary_float(op::G_FADD, magnitude, FIRST_WITHOUT_FRACTION);
        let nearest = self.binary_float(op::G_FSUB, raised, FIRST_WITHOUT_FRACTION);
        let signed = self.binary(op::G_FCOPYSIGN, nearest, x);
        let correction = match opcode {
            op::G_FFLOOR => Some((signed, x, FloatPredicate::Ogt, -1.0)),
            op::G_FCEIL => Some((signed, x, FloatPredicate::Olt, 1.0)),
            op::G_INTRINSIC_TRUNC => Some((nearest, magnitude, FloatPredicate::Ogt, -1.0)),
            _ => None,
        };
        let rounded = correction.map_or(signed, |(rounded, exact, is_past, step)| {
            let (is_past, back) =
                (self.fcmp(is_past, rounded, exact), self.binary_float(op::G_FADD, rounded, step));
            let rounded = self.select(is_past, back, rounded);
            self.binary(op::G_FCOPYSIGN, rounded, x)
        });
        let is_whole = self.fcmp_float(FloatPredicate::Oge, magnitude, FIRST_WITHOUT_FRACTION);
        self.select(is_whole, x, rounded)
    }

    /// `llvm.is.fpclass` of an `f16`, in which each class is a range of bit patterns.
    fn classify(&mut self, x: Reg, classes: i64) -> Reg {
        const SIGN: u64 = 0x8000;
        // For each class: its bit in the mask when negative and when positive, and its magnitudes.
        const RANGES: [(u32, u32, Range<u64>); 6] = [
            (0, 0, 0x7c01..0x7e00),
            (1, 1, 0x7e00..SIGN),
            (2, 9, 0x7c00..0x7c01),
            (3, 8, 0x0400..0x7c00),
            (4, 7, 1..0x0400),
            (5, 6, 0..1),
        ];
        let (bits, mut result) = (self.to_int(x), self.constant(Type::I1, 0));
        for (negative, positive, magnitudes) in RANGES {
            for (_, sign) in [(negative, SIGN), (positive, 0)]
                .into_iter()
                .filter(|(bit, _)| classes >> bit & 1 != 0)
            {
                let above = self.binary_imm(op::G_SUB, bits, sign | magnitudes.start);
                let is_within =
                    self.icmp_imm(IntPredicate::Ult, above, magnitudes.end - magnitudes.start);
                result = self.or(result, is_within);
            }
        }
        result
    }

    fn clamp_to_word(&mut self, mut x: Reg) -> Reg {
        let ty = self.ty(x);
        if ty.bits() > 32 {
            let (greatest, least) = (self.bit_range(ty, 0..31), self.bit_range(ty, 31..ty.bits()));
            x = self.binary(op::G_SMIN, x, greatest);
            x = self.binary(op::G_SMAX, x, least);
        }
        self.resize(op::G_SEXT, Type::I32, x)
    }

    /// Squares and multiplies, for each bit that the exponent may have set.
    fn integer_power(&mut self, op: &Op<'_>, mut square: Reg, exponent: Reg) -> Reg {
        let exponent = self.clamp_to_word(exponent);
        let magnitude = match self.code.value(exponent) {
            Some(value) => self.constant(Type::I32, sign_extend(value, 32).unsigned_abs()),
            None => self.unary(op::G_ABS, exponent),
        };
        let one = self.float(op.ty, 1.0);
        let mut product = one;
        for bit in 0..64 - self.code.known(magnitude).max().leading_zeros() {
            let bit = self.and_imm(magnitude, 1 << bit);
            let (is_set, next) =
                (self.icmp_imm(IntPredicate::Ne, bit, 0), self.fmul(product, square));
            (product, square) = (self.select(is_set, next, product), self.fmul(square, square));
        }
        // The product may overflow where its inverse does not.
        let (flags, uses) = (op.flags - Flags::NINF, [one.into(), product.into()]);
        let inverse = self.emit(&Op { opcode: op::G_FDIV, flags, ty: op.ty, uses: &uses });
        let is_negative = self.icmp_imm(IntPredicate::Slt, exponent, 0);
        self.select(is_negative, inverse, product)
    }

    /// A 16-bit fused multiply-add in `f64`, where the product is exact.
    fn narrow_fma(&mut self, x: Reg, y: Reg, z: Reg) -> Reg {
        let ty = self.ty(x);
        let [x, y, z] = [x, y, z].map(|operand| self.cast(op::G_FPEXT, Type::F64, operand));
        let product = self.fmul(x, y);
        let sum = self.fadd(product, z);
        // Knuth's two-sum gives what the addition lost.
        let z_taken = self.fsub(sum, product);
        let product_taken = self.fsub(sum, z_taken);
        let (product_lost, z_lost) = (self.fsub(product, product_taken), self.fsub(z, z_taken));
        let lost = self.fadd(product_lost, z_lost);
        let is_inexact = self.fcmp_float(FloatPredicate::One, lost, 0.0);
        let signs = [sum, lost].map(|x| self.to_int(x));
        let signs = self.xor(signs[0], signs[1]);
        let is_too_large = self.icmp_imm(IntPredicate::Slt, signs, 0);
        let odd = self.round_to_odd(sum, is_inexact, is_too_large);
        self.cast(op::G_FPTRUNC, ty, odd)
    }

    /// Of the two floats around an exact value, of which `rounded` is one, the one whose last bit
    /// is set. Rounding that again to fewer digits is the same as rounding once.
    pub(super) fn round_to_odd(&mut self, rounded: Reg, is_inexact: Reg, is_too_large: Reg) -> Reg {
        let ty = self.ty(rounded);
        let as_int = |b: &mut Self, extend: Opcode, flag| b.cast(extend, ty.as_int(), flag);
        let (bits, steps_down) = (self.to_int(rounded), self.and(is_inexact, is_too_large));
        let (step, sticky) =
            (as_int(self, op::G_SEXT, steps_down), as_int(self, op::G_ZEXT, is_inexact));
        let truncated = self.add(bits, step);
        let odd = self.or(truncated, sticky);
        self.bitcast(ty, odd)
    }
}
