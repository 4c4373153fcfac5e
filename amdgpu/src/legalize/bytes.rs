//! Arithmetic on four bytes at once, through the packed 16-bit instructions.
//!
//! Each operation runs twice on a word: once for the odd bytes, which are the tops of its two
//! halves, and once for the even ones. One `v_perm_b32` then joins the results.

use super::permute;
use gisel::Type;
use gisel::ir::op::*;
use gisel::ir::{Opcode, Reg};
use gisel::legalize::{Lowering, Regs};
use gisel::rewrite::{Emit, Op};

const EVEN_BYTES: u64 = 0x00ff_00ff;
const ODD_BYTES: u64 = 0xff00_ff00;
const EVERY_BYTE: u64 = 0x0101_0101;

pub fn lower(b: &mut Lowering<'_>, op: &Op<'_>) -> Option<Reg> {
    let (x, y) = (op.reg(0), op.reg(1));
    // Only scalars fold.
    if b.is_constant(x) && b.is_constant(y) {
        return None;
    }
    let is_shift = matches!(op.opcode, G_SHL | G_LSHR);
    let amount = if is_shift { b.uniform_constant(y).filter(|&amount| amount < 8) } else { None };
    let pairs = b.words(x).into_iter().zip(b.words(y));
    let on_word = |(x, y)| match amount {
        Some(amount) => shift_together(b, op.opcode, x, amount as u32),
        None => by_halves(b, op.opcode, x, y),
    };
    let words: Regs = pairs.map(on_word).collect();
    Some(b.value_from(op.ty, &words))
}

/// Shifts the whole word, and clears what crossed from one byte to the next.
fn shift_together(b: &mut Lowering<'_>, opcode: Opcode, x: Reg, amount: u32) -> Reg {
    let kept = if opcode == G_SHL { 0xffu8 << amount } else { 0xff >> amount };
    let shifted = b.shift_by(opcode, x, amount);
    b.and_imm(shifted, EVERY_BYTE * u64::from(kept))
}

/// A packed 16-bit operation on two words.
fn packed(b: &mut Lowering<'_>, opcode: Opcode, x: Reg, y: Reg) -> Reg {
    let [x, y] = [x, y].map(|word| b.value_from(Type::I16.times(2), &[word]));
    let result = b.binary(opcode, x, y);
    b.word(result)
}

/// Shifts each half by a byte.
fn move_halves(b: &mut Lowering<'_>, opcode: Opcode, x: Reg) -> Reg {
    let eight = b.constant(Type::I32, 0x0008_0008);
    packed(b, opcode, x, eight)
}

fn by_halves(b: &mut Lowering<'_>, opcode: Opcode, x: Reg, y: Reg) -> Reg {
    let (even_x, even_y, odd_x, odd_y) = match opcode {
        // With the byte below it cleared in one operand, nothing carries into an odd byte.
        G_ADD | G_SUB => (x, y, x, b.and_imm(y, ODD_BYTES)),
        G_MUL => (x, y, b.and_imm(x, ODD_BYTES), move_halves(b, G_LSHR, y)),
        G_SHL => (x, b.and_imm(y, EVEN_BYTES), b.and_imm(x, ODD_BYTES), move_halves(b, G_LSHR, y)),
        // The rest work at the top of each half, so the even bytes move up.
        G_LSHR | G_ASHR => (b.shl_by(x, 8), b.and_imm(y, EVEN_BYTES), x, move_halves(b, G_LSHR, y)),
        G_UADDSAT | G_SADDSAT | G_USUBSAT | G_SSUBSAT => {
            (b.shl_by(x, 8), move_halves(b, G_SHL, y), x, b.and_imm(y, ODD_BYTES))
        }
        // The byte below only breaks a tie.
        _ => (b.shl_by(x, 8), b.shl_by(y, 8), x, y),
    };
    let (even, odd) = (packed(b, opcode, even_x, even_y), packed(b, opcode, odd_x, odd_y));
    let raised = u32::from(!matches!(opcode, G_ADD | G_SUB | G_MUL | G_SHL));
    permute::gather(b, [(even, raised), (odd, 1), (even, 2 + raised), (odd, 3)])
}
