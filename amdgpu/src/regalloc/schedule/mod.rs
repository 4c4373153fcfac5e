//! Orders the operations within each block: first for occupancy, then for latency.
//!
//! Where the order of the source costs waves, each value is computed when something asks for it,
//! and whatever frees a register runs as soon as it can. Then loads move up, each with the arithmetic
//! of its address, as far as registers are to spare.

mod demand;
mod hoist;

use super::budget::Budget;
use super::code::*;
use super::liveness::Liveness;
use super::liveness::isolate::copy_shared_ties;
use demand::Strategy;
use gisel::analysis::cfg::Cfg;
use gisel::ir::Block;

/// Registers that are left for the gaps between tuples: these, and a sixteenth of the rest.
const SLACK: u32 = 3;
/// A load that moves must not cause a spill. The spiller sets some SGPRs aside.
const SPILL_SLACK: Pressure = PerFile([24, 6, 0]);
/// A block that loads fewer words has no use for [`Strategy::UseUpLoads`].
const TILE_WORDS: u32 = 32;
/// The graph of a longer function would take too much memory.
const MOST_REORDERED: usize = 2_000_000;

#[derive(Default)]
pub struct Scheduler {
    demand: demand::OnDemand,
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
        if code.names_vcc || !liveness.crowded_out.is_empty() {
            return;
        }
        let best = budget.room(Pressure::default()).lowered(limit);
        if liveness.least.exceeds(best) && code.ops.len() <= MOST_REORDERED {
            self.demand.reset(code);
            for block in code.block_ids() {
                if code.blocks[block].least.exceeds(best) {
                    self.lower_pressure(code, cfg, liveness, block, best);
                }
            }
            liveness.finish_orders(code, cfg);
            copy_shared_ties(code, cfg, liveness);
        }
        if !code.blocks.values().iter().any(hoist::may_gain) {
            return;
        }
        let room = budget.room(liveness.least);
        let room = PerFile::from_fn(|file| {
            let unspilled =
                budget.allowed[file].len().min(limit[file]).saturating_sub(SPILL_SLACK[file]);
            room[file].saturating_sub(SLACK + room[file] / 16).min(unspilled)
        });
        let mut has_moved = false;
        for block in code.block_ids() {
            if hoist::may_gain(&code.blocks[block]) && self.hoister.run(code, block, room) {
                liveness.keep_order(code, cfg, block);
                has_moved = true;
            }
        }
        if has_moved {
            liveness.finish_orders(code, cfg);
            copy_shared_ties(code, cfg, liveness);
        }
    }

    /// Keeps whichever order needs the fewest registers.
    fn lower_pressure(
        &mut self,
        code: &mut Code,
        cfg: &Cfg,
        liveness: &mut Liveness,
        block: Block,
        best: Pressure,
    ) {
        let (mut least, span) = (code.blocks[block].least, code.full_span(block));
        self.old_order.clear();
        self.old_order.extend_from_slice(&code.ops[span.clone()]);
        self.best_order.clear();
        self.demand.find_nodes(code, block, span.clone());
        let has_tiles = code.blocks[block].loaded_words >= TILE_WORDS;
        let strategies = [Strategy::DepthFirst, Strategy::InOrder, Strategy::UseUpLoads];
        for &strategy in &strategies[..2 + usize::from(has_tiles)] {
            self.demand.order(strategy, &self.old_order, &mut code.ops[span.clone()]);
            liveness.try_order(code, cfg, block);
            let new = code.blocks[block].least;
            if FILES.into_iter().any(|it| best[it] < least[it] && new[it] < least[it])
                && FILES.into_iter().all(|it| new[it] <= least[it].max(best[it]))
            {
                if !new.exceeds(best) {
                    return;
                }
                least = new;
                self.best_order.clear();
                self.best_order.extend_from_slice(&code.ops[span.clone()]);
            }
        }
        let order = if self.best_order.is_empty() { &self.old_order } else { &self.best_order };
        code.ops[span].copy_from_slice(order);
        liveness.keep_order(code, cfg, block);
    }
}
