//! Integer operations on one element.
//!
//! Bitwise operations, shifts by a known amount, sums and differences are exact about which result
//! bits depend on undefined ones. The rest bound the result by the operands' ranges.

use crate::scalar::ones;
use crate::{Cause, Scalar};
use dashu_int::ops::BitTest;
use dashu_int::{IBig, UBig};
use gisel::IntPredicate;
use gisel::ir::{Flags, Opcode, op};

/// The least and the greatest value of some number.
type Range = (IBig, IBig);

/// The result of an operation whose operands and result are integers of one width, if `opcode` is
/// one. A shift's amount may have another width.
pub(crate) fn arithmetic(opcode: Opcode, flags: Flags, args: &[&Scalar]) -> Option<Scalar> {
    let (a, b) = (*args.first()?, *args.get(1).unwrap_or(&args[0]));
    let width = a.width;
    let between = |(low, high): Range| Scalar::between(width, low, high);
    let wraps = |exact: fn(&Scalar, &Scalar, bool) -> Range| {
        let may_wrap = |signed| overflow(exact(a, b, signed), width, signed).to_u64() != Some(0);
        flags.contains(Flags::NUW) && may_wrap(false)
            || flags.contains(Flags::NSW) && may_wrap(true)
    };
    let poison_if = |poison, result| if poison { Scalar::poison(width) } else { result };
    Some(match opcode {
        op::G_ADD | op::G_PTR_ADD => {
            poison_if(opcode == op::G_ADD && wraps(sum), add(a, b, &Scalar::truth(false), width))
        }
        op::G_SUB => poison_if(wraps(difference), add(a, &b.not(), &Scalar::truth(true), width)),
        op::G_MUL => poison_if(wraps(product), multiply(a, b)),
        op::G_UMULH | op::G_SMULH => {
            let (low, high) = product(a, b, opcode == op::G_SMULH);
            between((low >> width as usize, high >> width as usize))
        }
        op::G_UDIV | op::G_SDIV | op::G_UREM | op::G_SREM => divide(opcode, flags, a, b),
        op::G_AND | op::G_PTRMASK => a.monotonic(b, |a, b| a & b),
        op::G_OR => {
            let overlaps =
                flags.contains(Flags::DISJOINT) && !(a.highest() & b.highest()).is_zero();
            poison_if(overlaps, a.monotonic(b, |a, b| a | b))
        }
        op::G_XOR => Scalar::partial(width, &a.bits ^ &b.bits, &a.undefined | &b.undefined),
        op::G_SHL | op::G_LSHR | op::G_ASHR => shift(opcode, flags, a, b),
        op::G_FSHL | op::G_FSHR => funnel_shift(opcode == op::G_FSHL, a, b, args[2]),
        op::G_UMIN | op::G_SMIN | op::G_UMAX | op::G_SMAX => {
            let signed = matches!(opcode, op::G_SMIN | op::G_SMAX);
            let pick = if matches!(opcode, op::G_UMIN | op::G_SMIN) { Ord::min } else { Ord::max };
            let (a, b) = (a.range(signed), b.range(signed));
            between((pick(a.0, b.0), pick(a.1, b.1)))
        }
        op::G_ABS => {
            let (low, high) = a.range(true);
            between((low.clone().max(-&high).max(IBig::ZERO), high.max(-low)))
        }
        op::G_UADDSAT => saturate(sum(a, b, false), width, false),
        op::G_SADDSAT => saturate(sum(a, b, true), width, true),
        op::G_USUBSAT => saturate(difference(a, b, false), width, false),
        op::G_SSUBSAT => saturate(difference(a, b, true), width, true),
        op::G_USHLSAT | op::G_SSHLSAT => match shift_amount(b, width) {
            Some(amount) => {
                let (low, high) = a.range(opcode == op::G_SSHLSAT);
                saturate((low << amount, high << amount), width, opcode == op::G_SSHLSAT)
            }
            None => Scalar::undefined(width).poisoned_if(b.highest() >= UBig::from(width)),
        },
        op::G_CTPOP => between((a.bits.count_ones().into(), a.highest().count_ones().into())),
        op::G_CTLZ | op::G_CTLZ_ZERO_UNDEF => {
            let count = |bits: &UBig| IBig::from(width as usize - bits.bit_len());
            let zero = opcode == op::G_CTLZ_ZERO_UNDEF && a.bits.is_zero();
            poison_if(zero, between((count(&a.highest()), count(&a.bits))))
        }
        op::G_CTTZ | op::G_CTTZ_ZERO_UNDEF => {
            let count = |bits: &UBig| IBig::from(trailing_zeros(bits, width));
            let zero = opcode == op::G_CTTZ_ZERO_UNDEF && a.bits.is_zero();
            poison_if(zero, between((count(&a.highest()), count(&a.bits))))
        }
        op::G_BSWAP => reverse(a, 8),
        op::G_BITREVERSE => reverse(a, 1),
        _ => return None,
    })
}

/// The result and the carry or overflow, if `opcode` gives both.
pub(crate) fn with_overflow(opcode: Opcode, args: &[&Scalar]) -> Option<[Scalar; 2]> {
    let [a, b, rest @ ..] = args else { return None };
    let width = a.width;
    let carry = rest.first().map_or_else(|| Scalar::truth(false), |&carry| carry.clone());
    let plain = |opcode| arithmetic(opcode, Flags::empty(), args);
    Some(match opcode {
        op::G_UADDO | op::G_UADDE => {
            let whole = add(a, b, &carry, width + 1);
            [whole.resize(width), whole.field(width, 1)]
        }
        op::G_USUBO | op::G_USUBE => {
            let whole = add(a, &b.not(), &carry.not(), width + 1);
            [whole.resize(width), whole.field(width, 1).not()]
        }
        op::G_SADDO => [plain(op::G_ADD)?, overflow(sum(a, b, true), width, true)],
        op::G_SSUBO => [plain(op::G_SUB)?, overflow(difference(a, b, true), width, true)],
        op::G_UMULO => [multiply(a, b), overflow(product(a, b, false), width, false)],
        op::G_SMULO => [multiply(a, b), overflow(product(a, b, true), width, true)],
        _ => return None,
    })
}

pub(crate) fn compare(predicate: IntPredicate, a: &Scalar, b: &Scalar) -> Scalar {
    use IntPredicate::*;
    match predicate {
        Eq | Ne => {
            let undefined = &a.undefined | &b.undefined;
            let differs = (&a.bits ^ &b.bits | &undefined) != undefined;
            let known = differs || undefined.is_zero();
            if known { Scalar::truth(differs == (predicate == Ne)) } else { Scalar::undefined(1) }
        }
        Ult | Slt => less(a, b, predicate == Slt),
        Ugt | Sgt => less(b, a, predicate == Sgt),
        Uge | Sge => less(a, b, predicate == Sge).not(),
        _ => less(b, a, predicate == Sle).not(),
    }
}

/// -1, 0 or 1 as `a` is below, equal to or above `b`.
pub(crate) fn three_way(a: &Scalar, b: &Scalar, signed: bool, width: u32) -> Scalar {
    let (low, high) = difference(a, b, signed);
    Scalar::between(width, low.signum(), high.signum())
}

pub(crate) fn truncate(a: &Scalar, flags: Flags, width: u32) -> Scalar {
    let may_wrap = |signed| overflow(a.range(signed), width, signed).to_u64() != Some(0);
    if flags.contains(Flags::NUW) && may_wrap(false) || flags.contains(Flags::NSW) && may_wrap(true)
    {
        return Scalar::poison(width);
    }
    a.resize(width)
}

/// Fails if the division is undefined behaviour.
pub(crate) fn check_division(opcode: Opcode, a: &Scalar, b: &Scalar) -> Result<(), Cause> {
    if !b.is_defined() {
        return Err(Cause::Undefined { role: "divisor", value: b.clone() });
    }
    if b.bits.is_zero() {
        return Err(Cause::DivisionByZero);
    }
    let by_minus_one = matches!(opcode, op::G_SDIV | op::G_SREM) && b.bits == ones(b.width);
    if by_minus_one && a.range(true).0 == limits(a.width, true).0 {
        return Err(Cause::DivisionOverflow);
    }
    Ok(())
}

pub(crate) fn limits(width: u32, signed: bool) -> Range {
    let count = IBig::ONE << (width - u32::from(signed)) as usize;
    (if signed { -&count } else { IBig::ZERO }, count - IBig::ONE)
}

/// Whether a number in this range is outside the type's.
fn overflow((low, high): Range, width: u32, signed: bool) -> Scalar {
    let (least, greatest) = limits(width, signed);
    if low >= least && high <= greatest {
        Scalar::truth(false)
    } else if high < least || low > greatest {
        Scalar::truth(true)
    } else {
        Scalar::undefined(1)
    }
}

pub(crate) fn saturate((low, high): Range, width: u32, signed: bool) -> Scalar {
    let (least, greatest) = limits(width, signed);
    Scalar::between(width, low.clamp(least.clone(), greatest.clone()), high.clamp(least, greatest))
}

fn sum(a: &Scalar, b: &Scalar, signed: bool) -> Range {
    let (a, b) = (a.range(signed), b.range(signed));
    (a.0 + b.0, a.1 + b.1)
}

fn difference(a: &Scalar, b: &Scalar, signed: bool) -> Range {
    let (a, b) = (a.range(signed), b.range(signed));
    (a.0 - b.1, a.1 - b.0)
}

fn product(a: &Scalar, b: &Scalar, signed: bool) -> Range {
    let (a, b) = (a.range(signed), b.range(signed));
    if a.0 == a.1 && b.0 == b.1 {
        let product = a.0 * b.0;
        return (product.clone(), product);
    }
    let mut corners = [&a.0 * &b.0, &a.0 * &b.1, &a.1 * &b.0, &a.1 * &b.1];
    corners.sort();
    let [low, _, _, high] = corners;
    (low, high)
}

fn less(a: &Scalar, b: &Scalar, signed: bool) -> Scalar {
    let (a, b) = (a.range(signed), b.range(signed));
    match (a.1 < b.0, a.0 < b.1) {
        (always, sometimes) if always == sometimes => Scalar::truth(always),
        _ => Scalar::undefined(1),
    }
}

/// A carry is in doubt exactly where the least and the greatest sum differ.
fn add(a: &Scalar, b: &Scalar, carry: &Scalar, width: u32) -> Scalar {
    let least = &a.bits + &b.bits + &carry.bits;
    if a.is_defined() && b.is_defined() && carry.is_defined() {
        return Scalar::partial(width, least, UBig::ZERO);
    }
    let greatest = a.highest() + b.highest() + carry.highest();
    let undefined = greatest ^ &least | &a.undefined | &b.undefined;
    Scalar::partial(width, least, undefined)
}

fn trailing_zeros(bits: &UBig, width: u32) -> u32 {
    bits.trailing_zeros().map_or(width, |count| count as u32)
}

fn multiply(a: &Scalar, b: &Scalar) -> Scalar {
    let width = a.width;
    let least = &a.bits * &b.bits;
    if a.is_defined() && b.is_defined() {
        return Scalar::partial(width, least, UBig::ZERO);
    }
    let reach = |a: &Scalar, b: &Scalar| {
        trailing_zeros(&a.undefined, width) + trailing_zeros(&b.highest(), width)
    };
    let first = reach(a, b).min(reach(b, a)) as usize;
    let undefined = UBig::ones((a.highest() * b.highest()).bit_len()) >> first << first;
    Scalar::partial(width, least, undefined)
}

/// The divisor is defined and not zero.
fn divide(opcode: Opcode, flags: Flags, a: &Scalar, b: &Scalar) -> Scalar {
    let signed = matches!(opcode, op::G_SDIV | op::G_SREM);
    let ((low, high), (divisor, _)) = (a.range(signed), b.range(signed));
    let remainder = a.is_defined().then(|| &low % &divisor);
    if matches!(opcode, op::G_UREM | op::G_SREM) {
        return match remainder {
            Some(remainder) => Scalar::wrapped(a.width, remainder),
            None => Scalar::between(a.width, low.min(IBig::ZERO), high.max(IBig::ZERO)),
        };
    }
    if flags.contains(Flags::EXACT) && remainder != Some(IBig::ZERO) {
        return Scalar::poison(a.width);
    }
    let (first, last) = (low / &divisor, high / divisor);
    Scalar::between(a.width, first.clone().min(last.clone()), first.max(last))
}

fn shift_amount(amount: &Scalar, width: u32) -> Option<usize> {
    amount.to_u64().filter(|&amount| amount < width.into()).map(|amount| amount as usize)
}

fn shift(opcode: Opcode, flags: Flags, a: &Scalar, amount: &Scalar) -> Scalar {
    let width = a.width;
    let Some(amount) = shift_amount(amount, width) else {
        // Whatever the amount comes to, bits move one way only.
        let highest = a.highest();
        let reached = match opcode {
            op::G_SHL => ones(width) ^ ones(trailing_zeros(&highest, width)),
            _ => UBig::ones(highest.bit_len()),
        };
        let poison = amount.highest() >= UBig::from(width) || !flags.is_empty();
        return Scalar::partial(width, UBig::ZERO, reached).poisoned_if(poison);
    };
    let may_wrap = |signed| {
        let (low, high) = a.range(signed);
        overflow((low << amount, high << amount), width, signed).to_u64() != Some(0)
    };
    if flags.contains(Flags::NUW) && may_wrap(false)
        || flags.contains(Flags::NSW) && may_wrap(true)
        || flags.contains(Flags::EXACT) && trailing_zeros(&a.highest(), width) < amount as u32
    {
        return Scalar::poison(width);
    }
    match opcode {
        op::G_SHL => a.rearranged(width, |bits| bits << amount),
        op::G_LSHR => a.field(amount as u32, width),
        _ => a.field(amount as u32, width - amount as u32).sign_extend(width),
    }
}

fn funnel_shift(left: bool, high: &Scalar, low: &Scalar, amount: &Scalar) -> Scalar {
    let width = high.width;
    let relevant =
        if width.is_power_of_two() { amount.resize(width.ilog2()) } else { amount.clone() };
    if !relevant.is_defined() {
        return Scalar::undefined(width);
    }
    let amount = &relevant.bits % width;
    low.concat(high).field(if left { width - amount } else { amount }, width)
}

/// Reverses the order of the groups of `group` bits.
fn reverse(a: &Scalar, group: usize) -> Scalar {
    let width = a.width as usize;
    a.rearranged(a.width, |bits| {
        let mut reversed = UBig::ZERO;
        for bit in (0..width / group * group).filter(|&bit| bits.bit(bit)) {
            reversed.set_bit(width - group - bit / group * group + bit % group);
        }
        reversed
    })
}
