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
pub mod banks;
mod context;
mod disassemble;
mod emit;
mod explain;
#[doc(hidden)]
pub mod legalize;
mod machine;
#[doc(hidden)]
pub mod mir;
mod object;
mod pipeline;
mod regalloc;
#[doc(hidden)]
pub mod select;
#[doc(hidden)]
pub mod target;
mod tuning;

pub use context::{Context, FpContract, Options};
pub use disassemble::disassemble;
pub use explain::Explanation;
pub use gisel::target::PassTimes;
pub use gisel::{
    Error, ErrorKind, FloatPredicate, IntPredicate, Loc, Module, Ordering, Result, Stage, Type,
    build, code,
};
pub use gisel_llvm::text_of;
pub use object::{Assembly, CodeObject, KernelStats};
pub use regalloc::RegisterLimit;
pub use target::Target;
