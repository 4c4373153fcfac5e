//! The hazards of gfx6 and gfx7 that last until a wait.

use super::Found;
use super::facts::{immediate, is_vmem, writes};
use super::sequences::found;
use crate::step::Step;
use gisel_amdgpu_isa::{Class, Generation, Instruction, Opcode, Operand, Traits, WaitCounts, sgpr};
use std::collections::VecDeque;

fn counts(step: &Step) -> WaitCounts {
    match step.instruction.opcode {
        Opcode::SWaitcnt => WaitCounts::decode(Generation::Gfx6, immediate(step) as u16),
        _ => WaitCounts::none(Generation::Gfx6),
    }
}

/// The data and the address of each store that `expcnt` may still count, the latest first.
#[derive(Clone, Default)]
pub struct StoreData(VecDeque<(Operand, u32)>);

impl StoreData {
    pub fn advance(&mut self, step: &Step, address: u32) -> Result<(), Found> {
        // The wave stalls while the counter is full, so it never holds more than its greatest count.
        self.0.truncate(counts(step).exp.into());
        if let Some(later) = self.0.iter().position(|&(data, _)| writes(step, data)) {
            let name = "the data of a store is overwritten before the store has read it";
            return found(name, self.0[later].1, &format!("a wait for expcnt({later})"));
        }
        if is_vmem(step) && step.instruction.opcode.info().traits.contains(Traits::STORES) {
            self.0.push_front((step.instruction.srcs[Instruction::DATA], address));
        }
        Ok(())
    }
}

/// A scalar load may change VCCZ at any time until it is waited for, and only a write of VCC mends it.
#[derive(Clone, Default)]
pub struct Vccz {
    is_loading: bool,
    /// The address of the latest load since VCCZ was last right.
    spoiler: Option<u32>,
}

impl Vccz {
    pub fn advance(&mut self, step: &Step, address: u32) -> Result<(), Found> {
        let writes_vcc = [0, 1].iter().all(|half| step.writes.contains(&(sgpr::VCC + half).into()));
        match (step.instruction.opcode, self.spoiler) {
            _ if step.class == Class::Smem => {
                (self.is_loading, self.spoiler) = (true, Some(address))
            }
            (Opcode::SCbranchVccz | Opcode::SCbranchVccnz, Some(earlier)) => {
                let name = "a branch reads VCCZ, which a scalar load may have changed";
                return found(name, earlier, "a wait for lgkmcnt(0), then `s_mov_b64 vcc, vcc`");
            }
            _ if counts(step).lgkm == 0 => self.is_loading = false,
            _ if writes_vcc && !self.is_loading => self.spoiler = None,
            _ => {}
        }
        Ok(())
    }
}
