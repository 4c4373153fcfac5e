//! Operations on integers of several words, done a word at a time.

use super::Lowering;
use super::parts::Regs;
use crate::ir::{IntPredicate, Opcode, Reg, Type, op};
use crate::rewrite::{Emit, Op};

impl Lowering<'_> {
    pub(super) fn narrow(&mut self, op: &Op<'_>) -> Option<Reg> {
        use op::*;
        let words = match op.opcode {
            G_AND | G_OR | G_XOR => return Some(self.by_word(op)),
            G_ICMP => {
                return Some(self.compare_words(op.uses[0].int_predicate(), op.reg(1), op.reg(2)));
            }
            G_CTPOP | G_CTLZ | G_CTLZ_ZERO_UNDEF | G_CTTZ | G_CTTZ_ZERO_UNDEF => {
                let count = self.count_bits(op.opcode, op.reg(0));
                return Some(self.cast(G_ZEXT, op.ty, count));
            }
            G_ADD => self.carry_chain([G_UADDO, G_UADDE], op.reg(0), op.reg(1)),
            G_SUB => self.carry_chain([G_USUBO, G_USUBE], op.reg(0), op.reg(1)),
            G_MUL => self.multiply_words(op.reg(0), op.reg(1), 1),
            G_UMULH => {
                let product = self.multiply_words(op.reg(0), op.reg(1), 2);
                Regs::from_slice(&product[product.len() / 2..])
            }
            G_SHL | G_LSHR | G_ASHR => self.shift_words(op.opcode, op.reg(0), op.reg(1)),
            G_BSWAP | G_BITREVERSE => self
                .words(op.reg(0))
                .into_iter()
                .rev()
                .map(|word| self.unary(op.opcode, word))
                .collect(),
            _ => return None,
        };
        Some(self.value_from(op.ty, &words))
    }

    /// An `i64` operation as an `i32` one, where known bits make the high word trivial.
    pub(super) fn narrow_if_cheap(&mut self, op: &Op<'_>) -> Option<Reg> {
        use op::*;
        let regs = || op.uses.iter().filter_map(|operand| operand.as_reg());
        let wide_operands =
            || regs().filter(|&reg| self.ty(reg) == Type::I64).map(|reg| self.code.known(reg));
        let all_unsigned = wide_operands().all(|known| known.fits_unsigned(32));
        // One bit short of the word, so that neither a sum nor a quotient overflows.
        let all_signed = wide_operands().all(|known| known.fits_signed(32 - 1));
        let result_fits = || self.code.infer(op).fits_unsigned(32);
        let extend = match op.opcode {
            G_AND | G_OR | G_XOR => {
                let is_split = |reg| {
                    self.code.value(reg).is_some()
                        || self.code.binary(reg, G_MERGE_VALUES).is_some()
                };
                return regs().any(is_split).then(|| self.by_word(op));
            }
            // Fields that share no bit have no carry.
            G_ADD
                if regs().all(|reg| self.code.binary(reg, G_MERGE_VALUES).is_some())
                    && wide_operands().fold(0, |zeros, known| zeros | known.zeros) == u64::MAX
                    && !all_unsigned =>
            {
                return Some(self.by_word(&Op::new(G_OR, op.ty, op.uses)));
            }
            G_SHL | G_LSHR | G_ASHR => match self.code.known(op.reg(1)) {
                amount if amount.constant().is_some_and(|amount| amount >= 32) => {
                    return self.narrow(op);
                }
                amount if op.opcode != G_SHL && self.is_raised_word(op.reg(0)) => {
                    // The word went to the top only to be extended on its way down.
                    let (amount, high) = (amount.constant()?, self.halves(op.reg(0))[1]);
                    let extend = if op.opcode == G_ASHR { G_SEXT } else { G_ZEXT };
                    let extended = self.cast(extend, Type::I64, high);
                    return Some(self.shl_by(extended, 32 - amount as u32));
                }
                amount if amount.max() < 32 && all_unsigned && result_fits() => G_ZEXT,
                _ => return None,
            },
            G_ADD | G_SUB | G_MUL if all_unsigned && result_fits() => G_ZEXT,
            G_UDIV | G_UREM | G_UMIN | G_UMAX | G_SELECT if all_unsigned => G_ZEXT,
            G_SDIV | G_SREM | G_SMIN | G_SMAX | G_ABS if all_signed => G_SEXT,
            G_ICMP if all_unsigned || wide_operands().all(|known| known.fits_signed(32)) => {
                let predicate = op.uses[0].int_predicate();
                let (x, y) = (self.word(op.reg(1)), self.word(op.reg(2)));
                return Some(self.icmp(
                    if all_unsigned { predicate.unsigned() } else { predicate },
                    x,
                    y,
                ));
            }
            G_ICMP => return self.compare_high_words(op),
            _ => return None,
        };
        let uses = self.map_operands(op, |b, x| if b.ty(x) == Type::I64 { b.word(x) } else { x });
        // A high word of zero makes the shift logical, whatever the low word's top bit.
        let low = self.op(if op.opcode == G_ASHR { G_LSHR } else { op.opcode }, Type::I32, &uses);
        Some(self.cast(extend, Type::I64, low))
    }

    fn is_raised_word(&self, x: Reg) -> bool {
        self.code
            .binary(x, op::G_MERGE_VALUES)
            .is_some_and(|(low, _)| self.code.value(low) == Some(0))
    }

    /// Against a bound at either end of the low word's range, the high words decide.
    fn compare_high_words(&mut self, op: &Op<'_>) -> Option<Reg> {
        use IntPredicate::*;
        let (predicate, bound) = (op.uses[0].int_predicate(), self.code.value(op.reg(2))?);
        match (predicate, bound as u32) {
            (Ult | Uge | Slt | Sge, 0) | (Ugt | Ule | Sgt | Sle, u32::MAX) => {
                let [_, high] = self.halves(op.reg(1));
                Some(self.icmp_imm(predicate, high, bound >> 32))
            }
            _ => None,
        }
    }

    fn carry_chain(&mut self, [first, next]: [Opcode; 2], x: Reg, y: Reg) -> Regs {
        let mut carry = None;
        let pairs = self.words(x).into_iter().zip(self.words(y));
        let step = |(x, y): (Reg, Reg)| {
            let (word, carry_out) = match carry {
                None => self.pair(first, self.word_type(), &[x.into(), y.into()]),
                Some(carry) => {
                    self.pair(next, self.word_type(), &[x.into(), y.into(), Reg::into(carry)])
                }
            };
            carry = Some(carry_out);
            word
        };
        pairs.map(step).collect()
    }

    /// The product, in `lengths` times as many words as an operand.
    fn multiply_words(&mut self, x: Reg, y: Reg, lengths: usize) -> Regs {
        let (x, y, zero) = (self.words(x), self.words(y), self.constant(self.word_type(), 0));
        let mut product = Regs::from_elem(zero, lengths * x.len());
        for (row, &x) in x.iter().enumerate().filter(|&(_, &x)| x != zero) {
            let mut carry = zero;
            for (column, total) in product[row..].iter_mut().take(y.len() + 1).enumerate() {
                let y = y.get(column).copied().unwrap_or(zero);
                let (mut low, mut high) = (self.mul(x, y), self.binary(op::G_UMULH, x, y));
                // A product of two words, plus two more, still fits two words.
                for addend in [*total, carry].into_iter().filter(|&addend| addend != zero) {
                    let (sum, overflow) =
                        self.pair(op::G_UADDO, self.word_type(), &[low.into(), addend.into()]);
                    low = sum;
                    high = self
                        .pair(
                            op::G_UADDE,
                            self.word_type(),
                            &[high.into(), zero.into(), overflow.into()],
                        )
                        .0;
                }
                (*total, carry) = (low, high);
            }
        }
        product
    }

    fn compare_words(&mut self, predicate: IntPredicate, x: Reg, y: Reg) -> Reg {
        let (x, y) = (self.words(x), self.words(y));
        if predicate.is_equality() {
            let mut difference = self.constant(self.word_type(), 0);
            for (&x, &y) in x.iter().zip(&y) {
                let word = self.xor(x, y);
                difference = self.or(difference, word);
            }
            return self.icmp_imm(predicate, difference, 0);
        }
        let mut result = self.icmp(predicate.unsigned(), x[0], y[0]);
        for index in 1..x.len() {
            let predicate = if index + 1 == x.len() { predicate } else { predicate.unsigned() };
            let order = self.icmp(predicate, x[index], y[index]);
            let is_tied = self.icmp(IntPredicate::Eq, x[index], y[index]);
            result = self.select(is_tied, result, order);
        }
        result
    }

    fn count_bits(&mut self, opcode: Opcode, x: Reg) -> Reg {
        let mut words = self.words(x);
        // Zeros are counted from the far end inwards; each word that has a bit set starts afresh.
        let nearer = match opcode {
            op::G_CTLZ | op::G_CTLZ_ZERO_UNDEF => op::G_CTLZ_ZERO_UNDEF,
            _ => {
                words.reverse();
                op::G_CTTZ_ZERO_UNDEF
            }
        };
        let mut count = self.unary(opcode, words[0]);
        for &word in &words[1..] {
            count = if opcode == op::G_CTPOP {
                let ones = self.unary(opcode, word);
                self.add(count, ones)
            } else {
                let (own, is_zero) =
                    (self.unary(nearer, word), self.icmp_imm(IntPredicate::Eq, word, 0));
                let further = self.binary_imm(op::G_ADD, count, self.word_bits().into());
                self.select(is_zero, further, own)
            };
        }
        count
    }

    /// Moves whole words by each bit of the amount in turn, and then the bits within words.
    fn shift_words(&mut self, opcode: Opcode, x: Reg, amount: Reg) -> Regs {
        let mut words = self.words(x);
        let length = words.len();
        let fill = match opcode {
            op::G_ASHR => self.sign_fill(words[length - 1]),
            _ => self.constant(self.word_type(), 0),
        };
        // Either way, words now move towards the front.
        let is_left = opcode == op::G_SHL;
        if is_left {
            words.reverse();
        }
        let constant = self.code.value(amount);
        let mut live = length;
        for distance in (0..).map(|bit| 1 << bit).take_while(|&distance| distance < length) {
            let bit = self.and_imm(amount, distance as u64 * u64::from(self.word_bits()));
            let moves = self.icmp_imm(IntPredicate::Ne, bit, 0);
            for index in 0..length {
                words[index] = self.select(
                    moves,
                    words.get(index + distance).copied().unwrap_or(fill),
                    words[index],
                );
            }
        }
        if let Some(amount) = constant {
            live = length.saturating_sub((amount / u64::from(self.word_bits())) as usize);
        }
        let within = self.and_imm(amount, u64::from(self.word_bits()) - 1);
        for index in 0..live {
            words[index] = match words[..live].get(index + 1) {
                None => self.binary(opcode, words[index], within),
                Some(&next) if is_left => self.ternary(op::G_FSHL, words[index], next, within),
                Some(&next) => self.ternary(op::G_FSHR, next, words[index], within),
            };
        }
        if is_left {
            words.reverse();
        }
        words
    }
}
