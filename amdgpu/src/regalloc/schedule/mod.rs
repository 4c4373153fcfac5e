//! Schedules each block before registers are assigned: first for occupancy, then for latency.
//!
//! A block whose pressure costs occupancy is reordered to need fewer registers. Then loads are
//! hoisted, each with the arithmetic of its address, as far as they can go without costing
//! occupancy.

mod hoist;
mod pressure;

use super::budget::Budget;
use super::code::*;
use super::liveness::Liveness;
use super::liveness::isolate::copy_live_tied_sources;
use gisel::analysis::cfg::Cfg;
use gisel::ir::Block;
use pressure::Strategy;

/// Hoisting leaves this many registers, and a sixteenth of the rest, for the gaps between tuples.
const SLACK: u32 = 3;
/// Hoisting also stays this far below the budget, so that it never causes a spill.
const SPILL_SLACK: Pressure = PerFile([24, 6, 0]);
/// A block that loads fewer words has no use for [`Strategy::ConsumeLoads`].
const TILE_WORDS: u32 = 32;
/// A longer function keeps its order, since its dependence graph would take too much memory.
const MAX_REORDERED: usize = 2_000_000;

#[derive(Default)]
pub struct Scheduler {
    pressure: pressure::PressureScheduler,
    hoister: hoist::Hoister,
    old_order: Vec<Op>,
    best_order: Vec<Op>,
}

impl Scheduler {
    /// Needs annotated code, and leaves it so.
    pub fn run(
        &mut self,
        code: &mut Code,
        cfg: &Cfg,
        liveness: &mut Liveness,
        budget: &Budget,
        limit: Pressure,
    ) {
        if code.has_untracked_vcc || !liveness.forced_spills.is_empty() {
            return;
        }
        let goal = budget.room(Pressure::default()).lowered(limit);
        if liveness.min_pressure.exceeds(goal) && code.ops.len() <= MAX_REORDERED {
            self.pressure.reset(code);
            for block in code.block_ids() {
                if code.blocks[block].min_pressure.exceeds(goal) {
                    self.lower_pressure(code, cfg, liveness, block, goal);
                }
            }
            liveness.finish_orders(code, cfg);
            copy_live_tied_sources(code, cfg, liveness);
        }
        if !code.blocks.values().iter().any(hoist::may_gain) {
            return;
        }
        let room = budget.room(liveness.min_pressure);
        let room = PerFile::from_fn(|file| {
            let unspilled =
                budget.allowed[file].len().min(limit[file]).saturating_sub(SPILL_SLACK[file]);
            room[file].saturating_sub(SLACK + room[file] / 16).min(unspilled)
        });
        let mut has_moved = false;
        for block in code.block_ids() {
            if hoist::may_gain(&code.blocks[block]) && self.hoister.run(code, block, room) {
                liveness.keep_order(code, cfg, block);
                tracing::debug!(%block, room = ?room.0, "hoisted loads");
                has_moved = true;
            }
        }
        if has_moved {
            liveness.finish_orders(code, cfg);
            copy_live_tied_sources(code, cfg, liveness);
        }
    }

    /// Tries each [`Strategy`] until one is within `goal`, and else keeps the order with the least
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
        let strategies = [Strategy::DepthFirst, Strategy::InOrder, Strategy::ConsumeLoads];
        for &strategy in &strategies[..2 + usize::from(has_tiles)] {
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
