//! Decodes each instruction once, and works out what executing it takes.

use super::formats::Components;
use super::vector::Operation;
use crate::alu::{scalar, vector};
use crate::bits::{Holder, Origin};
use crate::error::{Fault, FaultKind, Outcome, Stop, stop};
use crate::hazards::{Conditions, Found, History};
use crate::loader::Image;
use crate::registers::{Allocation, register_name};
use crate::step::{Roles, Step, parts};
use gisel_amdgpu_isa::{
    Access, Class, Conversion, Instruction, Processor, Semantics, WaveSize, decode,
};
use hashbrown::HashMap;
use std::sync::Arc;

/// The part of the simulator that executes an instruction.
pub enum Action {
    Scalar(scalar::Meaning),
    /// One operation, or the two of a VOPD pair. Scalar floats are computed as one lane.
    Vector(Vec<Operation>),
    Convert(Conversion),
    Memory(Access),
    Formatted(Components),
    /// Branches, waits, lane exchanges and the rest, told apart by opcode.
    Other,
}

/// An instruction, ready to execute.
pub struct Prepared {
    pub step: Arc<Step>,
    pub action: Action,
}

impl Prepared {
    pub fn new(instruction: Instruction, size: u32, processor: &Processor, wave: WaveSize) -> Self {
        let (info, parts) = (instruction.opcode.info(), parts(instruction));
        let operation = |part: &Instruction| {
            let meaning = vector::meaning(part.opcode, processor.generation)
                .or_else(|| crate::alu::fp8::meaning(part.opcode, processor))?;
            Some(Operation::new(part, meaning, processor))
        };
        let action = match (info.semantics, info.class) {
            _ if instruction.encoding.is_image() => None,
            (Semantics::Memory(access), _) => Some(Action::Memory(access)),
            _ if let Some(it) = Conversion::of(instruction.opcode) => Some(Action::Convert(it)),
            (_, Class::Vmem) => Components::of(instruction.opcode).map(Action::Formatted),
            (_, Class::Salu) if !scalar::is_float(instruction.opcode) => {
                scalar::meaning(instruction.opcode).map(Action::Scalar)
            }
            (_, Class::Salu | Class::Valu | Class::Trans) => {
                parts.iter().map(operation).collect::<Option<_>>().map(Action::Vector)
            }
            _ => None,
        };
        let action = action.unwrap_or(Action::Other);
        let step = Step::new(instruction, size, processor, wave);
        Prepared { step: Arc::new(Step { roles: Roles::of(&step, processor), ..step }), action }
    }
}

/// The instructions of an image, for one wave size.
pub struct Code {
    pub processor: &'static Processor,
    /// The ledger's names of the hazards that are no fault.
    pub tolerated: Vec<&'static str>,
    wave: WaveSize,
    steps: HashMap<u64, Arc<Prepared>>,
}

impl Code {
    pub fn new(processor: &'static Processor, wave: WaveSize) -> Self {
        Code { processor, tolerated: Vec::new(), wave, steps: HashMap::new() }
    }

    pub fn fetch(&mut self, image: &Image, address: u64) -> Outcome<Arc<Prepared>> {
        if let Some(step) = self.steps.get(&address) {
            return Ok(step.clone());
        }
        let Some(bytes) = image.code_at(address) else {
            return stop(FaultKind::OutOfBounds, format!("there is no code at {address:#x}"));
        };
        let (instruction, size) = decode(self.processor, self.wave, bytes)
            .or_else(|error| stop(FaultKind::UnknownInstruction, error.to_string()))?;
        let step = Arc::new(Prepared::new(instruction, size as u32, self.processor, self.wave));
        self.steps.insert(address, step.clone());
        Ok(step)
    }

    /// Adds the instruction at `address` to the history of a wave, unless it completes a hazard.
    pub fn check_hazards(
        &self,
        image: &Image,
        history: &mut History,
        allocation: Allocation,
        step: &Arc<Step>,
        address: u32,
    ) -> Outcome {
        let (processor, tolerated) = (self.processor, &self.tolerated[..]);
        let conditions = Conditions { processor, allocation, xnack: image.xnack, tolerated };
        history.advance(step, address, &conditions).map_err(|(id, found)| {
            let Found { name, source, earlier, cure } = found;
            let after = match earlier == address {
                true => String::new(),
                false => format!("after `{}` at {earlier:#x}, ", self.text(image, earlier)),
            };
            let detail = format!("{name} ({source}); {after}it needs {cure}");
            Box::new(Stop { kind: FaultKind::Hazard, detail, lane: None, erratum: Some(id) })
        })
    }

    /// The fault of the instruction at `address`, in the first wave of the first work-group.
    pub fn fault(&self, image: &Image, stop: Stop, address: u32) -> Fault {
        let Stop { kind, detail, lane, erratum } = stop;
        let (address, instruction) = (address.into(), self.text(image, address));
        Fault { kind, detail, erratum, address, instruction, group: [0; 3], wave: 0, lane }
    }

    /// The instruction at `address` as assembly text.
    pub fn text(&self, image: &Image, address: u32) -> String {
        let bytes = image.code_at(address.into()).unwrap_or_default();
        match (decode(self.processor, self.wave, bytes), bytes.first_chunk()) {
            (Ok((instruction, _)), _) => instruction.display(self.processor).to_string(),
            (_, Some(&word)) => format!(".long {:#010x}", u32::from_le_bytes(word)),
            _ => "?".to_owned(),
        }
    }

    /// Completes "it depends on ...".
    pub fn describe(&self, image: &Image, origin: Origin) -> String {
        let reader = format!("`{}` at {:#x}", self.text(image, origin.reader), origin.reader);
        let holder = match origin.holder {
            Holder::Unread => return "an uninitialised register".to_owned(),
            Holder::Overhang => return format!("bytes out of bounds, which {reader} read"),
            Holder::Hardware => return format!("the unspecified result of {reader}"),
            Holder::Sgpr(index) => format!("register {}", register_name(index.into())),
            Holder::Vgpr(index) => format!("register v{index}"),
            Holder::Agpr(index) => format!("register a{index}"),
            Holder::Scc => "register scc".to_owned(),
            Holder::FlatScratch => "register flat_scratch".to_owned(),
            Holder::Memory => "memory".to_owned(),
        };
        format!("uninitialised {holder}, which {reader} read")
    }
}
