//! Counted loops over arrays, as unoptimised front ends write them.
//!
//! The generator knows the range of every index, so it can give sums the flags that hold and take
//! them to the very edge of overflow.

use super::memory::Area;
use super::{Accuracy, Generator, pointer, types};
use gisel::ir::{Align, Block, Flags, MemFlags, MemOperand, Operand, Reg, StackSlot, op};
use gisel::{IntPredicate, Type};
use gisel_amdgpu::target::dialect::space;
use gisel_amdgpu::target::opcodes::{G_AMDGPU_BALLOT, G_AMDGPU_S_BARRIER};

/// The most trips of all loops around a statement together.
const MAX_TRIPS: u32 = 160;
const MAX_DEPTH: u32 = 3;

/// An integer whose bits are those of some number in `least..=most`.
#[derive(Clone, Copy)]
struct Ranged {
    reg: Reg,
    least: i128,
    most: i128,
}

#[derive(Clone, Copy)]
struct Array {
    area: Area,
    element: Type,
    length: u32,
    is_writable: bool,
}

/// What a statement can use.
#[derive(Clone)]
struct Scope {
    arrays: Vec<Array>,
    /// Counters, and numbers that the compiler cannot know.
    numbers: Vec<Ranged>,
    /// A stack slot with a hash of all that has been computed.
    hash: Reg,
    trips: u32,
    depth: u32,
    /// All lanes are here together.
    is_uniform: bool,
}

fn signed(value: i128, bits: u32) -> i128 {
    value << (128 - bits) >> (128 - bits)
}

fn unsigned(value: i128, bits: u32) -> i128 {
    value & ((1 << bits) - 1)
}

impl Generator<'_, '_> {
    pub(super) fn loops_over_arrays(&mut self) {
        let slot = self.kernel.body.slots.push(StackSlot { bytes: 4, align: Align::from_log2(2) });
        let hash = self.emit(op::G_FRAME_INDEX, pointer(space::PRIVATE), &[slot.into()]);
        let seed = self.defined_operand(Type::I32);
        self.effect(op::G_STORE, &[seed.into(), hash.into(), hash_access(MemFlags::STORE)]);
        let lane = Ranged { reg: self.lane_id, least: 0, most: i128::from(self.lanes - 1) };
        let arrays = (0..1 + self.below(3)).map(|_| self.array()).collect();
        let mut scope =
            Scope { arrays, numbers: vec![lane], hash, trips: 1, depth: 0, is_uniform: true };
        for _ in 0..self.below(3) {
            let value = self.edge_number(32);
            let reg = self.opaque(Type::I32, value as u64);
            scope.numbers.push(Ranged { reg, least: value, most: value });
        }
        self.statements(&scope);
        let hash = self.hash(&scope);
        self.store_result(hash, Accuracy::Exact);
        for array in scope.arrays.iter().filter(|array| array.is_writable) {
            let bytes = array.length * array.element.bytes();
            let output = self.output_area(bytes as usize, Align::from_log2(2));
            self.copy_bytes(output, array.area, bytes);
        }
    }

    fn array(&mut self) -> Array {
        let element = self.pick(&[Type::I32, Type::I8, Type::I16, Type::I32, Type::I64]);
        let length = self.pick(&[32, 8, 16, 64]).min(256 / element.bytes());
        let align = Align::natural(element).max(Align::from_log2(self.below(5)));
        let mut area = self.input_area(align, |rng| types::data(element.times(length), rng));
        let is_writable = !self.one_in(3);
        if is_writable {
            let (bytes, input) = (length * element.bytes(), area);
            area = self.scratch_area(bytes, align);
            self.copy_bytes(area, input, bytes);
        }
        Array { area, element, length, is_writable }
    }

    fn copy_bytes(&mut self, to: Area, from: Area, bytes: u32) {
        let (to, writes) = self.place(to, 0, MemFlags::STORE, Type::I8);
        let (from, reads) = self.place(from, 0, MemFlags::LOAD, Type::I8);
        let length = self.number(Type::I32, bytes.into());
        self.effect(op::G_MEMCPY, &[to, from, length.into(), writes.into(), reads.into()]);
    }

    fn number(&mut self, ty: Type, value: i128) -> Reg {
        self.splat(ty, &[value as u64])
    }

    /// A signed number near zero, or near where some sum overflows.
    fn edge_number(&mut self, bits: u32) -> i128 {
        let edge = self.pick(&[0, 0, 0, 0, 1 << (bits - 1), 1 << (bits - 2), 5000, -9000]);
        signed(edge + i128::from(self.below(24)) - if self.one_in(2) { 20 } else { 0 }, bits)
    }

    fn hash(&mut self, scope: &Scope) -> Reg {
        self.emit(op::G_LOAD, Type::I32, &[scope.hash.into(), hash_access(MemFlags::LOAD)])
    }

    fn mix(&mut self, scope: &Scope, value: Reg) {
        let (old, factor) = (self.hash(scope), self.number(Type::I32, 31));
        let (old, value) = (self.binary(op::G_MUL, old, factor), self.resize(value, Type::I32));
        let new = self.binary(op::G_ADD, old, value);
        self.effect(op::G_STORE, &[new.into(), scope.hash.into(), hash_access(MemFlags::STORE)]);
    }

    fn resize(&mut self, value: Reg, ty: Type) -> Reg {
        match self.ty(value).bits() {
            bits if bits == ty.bits() => value,
            bits if bits < ty.bits() => self.emit(op::G_SEXT, ty, &[value.into()]),
            _ => self.emit(op::G_TRUNC, ty, &[value.into()]),
        }
    }

    pub(super) fn compare(&mut self, predicate: IntPredicate, x: Reg, y: Reg) -> Reg {
        self.emit(op::G_ICMP, Type::I1, &[predicate.into(), x.into(), y.into()])
    }

    fn statements(&mut self, scope: &Scope) {
        for _ in 0..=self.below(3) {
            let can_nest = scope.depth < MAX_DEPTH;
            match self.below(16) {
                0..6 if can_nest && (scope.depth == 0 || self.one_in(2)) => self.counted(scope),
                6 | 7 if can_nest => self.guarded(scope),
                8 if scope.is_uniform && self.one_in(2) => self.effect(G_AMDGPU_S_BARRIER, &[]),
                8 if scope.is_uniform => {
                    let condition = self.condition(scope);
                    let ballot = self.emit(G_AMDGPU_BALLOT, Type::I64, &[condition.into()]);
                    self.mix(scope, ballot);
                }
                9 | 10 => {
                    let value = self.sum(scope, Type::I32, 2).reg;
                    self.mix(scope, value);
                }
                11..14 if scope.depth > 0 => self.strided(scope),
                _ => self.accesses(scope),
            }
        }
    }

    /// A load from an array of its own, so long that its index needs no mask and stays linear.
    fn strided(&mut self, scope: &Scope) {
        let ty = self.pick(&[Type::I32, Type::I32, Type::I64, Type::I16]);
        let (index, element) = (self.sum(scope, ty, 2), self.pick(&[Type::I16, Type::I8]));
        let Ok(length @ ..=1024) = u32::try_from(index.most - index.least + 1) else { return };
        let bytes = length * element.bytes();
        let area = self
            .input_area(Align::natural(element), |rng| (0..bytes).map(|_| rng.u8(..)).collect());
        let address =
            self.element_address(Array { area, element, length, is_writable: false }, index, 0);
        let space = self.ty(address).space();
        let mem = MemOperand::new(MemFlags::LOAD, element, space, Align::natural(element));
        let value = self.emit(op::G_LOAD, element, &[address.into(), mem.into()]);
        self.mix(scope, value);
    }

    fn condition(&mut self, scope: &Scope) -> Reg {
        if self.one_in(3) {
            let (hash, limit) = (self.hash(scope), self.number(Type::I32, 1 << 30));
            return self.compare(IntPredicate::Slt, hash, limit);
        }
        let Ranged { reg, least, most } = self.pick(&scope.numbers);
        let limit = self.pick(&[least, most, (least + most) / 2]);
        let (limit, predicate) = (self.number(self.ty(reg), limit), self.pick(&IntPredicate::ALL));
        self.compare(predicate, reg, limit)
    }

    /// Statements under a condition, or a division or a load that only its condition makes safe.
    fn guarded(&mut self, scope: &Scope) {
        let (arm, join) = (self.kernel.body.new_block(), self.kernel.body.new_block());
        let kind = self.below(4);
        if kind < 2 {
            let condition = self.condition(scope);
            self.effect(op::G_BRCOND, &[condition.into(), arm.into(), join.into()]);
            self.block = arm;
            self.statements(&Scope { depth: scope.depth + 1, is_uniform: false, ..scope.clone() });
        } else {
            let one = self.number(Type::I32, 1);
            let bit = self.binary(op::G_AND, self.lane_id, one);
            let is_safe = self.compare(IntPredicate::Eq, bit, one);
            self.effect(op::G_BRCOND, &[is_safe.into(), arm.into(), join.into()]);
            self.block = arm;
            let value = if kind == 2 {
                self.binary(op::G_UDIV, self.lane_id, bit)
            } else {
                let (array, far) = (self.pick(&scope.arrays), self.number(Type::I32, 1 << 28));
                let is_far = self.binary(op::G_XOR, bit, one);
                let (offset, base) = (self.binary(op::G_MUL, is_far, far), array.area.base);
                let offset = self.resize(offset, self.ty(base).as_int());
                let base = self.binary(op::G_PTR_ADD, base, offset);
                self.load(Area { base, ..array.area }, 0, array.element)
            };
            self.mix(scope, value);
        }
        self.effect(op::G_BR, &[join.into()]);
        self.block = join;
    }

    fn counted(&mut self, scope: &Scope) {
        let ty = self.pick(&[Type::I32, Type::I32, Type::I32, Type::I64, Type::I8, Type::I16]);
        let bits = ty.bits();
        let start = if self.one_in(2) { self.edge_number(bits) } else { 0 };
        let step = self.pick(&[1, 1, 1, 1, 2, -1, 3, -4, 64]);
        let most_trips = (MAX_TRIPS / scope.trips).max(1);
        let wanted = if self.one_in(3) { self.below(most_trips) } else { self.below(6) };
        let (tests_first, tests_next) = (self.one_in(2), self.one_in(2));

        // Any test will do that ends the loop soon enough.
        let tested = |trip: u32| start + step * i128::from(trip + u32::from(tests_next));
        let mut test =
            (self.pick(&IntPredicate::ALL), tested(wanted) + i128::from(self.below(3)) - 1);
        let repeats = |(predicate, bound): (IntPredicate, i128)| {
            let view = if predicate.is_signed() { signed } else { unsigned };
            let holds = |trip| predicate.holds(view(tested(trip), bits).cmp(&view(bound, bits)));
            (0..=wanted + 1).find(|&trip| !holds(trip))
        };
        if repeats(test) == Some(0) && !self.one_in(8) {
            test.0 = test.0.inverse();
        }
        if repeats(test).is_none() {
            test = (IntPredicate::Ne, tested(wanted));
        }
        let repeats = repeats(test).unwrap_or(wanted);
        let bound = match self.one_in(4) {
            true => self.opaque(ty, test.1 as u64),
            false => self.number(ty, test.1),
        };
        let leaves_early = self.one_in(8);

        let [first, stride] = [start, step].map(|value| match self.one_in(6) {
            true => self.opaque(ty, value as u64),
            false => self.number(ty, value),
        });
        let [header, exit] = [(); 2].map(|()| self.kernel.body.new_block());
        let before = self.block;
        self.effect(op::G_BR, &[header.into()]);
        self.block = header;
        // The second phi is one trip behind the first.
        let (counter, behind) = (self.emit(op::PHI, ty, &[]), self.emit(op::PHI, ty, &[]));
        let last = start + step * i128::from(repeats);
        let counted = Ranged { reg: counter, least: start.min(last), most: start.max(last) };
        let stride = Ranged { reg: stride, least: step, most: step };
        let next = self.arithmetic(op::G_ADD, counted, stride).reg;
        let mut inner = Scope {
            trips: scope.trips * (repeats + 1),
            depth: scope.depth + 1,
            is_uniform: scope.is_uniform && !leaves_early,
            ..scope.clone()
        };
        inner.numbers.push(counted);
        let tested = if tests_next { next } else { counter };
        if tests_first {
            if self.one_in(4) {
                self.accesses(&inner);
            }
            let body = self.kernel.body.new_block();
            self.loop_test(test.0, [tested, bound], [body, exit]);
            self.block = body;
        }
        self.statements(&inner);
        if leaves_early {
            let (condition, rest) = (self.condition(&inner), self.kernel.body.new_block());
            self.effect(op::G_BRCOND, &[condition.into(), rest.into(), exit.into()]);
            self.block = rest;
        }
        match tests_first {
            true => self.effect(op::G_BR, &[header.into()]),
            false => self.loop_test(test.0, [tested, bound], [header, exit]),
        }
        let (latch, body) = (self.block, &mut self.kernel.body);
        for (phi, returning) in [(counter, next), (behind, counter)] {
            let uses = [first.into(), before.into(), returning.into(), latch.into()];
            body.set_uses(body.def(phi), &uses);
        }
        self.block = exit;
        if self.one_in(2) {
            let value = self.pick(&[counter, next, behind]);
            self.mix(scope, value);
        }
    }

    /// A branch that goes to the first block if the comparison holds, spelled in any way.
    fn loop_test(&mut self, mut predicate: IntPredicate, mut pair: [Reg; 2], mut to: [Block; 2]) {
        if self.one_in(3) {
            predicate = predicate.swapped();
            pair.reverse();
        }
        if self.one_in(3) {
            predicate = predicate.inverse();
            to.reverse();
        }
        let condition = self.compare(predicate, pair[0], pair[1]);
        self.effect(op::G_BRCOND, &[condition.into(), to[0].into(), to[1].into()]);
    }

    /// Loads and stores near one another in one array.
    fn accesses(&mut self, scope: &Scope) {
        let array = self.pick(&scope.arrays);
        let ty = self.pick(&[Type::I32, Type::I32, Type::I32, Type::I64, Type::I16]);
        let mut index = self.sum(scope, ty, 3);
        let room = i128::from(array.length) - 4;
        if index.most - index.least > room {
            let most = i128::from(array.length / 2 - 1);
            let mask = self.number(ty, most);
            index = Ranged { reg: self.binary(op::G_AND, index.reg, mask), least: 0, most };
        }
        for _ in 0..=self.below(4) {
            let (shift, lanes) = (i128::from(self.below(3)), if self.one_in(6) { 2 } else { 1 });
            let address = self.element_address(array, index, shift);
            let ty = if lanes == 1 { array.element } else { array.element.times(lanes) };
            let volatile = if self.one_in(24) { MemFlags::VOLATILE } else { MemFlags::empty() };
            let (space, align) = (self.ty(address).space(), Align::natural(array.element));
            let mem = |flags| Operand::Mem(MemOperand::new(flags | volatile, ty, space, align));
            if array.is_writable && self.one_in(2) {
                let hash = self.hash(scope);
                let mut value = self.resize(hash, array.element);
                if lanes == 2 {
                    value = self.emit(op::G_BUILD_VECTOR, ty, &[value.into(); 2]);
                }
                self.effect(op::G_STORE, &[value.into(), address.into(), mem(MemFlags::STORE)]);
            } else {
                let mut value = self.emit(op::G_LOAD, ty, &[address.into(), mem(MemFlags::LOAD)]);
                if lanes == 2 {
                    value = self.emit(op::G_VECREDUCE_ADD, array.element, &[value.into()]);
                }
                self.mix(scope, value);
            }
        }
    }

    /// The address of element `index - index.least + shift`.
    fn element_address(&mut self, array: Array, mut index: Ranged, shift: i128) -> Reg {
        let (base, bits) = (array.area.base, self.ty(index.reg).bits());
        let wide = self.ty(base).as_int();
        let is_signed = !self.one_in(3);
        let view = if is_signed { signed } else { unsigned };
        let is_in_one_piece =
            view(index.most, bits) - view(index.least, bits) == index.most - index.least;
        let mut excess = view(index.least, bits) - shift;
        if !is_in_one_piece || self.one_in(2) {
            let amount = self.constant(self.ty(index.reg), shift - index.least);
            (index, excess) = (self.arithmetic(op::G_ADD, index, amount), 0);
        }
        let extended = match is_signed || bits >= wide.bits() {
            true => self.resize(index.reg, wide),
            false => self.emit(op::G_ZEXT, wide, &[index.reg.into()]),
        };
        let size = i128::from(array.element.bytes());
        let (factor, rest) =
            (self.number(wide, size), self.number(wide, array.area.start as i128 - excess * size));
        let mut offsets = [self.binary(op::G_MUL, extended, factor), rest];
        if self.one_in(2) {
            offsets.reverse();
        }
        offsets
            .into_iter()
            .fold(base, |address, offset| self.binary(op::G_PTR_ADD, address, offset))
    }

    fn constant(&mut self, ty: Type, value: i128) -> Ranged {
        let value = signed(value, ty.bits());
        Ranged { reg: self.number(ty, value), least: value, most: value }
    }

    /// A linear function of the numbers in scope.
    fn sum(&mut self, scope: &Scope, ty: Type, depth: u32) -> Ranged {
        if depth == 0 || self.one_in(4) {
            let last = scope.numbers[scope.numbers.len() - 1];
            let number = if self.one_in(2) { self.pick(&scope.numbers) } else { last };
            let bits = self.ty(number.reg).bits();
            let (least, most) = (signed(number.least, bits), signed(number.most, bits));
            let is_in_one_piece = most - least == number.most - number.least;
            let (least, most) = if is_in_one_piece {
                (least, most)
            } else {
                (-1 << (bits - 1), (1 << (bits - 1)) - 1)
            };
            return Ranged { reg: self.resize(number.reg, ty), least, most };
        }
        let left = self.sum(scope, ty, depth - 1);
        let (opcode, right) = match self.below(8) {
            0..3 => (op::G_ADD, self.sum(scope, ty, depth - 1)),
            3 => (op::G_SUB, self.sum(scope, ty, depth - 1)),
            4 | 5 => {
                let factor = self.pick(&[2, 3, 4, -1, 5]);
                let mut ranged = self.constant(ty, factor);
                if self.one_in(3) {
                    ranged.reg = self.opaque(ty, factor as u64);
                }
                (op::G_MUL, ranged)
            }
            _ => {
                let value = self.edge_number(ty.bits());
                (op::G_ADD, self.constant(ty, value))
            }
        };
        self.arithmetic(opcode, left, right)
    }

    fn arithmetic(&mut self, opcode: gisel::ir::Opcode, x: Ranged, y: Ranged) -> Ranged {
        let ty = self.ty(x.reg);
        let (least, most) = match opcode {
            op::G_ADD => (x.least + y.least, x.most + y.most),
            op::G_SUB => (x.least - y.most, x.most - y.least),
            _ if y.least < 0 => (x.most * y.least, x.least * y.least),
            _ => (x.least * y.least, x.most * y.least),
        };
        let mut flags = Flags::empty();
        for (flag, view) in [(Flags::NSW, signed as fn(_, _) -> _), (Flags::NUW, unsigned)] {
            let ends = [x.least, x.most, y.least, y.most, least, most];
            flags.set(flag, ends.iter().all(|&end| view(end, ty.bits()) == end) && !self.one_in(6));
        }
        let reg = self.instruction(opcode, flags, &[ty], &[x.reg.into(), y.reg.into()])[0];
        let moved = signed(least, ty.bits()) - least;
        Ranged { reg, least: least + moved, most: most + moved }
    }
}

fn hash_access(flags: MemFlags) -> Operand {
    MemOperand::new(flags, Type::I32, space::PRIVATE, Align::from_log2(2)).into()
}
