//! The forest of loops, by Havlak's algorithm with Ramalingam's repair that keeps it near-linear.

use super::{Cfg, find_root, reset_roots};
use crate::ir::{Block, SideTable};

const NONE: u32 = u32::MAX;

/// An edge that enters a loop elsewhere than at its header, and so makes it irreducible.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SideEntry {
    pub from: Block,
    pub to: Block,
    /// The header of the outermost loop that it enters.
    pub outermost: Block,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    preorder: u32,
    /// The greatest preorder number below it, once the search has left it.
    last_below: u32,
    /// The header of the innermost loop around it, not counting a loop that it heads.
    outer: Block,
    is_header: bool,
    depth: u32,
    /// Lists in `edges`: those that close a cycle here, the others that lead here or into its loop,
    /// and those between finished blocks whose nearest common ancestor this is.
    back: u32,
    incoming: u32,
    postponed: u32,
}

#[derive(Clone, Copy, Debug)]
struct Edge {
    from: Block,
    to: Block,
    next: u32,
}

/// The nested cycles of a graph. A loop is named by its header: the block that a depth-first search
/// meets first. The layout may be any, and unreachable blocks are in no loop.
#[derive(Debug, Default)]
pub struct Loops {
    nodes: SideTable<Block, Node>,
    side_entries: Vec<SideEntry>,
    has_loops: bool,
    edges: Vec<Edge>,
    /// The outermost loop found so far around each block.
    roots: SideTable<Block, Block>,
    preorder: Vec<Block>,
    path: Vec<(Block, usize)>,
    lists: Vec<u32>,
}

impl Loops {
    /// The loops of a graph.
    pub fn compute(&mut self, cfg: &Cfg) {
        let unvisited = Node {
            preorder: NONE,
            last_below: NONE,
            outer: Block::NONE,
            is_header: false,
            depth: 0,
            back: NONE,
            incoming: NONE,
            postponed: NONE,
        };
        self.nodes.reset(cfg.block_count(), unvisited);
        self.side_entries.clear();
        self.has_loops = false;
        if cfg.is_forward() {
            for (number, block) in (0..).zip(cfg.blocks()) {
                self.nodes[block] = Node { preorder: number, last_below: number, ..unvisited };
            }
            return;
        }
        reset_roots(&mut self.roots, cfg.block_count());
        self.edges.clear();
        self.preorder.clear();
        self.enter(Block::ENTRY);
        while let Some((block, next)) = self.path.last_mut() {
            let (block, succ) = (*block, cfg.succs(*block).get(*next));
            *next += 1;
            match succ {
                Some(&succ) => self.follow(block, succ),
                None => self.leave(block),
            }
        }
        for &block in &self.preorder {
            let around = self.nodes.get(self.nodes[block].outer).map_or(0, |outer| outer.depth);
            self.nodes[block].depth = around + u32::from(self.nodes[block].is_header);
        }
    }

    /// Whether there is any.
    #[inline]
    pub fn has_loops(&self) -> bool {
        self.has_loops
    }

    /// Whether a path from the entry leads to it.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block].preorder != NONE
    }

    /// Whether it heads a loop.
    #[inline]
    pub fn is_header(&self, block: Block) -> bool {
        self.nodes[block].is_header
    }

    /// The innermost loop that holds `block`.
    #[inline]
    pub fn innermost(&self, block: Block) -> Option<Block> {
        if self.is_header(block) { Some(block) } else { self.outer(block) }
    }

    /// The innermost loop that holds `block` and that it does not head.
    #[inline]
    pub fn outer(&self, block: Block) -> Option<Block> {
        Some(self.nodes[block].outer).filter(|&header| header != Block::NONE)
    }

    /// How many loops hold `block`.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.nodes[block].depth
    }

    /// Whether an edge from a reachable block goes to the header of a loop that holds that block.
    #[inline]
    pub fn is_back_edge(&self, from: Block, to: Block) -> bool {
        let to = &self.nodes[to];
        (to.preorder..=to.last_below).contains(&self.nodes[from].preorder)
    }

    /// Empty if the graph is reducible.
    pub(crate) fn side_entries(&self) -> &[SideEntry] {
        &self.side_entries
    }

    /// Each header comes before that of the loop around it.
    pub(super) fn headers_inside_out(&self) -> impl Iterator<Item = Block> {
        self.preorder.iter().rev().copied().filter(|&block| self.is_header(block))
    }

    fn enter(&mut self, block: Block) {
        self.nodes[block].preorder = self.preorder.len() as u32;
        self.preorder.push(block);
        self.path.push((block, 0));
    }

    fn follow(&mut self, from: Block, to: Block) {
        let Node { preorder, last_below, .. } = self.nodes[to];
        let list = if preorder == NONE {
            self.enter(to);
            &mut self.nodes[to].incoming
        } else if last_below == NONE {
            &mut self.nodes[to].back
        } else {
            // No loop below the common ancestor holds both ends, so the edge can wait until then.
            let above = self.path.partition_point(|&(on, _)| self.nodes[on].preorder < preorder);
            &mut self.nodes[self.path[above - 1].0].postponed
        };
        let next = std::mem::replace(list, self.edges.len() as u32);
        self.edges.push(Edge { from, to, next });
    }

    fn leave(&mut self, block: Block) {
        self.path.pop();
        self.nodes[block].last_below = self.preorder.len() as u32 - 1;
        let Node { back, mut postponed, .. } = self.nodes[block];
        while let Some(&Edge { from, to, next }) = self.edges.get(postponed as usize) {
            let outermost = find_root(&mut self.roots, to);
            if outermost != to {
                self.side_entries.push(SideEntry { from, to, outermost });
            }
            let incoming = &mut self.nodes[outermost].incoming;
            self.edges[postponed as usize].next = std::mem::replace(incoming, postponed);
            postponed = next;
        }
        if back != NONE {
            self.collect_loop(block, back);
        }
    }

    /// Walks backwards from the edges that return to `header`.
    fn collect_loop(&mut self, header: Block, back: u32) {
        self.has_loops = true;
        self.nodes[header].is_header = true;
        self.lists.push(back);
        while let Some(mut list) = self.lists.pop() {
            while let Some(&Edge { from, next, .. }) = self.edges.get(list as usize) {
                let member = find_root(&mut self.roots, from);
                if member != header {
                    self.roots[member] = header;
                    self.nodes[member].outer = header;
                    self.lists.push(self.nodes[member].incoming);
                }
                list = next;
            }
        }
    }
}
