//! `gisel compile`.

use crate::args::{Compile, Emit, Pass};
use crate::report::Failure;
use crate::{files, stats};
use gisel_amdgpu::{Context, Stage};
use std::collections::HashMap;
use std::io::{self, IsTerminal, Write};
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

pub fn compile(call: &Compile) -> Result<(), Failure> {
    if call.stop_after.is_some() && call.emit() != Emit::Mir {
        return Err(Failure::Usage("--stop-after writes only MIR".into()));
    }
    let outputs = outputs(call)?;
    let mut first = Worker::new(call)?;
    if call.emit() == Emit::Hsaco && files::is_stream(&outputs[0]) && io::stdout().is_terminal() {
        let advice = "a code object is no text: use -o, --out-dir or --emit asm";
        return Err(Failure::Usage(advice.into()));
    }
    if let Some(folder) = &call.out_dir {
        fs::create_dir_all(folder).map_err(|error| Failure::in_file(folder, error))?;
    }
    let jobs = call.jobs.or_else(|| thread::available_parallelism().ok());
    let jobs = jobs.map_or(1, NonZeroUsize::get);
    // Threads that no input is left for share the functions of one.
    let workers = jobs.min(outputs.len());
    let jobs_each = NonZeroUsize::new(jobs / workers).unwrap_or(NonZeroUsize::MIN);
    let next = AtomicUsize::new(0);
    let (sender, outcomes) = std::sync::mpsc::channel();
    let work = |worker: &mut Worker| {
        worker.context.set_jobs(jobs_each);
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(output) = outputs.get(index) else { break };
            let outcome = worker.compile(&call.inputs[index], output);
            let _ = sender.send((index, worker.context.take_printed(), outcome));
        }
    };
    thread::scope(|scope| {
        for _ in 1..workers {
            // Where the system refuses a thread, the others do its share.
            let _ = thread::Builder::new()
                .spawn_scoped(scope, || Worker::new(call).map(|mut worker| work(&mut worker)));
        }
        work(&mut first);
    });

    // In the order of the inputs, however the threads ran.
    let mut outcomes: Vec<_> = outcomes.try_iter().collect();
    outcomes.sort_by_key(|&(index, ..)| index);
    let mut failures = Vec::new();
    for (_, printed, outcome) in outcomes {
        let _ = io::stderr().write_all(printed.as_bytes());
        match outcome {
            Ok(stats) => drop(io::stderr().write_all(stats.as_bytes())),
            Err(failure) => failures.push(failure),
        }
    }
    let last = failures.pop();
    for failure in failures {
        failure.report();
    }
    last.map_or(Ok(()), Err)
}

/// Where each input's result goes.
fn outputs(call: &Compile) -> Result<Vec<PathBuf>, Failure> {
    let outputs: Vec<PathBuf> = match (&call.out_dir, &call.inputs[..]) {
        (Some(folder), inputs) => {
            let name = |input: &Path| {
                let stem = input.file_stem().filter(|_| !files::is_stream(input));
                folder
                    .join(stem.unwrap_or("stdin".as_ref()))
                    .with_added_extension(call.emit().extension())
            };
            inputs.iter().map(|input| name(input)).collect()
        }
        (None, [_]) => vec![call.output.clone().unwrap_or_else(|| "-".into())],
        (None, _) => return Err(Failure::Usage("several inputs need --out-dir".into())),
    };
    let mut writers = HashMap::new();
    for (input, output) in call.inputs.iter().zip(&outputs) {
        if let Some(other) = writers.insert(output, input) {
            let message = format!("{other:?} and {input:?} would both be written to {output:?}");
            return Err(Failure::Usage(message));
        }
        let is_input = |output| input.canonicalize().is_ok_and(|input| input == output);
        if input.file_name() == output.file_name() && output.canonicalize().is_ok_and(is_input) {
            return Err(Failure::Usage(format!(
                "{input:?} would be overwritten by its own result"
            )));
        }
    }
    Ok(outputs)
}

/// What one thread keeps between inputs.
struct Worker<'a> {
    call: &'a Compile,
    context: Context,
    source: Vec<u8>,
    result: String,
}

impl Worker<'_> {
    fn new(call: &Compile) -> Result<Worker<'_>, Failure> {
        let mut context = Context::new(&call.processor.target);
        let named = context.set_print_after(&call.print_after);
        named.map_err(|error| Failure::Usage(error.message().into()))?;
        Ok(Worker { call, context, source: Vec::new(), result: String::new() })
    }

    /// Gives the statistics, if they were asked for.
    fn compile(&mut self, input: &Path, output: &Path) -> Result<String, Failure> {
        files::read(input, &mut self.source)?;
        let (text, context) = (&self.source, &mut self.context);
        let failed = |error| Failure::compiling(input, text, &error);
        context.set_timing(self.call.stats);
        let kernels = match self.call.emit() {
            Emit::Hsaco => {
                let object = context.compile_object(text).map_err(failed)?;
                files::write(output, &object.bytes)?;
                object.kernels
            }
            Emit::Asm => {
                let assembly = context.compile_assembly(text).map_err(failed)?;
                files::write(output, &assembly.text)?;
                assembly.kernels
            }
            Emit::Mir => {
                let stage = self.call.stop_after.map_or(Stage::Selected, Pass::stage);
                let module = context.compile(text, stage).map_err(failed)?;
                self.result.clear();
                context.append_mir(&module, &mut self.result);
                context.recycle(module);
                files::write(output, &self.result)?;
                Vec::new()
            }
        };
        Ok(context.times().map(|times| stats::report(input, &kernels, times)).unwrap_or_default())
    }
}
