//! Divides 64-bit numbers as 32-bit ones where, at run time, both turn out to fit.

use super::Builder;
use crate::ir::{Body, Inst, IntPredicate, Operand, Reg, Type, op};
use crate::rewrite::{Emit, Op};

/// The quotient and the remainder of the last division in a block, for its twin to share.
#[derive(Clone, Copy)]
pub(super) struct Division {
    operands: (Reg, Reg, bool),
    results: [Reg; 2],
}

/// Whether the operands of a division are of 64 bits, and not plainly made from fewer.
pub(super) fn is_worthwhile(body: &Body, inst: Inst) -> bool {
    let is_narrow = |reg: Reg| {
        let def = body.def(reg);
        let operand = |index: usize| body.uses(def)[index].reg();
        match body.opcode(def) {
            op::G_ZEXT | op::G_SEXT => body.ty(operand(0)).bits() <= 32,
            op::G_AND => body.constant(operand(1)).is_some_and(|mask| mask >> 32 == 0),
            op::G_LSHR => body.constant(operand(1)).is_some_and(|bits| bits >= 32),
            _ => false,
        }
    };
    let [x, y] = [0, 1].map(|index| body.uses(inst)[index].reg());
    let is_small_constant = body.constant(x).map(|value| value >> 32 == 0);
    body.ty(x) == Type::I64
        && body.constant(y).is_none()
        && is_small_constant != Some(false)
        && !((is_narrow(x) || is_small_constant.is_some()) && is_narrow(y))
}

fn fits_a_word(body: &Body, x: Reg) -> bool {
    let is_extended = |uses: &[Operand]| body.ty(uses[0].reg()).bits() <= 32;
    body.defined_by(x, op::G_ZEXT).is_some_and(is_extended)
        || body.constant(x).is_some_and(|value| value >> 32 == 0)
}

impl Builder<'_> {
    pub(super) fn bypass_division(&mut self, op: &Op<'_>, recent: &mut Vec<Division>) -> Reg {
        /// Enough for the quotients of an unrolled loop to come before the remainders.
        const REMEMBERED: usize = 16;
        let is_signed = matches!(op.opcode, op::G_SDIV | op::G_SREM);
        let operands = (op.reg(0), op.reg(1), is_signed);
        let mut known = recent.iter().rev().take(REMEMBERED);
        let results = match known.find(|division| division.operands == operands) {
            Some(division) => division.results,
            None if !is_signed && fits_a_word(self.body, operands.0) => {
                self.divide_word(operands.0, operands.1)
            }
            None => self.divide_either_way(operands),
        };
        recent.push(Division { operands, results });
        results[usize::from(matches!(op.opcode, op::G_UREM | op::G_SREM))]
    }

    /// A divisor of more than a word goes into a word no times, so no branch is needed.
    fn divide_word(&mut self, x: Reg, y: Reg) -> [Reg; 2] {
        let fits = self.icmp_imm(IntPredicate::Ult, y, 1 << 32);
        let [x, y] = [x, y].map(|wide| self.cast(op::G_TRUNC, Type::I32, wide));
        let [zero, one] = [0, 1].map(|value| self.constant(Type::I32, value));
        let y = self.select(fits, y, one);
        [(op::G_UDIV, zero), (op::G_UREM, x)].map(|(opcode, otherwise)| {
            let result = self.binary(opcode, x, y);
            let result = self.select(fits, result, otherwise);
            self.cast(op::G_ZEXT, Type::I64, result)
        })
    }

    fn divide_either_way(&mut self, (x, y, is_signed): (Reg, Reg, bool)) -> [Reg; 2] {
        let bits = self.or(x, y);
        // Undefined bits must not make the branch undefined.
        let bits = self.unary(op::G_FREEZE, bits);
        let both_fit = self.icmp_imm(IntPredicate::Ult, bits, 1 << 32);
        let short = |b: &mut Self| {
            let [x, y] = [x, y].map(|wide| b.cast(op::G_TRUNC, Type::I32, wide));
            [op::G_UDIV, op::G_UREM].map(|opcode| {
                let result = b.binary(opcode, x, y);
                b.cast(op::G_ZEXT, Type::I64, result)
            })
        };
        let opcodes = if is_signed { [op::G_SDIV, op::G_SREM] } else { [op::G_UDIV, op::G_UREM] };
        self.either_of(both_fit, short, |b| opcodes.map(|opcode| b.binary(opcode, x, y)))
    }
}
