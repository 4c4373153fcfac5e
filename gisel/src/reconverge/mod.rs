//! Structurises divergent control flow, for a machine that runs many lanes under one mask.
//!
//! As in Wahlster and Hähnle's reconverging CFGs, each divergent branch gets a successor that
//! post-dominates it, and uniform branches stay as they are. Here the branch also dominates that
//! successor, and shares it with no other. So masks nest like brackets, and the lanes that wait need
//! no phis. `docs/contributor/selection.md` shows the result.

pub(crate) mod edit;
mod irreducible;
mod lane_copies;
mod plan;
mod repair;
mod returns;
mod rewrite;

use crate::Result;
use crate::analysis::cfg::{BlockSorter, Structure};
use crate::analysis::uniformity::Uniformity;
use crate::ir::{Body, Function};
use edit::Constants;

/// The memory of the steps of reconvergence.
#[derive(Debug, Default)]
pub(crate) struct Reconverger {
    sorter: BlockSorter,
    plan: plan::Plan,
    rewriter: rewrite::Rewriter,
    repair: repair::SsaRepair,
    lane_copies: lane_copies::LaneCopier,
    constants: Constants,
}

impl Reconverger {
    /// Needs generic code without switches. Leaves its loops reducible and contiguous, with
    /// `structure` up to date. It does nothing to a single block.
    pub fn make_reducible(&mut self, body: &mut Body, structure: &mut Structure) -> Result<()> {
        self.constants.clear();
        if body.block_count() == 1 {
            return Ok(());
        }
        // From here on, a bank marks the masks that reconvergence makes.
        body.clear_banks();
        self.sort(body, structure);
        if !structure.loops.side_entries().is_empty() {
            irreducible::make_reducible(body, structure, &mut self.repair, &mut self.constants)?;
            self.sort(body, structure);
        }
        Ok(())
    }

    /// Needs what [`Reconverger::make_reducible`] leaves, and its `uniformity`. Leaves each divergent
    /// branch as a `G_DIVERGE_*` instruction, with `structure` up to date and `uniformity` out of date.
    pub fn reconverge(
        &mut self,
        function: &mut Function,
        structure: &mut Structure,
        uniformity: &Uniformity,
    ) -> Result<()> {
        let body = &mut function.body;
        if returns::unify_returns(body, &structure.cfg, &mut self.constants) {
            self.sort(body, structure);
        }
        let Self { plan, rewriter, repair, lane_copies, constants, .. } = self;
        plan.make(body, structure, |body, block| {
            uniformity.divergence(body.terminator(block)).is_some()
        });
        rewriter.run(body, structure, plan, repair, constants)?;
        structure.compute(body);
        lane_copies.run(body, &structure.cfg, constants)?;
        body.check_size(function.loc)
    }

    fn sort(&mut self, body: &mut Body, structure: &mut Structure) {
        self.sorter.run(body);
        structure.compute(body);
    }
}
