//! What the scalar unit can do.

use crate::opcodes::*;
use gisel::Type;
use gisel::banks::BankTarget;
use gisel::ir::{Body, Inst, MemFlags, MemOperand, Opcode, op::*};

/// AMDGPU's answers to RegBankSelect. The selection rules have a scalar form for each.
#[derive(Clone, Copy, Debug, Default)]
pub struct Banks;

/// Scalar loads go through a cache that stores do not update, and ignore an address's low two bits.
fn is_scalar_access(body: &Body, mem: MemOperand) -> bool {
    let is_unwritten = body.dialect.space(mem.space).is_constant
        || mem.space == crate::dialect::space::GLOBAL
            && mem.flags.intersects(MemFlags::INVARIANT | MemFlags::UNCLOBBERED);
    is_unwritten && mem.is_simple() && mem.ty.bits() >= 32 && mem.align.bytes() >= 4
}

impl BankTarget for Banks {
    const READ_FIRST_LANE: Opcode = G_AMDGPU_READFIRSTLANE;

    #[inline]
    fn has_scalar_form(&self, body: &Body, inst: Inst) -> bool {
        match body.opcode(inst) {
            // What computes nothing, or only moves bits.
            COPY | PHI | G_IMPLICIT_DEF | G_FREEZE | G_CONSTANT | G_FCONSTANT | G_BITCAST
            | G_PTRTOINT | G_INTTOPTR | G_TRUNC | G_ANYEXT | G_MERGE_VALUES | G_UNMERGE_VALUES
            | G_SELECT | G_FNEG | G_FABS => true,
            // Addresses, and what the launch provides.
            G_PTR_ADD | G_FRAME_INDEX | G_GLOBAL_VALUE | G_AMDGPU_APERTURE => true,
            G_AMDGPU_WORKGROUP_ID_X | G_AMDGPU_WORKGROUP_ID_Y | G_AMDGPU_WORKGROUP_ID_Z => true,
            G_AMDGPU_DISPATCH_PTR | G_AMDGPU_QUEUE_PTR | G_AMDGPU_DISPATCH_ID => true,
            G_AMDGPU_KERNARG_SEGMENT_PTR | G_AMDGPU_IMPLICITARG_PTR => true,
            // Integer arithmetic, but not on packed halves.
            G_ADD | G_SUB | G_MUL | G_UMULH | G_SMULH | G_AND | G_OR | G_XOR | G_SHL | G_LSHR
            | G_ASHR | G_FSHR | G_SMIN | G_SMAX | G_UMIN | G_UMAX | G_ABS | G_UADDSAT
            | G_USUBSAT | G_UADDO | G_USUBO | G_UADDE | G_USUBE | G_CTPOP | G_BITREVERSE
            | G_SEXT_INREG => !body.ty(body.result(inst)).is_vector(),
            G_AMDGPU_MUL_FITS_U24 | G_AMDGPU_MUL_FITS_I24 => true,
            G_AMDGPU_MAD_U64_U32 | G_AMDGPU_MAD_I64_I32 => true,
            G_AMDGPU_FFBH_U32 | G_AMDGPU_FFBL_B32 | G_AMDGPU_UBFE | G_AMDGPU_SBFE => true,
            G_ICMP => {
                let uses = body.uses(inst);
                body.ty(uses[1].reg()) == Type::I32 || uses[0].int_predicate().is_equality()
            }
            G_LOAD => body.mem(inst).is_some_and(|mem| is_scalar_access(body, mem)),
            _ => false,
        }
    }

    #[inline]
    fn scalar_operand(&self, opcode: Opcode) -> Option<usize> {
        (opcode == G_AMDGPU_READLANE).then_some(1)
    }
}
