//! Building code that folds constants and numbers values as it goes.
//!
//! The combiner and the Legalizer both copy a function into a fresh [`Code`], so neither needs
//! use lists or a worklist: whatever they build is already simplified when its users see it.

mod emit;
mod evaluate;
mod known;
mod simplify;

pub use emit::{Emit, Op, Results};
pub use evaluate::{decode, power_of_two};
pub use known::{Known, low_mask, sign_extend};
pub use simplify::{Fold, simplify};

use crate::Loc;
use crate::cfg::{Cfg, Dominators};
use crate::ir::{
    Block, Body, Dialect, Entity, Flags, Inst, MemFlags, Opcode, Operand, Props, Reg, SideTable,
    Type, op,
};
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

const RECENT_CONSTANTS: usize = 64;
/// How many instructions one usually becomes, through selection, and the most to make room for.
const GROWTH: usize = 4;
const MAX_RESERVED: usize = 1 << 12;

#[derive(Clone, Copy)]
struct Numbered {
    hash: u32,
    inst: Inst,
    block: Block,
}

/// A function body under construction, with the blocks of the one that it will replace.
pub struct Code {
    pub body: Body,
    /// Where instructions are appended.
    pub block: Block,
    /// The place that new instructions are given.
    pub loc: Loc,
    known: SideTable<Reg, Known>,
    numbered: HashTable<Numbered>,
    /// They open the entry block, so that they dominate every use.
    constants: Vec<Inst>,
    /// The last constant of each hash: a third of all requests are for these few.
    recent_constants: [Reg; RECENT_CONSTANTS],
    cfg: Cfg,
    dominators: Dominators,
}

impl Default for Code {
    fn default() -> Code {
        Code {
            body: Body::new(&Dialect::PLAIN),
            block: Block::ENTRY,
            loc: Loc::UNKNOWN,
            known: SideTable::default(),
            numbered: HashTable::new(),
            constants: Vec::new(),
            recent_constants: [Reg::NONE; RECENT_CONSTANTS],
            cfg: Cfg::default(),
            dominators: Dominators::default(),
        }
    }
}

impl Code {
    /// Starts an empty copy of `old`.
    pub fn begin(&mut self, old: &Body) {
        self.body.clear();
        self.body.reserve((GROWTH * old.inst_count()).min(MAX_RESERVED));
        self.body.dialect = old.dialect;
        self.body.slots.clone_from(&old.slots);
        for _ in old.blocks() {
            self.body.new_block();
        }
        self.block = Block::ENTRY;
        self.known.clear();
        self.constants.clear();
        self.recent_constants.fill(Reg::NONE);
        // Clearing costs the table's capacity, which one large function must not charge to all.
        if self.numbered.capacity() > 4096 + 64 * old.inst_count() {
            self.numbered = HashTable::new();
        }
        self.numbered.clear();
        self.numbered.reserve(old.inst_count().min(MAX_RESERVED), |entry| spread(entry.hash));
        if old.block_count() > 1 {
            self.cfg.compute(old);
            self.dominators.compute(&self.cfg);
        }
    }

    /// Puts the new code in the place of `old`, whose memory serves the next function.
    pub fn finish(&mut self, old: &mut Body) {
        self.body.insts_mut(Block::ENTRY).splice(0..0, self.constants.drain(..));
        std::mem::swap(&mut self.body, old);
    }

    #[inline]
    pub fn new_reg(&mut self, ty: Type, known: Known) -> Reg {
        self.known.push(known);
        self.body.new_reg(ty)
    }

    #[inline]
    pub fn known(&self, reg: Reg) -> Known {
        self.known[reg]
    }

    #[inline]
    pub fn set_known(&mut self, reg: Reg, known: Known) {
        self.known[reg] = known;
    }

    /// The bits of a scalar constant of at most 64 bits.
    #[inline]
    pub fn value(&self, reg: Reg) -> Option<u64> {
        self.known[reg].constant()
    }

    #[inline]
    pub fn is_undefined(&self, reg: Reg) -> bool {
        self.body.defined_by(reg, op::G_IMPLICIT_DEF).is_some()
    }

    /// The first operand of `reg`'s definition, if that has this opcode.
    #[inline]
    pub fn unary(&self, reg: Reg, opcode: Opcode) -> Option<Reg> {
        self.body.defined_by(reg, opcode).map(|uses| uses[0].reg())
    }

    /// The first two operands of `reg`'s definition, if that has this opcode.
    #[inline]
    pub fn binary(&self, reg: Reg, opcode: Opcode) -> Option<(Reg, Reg)> {
        self.body.defined_by(reg, opcode).map(|uses| (uses[0].reg(), uses[1].reg()))
    }

    /// As [`Code::binary`], where the second operand is a constant.
    #[inline]
    pub fn with_constant(&self, reg: Reg, opcode: Opcode) -> Option<(Reg, u64)> {
        let (left, right) = self.binary(reg, opcode)?;
        Some((left, self.value(right)?))
    }

    /// A scalar of at most 64 bits, with the low bits of `value`.
    pub fn constant(&mut self, ty: Type, value: u64) -> Reg {
        let value = value & low_mask(ty.bits());
        let hash = (value ^ u64::from(ty.code())).wrapping_mul(GOLDEN_RATIO);
        let slot = (hash >> (64 - RECENT_CONSTANTS.ilog2())) as usize;
        let recent = self.recent_constants[slot];
        if self.known.get(recent).is_some_and(|known| known.ones == value)
            && self.body.ty(recent) == ty
        {
            return recent;
        }
        let opcode = if ty.is_float() { op::G_FCONSTANT } else { op::G_CONSTANT };
        let uses = [Operand::Imm(value as i64)];
        let op = Op { opcode, flags: Flags::empty(), ty, uses: &uses };
        self.recent_constants[slot] = self.single(&op, Known::exactly(ty.bits(), value));
        self.recent_constants[slot]
    }

    /// Appends an operation with one result as it is, unless it is constant or already there.
    #[inline]
    pub fn value_of(&mut self, op: &Op<'_>, known: Known) -> Reg {
        match known.constant() {
            Some(value) => self.constant(op.ty, value),
            None => self.single(op, known),
        }
    }

    fn single(&mut self, op: &Op<'_>, known: Known) -> Reg {
        if let Some(inst) = self.find_or_claim(op) {
            return self.body.result(inst);
        }
        let result = self.new_reg(op.ty, known);
        self.place(op, &[result.into()]);
        result
    }

    /// Appends an operation with any number of results, unless it is already there.
    pub fn inst_of(&mut self, op: &Op<'_>, results: impl IntoIterator<Item = Type>) -> Inst {
        let results: smallvec::SmallVec<[Type; 4]> = results.into_iter().collect();
        // Numbering sees only the first result's type, and that of `G_FFREXP`'s second is free.
        if let Some(inst) = self.find_or_claim(op)
            && self.body.defined_regs(inst).map(|reg| self.body.ty(reg)).eq(results.iter().copied())
        {
            return inst;
        }
        let new_result = |ty| Operand::Reg(self.new_reg(ty, Known::nothing(ty)));
        let defs: smallvec::SmallVec<[Operand; 4]> = results.into_iter().map(new_result).collect();
        self.place(op, &defs)
    }

    /// A phi whose inputs are set later.
    pub fn phi(&mut self, ty: Type, known: Known) -> Reg {
        let result = self.new_reg(ty, known);
        self.place(&Op::new(op::PHI, ty, &[]), &[result.into()]);
        result
    }

    #[inline(always)]
    fn place(&mut self, op: &Op<'_>, defs: &[Operand]) -> Inst {
        let inst = self.body.new_inst(op.opcode, op.flags, defs, op.uses, self.loc);
        if is_constant(op.opcode) {
            self.constants.push(inst);
        } else {
            self.body.append(self.block, inst);
        }
        inst
    }

    /// An equal instruction that dominates this point. If there is none, the next instruction to
    /// be made is recorded as the one.
    #[inline(always)]
    fn find_or_claim(&mut self, op: &Op<'_>) -> Option<Inst> {
        if !self.can_be_shared(op) {
            return None;
        }
        let hash = hash(op);
        let body = &self.body;
        let is_equal = |entry: &Numbered| {
            entry.hash == hash
                && body.opcode(entry.inst) == op.opcode
                && body.ty(body.result(entry.inst)) == op.ty
                && body.uses(entry.inst) == op.uses
        };
        let block = if is_constant(op.opcode) { Block::ENTRY } else { self.block };
        let claim = Numbered { hash, inst: Inst::new(body.inst_count()), block };
        match self.numbered.entry(spread(hash), is_equal, |entry| spread(entry.hash)) {
            Entry::Occupied(mut entry) => {
                let found = *entry.get();
                if found.block == block || self.dominators.dominates(found.block, block) {
                    self.body.set_flags(found.inst, self.body.flags(found.inst) & op.flags);
                    return Some(found.inst);
                }
                *entry.get_mut() = claim;
            }
            Entry::Vacant(entry) => drop(entry.insert(claim)),
        }
        None
    }

    #[inline]
    fn can_be_shared(&self, op: &Op<'_>) -> bool {
        let props = self.body.dialect.info(op.opcode).props;
        if props.intersects(Props::STORES | Props::EFFECTS | Props::TERMINATOR | Props::CONVERGENT)
        {
            return false;
        }
        !props.contains(Props::LOADS)
            || op.uses.last().and_then(|operand| operand.as_mem()).is_some_and(|mem| {
                let is_fixed = mem.flags.intersects(MemFlags::INVARIANT | MemFlags::UNCLOBBERED)
                    || self.body.dialect.space(mem.space).is_constant;
                mem.is_simple() && is_fixed
            })
    }
}

#[inline]
fn is_constant(opcode: Opcode) -> bool {
    matches!(opcode, op::G_CONSTANT | op::G_FCONSTANT | op::G_IMPLICIT_DEF)
}

const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

#[inline]
fn hash(op: &Op<'_>) -> u32 {
    let mix = |state: u64, word: u64| (state.rotate_left(29) ^ word).wrapping_mul(GOLDEN_RATIO);
    let mut state = mix(0, u64::from(op.opcode.0) << 32 | u64::from(op.ty.code()));
    for operand in op.uses {
        let word = match *operand {
            Operand::Reg(reg) => reg.index() as u64,
            Operand::Imm(value) => value as u64,
            Operand::Slot(slot) => slot.index() as u64,
            Operand::Global(global) => slotmap::Key::data(&global).as_ffi(),
            _ => continue,
        };
        state = mix(state, word);
    }
    (state >> 32) as u32
}

/// The table takes its bucket from the low bits of a hash, and its tag from the high ones.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
