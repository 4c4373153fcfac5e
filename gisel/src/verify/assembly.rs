//! Checks a statement of inline assembly against its constraints.

use super::{Check, require};
use crate::ir::{Body, InlineAsm, Inst, Operand};

/// Only selected code may name registers of the machine.
#[cold]
pub(super) fn check(body: &Body, inst: Inst, is_selected: bool) -> Check {
    let (defs, uses) = (body.defs(inst), body.uses(inst));
    let inputs = InlineAsm::inputs(uses);
    let is_register = |operand: &Operand| match operand {
        Operand::Reg(_) => true,
        Operand::Phys(_) => is_selected,
        _ => false,
    };
    require!(
        defs.iter().all(is_register)
            && inputs.iter().all(|it| is_register(it) || it.as_imm().is_some())
            && uses[inputs.len()..].iter().all(|it| matches!(it, Operand::Text(_))),
        "needs whole registers and immediates, and then its text"
    );
    InlineAsm::of(uses).check_constraints(defs.len(), inputs.len())
}
