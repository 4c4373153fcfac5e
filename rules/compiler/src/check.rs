//! The tests that patterns are made of. These types mirror those of `gisel::select::table`.

use crate::scope::Scope;
use crate::types::{Bank, Type, alternatives};
use std::collections::BTreeSet;

/// The operand indices that lead from the root to an operand, or to the instruction that defines it.
pub(crate) type Path = Vec<u8>;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Place {
    Operand(Path),
    Constant(Path),
    Imm(i64),
    Output { matcher: usize, of: Path, index: usize },
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Probe {
    Opcode(Path),
    OperandCount(Path),
    ResultType(Path),
    ResultBank(Path),
    OperandType(Path),
    OperandBank(Path),
    Flag(Path, &'static str),
    OneUse(Path),
    Uncast(Path),
    IsConstant(Path),
    Literal(Path),
    Same(Path, Path),
    MemoryType,
    Whole,
    Space,
    AlignedTo(u64),
    Atomic,
    Guard(usize, Vec<Place>),
    Query(usize, Vec<Place>),
    Matcher(usize, Path),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Answer {
    Bool(bool),
    Number(i64),
    Opcode(String),
    Type(Type),
    Bank(Bank),
    Int(String),
    Float(String),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Check {
    pub probe: Probe,
    pub accepts: BTreeSet<Answer>,
}

impl Probe {
    /// The target's code runs last, so that it may assume all else that the pattern says.
    pub fn phase(&self) -> u8 {
        match self {
            Probe::Matcher(..) => 1,
            Probe::Guard(_, places) if !places.is_empty() => 2,
            Probe::Query(..) => 2,
            _ => 0,
        }
    }

    /// Whether this can be asked only once `other`, of the same pattern, has passed.
    pub fn needs(&self, other: &Probe) -> bool {
        let (Probe::Opcode(inst) | Probe::OperandCount(inst)) = other else {
            return other.phase() < self.phase();
        };
        let is_below = |operand: &Path| operand.len() > inst.len() && operand.starts_with(inst);
        match self {
            Probe::OperandCount(path) => self != other && path.starts_with(inst),
            Probe::ResultType(path)
            | Probe::ResultBank(path)
            | Probe::Flag(path, _)
            | Probe::OneUse(path) => path.starts_with(inst),
            Probe::Opcode(path)
            | Probe::OperandType(path)
            | Probe::OperandBank(path)
            | Probe::Uncast(path)
            | Probe::IsConstant(path)
            | Probe::Literal(path) => is_below(path),
            Probe::Same(one, other) => is_below(one) || is_below(other),
            _ => self.phase() > 0,
        }
    }
}

impl Check {
    pub fn new(probe: Probe, accepts: impl IntoIterator<Item = Answer>) -> Check {
        Check { probe, accepts: accepts.into_iter().collect() }
    }

    pub fn is(probe: Probe, answer: bool) -> Check {
        Check::new(probe, [Answer::Bool(answer)])
    }

    pub fn is_negated(&self) -> bool {
        self.accepts.contains(&Answer::Bool(false))
    }

    /// What must be so, as a clause.
    pub fn describe(&self, scope: &Scope) -> String {
        let answers = alternatives(self.accepts.iter().map(|answer| match answer {
            Answer::Number(space) if self.probe == Probe::Space => {
                scope.target.spaces[*space as usize].0.clone()
            }
            Answer::Bool(answer) => answer.to_string(),
            Answer::Number(number) => number.to_string(),
            Answer::Type(ty) => ty.to_string(),
            Answer::Bank(bank) => bank.name().into(),
            Answer::Opcode(name) | Answer::Int(name) | Answer::Float(name) => name.clone(),
        }));
        let not = if self.is_negated() { " not" } else { "" };
        let hook = |&number: &usize| &scope.hooks[number].name;
        match &self.probe {
            Probe::Opcode(path) => format!("{} comes from {answers}", subject(path)),
            Probe::OperandCount(path) => format!("{} has {answers} operands", definition(path)),
            Probe::ResultType(path) => format!("the result of {} is {answers}", definition(path)),
            Probe::ResultBank(path) | Probe::OperandBank(path) => {
                format!("the bank of {} is {answers}", subject(path))
            }
            Probe::OperandType(path) | Probe::Literal(path) => {
                format!("{} is {answers}", subject(path))
            }
            Probe::Flag(path, flag) => format!("{} has the flag {flag}", definition(path)),
            Probe::OneUse(path) => format!("{} has no other use", subject(path)),
            Probe::Uncast(path) => format!("{} is not cast from another type", subject(path)),
            Probe::IsConstant(path) => format!("{} is{not} a constant", subject(path)),
            Probe::Same(one, other) => format!("{} is {}", subject(other), subject(one)),
            Probe::MemoryType => format!("the memory type is {answers}"),
            Probe::Whole => format!("memory is{not} as wide as the value"),
            Probe::Space => format!("the address space is {answers}"),
            Probe::AlignedTo(bytes) => format!("the access is aligned to {bytes} bytes"),
            Probe::Atomic => format!("the access is{not} atomic"),
            Probe::Guard(guard, _) if self.is_negated() => {
                format!("`{}` does not hold", hook(guard))
            }
            Probe::Guard(guard, _) => format!("`{}` holds", hook(guard)),
            Probe::Query(query, _) => format!("`{}` is {answers}", hook(query)),
            Probe::Matcher(matcher, path) => {
                format!("`{}` accepts {}", hook(matcher), subject(path))
            }
        }
    }
}

fn subject(path: &Path) -> String {
    let operands: Vec<_> =
        path.iter().rev().map(|index| format!("operand {}", index + 1)).collect();
    if path.is_empty() { "the result".into() } else { operands.join(" of ") }
}

fn definition(path: &Path) -> String {
    if path.is_empty() {
        "the instruction".into()
    } else {
        format!("the source of {}", subject(path))
    }
}
