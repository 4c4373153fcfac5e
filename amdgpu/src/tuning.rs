//! What the optimiser is told about AMDGPU.

use crate::legalize::last_workitem;
use crate::select::global_offsets;
use crate::target::dialect::space;
use crate::target::opcodes::*;
use gisel::ir::op::*;
use gisel::ir::{Function, Reg};
use gisel::opt::Builder;
use gisel::rewrite::{Fold, Known, Op, decode};
use gisel_amdgpu_isa::{Features, Processor};
use std::ops::Range;

mod rules {
    use super::{Facts, is_constant_except, is_quiet};
    use crate::target::opcodes::*;
    use gisel::generated::rewrite::*;
    include!(concat!(env!("OUT_DIR"), "/idioms.rs"));
}

/// The predicates of `rules/amdgpu/idioms.rules`.
#[derive(Clone, Copy)]
struct Facts {
    has_halves: bool,
}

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
        rules::amdgpu_idioms(b, op, Facts { has_halves: self.processor.has(Features::INSTS_16BIT) })
    }

    fn immediate_offsets(&self, space: u8) -> Range<i64> {
        if space == space::GLOBAL { global_offsets(self.processor) } else { 0..0 }
    }

    fn has_low_latency(&self, space: u8) -> bool {
        space == space::LOCAL
    }
}

fn is_quiet(b: &impl Fold, x: Reg) -> bool {
    let body = &b.code().body;
    [G_FADD, G_FSUB, G_FMUL, G_FMA].contains(&body.opcode(body.def(x)))
}

fn is_constant_except(b: &impl Fold, x: Reg, excepted: f64) -> bool {
    let value = b.code().value(x).and_then(|bits| decode(b.ty(x), bits));
    value.is_some_and(|value| value.to_bits() != excepted.to_bits())
}
