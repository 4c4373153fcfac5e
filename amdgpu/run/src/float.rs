//! AMDGPU's float operations.
//!
//! The hardware's approximations are within about an ulp, and here they are the nearest number.
//! Its `f64` reciprocals and roots have single precision only, and so have these.

use gisel::ir::{Opcode, op};
use gisel_amdgpu::target::opcodes::*;
use gisel_amdgpu_isa::{Generation, Processor};
use gisel_interp::{Cause, Format, Operation, Scalar, frexp};
use std::f64::consts::TAU;

/// The fraction bits that an `f64` estimate leaves wrong.
const ESTIMATE_ERROR: u64 = (1 << 29) - 1;

/// Each has a result, and a register as its first operand.
const OPCODES: [Opcode; 31] = [
    G_AMDGPU_RCP,
    G_AMDGPU_RSQ,
    G_AMDGPU_SQRT,
    G_AMDGPU_EXP2,
    G_AMDGPU_LOG2,
    G_AMDGPU_SIN,
    G_AMDGPU_COS,
    G_AMDGPU_FRACT,
    G_AMDGPU_FREXP_MANT,
    G_AMDGPU_FREXP_EXP,
    G_AMDGPU_CLASS,
    G_AMDGPU_FMED3,
    G_AMDGPU_FMUL_LEGACY,
    G_AMDGPU_FMA_LEGACY,
    G_AMDGPU_FMAD_FTZ,
    G_AMDGPU_RSQ_CLAMP,
    G_AMDGPU_LOG_CLAMP,
    G_AMDGPU_RCP_LEGACY,
    G_AMDGPU_RSQ_LEGACY,
    G_AMDGPU_FDIV_FAST,
    G_AMDGPU_TRIG_PREOP,
    G_AMDGPU_CUBEID,
    G_AMDGPU_CUBESC,
    G_AMDGPU_CUBETC,
    G_AMDGPU_CUBEMA,
    G_AMDGPU_DIV_SCALE,
    G_AMDGPU_DIV_FMAS,
    G_AMDGPU_DIV_FIXUP,
    G_AMDGPU_CVT_U32,
    G_AMDGPU_CVT_I32,
    G_AMDGPU_CVT_I16,
];

pub(crate) fn execute(
    operation: &Operation,
    processor: &Processor,
    results: &mut Vec<Scalar>,
) -> Result<(), Cause> {
    let opcode = operation.opcode();
    if opcode == G_AMDGPU_CVT_F16 {
        let format = operation.format(operation.result_ty(0));
        let word = operation.registers().next().and_then(|value| value[0].to_u64());
        let half = word.map(|word| Scalar::new(16, format.encode((word as i16).into())));
        results.push(half.unwrap_or(Scalar::undefined(16)));
        return Ok(());
    }
    if !OPCODES.contains(&opcode) || !operation.ty(0).is_float() {
        return Err(operation.unsupported());
    }
    let (ty, width) = (operation.ty(0), operation.result_ty(0).bits());
    let bits: Option<Vec<u64>> = operation.registers().map(|value| value[0].to_u64()).collect();
    let Some(bits) = bits else {
        results.push(Scalar::undefined(width));
        results.extend((opcode == G_AMDGPU_DIV_SCALE).then(|| Scalar::undefined(1)));
        return Ok(());
    };
    let format = operation.format(ty);
    let arg = |index: usize| format.decode(bits[index]);
    // The f32 approximations flush denormals in every mode, and the steps of a division in none.
    let estimate = |function: fn(f64) -> f64| {
        let format = Format { flushes: format.flushes || width == 32, ..format };
        let result = format.encode(function(format.decode(bits[0])));
        // Just above a power of two, Newton's method cannot get the last bit back.
        let coarse = result & !ESTIMATE_ERROR;
        let has_fraction = coarse.trailing_zeros() < format.fraction_bits;
        if width == 64 && format.exponent(result) != 0 && has_fraction { coarse } else { result }
    };
    let division = Division(Format::of(ty));
    let result = match opcode {
        G_AMDGPU_RCP => estimate(f64::recip),
        G_AMDGPU_RSQ => estimate(|x| x.sqrt().recip()),
        G_AMDGPU_SQRT => estimate(f64::sqrt),
        G_AMDGPU_EXP2 => estimate(f64::exp2),
        G_AMDGPU_LOG2 => estimate(f64::log2),
        G_AMDGPU_SIN | G_AMDGPU_COS => {
            let out_of_range = processor.generation < Generation::Gfx10 && arg(0).abs() > 256.0;
            let turns = if out_of_range && arg(0).is_finite() { 0.0 } else { arg(0) };
            format.encode(if opcode == G_AMDGPU_SIN {
                sine(turns)
            } else {
                sine(0.25 - (turns % 1.0).abs())
            })
        }
        G_AMDGPU_FRACT => match format.encode(arg(0) - arg(0).floor()) {
            one if one == format.encode(1.0) => one - 1,
            fraction => fraction,
        },
        G_AMDGPU_FREXP_MANT => format.encode(frexp(arg(0)).0),
        G_AMDGPU_FREXP_EXP => frexp(arg(0)).1 as u64,
        G_AMDGPU_CLASS => (format.class(bits[0]) & bits[1] != 0).into(),
        G_AMDGPU_FMED3 if (0..3).any(|index| arg(index).is_nan()) => {
            let least =
                |a: &Scalar, b| operation.apply(op::G_FMINNUM_IEEE, ty, &[a, operation.scalar(b)]);
            results.push(least(&least(operation.scalar(0), 1)?, 2)?);
            return Ok(());
        }
        G_AMDGPU_FMED3 => {
            // The manuals drop the first source that equals the largest, and the zeros are equal.
            let max = |x: f64, y: f64| if x.total_cmp(&y).is_ge() { x } else { y };
            let [a, b, c] = [0, 1, 2].map(arg);
            format.encode(match max(max(a, b), c) {
                largest if largest == a => max(b, c),
                largest if largest == b => max(a, c),
                _ => max(a, b),
            })
        }
        G_AMDGPU_FMUL_LEGACY if arg(0) == 0.0 || arg(1) == 0.0 => 0,
        G_AMDGPU_FMUL_LEGACY => format.encode(arg(0) * arg(1)),
        G_AMDGPU_FMA_LEGACY | G_AMDGPU_FMAD_FTZ => {
            let format = Format { flushes: true, ..format };
            let [a, b, c] = [0, 1, 2].map(|index| format.decode(bits[index]));
            format.encode(match opcode {
                G_AMDGPU_FMAD_FTZ => format.decode(format.encode(a * b)) + c,
                _ if a == 0.0 || b == 0.0 => 0.0 + c,
                _ => format.fma(a, b, c),
            })
        }
        G_AMDGPU_RSQ_CLAMP => {
            let largest = format.decode(format.encode(f64::INFINITY) - 1);
            format.encode(format.decode(estimate(|x| x.sqrt().recip())).min(largest).max(-largest))
        }
        G_AMDGPU_LOG_CLAMP => estimate(|x| if x == 0.0 { f32::MIN.into() } else { x.log2() }),
        G_AMDGPU_RCP_LEGACY => estimate(|x| if x == 0.0 { x } else { x.recip() }),
        G_AMDGPU_RSQ_LEGACY => estimate(|x| if x == 0.0 { x } else { x.sqrt().recip() }),
        G_AMDGPU_FDIV_FAST => format.encode(arg(0) / arg(1)),
        G_AMDGPU_TRIG_PREOP => segment_of_two_over_pi(format, bits[0], bits[1]),
        G_AMDGPU_CUBEID | G_AMDGPU_CUBESC | G_AMDGPU_CUBETC | G_AMDGPU_CUBEMA => {
            format.encode(cube(opcode, [0, 1, 2].map(arg)))
        }
        G_AMDGPU_DIV_SCALE => {
            let (scaled, rescale) =
                division.scale(bits[0], bits[1], operation.uses()[2].imm() != 0);
            results.extend([Scalar::new(width, scaled), Scalar::truth(rescale)]);
            return Ok(());
        }
        G_AMDGPU_DIV_FMAS => division.fmas(bits[0], bits[1], bits[2], bits[3] == 1),
        G_AMDGPU_DIV_FIXUP => format.encode(division.fixup(arg(0), arg(1), arg(2))),
        G_AMDGPU_CVT_U32 => (arg(0) as u32).into(),
        G_AMDGPU_CVT_I16 => arg(0) as i16 as u64,
        G_AMDGPU_CVT_I32 => arg(0) as i32 as u64,
        _ => return Err(operation.unsupported()),
    };
    results.push(Scalar::new(width, result));
    Ok(())
}

/// The sine of an angle in turns. It is exact at every quarter.
fn sine(turns: f64) -> f64 {
    let near_zero = if turns.abs() <= 0.5 { turns } else { turns - turns.round() };
    let folded =
        if near_zero.abs() > 0.25 { 0.5f64.copysign(near_zero) - near_zero } else { near_zero };
    (folded * TAU).sin()
}

/// The face of a cube that a direction points at, a coordinate on it, or twice the major axis.
fn cube(opcode: Opcode, [x, y, z]: [f64; 3]) -> f64 {
    let (face, major, s, t) = match () {
        () if z.abs() >= x.abs() && z.abs() >= y.abs() => (4.0, z, [x, -x], [-y, -y]),
        () if y.abs() >= x.abs() => (2.0, y, [x, x], [z, -z]),
        () => (0.0, x, [-z, z], [-y, -y]),
    };
    let is_negative = major < 0.0;
    match opcode {
        G_AMDGPU_CUBEID => face + f64::from(is_negative),
        G_AMDGPU_CUBESC => s[usize::from(is_negative)],
        G_AMDGPU_CUBETC => t[usize::from(is_negative)],
        _ => 2.0 * major,
    }
}

/// `trig.preop`. A subnormal result is rounded towards zero.
fn segment_of_two_over_pi(format: Format, angle: u64, segment: u64) -> u64 {
    /// The 1201 bits of the fraction that the hardware has, in hexadecimal.
    const DIGITS: &[u8] = b"\
        a2f9836e4e441529fc2757d1f534ddc0db6295993c439041fe5163abdebbc561b7246e3a424d\
        d2e006492eea09d1921cfe1deb1cb129a73ee88235f52ebb4484e99c7026b45f7e413991d639\
        835339f49c845f8bbdf9283b1ff897ffde05980fef2f118b5a0a6d1f6d367ecf27cb09b74f46\
        3f669e5fea2d7527bac7ebe5f17b3d0739f78a5292ea6bfb5fb11f8d5d0856033046fc7b0000";
    let bit = |at: i64| {
        let digit = DIGITS.get(at as usize / 4).and_then(|&it| char::from(it).to_digit(16));
        u64::from(digit.unwrap_or(0) >> (3 - at % 4) & 1)
    };
    let exponent = format.exponent(angle);
    let first = 53 * (segment % 32) as i64 + (exponent - 1077).max(0);
    let scale = if exponent >= 1968 { 128 } else { 0 } - first - 53;
    let kept = |at: i64| if scale + first + 52 - at >= -1074 { bit(at) } else { 0 };
    format.encode_scaled((first..first + 53).fold(0, |bits, at| bits << 1 | kept(at)) as f64, scale)
}

/// The three helpers of a correctly rounded division, for one format.
#[derive(Clone, Copy)]
struct Division(Format);

impl Division {
    /// The power of two by which operands are scaled.
    fn step(self) -> i64 {
        if self.0.width() == 64 { 128 } else { 64 }
    }

    /// One operand, scaled so that no step underflows, and whether the quotient is scaled by that.
    fn scale(self, numerator: u64, denominator: u64, wants_numerator: bool) -> (u64, bool) {
        let format = self.0;
        let (n, d) = (format.decode(numerator), format.decode(denominator));
        if n == 0.0 || d == 0.0 {
            return (format.encode(f64::NAN), false);
        }
        let (huge_ratio, tiny) = if format.width() == 64 { (768, 53) } else { (96, 23) };
        let is_denormal = |value: f64| format.exponent(format.encode(value)) == 0;
        let (up, down) = (self.step(), -self.step());
        let (of_numerator, of_denominator) = match (is_denormal(1.0 / d), is_denormal(n / d)) {
            _ if format.exponent(numerator) - format.exponent(denominator) >= huge_ratio => (0, up),
            _ if is_denormal(d) => (up, up),
            (true, true) => (0, down),
            (true, false) => (down, down),
            (false, true) => (up, 0),
            _ if format.exponent(numerator) <= tiny => (up, up),
            _ => (0, 0),
        };
        let (value, scale) = if wants_numerator { (n, of_numerator) } else { (d, of_denominator) };
        (format.encode_scaled(value, scale), of_numerator != of_denominator)
    }

    /// `a * b + c`, scaled back if `rescale` says so, and rounded once.
    fn fmas(self, a: u64, b: u64, c: u64, rescale: bool) -> u64 {
        let format = self.0;
        let is_large = format.exponent(c) > format.bias();
        let [a, b, c] = [a, b, c].map(|bits| format.decode(bits));
        let sum = format.fma(a, b, c);
        if !rescale || is_large {
            return format.encode_scaled(sum, if rescale { self.step() } else { 0 });
        }
        if sum.is_infinite() {
            let down = 2f64.powi(-self.step() as i32);
            return format.encode(format.fma(a * down, b, c * down));
        }
        // A sum that lies half way between two denormals may have been rounded to there.
        let rounded = format.encode_scaled(sum, -self.step());
        let unscaled = |bits| format.decode(bits) * 2f64.powi(self.step() as i32);
        let (half_gap, error) = (unscaled(1) / 2.0, a.mul_add(b, c - sum));
        if (sum - unscaled(rounded)).abs() == half_gap && error != 0.0 {
            return format.encode_scaled(sum + half_gap.copysign(error), -self.step());
        }
        rounded
    }

    /// The quotient with its sign, or what IEEE 754 says of special operands.
    fn fixup(self, quotient: f64, denominator: f64, numerator: f64) -> f64 {
        let format = self.0;
        let is_ordinary = |value: f64| value.is_finite() && value != 0.0;
        let exponent = |value| format.exponent(format.encode(value));
        let least_exponent = -format.bias() - i64::from(format.fraction_bits);
        let exact = numerator / denominator;
        if !is_ordinary(numerator) || !is_ordinary(denominator) {
            exact
        } else if format.width() > 16
            && exponent(numerator) - exponent(denominator) < least_exponent
        {
            0f64.copysign(exact)
        } else if format.width() > 16 && quotient.is_nan() {
            f64::INFINITY.copysign(exact)
        } else {
            quotient.copysign(exact)
        }
    }
}
