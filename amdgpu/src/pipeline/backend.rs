//! AMDGPU as the framework's passes see it.

use crate::banks::Banks;
use crate::emit::Emitter;
use crate::legalize::{self, FunctionLayout};
use crate::machine::MachinePasses;
use crate::regalloc::{Allocation, Allocator, RegisterLimit};
use crate::select::InstructionSelector;
use crate::target::callees::Callees;
use crate::target::convention;
use crate::target::dialect::DIALECT;
use crate::target::function_info::FunctionInfo;
use crate::tuning::Tuning;
use crate::{Target, mir};
use gisel::ir::{Dialect, Function, Globals};
use gisel::legalize::LegalizerInfo;
use gisel::mir::Machine;
use gisel::select::Selector;
use gisel::target::Lanes;
use gisel::target::{InstructionSet, Pipeline, Rules, Unit};
use gisel::{Error, Module, Result, Stage};
use std::sync::Arc;

/// A processor, and the memory of the passes that only AMDGPU has.
pub struct Backend {
    /// In the modes of the function in hand.
    pub target: Target,
    pub register_limit: RegisterLimit,
    layout: Box<FunctionLayout>,
    selector: Box<InstructionSelector>,
    pub machine: Box<MachinePasses>,
    pub allocator: Box<Allocator>,
    /// That of the function in hand.
    pub allocation: Allocation,
    pub emitter: Box<Emitter>,
}

impl Backend {
    pub fn new(target: &Target) -> Backend {
        Backend {
            target: target.clone(),
            register_limit: RegisterLimit::default(),
            layout: Box::default(),
            selector: Box::default(),
            machine: Box::default(),
            allocator: Box::default(),
            allocation: Allocation::default(),
            emitter: Box::default(),
        }
    }

    /// Must follow the passes over a whole module, and come before those over its functions.
    pub fn gather_callees(&mut self, module: &Module) {
        let callees = Callees::of(module, self.target.processor);
        if !(callees.is_empty() && self.layout.callees.is_empty()) {
            self.layout.callees = Arc::new(callees);
        }
    }

    /// Makes it treat the functions of a module as `leader` does.
    pub fn follow(&mut self, leader: &Backend) {
        self.register_limit = leader.register_limit;
        self.layout.callees = leader.layout.callees.clone();
    }
}

impl InstructionSet for Backend {
    fn dialect() -> &'static Dialect {
        &DIALECT
    }

    fn syntax(&self) -> impl Machine {
        self.target.syntax()
    }

    fn parse_mir(&self, text: &str) -> Result<Module> {
        self.target.syntax().parse(text)
    }

    fn verify(&self, function: &Function, stage: Stage) -> Result<()> {
        check_wave_size(&self.target, function)?;
        convention::check_flat_scratch(function, self.target.processor)?;
        match stage {
            Stage::Selected => mir::check_selected(&function.body, &self.target.syntax()),
            _ => Ok(()),
        }
    }

    fn select(&mut self, selector: &mut Selector, unit: Unit<'_>) -> Result<()> {
        let id = unit.id;
        let (globals, function, notes) = unit.split();
        let Target { processor, wave, modes, .. } = self.target.for_function(function);
        self.selector.xnack_is_off = modes.xnack == Some(false);
        let callees = &*self.layout.callees;
        self.selector.run(selector, (processor, wave), (globals, callees), function, notes)?;
        callees.check_inputs(id, function)
    }
}

impl gisel::target::Target for Backend {
    const PIPELINE: Pipeline<Backend> = super::PIPELINE;

    fn legality(&self, rules: &mut Rules) {
        legalize::legality(self.target.processor, self.target.wave, rules);
    }

    fn legalizer_info<'a>(
        &'a mut self,
        globals: &Globals,
        function: &mut Function,
    ) -> Result<impl LegalizerInfo + use<'a>> {
        self.layout.survey(&self.target, globals, function)
    }

    fn tuning(&self, function: &Function) -> impl gisel::opt::Tuning + Send + Sync + use<> {
        Tuning::new(self.target.processor, function)
    }

    fn lanes(&self) -> Option<impl Lanes + use<>> {
        Some(Banks::new(self.target.processor))
    }

    fn free_memory(&mut self) {
        *self.machine = MachinePasses::default();
        *self.allocator = Allocator::default();
        self.emitter.shed();
    }
}

/// Code that was written for one wave size would give other results in the other.
fn check_wave_size(target: &Target, function: &Function) -> Result<()> {
    if let Some(wave) = FunctionInfo::try_of(function)?.wave.filter(|&wave| wave != target.wave) {
        let other = format!("+wavefrontsize{}", wave.lanes());
        let (name, lanes) = (target.processor(), target.wave_size());
        let message =
            format!("the function asks for {other}, and {name} has waves of {lanes} here");
        return Err(Error::unsupported(function.loc, message));
    }
    Ok(())
}
