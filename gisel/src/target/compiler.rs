//! The handle that compiles modules for a target.

use super::passes::Memory;
use super::{Goal, PassTimes, Rules, Target};
use crate::banks::BankChecker;
use crate::build::ModuleBuilder;
use crate::mir::Printer;
use crate::notes::{Note, Notes};
use crate::opt::{DefaultTuning, Tuning};
use crate::verify::Verifier;
use crate::{Error, Loc, Module, Result, Stage};
use std::time::Duration;

/// Compiles modules for one [`Target`], and keeps its memory between them.
///
/// It verifies what it is given and what each pass leaves, so a mistake in the target's rules is an
/// error that shows the instruction.
pub struct Compiler<T> {
    /// The target, with the memory of its own passes.
    pub target: T,
    pub(super) rules: Rules,
    pub(super) memory: Memory,
    /// For the function in hand.
    pub(super) tuning: Box<dyn Tuning + Send + Sync>,
    pub(super) verifier: Box<Verifier>,
    pub(super) bank_checker: Box<BankChecker>,
    pub(super) verifies_each: bool,
    pub(super) notes: Notes,
    pub(super) times: Option<PassTimes>,
    pub(super) printer: Printer,
    pub(super) printed_passes: Vec<&'static str>,
    pub(super) printed: String,
    /// How many instructions the functions of the last run have grown to.
    pub(super) instructions: usize,
}

impl<T: Target> Compiler<T> {
    /// A compiler that has compiled nothing yet.
    pub fn new(target: T) -> Compiler<T> {
        let mut rules = Rules::new(T::dialect());
        target.legality(&mut rules);
        Compiler {
            target,
            rules,
            memory: Memory::default(),
            tuning: Box::new(DefaultTuning),
            verifier: Box::default(),
            bank_checker: Box::default(),
            verifies_each: true,
            notes: Notes::default(),
            times: None,
            printer: Printer::default(),
            printed_passes: Vec::new(),
            printed: String::new(),
            instructions: 0,
        }
    }

    /// Starts a module that is built in place of being read.
    pub fn builder(&self) -> ModuleBuilder {
        ModuleBuilder::new(T::dialect())
    }

    /// Reads and verifies what [`Compiler::print_mir`] wrote, at any stage.
    pub fn read_mir(&mut self, text: &str) -> Result<Module> {
        let module = self.step("read", |compiler| compiler.target.parse_mir(text))?;
        self.verify(&module).map(|()| module)
    }

    /// The module as MIR text. Once it is selected, LLVM 22's `llc` can finish it.
    pub fn print_mir(&mut self, module: &Module) -> Result<String> {
        self.verify(module)?;
        let mut text = String::new();
        self.append_mir(module, &mut text);
        Ok(text)
    }

    /// Appends a verified module to `text`, as [`Compiler::print_mir`] gives it.
    pub fn append_mir(&mut self, module: &Module, text: &mut String) {
        self.step("print", |it| it.printer.module(module, &it.target.syntax(), text));
    }

    /// Checks a module against the contract of its stage.
    pub fn verify(&mut self, module: &Module) -> Result<()> {
        if !std::ptr::eq(module.dialect, T::dialect()) {
            return Err(Error::invalid(Loc::UNKNOWN, "the module is for another target"));
        }
        self.step("verify", |compiler| {
            compiler.verifier.run(module)?;
            let functions = module.function_ids().iter().map(|&id| &module.functions[id]);
            let mut defined = functions.filter(|function| !function.is_declaration());
            defined.try_for_each(|function| compiler.verify_for_target(function, module.stage))
        })
    }

    /// Runs the passes that a module needs to reach `stage`. One that is past it is an error.
    ///
    /// Calls are inlined before the Legalizer, so each needs a body and none may recurse.
    pub fn run_until(&mut self, mut module: Module, stage: Stage) -> Result<Module> {
        self.verify(&module)?;
        self.run_module_passes(&mut module, Goal::Stage(stage))?;
        self.run_function_passes(&mut module, Goal::Stage(stage))?;
        module.stage = stage;
        Ok(module)
    }

    /// The name and purpose of each pass, in the order in which they first run.
    pub fn passes(&self) -> Vec<(&'static str, &'static str)> {
        T::PIPELINE.list(&self.target)
    }

    /// Has each function printed whenever one of these passes has run on it, for
    /// [`Compiler::take_printed`]. A name that [`Compiler::passes`] does not give is an error.
    pub fn set_print_after(&mut self, names: &[impl AsRef<str>]) -> Result<()> {
        let find = |name: &str| {
            let known: Vec<_> = self.passes().into_iter().map(|(name, _)| name).collect();
            known.iter().copied().find(|&known| known == name).ok_or_else(|| {
                let message = format!("no pass is named {name:?}; they are {}", known.join(", "));
                Error::invalid(Loc::UNKNOWN, message)
            })
        };
        self.printed_passes =
            names.iter().map(|name| find(name.as_ref())).collect::<Result<_>>()?;
        Ok(())
    }

    /// What has been printed since the last call, even by a compile that then failed.
    pub fn take_printed(&mut self) -> String {
        std::mem::take(&mut self.printed)
    }

    /// Starts to keep the passes' decisions, until [`Compiler::take_notes`].
    pub fn keep_notes(&mut self) {
        self.notes = Notes::keeping();
    }

    /// The decisions since [`Compiler::keep_notes`].
    pub fn take_notes(&mut self) -> Vec<Note> {
        std::mem::take(&mut self.notes).take()
    }

    /// Whether anything records the passes as they run. Threads would mix up its order.
    pub fn is_observed(&self) -> bool {
        self.notes.wanted() || !self.printed_passes.is_empty()
    }

    /// Whether to verify what each pass leaves, as well as the input.
    pub fn set_verify_each(&mut self, verify: bool) {
        self.verifies_each = verify;
    }

    /// Whether each pass is verified, so that a target's passes can check themselves too.
    pub fn verifies_each(&self) -> bool {
        self.verifies_each
    }

    /// Starts timing the passes from zero, or stops.
    pub fn set_timing(&mut self, timing: bool) {
        self.times = timing.then(|| {
            let passes = self.passes().into_iter().map(|(name, _)| name);
            let mut times = PassTimes::default();
            ["read", "verify"]
                .into_iter()
                .chain(passes)
                .for_each(|it| times.add(it, Duration::ZERO));
            times
        });
    }

    /// The times since [`Compiler::set_timing`] turned them on.
    pub fn times(&self) -> Option<&PassTimes> {
        self.times.as_ref()
    }
}

impl<T> std::fmt::Debug for Compiler<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Compiler").finish_non_exhaustive()
    }
}
