//! Sinks the users of masked loads below the masked loads that follow.
//!
//! The scheduler orders only within a block, so a user between two such loads would wait for the
//! first before the second is issued.

use super::Tuning;
use crate::analysis::cfg::Cfg;
use crate::analysis::cost::{is_pure, words};
use crate::ir::{Block, Body, Entity, Inst, Reg, SideTable, op};

/// The users get their turn once loads that are in flight take one in this many registers.
const SHARE: u32 = 3;

#[derive(Clone, Copy, PartialEq)]
enum State {
    Ready,
    Loading,
    /// Its definition is on its way down.
    Sinking,
}

#[derive(Default)]
pub(super) struct UserSinker {
    states: SideTable<Reg, State>,
    /// The registers that are not ready.
    marked: Vec<Reg>,
    sinking: Vec<Inst>,
    words: u32,
}

fn is_slow_load(body: &Body, inst: Inst, tuning: &dyn Tuning) -> bool {
    body.opcode(inst) == op::G_LOAD
        && body.mem(inst).is_some_and(|it| !tuning.has_low_latency(it.space))
}

impl UserSinker {
    pub fn run(&mut self, body: &mut Body, cfg: &Cfg, tuning: &dyn Tuning) -> bool {
        let masks_load = |body: &Body, head: usize| {
            cfg.is_triangle(Block::new(head))
                && body.insts(Block::new(head + 1)).iter().any(|&it| is_slow_load(body, it, tuning))
        };
        self.states.clear();
        let mut changed = false;
        for head in 0..body.block_count().saturating_sub(2) {
            let join = Block::new(head + 2);
            if self.marked.is_empty() && !(cfg.is_triangle(join) && masks_load(body, head)) {
                continue;
            }
            // While users are sinking, every other block is a side.
            if !cfg.is_triangle(Block::new(head)) {
                continue;
            }
            self.states.grow(body.reg_count(), State::Ready);
            let earlier = self.sinking.len();
            if masks_load(body, head + 2) && self.collect(body, join, tuning) {
                changed |= self.sinking.len() > earlier;
                let sinks = |reg| self.states[reg] == State::Sinking;
                body.retain(join, |body, inst| !body.defined_regs(inst).any(sinks));
                continue;
            }
            tracing::debug!(%join, count = earlier, "the users of masked loads come to rest");
            let phis = body.phis(join).len();
            body.insts_mut(join).splice(phis..phis, self.sinking.drain(..).take(earlier));
            self.marked.drain(..).for_each(|reg| self.states[reg] = State::Ready);
            self.words = 0;
        }
        changed
    }

    /// Adds the users in `block`. Returns whether all can pass the triangle that it heads.
    fn collect(&mut self, body: &Body, block: Block, tuning: &dyn Tuning) -> bool {
        let [side, join] = [1, 2].map(|step| Block::new(block.index() + step));
        for &inst in body.insts(block) {
            let reads = |state| body.used_regs(inst).any(|reg| self.states[reg] == state);
            let (reads_sinking, is_phi) = (reads(State::Sinking), body.opcode(inst) == op::PHI);
            let state = if is_pure(body, inst) && (reads_sinking || reads(State::Loading)) {
                self.sinking.push(inst);
                State::Sinking
            } else if reads_sinking {
                return false;
            } else if is_phi || is_slow_load(body, inst, tuning) {
                self.words += words(body, body.result(inst));
                State::Loading
            } else {
                continue;
            };
            for reg in body.defined_regs(inst) {
                self.states[reg] = state;
                self.marked.push(reg);
            }
        }
        let mut later = body.insts(side).iter().chain(body.phis(join));
        self.words <= tuning.registers() / SHARE
            && !later
                .any(|&inst| body.used_regs(inst).any(|reg| self.states[reg] == State::Sinking))
    }
}
