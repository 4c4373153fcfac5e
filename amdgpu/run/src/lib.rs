//! Runs AMDGPU kernels, as IR or as code objects, against case files. It needs no GPU.
//!
//! A [`Runner`] puts a code object or LLVM IR on the simulator, or a module on the interpreter. Both
//! are stricter than hardware: they stop at an access out of bounds, and report results that depend
//! on undefined values.
//!
//! ```
//! use gisel_amdgpu::Target;
//! use gisel_amdgpu_run::{CaseFile, Runner};
//!
//! let kernel = "
//!     define amdgpu_kernel void @answer(ptr addrspace(1) %out) {
//!       store i32 42, ptr addrspace(1) %out
//!       ret void
//!     }";
//! let cases = r#"{"cases": [{
//!     "name": "one lane", "kernel": "answer", "grid": [1, 1, 1], "group": [1, 1, 1],
//!     "args": [{"kind": "buffer", "size": 4, "expect": {"type": "i32", "hex": "2a000000"}}]
//! }]}"#;
//! let mut runner = Runner::load(kernel.as_bytes(), &Target::new("gfx1100")?)?;
//! for verdict in runner.run(&CaseFile::parse(cases)?)? {
//!     assert!(verdict.passed(), "{verdict}");
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! A runner is also a [`Device`], so a test can build a [`Launch`] itself and read its buffers.

#![deny(missing_docs)]

mod dispatch;
mod float;
mod host;
mod integer;
mod interpreter;
mod lanes;
mod memory;
mod narrow;
mod packed;
mod runner;

pub use gisel_amdgpu_sim::{
    Arg, Buffer, Case, CaseFile, Counts, Cycles, Device, Failure, Launch, Printed, Verdict,
};
#[doc(hidden)]
pub use interpreter::Interpreter;
pub use runner::Runner;
