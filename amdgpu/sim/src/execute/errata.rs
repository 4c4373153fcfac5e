//! The errata that depend on the value of an address, and so show only in a launch.

use super::Machine;
use super::address::{Place, Target};
use crate::error::{FaultKind, Outcome, stop};
use crate::hazards::is_rdna1;
use crate::wave::Wave;
use gisel_amdgpu_isa::{Encoding, Generation, Instruction, ValueType};

impl Machine<'_> {
    /// `target` is one address of `lane`, so a DS instruction with two is judged by each.
    pub(super) fn check_address_errata(
        &self,
        wave: &Wave,
        instruction: &Instruction,
        target: &Target,
        lane: u32,
    ) -> Outcome {
        if !matches!(instruction.encoding, Encoding::Ds | Encoding::Flat) {
            return Ok(());
        }
        let processor = self.code.processor;
        let address = match target.place {
            Place::Global(address) => address,
            Place::Local(offset) | Place::Region(offset) => offset.into(),
            Place::Private(offset) => offset as u64,
        };
        if is_rdna1(processor)
            && wave.allocation.is_in_wgp
            && target.size > 4
            && !address.is_multiple_of(target.size.next_power_of_two() as u64)
        {
            let detail = "in WGP mode, a local or flat access of several words must be aligned to \
                          its size (LLVM)";
            return stop(FaultKind::Hazard, detail);
        }
        if processor.generation == Generation::Gfx6 {
            let base = wave.read(instruction.srcs[Instruction::ADDRESS], ValueType::U32, lane);
            if base.value >> 31 != 0 {
                let detail = "gfx6 takes a negative local address as out of range, whatever its \
                              offset (LLVM)";
                return stop(FaultKind::Hazard, detail);
            }
        }
        Ok(())
    }
}
