//! Restores SSA form after edges have been redirected through new blocks.

use crate::Result;
use crate::analysis::cfg::{Cfg, Dominators};
use crate::ir::{Block, Body, Inst, Operand, Reg, SideTable};
use crate::ssa::{SsaBuilder, Variable};

/// The position of what a block does last.
pub(super) const END: u32 = u32::MAX;

/// Where the new edges lead.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Rerouted {
    /// Only onwards, so no value has to live through a later iteration than before.
    #[default]
    Forwards,
    RoundNewCycles,
}

/// Needs each lane to pass the old blocks in the same order as before, and phis that still name
/// their old predecessors.
#[derive(Debug, Default)]
pub(super) struct SsaRepair {
    /// The caller may add variables of its own.
    pub ssa: SsaBuilder,
    rerouted: Rerouted,
    cfg: Cfg,
    dominators: Dominators,
    def_blocks: SideTable<Reg, Block>,
    variables: SideTable<Reg, Option<Variable>>,
    inputs: Vec<(Reg, Block)>,
}

impl SsaRepair {
    /// Computes the new CFG and its dominators. This comes before `finish`.
    pub fn compute_dominators(&mut self, body: &Body) {
        self.cfg.compute(body);
        self.dominators.compute(&self.cfg);
    }

    pub fn dominators(&self) -> &Dominators {
        &self.dominators
    }

    /// Rewrites each use that its definition no longer dominates. For an old edge, `last_on` gives
    /// the last block that its lanes pass before they meet others.
    pub fn finish(
        &mut self,
        body: &mut Body,
        rerouted: Rerouted,
        last_on: impl Fn(Block, Block) -> Block,
    ) -> Result<()> {
        self.rerouted = rerouted;
        self.def_blocks.reset(body.reg_count(), Block::NONE);
        self.variables.reset(body.reg_count(), None);
        for block in body.blocks() {
            for &inst in body.insts(block) {
                body.defined_regs(inst).for_each(|reg| self.def_blocks[reg] = block);
            }
        }
        for block in body.blocks() {
            let phi_count = body.phis(block).len();
            for position in phi_count..body.insts(block).len() {
                let inst = body.insts(block)[position];
                if !body.used_regs(inst).all(|value| self.reaches(value, block)) {
                    for index in 0..body.uses(inst).len() {
                        self.repair_operand(body, inst, index, block);
                    }
                }
            }
            if phi_count > 0 && self.has_new_preds(body, block) {
                let is_latch = |&pred: &Block| self.dominators.dominates(block, pred);
                let is_header = self.cfg.preds(block).iter().any(is_latch);
                for position in 0..phi_count {
                    let phi = body.insts(block)[position];
                    let moved = |(value, pred)| (value, last_on(pred, block));
                    self.inputs.extend(body.phi_inputs(phi).map(moved));
                    self.replace_by_variable(body, phi, block, is_header);
                }
                body.insts_mut(block).drain(..phi_count);
                continue;
            }
            for position in 0..phi_count {
                let phi = body.insts(block)[position];
                for index in (0..body.uses(phi).len()).step_by(2) {
                    self.repair_operand(body, phi, index, body.uses(phi)[index + 1].block());
                }
            }
        }
        self.ssa.finish(body, &self.cfg, &self.dominators)
    }

    fn has_new_preds(&self, body: &Body, block: Block) -> bool {
        let old_preds = || body.phi_inputs(body.insts(block)[0]).map(|(_, pred)| pred);
        old_preds().count() != self.cfg.preds(block).len()
            || old_preds().any(|pred| !self.cfg.succs(pred).contains(&block))
    }

    /// Replaces a phi, whose inputs are in `inputs`, by a variable.
    fn replace_by_variable(&mut self, body: &mut Body, phi: Inst, block: Block, is_header: bool) {
        let result = body.result(phi);
        let variable = self.ssa.local_variable(body.ty(result), body.loc(phi));
        self.ssa.read(variable, block, 0, result);
        if is_header {
            // Lanes that skip the latch must not seem to carry the old value round the loop.
            self.ssa.forget(variable, block, 0);
        }
        while let Some((value, pred)) = self.inputs.pop() {
            let value = self.available(body, value, pred);
            self.ssa.write(variable, pred, END, value);
        }
    }

    #[inline]
    fn repair_operand(&mut self, body: &mut Body, inst: Inst, index: usize, block: Block) {
        if let Operand::Reg(value) = body.uses(inst)[index] {
            body.uses_mut(inst)[index] = self.available(body, value, block).into();
        }
    }

    #[inline]
    fn reaches(&self, value: Reg, block: Block) -> bool {
        let def_block = self.def_blocks[value];
        def_block == block
            || def_block == Block::NONE
            || self.dominators.dominates(def_block, block)
    }

    /// A register that holds `value` in `block`, which its definition may no longer dominate.
    fn available(&mut self, body: &mut Body, value: Reg, block: Block) -> Reg {
        if self.reaches(value, block) {
            return value;
        }
        let (ty, def_block) = (body.ty(value), self.def_blocks[value]);
        let variable = *self.variables[value].get_or_insert_with(|| {
            let loc = body.loc(body.def(value));
            let variable = match self.rerouted {
                Rerouted::Forwards => self.ssa.local_variable(ty, loc),
                Rerouted::RoundNewCycles => self.ssa.variable(ty, loc),
            };
            self.ssa.write(variable, def_block, 0, value);
            variable
        });
        let copy = body.new_reg(ty);
        self.ssa.read(variable, block, 0, copy);
        copy
    }
}
