//! Exponentials, logarithms and trigonometry on `f32`, from the hardware's base-2 and per-turn forms.

use super::float::scale_if;
use crate::target::opcodes::*;
use gisel::FloatPredicate::{Oeq, Ogt, Olt, One};
use gisel::ir::op::*;
use gisel::ir::{Flags, Reg};
use gisel::legalize::Lowering;
use gisel::rewrite::{Emit, Op};
use gisel::{IntPredicate, Type};
use std::f64::consts::{LN_2, LOG2_10, LOG2_E, LOG10_2, TAU};

pub fn lower(b: &mut Lowering<'_>, op: &Op<'_>, flushes_f32: bool) -> Option<Reg> {
    let x = op.reg(0);
    let is_approximate = op.flags.contains(Flags::AFN);
    // What comes from an `f16` is never a subnormal `f32`.
    let is_half = b.code.unary(x, G_FPEXT).is_some();
    Some(match op.opcode {
        G_FEXP2 if flushes_f32 => b.unary(G_AMDGPU_EXP2, x),
        G_FEXP2 => {
            let is_small = b.fcmp_float(Olt, x, -126.0);
            let raise = pick(b, is_small, 64.0);
            let raised = b.fadd(x, raise);
            let power = b.unary(G_AMDGPU_EXP2, raised);
            scale_if(b, is_small, power, -64)
        }
        G_FLOG2 if flushes_f32 || is_half => b.unary(G_AMDGPU_LOG2, x),
        G_FLOG2 => {
            let is_subnormal = b.fcmp_float(Olt, x, f32::MIN_POSITIVE.into());
            let raised = scale_if(b, is_subnormal, x, 32);
            let (log, raise) = (b.unary(G_AMDGPU_LOG2, raised), pick(b, is_subnormal, 32.0));
            b.fsub(log, raise)
        }
        G_FEXP => exponential(b, x, LOG2_E, is_approximate),
        G_FEXP10 => exponential(b, x, LOG2_10, is_approximate),
        G_FLOG => logarithm(b, x, LN_2, is_approximate),
        G_FLOG10 => logarithm(b, x, LOG10_2, is_approximate),
        G_FSIN if is_approximate && !op.flags.contains(Flags::NSZ) => {
            // Adding +0 keeps the whole turns from being -0, which would cancel an angle of -0.
            let (scale, zero) = (b.float(op.ty, 1.0 / TAU), b.float(op.ty, 0.0));
            let turns = b.fma(x, scale, zero);
            let whole = b.unary(G_INTRINSIC_ROUNDEVEN, turns);
            let back = b.fneg(whole);
            let fraction = b.fma(x, scale, back);
            b.unary(G_AMDGPU_SIN, fraction)
        }
        G_FSIN | G_FCOS => {
            let turns = turns(b, x, is_approximate);
            b.unary(if op.opcode == G_FSIN { G_AMDGPU_SIN } else { G_AMDGPU_COS }, turns)
        }
        G_FPOW => power(b, x, op.reg(1)),
        _ => return None,
    })
}

/// `value` where the condition holds, and else zero.
fn pick(b: &mut Lowering<'_>, condition: Reg, value: f32) -> Reg {
    b.select_imm(Type::F32, condition, value.to_bits().into(), 0)
}

/// `x * factor`, rounded, and what the rounding of both the factor and the product lost.
fn extended_product(b: &mut Lowering<'_>, x: Reg, factor: f64) -> (Reg, Reg) {
    let head = f64::from(factor as f32);
    let (head, tail) = (b.float(Type::F32, head), b.float(Type::F32, factor - head));
    let product = b.fmul(x, head);
    let negated = b.fneg(product);
    let lost = b.fma(x, head, negated);
    (product, b.fma(x, tail, lost))
}

/// `x * factor` as the nearest whole number, and the rest with all its digits.
fn whole_and_fraction(b: &mut Lowering<'_>, x: Reg, factor: f64) -> (Reg, Reg) {
    let (product, lost) = extended_product(b, x, factor);
    let whole = b.unary(G_INTRINSIC_ROUNDEVEN, product);
    let fraction = b.fsub(product, whole);
    (whole, b.fadd(fraction, lost))
}

fn exponential(b: &mut Lowering<'_>, x: Reg, log2_base: f64, is_approximate: bool) -> Reg {
    if is_approximate {
        let exponent = b.binary_float(G_FMUL, x, log2_base);
        return b.unary(G_FEXP2, exponent);
    }
    // Beyond this every result is zero or infinite, and within it the product is finite.
    const LIMIT: f64 = 128.0;
    let mut x = x;
    for (is_beyond, limit) in [(Ogt, LIMIT), (Olt, -LIMIT)] {
        let (is_beyond, limit) = (b.fcmp_float(is_beyond, x, limit), b.float(Type::F32, limit));
        x = b.select(is_beyond, limit, x);
    }
    let (whole, fraction) = whole_and_fraction(b, x, log2_base);
    let (power, exponent) = (b.unary(G_AMDGPU_EXP2, fraction), b.cast(G_FPTOSI, Type::I32, whole));
    b.binary(G_FLDEXP, power, exponent)
}

fn logarithm(b: &mut Lowering<'_>, x: Reg, log_of_2: f64, is_approximate: bool) -> Reg {
    let log2 = b.unary(G_FLOG2, x);
    if is_approximate {
        return b.binary_float(G_FMUL, log2, log_of_2);
    }
    let (product, lost) = extended_product(b, log2, log_of_2);
    let (sum, magnitude) = (b.fadd(product, lost), b.fabs(log2));
    let is_finite = b.fcmp_float(Olt, magnitude, f64::INFINITY);
    b.select(is_finite, sum, log2)
}

/// An angle in radians, as turns within the range that every generation accepts.
fn turns(b: &mut Lowering<'_>, x: Reg, is_approximate: bool) -> Reg {
    if is_approximate {
        let turns = b.binary_float(G_FMUL, x, 1.0 / TAU);
        let whole = b.unary(G_INTRINSIC_ROUNDEVEN, turns);
        return b.fsub(turns, whole);
    }
    // For a huge angle, what the product lost is itself many turns.
    let turns = whole_and_fraction(b, x, 1.0 / TAU).1;
    let whole = b.unary(G_INTRINSIC_ROUNDEVEN, turns);
    let (turns, is_zero) = (b.fsub(turns, whole), b.fcmp_float(Oeq, x, 0.0));
    b.select(is_zero, x, turns)
}

/// `2^(y * log2 |x|)`, with the signs and special cases of C's `pow`.
fn power(b: &mut Lowering<'_>, x: Reg, y: Reg) -> Reg {
    let magnitude = b.fabs(x);
    let log = b.unary(G_FLOG2, magnitude);
    // Zero times anything is zero here, so both x^0 and 1^y are one.
    let exponent = b.binary(G_AMDGPU_FMUL_LEGACY, y, log);
    let result = b.unary(G_FEXP2, exponent);

    let (whole, half) = (b.unary(G_INTRINSIC_TRUNC, y), b.binary_float(G_FMUL, y, 0.5));
    let whole_half = b.unary(G_INTRINSIC_TRUNC, half);
    let (is_whole, has_odd_half) = (b.fcmp(Oeq, whole, y), b.fcmp(One, whole_half, half));
    let (is_odd, signed) = (b.and(is_whole, has_odd_half), b.binary(G_FCOPYSIGN, result, x));
    let result = b.select(is_odd, signed, result);

    // A finite negative number has only whole powers. Its bits lie just above those of -0.
    let bits = b.to_int(x);
    let above_zero = b.binary_imm(G_SUB, bits, (-0f32).to_bits() as u64 + 1);
    let is_negative = b.icmp_imm(IntPredicate::Ult, above_zero, f32::MAX.to_bits().into());
    let (is_fractional, nan) = (b.not(is_whole), b.float(Type::F32, f64::NAN));
    let is_undefined = b.and(is_negative, is_fractional);
    b.select(is_undefined, nan, result)
}
