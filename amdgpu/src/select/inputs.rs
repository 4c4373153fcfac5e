//! Reads a function's inputs. Their places depend on which are used, so this comes last.

use super::{Amdgpu, opcode};
use crate::abi::{self, Abi, Input, Place, VGPR_WORDS, WORKITEM_ID_BITS};
use crate::opcodes::*;
use crate::registers::{self, vgprs};
use gisel::ir::{Bank, Block, Flags, Function, Inst, Opcode, Operand, Reg, Type, op};
use gisel::select::Selection;
use gisel::{Error, Result};
use gisel_amdgpu_isa::Pseudo;
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub enum Wanted {
    Input(Input),
    ArgumentWord(u16),
}

fn input_of(opcode: Opcode) -> Option<Input> {
    Some(match opcode {
        G_AMDGPU_WORKITEM_ID_X => Input::WorkitemIdX,
        G_AMDGPU_WORKITEM_ID_Y => Input::WorkitemIdY,
        G_AMDGPU_WORKITEM_ID_Z => Input::WorkitemIdZ,
        G_AMDGPU_WORKGROUP_ID_X => Input::WorkgroupIdX,
        G_AMDGPU_WORKGROUP_ID_Y => Input::WorkgroupIdY,
        G_AMDGPU_WORKGROUP_ID_Z => Input::WorkgroupIdZ,
        G_AMDGPU_DISPATCH_PTR => Input::DispatchPtr,
        G_AMDGPU_QUEUE_PTR => Input::QueuePtr,
        G_AMDGPU_DISPATCH_ID => Input::DispatchId,
        G_AMDGPU_KERNARG_SEGMENT_PTR => Input::KernargPtr,
        G_AMDGPU_IMPLICITARG_PTR => Input::ImplicitArgPtr,
        _ => return None,
    })
}

impl Amdgpu<'_> {
    /// Notes the result of `inst` for [`Amdgpu::define_inputs`], if it is an input.
    pub(super) fn want_input(&mut self, cx: &mut Selection, inst: Inst) -> Result<bool> {
        let wanted = match cx.body.opcode(inst) {
            G_AMDGPU_ARGUMENT_WORD => match cx.body.uses(inst)[0].imm() {
                number if !self.is_kernel && (0..VGPR_WORDS as i64).contains(&number) => {
                    Wanted::ArgumentWord(number as u16)
                }
                number => {
                    let cause = format!("word {number} of the arguments is not passed in a VGPR");
                    return Err(Error::unsupported(cx.loc(), cause));
                }
            },
            opcode => match input_of(opcode) {
                Some(input) => Wanted::Input(input),
                None => return Ok(false),
            },
        };
        let result = cx.body.result(inst);
        self.classify(cx, result)?;
        self.wanted.push((wanted, result));
        Ok(true)
    }

    /// Starts the function with the definitions of the inputs that it reads.
    pub(super) fn define_inputs(&self, function: &mut Function) -> Result<()> {
        function.inputs = if self.uses_flat_scratch { Input::FlatScratchInit.bit() } else { 0 };
        for &(wanted, _) in &self.wanted {
            if let Wanted::Input(input) = wanted
                && !abi::is_always_zero(input, function)
            {
                function.inputs |= input.bit();
            }
        }
        let abi = Abi::new(function, self.processor, self.wave);
        function.live_ins.clear();
        let mut prologue = Prologue { function, insts: SmallVec::new(), packed_ids: None };
        for &(wanted, result) in self.wanted.iter().rev() {
            match wanted {
                Wanted::ArgumentWord(number) => {
                    prologue.read(result, Place { reg: vgprs(number, 1), field: None });
                }
                Wanted::Input(input) if abi::is_always_zero(input, prologue.function) => {
                    prologue.zero(result)
                }
                Wanted::Input(input) => {
                    let loc = prologue.function.body.loc(prologue.function.body.def(result));
                    let missing =
                        || Error::unsupported(loc, format!("this function has no {input:?} input"));
                    prologue.read(result, abi.place(input).ok_or_else(missing)?);
                }
            }
        }
        let Prologue { function, insts, .. } = prologue;
        function.body.insts_mut(Block::ENTRY).splice(..0, insts);
        Ok(())
    }
}

struct Prologue<'a> {
    function: &'a mut Function,
    insts: SmallVec<[Inst; 16]>,
    /// The copy of the one register that holds all three work-item ids.
    packed_ids: Option<Reg>,
}

impl Prologue<'_> {
    /// The new instruction has the place in the source of the one that defined `original`.
    fn push(&mut self, opcode: Opcode, result: Reg, uses: &[Operand], original: Reg) {
        let body = &mut self.function.body;
        let loc = body.loc(body.def(original));
        self.insts.push(body.new_inst(opcode, Flags::empty(), &[result.into()], uses, loc));
    }

    fn zero(&mut self, result: Reg) {
        let body = &self.function.body;
        let pseudo = match (body.bank(result) == Some(Bank::Vector), body.ty(result).bits()) {
            (true, 64) => Pseudo::V_MOV_B64_PSEUDO,
            (true, _) => Pseudo::V_MOV_B32_e32,
            (false, 64) => Pseudo::S_MOV_B64,
            (false, _) => Pseudo::S_MOV_B32,
        };
        self.push(opcode(pseudo), result, &[Operand::Imm(0)], result);
    }

    fn read(&mut self, result: Reg, place: Place) {
        if !self.function.live_ins.contains(&place.reg) {
            self.function.live_ins.push(place.reg);
        }
        let physical = [Operand::Phys(place.reg)];
        let Some(shift) = place.field else {
            return self.push(op::COPY, result, &physical, result);
        };
        let packed = self.packed_ids.unwrap_or_else(|| {
            let packed = self.function.body.new_reg(Type::I32);
            self.function.body.set_bank(packed, Bank::Vector);
            self.function.body.set_class(packed, registers::VGPR_32);
            self.push(op::COPY, packed, &physical, result);
            packed
        });
        self.packed_ids = Some(packed);
        let uses =
            [packed.into(), Operand::Imm(shift.into()), Operand::Imm(WORKITEM_ID_BITS.into())];
        self.push(opcode(Pseudo::V_BFE_U32_e64), result, &uses, result);
    }
}
