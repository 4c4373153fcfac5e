//! Cloning instructions within a function.

use super::cursor::Cursor;
use crate::ir::{Block, Body, Entity, Inst, Operand, Reg, SideTable};

/// The latest clone of each value. A new clone uses those of its operands.
#[derive(Default)]
pub(super) struct ValueMap {
    clones: SideTable<Reg, Reg>,
    operands: Vec<Operand>,
}

impl ValueMap {
    pub fn begin(&mut self, body: &Body) {
        self.clones.reset(body.reg_count(), Reg::NONE);
    }

    /// The value itself if it has no clone.
    pub fn get(&self, reg: Reg) -> Reg {
        self.clones.get(reg).copied().filter(|&clone| clone != Reg::NONE).unwrap_or(reg)
    }

    pub fn set(&mut self, reg: Reg, clone: Reg) {
        self.clones[reg] = clone;
    }

    /// Makes later clones use the values of this block themselves.
    pub fn forget(&mut self, body: &Body, block: Block) {
        let known = self.clones.len();
        for &inst in body.insts(block) {
            for reg in body.defined_regs(inst).filter(|reg| reg.index() < known) {
                self.clones[reg] = Reg::NONE;
            }
        }
    }

    /// Appends a clone of `inst`, which names the blocks that `rename` gives.
    pub fn clone_inst(&mut self, cursor: &mut Cursor, inst: Inst, rename: impl Fn(Block) -> Block) {
        let body = &mut *cursor.body;
        self.operands.clear();
        for &operand in body.uses(inst) {
            self.operands.push(match operand {
                Operand::Reg(reg) => self.get(reg).into(),
                Operand::Block(block) => rename(block).into(),
                other => other,
            });
        }
        let count = self.operands.len();
        for index in 0..body.defs(inst).len() {
            let reg = body.defs(inst)[index].reg();
            self.clones[reg] = body.new_reg(body.ty(reg));
            self.operands.push(self.clones[reg].into());
        }
        let (uses, defs) = self.operands.split_at(count);
        let clone = body.new_inst(body.opcode(inst), body.flags(inst), defs, uses, body.loc(inst));
        cursor.keep(clone);
    }
}
