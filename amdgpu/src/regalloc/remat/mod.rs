//! Rematerialisation on the selected code, which must then be flattened again.
//!
//! The spiller itself remakes what needs no register: constants and kernel arguments. What is
//! remade here keeps its sources live, so the choice is made before liveness is final.

mod arithmetic;
mod loads;

pub use arithmetic::sink_into_readers;
pub use loads::repeat_loads;
