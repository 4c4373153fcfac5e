//! What later instructions want of a register, for the sequences and phis that define it.

use super::shapes::is_mfma;
use crate::allocate::code::pseudo_of;
use gisel::ir::{Bank, Body, Inst, Operand, Reg, SideTable, op};
use gisel_amdgpu_isa::OperandName;

#[derive(Default)]
pub struct Survey {
    /// Sequences that are only taken apart again need no group.
    pub is_read_whole: SideTable<Reg, bool>,
    /// Whether its words reach the sum of an MFMA. It is filled in only if those go in AGPRs.
    pub is_summed: SideTable<Reg, bool>,
    stack: Vec<Reg>,
}

pub fn has_mfma(body: &Body) -> bool {
    let mut insts = body.blocks().flat_map(|block| body.insts(block));
    insts.any(|&inst| pseudo_of(body, inst).is_some_and(|pseudo| is_mfma(pseudo.info())))
}

fn sum_of(body: &Body, inst: Inst) -> Option<Reg> {
    let info = pseudo_of(body, inst).map(|pseudo| pseudo.info()).filter(|info| is_mfma(info))?;
    body.uses(inst).get(info.position(OperandName::Src2)? - usize::from(info.defs))?.as_reg()
}

impl Survey {
    pub fn run(&mut self, body: &Body, uses_agprs: bool) {
        self.find_tuples(body);
        if uses_agprs {
            self.find_sums(body);
        }
    }

    fn find_tuples(&mut self, body: &Body) {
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

    fn find_sums(&mut self, body: &Body) {
        self.is_summed.reset(body.reg_count(), false);
        let insts = body.blocks().flat_map(|block| body.insts(block));
        self.stack.extend(insts.filter_map(|&inst| sum_of(body, inst)));
        while let Some(reg) = self.stack.pop() {
            let is_vector = body
                .class(reg)
                .is_some_and(|class| crate::registers::class_info(class).bank == Bank::Vector);
            if is_vector
                && !std::mem::replace(&mut self.is_summed[reg], true)
                && matches!(body.opcode(body.def(reg)), op::COPY | op::REG_SEQUENCE | op::PHI)
            {
                self.stack.extend(body.used_regs(body.def(reg)));
            }
        }
    }
}
