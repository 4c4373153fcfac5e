//! Inline assembly: a statement's constraints and its template, in LLVM's syntax.
//!
//! A statement is an `INLINEASM` or an `INLINEASM_PURE` at every stage. Its results are its
//! outputs, and its operands are its inputs and then its text. Since the text is in the operands, a
//! pass that copies an instruction has copied the whole statement, and no table must follow it.

use super::{Body, Inst, Opcode, Operand, op};
use crate::{Error, Loc, Result};

const PIECE: usize = 12;
/// Ends the constraints. Neither text can hold one, since both keep their escapes.
const SEPARATOR: u8 = b'"';

/// Some bytes of a statement's text. The last piece is filled up with zeros.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct TextPiece([u8; PIECE]);

/// What a constraint is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ConstraintKind {
    /// `=`: a result.
    Output,
    /// `=&`: a result that is written before all inputs are read.
    EarlyClobber,
    /// An operand.
    Input,
    /// `~`: something else that the statement overwrites.
    Clobber,
}

/// One item of a statement's list of constraints.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Constraint {
    /// What it is for.
    pub kind: ConstraintKind,
    /// The rest of its text: one or more alternatives.
    pub codes: String,
}

impl Constraint {
    /// Its alternatives, such as `v`, `DA`, `0` and `{v7}`.
    pub fn alternatives(&self) -> impl Iterator<Item = &str> {
        let mut rest = self.codes.as_str();
        std::iter::from_fn(move || {
            rest = rest.trim_start_matches([' ', '|', '%']);
            let length = match rest.as_bytes().first()? {
                b'{' => rest.find('}').map_or(rest.len(), |end| end + 1),
                b'0'..=b'9' => rest.bytes().take_while(u8::is_ascii_digit).count(),
                b'^' => {
                    rest = &rest[1..];
                    2
                }
                _ => 1,
            };
            let code;
            (code, rest) = rest.split_at_checked(length)?;
            Some(code)
        })
    }

    /// The number of the output whose registers this input must have.
    pub fn tied_to(&self) -> Option<usize> {
        self.alternatives().find_map(|code| code.parse().ok())
    }

    /// The register that it names, without the braces.
    pub fn register(&self) -> Option<&str> {
        self.alternatives().find_map(|code| code.strip_prefix('{')?.strip_suffix('}'))
    }

    /// Whether it is `~{memory}`.
    pub fn clobbers_memory(&self) -> bool {
        self.kind == ConstraintKind::Clobber && self.register() == Some("memory")
    }

    fn parse(text: &str) -> Constraint {
        use ConstraintKind::*;
        let prefixes = [("=&", EarlyClobber), ("=", Output), ("~", Clobber)];
        let found = prefixes.into_iter().find_map(|it| Some((text.strip_prefix(it.0)?, it.1)));
        let (codes, kind) = found.unwrap_or((text, Input));
        Constraint { kind, codes: codes.into() }
    }
}

impl std::fmt::Display for Constraint {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{}{}", ["=", "=&", "", "~"][self.kind as usize], self.codes)
    }
}

/// The text of a statement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct InlineAsm {
    /// Outputs, then inputs, then clobbers. `$N` is the operand of the constraint numbered N.
    pub constraints: Vec<Constraint>,
    /// As the input spells it, escapes and all. The statement's place is that of the first byte, so
    /// an offset here leads to a place in the input.
    pub template: Vec<u8>,
}

/// What follows a `$` in a template.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placeholder<'a> {
    /// `$1`, or `${1:c}` with a modifier.
    Operand(usize, Option<char>),
    /// `${:uid}` and the like.
    Special(&'a str),
}

/// A template with its placeholders filled in.
#[derive(Debug, Default)]
pub struct Expansion {
    /// The assembly.
    pub text: Vec<u8>,
    /// For each byte of it, and for its end, an offset in the template.
    offsets: Vec<u32>,
    start: Loc,
}

impl Expansion {
    /// The place in the input of an offset in the text.
    pub fn loc(&self, offset: usize) -> Loc {
        let offset = self.offsets.get(offset).map_or(0, |&it| it as usize);
        after(self.start, offset)
    }
}

fn after(start: Loc, bytes: usize) -> Loc {
    start.offset().map_or(start, |start| Loc::at(start + bytes))
}

/// The first byte of a string of LLVM IR, and the length of its spelling.
fn unescape_one(spelling: &[u8]) -> Option<(u8, usize)> {
    let hex = |digit: u8| char::from(digit).to_digit(16);
    Some(match *spelling {
        [] => return None,
        [b'\\', b'\\', ..] => (b'\\', 2),
        [b'\\', high, low, ..] if let Some((high, low)) = hex(high).zip(hex(low)) => {
            ((high << 4 | low) as u8, 3)
        }
        [byte, ..] => (byte, 1),
    })
}

/// The placeholder after a `$`, and its length.
fn placeholder(text: &[u8]) -> Option<(Placeholder<'_>, usize)> {
    let Some(rest) = text.strip_prefix(b"{") else {
        let digits = text.iter().take_while(|it| it.is_ascii_digit()).count();
        let number = str::from_utf8(&text[..digits]).ok()?.parse().ok()?;
        return Some((Placeholder::Operand(number, None), digits));
    };
    let inside = str::from_utf8(&rest[..rest.iter().position(|&it| it == b'}')?]).ok()?;
    let found = match inside.split_once(':') {
        Some(("", name)) => Placeholder::Special(name),
        Some((number, modifier)) => {
            Placeholder::Operand(number.parse().ok()?, Some(modifier.parse().ok()?))
        }
        None => Placeholder::Operand(inside.parse().ok()?, None),
    };
    Some((found, inside.len() + 2))
}

impl Opcode {
    /// Whether it is a statement of inline assembly.
    #[inline]
    pub fn is_inline_asm(self) -> bool {
        matches!(self, op::INLINEASM | op::INLINEASM_PURE)
    }
}

impl Body {
    /// Whether it may have inline assembly. If not, a pass need not look for any.
    #[inline]
    pub fn may_have_inline_asm(&self) -> bool {
        self.may_have(op::INLINEASM) || self.may_have(op::INLINEASM_PURE)
    }

    /// Its statements of inline assembly, in layout order.
    pub fn inline_asm(&self) -> impl Iterator<Item = Inst> {
        let blocks = self.blocks().take(if self.may_have_inline_asm() { usize::MAX } else { 0 });
        let insts = blocks.flat_map(|block| self.insts(block)).copied();
        insts.filter(|&inst| self.opcode(inst).is_inline_asm())
    }
}

impl InlineAsm {
    /// From the two strings of LLVM IR, with their escapes.
    pub fn new(constraints: &[u8], template: &[u8]) -> InlineAsm {
        let list = String::from_utf8_lossy(constraints);
        let items = list.split(',').filter(|_| !list.is_empty());
        InlineAsm { constraints: items.map(Constraint::parse).collect(), template: template.into() }
    }

    /// The text in a statement's operands.
    pub fn of(uses: &[Operand]) -> InlineAsm {
        let pieces = uses.iter().flat_map(|operand| match operand {
            Operand::Text(piece) => &piece.0[..],
            _ => &[],
        });
        let mut text: Vec<u8> = pieces.copied().collect();
        text.truncate(text.iter().rposition(|&it| it != 0).map_or(0, |last| last + 1));
        let mut parts = text.splitn(2, |&it| it == SEPARATOR);
        InlineAsm::new(parts.next().unwrap_or_default(), parts.next().unwrap_or_default())
    }

    /// The inputs among a statement's operands.
    pub fn inputs(uses: &[Operand]) -> &[Operand] {
        &uses[..uses.iter().take_while(|it| !matches!(it, Operand::Text(_))).count()]
    }

    /// The constraints, as LLVM IR has them between the quotes.
    pub fn constraint_list(&self) -> String {
        self.constraints.iter().map(Constraint::to_string).collect::<Vec<_>>().join(",")
    }

    /// The operands that follow a statement's inputs.
    pub fn operands(&self) -> Vec<Operand> {
        let text = [self.constraint_list().as_bytes(), &[SEPARATOR], &self.template].concat();
        let piece = |bytes: &[u8]| {
            let mut piece = [0; PIECE];
            piece[..bytes.len()].copy_from_slice(bytes);
            Operand::Text(TextPiece(piece))
        };
        text.chunks(PIECE).map(piece).collect()
    }

    /// The constraints of the outputs, those of the inputs, and the clobbers.
    pub fn groups(&self) -> [&[Constraint]; 3] {
        let count = |kind| self.constraints.iter().take_while(|it| it.kind != kind).count();
        let (operands, clobbers) = self.constraints.split_at(count(ConstraintKind::Clobber));
        let (outputs, inputs) = operands.split_at(count(ConstraintKind::Input).min(operands.len()));
        [outputs, inputs, clobbers]
    }

    /// Says what is wrong with the constraints of a statement that has so many outputs and inputs.
    pub fn check_constraints(&self, results: usize, operands: usize) -> Result<(), String> {
        let [outputs, inputs, clobbers] = self.groups();
        if inputs.iter().any(|it| it.kind != ConstraintKind::Input)
            || clobbers.iter().any(|it| it.kind != ConstraintKind::Clobber)
        {
            return Err("needs its constraints in the order of outputs, inputs and clobbers".into());
        }
        if (outputs.len(), inputs.len()) != (results, operands) {
            let (outputs, inputs) = (outputs.len(), inputs.len());
            return Err(format!(
                "has constraints for {outputs} outputs and {inputs} inputs, not {results} and {operands}"
            ));
        }
        let mut is_tied = vec![false; results];
        for output in inputs.iter().filter_map(Constraint::tied_to) {
            if is_tied.get_mut(output).is_none_or(|it| std::mem::replace(it, true)) {
                return Err(format!("ties an input to ${output}, which is no free output"));
            }
        }
        Ok(())
    }

    /// Fills the template in, for a statement at `loc`. `fill` gives the text of a placeholder, or
    /// says why it has none. Of alternatives in `$(a$|b$)`, the first is taken.
    pub fn expand(
        &self,
        loc: Loc,
        mut fill: impl FnMut(Placeholder) -> Result<String, String>,
    ) -> Result<Expansion> {
        let mut out = Expansion { start: loc, ..Expansion::default() };
        let operands = self.constraints.len() - self.groups()[2].len();
        let (mut at, mut alternative) = (0, None);
        while let Some((byte, length)) = unescape_one(&self.template[at..]) {
            let (start, rest) = (at, &self.template[at + length..]);
            let fail = |cause| Error::invalid(after(loc, start), cause);
            let (text, skipped) = match (byte, rest.first()) {
                (b'$', Some(b'$')) => (vec![byte], 1),
                (b'$', Some(b'|')) if alternative.is_none() => (vec![b'|'], 1),
                (b'$', Some(&mark @ (b'(' | b'|' | b')'))) => {
                    alternative = (mark != b')').then_some(mark);
                    (Vec::new(), 1)
                }
                (b'$', _) => match placeholder(rest) {
                    Some((Placeholder::Operand(number, _), _)) if number >= operands => {
                        if number < self.constraints.len() {
                            let cause = "a clobber cannot be named by its number";
                            return Err(Error::unsupported(after(loc, start), cause));
                        }
                        return Err(fail(format!("the statement has no operand ${number}")));
                    }
                    Some((found, length)) => (fill(found).map_err(fail)?.into_bytes(), length),
                    None => return Err(fail("expected an operand's number after `$`".into())),
                },
                _ => (vec![byte], 0),
            };
            at += length + skipped;
            if alternative != Some(b'|') {
                out.text.extend(text);
                out.offsets.resize(out.text.len(), start as u32);
            }
        }
        out.offsets.push(at as u32);
        Ok(out)
    }
}
