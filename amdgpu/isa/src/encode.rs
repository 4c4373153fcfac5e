//! From an [`Instruction`] to bytes.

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

#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum EncodeCause {
    #[error("the processor lacks it")]
    NotOnProcessor,
    #[error("it has no such form on the processor")]
    NoSuchForm,
    #[error("the operand {0:?} is not allowed in its place")]
    Operand(Operand),
    #[error("the field {field} cannot hold {value}")]
    Field { field: String, value: i64 },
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
    code.extend_from_slice(&encoder.bits.to_le_bytes()[..encoder.layout.bytes]);
    if let Some(literal) = encoder.literal {
        code.extend_from_slice(&literal.to_le_bytes());
    }
    Ok(())
}

type Outcome<T = ()> = Result<T, EncodeCause>;

fn require(holds: bool, cause: EncodeCause) -> Outcome {
    if holds { Ok(()) } else { Err(cause) }
}

fn out_of_range(field: Field, value: impl Into<i64>) -> EncodeCause {
    EncodeCause::Field { field: format!("{field:?}"), value: value.into() }
}

struct Encoder<'a> {
    processor: &'a Processor,
    layouts: &'static Layouts,
    layout: &'static Layout,
    bits: u128,
    literal: Option<u32>,
}

impl<'a> Encoder<'a> {
    fn new(processor: &'a Processor, instruction: &Instruction) -> Outcome<Self> {
        let layouts = Layouts::of(processor.generation).ok_or(EncodeCause::NotOnProcessor)?;
        let encoding = instruction.encoding;
        let variant = match instruction.extension {
            Extension::Sdwa(_) => Variant::Sdwa,
            Extension::Dpp16(_) => Variant::Dpp16,
            Extension::Dpp8(Dpp8 { fetch_inactive, .. }) => Variant::Dpp8 { fetch_inactive },
            Extension::None if encoding != Encoding::Vopd => Variant::Plain,
            Extension::Memory(_) if encoding.is_memory() => Variant::Plain,
            Extension::Dual(_) if encoding == Encoding::Vopd => Variant::Plain,
            _ => return Err(EncodeCause::NoSuchForm),
        };
        let is_wanted = |layout: &&Layout| layout.encoding == encoding && layout.variant == variant;
        let layout = layouts.all.iter().find(is_wanted).ok_or(EncodeCause::NoSuchForm)?;
        Ok(Self { processor, layouts, layout, bits: layout.fixed_bits, literal: None })
    }

    fn put(&mut self, field: Field, value: impl Into<u32>) -> Outcome {
        let value = value.into();
        if value != 0 {
            self.bits |=
                self.layout.place(field, value).ok_or_else(|| out_of_range(field, value))?;
        }
        Ok(())
    }

    fn instruction(&mut self, instruction: &Instruction) -> Outcome {
        self.operation(instruction, None)?;
        if let Extension::Dual(Dual { opcode, def, srcs: [a, b, c] }) = instruction.extension {
            let odd = self.layout.get(self.bits, Field::Vdst).is_multiple_of(2);
            self.layout = self.layouts.dual_y.ok_or(EncodeCause::NoSuchForm)?;
            let (defs, srcs) = ([def, Operand::None], [a, b, c, Operand::None]);
            let second = Instruction { defs, srcs, ..Instruction::new(opcode, Encoding::Vopd) };
            self.operation(&second, Some(Site::DualResult { odd }))?;
        }
        Ok(())
    }

    fn operation(&mut self, instruction: &Instruction, result: Option<Site>) -> Outcome {
        let info = instruction.opcode.info();
        let edition = info.edition(self.processor).ok_or(EncodeCause::NotOnProcessor)?;
        let number = self.number(edition).ok_or(EncodeCause::NoSuchForm)?;
        require(self.layout.suits(edition.traits), EncodeCause::NoSuchForm)?;
        self.put(Field::Op, number)?;

        let mut surplus =
            instruction.defs[info.defs.len()..].iter().chain(&instruction.srcs[info.srcs.len()..]);
        if let Some(&operand) = surplus.find(|&&operand| operand != Operand::None) {
            return Err(EncodeCause::Operand(operand));
        }
        let mut modifiers = instruction.modifiers;
        if instruction.encoding.is_memory() {
            self.memory(instruction)?;
        } else {
            self.alu(instruction, edition.traits, result, &mut modifiers)?;
        }
        self.modifiers(info, modifiers)?;
        let allowed =
            self.literal.is_none() || self.layouts.allows_literal(self.layout, edition.traits);
        require(allowed, EncodeCause::Literal)
    }

    fn number(&self, edition: &Edition) -> Option<u16> {
        match self.layout.encoding {
            Encoding::Vopd => edition.dual_number.map(u16::from),
            encoding if encoding == edition.encoding => Some(edition.number),
            Encoding::Vop3 if !edition.traits.contains(Traits::SHORT_ONLY) => {
                let mut offsets = self.layouts.vop3_offsets.into_iter();
                let (_, offset) = offsets.find(|&(short, _)| short == edition.encoding)?;
                Some(edition.number + offset)
            }
            _ => None,
        }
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
        modifiers.op_sel &= !info.tied_op_sel();
        for (index, &slot) in info.defs.iter().enumerate() {
            let site = result.unwrap_or_else(|| layout.def_site(index, slot, traits));
            let operand =
                self.half(slot, instruction.defs[index], Modifiers::OP_SEL_DST, modifiers)?;
            self.operand(slot, site, operand)?;
        }
        for (index, (slot, site)) in layout.source_sites(info).enumerate() {
            let operand = instruction.srcs[index];
            if site == Site::Tied {
                require(operand == instruction.defs[0], EncodeCause::Operand(operand))?;
            } else {
                let operand = self.half(slot, operand, 1 << index, modifiers)?;
                self.operand(slot, site, operand)?;
            }
        }
        self.extension(info, instruction.extension)
    }

    /// Moves the choice of a half from `op_sel` to a register's number, where it belongs there.
    fn half(
        &self,
        slot: Slot,
        operand: Operand,
        bit: u8,
        from: &mut Modifiers,
    ) -> Outcome<Operand> {
        match operand {
            Operand::Vgpr { index, dwords } if self.layouts.half_in_number(self.layout, slot) => {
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
        let mut abs_field = Field::Abs;
        match self.layout.encoding {
            Encoding::Vop3 if info.defs.len() > 1 => {
                require(abs | op_sel == 0, EncodeCause::NoSuchForm)?;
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
                let code =
                    dpp.control.code().filter(|_| dpp.control.is_on(self.processor.generation));
                self.put(Field::DppControl, code.ok_or(EncodeCause::NoSuchForm)?)?;
                self.put(Field::RowMask, dpp.row_mask)?;
                self.put(Field::BankMask, dpp.bank_mask)?;
                self.put(Field::BoundCtrl, dpp.bound_ctrl)?;
                self.put(Field::FetchInactive, dpp.fetch_inactive)
            }
            Extension::Dpp8(dpp) => self.put(Field::DppControl, dpp.lanes),
            Extension::None | Extension::Memory(_) | Extension::Dual(_) => Ok(()),
        }
    }

    /// Checks `operand` against `slot` and gives its code.
    fn code(&mut self, slot: Slot, operand: Operand) -> Outcome<u32> {
        let fits = match operand {
            Operand::Sgpr { dwords, .. } | Operand::Vgpr { dwords, .. } => {
                [WaveSize::Wave32, WaveSize::Wave64]
                    .iter()
                    .any(|&wave| slot.ty.dwords(wave) == dwords)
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

    /// Puts the operand of a memory instruction in `field`.
    fn register(&mut self, slot: Slot, field: Field, operand: Operand) -> Outcome {
        match slot.kind {
            SlotKind::Absent => require(operand == Operand::None, EncodeCause::Operand(operand)),
            SlotKind::Vgpr => self.operand(slot, Site::Vgpr(field), operand),
            SlotKind::Immediate => self.operand(slot, Site::Immediate(field), operand),
            _ => self.operand(slot, Site::Code(field), operand),
        }
    }

    /// Puts a scalar base in its field, which counts in units of `unit` registers.
    fn base(&mut self, instruction: &Instruction, unit: u32) -> Outcome {
        let base = instruction.srcs[Instruction::BASE];
        let code = self.code(instruction.opcode.info().source(Instruction::BASE), base)?;
        self.put(Field::Base, code / unit)
    }

    fn memory(&mut self, instruction: &Instruction) -> Outcome {
        let (info, fields) = (instruction.opcode.info(), instruction.memory());
        self.put(Field::Glc, fields.glc)?;
        self.put(Field::Slc, fields.slc)?;
        self.put(Field::Dlc, fields.dlc)?;
        self.put(Field::Gds, fields.gds)?;
        self.put(Field::Offen, fields.offen)?;
        self.put(Field::Idxen, fields.idxen)?;
        self.offset(instruction)?;
        self.result_and_data(instruction)?;
        let [address, _, data1, _] = instruction.srcs;
        match instruction.encoding {
            Encoding::Ds => {
                let wrong_space = if fields.gds { Traits::LDS_ONLY } else { Traits::GDS_ONLY };
                require(!info.traits.contains(wrong_space), EncodeCause::NoSuchForm)?;
                self.register(info.source(Instruction::ADDRESS), Field::Address, address)?;
                self.register(info.source(Instruction::DATA1), Field::Base, data1)
            }
            _ if info.srcs.is_empty() => Ok(()),
            Encoding::Smem => self.scalar_address(instruction),
            Encoding::Mubuf => self.buffer_address(instruction),
            _ => self.flat_address(instruction),
        }
    }

    fn offset(&mut self, instruction: &Instruction) -> Outcome {
        let (info, MemoryFields { offset, offset1, .. }) =
            (instruction.opcode.info(), instruction.memory());
        let paired = info.access().is_some_and(|access| access.pair_stride != 0);
        let span = 1 << self.layout.width(Field::Offset);
        let range = match instruction.encoding {
            encoding if info.has_signed_offset(encoding) => -span / 2..span / 2,
            Encoding::Smem => 0..span / 2,
            _ if paired => 0..256,
            _ => 0..span,
        };
        if !range.contains(&offset) {
            return Err(out_of_range(Field::Offset, offset));
        }
        require(paired || offset1 == 0, EncodeCause::NoSuchForm)?;
        self.put(Field::Offset, (offset & (span - 1)) as u32 | u32::from(offset1) << 8)
    }

    fn result_and_data(&mut self, instruction: &Instruction) -> Outcome {
        let info = instruction.opcode.info();
        let (result, data) = (instruction.defs[0], instruction.srcs[Instruction::DATA]);
        self.register(info.source(Instruction::DATA), Field::Data, data)?;
        let returns =
            instruction.memory().glc || !info.is_atomic() || instruction.encoding == Encoding::Ds;
        match info.defs.first().filter(|_| returns) {
            None => require(result == Operand::None, EncodeCause::Operand(result)),
            Some(&slot) if self.layout.has(Field::Vdst) => self.register(slot, Field::Vdst, result),
            Some(&slot) if info.is_atomic() => {
                let shared = Some(self.code(slot, result)?) == self.layouts.code(data);
                require(shared, EncodeCause::Operand(result))
            }
            Some(&slot) => self.register(slot, Field::Data, result),
        }
    }

    fn scalar_address(&mut self, instruction: &Instruction) -> Outcome {
        let [address, _, _, soffset] = instruction.srcs;
        require(address == Operand::None, EncodeCause::Operand(address))?;
        self.base(instruction, 2)?;
        let code = match soffset {
            Operand::None => self.layouts.null_code,
            _ => Some(self.code(instruction.opcode.info().source(Instruction::SOFFSET), soffset)?),
        };
        match code {
            None => self.put(Field::OffsetIsImmediate, true),
            Some(code) if !self.layout.has(Field::SoffsetEnable) => self.put(Field::Soffset, code),
            Some(code) if instruction.memory().offset == 0 => self.put(Field::Offset, code),
            Some(code) => {
                self.put(Field::OffsetIsImmediate, true)?;
                self.put(Field::SoffsetEnable, true)?;
                self.put(Field::Soffset, code)
            }
        }
    }

    fn buffer_address(&mut self, instruction: &Instruction) -> Outcome {
        let (info, fields) = (instruction.opcode.info(), instruction.memory());
        let [address, _, _, soffset] = instruction.srcs;
        let slot = Slot {
            kind: if fields.offen || fields.idxen { SlotKind::Vgpr } else { SlotKind::Absent },
            ty: if fields.offen && fields.idxen { ValueType::B64 } else { ValueType::U32 },
        };
        self.register(slot, Field::Address, address)?;
        self.base(instruction, 4)?;
        self.register(info.source(Instruction::SOFFSET), Field::Soffset, soffset)
    }

    fn flat_address(&mut self, instruction: &Instruction) -> Outcome {
        let [address, _, base, _] = instruction.srcs;
        let mut slot = instruction.opcode.info().source(Instruction::ADDRESS);
        let has_base = base != Operand::None;
        if has_base {
            let means_none = self.layouts.code(base) == Some(self.layouts.no_base_code());
            require(!means_none, EncodeCause::Operand(base))?;
            self.base(instruction, 1)?;
            slot.ty = ValueType::U32;
        } else if instruction.encoding != Encoding::Flat || self.layouts.null_code.is_some() {
            self.put(Field::Base, self.layouts.no_base_code())?;
        }
        if instruction.encoding == Encoding::Scratch {
            let has_address = address != Operand::None;
            if self.layout.has(Field::AddressEnable) {
                self.put(Field::AddressEnable, has_address)?;
            } else {
                require(has_address != has_base, EncodeCause::NoSuchForm)?;
            }
            if !has_address {
                return Ok(());
            }
        }
        self.register(slot, Field::Address, address)
    }
}
