//! Checks how selected blocks end, and that lanes which are made to wait run again.

use crate::select::opcode;
use gisel::ir::{Block, Body, Inst, Opcode, Operand};
use gisel_amdgpu_isa::Pseudo;
use hashbrown::HashSet;

const BRANCH: Opcode = opcode(Pseudo::S_BRANCH);
const IF: Opcode = opcode(Pseudo::SI_IF);
const ELSE: Opcode = opcode(Pseudo::SI_ELSE);
const LOOP: Opcode = opcode(Pseudo::SI_LOOP);
const END: Opcode = opcode(Pseudo::SI_END_CF);

/// Checks the terminators of code whose instructions have the operands that they need.
pub fn check_exits(body: &Body) -> Result<(), (Inst, String)> {
    let mut resumed = HashSet::new();
    for block in body.blocks() {
        let ends = body.insts(block).iter().filter(|&&it| matches!(body.opcode(it), END | ELSE));
        resumed.extend(ends.map(|&inst| (body.uses(inst)[0], block)));
    }
    body.blocks().try_for_each(|block| check_block(body, block, &resumed))
}

/// `resumed` has each mask with the block in which its lanes run again.
fn check_block(
    body: &Body,
    block: Block,
    resumed: &HashSet<(Operand, Block)>,
) -> Result<(), (Inst, String)> {
    let target = |inst| body.uses(inst).iter().find_map(|operand| operand.as_block());
    let terminators = body.terminators(block);
    for (position, &inst) in terminators.iter().enumerate() {
        let is_last = position + 1 == terminators.len();
        let never_goes_on =
            body.opcode(inst) == BRANCH || target(inst).is_none() && body.defs(inst).is_empty();
        if never_goes_on != is_last {
            let fault = if is_last { "needs an S_BRANCH after it" } else { "must end its block" };
            return Err((inst, fault.into()));
        }
        let (mask, join) = match body.opcode(inst) {
            IF | ELSE => (body.defs(inst)[0], target(inst)),
            LOOP => (body.uses(inst)[0], target(terminators[position + 1])),
            _ => continue,
        };
        if !join.is_some_and(|join| resumed.contains(&(mask, join))) {
            return Err((inst, "needs an SI_END_CF of its mask where its lanes go on".into()));
        }
    }
    Ok(())
}
