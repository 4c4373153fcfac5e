//! Integer expressions, with the operators and the precedence of the GNU assembler.

use std::collections::HashMap;
use std::ops::RangeInclusive;

use super::Result;
use super::lexer::{Cursor, Kind, Token};

/// The names that `.set` has given a value.
pub(super) type Symbols<'a> = HashMap<&'a str, i64>;

const UNARY: u8 = 7;

fn precedence(operator: &str) -> Option<u8> {
    Some(match operator {
        "||" => 1,
        "&&" => 2,
        "==" | "!=" | "<>" | "<" | "<=" | ">" | ">=" => 3,
        "+" | "-" => 4,
        "|" | "^" | "&" | "!" => 5,
        "*" | "/" | "%" | "<<" | ">>" => 6,
        _ => return None,
    })
}

fn apply((operator, level): (Token, u8), left: i64, right: i64) -> Result<i64> {
    // A comparison gives all ones.
    let truth = |holds: bool| -i64::from(holds);
    let shift = u32::try_from(right).unwrap_or(u32::MAX);
    Ok(match operator.text {
        "!" if level == UNARY => (right == 0).into(),
        "~" => !right,
        "||" => (left != 0 || right != 0).into(),
        "&&" => (left != 0 && right != 0).into(),
        "==" => truth(left == right),
        "!=" | "<>" => truth(left != right),
        "<" => truth(left < right),
        "<=" => truth(left <= right),
        ">" => truth(left > right),
        ">=" => truth(left >= right),
        "+" => left.wrapping_add(right),
        "-" => left.wrapping_sub(right),
        "|" => left | right,
        "^" => left ^ right,
        "&" => left & right,
        "!" => left | !right,
        "*" => left.wrapping_mul(right),
        "/" | "%" if right == 0 => return operator.invalid("division by zero"),
        "/" => left.wrapping_div(right),
        "%" => left.wrapping_rem(right),
        "<<" => left.unbounded_shl(shift),
        _ => (left as u64).unbounded_shr(shift) as i64,
    })
}

pub(super) fn integer(text: &str) -> Option<i64> {
    let (radix, digits) = match text.as_bytes() {
        [b'0', b'x' | b'X', ..] => (16, &text[2..]),
        [b'0', b'b' | b'B', ..] => (2, &text[2..]),
        [b'0', ..] => (8, text),
        _ => (10, text),
    };
    let digits = digits.trim_end_matches(['U', 'L', 'u', 'l']);
    u64::from_str_radix(digits, radix).ok().map(|bits| bits as i64)
}

impl Cursor<'_> {
    fn atom(&mut self, symbols: &Symbols) -> Result<i64> {
        let token = self.take();
        match (token.kind, token.text.as_bytes()) {
            (Kind::Number, _) if let Some(value) = integer(token.text) => Ok(value),
            (Kind::Quoted, &[b'\'', byte, _]) => Ok(byte.into()),
            (Kind::Name, _) if let Some(&value) = symbols.get(token.text) => Ok(value),
            (Kind::Name, _) => token.unsupported(format!(
                "`{}` is no register and no constant, and addresses cannot be operands",
                token.text
            )),
            _ => token.invalid("expected an integer"),
        }
    }

    pub fn expression(&mut self, symbols: &Symbols) -> Result<i64> {
        self.evaluate(symbols, true)
    }

    /// An expression that has operators between values only in parentheses, as between `|` and `|`.
    pub fn primary(&mut self, symbols: &Symbols) -> Result<i64> {
        self.evaluate(symbols, false)
    }

    pub fn bounded(&mut self, symbols: &Symbols, range: RangeInclusive<i64>) -> Result<i64> {
        let (start, value) = (self.peek(), self.expression(symbols)?);
        within(start, value, range)
    }

    /// Operators wait on a stack with their left operands, so nesting needs no recursion.
    fn evaluate(&mut self, symbols: &Symbols, takes_infix: bool) -> Result<i64> {
        let (mut waiting, mut depth) = (Vec::<((Token, u8), i64)>::new(), 0);
        loop {
            while let text @ ("(" | "-" | "+" | "~" | "!") = self.peek().text {
                depth += usize::from(text == "(");
                waiting.push(((self.take(), if text == "(" { 0 } else { UNARY }), 0));
            }
            let mut value = self.atom(symbols)?;
            loop {
                let level = precedence(self.peek().text).filter(|_| takes_infix || depth > 0);
                while let Some((operator, left)) =
                    waiting.pop_if(|(operator, _)| operator.1 >= level.unwrap_or(1))
                {
                    value = apply(operator, left, value)?;
                }
                if let Some(level) = level {
                    waiting.push(((self.take(), level), value));
                    break;
                }
                if waiting.pop().is_none() {
                    return Ok(value);
                }
                self.expect(")")?;
                depth -= 1;
            }
        }
    }
}

pub(super) fn within(place: Token, value: i64, range: RangeInclusive<i64>) -> Result<i64> {
    if range.contains(&value) {
        return Ok(value);
    }
    place.invalid(format!("expected a value from {} to {}", range.start(), range.end()))
}
