//! Schedules each block before registers are assigned: first for occupancy, then for latency.
//!
//! A block whose pressure costs occupancy is reordered to need fewer registers. A list scheduler
//! then spends the registers that are to spare on hiding latency.

mod graph;
mod groups;
mod latency;
mod model;
mod node_set;
mod occupancy;
mod pressure;

use super::budget::Budget;
use super::code::*;
use super::liveness::Liveness;
use super::liveness::isolate::copy_live_tied_sources;
use gisel::analysis::cfg::Cfg;
use gisel::ir::Block;
pub use model::Model;
use pressure::Strategy::{ConsumeLoads, DepthFirst, InOrder, Lockstep};

/// A block that loads fewer words has no use for [`ConsumeLoads`].
const TILE_WORDS: u32 = 32;
/// A longer function keeps its order, since its dependence graph would take too much memory.
const MAX_REORDERED: usize = 2_000_000;

#[derive(Default)]
pub struct Scheduler {
    pressure: pressure::PressureScheduler,
    latency: occupancy::LatencyScheduler,
    old_order: Vec<Op>,
    best_order: Vec<Op>,
}

/// A function, and the registers that it may have.
pub struct Unit<'a> {
    pub code: &'a mut Code,
    pub cfg: &'a Cfg,
    pub liveness: &'a mut Liveness,
    pub budget: &'a Budget,
    /// The caller's [`RegisterLimit`](crate::RegisterLimit).
    pub limit: Pressure,
}

impl Unit<'_> {
    fn most_registers(&self) -> Pressure {
        PerFile::from_fn(|file| self.budget.allowed[file].len()).lowered(self.limit)
    }
}

impl Scheduler {
    /// Needs annotated code, and leaves it so. Returns the registers that the schedule was made for.
    pub fn run(&mut self, mut unit: Unit, model: &Model) -> Pressure {
        let Unit { ref mut code, cfg, ref mut liveness, budget, limit } = unit;
        if code.has_untracked_vcc
            || !liveness.forced_spills.is_empty()
            || code.ops.len() > MAX_REORDERED
        {
            return Pressure::default();
        }
        let goal = budget.room(Pressure::default()).lowered(limit);
        if liveness.min_pressure.exceeds(goal) {
            self.pressure.reset(code);
            for block in code.block_ids() {
                if code.blocks[block].min_pressure.exceeds(goal) {
                    self.lower_pressure(code, cfg, liveness, block, goal);
                }
            }
            liveness.finish_orders(code, cfg);
        }
        let registers = self.latency.run(&mut unit, model);
        unit.liveness.finish_orders(unit.code, cfg);
        copy_live_tied_sources(unit.code, cfg, unit.liveness);
        registers
    }

    /// Tries each strategy until one is within `goal`, and else keeps the order with the least
    /// pressure.
    fn lower_pressure(
        &mut self,
        code: &mut Code,
        cfg: &Cfg,
        liveness: &mut Liveness,
        block: Block,
        goal: Pressure,
    ) {
        let (mut lowest, span) = (code.blocks[block].min_pressure, code.all_lanes_span(block));
        self.old_order.clear();
        self.old_order.extend_from_slice(&code.ops[span.clone()]);
        self.best_order.clear();
        self.pressure.find_nodes(code, block, span.clone());
        let has_tiles = code.blocks[block].loaded_words >= TILE_WORDS;
        for strategy in [DepthFirst, InOrder, ConsumeLoads, Lockstep] {
            let is_far_off = lowest[File::Vector] > 2 * goal[File::Vector];
            if strategy == ConsumeLoads && !has_tiles || strategy == Lockstep && !is_far_off {
                continue;
            }
            self.pressure.order(strategy, &self.old_order, &mut code.ops[span.clone()]);
            liveness.try_order(code, cfg, block);

            let new = code.blocks[block].min_pressure;
            tracing::debug!(%block, ?strategy, from = ?lowest.0, to = ?new.0, "tried a schedule");
            if FILES.into_iter().any(|it| goal[it] < lowest[it] && new[it] < lowest[it])
                && FILES.into_iter().all(|it| new[it] <= lowest[it].max(goal[it]))
            {
                tracing::debug!(%block, ?strategy, "chose a schedule");
                if !new.exceeds(goal) {
                    return;
                }
                lowest = new;
                self.best_order.clear();
                self.best_order.extend_from_slice(&code.ops[span.clone()]);
            }
        }
        let order = if self.best_order.is_empty() { &self.old_order } else { &self.best_order };
        code.ops[span].copy_from_slice(order);
        liveness.keep_order(code, cfg, block);
    }
}
