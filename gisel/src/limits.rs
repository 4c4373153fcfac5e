//! The sizes past which input is refused.

/// Bytes of input text.
pub const MAX_INPUT_BYTES: usize = 256 << 20;
/// Depth of nested types and constants.
pub const MAX_NESTING: usize = 64;
/// Bits in an integer type.
pub const MAX_INT_BITS: u32 = 1024;
/// Elements in a vector type.
pub const MAX_LANES: u32 = 1024;
/// Scalars and vectors in an aggregate that is used as a value.
pub const MAX_AGGREGATE_PARTS: usize = 4096;
/// Bytes in one global variable or stack slot.
pub const MAX_OBJECT_BYTES: u64 = 1 << 30;
/// Instructions in one function, after inlining and after legalization.
pub const MAX_INSTRUCTIONS: usize = 4_000_000;
/// Operands in one function, counted likewise.
pub const MAX_OPERANDS: usize = 16_000_000;
