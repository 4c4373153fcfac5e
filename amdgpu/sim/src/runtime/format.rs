//! C's `printf`, with OpenCL's vectors, on arguments that a kernel has written.

/// Far past any use. It bounds what one conversion prints.
const MAX_WIDTH: usize = 4096;
/// A stream keeps no more.
const MAX_STREAM_BYTES: usize = 64 << 20;

/// The bytes of a call's arguments.
pub struct Arguments<'a> {
    bytes: &'a [u8],
    /// Without sizes, a number takes eight bytes, and a string is padded to a multiple of eight.
    sizes: Option<&'a [usize]>,
}

impl<'a> Arguments<'a> {
    pub fn in_words(bytes: &'a [u8]) -> Self {
        Arguments { bytes, sizes: None }
    }

    pub fn of_sizes(bytes: &'a [u8], sizes: &'a [usize]) -> Self {
        Arguments { bytes, sizes: Some(sizes) }
    }

    fn take(&mut self, usual: usize) -> Option<&'a [u8]> {
        let size = self.sizes.as_mut().map_or(Some(usual), |it| it.split_off_first().copied())?;
        self.bytes.split_off(..size)
    }

    pub fn integer(&mut self) -> Option<u64> {
        self.take(8).map(little_endian)
    }

    pub fn string(&mut self) -> Option<&'a [u8]> {
        let length = |bytes: &[u8]| bytes.iter().position(|&it| it == 0).unwrap_or(bytes.len());
        let padded = (length(self.bytes) + 1).next_multiple_of(8);
        self.take(padded.min(self.bytes.len())).map(|bytes| &bytes[..length(bytes)])
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |high, &byte| high << 8 | u64::from(byte))
}

/// Appends the text, and gives its length. It ends where the format is wrong or lacks an argument.
pub fn print(mut format: &[u8], mut arguments: Arguments, out: &mut Vec<u8>) -> usize {
    let start = out.len();
    while let Some(&byte) = format.split_off_first().filter(|_| out.len() < MAX_STREAM_BYTES) {
        if byte != b'%' || eat(&mut format, b"%") {
            out.push(byte);
        } else if Conversion::parse(&mut format, &mut arguments)
            .and_then(|conversion| conversion.write(&mut arguments, out))
            .is_none()
        {
            break;
        }
    }
    out.len() - start
}

fn eat(format: &mut &[u8], prefix: &[u8]) -> bool {
    format.strip_prefix(prefix).map(|rest| *format = rest).is_some()
}

/// Digits, or `*` for an argument. No digits mean zero.
fn count(format: &mut &[u8], arguments: &mut Arguments) -> Option<i32> {
    if eat(format, b"*") {
        return Some(arguments.integer()? as i32);
    }
    let digits = format.split_off(..format.iter().take_while(|it| it.is_ascii_digit()).count())?;
    let push = |sum: i32, digit: &u8| sum.saturating_mul(10).saturating_add((digit - b'0').into());
    Some(digits.iter().fold(0, push))
}

/// What follows a `%`.
struct Conversion<'a> {
    flags: &'a [u8],
    is_left: bool,
    width: usize,
    precision: Option<usize>,
    lanes: usize,
    /// Of an integer, by the length modifier.
    bits: u32,
    letter: u8,
}

impl<'a> Conversion<'a> {
    fn parse(format: &mut &'a [u8], arguments: &mut Arguments) -> Option<Self> {
        let flags = format.iter().take_while(|it| b"-+ #0".contains(it)).count();
        let (flags, width) = (format.split_off(..flags)?, count(format, arguments)?);
        let precision = if eat(format, b".") { count(format, arguments)? } else { -1 };
        let lanes = if eat(format, b"v") { count(format, arguments)? } else { 1 };
        let modifiers: [(&[u8], u32); 9] = [
            (b"hh", 8),
            (b"hl", 32),
            (b"h", 16),
            (b"ll", 64),
            (b"l", 64),
            (b"L", 64),
            (b"j", 64),
            (b"z", 64),
            (b"t", 64),
        ];
        let modifier = modifiers.into_iter().find(|(name, _)| eat(format, name));
        Some(Conversion {
            flags,
            is_left: flags.contains(&b'-') || width < 0,
            width: MAX_WIDTH.min(width.unsigned_abs() as usize),
            precision: usize::try_from(precision).ok().map(|it| it.min(MAX_WIDTH)),
            lanes: usize::try_from(lanes).ok().filter(|it| (1..=16).contains(it))?,
            bits: modifier.map_or(32, |(_, bits)| bits),
            letter: *format.split_off_first()?,
        })
    }

    fn has(&self, flag: u8) -> bool {
        self.flags.contains(&flag)
    }

    fn write(&self, arguments: &mut Arguments, out: &mut Vec<u8>) -> Option<()> {
        if self.letter == b's' {
            let string = arguments.string()?;
            let length = self.precision.map_or(string.len(), |most| most.min(string.len()));
            self.pad("", &string[..length], false, out);
            return Some(());
        }
        let bytes = arguments.take(8)?;
        // A vector of three has the room of four.
        let size = Some(bytes.len() / self.lanes.next_power_of_two()).filter(|&it| it != 0)?;
        for (lane, element) in bytes.chunks(size).take(self.lanes).enumerate() {
            out.extend((lane > 0).then_some(b','));
            let value = little_endian(element);
            match self.letter {
                b'd' | b'i' | b'u' | b'o' | b'x' | b'X' => self.integer(value, size, out),
                b'f' | b'F' | b'e' | b'E' | b'g' | b'G' | b'a' | b'A' => {
                    self.float(widen(value, size), out)
                }
                b'c' => self.pad("", &[value as u8], false, out),
                b'p' if value == 0 => self.pad("", b"(nil)", false, out),
                b'p' => self.pad("0x", format!("{value:x}").as_bytes(), false, out),
                b'n' => {}
                _ => return None,
            }
        }
        Some(())
    }

    /// Fills the width with spaces, or with zeros after the prefix if they are asked for and allowed.
    fn pad(&self, prefix: &str, body: &[u8], takes_zeros: bool, out: &mut Vec<u8>) {
        let room = self.width.saturating_sub(prefix.len() + body.len());
        let (before, zeros, after) = match (self.is_left, takes_zeros && self.has(b'0')) {
            (true, _) => (0, 0, room),
            (false, true) => (0, room, 0),
            (false, false) => (room, 0, 0),
        };
        out.resize(out.len() + before, b' ');
        out.extend(prefix.bytes());
        out.resize(out.len() + zeros, b'0');
        out.extend(body);
        out.resize(out.len() + after, b' ');
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        match (is_negative, self.has(b'+'), self.has(b' ')) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (_, _, true) => " ",
            _ => "",
        }
    }

    fn integer(&self, value: u64, size: usize, out: &mut Vec<u8>) {
        let spare = 64 - self.bits.min(8 * size.min(8) as u32);
        let (signed, value) = ((value << spare) as i64 >> spare, value << spare >> spare);
        let marked = |prefix| if self.has(b'#') && value != 0 { prefix } else { "" };
        let (prefix, digits) = match self.letter {
            b'u' => ("", value.to_string()),
            b'o' => ("", format!("{}{value:o}", marked("0"))),
            b'x' => (marked("0x"), format!("{value:x}")),
            b'X' => (marked("0X"), format!("{value:X}")),
            _ => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
        };
        let least = self.precision.unwrap_or(1);
        let is_empty = value == 0 && least == 0 && !(self.letter == b'o' && self.has(b'#'));
        let digits = if is_empty { String::new() } else { format!("{digits:0>least$}") };
        self.pad(prefix, digits.as_bytes(), self.precision.is_none(), out);
    }

    fn float(&self, value: f64, out: &mut Vec<u8>) {
        let (size, precision) = (value.abs(), self.precision.unwrap_or(6));
        let mut prefix = self.sign(value.is_sign_negative()).to_owned();
        let (mut digits, exponent) = match self.letter.to_ascii_lowercase() {
            _ if value.is_nan() => ("nan".into(), String::new()),
            _ if value.is_infinite() => ("inf".into(), String::new()),
            b'f' => (format!("{size:.precision$}"), String::new()),
            b'e' => {
                let (digits, exponent) = scientific(size, precision);
                (digits, format!("e{exponent:+03}"))
            }
            b'g' => self.shortest(size, precision.max(1)),
            _ => {
                prefix += "0x";
                hexadecimal(size, self.precision)
            }
        };
        if self.has(b'#') && value.is_finite() && !digits.contains('.') {
            digits.push('.');
        }
        digits += &exponent;
        if self.letter.is_ascii_uppercase() {
            prefix.make_ascii_uppercase();
            digits.make_ascii_uppercase();
        }
        self.pad(&prefix, digits.as_bytes(), value.is_finite(), out);
    }

    /// `%g`, with so many significant digits.
    fn shortest(&self, size: f64, significant: usize) -> (String, String) {
        let (digits, exponent) = scientific(size, significant - 1);
        let (digits, exponent) = match usize::try_from(significant as i32 - 1 - exponent) {
            Ok(decimals) if exponent >= -4 => (format!("{size:.decimals$}"), String::new()),
            _ => (digits, format!("e{exponent:+03}")),
        };
        (if self.has(b'#') { digits } else { without_zeros(digits) }, exponent)
    }
}

fn without_zeros(digits: String) -> String {
    match digits.contains('.') {
        true => digits.trim_end_matches('0').trim_end_matches('.').into(),
        false => digits,
    }
}

fn scientific(size: f64, decimals: usize) -> (String, i32) {
    let text = format!("{size:.decimals$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.into(), exponent.parse().unwrap_or(0))
}

/// `%a`, after its `0x`.
fn hexadecimal(size: f64, precision: Option<usize>) -> (String, String) {
    const DIGITS: usize = 13;
    let (biased, fraction) = (size.to_bits() >> 52, size.to_bits() & ((1 << 52) - 1));
    let exponent = if size == 0.0 { 0 } else { biased.max(1) as i32 - 1023 };
    let kept = precision.unwrap_or(DIGITS).min(DIGITS);
    let significand = (u64::from(biased != 0) << 52 | fraction) as f64;
    let rounded = (significand / 16f64.powi((DIGITS - kept) as i32)).round_ties_even() as u64;
    let mut digits = format!("{rounded:0width$x}", width = kept + 1);
    if kept > 0 {
        digits.insert(1, '.');
    }
    let digits = match precision {
        Some(precision) => digits + &"0".repeat(precision - kept),
        None => without_zeros(digits),
    };
    (digits, format!("p{exponent:+}"))
}

/// The value of a float of so many bytes.
fn widen(bits: u64, size: usize) -> f64 {
    match size {
        ..4 => {
            let (biased, fraction) = ((bits >> 10 & 31) as i32, (bits & 1023) as f64);
            let size = match biased {
                0 => fraction * 2f64.powi(-24),
                31 if fraction == 0.0 => f64::INFINITY,
                31 => f64::NAN,
                _ => (1024.0 + fraction) * 2f64.powi(biased - 25),
            };
            if bits >> 15 & 1 != 0 { -size } else { size }
        }
        4..8 => f32::from_bits(bits as u32).into(),
        _ => f64::from_bits(bits),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn printed(format: &str, words: &[u64]) -> String {
        let bytes: Vec<u8> = words.iter().flat_map(|word| word.to_le_bytes()).collect();
        let mut out = Vec::new();
        assert_eq!(print(format.as_bytes(), Arguments::in_words(&bytes), &mut out), out.len());
        String::from_utf8(out).unwrap()
    }

    // The expected texts are glibc's.
    #[test]
    fn integers_and_strings_are_as_in_c() {
        let minus_five = -5i64 as u64;
        for (format, word, expected) in [
            ("%d|", 0xffff_fffb, "-5|"),
            ("%+05d", 42, "+0042"),
            ("%-6.3i|", minus_five, "-005  |"),
            ("%hhu", minus_five, "251"),
            ("%llu", minus_five, "18446744073709551611"),
            ("%#010x", 255, "0x000000ff"),
            ("%#o", 8, "010"),
            ("%.0d|", 0, "|"),
            ("%3c%%", 65, "  A%"),
            ("%p", 0x1000, "0x1000"),
            ("%5.2s|", u64::from_le_bytes(*b"abc\0\0\0\0\0"), "   ab|"),
        ] {
            assert_eq!(printed(format, &[word]), expected, "{format}");
        }
        assert_eq!(printed("%*d|%d and %d", &[-4i64 as u64, 7, 8]), "7   |8 and ");
    }

    #[test]
    fn floats_are_as_in_c() {
        for (format, value, expected) in [
            ("%f", 1.5, "1.500000"),
            ("%08.2f", -0.125, "-0000.12"),
            ("%#.0f", 2.5, "2."),
            ("%e", 12345.678, "1.234568e+04"),
            ("%.1E", 1e-100, "1.0E-100"),
            ("%g", 100000.0, "100000"),
            ("%g", 999999.5, "1e+06"),
            ("%g", 0.0001, "0.0001"),
            ("%g", 0.00001234, "1.234e-05"),
            ("%#g", 1.0, "1.00000"),
            ("%g", 0.0, "0"),
            ("%a", 10.0, "0x1.4p+3"),
            ("%.1A", -1.09375, "-0X1.2P+0"),
            ("%a", 0.0, "0x0p+0"),
            ("%05f", f64::NEG_INFINITY, " -inf"),
            ("%F", f64::NAN, "NAN"),
        ] {
            assert_eq!(printed(format, &[f64::to_bits(value)]), expected, "{format}");
        }
    }

    #[test]
    fn vectors_have_commas() {
        let bytes = [[1, 0, 0xff, 0xff, 3, 0, 9, 9], [0, 0x3c, 0, 0xc1, 0, 0, 0, 0]].concat();
        let mut out = Vec::new();
        print(b"%v3hd %.1v2hf", Arguments::of_sizes(&bytes, &[8, 4]), &mut out);
        assert_eq!(out, b"1,-1,3 1.0,-2.5");
    }
}
