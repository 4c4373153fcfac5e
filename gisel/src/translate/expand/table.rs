//! The names and signatures of the intrinsics that are expanded.

use super::integer::FixedPoint;
use super::masked::Layout;
use super::{Expansion, float, integer, masked, vector};
use crate::ir::IntrinsicType::{self, *};
use crate::ir::Type;
use crate::ir::op::*;

pub struct Row {
    pub name: &'static str,
    pub results: &'static [IntrinsicType],
    pub params: &'static [IntrinsicType],
    pub expand: Expansion,
}

const I: IntrinsicType = Int(0);
const J: IntrinsicType = Int(1);
const F: IntrinsicType = Float(2);
const G: IntrinsicType = Float(3);
const P: IntrinsicType = Pointer(4);
const X: IntrinsicType = Any(5);
const Y: IntrinsicType = Any(6);
const WORD: IntrinsicType = Imm(Type::I32);
const LONG: IntrinsicType = Imm(Type::I64);

macro_rules! row {
    ($name:expr, [$($result:expr),*] = [$($param:expr),*], $function:path $(, $more:expr)*) => {
        Row {
            name: concat!("llvm.", $name),
            results: &[$($result),*],
            params: &[$($param),*],
            expand: |b, call| $function(b, call $(, $more)*),
        }
    };
}

macro_rules! constrained {
    ($name:literal, [$result:expr] = [$($param:expr),*], $opcode:expr) => {
        row!(concat!("experimental.constrained.", $name), [$result] = [$($param),*], float::constrained, $opcode)
    };
}

macro_rules! fixed {
    ($name:literal, $divides:literal, $is_signed:literal, $saturates:literal) => {
        row!(
            $name,
            [I] = [I, I, WORD],
            integer::fixed_point,
            FixedPoint { divides: $divides, is_signed: $is_signed, saturates: $saturates }
        )
    };
}

/// Metadata is no argument here. `Rest` stands for those that LLVM 22 changed.
#[rustfmt::skip]
pub const ROWS: &[Row] = &[
    row!("lround", [I] = [F], float::to_integer, G_INTRINSIC_ROUND),
    row!("llround", [I] = [F], float::to_integer, G_INTRINSIC_ROUND),
    row!("lrint", [I] = [F], float::to_integer, G_INTRINSIC_ROUNDEVEN),
    row!("llrint", [I] = [F], float::to_integer, G_INTRINSIC_ROUNDEVEN),
    row!("sincos", [F, F] = [F], float::sine_and_cosine),
    row!("modf", [F, F] = [F], float::fraction_and_whole),
    row!("convert.to.fp16", [Is(Type::I16)] = [F], float::to_half_bits),
    row!("convert.from.fp16", [F] = [Is(Type::I16)], float::from_half_bits),
    row!("fptrunc.round", [F] = [G], float::truncate_directed),

    constrained!("fadd", [F] = [F, F], G_FADD),
    constrained!("fsub", [F] = [F, F], G_FSUB),
    constrained!("fmul", [F] = [F, F], G_FMUL),
    constrained!("fdiv", [F] = [F, F], G_FDIV),
    constrained!("frem", [F] = [F, F], G_FREM),
    constrained!("fma", [F] = [F, F, F], G_FMA),
    constrained!("fmuladd", [F] = [F, F, F], G_FMULADD),
    constrained!("ldexp", [F] = [F, I], G_FLDEXP),
    constrained!("sqrt", [F] = [F], G_FSQRT),
    constrained!("pow", [F] = [F, F], G_FPOW),
    constrained!("powi", [F] = [F, Is(Type::I32)], G_FPOWI),
    constrained!("sin", [F] = [F], G_FSIN),
    constrained!("cos", [F] = [F], G_FCOS),
    constrained!("exp", [F] = [F], G_FEXP),
    constrained!("exp2", [F] = [F], G_FEXP2),
    constrained!("log", [F] = [F], G_FLOG),
    constrained!("log2", [F] = [F], G_FLOG2),
    constrained!("log10", [F] = [F], G_FLOG10),
    constrained!("minnum", [F] = [F, F], G_FMINNUM),
    constrained!("maxnum", [F] = [F, F], G_FMAXNUM),
    constrained!("minimum", [F] = [F, F], G_FMINIMUM),
    constrained!("maximum", [F] = [F, F], G_FMAXIMUM),
    constrained!("floor", [F] = [F], G_FFLOOR),
    constrained!("ceil", [F] = [F], G_FCEIL),
    constrained!("trunc", [F] = [F], G_INTRINSIC_TRUNC),
    constrained!("round", [F] = [F], G_INTRINSIC_ROUND),
    constrained!("roundeven", [F] = [F], G_INTRINSIC_ROUNDEVEN),
    constrained!("rint", [F] = [F], G_INTRINSIC_ROUNDEVEN),
    constrained!("nearbyint", [F] = [F], G_INTRINSIC_ROUNDEVEN),
    constrained!("lround", [I] = [F], G_INTRINSIC_ROUND),
    constrained!("llround", [I] = [F], G_INTRINSIC_ROUND),
    constrained!("lrint", [I] = [F], G_INTRINSIC_ROUNDEVEN),
    constrained!("llrint", [I] = [F], G_INTRINSIC_ROUNDEVEN),
    constrained!("fptosi", [I] = [F], G_FPTOSI),
    constrained!("fptoui", [I] = [F], G_FPTOUI),
    constrained!("sitofp", [F] = [I], G_SITOFP),
    constrained!("uitofp", [F] = [I], G_UITOFP),
    constrained!("fptrunc", [F] = [G], G_FPTRUNC),
    constrained!("fpext", [F] = [G], G_FPEXT),
    constrained!("fcmp", [I] = [F, F], G_FCMP),
    constrained!("fcmps", [I] = [F, F], G_FCMP),

    // Whether it divides, is signed, and saturates.
    fixed!("umul.fix", false, false, false),
    fixed!("umul.fix.sat", false, false, true),
    fixed!("smul.fix", false, true, false),
    fixed!("smul.fix.sat", false, true, true),
    fixed!("udiv.fix", true, false, false),
    fixed!("udiv.fix.sat", true, false, true),
    fixed!("sdiv.fix", true, true, false),
    fixed!("sdiv.fix.sat", true, true, true),
    row!("clmul", [I] = [I, I], integer::carryless_product),

    row!("masked.load", [X] = [P, Rest], masked::load, Layout::Vector),
    row!("masked.gather", [X] = [Y, Rest], masked::load, Layout::Scattered),
    row!("masked.expandload", [X] = [P, I, X], masked::load, Layout::Compressed),
    row!("masked.store", [] = [X, P, Rest], masked::store, Layout::Vector),
    row!("masked.scatter", [] = [X, Y, Rest], masked::store, Layout::Scattered),
    row!("masked.compressstore", [] = [X, P, I], masked::store, Layout::Compressed),

    row!("stepvector", [I] = [], vector::steps),
    row!("get.active.lane.mask", [I] = [J, J], vector::lanes_below),
    row!("experimental.cttz.elts", [I] = [J, Imm(Type::I1)], vector::first_set),
    row!("experimental.vector.compress", [X] = [X, I, X], vector::compress),
    row!("experimental.vector.extract.last.active", [X] = [Y, I, X], vector::last_active),
    row!("experimental.vector.match", [I] = [X, Y, I], vector::matches),
    row!("vector.partial.reduce.add", [I] = [I, J], vector::partial_sums),
    row!("vector.partial.reduce.fadd", [F] = [F, G], vector::partial_sums),
    row!("vector.reverse", [X] = [X], vector::reverse),
    row!("vector.splice.left", [X] = [X, X, WORD], vector::splice, false),
    row!("vector.splice.right", [X] = [X, X, WORD], vector::splice, true),
    row!("vector.extract", [X] = [Y, LONG], vector::extract),
    row!("vector.insert", [X] = [X, Y, LONG], vector::insert),
    row!("vector.interleave2", [X] = [Y, Y], vector::interleave),
    row!("vector.interleave3", [X] = [Y, Y, Y], vector::interleave),
    row!("vector.interleave4", [X] = [Y, Y, Y, Y], vector::interleave),
    row!("vector.interleave5", [X] = [Y, Y, Y, Y, Y], vector::interleave),
    row!("vector.interleave6", [X] = [Y, Y, Y, Y, Y, Y], vector::interleave),
    row!("vector.interleave7", [X] = [Y, Y, Y, Y, Y, Y, Y], vector::interleave),
    row!("vector.interleave8", [X] = [Y, Y, Y, Y, Y, Y, Y, Y], vector::interleave),
    row!("vector.deinterleave2", [Y, Y] = [X], vector::deinterleave),
    row!("vector.deinterleave3", [Y, Y, Y] = [X], vector::deinterleave),
    row!("vector.deinterleave4", [Y, Y, Y, Y] = [X], vector::deinterleave),
    row!("vector.deinterleave5", [Y, Y, Y, Y, Y] = [X], vector::deinterleave),
    row!("vector.deinterleave6", [Y, Y, Y, Y, Y, Y] = [X], vector::deinterleave),
    row!("vector.deinterleave7", [Y, Y, Y, Y, Y, Y, Y] = [X], vector::deinterleave),
    row!("vector.deinterleave8", [Y, Y, Y, Y, Y, Y, Y, Y] = [X], vector::deinterleave),
];
