//! Compiled rules as data: what each checks, binds and emits.

use crate::ir::{Bank, Flags, FloatPredicate, IntPredicate, Opcode, Operand, Type};
use std::fmt;

#[derive(Debug)]
pub struct Table {
    pub rules: &'static [Rule],
    /// Those of one root opcode are in the order that they are tried.
    pub forms: &'static [Form],
    pub checks: &'static [Check],
}

impl Table {
    #[inline]
    pub fn rule_of(&self, form: &Form) -> &'static Rule {
        &self.rules[usize::from(form.rule)]
    }

    pub fn checks_of(&self, form: &Form) -> impl Iterator<Item = &'static Check> + use<> {
        let checks = self.checks;
        form.checks.iter().map(move |&index| &checks[usize::from(index)])
    }
}

#[derive(Debug)]
pub struct Rule {
    pub name: &'static str,
    pub file: &'static str,
    pub line: u32,
    pub steps: &'static [Step],
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} ({}:{})", self.name, self.file, self.line)
    }
}

/// A rule's pattern with one choice of opcodes and operand orders.
#[derive(Debug)]
pub struct Form {
    pub rule: u16,
    pub root: Opcode,
    /// Indices into [`Table::checks`]. Each may assume that those before it hold.
    pub checks: &'static [u16],
    /// The first values that the rule's steps can name.
    pub bindings: &'static [Binding],
}

/// Values that a pattern hands to its rule's steps.
#[derive(Clone, Copy, Debug)]
pub enum Binding {
    Operand(Path),
    /// The bits of a constant, as an immediate.
    Constant(Path),
    /// All that a matcher gives.
    Outputs {
        matcher: u16,
        of: Path,
        count: u8,
    },
    /// The root's memory operand.
    Memory,
}

/// The way from the root to an operand, or to the instruction that defines it. Each hexadecimal
/// digit, from the low end, is an operand's index plus one; zero is the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Path(pub u32);

/// Where a guard's argument comes from.
#[derive(Clone, Copy, Debug)]
pub enum Place {
    Operand(Path),
    /// The bits of a constant, as an immediate.
    Constant(Path),
    Imm(i64),
    Output {
        matcher: u16,
        of: Path,
        index: u8,
    },
}

/// One test of a pattern.
#[derive(Debug)]
pub struct Check {
    pub probe: Probe,
    pub accepts: &'static [Answer],
    /// What must be so, as a clause.
    pub text: &'static str,
}

/// A question about the root and the instructions under it.
#[derive(Clone, Copy, Debug)]
pub enum Probe {
    Opcode(Path),
    OperandCount(Path),
    ResultType(Path),
    ResultBank(Path),
    OperandType(Path),
    OperandBank(Path),
    Flag(Path, Flags),
    OneUse(Path),
    /// The operand has the type of its origin.
    Uncast(Path),
    IsConstant(Path),
    /// A constant, an immediate or a compare's condition.
    Literal(Path),
    Same(Path, Path),
    MemoryType,
    /// Memory is as wide as the value that is loaded or stored.
    Whole,
    Space,
    AlignedTo(u64),
    Atomic,
    /// A guard or a predicate.
    Guard(u16, &'static [Place]),
    Matcher(u16, Path),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The question does not apply.
    None,
    Bool(bool),
    Number(i64),
    Opcode(Opcode),
    Type(Type),
    Bank(Bank),
    Int(IntPredicate),
    Float(FloatPredicate),
}

/// One instruction or function call of a rule's result. Its results, or the function's one value,
/// are added to the values that later steps can name.
#[derive(Debug)]
pub struct Step {
    pub action: Action,
    /// For each result of an instruction, which of the root's it is, if any.
    pub results: &'static [Option<u8>],
    /// Its constant operands, and placeholders for the others.
    pub operands: &'static [Operand],
    /// The position of each other operand, and the value that fills it.
    pub holes: &'static [(u8, u8)],
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Emit(Opcode),
    Call(u16),
}
