//! Conversions to narrow floats.

use crate::target::opcodes::*;
use gisel::Type;
use gisel::ir::Reg;
use gisel::legalize::{Lowering, Regs};
use gisel::rewrite::{Emit, Op};

/// `G_FPTRUNC` from `f32`, two elements at a time.
pub fn truncate_pairs(b: &mut Lowering<'_>, op: &Op<'_>) -> Reg {
    let is_half = op.ty.element() == Type::F16;
    let opcode = if is_half { G_AMDGPU_CVT_PK_F16_F32 } else { G_AMDGPU_CVT_PK_BF16_F32 };
    let mut floats = match op.ty.is_vector() {
        true => b.lanes(op.reg(0)),
        false => Regs::from_slice(&[op.reg(0)]),
    };
    if floats.len() % 2 != 0 {
        floats.push(b.constant(Type::F32, 0));
    }
    let convert =
        |pair: &[Reg]| b.emit(&Op::new(opcode, Type::I32, &[pair[0].into(), pair[1].into()]));
    let words: Regs = floats.chunks(2).map(convert).collect();
    b.value_from(op.ty, &words)
}
