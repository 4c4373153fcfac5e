//! Code sinking: moves what only one side of a branch needs to that side, where a whole wave may skip it.

use crate::analysis::alias::may_clobber;
use crate::analysis::cfg::Cfg;
use crate::analysis::cost::{is_pure, words};
use crate::ir::{Block, Body, Entity, Inst, Operand, Reg, SideTable, op};

/// How many more registers may be live across the branch afterwards.
const MAX_MORE_WORDS: u32 = 4;

/// Where a value is used, apart from the block that defines it.
#[derive(Clone, Copy)]
enum Users {
    None,
    Only(Block),
    Several,
}

impl Users {
    #[inline]
    fn add(&mut self, block: Block) {
        match *self {
            Users::None => *self = Users::Only(block),
            Users::Only(other) if other != block => *self = Users::Several,
            _ => {}
        }
    }
}

#[derive(Default)]
pub(super) struct Sinker {
    users: SideTable<Reg, Users>,
    /// The instructions of the block in hand that can go, last first, each with its place and target.
    movable: Vec<(usize, Block)>,
    /// The last side whose instructions were seen to define or use each value.
    counted: SideTable<Reg, Block>,
    moved: Vec<Inst>,
}

impl Sinker {
    pub(super) fn run(&mut self, body: &mut Body, cfg: &Cfg) -> bool {
        let Some(first) = body.blocks().find(|&block| sides(cfg, block) != [None; 2]) else {
            return false;
        };
        self.users.reset(body.reg_count(), Users::None);
        self.counted.reset(body.reg_count(), Block::NONE);
        for block in body.blocks() {
            for &phi in body.phis(block) {
                body.phi_inputs(phi).for_each(|(value, from)| self.users[value].add(from));
            }
        }
        let mut changed = false;
        // Backwards, all uses of a value are met before it.
        for block in body.blocks().skip(first.index()).rev() {
            let sides = sides(cfg, block);
            if sides == [None; 2] {
                for &inst in &body.insts(block)[body.phis(block).len()..] {
                    body.used_regs(inst).for_each(|reg| self.users[reg].add(block));
                }
                continue;
            }
            self.find_movable(body, block, sides);
            for side in sides.into_iter().flatten() {
                changed |= self.move_if_cheap(body, block, side);
            }
            if !self.movable.is_empty() {
                body.insts_mut(block).retain(|&inst| inst != Inst::NONE);
            }
        }
        changed
    }

    fn find_movable(&mut self, body: &Body, block: Block, sides: [Option<Block>; 2]) {
        self.movable.clear();
        let mut is_clobbered = false;
        for (position, &inst) in
            body.insts(block).iter().enumerate().skip(body.phis(block).len()).rev()
        {
            let mut home = block;
            if let [Operand::Reg(result)] = *body.defs(inst)
                && let Users::Only(side) = self.users[result]
                && sides.contains(&Some(side))
                && can_move(body, inst, is_clobbered)
            {
                self.movable.push((position, side));
                home = side;
            }
            is_clobbered = is_clobbered || may_clobber(body, inst);
            body.used_regs(inst).for_each(|reg| self.users[reg].add(home));
        }
    }

    fn move_if_cheap(&mut self, body: &mut Body, block: Block, side: Block) -> bool {
        let positions = self.movable.iter().rev().filter(|it| it.1 == side).map(|it| it.0);
        self.moved.clear();
        self.moved.extend(positions.clone().map(|position| body.insts(block)[position]));
        let Some(&last) = self.moved.last() else { return false };
        let mut inputs = 0;
        for &inst in &self.moved {
            for reg in body.used_regs(inst) {
                let is_new = std::mem::replace(&mut self.counted[reg], side) != side;
                inputs += if is_new && body.constant(reg).is_none() { words(body, reg) } else { 0 };
            }
            self.counted[body.result(inst)] = side;
        }
        if inputs > words(body, body.result(last)) + MAX_MORE_WORDS {
            tracing::debug!(%side, inputs, "not sunk: too many registers");
            for &inst in &self.moved {
                body.used_regs(inst).for_each(|reg| self.users[reg].add(block));
            }
            return false;
        }
        tracing::debug!(%side, count = self.moved.len(), "sank");
        positions.for_each(|position| body.insts_mut(block)[position] = Inst::NONE);
        let phis = body.phis(side).len();
        body.insts_mut(side).splice(phis..phis, self.moved.iter().copied());
        true
    }
}

/// The targets of a block's branch that nothing else leads to.
fn sides(cfg: &Cfg, block: Block) -> [Option<Block>; 2] {
    match *cfg.succs(block) {
        [yes, no] => [yes, no].map(|side| (cfg.preds(side).len() == 1).then_some(side)),
        _ => [None; 2],
    }
}

fn can_move(body: &Body, inst: Inst, is_clobbered: bool) -> bool {
    match body.opcode(inst) {
        op::G_LOAD => !is_clobbered && !body.has_effects(inst),
        // Constants and inputs belong to the entry block.
        _ => is_pure(body, inst) && body.used_regs(inst).next().is_some(),
    }
}
