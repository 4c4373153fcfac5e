//! What a target sees of the function that is being selected, and where it puts instructions.

use super::Target;
use crate::Loc;
use crate::ir::{
    Block, Body, Flags, Inst, MemOperand, Opcode, Operand, Props, Reg, SideTable, Type, op,
};

/// What is known of one register of the generic code.
#[derive(Clone, Copy)]
pub(super) struct Facts {
    /// These two are `NONE` unless it is the result of a view, so that the table is quick to fill.
    origin: Reg,
    storage: Reg,
    /// The instruction whose first result is its origin.
    first_result_of: Inst,
    /// Counted on origins, and without the copies and casts that lead to them.
    uses: u16,
    /// A selected instruction reads it.
    is_needed: bool,
}

impl Facts {
    const BLANK: Facts = Facts {
        origin: Reg::NONE,
        storage: Reg::NONE,
        first_result_of: Inst::NONE,
        uses: 0,
        is_needed: false,
    };
}

const _: () = assert!(size_of::<Facts>() == 16);

#[inline]
fn or(reg: Reg, default: Reg) -> Reg {
    if reg == Reg::NONE { default } else { reg }
}

/// An instruction with one of these must run where it stands, and once.
const PINNED: Props = Props::LOADS
    .union(Props::STORES)
    .union(Props::EFFECTS)
    .union(Props::TERMINATOR)
    .union(Props::CONVERGENT);

/// A function in the middle of selection. All that comes before the root is still generic.
pub struct Selection<'a> {
    #[doc(hidden)]
    pub body: &'a mut Body,
    facts: &'a mut SideTable<Reg, Facts>,
    /// The current block's selected instructions: those of finished roots, last first, then this root's.
    emitted: &'a mut Vec<Inst>,
    block: Block,
    root: Inst,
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
        let bits = self.body.constant(self.origin(reg))?;
        let unused = 64u32.checked_sub(self.body.ty(reg).bits())?;
        Some((bits as i64) << unused >> unused)
    }
}

/// Further questions.
#[doc(hidden)]
impl Selection<'_> {
    /// The instruction that is being selected.
    #[inline]
    pub fn root(&self) -> Inst {
        self.root
    }

    #[inline]
    pub fn block(&self) -> Block {
        self.block
    }

    #[inline]
    pub fn loc(&self) -> Loc {
        self.body.loc(self.root)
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
        self.facts.get(reg).map_or(reg, |facts| or(facts.origin, reg))
    }

    /// The register that holds `reg` in selected code: its origin, through freezes and free casts too.
    #[inline]
    pub fn storage(&self, reg: Reg) -> Reg {
        self.facts.get(reg).map_or(reg, |facts| or(facts.storage, reg))
    }

    /// The instruction whose first result is the origin of `reg`, if it may be folded into a user.
    /// Check the type of its result: a cast may lie between.
    #[inline]
    pub fn def(&self, reg: Reg) -> Option<Inst> {
        self.first_result_of(reg).filter(|&inst| {
            self.body.opcode(inst) != op::PHI && !self.body.props(inst).intersects(PINNED)
        })
    }

    #[inline]
    pub(super) fn first_result_of(&self, reg: Reg) -> Option<Inst> {
        let facts = self.facts.get(reg)?;
        (facts.first_result_of != Inst::NONE).then_some(facts.first_result_of)
    }

    /// The operands of [`Selection::def`], if it has this opcode and gives the type of `reg`.
    #[inline]
    pub fn defined_by(&self, reg: Reg, opcode: Opcode) -> Option<&[Operand]> {
        let inst = self.first_result_of(reg).filter(|&inst| self.body.opcode(inst) == opcode)?;
        let may_fold = opcode != op::PHI && !self.body.dialect.props(opcode).intersects(PINNED);
        let is_uncast = self.body.ty(self.origin(reg)) == self.body.ty(reg);
        (may_fold && is_uncast).then(|| self.body.uses(inst))
    }

    /// How many operands of the generic code read the origin of `reg`, up to 65,535.
    #[inline]
    pub fn use_count(&self, reg: Reg) -> u32 {
        self.facts.get(self.origin(reg)).map_or(0, |facts| facts.uses.into())
    }

    /// Whether a selected instruction reads `reg`. For the root's results the answer is final.
    #[inline]
    pub fn is_read(&self, reg: Reg) -> bool {
        self.facts.get(reg).is_none_or(|facts| facts.is_needed)
    }
}

/// Emitting.
#[doc(hidden)]
impl Selection<'_> {
    /// Adds a finished instruction, at the root's place and after those added for it so far.
    /// The registers that it reads become their [`Selection::storage`], and will be selected.
    #[inline]
    pub fn push(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        defs: &[Operand],
        uses: &[Operand],
    ) -> Inst {
        let inst = self.body.new_inst(opcode, flags, defs, uses, self.loc());
        for operand in self.body.uses_mut(inst) {
            if let Operand::Reg(reg) | Operand::Part(reg, _) = operand {
                *reg = need(self.facts, *reg);
            }
        }
        self.emitted.push(inst);
        inst
    }

    /// Has the definition of `reg` selected, and returns its [`Selection::storage`].
    #[inline]
    pub fn need(&mut self, reg: Reg) -> Reg {
        need(self.facts, reg)
    }
}

#[inline]
fn need(facts: &mut SideTable<Reg, Facts>, reg: Reg) -> Reg {
    let Some(&Facts { storage, .. }) = facts.get(reg) else { return reg };
    let storage = or(storage, reg);
    facts[storage].is_needed = true;
    storage
}

/// The driver's side.
impl<'a> Selection<'a> {
    pub(super) fn new(
        target: &impl Target,
        body: &'a mut Body,
        facts: &'a mut SideTable<Reg, Facts>,
        emitted: &'a mut Vec<Inst>,
    ) -> Self {
        emitted.clear();
        facts.reset(body.reg_count(), Facts::BLANK);
        for block in body.blocks() {
            for &inst in body.insts(block) {
                record(target, body, facts, inst);
            }
        }
        Selection { body, facts, emitted, block: Block::ENTRY, root: Inst::NONE }
    }

    /// A new register of the generic code, with the type and bank of `model`.
    pub(super) fn new_reg_like(&mut self, model: Reg) -> Reg {
        let reg = self.body.new_reg(self.body.ty(model));
        if let Some(bank) = self.body.bank(model) {
            self.body.set_bank(reg, bank);
        }
        self.facts.push(Facts::BLANK)
    }

    #[inline]
    pub(super) fn stored(&self, mut operand: Operand) -> Operand {
        if let Operand::Reg(reg) | Operand::Part(reg, _) = &mut operand {
            *reg = self.storage(*reg);
        }
        operand
    }

    #[inline]
    pub(super) fn is_needed(&self, inst: Inst) -> bool {
        self.body.defined_regs(inst).any(|reg| self.is_read(reg)) || self.body.has_effects(inst)
    }

    /// Returns where the root's instructions will start.
    #[inline]
    pub(super) fn start_root(&mut self, block: Block, root: Inst) -> usize {
        (self.block, self.root) = (block, root);
        self.emitted.len()
    }

    #[inline]
    pub(super) fn finish_root(&mut self, start: usize) {
        self.emitted[start..].reverse();
    }

    pub(super) fn finish_block(&mut self, block: Block) {
        let list = self.body.insts_mut(block);
        list.clear();
        list.extend(self.emitted.drain(..).rev());
    }
}

/// Notes what `inst` defines and uses. All that it uses is recorded already, unless it is a phi.
#[inline]
fn record(target: &impl Target, body: &Body, facts: &mut SideTable<Reg, Facts>, inst: Inst) {
    if let Some(&Operand::Reg(result)) = body.defs(inst).first() {
        facts[result].first_result_of = inst;
    }
    let view = View::of(target, body, facts, inst);
    if view != View::None {
        let (result, source) = (body.result(inst), body.uses(inst)[0].reg());
        facts[result].storage = or(facts[source].storage, source);
        if view == View::Transparent {
            let origin = or(facts[source].origin, source);
            facts[result].origin = origin;
            facts[result].first_result_of = facts[source].first_result_of;
            // A phi earlier in the layout may have counted a use of the view.
            facts[origin].uses = facts[origin].uses.saturating_add(facts[result].uses);
            return;
        }
    }
    for &operand in body.uses(inst) {
        if let Operand::Reg(reg) = operand {
            let origin = or(facts[reg].origin, reg);
            facts[origin].uses = facts[origin].uses.saturating_add(1);
        }
    }
}

/// How an instruction's result shares its operand's register.
#[derive(Clone, Copy, PartialEq)]
enum View {
    None,
    /// Patterns stop at it.
    Opaque,
    /// Patterns look through it.
    Transparent,
}

impl View {
    #[inline]
    fn of(target: &impl Target, body: &Body, facts: &SideTable<Reg, Facts>, inst: Inst) -> View {
        let pair = || (body.result(inst), body.uses(inst)[0].reg());
        let keeps_bank = |(to, from)| body.bank(to) == body.bank(from);
        let keeps_size = |(to, from)| Type::bits(body.ty(to)) == Type::bits(body.ty(from));
        // Each reader of an undefined register may see other bits, which a freeze must prevent.
        let is_undefined =
            |reg: Reg| body.defined_by(or(facts[reg].storage, reg), op::G_IMPLICIT_DEF).is_some();
        match body.opcode(inst) {
            op::COPY | op::G_BITCAST | op::G_PTRTOINT | op::G_INTTOPTR
                if keeps_bank(pair()) && keeps_size(pair()) =>
            {
                View::Transparent
            }
            op::G_FREEZE if keeps_bank(pair()) && !is_undefined(pair().1) => View::Opaque,
            op::G_TRUNC | op::G_ANYEXT if keeps_bank(pair()) && target.is_free_cast(body, inst) => {
                View::Opaque
            }
            _ => View::None,
        }
    }
}
