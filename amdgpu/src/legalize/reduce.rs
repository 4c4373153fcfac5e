//! Reductions over the active lanes of a wave.
//!
//! The whole wave takes part, with the operation's identity in the inactive lanes. Four exchanges
//! leave each row of 16 lanes with its own result, and the rows are then read one by one.

use super::call::Outcome;
use crate::target::opcodes::*;
use gisel::Type;
use gisel::ir::op::*;
use gisel::ir::{Opcode, Operand, Reg};
use gisel::legalize::{Lowering, Regs};
use gisel::rewrite::{Emit, Op, Results};
use gisel_amdgpu_isa::{DppControl, Features, Processor, WaveSize};

/// Each gives a lane one from the other half of its 2, 4, 8 or 16.
const EXCHANGES: [DppControl; 4] = [
    DppControl::QuadPerm(0b10_11_00_01),
    DppControl::QuadPerm(0b01_00_11_10),
    DppControl::RowHalfMirror,
    DppControl::RowMirror,
];
const ROW: usize = 16;

/// `None` for an opcode that is no reduction.
pub fn lower(
    b: &mut Lowering<'_>,
    op: &Op<'_>,
    processor: &Processor,
    wave: WaveSize,
) -> Option<Outcome<Results>> {
    let (step, is_for_floats) = match op.opcode {
        G_AMDGPU_WAVE_REDUCE_ADD | G_AMDGPU_WAVE_REDUCE_SUB => (G_ADD, false),
        G_AMDGPU_WAVE_REDUCE_AND => (G_AND, false),
        G_AMDGPU_WAVE_REDUCE_OR => (G_OR, false),
        G_AMDGPU_WAVE_REDUCE_XOR => (G_XOR, false),
        G_AMDGPU_WAVE_REDUCE_MIN => (G_SMIN, false),
        G_AMDGPU_WAVE_REDUCE_MAX => (G_SMAX, false),
        G_AMDGPU_WAVE_REDUCE_UMIN => (G_UMIN, false),
        G_AMDGPU_WAVE_REDUCE_UMAX => (G_UMAX, false),
        G_AMDGPU_WAVE_REDUCE_FADD | G_AMDGPU_WAVE_REDUCE_FSUB => (G_FADD, true),
        G_AMDGPU_WAVE_REDUCE_FMIN => (G_FMINNUM, true),
        G_AMDGPU_WAVE_REDUCE_FMAX => (G_FMAXNUM, true),
        _ => return None,
    };
    if !(if is_for_floats { op.ty.is_float() } else { op.ty.is_int() }) {
        return Some(Err("the operation is not one on that type"));
    }
    let identity = identity(b, step, op.ty);
    let mut x = b.binary(G_AMDGPU_SET_INACTIVE, op.reg(0), identity);
    for (level, pattern) in EXCHANGES.into_iter().enumerate() {
        let other = exchange(b, x, (level, pattern), processor)?;
        x = b.binary(step, other, x);
    }
    let row = |first: u32| {
        let lane = b.constant(Type::I32, first.into());
        b.binary(G_AMDGPU_READLANE, x, lane)
    };
    let rows: Regs = (0..wave.lanes()).step_by(ROW).map(row).collect();
    let total = rows.into_iter().reduce(|total, row| b.binary(step, total, row))?;
    let total = b.unary(G_AMDGPU_STRICT_WWM, total);
    let zero = b.constant(op.ty, 0);
    let total = match op.opcode {
        G_AMDGPU_WAVE_REDUCE_SUB => b.sub(zero, total),
        G_AMDGPU_WAVE_REDUCE_FSUB => b.binary(G_FSUB, zero, total),
        _ => total,
    };
    Some(Ok(b.unary(G_AMDGPU_READFIRSTLANE, total).into()))
}

fn identity(b: &mut Lowering<'_>, step: Opcode, ty: Type) -> Reg {
    let sign = ty.element_bits() - 1;
    match step {
        G_AND | G_UMIN => b.all_ones(ty),
        G_SMIN => b.bit_range(ty, 0..sign),
        G_SMAX => b.bit_range(ty, sign..sign + 1),
        G_FADD => b.float(ty, -0.0),
        G_FMINNUM | G_FMAXNUM => b.float(ty, f64::NAN),
        _ => b.constant(ty, 0),
    }
}

fn exchange(
    b: &mut Lowering<'_>,
    x: Reg,
    (level, pattern): (usize, DppControl),
    processor: &Processor,
) -> Option<Reg> {
    let ty = b.ty(x);
    if processor.has(Features::DPP) {
        let [pattern, all, zeros] = [pattern.code()?.into(), 15, 1].map(Operand::Imm);
        let uses = [b.undefined(ty).into(), x.into(), pattern, all, all, zeros];
        return Some(b.op(G_AMDGPU_UPDATE_DPP, ty, &uses));
    }
    // It keeps all five bits of the lane's number, and flips one.
    let pattern = Operand::Imm(1 << level << 10 | 31);
    let mut words = b.words(x);
    for word in &mut words {
        *word = b.op(G_AMDGPU_DS_SWIZZLE, Type::I32, &[(*word).into(), pattern]);
    }
    Some(b.value_from(ty, &words))
}
