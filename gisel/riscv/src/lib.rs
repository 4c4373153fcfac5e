//! An example target: RV64IMFD and RV32IM, from LLVM IR to MIR that `llc` finishes.
//!
//! `docs/contributor/writing-a-target.md` walks through it.
//!
//! ```
//! use gisel_riscv::{Rv64, compile_for};
//!
//! let mir = compile_for(Rv64, "define double @twice(double %x) { %y = fadd double %x, %x  ret double %y }")?;
//! assert!(mir.contains("%1:fpr64 = FADD_D %0, %0, 0"));
//! # Ok::<(), gisel::Error>(())
//! ```

mod convention;
mod hooks;
mod legality;
mod rv32;
mod rv64;

pub use rv32::Rv32;
pub use rv64::Rv64;

use gisel::target::{Compiler, Target};
use gisel::{Result, Stage};

/// Compiles LLVM IR to selected MIR.
pub fn compile_for<T: Target>(target: T, text: &str) -> Result<String> {
    let mut compiler = Compiler::new(target);
    let module = compiler.run_until(gisel_llvm::read::<T>(text)?, Stage::Selected)?;
    compiler.print_mir(&module)
}

/// [`compile_for`] RV32IM.
pub fn compile(text: &str) -> Result<String> {
    compile_for(Rv32, text)
}
