//! Integer operations in terms of simpler ones, on any width.

use super::{Lowering, Query, Regs};
use crate::ir::IntPredicate::{Eq, Ne, Sgt, Slt, Ugt, Ult};
use crate::ir::{Reg, Type, op};
use crate::rewrite::{Emit, Op, Results};

impl Lowering<'_> {
    pub(super) fn lower_int(&mut self, op: &Op<'_>) -> Option<Reg> {
        use op::*;
        let (opcode, ty) = (op.opcode, op.ty);
        if opcode == G_ICMP {
            let (x, y) = (self.to_int(op.reg(1)), self.to_int(op.reg(2)));
            return Some(self.icmp(op.uses[0].int_predicate(), x, y));
        }
        let x = op.uses.first()?.as_reg()?;
        let y = op.uses.get(1).and_then(|operand| operand.as_reg()).unwrap_or(x);
        Some(match opcode {
            G_SELECT if self.code.value(y) == Some(1) => self.or(x, op.reg(2)),
            G_SELECT if self.code.value(op.reg(2)) == Some(1) => {
                let inverse = self.not(x);
                self.or(inverse, y)
            }
            G_SELECT => self.blend(x, y, op.reg(2)),
            // Any amount that this changes gave poison.
            G_SHL | G_LSHR | G_ASHR => {
                let amount = self.resize(G_ZEXT, self.word_type(), y);
                self.emit(&Op { uses: &[x.into(), amount.into()], ..*op })
            }
            G_FSHL | G_FSHR => self.funnel_shift(opcode == G_FSHL, x, y, op.reg(2)),
            G_SEXT_INREG => {
                let spare = ty.element_bits() - op.uses[1].imm() as u32;
                let raised = self.shl_by(x, spare);
                self.ashr_by(raised, spare)
            }
            G_UMIN | G_UMAX | G_SMIN | G_SMAX => {
                let predicate = match opcode {
                    G_UMIN => Ult,
                    G_UMAX => Ugt,
                    G_SMIN => Slt,
                    _ => Sgt,
                };
                let is_first = self.icmp(predicate, x, y);
                self.select(is_first, x, y)
            }
            G_ABS if ty.is_vector() => {
                let negated = self.neg(x);
                self.binary(G_SMAX, x, negated)
            }
            G_ABS => {
                let sign = self.sign_fill(x);
                self.apply_sign(x, sign)
            }
            G_SCMP | G_UCMP => {
                let less = if opcode == G_SCMP { Slt } else { Ult };
                let (is_less, is_greater) = (self.icmp(less, x, y), self.icmp(less, y, x));
                let (minus_one, at_least_zero) =
                    (self.all_ones(ty), self.cast(G_ZEXT, ty, is_greater));
                self.select(is_less, minus_one, at_least_zero)
            }
            G_SMULH => {
                // Read as unsigned, a negative factor adds the other factor to the high half.
                let mut high = self.binary(G_UMULH, x, y);
                for (factor, other) in [(x, y), (y, x)] {
                    let sign = self.sign_fill(factor);
                    let excess = self.and(sign, other);
                    high = self.sub(high, excess);
                }
                high
            }
            G_UADDSAT | G_USUBSAT | G_SADDSAT | G_SSUBSAT | G_USHLSAT | G_SSHLSAT => {
                self.saturate(op, x, y)
            }
            G_BSWAP => {
                let bytes = self.bitcast(Type::I8.times(ty.bytes()), x);
                let reversed: Regs = self.lanes(bytes).into_iter().rev().collect();
                let words = self.concatenate(&reversed);
                self.value_from(ty, &words)
            }
            G_PTRMASK => {
                let (address, mask) = (self.to_int(x), self.resize(G_SEXT, ty.as_int(), y));
                let masked = self.and(address, mask);
                self.int_as(ty, masked)
            }
            _ => return None,
        })
    }

    fn saturate(&mut self, op: &Op<'_>, x: Reg, y: Reg) -> Reg {
        use op::*;
        let (wrapped, overflows) = match op.opcode {
            G_UADDSAT => self.pair(G_UADDO, op.ty, op.uses),
            G_USUBSAT => self.pair(G_USUBO, op.ty, op.uses),
            G_SADDSAT => self.pair(G_SADDO, op.ty, op.uses),
            G_SSUBSAT => self.pair(G_SSUBO, op.ty, op.uses),
            _ => {
                let shifted = self.binary(G_SHL, x, y);
                let back =
                    self.binary(if op.opcode == G_USHLSAT { G_LSHR } else { G_ASHR }, shifted, y);
                (shifted, self.icmp(Ne, back, x))
            }
        };
        let limit = match op.opcode {
            G_UADDSAT | G_USHLSAT => self.all_ones(op.ty),
            G_USUBSAT => self.constant(op.ty, 0),
            // A sum that overflows has the wrong sign.
            G_SADDSAT | G_SSUBSAT => {
                let (sign, least) = (self.sign_fill(wrapped), self.sign_bit(op.ty));
                self.xor(sign, least)
            }
            _ => {
                let (sign, greatest) =
                    (self.sign_fill(x), self.bit_range(op.ty, 0..op.ty.element_bits() - 1));
                self.xor(sign, greatest)
            }
        };
        self.select(overflows, limit, wrapped)
    }

    fn funnel_shift(&mut self, is_left: bool, high: Reg, low: Reg, amount: Reg) -> Reg {
        let ty = self.ty(high);
        let bits = ty.element_bits();
        let unshifted = if is_left { high } else { low };
        let has_right = is_left && self.rules.is_legal(op::G_FSHR, Query::on(ty));
        if bits == 1 {
            return unshifted;
        }
        if let Some(amount) = self.uniform_constant(amount) {
            let amount = (amount % u64::from(bits)) as u32;
            let right = if is_left { bits - amount } else { amount };
            if amount == 0 {
                return unshifted;
            }
            if has_right {
                let right = self.constant(ty, right.into());
                return self.ternary(op::G_FSHR, high, low, right);
            }
            let (high, low) = (self.shl_by(high, bits - right), self.lshr_by(low, right));
            return self.or(high, low);
        }
        if has_right && high == low {
            let right = self.neg(amount);
            return self.ternary(op::G_FSHR, high, low, right);
        }
        if has_right {
            // One place first, since a shift by the whole width would wrap to none.
            let (one, rest) = (self.constant(ty, 1), self.not(amount));
            let (high, low) = (self.lshr_by(high, 1), self.ternary(op::G_FSHR, high, low, one));
            return self.ternary(op::G_FSHR, high, low, rest);
        }
        let amount = self.reduce_amount(amount);
        if high == low && bits >= self.word_bits() && bits.is_power_of_two() {
            let back = self.neg(amount);
            let back = self.and_imm(back, (bits - 1).into());
            let (left, right) = if is_left { (amount, back) } else { (back, amount) };
            let (high, low) =
                (self.binary(op::G_SHL, high, left), self.binary(op::G_LSHR, low, right));
            return self.or(high, low);
        }
        if !ty.is_vector() && 2 * bits <= self.word_bits() {
            let joined = self.concatenate(&[low, high])[0];
            let shifted = self.binary(if is_left { op::G_SHL } else { op::G_LSHR }, joined, amount);
            return self.field(&[shifted], if is_left { bits } else { 0 }, ty);
        }
        let last = self.constant(self.ty(amount), (bits - 1).into());
        let rest = self.sub(last, amount);
        let (high, low) =
            if is_left { (high, self.lshr_by(low, 1)) } else { (self.shl_by(high, 1), low) };
        let (left, right) = if is_left { (amount, rest) } else { (rest, amount) };
        let (high, low) = (self.binary(op::G_SHL, high, left), self.binary(op::G_LSHR, low, right));
        self.or(high, low)
    }

    /// A shift amount modulo its width: a word for a scalar, and its own type for a vector.
    fn reduce_amount(&mut self, amount: Reg) -> Reg {
        let ty = self.ty(amount);
        let bits = u64::from(ty.element_bits());
        if ty.is_vector() {
            return if bits.is_power_of_two() {
                self.and_imm(amount, bits - 1)
            } else {
                self.binary_imm(op::G_UREM, amount, bits)
            };
        }
        if bits.is_power_of_two() {
            let low = self.word(amount);
            return self.and_imm(low, bits - 1);
        }
        // Horner's rule on the words, with the word's size taken modulo the width too.
        let whole =
            self.cast(op::G_ZEXT, Type::int(ty.bits().next_multiple_of(self.word_bits())), amount);
        let mut remainder = self.constant(self.word_type(), 0);
        for word in self.words(whole).into_iter().rev() {
            let carried = self.binary_imm(
                op::G_MUL,
                remainder,
                ((1u128 << self.word_bits()) % u128::from(bits)) as u64,
            );
            let digit = self.binary_imm(op::G_UREM, word, bits);
            let sum = self.add(carried, digit);
            remainder = if sum == digit { digit } else { self.binary_imm(op::G_UREM, sum, bits) };
        }
        remainder
    }

    /// The operations that also give a carry or say whether they overflowed.
    pub(super) fn lower_overflow(&mut self, op: &Op<'_>) -> Option<Results> {
        use op::*;
        let arithmetic = match op.opcode {
            G_UADDO | G_SADDO | G_UADDE => G_ADD,
            G_USUBO | G_SSUBO | G_USUBE => G_SUB,
            G_UMULO | G_SMULO => G_MUL,
            _ => return None,
        };
        let (x, y) = (op.reg(0), op.reg(1));
        let mut result = self.binary(arithmetic, x, y);
        let overflows = match op.opcode {
            G_UADDO => self.icmp(Ult, result, x),
            G_USUBO => self.icmp(Ult, x, y),
            G_UADDE | G_USUBE => {
                let carry = self.cast(G_ZEXT, op.ty, op.reg(2));
                result = self.binary(arithmetic, result, carry);
                let (left, right) = if op.opcode == G_UADDE { (result, x) } else { (x, y) };
                let (is_less, is_equal) = (self.icmp(Ult, left, right), self.icmp(Eq, left, right));
                let by_carry = self.and(is_equal, op.reg(2));
                self.or(is_less, by_carry)
            }
            G_SADDO | G_SSUBO => {
                // The result should be below `x` just when `y` pulls it down.
                let pulls_down = self.icmp_imm(if op.opcode == G_SADDO { Slt } else { Sgt }, y, 0);
                let is_below = self.icmp(Slt, result, x);
                self.xor(pulls_down, is_below)
            }
            G_UMULO => {
                let high = self.binary(G_UMULH, x, y);
                self.icmp_imm(Ne, high, 0)
            }
            _ => {
                let (high, sign) = (self.binary(G_SMULH, x, y), self.sign_fill(result));
                self.icmp(Ne, high, sign)
            }
        };
        Some(Results(result, overflows))
    }
}
