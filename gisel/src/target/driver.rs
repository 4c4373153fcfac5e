//! Runs a pipeline. Timing, tracing, verifying, printing and freeing are here, and in no pass.

use super::pipeline::Work;
use super::{Compiler, Goal, ModulePass, Pass, PassPrinter, Target, Unit};
use crate::ir::{FuncId, Function};
use crate::limits::{HUGE, MAX_SELECTED};
use crate::mir::stage_name;
use crate::{Error, ErrorKind, Loc, Module, Result, Stage, legalize};
use std::time::Instant;

/// The parts of a compile, for an embedder that spreads a module's functions over threads.
impl<T: Target> Compiler<T> {
    /// Runs the passes on a verified module's way to `goal` that see all of its functions.
    pub fn run_module_passes(&mut self, module: &mut Module, goal: Goal) -> Result<()> {
        let last = goal.stage();
        if module.stage > last {
            let (now, last) = (stage_name(module.stage), stage_name(last));
            let message = format!("the module is at the stage {now}, which comes after {last}");
            return Err(Error::invalid(Loc::UNKNOWN, message));
        }
        let first = module.stage;
        let pipeline = T::PIPELINE;
        for (passes, stage) in
            [(pipeline.translate, Stage::Translated), (pipeline.interprocedural, Stage::Legalized)]
        {
            if first < stage && stage <= last {
                passes.iter().try_for_each(|pass| self.run_module_pass(pass, module))?;
            }
        }
        Ok(())
    }

    /// Runs the other passes on each function that has a body. The caller then sets the module's
    /// stage.
    pub fn run_function_passes(&mut self, module: &mut Module, goal: Goal) -> Result<()> {
        self.instructions = 0;
        for index in 0..module.function_ids().len() {
            let id = module.function_ids()[index];
            if module.functions[id].is_declaration() {
                continue;
            }
            if let Err(error) = self.run_phases(module, id, goal) {
                if error.kind() == ErrorKind::Limit {
                    self.free_memory();
                }
                return Err(error.or_at(module.functions[id].loc));
            }
        }
        Ok(())
    }

    /// Makes this compiler verify and time as `leader` does, before it takes some of its functions.
    pub fn follow(&mut self, leader: &Compiler<T>) {
        self.verifies_each = leader.verifies_each;
        self.set_timing(leader.times.is_some());
    }

    /// Counts in the work of a compiler that has followed this one on `module`.
    pub fn join(&mut self, follower: &Compiler<T>, module: &Module) -> Result<()> {
        if let (Some(times), Some(more)) = (&mut self.times, &follower.times) {
            more.iter().for_each(|(name, time)| times.add(name, time));
        }
        self.instructions += follower.instructions;
        check_module_growth(module, self.instructions)
    }

    /// Times and traces `work` as a pass of this name.
    #[inline]
    pub fn step<R>(&mut self, name: &'static str, work: impl FnOnce(&mut Self) -> R) -> R {
        let _span = tracing::info_span!("pass", name).entered();
        let start = self.times.is_some().then(Instant::now);
        let result = work(self);
        if let (Some(times), Some(start)) = (&mut self.times, start) {
            times.add(name, start.elapsed());
        }
        result
    }

    fn run_module_pass(&mut self, pass: &ModulePass<T>, module: &mut Module) -> Result<()> {
        self.step(pass.name, |compiler| (pass.run)(compiler, module))?;
        for &id in module.function_ids() {
            if !module.functions[id].is_declaration() {
                self.print_after(pass.name, None, module, id);
                self.verify_after(pass.name, module, id, module.stage)?;
            }
        }
        Ok(())
    }

    fn run_phases(&mut self, module: &mut Module, id: FuncId, goal: Goal) -> Result<()> {
        let _span = tracing::info_span!("function", name = module.functions[id].name).entered();
        let (start, mut size) = (Goal::Stage(module.stage), None);
        if module.stage < Stage::Legalized {
            self.tuning = Box::new(self.target.tuning(&module.functions[id]));
            self.memory.optimizer.begin();
        }
        for (passes, end, contract) in T::PIPELINE.function_phases() {
            if start < end && end <= goal {
                if end == Goal::MachineCode && size.is_none() {
                    size = Some(self.count(module, id)?);
                }
                self.run_passes(passes, module, (id, contract), 0)?;
                let body = &mut module.functions[id].body;
                if size.unwrap_or(0).max(body.inst_count()) > HUGE {
                    body.shrink();
                    self.free_memory();
                }
            }
        }
        match goal {
            Goal::Stage(_) => self.count(module, id).map(drop),
            Goal::MachineCode => {
                self.memory.recycle(&mut module.functions[id].body);
                Ok(())
            }
        }
    }

    /// Adds a function whose IR is final to the module's size, and gives its own.
    fn count(&mut self, module: &Module, id: FuncId) -> Result<usize> {
        let size = module.functions[id].body.listed_count();
        self.instructions += size;
        check_module_growth(module, self.instructions).map(|()| size)
    }

    /// Says whether any pass changed anything. In a later `round` of a group, one that changes
    /// nothing is not printed again.
    fn run_passes(
        &mut self,
        passes: &[Pass<T>],
        module: &mut Module,
        (id, contract): (FuncId, Option<Stage>),
        round: u32,
    ) -> Result<bool> {
        let mut any_changed = false;
        for pass in passes {
            match pass.work {
                _ if !pass.is_for(&self.target) => {}
                Work::UntilUnchanged(group) => {
                    let mut round = 0;
                    while self.run_passes(group, module, (id, contract), round)? {
                        (any_changed, round) = (true, round + 1);
                    }
                }
                Work::Run(run) => {
                    let mut notes = std::mem::take(&mut self.notes);
                    let unit = Unit { module, id, notes: &mut notes };
                    let changed = self.step(pass.name, |compiler| run(compiler, unit));
                    self.notes = notes;
                    let changed = changed?;
                    if changed || round == 0 {
                        self.print_after(pass.name, pass.printer, module, id);
                    }
                    if let Some(stage) = contract.filter(|_| changed) {
                        self.verify_after(pass.name, module, id, stage)?;
                    }
                    any_changed |= changed;
                }
            }
        }
        Ok(any_changed)
    }

    #[inline]
    fn print_after(
        &mut self,
        pass: &str,
        printer: Option<PassPrinter<T>>,
        module: &Module,
        id: FuncId,
    ) {
        if self.printed_passes.contains(&pass) {
            let (function, out) = (&module.functions[id], &mut self.printed);
            *out += &format!("# After {pass}, in {:?}\n", function.name);
            match printer {
                Some(print) => *out += &print(&self.target, module, function),
                None => self.printer.function(module, function, &self.target.syntax(), out),
            }
        }
    }

    fn verify_after(
        &mut self,
        pass: &str,
        module: &Module,
        id: FuncId,
        stage: Stage,
    ) -> Result<()> {
        if !self.verifies_each {
            return Ok(());
        }
        let function = &module.functions[id];
        let verified = self.step("verify", |compiler| {
            compiler.verifier.function(module, id, stage)?;
            compiler.verify_for_target(function, stage)
        });
        verified.map_err(|error| {
            let message = format!("{pass} left ill-formed code in {:?}: {error}", function.name);
            Error::internal(error.loc(), message)
        })
    }

    /// The part of a stage's contract that depends on the target.
    pub(super) fn verify_for_target(&mut self, function: &Function, stage: Stage) -> Result<()> {
        if matches!(stage, Stage::Legalized | Stage::BanksSelected) {
            legalize::check(&function.body, &self.rules)?;
        }
        if stage == Stage::BanksSelected && self.target.lanes().is_some() {
            self.bank_checker.run(function)?;
        }
        self.target.verify(function, stage)
    }

    #[cold]
    fn free_memory(&mut self) {
        self.memory = Default::default();
        self.target.free_memory();
    }
}

/// Fails if the functions that are compiled so far hold too many `instructions` together.
fn check_module_growth(module: &Module, instructions: usize) -> Result<()> {
    if instructions <= MAX_SELECTED {
        return Ok(());
    }
    // Which function tips the sum would depend on how threads share them.
    let loc = module.function_ids().first().map_or(Loc::UNKNOWN, |&id| module.functions[id].loc);
    let message = format!("the module grows past the limit of {MAX_SELECTED} instructions");
    Err(Error::limit(loc, message))
}
