//! Formatted and typed buffer accesses, in the formats whose components are whole words.

use super::{Machine, not_modelled};
use crate::bits::{Bits, Holder, ones};
use crate::error::{Outcome, in_lane};
use crate::memory::Writer;
use crate::registers::registers;
use crate::step::Step;
use crate::wave::Wave;
use gisel_amdgpu_isa::{
    Access, Encoding, Instruction, MemoryOp, Opcode, RegisterPart, Traits, WordFormat,
};

/// What an opcode moves.
#[derive(Clone, Copy)]
pub struct Components {
    count: u8,
    /// Each takes half a register.
    is_d16: bool,
}

impl Components {
    pub fn of(opcode: Opcode) -> Option<Components> {
        let (kind, letters) = opcode.info().name.as_str().split_once("_format_")?;
        let components = Components { count: letters.len() as u8, is_d16: kind.ends_with("_d16") };
        (!kind.ends_with("_hi")).then_some(components)
    }
}

impl Machine<'_> {
    pub(super) fn access_formatted(
        &mut self,
        wave: &mut Wave,
        step: &Step,
        components: Components,
        active: u64,
    ) -> Outcome {
        let (instruction, processor) = (&step.instruction, self.code.processor);
        let format = if instruction.encoding == Encoding::Mtbuf {
            WordFormat::numbered(processor, instruction.memory().format)
        } else {
            let word = wave.dword(instruction.srcs[Instruction::BASE], 3, 0);
            WordFormat::of_descriptor(processor, self.require(word, "the buffer's format")? as u32)
        };
        let is_plain = |format: WordFormat| {
            format.components == components.count && (format.is_unsigned || !components.is_d16)
        };
        if !format.is_some_and(is_plain) {
            return not_modelled("formats that convert, fill or reorder components");
        }
        for lane in ones(active) {
            in_lane(lane, self.move_components(wave, instruction, components, lane))?;
        }
        if let [Some(queue), _] = self.queues(step, false) {
            wave.scoreboard.issue(queue, wave.current, registers(instruction.defs[0]));
        }
        Ok(())
    }

    fn move_components(
        &mut self,
        wave: &mut Wave,
        instruction: &Instruction,
        Components { count, is_d16 }: Components,
        lane: u32,
    ) -> Outcome {
        let (operation, part) = (MemoryOp::Load, RegisterPart::Whole);
        let access = Access { operation, bytes: 4 * count, signed: false, part, pair_stride: 0 };
        let target = self.target(wave, instruction, access, lane, false)?;
        // The range check takes the element as a whole.
        let is_inside = target.size == usize::from(access.bytes);
        let words = &mut [Bits::ZERO; 4][..count.into()];
        if instruction.opcode.info().traits.contains(Traits::STORES) {
            for (index, word) in (0..).zip(words.iter_mut()) {
                let register = |at| wave.dword(instruction.srcs[Instruction::DATA], at, lane);
                *word = match is_d16 {
                    true => register(index / 2).field(16 * u32::from(index % 2), 16),
                    false => register(index),
                };
            }
            if is_inside {
                let writer = Writer { address: wave.current, lane: lane as u8 };
                self.window(wave, target.place, lane)?.store(target.size, words, writer)?;
            }
            return Ok(());
        }
        if is_inside {
            self.transfer(wave, instruction, access, (lane, 0), target, words)?;
        }
        // The manuals do not say what becomes of a number that needs more than 16 bits.
        let unknown = Bits::FRESH.read_as(Holder::Hardware, wave.current);
        let half = |word: &Bits| (*word >> 16).nonzero().select(unknown, *word);
        for (index, held) in (0..).zip(words.chunks(if is_d16 { 2 } else { 1 })) {
            let bits = match is_d16 {
                true => half(&held[0]).with_field(16, 16, held.get(1).map_or(unknown, half)),
                false => held[0],
            };
            wave.set_dword(instruction.defs[0], index, lane, bits);
        }
        Ok(())
    }
}
