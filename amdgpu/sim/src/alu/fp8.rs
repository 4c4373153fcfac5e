//! Floats of 8 bits, and the instructions that convert them.

use super::{Inputs, Meaning};
use crate::bits::Bits;
use crate::float::{Format, Mode, power_of_two};
use gisel_amdgpu_isa::{Features, Modifiers, Opcode, Processor};

const SIGN: u8 = 0x80;

#[derive(Clone, Copy)]
pub struct Tiny {
    /// It has five bits of exponent, not four.
    pub is_wide: bool,
    /// It is gfx942's format, whose only special value is the NaN that stands in place of -0.
    pub is_fnuz: bool,
}

impl Tiny {
    pub fn new(is_wide: bool, processor: &Processor) -> Tiny {
        Tiny { is_wide, is_fnuz: processor.has(Features::FNUZ_FP8) }
    }

    /// The bits of the largest finite value.
    fn largest(self) -> u8 {
        match (self.is_fnuz, self.is_wide) {
            (true, _) => 0x7f,
            (false, false) => 0x7e,
            (false, true) => 0x7b,
        }
    }

    /// What a code without its sign would be worth if none were special.
    fn magnitude(self, code: u8) -> f64 {
        let (fraction_bits, bias) = if self.is_wide { (2, 15) } else { (3, 7) };
        let (exponent, fraction) = (code >> fraction_bits, code & ((1 << fraction_bits) - 1));
        let units = fraction | u8::from(exponent != 0) << fraction_bits;
        let scale = i32::from(exponent.max(1)) - bias - i32::from(self.is_fnuz) - fraction_bits;
        f64::from(units) * power_of_two(scale)
    }

    pub fn value(self, bits: u8) -> f64 {
        let magnitude = match bits & !SIGN {
            _ if self.is_fnuz && bits == SIGN => f64::NAN,
            code if code <= self.largest() => self.magnitude(code),
            0x7c => f64::INFINITY,
            _ => f64::NAN,
        };
        if bits & SIGN != 0 { -magnitude } else { magnitude }
    }

    /// Rounds to nearest even. What is too large gives infinity if there is one, and else NaN.
    fn bits(self, value: f64) -> u8 {
        let is_near_enough = |&code: &u8| {
            let middle = (self.magnitude(code) + self.magnitude(code + 1)) / 2.0;
            value.abs() < middle || value.abs() == middle && code % 2 == 0
        };
        let sign = if value.is_sign_negative() { SIGN } else { 0 };
        match (0..=self.largest()).find(is_near_enough) {
            Some(0) if self.is_fnuz => 0,
            Some(code) => sign | code,
            None if self.is_fnuz => SIGN,
            None if value.is_nan() => sign | 0x7f,
            None => sign | (self.largest() + 1),
        }
    }
}

fn widen<const WIDE: bool, const FNUZ: bool>(inputs: &Inputs) -> Bits {
    let tiny = Tiny { is_wide: WIDE, is_fnuz: FNUZ };
    Bits::whole([inputs.sources[0].zext(8)], |[bits]| Format::F32.bits(tiny.value(bits as u8)))
}

fn narrow<const WIDE: bool, const FNUZ: bool>(inputs: &Inputs) -> Bits {
    let tiny = Tiny { is_wide: WIDE, is_fnuz: FNUZ };
    let saturates = inputs.mode.has(Mode::FP16_OVFL);
    let limit = if saturates { tiny.value(tiny.largest()) } else { f64::INFINITY };
    let [low, high] = [0, 1].map(|index| {
        let convert =
            |[bits]: [u64; 1]| tiny.bits(Format::F32.value(bits).clamp(-limit, limit)).into();
        Bits::whole([inputs.sources[index]], convert).zext(8)
    });
    let half = if inputs.modifiers.op_sel & Modifiers::OP_SEL_DST != 0 { 16 } else { 0 };
    inputs.sources[2].with_field(half, 16, low | high << 8)
}

pub fn meaning(opcode: Opcode, processor: &Processor) -> Option<Meaning> {
    let [ocp, fnuz]: [fn(&Inputs) -> Bits; 2] = match opcode {
        Opcode::VCvtF32Fp8 => [widen::<false, false>, widen::<false, true>],
        Opcode::VCvtF32Bf8 => [widen::<true, false>, widen::<true, true>],
        Opcode::VCvtPkFp8F32 => [narrow::<false, false>, narrow::<false, true>],
        Opcode::VCvtPkBf8F32 => [narrow::<true, false>, narrow::<true, true>],
        _ => return None,
    };
    Some(Meaning::Custom(if processor.has(Features::FNUZ_FP8) { fnuz } else { ocp }))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The figures are those of "Small Float Data Formats" in the manuals of CDNA3 and CDNA4.
    #[test]
    fn ranges_are_those_of_the_manuals() {
        let formats = [
            (false, true, 240.0, -10, 0x80),
            (true, true, 57344.0, -17, 0x80),
            (false, false, 448.0, -9, 0x7f),
            (true, false, 57344.0, -16, 0x7c),
        ];
        for (is_wide, is_fnuz, largest, least, overflow) in formats {
            let tiny = Tiny { is_wide, is_fnuz };
            assert_eq!(tiny.value(tiny.largest()), largest);
            assert_eq!(tiny.value(1), power_of_two(least));
            assert_eq!(tiny.bits(largest * 1.2), overflow);
            assert_eq!([0.5, 1.5, 2.5].map(|units| tiny.bits(units * tiny.value(1))), [0, 2, 2]);
            for bits in (0..=255).filter(|&bits| !tiny.value(bits).is_nan()) {
                assert_eq!(tiny.bits(tiny.value(bits)), bits);
            }
        }
    }
}
