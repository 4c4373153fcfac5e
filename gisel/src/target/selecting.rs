//! A described target's side of InstructionSelect.

use super::Target;
use super::table::CLASS;
use super::table::own::G_ARGUMENT_WORD;
use crate::ir::{Bank, Body, Flags, Inst, Opcode, Operand, Reg, op};
use crate::select::{self, Selection};
use crate::{Result, Type};

impl<T: Target> select::Target for T {
    fn emit(
        &mut self,
        cx: &mut Selection,
        opcode: Opcode,
        results: &mut [Reg],
        operands: &mut [Operand],
    ) -> Result<()> {
        for result in results.iter_mut().filter(|result| **result == Reg::NONE) {
            *result = cx.body.new_reg(Type::I32);
            cx.body.set_bank(*result, Bank::Scalar);
        }
        results.iter().for_each(|&result| cx.body.set_class(result, CLASS));
        let defs: smallvec::SmallVec<[Operand; 2]> = results.iter().map(|&it| it.into()).collect();
        cx.push(opcode, Flags::empty(), &defs, operands);
        Ok(())
    }

    fn select(&mut self, cx: &mut Selection, inst: Inst) -> Result<bool> {
        let opcode = match cx.body.opcode(inst) {
            op::G_FREEZE => op::COPY,
            // The last two stay for the calling convention.
            opcode @ (op::PHI | G_ARGUMENT_WORD | op::G_RETURN) => opcode,
            _ => return Ok(false),
        };
        let mut results: Vec<Reg> = cx.body.defined_regs(inst).collect();
        let mut operands = cx.body.uses(inst).to_vec();
        self.emit(cx, opcode, &mut results, &mut operands).map(|()| true)
    }

    fn is_free_cast(&self, _: &Body, _: Inst) -> bool {
        false
    }

    fn phi_accepts(&self, _: &Selection, _: Reg, _: Reg) -> bool {
        true
    }
}
