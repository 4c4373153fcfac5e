//! Inputs that favour the values at which instructions differ.

use fastrand::Rng;
use gisel::ir::Type;

/// Around shift amounts, field widths, inline constants and 24-bit products.
const INTEGERS: [i64; 26] = [
    0, 1, 2, 3, 4, 7, 8, 15, 16, 17, 24, 31, 32, 33, 63, 64, 65, 0x7f, 0x80, 0xff, 0x7fff, 0x8000,
    0xffff, 0x7f_ffff, 0x80_0000, 0xff_ffff,
];
/// Around inline constants, ties in rounding, and the limits of conversions.
const FLOATS: [f64; 15] = [
    0.0,
    0.25,
    0.5,
    1.0,
    1.5,
    2.0,
    2.5,
    3.0,
    4.0,
    0.159_154_943_091_895_3,
    255.0,
    65_504.0,
    65_520.0,
    2_147_483_648.0,
    4_294_967_296.0,
];

pub fn mask(bits: u32) -> u64 {
    u64::MAX >> (64 - bits)
}

/// The bits of a value of at most 64. It may be next to one of `others`, which have the same type.
pub fn draw(rng: &mut Rng, ty: Type, others: &[u64]) -> u64 {
    let bits = ty.element_bits();
    let mut value = 0;
    for shift in (0..ty.bits()).step_by(bits as usize) {
        let element = match rng.u8(..8) {
            0 if !others.is_empty() => {
                (others[rng.usize(..others.len())] >> shift).wrapping_add_signed(rng.i64(-1..=1))
            }
            0..=2 => rng.u64(..),
            _ if ty.is_float() => float(rng, bits),
            _ => integer(rng, bits),
        };
        value |= (element & mask(bits)) << shift;
    }
    value
}

fn integer(rng: &mut Rng, bits: u32) -> u64 {
    let magnitude = match rng.u8(..6) {
        0 => 1 << (bits - 1),
        1 => 1 << rng.u32(..bits),
        2 => mask(rng.u32(1..=bits)),
        _ => INTEGERS[rng.usize(..INTEGERS.len())] as u64,
    };
    match rng.u8(..6) {
        0 => !magnitude,
        1 => magnitude.wrapping_neg(),
        _ => magnitude,
    }
}

fn float(rng: &mut Rng, bits: u32) -> u64 {
    let encode = |value: f64| match bits {
        16 => half::f16::from_f64(value).to_bits().into(),
        32 => (value as f32).to_bits().into(),
        _ => value.to_bits(),
    };
    let infinity: u64 = encode(f64::INFINITY);
    let least_normal = 1 << infinity.trailing_zeros();
    let (quiet_nan, signalling_nan) = (infinity | least_normal >> 1, infinity + 1);
    let special =
        [0, 1, least_normal - 1, least_normal, infinity - 1, infinity, quiet_nan, signalling_nan];
    let magnitude = match rng.u8(..3) {
        0 => special[rng.usize(..special.len())],
        1 => encode(FLOATS[rng.usize(..FLOATS.len())]),
        _ => encode(rng.f64() * 16.0),
    };
    magnitude | u64::from(rng.bool()) << (bits - 1)
}
