//! What front ends spell out in several instructions, and near misses of it.

use super::{Generator, pointer, types};
use gisel::ir::{Align, Flags, Global, Initializer, Linkage, Operand, Reg, op};
use gisel::{FloatPredicate, IntPredicate, Loc, Type};
use gisel_amdgpu::target::dialect::space;

impl Generator<'_, '_> {
    pub(super) fn idiom(&mut self) {
        let ty = self.pick(&[Type::I32, Type::I8, Type::I16, Type::I64, Type::int(5)]);
        let result = match self.below(14) {
            0 => self.extremum(ty),
            1 => self.rotation(ty),
            2 => self.two_tests(ty),
            3 => {
                let (zero, x, y) = (self.splat(ty, &[0]), self.operand(ty), self.operand(ty));
                let negated = self.binary(op::G_SUB, zero, x);
                let [x, y] = self.in_any_order([negated, y]);
                self.binary(op::G_ADD, x, y)
            }
            4 | 5 => self.float_bound(),
            6 => self.load_constant(),
            7 => {
                let (bit, x) = (self.operand(Type::I1), self.operand(ty));
                let bit = self.emit(op::G_ZEXT, ty, &[bit.into()]);
                let [x, y] = self.in_any_order([bit, x]);
                self.binary(op::G_MUL, x, y)
            }
            8 => {
                let (x, y) = (self.load_input(Type::I1), self.load_input(Type::I1));
                let opcode = self.pick(&[op::G_AND, op::G_OR, op::G_XOR]);
                self.binary(opcode, x, y)
            }
            9 => {
                let (x, least) = (self.operand(ty), self.pick(&[5, 1, 100, 1 << 31, u64::MAX]));
                let [zero, step, least] =
                    [0, least.wrapping_neg(), least].map(|it| self.splat(ty, &[it]));
                let (is_less, rest) =
                    (self.compare(IntPredicate::Slt, x, least), self.binary(op::G_ADD, x, step));
                self.emit(op::G_SELECT, ty, &[is_less.into(), zero.into(), rest.into()])
            }
            10 => {
                let ty = self.pick(&types::FLOATS);
                let (x, y) = (self.operand(ty), self.operand(ty));
                let negated = self.emit(op::G_FNEG, ty, &[y.into()]);
                let [x, y] = self.in_any_order([x, negated]);
                self.is_defined = false;
                self.binary(op::G_FADD, x, y)
            }
            _ => return self.twin_expressions(),
        };
        self.offer(result);
    }

    fn in_any_order(&mut self, [x, y]: [Reg; 2]) -> [Reg; 2] {
        if self.one_in(2) { [y, x] } else { [x, y] }
    }

    fn extremum(&mut self, ty: Type) -> Reg {
        let (pair, predicate) =
            ([self.operand(ty), self.operand(ty)], self.pick(&IntPredicate::ALL));
        let condition = self.compare(predicate, pair[0], pair[1]);
        let [x, y] = self.in_any_order(pair);
        self.emit(op::G_SELECT, ty, &[condition.into(), x.into(), y.into()])
    }

    fn rotation(&mut self, ty: Type) -> Reg {
        let (x, left) = (self.operand(ty), 2 + self.below(ty.bits() - 2));
        let y = if self.one_in(3) { self.operand(ty) } else { x };
        let right = ty.bits() - left + u32::from(self.one_in(4));
        let [left, right] = [left, right].map(|amount| self.splat(ty, &[amount.into()]));
        let parts = [self.binary(op::G_SHL, x, left), self.binary(op::G_LSHR, y, right)];
        let [x, y] = self.in_any_order(parts);
        self.binary(op::G_ADD, x, y)
    }

    /// Whether a number is in a range, or whether two have different signs.
    fn two_tests(&mut self, ty: Type) -> Reg {
        let (x, is_range) = (self.operand(ty), self.one_in(2));
        let y = if is_range && !self.one_in(8) { x } else { self.operand(ty) };
        let tests = [(IntPredicate::Sgt, x), (IntPredicate::Slt, y)].map(|(usual, value)| {
            let usual = if is_range { usual } else { IntPredicate::Slt };
            let predicate = if self.one_in(8) { self.pick(&IntPredicate::ALL) } else { usual };
            let is_zero = !is_range && !self.one_in(8);
            let bound = if is_zero { self.splat(ty, &[0]) } else { self.random_constant(ty) };
            self.compare(predicate, value, bound)
        });
        let [x, y] = self.in_any_order(tests);
        if is_range { self.binary(op::G_AND, x, y) } else { self.compare(IntPredicate::Ne, x, y) }
    }

    /// A product that is kept above or below a constant.
    fn float_bound(&mut self) -> Reg {
        // The bits of a NaN are not defined.
        self.is_defined = false;
        let ty = self.pick(&types::FLOATS);
        let (x, y) = (self.operand(ty), self.operand(ty));
        let zero = u64::from(self.below(2)) << (ty.bits() - 1);
        let bound = if self.one_in(3) { self.random_constant(ty) } else { self.splat(ty, &[zero]) };
        let pair = [self.binary(op::G_FMUL, x, y), bound];
        let predicate = match self.one_in(3) {
            true => self.pick(&FloatPredicate::ALL),
            false => self.pick(&[FloatPredicate::Ogt, FloatPredicate::Olt]),
        };
        let ([left, right], [x, y]) = (self.in_any_order(pair), self.in_any_order(pair));
        let condition =
            self.emit(op::G_FCMP, Type::I1, &[predicate.into(), left.into(), right.into()]);
        self.emit(op::G_SELECT, ty, &[condition.into(), x.into(), y.into()])
    }

    fn load_constant(&mut self) -> Reg {
        let (ty, start) = (self.any_type(), self.below(20) as usize);
        let mut bytes = vec![0x77; start];
        bytes.extend(types::data(ty, &mut self.rng));
        let global = self.module.add_global(Global {
            name: format!("table{}", self.module.global_ids().len()),
            loc: Loc::UNKNOWN,
            linkage: Linkage::Internal,
            symbol: Default::default(),
            address: None,
            space: space::CONSTANT,
            bytes: bytes.len() as u64,
            align: Align::from_log2(5),
            is_constant: true,
            initializer: Initializer::Data { bytes, relocations: Vec::new() },
        });
        let base = self.emit(op::G_GLOBAL_VALUE, pointer(space::CONSTANT), &[global.into()]);
        self.load(super::memory::Area { base, start }, 0, ty)
    }

    /// The same 16-bit expression of two sets of values, side by side in a vector or in memory.
    fn twin_expressions(&mut self) {
        let ty = self.pick(&[Type::I16, Type::F16]);
        let pair = self.twins(ty, 3);
        if self.one_in(2) {
            let area = self.output_area(4, Align::from_log2(2));
            for half in if self.one_in(2) { [0, 1] } else { [1, 0] } {
                self.store(area, 2 * half, pair[half]);
            }
            return;
        }
        let mut vector = self.operand(ty.times(3));
        for (lane, value) in (u64::from(self.one_in(4))..).zip(pair) {
            let uses = [vector, value, self.splat(Type::I32, &[lane])].map(Operand::Reg);
            vector = self.emit(op::G_INSERT_VECTOR_ELT, ty.times(3), &uses);
        }
        self.offer(vector);
    }

    fn twins(&mut self, ty: Type, depth: u32) -> [Reg; 2] {
        use op::*;
        if depth == 0 || self.one_in(4) {
            if self.one_in(3) {
                return [self.operand(ty), self.operand(ty)];
            }
            let vector = self.operand(ty.times(2));
            return [0, 1].map(|lane| {
                let lane = self.splat(Type::I32, &[lane]);
                self.emit(G_EXTRACT_VECTOR_ELT, ty, &[vector.into(), lane.into()])
            });
        }
        let opcodes: &[_] = match ty {
            Type::F16 => &[G_FADD, G_FSUB, G_FMUL, G_FMAXNUM],
            _ => &[G_ADD, G_SUB, G_MUL, G_AND, G_XOR, G_SMAX, G_UMIN, G_ASHR, G_SHL],
        };
        let (opcode, left, right) =
            (self.pick(opcodes), self.twins(ty, depth - 1), self.twins(ty, depth - 1));
        [0, 1].map(|half| {
            let opcode = if self.one_in(16) { self.pick(opcodes) } else { opcode };
            let flags = if opcode == G_ADD && self.one_in(8) { Flags::NSW } else { Flags::empty() };
            self.is_defined = false;
            let result =
                self.instruction(opcode, flags, &[ty], &[left[half].into(), right[half].into()])[0];
            if self.one_in(16) {
                self.offer(result);
            }
            result
        })
    }
}
