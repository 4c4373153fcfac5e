//! Algebraic identities on scalars of at most 64 bits.
//!
//! Each rewrite either looks through one more definition or moves to a cheaper opcode, and the
//! operands were simplified when they were built, so a rewrite recurses only a few levels.

use super::evaluate::{decode, evaluate};
use super::{Code, Emit, Op, low_mask};
use crate::ir::{Flags, IntPredicate, Opcode, Operand, Props, Reg, Type, op};

/// A builder that can see into what it has built.
pub trait Fold: Emit {
    fn code(&self) -> &Code;

    /// Whether this opcode stays as it is on an `i32`. No fold may build what is lowered to its input.
    fn keeps_on_word(&self, _: Opcode) -> bool {
        true
    }
}

/// Something simpler than `op` that has its value, if there is any.
#[inline]
pub fn simplify(b: &mut impl Fold, op: &Op<'_>) -> Option<Reg> {
    if op.ty.is_vector() || op.ty.bits() > 64 {
        return None;
    }
    if let Some(&Operand::Reg(last)) = op.uses.last()
        && let Some(bits) = b.code().value(last)
        && op.uses.iter().all(|it| it.as_reg().is_none_or(|reg| b.code().value(reg).is_some()))
        && let Some(value) = evaluate(b.code(), op, last, bits)
    {
        return Some(b.constant(op.ty, value));
    }
    match *op.uses {
        [Operand::Reg(x)] => unary(b, op, x),
        [Operand::Reg(x), Operand::Reg(y)] if op.ty.is_float() => float_binary(b, op, x, y),
        [Operand::Reg(x), Operand::Reg(y)] => binary(b, op, x, y),
        [Operand::Reg(x), Operand::Imm(bits)] if op.opcode == op::G_SEXT_INREG => {
            sign_extend_in_register(b, x, bits as u32)
        }
        [Operand::IntPredicate(predicate), Operand::Reg(x), Operand::Reg(y)] => {
            compare(b, predicate, x, y)
        }
        [Operand::Reg(condition), Operand::Reg(x), Operand::Reg(y)]
            if op.opcode == op::G_SELECT =>
        {
            select(b, condition, x, y)
        }
        _ => None,
    }
}

fn unary(b: &mut impl Fold, op: &Op<'_>, x: Reg) -> Option<Reg> {
    let code = b.code();
    let undoes = |inverse| {
        let same_size = code.body.ty(x).bits() == op.ty.bits();
        code.unary(x, inverse).filter(|&source| same_size && code.body.ty(source) == op.ty)
    };
    match op.opcode {
        op::COPY => Some(x),
        op::G_FREEZE => code.is_undefined(x).then(|| b.constant(op.ty, 0)),
        op::G_BITCAST | op::G_FNEG | op::G_BSWAP | op::G_BITREVERSE => undoes(op.opcode),
        op::G_PTRTOINT => undoes(op::G_INTTOPTR),
        op::G_INTTOPTR => undoes(op::G_PTRTOINT),
        op::G_ABS => code.known(x).is_non_negative().then_some(x),
        op::G_FABS => {
            let source = code.unary(x, op::G_FNEG).or(code.unary(x, op::G_FABS))?;
            Some(b.fabs(source))
        }
        op::G_FCANONICALIZE => is_canonical(code, x).then_some(x),
        _ => None,
    }
}

/// Whether a float is the result of arithmetic, and so no signalling NaN.
fn is_canonical(code: &Code, x: Reg) -> bool {
    use op::*;
    [
        G_FADD,
        G_FSUB,
        G_FMUL,
        G_FMA,
        G_FCANONICALIZE,
        G_FMINNUM_IEEE,
        G_FMAXNUM_IEEE,
        G_SITOFP,
        G_UITOFP,
    ]
    .into_iter()
    .any(|opcode| code.body.defined_by(x, opcode).is_some())
}

/// The operation with its constant last, if that is first and may move.
#[inline(always)]
fn commuted(b: &mut impl Fold, op: &Op<'_>, x: Reg, y: Reg) -> Option<Reg> {
    let code = b.code();
    let is_misplaced = code.value(x).is_some()
        && code.value(y).is_none()
        && code.body.dialect.props(op.opcode).contains(Props::COMMUTATIVE);
    is_misplaced.then(|| b.emit(&Op { uses: &[y.into(), x.into()], ..*op }))
}

#[inline(always)]
fn float_binary(b: &mut impl Fold, op: &Op<'_>, x: Reg, y: Reg) -> Option<Reg> {
    match b.code().value(y) {
        Some(bits) => float_with_constant(b, op, x, decode(op.ty, bits)?),
        None => commuted(b, op, x, y),
    }
}

fn binary(b: &mut impl Fold, op: &Op<'_>, x: Reg, y: Reg) -> Option<Reg> {
    if let Some(commuted) = commuted(b, op, x, y) {
        return Some(commuted);
    }
    let code = b.code();
    let constant = code.value(y);
    let (known_x, known_y) = (code.known(x), code.known(y));
    let all = low_mask(op.ty.bits());
    match op.opcode {
        op::G_AND | op::G_OR | op::G_UMIN | op::G_UMAX | op::G_SMIN | op::G_SMAX if x == y => {
            Some(x)
        }
        op::G_SUB | op::G_XOR if x == y => Some(b.constant(op.ty, 0)),
        op::G_AND if known_x.zeros | known_y.ones == all => Some(x),
        op::G_OR if known_x.ones | known_y.zeros == all => Some(x),
        op::G_OR if known_y.ones | known_x.zeros == all => Some(y),
        op::G_UMIN if known_x.max() <= known_y.ones => Some(x),
        op::G_UMAX if known_x.ones >= known_y.max() => Some(x),
        op::G_ASHR if known_x.is_non_negative() => Some(b.binary(op::G_LSHR, x, y)),
        op::G_SDIV | op::G_SREM if known_x.is_non_negative() && known_y.is_non_negative() => {
            Some(b.binary(if op.opcode == op::G_SDIV { op::G_UDIV } else { op::G_UREM }, x, y))
        }
        op::G_ADD | op::G_SUB if op.ty == Type::I1 => Some(b.xor(x, y)),
        op::G_SHL | op::G_LSHR | op::G_ASHR => shift(b, op.opcode, x, constant?),
        _ => int_with_constant(b, op, x, constant?),
    }
}

fn float_with_constant(b: &mut impl Fold, op: &Op<'_>, x: Reg, value: f64) -> Option<Reg> {
    match (op.opcode, value) {
        (op::G_FADD, 0.0) if value.is_sign_negative() || op.flags.contains(Flags::NSZ) => Some(x),
        (op::G_FMUL, 1.0) => Some(x),
        (op::G_FMUL, -1.0) => Some(b.fneg(x)),
        _ => None,
    }
}

fn int_with_constant(b: &mut impl Fold, op: &Op<'_>, x: Reg, value: u64) -> Option<Reg> {
    let code = b.code();
    let inner = || code.with_constant(x, op.opcode);
    match op.opcode {
        op::G_ADD | op::G_SUB | op::G_XOR | op::G_PTR_ADD if value == 0 => Some(x),
        op::G_SUB => Some(b.binary_imm(op::G_ADD, x, value.wrapping_neg())),
        op::G_ADD => {
            inner().map(|(x, first)| b.binary_imm(op::G_ADD, x, first.wrapping_add(value)))
        }
        op::G_PTR_ADD => {
            let (base, first) = inner()?;
            let flags = op.flags & code.body.flags(code.body.def(x));
            let sum = b.constant(op.ty.as_int(), first.wrapping_add(value));
            Some(b.emit(&Op { flags, uses: &[base.into(), sum.into()], ..*op }))
        }
        op::G_MUL if value.is_power_of_two() => Some(b.shl_by(x, value.ilog2())),
        op::G_MUL if value == low_mask(op.ty.bits()) => Some(b.neg(x)),
        op::G_UDIV if value.is_power_of_two() => Some(b.lshr_by(x, value.ilog2())),
        op::G_UREM if value.is_power_of_two() => Some(b.and_imm(x, value - 1)),
        op::G_AND => match inner() {
            Some((x, first)) => Some(b.and_imm(x, first & value)),
            None => same_low_bits(code, x, 64 - value.leading_zeros()).map(|x| b.and_imm(x, value)),
        },
        op::G_OR => inner().map(|(x, first)| b.binary_imm(op::G_OR, x, first | value)),
        op::G_XOR => match code.body.defined_by(x, op::G_ICMP) {
            Some(&[predicate, x, y]) => {
                Some(b.icmp(predicate.int_predicate().inverse(), x.reg(), y.reg()))
            }
            _ => inner().map(|(x, first)| b.binary_imm(op::G_XOR, x, first ^ value)),
        },
        _ => None,
    }
}

/// What `x` was made from by a change to bits other than its low `bits`.
fn same_low_bits(code: &Code, x: Reg, bits: u32) -> Option<Reg> {
    if let Some((source, mask)) = code.with_constant(x, op::G_AND) {
        return (mask.trailing_ones() >= bits).then_some(source);
    }
    let uses = code.body.defined_by(x, op::G_SEXT_INREG)?;
    (uses[1].imm() >= bits.into()).then(|| uses[0].reg())
}

fn shift(b: &mut impl Fold, opcode: Opcode, x: Reg, amount: u64) -> Option<Reg> {
    let (code, ty) = (b.code(), b.ty(x));
    let bits = ty.bits();
    if amount >= bits.into() {
        return Some(b.undefined(ty));
    }
    let amount = amount as u32;
    if amount == 0 || opcode == op::G_ASHR && code.known(x).sign_bits() == bits {
        return Some(x);
    }
    if let Some((x, first)) = code.with_constant(x, opcode) {
        let total = first as u32 + amount;
        return (total < bits || opcode == op::G_ASHR)
            .then(|| b.shift_by(opcode, x, total.min(bits - 1)));
    }
    let opposite = if opcode == op::G_SHL { op::G_LSHR } else { op::G_SHL };
    let kept = bits - amount;
    match code.with_constant(x, opposite) {
        // A wider extension is lowered to these very shifts.
        Some(_)
            if opcode == op::G_ASHR && (ty != Type::I32 || !b.keeps_on_word(op::G_SEXT_INREG)) =>
        {
            None
        }
        Some((x, first)) if first == amount.into() => Some(match opcode {
            op::G_SHL => b.and_imm(x, !low_mask(amount)),
            op::G_LSHR => b.and_imm(x, low_mask(kept)),
            _ => b.op(op::G_SEXT_INREG, ty, &[x.into(), Operand::Imm(kept.into())]),
        }),
        _ if opcode == op::G_SHL => same_low_bits(code, x, kept).map(|x| b.shl_by(x, amount)),
        _ => None,
    }
}

fn sign_extend_in_register(b: &mut impl Fold, x: Reg, bits: u32) -> Option<Reg> {
    let known = b.code().known(x);
    if known.fits_signed(bits) {
        return Some(x);
    }
    if known.field(0, bits).is_non_negative() {
        return Some(b.and_imm(x, low_mask(bits)));
    }
    let source = same_low_bits(b.code(), x, bits)?;
    Some(b.op(op::G_SEXT_INREG, b.ty(x), &[source.into(), Operand::Imm(bits.into())]))
}

fn compare(b: &mut impl Fold, predicate: IntPredicate, x: Reg, y: Reg) -> Option<Reg> {
    use std::cmp::Ordering::{Equal, Greater, Less};
    let code = b.code();
    let (known_x, known_y) = (code.known(x), code.known(y));
    if !known_x.is_tracked() {
        return None;
    }
    if known_x.constant().is_some() {
        return Some(b.icmp(predicate.swapped(), y, x));
    }
    if !predicate.is_signed() || known_x.is_non_negative() && known_y.is_non_negative() {
        let differ = known_x.zeros & known_y.ones | known_x.ones & known_y.zeros != 0;
        let possible = [
            (Less, x != y && known_x.ones < known_y.max()),
            (Equal, !differ),
            (Greater, x != y && known_x.max() > known_y.ones),
        ];
        let can_give =
            |result| possible.iter().any(|&(order, can)| can && predicate.holds(order) == result);
        if !can_give(true) || !can_give(false) {
            return Some(b.constant(Type::I1, can_give(true).into()));
        }
    }
    // A truth value that was widened, and is now tested.
    let value = known_y.constant().filter(|_| predicate.is_equality())?;
    let (condition, if_true, if_false) = match *code.body.defined_by(x, op::G_SELECT)? {
        [condition, a, b] => (condition.reg(), code.value(a.reg())?, code.value(b.reg())?),
        _ => return None,
    };
    match (predicate.holds(if_true.cmp(&value)), predicate.holds(if_false.cmp(&value))) {
        (true, false) => Some(condition),
        (false, true) => Some(b.not(condition)),
        (both, _) => Some(b.constant(Type::I1, both.into())),
    }
}

fn select(b: &mut impl Fold, condition: Reg, x: Reg, y: Reg) -> Option<Reg> {
    let code = b.code();
    if x == y {
        return Some(x);
    }
    if let Some(value) = code.value(condition) {
        return Some(if value != 0 { x } else { y });
    }
    if let Some((inverse, _)) = code.with_constant(condition, op::G_XOR) {
        return Some(b.select(inverse, y, x));
    }
    // Targets with no wide minimum lower it to this very select.
    if b.ty(x) != Type::I32 {
        return None;
    }
    let &[predicate, left, right] = code.body.defined_by(condition, op::G_ICMP)? else {
        return None;
    };
    if predicate.int_predicate() == IntPredicate::Slt
        && b.ty(left.reg()) == Type::I32
        && let (Some(0), Some(0xffff_ffff), Some(0)) =
            (code.value(right.reg()), code.value(x), code.value(y))
    {
        return Some(b.sign_fill(left.reg()));
    }
    // The greater less the lesser is chosen as the greater itself would be.
    let distance =
        code.binary(x, op::G_SUB).filter(|&(a, c)| code.binary(y, op::G_SUB) == Some((c, a)));
    let compared = (left.reg(), right.reg());
    let distance = distance.filter(|&(a, c)| compared == (a, c) || compared == (c, a));
    let (x, y) = distance.unwrap_or((x, y));
    let predicate = match compared {
        _ if compared == (x, y) => predicate.int_predicate(),
        _ if compared == (y, x) => predicate.int_predicate().swapped(),
        _ => return None,
    };
    let (chosen, other) = match predicate {
        IntPredicate::Eq | IntPredicate::Ne => return None,
        IntPredicate::Ult | IntPredicate::Ule => (op::G_UMIN, op::G_UMAX),
        IntPredicate::Ugt | IntPredicate::Uge => (op::G_UMAX, op::G_UMIN),
        IntPredicate::Slt | IntPredicate::Sle => (op::G_SMIN, op::G_SMAX),
        IntPredicate::Sgt | IntPredicate::Sge => (op::G_SMAX, op::G_SMIN),
    };
    if !b.keeps_on_word(chosen) {
        return None;
    }
    let chosen = b.binary(chosen, x, y);
    if distance.is_none() {
        return Some(chosen);
    }
    let other = b.binary(other, x, y);
    Some(b.sub(chosen, other))
}
