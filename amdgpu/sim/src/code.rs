//! Decodes each instruction once, and works out what executing it takes.

use crate::alu::{scalar, vector};
use crate::bits::{Holder, Origin};
use crate::error::{FaultKind, Outcome, stop};
use crate::execute::Operation;
use crate::loader::Image;
use crate::wave::{SGPR_SLOTS, register_name, registers};
use gisel_amdgpu_isa::{
    Access, Class, Encoding, Extension, Generation, ImplicitReg, Instruction, Opcode, Operand,
    Processor, Semantics, WaveSize, decode, sgpr,
};
use hashbrown::HashMap;
use std::sync::Arc;

/// The part of the simulator that executes an instruction.
pub enum Action {
    Scalar(scalar::Meaning),
    /// One operation, or the two of a VOPD pair.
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
    /// How many VGPRs the instruction needs the wave to have.
    pub vgprs: u32,
    /// Likewise ordinary SGPRs, and the special ones that gfx9 allocates after them.
    pub sgprs: [u32; 2],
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
            let meaning = vector::meaning(part.opcode, processor.generation)?;
            Some(Operation::new(part, meaning, processor))
        };
        let action = match (info.semantics, info.class) {
            (Semantics::Memory(access), _) => Some(Action::Memory(access)),
            (_, Class::Salu) => scalar::meaning(instruction.opcode).map(Action::Scalar),
            (_, Class::Valu | Class::Trans) => {
                parts.iter().map(operation).collect::<Option<_>>().map(Action::Vector)
            }
            _ => None,
        };
        let action = action.unwrap_or(Action::Other);
        Step { instruction, size, class: info.class, action, reads, writes, vgprs, sgprs }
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

fn demand(registers: impl Iterator<Item = usize>, processor: &Processor) -> (u32, [u32; 2]) {
    let (mut vgprs, mut ordinary, mut special) = (0, 0, 0);
    let old = processor.generation < Generation::Gfx10;
    for register in registers {
        match (register.checked_sub(SGPR_SLOTS), register as u8 & !1) {
            (Some(vgpr), _) => vgprs = vgprs.max(vgpr as u32 + 1),
            (_, sgpr::VCC) => special = special.max(2),
            (_, sgpr::XNACK_MASK) if old => special = special.max(4),
            (_, sgpr::FLAT_SCRATCH) if old => special = 6,
            (_, ..sgpr::VCC) => ordinary = ordinary.max(register as u32 + 1),
            _ => {}
        }
    }
    (vgprs, [ordinary, special])
}

/// The instructions of an image, for one wave size.
pub struct Code {
    pub processor: &'static Processor,
    wave: WaveSize,
    steps: HashMap<u64, Arc<Step>>,
}

impl Code {
    pub fn new(processor: &'static Processor, wave: WaveSize) -> Self {
        Code { processor, wave, steps: HashMap::new() }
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
            Holder::Scc => "register scc".to_owned(),
            Holder::Memory => "memory".to_owned(),
        };
        format!("uninitialised {holder}, which {reader} read")
    }
}
