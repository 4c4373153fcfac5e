//! Preserves the values of inactive lanes: temporal divergence, and divergent `i1` phis.
//!
//! A vector register is written only in active lanes, but scalars and lane masks are written whole.
//! So a value that is used after a divergent loop is copied lane by lane inside it, and an `i1`
//! that reaches a join is merged with the bits of the lanes that waited.

use super::edit::{Constants, insert_value};
use crate::Result;
use crate::analysis::cfg::Cfg;
use crate::ir::{Bank, Block, Body, Flags, Inst, Operand, Reg, SideTable, Type, op};

/// A loop that ends in `G_DIVERGE_LOOP`.
#[derive(Clone, Copy, Debug)]
struct DivergentLoop {
    header: Block,
    latch: Block,
}

/// The loop within which a value may be used as it is, and the copy to use beyond that loop.
#[derive(Clone, Copy, Debug)]
struct Reach {
    within: Option<DivergentLoop>,
    beyond: Reg,
}

const ANYWHERE: Reach = Reach { within: None, beyond: Reg::NONE };

#[derive(Debug, Default)]
pub(super) struct LaneCopier {
    /// The innermost divergent loop around each block.
    around: SideTable<Block, Option<DivergentLoop>>,
    reach: SideTable<Reg, Reach>,
    new_phis: Vec<(Block, Inst)>,
    inputs: Vec<Operand>,
}

impl LaneCopier {
    /// Needs reconverged code, in which only the masks that reconvergence made have a bank.
    pub fn run(&mut self, body: &mut Body, cfg: &Cfg, constants: &mut Constants) -> Result<()> {
        if self.find_loops(body) {
            self.copy_out_of_loops(body, cfg, constants)?;
        }
        for block in body.blocks() {
            let branch = body.terminator(block);
            if matches!(body.opcode(branch), op::G_DIVERGE_IF | op::G_DIVERGE_ELSE) {
                let join = body.uses(branch)[2].block();
                for position in 0..body.phis(join).len() {
                    merge_with_waiting(body, body.insts(join)[position], block);
                }
            }
        }
        Ok(())
    }

    fn find_loops(&mut self, body: &Body) -> bool {
        self.around.reset(body.block_count(), None);
        // Loops are contiguous, and each is followed by its exit, which lies in the loop around it.
        let (mut current, mut has_loops) = (None, false);
        for block in body.blocks().rev() {
            let branch = body.terminator(block);
            if body.opcode(branch) == op::G_DIVERGE_LOOP {
                current =
                    Some(DivergentLoop { header: body.uses(branch)[1].block(), latch: block });
                has_loops = true;
            }
            self.around[block] = current;
            if let Some(finished) = current.filter(|current| current.header == block) {
                current = self.outer(body, finished);
            }
        }
        has_loops
    }

    fn outer(&self, body: &Body, inner: DivergentLoop) -> Option<DivergentLoop> {
        self.around[body.uses(body.terminator(inner.latch))[2].block()]
    }

    fn copy_out_of_loops(
        &mut self,
        body: &mut Body,
        cfg: &Cfg,
        constants: &mut Constants,
    ) -> Result<()> {
        self.reach.reset(body.reg_count(), ANYWHERE);
        self.new_phis.clear();
        for block in body.blocks().filter(|&block| self.around[block].is_some()) {
            for reg in body.insts(block).iter().flat_map(|&inst| body.defined_regs(inst)) {
                if body.bank(reg).is_none() {
                    self.reach[reg].within = self.around[block];
                }
            }
        }
        for block in body.blocks() {
            // Copies go before terminators, and never into a block whose own uses ask for them.
            for position in 0..body.insts(block).len() {
                let inst = body.insts(block)[position];
                for index in 0..body.uses(inst).len() {
                    let Operand::Reg(mut value) = body.uses(inst)[index] else { continue };
                    while let Some(&Reach { within: Some(inner), beyond }) = self.reach.get(value)
                        && !(inner.header..=inner.latch).contains(&block)
                    {
                        if beyond == Reg::NONE {
                            self.reach[value].beyond =
                                self.copy_out(body, cfg, constants, value, inner);
                            body.check_size(body.loc(inst))?;
                        }
                        value = self.reach[value].beyond;
                    }
                    body.uses_mut(inst)[index] = value.into();
                }
            }
        }
        self.new_phis.sort_unstable();
        for group in self.new_phis.chunk_by(|a, b| a.0 == b.0) {
            body.insts_mut(group[0].0).splice(..0, group.iter().map(|&(_, phi)| phi));
        }
        constants.place(body);
        Ok(())
    }

    /// A register in which each lane has what `value` was in the last iteration that it ran.
    fn copy_out(
        &mut self,
        body: &mut Body,
        cfg: &Cfg,
        constants: &mut Constants,
        value: Reg,
        inner: DivergentLoop,
    ) -> Reg {
        let DivergentLoop { header, latch } = inner;
        let (ty, loc) = (body.ty(value), body.loc(body.def(value)));
        tracing::debug!(%value, %header, "value is used after a divergent loop");
        if ty != Type::I1 {
            return insert_value(body, latch, op::G_LANE_COPY, ty, &[value.into()], loc);
        }
        let (earlier, none) = (body.new_reg(ty), constants.undefined(body, ty));
        let uses = [earlier.into(), value.into()];
        let merged = insert_value(body, latch, op::G_MASK_MERGE, ty, &uses, loc);
        self.inputs.clear();
        for &pred in cfg.preds(header) {
            let input = if pred == latch { merged } else { none };
            self.inputs.extend([Operand::Reg(input), Operand::Block(pred)]);
        }
        let phi = body.new_inst(op::PHI, Flags::empty(), &[earlier.into()], &self.inputs, loc);
        self.new_phis.push((header, phi));
        // The merge starts afresh each time that an outer loop comes round.
        self.reach.grow(body.reg_count(), ANYWHERE);
        self.reach[merged].within = self.outer(body, inner);
        merged
    }
}

/// Merges each input of an `i1` phi with the bits of the lanes that the branch of `opener` turned
/// off.
fn merge_with_waiting(body: &mut Body, phi: Inst, opener: Block) {
    let result = body.result(phi);
    if body.ty(result) != Type::I1 || body.bank(result) == Some(Bank::Mask) {
        return;
    }
    let is_undefined = |body: &Body, reg| body.defined_by(reg, op::G_IMPLICIT_DEF).is_some();
    let Some((waiting, _)) = body.phi_inputs(phi).find(|&(_, pred)| pred == opener) else { return };
    if is_undefined(body, waiting) {
        return;
    }
    for index in (0..body.uses(phi).len()).step_by(2) {
        let (value, pred) = (body.uses(phi)[index].reg(), body.uses(phi)[index + 1].block());
        let merged = if value == waiting || is_undefined(body, value) {
            waiting
        } else {
            let uses = [waiting.into(), value.into()];
            insert_value(body, pred, op::G_MASK_MERGE, Type::I1, &uses, body.loc(phi))
        };
        body.uses_mut(phi)[index] = merged.into();
    }
}
