//! What a caller needs to know of the functions that it names.
//!
//! It is gathered once for a module, since the functions are then compiled apart, perhaps on several
//! threads.

use super::abi::{INPUT_OPCODES, Input};
use super::convention::{Kind, Packing};
use gisel::analysis::call_graph::{CallGraph, references};
use gisel::ir::{Function, Param, op};
use gisel::{Error, FuncId, Module, Result, Stage, Type};
use gisel_amdgpu_isa::{Features, Processor};
use slotmap::SecondaryMap;

/// The inputs of a callee of which nothing is known.
pub const ALL_INPUTS: u32 = u32::MAX;

/// How a function takes its arguments and gives its results.
pub struct Signature {
    pub kind: Kind,
    pub packing: Packing,
    pub params: Vec<Param>,
    pub results: Vec<Type>,
}

pub struct Callee {
    pub signature: Signature,
    /// The module has its body, so it is at a known distance.
    pub is_defined: bool,
    /// The bit of each [`Input`] that it, or a function that it calls, may read.
    pub inputs: u32,
}

/// It is empty for a module that names no function in its code.
#[derive(Default)]
pub struct Callees(SecondaryMap<FuncId, Callee>);

impl Callees {
    pub fn of(module: &Module, processor: &Processor) -> Callees {
        let is_named =
            |it: &Function| !it.convention.is_entry || it.body.may_have(op::G_FUNCTION_ADDRESS);
        if module.stage == Stage::Selected || !module.functions.values().any(is_named) {
            return Callees::default();
        }
        let own = |id| own_inputs(&module.functions[id], module.stage, processor);
        let inputs = CallGraph::of(module).accumulate(own, |one, other| one | other);
        let callee = |(id, function): (FuncId, &Function)| {
            let signature = Signature {
                kind: Kind::of(function),
                packing: Packing::of(function, processor),
                params: function.params.clone(),
                results: function.results.clone(),
            };
            (id, Callee { signature, is_defined: !function.is_declaration(), inputs: inputs[id] })
        };
        Callees(module.functions.iter().map(callee).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Fails if a selected function reads an input that its callers were not told to pass.
    pub fn check_inputs(&self, id: FuncId, function: &Function) -> Result<()> {
        let passed = self
            .get(id)
            .filter(|_| !function.convention.is_entry)
            .map_or(ALL_INPUTS, |it| it.inputs);
        match INPUT_OPCODES.iter().find(|it| function.inputs & !passed & it.0.bit() != 0) {
            Some((input, _)) => {
                Err(Error::internal(function.loc, format!("no caller passes {input:?}")))
            }
            None => Ok(()),
        }
    }

    pub fn get(&self, id: FuncId) -> Option<&Callee> {
        self.0.get(id)
    }
}

fn own_inputs(function: &Function, stage: Stage, processor: &Processor) -> u32 {
    let body = &function.body;
    // A linker may replace a weak function, and legal code has its calls made already.
    if function.is_declaration()
        || function.linkage.is_interposable()
        || stage >= Stage::Legalized
        || references(body).any(|inst| body.opcode(inst) == op::G_CALL_INDIRECT)
    {
        return ALL_INPUTS;
    }
    let named = INPUT_OPCODES.iter().filter(|it| body.may_have(it.1));
    let mut inputs = named.fold(0, |inputs, it| inputs | it.0.bit());
    // Later passes ask for these, to find an aperture and to trap.
    if !processor.has(Features::APERTURE_REGISTERS) {
        inputs |= Input::ImplicitArgPtr.bit();
    }
    if !processor.has(Features::DOORBELL_ID) && body.may_have(op::G_TRAP) {
        inputs |= Input::QueuePtr.bit();
    }
    inputs
}
