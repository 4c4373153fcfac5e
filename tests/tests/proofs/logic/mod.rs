//! Terms over bit vectors, and the solver that decides them.

mod eval;
pub mod float;
mod simplify;
mod smt;
pub mod solver;
pub mod strategy;
mod term;

pub use eval::Assignment;
pub use term::{Function, Op, Rounding, Term, low_bits};

pub const TESTS: &[crate::Test] = &[
    ("logic::simplifications_keep_values", simplify::keeps_values),
    ("logic::the_solver_agrees_with_evaluation", smt::agrees_with_evaluation),
    ("logic::lemmas_hold", strategy::lemmas_hold),
];
