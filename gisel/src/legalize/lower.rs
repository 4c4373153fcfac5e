//! The `lower` action: the rules of `rules/generic`, and the lowerings that loop over bits or bytes.

use super::{Lowering, Regs};
use crate::ir::{Flags, IntPredicate, Reg, Type, op};
use crate::rewrite::{Emit, Op, Results, sign_extend};
use std::ops::Range;

mod rules {
    use crate::legalize::Lowering;
    use crate::legalize::lower_hooks::*;
    use crate::rewrite::prelude::*;
    include!(concat!(env!("OUT_DIR"), "/lower.rs"));
}

impl Lowering<'_> {
    pub(super) fn lower(&mut self, op: &Op<'_>) -> Option<Results> {
        rules::lower(self, op).or_else(|| {
            let value = match op.opcode {
                op::G_BSWAP => self.reverse_bytes(op.reg(0)),
                op::G_FPOWI => self.integer_power(op, op.reg(0), op.reg(1)),
                op::G_IS_FPCLASS if self.ty(op.reg(0)) == Type::F16 => {
                    self.classify(op.reg(0), op.uses[1].imm())
                }
                _ => self.lower_division(op)?,
            };
            Some(value.into())
        })
    }

    fn reverse_bytes(&mut self, x: Reg) -> Reg {
        let ty = self.ty(x);
        let bytes = self.bitcast(Type::I8.times(ty.bytes()), x);
        let reversed: Regs = self.lanes(bytes).into_iter().rev().collect();
        let words = self.concatenate(&reversed);
        self.value_from(ty, &words)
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

    /// Squares and multiplies, for each bit that an `i32` exponent may have set.
    fn integer_power(&mut self, op: &Op<'_>, mut square: Reg, exponent: Reg) -> Reg {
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
}
