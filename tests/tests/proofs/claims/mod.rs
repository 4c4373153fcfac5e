//! Turns a rule into claims: one for each choice of the types, conditions and word that it leaves open.

mod pattern;
mod rewrite;
mod selection;
mod types;

pub use rewrite::Thing;
pub use selection::machines;

use crate::book::{Kind, Rule};
use crate::logic::Term;
use crate::meaning::Value;
use crate::meaning::generic::Operation;
use crate::meaning::machine::{Machine, State};
use crate::replay::Step;
use crate::verdicts::Reason;
use gisel::ir::{Flags, Type};

/// Why there is no claim.
pub enum Stop {
    /// These choices give no code that the rule matches.
    NoMatch,
    Unproved(Reason),
    /// It builds code that is not valid.
    Invalid(String),
}

pub type Result<T> = std::result::Result<T, Stop>;

/// Where `assumed` holds, each of `expected` allows its counterpart in `built`.
pub struct Claim {
    pub assumed: Term,
    pub expected: Vec<Value>,
    pub built: Vec<Value>,
    pub inputs: Vec<(String, Term)>,
    pub steps: Vec<Step>,
    /// What was chosen, in words.
    pub choices: Vec<String>,
    pub reads_wave: bool,
}

#[derive(Clone, Copy)]
pub struct Setting {
    pub machine: Machine,
    pub takes_every_width: bool,
    /// A product and a sum that may be fused are. A rule must be right one way or the other.
    pub fuses: bool,
}

/// Each of a rule's claims, narrow ones first. Each takes the place of all terms before it.
pub fn claims(rule: &Rule, setting: Setting) -> impl Iterator<Item = Result<Claim>> {
    let mut next = Some(Vec::new());
    let attempts = std::iter::from_fn(move || {
        Term::start_afresh();
        let mut case = Case::new(rule, setting, next.take()?);
        let sides = if rule.kind == Kind::Selection { case.selection() } else { case.rewrite() };
        // The next path takes the next option at the last choice that has one.
        let last = case.path.iter().rposition(|&(taken, count)| taken + 1 < count);
        next = last.map(|last| {
            [&case.path[..last], &[(case.path[last].0 + 1, case.path[last].1)]].concat()
        });
        let Case { assumed, inputs, steps, choices, state, .. } = case;
        let reads_wave = state.reads_wave.get();
        Some(sides.map(|[expected, built]| Claim {
            assumed,
            expected,
            built,
            inputs,
            steps,
            choices,
            reads_wave,
        }))
    });
    attempts.filter(|it| !matches!(it, Err(Stop::NoMatch)))
}

/// One claim, while it is made.
struct Case<'a> {
    rule: &'a Rule,
    setting: Setting,
    /// For each choice, the option that is taken and how many there are.
    path: Vec<(usize, usize)>,
    choices: Vec<String>,
    word: Option<u32>,
    /// The widths of the integers that have been chosen freely.
    widths: Vec<u32>,
    root: Type,
    root_flags: Vec<(Flags, Term)>,
    /// The root of a selection rule is in the scalar bank.
    is_scalar: bool,
    names: Vec<(String, Thing)>,
    /// Of a selection rule, also what each name stands for in its result.
    inputs: Vec<(String, Term)>,
    /// The products that may be fused.
    products: Vec<(Value, Operation)>,
    /// What a matcher says that the root computes.
    whole_match: Option<Value>,
    state: State,
    assumed: Term,
    steps: Vec<Step>,
}

impl Case<'_> {
    fn new(rule: &Rule, setting: Setting, path: Vec<(usize, usize)>) -> Case<'_> {
        Case {
            rule,
            setting,
            path,
            choices: Vec::new(),
            word: None,
            widths: Vec::new(),
            root: Type::I1,
            root_flags: Vec::new(),
            is_scalar: false,
            names: Vec::new(),
            inputs: Vec::new(),
            products: Vec::new(),
            whole_match: None,
            state: State::new(setting.machine),
            assumed: Term::truth(true),
            steps: Vec::new(),
        }
    }

    fn choose<T: Copy + std::fmt::Display>(&mut self, options: &[T]) -> Result<T> {
        if options.is_empty() {
            return Err(Stop::NoMatch);
        }
        if self.path.len() == self.choices.len() {
            self.path.push((0, options.len()));
        }
        let chosen = options[self.path[self.choices.len()].0];
        self.choices.push(chosen.to_string());
        Ok(chosen)
    }

    fn assume(&mut self, truth: Term) {
        self.assumed = self.assumed & truth;
    }

    fn named(&self, name: &str) -> Option<&Thing> {
        self.names.iter().rev().find(|it| it.0 == name).map(|it| &it.1)
    }

    fn input(&mut self, name: &str, width: u32) -> Term {
        let term = if name == "_" { Term::fresh(width) } else { Term::variable(name, width) };
        self.inputs.push((name.into(), term));
        term
    }

    fn compute(&mut self, operation: Operation, is_pattern: bool) -> Result<Vec<Value>> {
        let results = operation.meaning(self.setting.machine.reading(is_pattern));
        self.steps.push(Step::Generic(operation));
        results.ok_or(Stop::Unproved(Reason::NoMeaning))
    }
}
