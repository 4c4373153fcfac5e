//! AMDGPU's operations on narrow values that share a word: dot products and conversions.

use crate::narrow::{self, Tiny, bits_of, defined};
use gisel::Type;
use gisel_amdgpu::target::opcodes::*;
use gisel_amdgpu_isa::{Element, Processor};
use gisel_interp::{Format, Operation, Scalar};

/// Says whether the operation is one of these.
pub(crate) fn execute(
    operation: &Operation,
    processor: &Processor,
    results: &mut Vec<Scalar>,
) -> bool {
    use Element::{Bf8, Fp8};
    let tiny = |element| Tiny::new(element, processor);
    let word = match operation.opcode() {
        G_AMDGPU_FDOT2 => dot2(operation, Type::F16, Type::F32),
        G_AMDGPU_FDOT2_F16_F16 => dot2(operation, Type::F16, Type::F16),
        G_AMDGPU_FDOT2_BF16_BF16 => dot2(operation, Type::BF16, Type::BF16),
        G_AMDGPU_FDOT2_F32_BF16 | G_AMDGPU_FDOT2C_F32_BF16 => {
            dot2(operation, Type::BF16, Type::F32)
        }
        G_AMDGPU_DOT4_F32_FP8_FP8 => dot4(operation, [Fp8, Fp8].map(tiny)),
        G_AMDGPU_DOT4_F32_FP8_BF8 => dot4(operation, [Fp8, Bf8].map(tiny)),
        G_AMDGPU_DOT4_F32_BF8_FP8 => dot4(operation, [Bf8, Fp8].map(tiny)),
        G_AMDGPU_DOT4_F32_BF8_BF8 => dot4(operation, [Bf8, Bf8].map(tiny)),
        G_AMDGPU_UDOT2 => integer_dot(operation, 16, Some(false)),
        G_AMDGPU_SDOT2 => integer_dot(operation, 16, Some(true)),
        G_AMDGPU_UDOT8 => integer_dot(operation, 4, Some(false)),
        G_AMDGPU_SDOT8 => integer_dot(operation, 4, Some(true)),
        G_AMDGPU_SUDOT4 => integer_dot(operation, 8, None),
        G_AMDGPU_SUDOT8 => integer_dot(operation, 4, None),
        G_AMDGPU_CVT_PKRTZ => {
            of_floats(operation, |it| operation.format(Type::F16).encode(to_half_towards_zero(it)))
        }
        G_AMDGPU_CVT_PK_F16_F32 => {
            of_floats(operation, |it| operation.format(Type::F16).encode(it))
        }
        G_AMDGPU_CVT_PK_BF16_F32 => {
            of_floats(operation, |it| operation.format(Type::BF16).encode(it))
        }
        G_AMDGPU_CVT_PKNORM_I16 => of_floats(operation, |it| normalised(it, -1.0, 32767.0)),
        G_AMDGPU_CVT_PKNORM_U16 => of_floats(operation, |it| normalised(it, 0.0, 65535.0)),
        G_AMDGPU_CVT_PK_I16 => {
            of_words(operation, 16, |it| Some((it as i32).clamp(-0x8000, 0x7fff) as u32))
        }
        G_AMDGPU_CVT_PK_U16 => of_words(operation, 16, |it| Some(it.min(0xffff))),
        opcode @ (G_AMDGPU_ASHR_PK_I8_I32 | G_AMDGPU_ASHR_PK_U8_I32) => {
            let least = if opcode == G_AMDGPU_ASHR_PK_I8_I32 { -128 } else { 0 };
            let amount = operation.scalar(2).resize(5).to_u64();
            of_words(operation, 8, |it| {
                Some((it as i32 >> amount?).clamp(least, least + 255) as u32)
            })
        }
        G_AMDGPU_CVT_PK_U8_F32 => match operation.scalar(1).resize(2).to_u64() {
            Some(place) => {
                let byte = single(operation, 0).map(|it| (it.round_ties_even() as u8).into());
                narrow::replaced(operation.scalar(2), place as u32, &defined(8, byte))
            }
            None => Scalar::undefined(32),
        },
        G_AMDGPU_CVT_OFF_F32_I4 => {
            let sixteenths = operation.scalar(0).resize(4).sign_extend(8).to_u64();
            defined(32, sixteenths.map(|it| (f32::from(it as i8) / 16.0).to_bits().into()))
        }
        G_AMDGPU_PRNG_B32 => defined(32, operation.scalar(0).to_u64().map(narrow::next_random)),
        _ if let Some(converted) = narrow::convert(operation, processor) => converted,
        _ => return false,
    };
    // A pair is a vector before the Legalizer, and a word after it.
    let ty = operation.result_ty(0);
    let (bits, word) = (ty.element_bits(), word.any_extend(ty.bits()));
    results.extend((0..ty.lanes()).map(|lane| word.field(lane * bits, bits)));
    true
}

/// The first two operands, each converted to a half of the result. Any NaN will do for a NaN.
fn of_floats(operation: &Operation, convert: impl Fn(f64) -> u64) -> Scalar {
    let half =
        |index| defined(16, single(operation, index).filter(|it| !it.is_nan()).map(&convert));
    half(0).concat(&half(1))
}

fn of_words(operation: &Operation, width: u32, convert: impl Fn(u32) -> Option<u32>) -> Scalar {
    let part = |index| operation.scalar(index).to_u64().and_then(|it| convert(it as u32));
    let [low, high] = [0, 1].map(|index| defined(32, part(index).map(u64::from)).resize(width));
    low.concat(&high)
}

fn normalised(value: f64, least: f64, scale: f64) -> u64 {
    ((value.clamp(least, 1.0) * scale).round_ties_even() as i32 as u16).into()
}

/// A sum of products of elements of `width` bits. Without `signed`, a flag before each factor says
/// whether it is, and the sum is.
fn integer_dot(operation: &Operation, width: u32, signed: Option<bool>) -> Scalar {
    let flag = |index: usize| operation.uses()[index].imm() != 0;
    let [a, b, c] = match signed {
        Some(signed) => [(0, signed), (1, signed), (2, signed)],
        None => [(1, flag(0)), (3, flag(2)), (4, true)],
    };
    let element = |(index, is_signed): (usize, bool), first, width| {
        let bits = bits_of(operation, index).field(first, width);
        Some(if is_signed { bits.sign_extend(64) } else { bits }.to_u64()? as i64)
    };
    let add = |sum, first| Some(sum + element(a, first, width)? * element(b, first, width)?);
    let sum = element(c, 0, 32).and_then(|sum| (0..32).step_by(width as usize).try_fold(sum, add));
    let least = if c.1 { i32::MIN.into() } else { 0 };
    let saturate =
        |sum: i64| if flag(c.0 + 1) { sum.clamp(least, least + 0xffff_ffff) } else { sum };
    defined(32, sum.map(|sum| (saturate(sum) as u32).into()))
}

/// The products of four pairs of 8-bit floats, added to a float one after the other.
fn dot4(operation: &Operation, formats: [Tiny; 2]) -> Scalar {
    let format = operation.format(Type::F32);
    let factor = |index: usize, byte: u32| {
        Some(formats[index].decode(operation.scalar(index).field(8 * byte, 8).to_u64()?))
    };
    let add = |sum, byte| {
        Some(format.decode(format.encode(format.fma(factor(0, byte)?, factor(1, byte)?, sum))))
    };
    let sum = single(operation, 2).and_then(|sum| (0..4).try_fold(sum, add));
    defined(32, sum.map(|sum| format.encode(sum)))
}

fn single(operation: &Operation, index: usize) -> Option<f64> {
    Some(operation.format(Type::F32).decode(operation.scalar(index).to_u64()?))
}

/// The products of two pairs of `half`, added to a float one after the other.
fn dot2(operation: &Operation, half: Type, result: Type) -> Scalar {
    let format = operation.format(result);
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
        _ if operation.uses().get(3).is_none_or(|it| it.imm() == 0) => sum,
        _ if sum > 0.0 => sum.min(1.0),
        _ => 0.0,
    };
    let start = operation.scalar(2).resize(result.bits()).to_u64();
    let sum = start.and_then(|start| (0..2).try_fold(format.decode(start), add)).map(clamp);
    // A `bfloat` is held in a word, where a test cannot tell that any NaN will do.
    let sum = sum.filter(|sum| result != Type::BF16 || !sum.is_nan());
    defined(result.bits(), sum.map(|sum| format.encode(sum)))
}

fn to_half_towards_zero(value: f64) -> f64 {
    let half = Format::of(Type::F16);
    let nearest = half.encode(value);
    half.decode(nearest - u64::from(half.decode(nearest).abs() > value.abs()))
}
