//! What the optimiser is told about AMDGPU.

use crate::legalize::last_workitem;
use crate::select::global_offsets;
use crate::target::dialect::space;
use crate::target::function_info::{DenormalMode, FunctionInfo};
use crate::target::opcodes::*;
use gisel::ir::op::*;
use gisel::ir::{Function, Opcode, Reg};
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
    keeps_subnormal_halves: bool,
}

/// The target, as one function sees it.
pub struct Tuning {
    processor: &'static Processor,
    last_workitem: [u32; 3],
    is_kernel: bool,
    /// The most work-items of one group, which must all be resident.
    group_size: u32,
    least_waves: u32,
    facts: Facts,
}

impl Tuning {
    pub fn new(processor: &'static Processor, function: &Function) -> Tuning {
        let facts = Facts {
            has_halves: processor.has(Features::INSTS_16BIT),
            keeps_subnormal_halves: FunctionInfo::of(function).float_mode.f64_f16_denormals
                == DenormalMode::IEEE,
        };
        let is_kernel = function.convention.is_kernel();
        let &FunctionInfo { max_group_size: group_size, waves_per_eu, .. } =
            FunctionInfo::of(function);
        let (last_workitem, least_waves) = (last_workitem(function), waves_per_eu[0].unwrap_or(1));
        Tuning { processor, last_workitem, is_kernel, group_size, least_waves, facts }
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

    fn copies_a_lane(&self, opcode: Opcode) -> bool {
        opcode == G_AMDGPU_READFIRSTLANE
    }

    fn float_idiom(&self, b: &mut Builder<'_>, op: &Op<'_>) -> Option<Reg> {
        rules::amdgpu_idioms(b, op, self.facts)
    }

    fn immediate_offsets(&self, space: u8) -> Range<i64> {
        if space == space::GLOBAL { global_offsets(self.processor) } else { 0..0 }
    }

    fn has_scalar_base(&self, space: u8) -> bool {
        self.is_kernel && space == space::GLOBAL && self.processor.has(Features::FLAT_SEGMENTS)
    }

    fn has_low_latency(&self, space: u8) -> bool {
        space == space::LOCAL
    }

    /// An estimate, as if waves had 64 lanes and a group had four SIMDs.
    fn registers(&self) -> u32 {
        let waves = self.group_size.div_ceil(4 * 64).max(self.least_waves).max(1);
        (self.processor.resources.vgpr_file / waves).min(256)
    }
}

fn is_quiet(b: &impl Fold, x: Reg) -> bool {
    let body = &b.code().body;
    [G_FADD, G_FSUB, G_FMUL, G_FMA, G_FPTRUNC, G_FPEXT, G_FMINNUM, G_FMAXNUM]
        .contains(&body.opcode(body.def(x)))
}

fn is_constant_except(b: &impl Fold, x: Reg, excepted: f64) -> bool {
    let value = b.code().value(x).and_then(|bits| decode(b.ty(x), bits));
    value.is_some_and(|value| value.to_bits() != excepted.to_bits())
}
