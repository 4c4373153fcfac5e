//! Code that LLVM compiled must give the corpus's expected values, with no false alarm.

use gisel_amdgpu_sim::{CaseFile, Error, Failure, FaultKind, Verdict};
use gisel_tests::llvm::Llvm;
use gisel_tests::{corpus, is_as_expected, is_for_llvm, is_full_run, modules_in, sample_in};
use std::fs::read_to_string;
use std::path::{Path, PathBuf};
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

/// A few modules of each folder below `folder`, or of `folder` itself.
fn few_in(folder: &Path) -> Vec<PathBuf> {
    let mut groups: Vec<_> =
        modules_in(folder).iter().filter_map(|it| it.parent()).map(Path::to_owned).collect();
    groups.dedup();
    let step = if is_full_run() { 1 } else { 2 };
    groups.iter().flat_map(|group| sample_in(group).into_iter().step_by(step)).collect()
}

fn passes_on(cpu: &str, choose: fn(&Path) -> Vec<PathBuf>) {
    let (Some(llvm), Some(corpus)) = (Llvm::find(), corpus()) else { return };
    let mut failures = Vec::new();
    for folder in ["piglit", "tinygrad", "bytes", "reports", "triton"] {
        let modules = choose(&corpus.join(folder));
        assert!(!modules_in(&corpus.join(folder)).is_empty(), "{folder} is empty");
        let (mut count, mut instructions, mut time) = (0, 0, Duration::ZERO);
        for module in modules {
            let file = cases(&module);
            if !file.suits(cpu) || !is_for_llvm(&module) {
                continue;
            }
            let object = match llvm.compile(&read_to_string(&module).unwrap(), cpu) {
                Err(log) if cpu == "gfx700" && log.contains("stack smashing") => {
                    println!("llc crashes on {}", module.display());
                    continue;
                }
                compiled => compiled.unwrap(),
            };
            let start = Instant::now();
            let mut simulator = gisel_tests::llvm::simulator(&object).unwrap();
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
    passes_on("gfx900", few_in);
}

#[test]
fn llvms_objects_pass_on_gfx1100() {
    passes_on("gfx1100", modules_in);
}

#[test]
fn llvms_objects_pass_on_gfx700() {
    passes_on("gfx700", few_in);
}

#[test]
fn llvms_objects_pass_on_gfx1010() {
    passes_on("gfx1010", few_in);
}

#[test]
fn llvms_objects_pass_on_the_other_generations() {
    for cpu in ["gfx803", "gfx942", "gfx1030", "gfx1200"] {
        passes_on(cpu, few_in);
    }
}

/// What stops LLVM's code for a module, once the lines that contain `removed` are gone.
fn fault_without(llvm: &Llvm, module: &Path, cpu: &str, removed: &str) -> Option<FaultKind> {
    let assembly = llvm.compile_to_assembly(&read_to_string(module).unwrap(), cpu).unwrap();
    let kept: Vec<_> = assembly.lines().filter(|line| !line.contains(removed)).collect();
    let mut simulator =
        gisel_tests::llvm::simulator(&llvm.assemble(&kept.join("\n"), cpu).unwrap()).unwrap();
    cases(module).cases.iter().find_map(|case| fault_kind(&case.run(&mut simulator)))
}

#[test]
fn removing_the_waits_for_loads_is_reported() {
    let (Some(llvm), Some(corpus)) = (Llvm::find(), corpus()) else { return };
    let vmcnt = "s_waitcnt vmcnt";
    for (cpu, wait) in
        [("gfx803", vmcnt), ("gfx900", vmcnt), ("gfx1100", vmcnt), ("gfx1200", "s_wait_loadcnt")]
    {
        for module in sample_in(&corpus.join("bytes")) {
            let kind = fault_without(&llvm, &module, cpu, wait);
            assert_eq!(kind, Some(FaultKind::MissingWait), "{cpu} {}", module.display());
        }
    }
}

#[test]
fn removing_the_cures_of_hazards_is_reported() {
    let (Some(llvm), Some(corpus)) = (Llvm::find(), corpus()) else { return };
    for (cpu, cure, module) in [
        ("gfx803", "s_nop", "piglit/math/builtin-float-tanh-1.0.ll"),
        ("gfx900", "s_nop", "piglit/vstore/vstore-long-global.ll"),
        ("gfx942", "s_nop", "triton/matmul_f16_gfx942.ll"),
        ("gfx1010", "s_waitcnt_depctr", "piglit/atomic/atomic_add-local.ll"),
        ("gfx1100", "s_waitcnt_depctr", "tinygrad/divmod_i64.ll"),
        ("gfx1200", "s_wait_alu", "tinygrad/divmod_i64.ll"),
    ] {
        let kind = fault_without(&llvm, &corpus.join(module), cpu, cure);
        assert_eq!(kind, Some(FaultKind::Hazard), "{cpu} {module}");
    }
}
