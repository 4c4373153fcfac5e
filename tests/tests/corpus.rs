//! Selects every module of the corpus and of `kernels/`, has LLVM finish it, and runs it on the
//! simulator against its case file. A trial is called `PROCESSOR/FOLDER/MODULE`.

use gisel_amdgpu::{Context, Error, Stage, Target};
use gisel_amdgpu_sim::CaseFile;
use gisel_tests::llvm::Llvm;
use gisel_tests::{SIMULATED, corpus, is_as_expected, is_for_llvm, is_full_run, modules_in};
use libtest_mimic::{Arguments, Failed, Trial};
use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

const FOLDERS: [&str; 5] = ["bytes", "piglit", "reports", "tinygrad", "vectors"];
const STAGES: [Stage; 5] =
    [Stage::Input, Stage::Translated, Stage::Legalized, Stage::BanksSelected, Stage::Selected];

thread_local! {
    /// Trials share contexts, so that state left by one module shows in the next.
    static CONTEXTS: RefCell<HashMap<&'static str, Context>> = RefCell::default();
}

fn main() -> std::process::ExitCode {
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).to_owned();
    let mut folders = vec![(own, "kernels")];
    folders.extend(corpus().iter().flat_map(|root| FOLDERS.map(|folder| (root.clone(), folder))));
    let llvm = Arc::new(Llvm::find());
    let mut trials = Vec::new();
    for (root, folder) in folders {
        let modules = modules_in(&root.join(folder)).into_iter().filter(|path| is_for_llvm(path));
        for (index, path) in modules.enumerate() {
            // These are written for one processor, and have tests of their own.
            if fs::read_to_string(&path).unwrap().contains("@llvm.amdgcn.wmma.") {
                continue;
            }
            let name = path.strip_prefix(&root).unwrap().with_extension("");
            // The processors take turns, since LLVM needs minutes for each.
            let in_turn = SIMULATED[index % SIMULATED.len()];
            for processor in SIMULATED.into_iter().filter(|&it| it == in_turn || is_full_run()) {
                let (path, llvm) = (path.clone(), llvm.clone());
                let run = move || check(&path, processor, Option::as_ref(&llvm));
                trials.push(Trial::test(format!("{processor}/{}", name.display()), run));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn check(path: &Path, processor: &'static str, llvm: Option<&Llvm>) -> Result<(), Failed> {
    let source = fs::read_to_string(path)?;
    // A context that panics is not put back.
    let context = CONTEXTS.with_borrow_mut(|contexts| contexts.remove(processor));
    let mut context = context.unwrap_or(Context::new(&Target::new(processor)?));
    context.set_verify_each(true);
    let module = context.compile(&source, Stage::Selected).map_err(|it| locate(&source, &it))?;
    let direct = context.print_mir(&module);
    context.recycle(module);
    let in_steps = select_through_text(&mut context, source)?;
    CONTEXTS.with_borrow_mut(|contexts| contexts.insert(processor, context));

    let Some(llvm) = llvm else { return Ok(()) };
    finish_and_run(llvm, &direct, processor, path)?;
    if in_steps != direct
        && (is_full_run() || !path.components().any(|part| part.as_os_str() == "piglit"))
    {
        let result = finish_and_run(llvm, &in_steps, processor, path);
        result.map_err(|failure| format!("compiled through MIR text: {failure}"))?;
    }
    Ok(())
}

/// Runs one pass at a time on the text that the last one printed, which must read back unchanged.
fn select_through_text(context: &mut Context, mut text: String) -> Result<String, Failed> {
    for stage in STAGES {
        let module = context.compile(&text, stage).map_err(|error| locate(&text, &error))?;
        text = context.print_mir(&module);
        let module = context.read(&text).map_err(|error| locate(&text, &error))?;
        let again = context.print_mir(&module);
        if again != text {
            let difference =
                text.lines().zip(again.lines()).find(|(before, after)| before != after);
            return Err(format!("{stage:?} MIR changes when read back: {difference:#?}").into());
        }
    }
    Ok(text)
}

fn finish_and_run(llvm: &Llvm, mir: &str, processor: &str, path: &Path) -> Result<(), String> {
    // LLVM's verifier prints the whole function before it says what is wrong.
    let gist = |log: String| {
        let start = log.find("*** Bad machine code").unwrap_or(0);
        log[start..]
            .lines()
            .take_while(|line| !line.starts_with("PLEASE"))
            .take(12)
            .collect::<Vec<_>>()
            .join("\n")
    };
    let code_object = llvm.finish_mir(mir, processor).map_err(gist)?;
    let mut simulator =
        gisel_tests::llvm::simulator(&code_object).map_err(|error| error.to_string())?;
    let cases = CaseFile::parse(&fs::read_to_string(path.with_extension("json")).unwrap()).unwrap();
    let verdicts = cases.cases.iter().map(|case| case.run(&mut simulator));
    let failures: Vec<_> = verdicts.filter(|verdict| !is_as_expected(path, verdict)).collect();
    match failures.first() {
        Some(first) => Err(format!("{} cases fail, the first: {first}", failures.len())),
        None => Ok(()),
    }
}

fn locate(text: &str, error: &Error) -> String {
    let Some((before, after)) = error.loc().offset().and_then(|at| text.split_at_checked(at))
    else {
        return error.to_string();
    };
    let (line, source) = (before.matches('\n').count() + 1, after.lines().next().unwrap_or(""));
    format!("{error}\n  at line {line}: {source:.200}")
}
