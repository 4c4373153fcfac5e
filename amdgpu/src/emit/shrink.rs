//! The shortest encoding of an instruction.

use super::code::{instruction, vcc};
use gisel_amdgpu_isa::{
    Condition, Encoding, Extension, Generation, Instruction, Opcode, Operand, Processor, Semantics,
    Slot, Traits, ValueType, WaveSize,
};

macro_rules! mirrored {
    ($opcode:expr; $($one:ident $other:ident,)*) => {
        match $opcode {
            $(Opcode::$one => Some(Opcode::$other), Opcode::$other => Some(Opcode::$one),)*
            _ => None,
        }
    };
}

/// The operation that gives the same result with the first two sources exchanged.
pub fn mirror(opcode: Opcode) -> Option<Opcode> {
    use Condition::*;
    let info = opcode.info();
    if info.traits.contains(Traits::COMMUTES) && info.semantics == Semantics::Other
        || matches!(info.semantics, Semantics::Compare(Eq | Lg | Neq | Nlg | Ordered | Unordered))
    {
        return Some(opcode);
    }
    mirrored! { opcode;
        VCmpLtF16 VCmpGtF16, VCmpLeF16 VCmpGeF16,
        VCmpLtF32 VCmpGtF32, VCmpLeF32 VCmpGeF32,
        VCmpLtF64 VCmpGtF64, VCmpLeF64 VCmpGeF64,
        VCmpLtI16 VCmpGtI16, VCmpLeI16 VCmpGeI16,
        VCmpLtU16 VCmpGtU16, VCmpLeU16 VCmpGeU16,
        VCmpLtI32 VCmpGtI32, VCmpLeI32 VCmpGeI32,
        VCmpLtU32 VCmpGtU32, VCmpLeU32 VCmpGeU32,
        VCmpLtI64 VCmpGtI64, VCmpLeI64 VCmpGeI64,
        VCmpLtU64 VCmpGtU64, VCmpLeU64 VCmpGeU64,
        VCmpNltF16 VCmpNgtF16, VCmpNleF16 VCmpNgeF16,
        VCmpNltF32 VCmpNgtF32, VCmpNleF32 VCmpNgeF32,
        VCmpNltF64 VCmpNgtF64, VCmpNleF64 VCmpNgeF64,
        VSubF16 VSubrevF16, VSubF32 VSubrevF32, VSubNcU32 VSubrevNcU32,
        VSubCoU32 VSubrevCoU32, VSubCoCiU32 VSubrevCoCiU32,
    }
}

/// The operation whose last source is a 16-bit field.
fn with_field(opcode: Opcode) -> Option<Opcode> {
    use Opcode::*;
    Some(match opcode {
        SMovB32 => SMovkI32,
        SAddI32 => SAddkI32,
        SMulI32 => SMulkI32,
        SCmpEqI32 => SCmpkEqI32,
        SCmpLgI32 => SCmpkLgI32,
        SCmpGtI32 => SCmpkGtI32,
        SCmpGeI32 => SCmpkGeI32,
        SCmpLtI32 => SCmpkLtI32,
        SCmpLeI32 => SCmpkLeI32,
        SCmpEqU32 => SCmpkEqU32,
        SCmpLgU32 => SCmpkLgU32,
        SCmpGtU32 => SCmpkGtU32,
        SCmpGeU32 => SCmpkGeU32,
        SCmpLtU32 => SCmpkLtU32,
        SCmpLeU32 => SCmpkLeU32,
        _ => return None,
    })
}

/// A multiply-add that accumulates in place, that has a literal addend, and a literal factor.
fn short_multiply_adds(opcode: Opcode) -> Option<[Opcode; 3]> {
    match opcode {
        Opcode::VFmaF32 => Some([Opcode::VFmacF32, Opcode::VFmaakF32, Opcode::VFmamkF32]),
        Opcode::VMadF32 => Some([Opcode::VMacF32, Opcode::VMadakF32, Opcode::VMadmkF32]),
        _ => None,
    }
}

#[inline]
pub fn shrink(long: &mut Instruction, processor: &Processor, wave: WaveSize) {
    let may_shrink = long.encoding == Encoding::Vop3 || has_early_literal(long);
    if may_shrink && matches!(long.extension, Extension::None) {
        if long.modifiers.is_empty() { shorten(long, processor, wave) } else { bare_nans(long) }
    }
}

/// Assembly cannot spell a 64-bit NaN with modifiers, and no operation tells of its sign.
fn bare_nans(long: &mut Instruction) {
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
        vector(long, processor, wave);
    }
    if has_early_literal(long)
        && let Some(short) = field_for_literal(long, processor).or_else(|| reversed_constant(long))
    {
        *long = short;
    }
}

#[inline]
fn has_early_literal(instruction: &Instruction) -> bool {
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
    let [in_place, literal_addend, literal_factor] = short_multiply_adds(long.opcode)?;
    let [mut a, mut b, c, _] = long.srcs;
    if is_vgpr(&a) && !is_vgpr(&b) {
        (a, b) = (b, a);
    }
    let (opcode, a, b) = match () {
        () if !is_vgpr(&b) => return None,
        () if c == long.defs[0] => (in_place, a, b),
        () if is_literal(&c) => (literal_addend, a, b),
        () if is_literal(&a) && is_vgpr(&c) => (literal_factor, b, a),
        () => return None,
    };
    opcode.info().edition(processor)?;
    (long.opcode, long.encoding, long.srcs[0], long.srcs[1]) = (opcode, Encoding::Vop2, a, b);
    Some(())
}

/// A short encoding has VCC for its masks, and a VGPR for its second source.
fn vector(long: &mut Instruction, processor: &Processor, wave: WaveSize) -> Option<()> {
    let (info, mut opcode) = (long.opcode.info(), long.opcode);
    let mut edition = info.edition(processor).filter(|it| it.encoding != Encoding::Vop3)?;
    let exchanges = info.srcs.len() > 1 && !is_vgpr(&long.srcs[1]);
    if exchanges {
        opcode = mirror(opcode).filter(|_| is_vgpr(&long.srcs[0]))?;
        edition = opcode.info().edition(processor)?;
    }
    let mask = if edition.traits.contains(Traits::EXEC_ONLY) { long.defs[0] } else { vcc(wave) };
    let is_mask = |place: Option<u8>, operands: &[Operand]| {
        place.is_none_or(|at| operands[usize::from(at)] == mask)
    };
    if !is_mask(info.masks[0], &long.defs) || !is_mask(info.masks[1], &long.srcs) {
        return None;
    }
    // From gfx11 on, the top bit of a 16-bit operand's number chooses a half.
    if info.has_halves && processor.generation >= Generation::Gfx11 {
        let is_too_high = |(slot, operand): (&Slot, &Operand)| {
            slot.ty.bits() == 16 && matches!(operand, Operand::Vgpr { index: 128.., .. })
        };
        if info.defs.iter().zip(&long.defs).any(is_too_high)
            || info.srcs.iter().zip(&long.srcs).any(is_too_high)
        {
            return None;
        }
    }
    if exchanges {
        long.srcs.swap(0, 1);
    }
    (long.opcode, long.encoding) = (opcode, edition.encoding);
    Some(())
}

fn field_for_literal(long: &Instruction, processor: &Processor) -> Option<Instruction> {
    let opcode = with_field(long.opcode)?;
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
    let (opcode, value) = match (long.opcode, long.srcs[0]) {
        (Opcode::SMovB32, Operand::Literal(value)) => (Opcode::SBrevB32, value),
        (Opcode::VMovB32, Operand::Literal(value)) => (Opcode::VBfrevB32, value),
        _ => return None,
    };
    let reversed = i8::try_from(value.reverse_bits() as i32).ok();
    let reversed = Operand::Int(reversed.filter(|value| (-16..=64).contains(value))?);
    Some(instruction(opcode, long.encoding, &long.defs, &[reversed]))
}
