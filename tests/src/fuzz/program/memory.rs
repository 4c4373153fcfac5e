//! The input and output buffers, and accesses of every size and alignment in every address space.

use super::{Accuracy, Generator, Output, WRITABLE, pointer, types};
use gisel::ir::{
    Align, Global, Initializer, Linkage, MemFlags, MemOperand, Opcode, Operand, Reg, Scope,
    StackSlot, op,
};
use gisel::{Loc, Ordering, Type};
use gisel_amdgpu::target::dialect::{DIALECT, space};

/// The alignment of every record and scratch area, and the most that an access claims.
const AREA_ALIGN: Align = Align::from_log2(5);
const MAX_SCRATCH_BYTES: u32 = 256;
/// What the output starts as.
const FILL: u8 = 0xcd;

/// A buffer with a record for each lane.
pub struct Records {
    first: Reg,
    own: Reg,
    /// A constant that gets its value once the records are complete.
    stride: Reg,
    size: usize,
    contents: [Vec<u8>; super::lanes::MOST_LANES as usize],
}

impl Default for Records {
    fn default() -> Records {
        Records {
            first: Reg::NONE,
            own: Reg::NONE,
            stride: Reg::NONE,
            size: 0,
            contents: Default::default(),
        }
    }
}

/// The first offset from `least` on that has this alignment and no more, so that assuming more shows.
fn exactly_aligned(least: usize, align: Align) -> usize {
    least.next_multiple_of(align.bytes() as usize) | align.bytes() as usize
}

/// Some bytes of one lane's own.
#[derive(Clone, Copy)]
pub(super) struct Area {
    pub base: Reg,
    /// From an address that is aligned to [`AREA_ALIGN`].
    pub start: usize,
}

impl Generator<'_, '_> {
    /// Makes the next argument a buffer.
    pub(super) fn records(&mut self) -> Records {
        let (first, stride) = (self.argument(pointer(space::GLOBAL)), self.splat(Type::I32, &[0]));
        let offset = self.binary(op::G_MUL, self.lane_id, stride);
        let offset = self.emit(op::G_ZEXT, Type::I64, &[offset.into()]);
        Records {
            first,
            own: self.binary(op::G_PTR_ADD, first, offset),
            stride,
            ..Records::default()
        }
    }

    /// The contents of the output and the input.
    pub(super) fn buffers(&mut self) -> [Vec<u8>; 2] {
        let lanes = self.lanes as usize;
        let [output, (mut input, padding)] = [&mut self.output, &mut self.input].map(|records| {
            let stride = (records.size + 1).next_multiple_of(AREA_ALIGN.bytes() as usize);
            let body = &mut self.kernel.body;
            body.set_uses(body.def(records.stride), &[Operand::Imm(stride as i64)]);
            records.contents.iter_mut().for_each(|record| record.resize(stride, FILL));
            (records.contents[..lanes].concat(), stride - records.size)
        });
        // The input ends with its last value, so that reading too much of that one shows.
        input.truncate(input.len() - padding);
        [output.0, input]
    }

    fn alignment(&mut self, ty: Type) -> Align {
        if self.one_in(2) {
            Align::from_log2(self.below(5))
        } else {
            Align::natural(ty).min(AREA_ALIGN)
        }
    }

    /// The address `offset` into an area, and a memory operand with the alignment that it has.
    pub(super) fn place(
        &mut self,
        area: Area,
        offset: usize,
        flags: MemFlags,
        ty: Type,
    ) -> (Operand, MemOperand) {
        let (base, offset) = (self.ty(area.base), (area.start + offset) as u64);
        let constant = self.splat(base.as_int(), &[offset]);
        let address = self.binary(op::G_PTR_ADD, area.base, constant);
        (address.into(), MemOperand::new(flags, ty, base.space(), AREA_ALIGN.at_offset(offset)))
    }

    pub(super) fn load(&mut self, area: Area, offset: usize, ty: Type) -> Reg {
        let flags =
            if self.one_in(16) { MemFlags::LOAD | MemFlags::VOLATILE } else { MemFlags::LOAD };
        let (address, mem) = self.place(area, offset, flags, ty);
        self.emit(op::G_LOAD, ty, &[address, mem.into()])
    }

    pub(super) fn store(&mut self, area: Area, offset: usize, value: Reg) {
        let (address, mem) = self.place(area, offset, MemFlags::STORE, self.ty(value));
        self.effect(op::G_STORE, &[value.into(), address, mem.into()]);
    }

    fn cast(&mut self, address: Reg, space: u8) -> Reg {
        if self.ty(address).space() == space {
            return address;
        }
        self.emit(op::G_ADDRSPACE_CAST, pointer(space), &[address.into()])
    }

    /// Part of the input, which `fill` gives for each lane. Sometimes all lanes read the first's.
    pub(super) fn input_area(
        &mut self,
        align: Align,
        fill: impl Fn(&mut fastrand::Rng) -> Vec<u8>,
    ) -> Area {
        let start = exactly_aligned(self.input.size, align);
        for record in &mut self.input.contents[..self.lanes as usize] {
            record.resize(start, FILL);
            record.extend(fill(&mut self.rng));
            self.input.size = record.len();
        }
        let base = if self.one_in(4) { self.input.first } else { self.input.own };
        let space = self.pick(&[space::GLOBAL, space::GLOBAL, space::CONSTANT, space::FLAT]);
        Area { base: self.cast(base, space), start }
    }

    pub(super) fn load_input(&mut self, ty: Type) -> Reg {
        let align = self.alignment(ty);
        let area = self.input_area(align, |rng| types::data(ty, rng));
        self.load(area, 0, ty)
    }

    /// A number that the compiler cannot know.
    pub(super) fn opaque(&mut self, ty: Type, value: u64) -> Reg {
        let area = self.input_area(Align::natural(ty), |_| value.to_le_bytes().to_vec());
        self.load(area, 0, ty)
    }

    pub(super) fn output_area(&mut self, bytes: usize, align: Align) -> Area {
        let start = exactly_aligned(self.output.size, align);
        self.output.size = start + bytes;
        Area { base: self.output.own, start }
    }

    pub(super) fn store_result(&mut self, value: Reg, accuracy: Accuracy) {
        let ty = self.ty(value);
        let align = self.alignment(ty);
        let area = self.output_area(ty.bytes() as usize, align);
        self.store(area, 0, value);
        self.outputs.push(Output { value, ty, offset: area.start, accuracy });
    }

    /// New memory in any address space that can be written, with a spare byte on each side.
    pub(super) fn scratch_area(&mut self, bytes: u32, align: Align) -> Area {
        let start = exactly_aligned(1, align);
        let size = (start as u64 + u64::from(bytes) + 1).next_multiple_of(AREA_ALIGN.bytes());
        let mut area = match self.pick(&WRITABLE) {
            space::LOCAL if bytes <= MAX_SCRATCH_BYTES => {
                let global = self.module.add_global(Global {
                    name: format!("lds{}", self.module.global_ids().len()),
                    loc: Loc::UNKNOWN,
                    linkage: Linkage::Internal,
                    symbol: Default::default(),
                    address: None,
                    space: space::LOCAL,
                    bytes: size * u64::from(self.lanes),
                    align: AREA_ALIGN,
                    is_constant: false,
                    initializer: Initializer::Undefined,
                });
                let first = self.emit(op::G_GLOBAL_VALUE, pointer(space::LOCAL), &[global.into()]);
                let size = self.splat(Type::I32, &[size]);
                let offset = self.binary(op::G_MUL, self.lane_id, size);
                Area { base: self.binary(op::G_PTR_ADD, first, offset), start }
            }
            space::PRIVATE if bytes <= MAX_SCRATCH_BYTES => {
                let slot =
                    self.kernel.body.slots.push(StackSlot { bytes: size, align: AREA_ALIGN });
                Area {
                    base: self.emit(op::G_FRAME_INDEX, pointer(space::PRIVATE), &[slot.into()]),
                    start,
                }
            }
            _ => {
                self.output.size += 1;
                let area = self.output_area(bytes as usize, align);
                self.output.size += 1;
                area
            }
        };
        if self.one_in(2) {
            // This keeps a stack slot in memory.
            let zero = self.opaque(self.ty(area.base).as_int(), 0);
            area.base = self.binary(op::G_PTR_ADD, area.base, zero);
        }
        if self.one_in(4) {
            area.base = self.cast(area.base, space::FLAT);
            if self.one_in(2) {
                // This keeps the pointer flat.
                let (bits, zero) = (
                    self.emit(op::G_PTRTOINT, Type::I64, &[area.base.into()]),
                    self.opaque(Type::I64, 0),
                );
                let bits = self.binary(op::G_XOR, bits, zero);
                area.base = self.emit(op::G_INTTOPTR, pointer(space::FLAT), &[bits.into()]);
            }
        }
        area
    }

    /// An operation on new memory, between two bytes that it must leave alone.
    pub(super) fn memory(&mut self) {
        let kind = self.below(8);
        let update = self.atomic_opcode();
        let ty = match kind {
            0..4 => self.any_type(),
            4 | 5 => self.atomic_type(update),
            _ => Type::I8.times(1 + if self.one_in(8) { self.below(200) } else { self.below(24) }),
        };
        let align = if matches!(kind, 4 | 5) { Align::natural(ty) } else { self.alignment(ty) };
        let area = self.scratch_area(ty.bytes(), align);
        if matches!(kind, 4 | 5) && ty.bytes() < 4 {
            // A narrow atomic swaps its whole word, and the simulator wants all of that initialised.
            let (word, zero) = (area.start / 4 * 4, self.splat(Type::I32, &[0]));
            self.output.size = self.output.size.next_multiple_of(4);
            self.store(Area { start: word, ..area }, 0, zero);
        }
        let around = Area { start: area.start - 1, ..area };
        let (guards, guard) = ([0, ty.bytes() as usize + 1], self.splat(Type::I8, &[0x5a]));
        guards.into_iter().for_each(|offset| self.store(around, offset, guard));
        let value = if matches!(kind, 4 | 5) { self.defined_operand(ty) } else { self.operand(ty) };
        self.store(area, 0, value);
        let result = match kind {
            0 | 1 => self.load(area, 0, ty),
            2 | 3 => self.load_part(area, ty),
            4 | 5 => self.atomic(area, update, value),
            _ => self.block_operation(area, ty),
        };
        self.offer(result);
        for offset in guards {
            let guard = self.load(around, offset, Type::I8);
            self.store_result(guard, Accuracy::Exact);
        }
    }

    /// Some of the whole bytes of a stored value, as another type.
    fn load_part(&mut self, area: Area, stored: Type) -> Reg {
        let whole = stored.bits() / 8;
        let bytes = 1 + self.below(whole.max(1));
        match self.type_of_size(8 * bytes).filter(|_| whole > 0) {
            Some(ty) => {
                let offset = self.below(whole - bytes + 1);
                self.load(area, offset as usize, ty)
            }
            None => self.load(area, 0, stored),
        }
    }

    fn atomic_opcode(&mut self) -> Opcode {
        let (first, last) = (op::G_ATOMIC_CMPXCHG.0, op::G_ATOMICRMW_FMINIMUM.0);
        match self.below(u32::from(last - first) + 4) {
            0 | 1 => op::G_ATOMIC_CMPXCHG,
            2 => op::G_STORE,
            index => Opcode(first + index as u16 - 3),
        }
    }

    fn atomic_type(&mut self, opcode: Opcode) -> Type {
        let int = self.pick(&[Type::I32, Type::I64, Type::I8, Type::I16]);
        match opcode {
            _ if opcode >= op::G_ATOMICRMW_FADD && self.one_in(4) => {
                self.pick(&[Type::F16, Type::BF16]).times(2)
            }
            _ if opcode >= op::G_ATOMICRMW_FADD => self.pick(&types::FLOATS),
            op::G_ATOMICRMW_XCHG | op::G_STORE if self.one_in(4) => self.pick(&types::FLOATS),
            op::G_ATOMICRMW_XCHG | op::G_STORE | op::G_ATOMIC_CMPXCHG if self.one_in(4) => {
                self.pointer_element()
            }
            _ => int,
        }
    }

    /// Updates memory that holds `old`, and loads the new value atomically.
    fn atomic(&mut self, area: Area, opcode: Opcode, old: Reg) -> Reg {
        let ty = self.ty(old);
        let (address, mem) = self.place(area, 0, MemFlags::empty(), ty);
        let ordering = self.pick(&[Ordering::Monotonic, Ordering::SeqCst]);
        let mem = MemOperand {
            ordering,
            scope: Scope(self.below(DIALECT.scopes.len() as u32) as u8),
            ..mem
        };
        let with = |flags| MemOperand { flags, ..mem };
        let (operand, updating) =
            (self.defined_operand(ty).into(), with(MemFlags::LOAD | MemFlags::STORE));
        match opcode {
            op::G_STORE => self.effect(opcode, &[operand, address, with(MemFlags::STORE).into()]),
            op::G_ATOMIC_CMPXCHG => {
                let expected = if self.one_in(2) { old } else { self.defined_operand(ty) };
                let mem = MemOperand { failure_ordering: Ordering::Monotonic, ..updating };
                let found = self.emit(opcode, ty, &[address, expected.into(), operand, mem.into()]);
                self.offer(found);
            }
            _ => {
                let found = self.emit(opcode, ty, &[address, operand, updating.into()]);
                if !self.one_in(3) {
                    self.offer(found);
                }
            }
        }
        self.is_defined &= !ty.is_float();
        if ty.is_vector() {
            return self.load(area, 0, ty);
        }
        self.emit(op::G_LOAD, ty, &[address, with(MemFlags::LOAD).into()])
    }

    /// Sets, copies or moves some of the bytes of an area, and loads them all.
    fn block_operation(&mut self, area: Area, ty: Type) -> Reg {
        let count = self.below(ty.bytes() + 1);
        let slack = ty.bytes() - count + 1;
        let (length_type, offset) =
            (self.pick(&[Type::I64, Type::I32]), self.below(slack) as usize);
        let length = if self.one_in(2) {
            self.opaque(length_type, count.into())
        } else {
            self.splat(length_type, &[count.into()])
        };
        let (to, writes) = self.place(area, offset, MemFlags::STORE, Type::I8);
        let opcode = self.pick(&[op::G_MEMCPY, op::G_MEMMOVE, op::G_MEMSET]);
        if opcode == op::G_MEMSET {
            let byte = self.operand(Type::I8);
            self.effect(opcode, &[to, byte.into(), length.into(), writes.into()]);
        } else {
            let (align, offset) = (self.alignment(ty), self.below(slack) as usize);
            let overlaps = opcode == op::G_MEMMOVE && !self.one_in(4);
            let source =
                if overlaps { area } else { self.input_area(align, |rng| types::data(ty, rng)) };
            let (from, reads) = self.place(source, offset, MemFlags::LOAD, Type::I8);
            self.effect(opcode, &[to, from, length.into(), writes.into(), reads.into()]);
        }
        self.load(area, 0, ty)
    }
}
