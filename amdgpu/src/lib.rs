//! An AMDGPU back end for JIT compilers.
//!
//! A [`Target`] names a processor, and threads may share it. Each thread compiles with a
//! [`Context`] of its own, which keeps its memory from one module to the next.
//!
//! ```
//! use gisel_amdgpu::{Context, Target};
//!
//! let kernel = "
//!     define amdgpu_kernel void @answer(ptr addrspace(1) %out) {
//!       store i32 42, ptr addrspace(1) %out
//!       ret void
//!     }";
//! let mut context = Context::new(&Target::new("gfx1100")?);
//! let object = context.compile_object(kernel)?;
//! assert!(object.bytes.starts_with(b"\x7fELF"));
//! assert_eq!(object.kernels[0].name, "answer");
//! # Ok::<(), gisel_amdgpu::Error>(())
//! ```
//!
//! The documented items are the stable interface. The hidden modules change without notice.

#![deny(missing_docs)]

#[doc(hidden)]
pub mod abi;
#[doc(hidden)]
pub mod allocate;
#[doc(hidden)]
pub mod banks;
mod context;
#[doc(hidden)]
pub mod convention;
#[doc(hidden)]
pub mod dialect;
mod emit;
mod explain;
mod intrinsics;
#[doc(hidden)]
pub mod legalize;
#[doc(hidden)]
pub mod mir;
#[doc(hidden)]
pub mod opcodes;
#[doc(hidden)]
pub mod registers;
#[doc(hidden)]
pub mod select;
mod target;
mod tuning;

pub use context::{Context, PassTimes};
pub use emit::{Assembly, CodeObject, KernelStats};
pub use explain::Explanation;
pub use gisel::{
    Error, ErrorKind, FloatPredicate, IntPredicate, Loc, Module, Ordering, Result, Stage, Type,
    build, code,
};
pub use target::Target;
