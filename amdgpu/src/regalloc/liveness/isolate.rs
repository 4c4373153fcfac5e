//! Copies the values that a phi or a tied result would take a register from while they live on.

use super::Liveness;
use crate::regalloc::code::*;
use gisel::analysis::cfg::Cfg;
use gisel::ir::Block;
use smallvec::SmallVec;

#[derive(Default)]
pub struct Isolator {
    copies: Vec<(Block, Op)>,
    /// What the phis of a loop pass round, each with the constant that it starts from.
    starts: Vec<(Value, Value)>,
}

impl Isolator {
    /// Lets each phi take over the register of its input from the first predecessor. That edge then
    /// needs no code, which matters where lanes wait along it: no instruction runs there for them.
    /// Inputs of any edge are also brought into the file of their phi.
    pub fn phis(&mut self, code: &mut Code, cfg: &Cfg, liveness: &mut Liveness) {
        self.copies.clear();
        for block in code.block_ids() {
            let phis = code.phis(block);
            if phis.is_empty() {
                continue;
            }
            self.share_constants(code, cfg, block);
            let mark = liveness.new_mark();
            for live in &code.live_ins[code.blocks[block].live_ins.clone()] {
                code.values[live.value].mark = mark;
            }
            for position in phis {
                let phi = code.ops[position];
                let file = code.result(&phi).file;
                for (index, &pred) in phi.uses().zip(cfg.preds(block)) {
                    let input = code.words[index].value;
                    if input == Value::NONE {
                        continue;
                    }
                    let data = &mut code.values[input];
                    let is_shared = index == phi.start as usize
                        && (std::mem::replace(&mut data.mark, mark) == mark
                            || data.origin == Origin::ScalarInput);
                    if is_shared || data.file != file {
                        let copy = code.new_value(file, pred);
                        code.words[index].value = copy;
                        self.copies.push((pred, code.new_copy(phi.inst, copy, input)));
                    }
                }
            }
        }
        if self.copies.is_empty() {
            return;
        }
        self.copies.sort_by_key(|copy| copy.0);
        let mut copies = self.copies.iter().peekable();
        code.rebuild(|code, block, ops| {
            let end = ops.len() - usize::from(ops.last().is_some_and(|op| op.kind == Kind::Narrow));
            code.ops.extend_from_slice(&ops[..end]);
            while let Some(&(_, copy)) = copies.next_if(|copy| copy.0 == block) {
                code.ops.push(copy);
            }
            code.ops.extend_from_slice(&ops[end..]);
        });
    }

    /// Where a branch skips a loop, a phi after the loop has the same constant as one in it. With one
    /// value for both, the two can have one register.
    fn share_constants(&mut self, code: &mut Code, cfg: &Cfg, exit: Block) {
        let &[guard, ..] = cfg.preds(exit) else { return };
        let is_header = |&&it: &&Block| it < exit && cfg.preds(it).first() == Some(&guard);
        let Some(&header) = cfg.succs(guard).iter().find(is_header) else { return };
        let constant = |code: &Code, value| {
            let data = code.values.get(value).filter(|it| it.block == guard)?;
            matches!(data.origin, Origin::Constant(_)).then_some((data.file, data.origin))
        };
        self.starts.clear();
        for phi in &code.ops[code.phis(header)] {
            let (start, others) =
                (code.words[phi.start as usize].value, &code.words[phi.words()][1..]);
            if constant(code, start).is_some() {
                self.starts.extend(others.iter().map(|word| (word.value, start)));
            }
        }
        self.starts.sort_unstable();
        for position in code.phis(exit) {
            let inputs = code.ops[position].uses();
            let (own, last) = (code.words[inputs.start].value, code.words[inputs.end - 1].value);
            if let Ok(index) = self.starts.binary_search_by_key(&last, |start| start.0)
                && constant(code, self.starts[index].1) == constant(code, own)
            {
                code.words[inputs.start].value = self.starts[index].1;
            }
        }
    }
}

/// Copies the tied sources that would not die. Needs annotated code, and leaves it so.
pub fn copy_shared_ties(code: &mut Code, cfg: &Cfg, liveness: &mut Liveness) {
    if !code.blocks.values().iter().any(|block| block.shares_ties) {
        return;
    }
    code.rebuild(|code, block, ops| {
        for op in ops {
            if op.has(Effects::SHARES_TIE) {
                copy_tied_sources(code, block, op);
            }
            code.ops.push(*op);
        }
    });
    liveness.annotate(code, cfg);
}

fn copy_tied_sources(code: &mut Code, block: Block, op: &Op) {
    let (mut results, mut copies) = (op.defs(), SmallVec::<[Value; 16]>::new());
    for index in op.uses() {
        let Word { value, file, role, width, .. } = code.words[index];
        if role.contains(Role::TIED)
            && let Some(result) = results.find(|&it| code.words[it].role.contains(Role::TIED))
        {
            let source = code.new_value(file, block);
            let copy = code.new_copy(op.inst, source, value);
            code.ops.push(copy);
            code.words[index].value = source;
            let (result, reason) = (code.words[result].value, Reason::Accumulates);
            code.affinities.push(Affinity { source, result, reason });
            copies.push(source);
            if width == 1 {
                if copies.len() > 1 {
                    code.new_group(&copies);
                }
                copies.clear();
            }
        }
    }
}
