//! Hoists the loads of a block to hide their latency, each with the arithmetic of its address.
//!
//! Every operation has a rank, and the block is sorted by rank at the end. There are several ranks
//! between two operations that stay, so that a load which depends on another can follow it there.

use crate::regalloc::code::*;
use gisel::ir::Block;

/// A load rises to a multiple of this position, one or two multiples back, so that neighbouring
/// loads form a clause.
const REACH: usize = 48;
/// The ranks for each operation: those of the loads hoisted before it, and last its own.
const RANKS: u32 = 8;

#[derive(Default)]
pub struct Hoister {
    ranks: Vec<u32>,
    /// The last load that was found to need each operation.
    needed_by: Vec<u32>,
    /// The current load, and the operations that must move with it.
    slice: Vec<usize>,
    /// The SGPR and VGPR pressure at each operation. Empty if all the loads together would fit.
    pressures: Vec<[u32; 2]>,
    moved: Vec<(u32, u32)>,
    order: Vec<Op>,
}

/// A lone run of loads gains little in a short block.
pub fn may_gain(block: &BlockData) -> bool {
    let [scalar, local, vector] = block.load_runs;
    scalar > 1 || local + vector > u32::from(block.ops.len() <= REACH)
}

fn own_rank(index: usize) -> u32 {
    RANKS * (index as u32 + 1) - 1
}

impl Hoister {
    /// Returns whether anything moved.
    pub fn run(&mut self, code: &mut Code, block: Block, room: Pressure) -> bool {
        let span = code.all_lanes_span(block);
        let room = [room[File::Scalar], room[File::Vector]];
        self.ranks.clear();
        self.ranks.extend((0..span.len()).map(own_rank));
        self.needed_by.clear();
        self.needed_by.resize(span.len(), NONE);
        self.measure(code, block, span.start, room);
        self.moved.clear();
        // Where the last barrier ends, and the last store to each memory.
        let (mut barrier, mut stores) = (0, [0; 3]);
        let among = |memories: Memories| (0..3).filter(move |bit| memories >> bit & 1 != 0);
        for (index, op) in code.ops[span.clone()].iter().enumerate() {
            match op.freedom {
                Freedom::Free => {}
                Freedom::Barrier => barrier = index + 1,
                Freedom::Store(memories) => among(memories).for_each(|it| stores[it] = index + 1),
                Freedom::Load(..) if op.has(Effects::GLUED | Effects::DEAD) => {}
                Freedom::Load(unit, memories) => {
                    let near = (index / REACH).saturating_sub(1) * REACH;
                    let top =
                        among(memories).fold(barrier.max(near), |top, it| top.max(stores[it]));
                    self.hoist(code, span.start, (index, unit), top, room);
                }
            }
        }
        self.sort(&mut code.ops[span])
    }

    fn measure(&mut self, code: &Code, block: Block, start: usize, room: [u32; 2]) {
        self.pressures.clear();
        let data = &code.blocks[block];
        let has_room =
            |file: File| data.max_pressure[file] + 2 * data.loaded_words <= room[file as usize];
        if has_room(File::Scalar) && has_room(File::Vector) {
            return;
        }
        let mut live = data.live_out;
        for op in code.ops[start..data.ops.end].iter().rev() {
            let after = live;
            if !op.has(Effects::DEAD) {
                code.words[op.defs()].iter().for_each(|it| live[it.file] -= u32::from(!it.dies()));
                code.words[op.uses()].iter().for_each(|it| live[it.file] += u32::from(it.dies()));
            }
            let mut during = live;
            if op.has(Effects::EARLY_CLOBBER) {
                let untied =
                    code.words[op.defs()].iter().filter(|it| !it.role.contains(Role::TIED));
                untied.for_each(|it| during[it.file] += 1);
            }
            self.pressures.push([File::Scalar, File::Vector].map(|it| after[it].max(during[it])));
        }
        self.pressures.reverse();
    }

    /// Gives a load the lowest rank that it can have, from the operation `top` on. The block's
    /// operations are counted from the position `start`.
    fn hoist(
        &mut self,
        code: &Code,
        start: usize,
        (load, unit): (usize, Unit),
        top: usize,
        room: [u32; 2],
    ) {
        let ops = &code.ops[start..];
        // Scalar loads come first, since a wait for one is a wait for all.
        let before = |index: usize| {
            let index = (index..load).find(|&it| !ops[it].has(Effects::GLUED)).unwrap_or(load);
            RANKS * index as u32 + u32::from(unit != Unit::Scalar)
        };
        let mut rank = before(top);
        self.slice.clear();
        self.slice.push(load);
        let mut next = 0;
        while let Some(&index) = self.slice.get(next) {
            next += 1;
            let op = &ops[index];
            let mut need = |source: usize| {
                if source >= load
                    || self.ranks[source] < rank
                    || std::mem::replace(&mut self.needed_by[source], load as u32) == load as u32
                {
                    return;
                }
                rank = match (ops[source].freedom, RANKS - 1 - self.ranks[source] % RANKS) {
                    (Freedom::Free, _) => return self.slice.push(source),
                    (_, 0) => before(source + 1),
                    (_, 1) => self.ranks[source],
                    _ => self.ranks[source] + 1,
                };
            };
            for word in &code.words[op.uses()] {
                need((code.values[word.value].born as usize).wrapping_sub(start));
            }
            if op.has(Effects::GLUED) {
                need(index.wrapping_sub(1));
            }
            if index < load && ops[index + 1].has(Effects::GLUED) {
                need(index + 1);
            }
        }
        if !self.pressures.is_empty() {
            let extra = self.lengthened(code, start, rank);
            let fits =
                |at: &[u32; 2]| (0..2).all(|it| extra[it] == 0 || at[it] + extra[it] <= room[it]);
            let passed = (rank / RANKS) as usize..load;
            if let Some(full) = self.pressures[passed.clone()].iter().rposition(|at| !fits(at)) {
                rank = before(passed.start + full + 1);
            }
            for at in &mut self.pressures[(rank / RANKS) as usize..load] {
                *at = [at[0] + extra[0], at[1] + extra[1]];
            }
        }
        if (rank / RANKS) as usize == load {
            return;
        }
        for &index in &self.slice {
            if self.ranks[index] > rank {
                self.ranks[index] = rank;
                self.moved.push((rank, index as u32));
            }
        }
    }

    /// How many more SGPRs and VGPRs would be live over the operations that the slice passes.
    fn lengthened(&self, code: &Code, start: usize, rank: u32) -> [u32; 2] {
        let (mut extra, load) = (Pressure::default(), (start + self.slice[0]) as u32);
        for &index in self.slice.iter().filter(|&&index| self.ranks[index] > rank) {
            for word in &code.words[code.ops[start + index].defs()] {
                extra[word.file] += u32::from(code.values[word.value].end > load);
            }
        }
        [extra[File::Scalar], extra[File::Vector]]
    }

    fn sort(&mut self, ops: &mut [Op]) -> bool {
        let first_moved = self.moved.iter().map(|moved| moved.0 / RANKS).min().unwrap_or(0);
        let end = self.moved.iter().map(|moved| moved.1 + 1).max().unwrap_or(0);
        let changed = first_moved as usize..end as usize;
        if self.ranks[changed.clone()].is_sorted() {
            return false;
        }
        self.moved.retain(|&(rank, index)| self.ranks[index as usize] == rank);
        self.moved.sort_unstable();
        let mut moved = self.moved.iter().peekable();
        self.order.clear();
        for index in changed.clone() {
            while let Some(&(_, from)) = moved.next_if(|moved| moved.0 < own_rank(index)) {
                self.order.push(ops[from as usize]);
            }
            if self.ranks[index] == own_rank(index) {
                self.order.push(ops[index]);
            }
        }
        ops[changed].copy_from_slice(&self.order);
        true
    }
}
