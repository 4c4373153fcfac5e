//! The CPU time and memory of other processes.

use nix::sys::resource::{UsageWho, getrusage};
use nix::sys::time::TimeValLike;
use std::process::{Command, Stdio};
use std::time::Duration;

const METER: &str = "--meter";

pub struct Cost {
    /// User and system time.
    pub time: Duration,
    pub peak_megabytes: f64,
    pub output: String,
}

/// Runs a command below a fresh copy of this program, since a child's peak memory starts from its parent's.
pub fn cost_of(command: &Command) -> Cost {
    let mut meter = Command::new(std::env::current_exe().unwrap());
    let output = output_of(meter.arg(METER).arg(command.get_program()).args(command.get_args()));
    let (output, usage) = output.rsplit_once(METER).unwrap();
    let (microseconds, kilobytes) = usage.trim().split_once(' ').unwrap();
    Cost {
        time: Duration::from_micros(microseconds.parse().unwrap()),
        peak_megabytes: kilobytes.parse::<f64>().unwrap() / 1024.0,
        output: output.to_owned(),
    }
}

/// The other side of [`cost_of`]. It returns only if this process is not such a copy.
pub fn serve_as_meter() {
    let mut arguments = std::env::args_os().skip(1);
    if arguments.next().is_none_or(|first| first != METER) {
        return;
    }
    let status = Command::new(arguments.next().unwrap()).args(arguments).status().unwrap();
    let usage = getrusage(UsageWho::RUSAGE_CHILDREN).unwrap();
    let microseconds = (usage.user_time() + usage.system_time()).num_microseconds();
    println!("{METER} {microseconds} {}", usage.max_rss());
    std::process::exit(status.code().unwrap_or(1));
}

pub fn output_of(command: &mut Command) -> String {
    let output = command.stderr(Stdio::inherit()).output().unwrap();
    assert!(output.status.success(), "{:?} failed", command.get_program());
    String::from_utf8(output.stdout).unwrap()
}
