//! The sizes past which input is refused. Together they keep any compile within 2 GB.

use crate::{Error, Loc, Result};

/// Bytes of input of any kind. MIR is several times as long as the LLVM IR that it came from.
pub const MAX_INPUT_BYTES: usize = 256 << 20;
/// Bytes of LLVM IR.
pub const MAX_IR_BYTES: usize = 64 << 20;
/// Depth of nested types and constants.
pub const MAX_NESTING: usize = 64;
/// Bits in an integer type.
pub const MAX_INT_BITS: u32 = 1024;
/// Elements in a vector type.
pub const MAX_LANES: u32 = 1024;
/// Scalars and vectors in an aggregate that is used as a value.
pub const MAX_AGGREGATE_PARTS: usize = 4096;
/// Functions and global variables in a module.
pub const MAX_SYMBOLS: usize = 200_000;
/// Bytes in one global variable or stack slot.
pub const MAX_OBJECT_BYTES: u64 = 1 << 30;
/// Bytes of a module's initial values, which the output must spell out.
pub const MAX_DATA_BYTES: u64 = 64 << 20;
/// What a module may weigh, in operations on words, with its calls inlined.
pub const MAX_WEIGHT: usize = 3_500_000;
/// Instructions that the selector may leave in a module, and that a function may have in the end.
pub const MAX_SELECTED: usize = 4_000_000;
/// Instructions that the passes may make for one function, with those that they have replaced.
pub const MAX_INSTRUCTIONS: usize = 10_000_000;
/// Their operands.
pub const MAX_OPERANDS: usize = 42_000_000;

/// After a phase on a function of so many instructions, the passes free their memory.
pub const HUGE: usize = 1 << 18;

/// Operands, or words that are only rearranged, that weigh as much as an operation.
pub const MOVES_PER_OPERATION: usize = 16;

/// Fails if `weight` is past [`MAX_WEIGHT`].
#[inline]
pub fn check_weight(weight: usize, loc: Loc) -> Result<()> {
    if weight <= MAX_WEIGHT { Ok(()) } else { Err(too_heavy(loc)) }
}

#[cold]
fn too_heavy(loc: Loc) -> Error {
    let limit = format!("the limit of {MAX_WEIGHT} operations on 32-bit words");
    Error::limit(loc, format!("with calls inlined and wide types split, the module passes {limit}"))
}

/// The error for a function past [`MAX_INSTRUCTIONS`] or [`MAX_OPERANDS`].
#[cold]
pub(crate) fn too_large(loc: Loc) -> Error {
    let limits = format!("{MAX_INSTRUCTIONS} instructions or {MAX_OPERANDS} operands");
    Error::limit(loc, format!("the function grows past the limit of {limits}"))
}
