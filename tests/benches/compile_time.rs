//! Compile time by pass, and that of the `gisel` command beside LLVM's in the same run.

use clap::Parser;
use gisel_amdgpu::{Context, PassTimes, Target};
use gisel_tests::{corpus, llvm_tool, modules_in};
use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

/// Each of our figures is the best of this many runs.
const RUNS: usize = 15;

#[derive(Parser)]
struct Arguments {
    /// Folders of the corpus. Without the corpus, the project's own kernels are timed.
    #[arg(default_values = ["piglit/int", "piglit/store"])]
    folders: Vec<String>,
    #[arg(long, default_value = "gfx1100", value_parser = Target::new)]
    mcpu: Target,
    /// Time only our own compiler.
    #[arg(long)]
    no_llvm: bool,
    /// Cargo passes this.
    #[arg(long, hide = true)]
    bench: bool,
}

fn main() {
    let arguments = Arguments::parse();
    let (target, corpus) = (&arguments.mcpu, corpus());
    let files: Vec<PathBuf> = match &corpus {
        Some(root) => arguments.folders.iter().flat_map(|it| modules_in(&root.join(it))).collect(),
        None => modules_in(&Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels")),
    };
    let sources: Vec<String> = files.iter().map(|file| fs::read_to_string(file).unwrap()).collect();
    let instructions: usize = sources.iter().map(|source| count_instructions(source)).sum();
    println!("{}: {} modules, {instructions} IR instructions\n", target.processor(), files.len());
    println!("{:<34}{:>10}{:>18}", "", "ms", "ns an instruction");
    let row = |name: &str, time: Duration| {
        let each = time.as_nanos() / instructions as u128;
        println!("{name:<34}{:>10.2}{each:>18}", time.as_secs_f64() * 1e3);
    };

    let times = time_passes(target, &sources);
    times.iter().for_each(|(pass, time)| row(pass, time));
    row("all passes, in a warm context", times.total());
    let ours = ["mir", "hsaco"].map(|format| (format, time_command(target, format, &files)));
    ours.iter().for_each(|(format, time)| row(&format!("gisel compile --emit {format}"), *time));

    let peer = corpus.filter(|_| !arguments.no_llvm).map(|it| it.join("../peers/llvm_time.c"));
    if let Some(theirs) = peer.and_then(|source| time_llvm(&source, target, &files)) {
        row("LLVM dag-O2", theirs);
        println!();
        for (format, time) in ours {
            println!(
                "--emit {format} takes 1/{:.1} of LLVM's time.",
                theirs.div_duration_f64(time)
            );
        }
    }
}

/// The indented lines of LLVM IR, which are its instructions and the cases of its switches.
fn count_instructions(source: &str) -> usize {
    let is_instruction = |line: &&str| !line.trim_start().starts_with([';', ']']);
    source.lines().filter(|line| line.starts_with("  ")).filter(is_instruction).count()
}

fn time_passes(target: &Target, sources: &[String]) -> PassTimes {
    let mut context = Context::new(target);
    let runs = (0..RUNS).map(|_| {
        context.set_timing(true);
        for source in sources {
            context.compile_object(source).unwrap();
        }
        context.times().unwrap().clone()
    });
    runs.min_by_key(PassTimes::total).unwrap()
}

/// The CPU time of one whole process, from its start to its last file.
fn time_command(target: &Target, format: &str, files: &[PathBuf]) -> Duration {
    let build = ["build", "--quiet", "--release", "--package=gisel-cli"];
    output_of(Command::new(env!("CARGO")).args(build));
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("../release/gisel");
    let runs = (0..RUNS).map(|_| {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(&program);
        command.args(["compile", "--jobs", "1", "--emit", format, "--mcpu", target.processor()]);
        let before = time_of_children();
        output_of(command.arg("--out-dir").arg(folder.path()).args(files));
        time_of_children() - before
    });
    runs.min().unwrap()
}

fn time_of_children() -> Duration {
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap();
    Duration::from_micros((usage.user_time() + usage.system_time()).num_microseconds() as u64)
}

/// LLVM's CPU time to parse each file and generate its code, with its start and all I/O left out.
fn time_llvm(source: &Path, target: &Target, files: &[PathBuf]) -> Option<Duration> {
    let flags = output_of(llvm_tool("llvm-config")?.args(["--cflags", "--ldflags", "--libs"]));
    let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("llvm_time");
    let mut build = Command::new("cc");
    output_of(build.arg("-O2").arg(source).args(flags.split_whitespace()).arg("-o").arg(&program));
    let report = output_of(Command::new(program).args([target.processor(), "dag-O2"]).args(files));
    let microseconds = report.lines().flat_map(|line| line.rsplit('\t').take(2));
    Some(Duration::from_micros(microseconds.map(|field| field.parse::<u64>().unwrap()).sum()))
}

fn output_of(command: &mut Command) -> String {
    let output = command.stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "{:?} failed", command.get_program());
    String::from_utf8(output.stdout).unwrap()
}
