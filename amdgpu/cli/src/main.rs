//! The `gisel` command.

mod args;
mod compile;
mod files;
mod report;
mod run;
mod stats;

use args::{Arguments, Command, Explain, Processor};
use gisel_amdgpu::Context;
use report::Failure;
use std::path::Path;
use std::process::ExitCode;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

fn main() -> ExitCode {
    let result = Arguments::read().and_then(|Arguments { command }| {
        start_tracing()?;
        match command {
            Command::Compile(call) => compile::compile(&call),
            Command::Explain(call) => explain(&call),
            Command::Run(call) => run::run(&call),
            Command::Passes(processor) => passes(&processor),
            Command::Disassemble(call) => disassemble(&call.input),
        }
    });
    result.map_or_else(Failure::report, |()| ExitCode::SUCCESS)
}

/// `GISEL_LOG` is a level, or a list such as `info,gisel::opt=debug`.
fn start_tracing() -> Result<(), Failure> {
    let Some(filter) = std::env::var("GISEL_LOG").ok().filter(|it| !it.is_empty()) else {
        return Ok(());
    };
    let filter: Targets =
        filter.parse().map_err(|why| Failure::Usage(format!("GISEL_LOG: {why}")))?;
    let lines = tracing_subscriber::fmt::layer().without_time().with_writer(std::io::stderr);
    tracing_subscriber::registry().with(lines.log_internal_errors(false)).with(filter).init();
    Ok(())
}

fn passes(processor: &Processor) -> Result<(), Failure> {
    let passes = Context::new(&processor.target).passes().into_iter();
    let lines: String = passes.map(|(name, purpose)| format!("{name:<22}{purpose}\n")).collect();
    files::write(Path::new("-"), lines)
}

fn disassemble(input: &Path) -> Result<(), Failure> {
    let mut bytes = Vec::new();
    files::read(input, &mut bytes)?;
    let text = gisel_amdgpu::disassemble(&bytes);
    files::write(Path::new("-"), text.map_err(|error| Failure::compiling(input, &bytes, &error))?)
}

fn explain(call: &Explain) -> Result<(), Failure> {
    let mut source = Vec::new();
    files::read(&call.input, &mut source)?;
    let mut context = Context::new(&call.processor.target);
    context.set_options(call.choices.options());
    let explanation = context.explain(&source);
    files::write(Path::new("-"), explanation.to_string())?;
    explanation.error().map_or(Ok(()), |error| Err(Failure::compiling(&call.input, &source, error)))
}
