//! Ranks values, as LLVM's Reassociate does: by how many of the loops around the block in hand they
//! vary in.

use crate::analysis::cfg::LoopInfo;
use crate::analysis::cost::is_pure;
use crate::ir::{Block, Body, Entity, Reg, SideTable};

/// How many of the innermost loops are told apart.
const MAX_RANK: usize = 3;

#[derive(Default)]
pub(super) struct Ranks {
    /// Those of the loops around the block in hand, from the innermost outwards.
    headers: Vec<Block>,
    block: Option<Block>,
    /// The last block with a phi or an access that each value depends on.
    sources: SideTable<Reg, Block>,
}

impl Ranks {
    pub fn begin(&mut self) {
        self.headers.clear();
        self.sources.clear();
        self.block = None;
    }

    pub fn enter(&mut self, new: &Body, block: Block, loops: &LoopInfo) {
        if !loops.all().is_empty() {
            match self.block {
                Some(_) => self.update(new),
                // What is made outside all loops varies in none.
                None => self.sources.grow(new.reg_count(), Block::ENTRY),
            }
            self.headers.clear();
            self.headers.extend(loops.around(block).take(MAX_RANK).map(|it| it.header));
            self.block = Some(block).filter(|_| !self.headers.is_empty());
        }
    }

    /// Takes in the values that have been made since the last call.
    pub fn update(&mut self, new: &Body) {
        let Some(block) = self.block else { return };
        while self.sources.len() < new.reg_count() {
            let def = new.def(Reg::new(self.sources.len()));
            let mut source = block;
            if is_pure(new, def) {
                source = Block::ENTRY;
                new.used_regs(def).for_each(|reg| source = source.max(self.sources[reg]));
            }
            self.sources.push(source);
        }
    }

    /// Zero if it is invariant in the innermost loops, and one more for each that it varies in.
    pub fn of(&self, reg: Reg) -> u8 {
        self.headers.iter().filter(|&&header| header <= self.sources[reg]).count() as u8
    }
}
