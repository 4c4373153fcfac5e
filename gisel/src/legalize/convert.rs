//! Conversions between any floats and integers, from those on `i32`, `f32` and `f64`.

use super::Lowering;
use crate::ir::{FloatPredicate, IntPredicate, Reg, Type, op};
use crate::rewrite::{Emit, Op, power_of_two};

const TWO_TO_32: f64 = power_of_two(32);

impl Lowering<'_> {
    pub(super) fn lower_conversion(&mut self, op: &Op<'_>) -> Option<Reg> {
        use op::*;
        let (ty, x) = (op.ty, op.uses.first()?.as_reg()?);
        let is_signed = matches!(op.opcode, G_SITOFP | G_FPTOSI | G_FPTOSI_SAT);
        Some(match (op.opcode, ty, self.ty(x)) {
            (G_FPEXT, Type::F32, Type::BF16) => {
                let bits = self.word(x);
                let bits = self.shl_by(bits, 16);
                self.bitcast(ty, bits)
            }
            (G_FPEXT, ..) => {
                let single = self.cast(G_FPEXT, Type::F32, x);
                self.cast(G_FPEXT, ty, single)
            }
            (G_FPTRUNC, Type::BF16, Type::F32) => self.round_to_bfloat(x),
            (G_FPTRUNC, ..) => {
                let single = self.cast(G_FPTRUNC, Type::F32, x);
                let back = self.cast(G_FPEXT, Type::F64, single);
                let is_inexact = self.fcmp(FloatPredicate::One, back, x);
                let (back, x) = (self.fabs(back), self.fabs(x));
                let is_too_large = self.fcmp(FloatPredicate::Ogt, back, x);
                let odd = self.round_to_odd(single, is_inexact, is_too_large);
                self.cast(G_FPTRUNC, ty, odd)
            }
            (G_SITOFP | G_UITOFP, ..) => self.int_to_float(ty, x, is_signed),
            (G_FPTOSI | G_FPTOUI, ..) => self.float_to_int(ty, x, is_signed),
            (G_FPTOSI_SAT | G_FPTOUI_SAT, ..) => self.float_to_int_saturating(ty, x, is_signed),
            _ => return None,
        })
    }

    fn round_to_bfloat(&mut self, x: Reg) -> Reg {
        const QUIET: u64 = 1 << 22;
        let bits = self.to_int(x);
        let kept = self.lshr_by(bits, 16);
        let last_kept = self.and_imm(kept, 1);
        let biased = self.add(bits, last_kept);
        let (rounded, nan) =
            (self.binary_imm(op::G_ADD, biased, 0x7fff), self.binary_imm(op::G_OR, bits, QUIET));
        let is_nan = self.fcmp(FloatPredicate::Uno, x, x);
        let bits = self.select(is_nan, nan, rounded);
        self.field(&[bits], 16, Type::BF16)
    }

    fn int_to_float(&mut self, ty: Type, x: Reg, is_signed: bool) -> Reg {
        let (convert, extend) =
            if is_signed { (op::G_SITOFP, op::G_SEXT) } else { (op::G_UITOFP, op::G_ZEXT) };
        let (bits, known) = (self.ty(x).bits(), self.code.known(x));
        let fits = |limit| {
            bits <= limit
                || if is_signed { known.fits_signed(limit) } else { known.fits_unsigned(limit) }
        };
        // An f32 holds exactly every integer that an f16 can reach, but not every one that a bf16 can.
        if ty == Type::F16 || ty == Type::BF16 && fits(24) {
            let single = self.cast(convert, Type::F32, x);
            return self.cast(op::G_FPTRUNC, ty, single);
        }
        if ty != Type::BF16 && fits(self.word_bits()) {
            let word = self.resize(extend, self.word_type(), x);
            return self.cast(convert, ty, word);
        }
        let x = self.cast(extend, Type::int(bits.next_multiple_of(self.word_bits())), x);
        if ty == Type::F64 && bits <= 64 {
            let words = self.words(x);
            let (low, high) =
                (self.cast(op::G_UITOFP, ty, words[0]), self.cast(convert, ty, words[1]));
            let scale = self.float(ty, TWO_TO_32);
            return self.fma(high, scale, low);
        }
        if !is_signed {
            return self.scale_leading_digits(ty, x);
        }
        let magnitude = self.unary(op::G_ABS, x);
        let positive = self.scale_leading_digits(ty, magnitude);
        let (is_negative, negative) = (self.icmp_imm(IntPredicate::Slt, x, 0), self.fneg(positive));
        self.select(is_negative, negative, positive)
    }

    /// Converts enough leading bits of `x` to round by, with the last one set if any after it is.
    fn scale_leading_digits(&mut self, ty: Type, x: Reg) -> Reg {
        let (digits, float) = match ty {
            Type::F64 => (64, ty),
            Type::F32 => (32, ty),
            _ => (24, Type::F32),
        };
        let (int, leading) = (self.ty(x), Type::int(digits));
        let dropped = int.bits() - digits;
        let zeros = self.unary(op::G_CTLZ, x);
        let zeros = self.word(zeros);
        let zeros = self.binary_imm(op::G_UMIN, zeros, dropped.into());
        let raised = self.binary(op::G_SHL, x, zeros);
        let words = self.words(raised);
        let (kept, rest) =
            (self.field(&words, dropped, leading), self.field(&words, 0, Type::int(dropped)));
        let has_rest = self.icmp_imm(IntPredicate::Ne, rest, 0);
        let sticky = self.cast(op::G_ZEXT, leading, has_rest);
        let kept = self.or(kept, sticky);
        let (value, dropped) =
            (self.cast(op::G_UITOFP, float, kept), self.constant(self.word_type(), dropped.into()));
        let exponent = self.sub(dropped, zeros);
        let value = self.binary(op::G_FLDEXP, value, exponent);
        self.cast(op::G_FPTRUNC, ty, value)
    }

    fn at_least_single(&mut self, x: Reg) -> Reg {
        if self.ty(x).bits() < 32 { self.cast(op::G_FPEXT, Type::F32, x) } else { x }
    }

    fn float_to_int(&mut self, ty: Type, x: Reg, is_signed: bool) -> Reg {
        let (convert, extend) =
            if is_signed { (op::G_FPTOSI, op::G_SEXT) } else { (op::G_FPTOUI, op::G_ZEXT) };
        let fits_word = ty.bits() <= self.word_bits() || self.ty(x) == Type::F16;
        let x = self.at_least_single(x);
        if fits_word {
            let word = self.cast(convert, self.word_type(), x);
            return self.resize(extend, ty, word);
        }
        let magnitude = self.fabs(x);
        let magnitude = if ty.bits() <= 64 {
            // Each half is exact, having no more digits than the whole.
            let whole = self.unary(op::G_INTRINSIC_TRUNC, magnitude);
            let scaled = self.binary_float(op::G_FMUL, whole, 1.0 / TWO_TO_32);
            let (high, scale) =
                (self.unary(op::G_FFLOOR, scaled), self.float(self.ty(x), -TWO_TO_32));
            let low = self.fma(high, scale, whole);
            let words = [low, high].map(|half| self.cast(op::G_FPTOUI, Type::I32, half));
            self.value_from(ty, &words)
        } else {
            self.shift_significand(ty, magnitude)
        };
        if !is_signed {
            return magnitude;
        }
        let is_negative = self.fcmp_float(FloatPredicate::Olt, x, 0.0);
        let sign = self.cast(op::G_SEXT, ty, is_negative);
        self.apply_sign(magnitude, sign)
    }

    /// The integer part of a float that is not negative, in more than 64 bits.
    fn shift_significand(&mut self, ty: Type, x: Reg) -> Reg {
        const FRACTION_BITS: u32 = 52;
        // The biased exponent at which the significand's last bit is worth one.
        const UNIT_EXPONENT: u64 = 1023 + FRACTION_BITS as u64;
        let double = self.cast(op::G_FPEXT, Type::F64, x);
        let bits = self.to_int(double);
        let fraction = self.and_imm(bits, (1 << FRACTION_BITS) - 1);
        let significand = self.binary_imm(op::G_OR, fraction, 1 << FRACTION_BITS);
        let exponent = self.lshr_by(bits, FRACTION_BITS);
        let (exponent, unit) =
            (self.word(exponent), self.constant(self.word_type(), UNIT_EXPONENT));
        let (down, up) = (
            self.binary(op::G_USUBSAT, unit, exponent),
            self.binary(op::G_USUBSAT, exponent, unit),
        );
        let down = self.binary_imm(op::G_UMIN, down, 63);
        let whole = self.binary(op::G_LSHR, significand, down);
        let whole = self.cast(op::G_ZEXT, ty, whole);
        self.binary(op::G_SHL, whole, up)
    }

    fn float_to_int_saturating(&mut self, ty: Type, x: Reg, is_signed: bool) -> Reg {
        let x = self.at_least_single(x);
        let value_bits = ty.bits() - u32::from(is_signed);
        // Past the float's range this is infinity, which is the right bound there.
        let bound = power_of_two(value_bits as i32);
        let (zero, greatest) = (self.constant(ty, 0), self.bit_range(ty, 0..value_bits));
        let mut result = self.float_to_int(ty, x, is_signed);
        let is_high = self.fcmp_float(FloatPredicate::Oge, x, bound);
        result = self.select(is_high, greatest, result);
        let is_zero = if is_signed {
            let (is_low, least) =
                (self.fcmp_float(FloatPredicate::Ole, x, -bound), self.sign_bit(ty));
            result = self.select(is_low, least, result);
            self.fcmp(FloatPredicate::Uno, x, x)
        } else {
            self.fcmp_float(FloatPredicate::Ule, x, 0.0)
        };
        self.select(is_zero, zero, result)
    }
}
