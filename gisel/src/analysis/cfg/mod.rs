//! The control-flow graph, and the analyses that need nothing else.
//!
//! Each is a snapshot that keeps its memory: `compute` it again after the edges change.

mod dominators;
mod groups;
mod loop_info;
mod loops;
mod order;
#[cfg(test)]
mod tests;

pub use dominators::Dominators;
pub use groups::Groups;
pub(crate) use loop_info::{Loop, LoopInfo};
pub use loops::Loops;
pub use order::BlockSorter;

use crate::ir::{Block, Body, Entity, SideTable};

/// The distinct predecessors and successors of each block.
#[derive(Debug, Default)]
pub struct Cfg {
    preds: Groups<Block, Block>,
    succs: Groups<Block, Block>,
    /// The last block that was seen to branch to each one.
    last_pred: SideTable<Block, Block>,
    block_count: usize,
}

impl Cfg {
    /// The graph of a body.
    pub fn compute(&mut self, body: &Body) {
        self.compute_from(body.block_count(), |block| body.successors(block));
    }

    /// The graph of `block_count` blocks with these edges, which may repeat.
    pub fn compute_from<I: IntoIterator<Item = Block>>(
        &mut self,
        block_count: usize,
        successors: impl Fn(Block) -> I,
    ) {
        self.block_count = block_count;
        self.last_pred.reset(block_count, Block::NONE);
        self.succs.clear();
        for from in self.blocks() {
            for to in successors(from) {
                if std::mem::replace(&mut self.last_pred[to], from) != from {
                    self.succs.push(to);
                }
            }
            self.succs.end_group();
        }
        self.preds.invert(&self.succs);
    }

    /// How many blocks it has.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.block_count
    }

    /// In layout order.
    #[inline]
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + use<> {
        (0..self.block_count).map(Block::new)
    }

    /// Whether it has just the edges of `body`. A repeated edge there makes this false.
    pub(crate) fn is_graph_of(&self, body: &Body) -> bool {
        let has_same_edges = |block| body.successors(block).eq(self.succs(block).iter().copied());
        self.block_count == body.block_count() && self.blocks().all(has_same_edges)
    }

    pub(crate) fn edge_count(&self) -> usize {
        self.succs.value_count()
    }

    /// Whether every block can be reached, and every edge goes forward in the layout.
    pub fn is_forward(&self) -> bool {
        let follows_its_preds = |block| match self.preds(block).last() {
            Some(&last) => last < block,
            None => block == Block::ENTRY,
        };
        self.blocks().all(follows_its_preds)
    }

    /// In layout order.
    #[inline]
    pub fn preds(&self, block: Block) -> &[Block] {
        self.preds.get(block)
    }

    /// Whether a block heads a triangle of itself and the next two: a side that it may skip, and their join.
    #[inline]
    pub(crate) fn is_triangle(&self, block: Block) -> bool {
        let [side, join] = [Block::new(block.index() + 1), Block::new(block.index() + 2)];
        matches!(*self.succs(block), [a, b] if (a.min(b), a.max(b)) == (side, join))
            && (self.preds(side).len(), self.preds(join).len()) == (1, 2)
            && self.succs(side) == [join]
    }

    /// In the order that the terminator first names them.
    #[inline]
    pub fn succs(&self, block: Block) -> &[Block] {
        self.succs.get(block)
    }
}

/// A body's graph with its dominators and loops.
#[derive(Debug, Default)]
pub struct Structure {
    /// The graph.
    pub cfg: Cfg,
    /// Its dominator tree.
    pub dominators: Dominators,
    /// Its loops.
    pub loops: Loops,
}

impl Structure {
    /// Computes all three.
    pub fn compute(&mut self, body: &Body) {
        self.cfg.compute(body);
        self.dominators.compute(&self.cfg);
        self.loops.compute(&self.cfg);
    }
}

/// The find of union-find, with path halving. A root links to itself, and the caller joins two sets
/// by linking one root to the other.
pub fn find_root<K: Entity + PartialEq>(links: &mut SideTable<K, K>, mut member: K) -> K {
    while links[member] != member {
        links[member] = links[links[member]];
        member = links[member];
    }
    member
}

/// Puts each of `count` members in a set of its own, for [`find_root`].
pub fn reset_roots<K: Entity>(links: &mut SideTable<K, K>, count: usize) {
    links.clear();
    for index in 0..count {
        links.push(K::new(index));
    }
}
