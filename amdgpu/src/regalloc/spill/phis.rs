//! Turns demoted phis into stores on the edges into their block, and loads.

use super::{Spiller, arrival_slot, span};
use crate::regalloc::code::*;
use gisel::analysis::cfg::{Cfg, Groups};
use gisel::ir::Block;

impl Spiller {
    /// Also takes demoted values out of the live-ins.
    pub(super) fn move_demoted_to_slots(
        &mut self,
        code: &mut Code,
        cfg: &Cfg,
        file: File,
    ) -> Option<()> {
        self.find_escapes(code);
        let mut stores = Groups::<Block, Op>::default();
        for block in code.block_ids() {
            code.retain_live_ins(block, |value, _| !self.states[value].is_demoted);
            for position in code.phis(block) {
                let phi = code.ops[position];
                let result = code.result(&phi).value;
                let state = &mut self.states[result];
                if !state.is_demoted {
                    continue;
                }
                state.stays_where_it_arrives = self.nesting[block].depth == 0 || !state.escapes;
                let busy_until = state.stays_where_it_arrives.then_some(code.values[result].end);
                for (index, &pred) in phi.uses().zip(cfg.preds(block)) {
                    let input = code.words[index].value;
                    let Some(&ValueData { block: home, born, .. }) = code.values.get(input) else {
                        continue;
                    };
                    if home == pred && (pred != block || busy_until <= Some(born)) {
                        self.states[input].arrives_early = Some(result);
                    }
                    let kind = Kind::Store(arrival_slot(result));
                    stores.add(pred, code.new_op(kind, phi.inst, None, Some(input)));
                }
                if code.is_overgrown() {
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
            if !self.states[code.result(phi).value].is_demoted {
                code.ops.push(*phi);
            }
        }
        code.blocks[block].phis = code.ops.len() - start;
        code.ops.extend_from_slice(&ops[phis..span.start]);
        for phi in &ops[..phis] {
            let value = code.result(phi).value;
            let state = &mut self.states[value];
            state.arrives_early = None;
            if state.is_demoted && !state.stays_where_it_arrives {
                let load =
                    code.new_op(Kind::Load(arrival_slot(value)), phi.inst, Some(value), None);
                code.ops.push(load);
            }
        }
        for op in &ops[span.clone()] {
            code.ops.push(*op);
            for index in op.defs() {
                let value = code.words[index].value;
                if let Some(phi) = self.states[value].arrives_early {
                    let store =
                        code.new_op(Kind::Store(arrival_slot(phi)), op.inst, None, Some(value));
                    code.ops.push(store);
                }
            }
        }
        for store in stores {
            let value = code.words[store.start as usize].value;
            let early =
                self.states[value].arrives_early.filter(|_| code.values[value].block == block);
            if early.is_none_or(|phi| store.kind != Kind::Store(arrival_slot(phi))) {
                code.ops.push(*store);
            }
        }
        code.ops.extend_from_slice(&ops[span.end..]);
    }
}
