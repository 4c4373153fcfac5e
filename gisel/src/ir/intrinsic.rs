//! The names and signatures of LLVM's intrinsics.

use super::{Opcode, Type};

/// One of a target's intrinsics, and the operation that a call to it becomes.
#[derive(Clone, Copy, Debug)]
pub struct Intrinsic {
    /// As LLVM spells it, without type suffixes.
    pub name: &'static str,
    /// The members of a struct count one by one.
    pub results: &'static [IntrinsicType],
    /// What a call must give.
    pub params: &'static [IntrinsicType],
    /// The arguments are its operands.
    pub opcode: Opcode,
    /// If it shares the opcode with others, the number that goes before its arguments.
    pub member: Option<u16>,
}

/// What a result or an argument of an intrinsic must be.
///
/// An overloaded type has a number below [`IntrinsicType::MAX_OVERLOADS`]. Within one call, a
/// number is one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntrinsicType {
    /// A value of this type.
    Is(Type),
    /// A constant of this type, which LLVM marks `immarg`.
    Imm(Type),
    /// An integer or a vector of them.
    Int(u8),
    /// A float or a vector of them.
    Float(u8),
    /// A pointer into any address space.
    Pointer(u8),
    /// Any type.
    Any(u8),
    /// Any further arguments.
    Rest,
}

impl IntrinsicType {
    /// How many overloaded types a signature can tell apart.
    pub const MAX_OVERLOADS: usize = 9;

    /// Its number, if it is overloaded.
    pub fn overload(self) -> Option<usize> {
        match self {
            Self::Int(it) | Self::Float(it) | Self::Pointer(it) | Self::Any(it) => Some(it.into()),
            Self::Is(_) | Self::Imm(_) | Self::Rest => None,
        }
    }
}
