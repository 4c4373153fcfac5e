//! The order of the passes.

use super::times::{Step, Stopwatch};
use crate::Target;
use crate::banks::Banks;
use crate::emit::Emitter;
use crate::legalize::Legalizer;
use crate::machine::MachinePasses;
use crate::mir::check_selected;
use crate::regalloc::{Allocator, RegisterLimit};
use crate::select::InstructionSelector;
use crate::target::dialect::DIALECT;
use crate::tuning::Tuning;
use gisel::banks::{BankChecker, BankSelector};
use gisel::ir::{Body, Function};
use gisel::limits::check_module_growth;
use gisel::mir::stage_name;
use gisel::notes::Notes;
use gisel::opt::{Env, Optimizer};
use gisel::translate::Translator;
use gisel::verify::Verifier;
use gisel::{Error, ErrorKind, FuncId, Loc, Module, Result, Stage};

/// After a function of so many instructions, a pass frees its memory for those that follow.
const HUGE: usize = 1 << 18;

/// How far a module is to be taken.
#[derive(Clone, Copy)]
pub(super) enum Goal {
    Stage(Stage),
    /// Machine code in the emitter, which also keeps the instructions if it `lists`.
    Code {
        lists: bool,
    },
}

impl Goal {
    pub fn stage(self) -> Stage {
        match self {
            Goal::Stage(stage) => stage,
            Goal::Code { .. } => Stage::Selected,
        }
    }
}

/// Every pass, with the memory that it keeps.
#[derive(Default)]
pub(super) struct Passes {
    pub stopwatch: Stopwatch,
    pub notes: Notes,
    pub verifies_each: bool,
    pub skips_allocation: bool,
    pub register_limit: RegisterLimit,
    pub emitter: Emitter,
    /// How many instructions the functions of the last run have grown to.
    pub instructions: usize,
    verifier: Verifier,
    bank_checker: BankChecker,
    translator: Translator,
    optimizer: Optimizer,
    legalizer: Legalizer,
    bank_selector: BankSelector,
    selector: InstructionSelector,
    machine: MachinePasses,
    allocator: Allocator,
}

impl Passes {
    /// Checks a module that comes from outside.
    pub fn verify(&mut self, target: &Target, module: &Module) -> Result<()> {
        if !std::ptr::eq(module.dialect, &DIALECT) {
            return Err(Error::invalid(Loc::UNKNOWN, "the module is for another target"));
        }
        self.stopwatch.time(Step::Verify, || {
            self.verifier.run(module)?;
            let functions = module.function_ids().iter().map(|&id| &module.functions[id]);
            functions.filter(|function| !function.is_declaration()).try_for_each(|function| {
                check_wave_size(target, function)?;
                check_for_target(&mut self.bank_checker, target, function, module.stage)
            })
        })
    }

    /// Makes these passes act as `other`'s do, and starts their times from zero.
    pub fn take_settings(&mut self, other: &Passes) {
        self.stopwatch.0 = other.stopwatch.0.as_ref().map(|_| Default::default());
        self.verifies_each = other.verifies_each;
        self.skips_allocation = other.skips_allocation;
        self.register_limit = other.register_limit;
    }

    /// The steps on a verified module's way to `last` that see all of its functions.
    pub fn run_on_module(
        &mut self,
        target: &Target,
        module: &mut Module,
        last: Stage,
    ) -> Result<()> {
        if module.stage > last {
            let (now, last) = (stage_name(module.stage), stage_name(last));
            let message = format!("the module is at the stage {now}, which comes after {last}");
            return Err(Error::invalid(Loc::UNKNOWN, message));
        }
        if module.stage == Stage::Input && last > Stage::Input {
            self.stopwatch.time(Step::Translate, || self.translator.run(module))?;
            self.recheck_all(target, module, "the IRTranslator")?;
        }
        if module.stage < Stage::Legalized && last >= Stage::Legalized {
            crate::target::convention::annotate(module, target.unpacks_bytes)?;
            self.stopwatch.time(Step::Prepare, || self.optimizer.inline(module))?;
            self.recheck_all(target, module, "the inliner")?;
        }
        Ok(())
    }

    /// The other steps. A function goes through all of them while it is in the cache.
    pub fn run_on_functions(
        &mut self,
        target: &Target,
        module: &mut Module,
        goal: Goal,
    ) -> Result<()> {
        if let Goal::Code { lists } = goal {
            self.emitter.start(target, lists)?;
        }
        self.instructions = 0;
        for index in 0..module.function_ids().len() {
            let id = module.function_ids()[index];
            if module.functions[id].is_declaration() {
                continue;
            }
            if let Err(error) = self.take_to_goal(target, module, id, goal) {
                if error.kind() == ErrorKind::Limit {
                    self.shed_all();
                }
                return Err(error.or_at(module.functions[id].loc));
            }
        }
        Ok(())
    }

    fn take_to_goal(
        &mut self,
        target: &Target,
        module: &mut Module,
        id: FuncId,
        goal: Goal,
    ) -> Result<()> {
        self.run_on_function(target, module, id, goal.stage())?;
        self.instructions += module.functions[id].body.listed_count();
        check_module_growth(module, self.instructions)?;
        if let Goal::Code { .. } = goal {
            self.encode(target, id, &mut module.functions[id])?;
            // The next function is built in this one's memory, which is warm and large enough.
            let body = &mut module.functions[id].body;
            body.vacate(self.legalizer.spare_body());
            body.vacate(self.optimizer.spare_body());
        }
        Ok(())
    }

    /// Frees what a pass that met a limit had grown to.
    fn shed_all(&mut self) {
        let mut old = std::mem::take(self);
        self.take_settings(&old);
        std::mem::swap(&mut self.stopwatch, &mut old.stopwatch);
        (self.notes, self.instructions) = (old.notes, old.instructions);
    }

    /// Leaves the machine code of a selected function in the emitter.
    fn encode(&mut self, target: &Target, id: FuncId, function: &mut Function) -> Result<()> {
        let Passes { stopwatch, machine, allocator, emitter, .. } = self;
        emitter.is_literal = self.skips_allocation;
        crate::target::convention::check_for_code_object(function)?;
        let allocation = match self.skips_allocation {
            true => Default::default(),
            false => stopwatch.time(Step::Allocate, || {
                machine.lay_out_frame(target, function)?;
                machine.sort_blocks(function);
                machine.sink_induction_steps(function);
                machine.lower_exec(target, function)?;
                machine.fold_trap_operands(target, function);
                allocator.flatten(
                    machine,
                    target,
                    function,
                    self.register_limit,
                    self.verifies_each,
                )?;
                allocator.find_liveness(machine);
                allocator.schedule(machine, function)?;
                allocator.spill(machine, function)?;
                let allocation = allocator.assign(machine, function)?;
                allocator.check(machine, function)?;
                machine.lay_out_blocks(target, function, allocator.split_edges())?;
                Ok::<_, Error>(allocation)
            })?,
        };
        shed(machine, function);
        shed(allocator, function);
        stopwatch.time(Step::Lower, || emitter.lower(target, function))?;
        let is_huge = function.body.inst_count() > HUGE;
        if is_huge {
            function.body.vacate(&mut Body::new(function.body.dialect));
        }
        stopwatch.time(Step::Waits, || emitter.insert_waits(target, function));
        stopwatch.time(Step::Hazards, || emitter.cure_hazards(target, function));
        stopwatch.time(Step::Encode, || emitter.encode(target, id, allocation))?;
        if is_huge {
            emitter.shed();
        }
        Ok(())
    }

    fn run_on_function(
        &mut self,
        target: &Target,
        module: &mut Module,
        id: FuncId,
        last: Stage,
    ) -> Result<()> {
        let first = module.stage;
        let must_reach = |stage: Stage| first < stage && stage <= last;
        if must_reach(Stage::Legalized) {
            let function = &mut module.functions[id];
            let tuning = Tuning::new(target.processor, function);
            let env = Env { globals: &module.globals, tuning: &tuning };
            self.stopwatch
                .time(Step::Combine, || self.optimizer.before_legalizer(function, env))?;
            shed(&mut self.optimizer, function);
            self.recheck(target, module, id, Stage::Translated, "the combiner")?;
            let (globals, function) = (&module.globals, &mut module.functions[id]);
            self.stopwatch.time(Step::Legalize, || {
                self.legalizer.run(&target.legal_rules, globals, function, &mut self.notes)
            })?;
            shed(&mut self.legalizer, function);
            self.recheck(target, module, id, Stage::Legalized, "the Legalizer")?;
            let (globals, function) = (&module.globals, &mut module.functions[id]);
            self.stopwatch.time(Step::Hoist, || {
                let env = Env { globals, tuning: &tuning };
                self.optimizer.split_offsets(function, env)?;
                self.optimizer.licm(function, env)
            })?;
            self.recheck(target, module, id, Stage::Legalized, "hoisting")?;
        }
        if must_reach(Stage::BanksSelected) {
            let function = &mut module.functions[id];
            self.stopwatch.time(Step::SelectBanks, || {
                self.bank_selector.run(function, &Banks::new(target.processor), &mut self.notes)
            })?;
            crate::banks::split_vector_loads(&mut function.body);
            shed(&mut self.bank_selector, function);
            self.recheck(target, module, id, Stage::BanksSelected, "RegBankSelect")?;
        }
        if must_reach(Stage::Selected) {
            let (globals, function) = (&module.globals, &mut module.functions[id]);
            self.stopwatch.time(Step::SelectInstructions, || {
                let Target { processor, wave, .. } = *target;
                self.selector.xnack_is_off = target.modes.xnack == Some(false);
                self.selector.run(processor, wave, globals, function, &mut self.notes)
            })?;
            shed(&mut self.selector, function);
            self.recheck(target, module, id, Stage::Selected, "InstructionSelect")?;
        }
        Ok(())
    }

    fn recheck_all(&mut self, target: &Target, module: &Module, pass: &str) -> Result<()> {
        let mut ids = module.function_ids().iter();
        ids.try_for_each(|&id| self.recheck(target, module, id, module.stage, pass))
    }

    /// Checks what a pass has left, if that was asked for.
    fn recheck(
        &mut self,
        target: &Target,
        module: &Module,
        id: FuncId,
        stage: Stage,
        pass: &str,
    ) -> Result<()> {
        let function = &module.functions[id];
        if !self.verifies_each || function.is_declaration() {
            return Ok(());
        }
        let checked = self.stopwatch.time(Step::Verify, || {
            self.verifier.function(module, id, stage)?;
            check_for_target(&mut self.bank_checker, target, function, stage)
        });
        checked.map_err(|error| {
            let message = format!("{pass} left ill-formed code in {:?}: {error}", function.name);
            Error::internal(error.loc(), message)
        })
    }
}

fn shed(pass: &mut impl Default, function: &mut Function) {
    if function.body.inst_count() > HUGE {
        std::mem::take(pass);
        function.body.shrink();
    }
}

/// The part of a stage's contract that the [`Verifier`] leaves to the target.
fn check_for_target(
    bank_checker: &mut BankChecker,
    target: &Target,
    function: &Function,
    stage: Stage,
) -> Result<()> {
    match stage {
        Stage::Legalized => target.legal_rules.check(&function.body),
        Stage::BanksSelected => {
            target.legal_rules.check(&function.body)?;
            bank_checker.run(function)
        }
        Stage::Selected => check_selected(&function.body, &target.syntax()),
        _ => Ok(()),
    }
}

/// Code that was written for one wave size would give other results in the other.
fn check_wave_size(target: &Target, function: &Function) -> Result<()> {
    let other = if target.wave_size() == 32 { "+wavefrontsize64" } else { "+wavefrontsize32" };
    if function.attribute("target-features").is_some_and(|features| features.contains(other)) {
        let (name, lanes) = (target.processor(), target.wave_size());
        let message =
            format!("the function asks for {other}, and {name} has waves of {lanes} here");
        return Err(Error::unsupported(function.loc, message));
    }
    Ok(())
}
