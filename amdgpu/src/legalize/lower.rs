//! AMDGPU's own lowerings: the rules of `rules/amdgpu/lower`, and what those declare.

use super::{bytes, permute};
use gisel::ir::Reg;
use gisel::legalize::Lowering;
use gisel::rewrite::{Emit, Op, Results, decode};

mod rules {
    use super::bytes::{average_by_word, interleave, sum_by_word};
    use super::{
        Facts, halves, is_exact_inverse, is_normal_constant, merge, needs_full_product,
        reverse_bytes,
    };
    use crate::target::opcodes::*;
    use gisel::generated::rewrite::*;
    include!(concat!(env!("OUT_DIR"), "/lower.rs"));
}

/// The rules' predicates, for one function.
#[derive(Clone, Copy)]
pub struct Facts {
    pub flushes_f32: bool,
    pub may_flush_f32: bool,
    pub has_first_float_bugs: bool,
    pub has_dot4: bool,
    pub has_scalar_mul64: bool,
}

pub fn lower(b: &mut Lowering<'_>, op: &Op<'_>, facts: Facts) -> Option<Results> {
    if op.ty.is_vector() && op.ty.is_int() && op.uses.len() == 2 {
        return bytes::by_word(b, op, |b, op| Some(rules::amdgpu(b, op, facts)?.0))
            .map(Results::from);
    }
    rules::amdgpu(b, op, facts)
}

fn halves(b: &mut Lowering<'_>, x: Reg) -> (Reg, Reg) {
    b.halves(x).into()
}

fn merge(b: &mut Lowering<'_>, low: Reg, high: Reg) -> Reg {
    b.merge(low, high)
}

fn reverse_bytes(b: &mut Lowering<'_>, x: Reg) -> Reg {
    permute::gather(b, [3, 2, 1, 0].map(|byte| (x, byte)))
}

fn is_exact_inverse(x: f64, y: f64) -> bool {
    x.mul_add(y, -1.0) == 0.0
}

fn is_normal_constant(b: &Lowering<'_>, x: Reg) -> bool {
    b.code.value(x).and_then(|bits| decode(b.ty(x), bits)).is_some_and(f64::is_normal)
}

fn needs_full_product(b: &mut Lowering<'_>, x: Reg, y: Reg) -> bool {
    let known = [x, y].map(|x| b.word(x)).map(|word| b.code.known(word));
    let folds = known.iter().any(|it| it.constant().is_some_and(|value| value.count_ones() <= 1))
        || known.iter().all(|it| it.constant().is_some());
    !folds
        && !known.iter().all(|it| it.fits_unsigned(24))
        && !known.iter().all(|it| it.fits_signed(24))
}
