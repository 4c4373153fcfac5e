//! Division of up to 64 bits: by constants as multiplication, and signed as unsigned.
//!
//! The constants follow Granlund and Montgomery, "Division by invariant integers using
//! multiplication" (1994), with the dividend's known range in place of its width.

use super::Lowering;
use crate::ir::{Reg, op};
use crate::rewrite::{Emit, Op, low_mask, sign_extend};

/// `2^power / divisor` rounded up, if `x * that >> power` is `x / divisor` for all `x` up to `limit`.
fn multiplier(divisor: u64, power: u32, limit: u64) -> Option<u128> {
    let multiplier = (1u128 << power).div_ceil(divisor.into());
    let excess = multiplier * u128::from(divisor) - (1 << power);
    (excess * u128::from(limit) < 1 << power).then_some(multiplier)
}

impl Lowering<'_> {
    /// Leaves unsigned division by a variable to the next rule.
    pub(super) fn lower_division(&mut self, op: &Op<'_>) -> Option<Reg> {
        use op::*;
        if !matches!(op.opcode, G_UDIV | G_UREM | G_SDIV | G_SREM) {
            return None;
        }
        let (x, y) = (op.reg(0), op.reg(1));
        Some(match (op.opcode, self.code.value(y)) {
            (_, Some(0)) => self.undefined(op.ty),
            (G_UDIV, Some(divisor)) => self.divide_unsigned(x, divisor),
            (G_SDIV, Some(divisor)) => {
                let divisor = sign_extend(divisor, op.ty.bits());
                let quotient = self.divide_signed(x, divisor.unsigned_abs());
                if divisor < 0 { self.neg(quotient) } else { quotient }
            }
            (_, Some(_)) => {
                let quotient = self.binary(if op.opcode == G_UREM { G_UDIV } else { G_SDIV }, x, y);
                let product = self.mul(quotient, y);
                self.sub(x, product)
            }
            (G_SDIV | G_SREM, None) => {
                let is_quotient = op.opcode == G_SDIV;
                let (abs_x, abs_y) = (self.magnitude(x), self.magnitude(y));
                // The mask changes no bit, but tells the target that the dividend is small.
                let digits = op.ty.bits() + 1 - self.code.known(x).sign_bits();
                let abs_x =
                    if digits <= 16 { self.and_imm(abs_x, low_mask(digits)) } else { abs_x };
                let magnitude =
                    self.binary(if is_quotient { G_UDIV } else { G_UREM }, abs_x, abs_y);
                let signs = if is_quotient { self.xor(x, y) } else { x };
                let sign = self.sign_fill(signs);
                self.apply_sign(magnitude, sign)
            }
            _ => return None,
        })
    }

    /// The absolute value, with its high word known if that is zero.
    fn magnitude(&mut self, x: Reg) -> Reg {
        if self.word_count(self.ty(x)) != 2 || !self.code.known(x).fits_signed(self.word_bits()) {
            return self.unary(op::G_ABS, x);
        }
        let low = self.word(x);
        let low = self.unary(op::G_ABS, low);
        self.cast(op::G_ZEXT, self.ty(x), low)
    }

    fn divide_unsigned(&mut self, x: Reg, divisor: u64) -> Reg {
        let (bits, limit) = (self.ty(x).bits(), self.code.known(x).max());
        if divisor.is_power_of_two() {
            return self.lshr_by(x, divisor.ilog2());
        }
        let log = divisor.ilog2() + 1;
        for power in log..bits + log {
            let Some(multiplier) = multiplier(divisor, power, limit) else { continue };
            if power < bits && (multiplier * u128::from(limit)) >> bits == 0 {
                let product = self.binary_imm(op::G_MUL, x, multiplier as u64);
                return self.lshr_by(product, power);
            }
            if power >= bits && multiplier >> bits == 0 {
                let high = self.binary_imm(op::G_UMULH, x, multiplier as u64);
                return self.lshr_by(high, power - bits);
            }
        }
        // The multiplier has one bit too many. Its top bit adds `x`, halved so as not to overflow.
        let low_bits = (((1u128 << log) - u128::from(divisor)) << bits) / u128::from(divisor) + 1;
        let high = self.binary_imm(op::G_UMULH, x, low_bits as u64);
        let gap = self.sub(x, high);
        let half_gap = self.lshr_by(gap, 1);
        let half_sum = self.add(high, half_gap);
        self.lshr_by(half_sum, log - 1)
    }

    fn divide_signed(&mut self, x: Reg, divisor: u64) -> Reg {
        let bits = self.ty(x).bits();
        let (sign, log) = (self.sign_fill(x), divisor.ilog2());
        if divisor == 1 {
            return x;
        }
        if divisor.is_power_of_two() {
            let bias = self.lshr_by(sign, bits - log);
            let biased = self.add(x, bias);
            return self.ashr_by(biased, log);
        }
        // The last power always serves.
        let (power, multiplier) = (bits..bits + log)
            .find_map(|power| Some((power, multiplier(divisor, power, 1 << (bits - 1))?)))
            .unwrap_or((bits + log, (1u128 << (bits + log)).div_ceil(divisor.into())));
        let mut high = self.binary_imm(op::G_SMULH, x, multiplier as u64);
        if multiplier >> (bits - 1) != 0 {
            high = self.add(high, x);
        }
        let floor = self.ashr_by(high, power - bits);
        self.sub(floor, sign)
    }
}
