//! Floating-point operations too long for a row of a table.

use super::Inputs;
use crate::bits::Bits;
use crate::float::{Arithmetic, Format, Mode, power_of_two};
use std::f64::consts::TAU;

/// The first 1201 bits of the fraction of 2/π, from the top.
const TWO_OVER_PI: [u64; 19] = [
    0xa2f9_836e_4e44_1529,
    0xfc27_57d1_f534_ddc0,
    0xdb62_9599_3c43_9041,
    0xfe51_63ab_debb_c561,
    0xb724_6e3a_424d_d2e0,
    0x0649_2eea_09d1_921c,
    0xfe1d_eb1c_b129_a73e,
    0xe882_35f5_2ebb_4484,
    0xe99c_7026_b45f_7e41,
    0x3991_d639_8353_39f4,
    0x9c84_5f8b_bdf9_283b,
    0x1ff8_97ff_de05_980f,
    0xef2f_118b_5a0a_6d1f,
    0x6d36_7ecf_27cb_09b7,
    0x4f46_3f66_9e5f_ea2d,
    0x7527_bac7_ebe5_f17b,
    0x3d07_39f7_8a52_92ea,
    0x6bfb_5fb1_1f8d_5d08,
    0x5603_3046_fc7b_0000,
];

/// The host's result, with one NaN on every host for an invalid operation.
pub fn unary(a: f64, function: fn(f64) -> f64) -> f64 {
    match function(a) {
        _ if a.is_nan() => a,
        result if result.is_nan() => f64::NAN,
        result => result,
    }
}

/// Zero times anything is zero.
pub fn legacy_mul(f: Arithmetic, a: f64, b: f64) -> f64 {
    if a == 0.0 || b == 0.0 { 0.0 } else { f.mul(a, b) }
}

pub fn legacy_fma(f: Arithmetic, a: f64, b: f64, c: f64) -> f64 {
    if a == 0.0 || b == 0.0 { f.add(0.0, c) } else { f.fma(a, b, c) }
}

pub fn lighting_mul(f: Arithmetic, a: f64, b: f64, c: f64) -> f64 {
    let least = -f.format.largest();
    if b > least && c > 0.0 { legacy_mul(f, a, b) } else { least }
}

/// Always below 1.
pub fn fract(f: Arithmetic, a: f64) -> f64 {
    let below_one = 1.0 - power_of_two(-1 - f.format.fraction_bits() as i32);
    let fraction = f.add(a, -a.floor());
    if fraction > below_one { below_one } else { fraction }
}

/// A mantissa in [0.5, 1) and its exponent.
pub fn frexp(a: f64) -> (f64, f64) {
    if a == 0.0 || !a.is_finite() {
        return (a, 0.0);
    }
    let (normal, scale) = if a.is_subnormal() { (a * power_of_two(64), 64) } else { (a, 0) };
    let mantissa = f64::from_bits(normal.to_bits() & !(0x7ff << 52) | 0.5_f64.to_bits());
    (mantissa, (Format::F64.exponent(normal) - 1022 - scale).into())
}

/// The sine of `turns` whole turns, exact at each quarter.
pub fn sine(turns: f64) -> f64 {
    match turns - turns.round_ties_even() {
        _ if turns == 0.0 => turns,
        part if part.abs() > 0.25 => ((0.5_f64.copysign(part) - part) * TAU).sin(),
        part => (part * TAU).sin(),
    }
}

pub fn cosine(turns: f64) -> f64 {
    ((0.25 - (turns - turns.round_ties_even()).abs()) * TAU).sin()
}

/// Before gfx10, an angle beyond 256 turns counts as zero.
pub fn within_256_turns(turns: f64) -> f64 {
    if turns.is_finite() && turns.abs() > 256.0 { 0.0 } else { turns }
}

pub fn normalised(a: f64, least: f64, scale: f64) -> f64 {
    (a.clamp(least, 1.0) * scale).round_ties_even()
}

/// A cube map's face, its two coordinates, and twice the major axis.
pub fn cube(x: f64, y: f64, z: f64) -> [f64; 4] {
    if z.abs() >= x.abs() && z.abs() >= y.abs() {
        if z < 0.0 { [5.0, -x, -y, 2.0 * z] } else { [4.0, x, -y, 2.0 * z] }
    } else if y.abs() >= x.abs() {
        if y < 0.0 { [3.0, x, -z, 2.0 * y] } else { [2.0, x, z, 2.0 * y] }
    } else if x < 0.0 {
        [1.0, z, -y, 2.0 * x]
    } else {
        [0.0, -z, -y, 2.0 * x]
    }
}

/// The power of two by which a division's operands are moved away from the ends of the range.
fn division_scale(format: Format) -> i32 {
    if format == Format::F64 { 128 } else { 64 }
}

/// The exponent by which `v_div_scale` scales `a`, which is the numerator or the denominator, and
/// whether the quotient changes too.
///
/// Where the denominator is huge and the quotient tiny, the manual scales the denominator up, which
/// would overflow. It is scaled down here, as the rest of the sequence needs.
fn division_step(format: Format, a: f64, denominator: f64, numerator: f64) -> (i32, bool) {
    let scale = division_scale(format);
    let only = |operand: f64, scale: i32| (if a == operand { scale } else { 0 }, true);
    let tiny = |value: f64| value.abs() < format.least_normal();
    let (widest_gap, tiny_exponent) = if format == Format::F64 { (768, 53) } else { (96, 23) };
    if format.exponent(numerator) - format.exponent(denominator) >= widest_gap {
        return only(denominator, scale);
    }
    match (tiny(1.0 / denominator), tiny(numerator / denominator)) {
        _ if tiny(denominator) => (scale, false),
        (true, true) => only(denominator, -scale),
        (true, false) => (-scale, false),
        (false, true) => only(numerator, scale),
        _ if format.exponent(numerator) <= tiny_exponent => (scale, false),
        _ => (0, false),
    }
}

pub fn div_scale(f: Arithmetic, a: f64, denominator: f64, numerator: f64) -> f64 {
    if denominator == 0.0 || numerator == 0.0 {
        return f64::NAN;
    }
    f.ldexp(a, division_step(f.format, a, denominator, numerator).0)
}

pub fn div_scale_flag(inputs: &Inputs) -> Bits {
    let f = inputs.arithmetic();
    Bits::whole(inputs.sources, |bits| {
        let [a, b, c] = bits.map(|bits| f.source(bits));
        (b != 0.0 && c != 0.0 && division_step(f.format, a, b, c).1).into()
    })
}

/// Undoes `v_div_scale`'s change to the quotient: a large one was scaled down, a small one up.
pub fn div_fmas(inputs: &Inputs) -> Bits {
    let f = Arithmetic { flush_sources: false, ..inputs.arithmetic() };
    let [a, b, c] = inputs.sources;
    Bits::whole([a, b, c, inputs.vcc], |[a, b, c, scaled]| {
        let [a, b, c] = [a, b, c].map(|bits| f.source(bits));
        let direction = if c.abs() >= 2.0 { 1 } else { -1 };
        let scale = scaled as i32 * direction * division_scale(f.format);
        inputs.finish(f, f.scaled_fma(a, b, c, scale))
    })
}

pub fn div_fixup(f: Arithmetic, quotient: f64, denominator: f64, numerator: f64) -> f64 {
    let format = f.format;
    if let Some(nan) = [numerator, denominator].into_iter().find(|operand| operand.is_nan()) {
        return nan;
    }
    let gap = format.exponent(numerator) - format.exponent(denominator);
    let magnitude = match (numerator.abs(), denominator.abs()) {
        (0.0, 0.0) | (f64::INFINITY, f64::INFINITY) => return -f64::NAN,
        (_, 0.0) | (f64::INFINITY, _) => f64::INFINITY,
        (0.0, _) | (_, f64::INFINITY) => 0.0,
        _ if format == Format::F16 => quotient.abs(),
        _ if gap < -format.bias() - format.fraction_bits() as i32 => 0.0,
        // The refinement of a quotient that overflowed leaves a NaN.
        _ if quotient.is_nan() => f64::INFINITY,
        _ => quotient.abs(),
    };
    magnitude.copysign(numerator.signum() * denominator.signum())
}

/// 53 bits of 2/π, from the place that matters for reducing `angle`.
pub fn trig_preop(f: Arithmetic, angle: f64, segment: f64) -> f64 {
    let exponent = Format::F64.exponent(angle);
    let shift = (segment as u32 % 32) as i32 * 53 + (exponent - 1077).max(0);
    let word = |index: i32| u128::from(*TWO_OVER_PI.get(index as usize).unwrap_or(&0));
    let window = (word(shift / 64) << 64 | word(shift / 64 + 1)) << (shift % 64) >> 75;
    let scale = -53 - shift + if exponent >= 1968 { 128 } else { 0 };
    Arithmetic { rounding: rustc_apfloat::Round::TowardZero, ..f }.ldexp(window as f64, scale)
}

/// The products of two pairs of halves, added to source 2 one after the other.
pub fn dot2(inputs: &Inputs, halves: Format) -> Bits {
    let f = inputs.arithmetic();
    let half = Mode::DEFAULT.arithmetic(halves);
    Bits::whole(inputs.sources, |[a, b, c]| {
        let term = |low: u32, sum| {
            f.fma(half.source(a >> low & 0xffff), half.source(b >> low & 0xffff), sum)
        };
        inputs.finish(f, term(16, term(0, f.source(c))))
    })
}

/// The `mix` instructions compute in single precision whatever their result is.
pub fn mix(inputs: &Inputs, fused: bool) -> Bits {
    let single = inputs.mode.arithmetic(Format::F32);
    inputs.real(false, |_, a, b, c| match fused {
        true => single.fma(a, b, c),
        false => {
            let [a, b, c] = [a, b, c].map(|source| Format::F32.flush(source));
            single.flushing().mad(a, b, c)
        }
    })
}

/// Converts an integer that the caller has cut out of a source, and scales it.
pub fn from_field(inputs: &Inputs, field: Bits, scale: f64) -> Bits {
    Bits::whole([field], |[field]| inputs.finish(inputs.arithmetic(), field as i64 as f64 * scale))
}

/// Converts source 0 to a byte, and puts it in source 2 where source 1 says.
pub fn insert_as_byte(inputs: &Inputs) -> Bits {
    let [value, position, bytes] = inputs.sources;
    let f = inputs.arithmetic();
    let byte = Bits::whole([value], |[value]| (f.source(value).round_ties_even() as u8).into());
    position.zext(2).then(|position| bytes.with_field(8 * position as u32, 8, byte))
}
