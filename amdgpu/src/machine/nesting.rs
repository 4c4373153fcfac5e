//! The loops of the block layout. A loop is taken to be all the blocks that a backward edge spans,
//! and is lengthened to hold any that starts in it.

use gisel::analysis::cfg::Cfg;
use gisel::ir::{Block, SideTable};

const MAX_WEIGHTED_DEPTH: u32 = 8;
/// How many loops around a block are told apart.
const MAX_STEPS: usize = 16;

#[derive(Clone, Copy)]
struct Loop {
    first: Block,
    last: Block,
    /// Indices in [`Nesting::loops`].
    parent: Option<u32>,
    outermost: u32,
    depth: u32,
}

#[derive(Default)]
pub struct Nesting {
    loops: Vec<Loop>,
    innermost: SideTable<Block, Option<u32>>,
}

impl Nesting {
    pub fn compute(&mut self, cfg: &Cfg) {
        self.loops.clear();
        self.innermost.clear();
        let mut open = None;
        for block in cfg.blocks() {
            while self.get(open).is_some_and(|it| it.last < block) {
                open = self.close(open);
            }
            if let Some(&last) = cfg.preds(block).last().filter(|&&last| last >= block) {
                let index = self.loops.len() as u32;
                let (outermost, depth) =
                    self.get(open).map_or((index, 1), |it| (it.outermost, it.depth + 1));
                self.loops.push(Loop { first: block, last, parent: open, outermost, depth });
                open = Some(index);
            }
            self.innermost.push(open);
        }
        while open.is_some() {
            open = self.close(open);
        }
    }

    /// Returns the parent of a loop that has ended.
    fn close(&mut self, index: Option<u32>) -> Option<u32> {
        let Loop { last, parent, .. } = self.get(index)?;
        let outer = &mut self.loops[parent? as usize];
        outer.last = outer.last.max(last);
        parent
    }

    fn get(&self, index: Option<u32>) -> Option<Loop> {
        index.map(|index| self.loops[index as usize])
    }

    pub fn is_in_loop(&self, block: Block) -> bool {
        self.innermost[block].is_some()
    }

    /// How often the block is guessed to run: eight times for each loop.
    pub fn weight(&self, block: Block) -> u32 {
        let depth = self.get(self.innermost[block]).map_or(0, |it| it.depth);
        1 << (3 * depth.min(MAX_WEIGHTED_DEPTH))
    }

    /// The first and the last block of the outermost loop around `block`.
    pub fn outermost(&self, block: Block) -> Option<(Block, Block)> {
        let outermost = self.loops[self.get(self.innermost[block])?.outermost as usize];
        Some((outermost.first, outermost.last))
    }

    /// The last block of the loops around `block` that start after `before`, or a later one.
    pub fn end_of_loops_after(&self, before: Block, block: Block) -> Option<Block> {
        let (mut next, mut end) = (self.innermost[block], None);
        for _ in 0..MAX_STEPS {
            let Some(inner) = self.get(next).filter(|it| it.first > before) else { return end };
            (next, end) = (inner.parent, Some(inner.last));
        }
        self.outermost(block).map(|outermost| outermost.1)
    }
}
