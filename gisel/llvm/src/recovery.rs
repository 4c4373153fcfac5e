//! Goes on past a function or a variable that is refused, and leaves a declaration in its place.
//!
//! A library is mostly never reached, and a list of refusals should not end at the first.

use crate::attributes::defining_linkage;
use crate::cursor::Cursor;
use crate::parser::Parser;
use gisel::ir::{Block, Linkage, Symbol};
use gisel::link::Refusal;
use gisel::{Error, ErrorKind, Result};

/// Whether a definition or a directive starts here.
fn at_entity(mut lex: Cursor) -> bool {
    match lex.peek() {
        b'@' | b'%' | b'!' | b'$' | b'^' => lex.name_after(1).is_ok() && lex.peek() == b'=',
        _ => match lex.word() {
            b"define" | b"declare" | b"attributes" | b"module" | b"source_filename" => true,
            b"target" => lex.peek() != b'(',
            _ => lex.at_end(),
        },
    }
}

/// The linkage of the symbol that is defined here, if one is, and whether that is a variable.
fn definition(mut lex: Cursor) -> (Option<Linkage>, bool) {
    let is_named = lex.peek() == b'@';
    let defines =
        if is_named { lex.name_after(1).is_ok() && lex.eat(b'=') } else { lex.word() == b"define" };
    let linkage = match lex.peek_word() {
        b"external" | b"extern_weak" | b"available_externally" => None,
        word => defines.then(|| defining_linkage(word).unwrap_or(Linkage::External)),
    };
    let mut words = std::iter::from_fn(|| match lex.word() {
        b"" => (lex.peek() == b'(' && lex.skip_group().is_ok()).then_some(&b""[..]),
        word => Some(word),
    });
    let kind = words.find(|it| matches!(*it, b"global" | b"constant" | b"alias" | b"ifunc"));
    (linkage, is_named && matches!(kind, Some(b"global" | b"constant")))
}

impl Parser<'_> {
    /// Notes a refusal, if the caller wants to go on. Otherwise it fails.
    #[cold]
    pub fn tolerate(&mut self, refusal: Refusal) -> Result<()> {
        match &mut self.refusals {
            Some(refusals) if refusal.error.kind() == ErrorKind::Unsupported => {
                refusals.push(refusal);
                Ok(())
            }
            _ => Err(refusal.error),
        }
    }

    /// Moves past the entity at `start`, which has failed with `error`.
    #[cold]
    pub fn recover(&mut self, start: usize, error: Error) -> Result<()> {
        if self.refusals.is_none() || error.kind() != ErrorKind::Unsupported {
            return Err(error);
        }
        self.lex = self.lex.at(start);
        let (linkage, is_variable) = definition(self.lex);
        // A type is no symbol, and has a name that none has.
        let mut name = (self.lex.peek() == b'%').then(|| self.lex.token());
        loop {
            match self.lex.peek() {
                b'(' | b'[' | b'{' => self.lex.skip_group()?,
                b'@' | b'%' | b'!' | b'$' if self.lex.rest().get(1) != Some(&b'{') => {
                    let is_symbol = self.lex.peek() == b'@';
                    let bytes = self.lex.name_after(1)?.bytes();
                    name = name.or(is_symbol.then(|| String::from_utf8_lossy(&bytes).into()));
                }
                _ => self.lex.skip_token()?,
            }
            if self.lex.at_end() || at_entity(self.lex) {
                break;
            }
        }
        if let Some(Symbol::Function(id)) =
            name.as_ref().and_then(|it| self.tables.symbols.get(it.as_bytes()))
            && self.module.functions[id].is_declaration()
        {
            self.tables.metadata.forget_instructions_of(id);
        }
        self.tables.named_types.abandon();
        self.tables.operands.clear();
        self.tables.block_insts.clear();
        self.tables.expressions.clear();
        (self.block, self.depth) = (Block::NONE, 0);
        self.tolerate(Refusal { symbol: name, error, linkage, is_variable })
    }

    /// What was refused need not be declared.
    pub fn excuse_refused(&mut self) {
        for name in self.refusals.iter().flat_map(|all| all.iter()).flat_map(|it| &it.symbol) {
            self.tables.symbols.excuse(name.as_bytes());
        }
    }
}
