//! RV32IM: 32-bit words, and one bank.

use crate::convention::Convention;
use crate::{hooks, legality};
use gisel::code::Function;
use gisel::target::{Lowering, Operand, Operation, PhysReg, Reg, Rules, Selection, Target, op};
use gisel::{Result, Type};
use registers::*;

include!(concat!(env!("OUT_DIR"), "/rv32.rs"));

/// The target.
#[derive(Clone, Copy, Debug)]
pub struct Rv32;

const ILP32: Convention =
    Convention { xlen: 32, integers: [X10, X11, X12, X13, X14, X15, X16, X17], floats: None };

impl Target for Rv32 {
    fn legality(&self, rules: &mut Rules) {
        legality::integers(rules, Type::I32);
    }

    fn lower(&self, b: &mut Lowering<'_, '_>, operation: &Operation<'_>) -> Option<Reg> {
        legality::lower(b, operation.opcode(), operation.value(0)?)
    }

    fn argument_registers(&self, function: Function<'_>) -> Result<Vec<PhysReg>> {
        ILP32.arguments(function)
    }

    fn result_registers(&self, function: Function<'_>) -> Result<Vec<PhysReg>> {
        ILP32.results(function)
    }
}

impl Hooks for Rv32 {
    hooks::base!(32);
}
