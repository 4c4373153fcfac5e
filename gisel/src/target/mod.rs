//! Writing a target: a 32-bit machine with one class of registers.
//!
//! A target is a type, a description of its instructions that `gisel-rulegen` reads at build time,
//! a file of selection rules, and an implementation of [`Target`]. A [`Compiler`] then takes modules
//! to selected MIR, which LLVM's `llc` finishes. The page `docs/writing-a-target.md` builds one.

mod compiler;
mod convention;
mod lowering;
mod selecting;
pub(crate) mod table;

#[doc(inline)]
pub use crate::ir::{Opcode, Operand, PhysReg, Reg, op};
#[doc(inline)]
pub use crate::legalize::{Query, RuleList, Rules};
#[doc(inline)]
pub use crate::select::Selection;
pub use compiler::Compiler;
pub use lowering::{Lowering, Operation};

use crate::Result;
use crate::code::Function;

/// A type for which `gisel-rulegen` has compiled a description and rules. The generated code
/// implements it; nothing else can be relied on to.
pub trait Generated: crate::select::Rules + 'static {
    #[doc(hidden)]
    const TABLE: &'static table::Table;
    #[doc(hidden)]
    fn dialect() -> &'static crate::ir::Dialect;
    #[doc(hidden)]
    fn examples() -> &'static [crate::select::example::Example];
}

/// The hand-written side of a target.
///
/// A register holds an `i1`, an `i32` or a pointer. The Legalizer keeps every other value in `i32`
/// words, and moves those through phis, selects, loads and stores without any rule.
pub trait Target: Generated {
    /// Says which operations the selection rules take, and what becomes of the others.
    fn legality(&self, rules: &mut Rules);

    /// Computes the result of an operation to which a custom rule applies, or passes it to the next
    /// rule with `None`. Only operations with one result come here.
    fn lower(&self, _b: &mut Lowering<'_, '_>, _operation: &Operation<'_>) -> Option<Reg> {
        None
    }

    /// Whether a load or a store may have any address. If not, a misaligned one is split.
    fn allows_misalignment(&self) -> bool {
        false
    }

    /// The register of each 32-bit word of the parameters, in order and from the low end of each.
    /// A signature that the convention does not keep in registers is an error.
    fn argument_registers(&self, function: Function<'_>) -> Result<Vec<PhysReg>>;

    /// Likewise for the results.
    fn result_registers(&self, function: Function<'_>) -> Result<Vec<PhysReg>>;
}
