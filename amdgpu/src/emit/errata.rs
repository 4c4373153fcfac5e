//! Workarounds for instructions that a processor executes wrongly, whatever precedes them.
//!
//! `docs/contributor/errata.md` lists these with their sources. Faults that depend on the distance between two
//! instructions are in `hazards`.

use super::code::{Code, Op, Span, instruction, vgpr};
use super::waits::Counters;
use gisel_amdgpu_isa::{
    Encoding, Extension, Features, Instruction, Opcode, Operand, Processor, SYSTEM_SCOPE, Traits,
    ValueType,
};

/// Commutes `instruction` if only that is needed for it to work, or else says when it goes wrong.
/// The selector forms none of these, but MIR from elsewhere may have them.
#[inline]
pub fn check_operands(
    instruction: &mut Instruction,
    processor: &Processor,
) -> Result<(), &'static str> {
    match (instruction.encoding, &instruction.extension) {
        (Encoding::Vop3p, _) => check_packed(instruction, processor),
        (_, Extension::Dpp16(_))
            if instruction.opcode.traits_on(processor).contains(Traits::DPP_SRC1) =>
        {
            Err("with DPP, which it applies to the second source")
        }
        (Encoding::Flat, Extension::Memory(fields))
            if processor.has(Features::FLAT_OFFSET_BUG) && fields.offset != 0 =>
        {
            Err("with an offset, which it ignores in global memory")
        }
        (Encoding::Scratch, Extension::Memory(fields))
            if processor.has(Features::UNALIGNED_SCRATCH_OFFSET_BUG)
                && fields.offset % 4 < 0
                && instruction.srcs[Instruction::ADDRESS] != Operand::None =>
        {
            Err("with a negative offset that is no multiple of 4")
        }
        _ => Ok(()),
    }
}

/// Whether it is a hint that this processor is better off without.
pub fn is_harmful_hint(opcode: Opcode, processor: &Processor) -> bool {
    opcode == Opcode::SSetInstPrefetchDistance && processor.has(Features::INST_PREFETCH_BUG)
}

fn check_packed(instruction: &mut Instruction, processor: &Processor) -> Result<(), &'static str> {
    const WRONG: Result<(), &str> = Err("with this op_sel");
    let (info, modifiers) = (instruction.opcode.info(), instruction.modifiers);
    if processor.has(Features::DOT_OP_SEL_HAZARD)
        && info.traits.contains(Traits::DOT | Traits::OP_SEL)
        && (modifiers.op_sel != 0 || modifiers.op_sel_hi & 0b11 != 0b11)
    {
        return WRONG;
    }
    if !processor.has(Features::PK_F32_OP_SEL_BUG) || info.defs[0].ty != ValueType::V2F32 {
        return Ok(());
    }
    match (modifiers.op_sel, info.srcs.len()) {
        (0b00 | 0b01, _) | (0b11, 2) => {}
        (0b10, _) if info.traits.contains(Traits::COMMUTES) => commute_packed(instruction),
        _ => return WRONG,
    }
    Ok(())
}

fn commute_packed(Instruction { srcs, modifiers: it, .. }: &mut Instruction) {
    srcs.swap(0, 1);
    for bits in [&mut it.neg, &mut it.neg_hi, &mut it.op_sel, &mut it.op_sel_hi] {
        *bits = *bits & !0b11 | (*bits & 1) << 1 | *bits >> 1 & 1;
    }
}

/// The counters that must be zero before an access that is not atomic. A store gets system scope
/// from `volatile`, or from the cache policy of an intrinsic.
#[inline]
pub fn waits_before_store(access: &Instruction, processor: &Processor) -> Counters {
    let is_at_risk = processor.has(Features::SYSTEM_STORE_HAZARD)
        && access.memory().scope == SYSTEM_SCOPE
        && access.opcode.info().traits & (Traits::LOADS | Traits::STORES) == Traits::STORES;
    if is_at_risk { Counters::VECTOR | Counters::SCALAR } else { Counters::empty() }
}

/// Rewrites the instructions whose fault depends on the registers of the whole function.
pub fn avoid(processor: &Processor, code: &mut Code) {
    if processor.has(Features::SHIFT64_HIGH_REG_BUG) {
        move_shift_amounts(code);
    }
}

/// Takes the amount of a 64-bit shift out of the wave's last VGPR. A wave gets VGPRs in blocks of
/// eight, so only the highest that the function names can be the last.
fn move_shift_amounts(code: &mut Code) {
    let amount_at_block_end = |op: &Op| match op.instruction.srcs[0] {
        Operand::Vgpr { index, .. } if index % 8 == 7 => {
            op.instruction.opcode.info().traits.contains(Traits::SHIFT64).then_some(index)
        }
        _ => None,
    };
    let Some(last) = code.ops.iter().filter_map(amount_at_block_end).max() else { return };
    let above = Span { start: Span::VGPRS.start + u16::from(last) + 1, end: Span::VGPRS.end };
    if code.ops.iter().flat_map(Op::touches).any(|span| span.overlaps(above)) {
        return;
    }
    let old = std::mem::take(&mut code.ops);
    for block in &mut code.blocks {
        let start = code.ops.len();
        for op in &old[block.clone()] {
            if amount_at_block_end(op) != Some(last) {
                code.ops.push(*op);
                continue;
            }
            tracing::debug!(loc = ?op.loc, "moved a shift's amount out of the last VGPR");
            let first = code.ops.len();
            match with_amount_in_result(op) {
                Some(ops) => code.ops.extend(ops),
                None => code.ops.extend(with_swaps(op, last)),
            }
            code.ops[first].drains = op.drains;
        }
        *block = start..code.ops.len();
    }
}

/// Copies the amount to the low half of the result, unless the shifted value is there.
fn with_amount_in_result(op: &Op) -> Option<[Op; 2]> {
    let mut shift = op.instruction;
    let Operand::Vgpr { index: low, .. } = shift.defs[0] else { return None };
    let amount = std::mem::replace(&mut shift.srcs[0], vgpr(low));
    let copy = instruction(Opcode::VMovB32, Encoding::Vop1, &[vgpr(low)], &[amount]);
    (shift.srcs[1] != shift.defs[0]).then(|| [copy, shift].map(|it| Op::new(it, op.loc)))
}

/// Exchanges the last pair of VGPRs with another around the shift.
fn with_swaps(op: &Op, last: u8) -> [Op; 5] {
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
    [low, high, Op::new(shift, op.loc), low, high]
}
