//! Finds the hidden arguments that a kernel reads. A runtime fills in only those that the metadata
//! lists, and sets up a buffer or a queue for some.

use super::inputs::CONSTANT_POINTER;
use crate::target::kernarg::{HIDDEN_ARGUMENTS, Hidden};
use crate::target::opcodes::G_AMDGPU_KERNARG_SEGMENT_PTR;
use gisel::ir::op::{G_CONSTANT, G_PTR_ADD};
use gisel::ir::{Body, Operand, Reg};

/// How far into the argument segment `pointer` is, if that is a constant.
fn offset_in_segment(body: &Body, mut pointer: Reg) -> Option<i64> {
    const MOST_STEPS: usize = 4;
    let mut offset = 0i64;
    for _ in 0..MOST_STEPS {
        if body.defined_by(pointer, G_AMDGPU_KERNARG_SEGMENT_PTR).is_some() {
            return Some(offset);
        }
        let def = body.def(pointer);
        let (G_PTR_ADD, &[Operand::Reg(base), step]) = (body.opcode(def), body.uses(def)) else {
            return None;
        };
        (pointer, offset) = (base, offset.checked_add(constant(body, step)?)?);
    }
    None
}

fn constant(body: &Body, operand: Operand) -> Option<i64> {
    let def = body.def(operand.as_reg()?);
    body.uses(def).first().filter(|_| body.opcode(def) == G_CONSTANT)?.as_imm()
}

/// The optional hidden arguments that a legal kernel may read, where the first is at `start`.
pub fn find_read(body: &Body, start: u32) -> Hidden {
    let mut read = Hidden::empty();
    let is_pointer = |reg| body.ty(reg) == CONSTANT_POINTER;
    let insts = body.blocks().flat_map(|block| body.insts(block));
    for &inst in insts.filter(|&&inst| body.used_regs(inst).any(is_pointer)) {
        for (position, operand) in body.uses(inst).iter().enumerate() {
            let pointer = operand.as_reg().filter(|&reg| is_pointer(reg));
            let Some(offset) = pointer.and_then(|it| offset_in_segment(body, it)) else {
                continue;
            };
            match body.mem(inst) {
                Some(mem) if !body.defs(inst).is_empty() && position == 0 => {
                    read |= overlapping(offset.saturating_sub(start.into()), mem.ty.bytes());
                }
                None if body.opcode(inst) == G_PTR_ADD
                    && offset_in_segment(body, body.result(inst)).is_some() => {}
                // The pointer escapes.
                _ => read |= Hidden::DECLINABLE,
            }
        }
    }
    read
}

/// The optional hidden arguments that a load at `offset` from the first one reads.
fn overlapping(offset: i64, bytes: u32) -> Hidden {
    let end = offset.saturating_add(bytes.into());
    let rows = HIDDEN_ARGUMENTS
        .iter()
        .filter(|it| offset < (it.offset + it.bytes).into() && end > it.offset.into());
    rows.map(|row| row.demand).collect()
}
