//! Moves a loop's test from its start to its end.
//!
//! A copy of the header guards the loop, and the header itself follows the latch. Its values reach
//! the loop through phis in a new header, and the code after the loop through phis on the exit edge.

use super::edit::{Copier, Cursor, Layout, loop_inputs, make_jump};
use crate::analysis::cfg::{Nest, Span};
use crate::ir::{Block, Body, Inst, Operand, Props, Reg, SideTable, op};
use crate::rewrite::sign_extend;

/// The most instructions of a header that are copied.
const MAX_HEADER: usize = 16;
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Rotation {
    span: Span,
    guard: Block,
    head: Block,
    exit: Block,
    /// Which operand of the header's branch stays in the loop.
    stay: usize,
}

/// What stands for a header's value in other blocks. They are made when a use asks for them.
#[derive(Clone, Copy)]
struct Twins {
    rotation: u32,
    inside: Reg,
    outside: Reg,
    /// More than the header's phis use `inside`.
    is_needed_early: bool,
}

#[derive(Default)]
pub(super) struct Rotator {
    rotations: Vec<Rotation>,
    by_header: SideTable<Block, u32>,
    twins: SideTable<Reg, Twins>,
    layout: Layout,
    copier: Copier,
}

impl Rotator {
    pub(super) fn run(&mut self, body: &mut Body, nest: &Nest) -> bool {
        if !nest.spans().iter().any(|span| can_rotate(body, span)) {
            return false;
        }
        let _span = tracing::debug_span!("rotate").entered();
        let blocks = body.blocks();
        self.plan(body, nest);
        blocks.for_each(|block| self.redirect_uses(body, block));
        self.copier.begin(body);
        for index in 0..self.rotations.len() {
            self.rotate(body, self.rotations[index]);
        }
        self.layout.apply(body);
        true
    }

    fn plan(&mut self, body: &mut Body, nest: &Nest) {
        self.rotations.clear();
        self.by_header.reset(body.block_count(), NONE);
        let none =
            Twins { rotation: NONE, inside: Reg::NONE, outside: Reg::NONE, is_needed_early: false };
        self.twins.reset(body.reg_count(), none);
        self.layout.begin(body);
        for &span in nest.spans() {
            if !can_rotate(body, &span) {
                continue;
            }
            let (header, rotation) = (span.header, self.rotations.len() as u32);
            self.by_header[header] = rotation;
            for &inst in body.insts(header) {
                body.defined_regs(inst).for_each(|reg| self.twins[reg].rotation = rotation);
            }
            let stay =
                if span.contains(body.uses(body.terminator(header))[1].block()) { 1 } else { 2 };
            let [guard, head] = [(); 2].map(|()| self.layout.before(body, header));
            self.layout.move_after(header, span.last);
            let exit = self.layout.after(body, span.last);
            self.rotations.push(Rotation { span, guard, head, exit, stay });
        }
    }

    fn rotation_at(&self, header: Block) -> Option<&Rotation> {
        self.rotations.get(self.by_header[header] as usize)
    }

    fn redirect_uses(&mut self, body: &mut Body, block: Block) {
        for position in 0..body.insts(block).len() {
            let inst = body.insts(block)[position];
            let is_phi = body.opcode(inst) == op::PHI;
            for index in 0..body.uses(inst).len() {
                let new: Operand = match body.uses(inst)[index] {
                    Operand::Reg(reg) => {
                        let Some(rotation) = self.rotations.get(self.twins[reg].rotation as usize)
                        else {
                            continue;
                        };
                        let span = rotation.span;
                        // A phi uses its value on the edge, and the header's two edges are split.
                        let from = is_phi.then(|| body.uses(inst)[index + 1].block());
                        let place = from.filter(|&from| from != span.header).unwrap_or(block);
                        if place == span.header {
                            continue;
                        }
                        self.twins[reg].is_needed_early |=
                            span.contains(block) && block != span.header;
                        self.twin(body, reg, span.contains(place)).into()
                    }
                    Operand::Block(other) => match self.rotation_at(other) {
                        Some(it) if is_phi && it.span.contains(block) => it.head.into(),
                        Some(it) if is_phi => it.exit.into(),
                        Some(it) if block < other => it.guard.into(),
                        _ => continue,
                    },
                    _ => continue,
                };
                body.uses_mut(inst)[index] = new;
            }
        }
    }

    fn twin(&mut self, body: &mut Body, reg: Reg, is_inside: bool) -> Reg {
        let twins = &mut self.twins[reg];
        let twin = if is_inside { &mut twins.inside } else { &mut twins.outside };
        if *twin == Reg::NONE {
            *twin = body.new_reg(body.ty(reg));
        }
        *twin
    }

    fn rotate(&mut self, body: &mut Body, Rotation { span, guard, head, exit, stay }: Rotation) {
        let (header, branch) = (span.header, body.terminator(span.header));
        let (phis, end) = (body.phis(header).len(), body.insts(header).len() - 1);
        let (onward, beyond) =
            (body.uses(branch)[stay].block(), body.uses(branch)[3 - stay].block());
        (body.uses_mut(branch)[stay], body.uses_mut(branch)[3 - stay]) = (head.into(), exit.into());
        for position in 0..=end {
            let inst = body.insts(header)[position];
            if position < phis {
                self.copier.set(body.result(inst), loop_inputs(body, inst, span.last).0);
            } else {
                self.copier.copy(body, inst, guard, |block| block);
            }
        }

        let is_entered = outcome(body, body.terminator(guard)) == Some(stay == 1);
        if is_entered {
            make_jump(body, body.terminator(guard), head);
        }

        // A counter's next value is computed anew, since a phi for it would be a second counter.
        let mut cursor = Cursor { loc: body.loc(branch), body, block: head };
        for position in (0..end).rev() {
            let inst = cursor.body.insts(header)[position];
            if let Some(counter) = self.stepped(cursor.body, inst) {
                self.twin(cursor.body, counter, true);
            }
        }
        for position in 0..end {
            let inst = cursor.body.insts(header)[position];
            let is_step = self.stepped(cursor.body, inst).is_some();
            for index in 0..cursor.body.defs(inst).len() {
                let reg = cursor.body.defs(inst)[index].reg();
                let Twins { inside, outside, .. } = self.twins[reg];
                let uses = [self.copier.get(reg).into(), guard.into(), reg.into(), header.into()];
                for (block, twin) in
                    [(head, if is_step { Reg::NONE } else { inside }), (exit, outside)]
                {
                    if twin != Reg::NONE {
                        cursor.block = block;
                        let first = if is_entered && block == exit { 2 } else { 0 };
                        cursor.inst(op::PHI, &[twin.into()], &uses[first..]);
                    }
                }
            }
        }
        let jump = cursor.body.insts_mut(span.last).pop();
        for position in phis..end {
            let inst = cursor.body.insts(header)[position];
            if let Some(counter) = self.stepped(cursor.body, inst) {
                let uses = [self.twins[counter].inside.into(), cursor.body.uses(inst)[1]];
                let sum = self.twins[cursor.body.result(inst)];
                // At the end it can take the counter's register.
                cursor.block = if sum.is_needed_early { head } else { span.last };
                cursor.inst(op::G_ADD, &[sum.inside.into()], &uses);
            }
        }
        cursor.body.insts_mut(span.last).extend(jump);
        cursor.block = head;
        cursor.jump(onward);
        cursor.block = exit;
        cursor.jump(beyond);

        for position in 0..phis {
            let phi = body.insts(header)[position];
            let (_, returning) = loop_inputs(body, phi, span.last);
            body.set_opcode(phi, op::COPY);
            body.set_uses(phi, &[returning.into()]);
        }
    }

    /// The header's phi that an instruction adds a constant to, if the loop uses the sum.
    fn stepped(&self, body: &Body, inst: Inst) -> Option<Reg> {
        let (op::G_ADD, &[counter, step]) = (body.opcode(inst), body.uses(inst)) else {
            return None;
        };
        let sum = self.twins[body.result(inst)];
        let is_own = |reg| self.twins.get(reg).is_some_and(|it| it.rotation == sum.rotation);
        let is_step = sum.inside != Reg::NONE
            && is_own(counter.reg())
            && body.defined_by(counter.reg(), op::PHI).is_some()
            && !is_own(step.reg())
            && body.constant(step.reg()).is_some();
        is_step.then_some(counter.reg())
    }
}

/// Whether a branch's condition holds, if it compares two constants.
fn outcome(body: &Body, branch: Inst) -> Option<bool> {
    let compared = body.defined_by(body.uses(branch)[0].reg(), op::G_ICMP)?;
    let (predicate, bits) = (compared[0].int_predicate(), body.ty(compared[1].reg()).bits());
    let (x, y) = (body.constant(compared[1].reg())?, body.constant(compared[2].reg())?);
    let signed = |value| sign_extend(value, bits);
    Some(predicate.holds(if predicate.is_signed() { signed(x).cmp(&signed(y)) } else { x.cmp(&y) }))
}

fn can_rotate(body: &Body, span: &Span) -> bool {
    span.exit().is_some_and(|(from, _)| from == span.header)
        && body.opcode(body.terminator(span.last)) == op::G_BR
        && {
            let copied = &body.insts(span.header)[body.phis(span.header).len()..];
            // Lanes that met at one instruction would be divided between two.
            copied.len() <= MAX_HEADER
                && !copied.iter().any(|&inst| body.props(inst).contains(Props::CONVERGENT))
        }
}
