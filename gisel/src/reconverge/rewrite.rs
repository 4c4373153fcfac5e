//! Carries out a plan: new terminators, and the masks that say where each lane is heading.
//!
//! Such a mask starts empty, and each edge to its block adds the lanes that take it. It holds a
//! meaningful bit for lanes that are not active, so its phis are marked by being given their bank.

use super::edit::{Constants, append, append_value};
use super::plan::{LoopExits, Plan, Terminator, exited_loop};
use super::repair::{END, Rerouted, SsaRepair};
use crate::analysis::cfg::Structure;
use crate::ir::{Bank, Block, Body, Entity, Flags, Inst, Operand, Reg, SideTable, Type, op};
use crate::ssa::{SsaBuilder, Variable};
use crate::{Loc, Result};

/// The masks that belong to an old block.
#[derive(Clone, Copy, Debug, Default)]
struct Masks {
    /// The lanes that are heading for it.
    arriving: Option<Variable>,
    /// The lanes that have left the loop that it heads, and those that will go round again.
    left: Option<Variable>,
    repeating: Option<Variable>,
}

#[derive(Debug, Default)]
pub(super) struct Rewriter {
    masks: SideTable<Block, Masks>,
    /// The lanes that each block's terminator makes wait.
    waiting: SideTable<Block, Reg>,
    locs: SideTable<Block, Loc>,
}

/// The rewriting of one function.
struct Rewrite<'a> {
    body: &'a mut Body,
    structure: &'a Structure,
    plan: &'a Plan,
    ssa: &'a mut SsaBuilder,
    constants: &'a mut Constants,
    tables: &'a mut Rewriter,
}

/// The terminator that an old block had.
struct OldBranch {
    block: Block,
    inst: Inst,
    /// The condition for each side, once it is known.
    conditions: [Option<Reg>; 2],
}

impl Rewriter {
    /// Leaves the blocks in the plan's layout.
    pub fn run(
        &mut self,
        body: &mut Body,
        structure: &Structure,
        plan: &Plan,
        repair: &mut SsaRepair,
        constants: &mut Constants,
    ) -> Result<()> {
        let cfg = &structure.cfg;
        self.masks.reset(cfg.block_count(), Masks::default());
        self.waiting.reset(body.block_count(), Reg::NONE);
        self.locs.reset(body.block_count(), Loc::UNKNOWN);
        let ssa = &mut repair.ssa;
        let mut rewrite = Rewrite { body, structure, plan, ssa, constants, tables: self };
        cfg.blocks().for_each(|block| rewrite.declare_masks(block));
        let mut loc = Loc::UNKNOWN;
        for &block in &plan.layout {
            loc = rewrite.rewrite_block(block, loc);
        }

        repair.compute_dominators(body);
        for block in cfg.blocks() {
            let (step, masks) = (&plan.steps[block], self.masks[block]);
            let tree = repair.dominators();
            let before = |header| (tree.idom(header).unwrap_or(Block::ENTRY), END);
            // All the edges to a block start below its parent.
            let above_edges = |test| match tree.common(step.parent, test) {
                top if top == step.parent && step.follows_loop => before(top),
                top => (top, 0),
            };
            let starts = [
                masks.arriving.zip(step.tested_in.map(above_edges)),
                masks.left.map(|mask| (mask, before(block))),
                masks.repeating.map(|mask| (mask, (block, 0))),
            ];
            for (mask, (block, position)) in starts.into_iter().flatten() {
                repair.ssa.write(mask, block, position, constants.int(body, Type::I1, 0));
            }
        }
        constants.place(body);
        repair.finish(body, Rerouted::Forwards, |from, to| {
            let side = usize::from(cfg.succs(from)[0] != to);
            plan.steps[from].edge_blocks[side].unwrap_or(from)
        })?;
        body.reorder_blocks(&plan.layout);
        Ok(())
    }
}

impl Rewrite<'_> {
    fn declare_masks(&mut self, block: Block) {
        let (step, loc) = (&self.plan.steps[block], self.body.loc(self.body.terminator(block)));
        let mut mask = |is_needed: bool| {
            is_needed.then(|| {
                let mask = self.ssa.local_variable(Type::I1, loc);
                self.ssa.set_bank(mask, Bank::Mask);
                mask
            })
        };
        self.tables.masks[block] = Masks {
            arriving: mask(step.tested_in.is_some()),
            left: mask(step.leaving.is_some()),
            repeating: mask(step.leaving == Some(LoopExits::AtLatches)),
        };
    }

    /// Gives `block` its planned terminator, and returns that one's source location. A new block
    /// takes `loc`, that of the block before it.
    fn rewrite_block(&mut self, block: Block, mut loc: Loc) -> Loc {
        let step = self.plan.steps[block];
        let resumed = step.resumes.map(|opener| self.tables.waiting[opener]);
        if let Some(opener) = step.resumes {
            loc = self.tables.locs[opener];
            if !matches!(step.terminator, Terminator::Else { .. }) {
                let uses = [self.tables.waiting[opener].into()];
                let inst = self.body.new_inst(op::G_RECONVERGE, Flags::empty(), &[], &uses, loc);
                let position = self.body.phis(block).len();
                self.body.insts_mut(block).insert(position, inst);
            }
        }
        if step.terminator == Terminator::Exit {
            return loc;
        }
        let is_old = block.index() < self.structure.cfg.block_count();
        let old_inst = if is_old { self.body.insts_mut(block).pop() } else { None };
        let mut old = old_inst.map(|inst| OldBranch { block, inst, conditions: [None; 2] });
        if let Some(old) = &mut old {
            loc = self.body.loc(old.inst);
            self.record_edges(old, loc);
        }
        self.tables.locs[block] = loc;

        let plan = self.plan;
        let label = |block: Block| Operand::Block(plan.steps[block].replaced_by.unwrap_or(block));
        let (opcode, condition, targets) = match step.terminator {
            Terminator::Uniform([first, second]) if first != second => {
                (op::G_BRCOND, old.map(|mut old| self.condition(&mut old, 0)), [first, second])
            }
            Terminator::Uniform(targets) => (op::G_BR, None, targets),
            Terminator::If { wanted, taken, join } => {
                let condition = match self.tables.masks[wanted].arriving {
                    Some(mask) => Some(self.read(mask, block)),
                    None => old.map(|mut old| {
                        let side = usize::from(self.structure.cfg.succs(block)[0] != wanted);
                        self.condition(&mut old, side)
                    }),
                };
                (op::G_DIVERGE_IF, condition, [taken, join])
            }
            Terminator::Else { taken, join } => (op::G_DIVERGE_ELSE, resumed, [taken, join]),
            Terminator::Loop { header, exit } => {
                (op::G_DIVERGE_LOOP, self.lanes_done(block, header, loc), [header, exit])
            }
            Terminator::Exit => return loc,
        };
        let [first, second] = targets.map(label);
        let Some(condition) = condition else {
            append(self.body, block, opcode, &[first], loc);
            return loc;
        };
        let uses = [condition.into(), first, second];
        self.tables.waiting[block] = if self.body.dialect.info(opcode).defs.is_empty() {
            append(self.body, block, opcode, &uses, loc);
            condition
        } else {
            append_value(self.body, block, opcode, &uses, loc)
        };
        loc
    }

    /// Adds the lanes on each of an old block's edges to the masks that must know of them.
    fn record_edges(&mut self, old: &mut OldBranch, loc: Loc) {
        let (structure, block) = (self.structure, old.block);
        for (side, &succ) in structure.cfg.succs(block).iter().enumerate() {
            let masks = &self.tables.masks;
            let heading = if succ <= block { masks[succ].repeating } else { masks[succ].arriving };
            let leaving = exited_loop(structure, block, succ)
                .filter(|&header| self.plan.steps[header].leaving == Some(LoopExits::AtExits))
                .and_then(|header| masks[header].left);
            for mask in heading.into_iter().chain(leaving) {
                let (lanes, block) = match self.plan.steps[block].edge_blocks[side] {
                    Some(edge_block) => (self.constants.int(self.body, Type::I1, 1), edge_block),
                    None => (self.condition(old, side), block),
                };
                self.add_lanes(mask, lanes, block, loc);
            }
        }
    }

    fn lanes_done(&mut self, latch: Block, header: Block, loc: Loc) -> Option<Reg> {
        let Masks { left, repeating, .. } = self.tables.masks[header];
        if let Some(repeating) = repeating {
            let repeating = self.read(repeating, latch);
            let leaving = self.invert(repeating, latch, loc);
            self.add_lanes(left?, leaving, latch, loc);
        }
        Some(self.read(left?, latch))
    }

    fn read(&mut self, mask: Variable, block: Block) -> Reg {
        let lanes = self.body.new_reg(Type::I1);
        self.ssa.read(mask, block, END, lanes);
        lanes
    }

    fn add_lanes(&mut self, mask: Variable, lanes: Reg, block: Block, loc: Loc) {
        let uses = [lanes.into(), self.read(mask, block).into()];
        let all = append_value(self.body, block, op::G_DIVERGE_BREAK, &uses, loc);
        self.body.set_bank(all, Bank::Mask);
        self.ssa.write(mask, block, END, all);
    }

    /// The condition that is true in the lanes that take one side of an old branch.
    fn condition(&mut self, old: &mut OldBranch, side: usize) -> Reg {
        if self.structure.cfg.succs(old.block).len() == 1 {
            return self.constants.int(self.body, Type::I1, 1);
        }
        let condition = self.body.uses(old.inst)[0].reg();
        *old.conditions[side].get_or_insert_with(|| match side {
            0 => condition,
            _ => self.invert(condition, old.block, self.body.loc(old.inst)),
        })
    }

    fn invert(&mut self, condition: Reg, block: Block, loc: Loc) -> Reg {
        let body = &mut *self.body;
        if let Some(&[inverse, ones]) = body.defined_by(condition, op::G_XOR)
            && body.constant(ones.reg()) == Some(1)
        {
            return inverse.reg();
        }
        // A comparison from another block is not repeated: its operands would have to live longer.
        let compare = body.def(condition);
        if body.insts(block).contains(&compare)
            && let [predicate, left, right] = *body.uses(compare)
        {
            let inverse = match predicate {
                Operand::IntPredicate(predicate) => Some(predicate.inverse().into()),
                Operand::FloatPredicate(predicate) => Some(predicate.inverse().into()),
                _ => None,
            };
            if let Some(inverse) = inverse {
                let (opcode, loc) = (body.opcode(compare), body.loc(compare));
                return append_value(body, block, opcode, &[inverse, left, right], loc);
            }
        }
        let ones = self.constants.int(body, Type::I1, 1);
        append_value(body, block, op::G_XOR, &[condition.into(), ones.into()], loc)
    }
}
