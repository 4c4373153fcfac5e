//! Code that LLVM compiled must give the corpus's expected values, with no false alarm.

use gisel_amdgpu_sim::{CaseFile, Error, Failure, FaultKind, Simulator, Verdict};
use gisel_tests::llvm::Llvm;
use gisel_tests::{corpus, is_as_expected, is_for_llvm, modules_in};
use std::fs::read_to_string;
use std::path::Path;
use std::time::{Duration, Instant};

fn cases(module: &Path) -> CaseFile {
    CaseFile::parse(&read_to_string(module.with_extension("json")).unwrap()).unwrap()
}

fn fault_kind(verdict: &Verdict) -> Option<FaultKind> {
    let Some(Failure::Stopped(error)) = &verdict.failure else { return None };
    match error.downcast_ref()? {
        Error::Fault(fault) => Some(fault.kind),
        _ => None,
    }
}

fn passes_on(cpu: &str) {
    let (Some(llvm), Some(corpus)) = (Llvm::find(), corpus()) else { return };
    let mut failures = Vec::new();
    for folder in ["piglit", "tinygrad", "bytes", "reports", "triton"] {
        let modules = modules_in(&corpus.join(folder));
        assert!(!modules.is_empty(), "{folder} is empty");
        let (mut count, mut instructions, mut time) = (0, 0, Duration::ZERO);
        for module in modules {
            let file = cases(&module);
            if !file.suits(cpu) || !is_for_llvm(&module) {
                continue;
            }
            let object = llvm.compile(&read_to_string(&module).unwrap(), cpu).unwrap();
            let start = Instant::now();
            let mut simulator = Simulator::load(&object).unwrap();
            for case in &file.cases {
                let verdict = case.run(&mut simulator);
                if !is_as_expected(&module, &verdict) {
                    failures.push(format!("{}: {verdict}", module.display()));
                }
                count += 1;
                instructions += verdict.counts.map_or(0, |counts| counts.instructions);
            }
            time += start.elapsed();
        }
        println!("{cpu} {folder}: {count} cases, {instructions} instructions, {time:.2?}");
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn llvms_objects_pass_on_gfx900() {
    passes_on("gfx900");
}

#[test]
fn llvms_objects_pass_on_gfx1100() {
    passes_on("gfx1100");
}

#[test]
fn removing_the_vmcnt_waits_is_reported() {
    let (Some(llvm), Some(corpus)) = (Llvm::find(), corpus()) else { return };
    for cpu in ["gfx900", "gfx1100"] {
        for module in modules_in(&corpus.join("bytes")) {
            let assembly =
                llvm.compile_to_assembly(&read_to_string(&module).unwrap(), cpu).unwrap();
            let kept = assembly.lines().filter(|line| !line.contains("s_waitcnt vmcnt"));
            let stripped = kept.collect::<Vec<_>>().join("\n");
            let mut simulator = Simulator::load(&llvm.assemble(&stripped, cpu).unwrap()).unwrap();
            let verdict = cases(&module).cases[0].run(&mut simulator);
            let kind = fault_kind(&verdict);
            assert_eq!(kind, Some(FaultKind::MissingWait), "{cpu} {}: {verdict}", module.display());
        }
    }
}
