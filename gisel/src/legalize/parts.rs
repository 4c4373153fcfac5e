//! Values as the registers that hold them.
//!
//! A value of a register type is that register. Any other is a handle, which nothing defines, to
//! either the words that hold its bits or, for a vector, its elements. A vector stays in the form
//! that it was made in, and is converted where the other is needed. Bits past the end of a value
//! in its last word are undefined.

use super::Lowering;
use crate::ir::{Entity, Inst, IntPredicate, Opcode, Operand, Reg, SideTable, Type, op};
use crate::rewrite::{Emit, Known, Op, low_mask};
use smallvec::{SmallVec, smallvec};

/// The words or the elements of a value, from the low end.
pub type Regs = SmallVec<[Reg; 8]>;

/// Where a handle's parts start in the pool.
#[derive(Clone, Copy)]
enum Form {
    Register,
    Words(u32),
    Lanes(u32),
}

#[derive(Default)]
pub(super) struct Parts {
    forms: SideTable<Reg, Form>,
    pool: Vec<Reg>,
}

impl Parts {
    pub fn clear(&mut self) {
        self.forms.clear();
        self.pool.clear();
    }

    pub fn len(&self) -> usize {
        self.pool.len()
    }

    #[inline]
    fn form(&self, reg: Reg) -> Form {
        self.forms.get(reg).copied().unwrap_or(Form::Register)
    }

    #[inline]
    fn slice(&self, start: u32, count: u32) -> &[Reg] {
        &self.pool[start as usize..][..count as usize]
    }
}

/// Whether a type is a vector that travels with several elements to a word.
#[inline]
pub(super) fn is_packed(ty: Type) -> bool {
    ty.lanes() > 1 && matches!(ty.element_bits(), 8 | 16)
}

impl Lowering<'_> {
    /// The integer that holds the parts of what fits no register.
    #[inline]
    pub fn word_type(&self) -> Type {
        self.word
    }

    /// Its width.
    #[inline]
    pub fn word_bits(&self) -> u32 {
        self.word_bits
    }

    #[inline]
    pub(super) fn word_bytes(&self) -> u32 {
        self.word_bits / 8
    }

    /// How many words hold a value of this type.
    #[inline]
    pub fn word_count(&self, ty: Type) -> u32 {
        (ty.bits() + self.word_bits - 1) >> self.word_bits.trailing_zeros()
    }

    fn handle(&mut self, ty: Type, known: Known, form: fn(u32) -> Form, parts: &[Reg]) -> Reg {
        let reg = self.code.new_reg(ty, known);
        // In steps, since each costs a call.
        self.parts.forms.grow((reg.index() | 63) + 1, Form::Register);
        self.parts.forms[reg] = form(self.parts.pool.len() as u32);
        match *parts {
            [only] => self.parts.pool.push(only),
            _ => self.parts.pool.extend_from_slice(parts),
        }
        reg
    }

    /// The vector of these elements.
    pub fn vector_of(&mut self, ty: Type, lanes: &[Reg]) -> Reg {
        self.handle(ty, Known::nothing(ty), Form::Lanes, lanes)
    }

    /// The value of type `ty` whose bits these words start with.
    pub fn value_from(&mut self, ty: Type, words: &[Reg]) -> Reg {
        if ty == self.word_type() {
            return words[0];
        }
        if !self.rules.is_register(ty) {
            let word = |index: usize| self.code.known(words[index]);
            let known = match ty.bits() {
                _ if !Known::nothing(ty).is_tracked() => Known::nothing(ty),
                bits if bits <= self.word_bits() => word(0).field(0, bits),
                bits => word(1).above(word(0)).field(0, bits),
            };
            return self.handle(ty, known, Form::Words, &words[..self.word_count(ty) as usize]);
        }
        let int = match ty.bits() {
            1 => {
                let bit = self.and_imm(words[0], 1);
                return self.icmp_imm(IntPredicate::Ne, bit, 0);
            }
            bits if bits == self.word_bits() => words[0],
            bits if bits < self.word_bits() => {
                let masked = self.code.with_constant(words[0], op::G_AND);
                let word = masked.filter(|it| it.1 == low_mask(bits)).map_or(words[0], |it| it.0);
                self.view(op::G_TRUNC, Type::int(bits), word)
            }
            _ => self.merge(words[0], words[1]),
        };
        self.view(if ty.is_pointer() { op::G_INTTOPTR } else { op::G_BITCAST }, ty, int)
    }

    /// The words that hold any value's bits.
    pub fn words(&mut self, x: Reg) -> Regs {
        let ty = self.ty(x);
        self.charge(self.word_count(ty) as usize);
        match self.parts.form(x) {
            Form::Words(start) => Regs::from_slice(self.parts.slice(start, self.word_count(ty))),
            Form::Lanes(start) => {
                let lanes = Regs::from_slice(self.parts.slice(start, ty.lanes()));
                if is_packed(ty) {
                    self.pack(&lanes, ty.element_bits())
                } else {
                    self.concatenate(&lanes)
                }
            }
            Form::Register if ty.bits() <= self.word_bits() => smallvec![self.word(x)],
            Form::Register => {
                let int = self.register_bits(x);
                Regs::from_slice(&self.halves(int))
            }
        }
    }

    /// The lowest word of any value.
    pub fn word(&mut self, x: Reg) -> Reg {
        match (self.parts.form(x), self.ty(x).bits()) {
            (Form::Words(start), _) => self.parts.pool[start as usize],
            (Form::Register, 1) => self.select_imm(self.word_type(), x, 1, 0),
            (Form::Register, bits) if bits == self.word_bits() => self.register_bits(x),
            (Form::Register, bits) if bits < self.word_bits() => {
                let int = self.register_bits(x);
                self.view(op::G_ANYEXT, self.word_type(), int)
            }
            _ => self.words(x)[0],
        }
    }

    fn register_bits(&mut self, x: Reg) -> Reg {
        let ty = self.ty(x);
        self.view(if ty.is_pointer() { op::G_PTRTOINT } else { op::G_BITCAST }, ty.as_int(), x)
    }

    /// The same register under another type, which costs no instruction.
    pub(super) fn view(&mut self, opcode: Opcode, ty: Type, x: Reg) -> Reg {
        if self.ty(x) == ty {
            return x;
        }
        let def = self.code.body.def(x);
        match self.code.body.opcode(def) {
            op::G_BITCAST | op::G_PTRTOINT | op::G_INTTOPTR | op::G_TRUNC | op::G_ANYEXT => {
                let source = self.code.body.uses(def)[0].reg();
                if self.ty(source) == ty {
                    return source;
                }
            }
            op::G_IMPLICIT_DEF if !ty.is_vector() => return self.undefined_register(ty),
            op::G_CONSTANT | op::G_FCONSTANT if !ty.is_vector() => {
                return self.code.constant(ty, self.code.known(x).ones);
            }
            _ => {}
        }
        self.legal(&Op::new(opcode, ty, &[x.into()])).0
    }

    /// The low and the high word of an `i64` register, where words have 32 bits.
    pub fn halves(&mut self, x: Reg) -> [Reg; 2] {
        if let Some((low, high)) = self.code.binary(x, op::G_MERGE_VALUES) {
            return [low, high];
        }
        if self.code.is_undefined(x) {
            return [self.undefined_register(Type::I32); 2];
        }
        let known = self.code.known(x);
        let mut unmerge = None;
        [0, 1].map(|index| {
            let known = known.field(index * 32, 32);
            if let Some(value) = known.constant() {
                return self.code.constant(Type::I32, value);
            }
            let unmerge = *unmerge.get_or_insert_with(|| self.unmerge_of(x));
            let half = self.code.body.defs(unmerge)[index as usize].reg();
            self.code.set_known(half, known);
            half
        })
    }

    /// The words of a register that is several wide.
    pub fn unmerge(&mut self, x: Reg) -> Regs {
        let inst = self.unmerge_of(x);
        self.code.body.defs(inst).iter().map(|word| word.reg()).collect()
    }

    fn unmerge_of(&mut self, x: Reg) -> Inst {
        let words = std::iter::repeat_n(self.word_type(), self.word_count(self.ty(x)) as usize);
        self.code.inst_of(&Op::new(op::G_UNMERGE_VALUES, self.word_type(), &[x.into()]), words)
    }

    /// The `i64` register of two words.
    pub fn merge(&mut self, low: Reg, high: Reg) -> Reg {
        self.merge_words(Type::I64, &[low, high])
    }

    /// A register of type `ty` that is exactly these words.
    pub fn merge_words(&mut self, ty: Type, words: &[Reg]) -> Reg {
        let body = &self.code.body;
        if let Some(source) = self.code.unary(words[0], op::G_UNMERGE_VALUES)
            && body.ty(source) == ty
            && body.defined_regs(body.def(words[0])).eq(words.iter().copied())
        {
            return source;
        }
        let known = match *words {
            [low, high] if self.code.with_constant(high, op::G_ASHR) == Some((low, 31)) => {
                self.code.known(low).sign_extended(64)
            }
            [low, high] => self.code.known(high).above(self.code.known(low)),
            _ => Known::nothing(ty),
        };
        let uses: SmallVec<[Operand; 4]> = words.iter().map(|&word| word.into()).collect();
        self.code.value_of(&Op::new(op::G_MERGE_VALUES, ty, &uses), known)
    }

    /// One element of a vector. A scalar is itself in every lane.
    #[inline]
    pub fn lane(&mut self, x: Reg, lane: u32) -> Reg {
        match self.parts.form(x) {
            Form::Lanes(start) => self.parts.pool[(start + lane) as usize],
            Form::Words(start) if self.ty(x).is_vector() => {
                self.lane_in_words(start, self.ty(x).element(), lane)
            }
            _ => x,
        }
    }

    fn lane_in_words(&mut self, start: u32, element: Type, lane: u32) -> Reg {
        let (first, bits) = (lane * element.bits(), element.bits());
        let count = (first + bits).div_ceil(self.word_bits()) - first / self.word_bits();
        if count == 1 {
            let word = self.parts.pool[(start + first / self.word_bits()) as usize];
            let word = self.lshr_by(word, first % self.word_bits());
            return self.value_from(element, &[word]);
        }
        let words = Regs::from_slice(self.parts.slice(start + first / self.word_bits(), count));
        self.field(&words, first % self.word_bits(), element)
    }

    /// Changes an element of a vector in place, if that is held by element and `index` is one.
    pub(super) fn overwrite_lane(&mut self, vector: Reg, element: Reg, index: Reg) -> bool {
        let lane = self.code.value(index).filter(|&lane| lane < self.ty(vector).lanes().into());
        let (Form::Lanes(start), Some(lane)) = (self.parts.form(vector), lane) else {
            return false;
        };
        self.parts.pool[start as usize + lane as usize] = element;
        true
    }

    /// All elements of a vector.
    pub fn lanes(&mut self, x: Reg) -> Regs {
        self.charge(self.ty(x).lanes() as usize);
        if let Form::Lanes(start) = self.parts.form(x) {
            return Regs::from_slice(self.parts.slice(start, self.ty(x).lanes()));
        }
        (0..self.ty(x).lanes()).map(|lane| self.lane(x, lane)).collect()
    }

    /// The value of type `ty` that starts at bit `first` of these words.
    pub fn field(&mut self, words: &[Reg], first: u32, ty: Type) -> Reg {
        let (words, shift) =
            (&words[(first / self.word_bits()) as usize..], first % self.word_bits());
        if shift == 0 {
            return self.value_from(ty, words);
        }
        let shifted: Regs = (0..self.word_count(ty))
            .map(|index| {
                let low = words[index as usize];
                if shift + ty.bits() - index * self.word_bits() <= self.word_bits() {
                    return self.lshr_by(low, shift);
                }
                let amount = self.constant(self.word_type(), shift.into());
                self.ternary(op::G_FSHR, words[index as usize + 1], low, amount)
            })
            .collect();
        self.value_from(ty, &shifted)
    }

    /// The words that hold these values end to end.
    pub(super) fn concatenate(&mut self, values: &[Reg]) -> Regs {
        let (mut joined, mut filled) = (Regs::new(), 0);
        for &value in values {
            let mut left = self.ty(value).bits();
            for word in self.words(value) {
                let bits = left.min(self.word_bits());
                let word =
                    if bits < self.word_bits() { self.and_imm(word, low_mask(bits)) } else { word };
                match joined.last_mut() {
                    Some(last) if filled != 0 => {
                        let shifted = self.shl_by(word, filled);
                        *last = self.or(*last, shifted);
                        if filled + bits > self.word_bits() {
                            joined.push(self.lshr_by(word, self.word_bits() - filled));
                        }
                    }
                    _ => joined.push(word),
                }
                (filled, left) = ((filled + bits) % self.word_bits(), left - bits);
            }
        }
        joined
    }

    fn pack(&mut self, lanes: &[Reg], bits: u32) -> Regs {
        let per_word = (self.word_bits() / bits) as usize;
        let word_of = |lanes: &[Reg]| {
            let words: Regs = lanes.iter().map(|&lane| self.word(lane)).collect();
            self.target.pack(self, &words, bits).unwrap_or_else(|| self.concatenate(lanes)[0])
        };
        lanes.chunks(per_word).map(word_of).collect()
    }

    /// Whether all of a value's bits are known.
    pub fn is_constant(&self, x: Reg) -> bool {
        let ty = self.ty(x);
        let parts = match self.parts.form(x) {
            Form::Lanes(start) => self.parts.slice(start, ty.lanes()),
            Form::Words(start) if ty.is_vector() => self.parts.slice(start, self.word_count(ty)),
            _ => &[x],
        };
        parts.iter().all(|&part| self.code.value(part).is_some())
    }

    /// The bits of a scalar constant, or of every element of a vector if they are all one constant.
    pub fn uniform_constant(&mut self, x: Reg) -> Option<u64> {
        if !self.is_constant(x) {
            return None;
        }
        let lanes = self.lanes(x);
        let value = self.code.value(lanes[0])?;
        lanes.iter().all(|&lane| self.code.value(lane) == Some(value)).then_some(value)
    }

    /// Appends the registers in which `x` passes through a phi.
    pub(super) fn take_apart(&mut self, x: Reg, registers: &mut Regs) {
        let ty = self.ty(x);
        if self.rules.is_register(ty) {
            registers.push(x);
        } else if ty.is_vector() && !is_packed(ty) {
            self.lanes(x).into_iter().for_each(|lane| self.take_apart(lane, registers));
        } else {
            registers.extend(self.words(x));
        }
    }

    /// The inverse of [`Lowering::take_apart`]; `register` makes each register, given its type.
    pub(super) fn assemble(
        &mut self,
        ty: Type,
        register: &mut dyn FnMut(&mut Self, Type) -> Reg,
    ) -> Reg {
        if self.rules.is_register(ty) {
            register(self, ty)
        } else if ty.is_vector() && !is_packed(ty) {
            let lanes: Regs =
                (0..ty.lanes()).map(|_| self.assemble(ty.element(), register)).collect();
            self.vector_of(ty, &lanes)
        } else {
            let (count, word) = (self.word_count(ty), self.word_type());
            let words: Regs = (0..count).map(|_| register(self, word)).collect();
            self.value_from(ty, &words)
        }
    }

    fn undefined_register(&mut self, ty: Type) -> Reg {
        self.code.value_of(&Op::new(op::G_IMPLICIT_DEF, ty, &[]), Known::nothing(ty))
    }

    pub(super) fn undefined_value(&mut self, ty: Type) -> Reg {
        let element = self.assemble(ty.element(), &mut Lowering::undefined_register);
        if ty.is_vector() {
            self.vector_of(ty, &Regs::from_elem(element, ty.lanes() as usize))
        } else {
            element
        }
    }
}
