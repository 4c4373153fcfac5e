//! A position in the text. It always rests on the first byte of a token, or at the end.

use crate::names::Name;
use gisel::{Error, Loc, Result};

const WORD: u8 = 1;
const SPACE: u8 = 2;
/// Bytes that matter while a bracketed group is skipped.
const STRUCTURE: u8 = 4;
/// Bytes that may start a comment.
const COMMENT: u8 = 8;

static CLASSES: [u8; 256] = {
    let mut classes = [0; 256];
    let mut byte = 0;
    while byte < 256 {
        classes[byte] = match byte as u8 {
            b'a'..=b'z' | b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'.' | b'$' | b'-' => WORD,
            b' ' | b'\t' | b'\n' | b'\r' | 0x0B | 0x0C => SPACE,
            b'(' | b')' | b'[' | b']' | b'{' | b'}' | b'"' => STRUCTURE,
            b';' | b'/' => STRUCTURE | COMMENT,
            _ => 0,
        };
        byte += 1;
    }
    classes
};

#[inline]
fn is(byte: u8, class: u8) -> bool {
    CLASSES[usize::from(byte)] & class != 0
}

#[inline(always)]
fn starts_token(text: &[u8]) -> bool {
    text.first().is_some_and(|&byte| !is(byte, SPACE | COMMENT))
}

/// Whether a word that comes just before `text` has ended.
#[inline(always)]
pub fn ends_word(text: &[u8]) -> bool {
    text.first().is_none_or(|&byte| !is(byte, WORD))
}

/// How many of the first bytes are of this class.
#[inline]
fn run_length(text: &[u8], class: u8) -> usize {
    position(text, |byte| !is(byte, class)).unwrap_or(text.len())
}

#[inline]
fn position(text: &[u8], is_wanted: impl Fn(u8) -> bool) -> Option<usize> {
    let find = |bytes: &[u8]| bytes.iter().position(|&byte| is_wanted(byte));
    let mut rest = text;
    // Of a fixed length, so that it unrolls with no checks of bounds.
    while let Some((chunk, after)) = rest.split_first_chunk::<8>() {
        if let Some(len) = find(chunk) {
            return Some(text.len() - rest.len() + len);
        }
        rest = after;
    }
    find(rest).map(|len| text.len() - rest.len() + len)
}

#[derive(Clone, Copy)]
pub struct Cursor<'a> {
    text: &'a [u8],
    /// The text from here on.
    rest: &'a [u8],
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8]) -> Cursor<'a> {
        let mut cursor = Cursor { text, rest: text };
        cursor.advance(if text.starts_with("\u{feff}".as_bytes()) { 3 } else { 0 });
        cursor
    }

    /// A cursor at a position that this one has had.
    pub fn at(self, pos: usize) -> Cursor<'a> {
        Cursor { rest: &self.text[pos..], ..self }
    }

    #[inline]
    pub fn pos(&self) -> usize {
        self.text.len() - self.rest.len()
    }

    #[inline]
    pub fn loc(&self) -> Loc {
        Loc::at(self.pos())
    }

    #[inline]
    pub fn text_len(&self) -> usize {
        self.text.len()
    }

    pub fn at_end(&self) -> bool {
        self.rest.is_empty()
    }

    #[inline]
    pub fn rest(&self) -> &'a [u8] {
        self.rest
    }

    /// The text from `start` to here.
    pub fn since(&self, start: usize) -> &'a [u8] {
        &self.text[start..self.pos()]
    }

    /// The byte so far ahead, or zero past the end.
    #[inline]
    fn byte(&self, skip: usize) -> u8 {
        self.rest.get(skip).copied().unwrap_or(0)
    }

    /// The next byte, or zero at the end.
    #[inline]
    pub fn peek(&self) -> u8 {
        self.byte(0)
    }

    #[inline]
    fn skip(&mut self, len: usize) {
        self.rest = &self.rest[len..];
    }

    /// Moves past a token of `len` bytes and the space after it.
    #[inline(always)]
    pub fn advance(&mut self, len: usize) {
        // Nearly every token is followed by one space or none.
        match self.rest.get(len..) {
            Some([b' ', rest @ ..]) if starts_token(rest) => self.rest = rest,
            Some(rest) if starts_token(rest) => self.rest = rest,
            _ => self.skip_space(len),
        }
    }

    #[inline(never)]
    fn skip_space(&mut self, skip: usize) {
        let mut rest = self.rest.get(skip..).unwrap_or_default();
        if let Some(indented) = rest.strip_prefix(b"\n  ").filter(|it| starts_token(it)) {
            self.rest = indented;
            return;
        }
        while let Some(after) = rest.strip_prefix(b"        ") {
            rest = after;
        }
        self.rest = &rest[run_length(rest, SPACE)..];
        if is(self.peek(), COMMENT) {
            self.skip_comments();
        }
    }

    /// The next `N` bytes, unless the text ends sooner.
    #[inline(always)]
    pub fn window<const N: usize>(&self) -> Option<&'a [u8; N]> {
        self.rest.first_chunk()
    }

    /// Takes tokens that are spelt exactly so and end in punctuation.
    #[inline(always)]
    pub fn eat_exactly(&mut self, spelling: &str) -> bool {
        let found = self.rest.starts_with(spelling.as_bytes());
        if found {
            self.advance(spelling.len());
        }
        found
    }

    #[inline(never)]
    fn skip_comments(&mut self) {
        loop {
            let rest = self.rest;
            self.skip(match rest {
                [b';', ..] => memchr::memchr2(b'\n', b'\r', rest).unwrap_or(rest.len()),
                [b'/', b'*', inside @ ..] => match memchr::memmem::find(inside, b"*/") {
                    Some(len) => len + 4,
                    None => return,
                },
                [byte, ..] if is(*byte, SPACE) => run_length(rest, SPACE),
                _ => return,
            });
        }
    }

    #[inline]
    pub fn eat(&mut self, byte: u8) -> bool {
        let found = self.rest.first() == Some(&byte);
        if found {
            self.advance(1);
        }
        found
    }

    #[inline]
    pub fn expect(&mut self, byte: u8) -> Result<()> {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_byte(byte)) }
    }

    /// Takes a comma, and says whether an operand follows it rather than a metadata attachment.
    #[inline]
    pub fn eat_operand_comma(&mut self) -> bool {
        self.eat(b',') && self.peek() != b'!'
    }

    /// Steps through a list whose opening bracket has been taken; `first` is true before any item.
    #[inline(always)]
    pub fn next_item(&mut self, close: u8, first: bool) -> Result<bool> {
        if self.eat(close) {
            return Ok(false);
        }
        if first || self.eat(b',') {
            return Ok(true);
        }
        Err(self.expected_item_end(close))
    }

    #[inline(never)]
    fn word_at(&self, skip: usize) -> &'a [u8] {
        let rest = self.rest.get(skip..).unwrap_or_default();
        &rest[..run_length(rest, WORD)]
    }

    /// The keyword, label or number that starts here; empty if there is none.
    #[inline]
    pub fn peek_word(&self) -> &'a [u8] {
        self.word_at(0)
    }

    #[inline]
    pub fn word(&mut self) -> &'a [u8] {
        let word = self.peek_word();
        self.advance(word.len());
        word
    }

    #[inline(always)]
    pub fn eat_word(&mut self, word: &str) -> bool {
        let found = matches!(self.rest.split_at_checked(word.len()), Some((spelling, after)) if spelling == word.as_bytes() && ends_word(after));
        if found {
            self.advance(word.len());
        }
        found
    }

    #[inline(always)]
    pub fn expect_word(&mut self, word: &str) -> Result<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected_word(word)) }
    }

    /// Takes a word that `lookup` knows.
    #[inline]
    pub fn keyword<T>(&mut self, what: &str, lookup: impl FnOnce(&[u8]) -> Option<T>) -> Result<T> {
        let word = self.peek_word();
        let value = lookup(word).ok_or_else(|| self.expected(what))?;
        self.advance(word.len());
        Ok(value)
    }

    /// The value and length of a word `skip` bytes ahead, if it is at most 19 digits.
    #[inline(always)]
    pub fn digits_at(&self, skip: usize) -> Option<(u64, usize)> {
        // Of a fixed length, so that it unrolls with no checks of bounds.
        if let Some(bytes) = self.rest.get(skip..skip + 6) {
            let mut value = 0;
            for (len, &byte) in bytes.iter().enumerate() {
                if !byte.is_ascii_digit() {
                    return (len > 0 && !is(byte, WORD)).then_some((value, len));
                }
                value = value * 10 + u64::from(byte - b'0');
            }
        }
        self.many_digits_at(skip)
    }

    #[inline(never)]
    fn many_digits_at(&self, skip: usize) -> Option<(u64, usize)> {
        let (mut pos, mut value) = (skip, 0u64);
        while let digit @ b'0'..=b'9' = self.byte(pos) {
            value = value.wrapping_mul(10).wrapping_add(u64::from(digit - b'0'));
            pos += 1;
        }
        let len = pos - skip;
        ((1..=19).contains(&len) && !is(self.byte(pos), WORD)).then_some((value, len))
    }

    #[inline]
    pub fn number(&mut self) -> Result<u64> {
        self.number_after(0)
    }

    /// A number after a sigil of `skip` bytes.
    #[inline]
    pub fn number_after(&mut self, skip: usize) -> Result<u64> {
        let (value, len) = self.digits_at(skip).ok_or_else(|| self.expected("a number"))?;
        self.advance(skip + len);
        Ok(value)
    }

    /// `(number)`.
    pub fn parenthesized_number(&mut self) -> Result<u64> {
        self.expect(b'(')?;
        let value = self.number()?;
        self.expect(b')')?;
        Ok(value)
    }

    /// What is between a pair of quotes, with its escapes still in it.
    pub fn string(&mut self) -> Result<&'a [u8]> {
        let [b'"', rest @ ..] = self.rest() else { return Err(self.expected("a string")) };
        let len = memchr::memchr(b'"', rest)
            .ok_or_else(|| Error::invalid(self.loc(), "the input ends inside this string"))?;
        self.advance(len + 2);
        Ok(&rest[..len])
    }

    /// The name after a sigil of `skip` bytes.
    #[inline(always)]
    pub fn name_after(&mut self, skip: usize) -> Result<Name<'a>> {
        if let Some((number, len)) = self.digits_at(skip) {
            self.advance(skip + len);
            return Ok(Name::Number(number));
        }
        self.spelt_name_after(skip)
    }

    fn spelt_name_after(&mut self, skip: usize) -> Result<Name<'a>> {
        let word = self.word_at(skip);
        if !word.is_empty() {
            self.advance(skip + word.len());
            return Ok(Name::Bare(word));
        }
        if self.byte(skip) != b'"' {
            return Err(self.expected("a name"));
        }
        self.skip(skip);
        self.string().map(Name::Quoted)
    }

    /// Whether a block's label starts here.
    pub fn at_label(mut self) -> bool {
        self.name_after(0).is_ok() && self.peek() == b':'
    }

    /// Skips from an opening bracket to just past its partner.
    pub fn skip_group(&mut self) -> Result<()> {
        if !matches!(self.peek(), b'(' | b'[' | b'{') {
            return Err(self.expected("an opening bracket"));
        }
        let start = self.loc();
        let mut depth = 0usize;
        while let Some(plain) = position(self.rest, |byte| is(byte, STRUCTURE)) {
            self.skip(plain);
            match self.peek() {
                b'"' => drop(self.string()?),
                b';' | b'/' => self.skip_token()?,
                b'(' | b'[' | b'{' => {
                    depth += 1;
                    self.skip(1);
                }
                _ if depth == 1 => {
                    self.advance(1);
                    return Ok(());
                }
                _ => {
                    depth -= 1;
                    self.skip(1);
                }
            }
        }
        Err(Error::invalid(start, "the input ends before this bracket is closed"))
    }

    /// Skips a word, a string, a comment or one other byte.
    pub fn skip_token(&mut self) -> Result<()> {
        match self.rest() {
            [] => return Err(self.expected("more")),
            [b'"', ..] => drop(self.string()?),
            [b';', ..] | [b'/', b'*', ..] => {
                let start = self.pos();
                self.skip_comments();
                if self.pos() == start {
                    return Err(Error::invalid(self.loc(), "the input ends inside this comment"));
                }
            }
            _ => self.advance(self.peek_word().len().max(1)),
        }
        Ok(())
    }

    /// The token here, shortened and fit to print.
    pub fn token(&self) -> String {
        let rest = self.rest();
        let sigil = usize::from(matches!(self.peek(), b'%' | b'@' | b'!' | b'#'));
        let len = match rest.get(sigil..).unwrap_or_default() {
            [b'"', inside @ ..] => memchr::memchr(b'"', inside).map_or(1, |len| len + 2),
            [0x80..=0xFF, ..] => {
                rest.iter().skip(sigil).take(60).take_while(|b| !b.is_ascii()).count()
            }
            _ => self.word_at(sigil).len(),
        };
        printable(&rest[..(sigil + len).max(1).min(rest.len())])
    }

    #[cold]
    pub fn expected(&self, what: &str) -> Error {
        let sigil = usize::from(matches!(self.peek(), b'%' | b'@'));
        let next = self.rest().get(sigil..).and_then(|rest| rest.utf8_chunks().next());
        let next = next.and_then(|chunk| chunk.valid().chars().next());
        let found = if self.at_end() {
            "the input ends".into()
        } else if let Some(code) = next.filter(|it| !it.is_ascii()).map(u32::from) {
            format!("found `{}`: U+{code:04X} is not ASCII, and needs quotes", self.token())
        } else {
            format!("found `{}`", self.token())
        };
        // An error at the very end points at the last line that has anything on it.
        let pos = if self.at_end() { self.text.trim_ascii_end().len() } else { self.pos() };
        Error::invalid(Loc::at(pos), format!("expected {what}, but {found}"))
    }

    #[cold]
    fn expected_byte(&self, byte: u8) -> Error {
        self.expected(&format!("`{}`", char::from(byte)))
    }

    #[cold]
    fn expected_item_end(&self, close: u8) -> Error {
        self.expected(&format!("`,` or `{}`", char::from(close)))
    }

    #[cold]
    fn expected_word(&self, word: &str) -> Error {
        self.expected(&format!("`{word}`"))
    }

    /// The token that starts at `loc`.
    pub fn token_at(&self, loc: Loc) -> String {
        self.at(loc.offset().unwrap_or(self.pos())).token()
    }
}

/// Input text for a message: of bounded length, and with no control characters.
pub fn printable(bytes: &[u8]) -> String {
    const LONGEST: usize = 100;
    let mut text = String::new();
    for char in String::from_utf8_lossy(&bytes[..bytes.len().min(LONGEST)]).chars() {
        if char.is_control() { text.extend(char.escape_default()) } else { text.push(char) }
    }
    if bytes.len() > LONGEST {
        text.push_str("...");
    }
    text
}
