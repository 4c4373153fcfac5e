//! The assembler: from the text that `llvm-mc` reads to instructions.
//!
//! It knows no instruction by itself. A row of the table says which operands and modifiers its
//! mnemonic takes, and the encoder says whether they fit, so a new row needs nothing here.

mod alu;
mod constants;
mod directives;
mod expression;
mod formats;
mod lexer;
mod memory;
mod mnemonics;
mod operands;
mod program;
mod registers;
mod statement;
mod symbolic;

use crate::{Instruction, Opcode, Processor, WaveSize};
use lexer::Cursor;

/// Why a text cannot be assembled, and where.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct AssembleError {
    /// In bytes from the start of the text.
    pub offset: usize,
    /// The text may well be right, and asks for something that the assembler lacks.
    pub is_unsupported: bool,
    pub message: String,
}

impl AssembleError {
    fn invalid(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, is_unsupported: false, message: message.into() }
    }

    fn unsupported(offset: usize, message: impl Into<String>) -> Self {
        Self { is_unsupported: true, ..Self::invalid(offset, message) }
    }
}

type Result<T> = std::result::Result<T, AssembleError>;

/// One instruction of a text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Assembled {
    /// It can be encoded as it is.
    pub instruction: Instruction,
    /// Where the text has it.
    pub offset: usize,
    /// The index of the instruction that it branches to, which may be one past the last. A branch
    /// that is written as a distance has none if that leads anywhere else.
    pub target: Option<usize>,
}

/// The most instructions that one text can stand for.
pub const MOST_ASSEMBLED: usize = 1 << 16;

/// The instructions of a text.
pub fn assemble(processor: &Processor, wave: WaveSize, text: &[u8]) -> Result<Vec<Assembled>> {
    let tokens = lexer::tokens(text)?;
    program::Program::new(processor, wave, Cursor::new(&tokens)).run()
}

/// The operation of each statement of a text whose operands are not known yet. Anything but a
/// known instruction gives `None`, and that includes labels and directives.
pub fn operations(processor: &Processor, text: &[u8]) -> Vec<Option<Opcode>> {
    let Ok(tokens) = lexer::tokens(text) else { return vec![None] };
    let (mut cursor, mut all) = (Cursor::new(&tokens), Vec::new());
    while !cursor.is_finished() {
        let is_labelled = cursor.label().is_some();
        let found = mnemonics::look_up(processor, cursor.peek().text).filter(|_| !is_labelled);
        all.push(found.map(|it| it.0));
        cursor.skip_statement();
    }
    all
}
