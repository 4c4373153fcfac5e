//! Facts about a function that passes share. No analysis changes the code.

pub mod cfg;
pub(crate) mod cost;
pub(crate) mod induction;
pub mod uniformity;
