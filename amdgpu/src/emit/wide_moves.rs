//! Fewer moves for CDNA's large tuples: two into the halves of an aligned pair of VGPRs become one,
//! and a VGPR that is still zero is not zeroed again.

use super::code::{Code, Link, Op, Span, instruction};
use gisel_amdgpu_isa::{Encoding, Extension, Instruction, Opcode, Operand, Processor, Traits};

/// Tells whether it removed any instruction.
pub fn run(processor: &Processor, code: &mut Code) -> bool {
    let has = |opcode: Opcode| opcode.info().edition(processor).is_some();
    if !has(Opcode::VPkMovB32) {
        return false;
    }
    let (has_wide_move, mut has_joined) = (has(Opcode::VMovB64), drop_repeated_zeros(code));
    // A block ends in a branch, so two neighbours that are moves are in one block.
    for index in 1..code.ops.len() {
        if let [first, second] = &mut code.ops[index - 1..=index]
            && let (Some(one), Some(other)) = (as_move(first), as_move(second))
            && let Some(wide) =
                wide_move(if one.0 < other.0 { [one, other] } else { [other, one] }, has_wide_move)
            && second.drains.is_empty()
        {
            tracing::trace!(loc = ?first.loc, "joined two moves");
            first.replace(wide);
            (second.is_removed, has_joined) = (true, true);
        }
    }
    has_joined
}

/// A loop that two tests may skip has its sums zeroed before each. Tells whether it removed any move.
fn drop_repeated_zeros(code: &mut Code) -> bool {
    if code.blocks.len() < 3 || code.has_assembly {
        return false;
    }
    let mut is_target = vec![false; code.blocks.len()];
    for op in &code.ops {
        if let Link::Block(target) = op.link {
            is_target[target as usize] = true;
        }
    }
    let (mut zeros, mut has_removed) = ([0u64; 4], false);
    for (block, is_target) in code.blocks.iter().zip(is_target) {
        if is_target {
            zeros = [0; 4];
        }
        for op in &mut code.ops[block.clone()] {
            if let Some((number, Operand::Int(0))) = as_move(op) {
                let (word, bit) = (&mut zeros[usize::from(number / 64)], 1 << (number % 64));
                op.is_removed = *word & bit != 0;
                (*word, has_removed) = (*word | bit, has_removed | op.is_removed);
            } else if zeros != [0; 4] && !op.is_removed {
                forget_written(op, &mut zeros);
            }
        }
    }
    has_removed
}

fn forget_written(op: &Op, zeros: &mut [u64; 4]) {
    let opcode = op.instruction.opcode;
    if opcode == Opcode::SSwappcB64
        || opcode.info().traits.contains(Traits::INDIRECT_DEF)
        || op.writes().iter().any(|span| span.overlaps(Span::EXEC))
    {
        *zeros = [0; 4];
    }
    for span in op.writes().iter().filter(|span| span.overlaps(Span::VGPRS)) {
        for number in span.numbers().map(|number| number % 256) {
            zeros[number / 64] &= !(1 << (number % 64));
        }
    }
}

/// The number of the VGPR that it writes, and its source.
#[inline]
fn as_move(op: &Op) -> Option<(u8, Operand)> {
    let it = &op.instruction;
    match (it.opcode, it.defs[0], it.extension) {
        (Opcode::VMovB32, Operand::Vgpr { index, .. }, Extension::None)
            if op.link == Link::None
                && !op.is_removed
                && !op.is_verbatim
                && it.modifiers.is_empty() =>
        {
            Some((index, it.srcs[0]))
        }
        _ => None,
    }
}

/// Aligned pairs are the same or apart, so neither move can have read the other's result.
fn wide_move(
    [(to, low), (next, high)]: [(u8, Operand); 2],
    has_wide_move: bool,
) -> Option<Instruction> {
    use Operand::{Int, Sgpr, Vgpr};
    let is_pair = |low: u8, high: u8| low.is_multiple_of(2) && high == low + 1;
    let (source, is_repeated) = match (low, high) {
        _ if !is_pair(to, next) => return None,
        (Vgpr { index, .. }, Vgpr { index: high, .. }) if is_pair(index, high) => {
            (Vgpr { index, dwords: 2 }, false)
        }
        (Sgpr { index, .. }, Sgpr { index: high, .. }) if is_pair(index, high) => {
            (Sgpr { index, dwords: 2 }, false)
        }
        (Int(value), Int(high)) if has_wide_move && high == value >> 7 => (low, false),
        (Int(_), _) if low == high => (low, true),
        _ => return None,
    };
    let result = [Vgpr { index: to, dwords: 2 }];
    if has_wide_move && !is_repeated {
        return Some(instruction(Opcode::VMovB64, Encoding::Vop1, &result, &[source]));
    }
    // This takes its low word from the first source, and its high word from the second.
    let mut packed = instruction(Opcode::VPkMovB32, Encoding::Vop3p, &result, &[source; 2]);
    (packed.modifiers.op_sel, packed.modifiers.op_sel_hi) =
        (if is_repeated { 0 } else { 0b10 }, 0b11);
    Some(packed)
}
