//! Executes waves, one instruction at a time, and applies the checks that all instructions share.

mod address;
mod code;
mod control;
mod convert;
mod errata;
mod formats;
mod indexing;
mod lanes;
mod lds_loads;
mod matrix;
mod memory;
mod scalar;
mod transposes;
mod vector;

use crate::Counts;
use crate::bits::{Bits, ones};
use crate::error::{Error, Fault, FaultKind, Outcome, Stop, in_lane, stop};
use crate::loader::Image;
use crate::memory::{GlobalMemory, Storage, WordNames};
use crate::registers::register_name;
use crate::runtime::Runtime;
use crate::step::Step;
use crate::trace::{TraceStep, Tracer};
use crate::wave::{Barrier, State, Wave};
pub use code::Code;
use code::{Action, Prepared};
use gisel_amdgpu_isa::{Class, Features, MemoryOp, Opcode, Traits, sgpr};
use std::sync::Arc;

/// How many instructions a wave executes before the next has a turn, so that one can spin on
/// memory that another will write.
const TURN: u32 = 1000;

/// As much as M0 can address.
pub const GDS_BYTES: usize = 64 << 10;

/// What the waves of a launch share.
pub struct Machine<'a> {
    code: &'a mut Code,
    image: &'a Image,
    pub memory: GlobalMemory<'a>,
    pub runtime: Runtime,
    pub lds: Storage,
    /// The global data share, which lasts for the whole launch.
    pub gds: Storage,
    /// The loads to LDS that no wait has yet covered.
    lds_loads: Vec<lds_loads::InFlight>,
    word_names: WordNames,
    pub counts: Counts,
    step_limit: u64,
    /// Whether any wave of the work-group has signalled the barrier that is now open.
    barrier_signalled: bool,
    /// Results wait here until every lane has read its sources.
    results: Vec<vector::LaneResult>,
}

impl<'a> Machine<'a> {
    pub fn new(code: &'a mut Code, image: &'a Image, step_limit: u64) -> Self {
        let (memory, lds) = (GlobalMemory::new(image), Storage::uninitialised(0));
        let gds_bytes = if code.processor.has(Features::GDS) { GDS_BYTES } else { 0 };
        Machine {
            gds: Storage::uninitialised(gds_bytes),
            code,
            image,
            memory,
            runtime: Runtime::default(),
            lds,
            lds_loads: Vec::new(),
            word_names: 1..=u16::MAX,
            counts: Counts::default(),
            step_limit,
            barrier_signalled: false,
            results: Vec::new(),
        }
    }

    /// Gives the next work-group its LDS.
    pub fn allocate_lds(&mut self, size: u32) {
        self.lds = Storage::uninitialised(size as usize);
        self.barrier_signalled = false;
    }

    /// Runs the waves of one work-group to their ends.
    pub fn run_group(
        &mut self,
        waves: &mut [Wave],
        tracer: &mut Option<Tracer>,
    ) -> Result<(), Error> {
        while waves.iter().any(|wave| wave.state != State::Ended) {
            if waves.iter().all(|wave| wave.barrier.signalled || wave.state == State::Ended) {
                self.barrier_signalled = false;
                for wave in waves.iter_mut().filter(|wave| wave.state != State::Ended) {
                    wave.barrier =
                        Barrier { signalled: false, complete: wave.state == State::Running };
                    wave.state = State::Running;
                }
            }
            for wave in waves.iter_mut() {
                for _ in 0..TURN {
                    if wave.state != State::Running {
                        break;
                    }
                    self.step(wave, tracer)?;
                }
                self.runtime.poll(&mut self.memory)?;
            }
        }
        Ok(())
    }

    /// Executes the wave's next instruction.
    pub fn step(&mut self, wave: &mut Wave, tracer: &mut Option<Tracer>) -> Result<(), Error> {
        let prepared = self.code.fetch(self.image, wave.next).map_err(|stop| {
            // A jump to nowhere is the fault of the instruction before.
            if stop.kind == FaultKind::UnknownInstruction {
                wave.current = wave.next as u32;
            }
            self.fault(*stop, wave, None)
        })?;
        let step = &prepared.step;
        wave.current = wave.next as u32;
        wave.next += u64::from(step.size);
        let exec = wave.mask(sgpr::EXEC);
        let first_lane = ones(exec.value).next().filter(|_| step.is_vector());
        self.check_hazards(wave, step).map_err(|stop| self.fault(*stop, wave, first_lane))?;
        let indexed =
            self.indexed(wave, step).map_err(|stop| self.fault(*stop, wave, first_lane))?;
        let prepared = indexed.as_ref().unwrap_or(&prepared);
        self.execute(wave, prepared, exec).map_err(|stop| self.fault(*stop, wave, first_lane))?;
        if let Some(tracer) = tracer {
            tracer(&TraceStep::new(self.code.processor, wave, &prepared.step, exec.value));
        }
        // A wave sleeps while it waits for the host, which spares the rest of its turn.
        if step.instruction.opcode == Opcode::SSleep {
            self.runtime.poll(&mut self.memory)?;
        }
        Ok(())
    }

    fn fault(&self, stop: Stop, wave: &Wave, first_lane: Option<u32>) -> Error {
        let fault = self.code.fault(self.image, stop, wave.current);
        let lane = fault.lane.or(first_lane);
        Error::Fault(Box::new(Fault { group: wave.group, wave: wave.number, lane, ..fault }))
    }

    fn execute(&mut self, wave: &mut Wave, prepared: &Prepared, exec: Bits) -> Outcome {
        let step = &*prepared.step;
        if self.counts.instructions >= self.step_limit {
            let detail = format!("the launch has executed {} instructions", self.step_limit);
            return stop(FaultKind::StepLimit, detail);
        }
        self.counts.instructions += 1;
        self.counts.working += u64::from(step.is_working());
        if let Some(rule) = step.illegal {
            return stop(FaultKind::Illegal, rule);
        }
        check_register_counts(wave, step)?;
        self.check_waits(wave, step)?;
        if step.is_vector() && exec.undefined != 0 && !lanes::ignores_exec(step) {
            in_lane(exec.undefined.trailing_zeros(), self.require(exec, "EXEC"))?;
        }
        let active = exec.value;
        match &prepared.action {
            Action::Scalar(meaning) => scalar::execute(wave, &step.instruction, *meaning),
            Action::Vector(operations) => self.vector(wave, step, operations, active),
            Action::Convert(it) => {
                convert::execute(*it, wave, &step.instruction, active, self.code.processor)
            }
            Action::Memory(access) if access.operation == MemoryOp::LoadToLds => {
                self.load_to_lds(wave, step, *access, active)?
            }
            Action::Memory(access) if let Some(width) = transposes::element_bits(step) => {
                self.load_transposed(wave, step, *access, width, active)?
            }
            Action::Memory(access) => self.access_memory(wave, step, *access, active)?,
            Action::Formatted(it) => self.access_formatted(wave, step, *it, active)?,
            Action::Other if step.class == Class::Matrix => {
                matrix::execute(wave, step, active, self.code.processor)?
            }
            Action::Other if step.instruction.opcode.info().traits.contains(Traits::SWAPS) => {
                transposes::swap_rows(wave, &step.instruction, active)
            }
            Action::Other if step.is_vector() => self.exchange(wave, step, active)?,
            Action::Other => {
                self.control(wave, step)?;
                self.lds_loads.retain(|load| !load.has_arrived(wave));
            }
        }
        Ok(())
    }

    fn check_hazards(&self, wave: &mut Wave, step: &Arc<Step>) -> Outcome {
        let Some(history) = &mut wave.history else { return Ok(()) };
        self.code.check_hazards(self.image, history, wave.allocation, step, wave.current)
    }

    fn check_waits(&self, wave: &Wave, step: &Step) -> Outcome {
        if wave.scoreboard.is_idle() {
            return Ok(());
        }
        // A load may overwrite one that it cannot overtake.
        // gfx12 counts vector loads in order, but may write their results in any.
        let any_order = self.code.processor.has(Features::SPLIT_WAITS) && step.class != Class::Lds;
        let own_queue = self.queues(step, false)[0].filter(|queue| queue.ordered && !any_order);
        let reads = step.reads.iter().map(|&register| (register, "read", None));
        let writes = step.writes.iter().map(|&register| (register, "written", own_queue));
        for (register, used, behind) in reads.chain(writes) {
            if let Some(load) = wave.scoreboard.outstanding(register, behind) {
                let detail = format!(
                    "{} is {used} while `{}` at {:#x} may be outstanding; it needs {}({})",
                    register_name(register),
                    self.code.text(self.image, load.address),
                    load.address,
                    load.counter.name(self.code.processor),
                    load.count,
                );
                return stop(FaultKind::MissingWait, detail);
            }
        }
        Ok(())
    }

    /// The value of something that decides what the machine does next.
    fn require(&self, bits: Bits, what: &str) -> Outcome<u64> {
        bits.get().map_or_else(
            || {
                let cause = self.code.describe(self.image, bits.origin);
                stop(FaultKind::Uninitialised, format!("{what} depends on {cause}"))
            },
            Ok,
        )
    }
}

fn check_register_counts(wave: &mut Wave, step: &Step) -> Outcome {
    let files = [(wave.allocation.vgprs, 'v', "VGPRs"), (wave.allocation.agprs, 'a', "AGPRs")];
    for (needed, (count, letter, name)) in step.vgprs.into_iter().zip(files) {
        if needed > count {
            let detail = format!("it uses {letter}{}, and the wave has {count} {name}", needed - 1);
            return stop(FaultKind::RegisterCount, detail);
        }
    }
    let Some(sgprs) = wave.allocation.sgprs else { return Ok(()) };
    wave.sgprs_used = [0, 1].map(|kind| wave.sgprs_used[kind].max(step.sgprs[kind]));
    match wave.sgprs_used {
        [ordinary, special] if ordinary + special > sgprs => stop(
            FaultKind::RegisterCount,
            format!(
                "the wave uses up to s{} and {special} SGPRs for VCC and the like, and has {sgprs}",
                ordinary - 1
            ),
        ),
        _ => Ok(()),
    }
}

fn not_modelled<T>(what: &str) -> Outcome<T> {
    stop(FaultKind::UnknownInstruction, format!("the simulator does not model {what}"))
}
