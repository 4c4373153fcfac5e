//! Compiled rules as data: what each checks and emits.

use crate::ir::{Bank, Flags, FloatPredicate, IntPredicate, Opcode, Type};
use std::fmt;
use std::sync::LazyLock;

/// Rows name their lists by spans of the pools here, since each pointer would cost a relocation.
#[derive(Debug)]
pub struct Table {
    /// Only messages need these.
    pub rules: LazyLock<Vec<Rule>>,
    /// Those of one root opcode are in the order that they are tried.
    pub forms: &'static [Form],
    pub opcodes: &'static [Opcode],
    pub checks: &'static [Check],
    pub check_numbers: &'static [u16],
    pub places: &'static [Place],
    pub answers: &'static [Answer],
    pub text: &'static str,
}

/// The start and the end of a list in one of a table's pools.
#[derive(Clone, Copy, Debug)]
pub struct Span(pub u32, pub u32);

impl Span {
    #[inline]
    pub fn of<T>(self, pool: &[T]) -> &[T] {
        &pool[self.0 as usize..self.1 as usize]
    }

    pub fn of_text(self, text: &str) -> &str {
        &text[self.0 as usize..self.1 as usize]
    }
}

impl Table {
    pub fn rule_of(&self, form: &Form) -> &Rule {
        &self.rules[usize::from(form.rule)]
    }

    pub fn checks_of(&self, form: &Form) -> impl ExactSizeIterator<Item = &Check> {
        form.checks.of(self.check_numbers).iter().map(|&index| &self.checks[usize::from(index)])
    }

    /// The rules that have these names, files and lines.
    pub fn rules_at(&self, sites: &[(Span, Span, u32)]) -> Vec<Rule> {
        let text = |span: Span| span.of_text(self.text);
        let rule = |&(name, file, line)| Rule { name: text(name), file: text(file), line };
        sites.iter().map(rule).collect()
    }
}

#[derive(Debug)]
pub struct Rule {
    pub name: &'static str,
    pub file: &'static str,
    pub line: u32,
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
    /// Of [`Table::check_numbers`]. Each may assume that those before it hold.
    pub checks: Span,
    /// What [`Rules::apply`](super::Rules::apply) does for it.
    pub result: u16,
    /// Those that it emits.
    pub opcodes: Span,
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
    /// Of [`Table::answers`].
    pub accepts: Span,
    /// What must be so, as a clause.
    pub text: Span,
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
    /// A guard or a predicate, with its [`Table::places`].
    Guard(u16, Span),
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
