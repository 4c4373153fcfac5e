//! Loop rotation: moves a loop's test from its start to its end.
//!
//! A copy of the header guards the loop, and the header itself follows the latch. Its values reach
//! the loop through phis in a new header, and the code after the loop through phis on the exit edge.

use super::clone::ValueMap;
use super::cursor::Cursor;
use crate::analysis::cfg::{Loop, LoopInfo};
use crate::analysis::induction::loop_inputs;
use crate::ir::{Block, Body, Inst, Operand, Props, Reg, SideTable, op};
use crate::rewrite::sign_extend;

/// The most instructions of a header that are copied.
const MAX_HEADER: usize = 16;
const NONE: u32 = u32::MAX;

#[derive(Clone, Copy)]
struct Rotation {
    span: Loop,
    guard: Block,
    head: Block,
    exit: Block,
    /// Which operand of the header's branch stays in the loop.
    stay: usize,
}

/// The phis that stand for a header's value in the loop and after it. Each is made when a use asks
/// for it.
#[derive(Clone, Copy)]
struct Renamed {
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
    renamed: SideTable<Reg, Renamed>,
    clones: ValueMap,
    /// The instructions of the block in hand that may name a header or its values.
    users: Vec<Inst>,
}

impl Rotator {
    pub(super) fn run(&mut self, cursor: &mut Cursor, loops: &LoopInfo) -> bool {
        let Some(first) = loops.all().iter().find(|it| can_rotate(cursor.body, it)) else {
            return false;
        };
        let blocks = cursor.body.blocks();
        self.plan(cursor, loops);
        blocks.for_each(|block| self.redirect_uses(cursor.body, block, block >= first.header));
        self.clones.begin(cursor.body);
        for index in 0..self.rotations.len() {
            self.rotate(cursor, self.rotations[index]);
        }
        cursor.commit();
        true
    }

    fn plan(&mut self, cursor: &mut Cursor, loops: &LoopInfo) {
        let body = &*cursor.body;
        self.rotations.clear();
        self.by_header.reset(body.block_count(), NONE);
        let none = Renamed {
            rotation: NONE,
            inside: Reg::NONE,
            outside: Reg::NONE,
            is_needed_early: false,
        };
        self.renamed.reset(body.reg_count(), none);
        for &span in loops.all() {
            let body = &*cursor.body;
            if !can_rotate(body, &span) {
                continue;
            }
            let (header, rotation) = (span.header, self.rotations.len() as u32);
            self.by_header[header] = rotation;
            for &inst in body.insts(header) {
                body.defined_regs(inst).for_each(|reg| self.renamed[reg].rotation = rotation);
            }
            let stay =
                if span.contains(body.uses(body.terminator(header))[1].block()) { 1 } else { 2 };
            let [guard, head] = [(); 2].map(|()| cursor.new_block_before(header));
            cursor.move_after(header, span.last);
            let exit = cursor.new_block_after(span.last);
            self.rotations.push(Rotation { span, guard, head, exit, stay });
        }
    }

    fn rotation_at(&self, header: Block) -> Option<&Rotation> {
        self.rotations.get(self.by_header[header] as usize)
    }

    /// Before the first header, only phis and terminators can name one or its values.
    fn redirect_uses(&mut self, body: &mut Body, block: Block, follows_header: bool) {
        let (phis, rest) = body.insts(block).split_at(body.phis(block).len());
        let Some((&terminator, middle)) = rest.split_last() else { return };
        let mut users = std::mem::take(&mut self.users);
        users.extend(phis);
        if follows_header {
            let is_from_header = |reg| self.renamed[reg].rotation != NONE;
            users.extend(middle.iter().filter(|&&inst| body.used_regs(inst).any(is_from_header)));
        }
        users.push(terminator);
        for inst in users.drain(..) {
            let is_phi = body.opcode(inst) == op::PHI;
            for index in 0..body.uses(inst).len() {
                let new: Operand = match body.uses(inst)[index] {
                    Operand::Reg(reg) => {
                        let Some(rotation) =
                            self.rotations.get(self.renamed[reg].rotation as usize)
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
                        self.renamed[reg].is_needed_early |=
                            span.contains(block) && block != span.header;
                        self.phi_for(body, reg, span.contains(place)).into()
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
        self.users = users;
    }

    fn phi_for(&mut self, body: &mut Body, reg: Reg, is_inside: bool) -> Reg {
        let renamed = &mut self.renamed[reg];
        let phi = if is_inside { &mut renamed.inside } else { &mut renamed.outside };
        if *phi == Reg::NONE {
            *phi = body.new_reg(body.ty(reg));
        }
        *phi
    }

    fn rotate(&mut self, cursor: &mut Cursor, rotation: Rotation) {
        let (Rotation { span, guard, head, exit, stay }, body) = (rotation, &mut *cursor.body);
        let (header, branch) = (span.header, body.terminator(span.header));
        let (phis, end) = (body.phis(header).len(), body.insts(header).len() - 1);
        let (onward, beyond) =
            (body.uses(branch)[stay].block(), body.uses(branch)[3 - stay].block());
        (body.uses_mut(branch)[stay], body.uses_mut(branch)[3 - stay]) = (head.into(), exit.into());
        for &phi in &body.insts(header)[..phis] {
            self.clones.set(body.result(phi), loop_inputs(body, phi, span.last).0);
        }
        (cursor.block, cursor.loc) = (guard, body.loc(branch));
        for position in phis..=end {
            self.clones.clone_inst(cursor, cursor.body.insts(header)[position], |block| block);
        }

        cursor.move_hint(cursor.body.terminator(span.last), branch);
        let test = cursor.body.terminator(guard);
        let is_entered = outcome(cursor.body, test) == Some(stay == 1);
        tracing::debug!(%header, is_guarded = !is_entered, "rotated");
        if is_entered {
            cursor.make_jump(test, head);
        }

        // A counter's next value is computed anew, since a phi for it would be a second counter.
        for position in (phis..end).rev() {
            let inst = cursor.body.insts(header)[position];
            if let Some(counter) = self.stepped(cursor.body, inst) {
                self.phi_for(cursor.body, counter, true);
            }
        }
        for position in 0..end {
            let inst = cursor.body.insts(header)[position];
            let is_step = self.stepped(cursor.body, inst).is_some();
            for index in 0..cursor.body.defs(inst).len() {
                let reg = cursor.body.defs(inst)[index].reg();
                let Renamed { inside, outside, .. } = self.renamed[reg];
                let uses = [self.clones.get(reg).into(), guard.into(), reg.into(), header.into()];
                for (block, phi) in
                    [(head, if is_step { Reg::NONE } else { inside }), (exit, outside)]
                {
                    if phi != Reg::NONE {
                        cursor.block = block;
                        let first = if is_entered && block == exit { 2 } else { 0 };
                        cursor.define(phi, op::PHI, &uses[first..]);
                    }
                }
            }
        }
        let jump = cursor.body.insts_mut(span.last).pop();
        for position in phis..end {
            let inst = cursor.body.insts(header)[position];
            if let Some(counter) = self.stepped(cursor.body, inst) {
                let uses = [self.renamed[counter].inside.into(), cursor.body.uses(inst)[1]];
                let sum = self.renamed[cursor.body.result(inst)];
                // At the end it can take the counter's register.
                cursor.block = if sum.is_needed_early { head } else { span.last };
                cursor.define(sum.inside, op::G_ADD, &uses);
            }
        }
        cursor.body.insts_mut(span.last).extend(jump);
        cursor.block = head;
        cursor.jump(onward);
        cursor.block = exit;
        cursor.jump(beyond);

        let body = &mut *cursor.body;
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
        let sum = self.renamed[body.result(inst)];
        let is_own = |reg| self.renamed.get(reg).is_some_and(|it| it.rotation == sum.rotation);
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

fn can_rotate(body: &Body, span: &Loop) -> bool {
    span.exit().is_some_and(|(from, _)| from == span.header)
        && body.opcode(body.terminator(span.last)) == op::G_BR
        && {
            let copied = &body.insts(span.header)[body.phis(span.header).len()..];
            // Lanes that met at one instruction would be divided between two.
            copied.len() <= MAX_HEADER
                && !copied.iter().any(|&inst| body.props(inst).contains(Props::CONVERGENT))
        }
}
