//! Dead-code removal.

use crate::ir::{Block, Body, Inst, SideTable, op};

/// Removes the instructions that no effect depends on, cycles of phis among them.
#[derive(Default)]
pub struct DeadCode {
    live: SideTable<Inst, bool>,
    pending: Vec<Inst>,
    /// The blocks that may have something to remove.
    suspects: Vec<Block>,
}

impl DeadCode {
    pub fn run(&mut self, body: &mut Body) {
        self.live.reset(body.inst_count(), false);
        self.suspects.clear();
        for block in body.blocks().rev() {
            if !self.mark(body, block) {
                self.suspects.push(block);
            }
        }
        for &block in &self.suspects {
            body.insts_mut(block).retain(|&inst| self.live[inst]);
        }
    }

    /// Marks what the live instructions of `block` use, and says whether all of them are live.
    fn mark(&mut self, body: &Body, block: Block) -> bool {
        let mut are_all_live = true;
        // Backwards, users come before definitions, unless a value comes round a back edge.
        for &inst in body.insts(block).iter().rev() {
            if !self.live[inst] {
                if !body.has_effects(inst) {
                    are_all_live = false;
                    continue;
                }
                self.live[inst] = true;
            }
            if body.opcode(inst) == op::PHI && body.phi_inputs(inst).any(|it| it.1 >= block) {
                self.mark_all_behind(body, inst);
            } else {
                body.used_regs(inst).for_each(|reg| self.live[body.def(reg)] = true);
            }
        }
        are_all_live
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
