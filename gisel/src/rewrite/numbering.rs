//! Value numbering: finds the instruction that already computes an operation.
//!
//! Two equal operations have the same newest operand. Most values are that to just one instruction,
//! which is noted beside them, so only the others are hashed.

use super::Op;
use super::hoist::Hoister;
use crate::analysis::Analyses;
use crate::analysis::cfg::Dominators;
use crate::ir::{Block, Body, Entity, Inst, Operand, Reg, SideTable};
use hashbrown::HashTable;
use hashbrown::hash_table::Entry;

pub(super) const GOLDEN_RATIO: u64 = 0x9e37_79b9_7f4a_7c15;

#[derive(Clone, Copy)]
struct Place {
    inst: Inst,
    block: Block,
}

const NOWHERE: Place = Place { inst: Inst::NONE, block: Block::NONE };

#[derive(Default)]
pub(super) struct Numbering {
    /// The first operation whose newest operand each value is.
    first_users: SideTable<Reg, Place>,
    /// Each with its hash.
    others: HashTable<(u32, Place)>,
    dominators: Dominators,
    pub hoister: Hoister,
}

impl Numbering {
    /// Starts on a copy of `old`, which has the same blocks.
    pub fn begin(&mut self, old: &Body, analyses: &mut Analyses) {
        self.first_users.clear();
        self.hoister.clear();
        // Clearing costs the table's capacity, which one large function must not charge to all.
        if self.others.capacity() > 1024 + 16 * old.inst_count() {
            self.others = HashTable::new();
        }
        self.others.clear();
        if old.block_count() > 1 {
            self.dominators.copy_from(analyses.dominators(old).1);
        }
    }

    /// An equal instruction that dominates the end of `block`. If there is none, the next instruction
    /// of `body` is recorded as the one.
    #[inline(always)]
    pub fn find_or_claim(&mut self, body: &mut Body, op: &Op<'_>, block: Block) -> Option<Inst> {
        let claim = Place { inst: Inst::new(body.inst_count()), block };
        let newest = |newest: usize, operand: &Operand| match *operand {
            Operand::Reg(reg) => newest.max(reg.index() + 1),
            _ => newest,
        };
        let newest = op.uses.iter().fold(0, newest).checked_sub(1).map(Reg::new);
        if let Some(newest) = newest {
            // In steps, since each costs a call.
            self.first_users.grow((newest.index() | 63) + 1, NOWHERE);
            if self.first_users[newest].inst == Inst::NONE {
                self.first_users[newest] = claim;
                return None;
            }
        }
        self.search(body, op, newest, claim)
    }

    fn search(
        &mut self,
        body: &mut Body,
        op: &Op<'_>,
        newest: Option<Reg>,
        claim: Place,
    ) -> Option<Inst> {
        let place = match newest.map(|newest| &mut self.first_users[newest]) {
            Some(first) if is_equal(body, first.inst, op) => first,
            _ => {
                let hash = hash(op);
                let is_it = |it: &(u32, Place)| it.0 == hash && is_equal(body, it.1.inst, op);
                match self.others.entry(spread(hash), is_it, |it| spread(it.0)) {
                    Entry::Occupied(entry) => &mut entry.into_mut().1,
                    Entry::Vacant(entry) => {
                        entry.insert((hash, claim));
                        return None;
                    }
                }
            }
        };
        if place.block == claim.block || self.dominators.dominates(place.block, claim.block) {
            return Some(place.inst);
        }
        if let Some(fork) = self.hoister.hoist(body, place.inst, place.block, claim.block) {
            place.block = fork;
            return Some(place.inst);
        }
        *place = claim;
        None
    }
}

#[inline(always)]
fn is_equal(body: &Body, inst: Inst, op: &Op<'_>) -> bool {
    let is_same = |(one, other): (&Operand, &Operand)| match (one, other) {
        (Operand::Reg(one), Operand::Reg(other)) => one == other,
        _ => one == other,
    };
    body.opcode(inst) == op.opcode
        && body.uses(inst).len() == op.uses.len()
        && body.uses(inst).iter().zip(op.uses).all(is_same)
        && body.ty(body.result(inst)) == op.ty
}

#[inline]
fn hash(op: &Op<'_>) -> u32 {
    let mix = |state: u64, word: u64| (state.rotate_left(29) ^ word).wrapping_mul(GOLDEN_RATIO);
    let mut state = mix(0, u64::from(op.opcode.0) << 32 | u64::from(op.ty.code()));
    for operand in op.uses {
        let word = match *operand {
            Operand::Reg(reg) => reg.index() as u64,
            Operand::Imm(value) => value as u64,
            Operand::Slot(slot) => slot.index() as u64,
            Operand::Global(global) => slotmap::Key::data(&global).as_ffi(),
            _ => continue,
        };
        state = mix(state, word);
    }
    (state >> 32) as u32
}

/// The table takes its bucket from the low bits of a hash, and its tag from the high ones.
#[inline]
fn spread(hash: u32) -> u64 {
    u64::from(hash) << 32 | u64::from(hash)
}
