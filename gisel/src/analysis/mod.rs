//! Facts about a function that passes share. No analysis changes the code.

pub mod cfg;
pub mod uniformity;
