//! Address-space inference.
//!
//! Each flat pointer whose space is known gets a twin in that space, and accesses use the twin.
//! Other uses keep the flat value, which a narrower twin could not always give back.

use crate::Result;
use crate::analysis::alias::addresses;
use crate::analysis::cfg::Groups;
use crate::ir::{
    Body, Entity, Flags, Function, Inst, MemFlags, MemOperand, Operand, ParamFlags, Reg, SideTable,
    Type, op,
};
use crate::opt::lists::Lists;
use smallvec::SmallVec;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Space {
    /// Nothing has reached it yet, or only undefined values do.
    Any,
    Known(u8),
    Flat,
}

impl Space {
    fn join(self, other: Space) -> Space {
        match (self, other) {
            (Space::Any, space) | (space, Space::Any) => space,
            _ if self == other => self,
            _ => Space::Flat,
        }
    }
}

#[derive(Default)]
pub(super) struct SpaceInference {
    spaces: SideTable<Reg, Space>,
    /// The pointers that are computed from each one.
    derived: Groups<Reg, Reg>,
    pending: Vec<Reg>,
    twins: SideTable<Reg, Reg>,
    lists: Lists,
    /// Casts from twins back to flat, which wait for the end of their block's phis.
    casts: Vec<Inst>,
}

/// Whether the result points into the same space as the pointers among the operands.
fn derives(body: &Body, inst: Inst) -> bool {
    matches!(body.opcode(inst), op::G_PTR_ADD | op::COPY | op::G_SELECT | op::PHI)
}

impl SpaceInference {
    pub(super) fn run(&mut self, function: &mut Function) -> Result<bool> {
        let body = &function.body;
        let Some(flat) = body.dialect.flat_space.and_then(|space| body.dialect.pointer(space))
        else {
            return Ok(false);
        };
        if !(0..body.reg_count()).any(|index| body.ty(Reg::new(index)) == flat) {
            return Ok(false);
        }
        let _span = tracing::debug_span!("infer_spaces").entered();
        self.solve(function, flat);
        let body = &mut function.body;
        let insts = || body.blocks().flat_map(|block| body.insts(block));
        if !insts().any(|&inst| self.improves(body, inst)) {
            return Ok(false);
        }
        self.rewrite(body);
        body.check_size(function.loc)?;
        Ok(true)
    }

    fn solve(&mut self, function: &Function, flat: Type) {
        let body = &function.body;
        self.spaces.reset(body.reg_count(), Space::Any);
        for &inst in body.blocks().flat_map(|block| body.insts(block)) {
            for result in body.defined_regs(inst).filter(|&reg| body.ty(reg) == flat) {
                if derives(body, inst) {
                    let sources = body.used_regs(inst).filter(|&reg| body.ty(reg) == flat);
                    sources.for_each(|source| self.derived.add(source, result));
                } else {
                    self.spaces[result] = origin(function, inst, flat);
                    self.pending.push(result);
                }
            }
        }
        self.derived.finish(body.reg_count());
        while let Some(source) = self.pending.pop() {
            for &result in self.derived.get(source) {
                let joined = self.spaces[result].join(self.spaces[source]);
                if std::mem::replace(&mut self.spaces[result], joined) != joined {
                    self.pending.push(result);
                }
            }
        }
    }

    /// The type of the twin that a register gets, if any.
    fn twin_type(&self, body: &Body, reg: Reg) -> Option<Type> {
        let Space::Known(space) = self.spaces[reg] else { return None };
        body.dialect.pointer(space)
    }

    /// Whether one of an access's pointers may become its twin.
    fn can_redirect(&self, body: &Body, inst: Inst, (pointer, mem): (usize, usize)) -> bool {
        let uses = body.uses(inst);
        let writes = uses[mem].mem().flags.contains(MemFlags::STORE);
        let twin = self.twin_type(body, uses[pointer].reg());
        twin.is_some_and(|twin| !(writes && body.dialect.space(twin.space()).is_constant))
    }

    /// Whether it casts a flat pointer back to the space that it came from.
    fn is_round_trip(&self, body: &Body, inst: Inst) -> bool {
        if body.opcode(inst) != op::G_ADDRSPACE_CAST {
            return false;
        }
        let source = body.uses(inst)[0].reg();
        let is_given = !derives(body, body.def(source))
            && body.opcode(body.def(source)) != op::G_ADDRSPACE_CAST;
        !is_given && self.twin_type(body, source) == Some(body.ty(body.result(inst)))
    }

    fn improves(&self, body: &Body, inst: Inst) -> bool {
        addresses(body, inst).iter().any(|&address| self.can_redirect(body, inst, address))
            || self.is_round_trip(body, inst)
    }

    fn rewrite(&mut self, body: &mut Body) {
        self.lists.clear();
        self.twins.reset(body.reg_count(), Reg::NONE);
        for block in body.blocks() {
            for position in 0..body.insts(block).len() {
                let inst = body.insts(block)[position];
                if body.opcode(inst) != op::PHI {
                    self.lists.block.append(&mut self.casts);
                }
                self.redirect(body, inst);
                let result = body.defined_regs(inst).next();
                match result.and_then(|reg| self.twin_type(body, reg)) {
                    Some(ty) if derives(body, inst) => self.derive_twin(body, inst, ty),
                    Some(ty) => {
                        self.lists.block.push(inst);
                        let flat = body.result(inst);
                        let twin = self.twin(body, inst, flat, ty);
                        let (opcode, source) = match body.opcode(inst) {
                            op::G_ADDRSPACE_CAST => (op::COPY, body.uses(inst)[0]),
                            _ => (op::G_ADDRSPACE_CAST, flat.into()),
                        };
                        self.lists.at(body, inst).inst(
                            opcode,
                            Flags::empty(),
                            &[twin.into()],
                            &[source],
                        );
                    }
                    None => self.lists.block.push(inst),
                }
            }
            self.lists.finish_block(body, block);
        }
        self.lists.finish(body);
    }

    fn redirect(&mut self, body: &mut Body, inst: Inst) {
        for &(pointer, mem) in addresses(body, inst) {
            let flat = body.uses(inst)[pointer].reg();
            if self.can_redirect(body, inst, (pointer, mem)) {
                let twin = self.twins[flat];
                let space = body.ty(twin).space();
                let uses = body.uses_mut(inst);
                uses[pointer] = twin.into();
                uses[mem] = MemOperand { space, ..uses[mem].mem() }.into();
            }
        }
        if self.is_round_trip(body, inst) {
            let twin = self.twins[body.uses(inst)[0].reg()];
            body.set_opcode(inst, op::COPY);
            body.uses_mut(inst)[0] = twin.into();
        }
    }

    /// The twin of `flat`, which a phi may ask for before it is defined.
    fn twin(&mut self, body: &mut Body, user: Inst, flat: Reg, ty: Type) -> Reg {
        if self.spaces[flat] == Space::Any {
            return self.lists.at(body, user).hoisted(op::G_IMPLICIT_DEF, ty, &[]);
        }
        if self.twins[flat] == Reg::NONE {
            self.twins[flat] = body.new_reg(ty);
        }
        self.twins[flat]
    }

    fn derive_twin(&mut self, body: &mut Body, inst: Inst, ty: Type) {
        let (opcode, flat) = (body.opcode(inst), body.result(inst));
        let is_narrower = ty.bits() < body.ty(flat).bits();
        let mut uses: SmallVec<[Operand; 4]> = SmallVec::from_slice(body.uses(inst));
        for operand in &mut uses {
            let Operand::Reg(reg) = operand else { continue };
            if body.ty(*reg) == body.ty(flat) {
                *reg = self.twin(body, inst, *reg, ty);
            } else if opcode == op::G_PTR_ADD && is_narrower {
                let constant = body.constant(*reg);
                let mut emit = self.lists.at(body, inst);
                *reg = match constant {
                    Some(offset) => emit.constant(ty.as_int(), offset),
                    None => emit.value(op::G_TRUNC, ty.as_int(), &[(*reg).into()]),
                };
            }
        }
        let (twin, flags) = (self.twin(body, inst, flat, ty), body.flags(inst));
        self.lists.at(body, inst).inst(opcode, flags, &[twin.into()], &uses);
        if is_narrower {
            self.lists.block.push(inst);
        } else {
            // The twin has all the bits, so nothing need be computed twice.
            let (defs, uses) = ([flat.into()], [twin.into()]);
            let cast =
                body.new_inst(op::G_ADDRSPACE_CAST, Flags::empty(), &defs, &uses, body.loc(inst));
            self.casts.push(cast);
        }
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
        // Only the host writes constant memory, and it cannot point into a work-group's own.
        op::G_LOAD => dialect.space(uses[1].mem().space).is_constant,
        _ => false,
    };
    if is_from_host { Space::Known(dialect.entry_pointer_space) } else { Space::Flat }
}
