//! Finds the selects that choose again what the phi after an `if` has already chosen.
//!
//! A pipelined loop's last trip ends so: `c ? (if c { x } else { y }) : y`.

use crate::analysis::Analyses;
use crate::ir::{Block, Body, Inst, Reg, op};
use crate::rewrite::Op;

/// A block that a branch reaches directly, or else through its other side.
#[derive(Clone, Copy)]
struct Join {
    block: Block,
    fork: Block,
    /// The value of the condition for which the branch comes directly.
    skips_if: bool,
}

/// A phi of a [`Join`], in the new code.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Choice {
    phi: Reg,
    condition: Reg,
    skips_if: bool,
    /// Its value when the branch comes directly.
    skipped: Reg,
}

/// Both lists are in order.
#[derive(Default)]
pub(super) struct Joins {
    joins: Vec<Join>,
    choices: Vec<Choice>,
}

impl Joins {
    pub fn begin(&mut self, old: &Body, analyses: &mut Analyses) {
        self.joins.clear();
        self.choices.clear();
        if old.block_count() < 3 {
            return;
        }
        let (cfg, dominators) = analyses.dominators(old);
        for block in cfg.blocks() {
            if let &[fork, last] = cfg.preds(block)
                && last < block
                && old.opcode(old.terminator(fork)) == op::G_BRCOND
                && let &[_, yes, no] = old.uses(old.terminator(fork))
            {
                let skips_if = yes.block() == block;
                let side = if skips_if { no.block() } else { yes.block() };
                if cfg.preds(side).len() == 1 && dominators.dominates(side, last) {
                    self.joins.push(Join { block, fork, skips_if });
                }
            }
        }
    }

    /// Takes in `phi`, the new counterpart of `old_phi`.
    pub fn note(
        &mut self,
        old: &Body,
        block: Block,
        old_phi: Inst,
        phi: Reg,
        mut new_value: impl FnMut(Reg) -> Reg,
    ) {
        let Ok(index) = self.joins.binary_search_by_key(&block, |it| it.block) else { return };
        let Join { fork, skips_if, .. } = self.joins[index];
        if let Some((skipped, _)) = old.phi_inputs(old_phi).find(|input| input.1 == fork) {
            let condition = new_value(old.uses(old.terminator(fork))[0].reg());
            self.choices.push(Choice { phi, condition, skips_if, skipped: new_value(skipped) });
        }
    }

    /// The phi that has the value of `op`, if that is such a select.
    #[inline]
    pub fn phi_for(&self, op: &Op<'_>) -> Option<Reg> {
        if op.opcode != op::G_SELECT || self.choices.is_empty() {
            return None;
        }
        let [condition, yes, no] = [0, 1, 2].map(|index| op.reg(index));
        let wanted = [(yes, false, no), (no, true, yes)].map(|(phi, skips_if, skipped)| Choice {
            phi,
            condition,
            skips_if,
            skipped,
        });
        let is_known = |wanted: &Choice| {
            let found = self.choices.binary_search_by_key(&wanted.phi, |it| it.phi);
            found.is_ok_and(|index| self.choices[index] == *wanted)
        };
        wanted.into_iter().find(is_known).map(|it| it.phi)
    }
}
