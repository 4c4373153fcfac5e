//! The caller's side of a call: each word of an argument gets its register or its place on the stack,
//! and the callee gets the inputs of the launch that it reads.

use super::passing::{
    Assignment, PRIVATE_POINTER, Passed, result_offsets, stack_access, store_on_stack,
};
use crate::target::abi::{INPUT_OPCODES, Input, WORKITEM_ID_BITS, WORKITEM_IDS};
use crate::target::callees::{ALL_INPUTS, Callee, Callees, Signature};
use crate::target::convention::{Kind, PACKED_WORKITEM_IDS, Place, STACK_ALIGN, STACK_POINTER};
use crate::target::dialect::space;
use crate::target::opcodes::*;
use crate::target::registers::{self, sgprs, vgprs};
use gisel::ir::op::*;
use gisel::ir::{Align, MemFlags, MemOperand, Operand, PhysReg, Reg, Shape, StackSlot};
use gisel::legalize::{Lowering, Regs};
use gisel::rewrite::{Emit, Op};
use gisel::{Error, IntPredicate, Result, Type};
use gisel_amdgpu_isa::{Processor, WaveSize};

/// How many bytes of a `byval` argument are copied at once.
const COPY_BYTES: u64 = 16;

/// The function that makes a call.
#[derive(Clone, Copy)]
pub struct Caller<'a> {
    pub processor: &'static Processor,
    pub kind: Kind,
    pub callees: &'a Callees,
    pub last_workitem: [u32; 3],
}

/// The operands of a legal call.
struct Operands(Vec<Operand>);

impl Operands {
    fn pass(&mut self, register: PhysReg, word: Reg) {
        self.0.extend([Operand::Phys(register), word.into()]);
    }
}

impl Caller<'_> {
    /// Gives the values of the call's results.
    pub fn call(&self, b: &mut Lowering<'_>, op: &Op<'_>) -> Result<Regs> {
        let (head, arguments) = op.uses.split_at(if op.opcode == G_CALL { 1 } else { 2 });
        let signature = &self.callee(b, head[head.len() - 1])?.signature;
        let Signature { kind, packing, params, results } = signature;
        let mut assignment = Assignment::default();
        assignment.assign((*kind, *packing), (params, results), self.processor, b.code.loc)?;

        // An address may have become known. Only a callee of the right type counts all of the stack.
        let known = head[0].as_reg().and_then(|it| b.code.body.defined_by(it, G_FUNCTION_ADDRESS));
        let is_callable =
            |it: &&[Operand]| self.callee(b, it[0]).is_ok_and(|it| it.signature.kind == *kind);
        let known = known.filter(|_| assignment.stack_bytes == 0).filter(is_callable);
        let mut operands = Operands(known.unwrap_or(head).to_vec());
        let (opcode, inputs) = match operands.0[..] {
            [direct] => (G_CALL, self.callee(b, direct)?.inputs),
            _ => (G_CALL_INDIRECT, ALL_INPUTS),
        };
        let has_inputs = matches!(self.kind, Kind::Kernel | Kind::Function);
        if *kind == Kind::Function && (has_inputs || inputs != ALL_INPUTS) {
            self.pass_inputs(b, inputs, &mut operands);
        }

        let offsets = result_offsets(&b.code.body, results.iter().copied());
        let buffer = assignment.result_address.map(|_| {
            let slot = b
                .code
                .body
                .slots
                .push(StackSlot { bytes: offsets[results.len()], align: STACK_ALIGN });
            b.op(G_FRAME_INDEX, PRIVATE_POINTER, &[slot.into()])
        });
        pass_arguments(b, (&assignment, signature), (arguments, buffer), &mut operands);

        let count = if buffer.is_some() { 0 } else { assignment.words_of(results) };
        let call = b.code.inst_of(
            &Op::new(opcode, Type::I32, &operands.0),
            std::iter::repeat_n(Type::I32, count),
        );
        let (words, mut first): (Vec<Reg>, _) = (b.code.body.defined_regs(call).collect(), 0);
        let result = |(&ty, offset)| {
            if let Some(buffer) = buffer {
                let (address, mem) = stack_access(b, MemFlags::LOAD, ty, (buffer, offset));
                return b.load(address, mem);
            }
            let own = &words[first..];
            first += packing.words(ty) as usize;
            assignment.join(b, ty, |_, index| own[index])
        };
        Ok(results.iter().zip(offsets).map(result).collect())
    }

    fn callee(&self, b: &Lowering<'_>, function: Operand) -> Result<&Callee> {
        let unknown = || Error::internal(b.code.loc, "the callee's signature was not gathered");
        self.callees.get(function.function()).ok_or_else(unknown)
    }

    fn pass_inputs(&self, b: &mut Lowering<'_>, inputs: u32, operands: &mut Operands) {
        let mut packed_ids = None;
        for (input, opcode) in INPUT_OPCODES.into_iter().filter(|it| inputs & it.0.bit() != 0) {
            if let Some(axis) = WORKITEM_IDS.iter().position(|&id| id == input) {
                packed_ids = Some(self.with_workitem_id(b, packed_ids, (axis, opcode)));
            } else if let Some((_, numbers)) = Input::in_callee(input).and_then(registers::numbers)
                && let [Shape::Is(ty)] = *b.code.body.dialect.info(opcode).defs
            {
                let value = b.op(opcode, ty, &[]);
                for (number, word) in numbers.zip(b.words(value)) {
                    operands.pass(sgprs(number as u16, 1), word);
                }
            }
        }
        packed_ids.into_iter().for_each(|ids| operands.pass(vgprs(PACKED_WORKITEM_IDS, 1), ids));
    }

    /// The ids that are packed so far, and one more.
    fn with_workitem_id(
        &self,
        b: &mut Lowering<'_>,
        packed: Option<Reg>,
        (axis, opcode): (usize, gisel::ir::Opcode),
    ) -> Reg {
        if self.kind == Kind::Function {
            return b.op(
                G_AMDGPU_ARGUMENT_WORD,
                Type::I32,
                &[Operand::Imm(PACKED_WORKITEM_IDS.into())],
            );
        }
        let id = match self.last_workitem[axis] {
            0 => b.constant(Type::I32, 0),
            _ => b.op(opcode, Type::I32, &[]),
        };
        let field = b.shl_by(id, axis as u32 * WORKITEM_ID_BITS);
        packed.map_or(field, |packed| b.binary(G_OR, packed, field))
    }
}

/// `buffer` is the memory for the results, if they need that.
fn pass_arguments(
    b: &mut Lowering<'_>,
    (assignment, signature): (&Assignment, &Signature),
    (arguments, buffer): (&[Operand], Option<Reg>),
    operands: &mut Operands,
) {
    let mut frame = Reg::NONE;
    if let bytes @ 1.. = assignment.stack_bytes {
        frame = b.op(G_CALL_FRAME, PRIVATE_POINTER, &[Operand::Imm(bytes.into())]);
        operands.pass(STACK_POINTER, frame);
    }
    let mut words = Vec::from_iter(buffer.map(|buffer| b.word(buffer)));
    for ((argument, param), &passed) in
        arguments.iter().zip(&signature.params).zip(&assignment.params)
    {
        match (passed, param.pointee) {
            (Passed::Copy(offset), Some(copy)) => {
                copy_to_stack(b, (argument.reg(), copy.align), copy.bytes, (frame, offset.into()));
            }
            _ => assignment.split(b, argument.reg(), param.flags, &mut words),
        }
    }
    for (&place, word) in assignment.result_address.iter().chain(&assignment.places).zip(words) {
        match place {
            _ if b.code.is_undefined(word) => {}
            Place::Sgpr(number) => operands.pass(sgprs(number, 1), word),
            Place::Vgpr(number) => operands.pass(vgprs(number, 1), word),
            Place::Stack(offset) => store_on_stack(b, word, (frame, offset.into())),
        }
    }
}

fn copy_to_stack(
    b: &mut Lowering<'_>,
    (from, align): (Reg, Align),
    bytes: u64,
    (frame, start): (Reg, u64),
) {
    for offset in (0..bytes).step_by(COPY_BYTES as usize) {
        let ty = Type::int(8 * COPY_BYTES.min(bytes - offset) as u32);
        let address = b.offset(from, offset);
        let value = b.load(
            address,
            MemOperand::new(MemFlags::LOAD, ty, space::PRIVATE, align.at_offset(offset)),
        );
        store_on_stack(b, value, (frame, start + offset));
    }
}

/// A wave has one stack pointer, so every lane gets as much as the one that asks for most.
pub fn dynamic_alloca(b: &mut Lowering<'_>, op: &Op<'_>, wave: WaveSize) -> Reg {
    /// No lane has this much private memory.
    const SIZE_BITS: u32 = 22;
    let padded = b.binary_imm(G_ADD, op.reg(0), STACK_ALIGN.bytes() - 1);
    let mut most = b.and_imm(padded, STACK_ALIGN.bytes().wrapping_neg());
    if b.code.value(most).is_none() {
        let (own, known) = (most, b.code.known(most));
        most = b.constant(Type::I32, 0);
        for bit in (0..SIZE_BITS).rev().filter(|bit| known.zeros >> bit & 1 == 0) {
            let trial = b.binary_imm(G_OR, most, 1 << bit);
            let reaches = b.icmp(IntPredicate::Uge, own, trial);
            let lanes = b.op(G_AMDGPU_BALLOT, Type::int(wave.lanes()), &[reaches.into()]);
            let any = b.icmp_imm(IntPredicate::Ne, lanes, 0);
            most = b.select(any, trial, most);
        }
    }
    b.legal(&Op { uses: &[most.into(), op.uses[1]], ..*op }).0
}
