//! The `gisel` command.

mod args;
mod compile;
mod files;
mod report;
mod run;
mod stats;

use args::{Arguments, Command, Explain};
use gisel_amdgpu::Context;
use report::Failure;
use std::path::Path;
use std::process::ExitCode;

fn main() -> ExitCode {
    let result = match Arguments::read().command {
        Command::Compile(call) => compile::compile(&call),
        Command::Explain(call) => explain(&call),
        Command::Run(call) => run::run(&call),
    };
    result.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

fn explain(call: &Explain) -> Result<(), Failure> {
    let mut source = Vec::new();
    files::read(&call.input, &mut source)?;
    let explanation = Context::new(&call.processor.target).explain(&source);
    files::write(Path::new("-"), explanation.to_string())?;
    explanation.error().map_or(Ok(()), |error| Err(Failure::compiling(&call.input, &source, error)))
}
