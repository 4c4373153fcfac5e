//! What emitting needs to know of a pseudo on one processor, as LLVM's `MCInstrDesc` has it. Each is
//! derived from the instruction table when the pseudo is first used.

use super::{Emitted, constant_bus};
use gisel::ir::Bank;
use gisel_amdgpu_isa::{
    self as isa, Features, Form, ImplicitReg, OperandKind, OperandName, Processor, Pseudo,
    PseudoFlags, PseudoOperand, Traits, ValueType, WaveSize,
};

/// No pseudo has more operands that may be registers.
const MOST_SLOTS: usize = 8;
pub const MOST_RESULTS: usize = 3;

bitflags::bitflags! {
    /// The special cases that can apply to a pseudo.
    #[derive(Clone, Copy)]
    pub struct Cases: u8 {
        /// A constant or a repeated operand can make it a move.
        const TRIVIAL = 1 << 0;
        /// If nothing reads its result, it has another form or is left out.
        const UNREAD = 1 << 1;
        /// The processor lacks it or has a variant of it, or it needs more than a rule gives.
        const ADAPTED = 1 << 2;
        /// A walk over the selected code may improve it.
        const COUNTED = 1 << 3;
        const VOP3 = 1 << 4;
        /// Even without DPP, another encoding may save work.
        const OTHER_FORMS = 1 << 5;
        const FUSED = 1 << 6;
    }
}

/// An operand that may be a register.
#[derive(Clone, Copy)]
pub struct Slot {
    /// Among the sources.
    pub position: u8,
    /// `None` if it takes its operand as given.
    pub bank: Option<Bank>,
    pub takes_constants: bool,
    pub ty: ValueType,
}

#[derive(Clone, Copy)]
pub struct InstrDesc {
    pub pseudo: Pseudo,
    pub variant: Option<Pseudo>,
    pub cases: Cases,
    /// The bank and the words of each result.
    pub results: [(Bank, u8); MOST_RESULTS],
    /// How many SGPRs and literals it may read, besides a lane mask.
    pub scalar_reads: u8,
    pub allows_literal: bool,
    slot_count: u8,
    slots: [Slot; MOST_SLOTS],
}

impl InstrDesc {
    fn new(pseudo: Pseudo, processor: &Processor, wave: WaveSize) -> InstrDesc {
        let info = pseudo.info();
        let (defs, sources) = info.operands.split_at(info.defs.into());
        let is_vector_alu = info.flags.contains(PseudoFlags::VALU);
        let reads_mask = info.implicit_uses.contains(&ImplicitReg::Vcc)
            || sources.iter().any(|slot| slot.kind == OperandKind::LaneMask);
        let bus_slots = constant_bus(processor, pseudo) as u8 - u8::from(reads_mask);
        let variant = pseudo.on(processor);
        let blank = Slot { position: 0, bank: None, takes_constants: false, ty: ValueType::B32 };
        let mut desc = InstrDesc {
            pseudo,
            variant,
            cases: cases(pseudo, variant, processor),
            results: [(Bank::Scalar, 0); MOST_RESULTS],
            scalar_reads: if is_vector_alu { bus_slots } else { u8::MAX },
            allows_literal: pseudo.allows_literal(processor),
            slot_count: 0,
            slots: [blank; MOST_SLOTS],
        };
        for (result, def) in desc.results.iter_mut().zip(defs) {
            let bank = match def.kind {
                OperandKind::Vgpr | OperandKind::Agpr => Bank::Vector,
                OperandKind::LaneMask => Bank::Mask,
                _ => Bank::Scalar,
            };
            *result = (bank, def.ty.dwords(wave));
        }
        let is_product = matches!(info.form, Form::Matrix(_))
            || info.opcode.is_some_and(|opcode| opcode.info().traits.contains(Traits::MFMA));
        for (position, source) in (0..).zip(sources) {
            let Some(mut slot) = slot(position, source, is_vector_alu) else { continue };
            // A product's sum may be an inline constant, unless it is tied.
            slot.takes_constants |=
                is_product && source.name == OperandName::Src2 && source.tied_to.is_none();
            desc.slots[usize::from(desc.slot_count)] = slot;
            desc.slot_count += 1;
        }
        desc
    }

    #[inline]
    pub fn slots(&self) -> &[Slot] {
        &self.slots[..self.slot_count.into()]
    }
}

fn slot(position: u8, source: &PseudoOperand, is_vector_alu: bool) -> Option<Slot> {
    use OperandKind::*;
    let bank = match source.kind {
        Vgpr => Some(Bank::Vector),
        AnySource if is_vector_alu => Some(Bank::Vector),
        AnySource | ScalarSource | Sgpr => Some(Bank::Scalar),
        LaneMask => Some(Bank::Mask),
        Agpr | AnyRegister => None,
        Immediate | Field { .. } | Block | Symbol => return None,
    };
    let takes_constants = matches!(source.kind, AnySource | ScalarSource);
    Some(Slot { position, bank, takes_constants, ty: source.ty })
}

fn cases(pseudo: Pseudo, variant: Option<Pseudo>, processor: &Processor) -> Cases {
    let info = pseudo.info();
    let mut cases = match pseudo {
        Pseudo::V_AND_B32_e64
        | Pseudo::V_OR_B32_e64
        | Pseudo::V_XOR_B32_e64
        | Pseudo::V_CNDMASK_B32_e64 => Cases::TRIVIAL,
        Pseudo::S_CSELECT_B32 | Pseudo::S_CSELECT_B64 => Cases::UNREAD,
        _ if pseudo.without_result().is_some() => Cases::UNREAD,
        _ => Cases::empty(),
    };
    let reads_m0 =
        info.implicit_uses.contains(&ImplicitReg::M0) || info.position(OperandName::Gds).is_some();
    cases.set(Cases::ADAPTED, variant != Some(pseudo) || reads_m0 || info.form.is_for_llc());
    cases.set(Cases::COUNTED, Emitted::may_count(pseudo));
    if info.form == Form::E64 {
        let has_others = processor.has(Features::SDWA) || !processor.has(Features::VOP3_LITERAL);
        cases.set(Cases::OTHER_FORMS, has_others || pseudo == Pseudo::V_FMA_F32_e64);
        cases |= Cases::VOP3;
    }
    let is_fused = matches!(info.opcode, Some(isa::Opcode::VFmaF32 | isa::Opcode::VFmaF16));
    cases.set(Cases::FUSED, is_fused);
    cases
}

/// The descriptors of one processor and wave size.
pub struct InstrDescs {
    processor: &'static Processor,
    wave: WaveSize,
    /// By pseudo, an index into `known`, or one past any.
    places: Box<[u16]>,
    known: Vec<InstrDesc>,
}

impl InstrDescs {
    pub fn new(processor: &'static Processor, wave: WaveSize) -> InstrDescs {
        let places = vec![u16::MAX; Pseudo::COUNT].into();
        InstrDescs { processor, wave, places, known: Vec::new() }
    }

    pub fn are_for(&self, processor: &Processor, wave: WaveSize) -> bool {
        std::ptr::eq(self.processor, processor) && self.wave == wave
    }

    #[inline]
    pub fn get(&mut self, pseudo: Pseudo) -> InstrDesc {
        let mut place = usize::from(self.places[usize::from(pseudo.index())]);
        if place >= self.known.len() {
            place = self.add(pseudo);
        }
        self.known[place]
    }

    #[cold]
    fn add(&mut self, pseudo: Pseudo) -> usize {
        self.places[usize::from(pseudo.index())] = self.known.len() as u16;
        self.known.push(InstrDesc::new(pseudo, self.processor, self.wave));
        self.known.len() - 1
    }
}

#[test]
fn every_pseudo_has_a_descriptor() {
    let mut descs = InstrDescs::new(isa::PROCESSORS[0], WaveSize::Wave64);
    Pseudo::all().for_each(|pseudo| assert_eq!(descs.get(pseudo).pseudo, pseudo));
}
