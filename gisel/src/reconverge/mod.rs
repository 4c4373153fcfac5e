//! Makes control flow fit for a machine that runs many lanes under one mask.
//!
//! As in Wahlster and Hähnle's reconverging graphs, each divergent branch gets a successor that
//! post-dominates it, and uniform branches stay as they are. Here the branch also dominates that
//! successor, which is its alone, so masks nest like brackets and the waiting lanes need no phis.

mod distinct;
mod edit;
mod irreducible;
mod lanes;
mod plan;
mod repair;
mod returns;
mod rewrite;

pub(crate) use distinct::make_scalar;
pub(crate) use edit::{Constants, insert_value};

use crate::Result;
use crate::analysis::cfg::{BlockSorter, Structure};
use crate::analysis::uniformity::{Branches, Uniformity};
use crate::banks::BankTarget;
use crate::ir::Function;

/// Needs generic code without switches. Leaves each divergent branch as a `G_DIVERGE_*`
/// instruction, in reducible and contiguous loops, with each lane's meaning unchanged.
#[derive(Debug, Default)]
pub struct Reconverger {
    sorter: BlockSorter,
    plan: plan::Plan,
    rewriter: rewrite::Rewriter,
    repair: repair::Repair,
    lanes: lanes::LaneKeeper,
    constants: Constants,
}

impl Reconverger {
    /// Also leaves `uniformity` up to date, and `structure` too if there is more than one block.
    pub fn run(
        &mut self,
        function: &mut Function,
        target: &impl BankTarget,
        structure: &mut Structure,
        uniformity: &mut Uniformity,
    ) -> Result<()> {
        let Self { sorter, plan, rewriter, repair, lanes, constants } = self;
        let body = &mut function.body;
        if body.block_count() > 1 {
            body.clear_banks();
            sorter.run(body);
            structure.compute(body);
            if !structure.loops.side_entries().is_empty() {
                irreducible::make_reducible(body, structure, repair, constants)?;
                sorter.run(body);
                structure.compute(body);
            }
        }
        uniformity.compute(function, structure, Branches::Inferred)?;
        if distinct::make_loops(&mut function.body, target, uniformity, constants)? {
            function.body.clear_banks();
            sorter.run(&mut function.body);
            structure.compute(&function.body);
            uniformity.compute(function, structure, Branches::Inferred)?;
        }
        if !uniformity.has_divergent_branch() {
            return Ok(());
        }

        let _span = tracing::debug_span!("reconverge").entered();
        let body = &mut function.body;
        if returns::unify_returns(body, &structure.cfg, constants) {
            sorter.run(body);
            structure.compute(body);
        }
        plan.make(body, structure, |body, block| {
            uniformity.divergence(body.terminator(block)).is_some()
        });
        rewriter.run(body, structure, plan, repair, constants)?;
        structure.compute(body);
        lanes.run(body, &structure.cfg, constants)?;
        body.check_size(function.loc)?;
        uniformity.compute(function, structure, Branches::Explicit)
    }
}
