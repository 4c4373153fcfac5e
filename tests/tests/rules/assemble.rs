//! Encodes one block of selected code, with registers of its own for every value.

use crate::{Machine, Outcome};
use gisel::ir::{Bank, Block, Body, Entity, Inst, Operand, Reg, op};
use gisel_amdgpu::target::registers::{EXEC, EXEC_LO, VCC, VCC_LO, class_info};
use gisel_amdgpu_isa::{MirOperand, Pseudo, encode, sgpr};
use std::fmt::Write;

pub struct Program {
    pub code: Vec<u8>,
    pub listing: String,
    machine: Machine,
    /// For each register that has a class, its first word and how many it has.
    places: Vec<Option<(MirOperand, u8)>>,
}

/// The word of a register or a constant that comes `count` after its first.
pub fn word(operand: MirOperand, count: u8) -> MirOperand {
    match operand {
        MirOperand::Sgpr(first) => MirOperand::Sgpr(first + count),
        MirOperand::Vgpr(first) => MirOperand::Vgpr(first + count),
        MirOperand::Imm(bits) => MirOperand::Imm(i64::from((bits >> (32 * count)) as i32)),
        MirOperand::Agpr(_) | MirOperand::Special(_) => operand,
    }
}

impl Program {
    pub fn new(machine: Machine, body: &Body) -> Outcome<Program> {
        let (mut sgprs, mut vgprs) = (0u8, 0u8);
        let mut assign = |reg| {
            let class = class_info(body.class(reg)?);
            let first = if class.bank == Bank::Vector {
                // Some processors want tuples to start at an even register.
                vgprs = vgprs.next_multiple_of(class.words.min(2)) + class.words;
                MirOperand::Vgpr(vgprs - class.words)
            } else {
                sgprs = sgprs.next_multiple_of(class.words.next_power_of_two()) + class.words;
                MirOperand::Sgpr(sgprs - class.words)
            };
            Some((first, class.words))
        };
        let places = (0..body.reg_count()).map(|index| assign(Reg::new(index))).collect();
        let mut program = Program { code: Vec::new(), listing: String::new(), machine, places };
        body.insts(Block::ENTRY).iter().try_for_each(|&inst| program.inst(body, inst))?;
        Ok(program)
    }

    /// An operand's first word, and how many it has if it is a register.
    pub fn place(&self, operand: Operand) -> Outcome<(MirOperand, u8)> {
        let of = |reg: Reg| self.places[reg.index()].ok_or(format!("{reg} has no class"));
        let mask_words = self.machine.wave.mask_dwords();
        Ok(match operand {
            Operand::Reg(reg) => of(reg)?,
            Operand::Part(reg, part) => (word(of(reg)?.0, part.first), part.words),
            Operand::Imm(bits) => (MirOperand::Imm(bits), 0),
            Operand::Phys(EXEC | EXEC_LO) => (MirOperand::Sgpr(sgpr::EXEC), mask_words),
            Operand::Phys(VCC | VCC_LO) => (MirOperand::Sgpr(sgpr::VCC), mask_words),
            other => return Err(format!("{other:?} cannot be assembled").into()),
        })
    }

    fn inst(&mut self, body: &Body, inst: Inst) -> Outcome {
        let (opcode, defs, uses) = (body.opcode(inst), body.defs(inst), body.uses(inst));
        match (opcode, opcode.machine_index().and_then(Pseudo::from_index)) {
            (op::IMPLICIT_DEF, _) => Ok(()),
            (op::COPY, _) | (_, Some(Pseudo::V_MOV_B64_PSEUDO | Pseudo::S_MOV_B64_IMM_PSEUDO)) => {
                self.copy(self.place(defs[0])?, uses[0])
            }
            (op::REG_SEQUENCE, _) => uses.chunks(2).try_for_each(|pair| {
                let Operand::SubReg(part) = pair[1] else { return Err("no subregister".into()) };
                self.copy(self.place(Operand::Part(defs[0].reg(), part))?, pair[0])
            }),
            (_, Some(pseudo)) => {
                let mut operands = Vec::new();
                for (index, &operand) in defs.iter().chain(uses).enumerate() {
                    let tie = pseudo.info().operands.get(index).and_then(|info| info.tied_to);
                    let tie = tie.map(|def| self.place(defs[usize::from(def)])).transpose()?;
                    tie.into_iter().try_for_each(|result| self.copy(result, operand))?;
                    operands.push(tie.unwrap_or(self.place(operand)?).0);
                }
                self.encode(pseudo, &operands)
            }
            _ => Err(format!("{} is left in selected code", body.info(inst).name).into()),
        }
    }

    fn copy(&mut self, (to, words): (MirOperand, u8), from: Operand) -> Outcome {
        let (from, _) = self.place(from)?;
        let is_vector = matches!(to, MirOperand::Vgpr(_));
        let mov = if is_vector { Pseudo::V_MOV_B32_e32 } else { Pseudo::S_MOV_B32 };
        (0..words).try_for_each(|index| self.encode(mov, &[word(to, index), word(from, index)]))
    }

    fn encode(&mut self, pseudo: Pseudo, operands: &[MirOperand]) -> Outcome {
        let Machine { processor, wave } = self.machine;
        let instruction = pseudo.instruction(processor, wave, operands)?;
        writeln!(self.listing, "  {}", instruction.display(processor))?;
        let encoded = encode(processor, &instruction, &mut self.code);
        Ok(encoded.map_err(|why| format!("{}{why}", self.listing))?)
    }
}
