//! Unrolls the innermost loops whose trips can be counted, and those that a hint asks for.
//!
//! Copies go before the loop's own blocks, which stay the last to run. So no use after the loop
//! changes, and only they keep the test. The commonest loop, one block that is unrolled whole, is
//! left to the combiner, which folds each trip as it writes it.

use super::clone::ValueMap;
use super::combine::Repeat;
use super::cursor::Cursor;
use crate::analysis::cfg::{Loop, LoopInfo};
use crate::analysis::cost::{is_pure, size, words};
use crate::analysis::induction::{Counter, loop_inputs};
use crate::ir::{
    Block, Body, Entity, Flags, Inst, IntPredicate, Props, Reg, SideTable, UnrollHint, op,
};
use crate::rewrite::Emit;

/// The largest loop that is unrolled whole, as its size times its trips.
const MAX_WHOLE: u64 = 420;
/// With more trips, a part of them is as good.
const MAX_WHOLE_TRIPS: u64 = 64;
/// The largest where that may let an array on the stack live in registers.
const MAX_WHOLE_WITH_ARRAY: u64 = 2400;
/// What each load under a condition adds to the first limit, and how far. Such loads do not merge,
/// so only straight code lets them share a wait.
const MASKED_LOAD_BONUS: u64 = 200;
const MAX_WHOLE_WITH_MASKS: u64 = 1200;
/// The size that the body of a loop aims at when it is unrolled in part. A loop that loads may go up
/// to the next power of two, since each round waits once for its memory.
const PARTIAL: u64 = 150;
/// The most trips in a round: without loads, with them, and where only a hint gives a reason.
const MAX_FACTOR: u64 = 16;
const MAX_FACTOR_WITH_LOADS: u64 = 32;
const MAX_RUNTIME_FACTOR: u64 = 8;
/// What a branch adds to the size.
const BRANCH_SIZE: u64 = 4;

#[derive(Clone, Copy)]
struct Plan {
    span: Loop,
    counter: Counter,
    /// The counter's place among the phis.
    position: usize,
    shape: Shape,
}

#[derive(Clone, Copy, Debug)]
enum Shape {
    /// Straight code.
    Whole { trips: u64 },
    /// The trips that are left over, and then a loop with `factor` trips in each round.
    Partial { trips: u64, factor: u64 },
    /// A loop of such rounds, for as long as more than a round is left, and then the loop as it was.
    Runtime { factor: u64 },
}

impl Shape {
    /// How often it copies the loop's blocks.
    fn copies(self) -> u64 {
        match self {
            Shape::Whole { trips } => trips - 1,
            Shape::Partial { trips, factor } => trips % factor + factor - 1,
            Shape::Runtime { factor } => factor,
        }
    }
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
        match self
            .plans
            .iter()
            .any(|plan| matches!(plan.shape, Shape::Whole { .. }) && plan.span.parent.is_some())
        {
            true => Unrolled::InnerLoop,
            false => Unrolled::Loops,
        }
    }

    fn unroll(&mut self, cursor: &mut Cursor, plan: Plan) {
        let Plan { span, shape, .. } = plan;
        let (Some(entry), Some((latch, exit))) = (span.entry(), span.exit()) else { return };
        let (header, branch) = (span.header, cursor.body.terminator(latch));
        let was_hinted = UnrollHint::of(cursor.body.flags(branch)).is_some();
        cursor.body.set_flags(branch, Flags::empty());
        let body = &*cursor.body;
        tracing::debug!(%header, ?shape, "unrolled");
        if let Shape::Whole { trips } = shape
            && header == latch
        {
            let test = body.def(body.uses(branch)[0].reg());
            let mut inputs = body.phis(header).iter().flat_map(|&phi| body.used_regs(phi));
            let is_last = body.insts(header).ends_with(&[test, branch]);
            let is_unused = is_last
                && body.opcode(test) == op::G_ICMP
                && inputs.all(|reg| body.def(reg) != test);
            drop(inputs);
            let test = if is_unused { test } else { Inst::NONE };
            self.repeats.push(Repeat { jump: branch, trips, test });
            return cursor.make_jump(branch, exit);
        }
        self.carried.clear();
        self.carried.extend(body.phis(header).iter().map(|&phi| loop_inputs(body, phi, latch).0));

        cursor.loc = body.loc(branch);
        cursor.block = cursor.new_block_before(header);
        cursor.body.redirect(entry, header, cursor.block);
        match shape {
            Shape::Whole { trips } => {
                (1..trips).for_each(|_| self.copy_trip(cursor, span));
                cursor.make_jump(branch, exit);
            }
            Shape::Partial { trips, factor } => {
                (0..trips % factor).for_each(|_| self.copy_trip(cursor, span));
                self.make_loop(cursor, plan, (trips, factor), exit);
            }
            Shape::Runtime { factor } => self.make_rounds(cursor, plan, factor),
        }
        if was_hinted && !matches!(shape, Shape::Whole { .. }) {
            cursor.body.set_flags(cursor.body.terminator(latch), UnrollHint::DISABLE.flags());
        }
        let from = cursor.block;
        cursor.jump(header);
        let body = &mut *cursor.body;
        for (position, &value) in self.carried.iter().enumerate() {
            let phi = body.insts(header)[position];
            let uses =
                [value.into(), from.into(), loop_inputs(body, phi, latch).1.into(), latch.into()];
            body.set_uses(
                phi,
                if matches!(shape, Shape::Runtime { .. }) { &uses } else { &uses[..2] },
            );
        }
        span.blocks().for_each(|block| self.clones.forget(body, block));
    }

    /// Makes a new header and all trips of a round but the last, with a counter of rounds.
    fn make_loop(
        &mut self,
        cursor: &mut Cursor,
        plan: Plan,
        (trips, factor): (u64, u64),
        exit: Block,
    ) {
        let (Plan { span, counter, position, .. }, peeled) = (plan, trips % factor);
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

    /// Makes a loop that runs `factor` trips for as long as the test at the end of each would hold.
    fn make_rounds(&mut self, cursor: &mut Cursor, plan: Plan, factor: u64) {
        let Plan { span, counter, position, .. } = plan;
        let (before, head) = (cursor.block, cursor.new_block_before(span.header));
        cursor.jump(head);
        for value in &mut self.carried {
            *value = cursor.op(op::PHI, cursor.body.ty(*value), &[]);
        }
        let (phis, first) = (
            self.carried.clone(),
            cursor.binary_imm(op::G_ADD, self.carried[position], counter.offset),
        );
        let [near, far] =
            if counter.step > 0 { [first, counter.limit] } else { [counter.limit, first] };
        let (goes_on, distance) =
            (cursor.icmp(counter.predicate, first, counter.limit), cursor.sub(far, near));
        let has_room = cursor.icmp_imm(
            IntPredicate::Ugt,
            distance,
            (factor - 1) * counter.step.unsigned_abs(),
        );
        let (again, round) = (cursor.and(goes_on, has_room), cursor.new_block_before(span.header));

        cursor.block = round;
        (0..factor).for_each(|_| self.copy_trip(cursor, span));
        let latch = cursor.block;
        cursor.jump(head);
        cursor.body.set_flags(cursor.body.terminator(latch), UnrollHint::DISABLE.flags());
        for (index, (&phi, &next)) in phis.iter().zip(&self.carried).enumerate() {
            let body = &mut *cursor.body;
            let start = loop_inputs(body, body.insts(span.header)[index], span.last).0;
            body.set_uses(body.def(phi), &[start.into(), before.into(), next.into(), latch.into()]);
        }
        let rest = cursor.new_block_before(span.header);
        cursor.effect(op::G_BRCOND, &[again.into(), round.into(), rest.into()]);
        (self.carried, cursor.block) = (phis, rest);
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
    let counted = |(position, &phi)| Some((position, Counter::of(body, span.header, phi)?));
    let (position, counter) = body.phis(span.header).iter().enumerate().find_map(counted)?;
    let hint = UnrollHint::of(body.flags(body.terminator(span.last)));
    let trips = counter.trips();
    if hint == Some(UnrollHint::DISABLE) && trips != Some(1) || hint.is_none() && trips.is_none() {
        return None;
    }
    let count: u64 = span.blocks().map(|block| body.insts(block).len() as u64).sum();
    let mut afford = |shape: Shape| {
        *budget = budget.checked_sub(count.saturating_mul(shape.copies()))?;
        Some(Plan { span, counter, position, shape })
    };
    if let Some(hint) = hint {
        let plan = follow_hint(body, span, (counter, count), hint).and_then(&mut afford);
        tracing::debug!(header = %span.header, ?trips, ?hint, is_followed = plan.is_some(), "hint");
        // A loop that cannot be unrolled whole may still be in part.
        if plan.is_some() || hint != UnrollHint::FULL {
            return plan;
        }
    }
    afford(choose_shape(body, span, (position, trips?, count), kinds)?)
}

/// The shape that a hint asks of a loop of `count` instructions, if it can have that.
fn follow_hint(
    body: &Body,
    span: Loop,
    (counter, count): (Counter, u64),
    hint: UnrollHint,
) -> Option<Shape> {
    let factor = match (counter.trips(), hint.count()) {
        (Some(trips), factor) if factor >= trips => return Some(Shape::Whole { trips }),
        (Some(trips), factor) if span.header == span.last => {
            return Some(Shape::Partial { trips, factor });
        }
        _ if hint == UnrollHint::FULL => (PARTIAL / count).min(MAX_RUNTIME_FACTOR),
        (_, factor) => factor,
    };
    // Lanes that have more trips left than others would no longer meet those in each trip.
    let is_fixed = counter.trips().is_some();
    let suits = |&inst: &Inst| {
        inst != body.def(counter.limit)
            && (is_fixed || !body.props(inst).contains(Props::CONVERGENT))
    };
    let is_possible = factor > 1
        && counter.approaches_bound(factor)
        && span.blocks().flat_map(|block| body.insts(block)).all(suits);
    is_possible.then_some(Shape::Runtime { factor })
}

/// The shape for a loop of `count` instructions without a hint.
fn choose_shape(
    body: &Body,
    span: Loop,
    (position, trips, count): (usize, u64, u64),
    kinds: &mut SideTable<Reg, Kind>,
) -> Option<Shape> {
    let header = span.header;
    // What folds away still takes time to compile.
    let least = (count / 4).max(1);
    let bonus = MASKED_LOAD_BONUS * masked_loads(body, span);
    let whole = (MAX_WHOLE + bonus).min(MAX_WHOLE_WITH_MASKS);
    let largest = if body.slots.is_empty() { whole } else { MAX_WHOLE_WITH_ARRAY };
    if trips > 1 && trips.saturating_mul(least) > largest && 2 * least > PARTIAL {
        tracing::debug!(%header, trips, count, "not unrolled: too many instructions");
        return None;
    }
    let Measure { size, has_array, has_loads } = measure(body, span, position, kinds);
    let total = size.max(least);
    let most = match has_array {
        true => largest,
        false if trips > MAX_WHOLE_TRIPS => 0,
        false => whole,
    };
    let most_trips = match has_loads {
        true => (PARTIAL / total).next_power_of_two().min(MAX_FACTOR_WITH_LOADS),
        false => (PARTIAL / total).min(MAX_FACTOR),
    };
    if trips == 1 || trips.saturating_mul(total) <= most {
        Some(Shape::Whole { trips })
    } else if (header == span.last || has_loads)
        && let Some(factor) = choose_factor(trips, most_trips)
    {
        Some(Shape::Partial { trips, factor })
    } else {
        tracing::debug!(%header, trips, size, "not unrolled: too large");
        None
    }
}

/// How many blocks of a loop load, and follow a branch that may go round them.
fn masked_loads(body: &Body, span: Loop) -> u64 {
    let loads = |&inst: &Inst| body.props(inst).contains(Props::LOADS);
    let is_masked = |&(before, block): &(Block, Block)| {
        body.opcode(body.terminator(before)) == op::G_BRCOND && body.insts(block).iter().any(loads)
    };
    span.blocks().zip(span.blocks().skip(1)).filter(is_masked).count() as u64
}

/// One trip of a loop, once it is unrolled.
struct Measure {
    /// The size of the instructions that stay after folding.
    size: u64,
    has_array: bool,
    has_loads: bool,
}

fn measure(body: &Body, span: Loop, counter: usize, kinds: &mut SideTable<Reg, Kind>) -> Measure {
    use op::*;
    kinds.grow(body.reg_count(), Kind::Fixed);
    let (mut total, mut has_array, mut has_loads) = (0, false, false);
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
            total += if kind == Kind::Other { size_in_loop(body, inst, kinds).into() } else { 0 };
            has_loads |= body.props(inst).contains(Props::LOADS);
            has_array |= body.mem(inst).is_some_and(|mem| mem.space == body.dialect.stack_space);
        }
    }
    for &inst in span.blocks().flat_map(|block| body.insts(block)) {
        body.defined_regs(inst).for_each(|reg| kinds[reg] = Kind::Fixed);
    }
    Measure { size: total, has_array: has_array && !body.slots.is_empty(), has_loads }
}

/// The size of what each trip must do of an instruction.
fn size_in_loop(body: &Body, inst: Inst, kinds: &SideTable<Reg, Kind>) -> u32 {
    let is_by_fixed = || kinds[body.uses(inst)[1].reg()] == Kind::Fixed;
    match body.opcode(inst) {
        // The reciprocal leaves the loop.
        op::G_FDIV if body.flags(inst).contains(Flags::ARCP | Flags::AFN) && is_by_fixed() => {
            words(body, body.result(inst))
        }
        // It becomes part of a sum.
        op::G_FMUL if body.flags(inst).contains(Flags::CONTRACT) => {
            words(body, body.result(inst)) / 2
        }
        // Such as a matrix product, which is one instruction however wide it is.
        _ if body.props(inst).contains(Props::CONVERGENT) => 2,
        _ => size(body, inst),
    }
}

/// Neighbouring accesses merge by powers of two. A little less is worth it if nothing is left over.
fn choose_factor(trips: u64, most: u64) -> Option<u64> {
    let power = 1 << most.min(trips / 2).checked_ilog2().filter(|&log| log > 0)?;
    let divides = |factor: &u64| trips.is_multiple_of(*factor);
    let near = (power / 2..=most.min(trips / 2)).rev().filter(|&factor| factor > 1);
    Some([power].into_iter().chain(near).find(divides).unwrap_or((power / 2).max(2)))
}
