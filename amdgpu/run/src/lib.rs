//! Runs AMDGPU kernels, as IR or as code objects, against case files.

mod dispatch;
mod float;
mod host;
mod integer;
mod interpreter;

#[doc(hidden)]
pub use interpreter::Interpreter;
