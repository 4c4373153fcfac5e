//! AMDGPU's operations on narrow floats that share a word: dot products and conversions.

use gisel::Type;
use gisel_amdgpu::target::opcodes::*;
use gisel_amdgpu_isa::{Features, Processor};
use gisel_interp::{Format, Operation, Scalar};

/// Says whether the operation is one of these.
pub(crate) fn execute(
    operation: &Operation,
    processor: &Processor,
    results: &mut Vec<Scalar>,
) -> bool {
    let byte_format =
        |exponent_bits| Fp8 { exponent_bits, is_fnuz: processor.has(Features::FNUZ_FP8) };
    let word = match operation.opcode() {
        G_AMDGPU_FDOT2 => dot2(operation, Type::F16),
        G_AMDGPU_FDOT2_F32_BF16 => dot2(operation, Type::BF16),
        G_AMDGPU_CVT_PKRTZ => {
            let [low, high] = [0, 1].map(|index| {
                // As for the other conversions, any NaN will do.
                let value = single(operation, index).filter(|value| !value.is_nan());
                defined(
                    16,
                    value.map(|it| operation.format(Type::F16).encode(to_half_towards_zero(it))),
                )
            });
            low.concat(&high)
        }
        G_AMDGPU_CVT_F32_FP8 => byte_format(4).widen(operation),
        G_AMDGPU_CVT_F32_BF8 => byte_format(5).widen(operation),
        G_AMDGPU_CVT_PK_FP8_F32 => byte_format(4).narrow(operation),
        G_AMDGPU_CVT_PK_BF8_F32 => byte_format(5).narrow(operation),
        _ => return false,
    };
    // A pair is a vector before the Legalizer, and a word after it.
    let ty = operation.result_ty(0);
    let bits = ty.element_bits();
    results.extend((0..ty.lanes()).map(|lane| word.field(lane * bits, bits)));
    true
}

fn defined(width: u32, bits: Option<u64>) -> Scalar {
    bits.map_or(Scalar::undefined(width), |bits| Scalar::new(width, bits))
}

fn single(operation: &Operation, index: usize) -> Option<f64> {
    Some(operation.format(Type::F32).decode(operation.scalar(index).to_u64()?))
}

/// The products of two pairs of `half`, added to a float one after the other.
fn dot2(operation: &Operation, half: Type) -> Scalar {
    let format = operation.format(Type::F32);
    let factor = |index: usize, lane: usize| {
        let bits = match operation.value(index) {
            [word] => word.field(16 * lane as u32, 16).to_u64(),
            pair => pair[lane].to_u64(),
        };
        Some(Format::of(half).decode(bits?))
    };
    let add = |sum, lane| {
        Some(format.decode(format.encode(format.fma(factor(0, lane)?, factor(1, lane)?, sum))))
    };
    let clamp = |sum: f64| match sum {
        _ if operation.uses()[3].imm() == 0 => sum,
        _ if sum > 0.0 => sum.min(1.0),
        _ => 0.0,
    };
    let sum = single(operation, 2).and_then(|sum| (0..2).try_fold(sum, add));
    defined(32, sum.map(|sum| format.encode(clamp(sum))))
}

fn to_half_towards_zero(value: f64) -> f64 {
    let half = Format::of(Type::F16);
    let nearest = half.encode(value);
    half.decode(nearest - u64::from(half.decode(nearest).abs() > value.abs()))
}

/// A float of 8 bits. gfx942's have a bias one higher than OCP's, and NaN in place of -0.
#[derive(Clone, Copy)]
struct Fp8 {
    exponent_bits: u32,
    is_fnuz: bool,
}

impl Fp8 {
    const SIGN: u64 = 0x80;

    /// What a code without a sign is worth, if it is not special.
    fn magnitude(self, code: u64) -> f64 {
        // One more bit of exponent leaves no code special.
        let fraction_bits = 7 - self.exponent_bits;
        let roomy = Format { exponent_bits: self.exponent_bits + 1, fraction_bits, flushes: false };
        let excess = (1 << (self.exponent_bits - 1)) - i32::from(self.is_fnuz);
        roomy.decode(code) * 2f64.powi(excess)
    }

    /// The code after that of the largest finite value. It is OCP's infinity, or else NaN.
    fn overflow(self) -> u64 {
        match self.exponent_bits {
            _ if self.is_fnuz => Self::SIGN,
            5 => 0x7c,
            _ => 0x7f,
        }
    }

    fn decode(self, byte: u64) -> f64 {
        let magnitude = match byte & !Self::SIGN {
            0 if self.is_fnuz && byte != 0 => f64::NAN,
            code if code < self.overflow() => self.magnitude(code),
            0x7c => f64::INFINITY,
            _ => f64::NAN,
        };
        if byte & Self::SIGN == 0 { magnitude } else { -magnitude }
    }

    /// Rounds to nearest even. The manuals do not say which NaN a NaN gives.
    fn encode(self, value: f64) -> Option<u64> {
        let distance = |code| (self.magnitude(code) - value.abs().min(1e6)).abs();
        let nearest = (0..=self.overflow())
            .min_by(|&a, &b| distance(a).total_cmp(&distance(b)).then((a % 2).cmp(&(b % 2))))?;
        let has_sign = value.is_sign_negative() && !(self.is_fnuz && nearest == 0);
        (!value.is_nan()).then_some(if has_sign { nearest | Self::SIGN } else { nearest })
    }

    fn widen(self, operation: &Operation) -> Scalar {
        let byte = operation.scalar(0).field(8 * (operation.uses()[1].imm() & 3) as u32, 8);
        defined(32, byte.to_u64().map(|byte| Format::of(Type::F32).encode(self.decode(byte))))
    }

    fn narrow(self, operation: &Operation) -> Scalar {
        let [low, high] =
            [0, 1].map(|index| defined(8, single(operation, index).and_then(|it| self.encode(it))));
        let (pair, old) = (low.concat(&high), operation.scalar(2));
        match operation.uses()[3].imm() & 1 {
            0 => pair.concat(&old.field(16, 16)),
            _ => old.field(0, 16).concat(&pair),
        }
    }
}
