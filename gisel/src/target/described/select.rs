//! A described target's side of InstructionSelect.

use super::Generated;
use crate::Result;
use crate::ir::{Body, Flags, Inst, Opcode, Operand, Reg, op};
use crate::select::{self, Selection};

impl<T: Generated> select::SelectorInfo for T {
    fn emit(
        &mut self,
        cx: &mut Selection,
        opcode: Opcode,
        results: &mut [Reg],
        operands: &mut [Operand],
    ) -> Result<()> {
        for (index, result) in results.iter_mut().enumerate() {
            let class = match T::TABLE.result_class(opcode, index) {
                Some(class) => class,
                None => {
                    let typed = Some(*result).filter(|&reg| reg != Reg::NONE);
                    let typed = typed.or_else(|| operands.first()?.as_reg());
                    T::TABLE.class_for(typed.map_or(T::TABLE.word(), |reg| cx.body.ty(reg)))
                }
            };
            if *result == Reg::NONE {
                *result = cx.body.new_reg(T::TABLE.class(class).ty);
                cx.body.set_bank(*result, T::TABLE.class(class).bank());
            }
            cx.body.set_class(*result, class);
        }
        let defs: smallvec::SmallVec<[Operand; 2]> = results.iter().map(|&it| it.into()).collect();
        cx.push(opcode, Flags::empty(), &defs, operands);
        Ok(())
    }

    fn select(&mut self, cx: &mut Selection, inst: Inst) -> Result<bool> {
        let opcode = match cx.body.opcode(inst) {
            op::G_FREEZE => op::COPY,
            // The last two stay for the calling convention.
            opcode @ (op::PHI | op::G_ARGUMENT_WORD | op::G_RETURN) => opcode,
            _ => return Ok(false),
        };
        let mut results: Vec<Reg> = cx.body.defined_regs(inst).collect();
        let mut operands = cx.body.uses(inst).to_vec();
        self.emit(cx, opcode, &mut results, &mut operands).map(|()| true)
    }

    /// The bits of a narrow float sit at the low end of a word.
    fn is_free_cast(&self, _: &Body, _: Inst) -> bool {
        true
    }

    fn phi_accepts(&self, _: &Selection, _: Reg, _: Reg) -> bool {
        true
    }
}
