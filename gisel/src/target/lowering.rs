//! What [`Target::lower`](super::Target::lower) is given.

use crate::ir::{Opcode, Operand, Reg, Type};
use crate::legalize;
use crate::rewrite::{Emit, Op};

/// An operation that the Legalizer is about to build.
#[derive(Debug)]
pub struct Operation<'a>(pub(super) &'a Op<'a>);

impl Operation<'_> {
    /// What it does.
    pub fn opcode(&self) -> Opcode {
        self.0.opcode
    }

    /// The type of its result.
    pub fn ty(&self) -> Type {
        self.0.ty
    }

    /// One of its operands, if that is a value.
    pub fn value(&self, index: usize) -> Option<Reg> {
        self.operand(index)?.as_reg()
    }

    /// One of its operands, of any kind.
    pub fn operand(&self, index: usize) -> Option<Operand> {
        self.0.uses.get(index).copied()
    }
}

/// Builds generic operations on any type, each of which is folded and legalized as it is
/// built. The operands must be those that its opcode takes; otherwise it may panic.
pub struct Lowering<'a, 'b>(pub(super) &'a mut legalize::Lowering<'b>);

impl Lowering<'_, '_> {
    /// The type of a value.
    pub fn ty(&self, value: Reg) -> Type {
        self.0.ty(value)
    }

    /// These bits, truncated or zero-extended to each element of `ty`.
    pub fn constant(&mut self, ty: Type, bits: u64) -> Reg {
        self.0.constant(ty, bits)
    }

    /// An operation with one result.
    pub fn build(&mut self, opcode: Opcode, ty: Type, operands: &[Operand]) -> Reg {
        self.0.op(opcode, ty, operands)
    }

    /// An operation on two values, whose result has the type of the first.
    pub fn binary(&mut self, opcode: Opcode, x: Reg, y: Reg) -> Reg {
        self.0.binary(opcode, x, y)
    }

    /// [`Lowering::binary`], with a constant for the second value.
    pub fn binary_with(&mut self, opcode: Opcode, x: Reg, bits: u64) -> Reg {
        self.0.binary_imm(opcode, x, bits)
    }
}

impl std::fmt::Debug for Lowering<'_, '_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Lowering").finish_non_exhaustive()
    }
}
