//! gfx90a's erratum on 64-bit shifts, which LLVM's `fixShift64HighRegBug` knows: the amount must not
//! be in the last VGPR of the last block of eight that the wave has.

use super::super::code::{Code, Op, Span, instruction, vgpr};
use gisel_amdgpu_isa::{Encoding, Opcode, Operand};

/// Exchanges the last pair of VGPRs with another around each such shift.
pub fn guard_shifts(code: &mut Code) {
    let spans = code.ops.iter().flat_map(Op::touches).filter(|span| span.overlaps(Span::VGPRS));
    let last = spans.map(|span| span.end - 1 - Span::VGPRS.start).max();
    let Some(Ok(last)) = last.filter(|last| last % 8 == 7).map(u8::try_from) else { return };
    let is_at_risk = |op: &Op| {
        use Opcode::{VAshrrevI64, VLshlrevB64, VLshrrevB64};
        matches!(op.instruction.opcode, VLshlrevB64 | VLshrrevB64 | VAshrrevI64)
            && op.instruction.srcs[0] == vgpr(last)
    };
    if !code.ops.iter().any(is_at_risk) {
        return;
    }
    let old = std::mem::take(&mut code.ops);
    for block in &mut code.blocks {
        let start = code.ops.len();
        for op in &old[block.clone()] {
            match is_at_risk(op) {
                true => code.ops.extend(exchanged(op, last)),
                false => code.ops.push(*op),
            }
        }
        *block = start..code.ops.len();
    }
}

fn exchanged(op: &Op, last: u8) -> [Op; 5] {
    let is_free = |&pair: &u8| {
        let pair = Span::new(Span::VGPRS.start + u16::from(pair), 2);
        !op.touches().iter().any(|span| span.overlaps(pair))
    };
    // The result and the value take two pairs at most.
    let (spare, mut shift) = ([0, 2].into_iter().find(is_free).unwrap_or(4), op.instruction);
    for operand in shift.defs.iter_mut().chain(&mut shift.srcs) {
        if let Operand::Vgpr { index, .. } = operand
            && *index >= last - 1
        {
            *index = spare + *index % 2;
        }
    }
    let [low, high] = [0, 1].map(|half| {
        let (one, other) = (vgpr(spare + half), vgpr(last - 1 + half));
        Op::new(instruction(Opcode::VSwapB32, Encoding::Vop1, &[one], &[other, one]), op.loc)
    });
    let mut first = low;
    first.drains = op.drains;
    [first, high, Op::new(shift, op.loc), low, high]
}
