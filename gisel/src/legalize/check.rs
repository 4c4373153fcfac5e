//! The check that code is legal.

use super::memory::LEAST_REGISTER_ACCESS;
use super::{Query, Rules};
use crate::ir::{Body, Inst, Props, Type, op};
use crate::rewrite::Op;
use crate::{Error, Result};

/// Fails at the first instruction that the Legalizer would not have left.
pub fn check(body: &Body, rules: &Rules) -> Result<()> {
    let mut insts = body.blocks().flat_map(|block| body.insts(block));
    let Some(&inst) = insts.find(|&&inst| !is_legal(body, rules, inst)) else { return Ok(()) };
    let regs = body.defined_regs(inst).chain(body.used_regs(inst));
    let types: Vec<String> = regs.take(4).map(|reg| body.ty(reg).to_string()).collect();
    let message = format!("{} is not legal on {}", body.info(inst).name, types.join(", "));
    Err(Error::invalid(body.loc(inst), message))
}

fn is_legal(body: &Body, rules: &Rules, inst: Inst) -> bool {
    use op::*;
    let all = |accepts: &dyn Fn(Type) -> bool| {
        body.defined_regs(inst).chain(body.used_regs(inst)).all(|reg| accepts(body.ty(reg)))
    };
    let word = rules.word;
    let is_register = |ty| rules.is_register(ty);
    let is_tuple =
        |ty: Type| ty.element() == word && matches!(ty.lanes(), 3..=6 | 8 | 10 | 16 | 32);
    let is_packed_word = |ty: Type| ty.bits() == word.bits() && ty.element_bits() == 16;
    // The bits of a float that is narrower than the word.
    let is_float_bits = |ty: Type| {
        matches!(ty, Type::I16 | Type::I32)
            && body.dialect.register_types.iter().any(|it| it.as_int() == ty)
    };
    let is_view = |ty| is_register(ty) || is_float_bits(ty) || is_packed_word(ty);
    let is_wide = |ty| is_register(ty) || is_tuple(ty);
    // Only inline assembly has operands of any other number of words.
    let is_words = |ty: Type| is_tuple(ty) || body.may_have_inline_asm() && ty.element() == word;
    let ty = body.defined_regs(inst).next().map_or(Type::I1, |reg| body.ty(reg));
    let op = Op::new(body.opcode(inst), ty, body.uses(inst));
    let query = Query::of(body, body.info(inst), &op);
    match op.opcode {
        G_FREEZE | G_FCONSTANT | G_RETURN => all(&is_register),
        G_CONSTANT | G_BITCAST => all(&is_view),
        // RegBankSelect adds these, for any value that crosses between blocks.
        PHI | G_IMPLICIT_DEF | COPY | G_LANE_COPY => all(&|ty| is_view(ty) || is_words(ty)),
        G_DIVERGE_IF | G_DIVERGE_ELSE | G_DIVERGE_BREAK | G_DIVERGE_LOOP | G_RECONVERGE
        | G_MASK_MERGE => true,
        G_PTRTOINT | G_INTTOPTR => all(&is_register) && ty.bits() == query.other.bits(),
        G_TRUNC | G_ANYEXT => all(&|ty| ty == word || is_float_bits(ty)),
        G_MERGE_VALUES => (is_register(ty) || is_words(ty)) && query.other == word,
        G_UNMERGE_VALUES => ty == word && (is_register(query.other) || is_words(query.other)),
        INLINEASM | INLINEASM_PURE => all(&|ty| is_words(ty) || ty == Type::I64),
        G_LOAD | G_ZEXTLOAD | G_SEXTLOAD | G_STORE => {
            let value = if op.opcode == G_STORE { body.ty(op.reg(0)) } else { ty };
            let fits = |stored: Type| match stored {
                Type::I8 | Type::I16 | Type::I32 => value == word,
                _ => stored == value && value.bits() >= LEAST_REGISTER_ACCESS,
            };
            all(&is_wide) && body.mem(inst).is_some_and(|mem| fits(mem.ty))
        }
        G_MEMCPY | G_MEMMOVE | G_MEMSET => false,
        G_CALL | G_CALL_INDIRECT => {
            rules.is_legal(op.opcode, query)
                && all(&|ty| ty == word || ty.is_pointer() && is_register(ty))
        }
        _ if body.props(inst).contains(Props::LOADS | Props::STORES) => {
            all(&is_register) && ty.bits() >= LEAST_REGISTER_ACCESS
        }
        opcode => rules.is_legal(opcode, query),
    }
}
