//! Which values are live into each block, where each dies, and how many are live at once.
//!
//! One graph serves all files. The wave's path is a path in it, and so is that of each lane: a lane
//! that waits takes the edge around a region, while the others write only their own lanes of a VGPR.

use super::code::*;
use gisel::cfg::{Cfg, Groups};
use gisel::ir::{Block, SideTable};

/// A block with this many values of a file live into it takes no more. They could not all have
/// registers, and the bound keeps the sets linear in the size of the function.
const MOST_LIVE_INS: PerFile<u16> = PerFile([160, 320, 320]);
/// A file that reaches that bound spills anyway. It then gets this many live-ins for each operation
/// of an average block, so that many short blocks cost no more than a few long ones.
const CROWDED_LIVE_INS: usize = 4;
const LEAST_LIVE_INS: usize = 16;

#[derive(Default)]
pub struct Liveness {
    readers: Groups<Value, Block>,
    live_ins: Groups<Block, Value>,
    found_pairs: Vec<(Block, Value)>,
    /// The last value that was found live into each block, and how many were.
    found: SideTable<Block, (Value, PerFile<u16>)>,
    stack: Vec<Block>,
    /// The values that the bound left out. They must cross blocks in memory.
    pub crowded_out: Vec<Value>,
    /// A value is in the current set if this is its mark.
    stamp: u32,
    is_annotated: bool,
    /// The positions of the operations that need VCC, in descending order.
    pub vcc_users: Vec<u32>,
    /// Likewise, those that would overwrite a tied source that lives on.
    pub shared_ties: Vec<u32>,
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

    /// Fills in the live-ins, by a walk back from each use to the definition.
    pub fn find_live_ins(&mut self, code: &mut Code, cfg: &Cfg) {
        (self.stamp, self.is_annotated) = (0, false);
        self.crowded_out.clear();
        if code.blocks.len() == 1 {
            return;
        }
        for block in code.block_ids().skip(1) {
            let data = &code.blocks[block];
            let (phis, others) = code.ops[data.ops.clone()].split_at(data.phis);
            for phi in phis {
                for (word, &pred) in code.words[phi.uses()].iter().zip(cfg.preds(block)) {
                    if code.values.get(word.value).is_some_and(|value| value.block != pred) {
                        self.readers.add(word.value, pred);
                    }
                }
            }
            let mark = self.new_mark();
            for word in others.iter().flat_map(|op| &code.words[op.uses()]) {
                let value = &mut code.values[word.value];
                if value.block != block && std::mem::replace(&mut value.mark, mark) != mark {
                    self.readers.add(word.value, block);
                }
            }
        }
        self.readers.finish(code.values.len());
        let crowded = (CROWDED_LIVE_INS * code.ops.len() / code.blocks.len()).max(LEAST_LIVE_INS);
        let lowest = PerFile::from_fn(|file| crowded.min(MOST_LIVE_INS[file].into()) as u16);
        let mut bounds = MOST_LIVE_INS;
        while let Err(file) = self.walk_all(code, cfg, bounds, lowest) {
            bounds[file] = lowest[file];
        }
        self.found_pairs.iter().for_each(|&(block, value)| self.live_ins.add(block, value));
        self.live_ins.finish(code.blocks.len());
        for block in code.block_ids() {
            let start = code.live_ins.len();
            let values = self.live_ins.get(block).iter();
            code.live_ins.extend(values.map(|&value| LiveIn { value, at: NOWHERE }));
            code.blocks[block].live_ins = start..code.live_ins.len();
        }
    }

    /// Gives up if a file reaches a bound that is not its lowest.
    fn walk_all(
        &mut self,
        code: &Code,
        cfg: &Cfg,
        bounds: PerFile<u16>,
        lowest: PerFile<u16>,
    ) -> Result<(), File> {
        self.found.reset(code.blocks.len(), (Value::NONE, PerFile::default()));
        self.found_pairs.clear();
        self.crowded_out.clear();
        // Later values belong to deeper loops, so they have the first call on the room.
        for value in code.values.keys().rev() {
            let data = &code.values[value];
            if !self.readers.get(value).is_empty()
                && !self.walk_back(cfg, value, data, bounds[data.file])
            {
                if bounds[data.file] > lowest[data.file] {
                    return Err(data.file);
                }
                self.crowded_out.push(value);
            }
        }
        Ok(())
    }

    /// Returns whether every block on the way had room for the value.
    fn walk_back(&mut self, cfg: &Cfg, value: Value, data: &ValueData, bound: u16) -> bool {
        self.stack.clear();
        self.stack.extend_from_slice(self.readers.get(value));
        while let Some(block) = self.stack.pop() {
            let (last, counts) = &mut self.found[block];
            if *last == value || block == data.block {
                continue;
            }
            if counts[data.file] == bound {
                return false;
            }
            *last = value;
            counts[data.file] += 1;
            self.found_pairs.push((block, value));
            cfg.preds(block).iter().for_each(|&pred| self.stack.push(pred));
        }
        true
    }

    /// Marks last uses and dead results, and finds the pressure and the hints that go by position.
    pub fn annotate(&mut self, code: &mut Code, cfg: &Cfg) {
        self.vcc_users.clear();
        self.shared_ties.clear();
        (self.least, self.most) = Default::default();
        if std::mem::replace(&mut self.is_annotated, true) {
            for value in code.values.keys() {
                code.values[value].end = 0;
            }
            for block in code.block_ids() {
                for phi in &code.ops[code.phis(block)] {
                    code.words[phi.middle as usize].role -= Role::DIES;
                }
            }
        }
        for block in code.block_ids().rev() {
            self.annotate_block(code, cfg, block);
            self.least.raise(code.blocks[block].least);
            self.most.raise(code.blocks[block].pressure);
        }
    }

    /// By itself, it gives the pressure of a block that was reordered.
    pub fn annotate_block(&mut self, code: &mut Code, cfg: &Cfg, block: Block) {
        let mark = self.new_mark();
        let live_out = enter_from_below(code, cfg, block, mark);
        let (mut live, mut least, mut most) = (live_out, live_out, live_out);
        let Code { values, words, ops, blocks, .. } = code;
        let data = &mut blocks[block];
        // The uses of what was crowded out are not known, so nothing counts as dead yet.
        let keeps_all = !self.crowded_out.is_empty();
        let mut is_scc_live = data.branches_on_scc;
        let mut position = data.ops.end as u32;
        for op in ops[data.ops.clone()].iter_mut().rev() {
            position -= 1;
            is_scc_live = op.has(Effects::READS_SCC) || is_scc_live && !op.has(Effects::WRITES_SCC);
            op.effects -= Effects::DEAD | Effects::GLUED;
            op.effects.set(Effects::GLUED, is_scc_live);
            let (sources, results) = words[op.words()].split_at_mut(op.uses().len());
            let mut is_read = !op.has(Effects::PURE);
            for word in results.iter_mut() {
                let value = &mut values[word.value];
                let is_live = std::mem::take(&mut value.mark) == mark;
                value.born = position;
                word.role.set(Role::DIES, !is_live && !keeps_all);
                is_read |= is_live || keeps_all;
                least[word.file] = least[word.file].max(live[word.file] + u32::from(!is_live));
                live[word.file] -= u32::from(is_live);
            }
            if !is_read {
                op.effects |= Effects::DEAD;
                continue;
            }
            if op.kind == Kind::Phi {
                values[results[0].value].born = data.ops.start as u32;
                continue;
            }
            let mut untied = results.len();
            if op.has(Effects::TIED | Effects::NEEDS_VCC) {
                let is_tied = |word: &&Word| word.role.contains(Role::TIED);
                untied -= results.iter().filter(is_tied).count();
                if sources.iter().filter(is_tied).any(|word| values[word.value].mark == mark) {
                    self.shared_ties.push(position);
                }
                self.vcc_users.extend(op.has(Effects::NEEDS_VCC).then_some(position));
            }
            for word in sources {
                let value = &mut values[word.value];
                word.role -= Role::DIES;
                if value.mark != mark {
                    (value.mark, value.end) = (mark, value.end.max(position));
                    word.role |= Role::DIES;
                    live[word.file] += 1;
                }
            }
            // Results that have two files are counted in both, for speed.
            if let (Some(first), Some(last)) = (results.first(), results.last()) {
                for file in [first.file, last.file] {
                    most[file] = most[file].max(live[file] + untied as u32);
                }
                if op.has(Effects::EARLY) {
                    least[first.file] = least[first.file].max(live[first.file] + untied as u32);
                }
            }
        }
        least.raise(live);
        most.raise(least);
        (data.live_out, data.least, data.pressure) = (live_out, least, most);

        // What only dead code read is not live after all.
        code.retain_live_ins(block, |_, value| value.mark == mark);
    }
}

/// Marks what outlives `block`, and counts it.
fn enter_from_below(code: &mut Code, cfg: &Cfg, block: Block, mark: u32) -> Pressure {
    let (mut live, end) = (Pressure::default(), code.blocks[block].ops.end as u32);
    let mut keep = |value: &mut ValueData| {
        value.end = value.end.max(end);
        live[value.file] += u32::from(std::mem::replace(&mut value.mark, mark) != mark);
    };
    for &next in cfg.succs(block) {
        for live in &code.live_ins[code.blocks[next].live_ins.clone()] {
            keep(&mut code.values[live.value]);
        }
        let pred = pred_index(cfg.preds(next), block);
        for phi in code.phis(next) {
            let (result, input) = code.phi(phi, pred);
            if input != Value::NONE && !result.dies() {
                keep(&mut code.values[input]);
            }
        }
    }
    live
}
