//! The optimiser: passes from generic code to generic code, for any target.
//!
//! [`Optimizer`] has one method for each pass, and a target's
//! [`Pipeline`](crate::target::Pipeline) orders them. A pass of the repeated group there returns at
//! once unless an earlier change has made it due, and the group always comes to an end. Every pass
//! leaves well-formed code, and says whether it changed it.

mod agenda;
mod clone;
mod combine;
mod cursor;
mod dce;
mod infer_spaces;
mod inline;
mod licm;
mod mark_loads;
mod mem2reg;
mod merge_ifs;
mod rotate;
mod simplify_cfg;
mod sink;
mod sink_indices;
mod sink_loads;
mod sink_users;
mod slp;
mod split_offsets;
mod strength_reduce;
mod tuning;
mod unroll;

pub use combine::Builder;
pub(crate) use cursor::{Cursor, Pending};
pub(crate) use dce::DeadCode;
pub use tuning::{DefaultTuning, Tuning};

use crate::Result;
use crate::analysis::Analyses;
use crate::ir::{Body, Function, Globals, Module};
use agenda::{Agenda, Pass};
use combine::{Context, Repeat};
use unroll::Unrolled;

/// The loop passes add at most this many instructions, and as many again as the function has.
const BASE_BUDGET: u64 = 6000;

/// What a pass may know besides the function.
#[derive(Clone, Copy)]
pub struct Env<'a> {
    /// The module's variables.
    pub globals: &'a Globals,
    /// The target's answers for this function.
    pub tuning: &'a dyn Tuning,
}

/// The passes, with the memory that they keep between functions.
///
/// Unless it says otherwise, a pass needs translated code and leaves translated code.
#[derive(Default)]
pub struct Optimizer {
    agenda: Agenda,
    /// How many more instructions the loop passes may add, once one has asked.
    budget: Option<u64>,
    pub(crate) analyses: Analyses,
    pending: cursor::Pending,
    inliner: inline::Inliner,
    cfg_simplifier: simplify_cfg::CfgSimplifier,
    space_inference: infer_spaces::SpaceInference,
    mem2reg: mem2reg::Mem2Reg,
    load_marker: mark_loads::LoadMarker,
    rotator: rotate::Rotator,
    combiner: combine::Combiner,
    if_merger: merge_ifs::IfMerger,
    dead_code: DeadCode,
    unroller: unroll::Unroller,
    strength_reducer: strength_reduce::StrengthReducer,
    slp: slp::Slp,
    sinker: sink::Sinker,
    user_sinker: sink_users::UserSinker,
    index_sinker: sink_indices::IndexSinker,
    load_sinker: sink_loads::LoadSinker,
    offset_splitter: split_offsets::OffsetSplitter,
    licm: licm::Licm,
}

impl Optimizer {
    /// Inlines the calls that are worth it, and those of functions that the target cannot call. It
    /// leaves only the functions that are visible outside, and those that they need.
    pub fn inline(
        &mut self,
        module: &mut Module,
        can_be_called: &dyn Fn(&Function) -> bool,
    ) -> Result<()> {
        self.inliner.run(module, &mut self.pending, can_be_called)
    }

    /// Inlines every call, for a target that has none. A call that cannot be inlined is an error.
    pub fn inline_all(&mut self, module: &mut Module) -> Result<()> {
        self.inline(module, &|_| false)?;
        inline::refuse_calls(module)
    }

    /// Starts on another function: every pass of the repeated group is due again.
    pub fn begin(&mut self) {
        self.agenda = Agenda::default();
        self.budget = None;
    }

    /// Folds constant branches, merges and skips blocks, and turns cheap branches into selects.
    pub fn simplify_cfg(&mut self, function: &mut Function, _: Env<'_>) -> Result<bool> {
        let cursor = &mut Cursor::new(&mut function.body, &mut self.pending);
        Ok(self.agenda.start(Pass::SimplifyCfg)
            && self.cfg_simplifier.run(cursor, &mut self.analyses))
    }

    /// Makes accesses through flat pointers use the address space that these must point into.
    pub fn infer_spaces(&mut self, function: &mut Function, _: Env<'_>) -> Result<bool> {
        let changed = self.agenda.start(Pass::InferSpaces)
            && self.space_inference.run(function, &mut self.pending)?;
        if changed {
            if self.space_inference.has_copies {
                // An unused flat pointer would look like an escape of its stack slot.
                self.dead_code.run(&mut function.body);
            }
            self.agenda.request(Pass::Mem2Reg);
        }
        Ok(changed)
    }

    /// Keeps in registers the stack slots whose addresses serve only to access them.
    pub fn mem2reg(&mut self, function: &mut Function, _: Env<'_>) -> Result<bool> {
        let cursor = &mut Cursor::new(&mut function.body, &mut self.pending);
        let changed =
            self.agenda.start(Pass::Mem2Reg) && self.mem2reg.run(cursor, &mut self.analyses)?;
        if changed {
            let is_late = self.agenda.has_run(Pass::Combine);
            if is_late {
                self.agenda.request(Pass::SimplifyCfg);
            }
            // A pointer that was kept in one slot may lead to another.
            if is_late || self.mem2reg.has_found_pointers {
                self.agenda.request(Pass::InferSpaces);
                self.agenda.request(Pass::Mem2Reg);
            }
            self.agenda.request(Pass::MarkLoads);
            self.agenda.request(Pass::Combine);
        }
        Ok(changed)
    }

    /// Flags an entry point's loads as `INVARIANT` or `UNCLOBBERED` where they provably are.
    pub fn mark_loads(&mut self, function: &mut Function, _: Env<'_>) -> Result<bool> {
        if !self.agenda.start(Pass::MarkLoads) || !function.convention.is_entry {
            return Ok(false);
        }
        let cfg = self.analyses.cfg(&function.body);
        Ok(self.load_marker.run(function, cfg))
    }

    /// Moves a loop's test from its start to its end, behind a guard.
    pub fn rotate(&mut self, function: &mut Function, _: Env<'_>) -> Result<bool> {
        if !self.agenda.start(Pass::Rotate) {
            return Ok(false);
        }
        let loops = self.analyses.loops(&function.body);
        Ok(self.rotator.run(&mut Cursor::new(&mut function.body, &mut self.pending), loops))
    }

    /// Folds, numbers values, forwards loads, reassociates addresses and removes dead code.
    /// It builds the function anew, so every run counts as a change.
    pub fn combine(&mut self, function: &mut Function, env: Env<'_>) -> Result<bool> {
        if !self.agenda.start(Pass::Combine) {
            return Ok(false);
        }
        self.fold(function, env, &[])
    }

    /// Merges the `if`s of a row that test one condition.
    pub fn merge_ifs(&mut self, function: &mut Function, _: Env<'_>) -> Result<bool> {
        if !self.agenda.start(Pass::MergeIfs) || function.body.block_count() == 1 {
            return Ok(false);
        }
        let cfg = self.analyses.cfg(&function.body);
        let changed = self.if_merger.run(&mut function.body, cfg);
        if changed {
            self.agenda.request(Pass::SimplifyCfg);
            // Equal loads may now share a block.
            self.agenda.request(Pass::Combine);
        }
        Ok(changed)
    }

    /// Unrolls counted innermost loops, whole or in part, and folds the copies.
    pub fn unroll(&mut self, function: &mut Function, env: Env<'_>) -> Result<bool> {
        if !self.agenda.start(Pass::Unroll) {
            return Ok(false);
        }
        let body = &mut function.body;
        let loops = self.analyses.loops(body);
        let budget = self.budget.get_or_insert(full_budget(body));
        match self.unroller.run(&mut Cursor::new(body, &mut self.pending), loops, budget) {
            Unrolled::Nothing => return Ok(false),
            Unrolled::Loops => {}
            Unrolled::InnerLoop => self.agenda.request(Pass::Unroll),
        }
        let repeats = std::mem::take(&mut self.unroller.repeats);
        self.fold(function, env, &repeats)
    }

    /// Turns addresses that are linear in a loop's counters into pointers that each trip advances.
    pub fn strength_reduce(&mut self, function: &mut Function, _: Env<'_>) -> Result<bool> {
        if !self.agenda.start(Pass::StrengthReduce) {
            return Ok(false);
        }
        let body = &mut function.body;
        let (loops, budget) = (self.analyses.loops(body), self.budget.unwrap_or(full_budget(body)));
        let changed =
            self.strength_reducer.run(&mut Cursor::new(body, &mut self.pending), loops, budget);
        if changed {
            // The Legalizer folds what is new, which saves combining the whole function again.
            self.dead_code.run(body);
        }
        Ok(changed)
    }

    /// Makes packed operations of two like 16-bit expressions that end in one word. It is for
    /// machines that have such operations.
    pub fn slp(&mut self, function: &mut Function, _: Env<'_>) -> Result<bool> {
        let changed = self.slp.run(&mut Cursor::new(&mut function.body, &mut self.pending))?;
        if changed {
            self.dead_code.run(&mut function.body);
        }
        Ok(changed)
    }

    /// Moves what only one side of a branch uses to that side.
    pub fn sink(&mut self, function: &mut Function, _: Env<'_>) -> Result<bool> {
        let cfg = self.analyses.cfg(&function.body);
        Ok(self.sinker.run(&mut function.body, cfg))
    }

    /// Moves the users of masked loads below the masked loads that follow.
    pub fn sink_users(&mut self, function: &mut Function, env: Env<'_>) -> Result<bool> {
        let cfg = self.analyses.cfg(&function.body);
        Ok(self.user_sinker.run(&mut function.body, cfg, env.tuning))
    }

    /// Moves many indices that are made from a few values down to their users.
    pub fn sink_indices(&mut self, function: &mut Function, env: Env<'_>) -> Result<bool> {
        Ok(self.index_sinker.run(&mut function.body, &mut self.analyses, env.tuning))
    }

    /// Moves large groups of loads from low-latency memory down to their users.
    pub fn sink_loads(&mut self, function: &mut Function, env: Env<'_>) -> Result<bool> {
        let cfg = self.analyses.cfg(&function.body);
        Ok(self.load_sinker.run(&mut function.body, cfg, env.tuning))
    }

    /// Gives accesses whose offsets do not fit an instruction a shared base near them.
    /// Needs legal code, and leaves it legal.
    pub fn split_offsets(&mut self, function: &mut Function, env: Env<'_>) -> Result<bool> {
        self.offset_splitter
            .run(&mut Cursor::new(&mut function.body, &mut self.pending), env.tuning)
    }

    /// Moves invariant code out of loops. Needs legal code, and leaves it legal.
    pub fn licm(&mut self, function: &mut Function, _: Env<'_>) -> Result<bool> {
        let loops = self.analyses.loops(&function.body);
        let cursor = &mut Cursor::new(&mut function.body, &mut self.pending);
        Ok(!loops.all().is_empty() && self.licm.run(cursor, loops))
    }

    /// Hands over the names of the rules that the last pass applied.
    pub(crate) fn report(&mut self, notes: &mut crate::notes::Notes) {
        self.combiner.report(notes);
    }

    /// The body that the combiner builds in, which then trades places with the function's.
    pub(crate) fn spare_body(&mut self) -> &mut Body {
        self.combiner.spare_body()
    }

    fn fold(&mut self, function: &mut Function, env: Env<'_>, repeats: &[Repeat]) -> Result<bool> {
        let (Function { params, body, .. }, Env { globals, tuning }) = (function, env);
        self.combiner.run(
            body,
            Context { params, globals, tuning },
            repeats,
            &mut self.analyses,
        )?;
        // Conditions and offsets into stack slots may have become constants.
        self.agenda.request(Pass::SimplifyCfg);
        self.agenda.request(Pass::Mem2Reg);
        self.agenda.request(Pass::MergeIfs);
        Ok(true)
    }
}

fn full_budget(body: &Body) -> u64 {
    BASE_BUDGET + body.inst_count() as u64
}
