//! Buffer fat pointers: a descriptor with an offset (address space 7), or with an index too (9).
//!
//! From the low end, a pointer's words are the offset, the index if it has one, and the descriptor.
//! That is also how it lies in memory and what `ptrtoint` gives. Arithmetic changes only the offset.
//! The Legalizer's steps here give every operation its meaning; [`split`] runs before the optimiser.

mod split;

pub use split::split_fat_pointers;

use super::buffers::{self, Address};
use super::call::{Outcome, join};
use crate::target::dialect::space;
use crate::target::intrinsics::buffer_member;
use gisel::Type;
use gisel::ir::op::*;
use gisel::ir::{Flags, MemOperand, Opcode, Reg};
use gisel::legalize::{Lowering, Regs};
use gisel::rewrite::{Emit, Op, Results, low_mask};
use gisel_amdgpu_isa::Processor;

/// A descriptor's base address has this many bits, and its stride follows.
const ADDRESS_BITS: u32 = 48;
const STRIDE_BITS: u32 = 14;

/// Whether the type's element is a fat pointer.
#[inline]
pub fn is_fat(ty: Type) -> bool {
    ty.element_bits() > 128 && ty.is_pointer()
}

pub struct FatPointer {
    pub offset: Reg,
    index: Option<Reg>,
    pub descriptor: Regs,
}

impl FatPointer {
    /// The parts of a fat pointer, or the start of a resource.
    pub fn of(b: &mut Lowering<'_>, pointer: Reg) -> FatPointer {
        let words = b.words(pointer);
        let (position, descriptor) = words.split_at(words.len() - 4);
        let offset = position.first().copied().unwrap_or_else(|| b.constant(Type::I32, 0));
        let index = position.get(1).copied();
        FatPointer { offset, index, descriptor: Regs::from_slice(descriptor) }
    }

    fn value(&self, b: &mut Lowering<'_>, ty: Type) -> Reg {
        let mut words = Regs::from_elem(self.offset, 1);
        if ty.space() == space::BUFFER_STRIDED {
            words.push(self.index.unwrap_or_else(|| b.constant(Type::I32, 0)));
        }
        words.extend_from_slice(&self.descriptor);
        b.value_from(ty, &words)
    }

    /// Where it points, if the buffer is not swizzled.
    fn linear_address(&self, b: &mut Lowering<'_>) -> Reg {
        let high = b.and_imm(self.descriptor[1], low_mask(ADDRESS_BITS - 32));
        let (base, mut offset) = (b.merge(self.descriptor[0], high), self.offset);
        if let Some(index) = self.index {
            let stride = b.lshr_by(self.descriptor[1], ADDRESS_BITS - 32);
            let stride = b.and_imm(stride, low_mask(STRIDE_BITS));
            let record = b.binary(G_MUL, index, stride);
            offset = b.binary(G_ADD, record, offset);
        }
        let offset = b.cast(G_ZEXT, Type::I64, offset);
        b.binary(G_ADD, base, offset)
    }
}

/// The pointer of type `ty` to the start of a resource.
pub fn to_start(b: &mut Lowering<'_>, ty: Type, descriptor: &[Reg]) -> Reg {
    let offset = b.constant(Type::I32, 0);
    FatPointer { offset, index: None, descriptor: Regs::from_slice(descriptor) }.value(b, ty)
}

/// `G_PTR_ADD`, which never carries out of the offset.
pub fn add(b: &mut Lowering<'_>, op: &Op<'_>) -> Reg {
    let mut pointer = FatPointer::of(b, op.reg(0));
    let uses = [pointer.offset.into(), b.words(op.reg(1))[0].into()];
    let flags = op.flags & Flags::NUW;
    pointer.offset = b.emit(&Op { opcode: G_ADD, flags, ty: Type::I32, uses: &uses });
    pointer.value(b, op.ty)
}

/// `G_PTRMASK` of a fat pointer's offset, or of a resource's address.
pub fn mask(b: &mut Lowering<'_>, op: &Op<'_>) -> Reg {
    let bits = if is_fat(op.ty) { 32 } else { ADDRESS_BITS };
    let mask = b.resize(G_ZEXT, Type::int(bits), op.reg(1));
    let cleared = b.not(mask);
    let cleared = b.cast(G_ZEXT, op.ty.as_int(), cleared);
    let (kept, pointer) = (b.not(cleared), b.to_int(op.reg(0)));
    let masked = b.and(pointer, kept);
    b.int_as(op.ty, masked)
}

/// `G_ADDRSPACE_CAST` from or to a pointer that holds a descriptor.
pub fn cast(b: &mut Lowering<'_>, op: &Op<'_>) -> Option<Reg> {
    if b.ty(op.reg(0)).bits() < 128 {
        // Other pointers have no bounds to make a descriptor of.
        let is_null = b.ty(op.reg(0)).bits() == 64 && b.code.value(op.reg(0)) == Some(0);
        return is_null.then(|| b.constant(op.ty, 0));
    }
    let pointer = FatPointer::of(b, op.reg(0));
    match op.ty.space() {
        space::BUFFER_FAT | space::BUFFER_STRIDED => Some(pointer.value(b, op.ty)),
        space::FLAT | space::GLOBAL | space::CONSTANT => {
            let address = pointer.linear_address(b);
            Some(b.int_as(op.ty, address))
        }
        _ => None,
    }
}

/// The number of an atomic operation in the table `buffer_atomics`.
fn atomic_number(opcode: Opcode) -> Option<i64> {
    const NUMBERED: [Opcode; 16] = [
        G_ATOMICRMW_XCHG,
        G_ATOMIC_CMPXCHG,
        G_ATOMICRMW_ADD,
        G_ATOMICRMW_SUB,
        G_ATOMICRMW_MIN,
        G_ATOMICRMW_UMIN,
        G_ATOMICRMW_MAX,
        G_ATOMICRMW_UMAX,
        G_ATOMICRMW_AND,
        G_ATOMICRMW_OR,
        G_ATOMICRMW_XOR,
        G_ATOMICRMW_UINC_WRAP,
        G_ATOMICRMW_UDEC_WRAP,
        G_ATOMICRMW_FADD,
        G_ATOMICRMW_FMIN,
        G_ATOMICRMW_FMAX,
    ];
    NUMBERED.iter().position(|&it| it == opcode).map(|number| number as i64)
}

/// A load, a store or a native atomic operation, in pieces of at most `widest` bytes.
pub fn access(
    b: &mut Lowering<'_>,
    op: &Op<'_>,
    mem: MemOperand,
    widest: u32,
    processor: &Processor,
) -> Outcome<Results> {
    let pointer = op.reg(usize::from(op.opcode == G_STORE));
    if !is_fat(b.ty(pointer)) {
        return Err("a resource is accessed through intrinsics, or cast to address space 7");
    }
    let FatPointer { offset, index, descriptor } = FatPointer::of(b, pointer);
    let member = buffer_member(atomic_number(op.opcode).unwrap_or(0), index.is_some());
    let resource = join(b, &descriptor);
    let address = Address::new(b, member, resource, index, offset).with_access(mem, widest);
    let bytes = mem.ty.bytes();
    match op.opcode {
        G_STORE => {
            let mut words = b.words(op.reg(0));
            if !mem.ty.bits().is_multiple_of(8) {
                // The rest of the last byte is stored too, and must not be padding.
                let last = mem.ty.bits() as usize / 32;
                words[last] = b.and_imm(words[last], low_mask(mem.ty.bits() % 32));
            }
            buffers::store_words(b, &words, bytes, &address, processor);
            Ok(Results::NONE)
        }
        G_LOAD | G_ZEXTLOAD | G_SEXTLOAD => {
            let words = buffers::load_words(b, bytes, &address, processor);
            if mem.ty.bits() == op.ty.bits() {
                return Ok(b.value_from(op.ty, &words).into());
            }
            let narrow = b.value_from(mem.ty.as_int(), &words);
            Ok(b.cast(if op.opcode == G_SEXTLOAD { G_SEXT } else { G_ZEXT }, op.ty, narrow).into())
        }
        _ => {
            // The instruction takes the new value before the expected one.
            let values = op.uses[1..].iter().rev().filter_map(|operand| operand.as_reg());
            let data: Regs = values.flat_map(|value| b.words(value)).collect();
            Ok(buffers::update(b, op.ty, &data, &address, processor).into())
        }
    }
}
