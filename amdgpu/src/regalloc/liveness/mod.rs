//! Where each value dies, and how many are live at once.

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
    /// The values that are live into no block for lack of room. They must cross blocks in memory.
    pub crowded_out: Vec<Value>,
    /// A value is in the current set if this is its mark.
    stamp: u32,
    is_annotated: bool,
    /// Whether a loop's header has lost live-ins since its latches were annotated.
    has_stale_loop: bool,
    /// The most registers needed at once, if results reuse the registers of sources and if not.
    pub least: Pressure,
    pub most: Pressure,
}

/// Calls `visit` with what must be in registers for an edge, with repeats.
pub fn for_live_across(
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

    pub fn find_live_ins(&mut self, code: &mut Code, cfg: &Cfg) {
        (self.stamp, self.is_annotated) = (code.blocks.len() as u32, false);
        self.crowded_out.clear();
        if code.blocks.len() > 1 {
            self.live_ins.find(code, cfg, &mut self.crowded_out);
        }
    }

    /// Marks last uses and dead results, and finds the pressure and the hints that go by position.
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
        self.sum_up(code);
    }

    /// Gives the pressure of a block in a new order.
    pub fn try_order(&mut self, code: &mut Code, cfg: &Cfg, block: Block) {
        self.sweep(code, cfg, block, code.blocks[block].ops.end as u32);
    }

    /// For a block that stays in a new order. [`Liveness::finish_orders`] must follow the last.
    pub fn keep_order(&mut self, code: &mut Code, cfg: &Cfg, block: Block) {
        if !self.has_stale_loop {
            self.try_order(code, cfg, block);
        }
    }

    pub fn finish_orders(&mut self, code: &mut Code, cfg: &Cfg) {
        if self.has_stale_loop { self.annotate(code, cfg) } else { self.sum_up(code) }
    }

    fn sum_up(&mut self, code: &Code) {
        (self.least, self.most) = Default::default();
        for block in code.blocks.values() {
            self.least.raise(block.least);
            self.most.raise(block.pressure);
        }
    }

    /// Annotates a block. The ends of values are out of date if they are below `valid_ends`.
    fn sweep(&mut self, code: &mut Code, cfg: &Cfg, block: Block, valid_ends: u32) {
        let mark = self.new_mark();
        let live_out = enter_from_below(code, cfg, block, mark);
        let Code { values, words, ops, blocks, .. } = code;
        let data = &mut blocks[block];
        // The uses of what was crowded out are not known, so nothing counts as dead yet.
        let keeps_all = !self.crowded_out.is_empty();
        let unread = if keeps_all { Role::empty() } else { Role::DIES };
        let mut sweep =
            Sweep { mark, valid_ends, unread, live: live_out, least: live_out, most: live_out };
        let (phis, others) = ops[data.ops.clone()].split_at_mut(data.phis);
        data.shares_ties =
            sweep.pass(values, words, others, data.ops.end as u32, data.branches_on_scc);
        for (index, phi) in phis.iter_mut().enumerate().rev() {
            let result = &mut words[phi.middle as usize];
            let is_read = sweep.define(values, result, data.ops.start as u32);
            phi.effects.set(Effects::DEAD, !is_read);
            if !is_read {
                values[result.value].born += index as u32;
            }
        }
        let Sweep { live, mut least, mut most, .. } = sweep;
        least.raise(live);
        most.raise(least);
        (data.live_out, data.least, data.pressure) = (live_out, least, most);

        // What only dead code read is not live after all.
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
    /// That of the values that are live.
    mark: u32,
    valid_ends: u32,
    /// The role of a result that nothing reads.
    unread: Role,
    live: Pressure,
    least: Pressure,
    most: Pressure,
}

impl Sweep {
    /// Passes the operations that end at `position`. Returns whether any shares a tie.
    #[inline(never)]
    fn pass(
        &mut self,
        values: &mut SideTable<Value, ValueData>,
        words: &mut [Word],
        ops: &mut [Op],
        mut position: u32,
        mut is_scc_live: bool,
    ) -> bool {
        let mut shares_ties = false;
        for op in ops.iter_mut().rev() {
            position -= 1;
            is_scc_live = op.has(Effects::READS_SCC) | is_scc_live & !op.has(Effects::WRITES_SCC);
            op.effects -= Effects::DEAD | Effects::GLUED | Effects::SHARES_TIE;
            op.effects.set(Effects::GLUED, is_scc_live);
            if op.middle + 1 != op.end || op.has(Effects::TIED | Effects::EARLY) {
                self.pass_any(values, words, op, position);
                shares_ties |= op.has(Effects::SHARES_TIE);
                continue;
            }
            let result = &mut words[op.middle as usize];
            let file = result.file;
            if !self.define(values, result, position) && op.has(Effects::PURE) {
                op.effects |= Effects::DEAD;
                continue;
            }
            self.read(values, &mut words[op.uses()], position);
            self.most[file] = self.most[file].max(self.live[file] + 1);
        }
        shares_ties
    }

    /// Passes an operation with any number of results, and any constraints on them.
    #[inline(never)]
    fn pass_any(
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
            op.effects.set(Effects::SHARES_TIE, sources.iter().filter(is_tied).any(lives_on));
        }
        self.read(values, sources, position);
        // Results that have two files are counted in both, for speed.
        if let (Some(first), Some(last)) = (results.first(), results.last()) {
            let Sweep { live, least, most, .. } = self;
            most[first.file] = most[first.file].max(live[first.file] + untied);
            most[last.file] = most[last.file].max(live[last.file] + untied);
            if op.has(Effects::EARLY) {
                least[first.file] = least[first.file].max(live[first.file] + untied);
            }
        }
    }

    /// Returns whether the result counts as read.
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
            self.least[file] = self.least[file].max(self.live[file]);
            self.live[file] -= 1;
            return true;
        }
        self.least[file] = self.least[file].max(self.live[file] + 1);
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

/// Marks what outlives `block`, and counts it.
#[inline(never)]
fn enter_from_below(code: &mut Code, cfg: &Cfg, block: Block, mark: u32) -> Pressure {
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
