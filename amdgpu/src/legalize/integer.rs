//! Scalar integer operations that AMDGPU does its own way.

use super::permute;
use crate::target::opcodes::*;
use gisel::ir::op::*;
use gisel::ir::{Opcode, Reg};
use gisel::legalize::Lowering;
use gisel::rewrite::{Emit, Known, Op, power_of_two};
use gisel::{IntPredicate, Type};

const TWO_TO_32: f64 = power_of_two(32);

pub fn lower(b: &mut Lowering<'_>, op: &Op<'_>) -> Option<Reg> {
    let x = op.reg(0);
    Some(match op.opcode {
        G_MUL if op.ty == Type::I64 => multiply_64(b, x, op.reg(1)),
        G_MUL => multiply_24(b, x, op.reg(1))?,
        G_AMDGPU_MAD_U64_U32 | G_AMDGPU_MAD_I64_I32 => {
            let high = if op.opcode == G_AMDGPU_MAD_U64_U32 { G_UMULH } else { G_SMULH };
            let (low, high) = (b.mul(x, op.reg(1)), b.binary(high, x, op.reg(1)));
            let product = b.merge(low, high);
            b.add(product, op.reg(2))
        }
        G_UMULH => high_product_64(b, x, op.reg(1)),
        G_UDIV => divide(b, x, op.reg(1))?.0,
        G_UREM => divide(b, x, op.reg(1))?.1,
        G_CTLZ | G_CTTZ | G_CTLZ_ZERO_UNDEF | G_CTTZ_ZERO_UNDEF if op.ty == Type::I64 => {
            count_zeros_64(b, op.opcode, x)
        }
        G_CTLZ_ZERO_UNDEF => b.unary(G_AMDGPU_FFBH_U32, x),
        G_CTTZ_ZERO_UNDEF => b.unary(G_AMDGPU_FFBL_B32, x),
        G_CTLZ | G_CTTZ => {
            let position =
                b.unary(if op.opcode == G_CTLZ { G_AMDGPU_FFBH_U32 } else { G_AMDGPU_FFBL_B32 }, x);
            b.binary_imm(G_UMIN, position, 32)
        }
        G_BSWAP => permute::gather(b, [3, 2, 1, 0].map(|byte| (x, byte))),
        _ => return None,
    })
}

/// A word of zeros gives all ones, which loses to any count.
fn count_zeros_64(b: &mut Lowering<'_>, opcode: Opcode, x: Reg) -> Reg {
    let [low, high] = b.halves(x);
    let [near, far] = match opcode {
        G_CTLZ | G_CTLZ_ZERO_UNDEF => [high, low].map(|word| b.unary(G_AMDGPU_FFBH_U32, word)),
        _ => [low, high].map(|word| b.unary(G_AMDGPU_FFBL_B32, word)),
    };
    let far = b.binary_imm(G_OR, far, 32);
    let mut count = b.binary(G_UMIN, near, far);
    if matches!(opcode, G_CTLZ | G_CTTZ) {
        count = b.binary_imm(G_UMIN, count, 64);
    }
    b.cast(G_ZEXT, Type::I64, count)
}

/// The vector unit multiplies 24 bits four times as fast as 32.
fn multiply_24(b: &mut Lowering<'_>, x: Reg, y: Reg) -> Option<Reg> {
    let (ty, words) = (b.ty(x), [x, y].map(|x| b.word(x)));
    let known = words.map(|word| b.code.known(word));
    let is_trivial = |known: &Known| known.constant().is_some_and(|value| value.count_ones() <= 1);
    let opcode = match known {
        _ if known.iter().any(is_trivial)
            || known.iter().all(|known| known.constant().is_some()) =>
        {
            return None;
        }
        [x, y] if x.fits_unsigned(24) && y.fits_unsigned(24) => G_AMDGPU_MUL_FITS_U24,
        [x, y] if x.fits_signed(24) && y.fits_signed(24) => G_AMDGPU_MUL_FITS_I24,
        _ if ty.bits() <= 24 => G_AMDGPU_MUL_U24,
        _ => return None,
    };
    let product = b.binary(opcode, words[0], words[1]);
    Some(b.value_from(ty, &[product]))
}

fn multiply_64(b: &mut Lowering<'_>, x: Reg, y: Reg) -> Reg {
    let ([x_low, x_high], [y_low, y_high]) = (b.halves(x), b.halves(y));
    let both = |fits: fn(Known, u32) -> bool| [x, y].iter().all(|&x| fits(b.code.known(x), 32));
    let is_signed = both(Known::fits_signed) && !both(Known::fits_unsigned);
    let uses = [x_low.into(), y_low.into(), b.constant(Type::I64, 0).into()];
    if is_signed {
        return b.op(G_AMDGPU_MAD_I64_I32, Type::I64, &uses);
    }
    let product = b.op(G_AMDGPU_MAD_U64_U32, Type::I64, &uses);
    let [low, mut high] = b.halves(product);
    for (x, y) in [(x_low, y_high), (x_high, y_low)] {
        let cross = b.mul(x, y);
        high = b.add(high, cross);
    }
    b.merge(low, high)
}

fn high_product_64(b: &mut Lowering<'_>, x: Reg, y: Reg) -> Reg {
    let wide_halves =
        |b: &mut Lowering<'_>, x| b.halves(x).map(|half| b.cast(G_ZEXT, Type::I64, half));
    let multiply_add = |b: &mut Lowering<'_>, x, y, z| {
        let product = b.mul(x, y);
        b.add(product, z)
    };
    let ([x_low, x_high], [y_low, y_high]) = (wide_halves(b, x), wide_halves(b, y));
    let lowest = b.mul(x_low, y_low);
    let [_, carry] = wide_halves(b, lowest);
    let first = multiply_add(b, x_high, y_low, carry);
    let [middle, first_carry] = wide_halves(b, first);
    let second = multiply_add(b, x_low, y_high, middle);
    let [_, second_carry] = wide_halves(b, second);
    let high = multiply_add(b, x_high, y_high, first_carry);
    b.add(high, second_carry)
}

/// The quotient and the remainder, after Rodeheffer, "Software integer division" (2008).
///
/// An estimate of `2^bits / y` from below stays below under Newton's steps, and ends less than two
/// short. So the quotient that it gives is at most two short.
fn divide(b: &mut Lowering<'_>, x: Reg, y: Reg) -> Option<(Reg, Reg)> {
    let (mut inverse, steps) = match b.ty(x) {
        Type::I32 if b.code.known(x).fits_unsigned(20) => return Some(divide_small(b, x, y)),
        Type::I32 => (estimate_inverse_32(b, y), 1),
        Type::I64 => (estimate_inverse_64(b, y), 2),
        _ => return None,
    };
    let negated = b.neg(y);
    for _ in 0..steps {
        let error = b.mul(negated, inverse);
        let correction = b.binary(G_UMULH, inverse, error);
        inverse = b.add(inverse, correction);
    }
    let mut quotient = b.binary(G_UMULH, x, inverse);
    let product = b.mul(quotient, y);
    let mut remainder = b.sub(x, product);
    for _ in 0..2 {
        let is_short = b.icmp(IntPredicate::Uge, remainder, y);
        let (more, less) = (b.binary_imm(G_ADD, quotient, 1), b.sub(remainder, y));
        (quotient, remainder) =
            (b.select(is_short, more, quotient), b.select(is_short, less, remainder));
    }
    Some((quotient, remainder))
}

/// `(x + 1/2) / y` is further from a whole number than the errors of an `f32` can move it.
fn divide_small(b: &mut Lowering<'_>, x: Reg, y: Reg) -> (Reg, Reg) {
    let [dividend, divisor] = [x, y].map(|x| b.cast(G_UITOFP, Type::F32, x));
    let (dividend, inverse) =
        (b.binary_float(G_FADD, dividend, 0.5), b.unary(G_AMDGPU_RCP, divisor));
    let quotient = b.fmul(dividend, inverse);
    let quotient = b.cast(G_FPTOUI, Type::I32, quotient);
    // Where `y` has over 24 bits, the quotient is zero.
    let product = b.binary(G_AMDGPU_MUL_U24, quotient, y);
    (quotient, b.sub(x, product))
}

/// `scale / y`, less enough to outweigh every rounding on the way.
fn inverse_from_below(b: &mut Lowering<'_>, y: Reg, scale: f64) -> Reg {
    const MARGIN: f64 = 1.0 - power_of_two(-21);
    let inverse = b.unary(G_AMDGPU_RCP, y);
    b.binary_float(G_FMUL, inverse, scale * MARGIN)
}

fn estimate_inverse_32(b: &mut Lowering<'_>, y: Reg) -> Reg {
    let y = b.cast(G_UITOFP, Type::F32, y);
    let inverse = inverse_from_below(b, y, TWO_TO_32);
    b.cast(G_FPTOUI, Type::I32, inverse)
}

fn estimate_inverse_64(b: &mut Lowering<'_>, y: Reg) -> Reg {
    let [low, high] = b.halves(y).map(|half| b.cast(G_UITOFP, Type::F32, half));
    let scale = b.float(Type::F32, TWO_TO_32);
    let y = b.fma(high, scale, low);
    let inverse = inverse_from_below(b, y, TWO_TO_32 * TWO_TO_32);
    b.cast(G_FPTOUI, Type::I64, inverse)
}
