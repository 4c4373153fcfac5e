//! Exchanges between lanes, and lane masks.

use super::call::Outcome;
use super::intrinsics::per_word;
use crate::target::isa_facts::IsaFacts;
use crate::target::opcodes::*;
use gisel::ir::{Operand, Reg, op};
use gisel::legalize::{Lowering, Regs};
use gisel::rewrite::{Emit, Op, Results};
use gisel::{FloatPredicate, IntPredicate, Type};
use gisel_amdgpu_isa::{DppControl, Processor, Pseudo, WaveSize};

/// LLVM numbers the conditions of integers from here, and those of floats from zero.
const FIRST_INT_PREDICATE: usize = 32;

/// `None` for an opcode that is none of this file's.
pub fn lower(
    b: &mut Lowering<'_>,
    op: &Op<'_>,
    processor: &Processor,
    wave: WaveSize,
) -> Option<Outcome<Results>> {
    let mask = Type::int(wave.lanes());
    let value = match op.opcode {
        G_AMDGPU_UPDATE_DPP => return Some(update_dpp(b, op, processor)),
        G_AMDGPU_MOV_DPP => b.op(G_AMDGPU_UPDATE_DPP, op.ty, &[&op.uses[..1], op.uses].concat()),
        G_AMDGPU_MOV_DPP8 => permute_eights(b, op),
        G_AMDGPU_PERMLANE16 | G_AMDGPU_PERMLANEX16 => permute_rows(b, op),
        G_AMDGPU_PERMLANE64 if wave == WaveSize::Wave32 => op.reg(0),
        G_AMDGPU_PERMLANE64 => per_word(b, op).0,
        G_AMDGPU_WAVE_SHUFFLE => return Some(shuffle(b, op, processor, wave).map(Results::from)),
        G_AMDGPU_WRITELANE => write_lane(b, op, processor, wave),
        G_AMDGPU_WWM => b.unary(G_AMDGPU_STRICT_WWM, op.reg(0)),
        G_AMDGPU_ICMP | G_AMDGPU_FCMP => compare(b, op),
        G_AMDGPU_READ_REGISTER_EXEC
        | G_AMDGPU_READ_REGISTER_EXEC_LO
        | G_AMDGPU_READ_VOLATILE_REGISTER_EXEC
        | G_AMDGPU_READ_VOLATILE_REGISTER_EXEC_LO => active_lanes(b, op.ty, 0),
        G_AMDGPU_READ_REGISTER_EXEC_HI | G_AMDGPU_READ_VOLATILE_REGISTER_EXEC_HI => {
            active_lanes(b, op.ty, 32)
        }
        G_AMDGPU_INVERSE_BALLOT => {
            let bits = b.resize(op::G_ZEXT, mask, op.reg(0));
            let uses = [in_sgprs(b, bits).into()];
            b.legal(&Op { uses: &uses, ..*op }).0
        }
        G_AMDGPU_WQM_VOTE if b.is_constant(op.reg(0)) => op.reg(0),
        G_AMDGPU_WQM_VOTE => {
            let votes = b.op(G_AMDGPU_BALLOT, mask, op.uses);
            let quads = b.unary(G_AMDGPU_S_WQM, votes);
            b.op(G_AMDGPU_INVERSE_BALLOT, Type::I1, &[quads.into()])
        }
        G_AMDGPU_S_WQM | G_AMDGPU_S_QUADMASK
            if op.ty == b.ty(op.reg(0)) && matches!(op.ty, Type::I32 | Type::I64) =>
        {
            let uses = [in_sgprs(b, op.reg(0)).into()];
            b.legal(&Op { uses: &uses, ..*op }).0
        }
        _ => return None,
    };
    Some(Ok(value.into()))
}

/// The size of the wave, or a ballot whose type is not that wide.
pub fn of_size(b: &mut Lowering<'_>, op: &Op<'_>, wave: WaveSize) -> Reg {
    if op.opcode == G_AMDGPU_WAVEFRONTSIZE {
        return b.constant(op.ty, wave.lanes().into());
    }
    let mask = b.op(op.opcode, Type::int(wave.lanes()), op.uses);
    b.resize(op::G_ZEXT, op.ty, mask)
}

/// The value of the first active lane. That costs nothing if it is in SGPRs already.
fn in_sgprs(b: &mut Lowering<'_>, x: Reg) -> Reg {
    if b.is_constant(x) { x } else { b.unary(G_AMDGPU_READFIRSTLANE, x) }
}

fn lane_number(b: &mut Lowering<'_>, wave: WaveSize) -> Reg {
    let (all, zero) = (b.all_ones(Type::I32), b.constant(Type::I32, 0));
    let low = b.binary(G_AMDGPU_MBCNT_LO, all, zero);
    if wave == WaveSize::Wave32 { low } else { b.binary(G_AMDGPU_MBCNT_HI, all, low) }
}

/// The bits of EXEC from `first` on.
fn active_lanes(b: &mut Lowering<'_>, ty: Type, first: u32) -> Reg {
    let yes = b.constant(Type::I1, 1);
    let all = b.op(G_AMDGPU_BALLOT, Type::I64, &[yes.into()]);
    let rest = b.lshr_by(all, first);
    b.resize(op::G_ZEXT, ty, rest)
}

/// The ballot of a comparison. As in LLVM, it is undefined for an unknown condition.
fn compare(b: &mut Lowering<'_>, op: &Op<'_>) -> Reg {
    let (x, y, number) = (op.reg(0), op.reg(1), op.uses[2].imm() as usize);
    let holds = if op.opcode == G_AMDGPU_ICMP {
        let condition = IntPredicate::ALL.get(number.wrapping_sub(FIRST_INT_PREDICATE));
        condition.map(|&condition| b.icmp(condition, x, y))
    } else {
        FloatPredicate::ALL.get(number).map(|&condition| b.fcmp(condition, x, y))
    };
    match holds {
        Some(holds) => b.op(G_AMDGPU_BALLOT, op.ty, &[holds.into()]),
        None => b.undefined(op.ty),
    }
}

fn update_dpp(b: &mut Lowering<'_>, op: &Op<'_>, processor: &Processor) -> Outcome<Results> {
    let pattern = u32::try_from(op.uses[2].imm()).ok().and_then(DppControl::from_code);
    if !pattern.is_some_and(|pattern| pattern.is_on(processor.family)) {
        return Err("this processor has no such pattern of lanes");
    }
    let mut uses = op.uses.to_vec();
    uses[3..5].iter_mut().for_each(|mask| *mask = Operand::Imm(mask.imm() & 15));
    Ok(per_word(b, &Op { uses: &uses, ..*op }))
}

/// `permlane16` or `permlanex16`, whose two words of lane numbers are scalar operands.
fn permute_rows(b: &mut Lowering<'_>, op: &Op<'_>) -> Reg {
    let mut uses = op.uses.to_vec();
    for selector in &mut uses[2..4] {
        *selector = in_sgprs(b, selector.reg()).into();
    }
    per_word(b, &Op { uses: &uses, ..*op }).0
}

/// `mov.dpp8`, as the same permutation of both halves of each row. Inactive lanes give zero.
fn permute_eights(b: &mut Lowering<'_>, op: &Op<'_>) -> Reg {
    let pattern = op.uses[1].imm() as u64;
    let low: u64 = (0..8).map(|lane| (pattern >> (3 * lane) & 7) << (4 * lane)).sum();
    let [low, high] = [low, low | 0x8888_8888].map(|lanes| b.constant(Type::I32, lanes).into());
    let uses = [b.undefined(op.ty).into(), op.uses[0], low, high, Operand::Imm(0), Operand::Imm(1)];
    b.op(G_AMDGPU_PERMLANE16, op.ty, &uses)
}

fn write_lane(b: &mut Lowering<'_>, op: &Op<'_>, processor: &Processor, wave: WaveSize) -> Reg {
    let (value, lane, old) = (in_sgprs(b, op.reg(0)), in_sgprs(b, op.reg(1)), op.reg(2));
    let lane = b.and_imm(lane, (wave.lanes() - 1).into());
    if b.is_constant(lane) || processor.constant_bus_limit() > 1 {
        return per_word(b, &Op { uses: &[value.into(), lane.into(), old.into()], ..*op }).0;
    }
    // The instruction cannot read two SGPRs.
    let own = lane_number(b, wave);
    let is_chosen = b.icmp(IntPredicate::Eq, own, lane);
    b.select(is_chosen, value, old)
}

/// `wave.shuffle`: each lane reads the one that it names.
fn shuffle(
    b: &mut Lowering<'_>,
    op: &Op<'_>,
    processor: &Processor,
    wave: WaveSize,
) -> Outcome<Reg> {
    let (mut words, from) = (b.words(op.reg(0)), op.reg(1));
    let address = b.shl_by(from, 2);
    if wave.lanes() <= IsaFacts::of(processor).permuted_lanes {
        words.iter_mut().for_each(|word| *word = b.binary(G_AMDGPU_DS_BPERMUTE, address, *word));
        return Ok(b.value_from(op.ty, &words));
    }
    if !Pseudo::V_PERMLANE64_B32.is_on(processor) {
        return Err("this processor cannot reach the other half of a wave of 64");
    }
    // A word of the other half passes through a lane that may be inactive.
    let own = lane_number(b, wave);
    let distance = b.xor(own, from);
    let distance = b.and_imm(distance, 32);
    let is_near = b.icmp_imm(IntPredicate::Eq, distance, 0);
    let zero = b.constant(Type::I32, 0);
    let any_address = b.binary(G_AMDGPU_SET_INACTIVE, address, zero);
    let exchange = |&word: &Reg| {
        let near = b.binary(G_AMDGPU_DS_BPERMUTE, address, word);
        let word = b.binary(G_AMDGPU_SET_INACTIVE, word, zero);
        let swapped = b.unary(G_AMDGPU_PERMLANE64, word);
        let far = b.binary(G_AMDGPU_DS_BPERMUTE, any_address, swapped);
        let far = b.unary(G_AMDGPU_STRICT_WWM, far);
        b.select(is_near, near, far)
    };
    let words: Regs = words.iter().map(exchange).collect();
    Ok(b.value_from(op.ty, &words))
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
