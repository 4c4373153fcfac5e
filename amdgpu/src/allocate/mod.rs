//! From selected code to physical registers. `docs/register-allocation.md` describes the steps.

mod assign;
mod budget;
mod check;
mod code;
mod counters;
mod demand;
mod edges;
mod exec;
mod flatten;
mod frame;
mod liveness;
mod place;
mod plan;
mod schedule;
mod set;
mod spill;
#[cfg(test)]
mod tests;
mod write;

use crate::Target;
use crate::abi::{Abi, Input};
use assign::Assigner;
use budget::Budget;
use code::{Code, FILES, File, PerFile, Pressure, VCC, allocatable};
use frame::Frame;
use gisel::Result;
use gisel::cfg::Cfg;
use gisel::ir::{Block, Body, Entity, Function, Inst, PhysReg};
use gisel_amdgpu_isa::{Features, Generation};
use plan::Plan;
use set::RegSet;
use write::Writer;

/// What a function needs of the machine.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Allocation {
    /// The numbered SGPRs, without VCC, FLAT_SCRATCH and XNACK_MASK.
    pub sgprs: u32,
    pub vgprs: u32,
    pub agprs: u32,
    pub uses_vcc: bool,
    pub uses_flat_scratch: bool,
    /// The private memory of each lane.
    pub scratch_bytes: u32,
    /// How many instructions store a register of each kind to a spill slot.
    pub sgpr_spills: u32,
    pub vgpr_spills: u32,
    /// How many waves its registers and local memory allow on a SIMD.
    pub occupancy: u32,
    /// SGPRs that hold nothing, in a function so long that a branch may need them.
    pub long_branch_pair: Option<PhysReg>,
}

/// The register allocator.
///
/// It needs a selected function. It leaves the same body with physical registers only, real branches
/// in their final order, and the code that sets up scratch and spills to it.
#[derive(Default)]
pub struct Allocator {
    /// Whether a separate checker proves each allocation right.
    pub checks: bool,
    /// Whether the budget is as low as the instructions allow, so that nearly everything spills.
    pub starves: bool,
    cfg: Cfg,
    code: Code,
    counters: counters::Counters,
    exec: exec::ExecLowering,
    flattener: flatten::Flattener,
    liveness: liveness::Liveness,
    scheduler: schedule::Scheduler,
    spiller: spill::Spiller,
    assignment: assign::Memory,
    list: Vec<Inst>,
}

impl Allocator {
    pub fn run(&mut self, target: &Target, function: &mut Function) -> Result<Allocation> {
        let _span = tracing::debug_span!("allocate").entered();
        let (processor, wave, loc) = (target.processor, target.wave, function.loc);
        let abi = Abi::new(function, processor, wave);
        let budget = Budget::new(processor, wave, function);
        let frame = Frame::new(processor, wave, function)?;
        let body = &mut function.body;
        self.order_blocks(body);
        self.counters.sink_steps(body, &self.cfg);
        self.exec.lower(body, wave)?;
        let before = self.checks.then(|| body.clone());

        // Before gfx8 the offset of a scalar load counts words.
        let arguments = abi.place(Input::KernargPtr).map(|place| place.reg);
        let arguments = arguments.filter(|_| processor.generation >= Generation::Gfx8);
        let Allocator { cfg, code, exec, flattener, liveness, scheduler, spiller, .. } = self;
        code.clear();
        code.aligns_vectors = processor.has(Features::ALIGNED_VGPRS);
        flattener.run(&mut flatten::Walk { body, code, cfg, exec, arguments })?;
        liveness.find_live_ins(code, cfg);
        liveness.annotate(code, cfg);
        if liveness.crowded_out.is_empty() && scheduler.run(code, body, cfg, &budget) {
            liveness.annotate(code, cfg);
        }

        let mut plan = Plan::new(&budget, frame, flattener, loc);
        plan.fit(code, cfg, liveness, spiller, arguments, self.starves)?;
        let mut allocation = plan.allocation;
        self.list.clear();
        if frame.is_kernel && allocation.scratch_bytes != 0 {
            allocation.uses_flat_scratch = frame.set_up(body, &abi, loc, &mut self.list);
        }
        self.assign(body, &budget, frame, &plan)?;
        let splits = &self.assignment.splits;
        if let Some(before) = &before {
            check::Checker { before, after: body, exec: &self.exec, frame, arguments, splits }
                .run()?;
        }
        self.exec.tidy(body, wave, splits);
        body.check_size(loc)?;
        self.count(&mut allocation, &plan, &abi, &budget);
        tracing::debug!(?allocation);
        Ok(allocation)
    }

    fn order_blocks(&mut self, body: &mut Body) {
        self.cfg.compute(body);
        let follows_a_pred = |block| self.cfg.preds(block).first().is_some_and(|&it| it < block);
        if !body.blocks().skip(1).all(follows_a_pred) {
            self.exec.sort(body);
            self.cfg.compute(body);
        }
    }

    fn assign(
        &mut self,
        body: &mut Body,
        budget: &Budget,
        frame: Frame,
        plan: &Plan,
    ) -> Result<()> {
        let least = self.liveness.least;
        let room = budget.room(PerFile(FILES.map(|file| least[file] + plan.fixed[file].len())));
        for file in FILES {
            let registers = &mut self.assignment.files[file];
            registers.allowed = plan.allowed[file];
            registers.open = plan.allowed[file] & RegSet::below(room[file] as u16);
            (registers.taken, registers.used) = (RegSet::EMPTY, RegSet::EMPTY);
            registers.claims.fill(Default::default());
        }
        let (first_added, reserved) = (Inst::new(body.inst_count()), &plan.reserved);
        let loc = body.loc(body.insts(Block::ENTRY)[0]);
        let mut assigner = Assigner {
            memory: &mut self.assignment,
            code: &mut self.code,
            cfg: &self.cfg,
            budget,
            writer: Writer { body, list: &mut self.list, frame, reserved, loc, first_added },
            vcc_users: &mut self.liveness.vcc_users,
            now: 0,
        };
        assigner.run()
    }

    fn count(&self, allocation: &mut Allocation, plan: &Plan, abi: &Abi, budget: &Budget) {
        let used = PerFile(FILES.map(|file| self.assignment.files[file].used | plan.fixed[file]));
        allocation.uses_vcc = used[File::Scalar].contains(VCC)
            || self.code.names_vcc
            || self.code.ops.iter().any(|op| op.needs_vcc);
        let numbered = [used[File::Scalar] & RegSet::below(VCC), used[File::Vector]];
        let mut counts: Pressure = PerFile(numbered.map(RegSet::end));
        for (file, regs) in abi.registers().filter_map(allocatable) {
            counts[file] = counts[file].max(regs.end.into());
        }
        [allocation.sgprs, allocation.vgprs] = counts.0;
        allocation.occupancy = budget.occupancy(counts);
    }
}
