//! Where a context's time goes.

use std::time::{Duration, Instant};

/// The steps that are timed, in the order that they run.
#[derive(Clone, Copy)]
pub(super) enum Step {
    Read,
    Verify,
    Translate,
    Prepare,
    Combine,
    Legalize,
    Hoist,
    SelectBanks,
    SelectInstructions,
    Allocate,
    Lower,
    Waits,
    Hazards,
    Encode,
    Write,
    Print,
}

const NAMES: [&str; Step::Print as usize + 1] = [
    "read",
    "verify",
    "irtranslator",
    "prepare",
    "combine",
    "legalizer",
    "hoist",
    "regbankselect",
    "instruction-select",
    "allocate",
    "lower",
    "waits",
    "hazards",
    "encode",
    "write",
    "print",
];

/// The time that each pass has taken, over all that a [`Context`](super::Context) has compiled.
#[derive(Clone, Debug, Default)]
pub struct PassTimes([Duration; NAMES.len()]);

impl PassTimes {
    /// Each pass's name and time, in the order that they run. The list grows with the compiler.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, Duration)> {
        NAMES.into_iter().zip(self.0)
    }

    /// The time of all passes together.
    pub fn total(&self) -> Duration {
        self.0.iter().sum()
    }
}

/// Reads the clock only if someone has asked for times.
#[derive(Default)]
pub(super) struct Stopwatch(pub Option<PassTimes>);

impl Stopwatch {
    pub fn add(&mut self, other: &Stopwatch) {
        if let (Some(times), Some(more)) = (&mut self.0, &other.0) {
            times.0.iter_mut().zip(more.0).for_each(|(time, more)| *time += more);
        }
    }

    #[inline]
    pub fn time<T>(&mut self, step: Step, work: impl FnOnce() -> T) -> T {
        let start = self.0.is_some().then(Instant::now);
        let result = work();
        if let (Some(times), Some(start)) = (&mut self.0, start) {
            times.0[step as usize] += start.elapsed();
        }
        result
    }
}
