//! Loops as ranges of the layout, found in two walks over the branches.

use crate::ir::{Block, Body, Entity, SideTable};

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

/// The blocks from a header to the last one that can lead back to it.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub header: Block,
    pub last: Block,
    pub is_innermost: bool,
    pub is_outermost: bool,
    entries: Edges<Block>,
    latches: Edges<Block>,
    exits: Edges<(Block, Block)>,
    /// The first block that branches to any but the header.
    first_source: Block,
    /// The first and the last block that it branches to.
    targets: (Block, Block),
}

impl Span {
    pub fn contains(&self, block: Block) -> bool {
        (self.header..=self.last).contains(&block)
    }

    pub fn blocks(&self) -> impl Iterator<Item = Block> + use<> {
        (self.header.index()..=self.last.index()).map(Block::new)
    }

    /// The source of the only edge into the loop.
    pub fn entry(&self) -> Option<Block> {
        self.entries.only().filter(|_| self.first_source >= self.header)
    }

    /// The only edge out, if there is also one way in and one edge back, from the last block.
    pub fn exit(&self) -> Option<(Block, Block)> {
        let is_plain = self.entry().is_some() && self.latches == Edges::One(self.last);
        self.exits.only().filter(|&(_, to)| is_plain && to != Block::NONE)
    }
}

#[derive(Clone, Copy, Debug)]
struct Incoming {
    first: Block,
    last: Block,
    forward: Edges<Block>,
    backward: Edges<Block>,
}

/// The loops of generic code in reverse postorder, in the order of their headers. It costs less than
/// [`Loops`](super::Loops), and says only what is true of the ranges, whatever is in them.
#[derive(Debug, Default)]
pub struct Nest {
    incoming: SideTable<Block, Incoming>,
    spans: Vec<Span>,
    open: Vec<usize>,
}

impl Nest {
    pub fn compute(&mut self, body: &Body) {
        self.spans.clear();
        if body.block_count() > 1 && self.find_incoming(body) {
            body.blocks().for_each(|block| self.visit(body, block));
        }
    }

    pub fn spans(&self) -> &[Span] {
        &self.spans
    }

    /// Keeps `open` the indices of the loops around `block`, outermost first, in a walk over all
    /// blocks. `next` counts the loops that have been entered.
    pub fn track(&self, block: Block, open: &mut Vec<usize>, next: &mut usize) {
        while open.pop_if(|&mut span| self.spans[span].last < block).is_some() {}
        if self.spans.get(*next).is_some_and(|span| span.header == block) {
            open.push(*next);
            *next += 1;
        }
    }

    /// Says whether any edge goes backwards.
    fn find_incoming(&mut self, body: &Body) -> bool {
        let (forward, backward) = (Edges::None, Edges::None);
        let none = Incoming { first: Block::NONE, last: Block::ENTRY, forward, backward };
        self.incoming.reset(body.block_count(), none);
        let mut has_loops = false;
        for from in body.blocks() {
            for to in targets(body, from) {
                let incoming = &mut self.incoming[to];
                (incoming.first, incoming.last) = (incoming.first.min(from), from);
                if from < to { &mut incoming.forward } else { &mut incoming.backward }.add(from);
                has_loops |= from >= to;
            }
        }
        has_loops
    }

    fn visit(&mut self, body: &Body, block: Block) {
        let incoming = self.incoming[block];
        if let Some(&around) = self.open.last() {
            let around = &mut self.spans[around];
            around.first_source = around.first_source.min(incoming.first);
            around.is_innermost &= incoming.backward == Edges::None;
        }
        if incoming.backward != Edges::None {
            self.spans.push(Span {
                header: block,
                last: incoming.last,
                is_innermost: true,
                is_outermost: self.open.is_empty(),
                entries: incoming.forward,
                latches: incoming.backward,
                exits: Edges::None,
                first_source: Block::NONE,
                targets: (block, block),
            });
            self.open.push(self.spans.len() - 1);
        }
        let Some(&innermost) = self.open.last() else { return };
        let span = &mut self.spans[innermost];
        for to in targets(body, block).chain(is_end(body, block).then_some(Block::NONE)) {
            span.targets = (span.targets.0.min(to), span.targets.1.max(to));
            if !span.contains(to) {
                span.exits.add((block, to));
            }
        }
        while let Some(inner) = self.open.pop_if(|&mut span| self.spans[span].last == block) {
            let (inner, Some(&outer)) = (self.spans[inner], self.open.last()) else { break };
            let outer = &mut self.spans[outer];
            outer.last = outer.last.max(inner.last);
            outer.first_source = outer.first_source.min(inner.first_source);
            outer.targets =
                (outer.targets.0.min(inner.targets.0), outer.targets.1.max(inner.targets.1));
            if !outer.contains(inner.targets.0) || !outer.contains(inner.targets.1) {
                outer.exits = Edges::Many;
            }
        }
    }
}

fn targets(body: &Body, block: Block) -> impl Iterator<Item = Block> {
    body.uses(body.terminator(block)).iter().filter_map(|operand| operand.as_block())
}

fn is_end(body: &Body, block: Block) -> bool {
    targets(body, block).next().is_none()
}
