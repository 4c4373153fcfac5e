//! Floats of 8 bits or fewer, and the conversions of narrow floats.

use gisel::Type;
use gisel_amdgpu::target::intrinsics::{Legality, Need};
use gisel_amdgpu::target::opcodes::*;
use gisel_amdgpu_isa::{Conversion, Element, Features, Processor};
use gisel_interp::{Format, Operation, Scalar};

pub fn defined(width: u32, bits: Option<u64>) -> Scalar {
    bits.map_or(Scalar::undefined(width), |bits| Scalar::new(width, bits))
}

fn joined(mut parts: impl Iterator<Item = Scalar>) -> Scalar {
    let first = parts.next().unwrap_or(Scalar::undefined(1));
    parts.fold(first, |low, high| low.concat(&high))
}

/// An operand is a vector before the Legalizer, and words after it.
pub fn bits_of(operation: &Operation, index: usize) -> Scalar {
    joined(operation.value(index).iter().cloned())
}

/// `word` with `part` in the place of that number, of those that it has of that width.
pub fn replaced(word: &Scalar, place: u32, part: &Scalar) -> Scalar {
    let (width, places) = (part.width(), 32 / part.width());
    let at = |it| if it == place % places { part.clone() } else { word.field(it * width, width) };
    joined((0..places).map(at))
}

pub fn next_random(state: u64) -> u64 {
    (state << 1 & 0xffff_ffff) ^ if state >> 31 != 0 { 197 } else { 0 }
}

/// A float of 8 bits or fewer. gfx942's have a bias one higher than OCP's, and NaN in place of -0.
#[derive(Clone, Copy)]
pub struct Tiny {
    width: u32,
    exponent_bits: u32,
    is_fnuz: bool,
}

impl Tiny {
    pub fn new(element: Element, processor: &Processor) -> Tiny {
        let exponent_bits = match element {
            Element::Bf8 => 5,
            Element::Fp8 => 4,
            Element::Bf6 => 3,
            _ => 2,
        };
        Tiny { width: element.bits(), exponent_bits, is_fnuz: processor.has(Features::FNUZ_FP8) }
    }

    fn sign(self) -> u64 {
        1 << (self.width - 1)
    }

    /// What a code without a sign is worth, if it is not special.
    fn magnitude(self, code: u64) -> f64 {
        // Two more bits of exponent leave no code special.
        let fraction_bits = self.width - 1 - self.exponent_bits;
        let roomy = Format { exponent_bits: self.exponent_bits + 2, fraction_bits, flushes: false };
        let excess = (3 << (self.exponent_bits - 1)) - i32::from(self.is_fnuz);
        roomy.decode(code) * 2f64.powi(excess)
    }

    /// The code of what is too large: OCP's infinity, or else NaN, or else the largest value.
    fn overflow(self) -> u64 {
        match self.exponent_bits {
            _ if self.is_fnuz => self.sign(),
            5 => 0x7c,
            _ => self.sign() - 1,
        }
    }

    pub fn decode(self, bits: u64) -> f64 {
        let magnitude = match bits & !self.sign() {
            0 if self.is_fnuz && bits != 0 => f64::NAN,
            code if code < self.overflow() || self.width < 8 => self.magnitude(code),
            0x7c => f64::INFINITY,
            _ => f64::NAN,
        };
        if bits & self.sign() == 0 { magnitude } else { -magnitude }
    }

    fn encode(self, value: f64, seed: Option<u64>) -> u64 {
        let code = round(value.abs(), self.overflow(), |code| self.magnitude(code), seed);
        let has_sign = value.is_sign_negative() && !(self.is_fnuz && code == 0);
        if has_sign { code | self.sign() } else { code }
    }
}

/// The code up to `last` that `size` rounds to: the nearest or the even one, or as `seed` says.
fn round(size: f64, last: u64, magnitude: impl Fn(u64) -> f64, seed: Option<u64>) -> u64 {
    let bit = |code: u64, bit: u32| {
        Some(code | 1 << bit).filter(|&it| it <= last && magnitude(it) <= size)
    };
    let below = (0..16).rev().fold(0, |code, at| bit(code, at).unwrap_or(code));
    if below == last {
        return last;
    }
    let part = (size - magnitude(below)) / (magnitude(below + 1) - magnitude(below));
    below
        + u64::from(match seed {
            Some(seed) => part + seed as f64 / 2f64.powi(32) >= 1.0,
            None => part > 0.5 || part == 0.5 && below % 2 == 1,
        })
}

fn format_of(element: Element) -> Option<Format> {
    match element {
        Element::F16 => Some(Format::of(Type::F16)),
        Element::Bf16 => Some(Format::of(Type::BF16)),
        Element::F32 => Some(Format::of(Type::F32)),
        _ => None,
    }
}

fn convert_element(
    it: Conversion,
    bits: u64,
    scale: f64,
    seed: Option<u64>,
    processor: &Processor,
) -> Option<u64> {
    let value = match format_of(it.from) {
        Some(format) => format.decode(bits) / scale,
        None => Tiny::new(it.from, processor).decode(bits) * scale,
    };
    // The manuals do not say which NaN a NaN gives.
    Some(match format_of(it.to) {
        _ if value.is_nan() => return None,
        None => Tiny::new(it.to, processor).encode(value, seed),
        Some(format) if seed.is_none() => format.encode(value),
        Some(format) => {
            let roomy = |code| match code == format.infinity() {
                true => 2.0 * format.decode(code - 1) - format.decode(code - 2),
                false => format.decode(code),
            };
            let sign = if value.is_sign_negative() { format.sign_bit() } else { 0 };
            sign | round(value.abs(), format.infinity(), roomy, seed)
        }
    })
}

/// The result, if the operation converts narrow floats.
pub fn convert(operation: &Operation, processor: &Processor) -> Option<Scalar> {
    use Element::{Bf8, F32, Fp8};
    let plain =
        |to, from, count| Conversion { to, from, count, is_stochastic: false, is_scaled: false };
    let it = match (operation.opcode(), Legality::of(operation.opcode())?.needs) {
        (G_AMDGPU_CVT_F32_FP8, _) => plain(F32, Fp8, 1),
        (G_AMDGPU_CVT_F32_BF8, _) => plain(F32, Bf8, 1),
        (G_AMDGPU_CVT_PK_F32_FP8, _) => plain(F32, Fp8, 2),
        (G_AMDGPU_CVT_PK_F32_BF8, _) => plain(F32, Bf8, 2),
        (G_AMDGPU_CVT_PK_FP8_F32, _) => plain(Fp8, F32, 2),
        (G_AMDGPU_CVT_PK_BF8_F32, _) => plain(Bf8, F32, 2),
        (G_AMDGPU_CVT_SR_BF8_F32, _) => Conversion { is_stochastic: true, ..plain(Bf8, F32, 1) },
        (_, Need::Instruction(pseudo)) => Conversion::of(pseudo.info().opcode?)?,
        _ => return None,
    };
    let uses = operation.uses();
    let mut places = uses.iter().filter_map(|it| it.as_imm()).map(|place| place as u32);
    let registers = (0..uses.len()).filter(|&index| uses[index].as_reg().is_some());
    let mut values: Vec<_> = registers.map(|index| bits_of(operation, index)).collect();
    let (from, to) = (it.from.bits(), it.to.bits());
    // The word to keep the rest of comes first, unless the intrinsic is older than gfx950.
    let old =
        (it.count * to < 32).then(|| values.remove(if it.is_scaled || to == 16 { 0 } else { 2 }));
    let exponent = if it.is_scaled { values.pop()?.field(23, 8).to_u64() } else { Some(127) };
    let scale = exponent.map(|it| if it == 255 { f64::NAN } else { 2f64.powi(it as i32 - 127) });
    let mut seed = if it.is_stochastic { values.pop()?.to_u64().map(Some) } else { Some(None) };
    let first = if from <= 8 && it.count < 32 { places.next()? * from * it.count % 32 } else { 0 };
    let sources = values.len() as u32;
    let converted = joined((0..it.count).map(|index| {
        let bits = values[(index % sources) as usize].field(first + index / sources * from, from);
        let inputs = bits.to_u64().zip(scale).zip(seed);
        seed = seed.map(|seed| seed.map(next_random));
        defined(
            to,
            inputs.and_then(|((bits, scale), seed)| {
                convert_element(it, bits, scale, seed, processor)
            }),
        )
    }));
    Some(match old {
        Some(old) => replaced(&old, places.next()?, &converted),
        None => converted,
    })
}
