//! Adding blocks among the old ones, and copying instructions into them.

use crate::Loc;
use crate::analysis::cfg::Span;
use crate::ir::{Block, Body, Entity, Flags, Inst, Opcode, Operand, Reg, SideTable, Type, op};

/// Where blocks go. They keep their numbers until `apply`.
#[derive(Default)]
pub(super) struct Layout {
    places: Vec<(usize, Block)>,
    order: Vec<Block>,
}

impl Layout {
    pub(super) fn begin(&mut self, body: &Body) {
        self.places.clear();
        self.places.extend(body.blocks().map(|block| (3 * block.index() + 1, block)));
    }

    /// A new block between those that are already before an old one, and that one.
    pub(super) fn before(&mut self, body: &mut Body, old: Block) -> Block {
        self.add(body, 3 * old.index())
    }

    /// A new block that follows an old one, and those that are already after that.
    pub(super) fn after(&mut self, body: &mut Body, old: Block) -> Block {
        self.add(body, 3 * old.index() + 2)
    }

    /// A block that leads only to a loop with one edge in. It may be new.
    pub(super) fn preheader(&mut self, body: &mut Body, span: &Span) -> Option<Block> {
        let (entry, header) = (span.entry()?, span.header);
        let branch = body.terminator(entry);
        // The block may also be in an earlier loop, or lead past this one.
        if body.opcode(branch) == op::G_BR {
            return Some(entry);
        }
        let block = self.before(body, header);
        Cursor { loc: body.loc(branch), body, block }.jump(header);
        redirect(body, entry, header, block);
        for position in 0..body.phis(header).len() {
            let phi = body.insts(header)[position];
            body.rename_phi_inputs(phi, |from| Some(if from == entry { block } else { from }));
        }
        Some(block)
    }

    pub(super) fn move_after(&mut self, moved: Block, old: Block) {
        self.places[moved.index()].0 = 3 * old.index() + 2;
    }

    fn add(&mut self, body: &mut Body, place: usize) -> Block {
        let block = body.new_block();
        self.places.push((place, block));
        block
    }

    pub(super) fn apply(&mut self, body: &mut Body) {
        self.places.sort_unstable();
        self.order.clear();
        self.order.extend(self.places.iter().map(|&(_, block)| block));
        body.reorder_blocks(&self.order);
    }
}

/// Copies instructions. A copy uses the latest copies of its operands.
#[derive(Default)]
pub(super) struct Copier {
    copies: SideTable<Reg, Reg>,
    operands: Vec<Operand>,
}

impl Copier {
    pub(super) fn begin(&mut self, body: &Body) {
        self.copies.reset(body.reg_count(), Reg::NONE);
    }

    pub(super) fn get(&self, reg: Reg) -> Reg {
        self.copies.get(reg).copied().filter(|&copy| copy != Reg::NONE).unwrap_or(reg)
    }

    pub(super) fn set(&mut self, reg: Reg, copy: Reg) {
        self.copies[reg] = copy;
    }

    /// Makes later copies use the results of these instructions themselves.
    pub(super) fn forget(&mut self, body: &Body, block: Block) {
        for &inst in body.insts(block) {
            let known = self.copies.len();
            for reg in body.defined_regs(inst).filter(|reg| reg.index() < known) {
                self.copies[reg] = Reg::NONE;
            }
        }
    }

    pub(super) fn copy(
        &mut self,
        body: &mut Body,
        inst: Inst,
        into: Block,
        rename: impl Fn(Block) -> Block,
    ) {
        self.operands.clear();
        for &operand in body.uses(inst) {
            self.operands.push(match operand {
                Operand::Reg(reg) => self.get(reg).into(),
                Operand::Block(block) => rename(block).into(),
                other => other,
            });
        }
        let count = self.operands.len();
        for index in 0..body.defs(inst).len() {
            let reg = body.defs(inst)[index].reg();
            self.copies[reg] = body.new_reg(body.ty(reg));
            self.operands.push(self.copies[reg].into());
        }
        let (uses, defs) = self.operands.split_at(count);
        let copy = body.new_inst(body.opcode(inst), body.flags(inst), defs, uses, body.loc(inst));
        body.append(into, copy);
    }
}

/// Appends to one block.
pub(super) struct Cursor<'a> {
    pub(super) body: &'a mut Body,
    pub(super) block: Block,
    pub(super) loc: Loc,
}

impl Cursor<'_> {
    pub(super) fn inst(&mut self, opcode: Opcode, defs: &[Operand], uses: &[Operand]) {
        let inst = self.body.new_inst(opcode, Flags::empty(), defs, uses, self.loc);
        self.body.append(self.block, inst);
    }

    pub(super) fn value(&mut self, opcode: Opcode, ty: Type, uses: &[Operand]) -> Reg {
        let result = self.body.new_reg(ty);
        self.inst(opcode, &[result.into()], uses);
        result
    }

    /// An integer of at most 64 bits.
    pub(super) fn constant(&mut self, ty: Type, bits: u64) -> Reg {
        let bits = bits & crate::rewrite::low_mask(ty.bits());
        self.value(op::G_CONSTANT, ty, &[Operand::Imm(bits as i64)])
    }

    /// Ends the block with a jump, and goes on in its target.
    pub(super) fn jump(&mut self, to: Block) {
        self.inst(op::G_BR, &[], &[to.into()]);
        self.block = to;
    }
}

/// Makes the branch that ends `block` go to `new` where it went to `old`.
pub(super) fn redirect(body: &mut Body, block: Block, old: Block, new: Block) {
    let targets = body.uses_mut(body.terminator(block)).iter_mut();
    targets.filter(|target| **target == old.into()).for_each(|target| *target = new.into());
}

pub(super) fn make_jump(body: &mut Body, branch: Inst, to: Block) {
    body.set_opcode(branch, op::G_BR);
    body.set_uses(branch, &[to.into()]);
}

/// What a header's phi gets on entry and from `latch`, which are its two predecessors.
pub(super) fn loop_inputs(body: &Body, phi: Inst, latch: Block) -> (Reg, Reg) {
    let uses = body.uses(phi);
    let (first, second) = (uses[0].reg(), uses[2].reg());
    if uses[1].block() == latch { (second, first) } else { (first, second) }
}
