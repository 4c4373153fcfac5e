//! Address-space inference, as LLVM's InferAddressSpaces.
//!
//! A flat pointer whose space is known becomes a pointer into that space. Where something other
//! than an access needs the flat value, that stays beside the specific one, since a narrower pointer
//! could not always give it back.

use super::cursor::{Cursor, Pending};
use crate::Result;
use crate::analysis::alias::addresses;
use crate::analysis::cfg::Groups;
use crate::ir::{
    Body, Function, Inst, MemFlags, MemOperand, Operand, ParamFlags, Reg, SideTable, Type, op,
};
use crate::rewrite::Emit;
use smallvec::SmallVec;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Space {
    /// Nothing has reached it yet, or only undefined values do. Other types have this too.
    Any,
    Known(u8),
    Flat,
}

impl Space {
    fn join(self, other: Space) -> Space {
        match (self, other) {
            (Space::Any, space) | (space, Space::Any) => space,
            (Space::Known(a), Space::Known(b)) if a == b => self,
            _ => Space::Flat,
        }
    }
}

#[derive(Clone, Copy)]
struct Pointer {
    space: Space,
    /// Something uses the flat value itself.
    needs_flat: bool,
    /// Its value in its known space.
    specific: Reg,
}

#[derive(Default)]
pub(super) struct SpaceInference {
    pointers: SideTable<Reg, Pointer>,
    /// All flat pointers, in layout order.
    defined: Vec<Reg>,
    /// The accesses and the casts that take one.
    users: Vec<Inst>,
    /// The pointers that are computed from each one.
    derived: Groups<Reg, Reg>,
    worklist: Vec<Reg>,
    /// Flat and specific values of phis, whose casts wait for the end of their block's phis.
    casts: Vec<(Reg, Reg)>,
    /// Whether the last run has left a flat copy of a narrower pointer, which may be dead code.
    pub has_copies: bool,
}

/// Whether the result points into the same space as the pointers among the operands.
#[inline]
fn derives(body: &Body, inst: Inst) -> bool {
    matches!(body.opcode(inst), op::G_PTR_ADD | op::COPY | op::G_SELECT | op::PHI)
}

impl SpaceInference {
    pub fn run(&mut self, function: &mut Function, pending: &mut Pending) -> Result<bool> {
        let body = &function.body;
        let flat = body.dialect.flat_space.and_then(|space| body.dialect.pointer(space));
        let Some(flat) = flat.filter(|&flat| body.has_type(flat)) else {
            return Ok(false);
        };
        self.collect(function, flat);
        self.follow_back_edges(body);
        let cursor = &mut Cursor::new(&mut function.body, pending);
        if !self.find_flat_uses(cursor.body, flat) {
            return Ok(false);
        }
        self.name_specific_values(cursor.body);
        for &user in &self.users {
            self.redirect(cursor.body, user);
        }
        for block in cursor.body.blocks() {
            cursor.rewrite(block, |cursor, inst| self.rewrite(cursor, inst, flat))?;
        }
        cursor.commit();
        Ok(true)
    }

    /// Finds the spaces along forward edges, and the uses.
    fn collect(&mut self, function: &Function, flat: Type) {
        let body = &function.body;
        let unknown = Pointer { space: Space::Any, needs_flat: false, specific: Reg::NONE };
        self.pointers.reset(body.reg_count(), unknown);
        self.defined.clear();
        self.users.clear();
        for block in body.blocks() {
            for &inst in body.insts(block) {
                let is_derived = derives(body, inst);
                for result in body.defined_regs(inst) {
                    if body.ty(result) == flat {
                        self.defined.push(result);
                        self.pointers[result].space = match is_derived {
                            true => self.join_operands(body, inst),
                            false => origin(function, inst, flat),
                        };
                    }
                }
                if !is_derived {
                    self.note_uses(body, inst, flat);
                }
            }
        }
    }

    #[inline]
    fn note_uses(&mut self, body: &Body, inst: Inst, flat: Type) {
        let (mut is_user, mut position) = (false, 0);
        for operand in body.uses(inst) {
            if let Operand::Reg(reg) = *operand
                && body.ty(reg) == flat
            {
                let takes_any_space = body.opcode(inst) == op::G_ADDRSPACE_CAST
                    || addresses(body, inst).iter().any(|address| address.0 == position);
                is_user |= takes_any_space;
                self.pointers[reg].needs_flat |= !takes_any_space;
            }
            position += 1;
        }
        if is_user {
            self.users.push(inst);
        }
    }

    fn join_operands(&self, body: &Body, inst: Inst) -> Space {
        body.used_regs(inst).fold(Space::Any, |space, reg| space.join(self.pointers[reg].space))
    }

    /// Propagates what comes round loops, which seldom changes anything.
    fn follow_back_edges(&mut self, body: &Body) {
        let is_stale = |&reg: &Reg| {
            let def = body.def(reg);
            body.opcode(def) == op::PHI && self.join_operands(body, def) != self.pointers[reg].space
        };
        if !self.defined.iter().any(is_stale) {
            return;
        }
        for &result in self.defined.iter().filter(|&&reg| derives(body, body.def(reg))) {
            body.used_regs(body.def(result)).for_each(|source| self.derived.add(source, result));
        }
        self.derived.finish(body.reg_count());
        self.worklist.extend(&self.defined);
        while let Some(source) = self.worklist.pop() {
            for &result in self.derived.get(source) {
                let joined = self.pointers[result].space.join(self.pointers[source].space);
                if std::mem::replace(&mut self.pointers[result].space, joined) != joined {
                    self.worklist.push(result);
                }
            }
        }
    }

    /// The type that a flat pointer can take.
    #[inline]
    fn specific_type(&self, body: &Body, reg: Reg) -> Option<Type> {
        let Space::Known(space) = self.pointers[reg].space else { return None };
        body.dialect.pointer(space)
    }

    /// Nothing may store through a constant space.
    #[inline]
    fn can_redirect(&self, body: &Body, pointer: Reg, mem: MemOperand) -> bool {
        matches!(self.pointers[pointer].space, Space::Known(space)
            if !(mem.flags.contains(MemFlags::STORE) && body.dialect.space(space).is_constant))
    }

    /// Whether it casts a flat pointer back to the space that it came from.
    fn is_round_trip(&self, body: &Body, cast: Inst) -> bool {
        let source = body.uses(cast)[0].reg();
        let def = body.def(source);
        (derives(body, def) || body.opcode(def) == op::G_ADDRSPACE_CAST)
            && self.specific_type(body, source) == Some(body.ty(body.result(cast)))
    }

    /// Completes `needs_flat`, keeps the users that will change, and says whether there are any.
    fn find_flat_uses(&mut self, body: &Body, flat: Type) -> bool {
        let mut users = std::mem::take(&mut self.users);
        users.retain(|&user| {
            let (uses, mut changes) = (body.uses(user), false);
            if body.opcode(user) == op::G_ADDRSPACE_CAST {
                changes = self.is_round_trip(body, user);
                self.pointers[uses[0].reg()].needs_flat |= !changes;
            }
            for &(pointer, mem) in addresses(body, user) {
                let can_redirect = self.can_redirect(body, uses[pointer].reg(), uses[mem].mem());
                self.pointers[uses[pointer].reg()].needs_flat |= !can_redirect;
                changes |= can_redirect;
            }
            changes
        });
        self.users = users;

        self.has_copies = false;
        self.worklist.extend(&self.defined);
        while let Some(reg) = self.worklist.pop() {
            let is_computed_flat = match self.specific_type(body, reg) {
                Some(ty) if self.pointers[reg].needs_flat && ty.bits() < flat.bits() => {
                    self.has_copies = true;
                    true
                }
                specific => specific.is_none(),
            };
            if is_computed_flat && derives(body, body.def(reg)) {
                for source in body.used_regs(body.def(reg)).filter(|&it| body.ty(it) == flat) {
                    if !std::mem::replace(&mut self.pointers[source].needs_flat, true) {
                        self.worklist.push(source);
                    }
                }
            }
        }
        !self.users.is_empty()
    }

    fn name_specific_values(&mut self, body: &mut Body) {
        for &reg in &self.defined {
            let Some(ty) = self.specific_type(body, reg) else { continue };
            let def = body.def(reg);
            self.pointers[reg].specific = match body.opcode(def) {
                op::G_ADDRSPACE_CAST => body.uses(def)[0].reg(),
                _ if derives(body, def) && !self.pointers[reg].needs_flat => {
                    body.set_ty(reg, ty);
                    reg
                }
                _ => body.new_reg(ty),
            };
        }
    }

    fn redirect(&self, body: &mut Body, user: Inst) {
        if body.opcode(user) == op::G_ADDRSPACE_CAST {
            body.set_opcode(user, op::COPY);
            body.uses_mut(user)[0] = self.pointers[body.uses(user)[0].reg()].specific.into();
        }
        for &(pointer, mem) in addresses(body, user) {
            let (flat, access) = (body.uses(user)[pointer].reg(), body.uses(user)[mem].mem());
            if self.can_redirect(body, flat, access) {
                let specific = self.pointers[flat].specific;
                let space = body.ty(specific).space();
                tracing::trace!(%user, space, "inferred the address space");
                let uses = body.uses_mut(user);
                (uses[pointer], uses[mem]) =
                    (specific.into(), MemOperand { space, ..access }.into());
            }
        }
    }

    #[inline]
    fn rewrite(&mut self, cursor: &mut Cursor, inst: Inst, flat: Type) {
        if !self.casts.is_empty() && cursor.body.opcode(inst) != op::PHI {
            for (flat, specific) in self.casts.drain(..) {
                cursor.define(flat, op::G_ADDRSPACE_CAST, &[specific.into()]);
            }
        }
        match *cursor.body.defs(inst) {
            [Operand::Reg(result)] if self.pointers[result].specific != Reg::NONE => {
                self.define_specific(cursor, inst, result, flat);
            }
            _ => cursor.keep(inst),
        }
    }

    fn define_specific(&mut self, cursor: &mut Cursor, inst: Inst, result: Reg, flat: Type) {
        let Pointer { specific, needs_flat, .. } = self.pointers[result];
        let (opcode, ty) = (cursor.body.opcode(inst), cursor.ty(specific));
        if !derives(cursor.body, inst) {
            if opcode != op::G_ADDRSPACE_CAST {
                cursor.keep(inst);
                cursor.define(specific, op::G_ADDRSPACE_CAST, &[result.into()]);
            } else if needs_flat {
                cursor.keep(inst);
            }
            return;
        }
        let is_narrower = ty.bits() < flat.bits();
        if opcode == op::G_PTR_ADD && !needs_flat {
            let (base, offset) = (cursor.body.uses(inst)[0].reg(), cursor.body.uses(inst)[1].reg());
            let offset = if is_narrower { narrow(cursor, offset, ty.as_int()) } else { offset };
            let uses = cursor.body.uses_mut(inst);
            (uses[0], uses[1]) = (self.pointers[base].specific.into(), offset.into());
            return cursor.keep(inst);
        }
        let mut uses: SmallVec<[Operand; 4]> = SmallVec::from_slice(cursor.body.uses(inst));
        for operand in &mut uses {
            let Operand::Reg(reg) = operand else { continue };
            *reg = match self.pointers[*reg].specific {
                Reg::NONE if cursor.ty(*reg) == flat => cursor.undefined(ty),
                Reg::NONE if opcode == op::G_PTR_ADD && is_narrower => {
                    narrow(cursor, *reg, ty.as_int())
                }
                Reg::NONE => *reg,
                specific => specific,
            };
        }
        cursor.inst(opcode, cursor.body.flags(inst), &[specific.into()], &uses);
        if needs_flat && is_narrower {
            cursor.keep(inst);
        } else if needs_flat {
            // The specific value has all the bits, so nothing need be computed twice.
            self.casts.push((result, specific));
        }
    }
}

fn narrow(cursor: &mut Cursor, offset: Reg, ty: Type) -> Reg {
    match cursor.body.constant(offset) {
        Some(bytes) => cursor.constant(ty, bytes),
        None => cursor.cast(op::G_TRUNC, ty, offset),
    }
}

/// The space of a flat pointer that is not derived from others.
fn origin(function: &Function, inst: Inst, flat: Type) -> Space {
    let (body, dialect) = (&function.body, function.body.dialect);
    let uses = body.uses(inst);
    let is_from_host = match body.opcode(inst) {
        op::G_IMPLICIT_DEF => return Space::Any,
        op::G_ADDRSPACE_CAST => {
            let source = body.ty(uses[0].reg());
            return if source.bits() <= flat.bits() {
                Space::Known(source.space())
            } else {
                Space::Flat
            };
        }
        op::G_ARGUMENT => {
            let flags = function.params[uses[0].imm() as usize].flags;
            function.convention.is_kernel()
                && !flags.intersects(ParamFlags::BY_REF | ParamFlags::BY_VAL)
        }
        // A variable that names no space is loaded with the code.
        op::G_GLOBAL_VALUE => true,
        // Only the host writes constant memory, and it cannot point into a work-group's own.
        op::G_LOAD => dialect.space(uses[1].mem().space).is_constant,
        _ => false,
    };
    if is_from_host { Space::Known(dialect.entry_pointer_space) } else { Space::Flat }
}
