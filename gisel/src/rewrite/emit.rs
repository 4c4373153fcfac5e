//! The vocabulary in which rewrites and lowerings are written.

use super::evaluate::float_bits;
use super::low_mask;
use crate::ir::{Flags, FloatPredicate, IntPredicate, MemOperand, Opcode, Operand, Reg, Type, op};
use smallvec::SmallVec;
use std::ops::Range;

/// An operation that is about to be built.
#[derive(Clone, Copy, Debug)]
pub struct Op<'a> {
    /// What it does.
    pub opcode: Opcode,
    /// What it may assume.
    pub flags: Flags,
    /// The type of the first result; anything if there is none.
    pub ty: Type,
    /// Its operands.
    pub uses: &'a [Operand],
}

impl<'a> Op<'a> {
    /// An operation without flags.
    #[inline]
    pub fn new(opcode: Opcode, ty: Type, uses: &'a [Operand]) -> Op<'a> {
        Op { opcode, flags: Flags::empty(), ty, uses }
    }

    /// The operand at `index`, which must be a register.
    #[inline]
    pub fn reg(&self, index: usize) -> Reg {
        self.uses[index].reg()
    }
}

/// An operation's results, of which there are at most two. Missing ones are [`Reg::NONE`].
#[derive(Clone, Copy, Debug)]
pub struct Results(pub Reg, pub Reg);

impl Results {
    /// Those of an operation that has none.
    pub const NONE: Results = Results(Reg::NONE, Reg::NONE);
}

impl From<Reg> for Results {
    #[inline]
    fn from(reg: Reg) -> Results {
        Results(reg, Reg::NONE)
    }
}

macro_rules! unary_helpers {
    ($($name:ident = $opcode:ident),* $(,)?) => {$(
        #[doc = concat!("Builds a `", stringify!($opcode), "`.")]
        fn $name(&mut self, x: Reg) -> Reg {
            self.unary(op::$opcode, x)
        }
    )*};
}

macro_rules! binary_helpers {
    ($($name:ident = $opcode:ident),* $(,)?) => {$(
        #[doc = concat!("Builds a `", stringify!($opcode), "`.")]
        fn $name(&mut self, x: Reg, y: Reg) -> Reg {
            self.binary(op::$opcode, x, y)
        }
    )*};
}

/// Something that operations can be built on. The helpers take any type, vectors too.
pub trait Emit {
    /// The type of a value.
    fn ty(&self, reg: Reg) -> Type;

    /// Builds an operation with one result.
    fn emit(&mut self, op: &Op<'_>) -> Reg;

    /// Builds an operation with one result and no flags.
    fn op(&mut self, opcode: Opcode, ty: Type, uses: &[Operand]) -> Reg {
        self.emit(&Op::new(opcode, ty, uses))
    }

    /// `scalar` in each element of `ty`, or itself if `ty` is a scalar.
    fn splat(&mut self, ty: Type, scalar: Reg) -> Reg {
        if !ty.is_vector() {
            return scalar;
        }
        let elements = SmallVec::<[Operand; 16]>::from_elem(scalar.into(), ty.lanes() as usize);
        self.op(op::G_BUILD_VECTOR, ty, &elements)
    }

    /// These bits, truncated or zero-extended to each element.
    fn constant(&mut self, ty: Type, value: u64) -> Reg {
        if ty.is_vector() || ty.bits() > 64 {
            return self.constant_by_word(ty, |word| if word == 0 { value } else { 0 });
        }
        let opcode = if ty.is_float() { op::G_FCONSTANT } else { op::G_CONSTANT };
        self.op(opcode, ty, &[Operand::Imm((value & low_mask(ty.bits())) as i64)])
    }

    /// The constant whose 64-bit words, from the low end, `word` gives.
    fn constant_by_word(&mut self, ty: Type, word: impl Fn(u32) -> u64) -> Reg {
        let bits = ty.element_bits();
        let words = (0..bits.div_ceil(64)).map(|index| word(index) & low_mask(bits - 64 * index));
        let words: SmallVec<[Operand; 2]> = words.map(|word| Operand::Imm(word as i64)).collect();
        let opcode = if ty.is_float() { op::G_FCONSTANT } else { op::G_CONSTANT };
        let scalar = self.op(opcode, ty.element(), &words);
        self.splat(ty, scalar)
    }

    /// The constant in which just these bits are set.
    fn bit_range(&mut self, ty: Type, set: Range<u32>) -> Reg {
        let below = |limit: u32, word: u32| low_mask(limit.saturating_sub(64 * word));
        self.constant_by_word(ty, |word| below(set.end, word) & !below(set.start, word))
    }

    /// The constant in which every bit is set.
    fn all_ones(&mut self, ty: Type) -> Reg {
        self.bit_range(ty, 0..ty.element_bits())
    }

    /// The float nearest to `value`.
    fn float(&mut self, ty: Type, value: f64) -> Reg {
        self.constant(ty, float_bits(ty, value))
    }

    /// Builds a `G_IMPLICIT_DEF`.
    fn undefined(&mut self, ty: Type) -> Reg {
        self.op(op::G_IMPLICIT_DEF, ty, &[])
    }

    /// An operation on one value, of its type.
    fn unary(&mut self, opcode: Opcode, x: Reg) -> Reg {
        self.op(opcode, self.ty(x), &[x.into()])
    }

    /// An operation on two values, of the type of the first.
    fn binary(&mut self, opcode: Opcode, x: Reg, y: Reg) -> Reg {
        self.op(opcode, self.ty(x), &[x.into(), y.into()])
    }

    /// An operation on three values, of the type of the first.
    fn ternary(&mut self, opcode: Opcode, x: Reg, y: Reg, z: Reg) -> Reg {
        self.op(opcode, self.ty(x), &[x.into(), y.into(), z.into()])
    }

    /// A binary operation whose second operand has these bits.
    fn binary_imm(&mut self, opcode: Opcode, x: Reg, bits: u64) -> Reg {
        let y = self.constant(self.ty(x), bits);
        self.binary(opcode, x, y)
    }

    unary_helpers!(fneg = G_FNEG, fabs = G_FABS);
    binary_helpers!(add = G_ADD, sub = G_SUB, mul = G_MUL, and = G_AND, or = G_OR, xor = G_XOR);
    binary_helpers!(fadd = G_FADD, fmul = G_FMUL);

    /// `x * y + z`, rounded once.
    fn fma(&mut self, x: Reg, y: Reg, z: Reg) -> Reg {
        self.ternary(op::G_FMA, x, y, z)
    }

    /// Keeps only these bits.
    fn and_imm(&mut self, x: Reg, bits: u64) -> Reg {
        self.binary_imm(op::G_AND, x, bits)
    }

    /// Inverts every bit.
    fn not(&mut self, x: Reg) -> Reg {
        let ones = self.all_ones(self.ty(x));
        self.xor(x, ones)
    }

    /// `0 - x`.
    fn neg(&mut self, x: Reg) -> Reg {
        let zero = self.constant(self.ty(x), 0);
        self.sub(zero, x)
    }

    /// A shift by a constant, or `x` if that is zero.
    fn shift_by(&mut self, opcode: Opcode, x: Reg, amount: u32) -> Reg {
        if amount == 0 {
            return x;
        }
        let ty = self.ty(x);
        let amount = self.constant(if ty.is_vector() { ty } else { Type::I32 }, amount.into());
        self.binary(opcode, x, amount)
    }

    /// A `G_SHL` by a constant.
    fn shl_by(&mut self, x: Reg, amount: u32) -> Reg {
        self.shift_by(op::G_SHL, x, amount)
    }

    /// A `G_LSHR` by a constant.
    fn lshr_by(&mut self, x: Reg, amount: u32) -> Reg {
        self.shift_by(op::G_LSHR, x, amount)
    }

    /// A `G_ASHR` by a constant.
    fn ashr_by(&mut self, x: Reg, amount: u32) -> Reg {
        self.shift_by(op::G_ASHR, x, amount)
    }

    /// All ones where `x` is negative, and else zero.
    fn sign_fill(&mut self, x: Reg) -> Reg {
        self.ashr_by(x, self.ty(x).element_bits() - 1)
    }

    /// `x` where `sign` is zero, and its negation where `sign` is all ones.
    fn apply_sign(&mut self, x: Reg, sign: Reg) -> Reg {
        let flipped = self.xor(x, sign);
        self.sub(flipped, sign)
    }

    /// The bits of `x` where `mask` is set, and those of `y` elsewhere.
    fn blend(&mut self, mask: Reg, x: Reg, y: Reg) -> Reg {
        let inverse = self.not(mask);
        let (x, y) = (self.and(x, mask), self.and(y, inverse));
        self.or(x, y)
    }

    /// Compares integers or pointers.
    fn icmp(&mut self, predicate: IntPredicate, x: Reg, y: Reg) -> Reg {
        let ty = self.ty(x).with_element(Type::I1);
        self.op(op::G_ICMP, ty, &[predicate.into(), x.into(), y.into()])
    }

    /// Compares with the constant that has these bits.
    fn icmp_imm(&mut self, predicate: IntPredicate, x: Reg, bits: u64) -> Reg {
        let y = self.constant(self.ty(x), bits);
        self.icmp(predicate, x, y)
    }

    /// Compares floats.
    fn fcmp(&mut self, predicate: FloatPredicate, x: Reg, y: Reg) -> Reg {
        let ty = self.ty(x).with_element(Type::I1);
        self.op(op::G_FCMP, ty, &[predicate.into(), x.into(), y.into()])
    }

    /// Compares with the float nearest to `value`.
    fn fcmp_float(&mut self, predicate: FloatPredicate, x: Reg, value: f64) -> Reg {
        let y = self.float(self.ty(x), value);
        self.fcmp(predicate, x, y)
    }

    /// `x` where the condition holds, and else `y`.
    fn select(&mut self, condition: Reg, x: Reg, y: Reg) -> Reg {
        self.op(op::G_SELECT, self.ty(x), &[condition.into(), x.into(), y.into()])
    }

    /// A choice between two constants, given by their bits.
    fn select_imm(&mut self, ty: Type, condition: Reg, x: u64, y: u64) -> Reg {
        let (x, y) = (self.constant(ty, x), self.constant(ty, y));
        self.select(condition, x, y)
    }

    /// A conversion, or `x` if it has that type already.
    fn cast(&mut self, opcode: Opcode, ty: Type, x: Reg) -> Reg {
        if self.ty(x) == ty { x } else { self.op(opcode, ty, &[x.into()]) }
    }

    /// The same bits as another type.
    fn bitcast(&mut self, ty: Type, x: Reg) -> Reg {
        self.cast(op::G_BITCAST, ty, x)
    }

    /// The bits of a float or a pointer, as an integer.
    fn to_int(&mut self, x: Reg) -> Reg {
        let ty = self.ty(x);
        self.cast(if ty.is_pointer() { op::G_PTRTOINT } else { op::G_BITCAST }, ty.as_int(), x)
    }

    /// The inverse of [`Emit::to_int`].
    fn int_as(&mut self, ty: Type, x: Reg) -> Reg {
        self.cast(if ty.is_pointer() { op::G_INTTOPTR } else { op::G_BITCAST }, ty, x)
    }

    /// Truncates an integer to `ty`, or widens it with the opcode `extend`.
    fn resize(&mut self, extend: Opcode, ty: Type, x: Reg) -> Reg {
        let narrows = ty.element_bits() < self.ty(x).element_bits();
        self.cast(if narrows { op::G_TRUNC } else { extend }, ty, x)
    }

    /// The address `bytes` past `pointer`.
    fn offset(&mut self, pointer: Reg, bytes: u64) -> Reg {
        if bytes == 0 {
            return pointer;
        }
        let bytes = self.constant(self.ty(pointer).as_int(), bytes);
        self.binary(op::G_PTR_ADD, pointer, bytes)
    }

    /// Loads all that `mem` describes.
    fn load(&mut self, pointer: Reg, mem: MemOperand) -> Reg {
        self.op(op::G_LOAD, mem.ty, &[pointer.into(), mem.into()])
    }
}
