//! From a pseudo with physical operands to an [`Instruction`].

use crate::layout::{Layouts, Policy};
use crate::*;

/// An explicit operand of a pseudo after register allocation. The pseudo knows how wide it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MirOperand {
    /// The first of some scalar registers; [`sgpr`] has the special ones.
    Sgpr(u8),
    Vgpr(u8),
    Agpr(u8),
    Special(Special),
    /// A constant's bits, a field, or a branch's distance in dwords from the next instruction.
    Imm(i64),
}

/// Why a pseudo gives no instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum LowerError {
    #[error("{0:?} has no encoding on this processor")]
    NoEncoding(Pseudo),
    #[error("{pseudo:?} takes {} operands, not {given}", pseudo.info().operands.len())]
    OperandCount { pseudo: Pseudo, given: usize },
    #[error("{} of {pseudo:?} cannot be {given:?}", name.name())]
    Operand { pseudo: Pseudo, name: OperandName, given: MirOperand },
}

impl Pseudo {
    /// The instruction for this pseudo with `operands`, in MIR order. Whether each register or
    /// constant may stand where it does is for [`encode`] to say.
    ///
    /// As in LLVM, the `src*_modifiers` operands decide `op_sel` and the negations; the operands
    /// named after those fields are ignored.
    pub fn instruction(
        self,
        processor: &Processor,
        wave: WaveSize,
        operands: &[MirOperand],
    ) -> Result<Instruction, LowerError> {
        let mut out = Instruction::BLANK;
        let mut filler =
            self.start(&mut out, processor, wave).ok_or(LowerError::NoEncoding(self))?;
        if operands.len() != self.info().operands.len() {
            return Err(LowerError::OperandCount { pseudo: self, given: operands.len() });
        }
        for (operand, &given) in self.info().operands.iter().zip(operands) {
            let error = LowerError::Operand { pseudo: self, name: operand.name, given };
            filler.set(operand, given).ok_or(error)?;
        }
        Ok(out)
    }

    /// Gives [`Instruction::BLANK`] all that the pseudo itself decides, if the processor has it.
    #[inline(always)]
    pub fn start<'a>(
        self,
        out: &'a mut Instruction,
        processor: &'a Processor,
        wave: WaveSize,
    ) -> Option<Filler<'a>> {
        let opcode = self.info().opcode.filter(|_| self.is_for(processor))?;
        let (info, form) = (opcode.info(), self.info().form);
        let edition = info.edition(processor)?;
        let encoding = match form {
            Form::E64
                if edition.encoding != Encoding::Vop3p
                    && !edition.traits.contains(Traits::SHORT_ONLY) =>
            {
                Encoding::Vop3
            }
            Form::Matrix(size) if size != wave => return None,
            _ if form.is_for_llc() => return None,
            _ => edition.encoding,
        };
        (out.opcode, out.encoding) = (opcode, encoding);
        let mut starts_as_zeros = true;
        if !matches!(form, Form::Native | Form::E64)
            || encoding.is_memory()
            || edition.traits.contains(Traits::MFMA)
        {
            add_extension(out, form, edition.traits);
            if let (Encoding::Smem, Extension::Memory(fields)) = (encoding, &mut out.extension) {
                let has = |name| self.info().position(name).is_some();
                fields.adds_zero = processor.generation == Generation::Gfx9
                    && has(OperandName::Soffset)
                    && has(OperandName::Offset);
            }
            starts_as_zeros = matches!(
                out.extension,
                Extension::None | Extension::Memory(MemoryFields { gds: false, .. })
            );
        }
        // A mask for which the pseudo has no operand.
        if !matches!(info.masks, [None, None]) {
            let index =
                if edition.traits.contains(Traits::EXEC_ONLY) { sgpr::EXEC } else { sgpr::VCC };
            let mask = Operand::Sgpr { index, dwords: wave.mask_dwords() };
            if let Some(place) = info.masks[0] {
                out.defs[usize::from(place)] = mask;
            }
            if let Some(place) = info.masks[1] {
                out.srcs[usize::from(place)] = mask;
            }
        }
        Some(Filler { out, processor, wave, starts_as_zeros })
    }
}

fn add_extension(out: &mut Instruction, form: Form, traits: Traits) {
    out.extension = match form {
        Form::Sdwa => Extension::Sdwa(Sdwa::default()),
        Form::Dpp => Extension::Dpp16(Dpp16 {
            control: DppControl::QuadPerm(0),
            row_mask: 0,
            bank_mask: 0,
            bound_ctrl: false,
            fetch_inactive: false,
        }),
        Form::Buffer { offen, idxen } => {
            Extension::Memory(MemoryFields { offen, idxen, ..MemoryFields::default() })
        }
        Form::Addr64 => Extension::Memory(MemoryFields { addr64: true, ..MemoryFields::default() }),
        _ if traits.contains(Traits::MFMA) => Extension::Mfma(Mfma::default()),
        _ if out.encoding.is_image() => Extension::Image(ImageFields::default()),
        _ if out.encoding.is_memory() => {
            let gds = traits.contains(Traits::GDS_ONLY);
            Extension::Memory(MemoryFields { gds, ..MemoryFields::default() })
        }
        _ => Extension::None,
    };
}

/// Gives an instruction the operands of its pseudo, which must come in MIR order.
pub struct Filler<'a> {
    out: &'a mut Instruction,
    processor: &'a Processor,
    wave: WaveSize,
    /// Most fields are given zero, and then have it already.
    starts_as_zeros: bool,
}

/// Each method gives `None` if `operand` cannot be what it is given.
impl Filler<'_> {
    pub fn set(&mut self, operand: &PseudoOperand, given: MirOperand) -> Option<()> {
        match given {
            MirOperand::Sgpr(index) => {
                self.set_register(operand, |dwords| Operand::Sgpr { index, dwords })
            }
            MirOperand::Vgpr(index) => {
                self.set_register(operand, |dwords| Operand::Vgpr { index, dwords })
            }
            MirOperand::Agpr(index) => {
                self.set_register(operand, |dwords| Operand::Agpr { index, dwords })
            }
            MirOperand::Special(special) => {
                self.set_register(operand, |_| Operand::Special(special))
            }
            MirOperand::Imm(value) => self.set_immediate(operand, value),
        }
    }

    /// `register` gives the tuple of a width.
    #[inline(always)]
    pub fn set_register(
        &mut self,
        operand: &PseudoOperand,
        register: impl FnOnce(u8) -> Operand,
    ) -> Option<()> {
        let register = register(operand.dwords[self.wave as usize]);
        match (operand.place, operand.tied_to) {
            (Place::Source(index), None) => self.out.srcs[usize::from(index)] = register,
            (Place::Def(index), _) => self.out.defs[usize::from(index)] = register,
            _ => return set_unusual_register(self.out, operand, register),
        }
        Some(())
    }

    #[inline(always)]
    pub fn set_immediate(&mut self, operand: &PseudoOperand, value: i64) -> Option<()> {
        match operand.place {
            Place::Named if value == 0 && self.starts_as_zeros => Some(()),
            _ => set_constant(self.out, self.processor, operand, value),
        }
    }
}

/// For a tied source, a scale, or a register of an image's address after its first.
fn set_unusual_register(
    out: &mut Instruction,
    operand: &PseudoOperand,
    register: Operand,
) -> Option<()> {
    let Some(def) = operand.tied_to else {
        if let Extension::Mfma(mfma) = &mut out.extension {
            mfma.scales[usize::from(operand.name == OperandName::ScaleSrc1)] = register;
            return Some(());
        }
        let Extension::Image(image) = &mut out.extension else { return None };
        return image.later_addresses.push(register);
    };
    if let Place::Source(index) = operand.place {
        out.srcs[usize::from(index)] = register;
    }
    match (out.defs[usize::from(def)], register) {
        (Operand::Sgpr { index, .. }, Operand::Sgpr { index: first, .. })
        | (Operand::Vgpr { index, .. }, Operand::Vgpr { index: first, .. })
        | (Operand::Agpr { index, .. }, Operand::Agpr { index: first, .. }) => {
            (index == first).then_some(())
        }
        _ => None,
    }
}

#[inline(never)]
fn set_constant(
    out: &mut Instruction,
    processor: &Processor,
    operand: &PseudoOperand,
    value: i64,
) -> Option<()> {
    match (operand.place, operand.tied_to) {
        (Place::Source(index), None) => {
            let slot = Slot { ty: operand.ty, ..out.opcode.info().srcs[usize::from(index)] };
            out.srcs[usize::from(index)] = constant(slot, processor, value)?;
            Some(())
        }
        (Place::Named, None) => set_field(out, processor, operand.name, value),
        _ => None,
    }
}

fn constant(slot: Slot, processor: &Processor, value: i64) -> Option<Operand> {
    if let (SlotKind::Any | SlotKind::Scalar, -16..=64) = (slot.kind, value) {
        return Some(Operand::Int(value as i8));
    }
    // A value narrower than 64 bits may be written as signed or as unsigned.
    let bits = slot.ty.bits();
    if bits < 64 && !(-1 << (bits - 1)..1 << bits).contains(&value) {
        return None;
    }
    match slot.kind {
        SlotKind::Label => i16::try_from(value).ok().map(|by| Operand::Immediate(by.into())),
        SlotKind::Immediate if slot.ty.is_signed() => {
            Some(Operand::Immediate((value as i16).into()))
        }
        SlotKind::Immediate => Some(Operand::Immediate((value as u16).into())),
        SlotKind::Literal => Some(Operand::Literal(value as u32 & u32::MAX >> (32 - bits))),
        _ => match Operand::constant(value, slot.ty)? {
            Operand::Float(float) if !float.is_in(processor.features, slot.ty) => {
                (bits < 64).then_some(Operand::Literal(float.bits(slot.ty) as u32))
            }
            operand => Some(operand),
        },
    }
}

#[inline(never)]
fn set_field(
    out: &mut Instruction,
    processor: &Processor,
    name: OperandName,
    value: i64,
) -> Option<()> {
    use OperandName::*;
    let byte = u8::try_from(value).ok();
    let flag = byte.filter(|&byte| byte <= 1).map(|byte| byte != 0);
    let sel = byte.and_then(|byte| SdwaSel::ALL.get(usize::from(byte)).copied());
    match (name, &mut out.extension) {
        (Src0Modifiers | Src1Modifiers, Extension::Mfma(mfma)) => {
            // `op_sel` and `op_sel_hi` are the two bits of a byte's number.
            mfma.scale_bytes[usize::from(name == Src1Modifiers)] = byte? >> 2;
        }
        (Fi, _) => out.modifiers.op_sel |= u8::from(flag?),
        (BoundCtrl, Extension::None) => out.modifiers.op_sel |= u8::from(flag?) << 1,
        (IndexKey, _) => out.modifiers.op_sel |= byte.filter(|&key| key < 4)?,
        (ByteSel, _) => {
            out.modifiers.op_sel |= out.opcode.info().op_sel_of_byte(byte.filter(|&it| it < 4)?);
        }
        (Src0Modifiers, _) => set_source_modifiers(out, 0, value)?,
        (Src1Modifiers, _) => set_source_modifiers(out, 1, value)?,
        (Src2Modifiers, _) => set_source_modifiers(out, 2, value)?,
        (Clamp, _) => out.modifiers.clamp = flag?,
        (Omod, _) => out.modifiers.omod = byte?,
        (OpSel | OpSelHi | NegLo | NegHi | Swz, _) => {}
        (Src0Sel, Extension::Sdwa(sdwa)) => sdwa.src_sel[0] = sel?,
        (Src1Sel, Extension::Sdwa(sdwa)) => sdwa.src_sel[1] = sel?,
        (DstSel, Extension::Sdwa(sdwa)) => sdwa.dst_sel = sel?,
        (DstUnused, Extension::Sdwa(sdwa)) => {
            sdwa.dst_unused = *SdwaUnused::ALL.get(usize::from(byte?))?;
        }
        (DppCtrl, Extension::Dpp16(dpp)) => {
            dpp.control = DppControl::from_code(value.try_into().ok()?)?;
        }
        (RowMask, Extension::Dpp16(dpp)) => dpp.row_mask = byte?,
        (BankMask, Extension::Dpp16(dpp)) => dpp.bank_mask = byte?,
        (BoundCtrl, Extension::Dpp16(dpp)) => dpp.bound_ctrl = flag?,
        (Offset | Offset0, Extension::Memory(fields)) => {
            let in_dwords = out.encoding == Encoding::Smem
                && Layouts::of(processor).smem_offset.counts_dwords();
            fields.offset =
                i32::try_from(value).ok()?.checked_mul(if in_dwords { 4 } else { 1 })?;
            fields.adds_zero &= value == 0;
        }
        (Offset1, Extension::Memory(fields)) => fields.offset1 = byte?,
        (Format, Extension::Memory(fields)) => fields.format = byte?,
        (Gds, Extension::Memory(fields)) => fields.gds = flag?,
        (Cpol, _) => out.add_cache_policy(processor, value)?,
        (Dmask, Extension::Image(image)) => image.dmask = byte?,
        (Dim, Extension::Image(image)) => image.dim = *ImageDim::ALL.get(usize::from(byte?))?,
        // LLVM itself writes -1 for these two.
        (Unorm, Extension::Image(image)) => image.unorm = value != 0,
        (Da, Extension::Image(image)) => image.da = value != 0,
        (A16, Extension::Image(image)) => image.a16 = value != 0,
        (Tfe, Extension::Image(image)) => image.tfe = flag?,
        (Lwe, Extension::Image(image)) => image.lwe = flag?,
        (D16, Extension::Image(image)) => {
            image.d16 = value != 0;
            // Some processors count a register for each half, so the pseudo has more than is moved.
            let moved = image.data_dwords(out.opcode, processor);
            for operand in [&mut out.defs[0], &mut out.srcs[Instruction::DATA]] {
                if let (Operand::Vgpr { dwords, .. }, true) = (operand, image.d16) {
                    *dwords = moved.min(*dwords);
                }
            }
        }
        (R128, _) if value == 0 => {}
        (Cbsz, Extension::Mfma(mfma)) => mfma.cbsz = byte?,
        (Abid, Extension::Mfma(mfma)) => mfma.abid = byte?,
        (Blgp, Extension::Mfma(mfma)) => mfma.blgp = byte?,
        _ => return None,
    }
    Some(())
}

impl Instruction {
    /// What [`Pseudo::start`] starts from.
    pub const BLANK: Self = Self::new(Opcode::SNop, Encoding::Sopp);

    /// Sets the bits that are set in the `cpol` operand `value`.
    pub fn add_cache_policy(&mut self, processor: &Processor, value: i64) -> Option<()> {
        use cache_policy::*;
        let (Extension::Memory(fields) | Extension::Image(ImageFields { policy: fields, .. })) =
            &mut self.extension
        else {
            return None;
        };
        fields.glc |= value & GLC != 0;
        fields.slc |= value & SLC != 0;
        fields.dlc |= value & DLC != 0;
        let reach = if Layouts::of(processor).policy == Policy::Scoped {
            fields.scope |= ((value & SCOPE) >> SCOPE.trailing_zeros()) as u8;
            SCOPE
        } else {
            fields.sc1 |= value & SC1 != 0;
            SC1
        };
        (value & !(GLC | SLC | DLC | ASYNC | reach) == 0).then_some(())
    }
}

fn set_source_modifiers(out: &mut Instruction, index: u8, value: i64) -> Option<()> {
    use source_modifier::*;
    let traits = out.opcode.info().traits;
    let bit = |modifier: i64| u8::from(value & modifier != 0) << index;
    let modifiers = &mut out.modifiers;
    modifiers.neg |= bit(NEG);
    modifiers.op_sel |= bit(OP_SEL);
    if traits.contains(Traits::NEG_HALVES) {
        modifiers.neg_hi |= bit(NEG_HI);
    } else {
        modifiers.abs |= bit(ABS);
    }
    if out.encoding == Encoding::Vop3p {
        modifiers.op_sel_hi |= bit(OP_SEL_HI) & out.opcode.info().op_sel_hi_mask();
    } else if index == 0 && value & DST_OP_SEL != 0 {
        modifiers.op_sel |= Modifiers::OP_SEL_DST;
    }
    let mut known = NEG | ABS | OP_SEL | OP_SEL_HI;
    if let Extension::Sdwa(sdwa) = &mut out.extension {
        sdwa.sext |= bit(SEXT);
        known |= SEXT;
    }
    (value & !known == 0).then_some(())
}
