//! What the optimiser is told about AMDGPU.

use crate::legalize::last_workitem;
use crate::select::global_offsets;
use crate::target::dialect::space;
use crate::target::opcodes::*;
use gisel::ir::op::*;
use gisel::ir::{Flags, Function, Reg};
use gisel::opt::Builder;
use gisel::rewrite::{Emit, Fold, Known, Op, decode};
use gisel::{FloatPredicate, Type};
use gisel_amdgpu_isa::{Features, Processor};
use std::ops::Range;

/// The target, as one function sees it.
pub struct Tuning {
    processor: &'static Processor,
    last_workitem: [u32; 3],
}

impl Tuning {
    pub fn new(processor: &'static Processor, function: &Function) -> Tuning {
        Tuning { processor, last_workitem: last_workitem(function) }
    }
}

impl gisel::opt::Tuning for Tuning {
    fn known_input(&self, op: &Op<'_>) -> Known {
        let at_most = |dimension: usize| Known::at_most(32, self.last_workitem[dimension].into());
        match op.opcode {
            G_AMDGPU_WORKITEM_ID_X => at_most(0),
            G_AMDGPU_WORKITEM_ID_Y => at_most(1),
            G_AMDGPU_WORKITEM_ID_Z => at_most(2),
            _ => Known::nothing(op.ty),
        }
    }

    fn float_idiom(&self, b: &mut Builder<'_>, op: &Op<'_>) -> Option<Reg> {
        let is_half = op.ty == Type::F16 && self.processor.has(Features::INSTS_16BIT);
        match op.opcode {
            // Unlike their `f32` forms, these take and give subnormal numbers.
            G_FEXP2 if is_half => Some(b.unary(G_AMDGPU_EXP2, op.reg(0))),
            G_FLOG2 if is_half => Some(b.unary(G_AMDGPU_LOG2, op.reg(0))),
            G_FDIV if op.ty == Type::F32 => divide_by_root(b, op),
            G_SELECT if matches!(op.ty, Type::F16 | Type::F32 | Type::F64) => clamp(b, op),
            _ => None,
        }
    }

    fn immediate_offsets(&self, space: u8) -> Range<i64> {
        if space == space::GLOBAL { global_offsets(self.processor) } else { 0..0 }
    }

    fn has_low_latency(&self, space: u8) -> bool {
        space == space::LOCAL
    }
}

/// A quotient that may be an approximate, contracted reciprocal takes in the root, as in LLVM.
fn divide_by_root(b: &mut Builder<'_>, op: &Op<'_>) -> Option<Reg> {
    let is_loose = op.flags.contains(Flags::AFN | Flags::ARCP | Flags::CONTRACT);
    let square = b.code().unary(op.reg(1), G_FSQRT).filter(|_| is_loose)?;
    let uses = [b.unary(G_AMDGPU_RSQ, square).into(), op.uses[0]];
    Some(b.emit(&Op { opcode: G_FMUL, uses: &uses, ..*op }))
}

/// `x > bound ? x : bound` and its mirror image, with a constant bound.
fn clamp(b: &mut Builder<'_>, op: &Op<'_>) -> Option<Reg> {
    let (code, x, bound) = (b.code(), op.reg(1), op.reg(2));
    let value = decode(op.ty, code.value(bound)?)?;
    let &[predicate, left, right] = code.body.defined_by(op.reg(0), G_FCMP)? else { return None };
    let predicate = match (left.reg(), right.reg()) {
        compared if compared == (x, bound) => predicate.float_predicate(),
        compared if compared == (bound, x) => predicate.float_predicate().swapped(),
        _ => return None,
    };
    // The hardware orders the zeros, where the comparison does not.
    let opcode = match predicate {
        FloatPredicate::Ogt if value != 0.0 || value.is_sign_positive() => G_FMAXNUM,
        FloatPredicate::Olt if value != 0.0 || value.is_sign_negative() => G_FMINNUM,
        _ => return None,
    };
    // Anything else would first have to be made quiet, which is no shorter.
    let is_result = [G_FADD, G_FSUB, G_FMUL, G_FMA].contains(&code.body.opcode(code.body.def(x)));
    is_result.then(|| b.binary(opcode, x, bound))
}
