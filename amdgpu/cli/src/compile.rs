//! `gisel compile`.

use crate::args::{Compile, Emit, Pass};
use crate::report::Failure;
use crate::{files, stats};
use gisel_amdgpu::{Context, Error, KernelStats, Stage};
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
    if call.all_errors && call.emit() == Emit::Mir {
        return Err(Failure::Usage("--all-errors is about code objects, and not MIR".into()));
    }
    let outputs = outputs(call)?;
    let has_no_place = |it: &PathBuf| files::is_stream(it) || assembly_beside(it) == *it;
    if call.emit() == Emit::Both && outputs.iter().any(has_no_place) {
        let advice = "--emit hsaco,asm needs --out-dir, or -o with a name that does not end in .s";
        return Err(Failure::Usage(advice.into()));
    }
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

fn assembly_beside(object: &Path) -> PathBuf {
    object.with_extension(Emit::Asm.extension())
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
        let beside = (call.emit() == Emit::Both).then(|| assembly_beside(output));
        let replaces = |it: &PathBuf| {
            input.file_name() == it.file_name() && it.canonicalize().is_ok_and(is_input)
        };
        if beside.iter().chain([output]).any(replaces) {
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
        context.set_options(call.choices.options());
        let named = context.set_print_after(&call.print_after);
        named.map_err(|error| Failure::Usage(error.message().into()))?;
        Ok(Worker { call, context, source: Vec::new(), result: String::new() })
    }

    /// Gives the statistics, if they were asked for.
    fn compile(&mut self, input: &Path, output: &Path) -> Result<String, Failure> {
        files::read(input, &mut self.source)?;
        self.context.set_timing(self.call.stats);
        let kernels = match self.compile_source(output) {
            Ok(written) => written?,
            Err(first) => {
                let mut errors = vec![first];
                if self.call.all_errors {
                    // Assembly can have an error that a code object does not.
                    errors = Some(self.context.check(&self.source))
                        .filter(|all| !all.is_empty())
                        .unwrap_or(errors);
                }
                return Err(Failure::with_all(input, &self.source, &errors));
            }
        };
        let times = self.context.times();
        Ok(times.map(|times| stats::report(input, &kernels, times)).unwrap_or_default())
    }

    /// The compiler's error, or else how the writing went.
    fn compile_source(
        &mut self,
        output: &Path,
    ) -> Result<Result<Vec<KernelStats>, Failure>, Error> {
        let (text, context) = (&self.source, &mut self.context);
        Ok(match self.call.emit() {
            Emit::Hsaco => {
                let object = context.compile_object(text)?;
                files::write(output, &object.bytes).map(|()| object.kernels)
            }
            Emit::Asm => {
                let assembly = context.compile_assembly(text)?;
                files::write(output, &assembly.text).map(|()| assembly.kernels)
            }
            Emit::Both => {
                let (object, assembly) = context.compile_object_and_assembly(text)?;
                files::write(output, &object.bytes).and_then(|()| {
                    let written = files::write(&assembly_beside(output), &assembly.text);
                    written
                        .inspect_err(|_| files::remove_plain_file(output))
                        .map(|()| object.kernels)
                })
            }
            Emit::Mir => {
                let stage = self.call.stop_after.map_or(Stage::Selected, Pass::stage);
                let module = context.compile(text, stage)?;
                self.result.clear();
                context.append_mir(&module, &mut self.result);
                context.recycle(module);
                files::write(output, &self.result).map(|()| Vec::new())
            }
        })
    }
}
