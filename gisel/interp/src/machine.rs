//! A loaded module, and the order in which the lanes of a group run.

use crate::access::WORD;
use crate::calls::Call;
use crate::frame::{Frame, Layout};
use crate::lane::{Lane, State};
use crate::operation::Rules;
use crate::{
    Byte, Cause, Cooperation, Fault, Host, Memory, Operation, Region, Scalar, Strictness, Value,
};
use gisel::ir::{Initializer, Symbol, op};
use gisel::{FuncId, GlobalId, Module, Stage, Type};
use slotmap::SecondaryMap;
use std::cell::OnceCell;
use std::rc::Rc;

/// Bytes of global variables and live stack slots.
pub(crate) const MAX_MEMORY: u64 = 256 << 20;

/// A lane before or after a run.
#[derive(Clone, Default)]
pub struct LaneState {
    /// Its arguments, or its results.
    pub values: Rc<[Value]>,
    pub stack: Memory,
}

/// A verified module with its memory. After a fault, only the memory is of use.
pub struct Machine<'m> {
    /// What all lanes share.
    pub memory: Memory,
    /// Instructions executed so far, counted in each lane. Phis do not count.
    pub steps: u64,
    pub step_limit: u64,
    pub strictness: Strictness,
    /// Gets a line for each instruction that a lane executes.
    pub trace: Option<&'m mut dyn FnMut(&str)>,
    pub(crate) module: &'m Module,
    pub(crate) layouts: SecondaryMap<FuncId, OnceCell<Rc<Layout>>>,
    globals: SecondaryMap<GlobalId, u64>,
    pub(crate) function_addresses: SecondaryMap<FuncId, u64>,
    pub(crate) results: Vec<Scalar>,
    pub(crate) spare_registers: Vec<Vec<Scalar>>,
    /// Register elements and bytes of memory in use, for the limits.
    pub(crate) elements: usize,
    pub(crate) reserved: u64,
}

impl<'m> Machine<'m> {
    pub const DEFAULT_STEP_LIMIT: u64 = 500_000_000;

    /// Loads the module's global variables. It may be at [`Stage::Input`] if it calls no intrinsics.
    pub fn new(module: &'m Module, host: &dyn Host) -> Result<Machine<'m>, Fault> {
        if module.stage > Stage::BanksSelected {
            let cause = "selected code cannot be interpreted";
            return Err(Cause::Unsupported(cause.into()).into());
        }
        let mut machine = Machine {
            memory: Memory::default(),
            steps: 0,
            step_limit: Self::DEFAULT_STEP_LIMIT,
            strictness: Strictness::default(),
            trace: None,
            module,
            layouts: module.functions.keys().map(|id| (id, OnceCell::new())).collect(),
            globals: SecondaryMap::new(),
            function_addresses: crate::calls::addresses(module),
            results: Vec::new(),
            spare_registers: Vec::new(),
            elements: 0,
            reserved: 0,
        };
        for &id in module.global_ids() {
            machine.load_global(host, id)?;
        }
        for &id in module.global_ids() {
            machine.relocate(host, id)?;
        }
        Ok(machine)
    }

    fn load_global(&mut self, host: &dyn Host, id: GlobalId) -> Result<(), Cause> {
        let global = &self.module.globals[id];
        if let Some(address) = host.place(id) {
            self.globals.insert(id, address);
            return Ok(());
        }
        let (bytes, rest) = match &global.initializer {
            Initializer::External => return Ok(()),
            Initializer::Undefined => (&[][..], Byte::UNDEFINED),
            Initializer::Zero => (&[][..], Byte::default()),
            Initializer::Data { bytes, .. } => (&bytes[..], Byte::default()),
        };
        self.reserve(global.bytes)?;
        let mut region = Region::new(format!("the global {:?}", global.name), bytes);
        region.bytes.resize(global.bytes as usize, rest);
        region.is_constant = global.is_constant;
        let bits = self.module.dialect.space(global.space).pointer_bits;
        let pointer = Type::pointer(host.resolve(global.space, 0).0, bits);
        let may_swap_words = self.rules().is_legalized && !global.is_constant;
        let align = if may_swap_words { global.align.max(WORD) } else { global.align };
        self.globals.insert(id, self.memory.allocate(pointer, align, region));
        Ok(())
    }

    fn relocate(&mut self, host: &dyn Host, id: GlobalId) -> Result<(), Cause> {
        let global = &self.module.globals[id];
        let Initializer::Data { relocations, .. } = &global.initializer else { return Ok(()) };
        for relocation in relocations {
            let from = self.module.space_of(relocation.target);
            let start = match relocation.target {
                Symbol::Variable(id) => self.global(id)?,
                Symbol::Function(id) => self.function_addresses[id],
            };
            let target = start.wrapping_add_signed(relocation.addend);
            let to = if relocation.ty.is_pointer() { relocation.ty.space() } else { from };
            let bytes = Value::new(relocation.ty, host.cast(from, to, target)?).to_bytes();
            let place = host.resolve(global.space, self.global(id)? + relocation.offset);
            let (region, offset) = self.memory.find(place, bytes.len() as u64)?;
            region.bytes[offset..][..bytes.len()].copy_from_slice(&bytes);
        }
        Ok(())
    }

    /// The address of a global variable.
    pub fn global(&self, id: GlobalId) -> Result<u64, Cause> {
        let name = &self.module.globals[id].name;
        let missing = || Cause::Unsupported(format!("the global {name:?} is defined elsewhere"));
        self.globals.get(id).copied().ok_or_else(missing)
    }

    /// Runs a function in one lane, and gives its results.
    pub fn call(
        &mut self,
        host: &dyn Host,
        function: FuncId,
        arguments: &[Value],
    ) -> Result<Vec<Value>, Fault> {
        Ok(self.run_group(host, function, arguments, 1)?.pop().unwrap_or_default())
    }

    /// Runs a function in each lane of one group, and gives each lane's results.
    ///
    /// Lanes take turns in order. One runs until it ends, waits for others, or has read memory in an
    /// atomic or volatile way.
    pub fn run_group(
        &mut self,
        host: &dyn Host,
        function: FuncId,
        arguments: &[Value],
        lanes: usize,
    ) -> Result<Vec<Vec<Value>>, Fault> {
        let start = LaneState { values: arguments.into(), stack: Memory::default() };
        let ended = self.run_lanes(host, function, vec![start; lanes])?;
        Ok(ended.into_iter().map(|lane| lane.values.to_vec()).collect())
    }

    /// The same, where each lane starts with arguments and private memory of its own.
    pub fn run_lanes(
        &mut self,
        host: &dyn Host,
        function: FuncId,
        starts: Vec<LaneState>,
    ) -> Result<Vec<LaneState>, Fault> {
        let new_lane = |(number, LaneState { values, stack })| {
            (values, Lane { number, state: State::Unstarted, frames: Vec::new(), stack })
        };
        let (arguments, mut lanes): (Vec<_>, Vec<_>) =
            starts.into_iter().enumerate().map(new_lane).unzip();
        while !lanes.iter().all(|lane| matches!(lane.state, State::Ended(_))) {
            for wave in lanes.chunks_mut(host.wave_size()) {
                for lane in wave.iter_mut() {
                    if lane.state == State::Unstarted {
                        let arguments = arguments[lane.number].clone();
                        self.enter(host, lane, Call { function, arguments, has_frame: false })?;
                        lane.state = State::Running;
                    }
                    if lane.state == State::Running {
                        self.advance(host, lane)?;
                    }
                }
                if wave.iter().all(|lane| lane.state != State::Running) {
                    self.cooperate(host, wave)?;
                }
            }
            self.release_barrier(host, &mut lanes);
        }
        let end = |Lane { state, stack, .. }| {
            let values = if let State::Ended(values) = state { values } else { Vec::new() };
            LaneState { values: values.into(), stack }
        };
        Ok(lanes.into_iter().map(end).collect())
    }

    /// Executes a cross-lane operation for those lanes of a wave that are furthest behind.
    fn cooperate(&mut self, host: &dyn Host, wave: &mut [Lane<'m>]) -> Result<(), Fault> {
        let mut waiting = Vec::new();
        for lane in wave.iter_mut().filter(|lane| lane.state == State::Waiting(Cooperation::Wave)) {
            let mut progress = Vec::new();
            lane.frames.iter().for_each(|frame| frame.progress(&mut progress));
            waiting.push((progress, lane));
        }
        let Some(least) = waiting.iter().map(|entry| &entry.0).min().cloned() else {
            return Ok(());
        };
        waiting.retain(|entry| entry.0 == least);
        let operations: Vec<Operation> = waiting
            .iter()
            .filter_map(|(_, lane)| Some(self.operation(host, lane.frames.last()?, lane.number)))
            .collect();
        let mut all_results = Vec::new();
        for operation in &operations {
            let mut results = Vec::new();
            let located = |cause| Fault { cause, site: Some(Box::new(operation.site())) };
            self.leave_to_host(operation, &operations, &mut results).map_err(located)?;
            self.record(operation, &mut results);
            all_results.push(results);
        }
        waiting.into_iter().zip(all_results).for_each(|((_, lane), results)| lane.resume(results));
        Ok(())
    }

    pub(crate) fn leave_to_host(
        &mut self,
        operation: &Operation,
        wave: &[Operation],
        results: &mut Vec<Scalar>,
    ) -> Result<(), Cause> {
        match operation.mem() {
            Some(_) => operation.host.access(operation, wave, &mut self.memory, results),
            None => operation.host.execute(operation, wave, results),
        }
    }

    fn release_barrier(&mut self, host: &dyn Host, lanes: &mut [Lane<'m>]) {
        let arrived = |lane: &Lane| {
            matches!(lane.state, State::Waiting(Cooperation::Group) | State::Ended(_))
        };
        if lanes.iter().all(arrived) {
            for lane in lanes {
                if let Some(frame) = lane.frames.last() {
                    self.record(&self.operation(host, frame, lane.number), &mut []);
                    lane.resume(Vec::new());
                }
            }
        }
    }

    pub(crate) fn rules(&self) -> Rules {
        Rules {
            is_legalized: self.module.stage >= Stage::Legalized,
            cautious: self.strictness == Strictness::Cautious,
            tolerant: self.strictness == Strictness::Tolerant,
        }
    }

    pub(crate) fn operation<'a>(
        &self,
        host: &'a dyn Host,
        frame: &'a Frame<'m>,
        lane: usize,
    ) -> Operation<'a> {
        Operation { frame, host, rules: self.rules(), inst: frame.inst(), lane }
    }

    /// Gives poison the meaning that it has at this stage, and traces the instruction.
    #[inline]
    pub(crate) fn record(&mut self, operation: &Operation, results: &mut [Scalar]) {
        for result in results.iter_mut().filter(|result| result.poison) {
            if operation.rules.is_legalized {
                result.poison = false;
            } else {
                *result = Scalar::poison(result.width);
            }
        }
        if let Some(trace) = &mut self.trace {
            let shown =
                if operation.opcode() == op::G_STORE { operation.value(0) } else { results };
            let values: String = shown.iter().map(|element| format!(" {element}")).collect();
            let separator = if shown.is_empty() { "" } else { " ;" };
            trace(&format!("lane {}: {}{separator}{values}", operation.lane, operation.text()));
        }
    }
}

impl Lane<'_> {
    fn resume(&mut self, results: Vec<Scalar>) {
        if let Some(frame) = self.frames.last_mut() {
            frame.complete(&mut results.into_iter());
            self.state = State::Running;
        }
    }
}
