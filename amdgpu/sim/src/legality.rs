//! Rules on operands that an instruction's encoding does not enforce.

use crate::registers::registers;
use gisel_amdgpu_isa::{
    Class, Encoding, Features, Generation, ImplicitReg, Instruction, Opcode, Operand, Processor,
    WaveSize, sgpr,
};

/// The first rule that an instruction breaks. `parts` is the instruction, or the two of a pair.
pub fn broken_rule(
    parts: &[Instruction],
    processor: &Processor,
    wave: WaveSize,
) -> Option<&'static str> {
    let first = &parts[0];
    let has_base = first.srcs[Instruction::BASE] != Operand::None;
    if processor.has(Features::NEGATIVE_SCRATCH_OFFSET_BUG)
        && first.encoding == Encoding::Scratch
        && has_base
        && first.memory().offset < 0
    {
        return Some("a scratch access with an SGPR faults on a negative offset on this processor");
    }
    let is_wide_mad = matches!(first.opcode, Opcode::VMadU64U32 | Opcode::VMadI64I32);
    let is_result = |register| registers(first.defs[0]).contains(&register);
    if is_wide_mad
        && processor.has(Features::MAD_INTRA_FORWARDING_BUG)
        && first.srcs[..2].iter().copied().flat_map(registers).any(is_result)
    {
        return Some("its result must not overlap a factor on this processor");
    }
    if !matches!(first.opcode.info().class, Class::Valu | Class::Trans) {
        return None;
    }
    if scalar_values(parts, wave) > scalar_limit(first.opcode, processor) {
        return Some("it reads more SGPRs and literals than the constant bus carries");
    }
    match parts {
        [_, _] if wave == WaveSize::Wave64 => Some("a pair of operations needs wave32"),
        [x, y] if banks_conflict(x, y, processor.generation) => {
            Some("both operations of the pair read one VGPR bank through one port")
        }
        _ => None,
    }
}

fn scalar_limit(opcode: Opcode, processor: &Processor) -> usize {
    match opcode {
        Opcode::VLshlrevB64 | Opcode::VLshrrevB64 | Opcode::VAshrrevI64 => 1,
        _ => processor.constant_bus_limit() as usize,
    }
}

/// How many different SGPRs and literals the operations read.
fn scalar_values(parts: &[Instruction], wave: WaveSize) -> usize {
    let mut values = Vec::new();
    for part in parts {
        let uses_vcc = part.opcode.info().implicit_uses.contains(&ImplicitReg::Vcc);
        let vcc =
            uses_vcc.then_some(Operand::Sgpr { index: sgpr::VCC, dwords: wave.mask_dwords() });
        for source in part.srcs.into_iter().chain(vcc) {
            let counts = match source {
                Operand::Sgpr { index: sgpr::M0, .. } => part.opcode != Opcode::VWritelaneB32,
                Operand::Sgpr { index, .. } => index != sgpr::NULL,
                _ => matches!(source, Operand::Literal(_)),
            };
            if counts && !values.contains(&source) {
                values.push(source);
            }
        }
    }
    values.len()
}

/// Each source has a port of its own, which reads one of four banks; the third, one of two.
fn banks_conflict(x: &Instruction, y: &Instruction, generation: Generation) -> bool {
    let gfx12 = generation >= Generation::Gfx12;
    if gfx12 && x.opcode == Opcode::VMovB32 && y.opcode == Opcode::VMovB32 {
        return false;
    }
    x.srcs.into_iter().zip(y.srcs).zip([4, 4, 2]).any(|(sources, banks)| match sources {
        (Operand::Vgpr { index: first, .. }, Operand::Vgpr { index: second, .. }) => {
            first % banks == second % banks && !(gfx12 && first == second)
        }
        _ => false,
    })
}
