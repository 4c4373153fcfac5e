//! Building code that folds constants and numbers values as it goes.
//!
//! The combiner and the Legalizer both copy a function into a fresh [`Code`], so neither needs
//! use lists or a worklist: whatever they build is already simplified when its users see it.

mod emit;
mod evaluate;
mod fields;
mod hoist;
pub(crate) mod hooks;
mod known;
mod numbering;
pub(crate) mod prelude;
mod simplify;

pub use crate::ir::{low_mask, sign_extend};
pub use emit::{Emit, Op, Results};
pub use evaluate::decode;
pub use known::Known;
pub use simplify::Fold;
pub(crate) use simplify::simplify;

use crate::Loc;
use crate::analysis::Analyses;
use crate::analysis::alias::is_unclobbered;
use crate::ir::{
    Block, Body, Dialect, Flags, Inst, Opcode, Operand, Props, Reg, SideTable, Type, op,
};
use numbering::{GOLDEN_RATIO, Numbering};

const RECENT_CONSTANTS: usize = 64;
/// How many instructions one usually becomes, through selection, and the most to make room for.
const GROWTH: usize = 4;
const MAX_RESERVED: usize = 1 << 12;

/// A function body under construction, with the blocks of the one that it will replace.
pub struct Code {
    /// What has been built so far.
    pub body: Body,
    /// Where instructions are appended.
    pub block: Block,
    /// The place that new instructions are given.
    pub loc: Loc,
    known: SideTable<Reg, Known>,
    numbering: Numbering,
    results: Vec<Operand>,
    /// They open the entry block, so that they dominate every use.
    constants: Vec<Inst>,
    /// The last constant of each hash: a third of all requests are for these few.
    recent_constants: [Reg; RECENT_CONSTANTS],
}

impl Default for Code {
    fn default() -> Code {
        Code {
            body: Body::new(&Dialect::PLAIN),
            block: Block::ENTRY,
            loc: Loc::UNKNOWN,
            known: SideTable::default(),
            numbering: Numbering::default(),
            results: Vec::new(),
            constants: Vec::new(),
            recent_constants: [Reg::NONE; RECENT_CONSTANTS],
        }
    }
}

impl Code {
    /// Starts an empty copy of `old`.
    pub(crate) fn begin(&mut self, old: &Body, analyses: &mut Analyses) {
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
        self.numbering.begin(old, analyses);
    }

    /// From now on, what both sides of a branch compute goes before the branch. Blocks must then be
    /// built in order, and each finished before the next.
    pub(crate) fn hoist_common_code(&mut self, old: &Body, analyses: &mut Analyses) {
        if old.block_count() > 2 {
            self.numbering.hoister.find_forks(old, analyses.cfg(old));
        }
    }

    /// Puts the new code in the place of `old`, whose memory serves the next function.
    pub(crate) fn finish(&mut self, old: &mut Body) {
        self.numbering.hoister.finish(&mut self.body);
        self.body.insts_mut(Block::ENTRY).splice(0..0, self.constants.drain(..));
        std::mem::swap(&mut self.body, old);
    }

    #[inline]
    pub(crate) fn new_reg(&mut self, ty: Type, known: Known) -> Reg {
        self.known.push(known);
        self.body.new_reg(ty)
    }

    /// What is known about a value's bits.
    #[inline]
    pub fn known(&self, reg: Reg) -> Known {
        self.known[reg]
    }

    #[inline]
    pub(crate) fn set_known(&mut self, reg: Reg, known: Known) {
        self.known[reg] = known;
    }

    /// The bits of a scalar constant of at most 64 bits.
    #[inline]
    pub fn value(&self, reg: Reg) -> Option<u64> {
        self.known[reg].constant()
    }

    /// Whether a value is a `G_IMPLICIT_DEF`.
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
    pub(crate) fn value_of(&mut self, op: &Op<'_>, known: Known) -> Reg {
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

    /// Appends an operation that has no results.
    pub fn effect(&mut self, op: &Op<'_>) {
        self.place(op, &[]);
    }

    /// Appends an operation with any number of results, unless it is already there.
    pub fn inst_of(&mut self, op: &Op<'_>, results: impl Iterator<Item = Type> + Clone) -> Inst {
        // Numbering sees only the first result's type, and that of `G_FFREXP`'s second is free.
        if let Some(inst) = self.find_or_claim(op)
            && self.body.defs(inst).iter().map(|it| self.body.ty(it.reg())).eq(results.clone())
        {
            return inst;
        }
        let mut defs = std::mem::take(&mut self.results);
        defs.clear();
        defs.extend(results.map(|ty| Operand::Reg(self.new_reg(ty, Known::nothing(ty)))));
        let inst = self.place(op, &defs);
        self.results = defs;
        inst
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
        let block = if is_constant(op.opcode) { Block::ENTRY } else { self.block };
        let found = self.numbering.find_or_claim(&mut self.body, op, block)?;
        self.body.set_flags(found, self.body.flags(found) & op.flags);
        Some(found)
    }

    #[inline(always)]
    fn can_be_shared(&self, op: &Op<'_>) -> bool {
        const BOUND: Props =
            Props::STORES.union(Props::EFFECTS).union(Props::TERMINATOR).union(Props::CONVERGENT);
        let props = self.body.dialect.props(op.opcode);
        !props.intersects(BOUND | Props::LOADS)
            || !props.intersects(BOUND) && self.loads_what_is_fixed(op)
    }

    fn loads_what_is_fixed(&self, op: &Op<'_>) -> bool {
        let mem = op.uses.last().and_then(|operand| operand.as_mem());
        mem.is_some_and(|mem| is_unclobbered(self.body.dialect, &mem))
    }
}

#[inline]
fn is_constant(opcode: Opcode) -> bool {
    matches!(opcode, op::G_CONSTANT | op::G_FCONSTANT | op::G_IMPLICIT_DEF)
}
