//! What the corpus runs, the checks against LLVM and the benchmarks share.

pub mod compare;
pub mod control_flow;
pub mod examples;
pub mod fuzz;
pub mod llvm;
pub mod quality;
pub mod respell;
pub mod shapes;
pub mod values;
pub mod workloads;

use std::path::{Path, PathBuf};
use std::process::Command;

/// The modules below a corpus folder that a slow check takes: all in a full run, and otherwise a few
/// of the small ones, spread evenly.
pub fn sample_in(folder: &Path) -> Vec<PathBuf> {
    const MOST_BYTES: u64 = 12_000;
    const COUNT: usize = 4;
    let mut modules = modules_in(folder);
    if is_full_run() {
        return modules;
    }
    modules.retain(|path| path.metadata().is_ok_and(|file| file.len() <= MOST_BYTES));
    let step = modules.len().div_ceil(COUNT).max(1);
    modules.into_iter().step_by(step).collect()
}

/// A command for one of LLVM 22's tools, such as `llc`, or `None` where it is not installed.
pub fn llvm_tool(name: &str) -> Option<Command> {
    tool(&format!("{name}-22"))
}

/// The text of one of LLVM 22's headers, or `None` where those are not installed.
pub fn llvm_header(path: &str) -> Option<String> {
    let folder = llvm_tool("llvm-config")?.arg("--includedir").output().expect("it runs").stdout;
    let path = Path::new(String::from_utf8_lossy(&folder).trim()).join(path);
    let text = std::fs::read_to_string(path).ok();
    require(text.is_some(), "LLVM 22's headers").then_some(text)?
}

/// A command for a program that serves as an oracle, or `None` where it is not installed.
pub fn tool(program: &str) -> Option<Command> {
    let search_path = std::env::var_os("PATH").unwrap_or_default();
    let found = std::env::split_paths(&search_path).any(|dir| dir.join(program).is_file());
    require(found, program).then(|| Command::new(program))
}

/// The corpus folder: `GISEL_CORPUS`, or `shared/corpus` beside the checkout.
pub fn corpus() -> Option<PathBuf> {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/corpus");
    let folder = std::env::var_os("GISEL_CORPUS").map_or_else(beside, PathBuf::from);
    require(folder.is_dir(), "the corpus").then_some(folder)
}

/// The clients' folder: `GISEL_CLIENTS`, or `clients` beside the corpus.
pub fn clients() -> Option<PathBuf> {
    let beside = || Path::new(env!("CARGO_MANIFEST_DIR")).join("../../shared/clients");
    let beside_corpus =
        std::env::var_os("GISEL_CORPUS").map(|it| Path::new(&it).join("../clients"));
    let folder = std::env::var_os("GISEL_CLIENTS").map(PathBuf::from).or(beside_corpus);
    Some(folder.unwrap_or_else(beside)).filter(|it| require(it.is_dir(), "the clients"))
}

/// Every `.ll` file below `folder`, sorted by path.
pub fn modules_in(folder: &Path) -> Vec<PathBuf> {
    let mut modules = Vec::new();
    for entry in folder.read_dir().expect("a readable folder") {
        let path = entry.expect("a readable entry").path();
        if path.is_dir() {
            modules.extend(modules_in(&path));
        } else if path.extension().is_some_and(|extension| extension == "ll") {
            modules.push(path);
        }
    }
    modules.sort();
    modules
}

/// The processors for which LLVM's code is simulated most.
pub const SIMULATED: [&str; 2] = ["gfx900", "gfx1100"];

/// A processor of each kind that our own code objects are run for.
pub const EXECUTED: [&str; 8] =
    ["gfx700", "gfx803", "gfx900", "gfx942", "gfx1010", "gfx1030", "gfx1100", "gfx1200"];

/// Whether `GISEL_FULL` asks for the checks that are too slow for every run.
pub fn is_full_run() -> bool {
    std::env::var_os("GISEL_FULL").is_some()
}

/// Whether LLVM is given this module. A few large ones of piglit take most of its time, and wait for
/// a full run.
pub fn is_for_llvm(module: &Path) -> bool {
    const LARGE: u64 = 60_000;
    let is_piglit = module.components().any(|part| part.as_os_str() == "piglit");
    is_full_run() || !is_piglit || module.metadata().is_ok_and(|file| file.len() < LARGE)
}

/// Whether a case of a corpus module went as it should on the simulator. One case launches 24
/// work-items on buffers of 8 elements, and must be stopped.
pub fn is_as_expected(module: &Path, verdict: &gisel_amdgpu_sim::Verdict) -> bool {
    use gisel_amdgpu_sim::{Error, Failure, FaultKind};
    if !module.ends_with("bswap.ll") || verdict.case != "v_bswap_v2u16" {
        return verdict.passed();
    }
    let Some(Failure::Stopped(error)) = &verdict.failure else { return false };
    matches!(error.downcast_ref(), Some(Error::Fault(fault)) if fault.kind == FaultKind::OutOfBounds)
}

fn require(found: bool, what: &str) -> bool {
    use std::io::Write;
    if !found {
        assert!(std::env::var_os("GISEL_REQUIRE_ORACLES").is_none(), "{what} is required");
        // Straight to the stream, since the test harness hides what `eprintln!` writes.
        let _ = writeln!(std::io::stderr(), "skipped: this check needs {what}");
    }
    found
}

/// Runs the examples in the manual's page on the builder.
#[cfg(doctest)]
#[doc = include_str!("../../docs/user/builder.md")]
struct BuilderPage;
