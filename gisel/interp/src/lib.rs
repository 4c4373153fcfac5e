//! The executable meaning of gisel's generic opcodes.
//!
//! The interpreter runs verified code of any type, from the IRTranslator's output to
//! RegBankSelect's. It is the oracle for the passes, so it shares no arithmetic with them. It knows
//! which bits are undefined and which elements are poison, and stops at undefined behaviour.
//!
//! [`call`] runs one function. A [`Machine`] also gives access to memory, runs groups of lanes, and
//! leaves a target's opcodes to its [`Host`]. Like the IR that it works on, this crate is for
//! testing targets and changes with them.
//!
//! This crate serves gisel's other crates, and changes with them.
#![doc(hidden)]

mod access;
mod calls;
mod elementwise;
mod fault;
mod float;
mod format;
mod frame;
mod host;
mod integer;
mod lane;
mod machine;
mod memory;
mod operation;
mod scalar;
mod value;
mod vector;

pub use fault::{Cause, Fault, Site};
pub use format::{Format, frexp};
pub use host::{Cooperation, Host, PlainHost};
pub use machine::{LaneState, Machine};
pub use memory::{Memory, Region};
pub use operation::{Operation, Strictness};
pub use scalar::Scalar;
pub use value::{Byte, Value};

/// Runs the function of that name in one lane, with no target opcodes, and gives its results.
pub fn call(module: &gisel::Module, name: &str, arguments: &[Value]) -> Result<Vec<Value>, Fault> {
    let missing = || Cause::Unsupported(format!("there is no function {name:?}"));
    let function = module.function_named(name).ok_or_else(missing)?;
    let host = PlainHost(module.dialect);
    Machine::new(module, &host)?.call(&host, function, arguments)
}
