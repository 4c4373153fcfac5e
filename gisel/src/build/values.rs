//! Constants, arithmetic and vectors.

use super::{BinaryOp, CastOp, FunctionBuilder, Value};
use crate::ir::{Operand, op};
use crate::limits::MAX_LANES;
use crate::{Error, FloatPredicate, IntPredicate, Result, Type};
use smallvec::SmallVec;

/// Constants. One of a vector type has the same value in each element.
impl FunctionBuilder<'_> {
    /// An integer or a pointer. The number must fit the type, as signed or as unsigned.
    pub fn int(&mut self, ty: Type, value: impl Into<i128>) -> Result<Value> {
        self.begin();
        self.integer(ty, value.into())
    }

    /// The float that is nearest to `value`.
    pub fn float(&mut self, ty: Type, value: f64) -> Result<Value> {
        self.begin();
        let bits = match ty.element() {
            Type::F64 => value.to_bits(),
            Type::F32 => (value as f32).to_bits().into(),
            Type::F16 => half::f16::from_f32(round_to_odd(value)).to_bits().into(),
            Type::BF16 => half::bf16::from_f32(round_to_odd(value)).to_bits().into(),
            _ => return Err(self.error(format!("{ty} is not a float type"))),
        };
        self.constant(ty, &[bits])
    }

    /// A constant of any type, from the bits of an element in 64-bit words, the lowest first.
    pub fn bits(&mut self, ty: Type, words: &[u64]) -> Result<Value> {
        self.begin();
        let (bits, count) = (ty.element_bits(), ty.element_bits().div_ceil(64));
        if words.len() != count as usize
            || words[words.len() - 1].leading_zeros() < 64 * count - bits
        {
            return Err(self.error(format!("{} needs {bits} bits in {count} words", ty.element())));
        }
        self.constant(ty, words)
    }

    /// Undefined bits, as LLVM's `undef`.
    pub fn undefined(&mut self, ty: Type) -> Result<Value> {
        self.begin();
        self.hoisted(op::G_IMPLICIT_DEF, ty, &[])
    }

    pub(super) fn integer(&mut self, ty: Type, value: i128) -> Result<Value> {
        let bits = ty.element_bits();
        let needed =
            if value < 0 { 129 - value.leading_ones() } else { 128 - value.leading_zeros() };
        if ty.is_float() || needed > bits {
            return Err(self.error(format!("{value} is not a value of type {}", ty.element())));
        }
        let word =
            |low: u32| (value >> low.min(127)) as u64 & u64::MAX >> (low + 64).saturating_sub(bits);
        let words: SmallVec<[u64; 2]> = (0..bits).step_by(64).map(word).collect();
        self.constant(ty, &words)
    }

    fn constant(&mut self, ty: Type, words: &[u64]) -> Result<Value> {
        let opcode = if ty.is_float() { op::G_FCONSTANT } else { op::G_CONSTANT };
        let words: SmallVec<[Operand; 2]> =
            words.iter().map(|&it| Operand::Imm(it as i64)).collect();
        let scalar = self.hoisted(opcode, ty.element(), &words)?;
        if !ty.is_vector() {
            return Ok(scalar);
        }
        self.hoisted(op::G_BUILD_VECTOR, ty, &vec![self.operand(scalar)?; ty.lanes() as usize])
    }
}

/// An `f32` that rounds to a narrower format as `value` itself would.
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if value.is_nan() || f64::from(nearest) == value {
        return nearest;
    }
    let toward_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(toward_zero | 1)
}

/// Arithmetic. On vectors it works element by element.
impl FunctionBuilder<'_> {
    /// An operation on two values of one type.
    pub fn binary(&mut self, operation: BinaryOp, left: Value, right: Value) -> Result<Value> {
        self.begin();
        if left.ty() != right.ty() {
            let (left, right) = (left.ty(), right.ty());
            return Err(self.error(format!("{operation:?} needs one type, not {left} and {right}")));
        }
        self.value(operation.opcode(), left.ty(), &[self.operand(left)?, self.operand(right)?])
    }

    /// Flips the sign of a float.
    pub fn fneg(&mut self, value: Value) -> Result<Value> {
        self.begin();
        self.value(op::G_FNEG, value.ty(), &[self.operand(value)?])
    }

    /// Gives undefined bits one fixed value.
    pub fn freeze(&mut self, value: Value) -> Result<Value> {
        self.begin();
        self.value(op::G_FREEZE, value.ty(), &[self.operand(value)?])
    }

    /// Compares integers or pointers.
    pub fn icmp(&mut self, predicate: IntPredicate, left: Value, right: Value) -> Result<Value> {
        self.begin();
        let uses = [predicate.into(), self.operand(left)?, self.operand(right)?];
        self.value(op::G_ICMP, left.ty().with_element(Type::I1), &uses)
    }

    /// Compares floats.
    pub fn fcmp(&mut self, predicate: FloatPredicate, left: Value, right: Value) -> Result<Value> {
        self.begin();
        let uses = [predicate.into(), self.operand(left)?, self.operand(right)?];
        self.value(op::G_FCMP, left.ty().with_element(Type::I1), &uses)
    }

    /// `chosen` where the condition holds, and `other` elsewhere.
    pub fn select(&mut self, condition: Value, chosen: Value, other: Value) -> Result<Value> {
        self.begin();
        let uses = [self.operand(condition)?, self.operand(chosen)?, self.operand(other)?];
        self.value(op::G_SELECT, chosen.ty(), &uses)
    }

    /// Converts a value to the type `to`.
    pub fn cast(&mut self, operation: CastOp, value: Value, to: Type) -> Result<Value> {
        self.begin();
        self.value(operation.opcode(), to, &[self.operand(value)?])
    }
}

/// Vectors.
impl FunctionBuilder<'_> {
    /// The vector of these scalars, which have one type.
    pub fn vector(&mut self, elements: &[Value]) -> Result<Value> {
        self.begin();
        let element = elements.first().map_or(Type::I1, |first| first.ty());
        self.value(
            op::G_BUILD_VECTOR,
            self.vector_type(element, elements.len())?,
            &self.operands(elements)?,
        )
    }

    /// The element at `index`, an integer of any width.
    pub fn extract(&mut self, vector: Value, index: Value) -> Result<Value> {
        self.begin();
        let uses = [self.operand(vector)?, self.operand(index)?];
        self.value(op::G_EXTRACT_VECTOR_ELT, vector.ty().element(), &uses)
    }

    /// The vector with the element at `index` replaced.
    pub fn insert(&mut self, vector: Value, element: Value, index: Value) -> Result<Value> {
        self.begin();
        let uses = [self.operand(vector)?, self.operand(element)?, self.operand(index)?];
        self.value(op::G_INSERT_VECTOR_ELT, vector.ty(), &uses)
    }

    /// Picks from the elements of `first` followed by those of `second`; `None` is undefined.
    pub fn shuffle(&mut self, first: Value, second: Value, picks: &[Option<u32>]) -> Result<Value> {
        self.begin();
        let ty = self.vector_type(first.ty(), picks.len())?;
        let mut uses = self.operands(&[first, second])?;
        uses.extend(picks.iter().map(|pick| Operand::Imm(pick.map_or(-1, i64::from))));
        self.value(op::G_SHUFFLE_VECTOR, ty, &uses)
    }

    fn vector_type(&self, element: Type, lanes: usize) -> Result<Type> {
        let ty = u32::try_from(lanes).ok().and_then(|lanes| element.element().vector(lanes));
        let message = || format!("a vector has 1 to {MAX_LANES} elements, not {lanes}");
        ty.ok_or_else(|| Error::limit(self.loc, message()))
    }
}
