//! Loads from global memory or a buffer straight to LDS.

use super::call::{Arguments, Outcome, access, join};
use super::fat_pointers::FatPointer;
use crate::target::dialect::space;
use crate::target::intrinsics::is_indexed;
use crate::target::opcodes::*;
use gisel::Type;
use gisel::ir::op::G_ADD;
use gisel::ir::{MemFlags, MemOperand, Operand};
use gisel::legalize::Lowering;
use gisel::rewrite::{Emit, Op, Results};
use gisel_amdgpu_isa::{Opcode, Processor, cache_policy};

// Bits of a member's number.
const IS_ASYNC: i64 = 2;
const FROM_BUFFER: i64 = 4;

pub fn lower(b: &mut Lowering<'_>, op: &Op<'_>, processor: &Processor) -> Outcome<Results> {
    let (member, mut arguments) = (op.uses[0].imm(), Arguments::of(op));
    let mut from_buffer = member & FROM_BUFFER != 0;
    let mut source = if from_buffer { arguments.words(b, 4)? } else { arguments.value()? };
    let (lds, zero) = (arguments.words(b, 1)?, b.constant(Type::I32, 0));
    let ty = match arguments.constant(b)? {
        bytes @ (1 | 2 | 4) => Type::int(8 * bytes as u32),
        12 | 16 if Opcode::GlobalLoadLdsB128.info().edition(processor).is_none() => {
            return Err("this processor loads at most 4 bytes a lane to LDS");
        }
        bytes @ (12 | 16) => Type::I32.times(bytes as u32 / 4),
        _ => return Err("a lane loads 1, 2, 4, 12 or 16 bytes"),
    };
    let mut word = |is_given| if is_given { arguments.words(b, 1) } else { Ok(zero) };
    let (index, mut vector_offset, scalar_offset) =
        (word(is_indexed(member))?, word(from_buffer)?, word(from_buffer)?);
    let (offset, policy) = (arguments.constant(b)? as i32, arguments.constant(b)?);
    arguments.end()?;
    if b.ty(source) == Type::pointer(space::BUFFER_FAT, 160) {
        let pointer = FatPointer::of(b, source);
        (from_buffer, source, vector_offset) = (true, join(b, &pointer.descriptor), pointer.offset);
    }

    // An offset that the instruction cannot hold is added to both addresses.
    let opcode = if from_buffer { Opcode::BufferLoadLdsB32 } else { Opcode::GlobalLoadLdsB32 };
    let immediate = if opcode.info().offsets(processor).contains(&offset) { offset } else { 0 };
    let rest = offset - immediate;
    let lds = b.binary_imm(G_ADD, lds, (rest as u32).into());
    let (opcode, mut uses) = if from_buffer {
        let vector_offset = b.binary_imm(G_ADD, vector_offset, (rest as u32).into());
        let mut uses = [source, scalar_offset, index, vector_offset].map(Operand::Reg).to_vec();
        uses.extend([immediate.into(), is_indexed(member).into()].map(Operand::Imm));
        (G_AMDGPU_BUFFER_LOAD_LDS, uses)
    } else if b.ty(source) == Type::pointer(space::GLOBAL, 64) {
        let address = b.offset(source, i64::from(rest) as u64);
        (G_AMDGPU_GLOBAL_LOAD_LDS, vec![address.into(), Operand::Imm(immediate.into())])
    } else {
        return Err("it loads only from global memory or a buffer");
    };
    let order = if member & IS_ASYNC != 0 { cache_policy::ASYNC } else { 0 };
    let mem = MemOperand { space: space::LOCAL, ..access(MemFlags::STORE, ty, policy) };
    uses.extend([Operand::Imm(policy), lds.into(), Operand::Imm(order), mem.into()]);
    b.legal(&Op::new(opcode, Type::I1, &uses));
    Ok(Results::NONE)
}
