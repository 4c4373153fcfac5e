//! Selects inline assembly. As in LLVM, copies carry each value to and from a named register.

use super::source::{self, Source};
use super::{Amdgpu, opcode};
use crate::target::assembly::{Place, special_words};
use crate::target::registers;
use gisel::ir::{Bank, Body, Constraint, Flags, InlineAsm, Inst, Operand, PhysReg, Reg, op};
use gisel::select::Selection;
use gisel::{Error, Result};
use gisel_amdgpu_isa::Pseudo;

/// RegBankSelect has put all results of a statement in VGPRs. This moves back those that are
/// SGPRs, so that the `readfirstlane`s which the Legalizer put after them become copies.
pub fn restore_scalar_outputs(body: &mut Body) {
    let mut scalars = Vec::new();
    for inst in body.inline_asm() {
        let statement = InlineAsm::of(body.uses(inst));
        let is_scalar = |it: &Constraint| Place::of(it).map(Place::file) == Some(Place::Sgprs);
        let outputs = body.defined_regs(inst).zip(&statement.constraints);
        scalars.extend(outputs.filter(|it| is_scalar(it.1)).map(|it| it.0));
    }
    scalars.iter().for_each(|&reg| body.set_bank(reg, Bank::Scalar));
    for block in body.blocks().filter(|_| !scalars.is_empty()) {
        for position in 0..body.insts(block).len() {
            let inst = body.insts(block)[position];
            if let (op::G_UNMERGE_VALUES, &[Operand::Reg(whole)]) =
                (body.opcode(inst), body.uses(inst))
                && body.opcode(body.def(whole)).is_inline_asm()
                && body.bank(whole) == Some(Bank::Scalar)
            {
                body.set_result_banks(inst, |_| Bank::Scalar);
            }
        }
    }
}

/// The allocator takes a copy to or from a special register for a part of another instruction.
fn push_copy(cx: &mut Selection, register: PhysReg, to: Operand, from: Operand) {
    let copy = match special_words(register) {
        Some(1) => opcode(Pseudo::S_MOV_B32),
        Some(_) => opcode(Pseudo::S_MOV_B64),
        None => op::COPY,
    };
    cx.push(copy, Flags::empty(), &[to], &[from]);
}

impl Amdgpu<'_> {
    pub(super) fn select_assembly(&mut self, cx: &mut Selection, inst: Inst) -> Result<()> {
        let statement = InlineAsm::of(cx.body.uses(inst));
        let results: Vec<Reg> = cx.body.defined_regs(inst).collect();
        let mut uses = InlineAsm::inputs(cx.body.uses(inst)).to_vec();
        let [outputs, inputs, _] = statement.groups();
        let unknown = Error::invalid(cx.loc(), "the operand of inline assembly has no register");
        let place = |constraint| Place::of(constraint).ok_or_else(|| unknown.clone());

        let mut named = Vec::new();
        for (input, constraint) in uses.iter_mut().zip(inputs).filter(|it| it.0.as_reg().is_some())
        {
            let place = match place(constraint)? {
                Place::Tied(output) => place(&outputs[output])?.file(),
                place => place,
            };
            *input = self.input_in(cx, *input, place)?;
            if let Place::Named(register) = place {
                named.push((register, std::mem::replace(input, Operand::Phys(register))));
            }
        }
        for (register, value) in named {
            push_copy(cx, register, Operand::Phys(register), value);
        }

        let mut defs = Vec::new();
        for (&result, constraint) in results.iter().zip(outputs) {
            self.classify(cx, result)?;
            let (place, is_vector) = (place(constraint)?, source::is_vector(cx, result));
            if is_vector == (place.file() == Place::Sgprs) {
                return Err(unknown);
            }
            defs.push(match place {
                Place::Named(register) => Operand::Phys(register),
                Place::Agprs => self.agprs(cx, self.words(cx.body.ty(result)))?.into(),
                _ => result.into(),
            });
        }
        uses.extend(statement.operands());
        cx.push(cx.body.opcode(inst), Flags::empty(), &defs, &uses);
        for (result, def) in results.into_iter().zip(defs) {
            match def {
                _ if def == result.into() || !cx.is_read(result) => {}
                Operand::Phys(register) => push_copy(cx, register, result.into(), def),
                _ => _ = cx.push(op::COPY, Flags::empty(), &[result.into()], &[def]),
            }
        }
        Ok(())
    }

    fn agprs(&mut self, cx: &mut Selection, words: u8) -> Result<Reg> {
        let reg = self.temporary(cx, Bank::Vector, words)?;
        if let Some(class) = registers::agpr_class(words) {
            cx.body.set_class(reg, class);
        }
        Ok(reg)
    }

    /// A whole register that holds `input`, of the file that `place` needs.
    fn input_in(&mut self, cx: &mut Selection, input: Operand, place: Place) -> Result<Operand> {
        let (source, words) = (Source::of(cx, input), source::width(cx, input));
        let is_vector = match place.file() {
            Place::Anywhere => source.is_vector(cx),
            file => file != Place::Sgprs,
        };
        let value = match source {
            Source::Register(whole @ Operand::Reg(_)) if source.is_vector(cx) == is_vector => whole,
            _ => {
                self.moved(cx, source, if is_vector { Bank::Vector } else { Bank::Scalar }, words)?
            }
        };
        if place != Place::Agprs {
            return Ok(value);
        }
        let agprs = self.agprs(cx, words)?.into();
        cx.push(op::COPY, Flags::empty(), &[agprs], &[value]);
        Ok(agprs)
    }
}
