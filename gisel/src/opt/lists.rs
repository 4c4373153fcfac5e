//! Rebuilds a function's blocks with new instructions among the old.

use crate::Loc;
use crate::ir::{Block, Body, Flags, Inst, Opcode, Operand, Reg, Type, op};
use smallvec::SmallVec;

/// The new list of the block in hand, and the constants that wait for the entry block.
#[derive(Debug, Default)]
pub(super) struct Lists {
    pub(super) block: Vec<Inst>,
    pub(super) prologue: Vec<Inst>,
}

impl Lists {
    pub(super) fn clear(&mut self) {
        self.block.clear();
        self.prologue.clear();
    }

    /// Makes what has been emitted the list of `block`.
    pub(super) fn finish_block(&mut self, body: &mut Body, block: Block) {
        std::mem::swap(body.insts_mut(block), &mut self.block);
        self.block.clear();
    }

    pub(super) fn finish(&mut self, body: &mut Body) {
        body.insts_mut(Block::ENTRY).splice(..0, self.prologue.drain(..));
    }

    /// Emits in place of, or next to, `inst`.
    pub(super) fn at<'a>(&'a mut self, body: &'a mut Body, inst: Inst) -> Emitter<'a> {
        Emitter { loc: body.loc(inst), body, lists: self }
    }
}

pub(super) struct Emitter<'a> {
    pub(super) body: &'a mut Body,
    lists: &'a mut Lists,
    loc: Loc,
}

impl Emitter<'_> {
    pub(super) fn inst(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        defs: &[Operand],
        uses: &[Operand],
    ) {
        self.lists.block.push(self.body.new_inst(opcode, flags, defs, uses, self.loc));
    }

    pub(super) fn value(&mut self, opcode: Opcode, ty: Type, uses: &[Operand]) -> Reg {
        let (inst, reg) = self.body.new_value(opcode, ty, uses, self.loc);
        self.lists.block.push(inst);
        reg
    }

    /// A value at the head of the entry block.
    pub(super) fn hoisted(&mut self, opcode: Opcode, ty: Type, uses: &[Operand]) -> Reg {
        let (inst, reg) = self.body.new_value(opcode, ty, uses, self.loc);
        self.lists.prologue.push(inst);
        reg
    }

    /// An integer constant; `value` is truncated or zero-extended.
    pub(super) fn constant(&mut self, ty: Type, value: u64) -> Reg {
        let mut words: SmallVec<[Operand; 2]> =
            SmallVec::from_elem(Operand::Imm(0), ty.bits().div_ceil(64) as usize);
        words[0] = Operand::Imm((value & (u64::MAX >> (64 - ty.bits().min(64)))) as i64);
        self.hoisted(op::G_CONSTANT, ty, &words)
    }

    /// `opcode` on an integer and a constant of its type.
    pub(super) fn with_constant(&mut self, opcode: Opcode, value: Reg, constant: u64) -> Reg {
        let ty = self.body.ty(value);
        let constant = self.constant(ty, constant);
        self.value(opcode, ty, &[value.into(), constant.into()])
    }

    pub(super) fn offset(&mut self, pointer: Reg, bytes: u64) -> Reg {
        if bytes == 0 {
            return pointer;
        }
        let ty = self.body.ty(pointer);
        let bytes = self.constant(ty.as_int(), bytes);
        let sum = self.body.new_reg(ty);
        self.inst(op::G_PTR_ADD, Flags::INBOUNDS, &[sum.into()], &[pointer.into(), bytes.into()]);
        sum
    }

    /// What a load of type `to` would give after a store of `value`, which has as many bytes.
    pub(super) fn reinterpret(&mut self, mut value: Reg, to: Type) -> Reg {
        let from = self.body.ty(value);
        if from == to {
            return value;
        }
        if from.is_pointer() {
            value = self.value(op::G_PTRTOINT, from.as_int(), &[value.into()]);
        }
        if from.bits() != to.bits() {
            value = self.bitcast(value, Type::int(from.bits()));
            let opcode = if from.bits() < to.bits() { op::G_ZEXT } else { op::G_TRUNC };
            value = self.value(opcode, Type::int(to.bits()), &[value.into()]);
        }
        if !to.is_pointer() {
            return self.bitcast(value, to);
        }
        value = self.bitcast(value, to.as_int());
        self.value(op::G_INTTOPTR, to, &[value.into()])
    }

    fn bitcast(&mut self, value: Reg, to: Type) -> Reg {
        if self.body.ty(value) == to {
            value
        } else {
            self.value(op::G_BITCAST, to, &[value.into()])
        }
    }
}
