//! The directives that inline assembly has a use for: symbols, conditions, repetition and data.

use super::lexer::{Cursor, Kind, Token};
use super::program::Program;
use super::{MOST_ASSEMBLED, Result};

/// How many tokens may be read in all, so that repetition ends.
const MOST_TOKENS: usize = 64 * MOST_ASSEMBLED;

/// An open `.if` or `.rept`.
enum Block<'a> {
    /// `is_settled` says that no later arm may be taken.
    If { is_taken: bool, is_settled: bool },
    /// `start` is at the end of the `.rept`.
    Repeat { start: Cursor<'a>, left: i64 },
}

#[derive(Default)]
pub(super) struct Nesting<'a> {
    open: Vec<(Token<'a>, Block<'a>)>,
    tokens: usize,
}

impl Nesting<'_> {
    pub fn is_skipping(&self) -> bool {
        matches!(
            self.open.last(),
            Some((_, Block::If { is_taken: false, .. } | Block::Repeat { left: 0, .. }))
        )
    }

    pub fn charge(&mut self, place: Token, tokens: usize) -> Result<()> {
        self.tokens += tokens;
        if self.tokens > MOST_TOKENS {
            return place.unsupported(format!("the text stands for over {MOST_TOKENS} tokens"));
        }
        Ok(())
    }

    pub fn finish(&self) -> Result<()> {
        self.open
            .last()
            .map_or(Ok(()), |(it, _)| it.invalid(format!("the `{}` has no end", it.text)))
    }
}

impl<'a> Program<'a> {
    /// In text that is left out, only the directives that nest count.
    pub(super) fn skipped_statement(&mut self) -> Result<()> {
        let name = self.cursor.peek();
        let block = match name.text {
            ".rept" | ".rep" => Block::Repeat { start: self.cursor, left: 0 },
            text if text.starts_with(".if") => Block::If { is_taken: false, is_settled: true },
            ".else" | ".elseif" | ".endif" | ".endr" => return self.directive(),
            _ => return Ok(()),
        };
        self.nesting.open.push((name, block));
        Ok(())
    }

    pub(super) fn directive(&mut self) -> Result<()> {
        let name = self.cursor.take();
        if self.cursor.eat("=") {
            return self.assign(name);
        }
        match name.text {
            ".set" | ".equ" => {
                let symbol = self.cursor.take();
                self.cursor.expect(",")?;
                self.assign(symbol)
            }
            ".byte" => self.data(name, 1),
            ".short" | ".2byte" => self.data(name, 2),
            ".long" | ".int" | ".4byte" => self.data(name, 4),
            ".quad" | ".8byte" => self.data(name, 8),
            // Alignment changes only speed, and a statement never leaves the text section.
            ".p2align" | ".align" | ".balign" | ".text" => {
                while self.cursor.take().kind != Kind::End {}
                Ok(())
            }
            ".error" | ".err" => name.invalid(format!("`.error` {}", self.cursor.peek().text)),
            _ => self.nesting_directive(name),
        }
    }

    fn nesting_directive(&mut self, name: Token<'a>) -> Result<()> {
        let Program { cursor, symbols, nesting: Nesting { open, .. }, .. } = self;
        let condition = |is_taken| (name, Block::If { is_taken, is_settled: is_taken });
        match (name.text, open.last_mut().map(|it| &mut it.1)) {
            (".if", _) => open.push(condition(cursor.expression(symbols)? != 0)),
            (".ifdef", _) => open.push(condition(symbols.contains_key(cursor.take().text))),
            (".ifndef", _) => open.push(condition(!symbols.contains_key(cursor.take().text))),
            (".else" | ".elseif", Some(Block::If { is_taken, is_settled })) => {
                *is_taken =
                    !*is_settled && (name.text == ".else" || cursor.expression(symbols)? != 0);
                *is_settled |= *is_taken;
                while !*is_taken && cursor.take().kind != Kind::End {}
            }
            (".rept" | ".rep", _) => {
                let left = cursor.bounded(symbols, 0..=i64::MAX)?;
                open.push((name, Block::Repeat { start: *cursor, left }));
            }
            (".endr", Some(Block::Repeat { start, left: left @ 2.. })) => {
                (*cursor, *left) = (*start, *left - 1);
            }
            (".endif", Some(Block::If { .. })) | (".endr", Some(Block::Repeat { .. })) => {
                open.pop();
            }
            (text @ (".else" | ".elseif" | ".endif" | ".endr"), _) => {
                return name.invalid(format!("the `{text}` has no start"));
            }
            (text, _) => {
                return name.unsupported(format!("the directive `{text}` is not supported"));
            }
        }
        Ok(())
    }

    fn assign(&mut self, symbol: Token<'a>) -> Result<()> {
        if symbol.kind != Kind::Name {
            return symbol.invalid("expected a name");
        }
        let value = self.cursor.expression(&self.symbols)?;
        self.symbols.insert(symbol.text, value);
        Ok(())
    }

    fn data(&mut self, name: Token, bytes: usize) -> Result<()> {
        if self.data.is_empty() {
            self.data_offset = name.offset;
        }
        let most = i64::MAX.unbounded_shr(63_u32.saturating_sub(8 * bytes as u32));
        loop {
            let value = self.cursor.bounded(&self.symbols, !most..=most)?;
            self.data.extend_from_slice(&value.to_le_bytes()[..bytes]);
            if !self.cursor.eat(",") {
                return Ok(());
            }
        }
    }
}
