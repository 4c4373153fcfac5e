//! The instructions that rearrange matrices across lanes: transposing loads, and swaps of rows.

use super::{Machine, not_modelled};
use crate::bits::{Bits, low_bits, ones, packed_field};
use crate::error::{Outcome, in_lane};
use crate::registers::{dwords, registers};
use crate::step::Step;
use crate::wave::Wave;
use gisel_amdgpu_isa::{Access, Class, Instruction, Opcode};

/// The width of the elements, if it is a transposing load.
pub fn element_bits(step: &Step) -> Option<u32> {
    use Opcode::*;
    match step.instruction.opcode {
        DsReadB64TrB4 => Some(4),
        DsReadB96TrB6 => Some(6),
        DsReadB64TrB8 | GlobalLoadTrB64 => Some(8),
        DsReadB64TrB16 | GlobalLoadTrB128 => Some(16),
        _ => None,
    }
}

impl Machine<'_> {
    pub(super) fn load_transposed(
        &mut self,
        wave: &mut Wave,
        step: &Step,
        access: Access,
        width: u32,
        active: u64,
    ) -> Outcome {
        let (instruction, is_lds) = (&step.instruction, step.class == Class::Lds);
        if active != low_bits(wave.lanes()) {
            return not_modelled("a transposing load with inactive lanes");
        }
        // From global memory, 32 lanes load whatever the size of the wave.
        let mut loaded = vec![[Bits::ZERO; 4]; if is_lds { 64 } else { 32 }];
        for (lane, words) in (0..).zip(&mut loaded) {
            let target = in_lane(lane, self.target(wave, instruction, access, lane, false))?;
            let words = &mut words[..usize::from(access.bytes / 4)];
            in_lane(lane, self.transfer(wave, instruction, access, (lane, 0), target, words))?;
        }
        let (result, count) = (instruction.defs[0], 8 * u32::from(access.bytes) / width);
        for lane in ones(active) {
            let mut words = [Bits::ZERO; 5];
            for index in 0..32 * u32::from(dwords(result)) / width {
                let from = match is_lds {
                    true => (lane & !15) + (16 * index + lane % 16) / count,
                    false => (lane & 24) + 4 * (lane / 32) + index,
                };
                let word = |at: u8| loaded[from as usize][usize::from(at)];
                let element =
                    packed_field(word, lane % count * width, width) << (index * width % 32);
                let at = (index * width / 32) as usize;
                (words[at], words[at + 1]) = (words[at] | element.zext(32), element >> 32);
            }
            (0..dwords(result))
                .zip(words)
                .for_each(|(at, it)| wave.set_dword(result, at, lane, it));
        }
        if let [Some(queue), _] = self.queues(step, is_lds) {
            wave.scoreboard.issue(queue, wave.current, registers(result));
        }
        Ok(())
    }
}

/// The odd rows of the first operand change places with the even rows of the second.
pub fn swap_rows(wave: &mut Wave, instruction: &Instruction, active: u64) {
    let row = if instruction.opcode == Opcode::VPermlane16SwapB32 { 16 } else { 32 };
    let [fetch_inactive, bound_ctrl] = [1, 2].map(|bit| instruction.modifiers.op_sel & bit != 0);
    let [first, second] = instruction.defs;
    let received = |lane: u32| {
        let (to, from) = if lane & row != 0 { (first, second) } else { (second, first) };
        match fetch_inactive || active >> (lane ^ row) & 1 != 0 {
            true => Some((to, lane, wave.dword(from, 0, lane ^ row))),
            false => bound_ctrl.then_some((to, lane, Bits::ZERO)),
        }
    };
    let results: Vec<_> = ones(active).filter_map(received).collect();
    results.into_iter().for_each(|(to, lane, bits)| wave.write(to, lane, bits));
}
