//! Phi isolation and two-address copies.
//!
//! A phi takes over the register of its first input, and a tied result that of its source. Where
//! that value is still live afterwards, the two would interfere, so it is copied first.

use super::Liveness;
use crate::regalloc::code::*;
use gisel::analysis::cfg::Cfg;
use gisel::ir::{Block, Entity};
use smallvec::SmallVec;

#[derive(Default)]
pub struct Isolator {
    copies: Vec<(Block, Op)>,
    /// The values that a loop's phis carry, each with the constant that its phi starts from.
    starts: Vec<(Value, Value)>,
}

impl Isolator {
    /// Makes each phi's first input a value that dies on its edge. That edge then needs no code,
    /// which matters where it is the inactive lanes that take it. Also copies any input that is in
    /// another file than its phi.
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
            let (guard, first_copy) = (guard_of_preheader(code, cfg, block), self.copies.len());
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
                    let is_start =
                        matches!(data.origin, Origin::Constant(_)) && index == phi.start as usize;
                    let rises = is_start && guard.is_some() && data.block == pred;
                    if is_shared || rises || data.file != file {
                        let pred = guard.filter(|_| is_start).unwrap_or(pred);
                        let copy = code.new_value(file, pred);
                        code.words[index].value = copy;
                        self.copies.push((pred, code.new_copy(phi.inst, copy, input)));
                    }
                }
            }
            if let Some(guard) = guard {
                // Live-ins are in descending order, and these values are the newest.
                let (preheader, start) = (cfg.preds(block)[0], code.live_ins.len());
                for (_, copy) in self.copies[first_copy..].iter().rev().filter(|it| it.0 == guard) {
                    code.live_ins.push(LiveIn { value: code.result(copy).value, at: NOWHERE });
                }
                code.live_ins.extend_from_within(code.blocks[preheader].live_ins.clone());
                code.blocks[preheader].live_ins = start..code.live_ins.len();
            }
        }
        if self.copies.is_empty() {
            return;
        }
        tracing::debug!(copies = self.copies.len(), "isolated phis");
        self.copies.sort_by_key(|copy| copy.0);
        let mut copies = self.copies.iter().peekable();
        code.rebuild(|code, block, ops| {
            let end =
                ops.len() - usize::from(ops.last().is_some_and(|op| op.kind == Kind::DisableLanes));
            code.ops.extend_from_slice(&ops[..end]);
            while let Some(&(_, copy)) = copies.next_if(|copy| copy.0 == block) {
                code.ops.push(copy);
            }
            code.ops.extend_from_slice(&ops[end..]);
        });
    }

    /// Where a guard skips a loop, a phi after the loop starts from the same constant as one in it.
    /// With one value for that constant, the two phis can be coalesced.
    fn share_constants(&mut self, code: &mut Code, cfg: &Cfg, exit: Block) {
        let &[guard, ..] = cfg.preds(exit) else { return };
        let is_entered = |&&it: &&Block| it < exit && cfg.preds(it).first() == Some(&guard);
        let Some(&entered) = cfg.succs(guard).iter().find(is_entered) else { return };
        let header = match *cfg.succs(entered) {
            [next] if next < exit && guard_of_preheader(code, cfg, next).is_some() => next,
            _ => entered,
        };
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

/// The block before the preheader of `header`, if it can skip the loop by a uniform branch to a
/// block with about as many phis. The constants that the loop starts from then serve both ways.
fn guard_of_preheader(code: &Code, cfg: &Cfg, header: Block) -> Option<Block> {
    let &[preheader, latch] = cfg.preds(header) else { return None };
    let &[guard] = cfg.preds(preheader) else { return None };
    let &exit = cfg.succs(guard).iter().find(|&&it| it != preheader)?;
    let [before, entry, after] = [guard, preheader, exit].map(|it| &code.blocks[it]);
    let narrows =
        code.ops[before.ops.clone()].last().is_some_and(|op| op.kind == Kind::DisableLanes);
    (latch >= header
        && exit > latch
        && cfg.succs(preheader).len() == 1
        && cfg.preds(exit)[0] == guard
        && !(narrows || entry.changes_exec)
        && 2 * after.phis >= code.blocks[header].phis)
        .then_some(guard)
}

/// Copies the tied sources that are not killed. Needs annotated code, and leaves it so.
pub fn copy_live_tied_sources(code: &mut Code, cfg: &Cfg, liveness: &mut Liveness) {
    if !code.blocks.values().iter().any(|block| block.needs_tied_copies) {
        return;
    }
    code.rebuild(|code, block, ops| {
        for op in ops {
            if op.has(Effects::NEEDS_TIED_COPY) {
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
            tracing::debug!(value = value.index(), "copied a tied source that is still live");
            let source = code.new_value(file, block);
            let copy = code.new_copy(op.inst, source, value);
            code.ops.push(copy);
            code.words[index].value = source;
            let (result, reason) = (code.words[result].value, Reason::Tied);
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
