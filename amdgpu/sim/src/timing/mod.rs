//! Models how long a launch takes.
//!
//! The simulator first runs the launch, and a [`Recording`] keeps the path of each wave. The paths
//! are then replayed against the processor's rates and latencies, twice: with every wave alone on a
//! SIMD, and with as many on one SIMD as fit. Values play no part in that, so a replay is cheap, and
//! a launch that is not timed pays nothing.

mod occupancy;
mod op;
mod report;
mod simd;
mod wave;

use crate::step::Step;
use crate::trace::TraceStep;
use gisel_amdgpu_isa::{DecodeError, Processor, WaveSize, decode};
use hashbrown::HashMap;
pub use occupancy::Limit;
pub(crate) use occupancy::Occupancy;
use op::Op;
pub use report::{Busy, Cycles, Executed, Spent};
use simd::Replay;
use std::collections::BTreeMap;

/// The work-groups that stand for a launch.
const RECORDED_GROUPS: usize = 8;

/// The instructions that a wave executed, as places in [`Recording::ops`].
type Path = Vec<u32>;

/// What the first work-groups of a launch executed.
pub(crate) struct Recording {
    processor: &'static Processor,
    ops: Vec<Op>,
    /// By address, and by whether the instruction jumped.
    places: HashMap<(u32, bool), u32>,
    groups: Vec<Vec<Path>>,
    latest: Option<[u32; 3]>,
}

impl Recording {
    pub fn new(processor: &'static Processor) -> Self {
        let (ops, places, groups) = Default::default();
        Recording { processor, ops, places, groups, latest: None }
    }

    pub fn add(&mut self, &TraceStep { wave, step, .. }: &TraceStep) {
        if self.latest != Some(wave.group) {
            if self.groups.len() == RECORDED_GROUPS {
                return;
            }
            self.latest = Some(wave.group);
            self.groups.push(Vec::new());
        }
        let jumped = wave.next != u64::from(wave.current) + u64::from(step.size);
        let place = *self.places.entry((wave.current, jumped)).or_insert_with(|| {
            self.ops.push(Op::new(step, jumped, self.processor, wave.allocation.wave));
            self.ops.len() as u32 - 1
        });
        let (last, number) = (self.groups.len() - 1, wave.number as usize);
        let paths = &mut self.groups[last];
        if paths.len() <= number {
            paths.resize(number + 1, Path::new());
        }
        paths[number].push(place);
    }

    /// The launch must have run to its end.
    pub fn cycles(&self, occupancy: &Occupancy) -> Cycles {
        let spent = self.alone();
        let (at_occupancy, busy) = self.sharing(occupancy);
        Cycles {
            one_wave: spent.total(),
            spent,
            at_occupancy: at_occupancy.round() as u64,
            waves_per_simd: f64::from(occupancy.waves()) / f64::from(occupancy.simds),
            limit: occupancy.limit,
            busy,
            mix: self.mix(),
        }
    }

    fn mix(&self) -> Vec<Executed> {
        let paths = || self.groups.iter().flatten();
        let mut counts = vec![0u32; self.ops.len()];
        paths().flatten().for_each(|&place| counts[place as usize] += 1);
        let (waves, mut totals) = (paths().count() as f64, BTreeMap::new());
        for (op, count) in self.ops.iter().zip(counts) {
            let mnemonic = op.mnemonic;
            let total =
                totals.entry(mnemonic).or_insert(Executed { mnemonic, count: 0.0, cycles: 0.0 });
            total.count += f64::from(count) / waves;
            total.cycles += f64::from(count) / waves * f64::from(op.cost.busy.max(op.cost.issue));
        }
        let mut mix: Vec<_> = totals.into_values().collect();
        mix.sort_by(|a, b| b.cycles.total_cmp(&a.cycles));
        mix
    }

    /// The mean, over work-groups, of the wave that ends last.
    fn alone(&self) -> Spent {
        let slowest = |paths: &Vec<Path>| {
            let mut replay = Replay::new(self.processor, &self.ops, paths.len(), 1);
            replay.launch(paths.iter().enumerate(), 0);
            while replay.step().is_some() {}
            replay.slowest()
        };
        Spent::mean(self.groups.iter().map(slowest))
    }

    /// The cycles that a SIMD spends for each wave. Some SIMDs may hold a wave more than others.
    fn sharing(&self, occupancy: &Occupancy) -> (f64, Busy) {
        let fuller = occupancy.waves() % occupancy.simds;
        let (mut rate, mut busy) = (0.0, Busy::default());
        for (simd, count) in [(0, fuller), (fuller, occupancy.simds - fuller)] {
            let seats = occupancy.seats(simd);
            if count != 0 && !seats.is_empty() {
                let weight = f64::from(count) / f64::from(occupancy.simds);
                let (cycles, shares) = self.steady_state(&seats, occupancy);
                rate += weight / cycles;
                busy.add(shares, weight);
            }
        }
        (1.0 / rate, busy)
    }

    /// Replays one SIMD, on which a new work-group follows each that ends. `seats` has the number
    /// of waves that each resident work-group has there.
    fn steady_state(&self, seats: &[usize], occupancy: &Occupancy) -> (f64, Busy) {
        let sharers = self.processor.resources.simds_per_cu.min(occupancy.waves());
        let mut replay = Replay::new(self.processor, &self.ops, 1, sharers.into());
        replay.frees_early = occupancy.limit == Limit::Vgprs;
        // Every recorded wave takes its turn.
        let mut turn = 0;
        let mut launch = |replay: &mut _, count: usize, time| {
            let paths = &self.groups[turn % self.groups.len()];
            let first = turn / self.groups.len() + turn % self.groups.len();
            let seat = |index| (0, &paths[(first + index * paths.len() / count) % paths.len()]);
            Replay::launch(replay, (0..count).map(seat), time);
            turn += 1;
        };
        seats.iter().for_each(|&count| launch(&mut replay, count, 0));

        let paths = || self.groups.iter().flatten();
        let length = paths().map(Vec::len).sum::<usize>().div_ceil(paths().count());
        let waves: usize = seats.iter().sum();
        let mut run = |rounds: usize| {
            let mut now = 0;
            for _ in 0..rounds * waves * length {
                now = replay.step().unwrap_or(now);
                if let Some((count, time)) = replay.vacated.take() {
                    launch(&mut replay, count, time);
                }
            }
            (now, replay.take_busy())
        };
        // The first waves start together, and so all wait at once, as later ones do not.
        const ROUNDS: usize = 2;
        let (start, _) = run(1);
        let (end, busy) = run(ROUNDS);
        // A queue for memory may still be draining.
        let cycles = busy.into_iter().fold((end - start).max(1), u64::max) as f64;
        (cycles / (ROUNDS * waves) as f64, Busy::new(busy.map(|it| it as f64 / cycles)))
    }
}

/// The cycle in which a lone wave issues each instruction of `code`, where no branch is taken.
pub fn issue_cycles(
    processor: &'static Processor,
    wave: WaveSize,
    mut code: &[u8],
) -> Result<Vec<u64>, DecodeError> {
    let mut ops = Vec::new();
    while !code.is_empty() {
        let (instruction, size) = decode(processor, wave, code)?;
        let step = Step::new(instruction, size as u32, processor, wave);
        ops.push(Op::new(&step, false, processor, wave));
        code = &code[size..];
    }
    let path = (0..ops.len() as u32).collect();
    let mut replay = Replay::new(processor, &ops, 1, 1);
    replay.launch([(0, &path)].into_iter(), 0);
    Ok(std::iter::from_fn(|| replay.step()).collect())
}
