//! MIR text, in the shape of LLVM's: a stub of LLVM IR, then a YAML document for each function.
//!
//! Printing, parsing and printing again gives the same text at every stage. The printer numbers
//! registers in the order of their definitions; the parser keeps the numbers that it reads.
//! Parsed code may still be ill-formed, so run the verifier on it.

mod assembly;
mod cursor;
mod machine;
mod parse;
mod parse_body;
mod parse_stub;
mod print;
mod print_stub;
#[cfg(test)]
mod tests;
mod text;

pub use machine::{Machine, NoMachine, Spelling};
pub use parse::{is_mir, parse_body, parse_body_for, parse_for};
pub use print::Printer;
pub use text::{flag_named, push_attribute, push_name, push_number, stage_name};

use crate::Result;
use crate::ir::{Body, Dialect, Inst, Module};

/// The version of the format, which every file states.
pub const VERSION: u64 = 1;

/// Parses a whole file that is for no processor in particular.
pub fn parse(text: &str, dialect: &'static Dialect) -> Result<Module> {
    parse_for(text, dialect, &NoMachine)
}

/// Prints a whole file for no processor in particular.
pub fn print(module: &Module) -> String {
    let mut text = String::new();
    Printer::default().module(module, &NoMachine, &mut text);
    text
}

/// Prints the blocks of one function as `parse_body` reads them, with no symbol's name.
pub fn print_body(body: &Body) -> String {
    Printer::default().bare_body(None, body, &NoMachine)
}

/// Prints one instruction for a message, with registers under their own numbers.
pub fn print_inst(body: &Body, inst: Inst) -> String {
    print::one_instruction(None, body, inst, &NoMachine)
}

/// [`print_inst`], with a machine's names for classes and registers.
pub fn print_inst_for(body: &Body, inst: Inst, machine: &impl Machine) -> String {
    print::one_instruction(None, body, inst, machine)
}

/// [`print_inst`], with the names of symbols, classes and registers.
pub fn print_inst_in(module: &Module, body: &Body, inst: Inst) -> String {
    print::one_instruction(Some(module), body, inst, &module.dialect.names)
}
