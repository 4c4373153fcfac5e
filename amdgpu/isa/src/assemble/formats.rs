//! The names of the formats of typed buffer accesses.

use super::Result;
use super::lexer::Cursor;
use crate::{Family, Processor};

/// In the order of their codes.
const NUMBERS: [&str; 8] =
    ["UNORM", "SNORM", "USCALED", "SSCALED", "UINT", "SINT", "RESERVED_6", "FLOAT"];

// Sets of `NUMBERS`, a bit for each.
const INTEGERS: u8 = 0b0011_1111;
const UNSCALED: u8 = 0b0011_0011;
const FLOAT: u8 = 0b1000_0000;
const WORDS: u8 = 0b1011_0000;
const ALL: u8 = INTEGERS | FLOAT;

/// The widths of the components in the order of their codes, each with the numbers that gfx10 and
/// that later families pair it with. Those families count the pairs, where earlier ones have two fields.
const WIDTHS: [(&str, [u8; 2]); 15] = [
    ("INVALID", [1; 2]),
    ("8", [INTEGERS; 2]),
    ("16", [ALL; 2]),
    ("8_8", [INTEGERS; 2]),
    ("32", [WORDS; 2]),
    ("16_16", [ALL; 2]),
    ("10_11_11", [ALL, FLOAT]),
    ("11_11_10", [ALL, FLOAT]),
    ("10_10_10_2", [INTEGERS, UNSCALED]),
    ("2_10_10_10", [INTEGERS; 2]),
    ("8_8_8_8", [INTEGERS; 2]),
    ("32_32", [WORDS; 2]),
    ("16_16_16_16", [ALL; 2]),
    ("32_32_32", [WORDS; 2]),
    ("32_32_32_32", [WORDS; 2]),
];

/// Takes what follows `format:[`.
pub(super) fn format(cursor: &mut Cursor, processor: &Processor) -> Result<i64> {
    let (first, is_counted) = (cursor.peek(), processor.family >= Family::Gfx10);
    let width = |name: &str| WIDTHS.iter().position(|it| it.0 == name);
    let number = |name: &str| NUMBERS.iter().position(|&it| it == name);
    let pair = |name: &str| name.rsplit_once('_').and_then(|it| width(it.0).zip(number(it.1)));
    let mut chosen = (1, 0);
    loop {
        let token = cursor.take();
        let after = |prefix| token.text.strip_prefix(prefix);
        let found = (after("BUF_FMT_").filter(|_| is_counted).and_then(pair))
            .or_else(|| Some((width(after("BUF_DATA_FORMAT_")?)?, chosen.1)))
            .or_else(|| Some((chosen.0, number(after("BUF_NUM_FORMAT_")?)?)));
        let Some(found) = found else { return token.invalid("expected the name of a format") };
        chosen = found;
        if !cursor.eat(",") {
            break;
        }
    }
    cursor.expect("]")?;
    if !is_counted {
        return Ok((chosen.0 | chosen.1 << 4) as i64);
    }
    let column = usize::from(processor.family > Family::Gfx10);
    let all = (0..WIDTHS.len()).flat_map(|width| (0..NUMBERS.len()).map(move |it| (width, it)));
    let mut pairs = all.filter(|&(width, number)| WIDTHS[width].1[column] >> number & 1 != 0);
    match pairs.position(|it| it == chosen) {
        Some(code) => Ok(code as i64),
        None => first.invalid(format!("{} has no such format", processor.name)),
    }
}
