//! Stack slot colouring.

use super::{Spiller, Spills};
use crate::regalloc::code::*;
use gisel::ir::{Block, Entity};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// The most words that one instruction stores or loads.
const WIDEST_ACCESS: u8 = 4;

/// A store to a slot, or a load from it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Access {
    /// The slots of a tuple's words form a run, which has the number of its first.
    run: u32,
    position: usize,
    block: Block,
    /// A block from whose end on the slot may be live. For a phi, that is the one before its own.
    origin: Block,
    /// The slot's index in its run.
    word: u8,
}

impl Spiller {
    /// Gives slots whose live ranges do not overlap the same number, and the words of a tuple
    /// adjacent ones. A slot is live through the loops that it is read in, but not first stored in.
    pub(super) fn color_slots(&mut self, code: &mut Code, file: File) -> Spills {
        let mut accesses = find_accesses(code, file);
        let stores = accesses.iter().filter(|it| code.ops[it.position].defs().is_empty()).count();
        accesses.sort_unstable();
        let mut ranges: Vec<_> = (accesses.chunk_by(|a, b| a.run == b.run))
            .map(|uses| {
                let (first, last) = (uses[0], uses[uses.len() - 1]);
                let (mut start, mut end) = (first.position, last.position);
                let origin = uses.iter().fold(first.block, |origin, it| origin.min(it.origin));
                start = start.min(code.blocks[origin].ops.end);
                if let Some(block) = self.nesting.end_of_loops_after(origin, last.block) {
                    end = code.blocks[block].ops.end;
                }
                (start, end, uses)
            })
            .collect();
        ranges.sort_unstable_by_key(|&(start, _, uses)| (start, uses[0].run));
        // For each width, the runs of slots and when they are free again.
        let (mut runs, mut slots) = (<[BinaryHeap<_>; WIDEST_ACCESS as usize]>::default(), 0);
        for (start, end, uses) in ranges {
            let last_word = uses.iter().fold(0, |last, it| last.max(it.word));
            let runs = &mut runs[usize::from(last_word)];
            let first = match runs.peek() {
                Some(&Reverse((free_after, first))) if free_after < start => {
                    runs.pop();
                    first
                }
                _ => {
                    let first = slots;
                    slots += u32::from(last_word) + 1;
                    first
                }
            };
            runs.push(Reverse((end, first)));
            for access in uses {
                if let Kind::Spill(slot) | Kind::Reload(slot) = &mut code.ops[access.position].kind
                {
                    *slot = first + u32::from(access.word);
                }
            }
        }
        Spills { slots, stores: stores as u32 }
    }
}

fn find_accesses(code: &Code, file: File) -> Vec<Access> {
    let mut accesses = Vec::new();
    for block in code.block_ids() {
        for position in code.blocks[block].ops.clone() {
            let op = &code.ops[position];
            let (Kind::Spill(slot) | Kind::Reload(slot)) = op.kind else { continue };
            if code.words[op.start as usize].file != file {
                continue;
            }
            let ValueData { group, offset, block: home, .. } =
                code.values[Value::new(slot as usize / 2)];
            let origin = if slot % 2 == 1 { Block::new(home.index() - 1) } else { block };
            let (mut run, mut word) = (slot, 0);
            if group != NONE && file.is_per_lane() {
                word = offset % WIDEST_ACCESS;
                run = 2 * code.members(group)[usize::from(offset - word)].index() as u32 + slot % 2;
            }
            accesses.push(Access { run, position, block, origin, word });
        }
    }
    accesses
}
