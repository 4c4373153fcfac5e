//! The optimisations that unoptimised input needs, and their order.

pub(crate) mod cost;
mod counter;
mod edit;
mod hoist;
mod offsets;
mod pairs;
mod pointers;
mod postpone;
mod rotate;
mod sink;
mod unroll;

pub use counter::known_counter;
pub(crate) use offsets::far_part;

use crate::Result;
use crate::analysis::cfg::Nest;
use crate::combine::{Builder, Combiner, DeadCode, Repeat, Surroundings};
use crate::ir::{Body, Function, Globals, Reg};
use crate::prepare::Preparer;
use crate::rewrite::{Known, Op};
use std::ops::Range;
use unroll::Unrolled;

/// How deep a nest of loops can be unrolled.
const MAX_ROUNDS: usize = 4;
/// Unrolling and stepping pointers add at most this many instructions, and as many again as the function has.
const BASE_ALLOWANCE: u64 = 6000;

/// What the optimiser asks of a target, for one function.
pub trait Tuning {
    /// What is known about the result of one of the target's own opcodes that has no operands.
    fn known_input(&self, op: &Op<'_>) -> Known;

    /// Something that the target does better than a `G_FDIV`, `G_FEXP2`, `G_FLOG2` or `G_SELECT`
    /// of floats.
    fn float_idiom(&self, b: &mut Builder<'_>, op: &Op<'_>) -> Option<Reg>;

    /// The offsets that accesses to a space have room for. It is empty if none is worth the trouble.
    fn offsets(&self, space: u8) -> Range<i64>;

    /// Whether loads from a space are so quick that they need not be issued long before their use.
    fn is_fast(&self, space: u8) -> bool;

    /// Whether one instruction computes both 16-bit halves of a word.
    fn has_packed_halves(&self) -> bool;
}

/// Runs the passes, and keeps their memory between functions.
#[derive(Default)]
pub struct Optimizer {
    combiner: Combiner,
    nest: Nest,
    rotator: rotate::Rotator,
    unroller: unroll::Unroller,
    stepper: pointers::PointerStepper,
    pairer: pairs::Pairer,
    dead_code: DeadCode,
    splitter: offsets::OffsetSplitter,
    sinker: sink::Sinker,
    postponer: postpone::Postponer,
    hoister: hoist::Hoister,
}

impl Optimizer {
    /// Needs a prepared function, and leaves translated code for the Legalizer.
    pub fn before_legalizer(
        &mut self,
        function: &mut Function,
        globals: &Globals,
        tuning: &dyn Tuning,
        preparer: &mut Preparer,
    ) -> Result<()> {
        self.nest.compute(&function.body);
        let has_loops = !self.nest.spans().is_empty();
        self.rotator.run(&mut function.body, &self.nest);
        self.simplify(function, globals, tuning, preparer)?;
        if has_loops {
            self.improve_loops(function, globals, tuning, preparer)?;
        }
        if tuning.has_packed_halves() && self.pairer.run(&mut function.body) {
            self.dead_code.run(&mut function.body);
        }
        self.sinker.run(&mut function.body);
        self.postponer.run(&mut function.body, tuning);
        Ok(())
    }

    /// That of the combiner.
    pub fn spare_body(&mut self) -> &mut Body {
        self.combiner.spare_body()
    }

    /// Needs legal code, and leaves it legal.
    pub fn after_legalizer(&mut self, body: &mut Body, tuning: &dyn Tuning) {
        self.splitter.run(body, tuning);
        self.nest.compute(body);
        if !self.nest.spans().is_empty() {
            self.hoister.run(body, &self.nest);
        }
    }

    fn improve_loops(
        &mut self,
        function: &mut Function,
        globals: &Globals,
        tuning: &dyn Tuning,
        preparer: &mut Preparer,
    ) -> Result<()> {
        let mut allowance = BASE_ALLOWANCE + function.body.inst_count() as u64;
        self.nest.compute(&function.body);
        for _ in 0..MAX_ROUNDS {
            let unrolled = self.unroller.run(&mut function.body, &self.nest, &mut allowance);
            if unrolled != Unrolled::Nothing {
                self.simplify(function, globals, tuning, preparer)?;
                self.nest.compute(&function.body);
            }
            if unrolled != Unrolled::InnerLoop {
                break;
            }
        }
        if self.stepper.run(&mut function.body, &self.nest, allowance) {
            self.simplify(function, globals, tuning, preparer)?;
        }
        Ok(())
    }

    /// Folds, and takes up what that makes constant.
    fn simplify(
        &mut self,
        function: &mut Function,
        globals: &Globals,
        tuning: &dyn Tuning,
        preparer: &mut Preparer,
    ) -> Result<()> {
        let mut combine = |Function { params, body, .. }: &mut Function, repeats: &[Repeat]| {
            self.combiner.run_in(body, Some(Surroundings { params, globals, tuning, repeats }))
        };
        let combined = combine(function, &self.unroller.repeats);
        self.unroller.repeats.clear();
        combined?;
        if preparer.revisit(function)? {
            combine(function, &[])?;
        }
        Ok(())
    }
}
