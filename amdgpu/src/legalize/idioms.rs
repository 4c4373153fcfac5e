//! Expressions over byte vectors that one instruction computes for a whole word.

use crate::target::opcodes::*;
use gisel::Type;
use gisel::ir::op::*;
use gisel::ir::{Opcode, Operand, Reg};
use gisel::legalize::{Lowering, Regs};
use gisel::rewrite::{Code, Emit, Op, low_mask};

const EVERY_BYTE: u64 = 0x0101_0101;

/// The byte vector that `x` extends in this way.
fn extended_bytes(code: &Code, x: Reg, extend: Opcode) -> Option<Reg> {
    code.unary(x, extend).filter(|&bytes| code.body.ty(bytes).element() == Type::I8)
}

fn both_extended(code: &Code, (x, y): (Reg, Reg), extend: Opcode) -> Option<(Reg, Reg)> {
    extended_bytes(code, x, extend).zip(extended_bytes(code, y, extend))
}

/// The two byte vectors whose unsigned distance, widened, `x` is.
fn distance(code: &Code, x: Reg) -> Option<(Reg, Reg)> {
    if let Some(difference) = code.unary(x, G_ABS) {
        let has_room_for_sign = code.body.ty(x).element_bits() > 8;
        return both_extended(
            code,
            code.binary(difference, G_SUB).filter(|_| has_room_for_sign)?,
            G_ZEXT,
        );
    }
    let (high, low) = code.binary(extended_bytes(code, x, G_ZEXT)?, G_SUB)?;
    let ((a, b), least_of) = (code.binary(high, G_UMAX)?, code.binary(low, G_UMIN)?);
    (least_of == (a, b) || least_of == (b, a)).then_some((a, b))
}

/// A byte vector's words, with the padding cleared.
fn padded_words(b: &mut Lowering<'_>, x: Reg) -> Regs {
    let (mut words, last_bits) = (b.words(x), b.ty(x).bits() % 32);
    if let Some(last) = words.last_mut().filter(|_| last_bits != 0) {
        *last = b.and_imm(*last, low_mask(last_bits));
    }
    words
}

/// Sums of bytes, of their distances and of their products.
pub fn sum(b: &mut Lowering<'_>, op: &Op<'_>, has_dot4: bool) -> Option<Reg> {
    let (code, terms) = (&*b.code, op.reg(0));
    let products =
        |extend| both_extended(code, code.binary(terms, G_MUL).filter(|_| has_dot4)?, extend);
    let bytes = Type::I8.times(code.body.ty(terms).lanes());
    let (opcode, (x, y)) = if let Some(pair) = distance(code, terms) {
        (G_AMDGPU_SAD_U8, pair)
    } else if let Some(pair) = products(G_ZEXT) {
        (G_AMDGPU_UDOT4, pair)
    } else if let Some(pair) = products(G_SEXT) {
        (G_AMDGPU_SDOT4, pair)
    } else if let Some(x) = extended_bytes(code, terms, G_SEXT).filter(|_| has_dot4) {
        (G_AMDGPU_SDOT4, (x, b.constant(bytes, 1)))
    } else {
        let x = if op.ty == Type::I8 { terms } else { extended_bytes(code, terms, G_ZEXT)? };
        (G_AMDGPU_SAD_U8, (x, b.constant(bytes, 0)))
    };
    let mut total = b.constant(Type::I32, 0);
    for (x, y) in padded_words(b, x).into_iter().zip(padded_words(b, y)) {
        let uses = [x.into(), y.into(), total.into(), Operand::Imm(0)];
        total = b.op(opcode, Type::I32, if opcode == G_AMDGPU_SAD_U8 { &uses[..3] } else { &uses });
    }
    Some(b.value_from(op.ty, &[total]))
}

/// `(x + y) >> 1` and `(x + y + 1) >> 1`, computed in wider lanes and truncated back to bytes.
pub fn average(b: &mut Lowering<'_>, op: &Op<'_>) -> Option<Reg> {
    let (sum, amount) = b.code.binary(op.reg(0), G_LSHR)?;
    let (left, right) = b.code.binary(sum, G_ADD)?;
    let mut terms = Regs::new();
    for term in [left, right] {
        terms.extend(b.code.binary(term, G_ADD).map_or(vec![term], |(x, y)| vec![x, y]));
    }
    let count = terms.len();
    terms.retain(|term| b.uniform_constant(*term) != Some(1));
    let (x, y) = match terms[..] {
        [x, y] if count <= 3 && b.uniform_constant(amount) == Some(1) => {
            both_extended(b.code, (x, y), G_ZEXT)?
        }
        _ => return None,
    };
    let rounding = b.constant(Type::I32, if count == 3 { EVERY_BYTE } else { 0 });
    let pairs = b.words(x).into_iter().zip(b.words(y));
    let words: Regs = pairs.map(|(x, y)| b.ternary(G_AMDGPU_LERP_U8, x, y, rounding)).collect();
    Some(b.value_from(op.ty, &words))
}
