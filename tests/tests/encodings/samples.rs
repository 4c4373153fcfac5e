//! Instructions that show each form and field of each operation.

use gisel_amdgpu_isa::*;

use crate::Target;

pub fn samples(target @ Target { processor, wave }: Target) -> Vec<Instruction> {
    let mut all = Vec::new();
    for info in Opcode::all().map(Opcode::info) {
        let wanted = target.checks(|it| info.edition(it).is_some());
        let Some(edition) = info.edition(processor).filter(|_| wanted) else { continue };
        let mut sampler = Sampler { processor, wave, info, edition, samples: Vec::new() };
        if edition.encoding.is_memory() {
            sampler.memory();
        } else {
            sampler.alu();
        }
        assert!(!sampler.samples.is_empty() || wave == WaveSize::Wave64, "{}", info.name);
        all.extend(sampler.samples);
    }
    all
}

/// Makes the instructions that show each form and field of one operation.
pub struct Sampler {
    pub processor: &'static Processor,
    pub wave: WaveSize,
    pub info: &'static OpcodeInfo,
    pub edition: &'static Edition,
    pub samples: Vec<Instruction>,
}

impl Sampler {
    pub fn has(&self, traits: Traits) -> bool {
        self.edition.traits.intersects(traits)
    }

    pub fn with(&self, features: Features) -> bool {
        self.processor.has(features)
    }

    pub fn is_from(&self, generation: Generation) -> bool {
        self.processor.generation >= generation
    }

    pub fn add(&mut self, mut instruction: Instruction, change: impl FnOnce(&mut Instruction)) {
        change(&mut instruction);
        self.samples.push(instruction);
    }

    /// A barrier's number is a constant or in M0.
    pub fn is_barrier(&self) -> bool {
        self.info.name.starts_with("s_barrier")
    }

    pub fn sgpr(&self, index: u8, ty: ValueType) -> Operand {
        Operand::Sgpr { index, dwords: ty.dwords(self.wave) }
    }

    pub fn operand(&self, slot: Slot, index: u8, encoding: Encoding) -> Operand {
        let is_short = !matches!(encoding, Encoding::Vop3 | Encoding::Vop3p);
        match slot.kind {
            SlotKind::Absent | SlotKind::Tied => Operand::None,
            SlotKind::Vgpr | SlotKind::Any => {
                let index = index + if self.with(Features::ALIGNED_VGPRS) { 2 } else { 1 };
                Operand::Vgpr { index, dwords: slot.ty.dwords(self.wave) }
            }
            SlotKind::Agpr => Operand::Agpr { index, dwords: 1 },
            SlotKind::Scalar if self.is_barrier() => self.sgpr(sgpr::M0, slot.ty),
            _ if slot.ty == ValueType::Mask && is_short => self.sgpr(sgpr::VCC, slot.ty),
            SlotKind::Sgpr if self.info.class == Class::Wait => self.sgpr(sgpr::NULL, slot.ty),
            // One register for all, to stay within the constant bus.
            SlotKind::Scalar if self.info.class == Class::Valu => self.sgpr(9, slot.ty),
            SlotKind::Sgpr | SlotKind::Scalar => self.sgpr(index, slot.ty),
            SlotKind::Literal => Operand::Literal(0x1234),
            SlotKind::Immediate | SlotKind::Label if slot.ty.is_signed() => Operand::Immediate(-77),
            SlotKind::Immediate | SlotKind::Label => Operand::Immediate(3),
        }
    }

    /// The operation with a different register in each place.
    pub fn basic(&self, encoding: Encoding) -> Instruction {
        let mut out = Instruction::new(self.info.opcode, encoding);
        for (index, &slot) in self.info.defs.iter().enumerate() {
            out.defs[index] = self.operand(slot, 16 * (index as u8 + 1), encoding);
        }
        if self.has(Traits::EXEC_ONLY) {
            out.defs[0] = self.sgpr(sgpr::EXEC, ValueType::Mask);
        }
        for (index, &slot) in self.info.srcs.iter().enumerate() {
            out.srcs[index] = match slot.kind {
                SlotKind::Tied => out.defs[self.info.tied_result(index)],
                _ => self.operand(slot, 48 + 12 * index as u8, encoding),
            };
        }
        if self.has(Traits::NEG_HALVES) && self.has(Traits::OP_SEL_HI) {
            out.modifiers.op_sel_hi = self.source_bits(|_| true);
        }
        out
    }

    /// A bit for each source that can have modifiers and passes `test`.
    pub fn source_bits(&self, test: impl Fn(Slot) -> bool) -> u8 {
        let slots = self.info.srcs.iter().take(3).enumerate();
        let modifiable = |slot: Slot| slot.kind != SlotKind::Tied && slot.ty != ValueType::Mask;
        slots.map(|(index, &slot)| u8::from(modifiable(slot) && test(slot)) << index).sum()
    }
}
