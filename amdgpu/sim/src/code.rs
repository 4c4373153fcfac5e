//! Decodes each instruction once, and works out what executing it takes.

use crate::alu::{scalar, vector};
use crate::bits::{Holder, Origin};
use crate::error::{Fault, FaultKind, Outcome, Stop, stop};
use crate::execute::Operation;
use crate::hazards::{Conditions, Found, History, Roles};
use crate::legality;
use crate::loader::Image;
use crate::wave::{Allocation, FIRST_AGPR, SGPR_SLOTS, register_name, registers};
use gisel_amdgpu_isa::{
    Access, Class, Encoding, Extension, Features, Generation, ImplicitReg, Instruction, Opcode,
    Operand, Processor, Semantics, WaveSize, decode, sgpr,
};
use hashbrown::HashMap;
use std::sync::Arc;

/// The part of the simulator that executes an instruction.
pub enum Action {
    Scalar(scalar::Meaning),
    /// One operation, or the two of a VOPD pair. Scalar floats are computed as one lane.
    Vector(Vec<Operation>),
    Memory(Access),
    /// Branches, waits, lane exchanges and the rest, told apart by opcode.
    Other,
}

/// An instruction, ready to execute.
pub struct Step {
    pub instruction: Instruction,
    pub size: u32,
    pub class: Class,
    pub action: Action,
    /// Registers, as the scoreboard numbers them.
    pub reads: Vec<usize>,
    pub writes: Vec<usize>,
    /// How many VGPRs and AGPRs the instruction needs the wave to have.
    pub vgprs: [u32; 2],
    /// Likewise ordinary SGPRs, and the special ones that gfx9 allocates after them.
    pub sgprs: [u32; 2],
    /// The rule of the instruction set that its operands break.
    pub illegal: Option<&'static str>,
    pub roles: Roles,
}

impl Step {
    pub fn new(instruction: Instruction, size: u32, processor: &Processor, wave: WaveSize) -> Self {
        let info = instruction.opcode.info();
        let mut parts = vec![instruction];
        if let Extension::Dual(dual) = instruction.extension {
            let mut second = Instruction::new(dual.opcode, Encoding::Vopd);
            second.defs[0] = dual.def;
            second.srcs[..3].copy_from_slice(&dual.srcs);
            parts.push(second);
        }
        let mut sources: Vec<Operand> = parts.iter().flat_map(|part| part.srcs).collect();
        if info.implicit_uses.contains(&ImplicitReg::Vcc) {
            sources.push(Operand::Sgpr { index: sgpr::VCC, dwords: wave.mask_dwords() });
        }
        let reads: Vec<usize> = sources.into_iter().flat_map(registers).collect();
        let writes: Vec<usize> =
            parts.iter().flat_map(|part| part.defs).flat_map(registers).collect();
        let (vgprs, sgprs) = demand(reads.iter().chain(&writes).copied(), processor);

        let operation = |part: &Instruction| {
            let meaning = vector::meaning(part.opcode, processor.generation)
                .or_else(|| crate::alu::fp8::meaning(part.opcode, processor))?;
            Some(Operation::new(part, meaning, processor))
        };
        let action = match (info.semantics, info.class) {
            (Semantics::Memory(access), _) => Some(Action::Memory(access)),
            (_, Class::Salu) if !scalar::is_float(instruction.opcode) => {
                scalar::meaning(instruction.opcode).map(Action::Scalar)
            }
            (_, Class::Salu | Class::Valu | Class::Trans) => {
                parts.iter().map(operation).collect::<Option<_>>().map(Action::Vector)
            }
            _ => None,
        };
        let action = action.unwrap_or(Action::Other);
        let illegal = legality::broken_rule(&parts, processor, wave);
        let (class, roles) = (info.class, Roles::default());
        let step =
            Step { instruction, size, class, action, reads, writes, vgprs, sgprs, illegal, roles };
        Step { roles: Roles::of(&step, processor), ..step }
    }

    /// Whether it is more than a wait, a delay, a no-op or a clause mark.
    pub fn is_working(&self) -> bool {
        self.class != Class::Wait && self.instruction.opcode != Opcode::VNop
    }

    /// Whether it executes lane by lane.
    pub fn is_vector(&self) -> bool {
        use Class::*;
        matches!(self.class, Valu | Trans | Matrix | Lds | Vmem | Flat)
    }
}

fn demand(registers: impl Iterator<Item = usize>, processor: &Processor) -> ([u32; 2], [u32; 2]) {
    let old = processor.generation < Generation::Gfx10;
    // Where the hardware sets FLAT_SCRATCH up, it does so for every wave.
    let mut special = if old && processor.has(Features::ARCHITECTED_FLAT_SCRATCH) { 6 } else { 0 };
    let (mut vgprs, mut agprs, mut ordinary) = (0, 0, 0);
    for register in registers {
        match (register.checked_sub(SGPR_SLOTS), register as u8 & !1) {
            _ if register >= FIRST_AGPR => agprs = agprs.max((register - FIRST_AGPR) as u32 + 1),
            (Some(vgpr), _) => vgprs = vgprs.max(vgpr as u32 + 1),
            (_, sgpr::VCC) => special = special.max(2),
            (_, sgpr::XNACK_MASK) if old => special = special.max(4),
            (_, sgpr::FLAT_SCRATCH) if old => special = 6,
            (_, ..sgpr::VCC) => ordinary = ordinary.max(register as u32 + 1),
            _ => {}
        }
    }
    ([vgprs, agprs], [ordinary, special])
}

/// The instructions of an image, for one wave size.
pub struct Code {
    pub processor: &'static Processor,
    /// The ledger's names of the hazards that are no fault.
    pub tolerated: Vec<&'static str>,
    wave: WaveSize,
    steps: HashMap<u64, Arc<Step>>,
}

impl Code {
    pub fn new(processor: &'static Processor, wave: WaveSize) -> Self {
        Code { processor, tolerated: Vec::new(), wave, steps: HashMap::new() }
    }

    pub fn fetch(&mut self, image: &Image, address: u64) -> Outcome<Arc<Step>> {
        if let Some(step) = self.steps.get(&address) {
            return Ok(step.clone());
        }
        let Some(bytes) = image.code_at(address) else {
            return stop(FaultKind::OutOfBounds, format!("there is no code at {address:#x}"));
        };
        let (instruction, size) = decode(self.processor, self.wave, bytes)
            .or_else(|error| stop(FaultKind::UnknownInstruction, error.to_string()))?;
        let step = Arc::new(Step::new(instruction, size as u32, self.processor, self.wave));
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
