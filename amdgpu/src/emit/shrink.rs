//! Chooses the shortest encoding of an instruction, as LLVM's `SIShrinkInstructions` does.

use super::code::{instruction, vcc};
use gisel_amdgpu_isa::{
    Encoding, Extension, Features, Instruction, Operand, Processor, Slot, Traits, ValueType,
    WaveSize,
};

#[inline]
pub fn shrink(long: &mut Instruction, processor: &Processor, wave: WaveSize) {
    let may_shrink = long.encoding == Encoding::Vop3 || has_literal_in_src0_or_src1(long);
    if may_shrink && matches!(long.extension, Extension::None) {
        if long.modifiers.is_empty() {
            shorten(long, processor, wave)
        } else {
            drop_nan_modifiers(long)
        }
    }
}

/// Assembly has no syntax for a 64-bit NaN inside modifiers. They change only its sign, which no
/// result shows.
fn drop_nan_modifiers(long: &mut Instruction) {
    for (index, source) in long.srcs.iter().enumerate() {
        if let &Operand::Literal(high) = source
            && f64::from_bits(u64::from(high) << 32).is_nan()
            && long.opcode.info().srcs[index].ty == ValueType::F64
        {
            long.modifiers.neg &= !(1 << index);
            long.modifiers.abs &= !(1 << index);
        }
    }
}

fn shorten(long: &mut Instruction, processor: &Processor, wave: WaveSize) {
    if long.encoding == Encoding::Vop3 && multiply_add(long, processor).is_none() {
        to_e32(long, processor, wave);
    }
    if has_literal_in_src0_or_src1(long)
        && let Some(short) = to_sopk(long, processor).or_else(|| reversed_constant(long))
    {
        *long = short;
    }
}

#[inline]
fn has_literal_in_src0_or_src1(instruction: &Instruction) -> bool {
    is_literal(&instruction.srcs[0]) || is_literal(&instruction.srcs[1])
}

#[inline]
fn is_literal(operand: &Operand) -> bool {
    matches!(operand, Operand::Literal(_))
}

fn is_vgpr(operand: &Operand) -> bool {
    matches!(operand, Operand::Vgpr { .. })
}

fn multiply_add(long: &mut Instruction, processor: &Processor) -> Option<()> {
    let in_place = long.opcode.mac()?;
    let [mut a, mut b, c, _] = long.srcs;
    if is_vgpr(&a) && !is_vgpr(&b) {
        (a, b) = (b, a);
    }
    let (opcode, a, b) = match () {
        () if !is_vgpr(&b) => return None,
        () if c == long.defs[0] => (in_place, a, b),
        () if is_literal(&c) => (long.opcode.madak()?, a, b),
        () if is_literal(&a) && is_vgpr(&c) => (long.opcode.madmk()?, b, a),
        () => return None,
    };
    opcode.info().edition(processor)?;
    (long.opcode, long.encoding, long.srcs[0], long.srcs[1]) = (opcode, Encoding::Vop2, a, b);
    Some(())
}

/// A short encoding has VCC for its masks, and a VGPR for its second source.
fn to_e32(long: &mut Instruction, processor: &Processor, wave: WaveSize) -> Option<()> {
    let (info, mut opcode) = (long.opcode.info(), long.opcode);
    let mut edition = info.edition(processor).filter(|it| it.encoding != Encoding::Vop3)?;
    let commutes = info.srcs.len() > 1 && !is_vgpr(&long.srcs[1]);
    if commutes {
        opcode = opcode.commuted().filter(|_| is_vgpr(&long.srcs[0]))?;
        edition = opcode.info().edition(processor)?;
    }
    let mask = if edition.traits.contains(Traits::EXEC_ONLY) { long.defs[0] } else { vcc(wave) };
    let is_mask = |place: Option<u8>, operands: &[Operand]| {
        place.is_none_or(|at| operands[usize::from(at)] == mask)
    };
    if !is_mask(info.masks[0], &long.defs) || !is_mask(info.masks[1], &long.srcs) {
        return None;
    }
    // The top bit of a 16-bit operand's number would choose a half.
    if info.has_halves && processor.has(Features::TRUE16) {
        let is_too_high = |(slot, operand): (&Slot, &Operand)| {
            slot.ty.bits() == 16 && matches!(operand, Operand::Vgpr { index: 128.., .. })
        };
        if info.defs.iter().zip(&long.defs).any(is_too_high)
            || info.srcs.iter().zip(&long.srcs).any(is_too_high)
        {
            return None;
        }
    }
    if commutes {
        long.srcs.swap(0, 1);
    }
    (long.opcode, long.encoding) = (opcode, edition.encoding);
    Some(())
}

fn to_sopk(long: &Instruction, processor: &Processor) -> Option<Instruction> {
    let opcode = long.opcode.sopk()?;
    let info = opcode.info();
    let (other, value) = match long.srcs {
        [other, Operand::Literal(value), ..] => (other, value),
        [Operand::Literal(value), other, ..] if !info.defs.is_empty() => (other, value),
        _ => return None,
    };
    let field = Operand::Immediate(match info.srcs.last()?.ty.is_signed() {
        true => i16::try_from(value as i32).ok()?.into(),
        false => u16::try_from(value).ok()?.into(),
    });
    info.edition(processor)?;
    let srcs = match (other, long.defs[0]) {
        (Operand::None, _) => [field, other],
        (Operand::Sgpr { .. }, result) if result == other || result == Operand::None => {
            [other, field]
        }
        _ => return None,
    };
    Some(instruction(opcode, Encoding::Sopk, &long.defs, &srcs))
}

/// A constant such as the sign bit is an inline one with its bits reversed.
fn reversed_constant(long: &Instruction) -> Option<Instruction> {
    let (Some(opcode), Operand::Literal(value)) = (long.opcode.brev(), long.srcs[0]) else {
        return None;
    };
    let reversed = i8::try_from(value.reverse_bits() as i32).ok();
    let reversed = Operand::Int(reversed.filter(|value| (-16..=64).contains(value))?);
    Some(instruction(opcode, long.encoding, &long.defs, &[reversed]))
}
