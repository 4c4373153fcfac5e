//! Schedules a function for latency, with the number of waves that serves it best.
//!
//! Waves hide each other's stalls, but fewer waves have more registers each, and so fewer stalls.
//! The function is first scheduled at the highest occupancy that its pressure allows. If it then
//! stalls for want of registers, it is scheduled again with all that it may have, of which it
//! takes only what it needs. The model chooses between the two.

use super::Unit;
use super::graph::Graph;
use super::groups::Groups;
use super::latency::{ListScheduler, Lists, Outcome, Start};
use super::model::{Model, Pipe};
use crate::machine::nesting::Nesting;
use crate::regalloc::code::*;
use crate::regalloc::liveness::mark_live_outs;
use gisel::ir::Block;
use std::ops::Range;

/// The assigner needs this many VGPRs, and a share of the rest, for the gaps between tuples.
const SLACK: u32 = 3;
/// SGPRs and AGPRs hold wider tuples, and seldom cost a wave.
const OTHER_SLACK: u32 = 24;
/// What the spiller may reserve in each file, for scratch, long branches and cycles of copies.
const RESERVED: Pressure = PerFile([12, 3, 3]);
/// A lower occupancy is tried if stalls for want of registers take this share of the time, or the
/// second share on a saturated SIMD.
const STARVED_SHARE: [u64; 2] = [16, 2];
/// A SIMD is saturated if it has this many times the waves that keep it busy. They then hide cache
/// misses too, which the model does not see and a schedule cannot cover.
const SATURATION: u64 = 4;
/// A shorter block has little to gain: without loads, and with them.
const MIN_OPERATIONS: [usize; 2] = [8, 3];

/// One block's part in a [`Trial`].
#[derive(Clone)]
struct Attempt {
    block: Block,
    /// In [`LatencyScheduler::orders`]. It is empty if the block keeps its order.
    order: Range<usize>,
    outcome: Outcome,
}

/// A schedule of the whole function.
#[derive(Default)]
struct Trial {
    attempts: Vec<Attempt>,
    /// The sums of the blocks' figures, each weighted by its depth in loops.
    time: u64,
    starved: u64,
    /// The registers that it needs, with slack.
    registers: Pressure,
}

#[derive(Default)]
pub struct LatencyScheduler {
    graph: Graph,
    /// The block that `graph` describes.
    graph_of: Option<Block>,
    lists: Lists,
    groups: Groups,
    nesting: Nesting,
    orders: Vec<u32>,
    best: Trial,
    next: Trial,
    old_ops: Vec<Op>,
}

fn vector_slack(registers: u32) -> u32 {
    SLACK + registers / 16
}

/// The pressure that a block's schedule aims to stay within, and the highest that is accepted. `old`
/// is its pressure now, `registers` what the occupancy allows, and `most` what the budget does.
fn limits(
    old: Pressure,
    registers: Pressure,
    most: Pressure,
    widest_result: Pressure,
) -> (Pressure, Pressure) {
    // The spiller takes no result to reuse the registers of a source.
    let mut highest = PerFile::from_fn(|file| {
        registers[file].min(most[file].saturating_sub(widest_result[file].max(1) + RESERVED[file]))
    });
    let slack = PerFile([OTHER_SLACK, vector_slack(registers[File::Vector]), OTHER_SLACK]);
    let room = PerFile::from_fn(|file| {
        let needed = match file {
            // A block that spills anyway does better to spill a little more, and batch its loads.
            File::Vector if old[file] > most[file] => old[file] + most[file] / 16,
            File::Vector => old[file].min(highest[file]),
            _ => old[file],
        };
        registers[file].saturating_sub(slack[file]).min(highest[file]).max(needed)
    });
    highest.raise(old);
    highest.raise(room);
    (room, highest)
}

impl LatencyScheduler {
    /// Needs annotated code, and leaves each block annotated. Returns the registers that the
    /// schedule was made for.
    pub fn run(&mut self, unit: &mut Unit, model: &Model) -> Pressure {
        self.graph.reset(unit.code);
        self.graph_of = None;
        self.orders.clear();
        self.nesting.compute(unit.cfg);
        let (budget, most) = (unit.budget, unit.most_registers());
        let least = budget.room(unit.liveness.min_pressure).lowered(most);
        let busy = self.first_trial(unit, model, least);

        // The size of the launch is not known. With few waves one wave's time counts, and with many
        // the time that each adds to the SIMD's, so the cost is the product.
        let cost = |trial: &Trial| {
            let waves = u64::from(budget.occupancy(trial.registers));
            let share = busy + trial.time.saturating_sub(busy) / waves;
            tracing::debug!(waves, trial.time, trial.starved, busy, "tried an occupancy");
            u128::from(trial.time) * u128::from(share)
        };
        let Trial { time, starved, registers, .. } = self.best;
        let is_saturated = busy * u64::from(budget.occupancy(registers)) > SATURATION * time;
        if starved * STARVED_SHARE[usize::from(is_saturated)] > time
            && most[File::Vector] > least[File::Vector]
        {
            self.retry_starved(unit, model, most);
            if cost(&self.next) < cost(&self.best) {
                std::mem::swap(&mut self.best, &mut self.next);
            }
        }
        self.reorder(unit);
        self.best.registers
    }

    /// Returns for how long one wave occupies the busiest pipe.
    fn first_trial(&mut self, unit: &mut Unit, model: &Model, room: Pressure) -> u64 {
        let mut busy = [0; Pipe::COUNT];
        self.best.attempts.clear();
        for block in unit.code.block_ids() {
            let data = &unit.code.blocks[block];
            if data.ops.len() - data.phis >= MIN_OPERATIONS[usize::from(data.loaded_words != 0)] {
                let attempt = self.attempt(unit, model, block, room);
                self.best.attempts.push(attempt);
                let weight = u64::from(self.nesting.weight(block));
                busy.iter_mut().zip(self.graph.busy).for_each(|(sum, it)| *sum += weight * it);
            }
        }
        self.best.add_up(&self.nesting, unit.liveness.min_pressure, room);
        for pipe in Pipe::MEMORIES {
            busy[pipe as usize] *= Model::sharing(pipe);
        }
        busy.into_iter().max().unwrap_or(0)
    }

    /// Makes `next` from `best`, with more room for the blocks that lacked it.
    fn retry_starved(&mut self, unit: &mut Unit, model: &Model, room: Pressure) {
        self.next.attempts.clone_from(&self.best.attempts);
        for index in 0..self.next.attempts.len() {
            let Attempt { block, outcome, .. } = self.next.attempts[index];
            if outcome.starved != 0 {
                self.next.attempts[index] = self.attempt(unit, model, block, room);
            }
        }
        self.next.add_up(&self.nesting, unit.liveness.min_pressure, room);
    }

    /// Schedules one block within `registers`.
    fn attempt(
        &mut self,
        unit: &mut Unit,
        model: &Model,
        block: Block,
        registers: Pressure,
    ) -> Attempt {
        if self.graph_of.replace(block) != Some(block) {
            self.graph.build(model, unit.code, unit.cfg, block);
        }
        let old = unit.code.blocks[block].min_pressure;
        let (mut room, highest) =
            limits(old, registers, unit.most_registers(), self.graph.widest_result);
        let start = self.orders.len();
        // The scheduler can overshoot where it returns to the old order. It then tries once more.
        let mut outcome = Outcome::default();
        for _ in 0..2 {
            let mark = unit.liveness.new_mark();
            let live_out = mark_live_outs(unit.code, unit.cfg, block, mark);
            let from = Start { mark, live_out, room, margins: model.margins };
            self.groups.find(model.body, unit.code, &self.graph);
            let Self { lists, graph, orders, groups, .. } = self;
            outcome = ListScheduler::new(lists, graph, unit.code, orders, from).run(groups);
            tracing::debug!(%block, room = ?room.0, old = ?old.0, ?outcome, "scheduled for latency");
            let peak = outcome.peak;
            if !peak.exceeds(highest) {
                break;
            }
            self.orders.truncate(start);
            room =
                PerFile::from_fn(|it| room[it].saturating_sub(peak[it].saturating_sub(room[it])));
            outcome =
                Outcome { peak: old, starved: outcome.time, time: outcome.time.saturating_mul(2) };
        }
        Attempt { block, order: start..self.orders.len(), outcome }
    }

    fn reorder(&mut self, unit: &mut Unit) {
        for Attempt { block, order, .. } in &self.best.attempts {
            let order = self.orders[order.clone()].iter().rev();
            if order.clone().is_sorted() {
                continue;
            }
            let end = unit.code.blocks[*block].ops.end;
            let ops = &mut unit.code.ops[end - order.len()..end];
            self.old_ops.clear();
            self.old_ops.extend_from_slice(ops);
            ops.iter_mut().zip(order).for_each(|(op, &from)| *op = self.old_ops[from as usize]);
            unit.liveness.keep_order(unit.code, unit.cfg, *block);
        }
    }
}

impl Trial {
    fn add_up(&mut self, nesting: &Nesting, least: Pressure, room: Pressure) {
        (self.time, self.starved, self.registers) = (0, 0, least);
        for Attempt { block, outcome, .. } in &self.attempts {
            let weight = u64::from(nesting.weight(*block));
            self.time += weight * outcome.time as u64;
            self.starved += weight * outcome.starved as u64;
            self.registers.raise(outcome.peak);
        }
        let vgprs = &mut self.registers[File::Vector];
        *vgprs = (*vgprs + vector_slack(*vgprs)).min(room[File::Vector]);
    }
}
