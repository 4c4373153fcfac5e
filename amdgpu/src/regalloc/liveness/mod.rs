//! Liveness: live ranges, kill flags and register pressure.
//!
//! Code that has all three is called *annotated*. Pure operations whose results are dead are marked
//! on the way, and are never emitted.

pub mod isolate;
mod live_ins;

use super::code::*;
use gisel::analysis::cfg::Cfg;
use gisel::ir::{Block, SideTable};
use live_ins::LiveIns;
use std::hint::select_unpredictable;

#[derive(Default)]
pub struct Liveness {
    live_ins: LiveIns,
    /// Values that did not fit in the bounded live-in sets. They must cross blocks in spill slots.
    pub forced_spills: Vec<Value>,
    /// The last mark that was given out.
    stamp: u32,
    is_annotated: bool,
    /// Whether a loop header has lost live-ins since its latches were annotated, so that their
    /// live-outs are too large.
    has_stale_loop: bool,
    /// The greatest [`BlockData::min_pressure`] of any block.
    pub min_pressure: Pressure,
    /// The greatest [`BlockData::max_pressure`].
    pub max_pressure: Pressure,
}

/// Calls `visit` with each value that is live on an edge, perhaps more than once.
pub fn for_each_live_on_edge(
    code: &Code,
    cfg: &Cfg,
    (from, to): (Block, Block),
    mut visit: impl FnMut(Value),
) {
    code.live_into(to).for_each(&mut visit);
    let pred = pred_index(cfg.preds(to), from);
    let inputs = code.live_phis(to).map(|(position, _)| code.phi(position, pred).1);
    inputs.filter(|&input| input != Value::NONE).for_each(visit);
}

impl Liveness {
    /// A mark that no value has yet.
    pub fn new_mark(&mut self) -> u32 {
        self.stamp += 1;
        self.stamp
    }

    /// Needs code as it was flattened.
    pub fn find_live_ins(&mut self, code: &mut Code, cfg: &Cfg) {
        (self.stamp, self.is_annotated) = (code.blocks.len() as u32, false);
        self.forced_spills.clear();
        if code.blocks.len() > 1 {
            self.live_ins.find(code, cfg, &mut self.forced_spills);
        }
    }

    /// Needs live-ins. Finds live ranges, kills, dead results and pressure.
    pub fn annotate(&mut self, code: &mut Code, cfg: &Cfg) {
        if std::mem::replace(&mut self.is_annotated, true) {
            for value in code.values.keys() {
                code.values[value].end = 0;
            }
        }
        self.has_stale_loop = false;
        for block in code.block_ids().rev() {
            self.sweep(code, cfg, block, 1);
        }
        self.find_peak_pressure(code);
    }

    /// Annotates one block again, to give the pressure of a new order.
    pub fn try_order(&mut self, code: &mut Code, cfg: &Cfg, block: Block) {
        self.sweep(code, cfg, block, code.blocks[block].ops.end as u32);
    }

    /// Updates a block whose new order is final. [`Liveness::finish_orders`] must follow the last.
    pub fn keep_order(&mut self, code: &mut Code, cfg: &Cfg, block: Block) {
        if !self.has_stale_loop {
            self.try_order(code, cfg, block);
        }
    }

    pub fn finish_orders(&mut self, code: &mut Code, cfg: &Cfg) {
        if self.has_stale_loop { self.annotate(code, cfg) } else { self.find_peak_pressure(code) }
    }

    fn find_peak_pressure(&mut self, code: &Code) {
        (self.min_pressure, self.max_pressure) = Default::default();
        for block in code.blocks.values() {
            self.min_pressure.raise(block.min_pressure);
            self.max_pressure.raise(block.max_pressure);
        }
    }

    /// Annotates a block. A live range that ends before the position `valid_ends` is out of date.
    fn sweep(&mut self, code: &mut Code, cfg: &Cfg, block: Block, valid_ends: u32) {
        let mark = self.new_mark();
        let live_out = mark_live_outs(code, cfg, block, mark);
        let Code { values, words, ops, blocks, .. } = code;
        let data = &mut blocks[block];
        // The live-ins lack the forced spills, so nothing counts as dead yet.
        let keeps_all = !self.forced_spills.is_empty();
        let unread = if keeps_all { Role::empty() } else { Role::DIES };
        let mut sweep = Sweep {
            mark,
            valid_ends,
            unread,
            live: live_out,
            min_pressure: live_out,
            max_pressure: live_out,
        };
        let (phis, others) = ops[data.ops.clone()].split_at_mut(data.phis);
        data.needs_tied_copies =
            sweep.step_over(values, words, others, data.ops.end as u32, data.branches_on_scc);
        for (index, phi) in phis.iter_mut().enumerate().rev() {
            let result = &mut words[phi.middle as usize];
            let is_read = sweep.define(values, result, data.ops.start as u32);
            phi.effects.set(Effects::DEAD, !is_read);
            if !is_read {
                values[result.value].born += index as u32;
            }
        }
        let Sweep { live, mut min_pressure, mut max_pressure, .. } = sweep;
        min_pressure.raise(live);
        max_pressure.raise(min_pressure);
        (data.live_out, data.min_pressure, data.max_pressure) =
            (live_out, min_pressure, max_pressure);

        // A value that only dead code read is not live in after all.
        let count = data.live_ins.len();
        if keeps_all || live.total() as usize != count {
            code.retain_live_ins(block, |_, value| value.mark == mark);
            self.has_stale_loop |= code.blocks[block].live_ins.len() != count
                && cfg.preds(block).last() >= Some(&block);
        }
    }
}

/// A walk from the end of a block to its start.
struct Sweep {
    /// The mark of the values that are live.
    mark: u32,
    valid_ends: u32,
    /// The role of a result that nothing reads.
    unread: Role,
    live: Pressure,
    min_pressure: Pressure,
    max_pressure: Pressure,
}

impl Sweep {
    /// Steps back over the operations that end at `position`. Returns whether any needs a copy of a
    /// tied source.
    #[inline(never)]
    fn step_over(
        &mut self,
        values: &mut SideTable<Value, ValueData>,
        words: &mut [Word],
        ops: &mut [Op],
        mut position: u32,
        mut is_scc_live: bool,
    ) -> bool {
        let mut needs_tied_copies = false;
        for op in ops.iter_mut().rev() {
            position -= 1;
            is_scc_live = op.has(Effects::READS_SCC) | is_scc_live & !op.has(Effects::WRITES_SCC);
            op.effects -= Effects::DEAD | Effects::GLUED | Effects::NEEDS_TIED_COPY;
            op.effects.set(Effects::GLUED, is_scc_live);
            if op.middle + 1 != op.end || op.has(Effects::TIED | Effects::EARLY_CLOBBER) {
                self.step_over_any(values, words, op, position);
                needs_tied_copies |= op.has(Effects::NEEDS_TIED_COPY);
                continue;
            }
            let result = &mut words[op.middle as usize];
            let file = result.file;
            if !self.define(values, result, position) && op.has(Effects::PURE) {
                op.effects |= Effects::DEAD;
                continue;
            }
            self.read(values, &mut words[op.uses()], position);
            self.max_pressure[file] = self.max_pressure[file].max(self.live[file] + 1);
        }
        needs_tied_copies
    }

    /// The slow path: an operation with several results or none, or with constraints on them.
    #[inline(never)]
    fn step_over_any(
        &mut self,
        values: &mut SideTable<Value, ValueData>,
        words: &mut [Word],
        op: &mut Op,
        position: u32,
    ) {
        let (sources, results) = words[op.words()].split_at_mut((op.middle - op.start) as usize);
        let mut is_read = !op.has(Effects::PURE);
        for word in results.iter_mut() {
            is_read |= self.define(values, word, position);
        }
        if !is_read {
            op.effects |= Effects::DEAD;
            return;
        }
        let mut untied = results.len() as u32;
        if op.has(Effects::TIED) {
            let is_tied = |word: &&Word| word.role.contains(Role::TIED);
            untied -= results.iter().filter(is_tied).count() as u32;
            let lives_on = |word: &Word| values[word.value].mark == self.mark;
            op.effects.set(Effects::NEEDS_TIED_COPY, sources.iter().filter(is_tied).any(lives_on));
        }
        self.read(values, sources, position);
        if op.has(Effects::ASSEMBLY) {
            return self.count_results(results, op.has(Effects::EARLY_CLOBBER));
        }
        // Results in two files are counted in both, which is quicker and errs upwards.
        if let (Some(first), Some(last)) = (results.first(), results.last()) {
            let Sweep { live, min_pressure, max_pressure, .. } = self;
            max_pressure[first.file] = max_pressure[first.file].max(live[first.file] + untied);
            max_pressure[last.file] = max_pressure[last.file].max(live[last.file] + untied);
            if op.has(Effects::EARLY_CLOBBER) {
                min_pressure[first.file] = min_pressure[first.file].max(live[first.file] + untied);
            }
        }
    }

    /// Raises the pressure for results in any files, once the sources are read.
    #[cold]
    fn count_results(&mut self, results: &[Word], is_early_clobber: bool) {
        let (mut all, mut dead) = (self.live, Pressure::default());
        for word in results.iter().filter(|word| !word.role.contains(Role::TIED)) {
            all[word.file] += 1;
            dead[word.file] += u32::from(word.dies());
        }
        self.max_pressure.raise(all);
        if is_early_clobber || dead.total() != 0 {
            self.min_pressure.raise(all);
        }
    }

    /// Starts a live range. Returns whether the result counts as read.
    #[inline(always)]
    fn define(
        &mut self,
        values: &mut SideTable<Value, ValueData>,
        word: &mut Word,
        position: u32,
    ) -> bool {
        let (value, file) = (&mut values[word.value], word.file);
        value.born = position;
        word.role -= Role::DIES;
        if std::mem::take(&mut value.mark) == self.mark {
            self.min_pressure[file] = self.min_pressure[file].max(self.live[file]);
            self.live[file] -= 1;
            return true;
        }
        self.min_pressure[file] = self.min_pressure[file].max(self.live[file] + 1);
        word.role |= self.unread;
        self.unread.is_empty()
    }

    #[inline(always)]
    fn read(
        &mut self,
        values: &mut SideTable<Value, ValueData>,
        sources: &mut [Word],
        position: u32,
    ) {
        for word in sources {
            let value = &mut values[word.value];
            let dies = std::mem::replace(&mut value.mark, self.mark) != self.mark;
            let end = select_unpredictable(value.end < self.valid_ends, position, value.end);
            value.end = select_unpredictable(dies, end, value.end);
            word.role =
                (word.role - Role::DIES) | select_unpredictable(dies, Role::DIES, Role::empty());
            self.live[word.file] += u32::from(dies);
        }
    }
}

/// Marks the values that are live out of `block`, and counts them.
#[inline(never)]
pub fn mark_live_outs(code: &mut Code, cfg: &Cfg, block: Block, mark: u32) -> Pressure {
    let (mut live, end) = (Pressure::default(), code.blocks[block].ops.end as u32);
    let mut keep = |value: &mut ValueData| {
        if value.mark != mark {
            (value.mark, value.end) = (mark, value.end.max(end));
            live[value.file] += 1;
        }
    };
    for &next in cfg.succs(block) {
        for live in &code.live_ins[code.blocks[next].live_ins.clone()] {
            keep(&mut code.values[live.value]);
        }
        let phis = code.phis(next);
        if phis.is_empty() {
            continue;
        }
        let pred = pred_index(cfg.preds(next), block);
        for phi in phis {
            let (result, input) = code.phi(phi, pred);
            // A header is annotated after its latches, so to them all its phis are live.
            if input != Value::NONE && (next <= block || !result.dies()) {
                keep(&mut code.values[input]);
            }
        }
    }
    live
}
