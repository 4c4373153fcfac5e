//! Generic operations on integers and pointers.

use super::Lane;
use super::generic::{Element, Operand};
use crate::logic::Term;
use gisel::ir::{Flags, IntPredicate, op};

pub fn compare(predicate: IntPredicate, a: Term, b: Term) -> Term {
    use IntPredicate::*;
    let signed = predicate.is_signed();
    match predicate.unsigned() {
        Eq => a.equals(b),
        Ne => !a.equals(b),
        Ult => a.less(b, signed),
        Ugt => b.less(a, signed),
        Uge => !a.less(b, signed),
        _ => !b.less(a, signed),
    }
}

pub fn least(a: Term, b: Term, signed: bool) -> Term {
    a.less(b, signed).select(a, b)
}

pub fn greatest(a: Term, b: Term, signed: bool) -> Term {
    a.less(b, signed).select(b, a)
}

pub fn magnitude(a: Term) -> Term {
    a.sign().select(-a, a)
}

pub fn count_ones(a: Term) -> Term {
    a.parts(1).map(|bit| bit.resize(8)).reduce(|sum, bit| sum + bit).unwrap().resize(a.width())
}

/// How many zeros come before the first one, or `none`.
fn count_zeros(bits: impl DoubleEndedIterator<Item = Term>, none: Term) -> Term {
    let bits: Vec<Term> = bits.collect();
    bits.iter()
        .enumerate()
        .rfold(none, |later, (index, bit)| bit.select(none.number(index as i128), later))
}

pub fn leading_zeros(a: Term, none: i128) -> Term {
    count_zeros(a.parts(1).rev(), a.number(none))
}

pub fn trailing_zeros(a: Term, none: i128) -> Term {
    count_zeros(a.parts(1), a.number(none))
}

/// The whole product, in twice the bits.
pub fn product(a: Term, b: Term, signed: bool) -> Term {
    a.extend(2 * a.width(), signed) * b.extend(2 * a.width(), signed)
}

/// The sum or the difference with a carry, and the carry or the overflow that it gives.
pub fn carrying(a: Term, b: Term, carry: Term, subtracts: bool, signed: bool) -> [Term; 2] {
    let width = a.width();
    let (a, b, carry) =
        (a.extend(width + 1, signed), b.extend(width + 1, signed), carry.resize(width + 1));
    let whole = if subtracts { a - b - carry } else { a + b + carry };
    [whole.low(width), !fits(whole, width, signed)]
}

pub fn fits(a: Term, width: u32, signed: bool) -> Term {
    a.low(width).extend(a.width(), signed).equals(a)
}

/// A signed number, brought into the range of `width` bits.
pub fn saturated(a: Term, width: u32, signed: bool) -> Term {
    let lowest = Term::constant(width, u128::from(signed) << (width - 1));
    fits(a, width, signed).select(a.low(width), a.sign().select(lowest, !lowest))
}

pub fn saturating(a: Term, b: Term, subtracts: bool, signed: bool) -> Term {
    let [x, y] = [a, b].map(|it| it.extend(a.width() + 2, signed));
    saturated(if subtracts { x - y } else { x + y }, a.width(), signed)
}

/// Ones in so many low bits.
pub fn low_mask(width: u32, count: Term) -> Term {
    !(!Term::constant(width, 0)).shift_left(count)
}

/// The low `count` bits, with zeros or their sign above them.
pub fn extended_from(a: Term, count: Term, signed: bool) -> Term {
    let mask = low_mask(a.width(), count);
    let top = mask ^ mask.shift_right(mask.number(1), false);
    (Term::truth(signed) & !(a & top).is(0)).select(a | !mask, a & mask)
}

pub fn modulo(a: Term, divisor: u32) -> Term {
    let wide = a.resize(a.width().max(8));
    wide.urem(wide.number(divisor.into())).low(8)
}

pub fn results(element: &Element) -> Option<Vec<Lane>> {
    use op::*;
    let (opcode, width, no) = (element.operation.opcode, element.ty.bits(), Term::truth(false));
    let (a, b) = (element.arg(0), element.lanes.get(1).map_or(no, |it| it.bits));
    let signed =
        [G_SMULH, G_SDIV, G_SREM, G_ASHR, G_SMIN, G_SMAX, G_SCMP, G_SADDSAT, G_SSUBSAT, G_SSHLSAT];
    let signed = signed.contains(&opcode) || [G_SADDO, G_SSUBO, G_SMULO].contains(&opcode);
    let wraps = |wraps: &dyn Fn(bool) -> Term| {
        let flags = [(element.has(Flags::NUW), false), (element.has(Flags::NSW), true)];
        Term::any(
            flags.into_iter().filter(|it| it.0 != no).map(|(has, signed)| has & wraps(signed)),
        )
    };
    let too_far =
        || !b.resize(b.width().max(8)).below(Term::constant(b.width().max(8), width.into()));
    let loses_bits = |signed| !a.shift_left(b).shift_right(b, signed).equals(a);
    let (bits, poison) = match opcode {
        G_ADD => (a + b, wraps(&|signed| carrying(a, b, no, false, signed)[1])),
        G_SUB => (a - b, wraps(&|signed| carrying(a, b, no, true, signed)[1])),
        G_MUL => (a * b, wraps(&|signed| !fits(product(a, b, signed), width, signed))),
        G_PTR_ADD => (a + b, no),
        G_UMULH | G_SMULH => (product(a, b, signed).field(width, width), no),
        G_UDIV | G_SDIV | G_UREM | G_SREM => {
            let [x, y] = [a, b].map(|it| if signed { magnitude(it) } else { it });
            let (bits, is_negative) = match opcode {
                G_UDIV | G_SDIV => (x.udiv(y), a.sign() ^ b.sign()),
                _ => (x.urem(y), a.sign()),
            };
            let overflows = Term::truth(signed) & a.is(1 << (width - 1)) & b.is(-1);
            let is_inexact = element.has(Flags::EXACT) & !x.urem(y).is(0);
            (
                (Term::truth(signed) & is_negative).select(-bits, bits),
                b.is(0) | overflows | is_inexact,
            )
        }
        G_AND | G_PTRMASK => (a & b, no),
        G_OR => (a | b, element.has(Flags::DISJOINT) & !(a & b).is(0)),
        G_XOR => (a ^ b, no),
        G_SHL => (a.shift_left(b), too_far() | wraps(&loses_bits)),
        G_LSHR | G_ASHR => {
            let is_inexact = element.has(Flags::EXACT) & !(a & low_mask(width, b)).is(0);
            (a.shift_right(b, signed), too_far() | is_inexact)
        }
        G_FSHL => (b.under(a).shift_left(modulo(element.arg(2), width)).field(width, width), no),
        G_FSHR => (b.under(a).shift_right(modulo(element.arg(2), width), false).low(width), no),
        G_SMIN | G_UMIN => (least(a, b, signed), no),
        G_SMAX | G_UMAX => (greatest(a, b, signed), no),
        G_ABS => (magnitude(a), no),
        G_SCMP | G_UCMP => (b.less(a, signed).resize(width) - a.less(b, signed).resize(width), no),
        G_UADDSAT | G_SADDSAT => (saturating(a, b, false, signed), no),
        G_USUBSAT | G_SSUBSAT => (saturating(a, b, true, signed), no),
        G_USHLSAT | G_SSHLSAT => {
            (saturated(a.extend(2 * width, signed).shift_left(b), width, signed), too_far())
        }
        G_UADDO | G_SADDO | G_USUBO | G_SSUBO | G_UADDE | G_USUBE => {
            let carry = element.lanes.get(2).map_or(no, |it| it.bits);
            let subtracts = [G_USUBO, G_SSUBO, G_USUBE].contains(&opcode);
            return Some(carrying(a, b, carry, subtracts, signed).map(Lane::from).into());
        }
        G_UMULO | G_SMULO => {
            let whole = product(a, b, signed);
            return Some(vec![(a * b).into(), (!fits(whole, width, signed)).into()]);
        }
        G_CTPOP => (count_ones(a), no),
        G_CTLZ => (leading_zeros(a, width.into()), no),
        G_CTTZ => (trailing_zeros(a, width.into()), no),
        G_CTLZ_ZERO_UNDEF => (leading_zeros(a, 0), a.is(0)),
        G_CTTZ_ZERO_UNDEF => (trailing_zeros(a, 0), a.is(0)),
        G_BSWAP => (Term::join(a.parts(8).rev()), no),
        G_BITREVERSE => (Term::join(a.parts(1).rev()), no),
        G_SEXT_INREG => (extended_from(a, b, true), no),
        G_ICMP if let Operand::IntPredicate(predicate) = element.operation.operands[0] => {
            (compare(predicate, a, b), no)
        }
        G_TRUNC => {
            let low = element.lanes[0].moved(|bits| bits.low(width));
            return Some(vec![low.poisoned_if(wraps(&|signed| !fits(a, width, signed)))]);
        }
        G_ZEXT => (a.resize(width), element.has(Flags::NNEG) & a.sign()),
        G_SEXT => (a.extend(width, true), no),
        G_PTRTOINT | G_INTTOPTR => (a.resize(width), no),
        _ => return None,
    };
    Some(vec![Lane::from(bits).poisoned_if(poison)])
}
