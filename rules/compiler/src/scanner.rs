//! The words and punctuation that selection rules and rewrites share.

use crate::error::Result;
use std::marker::PhantomData;

/// What is left of a statement. Each `Grammar` adds its own methods.
#[derive(Clone, Copy)]
pub struct Scanner<'a, Grammar> {
    pub rest: &'a str,
    grammar: PhantomData<Grammar>,
}

pub fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

impl<'a, Grammar: Copy> Scanner<'a, Grammar> {
    /// What `item` reads, which must be all of `text`.
    pub fn whole<T>(text: &'a str, item: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let mut scanner = Scanner { rest: text, grammar: PhantomData };
        let item = item(&mut scanner)?;
        if !scanner.rest.trim().is_empty() {
            return Err(scanner.expected("the end of the statement"));
        }
        Ok(item)
    }

    pub fn expected(&self, what: &str) -> String {
        match self.rest.split_whitespace().next() {
            Some(found) => format!("expected {what}, found `{}`", found.escape_debug()),
            None => format!("expected {what}, found the end of the statement"),
        }
    }

    pub fn eat(&mut self, token: &str) -> bool {
        let Some(rest) = self.rest.trim_start().strip_prefix(token) else { return false };
        let splits_word = token.ends_with(is_word_char) && rest.starts_with(is_word_char);
        if splits_word || token == "=" && rest.starts_with(['>', '=']) {
            return false;
        }
        self.rest = rest;
        true
    }

    pub fn expect(&mut self, token: &str) -> Result<()> {
        if self.eat(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    pub fn take_while(&mut self, accept: impl Fn(char) -> bool) -> &'a str {
        let text = self.rest.trim_start();
        let (taken, rest) = text.split_at(text.find(|c| !accept(c)).unwrap_or(text.len()));
        self.rest = rest;
        taken
    }

    pub fn at_name(&self) -> bool {
        self.rest.trim_start().starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
    }

    pub fn name(&mut self) -> Result<String> {
        if !self.at_name() {
            return Err(self.expected("a name"));
        }
        Ok(self.take_while(is_word_char).into())
    }

    pub fn name_after(&mut self, token: &str) -> Result<Option<String>> {
        self.eat(token).then(|| self.name()).transpose()
    }

    pub fn separated<T>(
        &mut self,
        separator: &str,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat(separator) {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// What `item` reads, if `=` follows it.
    pub fn assigned<T>(&mut self, item: impl FnOnce(&mut Self) -> Result<T>) -> Option<T> {
        let mut ahead = *self;
        let item = item(&mut ahead).ok().filter(|_| ahead.eat("="))?;
        *self = ahead;
        Some(item)
    }
}
