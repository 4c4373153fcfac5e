//! Operations that only move the parts of values, and so are the same on every target.

use super::Lowering;
use super::parts::{Regs, is_packed};
use crate::ir::{IntPredicate, Opcode, Operand, Reg, Type, op};
use crate::rewrite::{Emit, Op, Results, low_mask};

impl Lowering<'_> {
    /// Builds `op` if it needs no rule.
    #[inline(never)]
    pub(super) fn restructure(&mut self, op: &Op<'_>) -> Option<Results> {
        let ty = op.ty;
        let all_regs = || op.uses.iter().map(|operand| operand.reg());
        let value = match op.opcode {
            op::COPY => op.reg(0),
            op::G_IMPLICIT_DEF => self.undefined_value(ty),
            op::G_CONSTANT | op::G_FCONSTANT => self.constant_parts(ty, op.uses),
            op::G_FREEZE => self.freeze(op.reg(0)),
            op::G_SELECT => self.select_parts(op.reg(0), op.reg(1), op.reg(2)),
            op::G_TRUNC
            | op::G_ZEXT
            | op::G_SEXT
            | op::G_ANYEXT
            | op::G_PTRTOINT
            | op::G_INTTOPTR => {
                if !ty.is_vector() {
                    return Some(self.resize_scalar(op.opcode, ty, op.reg(0)).into());
                }
                let lanes = self.lanes(op.reg(0));
                let resize = |lane| self.resize_scalar(op.opcode, ty.element(), lane);
                let lanes: Regs = lanes.into_iter().map(resize).collect();
                self.vector_of(ty, &lanes)
            }
            op::G_BITCAST => self.reinterpret(ty, op.reg(0)),
            op::G_MERGE_VALUES => {
                let words = self.concatenate(&all_regs().collect::<Regs>());
                self.value_from(ty, &words)
            }
            op::G_BUILD_VECTOR => self.vector_of(ty, &all_regs().collect::<Regs>()),
            op::G_SHUFFLE_VECTOR => self.shuffle(ty, op.reg(0), op.reg(1), &op.uses[2..]),
            op::G_EXTRACT_VECTOR_ELT => self.extract(op.reg(0), op.reg(1)),
            op::G_INSERT_VECTOR_ELT => self.insert(op.reg(0), op.reg(1), op.reg(2)),
            op::G_RETURN => {
                let words: Vec<Operand> =
                    all_regs().flat_map(|x| self.words(x)).map(Operand::Reg).collect();
                return Some(self.legal(&Op { uses: &words, ..*op }));
            }
            _ => return self.access_memory(op).or_else(|| self.reduce(op).map(Results::from)),
        };
        Some(value.into())
    }

    fn constant_parts(&mut self, ty: Type, chunks: &[Operand]) -> Reg {
        let chunk = |index: u32| chunks.get(index as usize).map_or(0, |chunk| chunk.imm() as u64);
        if self.rules.is_register(ty) {
            return self.code.constant(ty, chunk(0));
        }
        let firsts = (0..ty.bits()).step_by(self.word_bits() as usize);
        let word = |first| self.code.constant(self.word, chunk(first / 64) >> (first % 64));
        let words: Regs = firsts.map(word).collect();
        self.value_from(ty, &words)
    }

    fn freeze(&mut self, x: Reg) -> Reg {
        let mut parts = Regs::new();
        self.take_apart(x, &mut parts);
        let mut parts = parts.into_iter();
        self.assemble(self.ty(x), &mut |b, ty| match parts.next() {
            Some(part) if b.code.value(part).is_some() => part,
            Some(part) if !b.code.is_undefined(part) => {
                b.legal(&Op::new(op::G_FREEZE, ty, &[part.into()])).0
            }
            _ => b.constant(ty, 0),
        })
    }

    /// A select on a type that fits no register.
    fn select_parts(&mut self, condition: Reg, x: Reg, y: Reg) -> Reg {
        let ty = self.ty(x);
        if ty.is_vector() && (self.ty(condition).is_vector() || !is_packed(ty)) {
            let choose = |lane| {
                let [condition, x, y] = [condition, x, y].map(|vector| self.lane(vector, lane));
                self.select(condition, x, y)
            };
            let lanes: Regs = (0..ty.lanes()).map(choose).collect();
            return self.vector_of(ty, &lanes);
        }
        let pairs = self.words(x).into_iter().zip(self.words(y));
        let words: Regs = pairs.map(|(x, y)| self.select(condition, x, y)).collect();
        self.value_from(ty, &words)
    }

    fn reinterpret(&mut self, ty: Type, x: Reg) -> Reg {
        let source = self.ty(x);
        if self.rules.is_register(ty) && self.rules.is_register(source) {
            return self.view(op::G_BITCAST, ty, x);
        }
        if ty.lanes() == source.lanes() && !is_packed(ty) && ty.is_vector() {
            let lanes = self.lanes(x).into_iter();
            let lanes: Regs = lanes.map(|lane| self.reinterpret(ty.element(), lane)).collect();
            return self.vector_of(ty, &lanes);
        }
        let words = self.words(x);
        self.value_from(ty, &words)
    }

    /// Any conversion between scalar integers and pointers.
    fn resize_scalar(&mut self, opcode: Opcode, ty: Type, x: Reg) -> Reg {
        let source = self.ty(x);
        let (from, is_signed) = (source.bits(), opcode == op::G_SEXT);
        if from == ty.bits() && self.rules.is_register(ty) && self.rules.is_register(source) {
            return self.view(opcode, ty, x);
        }
        if ty.bits() <= self.word_bits() && (ty.bits() <= from || opcode == op::G_ANYEXT) {
            let word = self.word(x);
            return self.value_from(ty, &[word]);
        }
        let mut words = match source {
            Type::I1 if is_signed => {
                Regs::from_elem(self.select_imm(self.word_type(), x, u64::MAX, 0), 1)
            }
            _ => self.words(x),
        };
        let (top, top_bits) = (words.len() - 1, from % self.word_bits());
        if ty.bits() > from && top_bits != 0 && opcode != op::G_ANYEXT {
            words[top] = if is_signed {
                self.op(
                    op::G_SEXT_INREG,
                    self.word_type(),
                    &[words[top].into(), Operand::Imm(top_bits.into())],
                )
            } else {
                self.and_imm(words[top], low_mask(top_bits))
            };
        }
        if words.len() < self.word_count(ty) as usize {
            let fill = if is_signed {
                self.sign_fill(words[top])
            } else {
                self.constant(self.word_type(), 0)
            };
            words.resize(self.word_count(ty) as usize, fill);
        }
        self.value_from(ty, &words)
    }

    fn shuffle(&mut self, ty: Type, x: Reg, y: Reg, mask: &[Operand]) -> Reg {
        let length = self.ty(x).lanes();
        let pick = |index: &Operand| match u32::try_from(index.imm()) {
            Ok(index) if index < length => self.lane(x, index),
            Ok(index) => self.lane(y, index - length),
            Err(_) => self.undefined_value(ty.element()),
        };
        let lanes: Regs = mask.iter().map(pick).collect();
        if ty.is_vector() { self.vector_of(ty, &lanes) } else { lanes[0] }
    }

    fn extract(&mut self, vector: Reg, index: Reg) -> Reg {
        let ty = self.ty(vector);
        let index = self.resize(op::G_ZEXT, self.word_type(), index);
        match self.code.value(index) {
            Some(lane) if lane < ty.lanes().into() => self.lane(vector, lane as u32),
            Some(_) => self.undefined_value(ty.element()),
            None if is_packed(ty) => {
                let (words, position) =
                    (self.words(vector), self.shl_by(index, ty.element_bits().ilog2()));
                let word = self.choose(words, position, self.word_bits().into());
                let amount = self.and_imm(position, u64::from(self.word_bits()) - 1);
                let word = self.binary(op::G_LSHR, word, amount);
                self.value_from(ty.element(), &[word])
            }
            None => self.index_by_word(vector, index, None).unwrap_or_else(|| {
                let lanes = self.lanes(vector);
                self.choose(lanes, index, 1)
            }),
        }
    }

    /// Extracts an element of whole words, or inserts a `new` one, if the target can index those.
    fn index_by_word(&mut self, vector: Reg, index: Reg, new: Option<Reg>) -> Option<Reg> {
        let ty = self.ty(vector);
        let size = [1, 2].into_iter().find(|size| size * self.word_bits() == ty.element_bits())?;
        // Limited here, a word's index keeps a low bit that the target can see.
        let last = ty.lanes().next_power_of_two() - 1;
        let index = if size == 1 { index } else { self.binary_imm(op::G_UMIN, index, last.into()) };
        let (mut words, first) = (self.words(vector), self.shl_by(index, size.ilog2()));
        let (new, mut element) = (new.map(|new| self.words(new)), Regs::new());
        for part in 0..size {
            let index = self.binary_imm(op::G_OR, first, part.into());
            let word = new.as_ref().map(|new| new[part as usize]);
            match self.target.index_words(self, &words, index, word)? {
                changed if new.is_some() => words = changed,
                read => element.extend(read),
            }
        }
        Some(match new {
            Some(_) => self.value_from(ty, &words),
            None => self.value_from(ty.element(), &element),
        })
    }

    /// `choices[index / unit]`, by a tree of selects with one test for each level.
    fn choose(&mut self, mut choices: Regs, index: Reg, mut unit: u64) -> Reg {
        while choices.len() > 1 {
            let bit = self.and_imm(index, unit);
            let is_odd = self.icmp_imm(IntPredicate::Ne, bit, 0);
            let pick = |pair: &[Reg]| self.select(is_odd, pair[pair.len() - 1], pair[0]);
            choices = choices.chunks(2).map(pick).collect();
            unit *= 2;
        }
        choices[0]
    }

    fn insert(&mut self, vector: Reg, element: Reg, index: Reg) -> Reg {
        let ty = self.ty(vector);
        let index = self.resize(op::G_ZEXT, self.word_type(), index);
        let constant_index = self.code.value(index);
        if constant_index.is_none() && is_packed(ty) {
            return self.insert_packed(vector, element, index);
        }
        if constant_index.is_none()
            && let Some(changed) = self.index_by_word(vector, index, Some(element))
        {
            return changed;
        }
        let mut lanes = self.lanes(vector);
        for (position, lane) in (0..).zip(&mut lanes) {
            if constant_index.is_none() {
                let is_here = self.icmp_imm(IntPredicate::Eq, index, position);
                *lane = self.select(is_here, element, *lane);
            } else if constant_index == Some(position) {
                *lane = element;
            }
        }
        self.vector_of(ty, &lanes)
    }

    fn insert_packed(&mut self, vector: Reg, element: Reg, index: Reg) -> Reg {
        let (ty, bits) = (self.ty(vector), self.ty(element).bits());
        let position = self.shl_by(index, bits.ilog2());
        let amount = self.and_imm(position, u64::from(self.word_bits()) - 1);
        let (ones, element) = (self.constant(self.word_type(), low_mask(bits)), self.word(element));
        let [mask, element] = [ones, element].map(|word| self.binary(op::G_SHL, word, amount));
        let word_index = self.lshr_by(position, self.word_bits().ilog2());
        let mut words = self.words(vector);
        let is_only_word = words.len() == 1;
        for (position, word) in (0..).zip(&mut words) {
            let changed = self.blend(mask, element, *word);
            let is_here = self.icmp_imm(IntPredicate::Eq, word_index, position);
            *word = if is_only_word { changed } else { self.select(is_here, changed, *word) };
        }
        self.value_from(ty, &words)
    }

    fn reduce(&mut self, op: &Op<'_>) -> Option<Reg> {
        let opcode = match op.opcode {
            op::G_VECREDUCE_ADD => op::G_ADD,
            op::G_VECREDUCE_MUL => op::G_MUL,
            op::G_VECREDUCE_AND => op::G_AND,
            op::G_VECREDUCE_OR => op::G_OR,
            op::G_VECREDUCE_XOR => op::G_XOR,
            op::G_VECREDUCE_SMIN => op::G_SMIN,
            op::G_VECREDUCE_SMAX => op::G_SMAX,
            op::G_VECREDUCE_UMIN => op::G_UMIN,
            op::G_VECREDUCE_UMAX => op::G_UMAX,
            op::G_VECREDUCE_FMIN => op::G_FMINNUM,
            op::G_VECREDUCE_FMAX => op::G_FMAXNUM,
            op::G_VECREDUCE_FMINIMUM => op::G_FMINIMUM,
            op::G_VECREDUCE_FMAXIMUM => op::G_FMAXIMUM,
            op::G_VECREDUCE_SEQ_FADD => op::G_FADD,
            op::G_VECREDUCE_SEQ_FMUL => op::G_FMUL,
            _ => return None,
        };
        let combine = |b: &mut Self, x: Reg, y: Reg| {
            b.emit(&Op { opcode, flags: op.flags, ty: b.ty(x), uses: &[x.into(), y.into()] })
        };
        if let [start, vector] = *op.uses {
            let lanes = self.lanes(vector.reg()).into_iter();
            return Some(lanes.fold(start.reg(), |total, lane| combine(self, total, lane)));
        }
        let mut vector = op.reg(0);
        // Halves that are whole words are combined while they are still packed.
        while is_packed(self.ty(vector))
            && self.ty(vector).bits().is_multiple_of(2 * self.word_bits())
        {
            let (half, words) = (op.ty.times(self.ty(vector).lanes() / 2), self.words(vector));
            let [low, high] = [0, half.bits()].map(|first| self.field(&words, first, half));
            vector = combine(self, low, high);
        }
        self.lanes(vector).into_iter().reduce(|total, lane| combine(self, total, lane))
    }
}
