//! A function's code: its blocks, instructions, operands and registers.
//!
//! Instructions and operands sit in append-only pools, and a block is a list of instruction
//! numbers. A pass edits operands in place and rebuilds the lists that it changes; an instruction
//! that is in no list is gone.

use super::{
    Align, Block, Dialect, Entity, Inst, MemOperand, Opcode, OpcodeInfo, Operand, Props, Reg,
    SideTable, Slot, Type, op,
};
use crate::limits::{MAX_INSTRUCTIONS, MAX_OPERANDS, too_large};
use crate::{Loc, Result};
use std::ops::Range;

bitflags::bitflags! {
    /// What one instruction may assume, as LLVM's flags of the same names.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
    pub struct Flags: u16 {
        /// No unsigned wrap.
        const NUW = 1 << 0;
        /// No signed wrap.
        const NSW = 1 << 1;
        /// A division or a right shift drops no bit that is set.
        const EXACT = 1 << 2;
        /// The operands of an `or` share no bit.
        const DISJOINT = 1 << 3;
        /// The operand is not negative.
        const NNEG = 1 << 4;
        /// The address stays within its object.
        const INBOUNDS = 1 << 5;
        /// No operand or result is a NaN.
        const NNAN = 1 << 6;
        /// No operand or result is infinite.
        const NINF = 1 << 7;
        /// The sign of a zero does not matter.
        const NSZ = 1 << 8;
        /// A division may become a product with the reciprocal.
        const ARCP = 1 << 9;
        /// It may be fused with another operation.
        const CONTRACT = 1 << 10;
        /// An approximate function will do.
        const AFN = 1 << 11;
        /// It may be reassociated.
        const REASSOC = 1 << 12;
        /// `!fpmath` allows an error of at least 1 ulp.
        const ULP1 = 1 << 13;
        /// `!fpmath` allows an error of at least 2.5 ulp.
        const ULP2_5 = 1 << 14;
    }
}

/// The kind of register that holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Bank {
    /// One value for all lanes. An `i1` here is a mask of all ones or all zeros.
    Scalar,
    /// A value for each lane.
    Vector,
    /// A bit for each lane. Those of lanes that are not active mean nothing.
    Mask,
    /// A float, on a machine that keeps those in registers of their own.
    Float,
}

/// A class of machine registers, numbered by the target.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RegClass(pub u8);

/// An object in a function's frame.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct StackSlot {
    /// Its size.
    pub bytes: u64,
    /// The least alignment of its address.
    pub align: Align,
}

#[derive(Clone, Copy, Debug)]
struct InstData {
    opcode: Opcode,
    flags: Flags,
    /// Results are `start..uses` in the operand pool, and operands `uses..end`.
    start: u32,
    uses: u32,
    end: u32,
    loc: Loc,
}

#[derive(Clone, Copy, Debug)]
struct RegData {
    ty: Type,
    def: Inst,
    bank: Option<Bank>,
    class: Option<RegClass>,
}

/// The code of a function, in SSA form.
///
/// From the IRTranslator on, every block is reachable and the blocks are in a reverse postorder,
/// so a walk in layout order meets a definition before all uses but those in phis.
#[derive(Clone, Debug)]
pub struct Body {
    /// The target that it is for.
    pub dialect: &'static Dialect,
    /// Its stack objects.
    pub slots: SideTable<Slot, StackSlot>,
    insts: SideTable<Inst, InstData>,
    operands: Vec<Operand>,
    regs: SideTable<Reg, RegData>,
    /// Lists past `block_count` are empty, and kept for their memory.
    lists: Vec<Vec<Inst>>,
    block_count: usize,
    /// A bit for each opcode, modulo `OPCODE_SLOTS`, that any instruction has had.
    had_opcode: [u64; OPCODE_SLOTS / 64],
}

/// Every generic opcode of gisel's own has a slot to itself, and so have a target's first 256.
const OPCODE_SLOTS: usize = 512;

impl Body {
    /// A body with no blocks.
    pub fn new(dialect: &'static Dialect) -> Body {
        Body {
            dialect,
            slots: SideTable::default(),
            insts: SideTable::default(),
            operands: Vec::new(),
            regs: SideTable::default(),
            lists: Vec::new(),
            block_count: 0,
            had_opcode: [0; _],
        }
    }

    /// Empties it, and keeps its memory.
    pub fn clear(&mut self) {
        self.slots.clear();
        self.insts.clear();
        self.operands.clear();
        self.regs.clear();
        self.lists[..self.block_count].iter_mut().for_each(Vec::clear);
        self.block_count = 0;
        self.had_opcode.fill(0);
    }

    /// Discards the code, and leaves the larger allocation in `spare` for reuse. One empty block
    /// remains, so that the function still counts as a definition.
    pub fn vacate(&mut self, spare: &mut Body) {
        let dialect = self.dialect;
        if self.operands.capacity() > spare.operands.capacity() {
            std::mem::swap(self, spare);
        }
        self.clear();
        self.dialect = dialect;
        self.new_block();
    }

    /// Frees the memory that it keeps for growth.
    pub fn shrink(&mut self) {
        self.insts.shrink();
        self.regs.shrink();
        self.operands.shrink_to_fit();
        self.lists.iter_mut().for_each(Vec::shrink_to_fit);
    }

    /// Makes room for so many more instructions of the usual size.
    pub fn reserve(&mut self, insts: usize) {
        self.insts.reserve(insts);
        self.regs.reserve(insts);
        super::entity::reserve(&mut self.operands, 4 * insts);
    }

    #[inline(always)]
    fn make_room(&mut self, operands: usize) {
        if self.operands.capacity() - self.operands.len() < operands {
            self.grow_pool(operands);
        }
    }

    /// The pool is most of a huge function's memory, so from some size on it no longer doubles.
    #[cold]
    fn grow_pool(&mut self, operands: usize) {
        const LARGEST_STEP: usize = MAX_OPERANDS / 16;
        self.operands.reserve_exact(operands + self.operands.len().clamp(64, LARGEST_STEP));
    }

    /// How many instructions are in its blocks.
    pub fn listed_count(&self) -> usize {
        self.lists[..self.block_count].iter().map(Vec::len).sum()
    }

    /// The operands of all instructions that were made.
    pub fn operand_count(&self) -> usize {
        self.operands.len()
    }

    /// Fails once the code has grown past the limits.
    #[inline]
    pub fn check_size(&self, loc: Loc) -> Result<()> {
        let fits = self.insts.len() <= MAX_INSTRUCTIONS && self.operands.len() <= MAX_OPERANDS;
        if fits { Ok(()) } else { Err(too_large(loc)) }
    }

    /// How many more instructions of so many operands are within the limits.
    pub fn room(&self, operands: usize) -> usize {
        let insts = MAX_INSTRUCTIONS.saturating_sub(self.insts.len());
        insts.min(MAX_OPERANDS.saturating_sub(self.operands.len()) / operands)
    }
}

/// Registers.
impl Body {
    /// A register that nothing defines yet.
    #[inline]
    pub fn new_reg(&mut self, ty: Type) -> Reg {
        self.regs.push(RegData { ty, def: Inst::NONE, bank: None, class: None })
    }

    /// How many registers were made, for side tables.
    #[inline]
    pub fn reg_count(&self) -> usize {
        self.regs.len()
    }

    /// A register's type.
    #[inline]
    pub fn ty(&self, reg: Reg) -> Type {
        self.regs[reg].ty
    }

    /// Whether any register has this type.
    pub(crate) fn has_type(&self, ty: Type) -> bool {
        self.regs.values().iter().any(|data| data.ty == ty)
    }

    /// Changes a register's type.
    #[inline]
    pub fn set_ty(&mut self, reg: Reg, ty: Type) {
        self.regs[reg].ty = ty;
    }

    /// The last instruction that was made with `reg` as a result, or [`Inst::NONE`].
    #[inline]
    pub fn def(&self, reg: Reg) -> Inst {
        self.regs[reg].def
    }

    /// A register's bank, once it has one.
    #[inline]
    pub fn bank(&self, reg: Reg) -> Option<Bank> {
        self.regs[reg].bank
    }

    /// Gives a register its bank.
    #[inline]
    pub fn set_bank(&mut self, reg: Reg, bank: Bank) {
        self.regs[reg].bank = Some(bank);
    }

    /// Gives each result of `inst` the bank for its type.
    #[inline]
    pub fn set_result_banks(&mut self, inst: Inst, bank: impl Fn(Type) -> Bank) {
        let InstData { start, uses, .. } = self.insts[inst];
        for result in &self.operands[start as usize..uses as usize] {
            let data = &mut self.regs[result.reg()];
            data.bank = Some(bank(data.ty));
        }
    }

    /// Takes every register's bank away.
    pub fn clear_banks(&mut self) {
        self.regs.keys().for_each(|reg| self.regs[reg].bank = None);
    }

    /// A register's class, once it has one.
    #[inline]
    pub fn class(&self, reg: Reg) -> Option<RegClass> {
        self.regs[reg].class
    }

    /// Gives a register its class.
    #[inline]
    pub fn set_class(&mut self, reg: Reg, class: RegClass) {
        self.regs[reg].class = Some(class);
    }

    /// The operands of `reg`'s definition, if that has this opcode.
    #[inline]
    pub fn defined_by(&self, reg: Reg, opcode: Opcode) -> Option<&[Operand]> {
        let data = self.insts.get(self.def(reg))?;
        (data.opcode == opcode).then(|| &self.operands[data.uses as usize..data.end as usize])
    }

    /// The bits of an integer, pointer or float constant of at most 64 bits.
    #[inline]
    pub fn constant(&self, reg: Reg) -> Option<u64> {
        let data = self.insts.get(self.def(reg))?;
        let is_constant = matches!(data.opcode, op::G_CONSTANT | op::G_FCONSTANT);
        (is_constant && data.end - data.uses == 1)
            .then(|| self.operands[data.uses as usize].imm() as u64)
    }
}

/// Instructions.
impl Body {
    /// An instruction that is in no block yet. It becomes the definition of its results.
    #[inline(always)]
    pub fn new_inst(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        defs: &[Operand],
        uses: &[Operand],
        loc: Loc,
    ) -> Inst {
        let inst = Inst::new(self.insts.len());
        self.note_opcode(opcode);
        self.make_room(defs.len() + uses.len());
        let start = self.operands.len() as u32;
        for &def in defs {
            if let Operand::Reg(reg) = def {
                self.regs[reg].def = inst;
            }
            self.operands.push(def);
        }
        match *uses {
            // For so few, a call to `memcpy` costs more than the copy.
            [x] => self.operands.push(x),
            [x, y] => self.operands.extend([x, y]),
            [x, y, z] => self.operands.extend([x, y, z]),
            _ => self.operands.extend_from_slice(uses),
        }
        let end = self.operands.len() as u32;
        self.insts.push(InstData {
            opcode,
            flags,
            start,
            uses: start + defs.len() as u32,
            end,
            loc,
        })
    }

    /// An instruction with one new result and no flags, in no block yet.
    #[inline]
    pub fn new_value(
        &mut self,
        opcode: Opcode,
        ty: Type,
        uses: &[Operand],
        loc: Loc,
    ) -> (Inst, Reg) {
        let reg = self.new_reg(ty);
        (self.new_inst(opcode, Flags::empty(), &[reg.into()], uses, loc), reg)
    }

    /// The size of the instruction pool, for side tables.
    #[inline]
    pub fn inst_count(&self) -> usize {
        self.insts.len()
    }

    /// An instruction's opcode.
    #[inline]
    pub fn opcode(&self, inst: Inst) -> Opcode {
        self.insts[inst].opcode
    }

    /// Changes an instruction's opcode, and keeps its operands.
    #[inline]
    pub fn set_opcode(&mut self, inst: Inst, opcode: Opcode) {
        self.note_opcode(opcode);
        self.insts[inst].opcode = opcode;
    }

    /// Whether an instruction may have this opcode. If not, a pass need not look for one.
    #[inline]
    pub fn may_have(&self, opcode: Opcode) -> bool {
        self.had_opcode[usize::from(opcode.0) % OPCODE_SLOTS / 64] >> (opcode.0 % 64) & 1 != 0
    }

    #[inline]
    fn note_opcode(&mut self, opcode: Opcode) {
        self.had_opcode[usize::from(opcode.0) % OPCODE_SLOTS / 64] |= 1 << (opcode.0 % 64);
    }

    /// The row of an instruction's opcode.
    #[inline]
    pub fn info(&self, inst: Inst) -> &'static OpcodeInfo {
        self.dialect.info(self.opcode(inst))
    }

    /// The properties of an instruction's opcode.
    #[inline]
    pub fn props(&self, inst: Inst) -> Props {
        self.dialect.props(self.opcode(inst))
    }

    /// What an instruction may assume.
    #[inline]
    pub fn flags(&self, inst: Inst) -> Flags {
        self.insts[inst].flags
    }

    /// Replaces an instruction's flags.
    #[inline]
    pub fn set_flags(&mut self, inst: Inst, flags: Flags) {
        self.insts[inst].flags = flags;
    }

    /// Where in the input an instruction came from.
    #[inline]
    pub fn loc(&self, inst: Inst) -> Loc {
        self.insts[inst].loc
    }

    /// Gives all instructions one place, as when they come from another input.
    pub fn set_all_locs(&mut self, loc: Loc) {
        (0..self.insts.len()).for_each(|index| self.insts[Inst::new(index)].loc = loc);
    }

    /// An instruction's results.
    #[inline]
    pub fn defs(&self, inst: Inst) -> &[Operand] {
        let data = &self.insts[inst];
        &self.operands[data.start as usize..data.uses as usize]
    }

    /// For giving the results physical registers. It leaves [`Body::def`] as it is.
    #[inline]
    pub fn defs_mut(&mut self, inst: Inst) -> &mut [Operand] {
        let data = &self.insts[inst];
        &mut self.operands[data.start as usize..data.uses as usize]
    }

    /// The first result of an instruction that has one.
    #[inline]
    pub fn result(&self, inst: Inst) -> Reg {
        self.defs(inst)[0].reg()
    }

    #[inline]
    fn use_range(&self, inst: Inst) -> Range<usize> {
        let data = &self.insts[inst];
        data.uses as usize..data.end as usize
    }

    /// The results, and then all other operands.
    #[inline]
    pub fn operands(&self, inst: Inst) -> &[Operand] {
        let data = &self.insts[inst];
        &self.operands[data.start as usize..data.end as usize]
    }

    /// All operands but the results.
    #[inline]
    pub fn uses(&self, inst: Inst) -> &[Operand] {
        &self.operands[self.use_range(inst)]
    }

    /// [`Body::uses`], to edit in place.
    #[inline]
    pub fn uses_mut(&mut self, inst: Inst) -> &mut [Operand] {
        let range = self.use_range(inst);
        &mut self.operands[range]
    }

    /// Replaces all operands but the results.
    pub fn set_uses(&mut self, inst: Inst, uses: &[Operand]) {
        self.make_room(self.defs(inst).len() + uses.len());
        let data = &mut self.insts[inst];
        if uses.len() <= (data.end - data.uses) as usize {
            self.operands[data.uses as usize..][..uses.len()].copy_from_slice(uses);
        } else {
            let start = self.operands.len() as u32;
            self.operands.extend_from_within(data.start as usize..data.uses as usize);
            (data.start, data.uses) = (start, self.operands.len() as u32);
            self.operands.extend_from_slice(uses);
        }
        data.end = data.uses + uses.len() as u32;
    }

    /// The virtual registers that an instruction reads.
    #[inline]
    pub fn used_regs(&self, inst: Inst) -> impl Iterator<Item = Reg> {
        self.uses(inst).iter().filter_map(|operand| operand.as_reg())
    }

    /// The virtual registers that an instruction writes.
    #[inline]
    pub fn defined_regs(&self, inst: Inst) -> impl Iterator<Item = Reg> {
        self.defs(inst).iter().filter_map(|operand| operand.as_reg())
    }

    /// The last memory operand, if there is one.
    #[inline]
    pub fn mem(&self, inst: Inst) -> Option<MemOperand> {
        self.uses(inst).last()?.as_mem()
    }

    /// A phi's values, each with its predecessor.
    pub fn phi_inputs(&self, phi: Inst) -> impl Iterator<Item = (Reg, Block)> {
        self.uses(phi).chunks_exact(2).filter_map(|pair| pair[0].as_reg().zip(pair[1].as_block()))
    }

    /// Whether it must run even if its results are unused.
    #[inline]
    pub fn has_effects(&self, inst: Inst) -> bool {
        let props = self.props(inst);
        props.intersects(Props::STORES | Props::EFFECTS | Props::TERMINATOR)
            || props.contains(Props::LOADS) && self.mem(inst).is_some_and(|mem| !mem.is_simple())
    }
}

/// Blocks.
impl Body {
    /// An empty block, last in the layout.
    pub fn new_block(&mut self) -> Block {
        if self.block_count == self.lists.len() {
            self.lists.push(Vec::new());
        }
        self.block_count += 1;
        Block::new(self.block_count - 1)
    }

    /// How many blocks it has.
    #[inline]
    pub fn block_count(&self) -> usize {
        self.block_count
    }

    /// The blocks that there are now, in layout order.
    #[inline]
    pub fn blocks(&self) -> impl DoubleEndedIterator<Item = Block> + ExactSizeIterator + use<> {
        (0..self.block_count).map(Block::new)
    }

    /// A block's instructions: phis first, and terminators last.
    #[inline]
    pub fn insts(&self, block: Block) -> &[Inst] {
        &self.lists[block.index()]
    }

    /// [`Body::insts`], to edit.
    #[inline]
    pub fn insts_mut(&mut self, block: Block) -> &mut Vec<Inst> {
        &mut self.lists[block.index()]
    }

    /// Puts an instruction last in a block.
    #[inline]
    pub fn append(&mut self, block: Block, inst: Inst) {
        self.lists[block.index()].push(inst);
    }

    /// Replaces each use of a whole register, in all blocks, by what `new` gives for it.
    pub(crate) fn replace_uses(&mut self, mut new: impl FnMut(Reg) -> Reg) {
        for list in &self.lists[..self.block_count] {
            for &inst in list {
                let data = &self.insts[inst];
                for operand in &mut self.operands[data.uses as usize..data.end as usize] {
                    if let Operand::Reg(reg) = operand {
                        *reg = new(*reg);
                    }
                }
            }
        }
    }

    /// Keeps those of a block's instructions that `keep` accepts.
    pub fn retain(&mut self, block: Block, mut keep: impl FnMut(&mut Body, Inst) -> bool) {
        let mut list = std::mem::take(self.insts_mut(block));
        list.retain(|&inst| keep(self, inst));
        *self.insts_mut(block) = list;
    }

    /// The phis that a block starts with.
    #[inline]
    pub fn phis(&self, block: Block) -> &[Inst] {
        let insts = self.insts(block);
        &insts[..insts.iter().take_while(|&&inst| self.opcode(inst) == op::PHI).count()]
    }

    /// The last instruction of a finished block.
    #[inline]
    pub fn terminator(&self, block: Block) -> Inst {
        self.insts(block).last().copied().unwrap_or(Inst::NONE)
    }

    /// The one terminator of a generic block, or the several of a selected one.
    #[inline]
    pub fn terminators(&self, block: Block) -> &[Inst] {
        let insts = self.insts(block);
        if let [.., last] = insts
            && matches!(self.opcode(*last), op::G_BR | op::G_BRCOND)
        {
            return std::slice::from_ref(last);
        }
        let is_terminator = |&&inst: &&Inst| self.props(inst).contains(Props::TERMINATOR);
        &insts[insts.len() - insts.iter().rev().take_while(is_terminator).count()..]
    }

    /// The blocks that the terminators name, in order and with repeats.
    #[inline]
    pub fn successors(&self, block: Block) -> impl DoubleEndedIterator<Item = Block> {
        let operands = self.terminators(block).iter().flat_map(|&inst| self.uses(inst));
        operands.filter_map(|operand| operand.as_block())
    }

    /// Renumbers the blocks so that `order` is the layout. Blocks that it leaves out are deleted,
    /// with the phi inputs that come from them; no block that stays may branch to one.
    pub fn reorder_blocks(&mut self, order: &[Block]) {
        if self.blocks().eq(order.iter().copied()) {
            return;
        }
        let mut renamed = SideTable::filled(self.block_count, Block::NONE);
        for (index, &block) in order.iter().enumerate() {
            renamed[block] = Block::new(index);
        }
        let mut lists = Vec::with_capacity(self.lists.len());
        lists.extend(order.iter().map(|&block| std::mem::take(self.insts_mut(block))));
        self.lists.iter_mut().for_each(Vec::clear);
        lists.extend(self.lists.drain(..).filter(|list| list.capacity() > 0));
        self.lists = lists;
        self.block_count = order.len();
        for block in self.blocks() {
            for position in 0..self.phis(block).len() {
                let phi = self.insts(block)[position];
                self.rename_phi_inputs(phi, |from| {
                    Some(renamed[from]).filter(|&to| to != Block::NONE)
                });
            }
            let end = self.insts(block).len();
            for position in end - self.terminators(block).len()..end {
                for operand in self.uses_mut(self.insts(block)[position]) {
                    if let Operand::Block(target) = operand {
                        *target = renamed[*target];
                    }
                }
            }
        }
    }

    /// Sends the edges from `from` to `old` to `new` instead. Phis are left alone.
    pub(crate) fn redirect(&mut self, from: Block, old: Block, new: Block) {
        let targets = self.uses_mut(self.terminator(from)).iter_mut();
        targets.filter(|target| **target == old.into()).for_each(|target| *target = new.into());
    }

    /// Gives each input of a phi the predecessor that `rename` returns, or drops it.
    pub fn rename_phi_inputs(&mut self, phi: Inst, mut rename: impl FnMut(Block) -> Option<Block>) {
        let uses = self.uses_mut(phi);
        let mut kept = 0;
        for pair in (0..uses.len()).step_by(2) {
            if let Some(from) = rename(uses[pair + 1].block()) {
                (uses[kept], uses[kept + 1]) = (uses[pair], from.into());
                kept += 2;
            }
        }
        self.insts[phi].end = self.insts[phi].uses + kept as u32;
    }
}
