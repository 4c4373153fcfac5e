//! What each ALU instruction computes, for one lane or for the scalar unit.

pub mod fp8;
mod integer;
mod real;
pub mod scalar;
pub mod vector;

use crate::bits::{Bits, low_bits};
use crate::float::{Arithmetic, Format, Mode};
use gisel_amdgpu_isa::{Condition, Modifiers, ValueType};

/// One lane's sources, after modifiers, each extended to 64 bits as its type says.
#[derive(Clone, Copy)]
pub struct Inputs {
    pub sources: [Bits; 3],
    /// The truth table of `v_bitop3`.
    pub table: u8,
    pub types: [ValueType; 3],
    pub result: ValueType,
    pub modifiers: Modifiers,
    pub mode: Mode,
    /// From gfx12 on, the output modifier applies in any mode.
    pub always_scales: bool,
    pub lane: u32,
    /// The lane's bit of VCC, where that is an implicit source.
    pub vcc: Bits,
}

/// How a vector instruction's result follows from its sources.
#[derive(Clone, Copy)]
pub enum Meaning {
    /// Exact in 64 bits, so that a carry is bit 32 and `clamp` can saturate the result.
    Integer(fn(Bits, Bits, Bits) -> Bits),
    /// Sources are converted from their types and the result to its type, so a conversion is the
    /// identity. The first parameter rounds as the result does.
    Real(RealFunction),
    /// As `Real`, with denormals of the result's format flushed whatever the mode says.
    Flushing(RealFunction),
    Compare(Condition),
    Custom(fn(&Inputs) -> Bits),
}

type RealFunction = fn(Arithmetic, f64, f64, f64) -> f64;

pub fn format_of(ty: ValueType) -> Option<Format> {
    match ty {
        ValueType::F16 => Some(Format::F16),
        ValueType::Bf16 => Some(Format::Bf16),
        ValueType::F32 => Some(Format::F32),
        ValueType::F64 => Some(Format::F64),
        _ => None,
    }
}

/// The type of each half of a packed type.
pub fn half_of(ty: ValueType) -> Option<ValueType> {
    match ty {
        ValueType::V2I16 => Some(ValueType::I16),
        ValueType::V2U16 => Some(ValueType::U16),
        ValueType::V2F16 => Some(ValueType::F16),
        ValueType::V2F32 => Some(ValueType::F32),
        ValueType::V2Bf16 => Some(ValueType::Bf16),
        _ => None,
    }
}

impl Meaning {
    pub fn evaluate(self, inputs: &Inputs) -> Bits {
        let [a, b, c] = inputs.sources;
        match self {
            Meaning::Integer(function) => inputs.clamp_integer(function(a, b, c)),
            Meaning::Real(function) => inputs.real(false, function),
            Meaning::Flushing(function) => inputs.real(true, function),
            Meaning::Compare(condition) => match format_of(inputs.types[0]) {
                Some(format) => compare_floats(condition, inputs.mode.arithmetic(format), a, b),
                None => compare_integers(condition, inputs.types[0].is_signed(), a, b),
            },
            Meaning::Custom(function) => function(inputs),
        }
    }
}

impl Inputs {
    fn clamp_integer(&self, exact: Bits) -> Bits {
        match self.modifiers.clamp && self.result.bits() < 64 {
            true => exact.saturate(self.result.bits(), self.result.is_signed()),
            false => exact,
        }
    }

    /// The arithmetic of a float result, or else of source 0.
    fn arithmetic(&self) -> Arithmetic {
        let format = format_of(self.result).or(format_of(self.types[0]));
        self.mode.arithmetic(format.unwrap_or(Format::F32))
    }

    fn real(&self, flush: bool, function: impl Fn(Arithmetic, f64, f64, f64) -> f64) -> Bits {
        let arithmetic = if flush { self.arithmetic().flushing() } else { self.arithmetic() };
        Bits::whole(self.sources, |bits| {
            let [a, b, c] = [0, 1, 2].map(|index| match format_of(self.types[index]) {
                Some(format) if format == arithmetic.format => arithmetic.source(bits[index]),
                Some(format) => self.mode.arithmetic(format).source(bits[index]),
                None => bits[index] as i64 as f64,
            });
            self.finish(arithmetic, function(arithmetic, a, b, c))
        })
    }

    /// Converts to the result's type, and applies the output modifiers.
    fn finish(&self, arithmetic: Arithmetic, value: f64) -> u64 {
        if format_of(self.result).is_none() {
            let largest = low_bits(self.result.bits() - u32::from(self.result.is_signed())) as i64;
            let least = if self.result.is_signed() { !largest } else { 0 };
            return (value as i64).clamp(least, largest) as u64;
        }
        let mut value = value;
        // The hardware ignores the scale in IEEE mode, and where results may be denormal.
        let may_scale = self.always_scales || arithmetic.flush_result && !arithmetic.ieee;
        if self.modifiers.omod != 0 && may_scale {
            let scale = [1.0, 2.0, 4.0, 0.5][usize::from(self.modifiers.omod & 3)];
            value = arithmetic.flushing().mul(arithmetic.round(value), scale) + 0.0;
        }
        if self.modifiers.clamp && (!value.is_nan() || self.mode.has(Mode::DX10_CLAMP)) {
            value = if value > 0.0 { value.min(1.0) } else { 0.0 };
        }
        arithmetic.result(value)
    }
}

/// One step of `v_prng_b32`, a linear feedback shift register.
pub fn next_random(state: Bits) -> Bits {
    (state << 1).zext(32) ^ state.bit(31).select(Bits::of(197), Bits::ZERO)
}

pub fn compare_integers(condition: Condition, signed: bool, a: Bits, b: Bits) -> Bits {
    let less = if signed { Bits::less } else { Bits::below };
    match condition {
        Condition::Lt => less(a, b),
        Condition::Gt => less(b, a),
        Condition::Le => less(b, a).inverse(),
        Condition::Ge => less(a, b).inverse(),
        Condition::Eq => a.equals(b),
        Condition::Lg => a.equals(b).inverse(),
        _ => (condition == Condition::True).into(),
    }
}

fn compare_floats(condition: Condition, arithmetic: Arithmetic, a: Bits, b: Bits) -> Bits {
    use Condition::*;
    // The outcomes for which it holds: less, equal, greater and unordered, from bit 0.
    let outcomes = match condition {
        Class => {
            return a.then(|a| b >> arithmetic.format.class(arithmetic.format.value(a))).bit(0);
        }
        False => return Bits::ZERO,
        True => return Bits::of(1),
        Lt => 0b0001,
        Eq => 0b0010,
        Le => 0b0011,
        Gt => 0b0100,
        Lg => 0b0101,
        Ge => 0b0110,
        Ordered => 0b0111,
        Unordered => 0b1000,
        Nge => 0b1001,
        Nlg => 0b1010,
        Ngt => 0b1011,
        Nle => 0b1100,
        Neq => 0b1101,
        Nlt => 0b1110,
    };
    let outcome = |[a, b]: [u64; 2]| {
        let order = arithmetic.source(a).partial_cmp(&arithmetic.source(b));
        outcomes >> order.map_or(3, |order| order as i32 + 1)
    };
    Bits::whole([a, b], outcome).bit(0)
}

#[cfg(test)]
mod tests {
    use gisel_amdgpu_isa::{Class, GFX942, Generation, Opcode};

    #[test]
    fn all_arithmetic_has_a_meaning() {
        // These move data between lanes or registers, or do nothing; the executor has them.
        let elsewhere = ["lane", "movrel", "swap", "v_nop", "v_pipeflush", "v_clrexcp", "s_getpc"];
        let not_modelled = ["v_screen_partition_4se_b32", "v_mqsad_u32_u8", "v_cvt_pkaccum_u8_f32"];
        for opcode in Opcode::all() {
            let info = opcode.info();
            let known = match info.class {
                Class::Salu if !super::scalar::is_float(opcode) => {
                    super::scalar::meaning(opcode).is_some()
                }
                Class::Salu | Class::Valu | Class::Trans => {
                    super::vector::meaning(opcode, Generation::Gfx9).is_some()
                        || super::fp8::meaning(opcode, GFX942).is_some()
                        || gisel_amdgpu_isa::Conversion::of(opcode).is_some()
                }
                _ => continue,
            };
            let listed = elsewhere.iter().chain(&not_modelled).any(|part| info.name.contains(part));
            assert!(known != listed, "{}", info.name);
        }
    }
}
