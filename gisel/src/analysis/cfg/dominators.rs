//! The dominator tree. One sweep of the layout finds it for most graphs, as in Cooper, Harvey and
//! Kennedy's algorithm. The others take the simple form of Lengauer and Tarjan's.

use super::Cfg;
use crate::ir::{Block, Entity, SideTable};

const NONE: u32 = u32::MAX;
/// The sweep gives up if it must climb further than this for each edge, which keeps it linear.
const STEPS_PER_EDGE: usize = 8;

/// A block during the search. Links are depth-first numbers.
#[derive(Clone, Copy, Debug)]
struct Vertex {
    block: Block,
    parent: u32,
    semi: u32,
    idom: u32,
    /// The compressed forest of finished vertices, and the least `semi` on the path up to there.
    ancestor: u32,
    best: u32,
    /// The list of vertices whose semidominator this is.
    bucket: u32,
    next_in_bucket: u32,
}

#[derive(Clone, Copy, Debug)]
struct Node {
    idom: Block,
    /// An ancestor, spaced so that any other is a logarithmic number of steps away.
    skip: Block,
    depth: u32,
    /// Its subtree is `preorder..preorder + size`. The size is zero if it is unreachable.
    preorder: u32,
    size: u32,
}

/// Which blocks lie on every path from the entry to each one. The layout may be any.
#[derive(Debug, Default)]
pub struct Dominators {
    nodes: SideTable<Block, Node>,
    /// Each reachable block with its immediate dominator, which is earlier here. The entry is first.
    links: Vec<(Block, Block)>,
    back_edges: Vec<(Block, Block)>,
    numbers: SideTable<Block, u32>,
    vertices: Vec<Vertex>,
    unvisited: Vec<(Block, u32)>,
    path: Vec<u32>,
}

impl Dominators {
    /// The tree of a graph.
    pub fn compute(&mut self, cfg: &Cfg) {
        if cfg.block_count() == 0 {
            return self.nodes.clear();
        }
        if self.sweep(cfg).is_some() {
            self.build_tree(cfg);
            // The edges that the sweep left out change nothing if they close natural loops.
            if self.back_edges.iter().all(|&(from, to)| self.dominates(to, from)) {
                return;
            }
        }
        self.number_blocks(cfg);
        self.find_idoms(cfg);
        self.links.clear();
        let link = |it: &Vertex| (it.block, self.vertices[it.idom as usize].block);
        self.links.extend(self.vertices.iter().map(link));
        self.build_tree(cfg);
    }

    /// Whether a path from the entry leads to it.
    #[inline]
    pub fn is_reachable(&self, block: Block) -> bool {
        self.nodes[block].size != 0
    }

    /// Makes it the same tree as `other`.
    pub(crate) fn copy_from(&mut self, other: &Dominators) {
        self.nodes.clear();
        for &node in other.nodes.values() {
            self.nodes.push(node);
        }
    }

    /// A block dominates itself, and every block dominates one that is unreachable.
    #[inline]
    pub fn dominates(&self, a: Block, b: Block) -> bool {
        let (a, b) = (&self.nodes[a], &self.nodes[b]);
        b.preorder.wrapping_sub(a.preorder) < a.size || b.size == 0
    }

    /// `None` for the entry and for unreachable blocks.
    #[inline]
    pub fn idom(&self, block: Block) -> Option<Block> {
        Some(self.nodes[block].idom).filter(|&idom| idom != Block::NONE)
    }

    /// The number of blocks that strictly dominate it.
    #[inline]
    pub fn depth(&self, block: Block) -> u32 {
        self.nodes[block].depth
    }

    /// The numbers that a preorder walk of the tree gives to a reachable block and all it dominates.
    #[inline]
    pub fn subtree(&self, block: Block) -> std::ops::Range<u32> {
        let node = &self.nodes[block];
        node.preorder..node.preorder + node.size
    }

    /// The nearest block that dominates both of two reachable ones, in logarithmic time.
    pub fn common(&self, mut a: Block, b: Block) -> Block {
        while !self.dominates(a, b) {
            let Node { idom, skip, .. } = self.nodes[a];
            a = if self.dominates(skip, b) { idom } else { skip };
        }
        a
    }

    /// Links the blocks by their forward edges alone, unless one has none.
    fn sweep(&mut self, cfg: &Cfg) -> Option<()> {
        self.links.clear();
        self.links.push((Block::ENTRY, Block::ENTRY));
        self.back_edges.clear();
        let mut steps_left = STEPS_PER_EDGE * cfg.edge_count();
        for block in cfg.blocks().skip(1) {
            let mut idom = Block::NONE;
            for &pred in cfg.preds(block).iter().rev() {
                if pred >= block {
                    self.back_edges.push((pred, block));
                    continue;
                }
                let mut other = if idom == Block::NONE { pred } else { idom };
                idom = pred;
                while idom != other {
                    steps_left = steps_left.checked_sub(1)?;
                    (idom, other) = (idom.min(other), self.links[idom.max(other).index()].1);
                }
            }
            if idom == Block::NONE {
                return None;
            }
            self.links.push((block, idom));
        }
        Some(())
    }

    fn number_blocks(&mut self, cfg: &Cfg) {
        self.numbers.reset(cfg.block_count(), NONE);
        self.vertices.clear();
        self.unvisited.push((Block::ENTRY, 0));
        while let Some((block, parent)) = self.unvisited.pop() {
            if self.numbers[block] != NONE {
                continue;
            }
            let number = self.vertices.len() as u32;
            self.numbers[block] = number;
            self.vertices.push(Vertex {
                block,
                parent,
                semi: number,
                idom: parent,
                ancestor: NONE,
                best: number,
                bucket: NONE,
                next_in_bucket: NONE,
            });
            self.unvisited.extend(cfg.succs(block).iter().rev().map(|&succ| (succ, number)));
        }
    }

    #[inline]
    fn vertex(&mut self, number: u32) -> &mut Vertex {
        &mut self.vertices[number as usize]
    }

    /// The vertex of least `semi` between `number` and the root of its finished tree.
    fn least_on_path(&mut self, number: u32) -> Vertex {
        let mut top = number;
        while let Some(ancestor) = self.vertices.get(self.vertices[top as usize].ancestor as usize)
            && ancestor.ancestor != NONE
        {
            self.path.push(top);
            top = self.vertex(top).ancestor;
        }
        while let Some(below) = self.path.pop() {
            let Vertex { best, ancestor, .. } = *self.vertex(top);
            let own_best = self.vertex(below).best;
            if self.vertex(best).semi < self.vertex(own_best).semi {
                self.vertex(below).best = best;
            }
            self.vertex(below).ancestor = ancestor;
            top = below;
        }
        let best = self.vertex(number).best;
        *self.vertex(best)
    }

    fn find_idoms(&mut self, cfg: &Cfg) {
        let count = self.vertices.len() as u32;
        for number in (1..count).rev() {
            let Vertex { block, parent, mut semi, .. } = *self.vertex(number);
            for &pred in cfg.preds(block) {
                if self.numbers[pred] != NONE {
                    semi = semi.min(self.least_on_path(self.numbers[pred]).semi);
                }
            }
            let next_in_bucket = std::mem::replace(&mut self.vertex(semi).bucket, number);
            let vertex = self.vertex(number);
            (vertex.semi, vertex.next_in_bucket, vertex.ancestor) = (semi, next_in_bucket, parent);

            let mut member = std::mem::replace(&mut self.vertex(parent).bucket, NONE);
            while member != NONE {
                let least = self.least_on_path(member);
                let idom = if least.semi < parent { self.numbers[least.block] } else { parent };
                self.vertex(member).idom = idom;
                member = self.vertex(member).next_in_bucket;
            }
        }
        for number in 1..count {
            let Vertex { idom, semi, .. } = *self.vertex(number);
            if idom != semi {
                self.vertex(number).idom = self.vertex(idom).idom;
            }
        }
    }

    fn build_tree(&mut self, cfg: &Cfg) {
        let unreachable =
            Node { idom: Block::NONE, skip: Block::NONE, depth: 0, preorder: NONE, size: 0 };
        self.nodes.reset(cfg.block_count(), unreachable);
        for &(block, idom) in self.links[1..].iter().rev() {
            let node = &mut self.nodes[block];
            (node.idom, node.size) = (idom, node.size + 1);
            let size = node.size;
            // For now, where its subtree starts among those of its siblings.
            self.nodes[block].preorder = self.nodes[idom].size;
            self.nodes[idom].size += size;
        }
        let entry = &mut self.nodes[Block::ENTRY];
        (entry.preorder, entry.size, entry.skip) = (0, entry.size + 1, Block::ENTRY);
        for &(block, idom) in &self.links[1..] {
            let parent = self.nodes[idom];
            let above = self.nodes[parent.skip];
            let is_even = parent.depth - above.depth == above.depth - self.nodes[above.skip].depth;
            let node = &mut self.nodes[block];
            node.skip = if is_even { above.skip } else { idom };
            node.depth = parent.depth + 1;
            node.preorder += parent.preorder + 1;
        }
    }
}
