//! RegBankSelect for AMDGPU: what the scalar unit can do, and which operands must be SGPRs.

use crate::target::dialect::space;
use crate::target::intrinsics;
use crate::target::opcodes::*;
use gisel::Type;
use gisel::ir::{
    Bank, Body, Flags, FloatPredicate, Inst, MemFlags, MemOperand, Opcode, Operand, Reg, op::*,
};
use gisel::target::Lanes;
use gisel_amdgpu_isa::{Processor, Pseudo};

/// AMDGPU's answers to RegBankSelect. The selection rules have a scalar form for each.
#[derive(Clone, Copy, Debug)]
pub struct Banks {
    has_mul_hi: bool,
    has_64_bit_compare: bool,
    has_floats: bool,
    has_estimates: bool,
    has_narrow_loads: bool,
}

impl Banks {
    /// The answers for one processor.
    pub fn new(processor: &Processor) -> Banks {
        Banks {
            has_mul_hi: Pseudo::S_MUL_HI_U32.is_on(processor),
            has_floats: Pseudo::S_ADD_F32.is_on(processor),
            has_narrow_loads: Pseudo::S_LOAD_U8_IMM.is_on(processor),
            has_estimates: Pseudo::V_S_RCP_F32_e64.is_on(processor),
            has_64_bit_compare: Pseudo::S_CMP_EQ_U64.is_on(processor),
        }
    }
}

/// Whether nothing can have written the memory. Scalar loads go through a cache that stores do not
/// update.
pub(crate) fn is_unwritten(mem: &MemOperand) -> bool {
    matches!(mem.space, space::CONSTANT | space::CONSTANT_32BIT)
        || mem.space == space::GLOBAL
            && mem.flags.intersects(MemFlags::INVARIANT | MemFlags::UNCLOBBERED)
}

/// Whether a scalar load can do the access. It ignores the low two bits of an address.
pub(crate) fn is_scalar_access(mem: MemOperand) -> bool {
    is_unwritten(&mem) && mem.is_simple() && mem.ty.bits() >= 32 && mem.align.bytes() >= 4
}

/// The same for a scalar load of a byte or a half.
fn is_narrow_scalar_access(mem: MemOperand) -> bool {
    is_unwritten(&mem)
        && mem.is_simple()
        && mem.ty.bits() <= 16
        && mem.align.bytes() >= mem.ty.bytes().into()
}

impl Lanes for Banks {
    const READ_FIRST_LANE: Opcode = G_AMDGPU_READFIRSTLANE;

    #[inline]
    fn has_scalar_form(&self, body: &Body, inst: Inst) -> bool {
        match body.opcode(inst) {
            // What computes nothing, or only moves bits.
            COPY | PHI | G_IMPLICIT_DEF | G_FREEZE | G_STRICT_COPY | G_CONSTANT | G_FCONSTANT
            | G_BITCAST | G_PTRTOINT | G_INTTOPTR | G_TRUNC | G_ANYEXT | G_MERGE_VALUES
            | G_UNMERGE_VALUES | G_SELECT | G_FNEG | G_FABS => true,
            // Addresses.
            G_PTR_ADD | G_FRAME_INDEX | G_GLOBAL_VALUE | G_FUNCTION_ADDRESS | G_CALL_FRAME
            | G_STACKSAVE => true,
            // Integer arithmetic, but not on packed halves.
            G_ADD | G_SUB | G_MUL | G_AND | G_OR | G_XOR | G_SHL | G_LSHR | G_ASHR | G_FSHR
            | G_SMIN | G_SMAX | G_UMIN | G_UMAX | G_ABS | G_UADDSAT | G_USUBSAT | G_UADDO
            | G_USUBO | G_UADDE | G_USUBE | G_CTPOP | G_BITREVERSE | G_SEXT_INREG => {
                !body.ty(body.result(inst)).is_vector()
            }
            G_UMULH | G_SMULH | G_AMDGPU_MAD_U64_U32 | G_AMDGPU_MAD_I64_I32 => self.has_mul_hi,
            G_ICMP => {
                let uses = body.uses(inst);
                body.ty(uses[1].reg()) == Type::I32
                    || self.has_64_bit_compare && uses[0].int_predicate().is_equality()
            }
            G_FADD
            | G_FSUB
            | G_FMUL
            | G_FMA
            | G_FMINNUM_IEEE
            | G_FMAXNUM_IEEE
            | G_FCANONICALIZE
            | G_FFLOOR
            | G_FCEIL
            | G_INTRINSIC_TRUNC
            | G_INTRINSIC_ROUNDEVEN
            | G_FPEXT
            | G_SITOFP
            | G_UITOFP
            | G_AMDGPU_CVT_FITS_U8 => {
                self.has_floats && matches!(body.ty(body.result(inst)), Type::F32 | Type::F16)
            }
            G_AMDGPU_CVT_I32 | G_AMDGPU_CVT_U32 | G_FPTRUNC => {
                self.has_floats && body.ty(body.uses(inst)[0].reg()) == Type::F32
            }
            G_AMDGPU_RCP | G_AMDGPU_RSQ | G_AMDGPU_SQRT | G_AMDGPU_EXP2 | G_AMDGPU_LOG2 => {
                self.has_estimates && body.ty(body.result(inst)) == Type::F32
            }
            G_FCMP => {
                let uses = body.uses(inst);
                let is_constant = matches!(
                    uses[0].float_predicate(),
                    FloatPredicate::False | FloatPredicate::True
                );
                self.has_floats && body.ty(uses[1].reg()) == Type::F32 && !is_constant
            }
            G_LOAD | G_ZEXTLOAD | G_SEXTLOAD => body.mem(inst).is_some_and(|mem| {
                is_scalar_access(mem) || self.has_narrow_loads && is_narrow_scalar_access(mem)
            }),
            opcode => intrinsics::has_scalar_form(opcode),
        }
    }

    /// An integer division begins with a reciprocal, and the rest of it has scalar forms.
    #[inline]
    fn returns_to_scalar(&self, opcode: Opcode) -> bool {
        opcode == G_AMDGPU_CVT_U32 && self.has_mul_hi
    }

    #[inline]
    fn scalar_operand(&self, opcode: Opcode) -> Option<usize> {
        intrinsics::scalar_operand(opcode)
    }

    #[inline]
    fn shared_operands(&self, opcode: Opcode) -> usize {
        if opcode == G_CALL_INDIRECT { 1 } else { intrinsics::waterfall_operands(opcode) }
    }
}

/// Splits each vector load of more than four words. The Legalizer leaves those whole, since the
/// scalar unit can do them and banks are not known yet.
pub fn split_vector_loads(body: &mut Body) {
    let is_too_wide = |body: &Body, inst| {
        body.opcode(inst) == G_LOAD
            && body.ty(body.result(inst)).bits() > 128
            && body.bank(body.result(inst)) == Some(Bank::Vector)
    };
    for block in body.blocks() {
        if body.insts(block).iter().any(|&inst| is_too_wide(body, inst)) {
            let mut list = Vec::new();
            for inst in std::mem::take(body.insts_mut(block)) {
                if is_too_wide(body, inst) {
                    split_load(body, inst, &mut list);
                } else {
                    list.push(inst);
                }
            }
            *body.insts_mut(block) = list;
        }
    }
}

fn split_load(body: &mut Body, load: Inst, list: &mut Vec<Inst>) {
    let (result, loc) = (body.result(load), body.loc(load));
    tracing::debug!(%result, "split a wide vector load");
    let (pointer, mem) = (body.uses(load)[0].reg(), body.uses(load)[1].mem());
    let mut push = |body: &mut Body, opcode, (ty, bank), count, uses: &[Operand]| -> Vec<Operand> {
        let regs: Vec<Reg> = (0..count).map(|_| body.new_reg(ty)).collect();
        regs.iter().for_each(|&reg| body.set_bank(reg, bank));
        let defs: Vec<Operand> = regs.into_iter().map(Operand::Reg).collect();
        list.push(body.new_inst(opcode, Flags::empty(), &defs, uses, loc));
        defs
    };
    let address = (body.ty(pointer), body.bank(pointer).unwrap_or(Bank::Vector));
    let (part, mut words) = (Type::I32.times(4), Vec::new());
    for offset in (0..body.ty(result).bytes()).step_by(16) {
        let mut at = pointer.into();
        if offset != 0 {
            let bytes = [Operand::Imm(offset.into())];
            let bytes = push(body, G_CONSTANT, (Type::I64, Bank::Scalar), 1, &bytes)[0];
            at = push(body, G_PTR_ADD, address, 1, &[at, bytes])[0];
        }
        let uses = [at, mem.part(part, offset.into()).into()];
        let loaded = push(body, G_LOAD, (part, Bank::Vector), 1, &uses);
        words.extend(push(body, G_UNMERGE_VALUES, (Type::I32, Bank::Vector), 4, &loaded));
    }
    list.push(body.new_inst(G_MERGE_VALUES, Flags::empty(), &[result.into()], &words, loc));
}
