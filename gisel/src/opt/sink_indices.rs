//! Sinks indices and addresses to their users, as LLVM's CodeGenPrepare and MachineSink do.
//!
//! Unoptimised code computes one for each element of a tile, long before the loop or the masked
//! stores after which it is needed. They are made from a few values, so only those need to stay live.

use super::Tuning;
use crate::analysis::Analyses;
use crate::analysis::cfg::{Dominators, Groups};
use crate::analysis::cost::{is_pure, words};
use crate::ir::{Block, Body, Entity, Inst, Operand, Reg, SideTable};

/// A block keeps its work, which may hide a load's latency, unless this part of the registers is freed.
const LEAST_SHARE: u32 = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    Input,
    Result,
    /// A result that another sunk instruction uses.
    Inner,
}

#[derive(Default)]
pub(super) struct IndexSinker {
    /// For each block, its nearest dominator that is in no loop.
    outside: SideTable<Block, Block>,
    /// A block that dominates the uses of each value that the walk has seen.
    users: SideTable<Reg, Block>,
    /// The instructions of the block in hand that can go, last first, each with its place and target.
    movable: Vec<(usize, Block)>,
    /// What each value was to the sunk instructions of the last block that met it.
    roles: SideTable<Reg, (Block, Role)>,
    moved: Groups<Block, Inst>,
}

impl IndexSinker {
    pub fn run(&mut self, body: &mut Body, analyses: &mut Analyses, tuning: &dyn Tuning) -> bool {
        let least = tuning.registers() / LEAST_SHARE;
        let is_long = |body: &Body, block: Block| {
            block.index() + 1 < body.block_count() && body.insts(block).len() > least as usize
        };
        let Some(first) = body.blocks().find(|&block| is_long(body, block)) else { return false };
        let loops = analyses.loops(body);
        self.outside.clear();
        for block in body.blocks() {
            let is_in_loop = loops.around(block).next().is_some();
            self.outside.push(if is_in_loop { Block::NONE } else { block });
        }
        let dominators = analyses.dominators(body).1;
        self.users.reset(body.reg_count(), Block::NONE);
        self.roles.clear();
        for block in body.blocks() {
            if self.outside[block] == Block::NONE {
                self.outside[block] = dominators.idom(block).map_or(block, |it| self.outside[it]);
            }
            for (value, from) in body.phis(block).iter().flat_map(|&phi| body.phi_inputs(phi)) {
                self.note_use(dominators, value, from);
            }
        }
        for block in body.blocks().skip(first.index()).rev() {
            let may_give = self.outside[block] == block && is_long(body, block);
            self.find_movable(body, dominators, block, may_give);
            if self.movable.len() * 2 >= least as usize && self.freed(body, block) >= least {
                tracing::debug!(%block, count = self.movable.len(), "sank indices");
                let insts = body.insts_mut(block);
                for &(position, target) in &self.movable {
                    self.moved.add(target, std::mem::replace(&mut insts[position], Inst::NONE));
                }
                insts.retain(|&inst| inst != Inst::NONE);
                continue;
            }
            for index in 0..self.movable.len() {
                let inst = body.insts(block)[self.movable[index].0];
                body.used_regs(inst).for_each(|reg| self.note_use(dominators, reg, block));
            }
        }
        self.moved.finish(body.block_count());
        for block in body.blocks().filter(|&block| !self.moved.get(block).is_empty()) {
            let phis = body.phis(block).len();
            body.insts_mut(block).splice(phis..phis, self.moved.get(block).iter().rev().copied());
        }
        self.moved.value_count() > 0
    }

    #[inline]
    fn note_use(&mut self, dominators: &Dominators, value: Reg, block: Block) {
        let known = self.users[value];
        let is_first = known == Block::NONE || known == block;
        self.users[value] = if is_first { block } else { dominators.common(block, known) };
    }

    fn find_movable(&mut self, body: &Body, dominators: &Dominators, block: Block, may_give: bool) {
        self.movable.clear();
        let insts = body.insts(block).iter().enumerate();
        for (position, &inst) in insts.skip(body.phis(block).len()).rev() {
            let mut home = block;
            if may_give
                && let [Operand::Reg(result)] = *body.defs(inst)
                && let Some(&target) = self.outside.get(self.users[result])
                && target > block
                && is_index(body, inst, result)
            {
                self.movable.push((position, target));
                home = target;
            }
            body.used_regs(inst).for_each(|reg| self.note_use(dominators, reg, home));
        }
    }

    /// At least this many fewer registers are live at the end of the block if all that can go does.
    fn freed(&mut self, body: &Body, block: Block) -> u32 {
        self.roles.grow(body.reg_count(), (Block::NONE, Role::Input));
        let (mut gained, mut lost) = (0, 0);
        for &(position, _) in self.movable.iter().rev() {
            let inst = body.insts(block)[position];
            for reg in body.used_regs(inst).filter(|&reg| body.constant(reg).is_none()) {
                let role = match self.roles[reg] {
                    (met, _) if met != block => Role::Input,
                    (_, Role::Result) => Role::Inner,
                    _ => continue,
                };
                self.roles[reg] = (block, role);
                lost += words(body, reg);
            }
            self.roles[body.result(inst)] = (block, Role::Result);
            gained += words(body, body.result(inst));
        }
        gained.saturating_sub(lost)
    }
}

fn is_index(body: &Body, inst: Inst, result: Reg) -> bool {
    let is_number = |reg| !body.ty(reg).is_vector() && !body.ty(reg).is_float();
    // Constants and inputs belong to the entry block.
    is_number(result)
        && is_pure(body, inst)
        && body.used_regs(inst).next().is_some()
        && body.used_regs(inst).all(is_number)
}
