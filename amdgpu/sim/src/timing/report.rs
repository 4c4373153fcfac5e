//! What the timing model finds.

use super::Limit;
use gisel_amdgpu_isa::Unit;
use std::fmt;

/// How long a launch takes on a model of the processor. It prints as a short report, and with
/// `{:#}` lists all of the mix.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Cycles {
    /// From start to end of a work-group whose waves have a SIMD each.
    pub one_wave: u64,
    /// Where those cycles go, in its slowest wave.
    pub spent: Spent,
    /// The cycles that a SIMD takes for each wave, when it always holds as many as fit.
    pub at_occupancy: u64,
    /// How many fit, as a mean over the SIMDs.
    pub waves_per_simd: f64,
    /// Why no more do.
    pub limit: Limit,
    /// How busy the units then are.
    pub busy: Busy,
    /// What a wave executes, dearest first.
    pub mix: Vec<Executed>,
}

/// The instructions of one mnemonic, as a mean over the waves.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Executed {
    /// The mnemonic without its encoding, or `v_dual` for any VOPD pair.
    pub mnemonic: &'static str,
    /// How many a wave executes.
    pub count: f64,
    /// For how long they occupy their unit, or their wave if that is longer.
    pub cycles: f64,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cause {
    Issue,
    Dependence,
    SlowAlu,
    Matrix,
    VectorMemory,
    Lds,
    ScalarMemory,
    NoOps,
    Branches,
    Barriers,
}

const CAUSES: [&str; Cause::Barriers as usize + 1] = [
    "issue",
    "dependences",
    "slow ALU",
    "matrix",
    "vector memory",
    "LDS",
    "scalar memory",
    "no-ops",
    "branches",
    "barriers",
];

const UNITS: [&str; Unit::COUNT] =
    ["scalar ALU", "vector ALU", "transcendental", "matrix", "LDS", "vector memory"];

/// The cycles of one wave, by cause.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Spent([u64; CAUSES.len()]);

impl Spent {
    /// Each cause's name and cycles.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, u64)> {
        CAUSES.into_iter().zip(self.0)
    }

    pub(super) fn add(&mut self, cause: Cause, cycles: u64) {
        self.0[cause as usize] += cycles;
    }

    pub(super) fn total(&self) -> u64 {
        self.0.iter().sum()
    }

    pub(super) fn mean(all: impl ExactSizeIterator<Item = Spent>) -> Spent {
        let count = all.len().max(1) as u64;
        let add = |sum: [u64; _], it: Spent| std::array::from_fn(|cause| sum[cause] + it.0[cause]);
        Spent(all.fold([0; CAUSES.len()], add).map(|sum| (sum + count / 2) / count))
    }
}

/// The share of the time for which each unit works.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Busy([f64; Unit::COUNT]);

impl Busy {
    /// Each unit's name and share, from 0 to 1.
    pub fn iter(&self) -> impl Iterator<Item = (&'static str, f64)> {
        UNITS.into_iter().zip(self.0)
    }

    pub(super) fn new(shares: [f64; Unit::COUNT]) -> Self {
        Busy(shares)
    }

    pub(super) fn add(&mut self, other: Busy, weight: f64) {
        self.0.iter_mut().zip(other.0).for_each(|(sum, share)| *sum += weight * share);
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Limit::Slots => "wave slots",
            Limit::Lds => "LDS",
            Limit::Vgprs => "VGPRs",
            Limit::Sgprs => "SGPRs",
        })
    }
}

impl fmt::Display for Cycles {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Cycles { one_wave, at_occupancy, waves_per_simd, limit, .. } = self;
        let spent = self.spent.iter().filter(|it| it.1 != 0);
        let spent: Vec<_> = spent.map(|(cause, cycles)| format!("{cause} {cycles}")).collect();
        let busy = self.busy.iter().filter(|it| it.1 >= 0.005);
        let busy: Vec<_> = busy.map(|(unit, it)| format!("{unit} {:.0}%", 100.0 * it)).collect();
        writeln!(f, "  one wave: {one_wave} modelled cycles")?;
        writeln!(f, "    {}", spent.join(", "))?;
        write!(f, "  at occupancy: {at_occupancy} modelled cycles a wave, ")?;
        writeln!(f, "with {waves_per_simd} on a SIMD (limited by {limit})")?;
        writeln!(
            f,
            "    busy: {}",
            if busy.is_empty() { "nothing".into() } else { busy.join(", ") }
        )?;
        let dearest = self.mix.iter().take(if f.alternate() { usize::MAX } else { 5 });
        let show = |it: &Executed| format!("{} {:.0} ({:.0})", it.mnemonic, it.cycles, it.count);
        write!(f, "  cycles (and counts): {}", dearest.map(show).collect::<Vec<_>>().join(", "))
    }
}
