//! Views of values, operands and memory accesses.

use super::{Block, Function, Instruction};
use crate::ir::{self, Entity, MemFlags, MemOperand, Reg};
use crate::{FloatPredicate, IntPredicate, Ordering, Type};
use std::ops::Range;

/// The kind of register that holds a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Bank {
    /// One value for all lanes, such as an SGPR. So are the integers of a machine without lanes.
    Scalar,
    /// A value for each lane, such as a VGPR.
    Vector,
    /// A bit for each lane.
    Mask,
    /// A float, on a machine that keeps those in registers of their own.
    Float,
}

/// A virtual register, which one instruction defines.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Value<'a> {
    pub(super) function: Function<'a>,
    pub(super) reg: Reg,
    /// These three are here because the function lacks the values that an editor has made.
    pub(super) ty: Type,
    pub(super) bank: Option<ir::Bank>,
    pub(super) class: Option<ir::RegClass>,
}

impl<'a> Value<'a> {
    fn of(function: Function<'a>, reg: Reg) -> Value<'a> {
        let body = function.body();
        Value { function, reg, ty: body.ty(reg), bank: body.bank(reg), class: body.class(reg) }
    }

    fn is_new(self) -> bool {
        self.reg.index() >= self.function.body().reg_count()
    }

    /// A number that no other value of the function has. Any pass may change it.
    pub fn number(self) -> usize {
        self.reg.index()
    }

    /// Its type. In selected code, go by [`Value::class`] instead.
    pub fn ty(self) -> Type {
        self.ty
    }

    /// Its bank, from RegBankSelect on.
    pub fn bank(self) -> Option<Bank> {
        self.bank.map(|bank| match bank {
            ir::Bank::Scalar => Bank::Scalar,
            ir::Bank::Vector => Bank::Vector,
            ir::Bank::Mask => Bank::Mask,
            ir::Bank::Float => Bank::Float,
        })
    }

    /// The name of its register class, in selected code.
    pub fn class(self) -> Option<&'static str> {
        self.class.map(self.function.body().dialect.names.class)
    }

    /// The instruction that defines it, unless the running pass has made it.
    pub fn definition(self) -> Option<Instruction<'a>> {
        let Value { function, reg, .. } = self;
        (!self.is_new()).then(|| Instruction { function, id: function.body().def(reg) })
    }

    /// Its bits, zero-extended, if its [`Value::definition`] is a `G_CONSTANT` or `G_FCONSTANT` of at
    /// most 64 bits.
    pub fn constant(self) -> Option<u64> {
        if self.is_new() { None } else { self.function.body().constant(self.reg) }
    }
}

/// Anything that an instruction names. Each accessor gives `None` for the other kinds.
#[derive(Clone, Copy, Debug)]
pub struct Operand<'a> {
    pub(super) data: ir::Operand,
    /// `None` for a number or a condition that a pass has made.
    pub(super) function: Option<Function<'a>>,
    value: Option<Value<'a>>,
    name: Option<&'static str>,
}

impl<'a> Operand<'a> {
    pub(super) fn of(
        function: Function<'a>,
        data: ir::Operand,
        name: Option<&'static str>,
    ) -> Self {
        let value = data.as_reg().map(|reg| Value::of(function, reg));
        Operand { data, function: Some(function), value, name }
    }

    fn plain(data: impl Into<ir::Operand>) -> Self {
        Operand { data: data.into(), function: None, value: None, name: None }
    }

    /// Its role in a machine instruction, such as `src0` or `offset`.
    pub fn name(self) -> Option<&'static str> {
        self.name
    }

    /// The value that it reads or writes, whole or in part.
    pub fn value(self) -> Option<Value<'a>> {
        self.value
    }

    /// In selected code, the 32-bit words that it reads of a wider value, or the words of the result
    /// that `REG_SEQUENCE` fills with the operand before it.
    pub fn words(self) -> Option<Range<u32>> {
        let (ir::Operand::Part(_, part) | ir::Operand::SubReg(part)) = self.data else {
            return None;
        };
        Some(part.first.into()..u32::from(part.first) + u32::from(part.words))
    }

    /// An immediate.
    pub fn immediate(self) -> Option<i64> {
        self.data.as_imm()
    }

    /// The name of a machine register, without MIR's `$`.
    pub fn register(self) -> Option<String> {
        let ir::Operand::Phys(register) = self.data else { return None };
        let mut name = String::new();
        (self.function?.body().dialect.names.register)(register, &mut name);
        Some(name)
    }

    /// A branch's target, or a phi's predecessor.
    pub fn block(self) -> Option<Block<'a>> {
        Some(Block { function: self.function?, id: self.data.as_block()? })
    }

    /// The condition of a `G_ICMP`.
    pub fn int_predicate(self) -> Option<IntPredicate> {
        if let ir::Operand::IntPredicate(it) = self.data { Some(it) } else { None }
    }

    /// The condition of a `G_FCMP`.
    pub fn float_predicate(self) -> Option<FloatPredicate> {
        if let ir::Operand::FloatPredicate(it) = self.data { Some(it) } else { None }
    }

    /// A memory operand.
    pub fn memory(self) -> Option<MemoryAccess> {
        self.data.as_mem().map(MemoryAccess)
    }

    /// The name of a global variable or a function.
    pub fn symbol(self) -> Option<&'a str> {
        let module = self.function?.module;
        match self.data {
            ir::Operand::Global(global) | ir::Operand::Relocated { global, .. } => {
                Some(&module.globals.get(global)?.name)
            }
            ir::Operand::Function(function) | ir::Operand::RelocatedFunction { function, .. } => {
                Some(&module.functions.get(function)?.name)
            }
            _ => None,
        }
    }

    /// The number of a stack slot.
    pub fn stack_slot(self) -> Option<usize> {
        if let ir::Operand::Slot(slot) = self.data { Some(slot.index()) } else { None }
    }
}

impl<'a> From<Value<'a>> for Operand<'a> {
    fn from(value: Value<'a>) -> Self {
        Operand { function: Some(value.function), value: Some(value), ..Operand::plain(value.reg) }
    }
}

impl<'a> From<Block<'a>> for Operand<'a> {
    fn from(block: Block<'a>) -> Self {
        Operand::of(block.function, block.id.into(), None)
    }
}

impl From<i64> for Operand<'_> {
    fn from(immediate: i64) -> Self {
        Operand::plain(immediate)
    }
}

impl From<IntPredicate> for Operand<'_> {
    fn from(condition: IntPredicate) -> Self {
        Operand::plain(condition)
    }
}

impl From<FloatPredicate> for Operand<'_> {
    fn from(condition: FloatPredicate) -> Self {
        Operand::plain(condition)
    }
}

/// What an instruction does to memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct MemoryAccess(pub(super) MemOperand);

impl MemoryAccess {
    /// How many bytes it touches, in each lane.
    pub fn bytes(self) -> u32 {
        self.0.ty.bytes()
    }

    /// The number of the address space.
    pub fn space(self) -> u32 {
        self.0.space.into()
    }

    /// What the address is known to be a multiple of.
    pub fn align(self) -> u64 {
        self.0.align.bytes()
    }

    /// Whether it reads. An atomic update both reads and writes.
    pub fn is_load(self) -> bool {
        self.0.flags.contains(MemFlags::LOAD)
    }

    /// Whether it writes.
    pub fn is_store(self) -> bool {
        self.0.flags.contains(MemFlags::STORE)
    }

    /// Whether it is volatile.
    pub fn is_volatile(self) -> bool {
        self.0.flags.contains(MemFlags::VOLATILE)
    }

    /// How it orders other accesses.
    pub fn ordering(self) -> Ordering {
        self.0.ordering
    }
}
