//! Induction variables: phis that count from a constant in constant steps, and their trip counts.

use crate::ir::{Block, Body, Inst, IntPredicate, Reg, low_mask, op, sign_extend};

/// How many copies a value is followed through.
const MAX_COPIES: usize = 4;

/// An induction variable that the branch of its loop's latch tests.
#[derive(Clone, Copy)]
pub(crate) struct Counter {
    pub(crate) start: u64,
    pub(crate) step: i64,
    bits: u32,
    /// The loop continues while `counter + offset` and `bound` satisfy `predicate`.
    pub(crate) offset: u64,
    pub(crate) predicate: IntPredicate,
    bound: Option<u64>,
    /// The register of the bound.
    pub(crate) limit: Reg,
}

/// The bits that are always zero in a phi of `header`, if it counts the trips of a loop.
pub(crate) fn known_zeros(body: &Body, header: Block, phi: Inst) -> Option<u64> {
    let counter = Counter::of(body, header, phi)?;
    let Counter { start, step, .. } = counter;
    let low_zeros = low_mask((start | step as u64).trailing_zeros());
    let largest = counter.largest().unwrap_or(u64::MAX);
    Some(!low_mask(64 - largest.leading_zeros()) | low_zeros)
}

/// What a header's phi gets from its two predecessors: on entry, and from `latch`.
pub(crate) fn loop_inputs(body: &Body, phi: Inst, latch: Block) -> (Reg, Reg) {
    let uses = body.uses(phi);
    let (first, second) = (uses[0].reg(), uses[2].reg());
    if uses[1].block() == latch { (second, first) } else { (first, second) }
}

impl Counter {
    pub(crate) fn of(body: &Body, header: Block, phi: Inst) -> Option<Counter> {
        let &[first, first_from, second, second_from] = body.uses(phi) else { return None };
        let (start, next, latch) = match first_from.block() >= header {
            true => (second, first, first_from.block()),
            false => (first, second, second_from.block()),
        };
        let value = body.result(phi);
        let ty = body.ty(value);
        if latch < header || !ty.is_int() || ty.is_vector() || !(2..=64).contains(&ty.bits()) {
            return None;
        }
        let start = constant(body, start.reg())?;
        let step = sign_extend(distance(body, value, next.reg())?, ty.bits());
        let &[condition, yes, no] = body.uses(body.terminator(latch)) else { return None };
        let compared = body.defined_by(original(body, condition.reg()), op::G_ICMP)?;
        let (predicate, left, right) =
            (compared[0].int_predicate(), compared[1].reg(), compared[2].reg());
        let (predicate, offset, bound) = match distance(body, value, left) {
            Some(offset) => (predicate, offset, right),
            None => (predicate.swapped(), distance(body, value, right)?, left),
        };
        let predicate = if yes.block() == header { predicate } else { predicate.inverse() };
        let (bits, limit, bound) = (ty.bits(), bound, constant(body, bound));
        (step != 0 && yes != no).then_some(Counter {
            start,
            step,
            bits,
            offset,
            predicate,
            bound,
            limit,
        })
    }

    /// The trip count, if the loop leaves only by the latch's branch. No value of the counter
    /// occurs twice.
    pub(crate) fn trips(&self) -> Option<u64> {
        use IntPredicate::*;
        let Counter { predicate, bits, .. } = *self;
        let number = |value: u64| match predicate.is_signed() {
            true => i128::from(sign_extend(value, bits)),
            false => i128::from(value & low_mask(bits)),
        };
        let (first, bound) = (number(self.start.wrapping_add(self.offset)), number(self.bound?));
        let (step, stride) = (i128::from(self.step), i128::from(self.step).abs());
        let ahead = (bound - first) * step.signum();
        let repeats = match (predicate.unsigned(), step > 0) {
            (Ne, _) => Some(ahead.rem_euclid(1 << bits)).filter(|it| it % stride == 0)? / stride,
            _ if !predicate.holds(first.cmp(&bound)) => 0,
            (Ult, true) | (Ugt, false) => (ahead + stride - 1) / stride,
            (Ule, true) | (Uge, false) => ahead / stride + 1,
            _ => return None,
        };
        let last = first + repeats * step;
        let wraps = predicate != Ne && number(last as u64) != last;
        u64::try_from(repeats + 1).ok().filter(|_| !wraps)
    }

    /// Whether each step takes it towards its bound, and `trips` of them add up without overflow.
    pub(crate) fn approaches_bound(&self, trips: u64) -> bool {
        use IntPredicate::*;
        let distance = self.step.unsigned_abs().checked_mul(trips);
        matches!(
            (self.predicate.unsigned(), self.step > 0),
            (Ne, _) | (Ult | Ule, true) | (Ugt | Uge, false)
        ) && distance.is_some_and(|it| it <= low_mask(self.bits))
    }

    /// The counter's value in that trip, counted from 0.
    pub(crate) fn at(&self, trip: u64) -> u64 {
        self.start.wrapping_add(trip.wrapping_mul(self.step as u64)) & low_mask(self.bits)
    }

    /// An upper bound on the counter's unsigned value.
    fn largest(&self) -> Option<u64> {
        let Some(trips) = self.trips() else {
            // `i + 1 < n` fails at the signed maximum for any `n`, so such a counter cannot wrap.
            let greatest = low_mask(self.bits - 1);
            let counts_up = (self.step, self.offset, self.predicate) == (1, 1, IntPredicate::Slt);
            return (counts_up && self.start < greatest).then_some(greatest);
        };
        let last = i128::from(self.start) + i128::from(trips - 1) * i128::from(self.step);
        let last = u64::try_from(last).ok().filter(|&last| last <= low_mask(self.bits))?;
        Some(last.max(self.start))
    }
}

fn original(body: &Body, mut reg: Reg) -> Reg {
    for _ in 0..MAX_COPIES {
        let Some(uses) = body.defined_by(reg, op::COPY) else { break };
        reg = uses[0].reg();
    }
    reg
}

fn constant(body: &Body, reg: Reg) -> Option<u64> {
    body.constant(original(body, reg))
}

/// `to - from`, if `to` is `from` plus a constant.
fn distance(body: &Body, from: Reg, to: Reg) -> Option<u64> {
    let to = original(body, to);
    if to == from {
        return Some(0);
    }
    let sum =
        body.defined_by(to, op::G_ADD).filter(|uses| original(body, uses[0].reg()) == from)?;
    constant(body, sum[1].reg())
}
