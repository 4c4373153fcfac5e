//! The fields of memory instructions.

use super::Decoder;
use crate::layout::{Field, NO_ADDRESS_CODE, SmemOffset, Variant};
use crate::site::{LITERAL_CODE, Site};
use crate::*;

impl Decoder<'_> {
    /// The operand of a memory instruction that `field` holds.
    fn register(&mut self, slot: Slot, field: Field) -> Option<Operand> {
        match slot.kind {
            SlotKind::Absent => Some(Operand::None),
            SlotKind::Vgpr => self.operand(slot, Site::Vgpr(field)),
            SlotKind::Immediate => self.operand(slot, Site::Immediate(field)),
            _ => self.operand(slot, Site::Code(field)),
        }
    }

    pub(super) fn memory(&mut self, out: &mut Instruction, traits: Traits) -> Option<()> {
        let mut fields = self.memory_fields(out.opcode.info());
        out.extension = if out.encoding.is_image() {
            Extension::Image(self.image(out, fields)?)
        } else {
            self.memory_operands(out, &mut fields)?;
            Extension::Memory(fields)
        };
        if self.flag(Field::Acc) {
            out.accumulators().for_each(|operand| *operand = operand.in_other_file());
        }
        let cannot_return = fields.glc && traits.contains(Traits::NO_RETURN);
        (!cannot_return && (!self.has_literal || out.encoding == Encoding::Smem)).then_some(())
    }

    fn memory_fields(&self, info: &OpcodeInfo) -> MemoryFields {
        let unused = 32 - self.layout.width(Field::Offset);
        let offset = self.get(Field::Offset) as i32;
        let is_signed = info.offsets(self.processor).start < 0;
        MemoryFields {
            adds_zero: false,
            offset: if is_signed { offset << unused >> unused } else { offset },
            offset1: 0,
            glc: self.flag(Field::Glc),
            slc: self.flag(Field::Slc),
            dlc: self.flag(Field::Dlc),
            sc1: self.flag(Field::Sc1),
            scope: self.get(Field::Scope) as u8,
            gds: self.flag(Field::Gds),
            offen: self.flag(Field::Offen),
            idxen: self.flag(Field::Idxen),
            addr64: self.flag(Field::Addr64),
            format: self.get(Field::Format) as u8,
        }
    }

    fn memory_operands(&mut self, out: &mut Instruction, fields: &mut MemoryFields) -> Option<()> {
        let info = out.opcode.info();
        if let Some(&slot) = info.defs.first()
            && (fields.glc || !info.is_atomic() || out.encoding == Encoding::Ds)
        {
            let field = if self.layout.has(Field::Vdst) { Field::Vdst } else { Field::Data };
            out.defs[0] = self.register(slot, field)?;
        }
        out.srcs[Instruction::DATA] = self.register(info.source(Instruction::DATA), Field::Data)?;
        match out.encoding {
            Encoding::Ds => self.ds_addresses(out, fields),
            _ if info.srcs.is_empty() => (fields.offset == 0).then_some(()),
            Encoding::Smem => self.scalar_address(out, fields),
            Encoding::Mubuf | Encoding::Mtbuf => self.buffer_address(out, *fields),
            _ => self.flat_address(out),
        }
    }

    fn ds_addresses(&mut self, out: &mut Instruction, fields: &mut MemoryFields) -> Option<()> {
        let info = out.opcode.info();
        if info.access().is_some_and(|access| access.pair_stride != 0) {
            (fields.offset, fields.offset1) = (fields.offset & 0xff, (fields.offset >> 8) as u8);
        }
        for (index, field) in
            [(Instruction::ADDRESS, Field::Address), (Instruction::DATA1, Field::Base)]
        {
            out.srcs[index] = self.register(info.source(index), field)?;
        }
        Some(())
    }

    fn scalar_address(&mut self, out: &mut Instruction, fields: &mut MemoryFields) -> Option<()> {
        let info = out.opcode.info();
        out.srcs[Instruction::BASE] =
            self.coded(info.source(Instruction::BASE), self.get(Field::Base) * 2)?;
        let field = self.get(Field::Offset);
        let offset_is_code =
            self.layout.has(Field::OffsetIsImmediate) && !self.flag(Field::OffsetIsImmediate);
        self.has_literal = offset_is_code
            && field == LITERAL_CODE
            && self.layouts.smem_offset == SmemOffset::DwordsOrLiteral;
        if self.has_literal {
            fields.offset = ((self.bits >> 32) as i32).checked_mul(4).filter(|&bytes| bytes > 0)?;
            return Some(());
        }
        let soffset =
            if self.flag(Field::SoffsetEnable) || !self.layout.has(Field::OffsetIsImmediate) {
                Some(self.get(Field::Soffset)).filter(|&code| Some(code) != self.layouts.null_code)
            } else {
                offset_is_code.then_some(field & 0xff)
            };
        if offset_is_code {
            fields.offset = 0;
        } else if self.layouts.smem_offset.counts_dwords() {
            fields.offset *= 4;
        }
        fields.adds_zero = self.flag(Field::SoffsetEnable) && !offset_is_code && fields.offset == 0;
        if let Some(code) = soffset {
            out.srcs[Instruction::SOFFSET] = self.coded(info.source(Instruction::SOFFSET), code)?;
        }
        // A buffer's offset has a bit less than its field.
        info.offsets(self.processor).contains(&fields.offset).then_some(())
    }

    fn buffer_address(&mut self, out: &mut Instruction, fields: MemoryFields) -> Option<()> {
        let info = out.opcode.info();
        out.srcs[Instruction::ADDRESS] = self.register(fields.buffer_address(), Field::Address)?;
        out.srcs[Instruction::BASE] =
            self.coded(info.source(Instruction::BASE), self.get(Field::Base) * 4)?;
        out.srcs[Instruction::SOFFSET] =
            self.register(info.source(Instruction::SOFFSET), Field::Soffset)?;
        Some(())
    }

    fn flat_address(&mut self, out: &mut Instruction) -> Option<()> {
        let info = out.opcode.info();
        let mut address = info.source(Instruction::ADDRESS);
        if out.encoding == Encoding::Scratch
            && self.get(Field::Base) == NO_ADDRESS_CODE
            && self.layouts.scratch_st_code
        {
            return self.processor.has(Features::SCRATCH_ST).then_some(());
        }
        let has_base =
            out.encoding != Encoding::Flat && self.get(Field::Base) != self.layouts.no_base_code();
        if has_base {
            out.srcs[Instruction::BASE] =
                self.register(info.source(Instruction::BASE), Field::Base)?;
            address.ty = ValueType::U32;
        }
        let has_address = match out.encoding {
            Encoding::Scratch if self.layout.has(Field::AddressEnable) => {
                self.flag(Field::AddressEnable)
            }
            Encoding::Scratch => !has_base,
            _ => true,
        };
        if has_address {
            out.srcs[Instruction::ADDRESS] = self.register(address, Field::Address)?;
        }
        Some(())
    }

    fn image(&mut self, out: &mut Instruction, policy: MemoryFields) -> Option<ImageFields> {
        let info = out.opcode.info();
        let mut image = ImageFields {
            policy,
            dmask: self.get(Field::Dmask) as u8,
            dim: ImageDim::ALL[self.get(Field::Dim) as usize],
            unorm: self.flag(Field::Unorm),
            da: self.flag(Field::Da),
            a16: self.flag(Field::A16),
            d16: self.flag(Field::D16),
            tfe: self.flag(Field::Tfe),
            lwe: self.flag(Field::Lwe),
            later_addresses: LaterAddresses::default(),
        };
        let dwords = image.data_dwords(out.opcode, self.processor);
        let result = info.defs.first().copied().filter(|_| policy.glc || !info.is_atomic());
        out.defs[0] =
            self.register(result.unwrap_or(Slot::ABSENT).resized(dwords)?, Field::Data)?;
        let data = info.source(Instruction::DATA).resized(dwords)?;
        out.srcs[Instruction::DATA] = self.register(data, Field::Data)?;

        let mut dwords = image.address_dwords(out.opcode, self.processor);
        let vgprs = self.get(Field::MoreAddresses) | self.get(Field::FifthAddress) << 24;
        let later =
            LaterAddresses::new(vgprs.to_le_bytes(), dwords, self.layout.address_operands());
        if later.is_empty() && self.layout.variant == Variant::Nsa
            || later.ends_in_tuple() && !self.layouts.partial_nsa
        {
            return None;
        }
        for operand in later.operands().into_iter().filter(|&it| it != Operand::None) {
            image.later_addresses.push(operand)?;
            dwords = 1;
        }
        let address = info.source(Instruction::ADDRESS).resized(dwords)?;
        out.srcs[Instruction::ADDRESS] = self.register(address, Field::Address)?;
        let descriptors =
            [(Instruction::BASE, Field::Base), (Instruction::SOFFSET, Field::Soffset)];
        for (index, field) in descriptors.into_iter().filter(|it| it.0 < info.srcs.len()) {
            out.srcs[index] = self.coded(info.source(index), self.get(field) * 4)?;
        }
        Some(image)
    }
}
