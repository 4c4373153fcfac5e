//! Moves the loads of a tile from fast memory down to its users, past branches that write nothing.
//!
//! A masked load is such a branch. The allocator orders only within a block, so all that is loaded
//! before one would stay in registers until after it.

use super::Tuning;
use crate::analysis::alias::may_clobber;
use crate::analysis::cfg::Groups;
use crate::analysis::cost::is_pure;
use crate::ir::{Block, Body, Entity, Inst, Operand, Reg, SideTable, op};

/// Fewer bytes than this, loaded in one block, are better fetched early.
const TILE_BYTES: u32 = 128;
/// Narrower loads stay beside their neighbours, to be merged.
const WIDE_BYTES: u32 = 16;

#[derive(Default)]
pub(super) struct LoadSinker {
    preds: SideTable<Block, u32>,
    /// For a block that ends in a branch round code that writes nothing, the last join to whose start
    /// such branches lead without a write.
    reach: SideTable<Block, Block>,
    /// For each block, the branch that may skip it, or itself.
    heads: SideTable<Block, Block>,
    is_tile: SideTable<Reg, bool>,
    first_users: SideTable<Reg, Block>,
    moved: Groups<Block, Inst>,
}

impl LoadSinker {
    pub(super) fn run(&mut self, body: &mut Body, tuning: &dyn Tuning) -> bool {
        let is_branching = |&block: &Block| body.opcode(body.terminator(block)) == op::G_BRCOND;
        if !body.blocks().filter(is_branching).any(|block| loads_tile(body, block, tuning)) {
            return false;
        }
        let _span = tracing::debug_span!("postpone").entered();
        self.find_reach(body);
        self.find_tiles(body, tuning);
        self.first_users.reset(body.reg_count(), Block::NONE);
        for block in body.blocks() {
            let inputs = body.phis(block).iter().flat_map(|&phi| body.phi_inputs(phi));
            inputs.for_each(|(value, from)| self.note_use(value, from));
        }
        body.blocks().rev().for_each(|block| self.take_from(body, block));
        self.moved.finish(body.block_count());
        for block in body.blocks() {
            let phis = body.phis(block).len();
            body.insts_mut(block).splice(phis..phis, self.moved.get(block).iter().rev().copied());
        }
        self.moved.value_count() > 0
    }

    fn find_reach(&mut self, body: &Body) {
        self.preds.reset(body.block_count(), 0);
        self.reach.reset(body.block_count(), Block::NONE);
        self.heads.clear();
        for block in body.blocks() {
            self.heads.push(block);
            body.successors(block).for_each(|to| self.preds[to] += 1);
        }
        let is_quiet = |block| !body.insts(block).iter().any(|&inst| may_clobber(body, inst));
        for block in body.blocks().rev() {
            let &[_, Operand::Block(yes), Operand::Block(no)] = body.uses(body.terminator(block))
            else {
                continue;
            };
            let (side, join) = (yes.min(no), yes.max(no));
            // With nothing else between them in the layout, a block's number tells how far down it is.
            if (side.index(), join.index()) == (block.index() + 1, block.index() + 2)
                && (self.preds[side], self.preds[join]) == (1, 2)
                && body.successors(side).eq([join])
                && is_quiet(side)
            {
                self.heads[side] = block;
                let goes_on = self.reach[join] != Block::NONE && is_quiet(join);
                self.reach[block] = if goes_on { self.reach[join] } else { join };
            }
        }
    }

    /// Marks what is loaded for a tile, and what only rearranges that.
    fn find_tiles(&mut self, body: &Body, tuning: &dyn Tuning) {
        self.is_tile.reset(body.reg_count(), false);
        for block in body.blocks().filter(|&block| self.reach[block] != Block::NONE) {
            let has_tile = loads_tile(body, block, tuning);
            for &inst in body.insts(block) {
                let is_part = match body.opcode(inst) {
                    op::G_LOAD => has_tile && tile_bytes(body, inst, tuning) != 0,
                    op::G_BITCAST
                    | op::G_BUILD_VECTOR
                    | op::G_EXTRACT_VECTOR_ELT
                    | op::G_INSERT_VECTOR_ELT
                    | op::G_SHUFFLE_VECTOR => body.used_regs(inst).any(|reg| self.is_tile[reg]),
                    _ => false,
                };
                body.defined_regs(inst).for_each(|reg| self.is_tile[reg] = is_part);
            }
        }
    }

    fn note_use(&mut self, value: Reg, block: Block) {
        self.first_users[value] = self.first_users[value].min(self.heads[block]);
    }

    fn take_from(&mut self, body: &mut Body, block: Block) {
        let mut is_written_later = false;
        for position in (body.phis(block).len()..body.insts(block).len()).rev() {
            let (inst, mut home) = (body.insts(block)[position], block);
            if let [Operand::Reg(result)] = *body.defs(inst)
                && self.is_tile[result]
                && (is_pure(body, inst) || !is_written_later)
            {
                home = self.first_users[result].min(self.reach[block]);
            }
            is_written_later |= may_clobber(body, inst);
            body.used_regs(inst).for_each(|reg| self.note_use(reg, home));
            if home != block {
                self.moved.add(home, inst);
                body.insts_mut(block)[position] = Inst::NONE;
            }
        }
        body.insts_mut(block).retain(|&inst| inst != Inst::NONE);
    }
}

fn tile_bytes(body: &Body, inst: Inst, tuning: &dyn Tuning) -> u32 {
    let mem = (body.opcode(inst) == op::G_LOAD).then(|| body.mem(inst)).flatten();
    let mem = mem.filter(|it| it.ty.bytes() >= WIDE_BYTES && it.is_simple());
    mem.filter(|it| tuning.is_fast(it.space)).map_or(0, |it| it.ty.bytes())
}

fn loads_tile(body: &Body, block: Block, tuning: &dyn Tuning) -> bool {
    let bytes = body.insts(block).iter().map(|&inst| u64::from(tile_bytes(body, inst, tuning)));
    bytes.sum::<u64>() >= TILE_BYTES.into()
}
