//! The shape of each loop in the forest that [`Loops`] has found: its blocks, entry, latch and exit.

use super::{Cfg, Loops};
use crate::ir::{Block, Entity, SideTable};

/// How many edges of some kind there are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Edges<T> {
    None,
    One(T),
    Many,
}

impl<T: Copy> Edges<T> {
    fn add(&mut self, edge: T) {
        *self = if matches!(self, Edges::None) { Edges::One(edge) } else { Edges::Many };
    }

    fn only(self) -> Option<T> {
        if let Edges::One(edge) = self { Some(edge) } else { None }
    }
}

/// One loop. If it has an [`entry`](Loop::entry), its blocks are just those from `header` to `last`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Loop {
    pub header: Block,
    pub last: Block,
    /// The header of the loop around it.
    pub parent: Option<Block>,
    pub is_innermost: bool,
    block_count: usize,
    /// The depth of the outermost loop that an edge into this one enters from the side.
    side_entry_depth: u32,
    entries: Edges<Block>,
    latches: Edges<Block>,
    exits: Edges<(Block, Block)>,
    /// The first and the last block that it branches to.
    targets: (Block, Block),
}

impl Loop {
    pub fn contains(&self, block: Block) -> bool {
        self.header <= block && block <= self.last
    }

    pub fn blocks(&self) -> impl Iterator<Item = Block> + use<> {
        (self.header.index()..self.last.index() + 1).map(Block::new)
    }

    /// The source of the only edge into a reducible loop whose blocks are contiguous.
    pub fn entry(&self) -> Option<Block> {
        self.entries.only()
    }

    /// The only edge out, if there is also an entry, and the last block is the only latch.
    pub fn exit(&self) -> Option<(Block, Block)> {
        let is_simple = self.entry().is_some() && self.latches == Edges::One(self.last);
        self.exits.only().filter(|_| is_simple)
    }
}

#[derive(Debug, Default)]
pub(crate) struct LoopInfo {
    loops: Vec<Loop>,
    /// The index of the innermost loop around each block. It is empty if there are no loops.
    innermost: SideTable<Block, usize>,
}

impl LoopInfo {
    pub fn compute(&mut self, cfg: &Cfg, forest: &Loops) {
        self.loops.clear();
        self.innermost.clear();
        if !forest.has_loops() {
            return;
        }
        self.innermost.reset(cfg.block_count(), usize::MAX);
        for header in cfg.blocks().filter(|&block| forest.is_header(block)) {
            self.add_loop(cfg, forest, header);
        }
        for block in cfg.blocks() {
            let Some(header) = forest.innermost(block) else { continue };
            self.innermost[block] = self.innermost[header];
            let own = self.headed_by(header);
            (own.last, own.block_count) = (own.last.max(block), own.block_count + 1);
        }
        for entry in forest.side_entries() {
            if let Some(header) = forest.outer(entry.to) {
                let depth = &mut self.headed_by(header).side_entry_depth;
                *depth = forest.depth(entry.outermost).min(*depth);
            }
        }
        self.fold_outwards(forest, |inner, outer| {
            outer.is_innermost = false;
            outer.last = outer.last.max(inner.last);
            outer.block_count += inner.block_count;
            outer.side_entry_depth = outer.side_entry_depth.min(inner.side_entry_depth);
        });
        self.find_exits(cfg, forest);
        for it in &mut self.loops {
            // Every block of a reducible loop comes after its header.
            let is_reducible = it.side_entry_depth > forest.depth(it.header);
            if !is_reducible || it.header.index() + it.block_count != it.last.index() + 1 {
                it.entries = Edges::Many;
            }
        }
    }

    /// In the order of their headers.
    pub fn all(&self) -> &[Loop] {
        &self.loops
    }

    /// The loops that hold a block, from the innermost outwards.
    pub fn around(&self, block: Block) -> impl Iterator<Item = &Loop> {
        let innermost = |block| self.loops.get(*self.innermost.get(block)?);
        std::iter::successors(innermost(block), move |inner| innermost(inner.parent?))
    }

    fn headed_by(&mut self, header: Block) -> &mut Loop {
        &mut self.loops[self.innermost[header]]
    }

    fn add_loop(&mut self, cfg: &Cfg, forest: &Loops, header: Block) {
        let (mut entries, mut latches) = (Edges::None, Edges::None);
        for &pred in cfg.preds(header) {
            if forest.is_back_edge(pred, header) { &mut latches } else { &mut entries }.add(pred);
        }
        self.innermost[header] = self.loops.len();
        self.loops.push(Loop {
            header,
            last: header,
            parent: forest.outer(header),
            is_innermost: true,
            block_count: 0,
            side_entry_depth: u32::MAX,
            entries,
            latches,
            exits: Edges::None,
            targets: (header, header),
        });
    }

    fn find_exits(&mut self, cfg: &Cfg, forest: &Loops) {
        for block in cfg.blocks() {
            let Some(own) = self.loops.get_mut(self.innermost[block]) else { continue };
            for &to in cfg.succs(block) {
                own.targets = (own.targets.0.min(to), own.targets.1.max(to));
                if !own.contains(to) {
                    own.exits.add((block, to));
                }
            }
        }
        self.fold_outwards(forest, |inner, outer| {
            let (first, last) = inner.targets;
            outer.targets = (outer.targets.0.min(first), outer.targets.1.max(last));
            if !outer.contains(first) || !outer.contains(last) {
                outer.exits = Edges::Many;
            }
        });
    }

    /// Lets each loop add to its parent, once those within it have added to it.
    fn fold_outwards(&mut self, forest: &Loops, add: impl Fn(&Loop, &mut Loop)) {
        for header in forest.headers_inside_out() {
            let inner = *self.headed_by(header);
            if let Some(parent) = inner.parent {
                add(&inner, self.headed_by(parent));
            }
        }
    }
}
