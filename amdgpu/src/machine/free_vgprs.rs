//! Lets a wave give up its VGPRs while its last stores are still on their way, so that the next wave
//! can start. LLVM's `SIInsertWaitcnts` and ACO's `dealloc_vgprs` do the same.

use super::instructions::{build, pseudo_of};
use crate::Target;
use crate::regalloc::Allocation;
use crate::select::opcode;
use gisel::Result;
use gisel::ir::{Function, Operand};
use gisel_amdgpu_isa::{Features, Pseudo};

/// The operand of `s_sendmsg` that frees them.
pub const DEALLOC_VGPRS: i64 = 3;

pub fn before_ends(
    target: &Target,
    function: &mut Function,
    allocation: &Allocation,
) -> Result<()> {
    let (processor, body) = (target.processor, &mut function.body);
    let by_vgprs = processor.waves_with_vgprs(target.wave, allocation.vgprs);
    let is_limit =
        by_vgprs == allocation.occupancy && by_vgprs < processor.resources.waves_per_simd;
    // The message frees private memory too, where a store may still be going.
    let has_stack = allocation.scratch_bytes != 0
        || allocation.uses_flat_scratch
        || allocation.has_dynamic_stack
        || body.may_have(opcode(Pseudo::SI_CALL));
    if !processor.has(Features::DEALLOC_VGPRS) || !is_limit || has_stack {
        return Ok(());
    }
    for block in body.blocks() {
        let Some(&end) = body.insts(block).last() else { continue };
        if pseudo_of(body, end) == Some(Pseudo::S_ENDPGM) {
            tracing::debug!(%block, by_vgprs, "frees its VGPRs early");
            let name = Pseudo::S_SENDMSG.info().operands[0].name;
            let named = [(name, Operand::Imm(DEALLOC_VGPRS))];
            let message = build(body, processor, Pseudo::S_SENDMSG, &named, None, body.loc(end))?;
            let position = body.insts(block).len() - 1;
            body.insts_mut(block).insert(position, message);
        }
    }
    Ok(())
}
