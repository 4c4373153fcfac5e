//! Sinks the loads of a tile from low-latency memory to its users, past masked loads.
//!
//! A masked load is a triangle: a branch, one block that it may skip, and their join. The scheduler
//! orders only within a block, so all that is loaded before one would stay in registers until after it.

use super::Tuning;
use crate::analysis::alias::may_clobber;
use crate::analysis::cfg::{Cfg, Groups};
use crate::analysis::cost::is_pure;
use crate::ir::{Block, Body, Entity, Inst, Reg, SideTable, op};

/// Fewer bytes than this, loaded in one block, are better fetched early.
const TILE_BYTES: u32 = 128;
/// Narrower loads stay beside their neighbours, to be merged.
const WIDE_BYTES: u32 = 16;

#[derive(Default)]
pub(super) struct LoadSinker {
    /// The furthest block to which each block's loads can sink. They may pass a triangle only when
    /// it has no store.
    limits: SideTable<Block, Block>,
    /// For each part of a tile, the first block that needs it, as far as the walk has seen.
    first_users: SideTable<Reg, Option<Block>>,
    /// The blocks that define such parts.
    sources: Vec<Block>,
    moved: Groups<Block, Inst>,
}

impl LoadSinker {
    pub fn run(&mut self, body: &mut Body, cfg: &Cfg, tuning: &dyn Tuning) -> bool {
        let has_tile = |&block: &Block| cfg.is_triangle(block) && loads_tile(body, block, tuning);
        let Some(first) = body.blocks().find(has_tile) else { return false };
        let blocks = || cfg.blocks().skip(first.index());
        self.find_limits(body, cfg, first);
        self.first_users.reset(body.reg_count(), None);
        self.sources.clear();
        blocks().for_each(|block| self.find_tiles(body, block, tuning));
        // A loop's header may come before the first tile.
        for block in body.blocks() {
            for &phi in body.phis(block) {
                body.phi_inputs(phi).for_each(|(value, from)| self.note_use(value, from));
            }
        }
        for block in blocks().rev() {
            if self.sources.pop_if(|source| *source == block).is_some() {
                self.sink_from(body, block);
                continue;
            }
            for &inst in &body.insts(block)[body.phis(block).len()..] {
                body.used_regs(inst).for_each(|reg| self.note_use(reg, block));
            }
        }
        self.moved.finish(body.block_count());
        for block in blocks().filter(|&block| !self.moved.get(block).is_empty()) {
            let phis = body.phis(block).len();
            body.insts_mut(block).splice(phis..phis, self.moved.get(block).iter().rev().copied());
        }
        self.moved.value_count() > 0
    }

    fn find_limits(&mut self, body: &Body, cfg: &Cfg, first: Block) {
        self.limits.reset(body.block_count(), Block::NONE);
        let has_no_store = |block| !body.insts(block).iter().any(|&inst| may_clobber(body, inst));
        for block in body.blocks().skip(first.index()).rev().filter(|&it| cfg.is_triangle(it)) {
            let [side, join] = [1, 2].map(|step| Block::new(block.index() + step));
            if has_no_store(side) {
                let goes_on = self.limits[join] != Block::NONE && has_no_store(join);
                self.limits[block] = if goes_on { self.limits[join] } else { join };
            }
        }
    }

    /// Marks what is loaded for a tile, and what only rearranges that.
    fn find_tiles(&mut self, body: &Body, block: Block, tuning: &dyn Tuning) {
        if self.limits[block] == Block::NONE {
            return;
        }
        let (has_tile, mut has_parts) = (loads_tile(body, block, tuning), false);
        for &inst in body.insts(block) {
            let is_part = match body.opcode(inst) {
                op::G_LOAD => has_tile && tile_bytes(body, inst, tuning) != 0,
                op::G_BITCAST
                | op::G_BUILD_VECTOR
                | op::G_EXTRACT_VECTOR_ELT
                | op::G_INSERT_VECTOR_ELT
                | op::G_SHUFFLE_VECTOR => {
                    body.used_regs(inst).any(|reg| self.first_users[reg].is_some())
                }
                _ => false,
            };
            if is_part {
                self.first_users[body.result(inst)] = Some(Block::NONE);
                has_parts = true;
            }
        }
        self.sources.extend(has_parts.then_some(block));
    }

    #[inline]
    fn note_use(&mut self, value: Reg, block: Block) {
        if let Some(first) = &mut self.first_users[value] {
            // The side of a triangle may be skipped, so nothing sinks into it.
            let before = Block::new(block.index().saturating_sub(1));
            *first = if self.limits[before] == Block::NONE { block } else { before }.min(*first);
        }
    }

    fn sink_from(&mut self, body: &mut Body, block: Block) {
        let (phis, mut list) = (body.phis(block).len(), std::mem::take(body.insts_mut(block)));
        let mut is_clobbered = false;
        for slot in list[phis..].iter_mut().rev() {
            let (inst, mut home) = (*slot, block);
            if let Some(user) = body.defined_regs(inst).next().and_then(|it| self.first_users[it])
                && (!is_clobbered || is_pure(body, inst))
            {
                home = user.min(self.limits[block]);
            }
            is_clobbered = is_clobbered || may_clobber(body, inst);
            body.used_regs(inst).for_each(|reg| self.note_use(reg, home));
            if home != block {
                tracing::trace!(%inst, to = %home, "sank part of a tile");
                self.moved.add(home, inst);
                *slot = Inst::NONE;
            }
        }
        list.retain(|&inst| inst != Inst::NONE);
        *body.insts_mut(block) = list;
    }
}

#[inline]
fn tile_bytes(body: &Body, inst: Inst, tuning: &dyn Tuning) -> u32 {
    let mem = if body.opcode(inst) == op::G_LOAD { body.mem(inst) } else { None };
    let mem = mem.filter(|it| it.ty.bytes() >= WIDE_BYTES && it.is_simple());
    mem.filter(|it| tuning.has_low_latency(it.space)).map_or(0, |it| it.ty.bytes())
}

fn loads_tile(body: &Body, block: Block, tuning: &dyn Tuning) -> bool {
    let mut bytes = 0;
    body.insts(block).iter().any(|&inst| {
        bytes += tile_bytes(body, inst, tuning);
        bytes >= TILE_BYTES
    })
}
