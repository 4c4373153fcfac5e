//! `gisel run`.

use crate::args::Run;
use crate::files;
use crate::report::Failure;
use gisel_amdgpu::{Context, Error};
use gisel_amdgpu_run::{CaseFile, Counts, Cycles, Device, Launch, Runner, Verdict};
use std::fs;
use std::io::{self, BufWriter, Write};
use std::path::Path;

pub fn run(call: &Run) -> Result<(), Failure> {
    if files::is_stream(&call.input) && files::is_stream(&call.cases) {
        return Err(Failure::Usage("the input and the cases cannot both be standard input".into()));
    }
    let mut source = Vec::new();
    files::read(&call.input, &mut source)?;
    let file = read_cases(&call.cases)?;
    let target = &call.processor.target;
    let runner = match call.interpret {
        true => Context::new(target).read(&source).and_then(|it| Runner::interpret(it, target)),
        false => Runner::load(&source, target),
    };
    let mut runner = runner.map_err(|error| Failure::compiling(&call.input, &source, &error))?;
    runner.check_suits(&file).map_err(|error| Failure::in_file(&call.cases, error))?;
    if call.cycles && !runner.is_simulated() {
        return Err(Failure::Usage("--cycles needs a code object, IR or selected MIR".into()));
    }
    runner.set_strict(call.strict);
    if call.tolerate_llvm_22 {
        runner.tolerate_llvm_22();
    }
    if let Some(instructions) = call.step_limit {
        runner.set_step_limit(instructions);
    }

    // The cases go on after a write fails, since the status must still tell how they went.
    let mut out = BufWriter::new(io::stdout().lock());
    let mut written = Ok(());
    let mut say = |line: &str, is_urgent: bool| {
        if written.is_ok() {
            written =
                writeln!(out, "{line}").and_then(|()| if is_urgent { out.flush() } else { Ok(()) });
        }
    };
    let mut failed = 0;
    for (index, case) in file.cases.iter().enumerate() {
        let mut keeper = Keeper { runner: &mut runner, call, finished: None, cycles: None };
        let verdict = match call.trace {
            true => keeper.runner.trace(case, |step| say(step, false)),
            false => case.run(&mut keeper),
        };
        if let Some((folder, launch)) = call.save_buffers.as_ref().zip(keeper.finished) {
            save_buffers(&launch, folder, index)?;
        }
        for line in String::from_utf8_lossy(&verdict.printed.stdout).split_terminator('\n') {
            say(line, false);
        }
        let _ = io::stderr().write_all(&verdict.printed.stderr);
        say(&verdict.to_string(), true);
        if let Some(cycles) = keeper.cycles {
            say(&cycles.to_string(), true);
        }
        if let Some(error) = stop_in_source(&verdict) {
            Failure::compiling(&call.input, &source, error).report();
        }
        failed += usize::from(!verdict.passed());
    }
    files::finish_stream(written)?;
    match failed {
        0 => Ok(()),
        _ => Err(Failure::in_file(
            &call.cases,
            format!("{failed} of {} cases failed", file.cases.len()),
        )),
    }
}

/// Keeps what the call asks for of a launch that ran to its end.
struct Keeper<'a> {
    runner: &'a mut Runner,
    call: &'a Run,
    finished: Option<Launch>,
    cycles: Option<Cycles>,
}

impl Device for Keeper<'_> {
    fn launch(
        &mut self,
        launch: &mut Launch,
    ) -> Result<Counts, Box<dyn std::error::Error + Send + Sync>> {
        let (counts, cycles) = match self.call.cycles {
            true => self.runner.time(launch).map(|(counts, cycles)| (counts, Some(cycles)))?,
            false => (self.runner.launch(launch)?, None),
        };
        self.cycles = cycles;
        self.finished = self.call.save_buffers.is_some().then(|| launch.clone());
        Ok(counts)
    }
}

fn save_buffers(launch: &Launch, folder: &Path, case: usize) -> Result<(), Failure> {
    fs::create_dir_all(folder).map_err(|error| Failure::in_file(folder, error))?;
    for argument in 0..launch.args.len() {
        let Some(buffer) = launch.buffer(argument) else { continue };
        let path = folder.join(format!("{case}.{argument}.bin"));
        files::write(&path, &buffer.bytes)?;
        if let Some(first) = buffer.undefined.first() {
            let (range, cause) = (&first.range, &first.cause);
            let _ =
                writeln!(io::stderr(), "warning: {path:?}: bytes {range:?} are undefined: {cause}");
        }
    }
    Ok(())
}

fn read_cases(path: &Path) -> Result<CaseFile, Failure> {
    let mut bytes = Vec::new();
    files::read(path, &mut bytes)?;
    let text = str::from_utf8(&bytes)
        .map_err(|error| Failure::at(path, &bytes, Some(error.valid_up_to()), "expected UTF-8"))?;
    let text = text.trim_start_matches('\u{feff}');
    CaseFile::parse(text).map_err(|error| {
        let line: usize =
            text.split_inclusive('\n').take(error.line.saturating_sub(1)).map(str::len).sum();
        let offset = (line + error.column - 1).min(text.len());
        Failure::at(path, text.as_bytes(), Some(offset), error.message)
    })
}

/// Why the interpreter stopped a kernel, if that was at an instruction of the source.
fn stop_in_source(verdict: &Verdict) -> Option<&Error> {
    let Some(gisel_amdgpu_run::Failure::Stopped(error)) = &verdict.failure else { return None };
    error.downcast_ref().filter(|error: &&Error| error.loc().offset().is_some())
}
