//! The tokens of assembly.

use super::{AssembleError, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Name,
    /// Anything that starts as a number does, such as `0x1f`, `1e-3`, the label `1b` or `2D`.
    Number,
    /// `'a'` or `"a"`, with the quotes.
    Quoted,
    Punctuation,
    /// The end of a statement.
    End,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Token<'a> {
    pub kind: Kind,
    pub text: &'a str,
    pub offset: usize,
}

impl Token<'_> {
    pub fn invalid<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(AssembleError::invalid(self.offset, message))
    }

    pub fn unsupported<T>(&self, message: impl Into<String>) -> Result<T> {
        Err(AssembleError::unsupported(self.offset, message))
    }
}

const PAIRS: [&[u8]; 10] = [b"::", b"<<", b">>", b"<=", b">=", b"==", b"!=", b"<>", b"&&", b"||"];

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'@')
}

fn count(text: &[u8], accepts: impl Fn(u8) -> bool) -> usize {
    text.iter().take_while(|&&byte| accepts(byte)).count()
}

fn number_length(text: &[u8]) -> usize {
    let length = count(text, is_name_byte);
    let is_decimal = text[..length - 1].iter().all(|it| matches!(it, b'0'..=b'9' | b'.'));
    match text[length - 1..] {
        [b'e' | b'E', b'+' | b'-', ref exponent @ ..] if is_decimal => {
            length + 1 + count(exponent, is_name_byte)
        }
        _ => length,
    }
}

/// The tokens of a whole text, without its comments. The last is an [`Kind::End`].
pub(super) fn tokens(text: &[u8]) -> Result<Vec<Token<'_>>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut offset = 0;
    while offset < text.len() {
        let rest = &text[offset..];
        let starts_line = tokens.last().is_none_or(|last| last.kind == Kind::End);
        let line = || count(rest, |byte| byte != b'\n');
        let fail = |message| AssembleError::invalid(offset, message);
        let (kind, length) = match *rest {
            [b'\n', ..] => (Some(Kind::End).filter(|_| !starts_line), 1),
            [b' ' | b'\t' | b'\r', ..] => (None, 1),
            [b';', ..] | [b'/', b'/', ..] => (None, line()),
            [b'#', ..] if starts_line => (None, line()),
            [b'/', b'*', ref inside @ ..] => {
                let end = inside.windows(2).position(|it| it == b"*/");
                (None, end.ok_or_else(|| fail("the comment has no end"))? + 4)
            }
            [b'0'..=b'9', ..] | [b'.', b'0'..=b'9', ..] => {
                (Some(Kind::Number), number_length(rest))
            }
            [byte, ..] if is_name_byte(byte) => (Some(Kind::Name), count(rest, is_name_byte)),
            [quote @ (b'"' | b'\''), ref inside @ ..] => {
                let length = count(inside, |byte| byte != quote && byte != b'\n');
                if inside.get(length) != Some(&quote) {
                    return Err(fail("the quotation has no end"));
                }
                (Some(Kind::Quoted), length + 2)
            }
            _ if PAIRS.iter().any(|pair| rest.starts_with(pair)) => (Some(Kind::Punctuation), 2),
            _ => (Some(Kind::Punctuation), 1),
        };
        if let Some(kind) = kind {
            let text = str::from_utf8(&rest[..length]).map_err(|_| fail("expected ASCII text"))?;
            tokens.push(Token { kind, text, offset });
        }
        offset += length;
    }
    tokens.push(Token { kind: Kind::End, text: "", offset });
    Ok(tokens)
}

/// A position among tokens. Only [`Cursor::skip_statement`] passes the end of a statement.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    tokens: &'a [Token<'a>],
    at: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(tokens: &'a [Token<'a>]) -> Self {
        Self { tokens, at: 0 }
    }

    pub fn is_finished(&self) -> bool {
        self.at + 1 >= self.tokens.len()
    }

    pub fn peek(&self) -> Token<'a> {
        self.tokens[self.at]
    }

    pub fn peek_second(&self) -> Token<'a> {
        let mut ahead = *self;
        ahead.take();
        ahead.peek()
    }

    pub fn take(&mut self) -> Token<'a> {
        let token = self.peek();
        if token.kind != Kind::End {
            self.at += 1;
        }
        token
    }

    pub fn at_end(&self) -> bool {
        self.peek().kind == Kind::End
    }

    /// Goes to the start of the next statement, and says how many tokens that passed.
    pub fn skip_statement(&mut self) -> usize {
        let start = self.at;
        while self.take().kind != Kind::End {}
        self.at = (self.at + 1).min(self.tokens.len() - 1);
        self.at - start
    }

    pub fn eat(&mut self, text: &str) -> bool {
        let found = self.peek().text == text;
        if found {
            self.take();
        }
        found
    }

    pub fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) { Ok(()) } else { self.expected(&format!("`{text}`")) }
    }

    pub fn expected<T>(&self, what: &str) -> Result<T> {
        self.peek().invalid(format!("expected {what}"))
    }

    /// Takes `name(` if that is next.
    pub fn eat_call(&mut self, name: &str) -> bool {
        self.peek_second().text == "(" && self.eat(name) && self.eat("(")
    }

    /// Takes a label and its colon, if one is next.
    pub fn label(&mut self) -> Option<Token<'a>> {
        let label = self.peek();
        (matches!(label.kind, Kind::Name | Kind::Number) && self.peek_second().text == ":").then(
            || {
                self.at += 2;
                label
            },
        )
    }
}
