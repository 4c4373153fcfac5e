//! Branches, waits, barriers, messages and hardware registers.

use super::{Machine, not_modelled};
use crate::bits::{Bits, Holder};
use crate::error::{FaultKind, Outcome, stop};
use crate::float::Mode;
use crate::loader::IMAGE_BASE;
use crate::memory::{PRIVATE_APERTURE, SHARED_APERTURE};
use crate::registers::registers;
use crate::step::{DEALLOCATE_VGPRS, Step};
use crate::waits::{Counter, Queue};
use crate::wave::{State, Wave};
use gisel_amdgpu_isa::{Class, Generation, Opcode, ValueType, WaitCounts, sgpr};

const GET_REAL_TIME: u64 = 0x83;
const INTERRUPT: u64 = 1;
const DEBUG_TRAP: u64 = 3;
const WORK_GROUP_BARRIER: u64 = 0xffff;

// Hardware registers.
const MODE: u64 = 1;
const TRAP_STATUS: u64 = 3;
const FLAT_SCRATCH_LOW: u64 = 20;
const FLAT_SCRATCH_HIGH: u64 = 21;

/// The register, first bit and width that `s_getreg` and `s_setreg` name.
fn hardware_field(immediate: u64) -> (u64, u32, u32) {
    (immediate & 63, immediate as u32 >> 6 & 31, (immediate as u32 >> 11 & 31) + 1)
}

fn set_mode(wave: &mut Wave, low: u32, width: u32, value: u64) {
    wave.mode.0 = Bits::of(wave.mode.0.into()).with_field(low, width, Bits::of(value)).value as u32;
}

fn set_m0(wave: &mut Wave, low: u32, width: u32, value: Bits) {
    wave.set_sgpr(sgpr::M0, wave.sgpr(sgpr::M0).with_field(low, width, value));
}

impl Machine<'_> {
    pub(super) fn control(&mut self, wave: &mut Wave, step: &Step) -> Outcome {
        use Opcode::*;
        let instruction = &step.instruction;
        let [a, b] = [0, 1].map(|index| wave.read(instruction.srcs[index], ValueType::B64, 0));
        let destination = instruction.defs[0];
        let generation = self.code.processor.generation;
        match instruction.opcode {
            _ if step.class == Class::Branch => self.branch(wave, step, a)?,
            SGetpcB64 => wave.write(destination, 0, Bits::of(IMAGE_BASE + wave.next)),
            _ if step.class == Class::Wait => self.wait(wave, instruction.opcode, a, b)?,
            SBarrier => (wave.barrier.signalled, wave.state) = (true, State::AtBarrier),
            SBarrierSignal | SBarrierSignalIsfirst | SBarrierWait => {
                self.split_barrier(wave, instruction.opcode, a)?;
            }
            SSetprio | SWakeup | SIcacheInv | SIncperflevel | SDecperflevel | STtracedata
            | STtracedataImm | SDcacheInv | SDcacheInvVol | SDcacheWb | SDcacheWbVol | SGl1Inv
            | SAtcProbe | SAtcProbeBuffer => {}
            STrap if a.value == DEBUG_TRAP => {}
            STrap => return stop(FaultKind::Trap, "the kernel ended itself"),
            SSendmsg
                if generation >= Generation::Gfx11 && a.value == u64::from(DEALLOCATE_VGPRS) =>
            {
                wave.allocation.vgprs = 0;
            }
            // It wakes the host, which finds the request in memory.
            SSendmsg if a.value == INTERRUPT => {
                self.require(wave.sgpr(sgpr::M0), "the message")?;
            }
            SSethalt if a.value == 0 => {}
            SSendmsgRtnB32 | SSendmsgRtnB64 if a.value != GET_REAL_TIME => {
                return not_modelled("this message");
            }
            SMemtime | SMemrealtime | SSendmsgRtnB32 | SSendmsgRtnB64 => {
                wave.write(destination, 0, Bits::of(self.counts.instructions));
                wave.scoreboard.issue(Queue::SCALAR, wave.current, registers(destination));
            }
            SGetWaveidInWorkgroup => {
                wave.write(destination, 0, Bits::of(wave.number.into()));
                wave.scoreboard.issue(Queue::SCALAR, wave.current, registers(destination));
            }
            SGetregB32 => {
                let (register, low, width) = hardware_field(a.value);
                wave.write(
                    destination,
                    0,
                    self.hardware_register(wave, register).field(low, width),
                );
            }
            SSetregB32 | SSetregImm32B32 => match hardware_field(b.value) {
                (MODE, low, width) => {
                    set_mode(wave, low, width, self.require(a.zext(width), "MODE")?)
                }
                (register @ (FLAT_SCRATCH_LOW | FLAT_SCRATCH_HIGH), 0, 32)
                    if generation == Generation::Gfx10 =>
                {
                    let low = if register == FLAT_SCRATCH_HIGH { 32 } else { 0 };
                    wave.flat_scratch = wave.flat_scratch.with_field(low, 32, a);
                }
                // Exceptions are not recorded, so their flags read as undefined anyway.
                (TRAP_STATUS, ..) => {}
                _ => return not_modelled("writes to this hardware register"),
            },
            SRoundMode => set_mode(wave, 0, 4, a.value),
            SDenormMode => set_mode(wave, 4, 4, a.value),
            SSetGprIdxOn => {
                wave.mode.0 |= Mode::GPR_INDEXING;
                set_m0(wave, 0, 8, a);
                set_m0(wave, 12, 4, b);
            }
            SSetGprIdxIdx => set_m0(wave, 0, 8, a),
            SSetGprIdxMode => set_m0(wave, 12, 4, a),
            SSetGprIdxOff => wave.mode.0 &= !Mode::GPR_INDEXING,
            _ => return not_modelled("this instruction"),
        }
        Ok(())
    }

    fn wait(&self, wave: &mut Wave, opcode: Opcode, a: Bits, b: Bits) -> Outcome {
        use Opcode::*;
        let generation = self.code.processor.generation;
        let sum = || self.require(a.zext(6) + b.zext(6), "the count").map(Some);
        let field = |low, width| Some(a.field(low, width).value);
        let counts = match opcode {
            SWaitcnt if generation < Generation::Gfx12 => {
                let WaitCounts { vm, lgkm, .. } = WaitCounts::decode(generation, a.value as u16);
                [vm, lgkm, lgkm].map(|count| Some(count.into()))
            }
            SWaitcnt | SWaitIdle => [Some(0); 3],
            SWaitcntVmcnt => [sum()?, None, None],
            SWaitcntLgkmcnt => [None, sum()?, sum()?],
            SWaitLoadcnt => [field(0, 6), None, None],
            SWaitDscnt | SWaitStorecntDscnt => [None, field(0, 6), None],
            SWaitLoadcntDscnt => [field(8, 6), field(0, 6), None],
            SWaitKmcnt => [None, None, field(0, 5)],
            _ => return Ok(()),
        };
        for (counter, count) in Counter::ALL.into_iter().zip(counts) {
            if let Some(count) = count {
                wave.scoreboard.wait(counter, count);
            }
        }
        Ok(())
    }

    /// gfx12's barrier, at which a wave first says that it has arrived and later waits.
    fn split_barrier(&mut self, wave: &mut Wave, opcode: Opcode, barrier: Bits) -> Outcome {
        if barrier.zext(16).get() != Some(WORK_GROUP_BARRIER) {
            return not_modelled("named barriers");
        }
        match opcode {
            Opcode::SBarrierWait if wave.barrier.complete => wave.barrier.complete = false,
            Opcode::SBarrierWait if wave.barrier.signalled => wave.state = State::AtBarrier,
            Opcode::SBarrierWait => {
                return stop(
                    FaultKind::Illegal,
                    "the wave waits for a barrier before signalling it",
                );
            }
            _ => {
                if opcode == Opcode::SBarrierSignalIsfirst {
                    wave.scc = (!self.barrier_signalled).into();
                }
                (wave.barrier.signalled, self.barrier_signalled) = (true, true);
            }
        }
        Ok(())
    }

    fn hardware_register(&self, wave: &Wave, register: u64) -> Bits {
        const SH_MEM_BASES: u64 = 15;
        const SHADER_CYCLES: u64 = 29;
        const SHADER_CYCLES_HIGH: u64 = 30;
        let generation = self.code.processor.generation;
        let cycles = Bits::of(self.counts.instructions);
        match register {
            MODE => Bits::of(wave.mode.0.into()),
            SH_MEM_BASES => Bits::of(SHARED_APERTURE >> 48 << 16 | PRIVATE_APERTURE >> 48),
            FLAT_SCRATCH_LOW if generation == Generation::Gfx10 => wave.flat_scratch.zext(32),
            FLAT_SCRATCH_HIGH if generation == Generation::Gfx10 => wave.flat_scratch >> 32,
            SHADER_CYCLES if generation < Generation::Gfx12 => cycles.zext(20),
            SHADER_CYCLES => cycles.zext(32),
            SHADER_CYCLES_HIGH if generation >= Generation::Gfx12 => cycles >> 32,
            _ => Bits::FRESH.read_as(Holder::Hardware, wave.current),
        }
    }

    fn branch(&self, wave: &mut Wave, step: &Step, source: Bits) -> Outcome {
        use Opcode::*;
        let opcode = step.instruction.opcode;
        let any = |register| wave.mask(register).nonzero();
        let taken = match opcode {
            SBranch | SCallB64 | SSetpcB64 | SSwappcB64 => Bits::of(1),
            SCbranchScc0 => wave.scc().inverse(),
            SCbranchScc1 => wave.scc(),
            SCbranchVccz => any(sgpr::VCC).inverse(),
            SCbranchVccnz => any(sgpr::VCC),
            SCbranchExecz => any(sgpr::EXEC).inverse(),
            SCbranchExecnz => any(sgpr::EXEC),
            // No debugger is attached.
            SCbranchCdbgsys | SCbranchCdbguser | SCbranchCdbgsysOrUser | SCbranchCdbgsysAndUser => {
                Bits::ZERO
            }
            SEndpgm => {
                wave.state = State::Ended;
                Bits::ZERO
            }
            SCodeEnd => {
                return stop(FaultKind::OutOfBounds, "execution ran past the end of the code");
            }
            _ => return not_modelled("this instruction"),
        };
        if self.require(taken, "the branch")? != 0 {
            wave.write(step.instruction.defs[0], 0, Bits::of(IMAGE_BASE + wave.next));
            wave.next = match opcode {
                SSetpcB64 | SSwappcB64 => {
                    self.require(source, "the target")?.wrapping_sub(IMAGE_BASE)
                }
                _ => wave.next.wrapping_add(source.sext(16).value.wrapping_mul(4)),
            };
        }
        Ok(())
    }
}
