//! Our code for the corpus and for the clients' kernels passes the simulator's checks, on each family.

use super::context;
use gisel_amdgpu_sim::{CaseFile, Error, Failure, FaultKind, Simulator, Verdict};
use gisel_tests::{corpus, is_full_run, modules_in};
use std::fs;
use std::path::{Path, PathBuf};

/// A sample is every so-manyth module of those that are no larger than this.
const SAMPLE_STEP: usize = 24;
const SAMPLE_BYTES: u64 = 60_000;
const SAMPLE_INSTRUCTIONS: u64 = 20_000;

/// The modules for `processor`. One whose name has a processor in it is for that one alone.
fn modules(processor: &str, turn: usize) -> Vec<PathBuf> {
    let Some(corpus) = corpus() else { return Vec::new() };
    let mut all = modules_in(&corpus);
    let clients = corpus.join("../clients");
    if clients.is_dir() {
        all.extend(modules_in(&clients));
    }
    let name = |path: &Path| path.file_name().unwrap().to_string_lossy().into_owned();
    all.retain(|path| !name(path).contains("_gfx") || name(path).contains(processor));
    if is_full_run() {
        return all;
    }
    let is_small = |path: &Path| path.metadata().map_or(true, |it| it.len() <= SAMPLE_BYTES);
    all.retain(|path| is_small(path) && is_small(&path.with_extension("json")));
    all.into_iter().skip(turn).step_by(SAMPLE_STEP).collect()
}

/// Whether a launch met an erratum. Other suites judge the values, and some cases have none.
fn meets_erratum(verdict: &Verdict) -> bool {
    use FaultKind::{Hazard, Illegal, MissingWait};
    let Some(Failure::Stopped(error)) = &verdict.failure else { return false };
    match error.downcast_ref() {
        Some(Error::Fault(fault)) => matches!(fault.kind, Hazard | Illegal | MissingWait),
        Some(Error::Launch(cause)) => cause.contains("SIMDs"),
        _ => false,
    }
}

fn check(path: &Path, object: &[u8]) -> Result<(), String> {
    let mut simulator = match Simulator::load(object) {
        // A module that needs another's symbols cannot be loaded alone.
        Err(error) if error.to_string().contains("is not defined") => return Ok(()),
        loaded => loaded.map_err(|error| error.to_string())?,
    };
    simulator.check().map_err(|error| error.to_string())?;
    // `code_objects_corpus` runs the cases of the corpus.
    let is_client = path.components().any(|part| part.as_os_str() == "clients");
    let Some(cases) = fs::read_to_string(path.with_extension("json")).ok().filter(|_| is_client)
    else {
        return Ok(());
    };
    if !is_full_run() {
        simulator.set_step_limit(SAMPLE_INSTRUCTIONS);
    }
    let cases = CaseFile::parse(&cases).map_err(|error| error.to_string())?.cases;
    let failed = cases.iter().map(|case| case.run(&mut simulator)).find(meets_erratum);
    failed.map_or(Ok(()), |verdict| Err(verdict.to_string()))
}

fn pass_on(settings: &[&str]) {
    let mut failures = Vec::new();
    for (turn, setting) in settings.iter().enumerate() {
        let modules = modules(setting.split('+').next().unwrap(), turn);
        let (mut context, mut compiled) = (context(setting), 0);
        // Other suites run the verifiers, which would take most of the time here.
        context.set_verify_each(false);
        for path in &modules {
            let Ok(object) = context.compile_object(fs::read(path).unwrap()) else { continue };
            compiled += 1;
            if let Err(cause) = check(path, &object.bytes) {
                failures.push(format!("{setting} {}: {cause}", path.display()));
            }
        }
        println!("{setting}: {compiled} of {} modules compile", modules.len());
        assert!(4 * compiled >= 3 * modules.len(), "{setting}: only {compiled} modules compile");
    }
    assert!(failures.is_empty(), "{}", failures.join("\n"));
}

#[test]
fn real_kernels_meet_no_erratum_on_gcn() {
    pass_on(&["gfx803", "gfx900", "gfx700"]);
}

#[test]
fn real_kernels_meet_no_erratum_on_cdna() {
    pass_on(&["gfx908", "gfx90a", "gfx942", "gfx950"]);
}

#[test]
fn real_kernels_meet_no_erratum_on_rdna() {
    pass_on(&[
        "gfx1030+cumode",
        "gfx1100",
        "gfx1100+cumode",
        "gfx1151",
        "gfx1102+wavefrontsize64",
        "gfx1201",
        "gfx1010",
    ]);
}
