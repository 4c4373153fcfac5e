//! Dead-code removal.

use crate::ir::{Body, Inst, SideTable, op};

/// Removes the instructions that no effect depends on, cycles of phis among them.
#[derive(Default)]
pub struct DeadCode {
    live: SideTable<Inst, bool>,
    pending: Vec<Inst>,
}

impl DeadCode {
    pub fn run(&mut self, body: &mut Body) {
        self.live.reset(body.inst_count(), false);
        // Backwards, users come before definitions. Only a phi can name one that has been passed.
        for block in body.blocks().rev() {
            for &inst in body.insts(block).iter().rev() {
                if !self.live[inst] && !body.has_effects(inst) {
                    continue;
                }
                self.live[inst] = true;
                if body.opcode(inst) == op::PHI {
                    self.mark_all_behind(body, inst);
                } else {
                    body.used_regs(inst).for_each(|reg| self.live[body.def(reg)] = true);
                }
            }
        }
        for block in body.blocks() {
            body.insts_mut(block).retain(|&inst| self.live[inst]);
        }
    }

    /// Marks all that `phi` depends on. What is marked already has been walked, or will be.
    fn mark_all_behind(&mut self, body: &Body, phi: Inst) {
        self.pending.push(phi);
        while let Some(inst) = self.pending.pop() {
            for reg in body.used_regs(inst) {
                let def = body.def(reg);
                if !std::mem::replace(&mut self.live[def], true) {
                    self.pending.push(def);
                }
            }
        }
    }
}
