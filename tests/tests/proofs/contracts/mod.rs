//! What the Rust that rules call promises, and the tests that hold it to that.

mod addresses;
mod known;
mod properties;
pub mod rewrite;
pub mod selection;
mod sketch;

pub const TESTS: &[crate::Test] = &[
    ("contracts::guards_and_functions", properties::guards_and_functions),
    ("contracts::matchers", properties::matchers),
    ("contracts::functions_of_rewrites", properties::functions_of_rewrites),
    ("contracts::analyses_and_builders", properties::analyses_and_builders),
    ("addresses::parts_add_up", addresses::parts_add_up),
    ("known_bits::transfer_functions_are_sound", known::are_sound),
    ("known_bits::transfer_functions_are_the_compilers", known::are_the_compilers),
];
