//! Lets accesses whose offsets are too large for an instruction share a base that is near them.
//!
//! It runs on legal code, since folding would join the two constants again.

use super::Tuning;
use crate::analysis::alias::address_operand;
use crate::ir::{Block, Body, Flags, Inst, Operand, Reg, Type, op};
use hashbrown::HashMap;
use std::ops::Range;

/// What is to be added to a base so that the rest of `offset` is within `range`. It is the same for
/// as many neighbours as it can be.
pub(crate) fn far_part(offset: i64, range: &Range<i64>) -> i64 {
    match range.end - range.start {
        ..=1 => 0,
        length => offset.wrapping_sub(range.start).div_euclid(length).wrapping_mul(length),
    }
}

#[derive(Default)]
pub(super) struct OffsetSplitter {
    /// The latest sum of each base and constant, and the block that it is in.
    bases: HashMap<(Reg, i64), (Reg, Block)>,
    constants: Vec<Inst>,
    list: Vec<Inst>,
}

impl OffsetSplitter {
    pub(super) fn run(&mut self, body: &mut Body, tuning: &dyn Tuning) -> bool {
        for block in body.blocks() {
            let is_far = |&inst: &Inst| far_address(body, inst, tuning).is_some();
            if body.insts(block).iter().any(is_far) {
                self.rewrite(body, block, tuning);
            }
        }
        let changed = !self.constants.is_empty();
        if changed {
            body.insts_mut(Block::ENTRY).splice(..0, self.constants.drain(..));
            self.bases = HashMap::new();
        }
        changed
    }

    fn rewrite(&mut self, body: &mut Body, block: Block, tuning: &dyn Tuning) {
        self.list.clear();
        for position in 0..body.insts(block).len() {
            let inst = body.insts(block)[position];
            if let Some((operand, base, far, near)) = far_address(body, inst, tuning) {
                let shared = match self.bases.get(&(base, far)) {
                    Some(&(sum, home)) if home == block => sum,
                    _ => self.offset(body, inst, base, far),
                };
                self.bases.insert((base, far), (shared, block));
                body.uses_mut(inst)[operand] = self.offset(body, inst, shared, near).into();
            }
            self.list.push(inst);
        }
        std::mem::swap(body.insts_mut(block), &mut self.list);
    }

    fn offset(&mut self, body: &mut Body, user: Inst, base: Reg, bytes: i64) -> Reg {
        if bytes == 0 {
            return base;
        }
        let (loc, sum) = (body.loc(user), body.new_reg(body.ty(base)));
        let (constant, bytes) =
            body.new_value(op::G_CONSTANT, Type::I64, &[Operand::Imm(bytes)], loc);
        self.constants.push(constant);
        let uses = [base.into(), bytes.into()];
        self.list.push(body.new_inst(op::G_PTR_ADD, Flags::empty(), &[sum.into()], &uses, loc));
        sum
    }
}

/// Which operand of an access is its address, its base, and the two parts of an offset that is too large.
#[inline(always)]
fn far_address(body: &Body, inst: Inst, tuning: &dyn Tuning) -> Option<(usize, Reg, i64, i64)> {
    let operand = address_operand(body, inst)?;
    let pointer = body.uses(inst)[operand].reg();
    let sum = body.defined_by(pointer, op::G_PTR_ADD).filter(|_| body.ty(pointer).bits() == 64)?;
    let offset = body.constant(sum[1].reg())? as i64;
    let far = far_part(offset, &tuning.offsets(body.ty(pointer).space()));
    (far != 0).then(|| (operand, sum[0].reg(), far, offset.wrapping_sub(far)))
}
