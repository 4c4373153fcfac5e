//! What a target sees of the function that is being selected, and where it puts instructions.

use super::facts::{Facts, Marks, OpcodeSet, Survey, sign_extended};
use super::table::Path;
use crate::Loc;
use crate::ir::{
    Block, Body, Entity, Flags, Inst, MemOperand, Opcode, Operand, Props, Reg, Type, op,
};

/// An instruction with one of these must run where it stands, and once.
const PINNED: Props = Props::LOADS
    .union(Props::STORES)
    .union(Props::EFFECTS)
    .union(Props::TERMINATOR)
    .union(Props::CONVERGENT);

/// A function in the middle of selection. All that comes before the root is still generic.
pub struct Selection<'a> {
    /// Its code.
    pub body: &'a mut Body,
    /// By register. Those that selection makes have none.
    facts: &'a mut [Facts],
    opcodes: &'a OpcodeSet,
    /// The current block's selected instructions: those of finished roots, last first, then this root's.
    emitted: &'a mut Vec<Inst>,
    block: Block,
    root: Inst,
    loc: Loc,
}

/// What a target's guards, matchers and functions can ask about the generic code.
impl Selection<'_> {
    /// The type of a value.
    #[inline]
    pub fn ty(&self, reg: Reg) -> Type {
        self.body.ty(reg)
    }

    /// One operand of the instruction that defines `reg`, if that has this opcode and may be folded
    /// into its user.
    #[inline]
    pub fn operand_of(&self, reg: Reg, opcode: Opcode, index: usize) -> Option<Operand> {
        self.defined_by(reg, opcode)?.get(index).copied()
    }

    /// The bits of an integer, pointer or float constant, sign-extended.
    #[inline]
    pub fn constant(&self, reg: Reg) -> Option<i64> {
        if self.is_computed(reg) {
            return None;
        }
        self.short_constant(reg).or_else(|| self.long_constant(reg))
    }

    #[inline(never)]
    fn long_constant(&self, reg: Reg) -> Option<i64> {
        sign_extended(self.body.constant(self.origin(reg))? as i64, self.body.ty(reg))
    }
}

/// Further questions.
impl Selection<'_> {
    /// The instruction that is being selected.
    #[inline]
    pub fn root(&self) -> Inst {
        self.root
    }

    /// The root's block.
    #[inline]
    pub fn block(&self) -> Block {
        self.block
    }

    /// The root's place in the input.
    #[inline]
    pub fn loc(&self) -> Loc {
        self.loc
    }

    /// The root's memory operand.
    #[inline]
    pub fn mem(&self) -> Option<MemOperand> {
        self.body.mem(self.root)
    }

    /// The register whose bits `reg` repeats, through copies and casts that keep size and bank.
    /// Its type may differ.
    #[inline]
    pub fn origin(&self, reg: Reg) -> Reg {
        self.facts(reg).map_or(reg, |facts| facts.origin)
    }

    /// The register that holds `reg` in selected code: its origin, through freezes and free casts too.
    #[inline]
    pub fn storage(&self, reg: Reg) -> Reg {
        self.facts(reg).map_or(reg, |facts| facts.storage)
    }

    /// Whether `reg` is neither a constant nor bits that are copied, cast, merged or unmerged. It is
    /// then its own storage.
    #[inline]
    pub fn is_computed(&self, reg: Reg) -> bool {
        self.facts(reg).is_none_or(|facts| !facts.marks.contains(Marks::MOVED))
    }

    /// As [`Selection::constant`], if that fits 32 bits.
    #[inline]
    pub fn short_constant(&self, reg: Reg) -> Option<i64> {
        let facts = self.facts(reg)?;
        facts.marks.contains(Marks::SHORT_CONSTANT).then_some(facts.value.into())
    }

    /// Whether the function's generic code has this opcode anywhere.
    #[inline]
    pub fn has_opcode(&self, opcode: Opcode) -> bool {
        self.opcodes.get(usize::from(opcode.0)) == Some(&true)
    }

    #[inline]
    fn facts(&self, reg: Reg) -> Option<&Facts> {
        self.facts.get(reg.index())
    }

    /// The instruction whose first result is the origin of `reg`, if it may be folded into a user.
    /// Check the type of its result: a cast may lie between.
    #[inline]
    pub fn def(&self, reg: Reg) -> Option<Inst> {
        let (inst, opcode) = self.first_result_of(reg)?;
        self.may_fold(opcode).then_some(inst)
    }

    #[inline]
    pub(super) fn first_result_of(&self, reg: Reg) -> Option<(Inst, Opcode)> {
        let facts = self.facts(reg)?;
        (facts.first_result_of != Inst::NONE).then_some((facts.first_result_of, facts.opcode))
    }

    #[inline]
    fn may_fold(&self, opcode: Opcode) -> bool {
        opcode != op::PHI && !self.body.dialect.props(opcode).intersects(PINNED)
    }

    /// The operands of [`Selection::def`], if it has this opcode and gives the type of `reg`.
    #[inline]
    pub fn defined_by(&self, reg: Reg, opcode: Opcode) -> Option<&[Operand]> {
        self.facts(reg).filter(|facts| facts.opcode == opcode)?;
        self.uncast_operands(reg)
    }

    #[inline(never)]
    fn uncast_operands(&self, reg: Reg) -> Option<&[Operand]> {
        let is_uncast = self.body.ty(self.origin(reg)) == self.body.ty(reg);
        self.def(reg).filter(|_| is_uncast).map(|inst| self.body.uses(inst))
    }

    /// How many operands of the generic code read the origin of `reg`, up to 255.
    #[inline]
    pub fn use_count(&self, reg: Reg) -> u32 {
        self.facts(self.origin(reg)).map_or(0, |facts| facts.uses.into())
    }

    /// Whether a selected instruction reads `reg`. For the root's results the answer is final.
    #[inline]
    pub fn is_read(&self, reg: Reg) -> bool {
        self.facts(reg).is_none_or(|facts| facts.marks.contains(Marks::NEEDED))
    }
}

/// Emitting.
impl Selection<'_> {
    /// Adds a finished instruction, at the root's place and after those added for it so far.
    /// The registers that it reads become their [`Selection::storage`], and will be selected.
    pub fn push(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        defs: &[Operand],
        uses: &[Operand],
    ) -> Inst {
        let inst = self.body.new_inst(opcode, flags, defs, uses, self.loc);
        self.body.uses_mut(inst).iter_mut().for_each(|operand| need_operand(self.facts, operand));
        self.emitted.push(inst);
        inst
    }

    /// As [`Selection::push`], for registers that have all come from [`Selection::need`].
    #[inline(always)]
    pub fn push_needed(&mut self, opcode: Opcode, defs: &[Operand], uses: &[Operand]) {
        let is_needed = |reg| self.is_read(reg) && self.storage(reg) == reg;
        debug_assert!(uses.iter().filter_map(|operand| operand.as_reg()).all(is_needed));
        self.emitted.push(self.body.new_inst(opcode, Flags::empty(), defs, uses, self.loc));
    }

    /// Has the definition of `reg` selected, and returns its [`Selection::storage`].
    #[inline]
    pub fn need(&mut self, reg: Reg) -> Reg {
        need(self.facts, reg)
    }

    /// Replaces the operand's register, if it has one, by what [`Selection::need`] gives.
    #[inline]
    pub fn need_operand(&mut self, operand: &mut Operand) {
        need_operand(self.facts, operand);
    }
}

#[inline]
fn need(facts: &mut [Facts], reg: Reg) -> Reg {
    let Some(&Facts { storage, .. }) = facts.get(reg.index()) else { return reg };
    facts[storage.index()].marks |= Marks::NEEDED;
    storage
}

#[inline]
fn need_operand(facts: &mut [Facts], operand: &mut Operand) {
    if let Operand::Reg(reg) | Operand::Part(reg, _) = operand {
        *reg = need(facts, *reg);
    }
}

/// The driver's side.
impl<'a> Selection<'a> {
    pub(super) fn new(
        body: &'a mut Body,
        survey: &'a mut Survey,
        emitted: &'a mut Vec<Inst>,
    ) -> Self {
        emitted.clear();
        let Survey { facts, opcodes } = survey;
        let (block, root, loc) = (Block::ENTRY, Inst::NONE, Loc::UNKNOWN);
        Selection { body, facts, opcodes, emitted, block, root, loc }
    }

    /// A new register with the type and bank of `model`. It counts as read.
    pub(super) fn new_reg_like(&mut self, model: Reg) -> Reg {
        let reg = self.body.new_reg(self.body.ty(model));
        if let Some(bank) = self.body.bank(model) {
            self.body.set_bank(reg, bank);
        }
        reg
    }

    #[inline(always)]
    pub(super) fn stored(&self, operand: Operand) -> Operand {
        match operand {
            Operand::Reg(reg) => Operand::Reg(self.storage(reg)),
            Operand::Part(reg, part) => Operand::Part(self.storage(reg), part),
            _ => operand,
        }
    }

    /// The instruction and index of an operand, under instructions that have matched.
    #[inline(always)]
    pub(super) fn locate(&self, Path(mut digits): Path) -> (Inst, usize) {
        let mut inst = self.root;
        while digits > 0xf {
            let reg = self.body.uses(inst)[(digits & 0xf) as usize - 1].reg();
            inst = self.body.def(self.origin(reg));
            digits >>= 4;
        }
        (inst, digits as usize - 1)
    }

    #[inline(always)]
    pub(super) fn operand_at(&self, path: Path) -> &Operand {
        let (inst, index) = self.locate(path);
        &self.body.uses(inst)[index]
    }

    /// An immediate, or the bits of a constant.
    #[inline]
    pub(super) fn number(&self, operand: Operand) -> Option<i64> {
        match operand {
            Operand::Reg(reg) => self.constant(reg),
            other => other.as_imm(),
        }
    }

    #[inline]
    pub(super) fn is_needed(&self, inst: Inst) -> bool {
        let is_read = match *self.body.defs(inst) {
            [Operand::Reg(reg)] => self.is_read(reg),
            _ => self.body.defined_regs(inst).any(|reg| self.is_read(reg)),
        };
        is_read || self.body.has_effects(inst)
    }

    /// Returns where the root's instructions will start.
    #[inline]
    pub(super) fn start_root(&mut self, block: Block, root: Inst) -> usize {
        (self.block, self.root, self.loc) = (block, root, self.body.loc(root));
        self.emitted.len()
    }

    #[inline]
    pub(super) fn finish_root(&mut self, start: usize) {
        if self.emitted.len() > start + 1 {
            self.emitted[start..].reverse();
        }
    }

    pub(super) fn finish_block(&mut self, block: Block) {
        let list = self.body.insts_mut(block);
        list.clear();
        list.extend(self.emitted.drain(..).rev());
    }
}
