//! Finds the registers that some instruction reads as a tuple.

use gisel::ir::{Body, Operand, Reg, SideTable, op};

#[derive(Default)]
pub struct TupleUses {
    /// A `REG_SEQUENCE` that is only read word by word needs no group.
    pub is_read_whole: SideTable<Reg, bool>,
}

impl TupleUses {
    pub fn run(&mut self, body: &Body) {
        self.is_read_whole.reset(body.reg_count(), false);
        for block in body.blocks().rev() {
            for &inst in body.insts(block).iter().rev() {
                if matches!(body.opcode(inst), op::COPY | op::REG_SEQUENCE)
                    && body.defined_regs(inst).any(|reg| !self.is_read_whole[reg])
                {
                    continue;
                }
                for operand in body.uses(inst) {
                    match *operand {
                        Operand::Part(_, part) if part.words == 1 => {}
                        Operand::Reg(reg) | Operand::Part(reg, _) => self.is_read_whole[reg] = true,
                        _ => {}
                    }
                }
            }
        }
    }
}
