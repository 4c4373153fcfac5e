//! Low-level types: integers, floats that know their format, pointers, and vectors of these.

use crate::limits::{MAX_INT_BITS, MAX_LANES};
use std::fmt;

/// What a scalar, or a vector's element, is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// An integer, with no sign of its own.
    Int,
    /// IEEE binary16, binary32 or binary64.
    Float,
    /// The upper half of an IEEE binary32.
    BFloat,
    /// A pointer into some address space.
    Pointer,
}

/// The type of a value: `i1` to `i1024`, `f16`, `bf16`, `f32`, `f64`, a pointer into an address
/// space, or a vector of 1 to 1024 of one of these.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Type(u32);

// From the low end: 11 bits of element width, 2 of kind, 8 of address space and 11 of lanes.
const KIND_SHIFT: u32 = 11;
const SPACE_SHIFT: u32 = 13;
const LANES_SHIFT: u32 = 21;

impl Type {
    /// A truth value.
    pub const I1: Type = Type::int(1);
    /// An 8-bit integer.
    pub const I8: Type = Type::int(8);
    /// A 16-bit integer.
    pub const I16: Type = Type::int(16);
    /// A 32-bit integer.
    pub const I32: Type = Type::int(32);
    /// A 64-bit integer.
    pub const I64: Type = Type::int(64);
    /// IEEE binary16.
    pub const F16: Type = Type::scalar(Kind::Float, 16);
    /// The upper half of an IEEE binary32.
    pub const BF16: Type = Type::scalar(Kind::BFloat, 16);
    /// IEEE binary32.
    pub const F32: Type = Type::scalar(Kind::Float, 32);
    /// IEEE binary64.
    pub const F64: Type = Type::scalar(Kind::Float, 64);

    const fn scalar(kind: Kind, bits: u32) -> Type {
        Type((kind as u32) << KIND_SHIFT | bits)
    }

    /// The integer of `bits` bits, or `None` outside 1 to 1024.
    pub const fn integer(bits: u32) -> Option<Type> {
        if bits >= 1 && bits <= MAX_INT_BITS { Some(Type::int(bits)) } else { None }
    }

    /// The vector of `lanes` of this scalar, or `None` outside 1 to 1024 or if this is a vector.
    pub const fn vector(self, lanes: u32) -> Option<Type> {
        if lanes >= 1 && lanes <= MAX_LANES && !self.is_vector() {
            Some(self.times(lanes))
        } else {
            None
        }
    }

    /// The width of the whole value.
    #[inline]
    pub const fn bits(self) -> u32 {
        self.element_bits() * self.lanes()
    }

    /// The number of elements; 1 for a scalar.
    #[inline]
    pub const fn lanes(self) -> u32 {
        if self.is_vector() { self.0 >> LANES_SHIFT } else { 1 }
    }

    /// A vector's element; a scalar itself.
    #[inline]
    pub const fn element(self) -> Type {
        Type(self.0 & ((1 << LANES_SHIFT) - 1))
    }

    /// Whether this is a vector, even of one element.
    #[inline]
    pub const fn is_vector(self) -> bool {
        self.0 >> LANES_SHIFT != 0
    }

    /// Whether the element is an integer.
    #[inline]
    pub const fn is_int(self) -> bool {
        matches!(self.kind(), Kind::Int)
    }

    /// Whether the element is a float of any format.
    #[inline]
    pub const fn is_float(self) -> bool {
        matches!(self.kind(), Kind::Float | Kind::BFloat)
    }

    /// Whether the element is a pointer.
    #[inline]
    pub const fn is_pointer(self) -> bool {
        matches!(self.kind(), Kind::Pointer)
    }
}

/// Unchecked constructors and finer queries, for passes and targets.
impl Type {
    /// An integer whose width is known to be below 2048.
    #[inline]
    pub const fn int(bits: u32) -> Type {
        Type::scalar(Kind::Int, bits)
    }

    /// A pointer of `bits` bits into an address space.
    pub const fn pointer(space: u8, bits: u32) -> Type {
        Type(Type::scalar(Kind::Pointer, bits).0 | (space as u32) << SPACE_SHIFT)
    }

    /// The vector of `lanes` of this type's element, where `lanes` is known to be in range.
    #[inline]
    pub const fn times(self, lanes: u32) -> Type {
        Type(self.element().0 | lanes << LANES_SHIFT)
    }

    /// A type of the same shape, with another element.
    #[inline]
    pub const fn with_element(self, element: Type) -> Type {
        Type(self.0 >> LANES_SHIFT << LANES_SHIFT | element.element().0)
    }

    /// A type of the same shape and size, with integer elements.
    #[inline]
    pub const fn as_int(self) -> Type {
        self.with_element(Type::int(self.element_bits()))
    }

    /// The width of an element, or of a scalar.
    #[inline]
    pub const fn element_bits(self) -> u32 {
        self.0 & ((1 << KIND_SHIFT) - 1)
    }

    /// The bytes that a store writes.
    #[inline]
    pub const fn bytes(self) -> u32 {
        self.bits().div_ceil(8)
    }

    /// The element's kind.
    #[inline]
    pub const fn kind(self) -> Kind {
        match (self.0 >> KIND_SHIFT) & 3 {
            0 => Kind::Int,
            1 => Kind::Float,
            2 => Kind::BFloat,
            _ => Kind::Pointer,
        }
    }

    /// A pointer's address space.
    #[inline]
    pub const fn space(self) -> u8 {
        (self.0 >> SPACE_SHIFT) as u8
    }

    /// A number that identifies the type, for hashing and `match`.
    #[inline]
    pub const fn code(self) -> u32 {
        self.0
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_vector() {
            return write!(f, "<{} x {}>", self.lanes(), self.element());
        }
        match self.kind() {
            Kind::Int => write!(f, "i{}", self.bits()),
            Kind::Float => write!(f, "f{}", self.bits()),
            Kind::BFloat => write!(f, "bf{}", self.bits()),
            Kind::Pointer => write!(f, "p{}", self.space()),
        }
    }
}

impl fmt::Debug for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
