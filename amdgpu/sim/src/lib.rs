//! A strict simulator that runs AMDGPU code objects on the CPU.

mod cases;
mod launch;

pub use cases::{Case, CaseFile, CaseFileError, ElementType, Failure, Mismatch, Verdict};
pub use launch::{Arg, Buffer, Counts, Device, DeviceError, Launch, UndefinedBytes};
