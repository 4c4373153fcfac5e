//! From an [`Instruction`] to bytes.

mod memory;
mod plans;

pub use plans::Plans;

use crate::layout::{Field, Layout, Layouts, Variant};
use crate::site::{FIRST_VGPR_CODE, HIGH_HALF, SDWA_SDST_ENABLE, Site};
use crate::*;

/// Why an instruction has no encoding.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot encode {}: {cause}", opcode.info().name)]
pub struct EncodeError {
    pub opcode: Opcode,
    pub cause: EncodeCause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EncodeCause {
    #[error("the processor lacks it")]
    NotOnProcessor,
    #[error("it has no such form on the processor")]
    NoSuchForm,
    #[error("the operand {0:?} is not allowed in its place")]
    Operand(Operand),
    #[error("the field {field:?} cannot hold {value}")]
    Field { field: Field, value: i64 },
    #[error("it has more literals than its encoding allows")]
    Literal,
}

/// Appends the bytes of `instruction` to `code`, or nothing if it has none.
///
/// Limits that no field expresses, those on the constant bus and on VOPD's register banks, are left
/// to the caller.
pub fn encode(
    processor: &Processor,
    instruction: &Instruction,
    code: &mut Vec<u8>,
) -> Result<(), EncodeError> {
    let error = |cause| EncodeError { opcode: instruction.opcode, cause };
    let mut encoder = Encoder::new(processor, instruction).map_err(error)?;
    encoder.instruction(instruction).map_err(error)?;
    // Copying a fixed length is much the faster.
    let end = code.len() + encoder.layout.bytes;
    code.extend_from_slice(&encoder.bits.to_le_bytes());
    code.truncate(end);
    if let Some(literal) = encoder.literal {
        code.extend_from_slice(&literal.to_le_bytes());
    }
    Ok(())
}

type Outcome<T = ()> = Result<T, EncodeCause>;

#[inline(always)]
fn require(holds: bool, cause: EncodeCause) -> Outcome {
    if holds { Ok(()) } else { Err(cause) }
}

#[inline(always)]
fn none_after<const N: usize>(operands: &[Operand; N], count: usize) -> Outcome {
    for (index, &operand) in operands.iter().enumerate() {
        require(matches!(operand, Operand::None) || index < count, EncodeCause::Operand(operand))?;
    }
    Ok(())
}

fn out_of_range(field: Field, value: impl Into<i64>) -> EncodeCause {
    EncodeCause::Field { field, value: value.into() }
}

struct Encoder<'a> {
    processor: &'a Processor,
    layouts: &'static Layouts,
    layout: &'static Layout,
    edition: &'static Edition,
    bits: u128,
    literal: Option<u32>,
}

impl<'a> Encoder<'a> {
    #[inline(always)]
    fn new(processor: &'a Processor, instruction: &Instruction) -> Outcome<Self> {
        let layouts = Layouts::of(processor);
        let edition =
            instruction.opcode.info().edition(processor).ok_or(EncodeCause::NotOnProcessor)?;
        let encoding = instruction.encoding;
        let variant = match instruction.extension {
            Extension::Sdwa(_) => Variant::Sdwa,
            Extension::Dpp16(_) => Variant::Dpp16,
            Extension::Dpp8(Dpp8 { fetch_inactive, .. }) => Variant::Dpp8 { fetch_inactive },
            Extension::Image(image) if encoding.is_image() => {
                match image.later_addresses.is_empty() {
                    false if Layouts::of(processor).nsa_dwords => Variant::Nsa,
                    _ => Variant::Plain,
                }
            }
            _ if encoding.is_image() => return Err(EncodeCause::NoSuchForm),
            Extension::Mfma(_) if edition.traits.contains(Traits::SCALED) => Variant::Scaled,
            Extension::None if encoding != Encoding::Vopd => Variant::Plain,
            Extension::Mfma(_) if instruction.opcode.info().traits.contains(Traits::MFMA) => {
                Variant::Plain
            }
            Extension::Memory(_) if encoding.is_memory() => Variant::Plain,
            Extension::Dual(_) if encoding == Encoding::Vopd => Variant::Plain,
            _ => return Err(EncodeCause::NoSuchForm),
        };
        let layout = Layouts::find(processor, encoding, variant).ok_or(EncodeCause::NoSuchForm)?;
        Ok(Self { processor, layouts, layout, edition, bits: layout.fixed_bits, literal: None })
    }

    #[inline(always)]
    fn put(&mut self, field: Field, value: impl Into<u32>) -> Outcome {
        let value = value.into();
        if value != 0 {
            self.bits |=
                self.layout.place(field, value).ok_or_else(|| out_of_range(field, value))?;
        }
        Ok(())
    }

    #[inline(always)]
    fn instruction(&mut self, instruction: &Instruction) -> Outcome {
        self.operation(instruction, None)?;
        if let Extension::Dual(Dual { opcode, def, srcs: [a, b, c] }) = instruction.extension {
            let odd = self.layout.get(self.bits, Field::Vdst).is_multiple_of(2);
            self.layout = self.layouts.dual_y.ok_or(EncodeCause::NoSuchForm)?;
            self.edition =
                opcode.info().edition(self.processor).ok_or(EncodeCause::NotOnProcessor)?;
            let (defs, srcs) = ([def, Operand::None], [a, b, c, Operand::None]);
            let second = Instruction { defs, srcs, ..Instruction::new(opcode, Encoding::Vopd) };
            self.operation(&second, Some(Site::DualResult { odd }))?;
        }
        Ok(())
    }

    fn operation(&mut self, instruction: &Instruction, result: Option<Site>) -> Outcome {
        let (info, edition) = (instruction.opcode.info(), self.edition);
        let number = self.layouts.number(self.layout, edition).ok_or(EncodeCause::NoSuchForm)?;
        require(self.layout.suits(edition.traits), EncodeCause::NoSuchForm)?;
        self.put(Field::Op, number)?;

        none_after(&instruction.defs, info.defs.len())?;
        none_after(&instruction.srcs, info.srcs.len())?;
        let mut modifiers = instruction.modifiers;
        let is_mfma = info.traits.contains(Traits::MFMA);
        if instruction.encoding.is_memory() {
            self.memory(instruction, edition.traits)?;
        } else if is_mfma {
            require(modifiers.is_empty(), EncodeCause::NoSuchForm)?;
            let instruction = self.mfma_files(*instruction)?;
            self.alu(&instruction, edition.traits, result, &mut modifiers)?;
        } else {
            self.alu(instruction, edition.traits, result, &mut modifiers)?;
        }
        if !is_mfma && (!modifiers.is_empty() || instruction.encoding == Encoding::Vop3p) {
            self.modifiers(info, modifiers)?;
        }
        let allowed =
            self.literal.is_none() || self.layouts.allows_literal(self.layout, edition.traits);
        require(allowed, EncodeCause::Literal)
    }

    /// Says which of an MFMA's operands are AGPRs, and gives it with VGPRs in their place.
    fn mfma_files(&mut self, mut instruction: Instruction) -> Outcome<Instruction> {
        for (index, source) in instruction.srcs[..2].iter_mut().enumerate() {
            if let Operand::Agpr { .. } = source {
                *source = source.in_other_file();
                self.put(Field::AccSources, 1_u32 << index)?;
            }
        }
        if self.edition.traits.contains(Traits::FORMATS) {
            self.formatted_factors(&mut instruction)?;
        }
        let in_agprs = matches!(instruction.defs[0], Operand::Agpr { .. });
        if self.layout.has(Field::Acc) {
            self.put(Field::Acc, in_agprs)?;
        } else {
            require(in_agprs, EncodeCause::Operand(instruction.defs[0]))?;
        }
        let accumulator = instruction.srcs[2];
        require(!matches!(accumulator, Operand::Sgpr { .. }), EncodeCause::Operand(accumulator))?;
        if in_agprs {
            instruction.accumulators().for_each(|operand| *operand = operand.in_other_file());
        }
        Ok(instruction)
    }

    /// Checks that the factors are as wide as their formats, and cuts them to the row's width.
    fn formatted_factors(&mut self, instruction: &mut Instruction) -> Outcome {
        let Extension::Mfma(fields) = instruction.extension else {
            return Err(EncodeCause::NoSuchForm);
        };
        let formats = fields.formats().ok_or(EncodeCause::NoSuchForm)?;
        for (source, format) in instruction.srcs.iter_mut().zip(formats) {
            self.code(Slot::of_factor(format), *source)?;
            if let Operand::Vgpr { dwords, .. } = source {
                *dwords = 4;
            }
        }
        Ok(())
    }

    /// Takes from `modifiers` what the operands' own fields say.
    fn alu(
        &mut self,
        instruction: &Instruction,
        traits: Traits,
        result: Option<Site>,
        modifiers: &mut Modifiers,
    ) -> Outcome {
        let (info, layout) = (instruction.opcode.info(), self.layout);
        if modifiers.op_sel != 0 {
            modifiers.op_sel &= !info.tied_op_sel();
        }
        for (index, &slot) in info.defs.iter().enumerate() {
            let site = result.unwrap_or_else(|| layout.def_site(index, slot, traits));
            let operand =
                self.half(slot, instruction.defs[index], Modifiers::OP_SEL_DST, modifiers)?;
            self.operand(slot, site, operand)?;
        }
        for (index, (slot, site)) in layout.source_sites(info).enumerate() {
            let operand = instruction.srcs[index];
            if site == Site::Tied {
                let result = instruction.defs[info.tied_result(index)];
                require(operand == result, EncodeCause::Operand(operand))?;
            } else {
                let operand = self.half(slot, operand, 1 << index, modifiers)?;
                self.operand(slot, site, operand)?;
            }
        }
        match instruction.extension {
            Extension::None | Extension::Dual(_) => Ok(()),
            extension => self.extension(info, extension),
        }
    }

    /// Moves the choice of a half from `op_sel` to a register's number, where it belongs there.
    #[inline(always)]
    fn half(
        &self,
        slot: Slot,
        operand: Operand,
        bit: u8,
        from: &mut Modifiers,
    ) -> Outcome<Operand> {
        match operand {
            Operand::Vgpr { index, dwords }
                if (index >= HIGH_HALF || from.op_sel != 0)
                    && self.layouts.half_in_number(self.layout, slot) =>
            {
                require(index < HIGH_HALF, EncodeCause::Operand(operand))?;
                let half = if from.op_sel & bit != 0 { HIGH_HALF } else { 0 };
                from.op_sel &= !bit;
                Ok(Operand::Vgpr { index: index | half, dwords })
            }
            _ => Ok(operand),
        }
    }

    fn modifiers(&mut self, info: &OpcodeInfo, modifiers: Modifiers) -> Outcome {
        let Modifiers { neg, abs, neg_hi, op_sel, mut op_sel_hi, clamp, omod } = modifiers;
        if clamp && !self.layouts.has(Features::INT_CLAMP) {
            let clamps_floats = matches!(*info.defs, [result] if result.ty.is_float());
            require(clamps_floats, EncodeCause::NoSuchForm)?;
        }
        let mut abs_field = Field::Abs;
        match self.layout.encoding {
            Encoding::Vop3 if info.has_carry() => {
                require(abs | op_sel == 0, EncodeCause::NoSuchForm)?;
            }
            Encoding::Vop3 if info.traits.contains(Traits::TRUTH_TABLE) => {
                require(neg | abs | omod == 0, EncodeCause::NoSuchForm)?;
            }
            Encoding::Vop3p => {
                op_sel_hi |= 0b111 & !info.op_sel_hi_mask();
                if !info.traits.contains(Traits::NEG_HALVES) {
                    require(neg_hi == 0, EncodeCause::NoSuchForm)?;
                    abs_field = Field::NegHi;
                }
            }
            _ => {}
        }
        self.put(Field::Neg, neg)?;
        self.put(abs_field, abs)?;
        self.put(Field::NegHi, neg_hi)?;
        self.put(Field::OpSel, op_sel)?;
        self.put(Field::OpSelHi, op_sel_hi)?;
        self.put(Field::Clamp, clamp)?;
        self.put(Field::Omod, omod)
    }

    fn extension(&mut self, info: &OpcodeInfo, extension: Extension) -> Outcome {
        match extension {
            Extension::Sdwa(sdwa) => {
                self.put(Field::Src0Sel, sdwa.src_sel[0] as u8)?;
                if info.srcs.len() > 1 {
                    self.put(Field::Src1Sel, sdwa.src_sel[1] as u8)?;
                }
                if self.layout.has(Field::DstSel) {
                    self.put(Field::DstSel, sdwa.dst_sel as u8)?;
                }
                self.put(Field::DstUnused, sdwa.dst_unused as u8)?;
                self.put(Field::Sext, sdwa.sext)
            }
            Extension::Dpp16(dpp) => {
                let code = dpp.control.code().filter(|_| dpp.control.is_on(self.processor.family));
                self.put(Field::DppControl, code.ok_or(EncodeCause::NoSuchForm)?)?;
                self.put(Field::RowMask, dpp.row_mask)?;
                self.put(Field::BankMask, dpp.bank_mask)?;
                self.put(Field::BoundCtrl, dpp.bound_ctrl)?;
                self.put(Field::FetchInactive, dpp.fetch_inactive)
            }
            Extension::Dpp8(dpp) => self.put(Field::DppControl, dpp.lanes),
            Extension::Mfma(Mfma { cbsz, abid, blgp, scales, scale_bytes }) => {
                if self.layout.variant == Variant::Scaled {
                    self.operand(Slot::SCALE, Site::Code(Field::Scale0), scales[0])?;
                    self.operand(Slot::SCALE, Site::Code(Field::Scale1), scales[1])?;
                } else {
                    none_after(&scales, 0)?;
                }
                self.put(Field::ScaleBytes0, scale_bytes[0])?;
                self.put(Field::ScaleBytes1, scale_bytes[1])?;
                self.put(Field::Cbsz, cbsz)?;
                self.put(Field::Abid, abid)?;
                self.put(Field::Blgp, blgp)
            }
            _ => Ok(()),
        }
    }

    /// Checks `operand` against `slot` and gives its code.
    #[inline(always)]
    fn code(&mut self, slot: Slot, operand: Operand) -> Outcome<u32> {
        use SlotKind::{Any, Scalar, Sgpr, Vgpr};
        // Most operands are one ordinary register, which every processor has.
        match (operand, slot.kind) {
            (Operand::Vgpr { index, dwords: 1 }, Vgpr | Any) if slot.ty.bits() <= 32 => {
                Ok(FIRST_VGPR_CODE + u32::from(index))
            }
            (Operand::Sgpr { index: index @ ..sgpr::TTMP0, dwords: 1 }, Sgpr | Scalar | Any)
                if slot.ty.dwords(WaveSize::Wave32) == 1 =>
            {
                Ok(index.into())
            }
            _ => self.any_code(slot, operand),
        }
    }

    fn any_code(&mut self, slot: Slot, operand: Operand) -> Outcome<u32> {
        let fits = match operand {
            Operand::Sgpr { dwords, .. }
            | Operand::Vgpr { dwords, .. }
            | Operand::Agpr { dwords, .. } => {
                slot.ty.dwords(WaveSize::Wave32) == dwords
                    || slot.ty.dwords(WaveSize::Wave64) == dwords
            }
            Operand::Literal(value) => {
                require(*self.literal.get_or_insert(value) == value, EncodeCause::Literal)?;
                true
            }
            _ => true,
        };
        require(fits && self.layouts.admits(slot, operand), EncodeCause::Operand(operand))?;
        self.layouts.code(operand).ok_or(EncodeCause::Operand(operand))
    }

    #[inline(always)]
    fn operand(&mut self, slot: Slot, site: Site, operand: Operand) -> Outcome {
        if let (Site::Immediate(field), Operand::Immediate(value)) = (site, operand) {
            let bits = match slot.ty.is_signed() {
                true => i16::try_from(value).map(|value| value as u16),
                false => u16::try_from(value),
            };
            return self.put(field, bits.map_err(|_| out_of_range(field, value))?);
        }
        let code = self.code(slot, operand)?;
        let is_vcc = code == sgpr::VCC.into();
        match (site, code.checked_sub(FIRST_VGPR_CODE)) {
            (Site::Code(field), _) => self.put(field, code),
            (Site::SdwaCode(field), _) => self.put(field, code ^ FIRST_VGPR_CODE),
            (Site::Vcc | Site::SdwaMask, _) if is_vcc => Ok(()),
            (Site::SdwaMask, _) => self.put(Field::Sdst, SDWA_SDST_ENABLE | code),
            (Site::Vgpr(field), Some(number)) => self.put(field, number),
            (Site::DualResult { odd }, Some(number)) if number % 2 == u32::from(odd) => {
                self.put(Field::Vdst, number / 2)
            }
            (Site::Exec, _) if code == sgpr::EXEC.into() => {
                self.put(Field::Vdst, if self.layout.has(Field::Vdst) { code } else { 0 })
            }
            (Site::Literal, _) => Ok(()),
            _ => Err(EncodeCause::Operand(operand)),
        }
    }
}
