//! Moves the step of an induction variable, such as `i + 1`, to the end of its loop.
//!
//! A front end often computes the next value first and goes on reading the old one. The two then
//! interfere, so they need a register each and a copy in every iteration.

use super::instructions::{pseudo_of, scc_is_live_before};
use crate::target::registers::class_info;
use gisel::analysis::cfg::Cfg;
use gisel::ir::{Bank, Block, Body, Inst, Operand, Reg, SideTable};
use gisel_amdgpu_isa::Pseudo;

/// Additions that have one result, and whose SCC nothing reads.
const STEPS: [Pseudo; 3] = [Pseudo::S_ADD_I32, Pseudo::V_ADD_U32_e64, Pseudo::V_LSHL_ADD_U64_e64];

#[derive(Default)]
pub struct StepSinker {
    reads: SideTable<Reg, u32>,
    /// The latch that each step moves to.
    latches: SideTable<Inst, Block>,
    steps: Vec<(Block, Inst)>,
}

fn bank_of(body: &Body, reg: Reg) -> Option<Bank> {
    body.class(reg).map(|class| class_info(class).bank)
}

impl StepSinker {
    pub fn run(&mut self, body: &mut Body, cfg: &Cfg) {
        self.steps.clear();
        for header in body.blocks().filter(|&it| cfg.preds(it).last() >= Some(&it)) {
            for &phi in body.phis(header) {
                let counter = body.defs(phi)[0];
                for (next, latch) in body.phi_inputs(phi).filter(|input| input.1 >= header) {
                    let step = body.def(next);
                    // An SGPR that lives longer costs less than a copy of a VGPR.
                    let is_cheap = |reg| bank_of(body, reg) != bank_of(body, body.result(phi));
                    let is_counter_or_constant = |it: &Operand| {
                        *it == counter
                            || matches!(it, Operand::Imm(_))
                            || it.as_reg().is_some_and(is_cheap)
                    };
                    if pseudo_of(body, step).is_some_and(|pseudo| STEPS.contains(&pseudo))
                        && body.uses(step).iter().all(is_counter_or_constant)
                    {
                        self.steps.push((latch, step));
                    }
                }
            }
        }
        if self.steps.is_empty() {
            return;
        }
        self.reads.reset(body.reg_count(), 0);
        self.latches.reset(body.inst_count(), Block::NONE);
        for &inst in body.blocks().flat_map(|block| body.insts(block)) {
            body.used_regs(inst).for_each(|reg| self.reads[reg] += 1);
        }
        self.steps.retain(|&(_, step)| self.reads[body.result(step)] == 1);
        self.steps.iter().for_each(|&(latch, step)| self.latches[step] = latch);
        for block in body.blocks() {
            // In hand-written code, the instruction after a step may read its SCC.
            let insts = body.insts(block);
            let mut is_scc_live = false;
            for &inst in insts.iter().rev() {
                if is_scc_live {
                    self.latches[inst] = Block::NONE;
                }
                is_scc_live = scc_is_live_before(body, inst, is_scc_live);
            }
            body.retain(block, |_, inst| self.latches[inst] == Block::NONE);
        }
        self.steps.retain(|&(_, step)| self.latches[step] != Block::NONE);
        self.steps.sort_unstable();
        for steps in self.steps.chunk_by(|a, b| a.0 == b.0) {
            let latch = steps[0].0;
            tracing::debug!(%latch, steps = steps.len(), "sank induction steps");
            let insts = body.insts(latch);
            let first_terminator = insts.len() - body.terminators(latch).len();
            let (mut end, mut is_scc_live) = (insts.len(), false);
            while end > first_terminator || is_scc_live && end > body.phis(latch).len() {
                end -= 1;
                is_scc_live = scc_is_live_before(body, insts[end], is_scc_live);
            }
            body.insts_mut(latch).splice(end..end, steps.iter().map(|step| step.1));
        }
    }
}
