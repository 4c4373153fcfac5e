//! One instruction as it is written: its operands, and then its modifiers by name.

use std::ops::RangeInclusive;

use super::constants::Number;
use super::expression::{Symbols, integer, within};
use super::formats::format;
use super::lexer::{Cursor, Kind, Token};
use super::mnemonics::{Suffix, look_up, row_to_lds};
use super::registers::joined;
use super::symbolic::Symbolic;
use super::{AssembleError, Result};
use crate::*;

/// No instruction has more operands, modifiers, or items in a list.
const MOST_ITEMS: usize = 32;
/// LLVM takes these modifiers and registers, and the instruction table has no place for them.
const UNSUPPORTED: [&str; 10] =
    ["lds", "tfe", "lwe", "a16", "d16", "r128", "tba", "tma", "pops_", "inst_offset"];

#[derive(Clone, Debug)]
pub(super) enum Value {
    Register(Operand),
    /// `[v4, v9]`.
    Registers(Vec<Operand>),
    Number(Number),
    /// `lit(1)`, which is never an inline constant.
    Literal(Number),
    Off,
    /// The name is the argument's token.
    Label,
}

/// An operand.
#[derive(Clone, Debug)]
pub(super) struct Argument<'a> {
    pub token: Token<'a>,
    pub value: Value,
    pub neg: bool,
    pub abs: bool,
    pub sext: bool,
    /// Whether `.h` follows the register, if that or `.l` does.
    pub half: Option<bool>,
}

impl Argument<'_> {
    pub fn register(&self) -> Option<Operand> {
        match &self.value {
            Value::Register(register) => Some(*register),
            Value::Registers(list) => joined(list),
            _ => None,
        }
    }
}

#[derive(Clone, Debug)]
enum Setting<'a> {
    /// The name stands alone.
    Flag,
    Int(i64),
    Word(&'a str),
    List(Vec<i64>),
}

/// A modifier after the operands, such as `glc` or `offset:16`.
#[derive(Clone, Debug)]
struct Field<'a> {
    name: Token<'a>,
    setting: Setting<'a>,
}

/// The modifiers that have yet to be given a meaning. Each method takes one, if it is there.
#[derive(Default)]
pub(super) struct Fields<'a>(Vec<Field<'a>>);

impl<'a> Fields<'a> {
    pub fn has(&self, name: &str) -> bool {
        self.0.iter().any(|it| it.name.text == name)
    }

    fn take(&mut self, name: &str) -> Option<Field<'a>> {
        Some(self.0.remove(self.0.iter().position(|it| it.name.text == name)?))
    }

    /// `noglc` says that `glc` is not set.
    pub fn flag(&mut self, name: &str) -> Result<bool> {
        self.0.retain(|it| it.name.text.strip_prefix("no") != Some(name));
        match self.take(name) {
            None => Ok(false),
            Some(Field { setting: Setting::Flag, .. }) => Ok(true),
            Some(field) => field.name.invalid(format!("`{name}` takes no value")),
        }
    }

    pub fn int(&mut self, name: &str, range: RangeInclusive<i64>) -> Result<Option<i64>> {
        let value = |field: Field| match field.setting {
            Setting::Int(value) => within(field.name, value, range),
            _ => field.name.invalid(format!("`{name}` takes an integer")),
        };
        self.take(name).map(value).transpose()
    }

    pub fn byte(&mut self, name: &str, most: u8) -> Result<Option<u8>> {
        Ok(self.int(name, 0..=most.into())?.map(|value| value as u8))
    }

    /// A modifier whose value is a word that `meaning` knows.
    pub fn word<T>(
        &mut self,
        name: &str,
        meaning: impl FnOnce(&str) -> Option<T>,
    ) -> Result<Option<T>> {
        let value = |field: Field| match field.setting {
            Setting::Word(word) if let Some(value) = meaning(word) => Ok(value),
            _ => field.name.invalid(format!("`{name}` cannot have this value here")),
        };
        self.take(name).map(value).transpose()
    }

    /// A list of `lengths` items of `width` bits each, with the first as the lowest.
    pub fn list(
        &mut self,
        name: &str,
        lengths: RangeInclusive<usize>,
        width: u32,
    ) -> Result<Option<u32>> {
        let value = |field: Field| match &field.setting {
            Setting::List(items) if lengths.contains(&items.len()) => {
                items.iter().try_rfold(0, |bits, &item| {
                    Ok(bits << width | within(field.name, item, 0..=(1 << width) - 1)? as u32)
                })
            }
            _ => field.name.invalid(format!("`{name}` takes a list of {} values", lengths.end())),
        };
        self.take(name).map(value).transpose()
    }

    /// Fails at any that is left.
    pub fn finish(&self) -> Result<()> {
        let Some(Field { name, .. }) = self.0.first() else { return Ok(()) };
        match UNSUPPORTED.iter().any(|it| name.text.trim_start_matches("src_").starts_with(it)) {
            true => name.unsupported(format!("`{}` is not supported", name.text)),
            false => name.invalid(format!("`{}` is no modifier of this instruction", name.text)),
        }
    }
}

pub(super) struct Statement<'a> {
    pub processor: &'a Processor,
    pub wave: WaveSize,
    pub mnemonic: Token<'a>,
    pub suffix: Suffix,
    pub info: &'static OpcodeInfo,
    pub edition: &'static Edition,
    pub arguments: Vec<Argument<'a>>,
    pub fields: Fields<'a>,
}

impl<'a> Statement<'a> {
    /// Takes an instruction, or one half of a VOPD pair.
    pub fn parse(
        cursor: &mut Cursor<'a>,
        (processor, wave): (&'a Processor, WaveSize),
        symbols: &Symbols<'a>,
    ) -> Result<Self> {
        let mnemonic = cursor.take();
        if mnemonic.kind != Kind::Name {
            return mnemonic.invalid("expected an instruction");
        }
        let found = look_up(processor, mnemonic.text)
            .and_then(|(it, suffix)| Some((it.info(), it.info().edition(processor)?, suffix)));
        let Some((info, edition, suffix)) = found else {
            let (name, processor) = (mnemonic.text, processor.name);
            return mnemonic
                .unsupported(format!("`{name}` is not a known instruction of {processor}"));
        };
        let (arguments, fields) = Default::default();
        let mut this = Self { processor, wave, mnemonic, suffix, info, edition, arguments, fields };
        while !cursor.at_end() && cursor.peek().text != "::" {
            if this.arguments.len().max(this.fields.0.len()) == MOST_ITEMS {
                return cursor.expected("the end of the instruction");
            }
            this.item(&mut Symbolic { cursor, processor, symbols })?;
            cursor.eat(",");
        }
        if this.fields.has("lds")
            && let Some(row) = row_to_lds(processor, edition)
            && this.fields.flag("lds")?
        {
            (this.info, this.edition) = row;
        }
        Ok(this)
    }

    pub fn has(&self, traits: Traits) -> bool {
        self.edition.traits.intersects(traits)
    }

    pub fn wrong_count(&self, expected: usize) -> AssembleError {
        let place = self.arguments.get(expected).map_or(self.mnemonic, |it| it.token);
        let (name, given) = (self.mnemonic.text, self.arguments.len());
        AssembleError::invalid(
            place.offset,
            format!("`{name}` takes {expected} operands, not {given}"),
        )
    }

    fn item(&mut self, reader: &mut Symbolic<'a, '_>) -> Result<()> {
        let (token, next) = (reader.cursor.peek(), reader.cursor.peek_second());
        let is_label = self.info.srcs.iter().any(|slot| slot.kind == SlotKind::Label)
            && !reader.cursor.at_register(self.processor)
            && !reader.symbols.contains_key(token.text)
            && integer(token.text).is_none()
            && matches!(token.kind, Kind::Name | Kind::Number);
        // These two are registers to the ALUs, and modifiers of memory instructions.
        let is_register = reader.cursor.at_register(self.processor)
            && !(token.text == "scc" && self.edition.encoding.is_memory())
            && !(token.text == "a16" && self.edition.encoding.is_image());
        let is_word = token.kind == Kind::Name && !is_register && next.text != "(";
        let plain =
            |value| Argument { token, value, neg: false, abs: false, sext: false, half: None };
        let argument = match reader.immediate(self.info.opcode)? {
            Some(value) => plain(Value::Number(Number::Int(value))),
            None if is_label || token.text == "off" => {
                reader.cursor.take();
                plain(if is_label { Value::Label } else { Value::Off })
            }
            None if is_word && (next.text == ":" || self.is_flag(token, next, reader.symbols)) => {
                return field(reader).map(|field| self.fields.0.push(field));
            }
            None => argument(reader, plain(Value::Off))?,
        };
        if !self.fields.0.is_empty() {
            return token.invalid("an operand cannot follow a modifier");
        }
        self.arguments.push(argument);
        Ok(())
    }

    /// Any other unknown name is taken for a symbol, which gives the more helpful error.
    fn is_flag(&self, token: Token, next: Token, symbols: &Symbols) -> bool {
        !symbols.contains_key(token.text)
            && !token.text.contains(['@', '.'])
            && (next.kind != Kind::Punctuation || next.text == "," && !self.fields.0.is_empty())
            && (!self.arguments.is_empty() || self.edition.encoding.is_memory())
    }
}

fn field<'a>(reader: &mut Symbolic<'a, '_>) -> Result<Field<'a>> {
    let name = reader.cursor.take();
    if !reader.cursor.eat(":") {
        return Ok(Field { name, setting: Setting::Flag });
    }
    let value = reader.cursor.peek();
    let setting = match value.kind {
        _ if reader.cursor.eat_call("swizzle") => Setting::Int(reader.swizzle()?),
        _ if name.text == "format" && reader.cursor.eat("[") => {
            Setting::Int(format(reader.cursor, reader.processor)?)
        }
        _ if reader.cursor.eat("[") => {
            Setting::List(list(reader.cursor, |cursor| cursor.expression(reader.symbols))?)
        }
        Kind::Name | Kind::Number
            if !reader.symbols.contains_key(value.text) && integer(value.text).is_none() =>
        {
            Setting::Word(reader.cursor.take().text)
        }
        _ => Setting::Int(reader.cursor.expression(reader.symbols)?),
    };
    Ok(Field { name, setting })
}

/// Takes the items after a `[`, and the `]`.
fn list<'a, T>(
    cursor: &mut Cursor<'a>,
    mut item: impl FnMut(&mut Cursor<'a>) -> Result<T>,
) -> Result<Vec<T>> {
    let mut items = vec![item(cursor)?];
    while items.len() < MOST_ITEMS && cursor.eat(",") {
        items.push(item(cursor)?);
    }
    cursor.expect("]").map(|()| items)
}

/// Takes an operand inside its modifiers, such as `-|v1|` or `sext(v2)`.
fn argument<'a>(reader: &mut Symbolic<'a, '_>, mut out: Argument<'a>) -> Result<Argument<'a>> {
    let Symbolic { cursor, processor, symbols } = reader;
    let mut ahead = **cursor;
    // Before a number, a minus is its sign.
    if ahead.eat("-") && (ahead.at_register(processor) || matches!(ahead.peek().text, "|" | "abs"))
    {
        (**cursor, out.neg) = (ahead, true);
    }
    let mut is_literal = false;
    let wrappers = [("sext", &mut out.sext), ("neg", &mut out.neg), ("abs", &mut out.abs)];
    let mut closers = Vec::new();
    for (name, flag) in wrappers {
        if !*flag && cursor.eat_call(name) {
            *flag = true;
            closers.push(")");
        }
    }
    if !out.abs && cursor.eat("|") {
        out.abs = true;
        closers.push("|");
    }
    if cursor.eat_call("lit") {
        is_literal = true;
        closers.push(")");
    }
    out.value = if cursor.eat("[") {
        Value::Registers(list(cursor, |cursor| Ok(cursor.register(processor, symbols)?.0))?)
    } else if cursor.at_register(processor) {
        let register;
        (register, out.half) = cursor.register(processor, symbols)?;
        Value::Register(register)
    } else {
        let number = match real(cursor) {
            Some(value) => Number::Real(value),
            None if closers.last() == Some(&"|") => Number::Int(cursor.primary(symbols)?),
            None => Number::Int(cursor.expression(symbols)?),
        };
        if is_literal { Value::Literal(number) } else { Value::Number(number) }
    };
    closers.iter().rev().try_for_each(|closer| cursor.expect(closer))?;
    Ok(out)
}

/// Takes a number with a point or an exponent, if one is next.
fn real(cursor: &mut Cursor) -> Option<f64> {
    let mut ahead = *cursor;
    let sign = if ahead.eat("-") { -1.0 } else { 1.0 };
    let token = ahead.take();
    let is_real = token.kind == Kind::Number && token.text.contains(['.', 'e', 'E']);
    let value: f64 = token.text.parse().ok().filter(|_| is_real)?;
    *cursor = ahead;
    Some(sign * value)
}
