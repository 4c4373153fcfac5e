//! What a pass is, and how a target lists its passes.

use super::Compiler;
use crate::ir::{Body, FuncId, Function, Globals};
use crate::notes::Notes;
use crate::{Module, Result, Stage};

/// A target's passes, phase by phase.
///
/// A compile starts and stops only between phases. The first two see the whole module. A function
/// then goes through all the others while it is in the cache.
pub struct Pipeline<T: 'static> {
    /// From the input to [`Stage::Translated`].
    pub translate: &'static [ModulePass<T>],
    /// Each leaves translated code.
    pub interprocedural: &'static [ModulePass<T>],
    /// Likewise.
    pub optimize: &'static [Pass<T>],
    /// Each leaves code of [`Stage::Legalized`].
    pub legalize: &'static [Pass<T>],
    /// Each leaves code of [`Stage::BanksSelected`].
    pub select_banks: &'static [Pass<T>],
    /// Each leaves code of [`Stage::Selected`].
    pub select: &'static [Pass<T>],
    /// From selected code to physical registers, in a form of the target's own.
    pub allocate: &'static [Pass<T>],
    /// From there to machine code, which the target keeps.
    pub emit: &'static [Pass<T>],
}

/// How far a module is to be taken.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Goal {
    /// A stage of the IR.
    Stage(Stage),
    /// The end of the pipeline. The functions' bodies are used up.
    MachineCode,
}

impl Goal {
    /// The last stage of the IR on the way.
    pub fn stage(self) -> Stage {
        match self {
            Goal::Stage(stage) => stage,
            Goal::MachineCode => Stage::Selected,
        }
    }
}

/// The function that a pass works on.
pub struct Unit<'a> {
    /// Its module. Another thread may have the other functions' bodies.
    pub module: &'a mut Module,
    /// Its key there.
    pub id: FuncId,
    /// Where the pass reports its decisions.
    pub notes: &'a mut Notes,
}

impl<'a> Unit<'a> {
    /// The function.
    pub fn function(self) -> &'a mut Function {
        &mut self.module.functions[self.id]
    }

    /// Its code.
    pub fn body(self) -> &'a mut Body {
        &mut self.function().body
    }

    /// The module's variables, the function and the notes, to use at once.
    pub fn split(self) -> (&'a Globals, &'a mut Function, &'a mut Notes) {
        (&self.module.globals, &mut self.module.functions[self.id], self.notes)
    }
}

/// A pass over a whole module.
pub struct ModulePass<T> {
    pub(super) name: &'static str,
    pub(super) purpose: &'static str,
    pub(super) run: fn(&mut Compiler<T>, &mut Module) -> Result<()>,
}

impl<T> ModulePass<T> {
    /// `purpose` is a few words for the list of passes.
    pub const fn new(
        name: &'static str,
        purpose: &'static str,
        run: fn(&mut Compiler<T>, &mut Module) -> Result<()>,
    ) -> Self {
        ModulePass { name, purpose, run }
    }
}

/// A pass over one function, or a group of them. The [`Compiler`] times, traces, verifies and
/// prints it.
pub struct Pass<T: 'static> {
    pub(super) name: &'static str,
    pub(super) purpose: &'static str,
    pub(super) work: Work<T>,
    pub(super) condition: Option<fn(&T) -> bool>,
    pub(super) printer: Option<PassPrinter<T>>,
}

pub(super) enum Work<T: 'static> {
    Run(fn(&mut Compiler<T>, Unit<'_>) -> Result<bool>),
    UntilUnchanged(&'static [Pass<T>]),
}

/// Gives the text of what a pass has left of a function in the target's memory.
pub type PassPrinter<T> = fn(&T, &Module, &Function) -> String;

impl<T> Pass<T> {
    /// `purpose` is a few words for the list of passes. `run` says whether it may have changed
    /// anything.
    pub const fn new(
        name: &'static str,
        purpose: &'static str,
        run: fn(&mut Compiler<T>, Unit<'_>) -> Result<bool>,
    ) -> Self {
        Pass { name, purpose, work: Work::Run(run), condition: None, printer: None }
    }

    /// These passes in turn, again and again until none changes anything. They must come to rest.
    pub const fn until_unchanged(passes: &'static [Pass<T>]) -> Self {
        let work = Work::UntilUnchanged(passes);
        Pass { name: "", purpose: "", work, condition: None, printer: None }
    }

    /// This pass, for the processors that meet a condition.
    pub const fn only_if(self, condition: fn(&T) -> bool) -> Self {
        Pass { condition: Some(condition), ..self }
    }

    /// This pass, whose result is in the target's memory and not in the function's body.
    pub const fn printed_by(self, printer: PassPrinter<T>) -> Self {
        Pass { printer: Some(printer), ..self }
    }

    pub(super) fn is_for(&self, target: &T) -> bool {
        self.condition.is_none_or(|holds| holds(target))
    }
}

/// Passes on one function, the least goal that needs them, and the stage whose contract they keep.
type Phase<T> = (&'static [Pass<T>], Goal, Option<Stage>);

impl<T> Pipeline<T> {
    pub(super) fn function_phases(&self) -> [Phase<T>; 6] {
        use Stage::*;
        [
            (self.optimize, Goal::Stage(Legalized), Some(Translated)),
            (self.legalize, Goal::Stage(Legalized), Some(Legalized)),
            (self.select_banks, Goal::Stage(BanksSelected), Some(BanksSelected)),
            (self.select, Goal::Stage(Selected), Some(Selected)),
            (self.allocate, Goal::MachineCode, None),
            (self.emit, Goal::MachineCode, None),
        ]
    }

    /// The name and purpose of each pass for `target`, in the order in which they first run.
    pub(super) fn list(&self, target: &T) -> Vec<(&'static str, &'static str)> {
        let on_module = self.translate.iter().chain(self.interprocedural);
        let mut list: Vec<_> = on_module.map(|pass| (pass.name, pass.purpose)).collect();
        let mut pending: Vec<_> = self.function_phases().iter().flat_map(|it| it.0).rev().collect();
        while let Some(pass) = pending.pop() {
            match pass.work {
                _ if !pass.is_for(target) || list.iter().any(|it| it.0 == pass.name) => {}
                Work::Run(_) => list.push((pass.name, pass.purpose)),
                Work::UntilUnchanged(group) => pending.extend(group.iter().rev()),
            }
        }
        list
    }
}
