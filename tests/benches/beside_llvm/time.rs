//! Compile time and peak memory: by group, by pass, and for one small kernel.

use crate::process::{Cost, cost_of, output_of};
use crate::{Bench, Group, own_kernels};
use gisel_amdgpu::{Context, PassTimes};
use gisel_tests::llvm::Llvm;
use gisel_tests::{corpus, llvm_tool};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

/// The baseline: LLVM as a JIT embeds it, which prints each file's time.
struct Peer {
    program: PathBuf,
    llvm: Llvm,
}

impl Peer {
    fn build() -> Option<Peer> {
        let source = corpus()?.join("../peers/llvm_time.c");
        let flags = output_of(llvm_tool("llvm-config")?.args(["--cflags", "--ldflags", "--libs"]));
        let program = Path::new(env!("CARGO_TARGET_TMPDIR")).join("llvm_time");
        let mut build = Command::new("cc");
        build.arg("-O2").arg(source).args(flags.split_whitespace()).arg("-o").arg(&program);
        output_of(&mut build);
        Some(Peer { program, llvm: Llvm::find()? })
    }

    /// The time to parse each text and generate its code, and the peak memory.
    fn time<'a>(&self, cpu: &str, texts: impl Iterator<Item = &'a str>) -> (Vec<Duration>, f64) {
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(&self.program);
        command.args([cpu, "dag-O2"]);
        for (index, text) in texts.enumerate() {
            let path = folder.path().join(format!("{index}.ll"));
            fs::write(&path, self.llvm.optimised(text, cpu).unwrap()).unwrap();
            command.arg(path);
        }
        let cost = cost_of(&command);
        let times = cost.output.lines().map(|line| {
            let fields = line.rsplit('\t').take(2);
            Duration::from_micros(fields.map(|field| field.parse::<u64>().unwrap()).sum())
        });
        (times.collect(), cost.peak_megabytes)
    }
}

/// Gives how many times faster than LLVM each group compiles.
pub fn report(bench: &Bench) -> Vec<(String, f64)> {
    let peer = if bench.arguments.no_llvm { None } else { Peer::build() };
    let mut context = Context::new(&bench.arguments.mcpu);
    println!("\nCompile time for {}, in ms of CPU time, and peak memory in MB", bench.processor());
    println!(
        "{:<20}{:>8}{:>10}{:>10}{:>9}{:>8}{:>8}",
        "", "modules", "ours", "LLVM", "share", "ours", "LLVM"
    );
    let (mut speedups, mut by_module, mut passes) = (Vec::new(), Vec::new(), Vec::new());
    let mut all = Row::default();
    for group in &bench.groups {
        let ours = time_command(bench, group);
        let (each, by_pass) = time_library(bench, &mut context, group);
        passes.push(by_pass);
        let texts = group.modules.iter().map(|module| &*module.text);
        let (theirs, their_peak) =
            peer.as_ref().map(|peer| peer.time(bench.processor(), texts)).unwrap_or_default();
        let row = Row {
            modules: group.modules.len(),
            times: [ours.time, theirs.iter().sum()],
            peaks: [ours.peak_megabytes, their_peak],
        };
        speedups.push((group.name.clone(), row.print(&group.name)));
        all.add(&row);
        by_module.extend(group.modules.iter().zip(each).zip(theirs));
    }
    speedups.push(("all".into(), all.print("all")));
    print_passes(&passes);
    let shares = by_module.into_iter().map(|((module, ours), theirs)| {
        let speedup = theirs.div_duration_f64(ours);
        (-speedup, format!("1/{speedup:<6.1}{ours:>10.0?}  {}", module.name))
    });
    bench.list_worst("The largest shares of LLVM's time, through the library", shares);
    time_small_kernel(bench, &mut context, peer.as_ref());
    speedups
}

/// Ours and LLVM's.
#[derive(Default)]
struct Row {
    modules: usize,
    times: [Duration; 2],
    peaks: [f64; 2],
}

impl Row {
    fn add(&mut self, other: &Row) {
        self.modules += other.modules;
        self.times = [0, 1].map(|side| self.times[side] + other.times[side]);
        self.peaks = [0, 1].map(|side| self.peaks[side].max(other.peaks[side]));
    }

    fn print(&self, name: &str) -> f64 {
        let [ours, theirs] = self.times.map(|time| time.as_secs_f64() * 1e3);
        let (modules, [our_peak, their_peak]) = (self.modules, self.peaks);
        let share = if theirs == 0.0 { "-".into() } else { format!("1/{:.1}", theirs / ours) };
        println!(
            "{name:<20}{modules:>8}{ours:>10.1}{theirs:>10.0}{share:>9}{our_peak:>8.1}{their_peak:>8.1}"
        );
        theirs / ours
    }
}

/// One whole process, from its start to its last file.
fn time_command(bench: &Bench, group: &Group) -> Cost {
    let runs = (0..bench.arguments.runs).map(|_| {
        let folder = tempfile::tempdir().unwrap();
        cost_of(bench.compile_into(folder.path()).args(group.modules.iter().map(|it| &it.path)))
    });
    runs.min_by_key(|cost| cost.time).unwrap()
}

/// The time of each module and of each pass, in a warm context.
fn time_library(bench: &Bench, context: &mut Context, group: &Group) -> (Vec<Duration>, PassTimes) {
    let runs = bench.arguments.runs;
    context.set_timing(false);
    let each = group.modules.iter().map(|module| best_time(context, &module.text, runs)).collect();
    let by_pass = (0..runs).map(|_| {
        context.set_timing(true);
        for module in &group.modules {
            context.compile_object(&module.text).unwrap();
        }
        context.times().unwrap().clone()
    });
    (each, by_pass.min_by_key(PassTimes::total).unwrap())
}

fn best_time(context: &mut Context, text: &str, runs: usize) -> Duration {
    let times = (0..runs).map(|_| {
        let start = Instant::now();
        context.compile_object(text).unwrap();
        start.elapsed()
    });
    times.min().unwrap()
}

fn print_passes(groups: &[PassTimes]) {
    let total: Duration = groups.iter().map(PassTimes::total).sum();
    println!("\nBy pass, in a warm context");
    for (index, (name, _)) in groups[0].iter().enumerate() {
        let time: Duration = groups.iter().map(|times| times.iter().nth(index).unwrap().1).sum();
        let percent = 100.0 * time.div_duration_f64(total);
        if !time.is_zero() {
            println!("  {name:<20}{:>9.1} ms{percent:>5.0}%", time.as_secs_f64() * 1e3);
        }
    }
    println!("  {:<20}{:>9.1} ms", "all", total.as_secs_f64() * 1e3);
}

fn time_small_kernel(bench: &Bench, context: &mut Context, peer: Option<&Peer>) {
    const RUNS: usize = 100;
    let text = fs::read_to_string(own_kernels().join("clamped_axpy.ll")).unwrap();
    context.set_timing(false);
    let ours = best_time(context, &text, RUNS);
    println!("\nA kernel of 20 instructions takes {ours:.1?} through the library");
    if let Some(peer) = peer {
        let (times, _) = peer.time(bench.processor(), std::iter::repeat_n(&*text, RUNS / 3));
        let theirs = times.into_iter().min().unwrap();
        println!("  LLVM takes {theirs:.1?}: 1/{:.1}", theirs.div_duration_f64(ours));
    }
}
