//! What a number in the text means for an operand of some type.

use crate::*;

/// A number as it is written.
#[derive(Clone, Copy, Debug)]
pub(super) enum Number {
    Int(i64),
    Real(f64),
}

/// The bits of the nearest float of 16 bits, unless `value` overflows or underflows.
fn narrow(value: f64, fraction_bits: i32) -> Option<u32> {
    let (sign, bias) = (u32::from(value.is_sign_negative()) << 15, (1 << (14 - fraction_bits)) - 1);
    let exponent = ((value.abs().to_bits() >> 52) as i32 - 1023).clamp(1 - bias, bias + 1);
    let units = value.abs() * 2_f64.powi(fraction_bits - exponent);
    // The leading one of a normal number adds one to the exponent.
    let bits = (((exponent + bias - 1) << fraction_bits) as u32)
        .saturating_add(units.round_ties_even() as u32);
    let underflows = bits < 1 << fraction_bits && units.fract() != 0.0;
    let overflows = value.is_finite() && bits >= ((2 * bias + 1) << fraction_bits) as u32;
    let infinity = ((2 * bias + 1) << fraction_bits) as u32;
    (!underflows && !overflows).then_some(sign | bits.min(infinity))
}

/// Both halves of a packed operand get one 64-bit register's worth of the same constant.
fn scalar_type(ty: ValueType) -> ValueType {
    if matches!(ty, ValueType::V2F32 | ValueType::V2B32) { ValueType::F32 } else { ty }
}

impl Number {
    /// The bits that it gives an operand of type `ty`, if it fits. An integer in the place of an
    /// `f64` is the high half, unless it is an inline constant.
    pub fn bits(self, ty: ValueType) -> Option<i64> {
        use ValueType::*;
        let fits = |value: i64, bits: u32| (-1 << (bits - 1)..1 << bits).contains(&value);
        match (self, scalar_type(ty)) {
            (Self::Int(value), B64 | I64 | U64 | F64 | Mask) if is_inline_constant(value, ty) => {
                Some(value)
            }
            (Self::Int(value), F64) => fits(value, 32).then_some(value << 32),
            (Self::Int(value), _) => fits(value, ty.bits().min(32)).then_some(value),
            (Self::Real(value), F64) => Some(value.to_bits() as i64),
            (Self::Real(value), B64 | I64 | U64 | Mask) => {
                Some(value.to_bits() as i64).filter(|&bits| is_inline_constant(bits, ty))
            }
            (Self::Real(value), F16 | V2F16 | AccF16) => narrow(value, 10).map(i64::from),
            // 1 / 2π is the one inline constant that is not the nearest number.
            (Self::Real(0.15915494), Bf16 | V2Bf16 | AccBf16) => {
                Some(InlineFloat::InverseTwoPi.bits(ty) as i64)
            }
            (Self::Real(value), Bf16 | V2Bf16 | AccBf16) => narrow(value, 7).map(i64::from),
            (Self::Real(value), _) => {
                let single = value as f32;
                let is_kept = single.is_normal() || f64::from(single) == value;
                is_kept.then_some(single.to_bits().into())
            }
        }
    }
}

/// The literal that gives an operand of type `ty` these bits, or as many of them as one can.
pub(super) fn literal(bits: i64, ty: ValueType) -> Operand {
    Operand::Literal(match ty {
        ValueType::F64 => (bits >> 32) as u32,
        ValueType::F16 | ValueType::Bf16 => (bits as u16).into(),
        _ => bits as u32,
    })
}

/// The inline constant for these bits, or else the literal.
pub(super) fn constant(bits: i64, ty: ValueType, processor: &Processor) -> Operand {
    use ValueType::*;
    // A 16-bit integer operand reads the constants of 32 bits.
    let reads = if matches!(ty, B16 | I16 | U16) { B32 } else { scalar_type(ty) };
    let inline = Operand::inline(bits, reads).filter(|_| processor.is_inline_constant(bits, reads));
    inline.unwrap_or_else(|| literal(bits, ty))
}
