//! Joins selected code to the registers in which its arguments and results are passed.

use crate::code;
use crate::ir::{Block, Body, Flags, Function, Inst, Opcode, Operand, PhysReg, op};
use crate::target::Target;
use crate::{Error, Result};

/// The register of each word.
pub(super) struct Passing {
    arguments: Vec<PhysReg>,
    results: Vec<PhysReg>,
}

impl Passing {
    pub fn of<T: Target>(target: &T, function: code::Function<'_>) -> Result<Passing> {
        let arguments = target.argument_registers(function)?;
        let results = target.result_registers(function)?;
        let word_count = |ty| super::legalize::register_count(T::dialect(), ty);
        let words: [usize; 2] =
            [function.parameters().map(word_count).sum(), function.results().map(word_count).sum()];
        if [arguments.len(), results.len()] != words {
            let message = "the target must give one register for each word that is passed";
            return Err(Error::internal(function.loc(), message));
        }
        Ok(Passing { arguments, results })
    }

    /// Replaces the two generic opcodes that selection leaves.
    pub fn connect(&self, function: &mut Function, return_opcode: Opcode) -> Result<()> {
        let Function { body, live_ins, .. } = function;
        // At the very start, no instruction can have overwritten an argument.
        let mut copies = Vec::new();
        for block in body.blocks() {
            for inst in std::mem::take(body.insts_mut(block)) {
                match body.opcode(inst) {
                    op::G_ARGUMENT_WORD => {
                        live_ins.push(self.read_argument(body, inst)?);
                        copies.push(inst);
                    }
                    op::G_RETURN => {
                        self.append_return(body, block, inst)?;
                        body.set_opcode(inst, return_opcode);
                    }
                    _ => body.append(block, inst),
                }
            }
        }
        body.insts_mut(Block::ENTRY).splice(0..0, copies);
        live_ins.sort();
        live_ins.dedup();
        Ok(())
    }

    fn read_argument(&self, body: &mut Body, inst: Inst) -> Result<PhysReg> {
        let word = usize::try_from(body.uses(inst)[0].imm()).ok();
        let Some(&register) = word.and_then(|word| self.arguments.get(word)) else {
            return Err(Error::invalid(body.loc(inst), "the parameters have no such word"));
        };
        body.set_opcode(inst, op::COPY);
        body.set_uses(inst, &[Operand::Phys(register)]);
        Ok(register)
    }

    fn append_return(&self, body: &mut Body, block: Block, inst: Inst) -> Result<()> {
        let (words, loc) = (body.uses(inst).to_vec(), body.loc(inst));
        if words.len() != self.results.len() {
            let message = format!("G_RETURN needs {} words", self.results.len());
            return Err(Error::invalid(loc, message));
        }
        let registers: Vec<Operand> = self.results.iter().map(|&it| Operand::Phys(it)).collect();
        for (&register, word) in registers.iter().zip(words) {
            let copy = body.new_inst(op::COPY, Flags::empty(), &[register], &[word], loc);
            body.append(block, copy);
        }
        body.set_uses(inst, &registers);
        body.append(block, inst);
        Ok(())
    }
}
