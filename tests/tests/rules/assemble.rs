//! Encodes one block of selected code, with registers of its own for every value.

use crate::{Machine, Outcome};
use gisel::ir::{Bank, Block, Body, Entity, Inst, Operand, Reg, Type, op};
use gisel_amdgpu::target::abi::SCRATCH_RESOURCE;
use gisel_amdgpu::target::registers::{EXEC, EXEC_LO, M0, VCC, VCC_LO, class_info};
use gisel_amdgpu_isa::{MirOperand, Pseudo, encode, sgpr};
use gisel_amdgpu_sim::bench::{Bench, Register};
use gisel_interp::{Byte, Value};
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
        // The first SGPRs are the descriptor of the scratch.
        let (mut sgprs, mut vgprs) = (4u8, 0u8);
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
            Operand::Phys(M0) => (MirOperand::Sgpr(sgpr::M0), 1),
            Operand::Phys(SCRATCH_RESOURCE) => (MirOperand::Sgpr(0), 4),
            other => return Err(format!("{other:?} cannot be assembled").into()),
        })
    }

    /// Sets an input in the first `lanes` lanes.
    pub fn write(
        &self,
        bench: &mut Bench,
        reg: Reg,
        lanes: u32,
        bits_in: impl Fn(u32) -> u128,
    ) -> Outcome {
        let (first, words) = self.place(reg.into())?;
        for index in 0..words {
            let word_in = |lane| (bits_in(lane) >> (32 * index)) as u32;
            match word(first, index) {
                MirOperand::Sgpr(sgpr) => bench.set_sgpr(sgpr, word_in(0)),
                MirOperand::Vgpr(vgpr) => {
                    (0..lanes).for_each(|lane| bench.set_vgpr(vgpr, lane, word_in(lane)));
                }
                other => return Err(format!("an input is in {other:?}").into()),
            }
        }
        Ok(())
    }

    pub fn read(&self, bench: &Bench, reg: Reg, ty: Type, lane: u32) -> Outcome<Value> {
        let (first, words) = self.place(reg.into())?;
        let mut bytes = Vec::new();
        for index in 0..words {
            let Register { value, defined } = match word(first, index) {
                MirOperand::Sgpr(sgpr) => bench.sgpr(sgpr),
                MirOperand::Vgpr(vgpr) => bench.vgpr(vgpr, lane),
                other => return Err(format!("a result is in {other:?}").into()),
            };
            let pairs = value.to_le_bytes().into_iter().zip(defined.to_le_bytes());
            bytes.extend(pairs.map(|(bits, defined)| Byte {
                bits,
                undefined: !defined,
                poison: 0,
            }));
        }
        if ty == Type::I1 {
            let (Byte { bits, undefined, .. }, shift) = (bytes[lane as usize / 8], lane % 8);
            bytes = vec![Byte { bits: bits >> shift, undefined: undefined >> shift, poison: 0 }];
        }
        Ok(Value::from_bytes(ty, &bytes))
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
            (_, Some(Pseudo::SI_INIT_M0)) => self.copy(self.place(Operand::Phys(M0))?, uses[0]),
            (_, Some(pseudo)) => {
                let mut operands = Vec::new();
                for (&operand, info) in defs.iter().chain(uses).zip(pseudo.info().operands) {
                    let tie =
                        info.tied_to.map(|def| self.place(defs[usize::from(def)])).transpose()?;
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
