//! A GlobalISel-style instruction selector framework.
//!
//! One machine IR grows more constrained stage by stage: the IRTranslator leaves generic opcodes,
//! the Legalizer leaves only those that a target can execute, RegBankSelect gives each value a
//! register bank, and InstructionSelect replaces the generic opcodes by the target's.
//!
//! [`build`] makes modules, [`code`] reads and rewrites them, and [`target`] adds a machine.
//!
//! Those three are stable. The other modules are the passes' own, documented for a target that is as
//! large as AMDGPU, and they change with the passes.

#![deny(missing_docs)]

pub mod analysis;
pub mod banks;
pub mod build;
pub mod code;
mod error;
#[doc(hidden)]
pub mod generated;
pub mod ir;
pub mod legalize;
pub mod limits;
pub mod link;
pub mod mir;
pub mod notes;
pub mod opt;
mod reconverge;
pub mod rewrite;
pub mod select;
mod ssa;
pub mod target;
pub mod translate;
pub mod verify;

pub use error::{Error, ErrorKind, Loc, Result};
pub use ir::{FloatPredicate, IntPredicate, Module, Ordering, Stage, Type};
pub use ir::{FuncId, GlobalId};
