//! Writing a target: the one interface between the passes and a machine.
//!
//! | A target says | With |
//! | --- | --- |
//! | Word size, banks, address spaces, calling conventions | [`InstructionSet::dialect`] |
//! | Register classes, instructions and selection rules | [`InstructionSet`] |
//! | What is legal | [`Target::legality`], [`Target::lower`] |
//! | Where arguments and results are | [`Target::argument_registers`], [`Target::result_registers`] |
//! | What the optimiser should aim for | [`Target::tuning`] |
//! | That it has lanes | [`Target::lanes`] |
//! | Which passes run | [`Target::PIPELINE`] |
//!
//! Most methods have a default, and `gisel-rulegen` writes the [`InstructionSet`] of a machine that
//! it is given a description of. A [`Compiler`] then runs the pipeline. The page
//! `docs/contributor/writing-a-target.md` builds a target.

mod compiler;
pub(crate) mod described;
mod driver;
mod lowering;
mod passes;
mod pipeline;
mod times;

#[doc(inline)]
pub use crate::banks::Lanes;
#[doc(inline)]
pub use crate::ir::{Opcode, Operand, PhysReg, Reg, op};
#[doc(inline)]
pub use crate::legalize::{Query, RuleList, Rules};
#[doc(inline)]
pub use crate::select::Selection;
pub use compiler::Compiler;
pub use described::Generated;
pub use lowering::{Lowering, Operation};
pub use pipeline::{Goal, ModulePass, Pass, PassPrinter, Pipeline, Unit};
pub use times::PassTimes;

use crate::code;
use crate::ir::{Body, Dialect, Function, Globals, Inst};
use crate::legalize::LegalizerInfo;
use crate::mir::{self, Machine};
use crate::opt::{DefaultTuning, Tuning};
use crate::select::Selector;
use crate::{Error, Module, Result, Stage};

/// A machine's registers and instructions, and the rules that select them.
pub trait InstructionSet: Sized + 'static {
    /// What the IR needs to know of the machine. It is the same for all its processors.
    fn dialect() -> &'static Dialect;

    /// How MIR spells classes, registers and instructions.
    fn syntax(&self) -> impl Machine;

    /// Reads MIR text, without verifying it.
    fn parse_mir(&self, text: &str) -> Result<Module> {
        mir::parse_for(text, Self::dialect(), &self.syntax())
    }

    /// The part of a stage's contract that only the target knows, such as the operands of its
    /// instructions. The function has passed the verifier.
    fn verify(&self, function: &Function, stage: Stage) -> Result<()>;

    /// Runs `selector` with the target's rules, and joins the code to the registers in which its
    /// arguments and results are passed.
    fn select(&mut self, selector: &mut Selector, unit: Unit<'_>) -> Result<()>
    where
        Self: Target;
}

/// What the passes ask of a machine. A value of this type belongs to one [`Compiler`], so it may
/// keep the memory of the target's own passes.
pub trait Target: InstructionSet {
    /// The passes, in order.
    const PIPELINE: Pipeline<Self> = Pipeline::STANDARD;

    /// Says which operations the selection rules take, and what becomes of the others.
    ///
    /// A value that no register holds is kept in words. The Legalizer moves those through phis,
    /// selects, loads and stores without any rule.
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

    /// The register of each word of the parameters, in order and from the low end of each. A float
    /// that one register holds counts as a word. A signature that the convention does not keep in
    /// registers is an error.
    fn argument_registers(&self, function: code::Function<'_>) -> Result<Vec<PhysReg>> {
        Err(Error::unsupported(function.loc(), "the target passes no values in registers"))
    }

    /// Likewise for the results.
    fn result_registers(&self, function: code::Function<'_>) -> Result<Vec<PhysReg>> {
        Err(Error::unsupported(function.loc(), "the target returns no values in registers"))
    }

    /// The Legalizer's view of the target, for one function.
    ///
    /// The default is made of [`Target::lower`] and [`Target::allows_misalignment`], and passes
    /// values in words. A machine with several address spaces, or with opcodes of its own, gives
    /// its own.
    fn legalizer_info<'a>(
        &'a mut self,
        _globals: &Globals,
        function: &mut Function,
    ) -> Result<impl LegalizerInfo + use<'a, Self>> {
        Ok(described::DefaultInfo::new(self, function))
    }

    /// The optimiser's view of the target, for one function.
    fn tuning(&self, _function: &Function) -> impl Tuning + Send + Sync + use<Self> {
        DefaultTuning
    }

    /// For a machine that runs many lanes in step, what its scalar unit can do. RegBankSelect then
    /// makes divergent control flow explicit, and chooses banks by uniformity. Otherwise a value's
    /// type decides its bank.
    fn lanes(&self) -> Option<impl Lanes + use<Self>> {
        None::<NoLanes>
    }

    /// Frees the memory that the target's own passes keep. It is called between the phases of a
    /// huge function, so it must leave what a later phase needs.
    fn free_memory(&mut self) {}
}

enum NoLanes {}

impl Lanes for NoLanes {
    const READ_FIRST_LANE: Opcode = op::COPY;

    fn has_scalar_form(&self, _: &Body, _: Inst) -> bool {
        match *self {}
    }

    fn scalar_operand(&self, _: Opcode) -> Option<usize> {
        match *self {}
    }

    fn shared_operands(&self, _: Opcode) -> usize {
        match *self {}
    }
}
