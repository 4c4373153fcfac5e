//! The loops over the words of a byte vector. `rules/amdgpu/lower/bytes.rules` has the arithmetic.

use super::permute;
use crate::target::opcodes::*;
use gisel::Type;
use gisel::ir::op::*;
use gisel::ir::{Opcode, Operand, Reg};
use gisel::legalize::{Lowering, Regs};
use gisel::rewrite::{Emit, Op, low_mask};

const FOUR_BYTES: Type = Type::I8.times(4);
const EVERY_BYTE: u64 = 0x0101_0101;

/// A binary operation, from what `lower` makes of it on each four bytes.
pub fn by_word(
    b: &mut Lowering<'_>,
    op: &Op<'_>,
    lower: impl Fn(&mut Lowering<'_>, &Op<'_>) -> Option<Reg>,
) -> Option<Reg> {
    let (x, y) = (op.reg(0), op.reg(1));
    // Only scalars fold.
    if b.is_constant(x) && b.is_constant(y) {
        return None;
    }
    if op.ty == FOUR_BYTES {
        return lower(b, op);
    }
    // The padding takes the same amount, so that the last word too is shifted as a whole.
    let amount = matches!(op.opcode, G_SHL | G_LSHR).then(|| b.uniform_constant(y)).flatten();
    let amount = amount.map(|amount| b.constant(Type::I32, amount * EVERY_BYTE));
    let mut words = Regs::new();
    for (x, y) in b.words(x).into_iter().zip(b.words(y)) {
        let uses = [x, amount.unwrap_or(y)].map(|word| b.value_from(FOUR_BYTES, &[word]).into());
        let bytes = lower(b, &Op::new(op.opcode, FOUR_BYTES, &uses))?;
        words.push(b.word(bytes));
    }
    Some(b.value_from(op.ty, &words))
}

pub fn interleave(b: &mut Lowering<'_>, even: Reg, odd: Reg, first: i128) -> Reg {
    let first = first as u32;
    permute::gather(b, [(even, first), (odd, 1), (even, first + 2), (odd, 3)])
}

/// A byte vector's words, with the padding cleared.
fn padded_words(b: &mut Lowering<'_>, x: Reg) -> Regs {
    let (mut words, last_bits) = (b.words(x), b.ty(x).bits() % 32);
    if let Some(last) = words.last_mut().filter(|_| last_bits != 0) {
        *last = b.and_imm(*last, low_mask(last_bits));
    }
    words
}

pub fn sum_by_word(b: &mut Lowering<'_>, ty: Type, opcode: Opcode, x: Reg, y: Reg) -> Reg {
    let mut total = b.constant(Type::I32, 0);
    for (x, y) in padded_words(b, x).into_iter().zip(padded_words(b, y)) {
        // The dot products also take `clamp`.
        let uses = [x.into(), y.into(), total.into(), Operand::Imm(0)];
        total = b.op(opcode, Type::I32, &uses[..b.code.body.dialect.info(opcode).uses.len()]);
    }
    b.value_from(ty, &[total])
}

pub fn average_by_word(b: &mut Lowering<'_>, x: Reg, y: Reg, rounding: i128) -> Reg {
    let rounding = b.constant(Type::I32, rounding as u64 * EVERY_BYTE);
    let pairs = b.words(x).into_iter().zip(b.words(y));
    let words: Regs = pairs.map(|(x, y)| b.ternary(G_AMDGPU_LERP_U8, x, y, rounding)).collect();
    b.value_from(b.ty(x), &words)
}
