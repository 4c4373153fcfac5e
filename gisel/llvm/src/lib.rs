//! Reads LLVM IR into gisel's machine IR. Bitcode is first turned into text.
//!
//! It is one walk over the bytes, with no tokens and no syntax tree in between: each instruction
//! becomes generic opcodes as it is read. Aggregates are flattened, `getelementptr` becomes byte
//! arithmetic, and metadata is skipped unless the code depends on it.
//!
//! The reader checks that each use of a value agrees with its definition. Operand shapes and
//! dominance are left to the verifier, which must run before any pass.
//!
//! [`read`] is the stable interface. The hidden items serve gisel's other crates.

#![deny(missing_docs)]

mod assembly;
mod attributes;
mod bitcode;
mod calls;
mod constants;
mod control;
mod cursor;
mod expressions;
mod function;
mod globals;
mod instructions;
mod layout;
mod lines;
mod lists;
mod literals;
mod locals;
mod memory;
mod metadata;
mod names;
mod parser;
mod recovery;
mod stand_ins;
mod symbols;
mod target;
mod types;
mod variadic;

#[doc(hidden)]
pub use bitcode::{describe_place, is_bitcode};

use gisel::ir::Dialect;
use gisel::limits::MAX_IR_BYTES;
use gisel::link::Refusal;
use gisel::{Error, Loc, Module, Result};
use parser::{Parser, Tables};
use std::borrow::Cow;

/// Reads and verifies a module of LLVM IR, as text or bitcode, for the target `T`.
///
/// The [`Loc`] of an error, here and in later passes, is a byte offset into [`text_of`] the input.
pub fn read<T: gisel::target::InstructionSet>(input: impl AsRef<[u8]>) -> Result<Module> {
    let module = Reader::default().read(&input, T::dialect());
    let verified = module.and_then(|it| gisel::verify::Verifier::default().run(&it).map(|()| it));
    verified.map_err(|error| placed_in(input.as_ref(), error))
}

/// The text that the places of errors count in: the input itself, unless that is bitcode.
pub fn text_of(input: &[u8]) -> Result<Cow<'_, [u8]>> {
    match is_bitcode(input) {
        true => bitcode::to_text(input).map(|text| text.into_bytes().into()),
        false => Ok(input.into()),
    }
}

/// An error that `input` caused. If that is bitcode, which has no lines, the message gives the place.
#[cold]
#[doc(hidden)]
pub fn placed_in(input: &[u8], error: Error) -> Error {
    match (is_bitcode(input) && error.loc() != Loc::UNKNOWN).then(|| text_of(input)) {
        Some(Ok(text)) => describe_place(&text, error),
        _ => error,
    }
}

/// Reads modules one after another, and keeps its memory between them.
#[derive(Default)]
#[doc(hidden)]
pub struct Reader {
    tables: Tables,
    /// Whether a module gets the source lines that its `!dbg` gives.
    pub keeps_lines: bool,
    is_for_linking: bool,
}

impl Reader {
    /// A reader that keeps `linkonce` aliases too, since a module that is linked with this may name them.
    pub fn for_linking() -> Reader {
        Reader { is_for_linking: true, ..Reader::default() }
    }

    /// Reads a module for the target that `dialect` describes.
    ///
    /// The [`Loc`] of an error is a byte offset into [`text_of`] the input.
    pub fn read(&mut self, input: impl AsRef<[u8]>, dialect: &'static Dialect) -> Result<Module> {
        self.read_bytes(input.as_ref(), dialect, None)
    }

    /// [`Reader::read`], which goes on past each function and variable that is not supported.
    pub fn read_leniently(
        &mut self,
        input: &[u8],
        dialect: &'static Dialect,
        refusals: &mut Vec<Refusal>,
    ) -> Result<Module> {
        self.read_bytes(input, dialect, Some(refusals))
    }

    fn read_bytes(
        &mut self,
        input: &[u8],
        dialect: &'static Dialect,
        refusals: Option<&mut Vec<Refusal>>,
    ) -> Result<Module> {
        let text = text_of(input)?;
        check_encoding(&text)?;
        let mut parser = Parser::new(&text, dialect, &mut self.tables);
        (parser.refusals, parser.keeps_aliases) = (refusals, self.is_for_linking);
        parser.debug_uses = self.keeps_lines.then(Vec::new);
        parser.module()
    }

    /// Takes the memory of a module that is no longer needed, for those read later.
    pub fn recycle(&mut self, mut module: Module) {
        let functions = module.functions.drain().map(|(_, function)| function);
        let bodies = functions.filter(|function| !function.is_declaration()).map(|f| f.body);
        self.tables.bodies.extend(bodies.take(POOLED_BODIES - self.tables.bodies.len()));
    }
}

/// Bounds the pool of a caller who recycles modules that came from elsewhere.
const POOLED_BODIES: usize = 1024;

fn check_encoding(text: &[u8]) -> Result<()> {
    let start = Loc::at(0);
    match text {
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => {
            Err(Error::unsupported(start, "this is UTF-16 text; save it as UTF-8"))
        }
        _ if text.len() > MAX_IR_BYTES => {
            Err(Error::limit(start, format!("LLVM IR has at most {MAX_IR_BYTES} bytes")))
        }
        _ => Ok(()),
    }
}
