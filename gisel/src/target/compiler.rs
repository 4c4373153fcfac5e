//! The passes for a described target, in their order.

use super::convention::Passing;
use super::lowering::{Adapter, rules_of};
use super::{Rules, Target};
use crate::build::ModuleBuilder;
use crate::ir::{Bank, Body, Entity, FuncId, Reg};
use crate::legalize::{self, Legalizer};
use crate::mir::{self, Printer, stage_name};
use crate::notes::Notes;
use crate::opt::{DefaultTuning, Env, Optimizer};
use crate::select::Selector;
use crate::translate::Translator;
use crate::verify::Verifier;
use crate::{Error, Loc, Module, Result, Stage, code};

/// Compiles modules for one [`Target`], and keeps its memory between them.
///
/// It verifies what it is given and what each stage leaves, so a mistake in the target's rules is an
/// error that shows the instruction.
pub struct Compiler<T> {
    target: T,
    rules: Rules,
    verifier: Verifier,
    translator: Translator,
    optimizer: Optimizer,
    legalizer: Legalizer,
    selector: Selector,
    printer: Printer,
}

impl<T: Target> Compiler<T> {
    /// A compiler that has compiled nothing yet.
    pub fn new(target: T) -> Compiler<T> {
        Compiler {
            rules: rules_of(&target),
            target,
            verifier: Verifier::default(),
            translator: Translator::default(),
            optimizer: Optimizer::default(),
            legalizer: Legalizer::default(),
            selector: Selector::default(),
            printer: Printer::default(),
        }
    }

    /// Starts a module that is built in place of being read.
    pub fn builder(&self) -> ModuleBuilder {
        ModuleBuilder::new(T::dialect())
    }

    /// Reads and verifies what [`Compiler::print_mir`] wrote, at any stage.
    pub fn read_mir(&mut self, text: &str) -> Result<Module> {
        let module = mir::parse_for(text, T::dialect(), T::TABLE)?;
        self.verify(&module).map(|()| module)
    }

    /// The module as MIR text. Once it is selected, LLVM 22's `llc` can finish it.
    pub fn print_mir(&mut self, module: &Module) -> Result<String> {
        self.verify(module)?;
        let mut text = String::new();
        self.printer.module(module, T::TABLE, &mut text);
        Ok(text)
    }

    /// Runs the passes that a module needs to reach `stage`. One that is past it is an error.
    ///
    /// Calls are inlined before the Legalizer, so each needs a body and none may recurse.
    pub fn run_until(&mut self, mut module: Module, stage: Stage) -> Result<Module> {
        self.verify(&module)?;
        if module.stage > stage {
            let (now, last) = (stage_name(module.stage), stage_name(stage));
            let message = format!("the module is at the stage {now}, which comes after {last}");
            return Err(Error::invalid(Loc::UNKNOWN, message));
        }
        while module.stage < stage {
            module.stage = self.advance(&mut module)?;
            self.verify(&module).map_err(|error| {
                let stage = stage_name(module.stage);
                Error::internal(error.loc(), format!("the {stage} code is ill-formed: {error}"))
            })?;
        }
        Ok(module)
    }

    /// Checks that each rule is chosen for its `example` lines and for none of its `miss` lines, and
    /// that what it gives fits the instructions' descriptions. Returns how many lines there are.
    pub fn check_examples(&mut self) -> Result<usize> {
        for example in T::examples() {
            let (rule, built) =
                (&T::table().rules[usize::from(example.rule)], example.build(T::dialect()));
            let fail = |why: String| {
                Error::invalid(Loc::UNKNOWN, format!("rule {rule}, on `{}`: {why}", example.text))
            };
            let chosen = built.choice(&self.target)?.map(|rule| rule.name);
            if (chosen == Some(rule.name)) == example.is_miss {
                return Err(fail(format!("{} is chosen", chosen.unwrap_or("no rule"))));
            }
            if !example.is_miss {
                let body = built.select(&mut self.target, &mut Notes::default());
                body.and_then(|body| T::TABLE.check(&body)).map_err(|why| fail(why.to_string()))?;
            }
        }
        Ok(T::examples().len())
    }

    /// Runs the next pass, and returns the stage that it leaves.
    fn advance(&mut self, module: &mut Module) -> Result<Stage> {
        let (next, pass): (_, fn(&mut Self, &mut Module, FuncId) -> _) = match module.stage {
            Stage::Input => return self.translator.run(module).map(|()| Stage::Translated),
            Stage::Translated => {
                self.optimizer.inline(module)?;
                (Stage::Legalized, Self::legalize)
            }
            Stage::Legalized => (Stage::BanksSelected, Self::select_banks),
            Stage::BanksSelected | Stage::Selected => (Stage::Selected, Self::select_instructions),
        };
        for id in module.function_ids().to_vec() {
            if !module.functions[id].is_declaration() {
                pass(self, module, id)?;
            }
        }
        Ok(next)
    }

    fn legalize(&mut self, module: &mut Module, id: FuncId) -> Result<()> {
        let function = &mut module.functions[id];
        let (optimizer, env) =
            (&mut self.optimizer, Env { globals: &module.globals, tuning: &DefaultTuning });
        optimizer.begin();
        while optimizer.simplify_cfg(function, env)?
            | optimizer.infer_spaces(function, env)?
            | optimizer.mem2reg(function, env)?
            | optimizer.combine(function, env)?
        {}
        refuse_wide_atomics(&function.body)?;
        let target = Adapter::new(&self.target, &self.rules, function);
        self.legalizer.run(&mut function.body, &target, &mut Notes::default())
    }

    fn select_banks(&mut self, module: &mut Module, id: FuncId) -> Result<()> {
        let body = &mut module.functions[id].body;
        (0..body.reg_count()).for_each(|reg| body.set_bank(Reg::new(reg), Bank::Scalar));
        Ok(())
    }

    fn select_instructions(&mut self, module: &mut Module, id: FuncId) -> Result<()> {
        let passing = Passing::of(&self.target, code::Function::new(module, id))?;
        let function = &mut module.functions[id];
        self.selector.run(&mut self.target, &mut function.body, &mut Notes::default())?;
        passing.connect(function)
    }

    fn verify(&mut self, module: &Module) -> Result<()> {
        if !std::ptr::eq(module.dialect, T::dialect()) {
            return Err(Error::invalid(Loc::UNKNOWN, "the module is for another target"));
        }
        self.verifier.run(module)?;
        let mut bodies = module.function_ids().iter().map(|&id| &module.functions[id].body);
        bodies.try_for_each(|body| match module.stage {
            Stage::Input | Stage::Translated => Ok(()),
            Stage::Legalized | Stage::BanksSelected => {
                legalize::check(body, &self.rules).and_then(|()| check_registers(body))
            }
            Stage::Selected => T::TABLE.check(body),
        })
    }
}

/// No register holds their values, and they cannot be split.
fn refuse_wide_atomics(body: &Body) -> Result<()> {
    let is_wide =
        |&&inst: &&_| body.mem(inst).is_some_and(|it| it.is_atomic() && it.ty.bits() > 32);
    let Some(&inst) = body.blocks().flat_map(|block| body.insts(block)).find(is_wide) else {
        return Ok(());
    };
    Err(Error::unsupported(body.loc(inst), "an atomic access must be of at most 32 bits"))
}

/// Machines with lanes also have other banks, and views and tuples of words.
fn check_registers(body: &Body) -> Result<()> {
    let fits = |reg| {
        let ty = body.ty(reg);
        let is_word = ty == crate::Type::I32 || ty.is_pointer() && !ty.is_vector();
        (is_word || ty == crate::Type::I1) && matches!(body.bank(reg), None | Some(Bank::Scalar))
    };
    let mut insts = body.blocks().flat_map(|block| body.insts(block));
    let Some(&inst) = insts.find(|&&inst| !body.defined_regs(inst).all(fits)) else {
        return Ok(());
    };
    let message = format!("no register holds the result of `{}`", mir::print_inst(body, inst));
    Err(Error::invalid(body.loc(inst), message))
}

impl<T> std::fmt::Debug for Compiler<T> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Compiler").finish_non_exhaustive()
    }
}
