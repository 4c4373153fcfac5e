//! Buffer descriptors and accesses, and scalar loads of more than four words.

use super::call::{
    Arguments, Outcome, access, data_and_status, join, packs_components, spread, texel_from,
    texel_words, tuple,
};
use super::fat_pointers;
use super::subtarget::has_wide_accesses;
use crate::target::dialect::space;
use crate::target::intrinsics::{MemberKind, buffer_member, is_indexed, member_kind};
use crate::target::isa_facts::IsaFacts;
use crate::target::opcodes::*;
use gisel::Type;
use gisel::ir::op::*;
use gisel::ir::{Align, Flags, MemFlags, MemOperand, Operand, Reg};
use gisel::legalize::{Lowering, Regs};
use gisel::rewrite::{Emit, Op, Results};
use gisel_amdgpu_isa::Processor;

/// The stride replaces the top of the address, which has only 48 bits.
pub fn make_resource(b: &mut Lowering<'_>, op: &Op<'_>) -> Outcome<Results> {
    if op.ty.is_vector() || op.ty.bits() < 128 || b.ty(op.reg(0)).bits() != 64 {
        return Err("it must make a pointer of address space 7, 8 or 9 from one of 64 bits");
    }
    let address = b.words(op.reg(0));
    let (high, stride) = (b.and_imm(address[1], 0xffff), b.word(op.reg(1)));
    let stride = b.shl_by(stride, 16);
    let records = b.resize(G_ZEXT, Type::I32, op.reg(2));
    let words = [address[0], b.or(high, stride), records, op.reg(3)];
    Ok(match fat_pointers::is_fat(op.ty) {
        true => fat_pointers::to_start(b, op.ty, &words),
        false => b.value_from(op.ty, &words),
    }
    .into())
}

/// Where and how a buffer is accessed.
pub struct Address {
    member: i64,
    resource: Reg,
    index: Reg,
    /// The vector offset is the sum of these two.
    base: Reg,
    constant: u32,
    scalar_offset: Reg,
    policy: i64,
    /// What the memory operands have in common.
    mem: MemOperand,
    /// The most bytes that one instruction may move.
    widest: u32,
}

impl Address {
    pub fn new(
        b: &mut Lowering<'_>,
        member: i64,
        resource: Reg,
        index: Option<Reg>,
        offset: Reg,
    ) -> Address {
        let zero = b.constant(Type::I32, 0);
        let (base, constant) = match b.code.value(offset) {
            Some(constant) => (zero, constant),
            None => without_constant(b, offset).unwrap_or((offset, 0)),
        };
        Address {
            member,
            resource,
            index: index.unwrap_or(zero),
            base,
            constant: constant as u32,
            scalar_offset: zero,
            policy: 0,
            mem: access(MemFlags::empty(), Type::I8, 0),
            widest: 16,
        }
    }

    /// The address of a generic access, which keeps its ordering and its flags.
    pub fn with_access(self, mem: MemOperand, widest: u32) -> Address {
        Address { mem: MemOperand { space: space::BUFFER_RESOURCE, ..mem }, widest, ..self }
    }

    fn read(b: &mut Lowering<'_>, member: i64, mut arguments: Arguments<'_>) -> Outcome<Address> {
        Address::read_place(b, member, &mut arguments)?.with_policy(b, arguments)
    }

    fn read_place(
        b: &mut Lowering<'_>,
        member: i64,
        arguments: &mut Arguments<'_>,
    ) -> Outcome<Address> {
        let resource = arguments.words(b, 4)?;
        let index = is_indexed(member).then(|| arguments.words(b, 1)).transpose()?;
        let (offset, scalar_offset) = (arguments.words(b, 1)?, arguments.words(b, 1)?);
        Ok(Address { scalar_offset, ..Address::new(b, member, resource, index, offset) })
    }

    fn with_policy(self, b: &Lowering<'_>, mut last: Arguments<'_>) -> Outcome<Address> {
        let policy = last.constant(b)?;
        last.end()?;
        Ok(Address { policy, mem: access(MemFlags::empty(), Type::I8, policy), ..self })
    }

    /// The operands of a legal access that is `skip` bytes further on, up to its data.
    fn operands(&self, b: &mut Lowering<'_>, skip: u32, processor: &Processor) -> Vec<Operand> {
        let total = self.constant.wrapping_add(skip);
        // Accesses that are near each other then share the rest.
        let immediate = total % IsaFacts::of(processor).buffer_offsets.end as u32;
        let offset = b.binary_imm(G_ADD, self.base, (total - immediate).into());
        let registers = [self.resource, self.scalar_offset, self.index, offset].map(Operand::Reg);
        let fields = [immediate.into(), self.member, self.policy].map(Operand::Imm);
        [&registers[..], &fields].concat()
    }

    fn mem(&self, kind: MemFlags, ty: Type, skip: u32) -> Operand {
        MemOperand { flags: self.mem.flags | kind, ..self.mem.part(ty, skip.into()) }.into()
    }

    /// The offset and the size of each access that moves a part of so many bytes.
    fn pieces(&self, bytes: u32, processor: &Processor) -> impl Iterator<Item = (u32, u32)> {
        let has_triples = has_wide_accesses(processor);
        let piece = move |offset: u32| {
            let most = self.widest.min(bytes - offset);
            let fits = |&size: &u32| size <= most && (size != 12 || has_triples);
            [16, 12, 8, 4, 2, 1].into_iter().find(fits).map(|size| (offset, size))
        };
        std::iter::successors(piece(0), move |&(offset, size)| piece(offset + size))
    }
}

/// The range check may see a sum that has not wrapped, so only one that cannot is taken apart.
fn without_constant(b: &Lowering<'_>, offset: Reg) -> Option<(Reg, u64)> {
    if let Some((base, constant)) = b.code.with_constant(offset, G_OR) {
        return (constant & !b.code.known(base).zeros == 0).then_some((base, constant));
    }
    let (base, constant) = b.code.with_constant(offset, G_ADD)?;
    let is_promised = b.code.body.flags(b.code.body.def(offset)).contains(Flags::NUW);
    let is_proved = b.code.known(base).max() + constant <= u32::MAX.into();
    (is_promised || is_proved).then_some((base, constant))
}

fn whole_bytes(ty: Type) -> Outcome<u32> {
    ty.bits().is_multiple_of(8).then_some(ty.bytes()).ok_or("a buffer is accessed in whole bytes")
}

fn stored_type(bytes: u32) -> Type {
    if bytes < 4 { Type::int(8 * bytes) } else { tuple(bytes as usize / 4) }
}

pub fn load(
    b: &mut Lowering<'_>,
    op: &Op<'_>,
    results: &[Type],
    processor: &Processor,
) -> Outcome<Regs> {
    let (member, (ty, has_status)) = (op.uses[0].imm(), data_and_status(results)?);
    let mut address = Address::read(b, buffer_member(0, is_indexed(member)), Arguments::of(op))?;
    // An atomic load must be done each time, and see what other waves have stored.
    if member_kind(op.opcode, member) == Some(MemberKind::Atomic) {
        address.mem.flags |= MemFlags::VOLATILE;
    }
    let bytes = whole_bytes(ty)?;
    if !has_status {
        let words = load_words(b, bytes, &address, processor);
        return Ok(Regs::from_elem(b.value_from(ty, &words), 1));
    } else if address.pieces(bytes, processor).count() > 1 {
        return Err("a load with a status must be one instruction");
    }
    let mut uses = address.operands(b, 0, processor);
    uses.push(address.mem(MemFlags::LOAD, stored_type(bytes), 0));
    let register = tuple(bytes.div_ceil(4) as usize + 1);
    let loaded = b.legal(&Op::new(G_AMDGPU_BUFFER_LOAD_TFE, register, &uses)).0;
    let words = spread(b, loaded);
    Ok([texel_from(b, ty, &words, true), words[words.len() - 1]].into_iter().collect())
}

pub fn load_words(
    b: &mut Lowering<'_>,
    bytes: u32,
    address: &Address,
    processor: &Processor,
) -> Regs {
    let mut words = Regs::new();
    for (offset, bytes) in address.pieces(bytes, processor) {
        let mut uses = address.operands(b, offset, processor);
        uses.push(address.mem(MemFlags::LOAD, stored_type(bytes), offset));
        let register = tuple(bytes.div_ceil(4) as usize);
        let loaded = b.legal(&Op::new(G_AMDGPU_BUFFER_LOAD, register, &uses)).0;
        match words.last_mut() {
            Some(word) if offset % 4 != 0 => {
                let shifted = b.shl_by(loaded, offset % 4 * 8);
                *word = b.or(*word, shifted);
            }
            _ => words.extend(spread(b, loaded)),
        }
    }
    words
}

pub fn store(b: &mut Lowering<'_>, op: &Op<'_>, processor: &Processor) -> Outcome<Results> {
    let mut arguments = Arguments::of(op);
    let value = arguments.value()?;
    let address = Address::read(b, op.uses[0].imm(), arguments)?;
    let (words, bytes) = (b.words(value), whole_bytes(b.ty(value))?);
    store_words(b, &words, bytes, &address, processor);
    Ok(Results::NONE)
}

pub fn store_words(
    b: &mut Lowering<'_>,
    words: &[Reg],
    bytes: u32,
    address: &Address,
    processor: &Processor,
) {
    for (offset, bytes) in address.pieces(bytes, processor) {
        let data = join(b, &words[offset as usize / 4..][..bytes.div_ceil(4) as usize]);
        let data = if bytes < 4 { b.lshr_by(data, offset % 4 * 8) } else { data };
        let mut uses = address.operands(b, offset, processor);
        uses.extend([data.into(), address.mem(MemFlags::STORE, stored_type(bytes), offset)]);
        b.legal(&Op::new(G_AMDGPU_BUFFER_STORE, Type::I1, &uses));
    }
}

pub fn atomic(b: &mut Lowering<'_>, op: &Op<'_>, processor: &Processor) -> Outcome<Results> {
    let (member, mut arguments, ty) = (op.uses[0].imm(), Arguments::of(op), op.ty);
    if !matches!(ty.bits(), 32 | 64) {
        return Err("no atomic instruction takes that type");
    }
    // A compare-and-swap has two values before its address.
    let is_pair = member_kind(op.opcode, member) == Some(MemberKind::Pair);
    let mut data = Regs::new();
    for _ in 0..=usize::from(is_pair) {
        let value = arguments.words(b, ty.bits() as usize / 32)?;
        data.extend(spread(b, value));
    }
    let address = Address::read(b, member, arguments)?;
    Ok(update(b, ty, &data, &address, processor).into())
}

/// The atomic operation that the address's member names. It gives the old value.
pub fn update(
    b: &mut Lowering<'_>,
    ty: Type,
    data: &[Reg],
    address: &Address,
    processor: &Processor,
) -> Reg {
    let mut uses = address.operands(b, 0, processor);
    uses.extend([join(b, data).into(), address.mem(MemFlags::LOAD | MemFlags::STORE, ty, 0)]);
    let old = b.legal(&Op::new(G_AMDGPU_BUFFER_ATOMIC, tuple(ty.bits() as usize / 32), &uses)).0;
    let words = spread(b, old);
    b.value_from(ty, &words)
}

/// An access that converts its components by a format: the descriptor's, or its own.
struct Formatted {
    address: Address,
    /// Up to any data.
    operands: Vec<Operand>,
    /// The components lie in registers as they would in memory.
    is_packed: bool,
}

impl Formatted {
    fn read(
        b: &mut Lowering<'_>,
        op: &Op<'_>,
        mut arguments: Arguments<'_>,
        (ty, has_status): (Type, bool),
        processor: &Processor,
    ) -> Outcome<Formatted> {
        if !matches!(ty.element_bits(), 16 | 32) || ty.lanes() > 4 {
            return Err("it converts up to four components of 16 or 32 bits");
        }
        let is_packed = ty.element_bits() == 32 || packs_components(processor)?;
        // The first of four rows of `buffer_components`.
        let row = match (ty.element_bits(), has_status) {
            (32, false) => 0,
            (32, true) => 12,
            (_, false) if is_packed => 4,
            (_, false) => 8,
            (_, true) => return Err("components of 16 bits cannot have a status"),
        };
        let member = 4 * i64::from(row + ty.lanes() - 1) + op.uses[0].imm();
        let place = Address::read_place(b, member, &mut arguments)?;
        let format = if arguments.left() > 1 { arguments.constant(b)? } else { 0 };
        if format >> 7 != 0 {
            return Err("a format has seven bits");
        }
        let address = place.with_policy(b, arguments)?;
        let mut operands = address.operands(b, 0, processor);
        operands.push(Operand::Imm(format));
        Ok(Formatted { address, operands, is_packed })
    }
}

pub fn formatted_load(
    b: &mut Lowering<'_>,
    op: &Op<'_>,
    results: &[Type],
    processor: &Processor,
) -> Outcome<Regs> {
    let (ty, has_status) = data_and_status(results)?;
    let Formatted { address, mut operands, is_packed } =
        Formatted::read(b, op, Arguments::of(op), (ty, has_status), processor)?;
    let count = if is_packed { ty.bits().div_ceil(32) } else { ty.lanes() };
    let register = tuple(count as usize + usize::from(has_status));
    operands.push(address.mem(MemFlags::LOAD, register, 0));
    let loaded = b.legal(&Op::new(G_AMDGPU_FORMAT_LOAD, register, &operands)).0;
    let words = spread(b, loaded);
    Ok([texel_from(b, ty, &words, is_packed), words[words.len() - 1]].into_iter().collect())
}

pub fn formatted_store(
    b: &mut Lowering<'_>,
    op: &Op<'_>,
    processor: &Processor,
) -> Outcome<Results> {
    let mut arguments = Arguments::of(op);
    let value = arguments.value()?;
    let Formatted { address, mut operands, is_packed } =
        Formatted::read(b, op, arguments, (b.ty(value), false), processor)?;
    let words = texel_words(b, value, is_packed);
    operands.extend([join(b, &words).into(), address.mem(MemFlags::STORE, tuple(words.len()), 0)]);
    Ok(b.legal(&Op::new(G_AMDGPU_FORMAT_STORE, Type::I1, &operands)))
}

pub fn scalar_load(b: &mut Lowering<'_>, op: &Op<'_>, processor: &Processor) -> Outcome<Results> {
    let (resource, offset, policy) = (op.reg(0), op.reg(1), op.uses[2].imm());
    let resource = b.words(resource);
    let resource = join(b, &resource);
    // The scalar unit reads whole words, and ignores the low bits of the offset.
    if op.ty.bits() < 32 {
        let address = Address { policy, ..Address::new(b, 0, resource, None, offset) };
        let words = load_words(b, whole_bytes(op.ty)?, &address, processor);
        return Ok(b.value_from(op.ty, &words).into());
    }
    let (count, mut words) = (op.ty.bits().div_ceil(32) as usize, Regs::new());
    while words.len() < count {
        // What lies past the end of the buffer reads as zero, so a load may be too wide.
        let ty = tuple((count - words.len()).next_power_of_two().min(16));
        let uses = [offset.into(), b.constant(Type::I32, 4 * words.len() as u64).into()];
        let offset = b.emit(&Op { opcode: G_ADD, flags: Flags::NUW, ty: Type::I32, uses: &uses });
        let mem = access(MemFlags::LOAD | MemFlags::INVARIANT, ty, 0);
        let mem = MemOperand { align: Align::from_log2(2), ..mem };
        let uses = [resource.into(), offset.into(), Operand::Imm(policy), mem.into()];
        let loaded = b.legal(&Op::new(G_AMDGPU_S_BUFFER_LOAD, ty, &uses)).0;
        words.extend(spread(b, loaded));
    }
    Ok(b.value_from(op.ty, &words).into())
}

/// Keeps a load that may turn out to be scalar in pieces of 8 or 16 words. If it does not,
/// [`split_vector_loads`](crate::banks::split_vector_loads) takes them apart.
pub fn wide_load(b: &mut Lowering<'_>, op: &Op<'_>) -> Option<Reg> {
    let mem = op.uses[1].mem();
    if !mem.ty.bits().is_multiple_of(256)
        || mem.ty.bits() != op.ty.bits()
        || !matches!(mem.space, space::GLOBAL | space::CONSTANT)
        || !crate::banks::is_scalar_access(mem)
    {
        return None;
    }
    let (count, mut words) = (op.ty.bits() as usize / 32, Regs::new());
    while words.len() < count {
        let (ty, offset) = (tuple((count - words.len()).min(16)), 4 * words.len() as u64);
        let uses = [b.offset(op.reg(0), offset).into(), mem.part(ty, offset).into()];
        let loaded = b.legal(&Op::new(G_LOAD, ty, &uses)).0;
        words.extend(b.unmerge(loaded));
    }
    Some(b.value_from(op.ty, &words))
}
