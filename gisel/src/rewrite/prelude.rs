//! The names that the Rust of any set of rules may use.

pub use super::hooks::*;
pub use super::{Emit, Fold, Op, Results, decode};
pub use crate::ir::op::*;
pub use crate::ir::{Flags, FloatPredicate, IntPredicate, Operand, Reg, Type, low_mask};
