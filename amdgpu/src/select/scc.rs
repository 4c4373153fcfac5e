//! Lets a row of scalar selects share one compare, which each of their rules has repeated.

use super::pseudo_of;
use gisel::ir::{Body, Inst, Operand};
use gisel_amdgpu_isa::{ImplicitReg, Pseudo, PseudoFlags};

/// Whether all that it does is to set SCC from virtual registers and constants.
fn is_compare(body: &Body, inst: Inst, pseudo: Pseudo) -> bool {
    let info = pseudo.info();
    info.defs == 0
        && info.flags.contains(PseudoFlags::SALU)
        && *info.implicit_defs == [ImplicitReg::Scc]
        && !body.uses(inst).iter().any(|operand| matches!(operand, Operand::Phys(_)))
}

pub fn remove_repeated(body: &mut Body) {
    for block in body.blocks() {
        let mut last: Option<Inst> = None;
        body.retain(block, |body, inst| match pseudo_of(body, inst) {
            Some(Pseudo::S_CSELECT_B32 | Pseudo::S_CSELECT_B64 | Pseudo::S_MOV_B32) => true,
            Some(pseudo) if is_compare(body, inst, pseudo) => {
                let whole = |inst| (body.opcode(inst), body.uses(inst));
                last.replace(inst).is_none_or(|last| whole(last) != whole(inst))
            }
            _ => {
                last = None;
                true
            }
        });
    }
}
