//! Hoists what both sides of a branch compute to before the branch, as LLVM's GVNHoist does.
//!
//! No path does more work for it, and a wave whose lanes go both ways does less. Value numbering
//! finds the candidates: an operation that equals one on the other side has its operands above both.

use crate::analysis::cfg::Cfg;
use crate::ir::{Block, Body, Inst, Props, Reg, SideTable};
use smallvec::SmallVec;

/// Hoisted values are live across the branch, so only this many may await a use at once.
const MAX_UNUSED: usize = 8;
/// The second side's other instructions keep hoisted values alive too. Hoisting ends after so many.
const MAX_PASSED: usize = 8;

#[derive(Default)]
pub(super) struct Hoister {
    /// For each side of a branch, the block that ends in the branch. Empty if there are none.
    forks: SideTable<Block, Block>,
    /// The side that last gave something up, and its length when it first did.
    side: Option<(Block, usize)>,
    /// The values hoisted from it that no other hoisted operation uses.
    unused: SmallVec<[Reg; MAX_UNUSED]>,
    /// Each hoisted instruction, with the block that still lists it.
    moved: Vec<(Block, Inst)>,
}

impl Hoister {
    /// Hoists nothing until [`Hoister::find_forks`] is called.
    pub fn clear(&mut self) {
        self.forks.clear();
        self.moved.clear();
        self.side = None;
    }

    /// `old` has the blocks of the code that is to be built.
    pub fn find_forks(&mut self, old: &Body, cfg: &Cfg) {
        // An effect may end the program before a load, or change what arithmetic means.
        let is_plain = |side: Block| {
            let (_, insts) = old.insts(side).split_last().unzip();
            !insts.unwrap_or_default().iter().any(|&inst| old.props(inst).contains(Props::EFFECTS))
        };
        for block in cfg.blocks() {
            if let &[yes, no] = cfg.succs(block)
                && [yes, no].iter().all(|&side| cfg.preds(side).len() == 1)
                && is_plain(yes)
                && is_plain(no)
            {
                self.forks.grow(cfg.block_count(), Block::NONE);
                (self.forks[yes], self.forks[no]) = (block, block);
            }
        }
    }

    /// Moves `inst` from `home` to a block that dominates `side` too, if they are the two sides of a
    /// branch and registers allow. Returns that block.
    pub fn hoist(
        &mut self,
        body: &mut Body,
        inst: Inst,
        home: Block,
        side: Block,
    ) -> Option<Block> {
        let fork = *self.forks.get(home).filter(|&&fork| fork != Block::NONE)?;
        let &[result] = body.defs(inst) else { return None };
        if self.forks[side] != fork || body.ty(result.reg()).bits() > 64 {
            return None;
        }
        let length = body.insts(side).len();
        let start = match self.side {
            Some((last, start)) if last == side => start,
            _ => {
                self.unused.clear();
                self.side.insert((side, length)).1
            }
        };
        let is_used = |value: &Reg| body.used_regs(inst).any(|reg| reg == *value);
        if length > start + MAX_PASSED
            || self.unused.len() == MAX_UNUSED && !self.unused.iter().any(is_used)
        {
            return None;
        }
        self.unused.retain(|value| !is_used(value));
        self.unused.push(result.reg());
        tracing::trace!(%inst, %fork, "hoisted from both sides of a branch");
        self.moved.push((home, inst));
        let insts = body.insts_mut(fork);
        insts.insert(insts.len() - 1, inst);
        Some(fork)
    }

    /// Takes the hoisted instructions out of the blocks that they left.
    pub fn finish(&mut self, body: &mut Body) {
        self.moved.sort_unstable();
        for moved in self.moved.chunk_by(|a, b| a.0 == b.0) {
            let block = moved[0].0;
            body.insts_mut(block).retain(|&inst| moved.binary_search(&(block, inst)).is_err());
        }
    }
}
