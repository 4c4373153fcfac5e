//! InstructionSelect: replaces generic instructions by a target's, as its rules say.
//!
//! `docs/contributor/rules.md` describes the rules, which `gisel-rulegen` compiles to a [`Rules`].

mod apply;
pub mod example;
mod explain;
mod facts;
mod search;
mod selection;
pub mod table;

pub use apply::Application;
pub use search::{Outputs, Search};
pub use selection::Selection;

use crate::ir::{Block, Body, Flags, Inst, Opcode, Operand, Reg, op};
use crate::notes::{Notes, Topic};
use crate::{Error, Result};
use facts::Survey;
use search::Memo;
use table::Table;

/// How carrying out a rule went.
pub type Applied = Result<()>;

/// A target's compiled rules. `gisel-rulegen` writes the implementation.
pub trait Rules: Sized {
    /// The rules as data.
    fn table() -> &'static Table;
    /// Runs the root's decision tree, which gives an index into [`Table::forms`].
    fn decide(search: &mut Search<'_, Self>) -> Option<u16>;
    /// Carries out a [`Form::result`](table::Form::result).
    fn apply(application: &mut Application<'_, '_, Self>, result: u16) -> Applied;
    /// Says whether the guard or predicate holds.
    fn call_guard(&self, cx: &Selection, guard: u16, arguments: &[Operand]) -> bool;
    /// Gives the query's answer.
    fn call_query(&self, cx: &Selection, query: u16, arguments: &[Operand]) -> i64;
    /// Says whether the matcher holds, and then writes what it binds.
    fn call_matcher(&self, cx: &Selection, matcher: u16, reg: Reg, outputs: &mut Outputs) -> bool;
    /// Gives the value of the function, which may emit instructions.
    fn call_function(
        &mut self,
        cx: &mut Selection,
        function: u16,
        arguments: &[Operand],
    ) -> Operand;
}

/// What InstructionSelect asks of a target, beside its rules.
pub trait SelectorInfo: Rules {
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
    memo: Memo,
}

impl Selector {
    /// Selects every instruction whose result or effect is needed.
    pub fn run<T: SelectorInfo>(
        &mut self,
        target: &mut T,
        body: &mut Body,
        notes: &mut Notes,
    ) -> Result<()> {
        self.run_keeping(target, body, &[], notes)
    }

    /// Also selects the definitions of `kept`, which nothing in the body need use.
    fn run_keeping<T: SelectorInfo>(
        &mut self,
        target: &mut T,
        body: &mut Body,
        kept: &[Reg],
        notes: &mut Notes,
    ) -> Result<()> {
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
                    select(target, &mut cx, &mut self.memo, notes.as_deref_mut())?;
                    cx.finish_root(start);
                }
            }
            cx.finish_block(block);
        }
        Ok(())
    }
}

/// A phi's input can be defined later in the layout, so it is asked for before the walk.
fn prepare_phis(target: &impl SelectorInfo, cx: &mut Selection, block: Block) {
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

#[inline(always)]
fn select<T: SelectorInfo>(
    target: &mut T,
    cx: &mut Selection,
    memo: &mut Memo,
    notes: Option<&mut Notes>,
) -> Result<()> {
    if let Some(form) = T::decide(&mut Search::new(target, cx, memo)) {
        let table = T::table();
        let form = &table.forms[usize::from(form)];
        note(notes, cx, |name| format!("{name}: rule {}", table.rule_of(form)));
        let opcodes = form.opcodes.of(table.opcodes);
        return T::apply(&mut Application { target, cx, memo, opcodes }, form.result);
    }
    if target.select(cx, cx.root())? {
        note(notes, cx, |name| format!("{name}: selected by hand"));
        return Ok(());
    }
    let why = explain::failure(&mut Search::new(target, cx, memo));
    note(notes, cx, |_| why.clone());
    Err(Error::unsupported(cx.loc(), why))
}
