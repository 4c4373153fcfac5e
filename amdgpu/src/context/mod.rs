//! The embedder's handle on the compiler.

mod jobs;
mod passes;
mod times;

pub use times::PassTimes;

use crate::emit::Emitter;
use crate::target::dialect::DIALECT;
use crate::{Assembly, CodeObject, Explanation, RegisterLimit, Target, object};
use gisel::mir::{Printer, is_mir};
use gisel::notes::Notes;
use gisel::{Error, Loc, Module, Result, Stage};
use gisel_llvm::Reader;
use jobs::Jobs;
use passes::{Goal, Passes};
use std::num::NonZeroUsize;
use times::Step;

/// Compiles modules for one [`Target`], and keeps its memory between them. Give each thread one.
///
/// The same input gives the same output, whatever the context compiled before. A pass takes its
/// module by value and verifies it first, so a module that failed part of the way is gone.
pub struct Context {
    target: Target,
    reader: Reader,
    passes: Passes,
    jobs: Jobs,
    printer: Printer,
}

impl Context {
    /// A context that has compiled nothing yet.
    pub fn new(target: &Target) -> Context {
        let mut passes = Passes::default();
        passes.verifies_each = cfg!(debug_assertions);
        Context {
            target: target.clone(),
            reader: Reader::default(),
            passes,
            jobs: Jobs::default(),
            printer: Printer::default(),
        }
    }

    /// What it compiles for.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// Reads and verifies LLVM IR, or MIR that [`Context::print_mir`] wrote at any stage.
    ///
    /// An error's [`Loc`] is a byte offset into `text`, here and in later passes.
    pub fn read(&mut self, text: impl AsRef<[u8]>) -> Result<Module> {
        self.read_bytes(text.as_ref())
    }

    fn read_bytes(&mut self, text: &[u8]) -> Result<Module> {
        let module = self.passes.stopwatch.time(Step::Read, || {
            if !is_mir(text) {
                return self.reader.read(text, &DIALECT);
            }
            let text = str::from_utf8(text).map_err(|error| {
                Error::invalid(Loc::at(error.valid_up_to()), "MIR must be UTF-8 text")
            })?;
            self.target.syntax().parse(text)
        })?;
        self.passes.verify(&self.target, &module)?;
        Ok(module)
    }

    /// Compiles LLVM IR, or MIR of any stage, to the bytes that HIP and the HSA loader take.
    pub fn compile_object(&mut self, text: impl AsRef<[u8]>) -> Result<CodeObject> {
        let module = self.read(text)?;
        self.finish(module, false, object::code_object)
    }

    /// [`Context::compile_object`], for a module that was built, or read, or partly compiled.
    pub fn emit_object(&mut self, module: Module) -> Result<CodeObject> {
        self.passes.verify(&self.target, &module)?;
        self.finish(module, false, object::code_object)
    }

    /// The code that [`Context::compile_object`] gives, as assembly.
    pub fn compile_assembly(&mut self, text: impl AsRef<[u8]>) -> Result<Assembly> {
        let module = self.read(text)?;
        self.finish(module, true, object::assembly)
    }

    /// The code that [`Context::emit_object`] gives, as assembly.
    pub fn emit_assembly(&mut self, module: Module) -> Result<Assembly> {
        self.passes.verify(&self.target, &module)?;
        self.finish(module, true, object::assembly)
    }

    fn finish<T>(
        &mut self,
        module: Module,
        lists: bool,
        write: fn(&Target, &Module, &mut Emitter) -> Result<T>,
    ) -> Result<T> {
        let Context { target, passes, jobs, .. } = self;
        let module = jobs.run(passes, target, module, Goal::Code { lists })?;
        let written =
            passes.stopwatch.time(Step::Write, || write(target, &module, &mut passes.emitter));
        self.recycle(module);
        written
    }

    /// Reads `text` and runs the passes up to `stage`.
    pub fn compile(&mut self, text: impl AsRef<[u8]>, stage: Stage) -> Result<Module> {
        let module = self.read(text)?;
        self.jobs.run(&mut self.passes, &self.target, module, Goal::Stage(stage))
    }

    /// Runs the passes that a module needs to reach `stage`. One that is past it is an error.
    pub fn run_until(&mut self, module: Module, stage: Stage) -> Result<Module> {
        self.passes.verify(&self.target, &module)?;
        self.jobs.run(&mut self.passes, &self.target, module, Goal::Stage(stage))
    }

    /// The IRTranslator: turns intrinsics and switches into generic opcodes.
    pub fn translate(&mut self, module: Module) -> Result<Module> {
        self.run_until(module, Stage::Translated)
    }

    /// The Legalizer, after any earlier pass: inlines and simplifies, then leaves only operations
    /// that the processor has.
    pub fn legalize(&mut self, module: Module) -> Result<Module> {
        self.run_until(module, Stage::Legalized)
    }

    /// RegBankSelect, after any earlier pass: puts each value in SGPRs, VGPRs or a lane mask, and
    /// makes divergent control flow explicit.
    pub fn select_banks(&mut self, module: Module) -> Result<Module> {
        self.run_until(module, Stage::BanksSelected)
    }

    /// InstructionSelect, after any earlier pass: leaves LLVM's AMDGPU pseudo instructions.
    pub fn select_instructions(&mut self, module: Module) -> Result<Module> {
        self.run_until(module, Stage::Selected)
    }

    /// The module as MIR text. Once it is selected, LLVM 22's `llc` can finish it.
    pub fn print_mir(&mut self, module: &Module) -> String {
        let mut text = String::new();
        self.append_mir(module, &mut text);
        text
    }

    /// [`Context::print_mir`], into a buffer that the caller can reuse.
    pub fn append_mir(&mut self, module: &Module, text: &mut String) {
        let syntax = self.target.syntax();
        self.passes.stopwatch.time(Step::Print, || self.printer.module(module, &syntax, text));
    }

    /// Takes the memory of a module that is no longer needed, which makes the next read faster.
    pub fn recycle(&mut self, module: Module) {
        self.reader.recycle(module);
    }

    /// Compiles `text`, and tells for each instruction how it was legalized, why it got its bank
    /// and which rule selected it.
    pub fn explain(&mut self, text: impl AsRef<[u8]>) -> Explanation {
        let text = text.as_ref();
        self.passes.notes = Notes::keeping();
        let error = self.compile(text, Stage::Selected).err();
        Explanation::new(text, std::mem::take(&mut self.passes.notes).take(), error)
    }

    /// How many threads may share the functions of a large module. It starts at one, the caller's.
    /// The output is the same for every number.
    pub fn set_jobs(&mut self, jobs: NonZeroUsize) {
        self.jobs.extra_threads = jobs.get() - 1;
    }

    /// Whether to verify what each pass leaves, as well as the input. Debug builds start with it on.
    pub fn set_verify_each(&mut self, verify: bool) {
        self.passes.verifies_each = verify;
    }

    /// Spills values so that functions use no more registers than `limit`.
    pub fn set_register_limit(&mut self, limit: RegisterLimit) {
        self.passes.register_limit = limit;
    }

    /// Whether selected code is taken to have its physical registers, so that tests can choose them.
    #[doc(hidden)]
    pub fn set_already_allocated(&mut self, allocated: bool) {
        self.passes.skips_allocation = allocated;
    }

    /// Starts timing the passes from zero, or stops.
    pub fn set_timing(&mut self, timing: bool) {
        self.passes.stopwatch.0 = timing.then(PassTimes::default);
    }

    /// The times since [`Context::set_timing`] turned them on.
    pub fn times(&self) -> Option<&PassTimes> {
        self.passes.stopwatch.0.as_ref()
    }
}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context").field("target", &self.target).finish_non_exhaustive()
    }
}
