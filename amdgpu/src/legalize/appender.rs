//! Appends generic code as it is, for the passes that run before the optimiser.

use gisel::ir::{Block, Body, Flags, Opcode, Operand, Reg};
use gisel::rewrite::{Emit, Op};
use gisel::{Loc, Type};

pub struct Appender<'a> {
    pub body: &'a mut Body,
    pub block: Block,
    pub loc: Loc,
}

impl Emit for Appender<'_> {
    fn ty(&self, reg: Reg) -> Type {
        self.body.ty(reg)
    }

    fn emit(&mut self, op: &Op<'_>) -> Reg {
        let result = self.body.new_reg(op.ty);
        self.append(op.opcode, op.flags, &[result.into()], op.uses);
        result
    }
}

impl Appender<'_> {
    /// An instruction whose results, if any, exist already.
    pub fn append(&mut self, opcode: Opcode, flags: Flags, defs: &[Operand], uses: &[Operand]) {
        let inst = self.body.new_inst(opcode, flags, defs, uses, self.loc);
        self.body.append(self.block, inst);
    }

    pub fn effect(&mut self, opcode: Opcode, uses: &[Operand]) {
        self.append(opcode, Flags::empty(), &[], uses);
    }
}
