//! Arguments, the segments that a launch provides, and addresses in the flat space.

use crate::target::dialect::space;
use crate::target::function_info::FunctionInfo;
use crate::target::kernarg::{
    self, Argument, Hidden, MAX_ARGUMENT_BYTES, PRIVATE_BASE, SHARED_BASE,
};
use crate::target::opcodes::*;
use gisel::ir::op::*;
use gisel::ir::{Align, Block, Body, Function, Inst, MemFlags, MemOperand, Operand, Reg};
use gisel::legalize::{Lowering, Regs};
use gisel::rewrite::{Emit, Op};
use gisel::{Error, IntPredicate, Result, Type};
use gisel_amdgpu_isa::Processor;
use std::cell::Cell;
use std::ops::Range;

/// Of both the argument segment and the dispatch packet.
const SEGMENT_ALIGN: Align = Align::from_log2(4);
pub const CONSTANT_POINTER: Type = Type::pointer(space::CONSTANT, 64);

/// What one function is given.
#[derive(Default)]
pub struct Inputs {
    is_kernel: bool,
    arguments: Vec<Argument>,
    hidden_offset: u32,
    reads_hidden: Cell<bool>,
    /// For each word of the explicit arguments, the words that are loaded with it; none if unread.
    loads: Vec<Range<u32>>,
    pub last_workitem: [u32; 3],
    /// The upper half of the addresses that 32-bit constant pointers stand for.
    pub high_bits: u32,
}

impl Inputs {
    pub fn survey(&mut self, function: &mut Function) -> Result<()> {
        self.is_kernel = function.convention.is_kernel();
        self.high_bits = FunctionInfo::of(function).address_high_bits;
        self.last_workitem = last_workitem(function);

        self.reads_hidden.set(false);
        if !self.is_kernel {
            return Ok(());
        }
        self.arguments.clear();
        let extent = kernarg::lay_out(function, |_, argument| self.arguments.push(argument))?;
        self.hidden_offset = extent.hidden_offset;
        self.loads.clear();
        self.loads.resize(extent.end.div_ceil(4) as usize, 0..0);
        let body = &function.body;
        // Arguments stand only in the entry block.
        for &inst in
            body.insts(Block::ENTRY).iter().filter(|&&inst| body.opcode(inst) == G_ARGUMENT)
        {
            let Argument { offset, is_reference, .. } =
                self.arguments[body.uses(inst)[0].imm() as usize];
            let words = words_around(offset, body.ty(body.result(inst)).bytes());
            words
                .filter(|_| !is_reference)
                .for_each(|word| self.loads[word as usize] = word..word + 1);
        }
        self.group_loads();
        Ok(())
    }

    /// Records the hidden arguments that a legalized function needs.
    pub fn record_hidden_arguments(&self, function: &mut Function) {
        let hidden = self.reads_hidden.get().then(|| match self.is_kernel {
            true => super::hidden::find_read(&function.body, self.hidden_offset),
            false => Hidden::DECLINABLE,
        });
        FunctionInfo::update(function, |info| info.hidden = hidden);
    }

    /// Covers the words that are read with the widest scalar loads that are mostly of use.
    fn group_loads(&mut self) {
        let mut first = 0;
        while first < self.loads.len() {
            let is_worthwhile = |&length: &usize| {
                let words = self.loads.get(first..first + length).unwrap_or_default();
                let read = words.iter().filter(|load| !load.is_empty()).count();
                !self.loads[first].is_empty() && 4 * read >= 3 * length
            };
            let length = [16, 8, 4, 2].into_iter().find(is_worthwhile).unwrap_or(1);
            self.loads[first..first + length].fill(first as u32..(first + length) as u32);
            first += length;
        }
    }

    pub fn argument(&self, b: &mut Lowering<'_>, op: &Op<'_>) -> Reg {
        let Argument { offset, is_reference, .. } = self.arguments[op.uses[0].imm() as usize];
        let wanted = words_around(offset, op.ty.bytes());
        let segment = b.op(G_AMDGPU_KERNARG_SEGMENT_PTR, CONSTANT_POINTER, &[]);
        if is_reference {
            let address = b.offset(segment, offset.into());
            return b.cast(G_ADDRSPACE_CAST, op.ty, address);
        }
        let mut words = Regs::new();
        while words.len() < wanted.len() {
            let next = wanted.start + words.len() as u32;
            let load = self.loads[next as usize].clone();
            let loaded = load_words(b, segment, load.clone());
            words.extend_from_slice(&loaded[(next - load.start) as usize..]);
        }
        b.field(&words, offset % 4 * 8, op.ty)
    }

    pub fn hidden_arguments(&self, b: &mut Lowering<'_>) -> Option<Reg> {
        self.reads_hidden.set(true);
        self.is_kernel.then(|| {
            let segment = b.op(G_AMDGPU_KERNARG_SEGMENT_PTR, CONSTANT_POINTER, &[]);
            b.offset(segment, self.hidden_offset.into())
        })
    }

    /// A load from constant memory, if it is better done another way.
    pub fn load(&self, b: &mut Lowering<'_>, op: &Op<'_>) -> Option<Reg> {
        let (pointer, mem) = (op.reg(0), op.uses[1].mem());
        if mem.space == space::CONSTANT_32BIT {
            let pointer = b.cast(G_ADDRSPACE_CAST, CONSTANT_POINTER, pointer);
            let uses = [pointer.into(), MemOperand { space: space::CONSTANT, ..mem }.into()];
            return Some(b.emit(&Op { uses: &uses, ..*op }));
        }
        // LLVM's memory model has no code for an atomic load of constant memory.
        if mem.is_atomic() && mem.space == space::CONSTANT {
            let pointer = b.cast(G_ADDRSPACE_CAST, Type::pointer(space::GLOBAL, 64), pointer);
            let uses = [pointer.into(), MemOperand { space: space::GLOBAL, ..mem }.into()];
            return Some(b.emit(&Op { uses: &uses, ..*op }));
        }
        // Both segments are whole words, so the scalar unit can load the one around a small field.
        let (base, offset) = b.code.with_constant(pointer, G_PTR_ADD).unwrap_or((pointer, 0));
        let is_from = |opcode| b.code.body.defined_by(base, opcode).is_some();
        let is_segment = is_from(G_AMDGPU_KERNARG_SEGMENT_PTR) || is_from(G_AMDGPU_DISPATCH_PTR);
        let is_small = offset % 4 + u64::from(mem.ty.bytes()) <= 4;
        if !is_segment
            || !is_small
            || !mem.is_simple()
            || op.ty != mem.ty
            || offset > 2 * u64::from(MAX_ARGUMENT_BYTES)
        {
            return None;
        }
        let words = load_words(b, base, words_around(offset as u32, 1));
        Some(b.field(&words, offset as u32 % 4 * 8, op.ty))
    }
}

/// The largest id that a work-item can have in each dimension.
pub fn last_workitem(function: &Function) -> [u32; 3] {
    let largest = FunctionInfo::of(function).max_group_size;
    let sizes = function.required_group_size.unwrap_or([largest; 3]);
    sizes.map(|size| size.clamp(1, largest) - 1)
}

fn words_around(offset: u32, bytes: u32) -> Range<u32> {
    offset / 4..(offset + bytes).div_ceil(4)
}

/// One scalar load. Value numbering makes all requests for it the same instruction.
fn load_words(b: &mut Lowering<'_>, segment: Reg, words: Range<u32>) -> Regs {
    let (offset, count) = (u64::from(words.start) * 4, words.len() as u32);
    let ty = if count <= 2 { Type::int(32 * count) } else { Type::I32.times(count) };
    let flags = MemFlags::LOAD | MemFlags::INVARIANT;
    let mem = MemOperand::new(flags, ty, space::CONSTANT, SEGMENT_ALIGN.at_offset(offset));
    let uses = [b.offset(segment, offset).into(), mem.into()];
    let loaded = b.legal(&Op::new(G_LOAD, ty, &uses)).0;
    if count == 1 { Regs::from_elem(loaded, 1) } else { b.unmerge(loaded) }
}

/// An aperture from the hidden arguments, where no register holds it.
pub fn load_aperture(b: &mut Lowering<'_>, op: &Op<'_>) -> Reg {
    let hidden = b.op(G_AMDGPU_IMPLICITARG_PTR, CONSTANT_POINTER, &[]);
    let address = b.offset(
        hidden,
        if op.uses[0].imm() == space::LOCAL.into() { SHARED_BASE } else { PRIVATE_BASE }.into(),
    );
    let flags = MemFlags::LOAD | MemFlags::INVARIANT;
    b.load(address, MemOperand::new(flags, op.ty, space::CONSTANT, Align::natural(op.ty)))
}

/// Fails at the first access through a flat pointer, or use of an aperture.
pub fn refuse_flat_memory(body: &Body, processor: &Processor) -> Result<()> {
    let needs_flat = |&&inst: &&Inst| match body.opcode(inst) {
        G_AMDGPU_IS_SHARED | G_AMDGPU_IS_PRIVATE => true,
        G_ADDRSPACE_CAST => {
            matches!(body.ty(body.uses(inst)[0].reg()).space(), space::LOCAL | space::PRIVATE)
        }
        _ => body
            .uses(inst)
            .iter()
            .filter_map(|operand| operand.as_mem())
            .any(|mem| mem.space == space::FLAT),
    };
    let Some(&inst) = body.blocks().flat_map(|block| body.insts(block)).find(needs_flat) else {
        return Ok(());
    };
    Err(Error::unsupported(body.loc(inst), format!("{} has no flat address space", processor.name)))
}

/// Casts between address spaces, and tests of which one a flat address is in.
pub fn convert_address(b: &mut Lowering<'_>, op: &Op<'_>, high_bits: u32) -> Option<Reg> {
    use space::*;
    let pointer = op.reg(0);
    let address = b.to_int(pointer);
    let (from, dialect) = (b.ty(pointer).space(), b.code.body.dialect);
    let aperture = |b: &mut Lowering<'_>, space: u8| {
        b.op(G_AMDGPU_APERTURE, Type::I32, &[Operand::Imm(space.into())])
    };
    if op.opcode != G_ADDRSPACE_CAST {
        let expected = aperture(b, if op.opcode == G_AMDGPU_IS_SHARED { LOCAL } else { PRIVATE });
        let high = *b.words(address).get(1)?;
        return Some(b.icmp(IntPredicate::Eq, high, expected));
    }
    let converted = match (from, op.ty.space()) {
        (CONSTANT_32BIT, FLAT | GLOBAL | CONSTANT) => {
            let high = b.constant(Type::I32, high_bits.into());
            b.merge(address, high)
        }
        (FLAT | GLOBAL | CONSTANT, FLAT | GLOBAL | CONSTANT | CONSTANT_32BIT) => {
            b.resize(G_ZEXT, op.ty.as_int(), address)
        }
        (LOCAL | PRIVATE, FLAT) => {
            let high = aperture(b, from);
            let (flat, null) = (b.merge(address, high), b.constant(Type::I64, 0));
            let is_null = b.icmp_imm(IntPredicate::Eq, address, dialect.space(from).null);
            b.select(is_null, null, flat)
        }
        (FLAT, LOCAL | PRIVATE) => {
            let (low, null) =
                (b.word(address), b.constant(Type::I32, dialect.space(op.ty.space()).null));
            let is_null = b.icmp_imm(IntPredicate::Eq, address, 0);
            b.select(is_null, null, low)
        }
        // The two have no address in common, so LLVM's result is poison.
        _ => return Some(b.undefined(op.ty)),
    };
    Some(b.int_as(op.ty, converted))
}
