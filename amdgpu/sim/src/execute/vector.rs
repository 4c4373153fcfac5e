//! Vector ALU instructions: source selection, modifiers, packed halves and result placement.

use super::{Machine, lanes};
use crate::alu::{Inputs, Meaning, half_of, vector};
use crate::bits::{Bits, ones};
use crate::step::Step;
use crate::wave::Wave;
use gisel_amdgpu_isa::{
    Class, Encoding, Extension, Features, Generation, ImplicitReg, Instruction, Modifiers, Opcode,
    Operand, Processor, SdwaSel, SdwaUnused, ValueType, sgpr,
};

/// The part of an operand that is used.
#[derive(Clone, Copy)]
enum Selection {
    Field {
        low: u32,
        width: u32,
        signed: bool,
    },
    /// Where each half of a packed value begins, and how wide they are.
    Halves([u32; 2], u32),
    /// The lane's bit of a mask.
    LaneBit,
}

#[derive(Clone, Copy)]
struct Source {
    operand: Operand,
    ty: ValueType,
    selection: Selection,
    /// The sign bits that `abs` clears, and those that `neg` then flips.
    abs: u64,
    neg: u64,
}

/// Where a result goes in its VGPR, and what happens to the other bits.
#[derive(Clone, Copy)]
enum Placement {
    Whole,
    Field {
        low: u32,
        width: u32,
        rest: SdwaUnused,
    },
    /// The result is one bit of a lane mask.
    LaneBit,
    Scc,
}

/// One vector operation, with its encoding's variations resolved.
pub struct Operation {
    opcode: Opcode,
    meaning: Meaning,
    sources: [Source; 3],
    result: ValueType,
    placement: Placement,
    defs: [Operand; 2],
    modifiers: Modifiers,
    table: u8,
    reads_vcc: bool,
    writes_exec: bool,
    /// It runs once, whatever EXEC holds.
    is_scalar: bool,
}

pub struct LaneResult {
    operation: usize,
    lane: u32,
    bits: Bits,
}

fn sdwa_field(selection: SdwaSel) -> (u32, u32) {
    [(0, 8), (8, 8), (16, 8), (24, 8), (0, 16), (16, 16), (0, 32)][selection as usize]
}

impl Source {
    fn new(instruction: &Instruction, index: usize) -> Source {
        let modifiers = instruction.modifiers;
        let has = |mask: u8| u32::from(mask >> index & 1);
        let slots = instruction.opcode.info().srcs;
        let mut ty = slots.get(index).map_or(ValueType::B32, |slot| slot.ty);
        let vop3p = instruction.encoding == Encoding::Vop3p;
        // Only the `mix` instructions have unpacked halves in this encoding.
        if vop3p && ty == ValueType::F16 && has(modifiers.op_sel_hi) == 0 {
            ty = ValueType::F32;
        }
        let reads_high_half = instruction.opcode == Opcode::SCvtHiF32F16 && index == 0;
        if reads_high_half {
            ty = ValueType::F16;
        }
        let half = ty.bits() / 2;
        let selection = match instruction.extension {
            _ if reads_high_half => Selection::Field { low: 16, width: 16, signed: false },
            _ if ty == ValueType::V2B32 => {
                Selection::Field { low: 32 * has(modifiers.op_sel), width: 32, signed: false }
            }
            _ if ty == ValueType::Mask => Selection::LaneBit,
            Extension::Sdwa(sdwa) if index < 2 => {
                let (low, width) = sdwa_field(sdwa.src_sel[index]);
                Selection::Field { low, width, signed: has(sdwa.sext) != 0 }
            }
            _ if vop3p && half_of(ty).is_some() => Selection::Halves(
                [half * has(modifiers.op_sel), half * has(modifiers.op_sel_hi)],
                half,
            ),
            _ => {
                let low = if ty.bits() == 16 { 16 * has(modifiers.op_sel) } else { 0 };
                Selection::Field { low, width: ty.bits(), signed: false }
            }
        };
        let sign = |mask, width: u32| u64::from(has(mask)) << (width - 1);
        let (abs, neg) = match selection {
            Selection::Halves(..) => {
                (0, sign(modifiers.neg, half) | sign(modifiers.neg_hi, 2 * half))
            }
            // In the integer dot products, `neg` says that the source is signed.
            _ if vop3p && !ty.is_float() => (0, 0),
            _ if half_of(ty).is_some() => {
                let both = |mask| sign(mask, 16) | sign(mask, 32);
                (both(modifiers.abs), both(modifiers.neg))
            }
            _ => (sign(modifiers.abs, ty.bits()), sign(modifiers.neg, ty.bits())),
        };
        Source { operand: instruction.srcs[index], ty, selection, abs, neg }
    }

    /// `raw` is the operand as some lane holds it.
    fn value(&self, raw: Bits, lane: u32) -> Bits {
        let selected = match self.selection {
            Selection::Field { low, width, signed } => (raw >> low).extend(width, signed),
            Selection::Halves([low, high], half) => {
                (raw >> low).with_field(half, half, raw >> high)
            }
            Selection::LaneBit => return raw.bit(lane),
        };
        let modified = (selected & Bits::of(!self.abs)) ^ Bits::of(self.neg);
        modified.extend(self.ty.bits(), self.ty.is_signed())
    }
}

/// Whether a 16-bit result leaves the other half of its register alone, rather than clearing it.
fn keeps_other_half(opcode: Opcode, processor: &Processor) -> bool {
    use Opcode::*;
    let shortest = opcode.info().edition(processor).map(|edition| edition.encoding);
    match (processor.generation, opcode) {
        (generation, _) if generation != Generation::Gfx9 => generation > Generation::Gfx9,
        (_, VMacF16 | VMadakF16 | VMadmkF16) => true,
        (_, VMadLegacyF16 | VMadLegacyU16 | VMadLegacyI16 | VFmaLegacyF16 | VDivFixupLegacyF16) => {
            false
        }
        _ => matches!(shortest, Some(Encoding::Vop3 | Encoding::Vop3p)),
    }
}

impl Operation {
    pub fn new(instruction: &Instruction, meaning: Meaning, processor: &Processor) -> Operation {
        let Instruction { opcode, defs, modifiers, .. } = *instruction;
        let info = opcode.info();
        let result = info.defs.first().map_or(ValueType::B32, |slot| slot.ty);
        let is_scalar = info.class == Class::Salu
            || info.class == Class::Trans && matches!(defs[0], Operand::Sgpr { .. });
        let placement = match instruction.extension {
            _ if info.defs.is_empty() => Placement::Scc,
            _ if is_scalar => Placement::Whole,
            _ if result == ValueType::Mask => Placement::LaneBit,
            Extension::Sdwa(sdwa) => {
                let (low, width) = sdwa_field(sdwa.dst_sel);
                Placement::Field { low, width, rest: sdwa.dst_unused }
            }
            _ if result.bits() == 16 && keeps_other_half(opcode, processor) => {
                let high = modifiers.op_sel & Modifiers::OP_SEL_DST != 0
                    || matches!(opcode, Opcode::VMadMixhiF16 | Opcode::VFmaMixhiF16);
                Placement::Field {
                    low: 16 * u32::from(high),
                    width: 16,
                    rest: SdwaUnused::Preserve,
                }
            }
            _ => Placement::Whole,
        };
        Operation {
            opcode,
            meaning,
            sources: [0, 1, 2].map(|index| Source::new(instruction, index)),
            result,
            placement,
            defs,
            modifiers,
            table: instruction.srcs[3].constant_bits(ValueType::B32).unwrap_or(0) as u8,
            reads_vcc: matches!(opcode, Opcode::VDivFmasF32 | Opcode::VDivFmasF64),
            writes_exec: info.implicit_defs.contains(&ImplicitReg::Exec),
            is_scalar,
        }
    }

    fn evaluate(&self, inputs: &Inputs) -> Bits {
        let Some(result) = half_of(self.result) else {
            return self.meaning.evaluate(inputs).zext(self.result.bits());
        };
        let width = result.bits();
        let [low, high] = [0, 1].map(|half| {
            let mut part = Inputs { result, ..*inputs };
            if half_of(inputs.types[0]).is_some() {
                part.types = inputs.types.map(|ty| half_of(ty).unwrap_or(ty));
                part.sources = [0, 1, 2].map(|index| {
                    let shifted = inputs.sources[index] >> (width * half as u32);
                    shifted.extend(width, part.types[index].is_signed())
                });
            } else {
                part.sources = [inputs.sources[half], Bits::ZERO, Bits::ZERO];
            }
            self.meaning.evaluate(&part).zext(width)
        });
        low | high << width
    }

    fn place(&self, wave: &mut Wave, lane: u32, bits: Bits) {
        match (self.placement, self.defs[0]) {
            (Placement::Field { low, width, rest }, Operand::Vgpr { index, .. }) => match rest {
                SdwaUnused::Preserve => wave.set_vgpr_field(index, lane, low, width, bits),
                _ => {
                    wave.set_vgpr(index, lane, bits.extend(width, rest == SdwaUnused::Sext) << low)
                }
            },
            (Placement::Scc, _) => wave.scc = bits,
            (_, destination) => wave.write(destination, lane, bits),
        }
    }
}

impl Machine<'_> {
    pub(super) fn vector(
        &mut self,
        wave: &mut Wave,
        step: &Step,
        operations: &[Operation],
        active: u64,
    ) {
        let active = if operations[0].is_scalar { 1 } else { active };
        // Inactive lanes give a zero to a mask. No instruction has more than one mask result.
        let mut mask = Bits::ZERO;
        self.results.clear();
        for (index, operation) in operations.iter().enumerate() {
            let sources = &operation.sources;
            let uniform = sources.each_ref().map(|source| match source.operand {
                Operand::Vgpr { .. } | Operand::Agpr { .. } => None,
                operand => Some(wave.read(operand, source.ty, 0)),
            });
            let vcc = if operation.reads_vcc { wave.mask(sgpr::VCC) } else { Bits::ZERO };
            let mut inputs = Inputs {
                sources: [Bits::ZERO; 3],
                table: operation.table,
                types: sources.each_ref().map(|source| source.ty),
                result: operation.result,
                modifiers: operation.modifiers,
                mode: wave.mode.on(self.code.processor),
                always_scales: !self.code.processor.has(Features::IEEE_MODE),
                lane: 0,
                vcc,
            };
            for lane in ones(active) {
                let read = |index: usize, from: u32| {
                    let Source { operand, ty, .. } = sources[index];
                    uniform[index].unwrap_or_else(|| wave.read(operand, ty, from))
                };
                let first = match lanes::dpp_source(step.instruction.extension, lane, active, wave)
                {
                    lanes::Fetch::Lane(from) => read(0, from),
                    lanes::Fetch::Zero => Bits::ZERO,
                    lanes::Fetch::Disabled => continue,
                };
                inputs.sources[0] = sources[0].value(first, lane);
                for index in [1, 2] {
                    if sources[index].operand != Operand::None {
                        inputs.sources[index] = sources[index].value(read(index, lane), lane);
                    }
                }
                (inputs.lane, inputs.vcc) = (lane, vcc.bit(lane));
                let bits = operation.evaluate(&inputs);
                match operation.placement {
                    Placement::LaneBit => mask = mask | bits << lane,
                    _ => self.results.push(LaneResult { operation: index, lane, bits }),
                }
                if operation.defs[1] != Operand::None {
                    let flag = vector::flag(operation.meaning, operation.opcode, &inputs);
                    mask = mask | flag.bit(0) << lane;
                }
            }
        }
        for result in &self.results {
            operations[result.operation].place(wave, result.lane, result.bits);
        }
        let first = &operations[0];
        let is_compare = matches!(first.placement, Placement::LaneBit);
        wave.write(first.defs[usize::from(!is_compare)], 0, mask);
        if first.writes_exec {
            wave.write(wave.mask_register(sgpr::EXEC), 0, mask);
        }
    }
}
