//! Checks how selected blocks end, and that lanes which are made to wait run again.

use crate::select::opcode;
use gisel::ir::{Block, Body, Inst, Opcode};
use gisel_amdgpu_isa::Pseudo;

const BRANCH: Opcode = opcode(Pseudo::S_BRANCH);
const IF: Opcode = opcode(Pseudo::SI_IF);
const ELSE: Opcode = opcode(Pseudo::SI_ELSE);
const LOOP: Opcode = opcode(Pseudo::SI_LOOP);
const END: Opcode = opcode(Pseudo::SI_END_CF);

/// Checks the terminators of a block whose instructions have the operands that they need.
pub fn check_exits(body: &Body, block: Block) -> Result<(), (Inst, String)> {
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
        let resumes = |&inst: &Inst| {
            matches!(body.opcode(inst), END | ELSE) && body.uses(inst).first() == Some(&mask)
        };
        let mut joined = join.into_iter().flat_map(|join| body.insts(join));
        if !joined.any(resumes) {
            return Err((inst, "needs an SI_END_CF of its mask where its lanes go on".into()));
        }
    }
    Ok(())
}
