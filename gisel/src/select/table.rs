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
    /// The instructions that the forms emit.
    pub opcodes: &'static [Opcode],
    /// Each distinct check.
    pub checks: &'static [Check],
    /// Indices into `checks`.
    pub check_numbers: &'static [u16],
    /// The arguments of guards and queries.
    pub places: &'static [Place],
    /// What the checks accept.
    pub answers: &'static [Answer],
    /// Names, files and the checks' clauses.
    pub text: &'static str,
}

/// The start and the end of a list in one of a table's pools.
#[derive(Clone, Copy, Debug)]
pub struct Span(pub u32, pub u32);

impl Span {
    /// The list.
    #[inline]
    pub(super) fn of<T>(self, pool: &[T]) -> &[T] {
        &pool[self.0 as usize..self.1 as usize]
    }

    /// The text.
    pub(super) fn of_text(self, text: &str) -> &str {
        &text[self.0 as usize..self.1 as usize]
    }
}

impl Table {
    /// The rule that a form comes from.
    pub(super) fn rule_of(&self, form: &Form) -> &Rule {
        &self.rules[usize::from(form.rule)]
    }

    /// A form's checks, in order.
    pub(super) fn checks_of(&self, form: &Form) -> impl ExactSizeIterator<Item = &Check> {
        form.checks.of(self.check_numbers).iter().map(|&index| &self.checks[usize::from(index)])
    }

    /// The rules that have these names, files and lines.
    pub fn rules_at(&self, sites: &[(Span, Span, u32)]) -> Vec<Rule> {
        let text = |span: Span| span.of_text(self.text);
        let rule = |&(name, file, line)| Rule { name: text(name), file: text(file), line };
        sites.iter().map(rule).collect()
    }
}

/// Where a rule is written.
#[derive(Debug)]
pub struct Rule {
    /// As it is written.
    pub name: &'static str,
    /// The file that it is in.
    pub file: &'static str,
    /// Its first line.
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
    /// An index into [`Table::rules`].
    pub rule: u16,
    /// The opcode that it matches.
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
    /// An operand as it is.
    Operand(Path),
    /// The bits of a constant, as an immediate.
    Constant(Path),
    /// A number that the rule gives.
    Imm(i64),
    /// A value that a matcher binds.
    Output {
        /// The matcher's number.
        matcher: u16,
        /// What it is given.
        of: Path,
        /// Which of its outputs.
        index: u8,
    },
}

/// One test of a pattern.
#[derive(Debug)]
pub struct Check {
    /// What it asks.
    pub probe: Probe,
    /// Of [`Table::answers`].
    pub accepts: Span,
    /// What must be so, as a clause.
    pub text: Span,
}

/// A question about the root and the instructions under it.
#[derive(Clone, Copy, Debug)]
pub enum Probe {
    /// The opcode of a definition.
    Opcode(Path),
    /// How many operands an instruction has.
    OperandCount(Path),
    /// The type of an instruction's first result.
    ResultType(Path),
    /// The bank of that result.
    ResultBank(Path),
    /// The type of an operand.
    OperandType(Path),
    /// The bank of an operand.
    OperandBank(Path),
    /// An instruction has this flag.
    Flag(Path, Flags),
    /// Nothing else uses an instruction's result.
    OneUse(Path),
    /// The operand has the type of its origin.
    Uncast(Path),
    /// The operand is a constant or an immediate.
    IsConstant(Path),
    /// A constant, an immediate or a compare's condition.
    Literal(Path),
    /// Two operands are one value.
    Same(Path, Path),
    /// The type that the root accesses.
    MemoryType,
    /// Memory is as wide as the value that is loaded or stored.
    Whole,
    /// The address space of the access.
    Space,
    /// The access has at least this alignment.
    AlignedTo(u64),
    /// The access is atomic.
    Atomic,
    /// A guard or a predicate, with its [`Table::places`].
    Guard(u16, Span),
    /// A query, likewise.
    Query(u16, Span),
    /// A matcher accepts the operand.
    Matcher(u16, Path),
}

/// What a [`Probe`] finds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Answer {
    /// The question does not apply.
    None,
    /// Yes or no.
    Bool(bool),
    /// A count, a constant or an address space.
    Number(i64),
    /// An opcode.
    Opcode(Opcode),
    /// A type.
    Type(Type),
    /// A bank.
    Bank(Bank),
    /// The condition of an integer compare.
    Int(IntPredicate),
    /// The condition of a float compare.
    Float(FloatPredicate),
}
