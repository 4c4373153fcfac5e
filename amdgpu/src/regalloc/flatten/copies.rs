//! `COPY`, `REG_SEQUENCE` and the other instructions that only rename values.

use super::tuples::{Name, Values, class_of, copy, current, is_tuple, make_group};
use super::{Flattener, Walk, input, input_of, unsupported};
use crate::regalloc::code::*;
use crate::select::opcode;
use crate::target::registers;
use gisel::Result;
use gisel::ir::{Inst, Operand, Reg, op};
use gisel_amdgpu_isa::Pseudo;

impl Flattener {
    /// A `COPY`, a `REG_SEQUENCE` or an `IMPLICIT_DEF`.
    pub(super) fn rename(&mut self, walk: &mut Walk, inst: Inst) -> Result<()> {
        let (body, code) = (&*walk.body, &mut *walk.code);
        let (def, uses) = (body.defs(inst)[0], body.uses(inst));
        let Operand::Reg(result) = def else { return self.copy_to_physical(walk, inst) };
        let (file, width) = class_of(body, result);
        let start = self.names.words.len();
        let mut crosses_banks = false;
        if let (op::COPY, Some(Operand::Phys(_))) = (body.opcode(inst), uses.first()) {
            let Some((from, regs)) = input_of(body, inst) else {
                return self.copy_as_move(walk, inst, file, width.into());
            };
            for at in regs {
                let value = match self.call_results.clone() {
                    Some(results) => {
                        let result = code.words[results].get(usize::from(at));
                        result.filter(|word| word.file == from).map(|word| word.value)
                    }
                    None => input(code, from, at).filter(|_| code.blocks.is_empty()),
                };
                let Some(value) = value else {
                    let rule = "inputs are read in the first block, and results after their call";
                    return unsupported(body, inst, rule);
                };
                self.names.words.push(value);
            }
            self.names.words.resize(start + usize::from(width), Value::NONE);
            crosses_banks = from != file;
        } else {
            self.names.words.resize(start + usize::from(width), Value::NONE);
            for pair in uses.chunks(2) {
                let first = if let [_, Operand::SubReg(part)] = pair { part.first } else { 0 };
                let fits = |from: &Name| from.width != 0 && first + from.width <= width;
                let Some(from) = self.names.get(code, pair[0]).filter(fits) else {
                    return unsupported(body, inst, "a source is not a virtual register that fits");
                };
                crosses_banks |= from.file != file;
                for word in 0..usize::from(from.width) {
                    let value = self.names.words[from.start as usize + word];
                    self.names.words[start + usize::from(first) + word] = value;
                }
            }
        }
        self.name(walk, inst, result, crosses_banks);
        Ok(())
    }

    /// Maps `reg` to the values last pushed on `names`. With `crosses_banks`, some may be in another
    /// bank, and are copied.
    #[inline]
    fn name(&mut self, walk: &mut Walk, inst: Inst, reg: Reg, crosses_banks: bool) {
        let (class, width) = class_of(walk.body, reg);
        let start = self.names.words.len() - usize::from(width);
        let uses_agprs = walk.uses_agprs();
        let needs_group = width > 1 && !walk.groups_lazily() && self.tuple_uses.is_read_whole[reg];
        let (code, values) = (&mut *walk.code, &mut self.names.words[start..]);
        let is_accumulator = uses_agprs && self.accumulators.is_in_agprs(reg);
        let file = if is_accumulator { File::Accumulator } else { class };
        if needs_group && values.iter().any(|&it| it != Value::NONE) {
            // A whole accumulator stays in its AGPRs until it is read.
            let may_stay = uses_agprs && is_tuple(code, File::Accumulator, values);
            if !may_stay && !is_tuple(code, file, values) {
                make_group(code, inst, file, values);
            }
        } else if crosses_banks {
            for value in values.iter_mut() {
                let is_foreign = |it: &ValueData| it.file.is_per_lane() != file.is_per_lane();
                if code.values.get(*value).is_some_and(is_foreign) {
                    *value = copy(code, inst, file, *value);
                }
            }
        }
        let is_tuple = is_tuple(code, class, values);
        let is_in_file = is_tuple
            || values.iter().all(|&it| code.values.get(it).is_some_and(|it| it.file == class));
        self.names.of[reg] = Name { start: start as u32, width, file: class, is_in_file, is_tuple };
    }

    fn copy_to_physical(&mut self, walk: &mut Walk, inst: Inst) -> Result<()> {
        let body = &*walk.body;
        let (op::COPY, &[Operand::Phys(to)], &[from, ..]) =
            (body.opcode(inst), body.defs(inst), body.uses(inst))
        else {
            return unsupported(body, inst, "its result is not a whole register");
        };
        let values = Values::from_slice(self.names.values_of(walk.code, from));
        let Some((file, regs)) = allocatable(to).filter(|it| it.1.len() == values.len()) else {
            let width = if to == registers::EXEC || to == registers::VCC { 2 } else { 1 };
            return self.copy_as_move(walk, inst, File::Scalar, width.max(values.len()));
        };
        self.pending.retain(|word| word.file != file || !regs.contains(&word.at()));
        for (mut value, at) in values.into_iter().zip(regs) {
            if walk.code.values.get(value).is_none_or(|data| data.file != file) {
                value = copy(walk.code, inst, file, value);
            }
            self.pending.push(Word::fixed(value, file, at));
        }
        Ok(())
    }

    /// A copy to or from a special register is an ordinary instruction.
    fn copy_as_move(
        &mut self,
        walk: &mut Walk,
        inst: Inst,
        file: File,
        width: usize,
    ) -> Result<()> {
        let from = walk.body.uses(inst)[0];
        let is_vector = |reg| class_of(walk.body, reg).0 == File::Vector;
        let pseudo = match (file, width) {
            _ if from.as_reg().is_some_and(is_vector) => None,
            (File::Scalar, 1) => Some(Pseudo::S_MOV_B32),
            (File::Scalar, 2) => Some(Pseudo::S_MOV_B64),
            (File::Vector, 1) => Some(Pseudo::V_MOV_B32_e32),
            _ => None,
        };
        let Some(pseudo) = pseudo else {
            return unsupported(walk.body, inst, "no move goes between these registers");
        };
        walk.body.set_opcode(inst, opcode(pseudo));
        walk.body.set_uses(inst, &[from]);
        self.machine(walk, inst, pseudo)
    }

    /// Expands a 64-bit move into two of 32 bits.
    pub(super) fn wide_move(&mut self, walk: &mut Walk, inst: Inst) -> Result<()> {
        let (body, code) = (&*walk.body, &mut *walk.code);
        let is_pair = |&reg: &Reg| class_of(body, reg).1 == 2;
        let Some(result) = body.defs(inst)[0].as_reg().filter(is_pair) else {
            return unsupported(body, inst, "its result is not a virtual register of two words");
        };
        let from = body.uses(inst)[0];
        let values = match (from, self.names.values_of(code, from)) {
            (Operand::Imm(bits), _) => [bits as i32, (bits >> 32) as i32].map(|half| {
                let value = code.new_value(class_of(body, result).0, current(code));
                code.values[value].origin = Origin::Constant(half);
                let op = code.new_remat(inst, value);
                code.ops.push(op);
                value
            }),
            (_, &[low, high]) => [low, high],
            _ => return unsupported(body, inst, "its source is not a constant or a virtual pair"),
        };
        self.names.words.extend(values);
        self.name(walk, inst, result, true);
        Ok(())
    }
}
