//! Loads straight to LDS. The data is written at once, but no wave may touch it until the loading
//! wave has waited for it.

use super::Machine;
use super::address::Place;
use crate::bits::{Bits, ones};
use crate::error::{FaultKind, Outcome, in_lane, stop};
use crate::memory::Writer;
use crate::step::Step;
use crate::waits::Queue;
use crate::wave::{State, Wave};
use gisel_amdgpu_isa::{Access, sgpr};

pub struct InFlight {
    wave: u32,
    ticket: u64,
    /// The address of the instruction.
    address: u32,
    /// Where lane 0 writes, how far apart the lanes are, and how much each writes.
    start: u32,
    stride: u32,
    size: u32,
    active: u64,
}

impl InFlight {
    pub fn has_arrived(&self, wave: &Wave) -> bool {
        wave.number == self.wave
            && (wave.state == State::Ended
                || wave.scoreboard.is_finished(Queue::VECTOR, self.ticket))
    }

    fn writes(&self, byte: u32) -> bool {
        let distance = byte.wrapping_sub(self.start);
        self.active.checked_shr(distance / self.stride).is_some_and(|lanes| lanes & 1 != 0)
            && distance % self.stride < self.size
    }
}

impl Machine<'_> {
    pub(super) fn load_to_lds(
        &mut self,
        wave: &mut Wave,
        step: &Step,
        access: Access,
        active: u64,
    ) -> Outcome {
        let instruction = &step.instruction;
        // The instruction's offset counts in both addresses.
        let base = self.require(wave.sgpr(sgpr::M0), "the address in LDS")? as u32;
        let start = base.wrapping_add_signed(instruction.memory().offset);
        let size = u32::from(access.bytes).max(4);
        let stride = size.next_power_of_two();
        for lane in ones(active) {
            let mut load = || {
                let target = self.target(wave, instruction, access, lane, false)?;
                let words = &mut [Bits::ZERO; 4][..size as usize / 4];
                self.transfer(wave, instruction, access, (lane, 0), target, words)?;
                words[0] = words[0].extend(8 * u32::from(access.bytes.min(4)), access.signed);
                let writer = Writer { address: wave.current, lane: lane as u8 };
                let place = Place::Local(start.wrapping_add(lane * stride));
                self.window(wave, place, lane)?.store(size as usize, words, writer)
            };
            in_lane(lane, load())?;
        }
        wave.scoreboard.issue(Queue::VECTOR, wave.current, 0..0);
        let (ticket, address) = (wave.scoreboard.latest(Queue::VECTOR), wave.current);
        self.lds_loads.push(InFlight {
            wave: wave.number,
            ticket,
            address,
            start,
            stride,
            size,
            active,
        });
        Ok(())
    }

    /// Checks that no load may still be writing these bytes of LDS.
    pub(super) fn check_lds_loads(&self, offset: u32, size: usize) -> Outcome {
        let overlaps = |load: &&InFlight| {
            let last = size as u32 - 1;
            (0..last).step_by(4).chain([last]).any(|byte| load.writes(offset.wrapping_add(byte)))
        };
        let Some(load) = self.lds_loads.iter().find(overlaps) else { return Ok(()) };
        let detail = format!(
            "LDS at {offset:#x} is used while `{}` at {:#x} may be outstanding in wave {}",
            self.code.text(self.image, load.address),
            load.address,
            load.wave,
        );
        stop(FaultKind::MissingWait, detail)
    }
}
