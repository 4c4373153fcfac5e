//! Loads, stores and atomics of every address space.

use super::Machine;
use super::address::{Place, Target};
use crate::alu::{format_of, half_of};
use crate::bits::{Bits, Holder, ones};
use crate::error::{FaultKind, Outcome, in_lane, stop};
use crate::float::{Arithmetic, Format, Mode};
use crate::memory::{GlobalMemory, Storage, Window, Writer};
use crate::registers::registers;
use crate::step::Step;
use crate::waits::Queue;
use crate::wave::Wave;
use gisel_amdgpu_isa::{
    Access, AtomicOp, Class, Encoding, Features, Generation, Instruction, MemoryOp, Operand,
    RegisterPart, sgpr,
};

/// The dwords of one lane's access.
type Data = [Bits; 16];

impl Machine<'_> {
    /// The queues that count a memory instruction. A flat one has a second, for LDS; `local` says
    /// whether any of its lanes goes there.
    pub(super) fn queues(&self, step: &Step, local: bool) -> [Option<Queue>; 2] {
        let generation = self.code.processor.generation;
        let new = generation >= Generation::Gfx10;
        // From gfx10 on, stores have a counter of their own.
        let counted = !new || !step.writes.is_empty();
        // gfx8 has no other instructions for global memory, and LLVM uses no others on gfx7.
        let ordered = new || generation <= Generation::Gfx8 && !local;
        match step.class {
            Class::Smem => [Some(Queue::SCALAR), None],
            Class::Lds => [Some(Queue::LDS), None],
            Class::Vmem => [counted.then_some(Queue::VECTOR), None],
            Class::Flat => [
                counted.then_some(Queue { ordered, ..Queue::VECTOR }),
                Some(Queue { ordered: new, ..Queue::LDS }),
            ],
            _ => [None, None],
        }
    }

    pub(super) fn access_memory(
        &mut self,
        wave: &mut Wave,
        step: &Step,
        access: Access,
        active: u64,
    ) -> Outcome {
        let instruction = &step.instruction;
        let (mut local, mut other) = (false, false);
        if step.class == Class::Smem {
            self.access_lane(wave, instruction, access, 0)?;
        } else {
            for lane in ones(active) {
                match in_lane(lane, self.access_lane(wave, instruction, access, lane))? {
                    Place::Local(_) => local = true,
                    _ => other = true,
                }
            }
        }
        let reached = [other || step.class != Class::Flat, local];
        for (queue, reached) in self.queues(step, local).into_iter().zip(reached) {
            let results = if reached { registers(instruction.defs[0]) } else { 0..0 };
            if let Some(queue) = queue {
                wave.scoreboard.issue(queue, wave.current, results);
            }
        }
        Ok(())
    }

    fn access_lane(
        &mut self,
        wave: &mut Wave,
        instruction: &Instruction,
        access: Access,
        lane: u32,
    ) -> Outcome<Place> {
        let dwords = usize::from(access.bytes.div_ceil(4));
        let parts = if access.pair_stride == 0 { 1 } else { 2 };
        let mut loaded: Data = [Bits::ZERO; 16];
        let mut place = Place::Global(0);
        for part in 0..parts {
            let target = self.target(wave, instruction, access, lane, part == 1)?;
            self.check_address_errata(wave, instruction, &target, lane)?;
            place = target.place;
            let results = &mut loaded[part * dwords..][..dwords];
            self.transfer(wave, instruction, access, (lane, part), target, results)?;
        }
        let width = 8 * u32::from(access.bytes.min(4));
        match (instruction.defs[0], access.part) {
            (destination, RegisterPart::Low16 | RegisterPart::High16) => {
                let low = if access.part == RegisterPart::High16 { 16 } else { 0 };
                let half = loaded[0].extend(width, access.signed);
                match destination {
                    // With error correction, the load writes all of the register.
                    _ if self.image.sramecc => {
                        let rest = Bits::FRESH.read_as(Holder::Hardware, wave.current);
                        wave.set_dword(destination, 0, lane, rest.with_field(low, 16, half));
                    }
                    Operand::Vgpr { index, .. } => wave.set_vgpr_field(index, lane, low, 16, half),
                    _ => {
                        let old = wave.dword(destination, 0, lane);
                        wave.set_dword(destination, 0, lane, old.with_field(low, 16, half));
                    }
                }
            }
            (destination, _) => {
                for (dword, bits) in (0..).zip(&loaded[..parts * dwords]) {
                    wave.set_dword(destination, dword, lane, bits.extend(width, access.signed));
                }
            }
        }
        Ok(place)
    }

    /// Does one lane's access at one address, leaving what it reads in `results`.
    pub(super) fn transfer(
        &mut self,
        wave: &mut Wave,
        instruction: &Instruction,
        access: Access,
        (lane, part): (u32, usize),
        Target { place, size }: Target,
        results: &mut [Bits],
    ) -> Outcome {
        let is_atomic = matches!(access.operation, MemoryOp::Atomic(_));
        if size == 0 || is_atomic && size < access.bytes.into() {
            return Ok(());
        }
        if let Place::Local(offset) = place {
            self.check_lds_loads(offset, size)?;
        }
        let data = match access.operation {
            MemoryOp::Load | MemoryOp::LoadToLds => [Bits::ZERO; 4],
            _ => self.data(wave, instruction, access, lane, part),
        };
        let (mode, current) = (wave.mode, wave.current);
        let writer = Writer { address: current, lane: lane as u8 };
        let processor = self.code.processor;
        let alignment = match place {
            // The hardware would silently drop the low bits.
            _ if instruction.encoding == Encoding::Smem => usize::from(access.bytes).min(4),
            Place::Local(_) if !processor.has(Features::UNALIGNED_LDS) => {
                match instruction.encoding {
                    Encoding::Ds => size.next_power_of_two(),
                    _ => size.min(4),
                }
            }
            Place::Region(_) => size.next_power_of_two(),
            Place::Private(_) if !processor.has(Features::UNALIGNED_SCRATCH) => size.min(4),
            Place::Global(_) if !processor.has(Features::UNALIGNED_BUFFER) => size.min(4),
            _ => 1,
        };
        let Machine { memory, lds, gds, word_names, .. } = self;
        let mut window = window(memory, [lds, gds], wave, place, lane)?;
        window.require_alignment(alignment)?;
        match access.operation {
            MemoryOp::Load | MemoryOp::LoadToLds => window.load(size, results, current, word_names),
            MemoryOp::Store => window.store(size, &data, writer),
            MemoryOp::Atomic(operation) => {
                window.require_alignment(size)?;
                window.load(size, results, current, word_names)?;
                let join = |dwords: &[Bits]| {
                    dwords.iter().rev().fold(Bits::ZERO, |high, &low| high << 32 | low)
                };
                let count = results.len();
                let operands = [join(results), join(&data[..count]), join(&data[count..2 * count])];
                // Only LDS atomics follow the wave's denormal mode, and none its rounding mode.
                let mode = if matches!(place, Place::Local(_) | Place::Region(_)) {
                    Mode(mode.0 & !15)
                } else {
                    Mode::DEFAULT
                };
                let mode = mode.on(processor);
                let ty = instruction.opcode.info().srcs[Instruction::DATA].ty;
                let new = match half_of(ty).and_then(format_of) {
                    Some(format) => {
                        let [low, high] = [0, 16].map(|low| {
                            let halves = operands.map(|operand| operand.field(low, 16));
                            combine(operation, halves, mode.arithmetic(format))
                        });
                        low.with_field(16, 16, high)
                    }
                    None => {
                        let format = if size == 8 { Format::F64 } else { Format::F32 };
                        combine(operation, operands, mode.arithmetic(format))
                    }
                };
                window.store(size, &[new, new >> 32], writer)
            }
        }
    }

    pub(super) fn window<'s>(
        &'s mut self,
        wave: &'s mut Wave,
        place: Place,
        lane: u32,
    ) -> Outcome<Window<'s>> {
        window(&mut self.memory, [&mut self.lds, &mut self.gds], wave, place, lane)
    }

    /// The upper half of M0 is where the wave's part of GDS starts, and the lower half is its size.
    pub(super) fn in_region(&self, wave: &Wave, address: u32, size: usize) -> Outcome<Place> {
        let m0 = self.require(wave.sgpr(sgpr::M0), "the base and the size of GDS")?;
        let (end, limit) = (u64::from(address) + size as u64, m0 & 0xffff);
        if end > limit {
            let detail = format!("it needs {end} bytes of GDS, and M0 allows {limit}");
            return stop(FaultKind::OutOfBounds, detail);
        }
        Ok(Place::Region((m0 >> 16) as u32 + address))
    }

    /// What a store writes, or an atomic's two operands one after the other.
    fn data(
        &self,
        wave: &Wave,
        instruction: &Instruction,
        access: Access,
        lane: u32,
        part: usize,
    ) -> [Bits; 4] {
        let mut operands = [instruction.srcs[Instruction::DATA + part], Operand::None];
        if instruction.encoding == Encoding::Ds && access.pair_stride == 0 {
            operands[1] = instruction.srcs[Instruction::DATA1];
            let compares = matches!(
                access.operation,
                MemoryOp::Atomic(AtomicOp::CmpSwap | AtomicOp::FCmpSwap)
            );
            if compares && self.code.processor.generation < Generation::Gfx11 {
                operands.reverse();
            }
        }
        let dwords = operands.into_iter().flat_map(|operand| {
            (0..crate::registers::dwords(operand))
                .map(move |dword| wave.dword(operand, dword, lane))
        });
        let mut data = [Bits::ZERO; 4];
        for (slot, bits) in data.iter_mut().zip(dwords) {
            *slot = if access.part == RegisterPart::High16 { bits >> 16 } else { bits };
        }
        data
    }
}

fn window<'s>(
    memory: &'s mut GlobalMemory,
    [lds, gds]: [&'s mut Storage; 2],
    wave: &'s mut Wave,
    place: Place,
    lane: u32,
) -> Outcome<Window<'s>> {
    let (bounds, storage, offset, name) = match place {
        Place::Global(address) => return memory.window(address),
        Place::Local(offset) => (0..lds.size(), lds, offset.into(), "LDS"),
        Place::Region(offset) => (0..gds.size(), gds, offset.into(), "GDS"),
        Place::Private(offset) => {
            let [start, end] = [lane, lane + 1].map(|lane| (lane * wave.private_size) as usize);
            (start..end, &mut wave.scratch, offset, "the lane's scratch")
        }
    };
    Ok(Window { storage, bounds, offset, address: offset as u64, padding: 0, writable: true, name })
}

/// What an atomic leaves in memory. `f` has the access's width.
fn combine(operation: AtomicOp, [old, data, other]: [Bits; 3], f: Arithmetic) -> Bits {
    let one = Bits::of(1);
    let signed = |bits: Bits| bits.sext(f.format.width());
    let float = |function: fn(Arithmetic, f64, f64) -> f64| {
        Bits::whole([old, data], |[old, data]| f.result(function(f, f.source(old), f.source(data))))
    };
    match operation {
        AtomicOp::Swap => data,
        AtomicOp::CmpSwap => old.equals(other).select(data, old),
        AtomicOp::FCmpSwap => {
            Bits::whole([old, other], |[a, b]| (f.source(a) == f.source(b)).into())
                .select(data, old)
        }
        AtomicOp::Add => old + data,
        AtomicOp::Sub => old - data,
        AtomicOp::Rsub => data - old,
        AtomicOp::Csub => old.below(data).select(Bits::ZERO, old - data),
        AtomicOp::CondSub => old.below(data).select(old, old - data),
        AtomicOp::SMin => signed(old).min(signed(data)),
        AtomicOp::SMax => signed(old).max(signed(data)),
        AtomicOp::UMin => old.below(data).select(old, data),
        AtomicOp::UMax => old.below(data).select(data, old),
        AtomicOp::And => old & data,
        AtomicOp::Or => old | data,
        AtomicOp::Xor => old ^ data,
        AtomicOp::MaskOr => old & !data | other,
        AtomicOp::Inc => old.below(data).select(old + one, Bits::ZERO),
        AtomicOp::Dec => (old.nonzero().inverse() | data.below(old)).select(data, old - one),
        AtomicOp::Wrap => old.below(data).select(old + other, old - data),
        AtomicOp::FAdd => float(Arithmetic::add),
        AtomicOp::FMin => float(Arithmetic::min),
        AtomicOp::FMax => float(Arithmetic::max),
    }
}
