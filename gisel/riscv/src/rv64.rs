//! RV64IMFD: 64-bit words, and a second bank for floats.

use crate::convention::Convention;
use crate::{hooks, legality};
use gisel::code::Function;
use gisel::target::{Lowering, Operand, Operation, PhysReg, Reg, Rules, Selection, Target, op};
use gisel::{Result, Type};
use registers::*;

include!(concat!(env!("OUT_DIR"), "/rv64.rs"));

/// The target.
#[derive(Clone, Copy, Debug)]
pub struct Rv64;

const LP64D: Convention = Convention {
    xlen: 64,
    integers: [X10, X11, X12, X13, X14, X15, X16, X17],
    floats: Some([
        [F10_F, F11_F, F12_F, F13_F, F14_F, F15_F, F16_F, F17_F],
        [F10_D, F11_D, F12_D, F13_D, F14_D, F15_D, F16_D, F17_D],
    ]),
};

impl Target for Rv64 {
    fn legality(&self, rules: &mut Rules) {
        legality::integers(rules, Type::I64);
        legality::floats(rules);
    }

    fn lower(&self, b: &mut Lowering<'_, '_>, operation: &Operation<'_>) -> Option<Reg> {
        legality::lower(b, operation.opcode(), operation.value(0)?)
    }

    fn argument_registers(&self, function: Function<'_>) -> Result<Vec<PhysReg>> {
        LP64D.arguments(function)
    }

    fn result_registers(&self, function: Function<'_>) -> Result<Vec<PhysReg>> {
        LP64D.results(function)
    }
}

impl Hooks for Rv64 {
    hooks::base!(64);

    fn fits32(&self, _: &Selection, bits: i64) -> bool {
        i32::try_from(bits).is_ok()
    }

    /// Rounded up where the low half is negative.
    fn high32(&mut self, _: &mut Selection, bits: i64) -> i64 {
        bits.wrapping_add(0x8000_0000) >> 32
    }

    /// `llvm.is.fpclass` has the two kinds of NaN first, and `fclass` has them last.
    fn class_mask(&mut self, _: &mut Selection, classes: i64) -> i64 {
        (classes >> 2 & 0xff) | (classes & 3) << 8
    }
}
