//! The conversions of narrow floats that scale, round stochastically, or have several results.

use crate::alu::fp8::{Tiny, fraction_of};
use crate::alu::next_random;
use crate::bits::{Bits, ones, packed_field};
use crate::float::{Format, Mode, power_of_two, scale_of};
use crate::registers::dwords;
use crate::wave::Wave;
use gisel_amdgpu_isa::{
    Conversion, Extension, Instruction, Modifiers, Processor, SdwaSel, SlotKind,
};

pub fn execute(
    it: Conversion,
    wave: &mut Wave,
    instruction: &Instruction,
    active: u64,
    processor: &Processor,
) {
    let (width, op_sel) = (it.to.bits(), u32::from(instruction.modifiers.op_sel));
    let first = match width * it.count {
        8 => 8 * (op_sel >> 2),
        16 if op_sel & u32::from(Modifiers::OP_SEL_DST) != 0 => 16,
        _ => 0,
    };
    let result = instruction.defs[0];
    for lane in ones(active) {
        let mut words: Vec<_> =
            (0..dwords(result)).map(|at| wave.dword(result, at, lane)).collect();
        for (index, bits) in (0..).zip(elements(it, wave, instruction, lane, processor)) {
            let (word, low) = ((first + index * width) as usize / 32, (first + index * width) % 32);
            let fitting = width.min(32 - low);
            words[word] = words[word].with_field(low, fitting, bits);
            if fitting < width {
                words[word + 1] = words[word + 1].with_field(0, width - fitting, bits >> fitting);
            }
        }
        (0..).zip(words).for_each(|(at, word)| wave.set_dword(result, at, lane, word));
    }
}

/// The converted elements of one lane.
fn elements(
    it: Conversion,
    wave: &Wave,
    instruction: &Instruction,
    lane: u32,
    processor: &Processor,
) -> Vec<Bits> {
    let slots = instruction.opcode.info().srcs;
    let read = |index: usize| wave.read(instruction.srcs[index], slots[index].ty, lane);
    let given = slots.iter().filter(|slot| slot.kind != SlotKind::Tied).count();
    let data = given - usize::from(it.is_stochastic) - usize::from(it.is_scaled);
    let mut seed = if it.is_stochastic { read(data) } else { Bits::ZERO };
    let exponent = if it.is_scaled { read(given - 1).field(23, 8) } else { Bits::of(127) };
    let (width, first) = (it.from.bits(), first_source_bit(it, instruction));
    let element = |index: u32| {
        // Two sources take turns.
        let (source, index) = (index as usize % data, index / data as u32);
        let word = |at: u8| match dwords(instruction.srcs[source]) {
            2.. => wave.dword(instruction.srcs[source], at, lane),
            _ => read(source),
        };
        let has = |mask: u8| u64::from(mask >> source & 1) << (width - 1);
        let Modifiers { abs, neg, .. } = instruction.modifiers;
        let bits = packed_field(word, first + index * width, width);
        let bits = (bits & Bits::of(!has(abs))) ^ Bits::of(has(neg));
        let converted = Bits::whole([bits, exponent, seed], |[bits, exponent, seed]| {
            let seed = it.is_stochastic.then_some(seed as u32);
            convert(it, bits, scale_of(exponent as u8), seed, wave.mode, processor)
        });
        seed = next_random(seed);
        converted
    };
    (0..it.count).map(element).collect()
}

/// Where the elements begin in a source of which they are only a part.
fn first_source_bit(it: Conversion, instruction: &Instruction) -> u32 {
    let op_sel = u32::from(instruction.modifiers.op_sel);
    match (instruction.extension, it.from.bits() * it.count) {
        (Extension::Sdwa(sdwa), _) if sdwa.src_sel[0] == SdwaSel::Word1 => 16,
        (_, 8) => 8 * (op_sel & 3),
        (_, 16) => 16 * (op_sel & 1),
        _ => 0,
    }
}

fn convert(
    it: Conversion,
    bits: u64,
    scale: f64,
    seed: Option<u32>,
    mode: Mode,
    processor: &Processor,
) -> u64 {
    let value = match Format::of_element(it.from) {
        Some(format) => format.value(bits) / scale,
        None => Tiny::new(it.from, processor).value(bits as u8) * scale,
    };
    let Some(format) = Format::of_element(it.to) else {
        return Tiny::new(it.to, processor).bits(value, seed, mode).into();
    };
    let value = seed.filter(|_| value.is_finite()).map_or(value, |seed| {
        let exponent = format.exponent(value).max(1) - format.bias();
        let unit = power_of_two(exponent - format.fraction_bits() as i32);
        ((value.abs() / unit + fraction_of(seed)).floor() * unit).copysign(value)
    });
    Mode(Mode::DEFAULT.0 | mode.0 & Mode::FP16_OVFL).arithmetic(format).result(value)
}
