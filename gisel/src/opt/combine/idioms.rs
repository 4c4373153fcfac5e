//! What unoptimised input spells out in several instructions.
//!
//! These are not among the identities of [`fold`](crate::rewrite), since the Legalizer may lower their
//! results to the very instructions that they replace.

use crate::ir::{IntPredicate, Opcode, Reg, Type, op};
use crate::rewrite::{Code, Fold, Op, low_mask, sign_extend};

/// Something shorter than a scalar `op` that has its value, if there is any.
#[inline]
pub(super) fn recognise(b: &mut impl Fold, op: &Op<'_>) -> Option<Reg> {
    if op.ty.is_vector() || op.ty.bits() > 64 {
        return None;
    }
    let pair = || (op.reg(0), op.reg(1));
    match op.opcode {
        op::G_ADD => sum(b, pair()).or_else(|| sum(b, (op.reg(1), op.reg(0)))),
        op::G_MUL => masked(b, pair()).or_else(|| masked(b, (op.reg(1), op.reg(0)))),
        op::G_AND if op.ty == Type::I1 => range_test(b, pair()).or_else(|| on_bytes(b, op)),
        op::G_XOR if op.ty == Type::I1 => signs_differ(b, pair()).or_else(|| on_bytes(b, op)),
        op::G_OR if op.ty == Type::I1 => on_bytes(b, op),
        op::G_ICMP if b.ty(op.reg(1)) == Type::I1 => match op.uses[0].int_predicate() {
            IntPredicate::Ne => Some(b.xor(op.reg(1), op.reg(2))),
            _ => None,
        },
        op::G_SELECT if op.ty.is_int() && (2..32).contains(&op.ty.bits()) => extremum(b, op),
        op::G_SELECT if op.ty == Type::I32 => excess(b, op),
        op::G_FADD => float_difference(b, op, pair())
            .or_else(|| float_difference(b, op, (op.reg(1), op.reg(0)))),
        op::G_SMAX | op::G_SMIN => {
            let least = 1 << (op.ty.bits() - 1);
            let neutral = if op.opcode == op::G_SMAX { least } else { least - 1 };
            (b.code().value(op.reg(1)) == Some(neutral)).then(|| op.reg(0))
        }
        _ => None,
    }
}

/// A sum that is a difference or a rotation.
fn sum(b: &mut impl Fold, (x, y): (Reg, Reg)) -> Option<Reg> {
    let code = b.code();
    if let Some((zero, negated)) = code.binary(y, op::G_SUB) {
        return (code.value(zero) == Some(0) && code.value(x).is_none()).then(|| b.sub(x, negated));
    }
    let (high, left) = code.with_constant(x, op::G_SHL)?;
    let (low, right) = code.with_constant(y, op::G_LSHR)?;
    (b.ty(x) == Type::I32 && left + right == 32).then(|| {
        let amount = b.constant(Type::I32, right);
        b.ternary(op::G_FSHR, high, low, amount)
    })
}

fn float_difference(b: &mut impl Fold, op: &Op<'_>, (x, y): (Reg, Reg)) -> Option<Reg> {
    let uses = [x.into(), b.code().unary(y, op::G_FNEG)?.into()];
    Some(b.emit(&Op { opcode: op::G_FSUB, uses: &uses, ..*op }))
}

/// `x < least ? 0 : x - least`, in a form whose known bits show that it is not negative.
fn excess(b: &mut impl Fold, op: &Op<'_>) -> Option<Reg> {
    let (code, zero) = (b.code(), op.reg(1));
    let (predicate, x, least) = comparison(code, op.reg(0))?;
    let value = code.value(least).filter(|&value| value < 1 << 31)?;
    let is_difference = code.with_constant(op.reg(2), op::G_ADD) == Some((x, (1 << 32) - value));
    (predicate == IntPredicate::Slt && code.value(zero) == Some(0) && is_difference).then(|| {
        let positive = b.binary(op::G_SMAX, x, zero);
        b.binary(op::G_USUBSAT, positive, least)
    })
}

/// A product with zero or one.
fn masked(b: &mut impl Fold, (x, y): (Reg, Reg)) -> Option<Reg> {
    let condition = b.code().unary(x, op::G_ZEXT).filter(|&it| b.ty(it) == Type::I1)?;
    let zero = b.constant(b.ty(y), 0);
    Some(b.select(condition, y, zero))
}

/// Logic on truth values from memory, which need not each be tested first.
fn on_bytes(b: &mut impl Fold, op: &Op<'_>) -> Option<Reg> {
    let byte =
        |index| b.code().unary(op.reg(index), op::G_TRUNC).filter(|&it| b.ty(it) == Type::I8);
    let (x, y) = (byte(0)?, byte(1)?);
    let both = b.binary(op.opcode, x, y);
    Some(b.cast(op::G_TRUNC, Type::I1, both))
}

/// A select on `x != y` as one on `x == y`, so that both tests are one.
pub(super) fn on_equality(b: &mut impl Fold, op: &Op<'_>) -> Option<Reg> {
    let (predicate, x, y) = comparison(b.code(), op.reg(0))?;
    (predicate == IntPredicate::Ne && b.code().value(y).is_none()).then(|| {
        let uses = [b.icmp(IntPredicate::Eq, x, y).into(), op.uses[2], op.uses[1]];
        b.emit(&Op { uses: &uses, ..*op })
    })
}

fn comparison(code: &Code, condition: Reg) -> Option<(IntPredicate, Reg, Reg)> {
    let uses = code.body.defined_by(condition, op::G_ICMP)?;
    Some((uses[0].int_predicate(), uses[1].reg(), uses[2].reg()))
}

/// `least < x && x < limit`, as one unsigned comparison.
fn range_test(b: &mut impl Fold, (first, second): (Reg, Reg)) -> Option<Reg> {
    use IntPredicate::{Sgt, Slt, Ult};
    let (code, mut tests) =
        (b.code(), [comparison(b.code(), first)?, comparison(b.code(), second)?]);
    tests.sort_by_key(|test| test.0 == Slt);
    let [(Sgt, x, least), (Slt, same, limit)] = tests else { return None };
    let ty = b.ty(x);
    let number = |reg| code.value(reg).map(|bits| i128::from(sign_extend(bits, ty.bits())));
    let (start, limit) = (number(least)? + 1, number(limit)?);
    (x == same && ty.is_int() && start < limit).then(|| {
        let moved = b.binary_imm(op::G_SUB, x, start as u64 & low_mask(ty.bits()));
        b.icmp_imm(Ult, moved, (limit - start) as u64)
    })
}

/// `(x < 0) != (y < 0)`, as floor division tests it.
fn signs_differ(b: &mut impl Fold, (first, second): (Reg, Reg)) -> Option<Reg> {
    let signed = |condition| {
        let (predicate, x, zero) = comparison(b.code(), condition)?;
        (predicate == IntPredicate::Slt && b.code().value(zero) == Some(0)).then_some(x)
    };
    let (x, y) = (signed(first)?, signed(second)?);
    (b.ty(x) == b.ty(y) && b.ty(x).is_int()).then(|| {
        let differences = b.xor(x, y);
        b.icmp_imm(IntPredicate::Slt, differences, 0)
    })
}

/// A select of the lesser or the greater of two narrow numbers.
fn extremum(b: &mut impl Fold, op: &Op<'_>) -> Option<Reg> {
    use IntPredicate::*;
    let ((predicate, left, right), x, y) = (comparison(b.code(), op.reg(0))?, op.reg(1), op.reg(2));
    let predicate = match (left, right) {
        compared if compared == (x, y) => predicate,
        compared if compared == (y, x) => predicate.swapped(),
        _ => return None,
    };
    let opcode: Opcode = match predicate {
        Eq | Ne => return None,
        Ult | Ule => op::G_UMIN,
        Ugt | Uge => op::G_UMAX,
        Slt | Sle => op::G_SMIN,
        Sgt | Sge => op::G_SMAX,
    };
    Some(b.binary(opcode, x, y))
}
