//! Facts about a function that passes share.

pub(crate) mod alias;
mod cache;
pub mod call_graph;
pub mod cfg;
pub(crate) mod cost;
pub(crate) mod induction;
pub(crate) mod uniformity;
pub(crate) mod weight;

pub(crate) use cache::Analyses;
