//! What a processor can execute, and what becomes of everything else.

use super::subtarget::Subtarget;
use crate::target::dialect::space;
use gisel::Type;
use gisel::ir::op::*;
use gisel::legalize::{Query, Rules};
use gisel_amdgpu_isa::{Processor, WaveSize};

const I1: Type = Type::I1;
const I8: Type = Type::I8;
const I16: Type = Type::I16;
const I32: Type = Type::I32;
const I64: Type = Type::I64;
const F16: Type = Type::F16;
const BF16: Type = Type::BF16;
const F32: Type = Type::F32;
const F64: Type = Type::F64;
const FLOATS: &[Type] = &[F32, F64, F16];

/// Adds the Legalizer's rules for one processor.
pub fn legality(processor: &Processor, wave: WaveSize, rules: &mut Rules) {
    let has = Subtarget::of(processor);
    integers(rules, has);
    floats(rules, has);
    conversions(rules, has);
    addresses_and_control(rules);
    super::intrinsics::add_rules(rules, processor, wave);
}

/// The floats that have arithmetic instructions.
fn native_floats(has: Subtarget) -> &'static [Type] {
    if has.half_floats { FLOATS } else { &[F32, F64] }
}

fn is_bytes(query: Query) -> bool {
    query.ty.element() == I8 && query.ty.lanes() > 1 && query.other == query.ty
}

fn is_packed(query: Query) -> bool {
    is_bytes(query) || query.ty.element() == I16 && query.ty.lanes() > 1
}

fn is_scalar_pointer(query: Query) -> bool {
    query.ty.is_pointer() && !query.ty.is_vector() && query.ty.bits() <= 64
}

#[rustfmt::skip]
fn integers(rules: &mut Rules, has: Subtarget) {
    let packed = has.packed_halves;
    rules.for_opcodes(&[G_ADD, G_SUB])
        .narrow_if_cheap().legal_for(&[I32, I64]).when(packed).packed_for(I16).when(packed).custom_if(is_bytes).scalarize().widen().narrow();
    rules.for_opcodes(&[G_MUL])
        .narrow_if_cheap().custom_for(&[I32, I64, I16, I8]).legal_for(&[I32]).when(has.scalar_mul64).legal_for(&[I64])
        .when(packed).packed_for(I16).when(packed).custom_if(is_bytes).scalarize().widen().narrow();
    rules.for_opcodes(&[G_UMULH]).legal_for(&[I32]).custom_for(&[I64]).scalarize().widen().narrow();
    rules.for_opcodes(&[G_SMULH]).legal_for(&[I32]).scalarize().widen().lower();
    rules.for_opcodes(&[G_UDIV, G_UREM, G_SDIV, G_SREM]).scalarize().widen().narrow_if_cheap().lower().custom();
    rules.for_opcodes(&[G_AND, G_OR, G_XOR])
        .narrow_if_cheap().legal_for(&[I32, I64, I1]).bitcast_packed().scalarize().widen().narrow();
    rules.for_opcodes(&[G_SHL, G_LSHR, G_ASHR])
        .lower_if(|query| !query.ty.is_vector() && query.other != I32)
        .narrow_if_cheap().legal_for_pairs(&[(I32, I32), (I64, I32)])
        .when(packed).packed_for(I16).when(packed).custom_if(is_bytes).scalarize().widen().narrow();
    rules.for_opcodes(&[G_FSHR]).legal_for(&[I32]);
    rules.for_opcodes(&[G_FSHL, G_FSHR]).when(packed).lower_if(is_packed).scalarize().lower();
    rules.for_opcodes(&[G_SMIN, G_SMAX, G_UMIN, G_UMAX])
        .legal_for(&[I32]).when(packed).packed_for(I16).when(packed).custom_if(is_bytes).scalarize().widen().narrow_if_cheap().lower();
    rules.for_opcodes(&[G_ABS]).legal_for(&[I32]).when(packed).lower_if(is_packed).scalarize().widen().narrow_if_cheap().lower();
    rules.for_opcodes(&[G_UADDSAT, G_USUBSAT]).when(has.unsigned_clamp).legal_for(&[I32]);
    rules.for_opcodes(&[G_SADDSAT, G_SSUBSAT]).when(has.signed_clamp).legal_for(&[I32]);
    rules.for_opcodes(&[G_UADDSAT, G_USUBSAT, G_SADDSAT, G_SSUBSAT])
        .when(packed).packed_for(I16).when(packed).custom_if(is_bytes).scalarize().widen().lower();
    rules.for_opcodes(&[G_UADDO, G_USUBO, G_UADDE, G_USUBE, G_SEXT_INREG]).legal_for(&[I32]).scalarize().lower();
    rules.for_opcodes(&[G_SADDO, G_SSUBO, G_UMULO, G_SMULO, G_USHLSAT, G_SSHLSAT, G_SCMP, G_UCMP]).scalarize().lower();
    rules.for_opcodes(&[G_CTPOP, G_BITREVERSE]).legal_for(&[I32]).scalarize().widen().narrow();
    rules.for_opcodes(&[G_CTLZ, G_CTTZ, G_CTLZ_ZERO_UNDEF, G_CTTZ_ZERO_UNDEF]).custom_for(&[I32, I64]).scalarize().widen().narrow();
    rules.for_opcodes(&[G_BSWAP]).when(has.permute).custom_for(&[I32]).scalarize().widen().narrow().lower();
    rules.for_opcodes(&[G_ICMP])
        .narrow_if_cheap().legal_for(&[I32, I64]).scalarize().lower_if(|query| query.ty.is_pointer()).widen().narrow();
    rules.for_opcodes(&[G_SELECT])
        .narrow_if_cheap().legal_for(&[I32, F32, I64, F64, F16]).legal_if(is_scalar_pointer).lower_if(|query| query.ty == I1)
        .when(has.permute).custom_if(|query| query.ty.is_vector() && query.ty.element_bits() == 16);
    rules.for_opcodes(&[G_TRUNC]).custom_if(|query| query.ty.is_vector() && query.ty.element() == I8);
    rules.for_opcodes(&[G_VECREDUCE_ADD]).custom_if(|query| query.ty.bits() <= 32);
}

#[rustfmt::skip]
fn floats(rules: &mut Rules, has: Subtarget) {
    let (native, packed) = (native_floats(has), has.packed_halves);
    rules.for_opcodes(&[G_FCANONICALIZE]).custom_for(&[F32]);
    rules.for_opcodes(&[G_FADD, G_FSUB, G_FMUL, G_FCANONICALIZE, G_FMINNUM_IEEE, G_FMAXNUM_IEEE])
        .legal_for(native).when(packed).packed_for(F16).scalarize().widen_for(&[F16, BF16]);
    rules.for_opcodes(&[G_FMA]).legal_for(native).when(packed).packed_for(F16).scalarize().lower();
    rules.for_opcodes(&[G_FNEG]).legal_for(FLOATS).when(packed).packed_for(F16);
    rules.for_opcodes(&[G_FABS]).legal_for(FLOATS);
    rules.for_opcodes(&[G_FNEG, G_FABS, G_FCOPYSIGN]).lower_if(|query| query.ty.element_bits() == 16).scalarize().lower();
    rules.for_opcodes(&[G_FMULADD]).custom_if(move |Query { ty, .. }| match ty.element() {
        F16 => !has.half_floats,
        F32 => !has.fast_fma,
        element => element == BF16,
    });
    rules.for_opcodes(&[G_FMULADD, G_FMINNUM, G_FMAXNUM, G_FMINIMUMNUM, G_FMAXIMUMNUM, G_FPOWI]).lower();
    rules.for_opcodes(&[G_FMINIMUM, G_FMAXIMUM])
        .when(has.float_extrema).legal_for(&[F64]).when(has.float_extrema3).legal_for(&[F32, F16]).when(has.float_extrema3).packed_for(F16);
    rules.for_opcodes(&[G_FMINIMUM, G_FMAXIMUM, G_INTRINSIC_ROUND]).scalarize().widen_for(&[BF16]).lower();
    rules.for_opcodes(&[G_FFLOOR, G_FCEIL, G_INTRINSIC_TRUNC, G_INTRINSIC_ROUNDEVEN])
        .legal_for(if has.double_rounding { native } else { &[F32] }).scalarize().widen_for(&[F16, BF16]).lower();
    rules.for_opcodes(&[G_FCMP]).legal_for(native).scalarize().widen_for(&[F16, BF16]);
    rules.for_opcodes(&[G_FLDEXP])
        .legal_for_pairs(&[(F32, I32), (F64, I32)]).scalarize().widen_for(&[F16, BF16]).lower();
    rules.for_opcodes(&[G_FDIV, G_FSQRT]).custom_for(native).scalarize().widen_for(&[F16, BF16]);
    rules.for_opcodes(&[G_IS_FPCLASS]).custom_for(native).scalarize().widen_for(&[BF16]).lower();
    rules.for_opcodes(&[G_FFREXP]).custom_for(&[F32, F64]).scalarize().widen_for(&[F16, BF16]);
    // The hardware has these for `f32` alone, and so has LLVM.
    rules.for_opcodes(&[G_FEXP, G_FEXP2, G_FEXP10, G_FLOG, G_FLOG2, G_FLOG10, G_FSIN, G_FCOS, G_FPOW])
        .custom_for(&[F32]).scalarize().widen_for(&[F16, BF16]);
}

#[rustfmt::skip]
fn conversions(rules: &mut Rules, has: Subtarget) {
    rules.for_opcodes(&[G_FPTRUNC]).when(has.packed_truncation)
        .custom_if(|query| query.other.element() == F32 && query.ty != F16);
    rules.for_opcodes(&[G_FPEXT]).legal_for_pairs(&[(F32, F16), (F64, F32)]).scalarize().lower();
    rules.for_opcodes(&[G_FPTRUNC]).legal_for_pairs(&[(F16, F32), (F32, F64)]).scalarize().lower();
    rules.for_opcodes(&[G_SITOFP, G_UITOFP])
        .custom_for(native_floats(has)).legal_for_pairs(&[(F32, I32), (F64, I32)]).scalarize().lower();
    rules.for_opcodes(&[G_FPTOSI, G_FPTOUI, G_FPTOSI_SAT, G_FPTOUI_SAT])
        .custom_if(|query| query.ty == I32 && matches!(query.other, F32 | F64)).scalarize()
        .when(has.half_floats).custom_if(|query| query.other == F16).lower();
}

#[rustfmt::skip]
fn addresses_and_control(rules: &mut Rules) {
    rules.for_opcodes(&[G_PTR_ADD]).legal_if(is_scalar_pointer).scalarize().custom();
    rules.for_opcodes(&[G_STRICT_COPY]).legal_for(&[I32]).custom();
    rules.for_opcodes(&[G_PTRMASK]).scalarize().custom_if(|query| query.ty.bits() > 64).lower();
    rules.for_opcodes(&[G_ADDRSPACE_CAST]).scalarize().custom();
    rules.for_opcodes(&[G_GLOBAL_VALUE])
        .custom().legal_if(|query| matches!(query.ty.space(), space::FLAT | space::GLOBAL | space::CONSTANT));
    rules.for_opcodes(&[G_LOAD, G_ZEXTLOAD, G_SEXTLOAD])
        .custom_if(|query| query.access.is_some_and(|it| matches!(it.space, space::CONSTANT | space::CONSTANT_32BIT)));
    rules.for_opcodes(&[G_LOAD]).custom_if(|query| query.ty.bits() >= 256);
    rules.for_opcodes(&[G_DYN_STACKALLOC]).custom().legal();
    rules.for_opcodes(&[G_FUNCTION_ADDRESS, G_CALL, G_CALL_INDIRECT, G_CALL_FRAME, G_STACKSAVE, G_STACKRESTORE]).legal();
    rules.for_opcodes(&[G_FRAME_INDEX, G_FENCE, G_TRAP, G_BR, G_BRCOND, G_UNREACHABLE]).legal();
}
