//! An AMDGPU back end for JIT compilers.

#[doc(hidden)]
pub mod dialect;
#[doc(hidden)]
pub mod opcodes;
