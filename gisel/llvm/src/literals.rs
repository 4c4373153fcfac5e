//! The bits of integer and float literals.

use crate::cursor::Cursor;
use gisel::limits::MAX_INT_BITS;
use gisel::{Error, Result, Type};
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

/// An integer of any width, from the low end.
pub type Words = [u64; MAX_INT_BITS as usize / 64];

/// The low `bits` bits, for 1 to 64 of them.
#[inline]
pub fn truncate(value: u64, bits: u32) -> u64 {
    value & (u64::MAX >> (64 - bits))
}

/// The signed value of the low `bits` bits, for 1 to 64 of them.
#[inline]
pub fn sign_extend(value: u64, bits: u32) -> i64 {
    (value as i64) << (64 - bits) >> (64 - bits)
}

impl Cursor<'_> {
    /// An integer of at most 64 bits. As in LLVM, a literal that is too large wraps.
    #[inline]
    pub fn integer(&mut self, bits: u32) -> Result<u64> {
        let is_negative = self.peek() == b'-';
        let Some((value, len)) = self.digits_at(usize::from(is_negative)) else {
            return Ok(self.wide_integer(bits)?[0]);
        };
        self.advance(usize::from(is_negative) + len);
        Ok(truncate(if is_negative { value.wrapping_neg() } else { value }, bits))
    }

    #[inline(never)]
    pub fn wide_integer(&mut self, bits: u32) -> Result<Words> {
        self.keyword("an integer", |word| {
            let mut words = match word {
                b"true" if bits == 1 => parse_digits(b"1", 10)?,
                b"false" if bits == 1 => Words::default(),
                [b'u', b'0', b'x', digits @ ..] => parse_digits(digits, 16)?,
                [b's', b'0', b'x', digits @ ..] => extend_top_bit(parse_digits(digits, 16)?),
                [b'-', digits @ ..] => negate(parse_digits(digits, 10)?),
                digits => parse_digits(digits, 10)?,
            };
            for (word, low) in words.iter_mut().zip((0..).step_by(64)) {
                *word = if bits > low { truncate(*word, (bits - low).min(64)) } else { 0 };
            }
            Some(words)
        })
    }

    /// The bits of a literal of the float type `ty`.
    pub fn float(&mut self, ty: Type) -> Result<u64> {
        if let Some((bits, len)) = self.window().and_then(|text| common_float(text, ty)) {
            self.advance(len);
            return Ok(bits);
        }
        self.any_float(ty)
    }

    #[inline(never)]
    fn any_float(&mut self, ty: Type) -> Result<u64> {
        let rest = self.rest();
        let is_part = |byte: &&u8| is_part_of_float(**byte);
        let mut len = rest.iter().take_while(is_part).count();
        if rest[..len].ends_with(b"nan") && rest.get(len) == Some(&b'(') {
            len += rest[len + 1..].iter().take_while(is_part).count() + 2;
        }
        let text = rest.get(..len).and_then(|text| str::from_utf8(text).ok()).unwrap_or_default();
        let bits = match ty {
            Type::F16 => float_bits::<Half>(text, ty),
            Type::BF16 => float_bits::<BFloat>(text, ty),
            Type::F32 => float_bits::<Single>(text, ty),
            _ => float_bits::<Double>(text, ty),
        };
        match bits {
            Ok(bits) => {
                self.advance(len);
                Ok(bits)
            }
            Err(Problem::Malformed) => {
                Err(self.expected("a float such as `1.0` or `0x3FF0000000000000`"))
            }
            Err(Problem::Inexact) => Err(Error::invalid(
                self.loc(),
                format!("this constant is not a value of type {ty}"),
            )),
        }
    }
}

fn is_part_of_float(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'+' | b'-' | b'.')
}

/// The bits and length of a `float` or `double` in one of the two forms that LLVM writes.
fn common_float(text: &[u8; 20], ty: Type) -> Option<(u64, usize)> {
    let (bits, len) = if let Some(digits) = text.strip_prefix(b"0x") {
        let double = u64::from(eight_hex_digits(digits.first_chunk()?)?) << 32
            | u64::from(eight_hex_digits(digits[8..].first_chunk()?)?);
        let value = f64::from_bits(double);
        match ty {
            Type::F64 => (double, 18),
            Type::F32 if f64::from(value as f32) == value => ((value as f32).to_bits().into(), 18),
            _ => return None,
        }
    } else {
        let sign = usize::from(text[0] == b'-');
        let bits = short_decimal(text[sign..].first_chunk()?, ty)?;
        (bits | (sign as u64) << (ty.bits() - 1), sign + 12)
    };
    (!is_part_of_float(text[len])).then_some((bits, len))
}

fn eight_hex_digits(digits: &[u8; 8]) -> Option<u32> {
    static VALUES: [u8; 256] = {
        let (mut values, mut byte) = ([u8::MAX; 256], 0);
        while byte < 128 {
            if let Some(value) = (byte as u8 as char).to_digit(16) {
                values[byte] = value as u8;
            }
            byte += 1;
        }
        values
    };
    let values = digits.map(|digit| VALUES[usize::from(digit)]);
    let are_digits = values.iter().fold(0, |all, value| all | value) < 16;
    are_digits.then(|| values.iter().fold(0, |sum, &value| sum << 4 | u32::from(value)))
}

/// One such as `1.250000e-01`. Its digits and its power of ten are exact floats, so their product
/// or quotient is rounded rightly (Clinger, "How to Read Floating Point Numbers Accurately", 1990).
fn short_decimal(text: &[u8; 12], ty: Type) -> Option<u64> {
    const POWERS: [f32; 11] = [1e0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9, 1e10];
    let &[whole, b'.', ref fraction @ .., b'e', sign @ (b'+' | b'-'), b'0', exponent] = text else {
        return None;
    };
    let digit = |byte: u8| char::from(byte).to_digit(10);
    let digits = fraction.iter().try_fold(digit(whole)?, |sum, &it| Some(10 * sum + digit(it)?))?;
    let exponent = digit(exponent)? as i32 * if sign == b'-' { -1 } else { 1 } - 6;
    let power = *POWERS.get(exponent.unsigned_abs() as usize)?;
    Some(match (ty, exponent < 0) {
        (Type::F32, true) => (digits as f32 / power).to_bits().into(),
        (Type::F32, false) => (digits as f32 * power).to_bits().into(),
        (Type::F64, true) => (f64::from(digits) / f64::from(power)).to_bits(),
        (Type::F64, false) => (f64::from(digits) * f64::from(power)).to_bits(),
        _ => return None,
    })
}

fn parse_digits(digits: &[u8], radix: u32) -> Option<Words> {
    let mut words = Words::default();
    for &digit in digits {
        let mut carry = u128::from(char::from(digit).to_digit(radix)?);
        for word in &mut words {
            carry += u128::from(*word) * u128::from(radix);
            *word = carry as u64;
            carry >>= 64;
        }
    }
    (!digits.is_empty()).then_some(words)
}

fn negate(mut words: Words) -> Words {
    let mut carry = true;
    for word in &mut words {
        (*word, carry) = (!*word).overflowing_add(u64::from(carry));
    }
    words
}

/// LLVM takes the highest bit that is set in an `s0x` literal for its sign.
fn extend_top_bit(mut words: Words) -> Words {
    if let Some(top) = words.iter().rposition(|&word| word != 0) {
        words[top] |= u64::MAX << words[top].ilog2();
        words[top + 1..].fill(u64::MAX);
    }
    words
}

enum Problem {
    Malformed,
    Inexact,
}

fn hex(digits: &str) -> Result<u64, Problem> {
    let is_plain = digits.bytes().all(|digit| digit.is_ascii_hexdigit());
    u64::from_str_radix(digits, 16).ok().filter(|_| is_plain).ok_or(Problem::Malformed)
}

fn float_bits<F: Float>(text: &str, ty: Type) -> Result<u64, Problem>
where
    Double: FloatConvert<F>,
{
    let fraction_bits = F::PRECISION as u32 - 1;
    let sign_bit = 1u64 << (F::BITS - 1);
    let infinity = F::INFINITY.to_bits() as u64;
    let quiet = 1u64 << (fraction_bits - 1);
    let fitting = |bits: u64, fits: bool| if fits { Ok(bits) } else { Err(Problem::Inexact) };
    let narrowed = |double: u64, inexact: &mut bool| {
        Double::from_bits(double.into()).convert(inexact).value.to_bits() as u64
    };

    for (prefix, format) in [("f0x", ty), ("0xH", Type::F16), ("0xR", Type::BF16)] {
        if let Some(digits) = text.strip_prefix(prefix) {
            let bits = hex(digits)?;
            return fitting(bits, format == ty && bits == truncate(bits, ty.bits()));
        }
    }
    let magnitude = text.strip_prefix(['+', '-']).unwrap_or(text);
    let sign = if text.starts_with('-') { sign_bit } else { 0 };
    if magnitude.starts_with("0x") && magnitude.contains(['p', 'P']) {
        // The bound keeps the exponent's arithmetic from overflowing.
        let parsed = (text.len() < 1000).then(|| text.parse::<F>().ok()).flatten();
        return parsed.map(|value| value.to_bits() as u64).ok_or(Problem::Malformed);
    }
    if let Some(digits) = text.strip_prefix("0x") {
        // The bits of a double, whatever the type.
        let double = hex(digits)?;
        let value = f64::from_bits(double);
        if value.is_nan() {
            // By hand, since a conversion would quiet it.
            let dropped = 52 - fraction_bits;
            let fraction = truncate(double, 52) >> dropped;
            let sign = if value.is_sign_negative() { sign_bit } else { 0 };
            return fitting(sign | infinity | fraction, double.trailing_zeros() >= dropped);
        }
        if ty == Type::F32 {
            return fitting((value as f32).to_bits().into(), f64::from(value as f32) == value);
        }
        let mut inexact = false;
        let bits = narrowed(double, &mut inexact);
        return fitting(bits, !inexact);
    }
    if !magnitude.starts_with(|first: char| first.is_ascii_digit()) {
        let payload = |name| magnitude.strip_prefix(name)?.strip_suffix(')').map(hex);
        return match (magnitude, payload("nan(0x"), payload("snan(0x")) {
            ("inf", ..) => Ok(sign | infinity),
            ("qnan", ..) => Ok(sign | infinity | quiet),
            (_, Some(Ok(payload)), _) => {
                fitting(sign | infinity | quiet | payload, payload < quiet)
            }
            (.., Some(Ok(payload))) => {
                fitting(sign | infinity | payload, (1..quiet).contains(&payload))
            }
            _ => Err(Problem::Malformed),
        };
    }
    if !magnitude.contains('.') {
        return Err(Problem::Malformed);
    }
    if ty == Type::F32 {
        return text.parse().map(|value: f32| value.to_bits().into()).or(Err(Problem::Malformed));
    }
    let double: f64 = text.parse().or(Err(Problem::Malformed))?;
    Ok(if ty == Type::F64 { double.to_bits() } else { narrowed(double.to_bits(), &mut false) })
}

#[test]
fn common_floats_agree_with_the_full_reader() {
    let mut texts = ["0x3FF0000000000000", "0x7FF4000000000001", "0xfff0000000000000"]
        .map(String::from)
        .to_vec();
    for digits in (0..10_000_000).step_by(9973) {
        let (whole, fraction) = (digits / 1_000_000, digits % 1_000_000);
        texts.extend((-9..=9).map(|exponent| format!("{whole}.{fraction:06}e{exponent:+03}")));
        texts.push(format!("-{whole}.{fraction:06}e+00"));
        texts.push(format!("0x{:016X}", f64::from(f32::from_bits(digits * 429)).to_bits()));
    }
    for (text, ty) in texts.iter().flat_map(|text| [(text, Type::F32), (text, Type::F64)]) {
        let text = format!("{text:24}");
        let mut lex = Cursor::new(text.as_bytes());
        assert_eq!({ lex }.float(ty), lex.any_float(ty), "{text}");
    }
}
