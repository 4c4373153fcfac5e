//! InstructionSelect: replaces generic instructions by a target's, as its rules say.
//!
//! `docs/rules.md` describes the rules, which `gisel-rulegen` compiles to a [`Rules`].

pub mod example;
mod explain;
mod facts;
mod search;
mod selection;
pub mod table;

pub use search::{Outputs, Search};
pub use selection::Selection;

use crate::ir::{Block, Body, Flags, Inst, Opcode, Operand, Reg, op};
use crate::notes::{Notes, Topic};
use crate::{Error, Result};
use facts::Survey;
use search::{MAX_VALUES, Memo, Values};
use table::{Action, Step, Table};

/// A target's compiled rules. `gisel-rulegen` writes the implementation.
pub trait Rules: Sized {
    fn table() -> &'static Table;
    /// Runs the root's decision tree, which gives an index into [`Table::forms`].
    fn decide(search: &mut Search<'_, Self>) -> Option<u16>;
    fn call_guard(&self, cx: &Selection, guard: u16, arguments: &[Operand]) -> bool;
    /// Says whether the matcher holds, and then writes what it binds.
    fn call_matcher(&self, cx: &Selection, matcher: u16, reg: Reg, outputs: &mut Outputs) -> bool;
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
    survey: Survey,
    emitted: Vec<Inst>,
    scratch: Scratch,
}

struct Scratch {
    memo: Memo,
    values: Box<Values>,
    operands: Box<[Operand; MAX_VALUES]>,
    results: Box<[Reg; MAX_VALUES]>,
}

impl Default for Scratch {
    fn default() -> Scratch {
        let operands = Box::new([Operand::Imm(0); MAX_VALUES]);
        let results = Box::new([Reg::NONE; MAX_VALUES]);
        Scratch { memo: Memo::new(), values: Box::new([Operand::Imm(0); _]), operands, results }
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
        self.survey.compute(target, body);
        let mut cx = Selection::new(body, &mut self.survey, &mut self.emitted);
        for block in cx.body.blocks().skip(1) {
            prepare_phis(target, &mut cx, block);
        }
        for &reg in kept {
            cx.need(reg);
        }
        let mut notes = notes.wanted().then_some(notes);
        for block in cx.body.blocks().rev() {
            for position in (0..cx.body.insts(block).len()).rev() {
                let inst = cx.body.insts(block)[position];
                if cx.is_needed(inst) {
                    let start = cx.start_root(block, inst);
                    self.scratch.select(target, &mut cx, notes.as_deref_mut())?;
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

/// `text` is given the name of the root's opcode.
#[inline]
fn note(notes: Option<&mut Notes>, cx: &Selection, text: impl FnOnce(&str) -> String) {
    if let Some(notes) = notes {
        notes.add(cx.loc(), Topic::Rule, || text(cx.body.info(cx.root()).name));
    }
}

impl Scratch {
    #[inline]
    fn select<T: Target>(
        &mut self,
        target: &mut T,
        cx: &mut Selection,
        notes: Option<&mut Notes>,
    ) -> Result<()> {
        let table = T::table();
        let mut search = Search::new(target, cx, &mut self.memo);
        if let Some(form) = T::decide(&mut search) {
            let form = &table.forms[usize::from(form)];
            let mut count = search.bind(form.bindings.of(table.bindings), &mut self.values);
            note(notes, cx, |name| format!("{name}: rule {}", table.rule_of(form)));
            for step in form.steps.of(table.steps) {
                count += self.apply(target, cx, step, count)?;
            }
            return Ok(());
        }
        if target.select(cx, cx.root())? {
            note(notes, cx, |name| format!("{name}: selected by hand"));
            return Ok(());
        }
        let why = explain::failure(&mut Search::new(target, cx, &mut self.memo));
        note(notes, cx, |_| why.clone());
        Err(Error::unsupported(cx.loc(), why))
    }

    /// Carries out a step. Returns how many values it has added, from `first` on.
    #[inline]
    fn apply<T: Target>(
        &mut self,
        target: &mut T,
        cx: &mut Selection,
        step: &Step,
        first: usize,
    ) -> Result<usize> {
        let table = T::table();
        let template = step.operands.of(table.operands);
        let holes = step.holes.of(table.holes);
        if holes.len() < template.len() {
            self.operands[..template.len()].copy_from_slice(template);
        }
        for &(position, value) in holes {
            self.operands[usize::from(position)] = self.values[usize::from(value)];
        }
        let operands = &mut self.operands[..template.len()];
        match step.action {
            Action::Emit(opcode) => {
                let wanted = step.results.of(table.results);
                let results = &mut self.results[..wanted.len()];
                let of_root = |at: u8| cx.body.defs(cx.root())[usize::from(at)].reg();
                // Nearly every instruction has one result, which needs no loops.
                if let ([result], [wanted]) = (&mut *results, wanted) {
                    *result = wanted.map_or(Reg::NONE, of_root);
                } else {
                    let each = results.iter_mut().zip(wanted);
                    each.for_each(|(result, wanted)| *result = wanted.map_or(Reg::NONE, of_root));
                }
                target.emit(cx, opcode, results, operands)?;
                for (value, &result) in self.values[first..].iter_mut().zip(&*results) {
                    *value = result.into();
                }
                Ok(results.len())
            }
            Action::Call(function) => {
                self.values[first] = target.call_function(cx, function, operands);
                cx.store(&mut self.values[first]);
                Ok(1)
            }
        }
    }
}
