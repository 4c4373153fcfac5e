//! Facts about a function that passes share. No analysis changes the code.

pub(crate) mod alias;
pub mod cfg;
pub(crate) mod cost;
pub(crate) mod induction;
pub mod uniformity;
pub(crate) mod weight;
