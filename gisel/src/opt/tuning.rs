//! What the optimiser asks of a target.

use super::Builder;
use crate::ir::{Opcode, Reg};
use crate::rewrite::{Known, Op};
use std::ops::Range;

/// A target's answers for one function. Each default is right for any machine.
pub trait Tuning {
    /// The known bits of one of the target's own opcodes that has no operands, such as a thread id.
    fn known_input(&self, op: &Op<'_>) -> Known {
        Known::nothing(op.ty)
    }

    /// Whether one of its opcodes gives its first operand as some active lane has it.
    fn copies_a_lane(&self, _opcode: Opcode) -> bool {
        false
    }

    /// A cheaper form of a `G_FDIV`, `G_FEXP2`, `G_FLOG2` or `G_SELECT` of floats.
    fn float_idiom(&self, _b: &mut Builder<'_>, _op: &Op<'_>) -> Option<Reg> {
        None
    }

    /// The immediate offsets that loads and stores in an address space can encode. Accesses with
    /// larger offsets are given a shared base near them. An empty range turns that off.
    fn immediate_offsets(&self, _space: u8) -> Range<i64> {
        0..0
    }

    /// Whether an access can add one word from each lane to a base that all lanes share, and
    /// the function's arguments are shared so.
    fn has_scalar_base(&self, _space: u8) -> bool {
        false
    }

    /// Whether loads from an address space are so quick that they are best issued next to their use.
    fn has_low_latency(&self, _space: u8) -> bool {
        false
    }

    /// How many words the function can keep in registers without spilling.
    fn registers(&self) -> u32 {
        32
    }
}

/// The [`Tuning`] that keeps every default.
#[derive(Clone, Copy, Debug, Default)]
pub struct DefaultTuning;

impl Tuning for DefaultTuning {}
