//! Stack slot colouring, and the loops that a slot must stay live through.

use super::{Spiller, Spills};
use crate::regalloc::code::*;
use gisel::analysis::cfg::Cfg;
use gisel::ir::{Block, Entity, SideTable};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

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
    let mut ends = BinaryHeap::new();
    let mut first = Block::ENTRY;
    for block in cfg.blocks() {
        while ends.peek().is_some_and(|&Reverse(end)| end < block) {
            ends.pop();
        }
        if ends.is_empty() {
            first = block;
        }
        ends.extend(cfg.preds(block).last().filter(|&&it| it >= block).map(|&it| Reverse(it)));
        nesting.push(Nesting { depth: ends.len() as u32, first, last: block });
    }
    for index in (1..nesting.len()).rev() {
        let (before, this) = (Block::new(index - 1), nesting[Block::new(index)]);
        if nesting[before].first == this.first {
            nesting[before].last = this.last;
        }
    }
}

impl Spiller {
    /// Gives slots whose live ranges do not overlap the same number. A slot that several blocks use
    /// is live through the whole of the loops that it starts and ends in.
    pub(super) fn color_slots(&mut self, code: &mut Code, file: File) -> Spills {
        let mut spills = Spills::default();
        let mut accesses = Vec::new();
        for block in code.block_ids() {
            for position in code.blocks[block].ops.clone() {
                let op = &code.ops[position];
                if let Kind::Spill(slot) | Kind::Reload(slot) = op.kind
                    && code.words[op.start as usize].file == file
                {
                    spills.stores += u32::from(op.defs().is_empty());
                    accesses.push((slot, position, block));
                }
            }
        }
        accesses.sort_unstable();
        let mut ranges: Vec<_> = (accesses.chunk_by(|a, b| a.0 == b.0))
            .map(|uses| {
                let ((slot, mut start, first), (_, mut end, last)) =
                    (uses[0], uses[uses.len() - 1]);
                if first != last || slot % 2 == 1 {
                    if self.nesting[first].depth > 0 {
                        start = code.blocks[self.nesting[first].first].ops.start;
                    }
                    if self.nesting[last].depth > 0 {
                        end = code.blocks[self.nesting[last].last].ops.end;
                    }
                }
                (start, end, uses)
            })
            .collect();
        ranges.sort_unstable_by_key(|&(start, _, uses)| (start, uses[0].0));
        let mut in_use = BinaryHeap::new();
        for (start, end, uses) in ranges {
            let number = match in_use.peek() {
                Some(&Reverse((free_after, number))) if free_after < start => {
                    in_use.pop();
                    number
                }
                _ => in_use.len() as u32,
            };
            in_use.push(Reverse((end, number)));
            for &(_, position, _) in uses {
                if let Kind::Spill(slot) | Kind::Reload(slot) = &mut code.ops[position].kind {
                    *slot = number;
                }
            }
        }
        Spills { slots: in_use.len() as u32, ..spills }
    }
}
