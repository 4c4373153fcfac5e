//! Dead-code removal.

use crate::ir::{Body, Inst, SideTable};

/// Removes the instructions that no effect depends on, cycles of phis among them.
#[derive(Default)]
pub struct DeadCode {
    live: SideTable<Inst, bool>,
    pending: Vec<Inst>,
}

impl DeadCode {
    pub fn run(&mut self, body: &mut Body) {
        self.live.reset(body.inst_count(), false);
        for block in body.blocks() {
            for &inst in body.insts(block) {
                if body.has_effects(inst) {
                    self.live[inst] = true;
                    self.pending.push(inst);
                }
            }
        }
        while let Some(inst) = self.pending.pop() {
            for reg in body.used_regs(inst) {
                let def = body.def(reg);
                if !std::mem::replace(&mut self.live[def], true) {
                    self.pending.push(def);
                }
            }
        }
        for block in body.blocks() {
            body.insts_mut(block).retain(|&inst| self.live[inst]);
        }
    }
}
