//! Turns each spilled phi into stores in its block's predecessors, and a reload.

use super::{Spiller, phi_slot, span};
use crate::regalloc::code::*;
use gisel::analysis::cfg::{Cfg, Groups};
use gisel::ir::Block;

impl Spiller {
    /// Also takes the globally spilled values out of the live-ins.
    pub(super) fn spill_phis(&mut self, code: &mut Code, cfg: &Cfg, file: File) -> Option<()> {
        self.find_escapes(code);
        let mut stores = Groups::<Block, Op>::default();
        for block in code.block_ids() {
            code.retain_live_ins(block, |value, _| !self.states[value].is_spilled_globally);
            for position in code.phis(block) {
                let phi = code.ops[position];
                let result = code.result(&phi).value;
                let state = &mut self.states[result];
                // A dead phi may be in a tuple that is spilled, but has nothing to store.
                state.is_spilled_globally &= !phi.has(Effects::DEAD);
                if !state.is_spilled_globally {
                    continue;
                }
                state.lives_in_phi_slot = !self.nesting.is_in_loop(block) || !state.escapes;
                let busy_until = state.lives_in_phi_slot.then_some(code.values[result].end);
                for (index, &pred) in phi.uses().zip(cfg.preds(block)) {
                    let input = code.words[index].value;
                    let Some(&ValueData { block: home, born, .. }) = code.values.get(input) else {
                        continue;
                    };
                    if home == pred && (pred != block || busy_until <= Some(born)) {
                        let state = &mut self.states[input];
                        state.early_store_to = Some(result);
                        state.outlives_loop_in_phi_slot =
                            pred == block && cfg.preds(block).len() == 2;
                    }
                    let kind = Kind::Spill(phi_slot(result));
                    stores.add(pred, code.new_op(kind, phi.inst, None, Some(input)));
                }
                if code.is_too_large() {
                    return None;
                }
            }
        }
        stores.finish(code.blocks.len());
        code.rebuild(|code, block, ops| self.rewrite(code, (block, file), ops, stores.get(block)));
        Some(())
    }

    /// Marks the values that a phi or another block reads.
    fn find_escapes(&mut self, code: &Code) {
        for block in code.block_ids() {
            for op in &code.ops[code.blocks[block].ops.clone()] {
                for word in &code.words[op.uses()] {
                    if code
                        .values
                        .get(word.value)
                        .is_some_and(|it| it.block != block || op.kind == Kind::Phi)
                    {
                        self.states[word.value].escapes = true;
                    }
                }
            }
        }
    }

    fn rewrite(
        &mut self,
        code: &mut Code,
        (block, file): (Block, File),
        ops: &[Op],
        stores: &[Op],
    ) {
        let (phis, start) = (code.blocks[block].phis, code.ops.len());
        let span = span(file, ops, phis);
        for phi in &ops[..phis] {
            if !self.states[code.result(phi).value].is_spilled_globally {
                code.ops.push(*phi);
            }
        }
        code.blocks[block].phis = code.ops.len() - start;
        code.ops.extend_from_slice(&ops[phis..span.start]);
        for phi in &ops[..phis] {
            let value = code.result(phi).value;
            let state = &mut self.states[value];
            state.early_store_to = None;
            if state.is_spilled_globally && !state.lives_in_phi_slot {
                let load = code.new_op(Kind::Reload(phi_slot(value)), phi.inst, Some(value), None);
                code.ops.push(load);
            }
        }
        for op in &ops[span.clone()] {
            code.ops.push(*op);
            for index in op.defs() {
                let value = code.words[index].value;
                if let Some(phi) = self.states[value].early_store_to {
                    let store = code.new_op(Kind::Spill(phi_slot(phi)), op.inst, None, Some(value));
                    code.ops.push(store);
                }
            }
        }
        for store in stores {
            let value = code.words[store.start as usize].value;
            let early =
                self.states[value].early_store_to.filter(|_| code.values[value].block == block);
            if early.is_none_or(|phi| store.kind != Kind::Spill(phi_slot(phi))) {
                code.ops.push(*store);
            }
        }
        code.ops.extend_from_slice(&ops[span.end..]);
    }
}
