//! Floats of 8 bits or fewer, and the instructions of gfx942 and gfx12 that compute with them.

use super::{Inputs, Meaning};
use crate::bits::Bits;
use crate::float::{Format, Mode, power_of_two};
use gisel_amdgpu_isa::{Element, Features, Modifiers, Opcode, Processor};

#[derive(Clone, Copy)]
pub struct Tiny {
    element: Element,
    /// It is gfx942's format, whose only special value is the NaN that stands in place of -0.
    is_fnuz: bool,
}

impl Tiny {
    pub fn new(element: Element, processor: &Processor) -> Tiny {
        Tiny { element, is_fnuz: processor.has(Features::FNUZ_FP8) }
    }

    fn of_byte(is_wide: bool, is_fnuz: bool) -> Tiny {
        Tiny { element: if is_wide { Element::Bf8 } else { Element::Fp8 }, is_fnuz }
    }

    fn sign(self) -> u8 {
        1 << (self.element.bits() - 1)
    }

    /// The bits of the largest finite value.
    fn largest(self) -> u8 {
        match (self.is_fnuz, self.element) {
            (false, Element::Fp8) => 0x7e,
            (false, Element::Bf8) => 0x7b,
            _ => self.sign() - 1,
        }
    }

    /// What a code without its sign would be worth if none were special.
    fn magnitude(self, code: u8) -> f64 {
        let (fraction_bits, bias) = match self.element {
            Element::Bf8 => (2, 15),
            Element::Fp6 => (3, 1),
            Element::Bf6 => (2, 3),
            Element::Fp4 => (1, 1),
            _ => (3, 7),
        };
        let (exponent, fraction) = (code >> fraction_bits, code & ((1 << fraction_bits) - 1));
        let units = fraction | u8::from(exponent != 0) << fraction_bits;
        let scale = i32::from(exponent.max(1)) - bias - i32::from(self.is_fnuz) - fraction_bits;
        f64::from(units) * power_of_two(scale)
    }

    pub fn value(self, bits: u8) -> f64 {
        let magnitude = match bits & !self.sign() {
            _ if self.is_fnuz && bits == self.sign() => f64::NAN,
            code if code <= self.largest() => self.magnitude(code),
            0x7c => f64::INFINITY,
            _ => f64::NAN,
        };
        if bits & self.sign() != 0 { -magnitude } else { magnitude }
    }

    /// Rounds to nearest even, or with a `seed` stochastically. What is too large gives infinity if
    /// there is one, and else NaN. A format that has neither saturates, as all do if `mode` says so.
    pub fn bits(self, value: f64, seed: Option<u32>, mode: Mode) -> u8 {
        let saturates = mode.has(Mode::FP16_OVFL) || self.element.bits() < 8;
        let limit = if saturates { self.magnitude(self.largest()) } else { f64::INFINITY };
        let size = value.abs().clamp(0.0, limit);
        let is_near_enough = |&code: &u8| {
            let below = self.magnitude(code);
            let part = (size - below) / (self.magnitude(code + 1) - below);
            match seed {
                Some(seed) => part + fraction_of(seed) < 1.0,
                None => part < 0.5 || part == 0.5 && code % 2 == 0,
            }
        };
        let sign = if value.is_sign_negative() { self.sign() } else { 0 };
        match (0..=self.largest()).find(is_near_enough) {
            Some(0) if self.is_fnuz => 0,
            Some(code) => sign | code,
            None if self.is_fnuz => self.sign(),
            None if value.is_nan() => sign | (self.sign() - 1),
            None => sign | (self.largest() + 1),
        }
    }
}

/// What stochastic rounding adds before it truncates, in units of the last place.
pub fn fraction_of(seed: u32) -> f64 {
    f64::from(seed) * power_of_two(-32)
}

fn widen<const WIDE: bool, const FNUZ: bool>(inputs: &Inputs) -> Bits {
    let tiny = Tiny::of_byte(WIDE, FNUZ);
    // gfx12 names the byte in `op_sel`, high bit first.
    let byte = u32::from(inputs.modifiers.op_sel.reverse_bits() >> 6);
    Bits::whole([inputs.sources[0].field(8 * byte, 8)], |[bits]| {
        Format::F32.bits(tiny.value(bits as u8))
    })
}

fn narrow<const WIDE: bool, const FNUZ: bool>(inputs: &Inputs) -> Bits {
    let tiny = Tiny::of_byte(WIDE, FNUZ);
    let [low, high] = [0, 1].map(|index| {
        let convert =
            |[bits]: [u64; 1]| tiny.bits(Format::F32.value(bits), None, inputs.mode).into();
        Bits::whole([inputs.sources[index]], convert).zext(8)
    });
    let half = if inputs.modifiers.op_sel & Modifiers::OP_SEL_DST != 0 { 16 } else { 0 };
    inputs.sources[2].with_field(half, 16, low | high << 8)
}

/// The products of four pairs of bytes, added to source 2 one after the other.
fn dot4<const FIRST_WIDE: bool, const SECOND_WIDE: bool>(inputs: &Inputs) -> Bits {
    let f = inputs.arithmetic();
    let byte =
        |is_wide, word: u64, low: u32| Tiny::of_byte(is_wide, false).value((word >> low) as u8);
    Bits::whole(inputs.sources, |[a, b, c]| {
        let add = |sum, low| f.fma(byte(FIRST_WIDE, a, low), byte(SECOND_WIDE, b, low), sum);
        f.result([0, 8, 16, 24].into_iter().fold(f.source(c), add))
    })
}

pub fn meaning(opcode: Opcode, processor: &Processor) -> Option<Meaning> {
    let [ocp, fnuz]: [fn(&Inputs) -> Bits; 2] = match opcode {
        Opcode::VCvtF32Fp8 => [widen::<false, false>, widen::<false, true>],
        Opcode::VCvtF32Bf8 => [widen::<true, false>, widen::<true, true>],
        Opcode::VCvtPkFp8F32 => [narrow::<false, false>, narrow::<false, true>],
        Opcode::VCvtPkBf8F32 => [narrow::<true, false>, narrow::<true, true>],
        Opcode::VDot4F32Fp8Fp8 => [dot4::<false, false>; 2],
        Opcode::VDot4F32Fp8Bf8 => [dot4::<false, true>; 2],
        Opcode::VDot4F32Bf8Fp8 => [dot4::<true, false>; 2],
        Opcode::VDot4F32Bf8Bf8 => [dot4::<true, true>; 2],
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
            let tiny = Tiny::of_byte(is_wide, is_fnuz);
            assert_eq!(tiny.value(tiny.largest()), largest);
            assert_eq!(tiny.value(1), power_of_two(least));
            let nearest = |value| tiny.bits(value, None, Mode::DEFAULT);
            assert_eq!(nearest(largest * 1.2), overflow);
            assert_eq!([0.5, 1.5, 2.5].map(|units| nearest(units * tiny.value(1))), [0, 2, 2]);
            for bits in (0..=255).filter(|&bits| !tiny.value(bits).is_nan()) {
                assert_eq!(nearest(tiny.value(bits)), bits);
            }
        }
    }

    /// The figures are those of OCP's "Microscaling Formats".
    #[test]
    fn formats_of_six_and_four_bits_saturate() {
        for (element, largest, least) in
            [(Element::Fp6, 7.5, 0.125), (Element::Bf6, 28.0, 0.0625), (Element::Fp4, 6.0, 0.5)]
        {
            let tiny = Tiny { element, is_fnuz: false };
            assert_eq!([tiny.largest(), 1].map(|bits| tiny.value(bits)), [largest, least]);
            assert_eq!(tiny.value(tiny.bits(-1e9, None, Mode::DEFAULT)), -largest);
            let seeds = [0, 0xbfff_ffff, 0xc000_0000];
            assert_eq!(seeds.map(|it| tiny.bits(1.25 * least, Some(it), Mode::DEFAULT)), [1, 1, 2]);
        }
    }
}
