//! Strength reduction: an address that is linear in a loop's counters becomes a pointer that steps.
//!
//! Its first value and its step are computed in 64 bits, so they are right even where a trip that
//! makes no access would overflow the narrow index.

use super::edit::{Copier, Cursor, Layout, loop_inputs};
use crate::analysis::alias::address_operand;
use crate::analysis::cfg::{Nest, Span};
use crate::analysis::cost::is_pure;
use crate::ir::{Body, Flags, Inst, Opcode, Reg, SideTable, Type, op};

/// Each pointer holds two registers throughout its loop.
const MAX_POINTERS: usize = 4;
/// More pointers with one index cost more to step than the index does to compute.
const MAX_SHARING: usize = 2;
/// How many definitions deep a fixed value is followed.
const MAX_DEPTH: u8 = 6;
/// How many terms and operations an index may have, counted each time that they are named.
const MAX_NODES: u64 = 16;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Motion {
    Outside,
    /// The loop computes it in so many steps from what is outside.
    Fixed(u8),
    Varies,
}

/// `None` for a value that has 64 bits itself.
type Extension = Option<Opcode>;

/// How the extension of a value follows from those of others.
enum Form {
    Fixed,
    Counter { start: Reg, step: Reg },
    Sum(Opcode, Reg, Reg),
    Product { varying: Reg, factor: Reg },
    Shift(Reg, u64),
    Extended(Opcode, Reg),
}

/// A value in the first trip, and what each trip adds.
type Line = (Reg, Option<Reg>);

#[derive(Default)]
pub(super) struct StrengthReducer {
    motions: SideTable<Reg, Motion>,
    sums: Vec<Inst>,
    copier: Copier,
    layout: Layout,
}

impl StrengthReducer {
    /// Says whether anything changed. What it writes comes out of `allowance`, and is still to be folded.
    pub(super) fn run(&mut self, body: &mut Body, nest: &Nest, mut allowance: u64) -> bool {
        let _span = tracing::debug_span!("step_pointers").entered();
        let mut has_changed = false;
        self.motions.reset(body.reg_count(), Motion::Outside);
        for span in nest.spans().iter().filter(|it| it.is_innermost && it.exit().is_some()) {
            self.find_sums(body, span);
            if allowance > 0 && self.are_worth_stepping(body) {
                if !std::mem::replace(&mut has_changed, true) {
                    self.layout.begin(body);
                    self.copier.begin(body);
                }
                let before = body.inst_count();
                self.rewrite(body, span);
                allowance = allowance.saturating_sub((body.inst_count() - before) as u64);
                self.motions.grow(body.reg_count(), Motion::Outside);
            }
            for block in span.blocks() {
                let defined = body.insts(block).iter().flat_map(|&inst| body.defined_regs(inst));
                defined.for_each(|reg| self.motions[reg] = Motion::Outside);
                if has_changed {
                    self.copier.forget(body, block);
                }
            }
        }
        if has_changed {
            self.layout.apply(body);
        }
        has_changed
    }

    /// Lists the linear addresses that every trip reaches.
    fn find_sums(&mut self, body: &Body, span: &Span) {
        self.sums.clear();
        for &inst in span.blocks().flat_map(|block| body.insts(block)) {
            let motion = match body.used_regs(inst).map(|reg| self.motions[reg]).max() {
                // A copy of a freeze could give another value.
                _ if !is_pure(body, inst) || body.opcode(inst) == op::G_FREEZE => Motion::Varies,
                None | Some(Motion::Outside) => Motion::Fixed(0),
                Some(Motion::Fixed(depth)) if depth < MAX_DEPTH => Motion::Fixed(depth + 1),
                _ => Motion::Varies,
            };
            body.defined_regs(inst).for_each(|reg| self.motions[reg] = motion);
        }
        let latch = if span.last == span.header { &[] } else { body.insts(span.last) };
        let accesses = body.insts(span.header).iter().chain(latch);
        for sum in accesses.filter_map(|&inst| address_sum(body, inst)) {
            let (base, index) = (body.uses(sum)[0].reg(), body.uses(sum)[1].reg());
            if self.sums.len() <= MAX_POINTERS
                && !self.sums.contains(&sum)
                && body.ty(index) == Type::I64
                && !self.varies(base)
                && self.varies(index)
                // A 32-bit offset, or the counter itself, costs no more than a step.
                && !matches!(body.opcode(body.def(index)), op::G_ZEXT | op::PHI)
                && self.is_linear(body, span, (index, None), &mut { MAX_NODES })
            {
                self.sums.push(sum);
            }
        }
    }

    fn are_worth_stepping(&self, body: &Body) -> bool {
        let indices = || self.sums.iter().map(|&sum| body.uses(sum)[1]);
        (1..=MAX_POINTERS).contains(&self.sums.len())
            && indices().all(|index| indices().filter(|&it| it == index).count() <= MAX_SHARING)
    }

    fn varies(&self, x: Reg) -> bool {
        self.motions[x] == Motion::Varies
    }

    fn form(&self, body: &Body, span: &Span, (x, extension): (Reg, Extension)) -> Option<Form> {
        if !self.varies(x) {
            return Some(Form::Fixed);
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
                let fixed = (0..2).find(|&index| !self.varies(operand(index)))?;
                Form::Product { varying: operand(1 - fixed), factor: operand(fixed) }
            }
            _ => return None,
        })
    }

    fn counter(&self, body: &Body, span: &Span, phi: Inst, extension: Extension) -> Option<Form> {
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

    fn is_linear(&self, body: &Body, span: &Span, value: (Reg, Extension), fuel: &mut u64) -> bool {
        let Some(left) = fuel.checked_sub(1) else { return false };
        *fuel = left;
        let mut inner = |x, extension| self.is_linear(body, span, (x, extension), fuel);
        self.form(body, span, value).is_some_and(|form| match form {
            Form::Fixed | Form::Counter { .. } => true,
            Form::Sum(_, x, y) => inner(x, value.1) && inner(y, value.1),
            Form::Product { varying: x, .. } | Form::Shift(x, _) => inner(x, value.1),
            Form::Extended(extension, x) => inner(x, Some(extension)),
        })
    }

    fn rewrite(&mut self, body: &mut Body, span: &Span) {
        let Some(before) = self.layout.preheader(body, span) else { return };
        let ends = [before, span.last].map(|block| (block, body.insts_mut(block).pop()));
        for index in 0..self.sums.len() {
            let sum = self.sums[index];
            let (base, index) = (body.uses(sum)[0].reg(), body.uses(sum)[1].reg());
            let (ty, mut cursor) =
                (body.ty(base), Cursor { loc: body.loc(sum), body, block: before });
            let Some((start, Some(step))) = self.line(&mut cursor, span, (index, None)) else {
                continue;
            };
            let base = self.outside(&mut cursor, base);
            let first = cursor.value(op::G_PTR_ADD, ty, &[base.into(), start.into()]);
            cursor.block = span.last;
            let pointer = cursor.body.new_reg(ty);
            let next = cursor.value(op::G_PTR_ADD, ty, &[pointer.into(), step.into()]);
            cursor.block = span.header;
            let inputs = [first.into(), before.into(), next.into(), span.last.into()];
            cursor.inst(op::PHI, &[pointer.into()], &inputs);
            body.insts_mut(span.header).rotate_right(1);
            body.set_opcode(sum, op::COPY);
            body.set_flags(sum, Flags::empty());
            body.set_uses(sum, &[pointer.into()]);
        }
        ends.into_iter().for_each(|(block, end)| body.insts_mut(block).extend(end));
    }

    fn line(&mut self, cursor: &mut Cursor, span: &Span, value: (Reg, Extension)) -> Option<Line> {
        let binary = |cursor: &mut Cursor, opcode, x: Reg, y: Reg| {
            cursor.value(opcode, Type::I64, &[x.into(), y.into()])
        };
        let (x, extension) = value;
        let (opcode, varying, by) = match self.form(cursor.body, span, value)? {
            Form::Fixed => return Some((self.widen(cursor, x, extension), None)),
            Form::Counter { start, step } => {
                let [start, step] = [start, step].map(|it| self.widen(cursor, it, extension));
                return Some((start, Some(step)));
            }
            Form::Extended(extension, x) => return self.line(cursor, span, (x, Some(extension))),
            Form::Sum(opcode, x, y) => {
                let [x, y] = [x, y].map(|it| self.line(cursor, span, (it, extension)));
                let (x, y, zero) = (x?, y?, cursor.constant(Type::I64, 0));
                let step = binary(cursor, opcode, x.1.unwrap_or(zero), y.1.unwrap_or(zero));
                return Some((binary(cursor, opcode, x.0, y.0), Some(step)));
            }
            Form::Product { varying, factor } => {
                (op::G_MUL, varying, self.widen(cursor, factor, extension))
            }
            Form::Shift(x, amount) => (op::G_SHL, x, cursor.constant(Type::I64, amount)),
        };
        let (start, step) = self.line(cursor, span, (varying, extension))?;
        Some((binary(cursor, opcode, start, by), step.map(|it| binary(cursor, opcode, it, by))))
    }

    fn widen(&mut self, cursor: &mut Cursor, fixed: Reg, extension: Extension) -> Reg {
        let fixed = self.outside(cursor, fixed);
        extension.map_or(fixed, |opcode| cursor.value(opcode, Type::I64, &[fixed.into()]))
    }

    /// A value that does not vary, before the loop.
    fn outside(&mut self, cursor: &mut Cursor, fixed: Reg) -> Reg {
        if self.motions[fixed] != Motion::Outside && self.copier.get(fixed) == fixed {
            let def = cursor.body.def(fixed);
            for index in 0..cursor.body.uses(def).len() {
                if let Some(operand) = cursor.body.uses(def)[index].as_reg() {
                    self.outside(cursor, operand);
                }
            }
            self.copier.copy(cursor.body, def, cursor.block, |block| block);
        }
        self.copier.get(fixed)
    }
}

/// The `G_PTR_ADD` that gives the address of a load or a store, but for a constant.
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
