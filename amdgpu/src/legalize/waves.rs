//! What a wave does as a whole: clocks, exchanges between lanes, and products of matrices.

use super::call::{Arguments, Outcome, WRONG_ARGUMENTS, spread, tuple};
use crate::intrinsics::{MATRICES, MatrixFlags};
use crate::opcodes::*;
use gisel::fold::{Emit, Op, Results};
use gisel::ir::{Operand, Reg};
use gisel::legalize::{Lowering, Regs};
use gisel::{IntPredicate, Type};
use gisel_amdgpu_isa::source_modifier::{NEG, OP_SEL, OP_SEL_HI};
use gisel_amdgpu_isa::{Features, Generation, Processor, WaveSize};

/// The numbers of hardware registers.
const SHADER_CYCLES: i64 = 29;
const SHADER_CYCLES_HI: i64 = 30;

pub fn cycle_counter(b: &mut Lowering<'_>, processor: &Processor) -> Reg {
    let read = |b: &mut Lowering<'_>, register: i64, bits: i64| {
        b.op(G_AMDGPU_S_GETREG, Type::I32, &[Operand::Imm((bits - 1) << 11 | register)])
    };
    let zero = b.constant(Type::I32, 0);
    if processor.generation == Generation::Gfx12 {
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

/// Whether `control` names a pattern of data-parallel primitives that this generation has.
fn has_pattern(control: i64, generation: Generation) -> bool {
    match control {
        // Within four lanes; shifts and rotations of a row; mirrors.
        0..=0xff | 0x101..=0x10f | 0x111..=0x11f | 0x121..=0x12f | 0x140 | 0x141 => true,
        // Shifts and rotations of the wave; broadcasts.
        0x130 | 0x134 | 0x138 | 0x13c | 0x142 | 0x143 => generation < Generation::Gfx10,
        // One lane of a row; lanes whose numbers differ by a mask.
        0x150..=0x16f => generation >= Generation::Gfx10,
        _ => false,
    }
}

/// An exchange of any type, a word at a time. Its first two operands are the old and the new value.
pub fn exchange(b: &mut Lowering<'_>, op: &Op<'_>, processor: &Processor) -> Outcome<Results> {
    let mut uses = op.uses.to_vec();
    if op.opcode != G_AMDGPU_UPDATE_DPP {
        for selector in &mut uses[2..4] {
            if b.code.value(selector.reg()).is_none() {
                *selector = b.op(G_AMDGPU_READFIRSTLANE, Type::I32, &[*selector]).into();
            }
        }
    } else if !has_pattern(uses[2].imm(), processor.generation) {
        return Err("this processor has no such pattern of lanes");
    } else if uses[3..5].iter().any(|mask| !(0..16).contains(&mask.imm())) {
        return Err("the masks of rows and banks have four bits");
    }
    let mut words = Regs::new();
    for (old, new) in b.words(op.reg(0)).into_iter().zip(b.words(op.reg(1))) {
        (uses[0], uses[1]) = (old.into(), new.into());
        words.push(b.legal(&Op::new(op.opcode, Type::I32, &uses)).0);
    }
    Ok(b.value_from(op.ty, &words).into())
}

pub fn matrix_product(
    b: &mut Lowering<'_>,
    op: &Op<'_>,
    processor: &Processor,
    wave: WaveSize,
) -> Outcome<Results> {
    if processor.generation != Generation::Gfx11 {
        return Err("products of matrices are selected only on gfx11");
    }
    let (member, mut arguments) = (op.uses[0], Arguments::of(op));
    let matrix = MATRICES.get(member.imm() as usize).ok_or(WRONG_ARGUMENTS)?;
    let sum_words = 256 / wave.lanes() as usize;
    let (mut uses, mut modifiers, mut clamp) = (Vec::new(), [OP_SEL_HI; 3], 0);
    for modifier in &mut modifiers[..2] {
        if matrix.flags == MatrixFlags::Integer {
            *modifier |= NEG * (arguments.constant(b)? & 1);
        }
        uses.push(Operand::Reg(arguments.words(b, matrix.words)?));
    }
    uses.push(arguments.words(b, sum_words)?.into());
    match matrix.flags {
        MatrixFlags::None => {}
        MatrixFlags::Half => modifiers[2] |= OP_SEL * (arguments.constant(b)? & 1),
        MatrixFlags::Integer => clamp = arguments.constant(b)? & 1,
    }
    arguments.end()?;
    if op.ty.bits() as usize != 32 * sum_words {
        return Err("its result does not suit the size of the wave");
    }
    uses.push(member);
    uses.extend(modifiers.into_iter().chain([clamp]).map(Operand::Imm));
    let sum = b.legal(&Op::new(G_AMDGPU_WMMA, tuple(sum_words), &uses)).0;
    let words = spread(b, sum);
    Ok(b.value_from(op.ty, &words).into())
}
