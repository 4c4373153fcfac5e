//! Declarative legality: for each opcode, an ordered list of conditions on types, and actions.

use crate::ir::{Body, Dialect, Kind, MemOperand, Opcode, OpcodeInfo, Shape, Type, op};
use crate::rewrite::Op;
use std::sync::Arc;

/// The types and the memory access that decide what becomes of an operation.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Query {
    /// The result's, or for a test the first operand's.
    pub ty: Type,
    /// The last register operand's: a conversion's source, a shift's amount.
    pub other: Type,
    /// What a load, a store or an atomic operation accesses: its size, alignment, address space and
    /// ordering.
    pub access: Option<MemOperand>,
}

impl Query {
    /// An operation whose operands and result all have this type.
    pub fn on(ty: Type) -> Query {
        Query { ty, other: ty, access: None }
    }

    #[inline]
    pub(super) fn of(body: &Body, info: &OpcodeInfo, op: &Op<'_>) -> Query {
        let mut types =
            op.uses.iter().filter_map(|operand| operand.as_reg()).map(|reg| body.ty(reg));
        let is_test = op.ty.element() == Type::I1 && matches!(info.defs, [Shape::B]);
        let ty = if is_test { types.clone().next().unwrap_or(op.ty) } else { op.ty };
        let access = op.uses.last().and_then(|operand| operand.as_mem());
        Query { ty, other: types.next_back().unwrap_or(op.ty), access }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Action {
    Legal,
    /// Fewer or more elements: a vector becomes whole words of lanes, which are legal.
    Pack,
    /// Fewer elements, down to one.
    Scalarize,
    /// The same operation on the bare words that hold the value.
    Bitcast,
    Widen,
    Narrow,
    /// As `Narrow`, but only where known bits leave one word of work.
    NarrowIfCheap,
    Lower,
    Custom,
}

impl Action {
    pub(super) fn description(self) -> &'static str {
        match self {
            Action::Legal => "legal",
            Action::Pack => "split into packed words",
            Action::Scalarize => "split into elements",
            Action::Bitcast => "bitcast to words",
            Action::Widen => "widened",
            Action::Narrow => "narrowed to words",
            Action::NarrowIfCheap => "narrowed, by its known bits",
            Action::Lower => "lowered",
            Action::Custom => "lowered by the target",
        }
    }
}

#[derive(Clone)]
pub(super) struct Rule {
    pub applies: Arc<dyn Fn(&Query) -> bool + Send + Sync>,
    pub action: Action,
}

/// What a target can execute, and how to get there from what it cannot.
///
/// Constants, phis, integer resizing, bitcasts, vector construction, loads and stores need no
/// rules: they only move the parts of values. A rule for one of them comes first.
pub struct Rules {
    /// For each [`Kind`], a bit for each width, from 1, of the scalars that one register holds.
    register_widths: [u64; 4],
    pub(super) word: Type,
    by_opcode: Vec<Vec<Rule>>,
}

impl Rules {
    /// Only the rules that hand arguments and results to the target's calling convention.
    pub fn new(dialect: &Dialect) -> Rules {
        let mut register_widths = [0; 4];
        register_widths[Kind::Pointer as usize] = u64::MAX;
        for ty in dialect.register_types {
            register_widths[ty.kind() as usize] |= 1 << (ty.bits() - 1);
        }
        let mut rules = Rules { register_widths, word: dialect.word, by_opcode: Vec::new() };
        rules.for_opcodes(&[op::G_ARGUMENT, op::G_RETURN]).custom();
        rules.for_opcodes(&[op::G_ARGUMENT_WORD]).legal();
        rules
    }

    /// Adds rules to each of `opcodes`, after those that it has.
    pub fn for_opcodes<'a>(&'a mut self, opcodes: &'a [Opcode]) -> RuleList<'a> {
        RuleList { rules: self, opcodes, takes_next: true }
    }

    /// Whether one register holds a value of this type.
    #[inline]
    pub fn is_register(&self, ty: Type) -> bool {
        let place = ty.element_bits().wrapping_sub(1);
        !ty.is_vector() && place < 64 && self.register_widths[ty.kind() as usize] >> place & 1 != 0
    }

    #[inline]
    pub(super) fn of(&self, opcode: Opcode) -> &[Rule] {
        self.by_opcode.get(usize::from(opcode.0)).map_or(&[], Vec::as_slice)
    }

    /// Whether an operation on these types can stand in legalized code.
    pub fn is_legal(&self, opcode: Opcode, query: Query) -> bool {
        self.of(opcode).iter().any(|rule| match rule.action {
            Action::Legal => (rule.applies)(&query),
            Action::Pack => (rule.applies)(&query) && query.ty.bits() == self.word.bits(),
            _ => false,
        })
    }
}

/// Appends rules to a set of opcodes. The first rule that applies decides.
pub struct RuleList<'a> {
    rules: &'a mut Rules,
    opcodes: &'a [Opcode],
    takes_next: bool,
}

impl RuleList<'_> {
    /// Leaves out the next rule unless the processor has something.
    pub fn when(self, has_it: bool) -> Self {
        RuleList { takes_next: has_it, ..self }
    }

    fn add(self, action: Action, applies: impl Fn(Query) -> bool + Send + Sync + 'static) -> Self {
        if !self.takes_next {
            return self.when(true);
        }
        let rule = Rule { applies: Arc::new(move |query| applies(*query)), action };
        for opcode in self.opcodes {
            let (lists, index) = (&mut self.rules.by_opcode, usize::from(opcode.0));
            lists.resize_with(lists.len().max(index + 1), Vec::new);
            lists[index].push(rule.clone());
        }
        self
    }

    /// It stays as it is, for the selection rules.
    pub fn legal(self) -> Self {
        self.legal_if(|_| true)
    }

    /// Legal where the condition holds.
    pub fn legal_if(self, applies: impl Fn(Query) -> bool + Send + Sync + 'static) -> Self {
        self.add(Action::Legal, applies)
    }

    /// Legal where [`Query::ty`] is one of these.
    pub fn legal_for(self, types: &'static [Type]) -> Self {
        self.legal_if(|query| types.contains(&query.ty))
    }

    /// Legal for these pairs of [`Query::ty`] and [`Query::other`].
    pub fn legal_for_pairs(self, pairs: &'static [(Type, Type)]) -> Self {
        self.legal_if(|query| pairs.contains(&(query.ty, query.other)))
    }

    /// Vectors of `element` are legal a word at a time.
    pub fn packed_for(self, element: Type) -> Self {
        self.add(Action::Pack, move |Query { ty, other, .. }| {
            ty.element() == element && ty.lanes() > 1 && other == ty
        })
    }

    /// Vectors of bytes and half words are treated as the words that hold them.
    pub fn bitcast_packed(self) -> Self {
        self.add(Action::Bitcast, |query| super::parts::is_packed(query.ty))
    }

    /// Vectors are worked on an element at a time.
    pub fn scalarize(self) -> Self {
        self.add(Action::Scalarize, |query| query.ty.is_vector())
    }

    /// Integers grow to a multiple of the word.
    pub fn widen(self) -> Self {
        let word = self.rules.word.bits();
        self.add(Action::Widen, move |Query { ty, .. }| {
            ty.is_int() && !ty.is_vector() && !ty.bits().is_multiple_of(word)
        })
    }

    /// These floats grow to `f32`.
    pub fn widen_for(self, floats: &'static [Type]) -> Self {
        self.add(Action::Widen, |query| floats.contains(&query.ty))
    }

    /// Integers of several words are worked on a word at a time.
    pub fn narrow(self) -> Self {
        let word = self.rules.word.bits();
        self.add(Action::Narrow, move |Query { ty, .. }| {
            ty.is_int() && !ty.is_vector() && ty.bits() > word && ty.bits().is_multiple_of(word)
        })
    }

    /// An `i64` operation becomes an `i32` one where known bits allow, if words have 32 bits.
    pub fn narrow_if_cheap(self) -> Self {
        let is_pair = self.rules.word == Type::I32;
        self.add(Action::NarrowIfCheap, move |query| is_pair && query.ty == Type::I64)
    }

    /// It is rewritten in simpler generic operations.
    pub fn lower(self) -> Self {
        self.lower_if(|_| true)
    }

    /// Lowered where the condition holds.
    pub fn lower_if(self, applies: impl Fn(Query) -> bool + Send + Sync + 'static) -> Self {
        self.add(Action::Lower, applies)
    }

    /// The target rewrites it, or passes it to the next rule.
    pub fn custom(self) -> Self {
        self.custom_if(|_| true)
    }

    /// Custom where the condition holds.
    pub fn custom_if(self, applies: impl Fn(Query) -> bool + Send + Sync + 'static) -> Self {
        self.add(Action::Custom, applies)
    }

    /// Custom where [`Query::ty`] is one of these.
    pub fn custom_for(self, types: &'static [Type]) -> Self {
        self.custom_if(|query| types.contains(&query.ty))
    }
}
