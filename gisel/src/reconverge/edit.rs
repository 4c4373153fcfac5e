//! The small edits that reconvergence and RegBankSelect share.

use crate::Loc;
use crate::ir::{Block, Body, Flags, Inst, Opcode, Operand, Reg, Type, op};

/// Makes constants and undefined values, and inserts them in the entry block all at once.
#[derive(Debug, Default)]
pub(crate) struct Constants {
    made: Vec<Inst>,
}

impl Constants {
    /// Forgets what a function that failed has left.
    pub fn clear(&mut self) {
        self.made.clear();
    }

    pub fn int(&mut self, body: &mut Body, ty: Type, value: usize) -> Reg {
        self.make(body, op::G_CONSTANT, ty, &[Operand::Imm(value as i64)])
    }

    pub fn undefined(&mut self, body: &mut Body, ty: Type) -> Reg {
        self.make(body, op::G_IMPLICIT_DEF, ty, &[])
    }

    fn make(&mut self, body: &mut Body, opcode: Opcode, ty: Type, uses: &[Operand]) -> Reg {
        let is_same = |&&inst: &&Inst| {
            body.opcode(inst) == opcode
                && body.ty(body.result(inst)) == ty
                && body.uses(inst) == uses
        };
        // The few that are reused, such as `true` and `false`, are always among the last made.
        if let Some(&inst) = self.made.iter().rev().take(8).find(is_same) {
            return body.result(inst);
        }
        let (inst, reg) = body.new_value(opcode, ty, uses, Loc::UNKNOWN);
        self.made.push(inst);
        reg
    }

    /// Inserts all that were made since the last call.
    pub fn place(&mut self, body: &mut Body) {
        body.insts_mut(Block::ENTRY).splice(..0, self.made.drain(..));
    }
}

/// Appends an instruction that has no result.
pub(crate) fn append(body: &mut Body, block: Block, opcode: Opcode, uses: &[Operand], loc: Loc) {
    let inst = body.new_inst(opcode, Flags::empty(), &[], uses, loc);
    body.append(block, inst);
}

/// Appends an instruction whose result is an `i1`.
pub(crate) fn append_value(
    body: &mut Body,
    block: Block,
    opcode: Opcode,
    uses: &[Operand],
    loc: Loc,
) -> Reg {
    let (inst, reg) = body.new_value(opcode, Type::I1, uses, loc);
    body.append(block, inst);
    reg
}

/// Computes a value just before a block's terminator.
pub(crate) fn insert_value(
    body: &mut Body,
    block: Block,
    opcode: Opcode,
    ty: Type,
    uses: &[Operand],
    loc: Loc,
) -> Reg {
    let (inst, reg) = body.new_value(opcode, ty, uses, loc);
    let insts = body.insts_mut(block);
    insts.insert(insts.len() - 1, inst);
    reg
}
