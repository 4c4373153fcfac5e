//! Lets accesses whose offsets are too large for an instruction share a base that is near them, as
//! LLVM's CodeGenPrepare does.
//!
//! It runs on legal code, since folding would join the two constants again.

use super::Tuning;
use super::cursor::Cursor;
use crate::Result;
use crate::analysis::alias::{address_operand, base_and_offset};
use crate::ir::{Block, Body, Inst, Reg};
use crate::rewrite::Emit;
use hashbrown::HashMap;
use std::ops::Range;

/// What is to be added to a base so that the rest of `offset` is within `range`. It is the same for
/// as many neighbours as it can be.
#[inline]
pub(super) fn far_part(offset: i64, range: &Range<i64>) -> i64 {
    match range.end - range.start {
        ..=1 => 0,
        length => offset.wrapping_sub(range.start).div_euclid(length).wrapping_mul(length),
    }
}

/// An address that is `base + far + near`.
struct FarAddress {
    operand: usize,
    base: Reg,
    far: i64,
    near: i64,
}

#[derive(Default)]
pub(super) struct OffsetSplitter {
    /// The immediate offsets of each address space.
    ranges: Vec<Range<i64>>,
}

impl OffsetSplitter {
    pub fn run(&mut self, cursor: &mut Cursor, tuning: &dyn Tuning) -> Result<bool> {
        self.ranges.clear();
        let spaces = 0..cursor.body.dialect.spaces.len() as u8;
        self.ranges.extend(spaces.map(|space| tuning.immediate_offsets(space)));
        // The latest sum of each base and constant, and the block that it is in.
        let mut bases: HashMap<(Reg, i64), (Reg, Block)> = HashMap::new();
        for block in cursor.body.blocks() {
            let is_far = |&inst: &Inst| self.far_address(cursor.body, inst).is_some();
            if !cursor.body.insts(block).iter().any(is_far) {
                continue;
            }
            cursor.rewrite(block, |cursor, inst| {
                if let Some(FarAddress { operand, base, far, near }) =
                    self.far_address(cursor.body, inst)
                {
                    tracing::trace!(%inst, far, near, "split the offset");
                    let shared = match bases.get(&(base, far)) {
                        Some(&(sum, home)) if home == block => sum,
                        _ => cursor.offset(base, far as u64),
                    };
                    bases.insert((base, far), (shared, block));
                    cursor.body.uses_mut(inst)[operand] = cursor.offset(shared, near as u64).into();
                }
                cursor.keep(inst);
            })?;
        }
        cursor.commit();
        Ok(!bases.is_empty())
    }

    #[inline(always)]
    fn far_address(&self, body: &Body, inst: Inst) -> Option<FarAddress> {
        let operand = address_operand(body, inst)?;
        let pointer = body.uses(inst)[operand].reg();
        let range = &self.ranges[usize::from(body.ty(pointer).space())];
        if range.start >= range.end {
            return None;
        }
        let (base, offset) = base_and_offset(body, pointer);
        let far = far_part(offset, range);
        (far != 0).then_some(FarAddress { operand, base, far, near: offset.wrapping_sub(far) })
    }
}
