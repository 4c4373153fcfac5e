//! What each opcode computes, as terms. No rule has a meaning of its own.

pub mod float;
pub mod generic;
pub mod integer;
pub mod machine;
pub mod machine_float;
mod machine_integer;
pub mod opaque;
pub mod target;
mod value;

pub use value::{Lane, Value};
