//! Terms of up to 128 bits. A truth value has one bit, and a float is its bits.
//!
//! Each thread has a pool in which equal terms are one, so two sides of a rule that compute the same
//! thing in the same way need no solver.

use super::simplify::simplify;
use gisel::Type;
use gisel::ir::Opcode;
use std::cell::RefCell;
use std::collections::HashMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Term(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Rounding {
    Down,
    Up,
    ToZero,
    ToEven,
    Away,
}

/// A generic opcode that the solver knows only to give equal results for equal operands. Its value
/// for given operands is what the interpreter says.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Function {
    pub opcode: Opcode,
    pub processor: &'static str,
    pub results: Vec<Type>,
    /// `None` for an immediate.
    pub operands: Vec<Option<Type>>,
    /// Which of the results this is.
    pub index: usize,
    /// It gives the mask of that result's undefined bits.
    pub is_undefined_bits: bool,
}

/// The operations are those of SMT-LIB. Floats round to even, and give one NaN.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    Constant(u128),
    Variable(String),
    Not,
    And,
    Or,
    Xor,
    Add,
    Sub,
    Mul,
    Udiv,
    Urem,
    Shl,
    Lshr,
    Ashr,
    /// From this bit up.
    Extract(u32),
    /// The low part, then the high one.
    Concat,
    SignExtend,
    Equal,
    Below,
    Less,
    Select,
    FloatAdd(Type),
    FloatMul(Type),
    FloatDiv(Type),
    Fma(Type),
    Sqrt(Type),
    Round(Type, Rounding),
    /// Times two to a signed power of 14 bits.
    Scale(Type),
    /// From the first type to the second.
    Convert(Type, Type),
    FromInt(Type, bool),
    /// The first operand, or for a NaN the quiet one with the other bits of the second.
    Payload(Type),
    Apply(Box<Function>),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Node {
    pub op: Op,
    pub width: u32,
    pub args: Vec<Term>,
}

#[derive(Default)]
struct Pool {
    /// Each with a hash that does not depend on the order in which terms were made.
    nodes: Vec<(Node, u64)>,
    known: HashMap<Node, Term>,
    unnamed: u32,
}

thread_local! {
    static POOL: RefCell<Pool> = RefCell::default();
}

pub fn low_bits(width: u32) -> u128 {
    u128::MAX.checked_shr(128 - width).unwrap_or(0)
}

impl Term {
    /// Forgets all terms of this thread.
    pub fn start_afresh() {
        POOL.take();
    }

    /// The node just as it is.
    pub(super) fn intern(node: Node) -> Term {
        assert!((1..=128).contains(&node.width), "{:?} has {} bits", node.op, node.width);
        POOL.with_borrow_mut(|pool| {
            if let Some(&term) = pool.known.get(&node) {
                return term;
            }
            let mut hasher = DefaultHasher::new();
            (&node.op, node.width).hash(&mut hasher);
            node.args.iter().for_each(|arg| pool.nodes[arg.0 as usize].1.hash(&mut hasher));
            let term = Term(pool.nodes.len() as u32);
            pool.nodes.push((node.clone(), hasher.finish()));
            pool.known.insert(node, term);
            term
        })
    }

    pub fn new(op: Op, width: u32, args: &[Term]) -> Term {
        simplify(Node { op, width, args: args.to_vec() })
    }

    pub(super) fn node(self) -> Node {
        POOL.with_borrow(|pool| pool.nodes[self.0 as usize].0.clone())
    }

    /// A hash that is the same in every pool.
    pub fn rank(self) -> u64 {
        POOL.with_borrow(|pool| pool.nodes[self.0 as usize].1)
    }

    pub fn op(self) -> Op {
        self.node().op
    }

    pub fn width(self) -> u32 {
        POOL.with_borrow(|pool| pool.nodes[self.0 as usize].0.width)
    }

    pub fn value(self) -> Option<u128> {
        POOL.with_borrow(|pool| match pool.nodes[self.0 as usize].0.op {
            Op::Constant(value) => Some(value),
            _ => None,
        })
    }

    /// All terms in `roots`, each after its operands.
    pub fn within(roots: &[Term]) -> Vec<Term> {
        let (mut order, mut seen) = (Vec::new(), std::collections::HashSet::new());
        let mut stack: Vec<_> = roots.iter().map(|&root| (root, false)).collect();
        while let Some((term, is_ready)) = stack.pop() {
            if is_ready {
                order.push(term);
            } else if seen.insert(term) {
                stack.push((term, true));
                stack.extend(term.node().args.into_iter().map(|arg| (arg, false)));
            }
        }
        order
    }

    /// The term with each part replaced by what `replace` makes of it, from the leaves up.
    pub fn rebuilt(self, mut replace: impl FnMut(Term) -> Term) -> Term {
        let mut new = HashMap::<Term, Term>::new();
        for term in Term::within(&[self]) {
            let Node { op, width, args } = term.node();
            let changed: Vec<Term> = args.iter().map(|arg| new[arg]).collect();
            let whole = if changed == args { term } else { Term::new(op, width, &changed) };
            new.insert(term, replace(whole));
        }
        new[&self]
    }

    pub fn constant(width: u32, value: u128) -> Term {
        Term::intern(Node { op: Op::Constant(value & low_bits(width)), width, args: Vec::new() })
    }

    pub fn truth(holds: bool) -> Term {
        Term::constant(1, holds.into())
    }

    /// A constant of this term's width.
    pub fn number(self, value: i128) -> Term {
        Term::constant(self.width(), value as u128)
    }

    pub fn variable(name: impl Into<String>, width: u32) -> Term {
        Term::intern(Node { op: Op::Variable(name.into()), width, args: Vec::new() })
    }

    /// A variable that is no other.
    pub fn fresh(width: u32) -> Term {
        let number = POOL.with_borrow_mut(|pool| {
            pool.unnamed += 1;
            pool.unnamed
        });
        Term::variable(format!("?{number}"), width)
    }

    fn binary(self, op: Op, other: Term, width: u32) -> Term {
        assert_eq!(self.width(), other.width(), "the operands of {op:?}");
        Term::new(op, width, &[self, other])
    }

    pub fn udiv(self, other: Term) -> Term {
        self.binary(Op::Udiv, other, self.width())
    }

    pub fn urem(self, other: Term) -> Term {
        self.binary(Op::Urem, other, self.width())
    }

    /// The amount may have any width.
    pub fn shifted(self, op: Op, amount: Term) -> Term {
        let width = self.width();
        let amount = match amount.width() > width {
            true => {
                amount.below(amount.number(width.into())).select(amount.low(width), !self.number(0))
            }
            false => amount.resize(width),
        };
        self.binary(op, amount, width)
    }

    pub fn shift_left(self, amount: Term) -> Term {
        self.shifted(Op::Shl, amount)
    }

    pub fn shift_right(self, amount: Term, signed: bool) -> Term {
        self.shifted(if signed { Op::Ashr } else { Op::Lshr }, amount)
    }

    pub fn field(self, low: u32, width: u32) -> Term {
        assert!(low + width <= self.width(), "bits {low} and {width} more, of {}", self.width());
        Term::new(Op::Extract(low), width, &[self])
    }

    pub fn low(self, width: u32) -> Term {
        self.field(0, width)
    }

    pub fn bit(self, position: u32) -> Term {
        self.field(position, 1)
    }

    pub fn sign(self) -> Term {
        self.bit(self.width() - 1)
    }

    /// These bits, with those of `high` above them.
    pub fn under(self, high: Term) -> Term {
        Term::new(Op::Concat, self.width() + high.width(), &[self, high])
    }

    /// The parts end to end, the first lowest.
    pub fn join(parts: impl IntoIterator<Item = Term>) -> Term {
        parts.into_iter().reduce(Term::under).expect("a part")
    }

    pub fn parts(self, width: u32) -> impl DoubleEndedIterator<Item = Term> {
        (0..self.width() / width).map(move |index| self.field(index * width, width))
    }

    /// Truncates or extends.
    pub fn extend(self, width: u32, signed: bool) -> Term {
        match width.saturating_sub(self.width()) {
            0 => self.low(width),
            _ if signed => Term::new(Op::SignExtend, width, &[self]),
            more => self.under(Term::constant(more, 0)),
        }
    }

    pub fn resize(self, width: u32) -> Term {
        self.extend(width, false)
    }

    /// Truncates, or extends with any bits.
    pub fn padded(self, width: u32) -> Term {
        match width.saturating_sub(self.width()) {
            0 => self.low(width),
            more => self.under(Term::fresh(more)),
        }
    }

    pub fn equals(self, other: Term) -> Term {
        self.binary(Op::Equal, other, 1)
    }

    pub fn is(self, value: i128) -> Term {
        self.equals(self.number(value))
    }

    pub fn below(self, other: Term) -> Term {
        self.binary(Op::Below, other, 1)
    }

    pub fn less(self, other: Term, signed: bool) -> Term {
        self.binary(if signed { Op::Less } else { Op::Below }, other, 1)
    }

    /// As a signed number.
    pub fn is_between(self, least: i128, most: i128) -> Term {
        !self.less(self.number(least), true) & !self.number(most).less(self, true)
    }

    pub fn select(self, yes: Term, no: Term) -> Term {
        assert_eq!((self.width(), yes.width()), (1, no.width()), "the operands of a select");
        Term::new(Op::Select, yes.width(), &[self, yes, no])
    }

    pub fn any(truths: impl IntoIterator<Item = Term>) -> Term {
        truths.into_iter().fold(Term::truth(false), |any, it| any | it)
    }

    pub fn all(truths: impl IntoIterator<Item = Term>) -> Term {
        truths.into_iter().fold(Term::truth(true), |all, it| all & it)
    }
}

macro_rules! operators {
    ($($trait:ident $method:ident $op:ident,)*) => {$(
        impl ops::$trait for Term {
            type Output = Term;
            fn $method(self, other: Term) -> Term {
                self.binary(Op::$op, other, self.width())
            }
        }
    )*};
}

operators!(BitAnd bitand And, BitOr bitor Or, BitXor bitxor Xor, Add add Add, Sub sub Sub, Mul mul Mul,);

impl ops::Not for Term {
    type Output = Term;
    fn not(self) -> Term {
        Term::new(Op::Not, self.width(), &[self])
    }
}

impl ops::Neg for Term {
    type Output = Term;
    fn neg(self) -> Term {
        self.number(0) - self
    }
}
