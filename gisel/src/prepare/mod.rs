//! What unoptimised input needs between the IRTranslator and the Legalizer.
//!
//! Every step needs translated code and leaves translated code, and returns at once when it has
//! nothing to do.

mod branches;
mod clobbers;
mod inline;
mod promote;
mod rewrite;
mod slots;
mod spaces;

use crate::Result;
use crate::combine::DeadCode;
use crate::ir::{Body, Function, Module};

/// Promoting one slot can reveal that the pointer kept in it leads to another.
const MAX_ROUNDS: usize = 8;

/// Runs the steps, and keeps their memory between functions.
#[derive(Default)]
pub struct Preparer {
    inliner: inline::Inliner,
    spaces: spaces::SpaceInference,
    promoter: promote::Promoter,
    branches: branches::BranchCleaner,
    clobbers: clobbers::ClobberAnalysis,
    dead_code: DeadCode,
}

impl Preparer {
    /// [`Preparer::inline`], then [`Preparer::function`] on each function that is left.
    pub fn run(&mut self, module: &mut Module) -> Result<()> {
        self.inline(module)?;
        for index in 0..module.function_ids().len() {
            let id = module.function_ids()[index];
            self.function(&mut module.functions[id])?;
        }
        Ok(())
    }

    /// All the steps that work on one function.
    pub fn function(&mut self, function: &mut Function) -> Result<()> {
        let _span = tracing::debug_span!("prepare").entered();
        self.clean_branches(&mut function.body);
        self.infer_spaces(function)?;
        for _ in 0..MAX_ROUNDS {
            if !self.promote_slots(&mut function.body)? || !self.promoter.has_found_pointers {
                break;
            }
            self.infer_spaces(function)?;
        }
        self.mark_loads(function);
        Ok(())
    }

    /// Takes up what folding has made constant: conditions, and offsets into slots. It says whether
    /// it promoted any slot, after which folding again is worth its time.
    pub fn revisit(&mut self, function: &mut Function) -> Result<bool> {
        self.clean_branches(&mut function.body);
        let promoted = self.promote_slots(&mut function.body)?;
        if promoted {
            self.function(function)?;
        }
        Ok(promoted)
    }

    /// Inlines every call, and leaves only the defined functions that are visible outside.
    /// Recursion, and a call to a function with no body, are errors.
    pub fn inline(&mut self, module: &mut Module) -> Result<()> {
        self.inliner.run(module)
    }

    /// Makes accesses through flat pointers use the address space that these must point into.
    /// It says whether anything changed, as do the next two.
    pub fn infer_spaces(&mut self, function: &mut Function) -> Result<bool> {
        let changed = self.spaces.run(function)?;
        if changed {
            // A flat pointer that nothing needs any more would look like an escape of its slot.
            self.dead_code.run(&mut function.body);
        }
        Ok(changed)
    }

    /// Keeps in registers the stack slots whose addresses serve only to access them.
    pub fn promote_slots(&mut self, body: &mut Body) -> Result<bool> {
        self.promoter.run(body)
    }

    /// Folds constant branches, merges and skips blocks, and turns cheap branches into selects.
    pub fn clean_branches(&mut self, body: &mut Body) -> bool {
        self.branches.run(body)
    }

    /// Flags an entry point's loads as `INVARIANT` or `UNCLOBBERED` where they provably are.
    pub fn mark_loads(&mut self, function: &mut Function) {
        self.clobbers.run(function);
    }
}
