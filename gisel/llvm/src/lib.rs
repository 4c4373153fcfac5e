//! Reads LLVM IR text into gisel's machine IR.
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
mod calls;
mod constants;
mod control;
mod cursor;
mod expressions;
mod function;
mod globals;
mod instructions;
mod layout;
mod lists;
mod literals;
mod locals;
mod memory;
mod metadata;
mod names;
mod parser;
mod stand_ins;
mod symbols;
mod target;
mod types;
mod variadic;

use gisel::ir::Dialect;
use gisel::limits::MAX_IR_BYTES;
use gisel::{Error, Loc, Module, Result};
use parser::{Parser, Tables};

/// Reads and verifies a module of LLVM IR text for the target `T`.
///
/// The [`Loc`] of an error, here and in later passes, is a byte offset into `text`.
pub fn read<T: gisel::target::InstructionSet>(text: impl AsRef<[u8]>) -> Result<Module> {
    let module = Reader::default().read(text, T::dialect())?;
    gisel::verify::Verifier::default().run(&module).map(|()| module)
}

/// Reads modules one after another, and keeps its memory between them.
#[derive(Default)]
#[doc(hidden)]
pub struct Reader {
    tables: Tables,
}

impl Reader {
    /// Reads a module for the target that `dialect` describes.
    ///
    /// The [`Loc`] of an error is a byte offset into `text`.
    pub fn read(&mut self, text: impl AsRef<[u8]>, dialect: &'static Dialect) -> Result<Module> {
        self.read_bytes(text.as_ref(), dialect)
    }

    fn read_bytes(&mut self, text: &[u8], dialect: &'static Dialect) -> Result<Module> {
        check_encoding(text)?;
        Parser::new(text, dialect, &mut self.tables).module()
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
        [b'B', b'C', 0xC0, 0xDE, ..] | [0xDE, 0xC0, 0x17, 0x0B, ..] => Err(Error::unsupported(
            start,
            "this is LLVM bitcode; run llvm-dis to turn it into text",
        )),
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => {
            Err(Error::unsupported(start, "this is UTF-16 text; save it as UTF-8"))
        }
        _ if text.len() > MAX_IR_BYTES => {
            Err(Error::limit(start, format!("LLVM IR has at most {MAX_IR_BYTES} bytes")))
        }
        _ => Ok(()),
    }
}
