//! Division of wide integers, and the exact remainder of floats.

use super::Builder;
use crate::ir::FloatPredicate::{Oge, Ogt, Olt};
use crate::ir::{IntPredicate, Operand, Reg, Type, op};
use crate::rewrite::{Emit, Op};

impl Builder<'_> {
    /// Restoring division. It always takes as many steps as there are bits, so vectors need no split.
    pub(super) fn long_division(&mut self, op: &Op<'_>) -> Reg {
        let is_signed = matches!(op.opcode, op::G_SDIV | op::G_SREM);
        let (ty, x, y) = (op.ty, op.reg(0), op.reg(1));
        let top = ty.element_bits() - 1;
        let [dividend, divisor] =
            [x, y].map(|x| if is_signed { self.unary(op::G_ABS, x) } else { x });
        let initial = [dividend, self.constant(ty, 0), self.constant(Type::I32, top.into())];
        // The quotient's bits come in at the bottom as the dividend's leave at the top.
        let [quotient, remainder, _] = self.repeat(initial, |b, [bits, remainder, steps_left]| {
            let (doubled, next_bit) = (b.shl_by(remainder, 1), b.lshr_by(bits, top));
            let remainder = b.or(doubled, next_bit);
            let (fits, reduced) =
                (b.icmp(IntPredicate::Uge, remainder, divisor), b.sub(remainder, divisor));
            let (bits, quotient_bit) = (b.shl_by(bits, 1), b.cast(op::G_ZEXT, ty, fits));
            let next = [
                b.or(bits, quotient_bit),
                b.select(fits, reduced, remainder),
                b.binary_imm(op::G_SUB, steps_left, 1),
            ];
            (next, b.icmp_imm(IntPredicate::Ne, steps_left, 0))
        });
        let (magnitude, signs) = match op.opcode {
            op::G_UDIV => return quotient,
            op::G_UREM => return remainder,
            op::G_SDIV => (quotient, self.xor(x, y)),
            _ => (remainder, x),
        };
        let sign = self.sign_fill(signs);
        self.apply_sign(magnitude, sign)
    }

    pub(super) fn float_remainder(&mut self, x: Reg, y: Reg) -> Reg {
        let ty = self.ty(x);
        if ty.is_vector() {
            let remainder = |lane: u32| {
                let lane = self.constant(Type::I32, lane.into());
                let element = |x: Reg| {
                    self.op(op::G_EXTRACT_VECTOR_ELT, ty.element(), &[x.into(), lane.into()])
                };
                let [x, y] = [x, y].map(element);
                Operand::Reg(self.float_remainder(x, y))
            };
            let lanes: Vec<Operand> = (0..ty.lanes()).map(remainder).collect();
            return self.op(op::G_BUILD_VECTOR, ty, &lanes);
        }
        if ty.bits() < 32 {
            let [x, y] = [x, y].map(|x| self.cast(op::G_FPEXT, Type::F32, x));
            let remainder = self.float_remainder(x, y);
            return self.cast(op::G_FPTRUNC, ty, remainder);
        }
        // An undefined operand gives an undefined result, but must not decide a branch.
        let [x, y] = [x, y].map(|x| self.unary(op::G_FREEZE, x));
        let (abs_x, abs_y, nan) = (self.fabs(x), self.fabs(y), self.float(ty, f64::NAN));
        let (is_finite, can_divide) =
            (self.fcmp_float(Olt, abs_x, f64::INFINITY), self.fcmp_float(Ogt, abs_y, 0.0));
        let is_valid = self.and(is_finite, can_divide);
        let start = self.select(is_valid, abs_x, nan);
        let [reduced] = self.repeat([start], |b, [left]| {
            let left = b.reduce_once(left, abs_y);
            ([left], b.fcmp(Oge, left, abs_y))
        });
        let is_reduced_already = self.fcmp(Olt, abs_x, abs_y);
        let magnitude = self.select(is_reduced_already, abs_x, reduced);
        self.binary(op::G_FCOPYSIGN, magnitude, x)
    }

    /// `x` modulo `y` times a power of two, chosen so that the quotient, and so the result, is exact.
    fn reduce_once(&mut self, x: Reg, y: Reg) -> Reg {
        let ty = self.ty(x);
        let quotient_bits = if ty == Type::F32 { 20 } else { 48 };
        let [x_exponent, y_exponent] = [x, y].map(|x| {
            let (fraction, exponent) = (self.body.new_reg(ty), self.body.new_reg(Type::I32));
            self.append(op::G_FFREXP, &[fraction.into(), exponent.into()], &[x.into()]);
            exponent
        });
        let gap = self.sub(x_exponent, y_exponent);
        let scale = self.binary_imm(op::G_SUB, gap, quotient_bits);
        let scale = self.binary_imm(op::G_SMAX, scale, 0);
        let divisor = self.binary(op::G_FLDEXP, y, scale);
        let quotient = self.binary(op::G_FDIV, x, divisor);
        let quotient = self.unary(op::G_INTRINSIC_TRUNC, quotient);
        let quotient = self.fneg(quotient);
        let left = self.fma(quotient, divisor, x);
        // The division may have rounded up to a whole number.
        let (overshot, restored) = (self.fcmp_float(Olt, left, 0.0), self.fadd(left, divisor));
        self.select(overshot, restored, left)
    }
}
