//! InstructionSelect: replaces generic instructions by a target's, as its rules say.
//!
//! `docs/rules.md` describes the rules, which `gisel-rulegen` compiles to a [`Rules`].

pub mod example;
mod explain;
mod search;
mod selection;
pub mod table;

pub use search::{Outputs, Search};
pub use selection::Selection;

use crate::ir::{Block, Body, Flags, Inst, Opcode, Operand, Reg, SideTable, op};
use crate::notes::{Notes, Topic};
use crate::{Error, Result};
use search::{MAX_VALUES, Memo};
use selection::Facts;
use table::{Action, Step, Table};

/// A target's compiled rules. `gisel-rulegen` writes the implementation.
pub trait Rules: Sized {
    fn table() -> &'static Table;
    /// Runs the root's decision tree, which gives an index into [`Table::forms`].
    fn decide(search: &mut Search<'_, Self>) -> Option<u16>;
    fn call_guard(&self, cx: &Selection, guard: u16, arguments: &[Operand]) -> bool;
    fn call_matcher(&self, cx: &Selection, matcher: u16, reg: Reg) -> Option<Outputs>;
    fn call_function(
        &mut self,
        cx: &mut Selection,
        function: u16,
        arguments: &[Operand],
    ) -> Operand;
}

/// The hand-written side of a target.
pub trait Target: Rules {
    /// Emits, with [`Selection::push`], one instruction that a rule asks for, after whatever makes
    /// its operands legal. It gives each result a class, and replaces any that is [`Reg::NONE`] by a
    /// new register.
    ///
    /// `operands` are all of the opcode's, in order, then the memory operand if it has one. Their
    /// registers are already [`Selection::storage`], but may be constants or of any bank. The
    /// opcode may also be `COPY`, `IMPLICIT_DEF`, or `REG_SEQUENCE` with only the values to join.
    fn emit(
        &mut self,
        cx: &mut Selection,
        opcode: Opcode,
        results: &mut [Reg],
        operands: &mut [Operand],
    ) -> Result<()>;

    /// Selects an instruction that no rule matches, or returns `false`. Phis come here, and so do
    /// copies and casts that are not free.
    fn select(&mut self, cx: &mut Selection, inst: Inst) -> Result<bool>;

    /// Whether the result of this `G_TRUNC` or `G_ANYEXT` can be its operand's very register.
    fn is_free_cast(&self, body: &Body, inst: Inst) -> bool;

    /// Whether `input` can stand in the phi that defines `result`. If not, the phi gets a `COPY`
    /// of it into the result's bank, at the end of the predecessor.
    fn phi_accepts(&self, cx: &Selection, result: Reg, input: Reg) -> bool;
}

/// InstructionSelect, for one function at a time.
///
/// It needs legal generic code with banks, and leaves the target's instructions. One walk from the
/// last instruction to the first meets every use before its definition, so an instruction that no
/// selected one reads, because it is dead or was folded, is never looked at.
#[derive(Default)]
pub struct Selector {
    facts: SideTable<Reg, Facts>,
    emitted: Vec<Inst>,
    scratch: Scratch,
}

struct Scratch {
    memo: Memo,
    /// What a rule's pattern bound, then what its steps made.
    values: Box<[Operand; MAX_VALUES]>,
    operands: Box<[Operand; MAX_VALUES]>,
    results: Box<[Reg; MAX_VALUES]>,
}

impl Default for Scratch {
    fn default() -> Scratch {
        let operands = Box::new([Operand::Imm(0); MAX_VALUES]);
        let results = Box::new([Reg::NONE; MAX_VALUES]);
        Scratch { memo: Memo::new(), values: operands.clone(), operands, results }
    }
}

impl Selector {
    pub fn run<T: Target>(
        &mut self,
        target: &mut T,
        body: &mut Body,
        notes: &mut Notes,
    ) -> Result<()> {
        self.run_keeping(target, body, &[], notes)
    }

    /// Also selects the definitions of `kept`, which nothing in the body need use.
    pub fn run_keeping<T: Target>(
        &mut self,
        target: &mut T,
        body: &mut Body,
        kept: &[Reg],
        notes: &mut Notes,
    ) -> Result<()> {
        let _span = tracing::debug_span!("instruction-select").entered();
        let mut cx = Selection::new(target, body, &mut self.facts, &mut self.emitted);
        for block in cx.body.blocks().skip(1) {
            prepare_phis(target, &mut cx, block);
        }
        for &reg in kept {
            cx.need(reg);
        }
        for block in cx.body.blocks().rev() {
            for position in (0..cx.body.insts(block).len()).rev() {
                let inst = cx.body.insts(block)[position];
                if cx.is_needed(inst) {
                    let start = cx.start_root(block, inst);
                    self.scratch.select(target, &mut cx, notes)?;
                    cx.finish_root(start);
                }
            }
            cx.finish_block(block);
        }
        Ok(())
    }
}

/// A phi's input can be defined later in the layout, so it is asked for before the walk.
fn prepare_phis(target: &impl Target, cx: &mut Selection, block: Block) {
    for position in 0..cx.body.phis(block).len() {
        let phi = cx.body.insts(block)[position];
        let result = cx.body.result(phi);
        for index in (0..cx.body.uses(phi).len()).step_by(2) {
            let mut input = cx.storage(cx.body.uses(phi)[index].reg());
            if !target.phi_accepts(cx, result, input) {
                let copy = cx.new_reg_like(result);
                let (defs, uses, loc) = ([copy.into()], [input.into()], cx.body.loc(phi));
                let inst = cx.body.new_inst(op::COPY, Flags::empty(), &defs, &uses, loc);
                let list = cx.body.insts_mut(cx.body.uses(phi)[index + 1].block());
                list.insert(list.len().saturating_sub(1), inst);
                input = copy;
            }
            cx.body.uses_mut(phi)[index] = cx.need(input).into();
        }
    }
}

impl Scratch {
    fn select<T: Target>(
        &mut self,
        target: &mut T,
        cx: &mut Selection,
        notes: &mut Notes,
    ) -> Result<()> {
        let (root, loc) = (cx.root(), cx.loc());
        let name = |cx: &Selection| cx.body.info(root).name;
        let mut search = Search::new(target, cx, &mut self.memo);
        if let Some(form) = T::decide(&mut search) {
            let form = &T::table().forms[usize::from(form)];
            let mut count = search.bind(form.bindings, &mut self.values);
            let rule = T::table().rule_of(form);
            notes.add(loc, Topic::Rule, || format!("{}: rule {rule}", name(cx)));
            for step in rule.steps {
                count += self.apply(target, cx, step, count)?;
            }
            return Ok(());
        }
        if target.select(cx, root)? {
            notes.add(loc, Topic::Rule, || format!("{}: selected by hand", name(cx)));
            return Ok(());
        }
        let why = explain::failure(&mut Search::new(target, cx, &mut self.memo));
        notes.add(loc, Topic::Rule, || why.clone());
        Err(Error::unsupported(loc, why))
    }

    /// Carries out a step. Returns how many values it has added, from `first` on.
    #[inline]
    fn apply(
        &mut self,
        target: &mut impl Target,
        cx: &mut Selection,
        step: &Step,
        first: usize,
    ) -> Result<usize> {
        self.operands[..step.operands.len()].copy_from_slice(step.operands);
        for &(position, value) in step.holes {
            self.operands[usize::from(position)] = self.values[usize::from(value)];
        }
        let operands = &mut self.operands[..step.operands.len()];
        match step.action {
            Action::Emit(opcode) => {
                let results = &mut self.results[..step.results.len()];
                for (result, of_root) in results.iter_mut().zip(step.results) {
                    *result =
                        of_root.map_or(Reg::NONE, |at| cx.body.defs(cx.root())[at as usize].reg());
                }
                target.emit(cx, opcode, results, operands)?;
                for (value, &result) in self.values[first..].iter_mut().zip(&*results) {
                    *value = result.into();
                }
                Ok(results.len())
            }
            Action::Call(function) => {
                let value = target.call_function(cx, function, operands);
                self.values[first] = cx.stored(value);
                Ok(1)
            }
        }
    }
}
