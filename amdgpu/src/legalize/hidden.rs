//! Which of the costly hidden arguments a kernel reads. A runtime sets up a buffer or a queue for each
//! that the metadata lists.

use super::inputs::CONSTANT_POINTER;
use crate::target::abi::OPTIONAL_HIDDEN;
use crate::target::opcodes::G_AMDGPU_KERNARG_SEGMENT_PTR;
use gisel::ir::op::{G_CONSTANT, G_PTR_ADD};
use gisel::ir::{Body, Function, Operand, Reg};

/// How far into the argument segment `pointer` is, if it is a constant way.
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

/// Gives a legal kernel, whose hidden arguments start at `start`, the attributes that decline those
/// that it cannot read. It may read any through a pointer that does more than address a load.
pub fn decline_unread(function: &mut Function, start: u32) {
    let (body, mut unread) = (&function.body, OPTIONAL_HIDDEN.map(Some));
    let is_pointer = |reg| body.ty(reg) == CONSTANT_POINTER;
    let insts = body.blocks().flat_map(|block| body.insts(block));
    for &inst in insts.filter(|&&inst| body.used_regs(inst).any(is_pointer)) {
        for (position, operand) in body.uses(inst).iter().enumerate() {
            let pointer = operand.as_reg().filter(|&reg| is_pointer(reg));
            let Some(offset) = pointer.and_then(|it| offset_in_segment(body, it)) else {
                continue;
            };
            let (offset, is_load) = (offset - i64::from(start), !body.defs(inst).is_empty());
            match body.mem(inst) {
                Some(mem) if is_load && position == 0 => {
                    let end = offset.saturating_add(mem.ty.bytes().into());
                    let is_read = |it: &mut (i64, _)| offset < it.0 + 8 && it.0 < end;
                    unread.iter_mut().for_each(|argument| _ = argument.take_if(is_read));
                }
                None if body.opcode(inst) == G_PTR_ADD
                    && offset_in_segment(body, body.result(inst)).is_some() => {}
                _ => return,
            }
        }
    }
    let declined = unread.into_iter().flatten().map(|(_, key)| (key.into(), String::new()));
    function.attributes.extend(declined);
}
