//! An example target: RV32IM integer code, from LLVM IR to MIR that `llc` finishes.
//!
//! It uses only what gisel documents. `docs/writing-a-target.md` walks through it.
//!
//! ```
//! let mir = gisel_riscv::compile("define i32 @next(i32 %x) { %y = add i32 %x, 1  ret i32 %y }")?;
//! assert!(mir.contains("%1:gpr = ADDI %0, 1"));
//! # Ok::<(), gisel::Error>(())
//! ```

mod convention;
mod hooks;
mod legality;

use gisel::code::Function;
use gisel::target::{Compiler, Lowering, Operation, PhysReg, Reg, Rules, Target};
use gisel::{Result, Stage};

include!(concat!(env!("OUT_DIR"), "/rules.rs"));

/// The target.
#[derive(Clone, Copy, Debug)]
pub struct Rv32;

impl Target for Rv32 {
    fn legality(&self, rules: &mut Rules) {
        legality::rules(rules);
    }

    fn lower(&self, b: &mut Lowering<'_, '_>, operation: &Operation<'_>) -> Option<Reg> {
        legality::lower(b, operation.opcode(), operation.value(0)?)
    }

    fn argument_registers(&self, function: Function<'_>) -> Result<Vec<PhysReg>> {
        convention::assign(function, function.parameters(), &convention::ARGUMENTS)
    }

    fn result_registers(&self, function: Function<'_>) -> Result<Vec<PhysReg>> {
        convention::assign(function, function.results(), &convention::ARGUMENTS[..2])
    }
}

/// Compiles LLVM IR to selected MIR.
pub fn compile(text: &str) -> Result<String> {
    let mut compiler = Compiler::new(Rv32);
    let module = compiler.run_until(gisel_llvm::read::<Rv32>(text)?, Stage::Selected)?;
    compiler.print_mir(&module)
}
