//! One wave in a replay: when each of its results is ready, and what it has waited for.

use super::op::{Effect, Op, SCC, Writeback};
use super::report::{Cause, Spent};
use crate::registers::SGPR_SLOTS;
use gisel_amdgpu_isa::{Class, Timing};
use std::collections::VecDeque;

/// When a register's value reaches each kind of reader.
#[derive(Clone, Copy, Default)]
struct Ready {
    vector: u64,
    /// As the sum of a matrix instruction.
    sum: u64,
    scalar: u64,
    /// Branches and memory instructions.
    other: u64,
}

pub struct Wave {
    /// The first cycle in which its next instruction may issue, as far as is known.
    pub now: u64,
    pub spent: Spent,
    registers: Vec<Ready>,
    /// By [`Writeback`], when the last is done.
    written_back: [u64; 3],
    /// By counter, when each operation ends, oldest first.
    in_flight: [VecDeque<(u64, Cause)>; 4],
}

impl Wave {
    pub fn new(now: u64) -> Self {
        let (spent, written_back, in_flight) = Default::default();
        Wave { now, spent, registers: vec![Ready::default(); SCC + 1], written_back, in_flight }
    }

    pub fn stall(&mut self, until: u64, cause: Cause) {
        if until > self.now {
            self.spent.add(cause, until - self.now);
            self.now = until;
        }
    }

    /// Waits for all that `op` needs of this wave's earlier instructions.
    pub fn prepare(&mut self, op: &Op) {
        for &(counter, count) in &op.waits {
            self.wait(counter as usize, count.into());
        }
        let mut until = 0;
        for &register in &op.reads {
            let ready = &self.registers[register];
            until = until.max(match op.class {
                Class::Valu | Class::Trans | Class::Matrix => ready.vector,
                Class::Salu => ready.scalar,
                _ => ready.other,
            });
        }
        for ready in &self.registers[op.sum.clone()] {
            until = until.max(ready.sum);
        }
        for &writeback in &op.drains {
            until = until.max(self.written_back[writeback as usize]);
        }
        self.stall(until, Cause::Dependence);
    }

    fn wait(&mut self, counter: usize, count: usize) {
        while self.in_flight[counter].len() > count
            && let Some((end, cause)) = self.in_flight[counter].pop_front()
        {
            self.stall(end, cause);
        }
    }

    /// A wave holds its place until memory has answered.
    pub fn finish(&mut self) {
        (0..self.in_flight.len()).for_each(|counter| self.wait(counter, 0));
    }

    /// Issues `op` now. Its unit begins on it at `start`.
    pub fn issue(&mut self, op: &Op, start: u64, timing: &Timing) {
        let end = start + u64::from(op.cost.latency);
        for &counter in &op.counters {
            let cause = match op.class {
                Class::Smem => Cause::ScalarMemory,
                Class::Lds => Cause::Lds,
                _ => Cause::VectorMemory,
            };
            self.in_flight[counter as usize].push_back((end, cause));
        }
        let is_vector = matches!(op.class, Class::Valu | Class::Trans | Class::Matrix);
        let delay = if is_vector { timing.vector_writeback } else { timing.scalar_writeback };
        let other = end + u64::from(delay);
        let scalar = if is_vector { other } else { end };
        let ready =
            Ready { vector: end, sum: start + u64::from(op.cost.accumulate), scalar, other };
        for &register in &op.writes {
            self.registers[register] = ready;
            let mut note = |writeback: Writeback| {
                let latest = &mut self.written_back[writeback as usize];
                *latest = other.max(*latest);
            };
            note(if is_vector { Writeback::Vector } else { Writeback::Scalar });
            if is_vector && register < SGPR_SLOTS {
                note(Writeback::VectorToScalar);
            }
        }

        let cause = match op.class {
            _ if op.effect == Effect::NoOp => Cause::NoOps,
            Class::Branch => Cause::Branches,
            _ => Cause::Issue,
        };
        let next = self.now + u64::from(op.cost.issue);
        if cause == Cause::Issue {
            // The rest is a slow operation's, on a processor without a pipeline.
            self.stall(next.min(self.now + u64::from(timing.issue)), Cause::Issue);
            self.stall(next, Cause::SlowAlu);
        }
        self.stall(next, cause);
    }
}
