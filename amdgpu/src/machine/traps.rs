//! Keeps the operand of a trap out of fixed registers.

use super::instructions::pseudo_of;
use gisel::ir::{Body, Inst, Operand, op};
use gisel_amdgpu_isa::Pseudo;

/// Where the trap handler wants the queue's address in `s[0:1]`, lets each trap read it from a virtual
/// register instead. The emitter moves it, and may overwrite `s[0:1]` since the handler never returns.
pub fn fold_queue_copies(body: &mut Body) {
    for block in body.blocks() {
        let mut previous = Inst::NONE;
        let mut copies = Vec::new();
        for position in 0..body.insts(block).len() {
            let inst = body.insts(block)[position];
            if pseudo_of(body, inst) == Some(Pseudo::S_TRAP)
                && let &[_, queue @ Operand::Phys(_)] = body.uses(inst)
                && position != 0
                && (body.opcode(previous), body.defs(previous)) == (op::COPY, &[queue])
            {
                body.uses_mut(inst)[1] = body.uses(previous)[0];
                copies.push(previous);
            }
            previous = inst;
        }
        let mut copies = copies.into_iter().peekable();
        body.insts_mut(block).retain(|inst| copies.next_if_eq(inst).is_none());
    }
}
