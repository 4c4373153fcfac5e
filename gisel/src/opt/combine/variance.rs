//! In which of the loops around the block in hand each new value can change.

use crate::analysis::cfg::Nest;
use crate::analysis::cost::is_pure;
use crate::ir::{Block, Body, Entity, Reg, SideTable};

/// How many of the innermost loops are told apart.
const LEVELS: usize = 3;

#[derive(Default)]
pub(super) struct Variance {
    nest: Nest,
    open: Vec<usize>,
    next: usize,
    /// The last block with a phi or an access that each value depends on.
    sources: SideTable<Reg, Block>,
    block: Option<Block>,
}

impl Variance {
    pub(super) fn begin(&mut self, old: &Body) {
        self.nest.compute(old);
        self.open.clear();
        self.sources.clear();
        (self.next, self.block) = (0, None);
    }

    pub(super) fn enter(&mut self, new: &Body, block: Block) {
        if !self.nest.spans().is_empty() {
            self.catch_up(new);
            self.nest.track(block, &mut self.open, &mut self.next);
            self.block = Some(block).filter(|_| !self.open.is_empty());
        }
    }

    /// Takes in the values that have been made since the last call.
    pub(super) fn catch_up(&mut self, new: &Body) {
        // What is made outside all loops changes in none.
        let Some(block) = self.block else {
            let count = if self.nest.spans().is_empty() { 0 } else { new.reg_count() };
            return self.sources.grow(count, Block::ENTRY);
        };
        for index in self.sources.len()..new.reg_count() {
            let def = new.def(Reg::new(index));
            let latest = || new.used_regs(def).map(|reg| self.sources[reg]).max();
            let source = if is_pure(new, def) { latest().unwrap_or(Block::ENTRY) } else { block };
            self.sources.push(source);
        }
    }

    /// Zero if it is the same throughout the innermost loops, and one more for each that it varies in.
    pub(super) fn level(&self, reg: Reg) -> u8 {
        let varies_in = |&&span: &&usize| self.nest.spans()[span].header <= self.sources[reg];
        self.open.iter().rev().take(LEVELS).filter(varies_in).count() as u8
    }
}
