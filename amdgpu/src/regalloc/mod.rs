//! From selected code to physical registers. `docs/register-allocation.md` describes the steps.

mod assign;
mod budget;
mod check;
mod code;
mod counters;
mod exec;
mod file;
mod flatten;
mod frame;
mod isolate;
mod layout;
mod live_ins;
mod liveness;
mod plan;
mod schedule;
mod set;
mod spill;
#[cfg(test)]
mod tests;

use crate::Target;
use crate::target::abi::{Abi, Input};
use assign::{Assigner, Writer};
use budget::Budget;
use code::{Code, Effects, FILES, File, PerFile, Pressure, VCC, allocatable, pseudo_of};
use frame::Frame;
use gisel::Result;
use gisel::analysis::cfg::{BlockSorter, Cfg};
use gisel::ir::{Block, Body, Entity, Function, Inst, Operand, PhysReg, op};
use gisel::limits::MAX_SELECTED;
use gisel_amdgpu_isa::{Features, Generation, Processor, Pseudo, WaveSize};
use plan::Plan;
use set::RegSet;

/// About how many operands an instruction has that spills or reloads a word.
const SPILL_OPERANDS: usize = 5;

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
    sorter: BlockSorter,
    code: Code,
    counters: counters::Counters,
    exec: exec::ExecLowering,
    flattener: flatten::Flattener,
    liveness: liveness::Liveness,
    isolator: isolate::Isolator,
    scheduler: schedule::Scheduler,
    spiller: spill::Spiller,
    assignment: assign::Memory,
    layout: layout::Layout,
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
        if processor.generation <= Generation::Gfx8 {
            pass_queue_to_traps(body);
        }
        let before = self.checks.then(|| body.clone());

        // Before gfx8 the offset of a scalar load counts words.
        let arguments = abi.place(Input::KernargPtr).map(|place| place.reg);
        let arguments = arguments.filter(|_| processor.generation >= Generation::Gfx8);
        self.code.aligns_vectors = processor.has(Features::ALIGNED_VGPRS);
        self.schedule_in_files(body, processor, &budget, arguments)?;

        let Allocator { cfg, code, flattener, liveness, spiller, .. } = self;
        code.most_words = code.words.len() + body.room(SPILL_OPERANDS).min(MAX_SELECTED);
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
        self.layout.tidy(body, &self.exec, wave, splits);
        body.check_size(loc)?;
        self.count(&mut allocation, &plan, &abi, &budget);
        tracing::debug!(?allocation);
        Ok(allocation)
    }

    fn order_blocks(&mut self, body: &mut Body) {
        self.cfg.compute(body);
        let follows_a_pred = |block| self.cfg.preds(block).first().is_some_and(|&it| it < block);
        if !body.blocks().skip(1).all(follows_a_pred) {
            self.sorter.run(body);
            self.cfg.compute(body);
        }
    }

    /// The sums of MFMAs go in AGPRs where they must. In a unified file they go there only if the
    /// VGPRs do not suffice: all of them if they fit, and else as many as do.
    fn schedule_in_files(
        &mut self,
        body: &mut Body,
        processor: &Processor,
        budget: &Budget,
        arguments: Option<PhysReg>,
    ) -> Result<()> {
        let agprs = budget.allowed[File::Accumulator].len();
        if agprs == 0 || !flatten::has_mfma(body) {
            return self.schedule(body, budget, arguments, 0);
        }
        if self.starves || !processor.has(Features::UNIFIED_VGPRS) {
            return self.schedule(body, budget, arguments, u32::MAX);
        }
        for (quota, file) in [(0, File::Vector), (u32::MAX, File::Accumulator)] {
            self.schedule(body, budget, arguments, quota)?;
            if self.liveness.most[file] < budget.allowed[file].len() {
                return Ok(());
            }
        }
        self.schedule(body, budget, arguments, agprs - plan::AGPR_SLACK)
    }

    /// Leaves the function as annotated code in its final order.
    fn schedule(
        &mut self,
        body: &mut Body,
        budget: &Budget,
        arguments: Option<PhysReg>,
        agpr_quota: u32,
    ) -> Result<()> {
        let Allocator { cfg, code, exec, liveness, .. } = self;
        self.flattener.run(&mut flatten::Walk { body, code, cfg, exec, arguments, agpr_quota })?;
        liveness.find_live_ins(code, cfg);
        self.isolator.phis(code, cfg, liveness);
        liveness.annotate(code, cfg);
        isolate::copy_shared_ties(code, cfg, liveness);
        self.scheduler.run(code, cfg, liveness, budget);
        Ok(())
    }

    fn assign(
        &mut self,
        body: &mut Body,
        budget: &Budget,
        frame: Frame,
        plan: &Plan,
    ) -> Result<()> {
        let least = self.liveness.least;
        let room = budget.room(PerFile::from_fn(|file| least[file] + plan.fixed[file].len()));
        self.assignment.bundles.find(&mut self.code);
        for file in FILES {
            self.assignment.files[file].reset(plan.allowed[file], room[file], plan.has_spilled);
            if file.is_per_lane() && !plan.has_spilled && 2 * least[file] > room[file] {
                self.assignment.reserve_wide(&mut self.code, file);
            }
        }
        let (first_added, reserved) = (Inst::new(body.inst_count()), &plan.reserved);
        let loc = body.loc(body.insts(Block::ENTRY)[0]);
        let mut assigner = Assigner {
            memory: &mut self.assignment,
            code: &mut self.code,
            cfg: &self.cfg,
            budget,
            writer: Writer {
                body,
                list: &mut self.list,
                frame,
                reserved,
                loc,
                first_added,
                recent: Default::default(),
            },
            issues_pairs: frame.processor.has(Features::VOPD)
                && frame.wave == WaveSize::Wave32
                && !plan.has_spilled,
            have_values_moved: plan.has_spilled,
            cursor: Default::default(),
        };
        assigner.run()
    }

    fn count(&self, allocation: &mut Allocation, plan: &Plan, abi: &Abi, budget: &Budget) {
        let mut used = PerFile::from_fn(|file| self.assignment.files[file].used | plan.fixed[file]);
        allocation.uses_vcc = used[File::Scalar].contains(VCC)
            || self.code.names_vcc
            || self.code.ops.iter().any(|op| op.has(Effects::NEEDS_VCC));
        used[File::Scalar] = used[File::Scalar] & RegSet::below(VCC);
        let mut counts = Pressure::from_fn(|file| used[file].end());
        for (file, regs) in abi.registers().filter_map(allocatable) {
            counts[file] = counts[file].max(regs.end.into());
        }
        [allocation.sgprs, allocation.vgprs, allocation.agprs] = counts.0;
        allocation.occupancy = budget.occupancy(counts);
    }
}

/// A trap reads the queue from wherever it is, and the emitter moves it to `s[0:1]`. The values that
/// those hold need no other place, since the handler does not return.
fn pass_queue_to_traps(body: &mut Body) {
    for block in body.blocks() {
        let mut previous = Inst::NONE;
        let mut copies = Vec::new();
        for position in 0..body.insts(block).len() {
            let inst = body.insts(block)[position];
            if pseudo_of(body, inst) == Some(Pseudo::S_TRAP)
                && let &[_, place @ Operand::Phys(_)] = body.uses(inst)
                && position != 0
                && (body.opcode(previous), body.defs(previous)) == (op::COPY, &[place])
            {
                body.uses_mut(inst)[1] = body.uses(previous)[0];
                copies.push(previous);
            }
            previous = inst;
        }
        let mut copies = copies.into_iter().peekable();
        body.insts_mut(block).retain(|inst| copies.next_if_eq(inst).is_none());
    }
}
