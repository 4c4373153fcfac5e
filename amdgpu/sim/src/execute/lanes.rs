//! Instructions that move data between lanes, and the other vector instructions with no arithmetic.

use super::address::Place;
use super::{Machine, not_modelled};
use crate::bits::{Bits, Holder, ones};
use crate::error::{FaultKind, Outcome, stop};
use crate::memory::Writer;
use crate::registers::registers;
use crate::step::Step;
use crate::waits::Queue;
use crate::wave::Wave;
use gisel_amdgpu_isa::{
    Class, Dpp16, DppControl, Extension, Generation, Instruction, Modifiers, Opcode, Operand,
    ValueType, sgpr,
};

/// Where a lane gets a value from.
pub enum Fetch {
    Lane(u32),
    Zero,
    /// The lane writes no result.
    Disabled,
}

pub fn ignores_exec(step: &Step) -> bool {
    matches!(step.instruction.opcode, Opcode::VReadlaneB32 | Opcode::VWritelaneB32)
}

/// Fetches from `from` if that is a lane among `readable`.
fn fetch(from: Option<u32>, readable: u64, otherwise_zero: bool) -> Fetch {
    match from.filter(|from| readable >> from & 1 != 0) {
        Some(from) => Fetch::Lane(from),
        None if otherwise_zero => Fetch::Zero,
        None => Fetch::Disabled,
    }
}

fn readable(active: u64, fetch_inactive: bool) -> u64 {
    if fetch_inactive { u64::MAX } else { active }
}

/// Where `lane` gets source 0 from.
pub fn dpp_source(extension: Extension, lane: u32, active: u64, wave: &Wave) -> Fetch {
    match extension {
        Extension::Dpp16(Dpp16 { control, row_mask, bank_mask, bound_ctrl, fetch_inactive }) => {
            if row_mask >> (lane / 16) & bank_mask >> (lane / 4 % 4) & 1 == 0 {
                return Fetch::Disabled;
            }
            let from = dpp16_lane(control, lane, wave.lanes());
            fetch(from, readable(active, fetch_inactive), bound_ctrl)
        }
        Extension::Dpp8(dpp) => {
            let from = lane & !7 | dpp.lanes >> (3 * (lane % 8)) & 7;
            fetch(Some(from), readable(active, dpp.fetch_inactive), true)
        }
        _ => Fetch::Lane(lane),
    }
}

fn quad_lane(selectors: u32, lane: u32) -> u32 {
    lane & !3 | selectors >> (2 * (lane % 4)) & 3
}

fn dpp16_lane(control: DppControl, lane: u32, lanes: u32) -> Option<u32> {
    let (row, place) = (lane & !15, lane % 16);
    let in_row = |place: u32| (place < 16).then(|| row + place);
    match control {
        DppControl::QuadPerm(selectors) => Some(quad_lane(selectors.into(), lane)),
        DppControl::RowShl(amount) => in_row(place + u32::from(amount)),
        DppControl::RowShr(amount) => in_row(place.wrapping_sub(amount.into())),
        DppControl::RowRor(amount) => in_row(place.wrapping_sub(amount.into()) % 16),
        DppControl::WaveShl => Some(lane + 1).filter(|&from| from < lanes),
        DppControl::WaveRol => Some((lane + 1) % lanes),
        DppControl::WaveShr => lane.checked_sub(1),
        DppControl::WaveRor => Some((lane + lanes - 1) % lanes),
        DppControl::RowMirror => Some(lane ^ 15),
        DppControl::RowHalfMirror => Some(lane ^ 7),
        DppControl::RowBcast15 => row.checked_sub(1),
        DppControl::RowBcast31 => (lane >= 32).then_some(31),
        DppControl::RowShare(place) => in_row(place.into()),
        DppControl::RowXmask(mask) => in_row(place ^ u32::from(mask)),
    }
}

fn swizzle_lane(pattern: u32, lane: u32) -> u32 {
    let field = |low: u32| pattern >> low & 31;
    let within = match pattern {
        // The step of an FFT: reversed bits above those that the mask keeps.
        0xe000.. => (lane % 32).reverse_bits() >> 27 >> field(0).count_ones() | lane & field(0),
        0xc000.. => {
            let rotation = if pattern & 0x400 == 0 { field(5) } else { 32 - field(5) };
            lane & field(0) | (lane + rotation) & !field(0)
        }
        0x8000.. => quad_lane(pattern, lane),
        _ => (lane & field(0) | field(5)) ^ field(10),
    };
    lane & 32 | within & 31
}

/// Each active lane takes `source` from the lane that `pattern` names. An undefined choice of lane
/// gives an undefined result.
fn gather(
    wave: &Wave,
    source: Operand,
    active: u64,
    pattern: impl Fn(u32) -> Result<Fetch, Bits>,
) -> Vec<(u32, Bits)> {
    let value = |lane| match pattern(lane) {
        Ok(Fetch::Lane(from)) => Some((lane, wave.dword(source, 0, from))),
        Ok(Fetch::Zero) => Some((lane, Bits::ZERO)),
        Ok(Fetch::Disabled) => None,
        Err(choice) => Some((lane, Bits::undefined_from(choice.origin))),
    };
    ones(active).filter_map(value).collect()
}

fn defined(bits: Bits) -> Result<u32, Bits> {
    bits.get().map(|value| value as u32).ok_or(bits)
}

impl Machine<'_> {
    pub(super) fn exchange(&mut self, wave: &mut Wave, step: &Step, active: u64) -> Outcome {
        use Opcode::*;
        let instruction = &step.instruction;
        let (source, destination) = (instruction.srcs[0], instruction.defs[0]);
        let scalar = |index: usize| wave.read(instruction.srcs[index], ValueType::B32, 0);
        let lane_number = |index| scalar(index).zext(wave.lanes().ilog2());
        let results = match instruction.opcode {
            VNop | VPipeflush | VClrexcp | DsNop => Vec::new(),
            // Memory is always coherent here.
            BufferWbinvl1 | BufferWbinvl1Vol | BufferGl0Inv | BufferGl1Inv | BufferInvl2
            | BufferWbl2 | BufferInv | GlobalWb | GlobalWbinv => Vec::new(),
            GlobalInv => {
                wave.scoreboard.issue(Queue::VECTOR, wave.current, 0..0);
                Vec::new()
            }
            VReadfirstlaneB32 => vec![(0, wave.dword(source, 0, ones(active).next().unwrap_or(0)))],
            VReadlaneB32 => {
                vec![(0, lane_number(1).then(|from| wave.dword(source, 0, from as u32)))]
            }
            VWritelaneB32 => vec![(self.require(lane_number(1), "the lane")? as u32, scalar(0))],
            VSwapB32 | VSwapB16 => {
                swap(wave, instruction, active);
                Vec::new()
            }
            VPermlane64B32 if wave.lanes() == 32 => Vec::new(),
            VPermlane64B32 => gather(wave, source, active, |lane| Ok(Fetch::Lane(lane ^ 32))),
            opcode
            @ (VPermlane16B32 | VPermlanex16B32 | VPermlane16VarB32 | VPermlanex16VarB32) => {
                let selector = |lane| match opcode {
                    VPermlane16B32 | VPermlanex16B32 => {
                        (scalar(1) | scalar(2) << 32).field(lane % 16 * 4, 4)
                    }
                    _ => wave.dword(instruction.srcs[1], 0, lane).zext(4),
                };
                let other_row =
                    if matches!(opcode, VPermlanex16B32 | VPermlanex16VarB32) { 16 } else { 0 };
                let [fetch_inactive, bound_ctrl] =
                    [1, 2].map(|bit| instruction.modifiers.op_sel & bit != 0);
                gather(wave, source, active, |lane| {
                    let from = (lane & !15 ^ other_row) + defined(selector(lane))?;
                    Ok(fetch(Some(from), readable(active, fetch_inactive), bound_ctrl))
                })
            }
            DsSwizzleB32 => {
                let pattern = instruction.memory().offset as u32 & 0xffff;
                gather(wave, source, active, |lane| {
                    Ok(fetch(Some(swizzle_lane(pattern, lane)), active, true))
                })
            }
            DsBpermuteB32 | DsBpermuteFiB32 => {
                let readable = readable(active, instruction.opcode == DsBpermuteFiB32);
                gather(wave, instruction.srcs[Instruction::DATA], active, |lane| {
                    let from = defined(self.addressed_lane(wave, instruction, lane))?;
                    Ok(fetch(Some(from), readable, true))
                })
            }
            DsAppend | DsConsume => {
                let old = self.count_lanes(wave, instruction, active)?;
                ones(active).map(|lane| (lane, old)).collect()
            }
            DsPermuteB32 => {
                let mut received = [Bits::ZERO; 64];
                for lane in ones(active) {
                    let to =
                        self.require(self.addressed_lane(wave, instruction, lane), "the lane")?;
                    received[to as usize] =
                        wave.dword(instruction.srcs[Instruction::DATA], 0, lane);
                }
                ones(active).map(|lane| (lane, received[lane as usize])).collect()
            }
            _ => return not_modelled("this instruction"),
        };
        for (lane, bits) in results {
            wave.write(destination, lane, bits);
        }
        if step.class == Class::Lds {
            wave.scoreboard.issue(Queue::LDS, wave.current, registers(destination));
        }
        Ok(())
    }

    /// Adds the number of active lanes to a counter, or takes it away. Gives the old count.
    fn count_lanes(
        &mut self,
        wave: &Wave,
        instruction: &Instruction,
        active: u64,
    ) -> Outcome<Bits> {
        let offset = instruction.memory().offset as u32;
        let in_gds = instruction.memory().gds.then(|| self.in_region(wave, offset, 4));
        let (address, storage, name) = match in_gds.transpose()? {
            Some(Place::Region(address)) => (address as usize, &mut self.gds, "GDS"),
            _ => {
                let base = self.require(wave.sgpr(sgpr::M0).zext(16), "the address")?;
                (base as usize + offset as usize, &mut self.lds, "LDS")
            }
        };
        if address + 4 > storage.size() || !address.is_multiple_of(4) {
            return stop(FaultKind::OutOfBounds, format!("{name} has no word at {address:#x}"));
        }
        let old = storage.read(address, 4).read_as(Holder::Memory, wave.current);
        let lanes = Bits::of(active.count_ones().into());
        let new = if instruction.opcode == Opcode::DsAppend { old + lanes } else { old - lanes };
        storage.write(address, 4, new, Writer { address: wave.current, lane: 0 });
        Ok(old)
    }

    /// The lane that a permute's byte address names. On gfx10 and gfx11, it is in the same 32 lanes.
    fn addressed_lane(&self, wave: &Wave, instruction: &Instruction, lane: u32) -> Bits {
        let offset = Bits::of(instruction.memory().offset as u64);
        let address = wave.dword(instruction.srcs[Instruction::ADDRESS], 0, lane) + offset;
        let width = match self.code.processor.generation {
            Generation::Gfx10 | Generation::Gfx11 => 5,
            _ => wave.lanes().ilog2(),
        };
        Bits::of(lane.into()).with_field(0, width, address >> 2)
    }
}

fn swap(wave: &mut Wave, instruction: &Instruction, active: u64) {
    let (Operand::Vgpr { index: a, .. }, Operand::Vgpr { index: b, .. }) =
        (instruction.srcs[0], instruction.defs[0])
    else {
        return;
    };
    let width = instruction.opcode.info().defs[0].ty.bits();
    let low = |bit| if instruction.modifiers.op_sel & bit != 0 { 32 - width } else { 0 };
    let (a_low, b_low) = (low(1), low(Modifiers::OP_SEL_DST));
    for lane in ones(active) {
        let (from_a, from_b) = (wave.vgpr(a, lane) >> a_low, wave.vgpr(b, lane) >> b_low);
        wave.set_vgpr_field(a, lane, a_low, width, from_b);
        wave.set_vgpr_field(b, lane, b_low, width, from_a);
    }
}
