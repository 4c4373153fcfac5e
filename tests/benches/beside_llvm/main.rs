//! Modelled cycles, compile time, memory and code quality beside LLVM's in one run, and how time and
//! memory grow with the input.

mod chart;
mod code;
mod cycles;
mod process;
mod scaling;
mod time;

use clap::{Parser, ValueEnum};
use gisel_amdgpu::Target;
use gisel_amdgpu_sim::CaseFile;
use gisel_tests::{corpus, modules_in, workloads};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};

#[derive(Parser)]
struct Arguments {
    /// Folders or modules of the corpus. Without the corpus, the project's own kernels are taken.
    #[arg(default_values = ["piglit", "triton", "tinygrad"])]
    folders: Vec<String>,
    #[arg(long, default_value = "gfx1100", value_parser = Target::new)]
    mcpu: Target,
    /// The parts to run.
    #[arg(long, value_delimiter = ',', default_value = "cycles,time,code,scaling")]
    parts: Vec<Part>,
    /// Measure only our own compiler.
    #[arg(long)]
    no_llvm: bool,
    /// The command to measure, in place of a release build of this checkout.
    #[arg(long)]
    gisel: Option<PathBuf>,
    /// How many modules each list of the worst has.
    #[arg(long, default_value_t = 5)]
    worst: usize,
    /// Each of our times is the best of this many runs.
    #[arg(long, default_value_t = 7)]
    runs: usize,
    /// The size of the larger kernel of each shape, in instructions.
    #[arg(long, default_value_t = 200_000)]
    size: usize,
    /// Take only this shape.
    #[arg(long)]
    shape: Option<String>,
    /// Draw the times and the instructions executed in this SVG file.
    #[arg(long)]
    chart: Option<PathBuf>,
    /// For cycles: the processors.
    #[arg(long, value_delimiter = ',', default_values = workloads::PROCESSORS)]
    processors: Vec<String>,
    /// For cycles: take only the kernels whose names have one of these in them.
    #[arg(long, value_delimiter = ',')]
    only: Vec<String>,
    /// For cycles: show where each kernel's go.
    #[arg(long)]
    explain: bool,
    /// For cycles: leave each kernel's IR and both code objects in this folder.
    #[arg(long)]
    keep: Option<PathBuf>,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Part {
    Cycles,
    Time,
    Code,
    Scaling,
}

/// The modules of one folder.
struct Group {
    name: String,
    modules: Vec<Module>,
}

struct Module {
    name: String,
    path: PathBuf,
    text: String,
    cases: CaseFile,
}

/// What all parts share.
struct Bench {
    arguments: Arguments,
    groups: Vec<Group>,
    gisel: PathBuf,
}

impl Bench {
    fn processor(&self) -> &str {
        self.arguments.mcpu.processor()
    }

    /// A command that compiles the files that are added to it into `folder`, on one thread.
    fn compile_into(&self, folder: &Path) -> Command {
        let mut command = Command::new(&self.gisel);
        command
            .args(["compile", "--jobs", "1", "--mcpu", self.processor(), "--out-dir"])
            .arg(folder);
        command
    }

    /// Prints the rows with the highest scores.
    fn list_worst(&self, title: &str, rows: impl Iterator<Item = (f64, String)>) {
        let mut rows: Vec<_> = rows.collect();
        rows.sort_by(|a, b| b.0.total_cmp(&a.0));
        println!("\n{title}{}", if rows.is_empty() { ": none" } else { "" });
        rows.iter().take(self.arguments.worst).for_each(|(_, row)| println!("  {row}"));
    }
}

fn main() -> ExitCode {
    process::serve_as_meter();
    let arguments = Arguments::parse();
    // Cycles need neither the corpus nor a release build.
    let (groups, gisel) = match arguments.parts == [Part::Cycles] {
        true => Default::default(),
        false => (groups(&arguments), arguments.gisel.clone().unwrap_or_else(build_command)),
    };
    let bench = Bench { groups, gisel, arguments };
    let wants = |part| bench.arguments.parts.contains(&part);
    let is_right = !wants(Part::Cycles) || bench.arguments.no_llvm || cycles::report(&bench);
    let speedups = if wants(Part::Time) { time::report(&bench) } else { Vec::new() };
    let executed = if wants(Part::Code) { code::report(&bench) } else { Vec::new() };
    if wants(Part::Scaling) {
        scaling::report(&bench);
    }
    if let Some(path) = &bench.arguments.chart {
        fs::write(path, chart::draw(&speedups, &executed)).unwrap();
    }
    if is_right { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}

fn build_command() -> PathBuf {
    let build = ["build", "--quiet", "--release", "--workspace", "--bin=gisel"];
    process::output_of(Command::new(env!("CARGO")).args(build));
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("../release/gisel")
}

fn own_kernels() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels")
}

/// The modules that are written for the processor, by folder.
fn groups(arguments: &Arguments) -> Vec<Group> {
    let (root, folders) = match corpus() {
        Some(root) => (root, &arguments.folders[..]),
        None => (env!("CARGO_MANIFEST_DIR").into(), &["kernels".to_owned()][..]),
    };
    let paths = folders.iter().map(|folder| root.join(folder));
    let mut groups: Vec<Group> = Vec::new();
    for path in paths.flat_map(|it| if it.is_dir() { modules_in(&it) } else { vec![it] }) {
        let cases = fs::read_to_string(path.with_extension("json")).unwrap();
        let cases = CaseFile::parse(&cases).unwrap();
        if !cases.suits(arguments.mcpu.processor()) {
            continue;
        }
        let name = path.strip_prefix(&root).unwrap().with_extension("");
        let folder = name.parent().unwrap().display().to_string();
        if groups.last().is_none_or(|group| group.name != folder) {
            groups.push(Group { name: folder, modules: Vec::new() });
        }
        let (name, text) = (name.display().to_string(), fs::read_to_string(&path).unwrap());
        groups.last_mut().unwrap().modules.push(Module { name, path, text, cases });
    }
    groups
}
