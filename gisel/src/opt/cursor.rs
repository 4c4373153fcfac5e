//! The cursor through which passes add instructions and blocks to a function.

use crate::analysis::cfg::Loop;
use crate::ir::{
    Block, Body, Entity, Flags, Inst, Opcode, Operand, Reg, SideTable, Type, UnrollHint, op,
};
use crate::rewrite::{Emit, Op};
use crate::{Loc, Result};

/// Where a block goes, beside an old one.
#[derive(Clone, Copy)]
enum Side {
    Before,
    At,
    After,
}

impl Side {
    /// A key that sorts blocks into their new order.
    fn of(self, old: Block) -> usize {
        old.index() << 2 | self as usize
    }
}

/// What a [`Cursor`] holds back until it commits, in memory that outlives it.
#[derive(Default)]
pub(crate) struct Pending {
    /// For the head of the entry block.
    constants: Vec<Inst>,
    /// The blocks that are new or have moved, each with its place among the old ones.
    placed: Vec<(usize, Block)>,
    places: SideTable<Block, usize>,
    order: Vec<Block>,
    spare_list: Vec<Inst>,
}

/// Appends to a block, without folding. [`Emit`] has its helpers.
///
/// Constants reach the entry block, and blocks their places, at [`Cursor::commit`]. Until then every
/// block keeps its number, so the analyses of the old code can still be read.
pub(crate) struct Cursor<'a> {
    pub body: &'a mut Body,
    /// Where instructions are appended.
    pub block: Block,
    /// The old block that [`Cursor::rewrite`] is at. Any that it has been split into follow it.
    pub rewritten: Block,
    /// The place in the source that they are given.
    pub loc: Loc,
    pending: &'a mut Pending,
}

impl Emit for Cursor<'_> {
    #[inline]
    fn ty(&self, reg: Reg) -> Type {
        self.body.ty(reg)
    }

    fn emit(&mut self, op: &Op<'_>) -> Reg {
        let result = self.body.new_reg(op.ty);
        self.inst(op.opcode, op.flags, &[result.into()], op.uses);
        result
    }
}

/// Instructions.
impl<'a> Cursor<'a> {
    pub fn new(body: &'a mut Body, pending: &'a mut Pending) -> Cursor<'a> {
        pending.constants.clear();
        pending.placed.clear();
        Cursor { body, block: Block::ENTRY, rewritten: Block::ENTRY, loc: Loc::UNKNOWN, pending }
    }

    /// Appends an instruction whose results, if any, exist already.
    pub fn inst(&mut self, opcode: Opcode, flags: Flags, defs: &[Operand], uses: &[Operand]) {
        let inst = self.body.new_inst(opcode, flags, defs, uses, self.loc);
        match opcode {
            op::G_CONSTANT | op::G_FCONSTANT | op::G_IMPLICIT_DEF | op::G_FRAME_INDEX => {
                self.pending.constants.push(inst);
            }
            _ => self.keep(inst),
        }
    }

    /// Appends the definition of a register that may have uses already.
    pub fn define(&mut self, result: Reg, opcode: Opcode, uses: &[Operand]) {
        self.inst(opcode, Flags::empty(), &[result.into()], uses);
    }

    /// Appends an instruction that has no result.
    pub fn effect(&mut self, opcode: Opcode, uses: &[Operand]) {
        self.inst(opcode, Flags::empty(), &[], uses);
    }

    /// Appends an instruction that is in no block.
    #[inline]
    pub fn keep(&mut self, inst: Inst) {
        self.body.append(self.block, inst);
    }

    /// Empties a block, and offers its instructions to `visit`, which appends what is to stand for
    /// each. It fails once the function is too large.
    #[inline]
    pub fn rewrite(&mut self, block: Block, mut visit: impl FnMut(&mut Self, Inst)) -> Result<()> {
        let mut spare = std::mem::take(&mut self.pending.spare_list);
        spare.clear();
        let old = std::mem::replace(self.body.insts_mut(block), spare);
        (self.block, self.rewritten) = (block, block);
        for &inst in &old {
            self.loc = self.body.loc(inst);
            visit(self, inst);
            self.body.check_size(self.loc)?;
        }
        self.pending.spare_list = old;
        Ok(())
    }

    /// Lets `build` append to a finished block.
    pub fn before_terminator<R>(&mut self, block: Block, build: impl FnOnce(&mut Self) -> R) -> R {
        let terminator = self.body.insts_mut(block).pop();
        self.block = block;
        let result = build(self);
        self.body.insts_mut(block).extend(terminator);
        result
    }

    /// Puts the constants and the blocks in their places.
    pub fn commit(&mut self) {
        let (Pending { constants, placed, places, order, .. }, body) =
            (&mut *self.pending, &mut *self.body);
        if !constants.is_empty() {
            body.insts_mut(Block::ENTRY).splice(..0, constants.drain(..));
        }
        if placed.is_empty() {
            return;
        }
        places.reset(body.block_count(), 0);
        body.blocks().for_each(|block| places[block] = Side::At.of(block));
        placed.drain(..).for_each(|(place, block)| places[block] = place);
        order.clear();
        order.extend(body.blocks());
        order.sort_by_key(|&block| places[block]);
        body.reorder_blocks(order);
    }
}

/// Blocks and edges.
impl Cursor<'_> {
    /// A new block just before an old one.
    pub fn new_block_before(&mut self, old: Block) -> Block {
        let block = self.body.new_block();
        self.pending.placed.push((Side::Before.of(old), block));
        block
    }

    /// A new block after an old one, and after those that have been put there already.
    pub fn new_block_after(&mut self, old: Block) -> Block {
        let block = self.body.new_block();
        self.move_after(block, old);
        block
    }

    pub fn move_after(&mut self, block: Block, old: Block) {
        self.pending.placed.push((Side::After.of(old), block));
    }

    /// Ends the block with a jump, and goes on in its target.
    pub fn jump(&mut self, to: Block) {
        self.effect(op::G_BR, &[to.into()]);
        self.block = to;
    }

    /// Replaces a branch by a jump. Phis are left alone.
    pub fn make_jump(&mut self, branch: Inst, to: Block) {
        self.body.set_opcode(branch, op::G_BR);
        self.body.set_uses(branch, &[to.into()]);
    }

    /// Hands a latch's hint on unrolling, if it has one, to the branch that takes over its edge.
    pub fn move_hint(&mut self, from: Inst, to: Inst) {
        if let Some(hint) = UnrollHint::of(self.body.flags(from)) {
            self.body.set_flags(from, Flags::empty());
            self.body.set_flags(to, hint.flags());
        }
    }

    /// The preheader of a loop with one edge in, which is made if that edge is critical.
    pub fn preheader(&mut self, of: &Loop) -> Option<Block> {
        let (entry, header) = (of.entry()?, of.header);
        let branch = self.body.terminator(entry);
        if self.body.opcode(branch) == op::G_BR {
            return Some(entry);
        }
        let block = self.new_block_before(header);
        (self.block, self.loc) = (block, self.body.loc(branch));
        self.jump(header);
        self.body.redirect(entry, header, block);
        for position in 0..self.body.phis(header).len() {
            let phi = self.body.insts(header)[position];
            self.body.rename_phi_inputs(phi, |from| Some(if from == entry { block } else { from }));
        }
        Some(block)
    }
}
