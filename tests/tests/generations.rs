//! Selects the corpus for the processors that `corpus.rs` does not run, and has LLVM verify and
//! finish it. It takes a sample, unless `GISEL_FULL` is set. A trial is `PROCESSOR/FOLDER/MODULE`.

use gisel_amdgpu::{Context, Stage, Target};
use gisel_amdgpu_isa::MAIN_PROCESSORS;
use gisel_amdgpu_sim::CaseFile;
use gisel_tests::llvm::Llvm;
use gisel_tests::{SIMULATED, corpus, modules_in, sample_in};
use libtest_mimic::{Arguments, Failed, Trial};
use std::fs;
use std::path::Path;
use std::sync::Arc;

const FOLDERS: [&str; 5] = ["bytes", "piglit", "reports", "tinygrad", "vectors"];

fn main() -> std::process::ExitCode {
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).to_owned();
    let mut folders = vec![(modules_in(&own.join("kernels")), own)];
    for root in corpus().iter() {
        folders.extend(FOLDERS.map(|folder| (sample_in(&root.join(folder)), root.clone())));
    }
    let llvm = Arc::new(Llvm::find());
    let mut trials = Vec::new();
    for cpu in MAIN_PROCESSORS.map(|it| it.name).into_iter().filter(|it| !SIMULATED.contains(it)) {
        for (modules, root) in &folders {
            for path in modules {
                let cases = fs::read_to_string(path.with_extension("json")).unwrap();
                if !CaseFile::parse(&cases).unwrap().suits(cpu) {
                    continue;
                }
                let name = path.strip_prefix(root).unwrap().with_extension("");
                let (path, llvm) = (path.clone(), llvm.clone());
                let run = move || check(&path, cpu, Option::as_ref(&llvm));
                trials.push(Trial::test(format!("{cpu}/{}", name.display()), run));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn check(path: &Path, cpu: &str, llvm: Option<&Llvm>) -> Result<(), Failed> {
    let mut context = Context::new(&Target::new(cpu)?);
    context.set_verify_each(true);
    let module = match context.compile(fs::read(path)?, Stage::Selected) {
        Err(error) if error.message() == "gfx600 has no flat address space" => return Ok(()),
        result => result?,
    };
    let Some(llvm) = llvm else { return Ok(()) };
    // LLVM's verifier prints the whole function before it says what is wrong.
    let gist = |log: String| {
        let start = log.find("*** Bad machine code").unwrap_or(0);
        log[start..].lines().take(12).collect::<Vec<_>>().join("\n")
    };
    llvm.finish_mir(&context.print_mir(&module), cpu).map_err(gist)?;
    Ok(())
}
