//! Which values are live into each block, where each dies, and how many are live at once.
//!
//! One graph serves both files. The wave's path is a path in it, and so is that of each lane: a lane
//! that waits takes the edge around a region, while the others write only their own lanes of a VGPR.

use super::code::*;
use gisel::cfg::{Cfg, Groups};
use gisel::ir::{Block, Entity, SideTable};

/// A block with this many values of a file live into it takes no more. They could not all have
/// registers, and the bound keeps the sets linear in the size of the function.
const MOST_LIVE_INS: PerFile<u16> = PerFile([160, 320]);

#[derive(Default)]
pub struct Liveness {
    readers: Groups<Value, Block>,
    live_ins: Groups<Block, Value>,
    /// The last value that was found live into each block, and how many were.
    found: SideTable<Block, (Value, PerFile<u16>)>,
    stack: Vec<Block>,
    /// The values that the bound left out. They must cross blocks in memory.
    pub crowded_out: Vec<Value>,
    /// A value is in the current set if it has the current stamp.
    stamps: SideTable<Value, u32>,
    stamp: u32,
    copies: Vec<Op>,
    /// The positions of the operations that need VCC, in descending order.
    pub vcc_users: Vec<u32>,
    /// The most registers needed at once, if results reuse the registers of sources and if not.
    pub least: Pressure,
    pub most: Pressure,
}

/// Whether the operation is left out because nothing reads its results.
#[inline]
pub fn is_dead(code: &Code, op: &Op) -> bool {
    op.is_pure && code.words[op.defs()].iter().all(|word| word.role.contains(Role::DIES))
}

/// Calls `visit` with what must be in registers at the end of `block`, with repeats.
pub fn for_live_outs(code: &Code, cfg: &Cfg, block: Block, mut visit: impl FnMut(Value)) {
    for &next in cfg.succs(block) {
        code.live_into(next).for_each(&mut visit);
        let pred = pred_index(cfg.preds(next), block);
        for (result, input) in code.phis(next).map(|phi| code.phi(phi, pred)) {
            if input != Value::NONE && !result.role.contains(Role::DIES) {
                visit(input);
            }
        }
    }
}

impl Liveness {
    fn new_set(&mut self, code: &Code) {
        self.stamps.grow(code.values.len(), 0);
        self.stamp += 1;
    }

    /// Returns whether it was not in the set.
    #[inline]
    fn insert(&mut self, value: Value) -> bool {
        std::mem::replace(&mut self.stamps[value], self.stamp) != self.stamp
    }

    /// Fills in the live-ins, by a walk back from each use to the definition.
    pub fn find_live_ins(&mut self, code: &mut Code, cfg: &Cfg) {
        self.stamps.clear();
        self.stamp = 0;
        self.crowded_out.clear();
        if code.blocks.len() == 1 {
            return;
        }
        for block in code.block_ids() {
            for op in &code.ops[code.blocks[block].ops.clone()] {
                for (index, word) in code.words[op.uses()].iter().enumerate() {
                    let reader = if op.kind == Kind::Phi { cfg.preds(block)[index] } else { block };
                    if code.values.get(word.value).is_some_and(|value| value.block != reader) {
                        self.readers.add(word.value, reader);
                    }
                }
            }
        }
        self.readers.finish(code.values.len());
        self.found.reset(code.blocks.len(), (Value::NONE, PerFile::default()));
        // Later values belong to deeper loops, so they have the first call on the room.
        for value in code.values.keys().rev() {
            self.stack.extend_from_slice(self.readers.get(value));
            while let Some(block) = self.stack.pop() {
                let (file, (last, counts)) = (code.values[value].file, &mut self.found[block]);
                if *last == value || block == code.values[value].block {
                    continue;
                }
                if counts[file] == MOST_LIVE_INS[file] {
                    self.crowded_out.push(value);
                    self.stack.clear();
                    break;
                }
                (*last, counts[file]) = (value, counts[file] + 1);
                self.live_ins.add(block, value);
                self.stack.extend_from_slice(cfg.preds(block));
            }
        }
        self.live_ins.finish(code.blocks.len());
        for block in code.block_ids() {
            let start = code.live_ins.len();
            let values = self.live_ins.get(block).iter();
            code.live_ins.extend(values.map(|&value| LiveIn { value, at: NOWHERE }));
            code.blocks[block].live_ins = start..code.live_ins.len();
        }
        self.isolate_phis(code, cfg);
    }

    /// Lets each phi take over the register of its input from the first predecessor, by copying the
    /// inputs that live on. That edge then needs no code, which matters where lanes wait along it:
    /// no instruction runs there for them.
    fn isolate_phis(&mut self, code: &mut Code, cfg: &Cfg) {
        self.copies.clear();
        for block in code.block_ids() {
            let phis = code.phis(block);
            if phis.is_empty() {
                continue;
            }
            self.new_set(code);
            code.live_into(block).for_each(|value| _ = self.insert(value));
            let mut first = phis.start;
            while first < phis.end {
                let inst = code.ops[first].inst;
                let words = first
                    ..(first..phis.end).find(|&it| code.ops[it].inst != inst).unwrap_or(phis.end);
                first = words.end;
                let mut is_shared = false;
                for (_, input) in words.clone().map(|phi| code.phi(phi, 0)) {
                    is_shared |= input != Value::NONE
                        && (!self.insert(input)
                            || code.values[input].origin == Origin::ScalarInput);
                }
                for phi in words.filter(|_| is_shared) {
                    let (result, input) = code.phi(phi, 0);
                    let copy = code.new_value(result.file, cfg.preds(block)[0]);
                    code.words[code.ops[phi].middle as usize].value = copy;
                    self.copies.push(code.new_copy(inst, copy, input));
                }
            }
        }
        if self.copies.is_empty() {
            return;
        }
        let block_of =
            |code: &Code, op: &Op| code.values[code.words[op.start as usize].value].block;
        self.copies.sort_by_key(|op| block_of(code, op));
        let mut copies = self.copies.iter().peekable();
        code.rebuild(|code, block, ops| {
            let end = full_span(ops, 0).end;
            code.ops.extend_from_slice(&ops[..end]);
            while let Some(&copy) = copies.next_if(|op| block_of(code, op) == block) {
                code.ops.push(copy);
            }
            code.ops.extend_from_slice(&ops[end..]);
        });
    }

    /// Marks last uses and dead results, and finds the pressure and the hints that go by position.
    pub fn annotate(&mut self, code: &mut Code, cfg: &Cfg) {
        self.vcc_users.clear();
        (self.least, self.most) = Default::default();
        if self.stamp != 0 {
            for value in code.values.keys() {
                (code.values[value].born, code.values[value].end) = (0, 0);
            }
            for phi in code.block_ids().flat_map(|block| code.phis(block)).collect::<Vec<_>>() {
                code.words[code.ops[phi].start as usize].role.remove(Role::DIES);
            }
        }
        for block in code.block_ids().rev() {
            self.new_set(code);
            let mut live = Pressure::default();
            if code.blocks.len() > 1 {
                self.enter_from_below(code, cfg, block, &mut live);
            }
            let mut most = live;
            self.least.raise(live);
            for position in code.blocks[block].ops.clone().rev() {
                self.step_back(code, position, &mut live, &mut most);
            }
            code.blocks[block].pressure = most;
            self.most.raise(most);

            // What only dead code read is not live after all.
            code.retain_live_ins(block, |value| self.stamps[value] == self.stamp);
        }
    }

    fn enter_from_below(&mut self, code: &mut Code, cfg: &Cfg, block: Block, live: &mut Pressure) {
        let mut keep = |code: &mut Code, value: Value| {
            code.values[value].end = FOREVER;
            live[code.values[value].file] += u32::from(self.insert(value));
        };
        for &next in cfg.succs(block) {
            for index in code.blocks[next].live_ins.clone() {
                keep(code, code.live_ins[index].value);
            }
            let pred = pred_index(cfg.preds(next), block);
            for phi in code.phis(next) {
                let (result, input) = code.phi(phi, pred);
                if input != Value::NONE && !result.role.contains(Role::DIES) {
                    keep(code, input);
                    // A copy costs most on a back edge.
                    if next <= block || code.values[input].feeds == Value::NONE {
                        code.values[input].feeds = result.value;
                    }
                }
            }
        }
    }

    #[inline]
    fn step_back(
        &mut self,
        code: &mut Code,
        position: usize,
        live: &mut Pressure,
        most: &mut Pressure,
    ) {
        let op = code.ops[position];
        let (mut after, mut results) = (*live, Pressure::default());
        let mut is_read = !op.is_pure;
        for word in &mut code.words[op.defs()] {
            let is_live = std::mem::take(&mut self.stamps[word.value]) == self.stamp;
            // The uses of what was crowded out are not known, so nothing counts as dead yet.
            let is_live_or_unknown = is_live || !self.crowded_out.is_empty();
            word.role.set(Role::DIES, !is_live_or_unknown);
            is_read |= is_live_or_unknown;
            live[word.file] -= u32::from(is_live);
            after[word.file] += u32::from(!is_live);
            results[word.file] += 1;
        }
        if !is_read {
            return;
        }
        for word in &code.words[op.defs()] {
            let value = &mut code.values[word.value];
            (value.born, value.end) = (position as u32, value.end.max(position as u32));
        }
        if op.kind != Kind::Phi {
            for word in &mut code.words[op.uses()] {
                let dies = self.insert(word.value);
                word.role.set(Role::DIES, dies);
                if dies {
                    live[word.file] += 1;
                    let value = &mut code.values[word.value];
                    value.end = value.end.max(position as u32);
                }
            }
        }
        if op.needs_vcc {
            self.vcc_users.push(position as u32);
        }
        self.least.raise(after);
        self.least.raise(*live);
        most.raise(PerFile(FILES.map(|file| live[file] + results[file])));
    }
}

/// For each block, how many loops hold it, and the first and last block of the outermost.
#[derive(Clone, Copy)]
pub struct Nesting {
    pub depth: u32,
    pub first: Block,
    pub last: Block,
}

/// A loop is taken to be all the blocks that a backward edge spans.
pub fn find_nesting(cfg: &Cfg, nesting: &mut SideTable<Block, Nesting>) {
    nesting.clear();
    let mut ends = std::collections::BinaryHeap::new();
    let mut first = Block::ENTRY;
    for block in cfg.blocks() {
        while ends.peek().is_some_and(|&std::cmp::Reverse(end)| end < block) {
            ends.pop();
        }
        if ends.is_empty() {
            first = block;
        }
        ends.extend(
            cfg.preds(block).last().filter(|&&it| it >= block).map(|&it| std::cmp::Reverse(it)),
        );
        nesting.push(Nesting { depth: ends.len() as u32, first, last: block });
    }
    for index in (1..nesting.len()).rev() {
        let (before, this) = (Block::new(index - 1), nesting[Block::new(index)]);
        if nesting[before].first == this.first {
            nesting[before].last = this.last;
        }
    }
}
