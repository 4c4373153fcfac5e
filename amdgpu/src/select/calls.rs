//! Selects calls, the addresses of functions, and what reads or moves the stack pointer.

use super::inputs::Wanted;
use super::rules::Hooks;
use super::source::Source;
use super::{Amdgpu, opcode};
use crate::target::abi::SCRATCH_RESOURCE;
use crate::target::callees::{Callee, Callees};
use crate::target::convention::{FRAME_POINTER, Kind, RETURN_ADDRESS, STACK_ALIGN, STACK_POINTER};
use crate::target::function_info::FunctionInfo;
use crate::target::opcodes::*;
use crate::target::registers::{TAIL_CALL_ADDRESS, vgprs};
use gisel::analysis::call_graph::named_by;
use gisel::ir::{Bank, Flags, Function, Inst, Operand, PhysReg, Reg, op};
use gisel::select::Selection;
use gisel::{Error, FuncId, Result};
use gisel_amdgpu_isa::{Features, Pseudo};

const STACK: Operand = Operand::Phys(STACK_POINTER);

/// What one function's calls need, and what selecting them has found.
pub struct Calls<'a> {
    pub callees: Option<&'a Callees>,
    /// It has no frame that a callee could point into, so it may be gone before its last call.
    allows_tail_calls: bool,
    /// The call that stands for the return after it.
    tail_call: Option<Inst>,
    pub has_calls: bool,
    pub has_dynamic_stack: bool,
}

impl Calls<'_> {
    pub fn new(function: &Function) -> Self {
        let allows_tail_calls = Kind::of(function) == Kind::Function
            && FunctionInfo::of(function).stack_argument_bytes == 0;
        Calls {
            callees: None,
            allows_tail_calls,
            tail_call: None,
            has_calls: false,
            has_dynamic_stack: false,
        }
    }

    pub fn record(&self, function: &mut Function) {
        if self.has_calls || self.has_dynamic_stack {
            FunctionInfo::update(function, |info| {
                (info.has_calls, info.has_dynamic_stack) = (self.has_calls, self.has_dynamic_stack);
            });
        }
    }
}

fn is_call(cx: &Selection, inst: Inst) -> bool {
    matches!(cx.body.opcode(inst), op::G_CALL | op::G_CALL_INDIRECT)
}

impl<'a> Amdgpu<'a> {
    /// Returns whether `inst` is one of this file's.
    pub(super) fn select_call_or_stack(
        &mut self,
        cx: &mut Selection,
        inst: Inst,
        (result, uses): (Reg, &[Operand]),
    ) -> Result<bool> {
        match cx.body.opcode(inst) {
            op::G_CALL | op::G_CALL_INDIRECT => self.select_call(cx, inst, uses)?,
            op::G_FUNCTION_ADDRESS => self.select_function(cx, result, uses[0].function())?,
            op::G_CALL_FRAME | op::G_STACKSAVE => {
                self.read_stack_address(cx, result, STACK_POINTER)?;
            }
            op::G_STACKRESTORE => {
                let mark = self.word_for(cx, STACK, uses[0])?;
                self.set_stack_address(cx, mark)?;
            }
            op::G_DYN_STACKALLOC => self.select_dynamic_alloca(cx, result, uses)?,
            G_AMDGPU_STACK_ARGUMENTS => {
                use op::*;
                let movers = [G_CALL, G_CALL_INDIRECT, G_DYN_STACKALLOC, G_STACKRESTORE];
                let moves = movers.into_iter().any(|opcode| cx.has_opcode(opcode));
                self.read_stack_address(
                    cx,
                    result,
                    if moves { FRAME_POINTER } else { STACK_POINTER },
                )?;
            }
            G_AMDGPU_RETURNADDRESS if !self.is_kernel && uses[0] == Operand::Imm(0) => {
                self.classify(cx, result)?;
                self.wanted.push((Wanted::Argument(RETURN_ADDRESS), result));
            }
            // As in LLVM, frames are not chained.
            G_AMDGPU_RETURNADDRESS => {
                self.emit_common(cx, op::COPY, &mut { result }, &[Operand::Imm(0)])?
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    fn callee(&self, cx: &Selection, id: FuncId) -> Result<&'a Callee> {
        let unknown = || Error::internal(cx.loc(), "the callee's signature was not gathered");
        self.calls.callees.and_then(|callees| callees.get(id)).ok_or_else(unknown)
    }

    fn select_function(&mut self, cx: &mut Selection, result: Reg, function: FuncId) -> Result<()> {
        let is_defined = self.callee(cx, function)?.is_defined;
        self.select_address(cx, result, is_defined, |kind| Operand::RelocatedFunction {
            function,
            kind,
        })
    }

    /// Whether the call just before this return can jump to its callee, which then returns these `words`.
    pub(super) fn ends_in_tail_call(&mut self, cx: &Selection, words: &[Operand]) -> bool {
        let (true, &[.., call, _]) = (self.calls.allows_tail_calls, cx.body.insts(cx.block()))
        else {
            return false;
        };
        let is_returned =
            |(word, result): (&Operand, &Operand)| cx.storage(word.reg()) == result.reg();
        let is_tail_call = is_call(cx, call)
            && ![op::G_FRAME_INDEX, op::G_DYN_STACKALLOC].into_iter().any(|it| cx.has_opcode(it))
            && !cx.body.uses(call).contains(&STACK)
            && self
                .callee(cx, named_by(cx.body, call))
                .is_ok_and(|it| it.signature.kind == Kind::Function)
            && words.len() <= cx.body.defs(call).len()
            && words.iter().zip(cx.body.defs(call)).all(is_returned);
        self.calls.tail_call = is_tail_call.then_some(call);
        is_tail_call
    }

    fn select_call(&mut self, cx: &mut Selection, call: Inst, uses: &[Operand]) -> Result<()> {
        let (function, is_tail) = (named_by(cx.body, call), self.calls.tail_call == Some(call));
        let kind = self.callee(cx, function)?.signature.kind;
        self.moves.forget();
        let mut address = self.temporary(cx, Bank::Scalar, 2)?;
        let (symbol, passed) = if cx.body.opcode(call) == op::G_CALL {
            self.select_function(cx, address, function)?;
            (function.into(), &uses[1..])
        } else {
            self.move_to(cx, address, Source::of(cx, uses[0]).defined())?;
            (Operand::Imm(0), &uses[2..])
        };
        let mut operands = vec![address.into(), symbol];
        if is_tail {
            let found = std::mem::replace(&mut address, self.temporary(cx, Bank::Scalar, 2)?);
            cx.body.set_class(address, TAIL_CALL_ADDRESS);
            cx.push(op::COPY, Flags::empty(), &[address.into()], &[found.into()]);
            operands = vec![address.into(), symbol, Operand::Imm(0)];
        }
        operands.push(Operand::Phys(kind.register_mask(self.processor)));
        if !self.processor.has(Features::ARCHITECTED_FLAT_SCRATCH) {
            operands.push(Operand::Phys(SCRATCH_RESOURCE));
        }
        // No other instruction comes between the copies, where it would have fewer registers.
        let passed = passed.chunks(2).filter(|pair| pair[0] != STACK);
        let words = passed.map(|pair| Ok((pair[0], self.word_for(cx, pair[0], pair[1])?)));
        let words = words.collect::<Result<Vec<_>>>()?;
        if !self.is_given_scratch_resource && !self.scratch_instructions() {
            let resource = self.scratch_resource(cx);
            cx.push(op::COPY, Flags::empty(), &[Operand::Phys(SCRATCH_RESOURCE)], &[resource]);
        }
        for (place, word) in words {
            cx.push(op::COPY, Flags::empty(), &[place], &[word]);
            operands.push(place);
        }
        if is_tail {
            tracing::debug!("made a tail call");
            cx.push(opcode(Pseudo::SI_TCRETURN), Flags::empty(), &[], &operands);
            return Ok(());
        }
        self.calls.has_calls = true;
        let results: Vec<Reg> = cx.body.defined_regs(call).collect();
        if results.len() > kind.result_vgprs().into() {
            return Err(Error::invalid(cx.loc(), "the call has more results than its convention"));
        }
        let places = (0..results.len() as u16).map(|number| vgprs(number, 1));
        let defs: Vec<Operand> =
            [RETURN_ADDRESS].into_iter().chain(places).map(Operand::Phys).collect();
        cx.push(opcode(Pseudo::SI_CALL), Flags::empty(), &defs, &operands);
        for (result, &place) in results.into_iter().zip(&defs[1..]) {
            if cx.is_read(result) {
                self.classify(cx, result)?;
                cx.push(op::COPY, Flags::empty(), &[result.into()], &[place]);
            }
        }
        Ok(())
    }

    /// With buffer instructions, the stack pointer counts the bytes of a whole wave.
    fn stack_shift(&self) -> Option<Operand> {
        let counts_waves = !self.processor.has(Features::ARCHITECTED_FLAT_SCRATCH);
        counts_waves.then(|| Operand::Imm(self.wave.lanes().ilog2().into()))
    }

    fn scalar(
        &mut self,
        cx: &mut Selection,
        pseudo: Pseudo,
        result: Reg,
        operands: &mut [Operand],
    ) -> Result<Operand> {
        let mut results = [result];
        self.emit_pseudo(cx, pseudo, &mut results, operands)?;
        Ok(results[0].into())
    }

    /// The private address that the stack pointer or the frame pointer stands for.
    fn read_stack_address(
        &mut self,
        cx: &mut Selection,
        result: Reg,
        pointer: PhysReg,
    ) -> Result<Operand> {
        match self.stack_shift() {
            Some(shift) => {
                self.scalar(cx, Pseudo::S_LSHR_B32, result, &mut [Operand::Phys(pointer), shift])
            }
            None => self.scalar(cx, Pseudo::S_MOV_B32, result, &mut [Operand::Phys(pointer)]),
        }
    }

    fn set_stack_address(&mut self, cx: &mut Selection, mut address: Operand) -> Result<()> {
        if let Some(shift) = self.stack_shift() {
            address = self.scalar(cx, Pseudo::S_LSHL_B32, Reg::NONE, &mut [address, shift])?;
        }
        self.calls.has_dynamic_stack = true;
        cx.push(opcode(Pseudo::S_MOV_B32), Flags::empty(), &[STACK], &[address]);
        Ok(())
    }

    /// The Legalizer has made the size the same in all lanes, and a multiple of the stack's alignment.
    fn select_dynamic_alloca(
        &mut self,
        cx: &mut Selection,
        result: Reg,
        uses: &[Operand],
    ) -> Result<()> {
        let (bytes, align) = (self.word_for(cx, STACK, uses[0])?, uses[1].imm().min(1 << 31));
        let mut start = self.read_stack_address(cx, Reg::NONE, STACK_POINTER)?;
        if align > STACK_ALIGN.bytes() as i64 {
            start = self.scalar(
                cx,
                Pseudo::S_ADD_I32,
                Reg::NONE,
                &mut [start, Operand::Imm(align - 1)],
            )?;
            start =
                self.scalar(cx, Pseudo::S_AND_B32, Reg::NONE, &mut [start, Operand::Imm(-align)])?;
        }
        let end = self.scalar(cx, Pseudo::S_ADD_I32, Reg::NONE, &mut [start, bytes])?;
        self.set_stack_address(cx, end)?;
        self.emit_common(cx, op::COPY, &mut { result }, &[start])
    }
}
