//! Compiles LLVM IR on standard input to selected MIR for RV64IMFD.

use gisel_riscv::{Rv64, compile_for};
use std::io;
use std::process::ExitCode;

fn main() -> io::Result<ExitCode> {
    let text = io::read_to_string(io::stdin())?;
    match compile_for(Rv64, &text) {
        Ok(mir) => print!("{mir}"),
        Err(error) => {
            let (line, column) = error.loc().line_and_column(&text).unwrap_or_default();
            eprintln!("{line}:{column}: {error}");
            return Ok(ExitCode::FAILURE);
        }
    }
    Ok(ExitCode::SUCCESS)
}
