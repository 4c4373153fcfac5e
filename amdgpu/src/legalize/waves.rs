//! What a wave does as a whole: clocks, and exchanges between lanes.

use super::call::Outcome;
use super::intrinsics::per_word;
use crate::target::isa_facts::IsaFacts;
use crate::target::opcodes::*;
use gisel::ir::{Operand, Reg, op};
use gisel::legalize::Lowering;
use gisel::rewrite::{Emit, Op, Results};
use gisel::{IntPredicate, Type};
use gisel_amdgpu_isa::{DppControl, Features, Processor, WaveSize};

/// The numbers of hardware registers.
const SHADER_CYCLES: i64 = 29;
const SHADER_CYCLES_HI: i64 = 30;

pub fn cycle_counter(b: &mut Lowering<'_>, processor: &Processor) -> Reg {
    let read = |b: &mut Lowering<'_>, register: i64, bits: i64| {
        b.op(G_AMDGPU_S_GETREG, Type::I32, &[Operand::Imm((bits - 1) << 11 | register)])
    };
    let zero = b.constant(Type::I32, 0);
    if IsaFacts::of(processor).has_wide_cycle_counter {
        // If the high word changes meanwhile, the time at which it did is as good an answer.
        let [before, low, high] =
            [SHADER_CYCLES_HI, SHADER_CYCLES, SHADER_CYCLES_HI].map(|it| read(b, it, 32));
        let is_steady = b.icmp(IntPredicate::Eq, before, high);
        let low = b.select(is_steady, low, zero);
        b.merge(low, high)
    } else if processor.has(Features::SHADER_CYCLES) {
        let low = read(b, SHADER_CYCLES, 20);
        b.merge(low, zero)
    } else {
        b.op(G_AMDGPU_S_MEMTIME, Type::I64, &[])
    }
}

/// The size of the wave, or a ballot whose type is not that wide.
pub fn of_size(b: &mut Lowering<'_>, op: &Op<'_>, wave: WaveSize) -> Reg {
    if op.opcode == G_AMDGPU_WAVEFRONTSIZE {
        return b.constant(op.ty, wave.lanes().into());
    }
    let mask = b.op(op.opcode, Type::int(wave.lanes()), op.uses);
    b.resize(op::G_ZEXT, op.ty, mask)
}

/// The signal or the wait of a split barrier.
pub fn split_barrier(b: &mut Lowering<'_>, op: &Op<'_>) -> Outcome<Results> {
    if op.uses[0].imm() as i16 != -1 {
        return Err("only barrier -1, the work-group's, is supported");
    }
    Ok(b.legal(&Op { uses: &[Operand::Imm(-1)], ..*op }))
}

pub fn update_dpp(b: &mut Lowering<'_>, op: &Op<'_>, processor: &Processor) -> Outcome<Results> {
    let pattern = u32::try_from(op.uses[2].imm()).ok().and_then(DppControl::from_code);
    if !pattern.is_some_and(|pattern| pattern.is_on(processor.family)) {
        return Err("this processor has no such pattern of lanes");
    }
    if op.uses[3..5].iter().any(|mask| !(0..16).contains(&mask.imm())) {
        return Err("the masks of rows and banks have four bits");
    }
    Ok(per_word(b, op))
}

/// `permlane16` or `permlanex16`, whose two words of lane numbers are scalar operands.
pub fn permute_lanes(b: &mut Lowering<'_>, op: &Op<'_>) -> Results {
    let mut uses = op.uses.to_vec();
    for selector in &mut uses[2..4] {
        if b.code.value(selector.reg()).is_none() {
            *selector = b.op(G_AMDGPU_READFIRSTLANE, Type::I32, &[*selector]).into();
        }
    }
    per_word(b, &Op { uses: &uses, ..*op })
}

/// `x`, if it is a minimum or a maximum from another lane, and so no signalling NaN.
pub fn quiet_exchange(b: &Lowering<'_>, x: Reg) -> Option<Reg> {
    let body = &b.code.body;
    let uncast = |reg| b.code.unary(reg, op::G_BITCAST).unwrap_or(reg);
    let mut exchanges =
        [G_AMDGPU_UPDATE_DPP, G_AMDGPU_PERMLANE16, G_AMDGPU_PERMLANEX16].into_iter();
    let uses = exchanges.find_map(|opcode| body.defined_by(uncast(x), opcode))?;
    let is_quiet = |operand: &Operand| {
        let word = uncast(operand.reg());
        let is_extreme = |opcode| body.defined_by(word, opcode).is_some();
        b.code.is_undefined(word)
            || b.code.value(word).is_some_and(|bits| bits == 0)
            || body.ty(word) == Type::F32
                && (is_extreme(op::G_FMINNUM_IEEE) || is_extreme(op::G_FMAXNUM_IEEE))
    };
    uses[..2].iter().all(is_quiet).then_some(x)
}
