//! Uniformity analysis: which values are the same in all the lanes that compute them together.
//!
//! A value is divergent by its own nature, through an operand, because it is a phi where lanes
//! meet that a divergent branch parted, or because it comes out of a loop that lanes leave at
//! different times. Where lanes meet is judged on the layout, which errs towards divergence, needs
//! no search for each branch, and is exact once control flow has been reconverged.

mod pending;
mod timeline;

use crate::analysis::cfg::{Groups, Structure};
use crate::ir::{Block, Body, Function, Inst, Props, Reg, SideTable, op};
use crate::{Error, Result};
use pending::Pending;
use timeline::{Point, Timeline};

/// Why an instruction's results, or the way that it branches, may differ between lanes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reason {
    /// It differs whatever its operands.
    Source,
    /// It loads from memory of which each lane has its own.
    PerLaneMemory,
    Operand,
    /// It is a phi that lanes reach along different edges.
    Join,
    /// It uses a value from a loop that lanes leave at different times.
    LoopExit,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Divergence {
    pub reason: Reason,
    /// The instruction at the start of the chain of causes.
    pub origin: Inst,
}

/// Which terminators count as divergent branches.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Branches {
    /// Any `G_BRCOND` whose condition is divergent.
    #[default]
    Inferred,
    /// Only the `G_DIVERGE_*` terminators. A `G_BRCOND` may be reported divergent, to no effect.
    Explicit,
}

/// A use, outside a loop, of a value from inside it. If lanes leave the loop at different times,
/// this is what LLVM calls temporal divergence.
#[derive(Clone, Copy, Debug)]
pub struct Escape {
    pub value: Reg,
    pub user: Inst,
    defined_at: u32,
    used_at: u32,
}

/// The uniformity of one function.
#[derive(Debug, Default)]
pub struct Uniformity {
    divergence: SideTable<Inst, Option<Divergence>>,
    branches: Branches,
    has_divergent_branch: bool,
    timeline: Timeline,
    blocks: SideTable<Inst, Block>,
    /// For each point where edges join, the complement of the point that dominates them.
    joins: Pending,
    /// The rest is needed only where there are loops.
    users: Groups<Reg, Inst>,
    escapes: Vec<Escape>,
    escape_targets: Pending,
    divergent_escapes: Vec<Escape>,
    is_divergent_loop: SideTable<Block, bool>,
    unpropagated: Vec<Inst>,
}

impl Uniformity {
    /// Needs reducible, contiguous loops. `structure` is not read if there is only one block.
    pub fn compute(
        &mut self,
        function: &Function,
        structure: &Structure,
        branches: Branches,
    ) -> Result<()> {
        let body = &function.body;
        self.divergence.reset(body.inst_count(), None);
        self.branches = branches;
        self.has_divergent_branch = false;
        self.divergent_escapes.clear();
        let has_edges = body.block_count() > 1;
        if has_edges {
            self.index_joins(body, structure)?;
        }
        let has_loops = has_edges && structure.loops.has_loops();
        if has_loops {
            self.index_uses(body, structure);
        }
        for block in body.blocks() {
            for &inst in body.insts(block) {
                if self.divergence[inst].is_none() {
                    self.divergence[inst] = self.judge(function, inst);
                }
            }
            let terminator = body.terminator(block);
            if has_edges && self.divergence(terminator).is_some() {
                self.part_lanes(body, structure, terminator);
            }
        }
        // That sweep has met every cause before its effects, unless a back edge lies between them.
        if has_loops {
            for header in body.blocks().filter(|&block| structure.loops.is_header(block)) {
                for &phi in body.phis(header) {
                    self.judge(function, phi).into_iter().for_each(|it| self.mark(phi, it));
                }
            }
            while let Some(inst) = self.unpropagated.pop() {
                self.propagate(body, structure, inst);
            }
        }
        self.unpropagated.clear();
        Ok(())
    }

    /// `None` if it is uniform, or was made after the analysis.
    #[inline]
    pub fn divergence(&self, inst: Inst) -> Option<Divergence> {
        self.divergence.get(inst).copied().flatten()
    }

    pub fn has_divergent_branch(&self) -> bool {
        self.has_divergent_branch
    }

    /// The uses of values outside a loop that lanes leave at different times.
    pub fn divergent_escapes(&self) -> &[Escape] {
        &self.divergent_escapes
    }

    /// The instructions that use `reg`. Known only in a function that has loops.
    pub fn users(&self, reg: Reg) -> &[Inst] {
        self.users.get(reg)
    }

    fn index_joins(&mut self, body: &Body, structure: &Structure) -> Result<()> {
        self.timeline.compute(structure).map_err(|block| {
            let message = format!("{block} is out of order, or enters a loop from the side");
            Error::invalid(body.loc(body.terminator(block)), message)
        })?;
        self.blocks.reset(body.inst_count(), Block::NONE);
        for block in body.blocks() {
            body.insts(block).iter().for_each(|&inst| self.blocks[inst] = block);
        }
        let Self { timeline, joins, .. } = self;
        joins.fill(timeline.points.iter().map(|&Point { block, is_loop_end, .. }| {
            let preds = structure.cfg.preds(block);
            let (entries, latches) = preds.split_at(preds.partition_point(|&pred| pred < block));
            match if is_loop_end { latches } else { entries } {
                [first, others @ ..] if !others.is_empty() && !body.phis(block).is_empty() => {
                    let common = |a, &b| structure.dominators.common(a, b);
                    !timeline.start[others.iter().fold(*first, common)]
                }
                _ => 0,
            }
        }));
        Ok(())
    }

    fn index_uses(&mut self, body: &Body, Structure { loops, .. }: &Structure) {
        let Self { timeline, blocks, users, escapes, .. } = self;
        escapes.clear();
        let mut add = |value: Reg, user: Inst, used_at: u32| {
            users.add(value, user);
            if let Some(&home) = blocks.get(body.def(value)).filter(|&&home| home != Block::NONE)
                && loops.innermost(home).is_some_and(|header| timeline.end[header] < used_at)
            {
                escapes.push(Escape { value, user, defined_at: timeline.start[home], used_at });
            }
        };
        for block in body.blocks() {
            let (phis, others) = body.insts(block).split_at(body.phis(block).len());
            for &phi in phis {
                for (value, pred) in body.phi_inputs(phi) {
                    add(value, phi, timeline.target(pred, block));
                }
            }
            for &inst in others {
                body.used_regs(inst).for_each(|value| add(value, inst, timeline.start[block]));
            }
        }
        self.users.finish(body.reg_count());
        self.escapes.sort_unstable_by_key(|escape| (escape.defined_at, escape.user, escape.value));
        self.escape_targets.fill(self.escapes.iter().map(|escape| escape.used_at));
        self.is_divergent_loop.reset(body.block_count(), false);
    }

    /// What can be said from the instruction itself and the operands that are judged so far.
    #[inline(always)]
    fn judge(&self, function: &Function, inst: Inst) -> Option<Divergence> {
        let body = &function.body;
        let (opcode, props) = (body.opcode(inst), body.props(inst));
        if props.contains(Props::UNIFORM) {
            return None;
        }
        let own = |reason| Some(Divergence { reason, origin: inst });
        if props.contains(Props::DIVERGENT) {
            return own(Reason::Source);
        }
        if let Some(cause) = body.used_regs(inst).find_map(|reg| self.divergence(body.def(reg))) {
            return Some(Divergence { reason: Reason::Operand, ..cause });
        }
        let is_per_lane = |space| body.dialect.space(space).may_be_per_lane;
        match opcode {
            op::G_ARGUMENT if !function.convention.uniform_arguments => own(Reason::Source),
            op::G_LANE_COPY => own(Reason::LoopExit),
            op::G_CALL
            | op::G_CALL_INDIRECT
            | op::G_DIVERGE_IF
            | op::G_DIVERGE_ELSE
            | op::G_DIVERGE_BREAK
            | op::G_DIVERGE_LOOP
            | op::G_MASK_MERGE => own(Reason::Source),
            _ if props.contains(Props::LOADS) && is_per_lane(body.mem(inst)?.space) => {
                own(Reason::PerLaneMemory)
            }
            _ => None,
        }
    }

    #[inline]
    fn mark(&mut self, inst: Inst, divergence: Divergence) {
        if self.divergence[inst].is_none() {
            self.divergence[inst] = Some(divergence);
            self.unpropagated.push(inst);
        }
    }

    fn mark_user(&mut self, body: &Body, user: Inst, reason: Reason, origin: Inst) {
        if self.divergence[user].is_none() && !body.props(user).contains(Props::UNIFORM) {
            self.mark(user, Divergence { reason, origin });
        }
    }

    fn origin(&self, inst: Inst) -> Inst {
        self.divergence(inst).map_or(inst, |divergence| divergence.origin)
    }

    fn propagate(&mut self, body: &Body, structure: &Structure, inst: Inst) {
        for reg in body.defined_regs(inst) {
            for index in 0..self.users(reg).len() {
                self.mark_user(body, self.users(reg)[index], Reason::Operand, self.origin(inst));
            }
        }
        if body.terminator(self.blocks[inst]) == inst {
            self.part_lanes(body, structure, inst);
        }
    }

    /// Follows a divergent branch to the joins and the loops that it affects.
    fn part_lanes(&mut self, body: &Body, Structure { cfg, loops, .. }: &Structure, branch: Inst) {
        let (block, origin) = (self.blocks[branch], self.origin(branch));
        let is_trusted = self.branches == Branches::Explicit && body.opcode(branch) == op::G_BRCOND;
        if is_trusted || cfg.succs(block).len() < 2 {
            return;
        }
        self.has_divergent_branch = true;
        let (mut point, mut around) = (self.timeline.start[block], loops.innermost(block));
        loop {
            let meeting = self.timeline.points[point as usize].meeting;
            let between = point as usize + 1..self.timeline.points.len().min(meeting as usize + 1);
            while let Some(join) = self.joins.take(between.clone(), !(point + 1)) {
                self.mark_phis(body, self.timeline.points[join], origin);
            }
            // If they have not met by the end of the iteration, that end parts them too.
            let Some(header) = around else { return };
            point = self.timeline.end[header];
            if meeting <= point || std::mem::replace(&mut self.is_divergent_loop[header], true) {
                return;
            }
            self.mark_escapes(body, header, origin);
            around = loops.outer(header);
        }
    }

    fn mark_phis(&mut self, body: &Body, Point { block, is_loop_end, .. }: Point, origin: Inst) {
        // If the lanes that waited here brought no value, the others all came along one edge.
        let waited_without_value = |(value, pred): (Reg, Block)| {
            let branch = body.terminator(pred);
            matches!(body.opcode(branch), op::G_DIVERGE_IF | op::G_DIVERGE_ELSE)
                && body.uses(branch)[2] == block.into()
                && body.defined_by(value, op::G_IMPLICIT_DEF).is_some()
        };
        for &phi in body.phis(block) {
            let mut joined =
                body.phi_inputs(phi).filter(|&(_, pred)| (block <= pred) == is_loop_end);
            let first = joined.next().map(|(value, _)| value);
            if joined.any(|(value, _)| Some(value) != first)
                && !body.phi_inputs(phi).any(waited_without_value)
            {
                self.mark(phi, Divergence { reason: Reason::Join, origin });
            }
        }
    }

    fn mark_escapes(&mut self, body: &Body, header: Block, origin: Inst) {
        let (start, end) = (self.timeline.start[header], self.timeline.end[header]);
        let [first, last] =
            [start, end].map(|at| self.escapes.partition_point(|escape| escape.defined_at < at));
        while let Some(index) = self.escape_targets.take(first..last, end) {
            let escape = self.escapes[index];
            self.divergent_escapes.push(escape);
            self.mark_user(body, escape.user, Reason::LoopExit, origin);
        }
    }
}
