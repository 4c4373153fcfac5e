//! What a caller can choose for each compile.

use gisel::Module;
use gisel::ir::{Flags, op};

/// The choices that change what a [`Context`](crate::Context) gives. Start from the default.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// Which products and sums may be fused.
    pub fp_contract: FpContract,
    /// The entry points to compile, or `None` for all. What only the others need is dropped too.
    pub kernels: Option<Vec<String>>,
    /// The bytes of local memory that a launch adds to a kernel's own. They limit its occupancy, and so
    /// leave it more registers. The code is right for a launch of any size.
    pub launch_lds_bytes: u32,
    /// Whether the output has line tables, made from the input's `!dbg`. The code is the same.
    pub line_tables: bool,
}

/// Which floating-point products and sums may be fused, and so rounded once. The names are LLVM's.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum FpContract {
    /// Those that the input marks, by `contract` or `llvm.fmuladd`.
    #[default]
    On,
    /// All in the input. Those of libraries stay as they are, since these count on their rounding.
    Fast,
}

/// Gives every product, sum and difference the flag `contract`.
pub(super) fn allow_contraction(module: &mut Module) {
    for body in module.functions.values_mut().map(|function| &mut function.body) {
        for block in body.blocks() {
            for position in 0..body.insts(block).len() {
                let inst = body.insts(block)[position];
                if matches!(body.opcode(inst), op::G_FADD | op::G_FSUB | op::G_FMUL) {
                    body.set_flags(inst, body.flags(inst) | Flags::CONTRACT);
                }
            }
        }
    }
}
