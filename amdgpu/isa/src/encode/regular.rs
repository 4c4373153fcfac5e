//! A short way for the commonest instructions: those of an ALU with one result, no modifiers, and each
//! source in the field of its number. Whatever it does not know is left to the general encoder.

use crate::layout::{Field, Layouts, Variant};
use crate::site::{FIRST_VGPR_CODE, HIGH_HALF, LITERAL_CODE};
use crate::*;

/// Appends the bytes of `instruction`, or nothing.
#[inline]
pub(super) fn encode(
    processor: &Processor,
    instruction: &Instruction,
    code: &mut Vec<u8>,
) -> Option<()> {
    let Instruction { opcode, encoding, defs, srcs, modifiers, extension } = instruction;
    let (result_field, is_short_vector) = match encoding {
        Encoding::Sop1 | Encoding::Sop2 => (Field::Sdst, false),
        Encoding::Vop1 | Encoding::Vop2 => (Field::Vdst, true),
        Encoding::Vop3 => (Field::Vdst, false),
        _ => return None,
    };
    let (info, layouts) = (opcode.info(), Layouts::of(processor));
    let ([result], Extension::None, Operand::None) = (&*info.defs, extension, defs[1]) else {
        return None;
    };
    let edition =
        info.edition(processor).filter(|it| it.encoding == *encoding && modifiers.is_empty())?;
    let layout = Layouts::find(processor, *encoding, Variant::Plain)?;
    let mut literal = None;
    let mut bits = layout.fixed_bits as u64 | layout.shifted(Field::Op, edition.number.into());
    bits |= layout.shifted(
        result_field,
        operand_code(layouts, &mut literal, result, &defs[0])? % FIRST_VGPR_CODE,
    );
    for (index, field) in [Field::Src0, Field::Src1, Field::Src2].into_iter().enumerate() {
        let code = match (info.srcs.get(index), &srcs[index]) {
            (None, Operand::None) => continue,
            (slot, operand) => operand_code(layouts, &mut literal, slot?, operand)?,
        };
        // A short encoding's second source is the number of a VGPR.
        let code = match is_short_vector && index != 0 {
            true => code.checked_sub(FIRST_VGPR_CODE)?,
            false => code,
        };
        bits |= layout.shifted(field, code);
    }
    if srcs[3] != Operand::None
        || literal.is_some() && !layouts.allows_literal(layout, edition.traits)
    {
        return None;
    }
    match layout.bytes {
        4 => code.extend_from_slice(&(bits as u32).to_le_bytes()),
        _ => code.extend_from_slice(&bits.to_le_bytes()),
    }
    if let Some(literal) = literal {
        code.extend_from_slice(&literal.to_le_bytes());
    }
    Some(())
}

#[inline(always)]
fn operand_code(
    layouts: &Layouts,
    literal: &mut Option<u32>,
    slot: &Slot,
    operand: &Operand,
) -> Option<u32> {
    let (code, dwords) = match *operand {
        // From there on, a number may mean a high half.
        Operand::Vgpr { index: index @ ..HIGH_HALF, dwords } => {
            (FIRST_VGPR_CODE + u32::from(index), dwords)
        }
        Operand::Sgpr { index: index @ ..sgpr::FLAT_SCRATCH, dwords } => (index.into(), dwords),
        Operand::Literal(value) if *literal.get_or_insert(value) == value => (LITERAL_CODE, 0),
        Operand::Int(_) | Operand::Float(_) => (layouts.code(*operand)?, 0),
        _ => return None,
    };
    let is_regular =
        !matches!(slot.kind, SlotKind::Tied | SlotKind::Literal) && slot.ty != ValueType::Mask;
    let fits = dwords == 0 || dwords == slot.ty.dwords(WaveSize::Wave32);
    (is_regular && fits && layouts.admits(*slot, *operand)).then_some(code)
}
