//! `gisel compile`.

use crate::args::Compile;
use crate::files;
use crate::report::Failure;
use gisel_amdgpu::Context;
use std::collections::HashMap;
use std::num::NonZeroUsize;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fs, thread};

pub fn compile(call: &Compile) -> Result<(), Failure> {
    let outputs = outputs(call)?;
    if let Some(folder) = &call.out_dir {
        fs::create_dir_all(folder).map_err(|error| Failure::in_file(folder, error))?;
    }
    let jobs = call.jobs.or_else(|| thread::available_parallelism().ok());
    let jobs = jobs.map_or(1, NonZeroUsize::get).min(outputs.len());
    let next = AtomicUsize::new(0);
    let (sender, failures) = std::sync::mpsc::channel();
    let work = || {
        let mut worker = Worker::new(call);
        loop {
            let index = next.fetch_add(1, Ordering::Relaxed);
            let Some(output) = outputs.get(index) else { break };
            if let Err(failure) = worker.compile(&call.inputs[index], output) {
                let _ = sender.send((index, failure));
            }
        }
    };
    thread::scope(|scope| {
        for _ in 1..jobs {
            // Where the system refuses a thread, the others do its share.
            let _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });

    // In the order of the inputs, however the threads ran.
    let mut failures: Vec<_> = failures.try_iter().collect();
    failures.sort_by_key(|&(index, _)| index);
    let last = failures.pop();
    for (_, failure) in failures {
        failure.report();
    }
    last.map_or(Ok(()), |(_, failure)| Err(failure))
}

/// Where each input's result goes.
fn outputs(call: &Compile) -> Result<Vec<PathBuf>, Failure> {
    let outputs: Vec<PathBuf> = match (&call.out_dir, &call.inputs[..]) {
        (Some(folder), inputs) => {
            let name = |input: &Path| {
                let stem = input.file_stem().filter(|_| !files::is_stream(input));
                folder
                    .join(stem.unwrap_or("stdin".as_ref()))
                    .with_added_extension(call.emit.extension())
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
    fn new(call: &Compile) -> Worker<'_> {
        let context = Context::new(&call.processor.target);
        Worker { call, context, source: Vec::new(), result: String::new() }
    }

    fn compile(&mut self, input: &Path, output: &Path) -> Result<(), Failure> {
        files::read(input, &mut self.source)?;
        let text = &self.source;
        let module = self.context.compile(text, self.call.stop_after.stage());
        let module = module.map_err(|error| Failure::compiling(input, text, &error))?;
        self.result.clear();
        self.context.append_mir(&module, &mut self.result);
        self.context.recycle(module);
        files::write(output, &self.result)
    }
}
