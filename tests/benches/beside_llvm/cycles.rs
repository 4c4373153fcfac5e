//! The modelled cycles of clients' kernels beside those of LLVM's code, by client and processor.

use crate::Bench;
use gisel_tests::llvm::Llvm;
use gisel_tests::quality::geometric_mean;
use gisel_tests::workloads::{Client, Measurement, Workload, workloads};
use std::fs;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::process::Command;

/// The files and folders whose text decides what is measured of a code object.
const MODEL: [&str; 3] =
    ["../amdgpu/isa/src/timing.rs", "../amdgpu/sim/src/timing", "src/workloads"];

struct Pair {
    ours: Measurement,
    theirs: Measurement,
}

impl Pair {
    /// For one wave, and at occupancy.
    fn ratios(&self) -> [f64; 2] {
        let cycles = |it: &Measurement| [it.one_wave, it.at_occupancy].map(|it| it as f64);
        [0, 1].map(|index| cycles(&self.ours)[index] / cycles(&self.theirs)[index])
    }

    fn row(&self, name: &str) -> String {
        let ([alone, shared], Pair { ours, theirs }) = (self.ratios(), self);
        let executed = ours.instructions as f64 / theirs.instructions as f64;
        let both =
            |figure: fn(&Measurement) -> String| format!("{}/{}", figure(ours), figure(theirs));
        format!(
            "{alone:>6.2}{shared:>7.2}{executed:>9.2}{:>12}{:>9}{:>14}  {name}",
            both(|it| it.waves_per_simd.to_string()),
            both(|it| it.vgprs.to_string()),
            both(|it| format!("{}+{}", it.spills[0], it.spills[1])),
        )
    }
}

const COLUMNS: &str =
    "one wave, at occupancy, executed; then ours/LLVM's: waves, VGPRs, spilt SGPRs+VGPRs";

/// Whether every kernel ran, with the right values.
pub fn report(bench: &Bench) -> bool {
    let arguments = &bench.arguments;
    let (Some(llvm), Some(mut all)) = (Llvm::find(), workloads(&arguments.processors)) else {
        return true;
    };
    let is_named = |it: &Workload| arguments.only.iter().any(|part| it.name.contains(part));
    all.retain(|it| arguments.only.is_empty() || is_named(it));
    let model = model_version();
    let compare = |workload: &Workload| {
        let pair = compare(bench, &llvm, model, workload);
        match &pair {
            Err(cause) => println!("{}: FAILED: {cause}", workload.name),
            Ok(pair @ Pair { ours, theirs }) if arguments.explain => {
                println!(
                    "{}\nours\n{}LLVM's\n{}",
                    pair.row(&workload.name),
                    ours.report,
                    theirs.report
                )
            }
            Ok(_) => {}
        }
        pair.ok()
    };
    let results: Vec<_> = all.iter().map(|workload| (workload, compare(workload))).collect();

    println!("\nModelled cycles, as multiples of LLVM's: geometric mean (worst)");
    println!(
        "{:<20}{:>8}{:>16}{:>16}{:>11}{:>15}{:>8}",
        "", "kernels", "one wave", "at occupancy", "above 1.25", "only we spill", "failed"
    );
    for client in Client::ALL {
        for processor in &arguments.processors {
            let row =
                results.iter().filter(|(it, _)| it.client == client && it.processor == *processor);
            let row: Vec<_> = row.map(|(_, pair)| pair.as_ref()).collect();
            if !row.is_empty() {
                print_row(&format!("{} {processor}", client.folder()), &row);
            }
        }
    }
    let pairs = || results.iter().filter_map(|(it, pair)| Some((&it.name, pair.as_ref()?)));
    let scored = |(name, pair): (&String, &Pair)| {
        (pair.ratios().into_iter().fold(0.0, f64::max), pair.row(name))
    };
    bench.list_worst(&format!("The worst: {COLUMNS}"), pairs().map(scored));
    let spilling = pairs().filter(|(_, pair)| pair.ours.spills_unlike(&pair.theirs));
    bench.list_worst("Spills where LLVM has none", spilling.map(scored));
    pairs().count() == results.len()
}

fn print_row(name: &str, row: &[Option<&Pair>]) {
    let pairs = || row.iter().flatten();
    let [alone, shared] = [0, 1].map(|index| {
        let ratios = || pairs().map(|pair| pair.ratios()[index]);
        format!("{:.3} ({:.2})", geometric_mean(ratios()), ratios().fold(0.0, f64::max))
    });
    let slow = pairs().filter(|pair| pair.ratios().iter().any(|&ratio| ratio > 1.25)).count();
    let spilling = pairs().filter(|pair| pair.ours.spills_unlike(&pair.theirs)).count();
    let (count, failed) = (row.len(), row.len() - pairs().count());
    println!("{name:<20}{count:>8}{alone:>16}{shared:>16}{slow:>11}{spilling:>15}{failed:>8}");
}

/// Code that has been measured before is not run again.
fn compare(bench: &Bench, llvm: &Llvm, model: u64, workload: &Workload) -> Result<Pair, String> {
    let in_llvm = |cause| format!("in LLVM's code: {cause}");
    let their_object = workload.compile_with_llvm(llvm).map_err(in_llvm)?;
    let cases = fs::read(workload.path.with_extension("json")).unwrap();
    let key = (model, &cases, &their_object);
    let theirs = llvm.remember(key, || workload.measure_llvm(&their_object)).map_err(in_llvm)?;
    let object = match &bench.arguments.gisel {
        Some(gisel) => compile_with(gisel, workload)?,
        None => workload.compile()?,
    };
    if let Some(folder) = &bench.arguments.keep {
        let path = folder.join(&workload.name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path.with_extension("ll"), workload.ir()).unwrap();
        fs::write(path.with_extension("hsaco"), &object).unwrap();
        fs::write(path.with_extension("llvm.hsaco"), &their_object).unwrap();
    }
    let ours = llvm.remember((key, &object), || workload.measure(&object, &theirs))?;
    Ok(Pair { ours, theirs })
}

fn compile_with(gisel: &Path, workload: &Workload) -> Result<Vec<u8>, String> {
    let folder = tempfile::tempdir().unwrap();
    let source = folder.path().join("input.ll");
    fs::write(&source, workload.ir()).unwrap();
    let mut command = Command::new(gisel);
    command.args(["compile", "--mcpu", &workload.processor, "--out-dir"]).arg(folder.path());
    let output = command.arg(&source).output().unwrap();
    fs::read(source.with_extension("hsaco"))
        .map_err(|_| String::from_utf8_lossy(&output.stderr).into_owned())
}

fn model_version() -> u64 {
    let mut files = Vec::new();
    for path in MODEL.map(|path| Path::new(env!("CARGO_MANIFEST_DIR")).join(path)) {
        match path.read_dir() {
            Ok(entries) => files.extend(entries.map(|entry| entry.unwrap().path())),
            Err(_) => files.push(path),
        }
    }
    files.sort();
    let mut hasher = DefaultHasher::new();
    files.iter().for_each(|file| fs::read(file).unwrap().hash(&mut hasher));
    hasher.finish()
}
