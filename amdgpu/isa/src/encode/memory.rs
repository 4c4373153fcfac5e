//! The fields of memory instructions.

use super::{Encoder, Outcome, out_of_range, require};
use crate::layout::{Field, NO_ADDRESS_CODE};
use crate::site::{LITERAL_CODE, Site};
use crate::*;

impl Encoder<'_> {
    /// Puts the operand of a memory instruction in `field`.
    #[inline(always)]
    fn register(&mut self, slot: Slot, field: Field, operand: Operand) -> Outcome {
        match slot.kind {
            SlotKind::Absent => require(operand == Operand::None, EncodeCause::Operand(operand)),
            SlotKind::Vgpr => self.operand(slot, Site::Vgpr(field), operand),
            SlotKind::Immediate => self.operand(slot, Site::Immediate(field), operand),
            _ => self.operand(slot, Site::Code(field), operand),
        }
    }

    /// Puts a scalar base in its field, which counts in units of `unit` registers.
    #[inline(always)]
    fn base(&mut self, instruction: &Instruction, unit: u32) -> Outcome {
        let base = instruction.srcs[Instruction::BASE];
        let code = self.code(instruction.opcode.info().source(Instruction::BASE), base)?;
        self.put(Field::Base, code / unit)
    }

    pub(super) fn memory(&mut self, instruction: &Instruction, traits: Traits) -> Outcome {
        let (info, fields) = (instruction.opcode.info(), instruction.memory());
        let is_agpr = |operand: &Operand| matches!(operand, Operand::Agpr { .. });
        let mut in_vgprs;
        let mut instruction = instruction;
        if is_agpr(&instruction.defs[0]) || instruction.srcs.iter().any(is_agpr) {
            self.put(Field::Acc, true)?;
            in_vgprs = *instruction;
            in_vgprs.accumulators().for_each(|operand| *operand = operand.in_other_file());
            instruction = &in_vgprs;
        }
        require(!(fields.glc && traits.contains(Traits::NO_RETURN)), EncodeCause::NoSuchForm)?;
        self.put(Field::Glc, fields.glc)?;
        self.put(Field::Slc, fields.slc)?;
        self.put(Field::Dlc, fields.dlc)?;
        self.put(Field::Sc1, fields.sc1)?;
        self.put(Field::Scope, fields.scope)?;
        self.put(Field::Addr64, fields.addr64)?;
        self.put(Field::Gds, fields.gds)?;
        self.put(Field::Offen, fields.offen)?;
        self.put(Field::Idxen, fields.idxen)?;
        if (fields.offset, fields.offset1) != (0, 0) {
            self.offset(instruction)?;
        }
        if let Extension::Image(image) = instruction.extension {
            return self.image(instruction, image);
        }
        self.result_and_data(instruction)?;
        let [address, _, data1, _] = instruction.srcs;
        match instruction.encoding {
            Encoding::Ds => {
                let wrong_space = if fields.gds { Traits::LDS_ONLY } else { Traits::GDS_ONLY };
                require(!info.traits.contains(wrong_space), EncodeCause::NoSuchForm)?;
                let has_gds = self.layouts.has(Features::GDS) || traits.contains(Traits::GDS_ONLY);
                require(has_gds || !fields.gds, EncodeCause::NoSuchForm)?;
                self.register(info.source(Instruction::ADDRESS), Field::Address, address)?;
                self.register(info.source(Instruction::DATA1), Field::Base, data1)
            }
            Encoding::Global if info.srcs.is_empty() => {
                self.put(Field::Base, self.layouts.no_base_code())
            }
            _ if info.srcs.is_empty() => Ok(()),
            Encoding::Smem => self.scalar_address(instruction),
            Encoding::Mubuf | Encoding::Mtbuf => self.buffer_address(instruction),
            _ => self.flat_address(instruction),
        }
    }

    fn offset(&mut self, instruction: &Instruction) -> Outcome {
        let (info, MemoryFields { offset, offset1, .. }) =
            (instruction.opcode.info(), instruction.memory());
        let paired = info.access().is_some_and(|access| access.pair_stride != 0);
        let in_dwords =
            instruction.encoding == Encoding::Smem && self.layouts.smem_offset.counts_dwords();
        if !info.offsets(self.processor).contains(&offset) || in_dwords && offset % 4 != 0 {
            return Err(out_of_range(Field::Offset, offset));
        }
        require(paired || offset1 == 0, EncodeCause::NoSuchForm)?;
        let mask = (1 << self.layout.width(Field::Offset)) - 1;
        let value = if in_dwords { offset / 4 } else { offset } as u32;
        if in_dwords && value > mask {
            self.literal = Some(value);
            return self.put(Field::Offset, LITERAL_CODE);
        }
        self.put(Field::Offset, value & mask | u32::from(offset1) << 8)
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
            None => self.put(Field::OffsetIsImmediate, self.literal.is_none()),
            Some(code) if !self.layout.has(Field::OffsetIsImmediate) => {
                self.put(Field::Soffset, code)
            }
            Some(code) if instruction.memory().offset == 0 && !instruction.memory().adds_zero => {
                self.put(Field::Offset, code)
            }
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
        require(!(fields.addr64 && (fields.offen || fields.idxen)), EncodeCause::NoSuchForm)?;
        self.put(Field::Format, fields.format)?;
        self.register(fields.buffer_address(), Field::Address, address)?;
        self.base(instruction, 4)?;
        self.register(info.source(Instruction::SOFFSET), Field::Soffset, soffset)
    }

    fn flat_address(&mut self, instruction: &Instruction) -> Outcome {
        let [address, _, base, _] = instruction.srcs;
        let mut slot = instruction.opcode.info().source(Instruction::ADDRESS);
        let has_base = base != Operand::None;
        let has_address = address != Operand::None;
        let is_scratch = instruction.encoding == Encoding::Scratch;
        if is_scratch && !has_address && !has_base && !self.layout.has(Field::AddressEnable) {
            require(self.processor.has(Features::SCRATCH_ST), EncodeCause::NoSuchForm)?;
            return self.put(Field::Base, NO_ADDRESS_CODE);
        }
        if has_base {
            let code = self.layouts.code(base);
            let means_none =
                code == Some(self.layouts.no_base_code()) || code == Some(NO_ADDRESS_CODE);
            require(!means_none, EncodeCause::Operand(base))?;
            self.base(instruction, 1)?;
            slot.ty = ValueType::U32;
        } else if instruction.encoding != Encoding::Flat || self.layouts.null_code.is_some() {
            self.put(Field::Base, self.layouts.no_base_code())?;
        }
        if is_scratch {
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

    fn image(&mut self, instruction: &Instruction, image: ImageFields) -> Outcome {
        let (info, [_, data, _, sampler]) = (instruction.opcode.info(), instruction.srcs);
        let has_d16 = !info.opcode.image_traits().contains(ImageTraits::NO_D16);
        require(has_d16 || !image.d16, EncodeCause::NoSuchForm)?;
        self.put(Field::Dmask, image.dmask)?;
        self.put(Field::Dim, image.dim as u8)?;
        self.put(Field::Unorm, image.unorm)?;
        self.put(Field::Da, image.da)?;
        self.put(Field::A16, image.a16)?;
        self.put(Field::D16, image.d16)?;
        self.put(Field::Tfe, image.tfe)?;
        self.put(Field::Lwe, image.lwe)?;

        let (result, dwords) =
            (instruction.defs[0], image.data_dwords(info.opcode, self.processor));
        self.tuple(info.source(Instruction::DATA), dwords, Field::Data, data)?;
        if info.is_atomic() {
            let expected = if image.policy.glc { data } else { Operand::None };
            require(result == expected, EncodeCause::Operand(result))?;
        } else {
            let slot = info.defs.first().copied().unwrap_or(Slot::ABSENT);
            self.tuple(slot, dwords, Field::Data, result)?;
        }
        self.image_address(instruction, image)?;
        self.base(instruction, 4)?;
        if info.srcs.len() > Instruction::SOFFSET {
            let code = self.code(info.source(Instruction::SOFFSET), sampler)?;
            self.put(Field::Soffset, code / 4)?;
        }
        Ok(())
    }

    fn image_address(&mut self, instruction: &Instruction, image: ImageFields) -> Outcome {
        let (later, first) = (image.later_addresses, instruction.srcs[Instruction::ADDRESS]);
        let needed = image.address_dwords(instruction.opcode, self.processor);
        let expected = LaterAddresses::new(later.vgprs, needed, self.layout.address_operands());
        let is_allowed = self.layouts.partial_nsa || !later.ends_in_tuple();
        require(later == expected && is_allowed, EncodeCause::NoSuchForm)?;
        let [second, third, fourth, fifth] = later.vgprs;
        self.put(Field::MoreAddresses, u32::from_le_bytes([second, third, fourth, 0]))?;
        self.put(Field::FifthAddress, fifth)?;
        let dwords = match first {
            _ if !later.is_empty() => 1,
            Operand::Vgpr { dwords, .. } if !self.layout.has(Field::Dim) => dwords.max(needed),
            _ => needed,
        };
        let slot = instruction.opcode.info().source(Instruction::ADDRESS);
        self.tuple(slot, dwords, Field::Address, first)
    }

    fn tuple(&mut self, slot: Slot, dwords: u8, field: Field, operand: Operand) -> Outcome {
        self.register(slot.resized(dwords).ok_or(EncodeCause::NoSuchForm)?, field, operand)
    }
}
