//! Where each lane of a memory instruction points.

use super::{Machine, not_modelled};
use crate::bits::{Bits, Holder};
use crate::error::{FaultKind, Outcome, stop};
use crate::memory::{PRIVATE_APERTURE, SCRATCH_BASE, SCRATCH_OFFSET, SHARED_APERTURE};
use crate::registers::{dwords, registers};
use crate::wave::Wave;
use gisel_amdgpu_isa::{
    Access, Encoding, Features, Generation, Instruction, Operand, ValueType, sgpr,
};

#[derive(Clone, Copy)]
pub enum Place {
    Global(u64),
    Local(u32),
    Region(u32),
    /// An offset in the lane's own scratch.
    Private(i64),
}

/// One lane's access at one address.
pub struct Target {
    pub place: Place,
    /// How many of its bytes pass the buffer's range check. The rest read as zero and are not
    /// written.
    pub size: usize,
}

/// The fields of a 128-bit buffer descriptor that untyped accesses use.
struct BufferDescriptor {
    base: u64,
    stride: u64,
    records: u64,
    swizzled: bool,
    adds_lane: bool,
    /// From gfx10 on, which range check applies.
    check: u64,
    /// Before gfx10, the format of its data. Zero says that no buffer is bound.
    format: u64,
}

impl BufferDescriptor {
    /// An access with a 64-bit address, to which no range check applies.
    fn unchecked(&self, address: u64, size: usize) -> Outcome<Target> {
        if self.swizzled || self.adds_lane {
            return not_modelled("a 64-bit address in a swizzled buffer");
        }
        Ok(Target { place: Place::Global(address), size: if self.format == 0 { 0 } else { size } })
    }
}

impl Machine<'_> {
    /// `second` asks for the second address of a DS instruction that has two.
    pub(super) fn target(
        &self,
        wave: &Wave,
        instruction: &Instruction,
        access: Access,
        lane: u32,
        second: bool,
    ) -> Outcome<Target> {
        let read = |index: usize, ty| {
            self.require(wave.read(instruction.srcs[index], ty, lane), "the address")
        };
        let fields = instruction.memory();
        let offset = i64::from(fields.offset);
        let size = usize::from(access.bytes);
        let place = match instruction.encoding {
            Encoding::Mubuf | Encoding::Mtbuf => {
                return self.buffer_target(wave, instruction, size, lane);
            }
            Encoding::Smem => return self.scalar_target(wave, instruction, size),
            Encoding::Ds => {
                let offset = if second { fields.offset1.into() } else { offset as u64 };
                let offset = offset * u64::from(access.pair_stride.max(1));
                let address =
                    read(Instruction::ADDRESS, ValueType::U32)?.wrapping_add(offset) as u32;
                if fields.gds {
                    return Ok(Target { place: self.in_region(wave, address, size)?, size });
                }
                self.check_lds_limit(wave, u64::from(address) + size as u64)?;
                Place::Local(address)
            }
            Encoding::Scratch => {
                let vector = read(Instruction::ADDRESS, ValueType::U32)?;
                let scalar = read(Instruction::BASE, ValueType::U32)?;
                let carries = vector % 4 + scalar.wrapping_add_signed(offset) % 4 >= 4;
                let has_base = instruction.srcs[Instruction::BASE] != Operand::None;
                if carries && has_base && self.code.processor.generation == Generation::Gfx11 {
                    let detail = "adding the VGPR carries out of bit 1, which gfx11 loses (LLVM)";
                    return stop(FaultKind::Hazard, detail);
                }
                let sum = vector + scalar;
                // The parts of the address are signed from gfx12 on.
                let signed = self.code.processor.generation >= Generation::Gfx12;
                let sum = if signed { (sum as i32).into() } else { sum as i64 };
                self.flat_private(wave, sum + offset)?
            }
            Encoding::Global => {
                let base = read(Instruction::BASE, ValueType::U64)?;
                let address = base.wrapping_add(read(Instruction::ADDRESS, ValueType::U64)?);
                Place::Global(address.wrapping_add_signed(offset))
            }
            // The aperture is chosen before the offset is added.
            _ => match read(Instruction::ADDRESS, ValueType::U64)? {
                address if address >> 32 == SHARED_APERTURE >> 32 => {
                    Place::Local(address.wrapping_add_signed(offset) as u32)
                }
                address if address >> 32 == PRIVATE_APERTURE >> 32 => {
                    self.flat_private(wave, i64::from(address as u32) + offset)?
                }
                address => Place::Global(address.wrapping_add_signed(offset)),
            },
        };
        Ok(Target { place, size })
    }

    /// Before gfx9, DS instructions reach only the addresses below M0.
    fn check_lds_limit(&self, wave: &Wave, end: u64) -> Outcome {
        if !self.code.processor.has(Features::LDS_NEEDS_M0) {
            return Ok(());
        }
        match self.require(wave.sgpr(sgpr::M0), "the limit of LDS")? {
            limit if end > limit => stop(
                FaultKind::OutOfBounds,
                format!("it needs {end} bytes of LDS, and M0 is {limit}"),
            ),
            _ => Ok(()),
        }
    }

    fn flat_private(&self, wave: &Wave, offset: i64) -> Outcome<Place> {
        if self.code.processor.has(Features::ARCHITECTED_FLAT_SCRATCH) {
            return Ok(Place::Private(offset));
        }
        let generation = self.code.processor.generation;
        let register = match generation {
            Generation::Gfx10 => wave.flat_scratch.read_as(Holder::FlatScratch, wave.current),
            Generation::Gfx7 => wave.mask(sgpr::GFX7_FLAT_SCRATCH),
            _ => wave.mask(sgpr::FLAT_SCRATCH),
        };
        let register = self.require(register, "FLAT_SCRATCH")?;
        if generation > Generation::Gfx8 {
            return private(wave, register, offset);
        }
        // gfx7 and gfx8 have a lane's size below the wave's offset, which counts 256 bytes.
        let size = register as u32;
        if offset >= size.into() {
            let detail =
                format!("the offset is {offset}, and FLAT_SCRATCH gives a lane {size} bytes");
            return stop(FaultKind::OutOfBounds, detail);
        }
        private(wave, SCRATCH_BASE - SCRATCH_OFFSET + (register >> 32 << 8), offset)
    }

    fn buffer_descriptor(&self, wave: &Wave, operand: Operand) -> Outcome<BufferDescriptor> {
        let field = |dword, low, width| {
            self.require(wave.dword(operand, dword, 0).field(low, width), "the buffer descriptor")
        };
        let generation = self.code.processor.generation;
        let swizzle =
            if generation >= Generation::Gfx11 { field(1, 30, 2)? } else { field(1, 31, 1)? };
        Ok(BufferDescriptor {
            base: field(0, 0, 32)? | field(1, 0, 16)? << 32,
            stride: field(1, 16, 14)?,
            records: field(2, 0, 32)?,
            swizzled: swizzle != 0,
            adds_lane: field(3, 23, 1)? != 0,
            check: field(3, 28, 2)?,
            format: field(3, 15, 4)?,
        })
    }

    fn scalar_target(
        &self,
        wave: &Wave,
        instruction: &Instruction,
        size: usize,
    ) -> Outcome<Target> {
        let base = instruction.srcs[Instruction::BASE];
        let register = wave.read(instruction.srcs[Instruction::SOFFSET], ValueType::U32, 0);
        let offset =
            self.require(register, "the address")? as i64 + i64::from(instruction.memory().offset);
        let Ok(offset) = u64::try_from(offset) else {
            return stop(
                FaultKind::OutOfBounds,
                format!("a scalar access's offsets add up to {offset}"),
            );
        };
        let (base, room) = if dwords(base) == 4 {
            let buffer = self.buffer_descriptor(wave, base)?;
            (buffer.base, (buffer.records * buffer.stride.max(1)).saturating_sub(offset))
        } else {
            (self.require(wave.read(base, ValueType::U64, 0), "the address")?, u64::MAX)
        };
        let (address, size) = (base.wrapping_add(offset), fitting(size, room));
        self.check_replay(instruction, address, size)?;
        Ok(Target { place: Place::Global(address), size })
    }

    /// A scalar load that spans two pages may write its first words, fault, and then be repeated.
    fn check_replay(&self, instruction: &Instruction, address: u64, size: usize) -> Outcome {
        const PAGE_BYTES: u64 = 4096;
        let overwrites = |source| {
            registers(source).any(|register| registers(instruction.defs[0]).contains(&register))
        };
        if self.image.xnack
            && address % PAGE_BYTES + size as u64 > PAGE_BYTES
            && instruction.srcs.into_iter().any(overwrites)
        {
            let detail = "it spans two pages and overwrites its address, and XNACK may replay it";
            return stop(FaultKind::Hazard, detail);
        }
        Ok(())
    }

    fn buffer_target(
        &self,
        wave: &Wave,
        instruction: &Instruction,
        size: usize,
        lane: u32,
    ) -> Outcome<Target> {
        let buffer = self.buffer_descriptor(wave, instruction.srcs[Instruction::BASE])?;
        let fields = instruction.memory();
        let part = |present: bool, dword: bool| {
            let address = instruction.srcs[Instruction::ADDRESS];
            let bits = if present { wave.dword(address, dword.into(), lane) } else { Bits::ZERO };
            self.require(bits, "the address")
        };
        let index = part(fields.idxen, false)? + if buffer.adds_lane { lane.into() } else { 0 };
        let (offset, wrapped) =
            (part(fields.offen, fields.idxen)? as u32).overflowing_add_signed(fields.offset);
        let offset = u64::from(offset);
        let is_gfx8 = self.code.processor.generation == Generation::Gfx8;
        let scalar_offset = wave.read(instruction.srcs[Instruction::SOFFSET], ValueType::U32, 0);
        let base = buffer.base + self.require(scalar_offset, "the address")?;
        if fields.addr64 {
            let address = wave.read(instruction.srcs[Instruction::ADDRESS], ValueType::U64, lane);
            let address = base.wrapping_add(self.require(address, "the address")?);
            return buffer.unchecked(address.wrapping_add(offset), size);
        }
        if buffer.swizzled {
            if !buffer.adds_lane || fields.idxen {
                return not_modelled("swizzled buffers other than scratch");
            }
            if wrapped && self.code.processor.generation <= Generation::Gfx8 {
                let detail = "a negative address fails the range check before gfx9";
                return stop(FaultKind::OutOfBounds, detail);
            }
            return Ok(Target { place: private(wave, base, offset as i64)?, size });
        }
        let by_index = |room| if index < buffer.records { room } else { 0 };
        let by_offset = buffer.records.saturating_sub(offset);
        let room = match (self.code.processor.generation >= Generation::Gfx10, buffer.check) {
            // gfx8 counts bytes, whatever the stride.
            _ if is_gfx8 => by_offset.saturating_sub(index * buffer.stride),
            (false, _) if fields.idxen && buffer.stride != 0 => by_index(u64::MAX),
            (false, _) | (true, 3) => by_offset,
            (true, 0) => by_index(buffer.stride.saturating_sub(offset)),
            (true, 1) => by_index(u64::MAX),
            (true, _) if buffer.records == 0 => 0,
            (true, _) => u64::MAX,
        };
        let place = Place::Global(base + index * buffer.stride + offset);
        Ok(Target { place, size: fitting(size, room) })
    }
}

/// The range check goes dword by dword.
fn fitting(size: usize, room: u64) -> usize {
    if room >= size as u64 { size } else { room as usize & !3 }
}

/// The hardware interleaves the lanes' dwords, so a base moves by a dword for each lane.
fn private(wave: &Wave, base: u64, offset: i64) -> Outcome<Place> {
    let (distance, lanes) = (base.wrapping_sub(wave.scratch_base) as i64, i64::from(wave.lanes()));
    if distance % (4 * lanes) != 0 {
        let detail = format!("the base is {distance} bytes into the wave's scratch, between lanes");
        return stop(FaultKind::Misaligned, detail);
    }
    Ok(Place::Private(distance / lanes + offset))
}
