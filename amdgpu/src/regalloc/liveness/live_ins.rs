//! Which values are live into each block, by a walk back from the uses to the definitions.
//!
//! One graph serves all files. The wave's path is a path in it, and so is that of each lane: a lane
//! that waits takes the edge around a region, while the others write only their own lanes of a VGPR.

use crate::regalloc::code::*;
use gisel::analysis::cfg::{Cfg, Groups};
use gisel::ir::{Block, Entity, SideTable};

/// A block with this many values of a file live into it takes no more. They could not all have
/// registers, and the bound keeps the sets linear in the size of the function.
const MOST_LIVE_INS: Pressure = PerFile([160, 320, 320]);
/// A file that reaches that bound spills anyway. It then gets this many live-ins for each operation
/// of an average block, so that many short blocks cost no more than a few long ones.
const CROWDED_LIVE_INS: usize = 4;
const LEAST_LIVE_INS: usize = 16;
/// Values with neighbouring numbers walk together, as the bits of a mask.
const PARTY: usize = u64::BITS as usize;

/// What the walks know of a block. The masks are of the party that is walking.
#[derive(Clone, Copy, Default)]
struct Visit {
    read: u64,
    defined: u64,
    live: u64,
    counts: Pressure,
}

/// Some values that are live into a block, as bits that count from `first`.
#[derive(Clone, Copy)]
struct Found {
    block: Block,
    first: u32,
    live: u64,
}

#[derive(Default)]
pub struct LiveIns {
    /// Each value with the blocks that read it and do not define it.
    reads: Vec<(Value, Block)>,
    /// The same, by the number of the value's party.
    parties: Groups<Value, (Value, Block)>,
    visits: SideTable<Block, Visit>,
    stack: Vec<(Block, u64)>,
    found: Vec<Found>,
}

impl LiveIns {
    /// Needs code as it was flattened, and marks values with the numbers of blocks. Adds
    /// the values that the bound leaves out to `crowded_out`.
    pub fn find(&mut self, code: &mut Code, cfg: &Cfg, crowded_out: &mut Vec<Value>) {
        self.find_reads(code, cfg);
        self.form_parties(code, PARTY);
        if self.walk_all(code, cfg, PARTY, MOST_LIVE_INS, |_, _| false).is_err() {
            self.walk_crowded(code, cfg, crowded_out);
        }
        self.list(code);
    }

    fn find_reads(&mut self, code: &mut Code, cfg: &Cfg) {
        self.reads.clear();
        for block in code.block_ids().skip(1) {
            let data = &code.blocks[block];
            let (phis, others) = code.ops[data.ops.clone()].split_at(data.phis);
            for phi in phis {
                for (word, &pred) in code.words[phi.uses()].iter().zip(cfg.preds(block)) {
                    if code.values.get(word.value).is_some_and(|value| value.block != pred) {
                        self.reads.push((word.value, pred));
                    }
                }
            }
            // The words of a block are still in one piece.
            let (Some(first), Some(last)) = (others.first(), others.last()) else { continue };
            let mark = block.index() as u32;
            for word in &code.words[first.start as usize..last.end as usize] {
                let value = &mut code.values[word.value];
                if value.block != block && std::mem::replace(&mut value.mark, mark) != mark {
                    self.reads.push((word.value, block));
                }
            }
        }
    }

    fn form_parties(&mut self, code: &Code, size: usize) {
        for &read in &self.reads {
            self.parties.add(Value::new(read.0.index() >> size.trailing_zeros()), read);
        }
        self.parties.finish(code.values.len().div_ceil(size));
    }

    /// Lets each value walk alone, so that those which find no room are known.
    #[cold]
    fn walk_crowded(&mut self, code: &Code, cfg: &Cfg, crowded_out: &mut Vec<Value>) {
        self.form_parties(code, 1);
        let crowded = (CROWDED_LIVE_INS * code.ops.len() / code.blocks.len()).max(LEAST_LIVE_INS);
        let lowest = PerFile::from_fn(|file| crowded.min(MOST_LIVE_INS[file] as usize) as u32);
        let mut bounds = MOST_LIVE_INS;
        loop {
            crowded_out.clear();
            let leave_out = |value, file: File| {
                crowded_out.push(value);
                bounds[file] == lowest[file]
            };
            match self.walk_all(code, cfg, 1, bounds, leave_out) {
                Ok(()) => return,
                Err(file) => bounds[file] = lowest[file],
            }
        }
    }

    /// Gives up where a party finds no room in a file, unless `leave_out` accepts its first value.
    fn walk_all(
        &mut self,
        code: &Code,
        cfg: &Cfg,
        size: usize,
        bounds: Pressure,
        mut leave_out: impl FnMut(Value, File) -> bool,
    ) -> Result<(), File> {
        self.visits.reset(code.blocks.len(), Visit::default());
        self.found.clear();
        // Later values belong to deeper loops, so they have the first call on the room.
        for party in (0..code.values.len().div_ceil(size)).rev() {
            if !self.parties.get(Value::new(party)).is_empty()
                && let Err(file) = self.walk(code, cfg, (party, party * size), bounds)
                && !leave_out(Value::new(party * size), file)
            {
                return Err(file);
            }
        }
        Ok(())
    }

    /// Stops at the first block that has no room for the party, whose values count from `first`.
    fn walk(
        &mut self,
        code: &Code,
        cfg: &Cfg,
        (party, first): (usize, usize),
        bounds: Pressure,
    ) -> Result<(), File> {
        let LiveIns { parties, visits, stack, found, .. } = self;
        let (reads, start) = (parties.get(Value::new(party)), found.len());
        let mut files = PerFile::<u64>::default();
        stack.clear();
        for &(value, block) in reads {
            let (data, bit) = (&code.values[value], 1 << (value.index() - first));
            files[data.file] |= bit;
            visits[data.block].defined |= bit;
            visits[block].read |= bit;
            stack.push((block, bit));
        }
        let mut outcome = Ok(());
        while let Some((block, arriving)) = stack.pop() {
            let visit = &mut visits[block];
            let new = (arriving | visit.read) & !(visit.defined | visit.live);
            if new == 0 {
                continue;
            }
            let count =
                |file: File| if files[file] == 0 { 0 } else { (new & files[file]).count_ones() };
            let counts = Pressure::from_fn(|file| visit.counts[file] + count(file));
            if let Some(file) = FILES.into_iter().find(|&file| counts[file] > bounds[file]) {
                outcome = Err(file);
                break;
            }
            if visit.live == 0 {
                found.push(Found { block, first: first as u32, live: 0 });
            }
            (visit.live, visit.counts) = (visit.live | new, counts);
            for &pred in cfg.preds(block) {
                stack.push((pred, new));
            }
        }
        for found in &mut found[start..] {
            found.live = std::mem::take(&mut visits[found.block].live);
        }
        for &(value, block) in reads {
            visits[code.values[value].block].defined = 0;
            visits[block].read = 0;
        }
        outcome
    }

    /// Writes each block's values in descending order.
    fn list(&self, code: &mut Code) {
        let mut end = 0;
        for block in code.block_ids() {
            end += self.visits[block].counts.total() as usize;
            code.blocks[block].live_ins = end..end;
        }
        code.live_ins.resize(end, LiveIn { value: Value::NONE, at: NOWHERE });
        for &Found { block, first, mut live } in self.found.iter().rev() {
            let start = &mut code.blocks[block].live_ins.start;
            let mut unwritten = code.live_ins[..*start].iter_mut();
            while live != 0
                && let Some(entry) = unwritten.next_back()
            {
                entry.value = Value::new((first + live.trailing_zeros()) as usize);
                live &= live - 1;
            }
            *start = unwritten.len();
        }
    }
}
