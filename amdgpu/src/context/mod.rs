//! The embedder's handle on the compiler.

mod jobs;
mod options;
mod refusals;

pub use options::{FpContract, Options};

use crate::emit::Emitter;
use crate::pipeline::Backend;
use crate::target::dialect::DIALECT;
use crate::{Assembly, CodeObject, Explanation, PassTimes, RegisterLimit, Target, object};
use gisel::link::{Refusal, keep_kernels};
use gisel::mir::is_mir;
use gisel::target::{Compiler, Goal};
use gisel::{Error, Loc, Module, Result, Stage};
use gisel_llvm::{Reader, placed_in, text_of};
use jobs::Jobs;
use std::collections::HashSet;
use std::num::NonZeroUsize;

/// Compiles modules for one [`Target`], and keeps its memory between them. Give each thread one.
///
/// The same input gives the same output, whatever the context compiled before. A pass takes its
/// module by value and verifies it first, so a module that failed part of the way is gone.
pub struct Context {
    compiler: Box<Compiler<Backend>>,
    reader: Box<Reader>,
    jobs: Jobs,
    options: Options,
}

impl Context {
    /// A context that has compiled nothing yet.
    pub fn new(target: &Target) -> Context {
        let mut compiler = Box::new(Compiler::new(Backend::new(target)));
        // The target may be that of another context.
        compiler.target.target.launch_lds_bytes = 0;
        compiler.set_verify_each(cfg!(debug_assertions));
        let reader = if target.has_libraries() { Reader::for_linking() } else { Reader::default() };
        Context {
            compiler,
            reader: Box::new(reader),
            jobs: Jobs::default(),
            options: Options::default(),
        }
    }

    /// What it compiles for.
    pub fn target(&self) -> &Target {
        &self.compiler.target.target
    }

    /// Reads and verifies LLVM IR as text or bitcode, or MIR that [`Context::print_mir`] wrote at any
    /// stage.
    ///
    /// An error's [`Loc`] is a byte offset into [`text_of`] the input, here and in later passes.
    pub fn read(&mut self, text: impl AsRef<[u8]>) -> Result<Module> {
        self.with_input(text.as_ref(), |_, module| Ok(module))
    }

    /// Gives `work` the module that `input` holds.
    fn with_input<T>(
        &mut self,
        input: &[u8],
        work: impl FnOnce(&mut Context, Module) -> Result<T>,
    ) -> Result<T> {
        let outcome = self.read_text(input).and_then(|module| work(self, module));
        outcome.map_err(|error| placed_in(input, error))
    }

    fn read_text(&mut self, text: &[u8]) -> Result<Module> {
        if is_mir(text) {
            return self.compiler.read_mir(str::from_utf8(text).map_err(|error| {
                Error::invalid(Loc::at(error.valid_up_to()), "MIR must be UTF-8 text")
            })?);
        }
        let module = if self.options.kernels.is_none() {
            self.compiler.step("read", |_| self.reader.read(text, &DIALECT))?
        } else {
            let mut refusals = Vec::new();
            let module = self.read_kept(text, &mut refusals)?;
            refusals.into_iter().next().map_or(Ok(module), |first| Err(first.error))?
        };
        self.compiler.verify(&module).map(|()| module)
    }

    /// Reads the kernels that the options keep, and lists what is refused of those.
    fn read_kept(&mut self, text: &[u8], refusals: &mut Vec<Refusal>) -> Result<Module> {
        let read = |_: &mut _| self.reader.read_leniently(text, &DIALECT, refusals);
        let mut module = self.compiler.step("read", read)?;
        let Some(names) = &self.options.kernels else { return Ok(module) };
        // A kernel whose header is refused is not in the module.
        let refused: HashSet<&String> = refusals.iter().flat_map(|it| &it.symbol).collect();
        let is_read = |name: &&String| {
            let is_entry = |id| module.functions[id].convention.is_entry;
            !refused.contains(name) || module.function_named(name).is_some_and(is_entry)
        };
        let read: Vec<String> = names.iter().filter(is_read).cloned().collect();
        let is_wanted = |name: &str| self.target().is_named_by_library(name);
        keep_kernels(&mut module, &read, &is_wanted).inspect_err(|_| refusals.clear())?;
        let functions = module.functions.values().map(|function| &function.name);
        let globals = module.globals.values().map(|global| &global.name);
        let kept: HashSet<&String> = functions.chain(globals).chain(names).collect();
        refusals.retain(|refusal| {
            let is_kept = |name: &String| kept.contains(name) || is_wanted(name);
            refusal.symbol.as_ref().is_none_or(is_kept) || refusal.is_of_visible_variable()
        });
        Ok(module)
    }

    /// Compiles LLVM IR, or MIR of any stage, to the bytes that HIP and the HSA loader take.
    pub fn compile_object(&mut self, text: impl AsRef<[u8]>) -> Result<CodeObject> {
        self.with_input(text.as_ref(), |it, module| it.finish(module, false, object::code_object))
    }

    /// [`Context::compile_object`], for a module that was built, or read, or partly compiled.
    pub fn emit_object(&mut self, module: Module) -> Result<CodeObject> {
        self.compiler.verify(&module)?;
        self.finish(module, false, object::code_object)
    }

    /// The code that [`Context::compile_object`] gives, as assembly.
    pub fn compile_assembly(&mut self, text: impl AsRef<[u8]>) -> Result<Assembly> {
        self.with_input(text.as_ref(), |it, module| it.finish(module, true, object::assembly))
    }

    /// The code that [`Context::emit_object`] gives, as assembly.
    pub fn emit_assembly(&mut self, module: Module) -> Result<Assembly> {
        self.compiler.verify(&module)?;
        self.finish(module, true, object::assembly)
    }

    /// [`Context::compile_object`] and [`Context::compile_assembly`], from one compile.
    pub fn compile_object_and_assembly(
        &mut self,
        text: impl AsRef<[u8]>,
    ) -> Result<(CodeObject, Assembly)> {
        self.with_input(text.as_ref(), |it, module| it.finish_both(module))
    }

    /// [`Context::emit_object`] and [`Context::emit_assembly`], from one compile.
    pub fn emit_object_and_assembly(&mut self, module: Module) -> Result<(CodeObject, Assembly)> {
        self.compiler.verify(&module)?;
        self.finish_both(module)
    }

    /// Applies the options and the libraries to a verified module, and takes it to `goal`.
    fn run(&mut self, mut module: Module, goal: Goal, lists: bool) -> Result<Module> {
        let is_input = module.stage == Stage::Input;
        if let Some(names) = &self.options.kernels {
            let is_wanted = |name: &str| is_input && self.target().is_named_by_library(name);
            keep_kernels(&mut module, names, &is_wanted)?;
        }
        if is_input && goal.stage() > Stage::Input {
            if self.options.fp_contract == FpContract::Fast {
                options::allow_contraction(&mut module);
            }
            if self.target().has_libraries() {
                self.link(&mut module)?;
            }
        }
        self.jobs.run(&mut self.compiler, module, goal, lists)
    }

    fn finish_both(&mut self, module: Module) -> Result<(CodeObject, Assembly)> {
        // A processor may have assembly and no code objects.
        let Backend { target, emitter, .. } = &mut self.compiler.target;
        emitter.start(target, false)?;
        self.finish(module, true, object::both)
    }

    fn link(&mut self, module: &mut Module) -> Result<()> {
        if self.compiler.step("link", |it| it.target.target.link(module))? {
            self.compiler.verify(module)?;
        }
        // What was kept for the libraries goes now, unless they have used it.
        let names = self.options.kernels.as_ref();
        names.map_or(Ok(()), |names| keep_kernels(module, names, &|_| false))
    }

    fn finish<T>(
        &mut self,
        module: Module,
        lists: bool,
        write: fn(&Target, &Module, &mut Emitter) -> Result<T>,
    ) -> Result<T> {
        let Backend { target, emitter, .. } = &mut self.compiler.target;
        emitter.start(target, lists)?;
        let module = self.run(module, Goal::MachineCode, lists)?;
        let written = self.compiler.step("write", |compiler| {
            write(&compiler.target.target, &module, &mut compiler.target.emitter)
        });
        self.recycle(module);
        written
    }

    /// Reads `text` and runs the passes up to `stage`.
    pub fn compile(&mut self, text: impl AsRef<[u8]>, stage: Stage) -> Result<Module> {
        self.with_input(text.as_ref(), |it, module| it.run(module, Goal::Stage(stage), false))
    }

    /// Runs the passes that a module needs to reach `stage`. One that is past it is an error.
    pub fn run_until(&mut self, module: Module, stage: Stage) -> Result<Module> {
        self.compiler.verify(&module)?;
        self.run(module, Goal::Stage(stage), false)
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
        self.compiler.append_mir(module, text);
    }

    /// Takes the memory of a module that is no longer needed, which makes the next read faster.
    pub fn recycle(&mut self, module: Module) {
        self.reader.recycle(module);
    }

    /// Compiles `text`, and tells for each instruction how it was legalized, why it got its bank
    /// and which rule selected it.
    pub fn explain(&mut self, text: impl AsRef<[u8]>) -> Explanation {
        self.compiler.keep_notes();
        let error = self.compile(&text, Stage::Selected).err();
        Explanation::new(
            &text_of(text.as_ref()).unwrap_or_default(),
            self.compiler.take_notes(),
            error,
        )
    }

    /// The name and purpose of each pass, in the order in which they first run. The list changes
    /// with the compiler.
    pub fn passes(&self) -> Vec<(&'static str, &'static str)> {
        self.compiler.passes()
    }

    /// Has each function printed whenever one of these passes has run on it, for
    /// [`Context::take_printed`]. A name that [`Context::passes`] does not give is an error.
    pub fn set_print_after(&mut self, names: &[impl AsRef<str>]) -> Result<()> {
        self.compiler.set_print_after(names)
    }

    /// What has been printed since the last call, even by a compile that then failed. The text is
    /// for people to read.
    pub fn take_printed(&mut self) -> String {
        self.compiler.take_printed()
    }

    /// Those of the compiles so far.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Sets the options of all later compiles.
    pub fn set_options(&mut self, options: Options) {
        self.reader.keeps_lines = options.line_tables;
        self.compiler.target.target.launch_lds_bytes = options.launch_lds_bytes;
        self.options = options;
    }

    /// How many threads may share the functions of a large module. It starts at one, the caller's.
    /// The output is the same for every number.
    pub fn set_jobs(&mut self, jobs: NonZeroUsize) {
        self.jobs.extra_threads = jobs.get() - 1;
    }

    /// Whether to verify what each pass leaves, as well as the input. Debug builds start with it on.
    pub fn set_verify_each(&mut self, verify: bool) {
        self.compiler.set_verify_each(verify);
    }

    /// Spills values so that functions use no more registers than `limit`.
    pub fn set_register_limit(&mut self, limit: RegisterLimit) {
        self.compiler.target.register_limit = limit;
    }

    /// Starts timing the passes from zero, or stops.
    pub fn set_timing(&mut self, timing: bool) {
        self.compiler.set_timing(timing);
    }

    /// The times since [`Context::set_timing`] turned them on.
    pub fn times(&self) -> Option<&PassTimes> {
        self.compiler.times()
    }
}

impl std::fmt::Debug for Context {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Context").field("target", self.target()).finish_non_exhaustive()
    }
}
