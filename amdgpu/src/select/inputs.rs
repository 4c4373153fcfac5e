//! Reads a function's inputs. Their places depend on which are used, so this comes last.

use super::{Amdgpu, opcode};
use crate::target::abi::{
    self, Abi, INPUT_OPCODES, Input, Place, WORKGROUP_ID_BITS, WORKITEM_ID_BITS,
};
use crate::target::convention::{MOST_VGPRS, SHADER_SGPRS};
use crate::target::dialect::space;
use crate::target::opcodes::*;
use crate::target::registers::{self, sgprs, vgprs};
use gisel::ir::{Bank, Block, Flags, Function, Inst, Opcode, Operand, PhysReg, Reg, Type, op};
use gisel::select::Selection;
use gisel::{Error, Loc, Result};
use gisel_amdgpu_isa::{Features, Pseudo};
use smallvec::SmallVec;

#[derive(Clone, Copy)]
pub enum Wanted {
    Input(Input),
    Argument(PhysReg),
    WaveId,
}

/// The field of `ttmp8` that numbers a wave in its work-group.
const WAVE_ID_SHIFT: u32 = 25;
const WAVE_ID_BITS: u32 = 5;

fn input_of(opcode: Opcode) -> Option<Input> {
    if opcode.0 < Opcode::FIRST_TARGET {
        return None;
    }
    INPUT_OPCODES.iter().find(|it| it.1 == opcode).map(|it| it.0)
}

impl Amdgpu<'_> {
    /// Notes the result of `inst` for [`Amdgpu::define_inputs`], if it is an input.
    pub(super) fn want_input(&mut self, cx: &mut Selection, inst: Inst) -> Result<bool> {
        let wanted = match cx.body.opcode(inst) {
            opcode @ (G_AMDGPU_ARGUMENT_WORD | G_AMDGPU_ARGUMENT_SGPR) => {
                let is_scalar = opcode == G_AMDGPU_ARGUMENT_SGPR;
                match u16::try_from(cx.body.uses(inst)[0].imm()) {
                    Ok(number @ ..SHADER_SGPRS) if is_scalar => Wanted::Argument(sgprs(number, 1)),
                    Ok(number @ ..MOST_VGPRS) if !is_scalar => Wanted::Argument(vgprs(number, 1)),
                    _ => return Err(Error::unsupported(cx.loc(), "no argument is passed there")),
                }
            }
            G_AMDGPU_WAVE_ID => Wanted::WaveId,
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

    /// Where the aperture is loaded from memory, any flat access may be one to the stack.
    fn needs_flat_scratch(&self, function: &Function) -> bool {
        let body = &function.body;
        if self.calls.has_calls {
            return self.processor.has(Features::FLAT);
        }
        let has_objects = !body.slots.is_empty() || self.calls.has_dynamic_stack;
        if self.processor.has(Features::APERTURE_REGISTERS) || !has_objects {
            return self.uses_flat_scratch;
        }
        let mut insts = body.blocks().flat_map(|block| body.insts(block));
        insts.any(|&inst| body.mem(inst).is_some_and(|mem| mem.space == space::FLAT))
    }

    /// Starts the function with the definitions of the inputs that it reads.
    pub(super) fn define_inputs(&self, function: &mut Function) -> Result<()> {
        function.inputs =
            if self.needs_flat_scratch(function) { Input::FlatScratchInit.bit() } else { 0 };
        for &(wanted, _) in &self.wanted {
            if let Wanted::Input(input) = wanted
                && !abi::is_always_zero(input, function)
            {
                function.inputs |= input.bit();
            }
        }
        let abi = Abi::new(function, self.processor, self.wave);
        function.live_ins.clear();
        // `llc` reads it for the descriptor of private memory, and takes for granted that it is live.
        function.live_ins.extend(abi.place(Input::ImplicitBufferPtr).map(|place| place.reg));
        let mut prologue = Prologue { function, insts: SmallVec::new(), packed_ids: None };
        for &(wanted, result) in self.wanted.iter().rev() {
            match wanted {
                Wanted::Argument(_) if prologue.function.convention.is_kernel() => {
                    let cause = "a kernel has no arguments in registers";
                    return Err(Error::unsupported(prologue.loc_of(result), cause));
                }
                Wanted::Argument(reg) => prologue.read(result, Place { reg, field: None }),
                Wanted::WaveId => prologue
                    .read(result, Place { reg: registers::TTMP8, field: Some(WAVE_ID_SHIFT) }),
                Wanted::Input(input) if abi::is_always_zero(input, prologue.function) => {
                    prologue.zero(result)
                }
                Wanted::Input(input) => {
                    let loc = prologue.loc_of(result);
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
    fn loc_of(&self, original: Reg) -> Loc {
        match self.function.body.def(original) {
            Inst::NONE => self.function.loc,
            inst => self.function.body.loc(inst),
        }
    }

    /// The new instruction has the place in the source of the one that defined `original`.
    fn push(&mut self, opcode: Opcode, result: Reg, uses: &[Operand], original: Reg) {
        let (loc, body) = (self.loc_of(original), &mut self.function.body);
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

    /// A copy of a register that several inputs share.
    fn copy(&mut self, place: Place, bank: Bank, original: Reg) -> Reg {
        let body = &mut self.function.body;
        let copy = body.new_reg(Type::I32);
        body.set_bank(copy, bank);
        registers::class(bank, 1).into_iter().for_each(|class| body.set_class(copy, class));
        self.push(op::COPY, copy, &[Operand::Phys(place.reg)], original);
        copy
    }

    fn read(&mut self, result: Reg, place: Place) {
        if !self.function.live_ins.contains(&place.reg) {
            self.function.live_ins.push(place.reg);
        }
        let physical = [Operand::Phys(place.reg)];
        let Some(shift) = place.field else {
            return self.push(op::COPY, result, &physical, result);
        };
        if matches!(place.reg, registers::TTMP7 | registers::TTMP8) {
            let bits = if place.reg == registers::TTMP7 { WORKGROUP_ID_BITS } else { WAVE_ID_BITS };
            let both = self.copy(place, Bank::Scalar, result).into();
            let field = Operand::Imm((bits << 16 | shift).into());
            return self.push(opcode(Pseudo::S_BFE_U32), result, &[both, field], result);
        }
        let packed = self.packed_ids.unwrap_or_else(|| self.copy(place, Bank::Vector, result));
        self.packed_ids = Some(packed);
        let uses =
            [packed.into(), Operand::Imm(shift.into()), Operand::Imm(WORKITEM_ID_BITS.into())];
        self.push(opcode(Pseudo::V_BFE_U32_e64), result, &uses, result);
    }
}
