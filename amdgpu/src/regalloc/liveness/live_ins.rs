//! The values that are live into each block, found by walking back from each use to its definition.
//!
//! One CFG serves all files, since both the wave's path and each lane's are paths in it. An
//! inactive lane takes the edge around a region, and the active ones write only their own lanes of
//! a VGPR.

use crate::regalloc::code::*;
use gisel::analysis::cfg::{Cfg, Groups};
use gisel::ir::{Block, Entity, SideTable};

/// The most values of each file that may be live into a block. More could not all have registers,
/// and the bound keeps the sets linear in the size of the function.
const MAX_LIVE_INS: Pressure = PerFile([160, 320, 320]);
/// A file that reaches that bound spills anyway. Its bound then drops to this many for each
/// operation of an average block, so that many short blocks cost no more than a few long ones.
const LIVE_INS_PER_OPERATION: usize = 4;
const MIN_LIVE_INS: usize = 16;
/// Values with consecutive numbers are walked as one batch, a bit for each.
const BATCH: usize = u64::BITS as usize;

/// What the walks know of a block. The masks are for the current batch.
#[derive(Clone, Copy, Default)]
struct Visit {
    read: u64,
    defined: u64,
    live: u64,
    counts: Pressure,
}

/// The values of a batch that are live into a block, as bits that count from `first`.
#[derive(Clone, Copy)]
struct Found {
    block: Block,
    first: u32,
    live: u64,
}

#[derive(Default)]
pub struct LiveIns {
    /// The upward-exposed uses: each value with a block that reads it and does not define it.
    reads: Vec<(Value, Block)>,
    /// The same, by batch.
    batches: Groups<Value, (Value, Block)>,
    visits: SideTable<Block, Visit>,
    stack: Vec<(Block, u64)>,
    found: Vec<Found>,
}

impl LiveIns {
    /// Needs code as it was flattened, and leaves block numbers as the values' marks. Adds the
    /// values that pass the bound to `forced_spills`.
    pub fn find(&mut self, code: &mut Code, cfg: &Cfg, forced_spills: &mut Vec<Value>) {
        self.find_reads(code, cfg);
        self.form_batches(code, BATCH);
        if self.walk_all(code, cfg, BATCH, MAX_LIVE_INS, |_, _| false).is_err() {
            self.walk_singly(code, cfg, forced_spills);
            tracing::debug!(values = forced_spills.len(), "too many live-ins: forcing spills");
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

    fn form_batches(&mut self, code: &Code, size: usize) {
        for &read in &self.reads {
            self.batches.add(Value::new(read.0.index() >> size.trailing_zeros()), read);
        }
        self.batches.finish(code.values.len().div_ceil(size));
    }

    /// Walks one value at a time, to learn which ones pass the bound.
    #[cold]
    fn walk_singly(&mut self, code: &Code, cfg: &Cfg, forced_spills: &mut Vec<Value>) {
        self.form_batches(code, 1);
        let reduced =
            (LIVE_INS_PER_OPERATION * code.ops.len() / code.blocks.len()).max(MIN_LIVE_INS);
        let lowest = PerFile::from_fn(|file| reduced.min(MAX_LIVE_INS[file] as usize) as u32);
        let mut bounds = MAX_LIVE_INS;
        loop {
            forced_spills.clear();
            let leave_out = |value, file: File| {
                forced_spills.push(value);
                bounds[file] == lowest[file]
            };
            match self.walk_all(code, cfg, 1, bounds, leave_out) {
                Ok(()) => return,
                Err(file) => bounds[file] = lowest[file],
            }
        }
    }

    /// Fails with the file in which a batch passes its bound, unless `leave_out` accepts the
    /// batch's first value.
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
        // Later values belong to deeper loops, so they go first and keep their registers.
        for batch in (0..code.values.len().div_ceil(size)).rev() {
            if !self.batches.get(Value::new(batch)).is_empty()
                && let Err(file) = self.walk(code, cfg, (batch, batch * size), bounds)
                && !leave_out(Value::new(batch * size), file)
            {
                return Err(file);
            }
        }
        Ok(())
    }

    /// Walks one batch, whose values count from `first`. Stops at a block that would pass its
    /// bound.
    fn walk(
        &mut self,
        code: &Code,
        cfg: &Cfg,
        (batch, first): (usize, usize),
        bounds: Pressure,
    ) -> Result<(), File> {
        let LiveIns { batches, visits, stack, found, .. } = self;
        let (reads, start) = (batches.get(Value::new(batch)), found.len());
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
