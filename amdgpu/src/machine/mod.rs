//! The passes on selected code that are not register allocation.
//!
//! Each pass is a method of [`MachinePasses`], and they are listed in the order that they run. All but
//! the last two, and [`free_vgprs`], come before [`crate::regalloc`], on code that is still in SSA form.

mod assembly;
pub mod frame;
pub mod free_vgprs;
mod induction;
pub mod instructions;
mod layout;
pub mod lower_exec;
pub mod nesting;
mod pack;
mod preload;
pub mod prologue;
mod stack_coloring;
mod traps;
mod whole_wave;

use crate::Target;
use frame::Frame;
use gisel::Result;
use gisel::analysis::cfg::{BlockSorter, Cfg};
use gisel::ir::{Block, Function};
use gisel_amdgpu_isa::Features;
use lower_exec::ExecLowering;
pub use pack::has_packed_floats;

/// The memory of the machine passes, and what they have found out about the current function.
#[derive(Default)]
pub struct MachinePasses {
    /// Valid from [`MachinePasses::sort_blocks`] until registers are assigned.
    pub cfg: Cfg,
    /// Knows which instructions turn lanes off and on, from [`MachinePasses::lower_exec`] on.
    pub exec: ExecLowering,
    /// Knows the registers of whole-wave mode, from [`MachinePasses::reserve_whole_wave`] on.
    pub whole_wave: whole_wave::WholeWave,
    /// The size of the stack objects, from [`MachinePasses::lay_out_frame`] on.
    object_bytes: u32,
    sorter: BlockSorter,
    packer: pack::Packer,
    induction: induction::StepSinker,
    layout: layout::Layout,
}

impl MachinePasses {
    /// Needs a selected function. Leaves no copy to or from a register that inline assembly names.
    pub fn fold_assembly_operands(&mut self, function: &mut Function) {
        if function.body.may_have_inline_asm() {
            assembly::fold_named_copies(&mut function.body);
        }
    }

    /// Needs a selected function. Leaves a kernel's leading `inreg` arguments in user SGPRs.
    pub fn preload_arguments(&mut self, target: &Target, function: &mut Function) -> Result<()> {
        preload::run(target, function)
    }

    /// Needs a selected function. Gives each stack object an offset, and leaves no operand that
    /// names one.
    pub fn lay_out_frame(&mut self, target: &Target, function: &mut Function) -> Result<()> {
        self.object_bytes = frame::lay_out(target, function)?;
        Ok(())
    }

    /// The frame that [`MachinePasses::lay_out_frame`] gave `function`.
    pub fn frame(&self, target: &Target, function: &Function) -> Frame {
        Frame::new(target, function, self.object_bytes)
    }

    /// Needs a selected function. Leaves each block after its first predecessor, as the allocator's
    /// single walk needs, and computes the CFG.
    pub fn sort_blocks(&mut self, function: &mut Function) {
        let body = &mut function.body;
        self.cfg.compute(body);
        let follows_a_pred = |block| self.cfg.preds(block).first().is_some_and(|&it| it < block);
        if !body.blocks().skip(1).all(follows_a_pred) {
            tracing::debug!("sorted the blocks again");
            self.sorter.run(body);
            self.cfg.compute(body);
        }
    }

    /// Needs sorted blocks. Leaves packed instructions in place of pairs of `f32` operations.
    pub fn pack_floats(&mut self, target: &Target, function: &mut Function) -> Result<()> {
        self.packer.run(&mut function.body, target.processor)
    }

    /// Needs sorted blocks. Leaves the step of each simple induction variable at the end of its loop.
    pub fn sink_induction_steps(&mut self, function: &mut Function) {
        self.induction.run(&mut function.body, &self.cfg);
    }

    /// Needs sorted blocks. Leaves physical VGPRs for the values that the whole wave computes.
    pub fn reserve_whole_wave(&mut self, target: &Target, function: &mut Function) -> Result<()> {
        self.whole_wave.assign_registers(target, function)
    }

    /// Needs sorted blocks. Leaves writes of EXEC and real branches in place of the `SI_IF` family.
    pub fn lower_exec(&mut self, target: &Target, function: &mut Function) -> Result<()> {
        self.exec.lower(&mut function.body, target.wave)
    }

    /// Needs a selected function. Leaves no copy to the registers that a trap handler reads.
    pub fn fold_trap_operands(&mut self, target: &Target, function: &mut Function) {
        if !target.processor.has(Features::DOORBELL_ID) {
            traps::fold_queue_copies(&mut function.body);
        }
    }

    /// Needs physical registers. Leaves all lanes on for the instructions of whole-wave mode.
    pub fn switch_whole_wave(&mut self, target: &Target, function: &mut Function) {
        self.whole_wave.switch_exec(&mut function.body, target.wave);
    }

    /// Needs physical registers. Leaves the code that saves and restores `saves`, and that moves the
    /// stack pointer.
    pub fn insert_prologue(
        &self,
        target: &Target,
        function: &mut Function,
        saves: &prologue::Saves,
    ) -> Result<()> {
        let frame = self.frame(target, function);
        prologue::insert(&mut function.body, frame, saves)
    }

    /// Needs physical registers, and the allocator's list of `split_edges`. Leaves the blocks in
    /// their final order, without the empty ones and the branches that are not worth taking.
    pub fn lay_out_blocks(
        &mut self,
        target: &Target,
        function: &mut Function,
        split_edges: &[(Block, Block)],
    ) -> Result<()> {
        self.layout.run(&mut function.body, &self.exec, target.wave, split_edges);
        function.body.check_size(function.loc)
    }
}
