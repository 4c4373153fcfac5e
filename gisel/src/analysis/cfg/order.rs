//! The layout that passes rely on.

use super::{Cfg, Groups, Loops};
use crate::ir::{Block, Body, SideTable};
use std::cmp::Reverse;
use std::collections::BinaryHeap;

/// Drops unreachable blocks and orders the rest so that only back edges go backwards and each loop
/// is contiguous, header first. Where that leaves a choice, blocks keep their order.
#[derive(Debug, Default)]
pub struct BlockSorter {
    cfg: Cfg,
    loops: Loops,
    /// The blocks that must come after each one, and how many each still waits for.
    later: Groups<Block, Block>,
    waits_for: SideTable<Block, u32>,
    ready: BinaryHeap<(u32, Reverse<Block>)>,
    order: Vec<Block>,
}

impl BlockSorter {
    /// Sorts the blocks of `body`, which renumbers them.
    pub fn run(&mut self, body: &mut Body) {
        self.order.clear();
        if body.block_count() <= 1 {
            return;
        }
        self.cfg.compute(body);
        if self.cfg.is_forward() {
            return;
        }
        if self.keep_reachable_in_order() {
            return body.reorder_blocks(&self.order);
        }
        self.loops.compute(&self.cfg);
        self.find_constraints();
        self.ready.push((0, Reverse(Block::ENTRY)));
        while let Some((_, Reverse(block))) = self.ready.pop() {
            self.order.push(block);
            for &next in self.later.get(block) {
                self.waits_for[next] -= 1;
                if self.waits_for[next] == 0 {
                    // The deepest first, so that a loop is finished before anything outside it.
                    let depth = self.loops.depth(next) - u32::from(self.loops.is_header(next));
                    self.ready.push((depth, Reverse(next)));
                }
            }
        }
        body.reorder_blocks(&self.order);
    }

    /// If no edge goes backwards, lists the reachable blocks, which then need no sorting.
    fn keep_reachable_in_order(&mut self) -> bool {
        let Self { cfg, waits_for, order, .. } = self;
        if cfg.blocks().any(|block| cfg.preds(block).last() >= Some(&block)) {
            return false;
        }
        waits_for.reset(cfg.block_count(), 0);
        for block in cfg.blocks() {
            if block == Block::ENTRY || waits_for[block] != 0 {
                order.push(block);
                cfg.succs(block).iter().for_each(|&next| waits_for[next] += 1);
            }
        }
        true
    }

    fn find_constraints(&mut self) {
        let Self { cfg, loops, later, waits_for, .. } = self;
        waits_for.reset(cfg.block_count(), 0);
        let mut require = |first, second| {
            later.add(first, second);
            waits_for[second] += 1;
        };
        for from in cfg.blocks().filter(|&block| loops.is_reachable(block)) {
            for &to in cfg.succs(from).iter().filter(|&&to| !loops.is_back_edge(from, to)) {
                require(from, to);
            }
        }
        for entry in loops.side_entries() {
            require(entry.from, entry.outermost);
        }
        later.finish(cfg.block_count());
    }
}
