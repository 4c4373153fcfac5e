//! Operations on narrow scalars, done on wider ones.

use super::{Lowering, Query};
use crate::ir::{Opcode, Reg, Type, op};
use crate::rewrite::{Emit, Op, Results};

impl Lowering<'_> {
    /// Computes in `f32`, which has over twice the digits, so that rounding twice does no harm.
    pub(super) fn widen_float(&mut self, op: &Op<'_>, narrow: Type) -> Results {
        let widen =
            |b: &mut Self, x| if b.ty(x) == narrow { b.cast(op::G_FPEXT, Type::F32, x) } else { x };
        let uses = self.map_operands(op, widen);
        if op.ty != narrow {
            return self.build(&Op { uses: &uses, ..*op });
        }
        let Results(wide, second) = self.build(&Op { ty: Type::F32, uses: &uses, ..*op });
        Results(self.cast(op::G_FPTRUNC, narrow, wide), second)
    }

    /// Flags such as `nsw` are dropped: they say nothing of the bits that widening adds.
    pub(super) fn widen_int(&mut self, op: &Op<'_>, narrow: Type) -> Option<Reg> {
        use op::*;
        let (opcode, bits) = (op.opcode, narrow.bits());
        let wide = Type::int(bits.next_multiple_of(self.word_bits()));
        let spare = wide.bits() - bits;
        let extended =
            |b: &mut Self, extend: Opcode, index: usize| b.cast(extend, wide, op.reg(index));
        let plain = |b: &mut Self, extend: Opcode| {
            let uses = b.map_operands(op, |b, x| b.cast(extend, wide, x));
            b.op(opcode, if opcode == G_ICMP { Type::I1 } else { wide }, &uses)
        };
        let result = match opcode {
            G_ICMP => {
                let is_signed = op.uses[0].int_predicate().is_signed();
                return Some(plain(self, if is_signed { G_SEXT } else { G_ZEXT }));
            }
            G_ADD | G_SUB | G_MUL | G_AND | G_OR | G_XOR | G_SEXT_INREG => plain(self, G_ANYEXT),
            G_UDIV | G_UREM | G_UMIN | G_UMAX | G_USUBSAT | G_CTPOP | G_CTTZ_ZERO_UNDEF => {
                plain(self, G_ZEXT)
            }
            G_SDIV | G_SREM | G_SMIN | G_SMAX | G_ABS => plain(self, G_SEXT),
            G_SHL | G_LSHR | G_ASHR => {
                let extend = match opcode {
                    G_SHL => G_ANYEXT,
                    G_LSHR => G_ZEXT,
                    _ => G_SEXT,
                };
                let x = extended(self, extend, 0);
                self.binary(opcode, x, op.reg(1))
            }
            G_UMULH | G_SMULH => {
                let extend = if opcode == G_UMULH { G_ZEXT } else { G_SEXT };
                let (x, y) = (extended(self, extend, 0), extended(self, extend, 1));
                if bits <= spare {
                    let product = self.mul(x, y);
                    self.lshr_by(product, bits)
                } else {
                    let x = self.shl_by(x, spare);
                    self.binary(opcode, x, y)
                }
            }
            G_UADDSAT | G_SADDSAT | G_SSUBSAT if !self.rules.is_legal(opcode, Query::on(wide)) => {
                let extend = if opcode == G_UADDSAT { G_ZEXT } else { G_SEXT };
                let (x, y) = (extended(self, extend, 0), extended(self, extend, 1));
                let exact = self.binary(if opcode == G_SSUBSAT { G_SUB } else { G_ADD }, x, y);
                if opcode == G_UADDSAT {
                    let greatest = self.bit_range(wide, 0..bits);
                    self.binary(G_UMIN, exact, greatest)
                } else {
                    let (greatest, least) = (
                        self.bit_range(wide, 0..bits - 1),
                        self.bit_range(wide, bits - 1..wide.bits()),
                    );
                    let capped = self.binary(G_SMIN, exact, greatest);
                    self.binary(G_SMAX, capped, least)
                }
            }
            // At the top of the word, the numbers overflow where the narrow ones would.
            G_UADDSAT | G_SADDSAT | G_SSUBSAT => {
                let [x, y] = [0, 1].map(|index| {
                    let x = extended(self, G_ANYEXT, index);
                    self.shl_by(x, spare)
                });
                let saturated = self.binary(opcode, x, y);
                self.lshr_by(saturated, spare)
            }
            G_BSWAP | G_BITREVERSE => {
                let reversed = plain(self, G_ANYEXT);
                self.lshr_by(reversed, spare)
            }
            G_CTLZ | G_CTLZ_ZERO_UNDEF => {
                let (x, stop) =
                    (extended(self, G_ANYEXT, 0), self.bit_range(wide, spare - 1..spare));
                let x = self.shl_by(x, spare);
                let x = if opcode == G_CTLZ { self.or(x, stop) } else { x };
                self.unary(G_CTLZ_ZERO_UNDEF, x)
            }
            G_CTTZ => {
                let (x, stop) =
                    (extended(self, G_ANYEXT, 0), self.bit_range(wide, bits..wide.bits()));
                let x = self.or(x, stop);
                self.unary(G_CTTZ_ZERO_UNDEF, x)
            }
            _ => return None,
        };
        Some(self.cast(G_TRUNC, narrow, result))
    }
}
