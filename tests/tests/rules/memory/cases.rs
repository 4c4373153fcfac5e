//! An example's access at the edges of its instruction's offsets, with inputs and memory for it.

use crate::{Machine, Outcome};
use fastrand::Rng;
use gisel::Loc;
use gisel::ir::{
    Bank, Block, Body, Flags, MemFlags, MemOperand, Opcode, Operand, Param, Reg, Type, op,
};
use gisel::select::example::Built;
use gisel_amdgpu::target::dialect::space;
use gisel_amdgpu::target::intrinsics::is_indexed;
use gisel_amdgpu::target::opcodes::*;
use gisel_amdgpu_isa::{Class, Generation, Pseudo, WordFormat};
use gisel_amdgpu_sim::bench::{Bench, Space};
use gisel_tests::values::{draw, mask};

/// Enough for the largest offset of an instruction whose base must not be negative.
pub const SCRATCH_BYTES: u32 = 4608;
/// How many bytes on either side of the accesses must stay as they are.
const GUARD: u64 = 16;
const LANES: usize = 3;
/// The upper halves of flat addresses in LDS and in scratch.
const APERTURES: [u64; 2] = [1 << 48, 2 << 48];

pub struct Case {
    pub built: Built,
    /// The inputs of each active lane.
    pub lanes: Vec<Vec<u128>>,
    /// All the memory that is defined.
    pub windows: Vec<Window>,
}

pub struct Window {
    pub space: Space,
    pub start: u64,
    pub bytes: Vec<u8>,
}

/// How an address is made of its parts.
#[derive(Clone, Copy, PartialEq)]
enum Shape {
    /// A sum that promises to stay in its object, and does.
    InBounds,
    /// One that promises nothing. Its base is negative, or outside its aperture, if it can be.
    Wrapping,
    /// A scalar base, a vector index of 32 bits, and the offset.
    Indexed,
    Constant,
}

/// The example as it is written, and then with each offset and shape that suits it.
pub fn around(rng: &mut Rng, machine: Machine, example: &Built) -> Outcome<Vec<Case>> {
    let selected = machine.select(example)?;
    let pseudos = selected.insts(Block::ENTRY).iter().filter(|&&inst| selected.mem(inst).is_some());
    let mut pseudos =
        pseudos.filter_map(|&it| Pseudo::from_index(selected.opcode(it).machine_index()?));
    let info = pseudos.find_map(|it| it.info().opcode).ok_or("nothing is accessed")?.info();
    let range = info.offsets(machine.processor);
    let (start, end) = (i64::from(range.start), i64::from(range.end));
    let body = &example.function().body;
    let (opcode, mem) = (body.opcode(example.root), body.mem(example.root).ok_or("no access")?);

    let mut plans = vec![(None, Shape::InBounds), (None, Shape::Wrapping)];
    let mut add = |offsets: &[i64], shapes: &[Shape]| {
        plans.extend(
            offsets.iter().flat_map(|&it| shapes.iter().map(move |&shape| (Some(it), shape))),
        );
    };
    let step = info.access().map_or(0, |it| i64::from(it.pair_stride));
    match (opcode, mem.space) {
        (G_AMDGPU_S_BUFFER_LOAD, _) => {
            add(&[0, 1020, 1024, (end - 1) & !3, (end + 3) & !3, 0xffff_ff00], &[Shape::InBounds]);
        }
        (G_AMDGPU_GLOBAL_LOAD_LDS, _) => add(&[start, end - 4], &[Shape::InBounds, Shape::Indexed]),
        (G_AMDGPU_BUFFER_LOAD_LDS, _) => add(&[0, end - 4], &[Shape::InBounds, Shape::Wrapping]),
        (_, space::BUFFER_RESOURCE) => add(&[0, end - 1], &[Shape::InBounds, Shape::Wrapping]),
        (_, space::LOCAL | space::REGION | space::PRIVATE) => {
            let edges = match step {
                0 => [-4, end - 256, end - 1, end],
                _ => [-step, 254 * step, 254 * step + 1, 255 * step],
            };
            add(&edges, &[Shape::InBounds, Shape::Wrapping]);
            add(&[0, edges[2], edges[3]], &[Shape::Constant]);
        }
        _ if info.class == Class::Smem => {
            let last = (end - 1) & !3;
            let edges =
                [-4, 2, 1020, 1024, last - 8, last - 4, last, last + 4, 0xffff_fffc, 1 << 32];
            add(&edges, &[Shape::InBounds]);
        }
        (_, space::FLAT) => {
            add(&[start - 1, start, end - 1, end], &[Shape::InBounds, Shape::Wrapping]);
        }
        _ => {
            add(&[start - 1, start, end - 1, end], &[Shape::InBounds, Shape::Indexed]);
            add(&[(1 << 31) - 1, 1 << 31], &[Shape::Wrapping]);
        }
    }
    let make = |(offset, shape)| Maker::new(rng, machine, example, mem).make(offset, shape);
    Ok(plans.into_iter().filter_map(make).collect())
}

struct Maker<'a> {
    rng: &'a mut Rng,
    machine: Machine,
    opcode: Opcode,
    mem: MemOperand,
    case: Case,
}

/// Where the first lane's access is, and how much further on each of the others.
#[derive(Clone, Copy)]
struct Target {
    space: Space,
    first: u64,
    stride: u64,
}

impl<'a> Maker<'a> {
    fn new(rng: &'a mut Rng, machine: Machine, example: &Built, mem: MemOperand) -> Self {
        let body = &example.function().body;
        let opcode = body.opcode(example.root);
        let transposes = body.info(example.root).name.contains("_TR");
        let lanes =
            vec![Vec::new(); if transposes { machine.wave.lanes() as usize } else { LANES }];
        let case = Case { built: example.clone(), lanes, windows: Vec::new() };
        let mut maker = Maker { rng, machine, opcode, mem, case };
        example.inputs.iter().for_each(|&input| maker.draw_input(input));
        maker
    }

    fn body(&mut self) -> &mut Body {
        &mut self.case.built.module.functions[self.case.built.function].body
    }

    fn operand(&mut self, index: usize) -> &mut Operand {
        let root = self.case.built.root;
        &mut self.body().uses_mut(root)[index]
    }

    fn is_vector(&self, reg: Reg) -> bool {
        self.case.built.function().body.bank(reg) == Some(Bank::Vector)
    }

    fn updates(&self) -> bool {
        self.mem.flags.contains(MemFlags::LOAD | MemFlags::STORE) && self.mem.ty.bits() <= 64
    }

    /// The operands of an atomic operation favour the edges of the type that is in memory.
    fn draw_input(&mut self, input: Reg) {
        for lane in 0..self.case.lanes.len() {
            let bits = match self.case.lanes[0].last() {
                Some(&shared) if lane > 0 && !self.is_vector(input) => shared,
                _ if self.updates() => {
                    let [low, high] =
                        [(); 2].map(|()| u128::from(draw(self.rng, self.mem.ty, &[])));
                    high << self.mem.ty.bits() | low
                }
                _ => self.rng.u128(..),
            };
            self.case.lanes[lane].push(bits);
        }
    }

    /// Sets an input in each lane. Returns false if `reg` is no input.
    fn set(&mut self, reg: Reg, first: u128, stride: u64) -> bool {
        let Some(index) = self.case.built.inputs.iter().position(|&it| it == reg) else {
            return false;
        };
        let stride = if self.is_vector(reg) { u128::from(stride) } else { 0 };
        for (number, lane) in (0..).zip(&mut self.case.lanes) {
            lane[index] = first + number * stride;
        }
        true
    }

    /// The value in one lane of an input, a constant, or a part of an address.
    fn value(&self, reg: Reg, lane: usize) -> u128 {
        let body = &self.case.built.function().body;
        let (uses, bits) = (body.uses(body.def(reg)), body.ty(reg).bits());
        let operand = |index: usize| self.value(uses[index].reg(), lane);
        let value = match body.opcode(body.def(reg)) {
            op::G_ARGUMENT => self.case.lanes[lane][uses[0].imm() as usize],
            op::G_CONSTANT => uses[0].imm() as u128,
            op::G_PTR_ADD | op::G_ADD => operand(0) + operand(1),
            op::G_SHL => operand(0) << operand(1),
            op::G_MERGE_VALUES => operand(1) << 32 | operand(0),
            _ => panic!("an address is made with {}", body.info(body.def(reg)).name),
        };
        value & u128::MAX >> (128 - bits)
    }

    /// The inputs that `reg` is made of.
    fn leaves(&self, reg: Reg) -> Vec<Reg> {
        let body = &self.case.built.function().body;
        match body.opcode(body.def(reg)) {
            op::G_ARGUMENT => vec![reg],
            _ => body.used_regs(body.def(reg)).flat_map(|it| self.leaves(it)).collect(),
        }
    }

    /// Adds an instruction just before the root.
    fn insert(&mut self, opcode: Opcode, (ty, bank): (Type, Bank), uses: &[Operand]) -> Reg {
        let root = self.case.built.root;
        let body = self.body();
        let (inst, reg) = body.new_value(opcode, ty, uses, Loc::UNKNOWN);
        body.set_bank(reg, bank);
        let list = body.insts_mut(Block::ENTRY);
        list.insert(list.iter().position(|&it| it == root).unwrap(), inst);
        reg
    }

    fn constant(&mut self, ty: Type, value: i64) -> Reg {
        self.insert(
            op::G_CONSTANT,
            (ty, Bank::Scalar),
            &[Operand::Imm(value & mask(ty.bits()) as i64)],
        )
    }

    fn make(mut self, offset: Option<i64>, shape: Shape) -> Option<Case> {
        let target = match self.opcode {
            G_AMDGPU_S_BUFFER_LOAD => self.scalar_buffer(offset, shape),
            G_AMDGPU_GLOBAL_LOAD_LDS => {
                let offset = self.set_immediate(1, offset);
                self.load_to_lds(3, offset);
                let target = self.global_target();
                let first = target.first.wrapping_add_signed(-offset);
                let stride = self.pointer(0, None, shape, Target { first, ..target })?.stride;
                Target { stride, ..target }
            }
            _ if self.opcode == G_AMDGPU_BUFFER_LOAD_LDS
                || self.mem.space == space::BUFFER_RESOURCE =>
            {
                self.buffer(offset, shape)
            }
            _ => {
                let target = self.target(offset.unwrap_or(256), shape)?;
                self.pointer((self.opcode == op::G_STORE).into(), offset, shape, target)?
            }
        };
        self.fill(target);
        // An atomic operation whose result is not read has an instruction of its own.
        if self.updates() && offset.is_some() && self.rng.u8(..4) == 0 {
            self.case.built.results.clear();
        }
        Some(self.case)
    }

    fn set_immediate(&mut self, operand: usize, value: Option<i64>) -> i64 {
        let operand = self.operand(operand);
        *operand = value.map_or(*operand, Operand::Imm);
        operand.imm()
    }

    /// How many bytes a lane accesses, at most.
    fn size(&self) -> u64 {
        let is_formatted = matches!(self.opcode, G_AMDGPU_FORMAT_LOAD | G_AMDGPU_FORMAT_STORE);
        let is_wide = is_formatted || self.case.lanes.len() > LANES;
        if is_wide { 16 } else { u64::from(self.mem.ty.bytes()).next_power_of_two() }
    }

    /// Each lane's address has the alignment that the access claims, and no more.
    fn place(&self, space: Space, least: u64) -> Target {
        let align = if self.case.lanes.len() > LANES { 16 } else { self.mem.align.bytes() };
        let is_counter = matches!(self.opcode, G_AMDGPU_DS_APPEND | G_AMDGPU_DS_CONSUME);
        let stride = if is_counter { 0 } else { 2 * self.size().max(align) };
        Target { space, first: least.next_multiple_of(2 * align) + align, stride }
    }

    /// The lanes are on both sides of a multiple of 4 GiB.
    fn global_target(&self) -> Target {
        self.place(Space::Global, Bench::GLOBAL + 256 - 2 * self.mem.align.bytes().max(self.size()))
    }

    fn limit(space: Space) -> u64 {
        match space {
            Space::Global => Bench::GLOBAL + Bench::GLOBAL_BYTES as u64,
            Space::Local => Bench::LDS_BYTES as u64,
            Space::Region => u16::MAX.into(),
            Space::Private(_) => SCRATCH_BYTES.into(),
        }
    }

    /// Where an access through a pointer goes, if there is room for the promises of its shape.
    fn target(&mut self, offset: i64, shape: Shape) -> Option<Target> {
        let space = match self.mem.space {
            space::LOCAL => Space::Local,
            space::REGION => Space::Region,
            space::PRIVATE => Space::Private(0),
            space::FLAT => {
                let spaces = [Space::Global, Space::Local, Space::Private(0)];
                spaces[self.rng.usize(..if self.updates() { 2 } else { 3 })]
            }
            _ => Space::Global,
        };
        let target = match shape {
            _ if space == Space::Global => self.global_target(),
            Shape::Constant => {
                Target { space, first: offset as u64 & !(self.mem.align.bytes() - 1), stride: 0 }
            }
            Shape::InBounds => self.place(space, offset.max(0) as u64),
            _ => self.place(space, 0),
        };
        let end = target.first + (self.case.lanes.len() as u64 - 1) * target.stride + self.size();
        let fits = end <= Maker::limit(space);
        fits.then_some(target)
            .or_else(|| (self.mem.space == space::FLAT).then(|| self.global_target()))
    }

    /// Gives the root's `operand` the offset and the shape, and its inputs the values that make it
    /// point at `target`. The lanes share an address that has no vector part.
    fn pointer(
        &mut self,
        operand: usize,
        offset: Option<i64>,
        shape: Shape,
        target: Target,
    ) -> Option<Target> {
        let address = self.operand(operand).reg();
        let body = self.body();
        let (ty, sum) = (body.ty(address), body.defined_by(address, op::G_PTR_ADD));
        let sum = sum.filter(|it| offset.is_some() && body.constant(it[1].reg()).is_some());
        let mut base = sum.map_or(address, |it| it[0].reg());
        let own_constant = body.constant(address);
        if shape == Shape::Constant || own_constant.is_some() {
            let first = own_constant.filter(|_| shape != Shape::Constant).unwrap_or(target.first);
            *self.operand(operand) = self.constant(ty, first as i64).into();
            return (shape == Shape::Constant || offset.is_none()).then_some(Target {
                first,
                stride: 0,
                ..target
            });
        }
        if shape == Shape::Indexed && !self.is_vector(base) {
            let number = Operand::Imm(self.case.built.inputs.len() as i64);
            let index = self.insert(op::G_ARGUMENT, (Type::I32, Bank::Vector), &[number]);
            let built = &mut self.case.built;
            built.inputs.push(index);
            built.module.functions[built.function].params.push(Param::new(Type::I32));
            self.draw_input(index);
            let halves = [index.into(), self.constant(Type::I32, 0).into()];
            let wide = self.insert(op::G_MERGE_VALUES, (Type::I64, Bank::Vector), &halves);
            base = self.insert(op::G_PTR_ADD, (ty, Bank::Vector), &[base.into(), wide.into()]);
        }
        let mut address = base;
        if let Some(offset) = offset {
            let bank = if self.is_vector(base) { Bank::Vector } else { Bank::Scalar };
            let uses = [base.into(), self.constant(Type::int(ty.bits()), offset).into()];
            address = self.insert(op::G_PTR_ADD, (ty, bank), &uses);
            let promises = match shape {
                Shape::InBounds if offset >= 0 => Flags::INBOUNDS | Flags::NUW,
                Shape::InBounds => Flags::INBOUNDS,
                _ => Flags::empty(),
            };
            let inst = self.body().def(address);
            self.body().set_flags(inst, promises);
        }
        *self.operand(operand) = address.into();

        let leaves = self.leaves(address);
        let (&pointer, indices) = leaves.split_first()?;
        let stride = if self.is_vector(pointer) { 0 } else { target.stride };
        for &index in indices {
            let first = match self.body().ty(index) {
                Type::I64 => self.rng.i64(-(1 << 33)..1 << 33) as u64,
                _ => self.rng.u64(..0xffff_0000),
            };
            self.set(index, first.into(), stride);
        }
        let aperture = match target.space {
            Space::Local if self.mem.space == space::FLAT => APERTURES[0],
            Space::Private(_) if self.mem.space == space::FLAT => APERTURES[1],
            _ => 0,
        };
        self.set(pointer, 0, 0);
        let first = (aperture + target.first).wrapping_sub(self.value(address, 0) as u64);
        self.set(pointer, first.into(), target.stride);
        let varies = leaves.iter().any(|&it| self.is_vector(it));
        Some(Target { stride: if varies { target.stride } else { 0 }, ..target })
    }

    /// The last word of a descriptor, with a format if the access needs one.
    fn descriptor_flags(&mut self, has_records: bool) -> u32 {
        let processor = self.machine.processor;
        let mut flags = 0o7654;
        if processor.generation >= Generation::Gfx10 {
            flags |= if has_records { 1 << 28 } else { 3 << 28 };
        }
        if matches!(self.opcode, G_AMDGPU_FORMAT_LOAD | G_AMDGPU_FORMAT_STORE) {
            let member = self.operand(5).imm();
            let wanted =
                Some(WordFormat { components: (member / 4 % 4 + 1) as u8, is_unsigned: true });
            if member & 2 == 0 {
                let mut words = (0..128).map(|format| flags | format << 12);
                return words
                    .find(|&it| WordFormat::of_descriptor(processor, it) == wanted)
                    .unwrap();
            }
            let number = (0..128).find(|&it| WordFormat::numbered(processor, it) == wanted);
            self.set_immediate(7, number.map(i64::from));
        }
        flags
    }

    fn set_descriptor(&mut self, base: u64, stride: u64, records: u64, flags: u32) {
        let low = base | stride << 48;
        let descriptor = u128::from(flags) << 96 | u128::from(records) << 64 | u128::from(low);
        let resource = self.operand(0).reg();
        self.set(resource, descriptor, 0);
    }

    /// With [`Shape::Wrapping`], the last lane is just past the end of the buffer.
    fn buffer(&mut self, offset: Option<i64>, shape: Shape) -> Target {
        let (target, immediate) = (self.global_target(), self.set_immediate(4, offset));
        if self.opcode == G_AMDGPU_BUFFER_LOAD_LDS {
            self.load_to_lds(7, immediate);
        }
        let [scalar_offset, index, vector_offset] = [1, 2, 3].map(|at| self.operand(at).reg());
        let has_index = is_indexed(self.operand(5).imm());
        let [first_scalar, first_index, first_offset] = [(); 3].map(|()| self.rng.u128(1..1 << 16));
        self.set(scalar_offset, first_scalar, 0);
        self.set(index, first_index, 1);
        let has_offset = self.set(vector_offset, first_offset, target.stride);
        let stride = if has_index { 2 * target.stride } else { 0 };
        let within = |lane| {
            self.value(index, lane) as u64 * stride
                + self.value(vector_offset, lane) as u64
                + immediate as u64
        };
        let counts_records = has_index && self.machine.processor.generation != Generation::Gfx8;
        let (last, size) = match counts_records {
            true => (self.value(index, LANES - 1) as u64, 1),
            false => (within(LANES - 1), self.size()),
        };
        let records = if shape == Shape::Wrapping { last } else { last + size };
        let base = target.first - first_scalar as u64 - within(0);
        let flags = self.descriptor_flags(has_index);
        self.set_descriptor(base, stride, records, flags);
        Target { stride: stride + if has_offset { target.stride } else { 0 }, ..target }
    }

    fn scalar_buffer(&mut self, offset: Option<i64>, shape: Shape) -> Target {
        let (target, total) = (self.global_target(), self.operand(1).reg());
        let body = self.body();
        let constant = body.defined_by(total, op::G_ADD).map_or(total, |it| it[1].reg());
        if let Some(offset) = offset.filter(|_| body.constant(constant).is_some()) {
            let inst = body.def(constant);
            body.uses_mut(inst)[0] = Operand::Imm(offset);
        }
        for index in self.leaves(total) {
            let first = if index == total { offset.unwrap_or(64).min(0xffff_f000) } else { 64 };
            self.set(index, first as u128, target.stride);
        }
        let [first, last] = [0, LANES - 1].map(|lane| self.value(total, lane) as u64);
        // The last word of the access is past the end, or is not.
        let records = last + self.size() - if shape == Shape::Wrapping { 4 } else { 0 };
        let flags = self.descriptor_flags(false);
        self.set_descriptor(target.first - first, 0, records, flags);
        Target { stride: (last - first) / (LANES as u64 - 1), ..target }
    }

    /// Makes room in LDS, where the instruction's `offset` counts too.
    fn load_to_lds(&mut self, operand: usize, offset: i64) {
        let (base, reg) = (64 + (-offset).max(0), self.operand(operand).reg());
        self.set(reg, base as u128, 0);
        let first = (base + offset) as u64;
        self.add_window(Space::Local, first, first + 16 * LANES as u64);
    }

    fn add_window(&mut self, space: Space, first: u64, end: u64) {
        let start = first.saturating_sub(GUARD);
        let mut bytes = vec![0; ((end + GUARD).min(Maker::limit(space)) - start) as usize];
        self.rng.fill(&mut bytes);
        self.case.windows.push(Window { space, start, bytes });
    }

    /// Gives the accesses their memory.
    fn fill(&mut self, Target { space, first, stride }: Target) {
        let lanes = self.case.lanes.len();
        let end = first + (lanes as u64 - 1) * stride + self.size();
        if let Space::Private(_) = space {
            return (0..lanes as u32)
                .for_each(|lane| self.add_window(Space::Private(lane), first, end));
        }
        self.add_window(space, first, end);
        let loads_halves = self.opcode == G_AMDGPU_FORMAT_LOAD && self.operand(5).imm() >= 16;
        for lane in (0..lanes).rev() {
            let (old, size) = match self.compared(lane) {
                Some(bits) if self.rng.u8(..3) == 0 => (bits.into(), self.mem.ty.bytes()),
                Some(bits) => (draw(self.rng, self.mem.ty, &[bits]).into(), self.mem.ty.bytes()),
                None if loads_halves => (self.rng.u128(..) & (u128::MAX / 0x1_0001), 16),
                None => continue,
            };
            let window = self.case.windows.last_mut().unwrap();
            let at = (first + lane as u64 * stride - window.start) as usize;
            window.bytes[at..][..size as usize]
                .copy_from_slice(&u128::to_le_bytes(old)[..size as usize]);
        }
    }

    /// What an atomic operation compares memory with, or combines it with.
    fn compared(&mut self, lane: usize) -> Option<u64> {
        let index = if self.opcode == G_AMDGPU_BUFFER_ATOMIC { 7 } else { 1 };
        let reg = self.updates().then(|| self.operand(index).as_reg())??;
        let beneath = self.body().ty(reg).bits() - self.mem.ty.bits();
        Some((self.value(reg, lane) >> beneath) as u64)
    }
}
