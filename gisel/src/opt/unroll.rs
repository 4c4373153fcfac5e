//! Unrolls the innermost loops whose trips can be counted.
//!
//! Copies go before the loop's own blocks, which stay the last to run. So no use after the loop
//! changes, and only they keep the test. The commonest loop, one block that is unrolled whole, is
//! left to the combiner, which folds each trip as it writes it.

use super::clone::ValueMap;
use super::combine::Repeat;
use super::cursor::Cursor;
use crate::analysis::cfg::{Loop, LoopInfo};
use crate::analysis::cost::{is_pure, size};
use crate::analysis::induction::{Counter, loop_inputs};
use crate::ir::{Block, Body, Entity, Flags, Inst, IntPredicate, Reg, SideTable, UnrollHint, op};
use crate::rewrite::Emit;

/// The largest loop that is unrolled whole, as its size times its trips.
const MAX_WHOLE: u64 = 420;
/// With more trips, a part of them is as good.
const MAX_WHOLE_TRIPS: u64 = 64;
/// The largest where that may let an array on the stack live in registers.
const MAX_WHOLE_WITH_ARRAY: u64 = 2400;
/// The largest body of a loop that is unrolled in part, and the most trips in it.
const MAX_PARTIAL: u64 = 128;
const MAX_FACTOR: u64 = 16;
/// What a branch adds to the size.
const BRANCH_SIZE: u64 = 4;

#[derive(Clone, Copy)]
struct Plan {
    span: Loop,
    counter: Counter,
    /// The counter's place among the phis.
    position: usize,
    trips: u64,
    /// The trips that run before the loop.
    peeled: u64,
    /// The trips in each round of the loop. It is zero if one trip is left, and so no loop.
    factor: u64,
}

/// What becomes of a value when the counter is a constant.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Kind {
    /// All trips share it.
    Fixed,
    /// It is a constant too.
    Counted,
    /// It is shared but for a constant, which an access can take as its offset.
    Linear,
    Other,
}

#[derive(Default)]
pub(super) struct Unroller {
    /// All `Fixed`, but while a loop is measured.
    kinds: SideTable<Reg, Kind>,
    clones: ValueMap,
    /// What each phi of the header has in the next trip.
    carried: Vec<Reg>,
    blocks: Vec<Block>,
    plans: Vec<Plan>,
    /// What the last run has left for the combiner, without which the code is ill-formed.
    pub(super) repeats: Vec<Repeat>,
}

/// What a round of unrolling has done.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Unrolled {
    Nothing,
    Loops,
    /// A loop within another is gone, so the other may be next.
    InnerLoop,
}

impl Unroller {
    /// Adds at most `budget` instructions, and takes those off it.
    pub(super) fn run(
        &mut self,
        cursor: &mut Cursor,
        loops: &LoopInfo,
        budget: &mut u64,
    ) -> Unrolled {
        self.plans.clear();
        self.repeats.clear();
        let plan = |&span| plan(cursor.body, span, &mut self.kinds, budget);
        self.plans.extend(loops.all().iter().filter_map(plan));
        if self.plans.is_empty() {
            return Unrolled::Nothing;
        }
        self.clones.begin(cursor.body);
        for index in 0..self.plans.len() {
            self.unroll(cursor, self.plans[index]);
        }
        cursor.commit();
        match self.plans.iter().any(|plan| plan.factor == 0 && plan.span.parent.is_some()) {
            true => Unrolled::InnerLoop,
            false => Unrolled::Loops,
        }
    }

    fn unroll(&mut self, cursor: &mut Cursor, plan: Plan) {
        let Plan { span, peeled, factor, .. } = plan;
        let (Some(entry), Some((latch, exit))) = (span.entry(), span.exit()) else { return };
        let (header, branch) = (span.header, cursor.body.terminator(latch));
        let was_hinted = UnrollHint::of(cursor.body.flags(branch)).is_some();
        cursor.body.set_flags(branch, Flags::empty());
        let body = &*cursor.body;
        tracing::debug!(%header, peeled, factor, "unrolled");
        if factor == 0 && header == latch {
            let test = body.def(body.uses(branch)[0].reg());
            let mut inputs = body.phis(header).iter().flat_map(|&phi| body.used_regs(phi));
            let is_last = body.insts(header).ends_with(&[test, branch]);
            let is_unused = is_last
                && body.opcode(test) == op::G_ICMP
                && inputs.all(|reg| body.def(reg) != test);
            drop(inputs);
            let test = if is_unused { test } else { Inst::NONE };
            self.repeats.push(Repeat { jump: branch, trips: plan.trips, test });
            return cursor.make_jump(branch, exit);
        }
        self.carried.clear();
        self.carried.extend(body.phis(header).iter().map(|&phi| loop_inputs(body, phi, latch).0));

        cursor.loc = body.loc(branch);
        cursor.block = cursor.new_block_before(header);
        cursor.body.redirect(entry, header, cursor.block);
        (0..peeled).for_each(|_| self.copy_trip(cursor, span));
        if factor == 0 {
            cursor.make_jump(branch, exit);
        } else {
            self.make_loop(cursor, plan, exit);
            if was_hinted {
                cursor.body.set_flags(cursor.body.terminator(latch), UnrollHint::DISABLE.flags());
            }
        }
        let from = cursor.block;
        cursor.jump(header);
        let body = &mut *cursor.body;
        for (position, &value) in self.carried.iter().enumerate() {
            body.set_uses(body.insts(header)[position], &[value.into(), from.into()]);
        }
        span.blocks().for_each(|block| self.clones.forget(body, block));
    }

    /// Makes a new header and all trips of a round but the last, with a counter of rounds.
    fn make_loop(&mut self, cursor: &mut Cursor, plan: Plan, exit: Block) {
        let Plan { span, counter, position, trips, peeled, factor } = plan;
        let ty = cursor.body.ty(self.carried[position]);
        let stride = factor.wrapping_mul(counter.step as u64);
        let [start, stride, end] =
            [counter.at(peeled), stride, counter.at(trips)].map(|bits| cursor.constant(ty, bits));
        self.carried[position] = start;
        let (before, head) = (cursor.block, cursor.new_block_before(span.header));
        cursor.jump(head);
        let next = cursor.body.new_reg(ty);
        for (index, value) in self.carried.iter_mut().enumerate() {
            let phi = cursor.body.insts(span.header)[index];
            let returning =
                if index == position { next } else { loop_inputs(cursor.body, phi, span.last).1 };
            let uses = [(*value).into(), before.into(), returning.into(), span.last.into()];
            *value = cursor.op(op::PHI, cursor.body.ty(*value), &uses);
        }
        let count = self.carried[position];
        (1..factor).for_each(|_| self.copy_trip(cursor, span));

        let copies = std::mem::replace(&mut cursor.block, span.last);
        cursor.body.insts_mut(span.last).pop();
        cursor.define(next, op::G_ADD, &[count.into(), stride.into()]);
        let again = cursor.icmp(IntPredicate::Ne, next, end);
        cursor.effect(op::G_BRCOND, &[again.into(), head.into(), exit.into()]);
        cursor.block = copies;
    }

    /// Appends one trip without its test, and leaves the cursor at its end.
    fn copy_trip(&mut self, cursor: &mut Cursor, span: Loop) {
        for (&phi, &value) in cursor.body.insts(span.header).iter().zip(&self.carried) {
            self.clones.set(cursor.body.result(phi), value);
        }
        self.blocks.clear();
        self.blocks.push(cursor.block);
        self.blocks.extend(span.blocks().skip(1).map(|_| cursor.new_block_before(span.header)));
        let rename = |block: Block| self.blocks[block.index() - span.header.index()];
        for block in span.blocks() {
            cursor.block = rename(block);
            let first = if block == span.header { self.carried.len() } else { 0 };
            for position in first..cursor.body.insts(block).len() - usize::from(block == span.last)
            {
                self.clones.clone_inst(cursor, cursor.body.insts(block)[position], rename);
            }
        }
        let body = &*cursor.body;
        for (&phi, value) in body.insts(span.header).iter().zip(&mut self.carried) {
            *value = self.clones.get(loop_inputs(body, phi, span.last).1);
        }
    }
}

fn plan(
    body: &Body,
    span: Loop,
    kinds: &mut SideTable<Reg, Kind>,
    budget: &mut u64,
) -> Option<Plan> {
    span.exit().filter(|&(from, _)| span.is_innermost && from == span.last)?;
    let counted = |(position, &phi)| {
        let counter = Counter::of(body, span.header, phi)?;
        Some((position, counter, counter.trips()?))
    };
    let (position, counter, trips) = body.phis(span.header).iter().enumerate().find_map(counted)?;

    let count: u64 = span.blocks().map(|block| body.insts(block).len() as u64).sum();
    let mut afford = |(peeled, factor): (u64, u64)| {
        let copies = peeled + factor.saturating_sub(1);
        *budget = budget.checked_sub(count.saturating_mul(copies))?;
        Some(Plan { span, counter, position, trips, peeled, factor })
    };
    let hint = UnrollHint::of(body.flags(body.terminator(span.last)));
    if let Some(factor) = hint.map(UnrollHint::count) {
        let shape = if factor >= trips { (trips - 1, 0) } else { (trips % factor, factor) };
        let is_possible = shape.1 == 0 || factor > 1 && span.header == span.last;
        let plan = is_possible.then(|| afford(shape)).flatten();
        tracing::debug!(header = %span.header, trips, factor, is_followed = plan.is_some(), "hint");
        // A loop that cannot be unrolled whole may still be in part.
        if plan.is_some() || hint != Some(UnrollHint::FULL) {
            return plan;
        }
    }
    afford(choose_shape(body, span, (position, trips, count), kinds)?)
}

/// How many trips to peel, and the factor, for a loop of `count` instructions without a hint.
fn choose_shape(
    body: &Body,
    span: Loop,
    (position, trips, count): (usize, u64, u64),
    kinds: &mut SideTable<Reg, Kind>,
) -> Option<(u64, u64)> {
    let header = span.header;
    // What folds away still takes time to compile.
    let least = (count / 4).max(1);
    let largest = if body.slots.is_empty() { MAX_WHOLE } else { MAX_WHOLE_WITH_ARRAY };
    if trips > 1 && trips.saturating_mul(least) > largest && 2 * least > MAX_PARTIAL {
        tracing::debug!(%header, trips, count, "not unrolled: too many instructions");
        return None;
    }
    let Measure { size, has_array } = measure(body, span, position, kinds);
    let total = size.max(least);
    let most = match has_array {
        true => largest,
        false if trips > MAX_WHOLE_TRIPS => 0,
        false => MAX_WHOLE,
    };
    if trips == 1 || trips.saturating_mul(total) <= most {
        Some((trips - 1, 0))
    } else if header == span.last
        && let Some(factor) = choose_factor(trips, (MAX_PARTIAL / total).min(MAX_FACTOR))
    {
        Some((trips % factor, factor))
    } else {
        tracing::debug!(%header, trips, size, "not unrolled: too large");
        None
    }
}

/// One trip of a loop, once it is unrolled.
struct Measure {
    /// The size of the instructions that stay after folding.
    size: u64,
    has_array: bool,
}

fn measure(body: &Body, span: Loop, counter: usize, kinds: &mut SideTable<Reg, Kind>) -> Measure {
    use op::*;
    kinds.grow(body.reg_count(), Kind::Fixed);
    let (mut total, mut has_array) = (0, false);
    for block in span.blocks() {
        total += if block == span.last { 0 } else { BRANCH_SIZE };
        for &inst in body.insts(block) {
            let variables = body.used_regs(inst).filter(|&reg| body.constant(reg).is_none());
            let (least, most) = variables.fold((Kind::Other, Kind::Fixed), |(least, most), reg| {
                (least.min(kinds[reg]), most.max(kinds[reg]))
            });
            let kind = match body.opcode(inst) {
                _ if inst == body.insts(span.header)[counter] => Kind::Counted,
                _ if !is_pure(body, inst) => Kind::Other,
                _ if least == most && most <= Kind::Counted => most,
                G_ADD | G_SHL | G_MUL | G_ZEXT | G_SEXT | G_PTR_ADD => most.max(Kind::Linear),
                _ => Kind::Other,
            };
            body.defined_regs(inst).for_each(|reg| kinds[reg] = kind);
            total += if kind == Kind::Other { size(body, inst).into() } else { 0 };
            has_array |= body.mem(inst).is_some_and(|mem| mem.space == body.dialect.stack_space);
        }
    }
    for &inst in span.blocks().flat_map(|block| body.insts(block)) {
        body.defined_regs(inst).for_each(|reg| kinds[reg] = Kind::Fixed);
    }
    Measure { size: total, has_array: has_array && !body.slots.is_empty() }
}

/// Neighbouring accesses merge by powers of two. A little less is worth it if nothing is left over.
fn choose_factor(trips: u64, most: u64) -> Option<u64> {
    let power = 1 << most.min(trips / 2).checked_ilog2().filter(|&log| log > 0)?;
    let divides = |factor: &u64| trips.is_multiple_of(*factor);
    let near = (power / 2..=most.min(trips / 2)).rev().filter(|&factor| factor > 1);
    Some([power].into_iter().chain(near).find(divides).unwrap_or((power / 2).max(2)))
}
