//! Moves what only one side of a branch needs to that side, where a whole wave may skip it.

use crate::analysis::alias::may_clobber;
use crate::analysis::cost::{is_pure, words};
use crate::ir::{Block, Body, Inst, Operand, Reg, SideTable, op};

/// How many more registers may be live across the branch afterwards.
const MAX_MORE_WORDS: u32 = 4;

/// Where a value is used, apart from the block that defines it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Users {
    None,
    Only(Block),
    Several,
}

impl Users {
    fn add(&mut self, block: Block) {
        let is_only = *self == Users::None || *self == Users::Only(block);
        *self = if is_only { Users::Only(block) } else { Users::Several };
    }
}

#[derive(Default)]
pub(super) struct Sinker {
    preds: SideTable<Block, u32>,
    users: SideTable<Reg, Users>,
    /// The instructions of the block in hand that can go, last first, each with its place and target.
    movable: Vec<(usize, Block)>,
    /// The last side whose instructions were seen to define or use each value.
    counted: SideTable<Reg, Block>,
    moved: Vec<Inst>,
}

impl Sinker {
    pub(super) fn run(&mut self, body: &mut Body) -> bool {
        if body.block_count() < 3 {
            return false;
        }
        let _span = tracing::debug_span!("sink").entered();
        self.preds.reset(body.block_count(), 0);
        self.users.reset(body.reg_count(), Users::None);
        self.counted.reset(body.reg_count(), Block::NONE);
        for block in body.blocks() {
            body.successors(block).for_each(|to| self.preds[to] += 1);
            for &phi in body.phis(block) {
                body.phi_inputs(phi).for_each(|(value, from)| self.users[value].add(from));
            }
        }
        let mut changed = false;
        // Backwards, all uses of a value are met before it.
        for block in body.blocks().rev() {
            let sides = match *body.uses(body.terminator(block)) {
                [_, Operand::Block(yes), Operand::Block(no)] => [yes, no],
                _ => [Block::NONE; 2],
            };
            let sides = sides.map(|side| Some(side).filter(|&it| self.preds.get(it) == Some(&1)));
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
        let has_sides = sides != [None; 2];
        let mut is_written_later = !has_sides;
        for (position, &inst) in
            body.insts(block).iter().enumerate().skip(body.phis(block).len()).rev()
        {
            let mut home = block;
            if has_sides
                && let [Operand::Reg(result)] = *body.defs(inst)
                && let Users::Only(side) = self.users[result]
                && sides.contains(&Some(side))
                && can_move(body, inst, is_written_later)
            {
                self.movable.push((position, side));
                home = side;
            }
            is_written_later = is_written_later || may_clobber(body, inst);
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
                inputs +=
                    if is_new && body.constant(reg).is_none() { words(body.ty(reg)) } else { 0 };
            }
            self.counted[body.result(inst)] = side;
        }
        if inputs > words(body.ty(body.result(last))) + MAX_MORE_WORDS {
            for &inst in &self.moved {
                body.used_regs(inst).for_each(|reg| self.users[reg].add(block));
            }
            return false;
        }
        positions.for_each(|position| body.insts_mut(block)[position] = Inst::NONE);
        let phis = body.phis(side).len();
        body.insts_mut(side).splice(phis..phis, self.moved.iter().copied());
        true
    }
}

fn can_move(body: &Body, inst: Inst, is_written_later: bool) -> bool {
    match body.opcode(inst) {
        op::G_LOAD => !is_written_later && !body.has_effects(inst),
        // Constants and inputs belong to the entry block.
        _ => is_pure(body, inst) && body.used_regs(inst).next().is_some(),
    }
}
