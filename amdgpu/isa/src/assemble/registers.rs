//! The names of registers.

use super::Result;
use super::expression::Symbols;
use super::lexer::{Cursor, Kind, Token};
use crate::layout::Layouts;
use crate::*;

const SPECIALS: [(&str, Special); 7] = [
    ("shared_base", Special::SharedBase),
    ("shared_limit", Special::SharedLimit),
    ("private_base", Special::PrivateBase),
    ("private_limit", Special::PrivateLimit),
    ("vccz", Special::Vccz),
    ("execz", Special::Execz),
    ("scc", Special::Scc),
];
const FILES: [&str; 5] = ["v", "s", "a", "acc", "ttmp"];

/// The register with a name of its own, such as `vcc_lo` or `src_scc`.
fn special(processor: &Processor, name: &str) -> Option<Operand> {
    let bare = name.strip_prefix("src_").unwrap_or(name);
    if let Some(&(_, special)) = SPECIALS.iter().find(|it| it.0 == bare) {
        return Some(Operand::Special(special));
    }
    let everywhere = [(sgpr::VCC, "vcc"), (sgpr::EXEC, "exec")];
    let mut pairs = everywhere.iter().chain(Layouts::of(processor).named_sgprs);
    let (index, dwords) = match name {
        "m0" => (sgpr::M0, 1),
        "null" => (sgpr::NULL, 1),
        _ => pairs.find_map(|&(index, pair)| match name.strip_prefix(pair)? {
            "" => Some((index, 2)),
            "_lo" => Some((index, 1)),
            "_hi" => Some((index + 1, 1)),
            _ => None,
        })?,
    };
    Some(Operand::Sgpr { index, dwords })
}

/// The file and the number in a name such as `v12`.
fn numbered(name: &str) -> Option<(&str, i64)> {
    let (file, digits) = name.split_at(name.find(|it: char| it.is_ascii_digit())?);
    Some((file, digits.parse().ok()?)).filter(|_| FILES.contains(&file))
}

/// A name without its `.l` or `.h`, and whether that was `.h`.
fn without_half(name: &str) -> (&str, Option<bool>) {
    match name.rsplit_once('.') {
        Some((register, half @ ("l" | "h"))) => (register, Some(half == "h")),
        _ => (name, None),
    }
}

fn run(
    processor: &Processor,
    place: Token,
    file: &str,
    [first, last]: [i64; 2],
) -> Result<Operand> {
    let named = Layouts::of(processor).named_sgprs.first();
    let count = match file {
        "s" => named.map_or(sgpr::VCC, |it| it.0),
        "ttmp" => sgpr::M0 - sgpr::TTMP0,
        "a" | "acc" if !processor.has(Features::AGPRS) => {
            return place.invalid(format!("{} has no AGPRs", processor.name));
        }
        _ => 0,
    };
    let end = if count == 0 { 256 } else { count.into() };
    if first < 0 || last < first || last >= end || last - first >= 32 {
        return place.invalid(format!("{} has no such registers", processor.name));
    }
    let (index, dwords) = (first as u8, (last - first + 1) as u8);
    Ok(match file {
        "v" => Operand::Vgpr { index, dwords },
        "s" => Operand::Sgpr { index, dwords },
        "ttmp" => Operand::Sgpr { index: sgpr::TTMP0 + index, dwords },
        _ => Operand::Agpr { index, dwords },
    })
}

/// The tuple of these registers, if they follow one another.
pub(super) fn joined(list: &[Operand]) -> Option<Operand> {
    use Operand::*;
    list[1..].iter().try_fold(list[0], |mut tuple, next| {
        let is_alike = std::mem::discriminant(&tuple) == std::mem::discriminant(next);
        let (Sgpr { index, dwords } | Vgpr { index, dwords } | Agpr { index, dwords }) = &mut tuple
        else {
            return Option::None;
        };
        let (Sgpr { index: at, dwords: 1 }
        | Vgpr { index: at, dwords: 1 }
        | Agpr { index: at, dwords: 1 }) = *next
        else {
            return Option::None;
        };
        let follows = index.checked_add(*dwords) == Some(at) && *dwords < 32;
        *dwords += 1;
        (is_alike && follows).then_some(tuple)
    })
}

impl Cursor<'_> {
    pub fn at_register(&self, processor: &Processor) -> bool {
        let token = self.peek();
        token.kind == Kind::Name
            && (numbered(without_half(token.text).0).is_some()
                || special(processor, token.text).is_some()
                || FILES.contains(&token.text) && self.peek_second().text == "[")
    }

    /// Takes a register or a range. With `.l` or `.h`, it also says whether the half is the high one.
    pub fn register(
        &mut self,
        processor: &Processor,
        symbols: &Symbols,
    ) -> Result<(Operand, Option<bool>)> {
        if !self.at_register(processor) {
            return self.expected("a register");
        }
        let token = self.take();
        let (name, half) = without_half(token.text);
        if let Some(register) = special(processor, name) {
            return Ok((register, None));
        }
        if let Some((file, number)) = numbered(name) {
            return Ok((run(processor, token, file, [number; 2])?, half));
        }
        self.expect("[")?;
        let first = self.expression(symbols)?;
        let last = if self.eat(":") { self.expression(symbols)? } else { first };
        self.expect("]")?;
        let half = [".l", ".h"].into_iter().find(|it| self.eat(it)).map(|it| it == ".h");
        Ok((run(processor, token, name, [first, last])?, half))
    }
}
