//! A strict simulator that runs AMDGPU code objects on the CPU.
//!
//! [`Simulator`] loads a code object as the HSA runtime does and executes its encoded bytes. It
//! stops with a [`Fault`] at mistakes that hardware lets pass, such as a missing wait. A
//! [`CaseFile`] says how to launch kernels and what they must write.
//!
//! ```no_run
//! use gisel_amdgpu_sim::{CaseFile, Simulator};
//!
//! let mut simulator = Simulator::load(&std::fs::read("add.hsaco")?)?;
//! for case in CaseFile::parse(&std::fs::read_to_string("add.json")?)?.cases {
//!     let verdict = case.run(&mut simulator);
//!     assert!(verdict.passed(), "{verdict}");
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![deny(missing_docs)]

mod alu;
#[doc(hidden)]
pub mod bench;
mod bits;
mod cases;
mod check;
mod dispatch;
mod error;
mod execute;
mod float;
mod hazards;
mod launch;
mod legality;
mod loader;
mod memory;
mod registers;
mod runtime;
mod simulator;
mod step;
mod timing;
mod trace;
mod waits;
mod wave;

pub use cases::{Case, CaseFile, CaseFileError, ElementType, Failure, Mismatch, Verdict};
pub use error::{Error, Fault, FaultKind};
pub use launch::{Arg, Buffer, Counts, Device, DeviceError, Launch, Printed, UndefinedBytes};
pub use simulator::Simulator;
pub use timing::{Busy, Cycles, Executed, Limit, Spent};
pub use trace::TraceStep;
