//! Replays waves on SIMDs. Each wave issues in order; of those that can, the oldest goes first.

use super::Path;
use super::op::{Effect, Op};
use super::report::{Cause, Spent};
use super::wave::Wave;
use gisel_amdgpu_isa::{Cost, Processor, Timing, Unit};

const VECTOR: usize = Unit::Vector as usize;

/// The units of one SIMD.
#[derive(Clone, Copy, Default)]
struct Simd {
    /// When each can take another instruction.
    free: [u64; Unit::COUNT],
    busy: [u64; Unit::COUNT],
    /// The unit of the last instruction that held the vector ALU.
    holder: Option<Unit>,
}

impl Simd {
    /// When an instruction can issue. Those for memory join a queue, and need not wait.
    fn accepts(&self, cost: &Cost) -> u64 {
        let own = match cost.unit {
            None | Some(Unit::Lds | Unit::VectorMemory) => 0,
            Some(unit) => self.free[unit as usize],
        };
        if cost.vector_busy == 0 { own } else { own.max(self.free[VECTOR]) }
    }

    /// Gives the cycle in which the unit begins. `sharers` SIMDs load the paths to memory alike.
    fn occupy(&mut self, cost: &Cost, now: u64, sharers: u64) -> u64 {
        let Some(unit) = cost.unit else { return now };
        let is_shared = matches!(unit, Unit::Lds | Unit::VectorMemory);
        let cycles = u64::from(cost.busy) * if is_shared { sharers } else { 1 };
        let start = now.max(self.free[unit as usize]);
        self.free[unit as usize] = start + cycles;
        self.busy[unit as usize] += cycles;
        if cost.vector_busy != 0 {
            self.holder = Some(unit);
            if unit != Unit::Vector {
                self.free[VECTOR] = start + u64::from(cost.vector_busy);
                self.busy[VECTOR] += u64::from(cost.vector_busy);
            }
        }
        start
    }
}

struct Resident<'a> {
    wave: Wave,
    /// The instructions that it has yet to issue.
    path: &'a [u32],
    simd: usize,
    group: usize,
    /// It has arrived at the barrier, and others have not.
    has_signalled: bool,
    is_blocked: bool,
    /// When its last barrier opened.
    released: u64,
    has_freed_vgprs: bool,
}

pub struct Replay<'a> {
    timing: &'static Timing,
    ops: &'a [Op],
    simds: Vec<Simd>,
    sharers: u64,
    /// Oldest first. A work-group's waves are adjacent, and stay until the last one ends.
    residents: Vec<Resident<'a>>,
    launched: usize,
    slowest: Spent,
    /// Whether a wave that has freed its VGPRs makes room before its stores are done.
    pub frees_early: bool,
    /// The size of the work-group that has just ended, and when it did.
    pub vacated: Option<(usize, u64)>,
}

impl<'a> Replay<'a> {
    pub fn new(processor: &Processor, ops: &'a [Op], simds: usize, sharers: u64) -> Self {
        Replay {
            timing: processor.timing(),
            ops,
            simds: vec![Simd::default(); simds],
            sharers,
            residents: Vec::new(),
            launched: 0,
            slowest: Spent::default(),
            frees_early: false,
            vacated: None,
        }
    }

    /// Starts a work-group at `time`, given each wave's SIMD and path.
    pub fn launch(&mut self, waves: impl Iterator<Item = (usize, &'a Path)>, time: u64) {
        self.launched += 1;
        self.residents.extend(waves.map(|(simd, path)| Resident {
            wave: Wave::new(time),
            path,
            simd,
            group: self.launched,
            has_signalled: false,
            is_blocked: false,
            released: 0,
            has_freed_vgprs: false,
        }));
    }

    /// Where the time of the longest wave so far went.
    pub fn slowest(&self) -> Spent {
        self.slowest
    }

    /// The cycles for which each unit of the first SIMD was busy since the last call.
    pub fn take_busy(&mut self) -> [u64; Unit::COUNT] {
        std::mem::take(&mut self.simds[0].busy)
    }

    /// Issues one instruction and gives its cycle, or `None` if all waves have ended.
    pub fn step(&mut self) -> Option<u64> {
        let (now, index) = self.earliest()?;
        let resident = &mut self.residents[index];
        let (op, simd) = (&self.ops[resident.path[0] as usize], &mut self.simds[resident.simd]);
        let is_matrix = op.cost.unit == Some(Unit::Matrix) || simd.holder == Some(Unit::Matrix);
        resident.wave.stall(now, if is_matrix { Cause::Matrix } else { Cause::SlowAlu });
        resident.wave.issue(op, simd.occupy(&op.cost, now, self.sharers), self.timing);
        resident.path = &resident.path[1..];

        match op.effect {
            Effect::Barrier { signals, waits } => {
                resident.has_signalled |= signals;
                resident.is_blocked = waits && resident.has_signalled;
                if waits {
                    resident.wave.stall(resident.released, Cause::Barriers);
                }
            }
            Effect::FreeVgprs => resident.has_freed_vgprs = true,
            Effect::None | Effect::NoOp => {}
        }
        match resident.path.first() {
            Some(_) if resident.is_blocked => {}
            Some(&next) => resident.wave.prepare(&self.ops[next as usize]),
            None if resident.has_freed_vgprs && self.frees_early => {}
            None => resident.wave.finish(),
        }
        if resident.path.is_empty() || matches!(op.effect, Effect::Barrier { .. }) {
            let group = resident.group;
            self.synchronise(group, now);
        }
        Some(now)
    }

    fn earliest(&self) -> Option<(u64, usize)> {
        let (mut best, mut chosen) = (u64::MAX, None);
        for (index, resident) in self.residents.iter().enumerate() {
            if resident.wave.now < best
                && !resident.is_blocked
                && let [next, ..] = *resident.path
            {
                let accepted = self.simds[resident.simd].accepts(&self.ops[next as usize].cost);
                if accepted < best {
                    (best, chosen) = (accepted.max(resident.wave.now), Some(index));
                }
            }
        }
        Some((best, chosen?))
    }

    /// Opens the group's barrier if all its waves have arrived, and removes it if all have ended.
    fn synchronise(&mut self, group: usize, now: u64) {
        let start = self.residents.partition_point(|it| it.group < group);
        let range = start..self.residents.partition_point(|it| it.group <= group);
        let members = &mut self.residents[range.clone()];
        if members.iter().all(|it| it.path.is_empty()) {
            let waves = || members.iter().map(|it| &it.wave);
            self.vacated = waves().map(|wave| (range.len(), wave.now)).max();
            let all = waves().map(|wave| wave.spent).chain([self.slowest]);
            self.slowest = all.max_by_key(Spent::total).unwrap_or_default();
            self.residents.drain(range);
        } else if members.iter().all(|it| it.has_signalled || it.path.is_empty()) {
            for member in members {
                (member.has_signalled, member.released) =
                    (false, now + u64::from(self.timing.barrier));
                if std::mem::take(&mut member.is_blocked)
                    && let [next, ..] = *member.path
                {
                    member.wave.stall(member.released, Cause::Barriers);
                    member.wave.prepare(&self.ops[next as usize]);
                }
            }
        }
    }
}
