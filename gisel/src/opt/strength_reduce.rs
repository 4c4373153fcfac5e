//! Strength reduction: an address that is linear in a loop's counters becomes a pointer that steps.
//!
//! Its first value and its step are computed at the width of a pointer, so they are right even where a trip that
//! makes no access would overflow the narrow index.

use super::clone::ValueMap;
use super::cursor::Cursor;
use crate::analysis::alias::address_operand;
use crate::analysis::cfg::{Loop, LoopInfo};
use crate::analysis::cost::is_pure;
use crate::analysis::induction::loop_inputs;
use crate::ir::{Block, Body, Flags, Inst, Opcode, Reg, SideTable, Type, op};
use crate::rewrite::Emit;

/// Each pointer holds its registers throughout its loop.
const MAX_POINTERS: usize = 4;
/// More pointers with one index cost more to step than the index does to compute.
const MAX_SHARING: usize = 2;
/// How many definitions deep an invariant value is followed.
const MAX_DEPTH: u8 = 6;
/// How many terms and operations an index may have, counted each time that they are named.
const MAX_NODES: u64 = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Variance {
    Outside,
    /// The loop computes it in so many steps from what is outside.
    Invariant(u8),
    Varies,
}

/// `None` for a value that is as wide as a pointer itself.
type Extension = Option<Opcode>;

/// How the extension of a value follows from those of others.
enum Form {
    Invariant,
    Counter { start: Reg, step: Reg },
    Sum(Opcode, Reg, Reg),
    Product { varying: Reg, factor: Reg },
    Shift(Reg, u64),
    Extended(Opcode, Reg),
}

/// An add recurrence, as in LLVM's ScalarEvolution: a value in the first trip, and what each trip adds.
type Recurrence = (Reg, Option<Reg>);

#[derive(Default)]
pub(super) struct StrengthReducer {
    /// That of the loop in hand.
    header: Option<Block>,
    /// Each with the header of the loop that defines the value.
    variances: SideTable<Reg, (Option<Block>, Variance)>,
    sums: Vec<Inst>,
    clones: ValueMap,
}

impl StrengthReducer {
    /// Says whether anything changed. What it writes comes out of `budget`, and is not folded.
    pub(super) fn run(&mut self, cursor: &mut Cursor, loops: &LoopInfo, mut budget: u64) -> bool {
        let mut has_changed = false;
        self.variances.clear();
        for span in loops.all().iter().filter(|it| it.is_innermost && it.exit().is_some()) {
            self.find_candidates(cursor.body, span);
            if self.sums.is_empty() || budget == 0 {
                continue;
            }
            self.find_invariants(cursor.body, span);
            self.keep_linear(cursor.body, span);
            let (header, pointers) = (span.header, self.sums.len());
            if !self.are_worth_stepping(cursor.body) {
                tracing::debug!(%header, pointers, "addresses are left as they are");
                continue;
            }
            tracing::debug!(%header, pointers, "addresses become pointers that step");
            if !std::mem::replace(&mut has_changed, true) {
                self.clones.begin(cursor.body);
            }
            let before = cursor.body.inst_count();
            self.rewrite(cursor, span);
            budget = budget.saturating_sub((cursor.body.inst_count() - before) as u64);
            span.blocks().for_each(|block| self.clones.forget(cursor.body, block));
        }
        cursor.commit();
        has_changed
    }

    /// Lists the sums that give the addresses that every trip reaches.
    fn find_candidates(&mut self, body: &Body, span: &Loop) {
        self.sums.clear();
        let latch = if span.last == span.header { &[] } else { body.insts(span.last) };
        for &inst in body.insts(span.header).iter().chain(latch) {
            if let Some(sum) = address_sum(body, inst).map(|sum| without_word_offset(body, sum))
                && self.sums.last() != Some(&sum)
                && is_costly_index(body, body.uses(sum)[1].reg())
            {
                self.sums.push(sum);
            }
        }
    }

    fn find_invariants(&mut self, body: &Body, span: &Loop) {
        self.header = Some(span.header);
        self.variances.grow(body.reg_count(), (None, Variance::Outside));
        for &inst in span.blocks().flat_map(|block| body.insts(block)) {
            let mut variance = Variance::Varies;
            // A copy of a freeze could give another value.
            if is_pure(body, inst)
                && body.opcode(inst) != op::G_FREEZE
                && !body.used_regs(inst).any(|reg| self.varies(reg))
            {
                variance = match body.used_regs(inst).map(|reg| self.variance(reg)).max() {
                    Some(Variance::Invariant(MAX_DEPTH)) => Variance::Varies,
                    Some(Variance::Invariant(depth)) => Variance::Invariant(depth + 1),
                    _ => Variance::Invariant(0),
                };
            }
            for reg in body.defined_regs(inst) {
                self.variances[reg] = (self.header, variance);
            }
        }
    }

    /// Keeps the linear sums, each once, and at most one more than are worth stepping.
    fn keep_linear(&mut self, body: &Body, span: &Loop) {
        let mut kept = 0;
        for index in 0..self.sums.len() {
            let sum = self.sums[index];
            let (base, index) = (body.uses(sum)[0].reg(), body.uses(sum)[1].reg());
            if kept <= MAX_POINTERS
                && !self.varies(base)
                && self.varies(index)
                && !self.sums[..kept].contains(&sum)
                && self.is_linear(body, span, (index, None), &mut { MAX_NODES })
            {
                self.sums[kept] = sum;
                kept += 1;
            }
        }
        self.sums.truncate(kept);
    }

    #[inline]
    fn variance(&self, x: Reg) -> Variance {
        let (header, variance) = self.variances[x];
        if header == self.header { variance } else { Variance::Outside }
    }

    fn are_worth_stepping(&self, body: &Body) -> bool {
        let indices = || self.sums.iter().map(|&sum| body.uses(sum)[1]);
        (1..=MAX_POINTERS).contains(&self.sums.len())
            && indices().all(|index| indices().filter(|&it| it == index).count() <= MAX_SHARING)
    }

    fn varies(&self, x: Reg) -> bool {
        matches!(self.variance(x), Variance::Varies)
    }

    fn form(&self, body: &Body, span: &Loop, (x, extension): (Reg, Extension)) -> Option<Form> {
        if !self.varies(x) {
            return Some(Form::Invariant);
        }
        let def = body.def(x);
        let (opcode, operand) = (body.opcode(def), |index: usize| body.uses(def)[index].reg());
        Some(match opcode {
            op::PHI => return self.counter(body, span, def, extension),
            op::G_SEXT | op::G_ZEXT if extension.is_none() => Form::Extended(opcode, operand(0)),
            op::G_OR if body.flags(def).contains(Flags::DISJOINT) => {
                Form::Sum(op::G_ADD, operand(0), operand(1))
            }
            _ if !is_exact(body.flags(def), extension) => return None,
            op::G_ADD | op::G_SUB => Form::Sum(opcode, operand(0), operand(1)),
            op::G_SHL => Form::Shift(operand(0), body.constant(operand(1)).filter(|&it| it < 31)?),
            op::G_MUL => {
                let invariant = (0..2).find(|&index| !self.varies(operand(index)))?;
                Form::Product { varying: operand(1 - invariant), factor: operand(invariant) }
            }
            _ => return None,
        })
    }

    fn counter(&self, body: &Body, span: &Loop, phi: Inst, extension: Extension) -> Option<Form> {
        // Only the header has an edge from the latch.
        body.phi_inputs(phi).find(|&(_, from)| from == span.last)?;
        let (start, next) = loop_inputs(body, phi, span.last);
        let sum = body.defined_by(next, op::G_ADD)?;
        let own = sum.iter().position(|it| it.reg() == body.result(phi))?;
        let (step, flags) = (sum[1 - own].reg(), body.flags(body.def(next)));
        let is_positive = |x| body.constant(x).is_some_and(|it| it >> (body.ty(x).bits() - 1) == 0);
        let only_grows = flags.contains(Flags::NSW) && is_positive(start) && is_positive(step);
        (!self.varies(step) && (only_grows || is_exact(flags, extension)))
            .then_some(Form::Counter { start, step })
    }

    fn is_linear(&self, body: &Body, span: &Loop, value: (Reg, Extension), fuel: &mut u64) -> bool {
        let Some(left) = fuel.checked_sub(1) else { return false };
        *fuel = left;
        let mut inner = |x, extension| self.is_linear(body, span, (x, extension), fuel);
        self.form(body, span, value).is_some_and(|form| match form {
            Form::Invariant | Form::Counter { .. } => true,
            Form::Sum(_, x, y) => inner(x, value.1) && inner(y, value.1),
            Form::Product { varying: x, .. } | Form::Shift(x, _) => inner(x, value.1),
            Form::Extended(extension, x) => inner(x, Some(extension)),
        })
    }

    fn rewrite(&mut self, cursor: &mut Cursor, span: &Loop) {
        let Some(preheader) = cursor.preheader(span) else { return };
        for index in 0..self.sums.len() {
            let sum = self.sums[index];
            let (base, index) = (cursor.body.uses(sum)[0].reg(), cursor.body.uses(sum)[1].reg());
            cursor.loc = cursor.body.loc(sum);
            let set_up = cursor.before_terminator(preheader, |cursor| {
                let (start, step) = self.recurrence(cursor, span, (index, None))?;
                let base = self.outside(cursor, base);
                Some((cursor.binary(op::G_PTR_ADD, base, start), step?))
            });
            let Some((first, step)) = set_up else { continue };
            let pointer = cursor.body.new_reg(cursor.ty(base));
            let next =
                cursor.before_terminator(span.last, |c| c.binary(op::G_PTR_ADD, pointer, step));
            cursor.block = span.header;
            let inputs = [first.into(), preheader.into(), next.into(), span.last.into()];
            cursor.define(pointer, op::PHI, &inputs);
            let body = &mut *cursor.body;
            body.insts_mut(span.header).rotate_right(1);
            body.set_opcode(sum, op::COPY);
            body.set_flags(sum, Flags::empty());
            body.set_uses(sum, &[pointer.into()]);
        }
    }

    /// It recurses at most [`MAX_NODES`] deep, since the value is known to be linear.
    fn recurrence(
        &mut self,
        cursor: &mut Cursor,
        span: &Loop,
        value: (Reg, Extension),
    ) -> Option<Recurrence> {
        let wide = index_type(cursor.body);
        let (x, extension) = value;
        let (opcode, varying, by) = match self.form(cursor.body, span, value)? {
            Form::Invariant => return Some((self.widen(cursor, x, extension), None)),
            Form::Counter { start, step } => {
                let [start, step] = [start, step].map(|it| self.widen(cursor, it, extension));
                return Some((start, Some(step)));
            }
            Form::Extended(extension, x) => {
                return self.recurrence(cursor, span, (x, Some(extension)));
            }
            Form::Sum(opcode, x, y) => {
                let [x, y] = [x, y].map(|it| self.recurrence(cursor, span, (it, extension)));
                let (x, y, zero) = (x?, y?, cursor.constant(wide, 0));
                let step = cursor.binary(opcode, x.1.unwrap_or(zero), y.1.unwrap_or(zero));
                return Some((cursor.binary(opcode, x.0, y.0), Some(step)));
            }
            Form::Product { varying, factor } => {
                (op::G_MUL, varying, self.widen(cursor, factor, extension))
            }
            Form::Shift(x, amount) => (op::G_SHL, x, cursor.constant(wide, amount)),
        };
        let (start, step) = self.recurrence(cursor, span, (varying, extension))?;
        Some((cursor.binary(opcode, start, by), step.map(|it| cursor.binary(opcode, it, by))))
    }

    fn widen(&mut self, cursor: &mut Cursor, invariant: Reg, extension: Extension) -> Reg {
        let invariant = self.outside(cursor, invariant);
        extension
            .map_or(invariant, |opcode| cursor.cast(opcode, index_type(cursor.body), invariant))
    }

    /// An invariant value, cloned before the loop. It recurses at most [`MAX_DEPTH`] deep.
    fn outside(&mut self, cursor: &mut Cursor, invariant: Reg) -> Reg {
        if self.variance(invariant) != Variance::Outside && self.clones.get(invariant) == invariant
        {
            let def = cursor.body.def(invariant);
            for index in 0..cursor.body.uses(def).len() {
                if let Some(operand) = cursor.body.uses(def)[index].as_reg() {
                    self.outside(cursor, operand);
                }
            }
            self.clones.clone_inst(cursor, def, |block| block);
        }
        self.clones.get(invariant)
    }
}

/// The integer of pointers into the target's main memory. Narrower addresses are cheap to compute.
fn index_type(body: &Body) -> Type {
    Type::int(body.dialect.space(body.dialect.entry_pointer_space).pointer_bits)
}

/// The counter itself, or one word beside a base of several, costs no more than a step.
fn is_costly_index(body: &Body, index: Reg) -> bool {
    body.ty(index) == index_type(body)
        && body.opcode(body.def(index)) != op::PHI
        && !is_one_word(body, index)
}

fn is_one_word(body: &Body, index: Reg) -> bool {
    body.opcode(body.def(index)) == op::G_ZEXT && body.ty(index).bits() > body.dialect.word.bits()
}

/// The sum that gives the base, if only one word is added to that.
fn without_word_offset(body: &Body, sum: Inst) -> Inst {
    let (base, index) = (body.def(body.uses(sum)[0].reg()), body.uses(sum)[1].reg());
    if is_one_word(body, index) && body.opcode(base) == op::G_PTR_ADD { base } else { sum }
}

/// The `G_PTR_ADD` that gives the address of a load or a store, but for a constant.
#[inline]
fn address_sum(body: &Body, access: Inst) -> Option<Inst> {
    let mut pointer = body.uses(access)[address_operand(body, access)?].reg();
    let sum = body.defined_by(pointer, op::G_PTR_ADD)?;
    if body.constant(sum[1].reg()).is_some() {
        pointer = sum[0].reg();
    }
    Some(body.def(pointer)).filter(|&def| body.opcode(def) == op::G_PTR_ADD)
}

/// Whether an operation with these flags gives the same on extended operands.
fn is_exact(flags: Flags, extension: Extension) -> bool {
    extension
        .is_none_or(|it| flags.contains(if it == op::G_SEXT { Flags::NSW } else { Flags::NUW }))
}
