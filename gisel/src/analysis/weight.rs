//! An estimate of a function's size after the Legalizer, for the limits.

use crate::Result;
use crate::ir::{Body, Inst, Operand, Type, op};
use crate::limits::{MOVES_PER_OPERATION, check_weight};

/// About how many operations on words a verified function needs, without what it calls.
///
/// One instruction on a huge type can become a million. Such a function fails here at once, where
/// the Legalizer would take seconds to reach its own limit. The estimate errs on the low side.
pub fn weigh(body: &Body) -> Result<usize> {
    let mut total = 0;
    for block in body.blocks() {
        for &inst in body.insts(block) {
            total += if is_one_word(body, inst) { 1 } else { weight(body, inst) };
            check_weight(total, body.loc(inst))?;
        }
    }
    Ok(total)
}

/// The usual case, for speed.
#[inline]
fn is_one_word(body: &Body, inst: Inst) -> bool {
    use op::*;
    match body.opcode(inst) {
        G_CONSTANT | G_FCONSTANT | G_BR | G_BRCOND => true,
        G_ADD | G_SUB | G_AND | G_OR | G_XOR | G_SHL | G_LSHR | G_SELECT | G_BITCAST | G_FADD
        | G_FSUB | G_FMUL | G_FMA | G_FMULADD | G_FNEG | G_FABS => {
            matches!(body.ty(body.result(inst)), Type::I32 | Type::F32)
        }
        _ => false,
    }
}

#[inline(never)]
fn weight(body: &Body, inst: Inst) -> usize {
    let uses = body.uses(inst);
    let type_of = |operand: Option<&Operand>| match operand {
        Some(&Operand::Reg(reg)) => body.ty(reg),
        _ => Type::I1,
    };
    // Narrow elements share words, but few operations take more than two of them at once.
    let words_of = |ty: Type| match ty.is_vector() {
        true => ty.bits().div_ceil(32).max(ty.lanes() / 2) as usize,
        false => ty.element_bits().div_ceil(32) as usize,
    };
    let result = type_of(body.defs(inst).first());
    let (words, element) = (words_of(result), words_of(result.element()));
    let is_constant = |index: usize| {
        matches!(body.opcode(body.def(uses[index].reg())), op::G_CONSTANT | op::G_BUILD_VECTOR)
    };
    let moves = |count: usize| 1 + count / MOVES_PER_OPERATION;
    match body.opcode(inst) {
        op::G_CONSTANT | op::G_FCONSTANT | op::G_ARGUMENT => 1,
        op::G_EXTRACT_VECTOR_ELT if is_constant(1) => moves(words),
        op::G_INSERT_VECTOR_ELT if is_constant(2) => moves(words),
        op::G_INSERT_VECTOR_ELT => 2 * words,
        op::G_IMPLICIT_DEF | op::G_BITCAST | op::G_BUILD_VECTOR | op::G_SHUFFLE_VECTOR => {
            moves(words.max(uses.len()))
        }
        op::G_CALL | op::G_CALL_INDIRECT | op::G_RETURN => {
            moves(uses.len() + body.defs(inst).len())
        }
        op::G_SWITCH => uses.len(),
        op::PHI => words * moves(uses.len()),
        op::G_ICMP | op::G_FCMP => words_of(type_of(uses.last())),
        op::G_MUL | op::G_UMULO | op::G_SMULO if element > 2 => 2 * words * element,
        op::G_MUL if element == 2 || result.is_vector() && result.element_bits() <= 8 => 2 * words,
        op::G_SHL | op::G_LSHR | op::G_ASHR if element > 2 && !is_constant(1) => {
            4 * words * element.ilog2() as usize
        }
        op::G_UDIV | op::G_SDIV | op::G_UREM | op::G_SREM if !is_constant(1) => {
            words * if element > 1 { 50 } else { 15 }
        }
        op::G_FREM => 30 * words,
        op::G_FDIV | op::G_FPOW => 4 * words,
        _ => words.max(words_of(type_of(uses.first()))),
    }
}
