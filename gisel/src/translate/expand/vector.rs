//! Shuffles, and searches of masks. Each is written element by element.

use super::{Call, Expanded, Problem, Regs, elements, one, require, require_mask, vector_of};
use crate::ir::op::*;
use crate::ir::{IntPredicate, Type};
use crate::opt::Cursor;
use crate::rewrite::Emit;

const OTHER_ELEMENTS: &str = "its vectors have different elements";
const OUT_OF_RANGE: &str = "its index is out of range";

pub fn reverse(b: &mut Cursor<'_>, call: &Call) -> Expanded {
    let all = elements(b, call.arguments[0]);
    one(vector_of(b, call.results[0], all.into_iter().rev()))
}

/// A window on two vectors that starts so far from their start, or so far before the second.
pub fn splice(b: &mut Cursor<'_>, call: &Call, is_from_second: bool) -> Expanded {
    let (ty, offset) = (call.results[0], call.constant(b, 2) as i64);
    let lanes = i64::from(ty.lanes());
    let first = if is_from_second { lanes - offset } else { offset };
    require((0..=lanes).contains(&first), OUT_OF_RANGE)?;
    let both = elements(b, call.arguments[0]).into_iter().chain(elements(b, call.arguments[1]));
    one(vector_of(b, ty, both.skip(first as usize).take(lanes as usize)))
}

/// The elements of `whole` that a `part` at this index covers.
fn span(whole: Type, part: Type, index: u64) -> Result<std::ops::Range<usize>, Problem> {
    require(whole.element() == part.element(), OTHER_ELEMENTS)?;
    require(index.saturating_add(part.lanes().into()) <= whole.lanes().into(), OUT_OF_RANGE)?;
    Ok(index as usize..index as usize + part.lanes() as usize)
}

pub fn extract(b: &mut Cursor<'_>, call: &Call) -> Expanded {
    let span = span(b.ty(call.arguments[0]), call.results[0], call.constant(b, 1))?;
    let all = elements(b, call.arguments[0]);
    one(vector_of(b, call.results[0], all[span].iter().copied()))
}

pub fn insert(b: &mut Cursor<'_>, call: &Call) -> Expanded {
    let span = span(call.results[0], b.ty(call.arguments[1]), call.constant(b, 2))?;
    let mut all = elements(b, call.arguments[0]);
    all[span].copy_from_slice(&elements(b, call.arguments[1]));
    one(vector_of(b, call.results[0], all))
}

fn require_parts(whole: Type, part: Type, count: usize) -> Result<(), Problem> {
    require(whole.element() == part.element(), OTHER_ELEMENTS)?;
    require(whole.lanes() as usize == count * part.lanes() as usize, "its lengths do not add up")
}

pub fn interleave(b: &mut Cursor<'_>, call: &Call) -> Expanded {
    let (ty, count) = (call.results[0], call.arguments.len());
    require_parts(ty, b.ty(call.arguments[0]), count)?;
    let parts: Vec<Regs> = call.arguments.iter().map(|&part| elements(b, part)).collect();
    one(vector_of(b, ty, (0..ty.lanes() as usize).map(|at| parts[at % count][at / count])))
}

pub fn deinterleave(b: &mut Cursor<'_>, call: &Call) -> Expanded {
    let (ty, count) = (call.results[0], call.results.len());
    require_parts(b.ty(call.arguments[0]), ty, count)?;
    let all = elements(b, call.arguments[0]);
    let part = |first| vector_of(b, ty, all.iter().copied().skip(first).step_by(count));
    Ok((0..count).map(part).collect())
}

pub fn steps(b: &mut Cursor<'_>, call: &Call) -> Expanded {
    let ty = call.results[0];
    let all: Regs = (0..ty.lanes()).map(|lane| b.constant(ty.element(), lane.into())).collect();
    one(vector_of(b, ty, all))
}

/// `get.active.lane.mask`: whether the base plus each index is below the limit.
pub fn lanes_below(b: &mut Cursor<'_>, call: &Call) -> Expanded {
    let (base, limit, ty) = (call.arguments[0], call.arguments[1], call.results[0]);
    require(ty.element() == Type::I1 && !b.ty(base).is_vector(), "it makes a mask from scalars")?;
    let left = b.binary(G_USUBSAT, limit, base);
    let left = b.cast(G_ZEXT, Type::int(b.ty(left).bits().max(32)), left);
    let all: Regs =
        (0..ty.lanes()).map(|at| b.icmp_imm(IntPredicate::Ugt, left, at.into())).collect();
    one(vector_of(b, ty, all))
}

/// `cttz.elts`: the index of the first element that is not zero, or else the length.
pub fn first_set(b: &mut Cursor<'_>, call: &Call) -> Expanded {
    let (ty, all) = (call.results[0], elements(b, call.arguments[0]));
    require(!ty.is_vector(), "its result is a scalar")?;
    let mut first = b.constant(Type::I32, all.len() as u64);
    for (index, &element) in all.iter().enumerate().rev() {
        let is_set = b.icmp_imm(IntPredicate::Ne, element, 0);
        let index = b.constant(Type::I32, index as u64);
        first = b.select(is_set, index, first);
    }
    one(b.resize(G_ZEXT, ty, first))
}

pub fn last_active(b: &mut Cursor<'_>, call: &Call) -> Expanded {
    let [data, mask, otherwise] = [0, 1, 2].map(|index| call.arguments[index]);
    require(b.ty(data).element() == call.results[0], OTHER_ELEMENTS)?;
    require_mask(b.ty(mask), b.ty(data))?;
    let pairs = elements(b, data).into_iter().zip(elements(b, mask));
    one(pairs.fold(otherwise, |last, (element, is_active)| b.select(is_active, element, last)))
}

/// Whether each active element of the first vector is among those of the second.
pub fn matches(b: &mut Cursor<'_>, call: &Call) -> Expanded {
    let [data, needles, mask] = [0, 1, 2].map(|index| call.arguments[index]);
    require(b.ty(data).element() == b.ty(needles).element(), OTHER_ELEMENTS)?;
    require_mask(b.ty(mask), b.ty(data))?;
    let mut found = b.constant(b.ty(mask), 0);
    for needle in elements(b, needles) {
        let needle = b.splat(b.ty(data), needle);
        let is_equal = b.icmp(IntPredicate::Eq, data, needle);
        found = b.or(found, is_equal);
    }
    one(b.and(found, mask))
}

/// The active elements, in order, over the start of the last vector.
pub fn compress(b: &mut Cursor<'_>, call: &Call) -> Expanded {
    let [data, mask, mut result] = [0, 1, 2].map(|index| call.arguments[index]);
    require_mask(b.ty(mask), b.ty(data))?;
    if !b.ty(data).is_vector() {
        return one(b.select(mask, data, result));
    }
    let mut count = b.constant(Type::I32, 0);
    for (element, is_active) in elements(b, data).into_iter().zip(elements(b, mask)) {
        let longer = b.ternary(G_INSERT_VECTOR_ELT, result, element, count);
        let step = b.cast(G_ZEXT, Type::I32, is_active);
        (result, count) = (b.select(is_active, longer, result), b.add(count, step));
    }
    one(result)
}

/// Adds each slice of the second vector to the first.
pub fn partial_sums(b: &mut Cursor<'_>, call: &Call) -> Expanded {
    let (ty, given) = (call.results[0], b.ty(call.arguments[1]));
    require_parts(given, ty, (given.lanes() / ty.lanes()) as usize)?;
    let mut sums = call.arguments[0];
    for slice in elements(b, call.arguments[1]).chunks(ty.lanes() as usize) {
        let slice = vector_of(b, ty, slice.iter().copied());
        sums = b.binary(if ty.is_float() { G_FADD } else { G_ADD }, sums, slice);
    }
    one(sums)
}
