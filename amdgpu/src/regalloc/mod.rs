//! The register allocator: from selected code in SSA form to physical registers.
//!
//! Each pass is a method of [`Allocator`], and they are listed in the order that they run. From
//! [`Allocator::flatten`] until [`Allocator::assign`], the function is held as [`Code`], in which every
//! value is one register wide. `docs/contributor/register-allocation.md` describes the whole.

mod assign;
mod budget;
mod check;
mod code;
mod flatten;
mod liveness;
mod named;
mod remat;
mod saves;
mod schedule;
mod spill;
#[cfg(test)]
mod tests;
mod usage;

pub use usage::{Allocation, RegisterLimit};

use crate::Target;
use crate::machine::MachinePasses;
use crate::machine::frame::Frame;
use crate::machine::prologue::Saves;
use crate::target::abi::{Abi, Input};
use crate::target::function_info::FunctionInfo;
use budget::Budget;
use code::{Code, Effects, File, Listing, PerFile, Pressure, RegSet, VCC, allocatable};
use gisel::ir::{Block, Body, Function, PhysReg};
use gisel::limits::MAX_SELECTED;
use gisel::{Error, Loc, Module, Result};
use gisel_amdgpu_isa::Features;
use liveness::isolate::{Isolator, copy_live_tied_sources};
use named::NamedRegisters;
use spill::{AGPR_SLACK, Plan};

/// About how many operands an instruction has that spills or reloads a word.
const SPILL_OPERANDS: usize = 5;
/// The AGPR quota that puts every accumulator in AGPRs.
const ALL_ACCUMULATORS: u32 = u32::MAX;

/// The memory of the allocator's passes, and the function that is on its way through them.
#[derive(Default)]
pub struct Allocator {
    /// Set by [`Allocator::flatten`].
    constraints: Option<Box<Constraints>>,
    /// How many words of accumulators go in AGPRs.
    agpr_quota: u32,
    /// Set by [`Allocator::schedule`]: the registers that the order of the code counts on.
    scheduled_for: Pressure,
    /// Set by [`Allocator::spill`].
    plan: Option<Box<Plan>>,
    /// The function before allocation, if it is to be checked.
    original: Option<Box<Body>>,
    code: Code,
    flattener: flatten::Flattener,
    liveness: liveness::Liveness,
    isolator: Isolator,
    scheduler: schedule::Scheduler,
    spiller: spill::Spiller,
    assignment: assign::Assignment,
    /// Set by [`Allocator::assign`].
    saves: Saves,
}

/// What the processor, the ABI and the caller allow one function.
struct Constraints {
    abi: Abi,
    budget: Budget,
    limit: Pressure,
    frame: Frame,
    named: NamedRegisters,
    /// The pointer from which a kernel's arguments can be rematerialised.
    kernarg_pointer: Option<PhysReg>,
    /// Whether the accumulators of MFMAs may be in either VGPRs or AGPRs.
    has_choice_of_file: bool,
}

/// What an earlier pass should have left.
fn needed<T>(result: &Option<Box<T>>) -> Result<&T> {
    let cause = "the register allocator's passes ran out of order";
    result.as_deref().ok_or_else(|| Error::internal(Loc::UNKNOWN, cause))
}

impl Allocator {
    /// Needs the machine passes up to [`MachinePasses::fold_trap_operands`]. Leaves [`Code`], with a
    /// value for each word of each register, and without the copies and sequences that only rename.
    ///
    /// With `verify`, it keeps a copy of the function for [`Allocator::check`].
    pub fn flatten(
        &mut self,
        machine: &MachinePasses,
        target: &Target,
        function: &mut Function,
        limit: RegisterLimit,
        verify: bool,
    ) -> Result<()> {
        self.original = verify.then(|| Box::new(function.body.clone()));
        let (processor, limit) = (target.processor, limit.for_function(function));
        let abi = Abi::new(function, processor, target.wave);
        let named = NamedRegisters::of(&function.body, processor);
        let budget = Budget::new(target, function).for_assembly(function, &named)?;
        let is_intact = |&reg: &PhysReg| {
            allocatable(reg)
                .is_none_or(|(file, it)| named.written[file] & RegSet::range(it) == RegSet::EMPTY)
        };
        let frame = machine.frame(target, function);
        // A call overwrites the pointer.
        let kernarg_pointer = (abi.place(Input::KernargPtr).map(|place| place.reg))
            .filter(|_| processor.has(Features::SMEM_BYTE_OFFSET) && !frame.has_calls)
            .filter(is_intact);
        let has_accumulators =
            budget.allowed[File::Accumulator] != RegSet::EMPTY && flatten::has_mfma(&function.body);
        let must_use_agprs = has_accumulators && !processor.has(Features::UNIFIED_VGPRS);
        let has_choice_of_file =
            has_accumulators && !must_use_agprs && limit[File::Accumulator] != 0;
        let constraints =
            Constraints { abi, budget, limit, frame, named, kernarg_pointer, has_choice_of_file };
        (self.constraints, self.plan) = (Some(Box::new(constraints)), None);
        self.code.aligns_vectors = processor.has(Features::ALIGNED_VGPRS);
        // No MFMA fits in a quota of one word, and the operands of assembly need none.
        self.agpr_quota = if must_use_agprs { ALL_ACCUMULATORS } else { named.has_agprs.into() };
        self.flatten_body(machine, &mut function.body)
    }

    fn flatten_body(&mut self, machine: &MachinePasses, body: &mut Body) -> Result<()> {
        let (cfg, exec, code) = (&machine.cfg, &machine.exec, &mut self.code);
        let &Constraints { ref budget, ref frame, kernarg_pointer, .. } =
            needed(&self.constraints)?;
        self.flattener.run(&mut flatten::Walk {
            body,
            code,
            cfg,
            exec,
            frame,
            kernarg_pointer,
            agpr_quota: self.agpr_quota,
            processor: frame.processor,
            allowed: &budget.allowed,
        })
    }

    /// Needs flattened code. Leaves it annotated with live-ins, kills and pressure, and with a copy
    /// of each value that a phi or a tied result would overwrite while it is live.
    pub fn find_liveness(&mut self, machine: &MachinePasses) {
        let (code, liveness, cfg) = (&mut self.code, &mut self.liveness, &machine.cfg);
        liveness.find_live_ins(code, cfg);
        self.isolator.phis(code, cfg, liveness);
        liveness.annotate(code, cfg);
        copy_live_tied_sources(code, cfg, liveness);
    }

    /// Needs annotated code, and leaves it annotated and in its final order.
    ///
    /// Only a schedule shows whether the accumulators of MFMAs fit in the VGPRs of a unified file. If
    /// they do not, it flattens the function again with them in AGPRs: all, or else as many as fit.
    /// If the VGPRs or the SGPRs still do not suffice, it does so again after rematerialising what
    /// it can.
    pub fn schedule(&mut self, machine: &MachinePasses, function: &mut Function) -> Result<()> {
        let &Constraints { budget, limit, has_choice_of_file, kernarg_pointer, .. } =
            needed(&self.constraints)?;
        let body = &mut function.body;
        self.schedule_once(machine, body)?;
        let registers = PerFile::from_fn(|file| budget.allowed[file].len().min(limit[file]));
        if has_choice_of_file {
            let as_many_as_fit =
                budget.allowed[File::Accumulator].len().saturating_sub(AGPR_SLACK).max(1);
            for (file, quota) in
                [(File::Vector, ALL_ACCUMULATORS), (File::Accumulator, as_many_as_fit)]
            {
                let pressure = self.liveness.max_pressure[file];
                if pressure < registers[file] {
                    break;
                }
                tracing::debug!(
                    ?file,
                    pressure,
                    quota,
                    "out of registers: accumulators go to AGPRs"
                );
                self.agpr_quota = quota;
                self.start_again(machine, body)?;
            }
        }
        // A quarter of the VGPRs are then left for the scheduler.
        let vgprs = registers[File::Vector];
        if self.liveness.min_pressure[File::Vector] > vgprs
            && remat::sink_into_readers(body, &self.code, vgprs, vgprs - vgprs / 4)
        {
            self.original.iter_mut().for_each(|original| **original = body.clone());
            self.start_again(machine, body)?;
        }
        // A third of the SGPRs are left for the pointers, and for the loads while they are read.
        let (sgprs, graph) = (registers[File::Scalar], (&self.code, &machine.cfg));
        if self.liveness.min_pressure[File::Scalar] > sgprs
            && remat::repeat_loads(body, graph, kernarg_pointer, sgprs - sgprs / 3)
        {
            self.start_again(machine, body)?;
        }
        Ok(())
    }

    fn start_again(&mut self, machine: &MachinePasses, body: &mut Body) -> Result<()> {
        self.flatten_body(machine, body)?;
        self.find_liveness(machine);
        self.schedule_once(machine, body)
    }

    fn schedule_once(&mut self, machine: &MachinePasses, body: &Body) -> Result<()> {
        let &Constraints { ref budget, limit, frame, .. } = needed(&self.constraints)?;
        let (code, cfg, liveness) = (&mut self.code, &machine.cfg, &mut self.liveness);
        let model = schedule::Model::new(frame.processor, frame.wave, body);
        let unit = schedule::Unit { code, cfg, liveness, budget, limit };
        self.scheduled_for = self.scheduler.run(unit, &model);
        Ok(())
    }

    /// Needs annotated code. Leaves it annotated, with the spills, reloads and rematerialisations
    /// that bring its pressure within the budget.
    pub fn spill(&mut self, machine: &MachinePasses, function: &Function) -> Result<()> {
        let Constraints { budget, limit, frame, named, kernarg_pointer, .. } =
            needed(&self.constraints)?;
        let (code, liveness, spiller) = (&mut self.code, &mut self.liveness, &mut self.spiller);
        code.max_words = code.words.len() + function.body.room(SPILL_OPERANDS).min(MAX_SELECTED);
        let plan = Plan::new(budget, *limit, *frame, (&self.flattener, named), function.loc);
        let plan = self.plan.insert(Box::new(plan));
        plan.fit(code, &machine.cfg, liveness, spiller, *kernarg_pointer)
    }

    /// Needs spilled code. Leaves the function with physical registers only, and with its prologue,
    /// copies and spill code. The blocks that split edges come last: see [`Allocator::split_edges`].
    pub fn assign(
        &mut self,
        machine: &MachinePasses,
        function: &mut Function,
    ) -> Result<Allocation> {
        let Constraints { abi, budget, frame, .. } = needed(&self.constraints)?;
        let has_dynamic_stack =
            frame.moves_stack_pointer && FunctionInfo::of(function).has_dynamic_stack;
        let (plan, body) = (needed(&self.plan)?, &mut function.body);
        let (code, assignment) = (&mut self.code, &mut self.assignment);
        let mut allocation = Allocation { has_dynamic_stack, ..plan.allocation };
        assignment.list.clear();
        if frame.is_kernel && (allocation.scratch_bytes != 0 || frame.moves_stack_pointer) {
            abi.check_private_memory(function.loc)?;
            allocation.uses_flat_scratch =
                frame.prologue(body, abi, function.loc, &mut assignment.list);
        }
        assignment.assign(
            (body, code, &machine.cfg),
            (budget, *frame, plan),
            (self.liveness.min_pressure, self.scheduled_for),
        )?;

        let mut used = PerFile::from_fn(|file| assignment.used(file) | plan.fixed[file]);
        self.saves = Saves { offset: allocation.scratch_bytes, ..Saves::default() };
        if !frame.is_kernel {
            self.saves.whole_wave.extend(
                machine
                    .whole_wave
                    .vgprs
                    .clone()
                    .filter(|&it| self.flattener.named[File::Vector].contains(it)),
            );
            saves::find(
                &mut self.saves,
                &mut used,
                (budget, *frame, plan),
                &self.flattener,
                function.loc,
            )?;
            allocation.scratch_bytes = frame.check_size(self.saves.end().into(), function.loc)?;
        }
        if frame.moves_stack_pointer {
            used[File::Scalar] = used[File::Scalar] | RegSet::range(budget::POINTERS);
        }
        allocation.uses_vcc = used[File::Scalar].contains(VCC)
            || !self.saves.whole_wave.is_empty()
            || code.has_untracked_vcc
            || code.ops.iter().any(|op| op.has(Effects::NEEDS_VCC));
        used[File::Scalar] = used[File::Scalar] & RegSet::below(VCC);
        let mut counts = Pressure::from_fn(|file| used[file].end());
        for (file, regs) in abi.registers().filter_map(allocatable) {
            counts[file] = counts[file].max(regs.end.into());
        }
        [allocation.sgprs, allocation.vgprs, allocation.agprs] = counts.0;
        allocation.occupancy = budget.occupancy(counts);
        tracing::debug!(?allocation, "assigned registers");
        Ok(allocation)
    }

    /// Proves that [`Allocator::assign`] kept the meaning of the function. It does nothing unless
    /// [`Allocator::flatten`] was asked to verify.
    pub fn check(&mut self, machine: &MachinePasses, function: &Function) -> Result<()> {
        let Some(before) = &self.original.take() else { return Ok(()) };
        let &Constraints { frame, kernarg_pointer, .. } = needed(&self.constraints)?;
        let (after, exec, splits) = (&function.body, &machine.exec, self.split_edges());
        check::Checker { before, after, exec, frame, kernarg_pointer, splits }.run()
    }

    /// The registers that the function's prologue must save.
    pub fn saves(&self) -> &Saves {
        &self.saves
    }

    /// For each edge that [`Allocator::assign`] split, the block that it leaves and the new block.
    pub fn split_edges(&self) -> &[(Block, Block)] {
        &self.assignment.splits
    }

    /// The text of the [`Code`] that the passes from `flatten` to `spill` leave for `function`.
    pub fn print(&self, machine: &MachinePasses, module: &Module, function: &Function) -> String {
        Listing { code: &self.code, cfg: &machine.cfg, module, body: &function.body }.to_string()
    }
}
