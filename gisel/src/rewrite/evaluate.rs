//! The values of operations on constants.

use super::{Code, Op, low_mask, sign_extend};
use crate::ir::{Opcode, Reg, Type, op};

/// The bits of `op`'s result, if it is defined on its operands and they are all constants. The last
/// of them is, and has the bits `y`.
pub fn evaluate(code: &Code, op: &Op<'_>, last: Reg, y: u64) -> Option<u64> {
    let source = code.body.ty(last);
    match op.opcode {
        op::G_ICMP => {
            let (predicate, x) = (op.uses[0].int_predicate(), code.value(op.reg(1))?);
            let signed = |value| sign_extend(value, source.bits());
            let order = if predicate.is_signed() { signed(x).cmp(&signed(y)) } else { x.cmp(&y) };
            Some(predicate.holds(order).into())
        }
        op::G_FCMP => {
            let (x, y) = (decode(source, code.value(op.reg(1))?)?, decode(source, y)?);
            Some(op.uses[0].float_predicate().holds(x.partial_cmp(&y)).into())
        }
        _ => match *op.uses {
            [_] => unary(op.opcode, op.ty, source, y),
            [x, _] if op.ty.is_float() && op.ty == source => {
                float_binary(op.opcode, op.ty, code.value(x.as_reg()?)?, y)
            }
            [x, _] => int_binary(op.opcode, op.ty.bits(), code.value(x.as_reg()?)?, y),
            _ => None,
        },
    }
}

fn unary(opcode: Opcode, ty: Type, source: Type, x: u64) -> Option<u64> {
    let bits = source.bits();
    let signed = sign_extend(x, bits);
    Some(match opcode {
        op::G_FREEZE | op::G_ANYEXT => x,
        op::G_ABS => signed.unsigned_abs(),
        op::G_CTPOP => x.count_ones().into(),
        op::G_CTLZ | op::G_CTLZ_ZERO_UNDEF => (x.leading_zeros() - (64 - bits)).into(),
        op::G_CTTZ | op::G_CTTZ_ZERO_UNDEF => x.trailing_zeros().min(bits).into(),
        op::G_BITREVERSE => x.reverse_bits() >> (64 - bits),
        op::G_BSWAP => x.swap_bytes() >> (64 - bits),
        op::G_FNEG => x ^ 1 << (bits - 1),
        op::G_FABS => x & low_mask(bits - 1),
        op::G_FPEXT | op::G_FCANONICALIZE => encode(ty, decode(source, x)?)?,
        op::G_FPTRUNC if ty == Type::F32 || source == Type::F32 => encode(ty, decode(source, x)?)?,
        // Small enough that only the last rounding is inexact.
        op::G_UITOFP if x < 1 << 24 => encode(ty, x as f64)?,
        op::G_SITOFP if signed.unsigned_abs() < 1 << 24 => encode(ty, signed as f64)?,
        _ => return None,
    })
}

fn int_binary(opcode: Opcode, bits: u32, x: u64, y: u64) -> Option<u64> {
    let (sx, sy) = (sign_extend(x, bits), sign_extend(y, bits));
    Some(match opcode {
        op::G_SUB => x.wrapping_sub(y),
        op::G_MUL => x.wrapping_mul(y),
        op::G_UMULH => ((u128::from(x) * u128::from(y)) >> bits) as u64,
        op::G_SMULH => ((i128::from(sx) * i128::from(sy)) >> bits) as u64,
        op::G_UDIV => x.checked_div(y)?,
        op::G_UREM => x.checked_rem(y)?,
        op::G_SDIV => sx.checked_div(sy)? as u64,
        op::G_SREM => sx.checked_rem(sy)? as u64,
        op::G_UMIN => x.min(y),
        op::G_UMAX => x.max(y),
        op::G_SMIN => sx.min(sy) as u64,
        op::G_SMAX => sx.max(sy) as u64,
        // Sums, bitwise operations and shifts are exact in their known bits.
        _ => return None,
    })
}

fn float_binary(opcode: Opcode, ty: Type, x: u64, y: u64) -> Option<u64> {
    let (x, y) = (decode(ty, x)?, decode(ty, y)?);
    // An f64 has over twice the digits of the narrower formats, so rounding twice does no harm.
    let result = match opcode {
        op::G_FADD => x + y,
        op::G_FSUB => x - y,
        op::G_FMUL => x * y,
        op::G_FDIV => x / y,
        _ => return None,
    };
    encode(ty, result)
}

/// `2^exponent`, for an exponent from -1022 up; infinity past the largest float.
pub const fn power_of_two(exponent: i32) -> f64 {
    if exponent > 1023 { f64::INFINITY } else { f64::from_bits(((exponent + 1023) as u64) << 52) }
}

/// A float's value, unless it is a NaN or subnormal: what those give depends on the machine's mode.
pub fn decode(ty: Type, bits: u64) -> Option<f64> {
    let (value, least_normal) = match ty {
        Type::F64 => (f64::from_bits(bits), f64::MIN_POSITIVE),
        Type::F32 => (f32::from_bits(bits as u32).into(), f32::MIN_POSITIVE.into()),
        Type::BF16 => (half::bf16::from_bits(bits as u16).into(), f32::MIN_POSITIVE.into()),
        _ => (half::f16::from_bits(bits as u16).into(), half::f16::MIN_POSITIVE.into()),
    };
    (value == 0.0 || value.abs() >= least_normal).then_some(value)
}

/// The bits of the element of `ty` that is nearest to `value`.
pub fn float_bits(ty: Type, value: f64) -> u64 {
    match ty.element() {
        Type::F64 => value.to_bits(),
        Type::F32 => (value as f32).to_bits().into(),
        Type::BF16 => half::bf16::from_f64(value).to_bits().into(),
        _ => half::f16::from_f64(value).to_bits().into(),
    }
}

fn encode(ty: Type, value: f64) -> Option<u64> {
    let bits = match ty {
        Type::F64 => value.to_bits(),
        Type::F32 => (value as f32).to_bits().into(),
        Type::BF16 => half::bf16::from_f32(value as f32).to_bits().into(),
        _ => half::f16::from_f32(value as f32).to_bits().into(),
    };
    decode(ty, bits).map(|_| bits)
}
