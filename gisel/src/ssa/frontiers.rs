//! Iterated dominance frontiers, found on demand.
//!
//! Stored frontiers take quadratic space in a nest of loops. Here each edge into a join is kept
//! once, in the dominator tree's preorder, so a frontier is a search of one range.

use crate::analysis::cfg::{Cfg, Dominators};
use crate::ir::Block;
use std::ops::Range;

#[derive(Clone, Copy, Debug)]
struct JoinEdge {
    /// The preorder number of its source.
    source: u32,
    target: Block,
    depths: Depths,
}

/// What a search needs to know of an edge, or of a range of them.
#[derive(Clone, Copy, Debug)]
struct Depths {
    /// The edge puts its target in the frontier of its source's ancestors that are deeper than this.
    stop: u32,
    target: u32,
}

const NO_EDGE: Depths = Depths { stop: u32::MAX, target: 0 };

#[derive(Debug, Default)]
pub(super) struct Frontiers {
    edges: Vec<JoinEdge>,
    /// A complete binary tree over `edges`, with the least `stop` and the greatest `target` below.
    tree: Vec<Depths>,
    taken: Vec<usize>,
    unsearched: Vec<(usize, Range<usize>)>,
    sources: Vec<Block>,
}

impl Frontiers {
    pub fn compute(&mut self, cfg: &Cfg, dominators: &Dominators) {
        self.edges.clear();
        for target in cfg.blocks().filter(|&block| cfg.preds(block).len() > 1) {
            let Some(idom) = dominators.idom(target) else { continue };
            self.sources.clear();
            self.sources.extend(cfg.preds(target).iter().filter(|&&b| dominators.is_reachable(b)));
            self.sources.sort_unstable_by_key(|&source| dominators.subtree(source).start);
            let mut previous = idom;
            for &source in &self.sources {
                // From the common ancestor up, the previous edge already names this target.
                let stop = dominators.depth(dominators.common(previous, source));
                let depths = Depths { stop, target: dominators.depth(target) };
                self.edges.push(JoinEdge {
                    source: dominators.subtree(source).start,
                    target,
                    depths,
                });
                previous = source;
            }
        }
        self.edges.sort_unstable_by_key(|edge| (edge.source, edge.target));
        let leaves = self.edges.len().next_power_of_two();
        self.tree.clear();
        self.tree.resize(leaves, NO_EDGE);
        self.tree.extend(self.edges.iter().map(|edge| edge.depths));
        self.tree.resize(2 * leaves, NO_EDGE);
        (1..leaves).rev().for_each(|node| self.summarize(node));
    }

    /// Extends `blocks` by their iterated frontier, as far as `scope` strictly dominates it.
    /// A block is added at most once for each of its predecessors.
    pub fn iterate(&mut self, dominators: &Dominators, scope: Block, blocks: &mut Vec<Block>) {
        let leaves = self.tree.len() / 2;
        let mut next = 0;
        while let Some(&block) = blocks.get(next) {
            next += 1;
            let subtree = dominators.subtree(block);
            let [first, end] = [subtree.start, subtree.end]
                .map(|bound| self.edges.partition_point(|edge| edge.source < bound));
            self.unsearched.push((1, 0..leaves));
            while let Some((node, range)) = self.unsearched.pop() {
                let Depths { stop, target } = self.tree[node];
                let is_outside = range.end <= first || end <= range.start;
                if is_outside
                    || stop >= dominators.depth(block)
                    || target <= dominators.depth(scope)
                {
                    continue;
                }
                if node >= leaves {
                    blocks.push(self.edges[range.start].target);
                    self.taken.push(range.start);
                    self.set_leaf(range.start, NO_EDGE);
                } else {
                    let middle = range.start.midpoint(range.end);
                    self.unsearched.push((2 * node + 1, middle..range.end));
                    self.unsearched.push((2 * node, range.start..middle));
                }
            }
        }
        while let Some(edge) = self.taken.pop() {
            self.set_leaf(edge, self.edges[edge].depths);
        }
    }

    fn set_leaf(&mut self, edge: usize, depths: Depths) {
        let mut node = self.tree.len() / 2 + edge;
        self.tree[node] = depths;
        while node > 1 {
            node /= 2;
            self.summarize(node);
        }
    }

    fn summarize(&mut self, node: usize) {
        let (left, right) = (self.tree[2 * node], self.tree[2 * node + 1]);
        self.tree[node] =
            Depths { stop: left.stop.min(right.stop), target: left.target.max(right.target) };
    }
}
