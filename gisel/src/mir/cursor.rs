//! A position in MIR text, and the tokens that the parsers share. A line is the unit of syntax, so
//! only [`Cursor::end_line`] and [`Cursor::skip_blank_lines`] pass the end of one.

use super::text::FLOATS;
use crate::ir::{Align, Dialect, Type};
use crate::{Error, Loc, Result};
use std::borrow::Cow;

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a str,
    at: usize,
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'-')
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a str) -> Cursor<'a> {
        Cursor { text, at: text.len() - text.trim_start_matches('\u{feff}').len() }
    }

    /// A cursor on the text from here up to `end`.
    pub fn until(self, end: Cursor) -> Cursor<'a> {
        Cursor { text: &self.text[..end.at], at: self.at }
    }

    pub fn rest(&self) -> &'a str {
        &self.text[self.at..]
    }

    fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'a str {
        let rest = self.rest();
        let length = rest.bytes().take_while(|&byte| accept(byte)).count();
        self.at += length;
        &rest[..length]
    }

    /// The first byte of the next token.
    pub fn peek(&mut self) -> Option<u8> {
        self.take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r'));
        self.text.as_bytes().get(self.at).copied()
    }

    /// Where the next token is.
    pub fn loc(&mut self) -> Loc {
        self.peek();
        Loc::at(self.at)
    }

    pub fn expected<T>(&mut self, what: &str) -> Result<T> {
        Err(Error::invalid(self.loc(), format!("expected {what}")))
    }

    pub fn at_line_end(&mut self) -> bool {
        matches!(self.peek(), None | Some(b'\n' | b';' | b'#'))
    }

    /// Goes to the start of the next line.
    pub fn skip_line(&mut self) {
        self.at += self.rest().find('\n').map_or(self.rest().len(), |end| end + 1);
    }

    pub fn end_line(&mut self) -> Result<()> {
        if !self.at_line_end() {
            return self.expected("the end of the line");
        }
        self.skip_line();
        Ok(())
    }

    /// Goes to the start of the next line that says something, and tells whether there is one.
    pub fn skip_blank_lines(&mut self) -> bool {
        while !self.rest().is_empty() {
            if !self.clone().at_line_end() {
                return true;
            }
            self.skip_line();
        }
        false
    }

    /// At the start of a line: takes the indented lines from here on.
    pub fn indented_lines(&mut self) -> Cursor<'a> {
        let start = *self;
        while self.skip_blank_lines() && self.rest().starts_with([' ', '\t']) {
            self.skip_line();
        }
        start.until(*self)
    }

    /// Takes `symbol` if it is next, whatever follows it.
    pub fn eat(&mut self, symbol: &str) -> bool {
        self.peek();
        self.eat_adjacent(symbol)
    }

    pub fn eat_adjacent(&mut self, symbol: &str) -> bool {
        let found = self.rest().starts_with(symbol);
        self.at += if found { symbol.len() } else { 0 };
        found
    }

    /// Takes each of the space-separated `symbols`.
    pub fn expect(&mut self, symbols: &str) -> Result<()> {
        match symbols.split(' ').find(|symbol| !self.eat(symbol)) {
            Some(missing) => self.expected(&format!("`{missing}`")),
            None => Ok(()),
        }
    }

    /// Takes a word, which may be empty.
    pub fn word(&mut self) -> &'a str {
        self.peek();
        self.take_while(is_word_byte)
    }

    /// Takes letters, digits and underscores.
    pub fn identifier(&mut self) -> &'a str {
        self.take_while(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
    }

    /// Takes the next word if `meaning` knows it.
    pub fn try_word<T>(&mut self, meaning: impl FnOnce(&'a str) -> Option<T>) -> Option<T> {
        let mut after = *self;
        let found = meaning(after.word())?;
        *self = after;
        Some(found)
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.try_word(|found| (found == word).then_some(())).is_some()
    }

    /// Takes the next word if a row of `table` has it.
    pub fn try_keyword<T: Copy>(&mut self, table: &[(T, &str)]) -> Option<T> {
        self.try_word(|word| table.iter().find(|row| row.1 == word).map(|row| row.0))
    }

    /// Takes a word that `meaning` must know.
    pub fn known_word<T>(
        &mut self,
        what: &str,
        meaning: impl FnOnce(&'a str) -> Option<T>,
    ) -> Result<T> {
        self.try_word(meaning).map_or_else(|| self.expected(what), Ok)
    }

    /// Takes a decimal or hexadecimal integer that `T` can hold.
    pub fn number<T: TryFrom<i128>>(&mut self) -> Result<T> {
        let loc = self.loc();
        let sign = if self.eat("-") { -1 } else { 1 };
        let radix = if self.eat_adjacent("0x") { 16 } else { 10 };
        let digits = self.take_while(|byte| char::from(byte).is_digit(radix));
        if digits.is_empty() {
            return Err(Error::invalid(loc, "expected a number"));
        }
        let number = i128::from_str_radix(digits, radix).ok();
        let number = number.and_then(|number| T::try_from(sign * number).ok());
        number.ok_or_else(|| Error::invalid(loc, "the number is out of range"))
    }

    pub fn align(&mut self) -> Result<Align> {
        let loc = self.loc();
        Align::new(self.number()?)
            .ok_or_else(|| Error::invalid(loc, "an alignment is a power of two up to 2^32"))
    }

    /// Takes a quoted string, and returns it with its escapes.
    pub fn quoted(&mut self) -> Result<&'a str> {
        self.expect("\"")?;
        let inside = self.take_while(|byte| byte != b'"' && byte != b'\n');
        self.expect("\"")?;
        Ok(inside)
    }

    /// Takes a string of LLVM IR.
    pub fn bytes(&mut self) -> Result<Vec<u8>> {
        let loc = self.loc();
        let mut pieces = self.quoted()?.split('\\');
        let mut bytes = Vec::from(pieces.next().unwrap_or_default());
        for piece in pieces {
            let (byte, rest) = split_hex(piece, 2)
                .ok_or_else(|| Error::invalid(loc, "expected two hexadecimal digits after `\\`"))?;
            bytes.push(byte as u8);
            bytes.extend_from_slice(rest.as_bytes());
        }
        Ok(bytes)
    }

    pub fn string(&mut self) -> Result<String> {
        let loc = self.loc();
        String::from_utf8(self.bytes()?).map_err(|_| Error::invalid(loc, "the text is not UTF-8"))
    }

    /// Takes a name of LLVM IR, after its `@` or `%`.
    pub fn name(&mut self) -> Result<Cow<'a, str>> {
        if self.peek() == Some(b'"') {
            return self.string().map(Cow::Owned);
        }
        self.known_word("a name", |word| (!word.is_empty()).then_some(Cow::Borrowed(word)))
    }

    /// Takes a name that is a YAML scalar.
    pub fn yaml_name(&mut self) -> Result<Cow<'a, str>> {
        if self.peek() != Some(b'"') {
            return self.name();
        }
        let loc = self.loc();
        let mut pieces = self.quoted()?.split('\\');
        let mut name = String::from(pieces.next().unwrap_or_default());
        for piece in pieces {
            let escape = piece.strip_prefix('U').and_then(|digits| split_hex(digits, 8));
            let (character, rest) = escape
                .and_then(|(code, rest)| Some((char::from_u32(code)?, rest)))
                .ok_or_else(|| Error::invalid(loc, "expected an escape such as `\\U00000022`"))?;
            name.push(character);
            name.push_str(rest);
        }
        Ok(Cow::Owned(name))
    }

    /// Takes the number of an address space, and returns the type of its pointers.
    pub fn address_space(&mut self, dialect: &Dialect) -> Result<Type> {
        let loc = self.loc();
        let space = self.number()?;
        let missing = || Error::unsupported(loc, format!("there is no address space {space}"));
        dialect.pointer(space).ok_or_else(missing)
    }

    /// Takes `addrspace(N)` if it is next, and returns the type of that space's pointers.
    pub fn ir_address_space(&mut self, dialect: &Dialect) -> Result<Type> {
        if !self.eat_word("addrspace") {
            return dialect.pointer(0).map_or_else(|| self.expected("an address space"), Ok);
        }
        self.expect("(")?;
        let pointer = self.address_space(dialect)?;
        self.expect(")")?;
        Ok(pointer)
    }

    /// Takes a type, as MIR or as LLVM IR writes it.
    pub fn ty(&mut self, dialect: &Dialect) -> Result<Type> {
        let loc = self.loc();
        if !self.eat("<") {
            return self.scalar_type(dialect);
        }
        let lanes = self.number()?;
        self.expect("x")?;
        let element = self.scalar_type(dialect)?;
        self.expect(">")?;
        element.vector(lanes).ok_or_else(|| Error::limit(loc, "a vector has 1 to 1024 elements"))
    }

    fn scalar_type(&mut self, dialect: &Dialect) -> Result<Type> {
        if self.eat_word("ptr") {
            return self.ir_address_space(dialect);
        }
        self.known_word("a type", |word| {
            if let Some(bits) = word.strip_prefix(['i', 's']) {
                Type::integer(bits.parse().ok()?)
            } else if let Some(space) = word.strip_prefix('p') {
                dialect.pointer(space.parse().ok()?)
            } else {
                FLOATS.iter().find(|float| word == float.1 || word == float.2).map(|float| float.0)
            }
        })
    }

    /// Takes one or more items with commas between them.
    pub fn list(&mut self, mut item: impl FnMut(&mut Self) -> Result<()>) -> Result<()> {
        item(self)?;
        while self.eat(",") {
            item(self)?;
        }
        Ok(())
    }
}

fn split_hex(text: &str, digits: usize) -> Option<(u32, &str)> {
    let (number, rest) = text.split_at_checked(digits)?;
    Some((u32::from_str_radix(number, 16).ok()?, rest))
}
