//! Alias analysis: which accesses may touch the same bytes, and what a load may be moved past.
//!
//! Every pass that moves, merges or removes an access asks here. The target says, through
//! [`AddressSpace::memories`](crate::ir::AddressSpace::memories), which address spaces overlap.

use crate::ir::{
    Body, Dialect, Function, Inst, MemFlags, MemOperand, ParamFlags, Props, Reg, SideTable,
    low_mask, op, sign_extend,
};

/// The bytes that one access touches.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Location {
    pub base: Reg,
    pub offset: i64,
    pub bytes: u32,
    pub space: u8,
}

impl Location {
    #[inline]
    pub fn of(body: &Body, pointer: Reg, mem: &MemOperand) -> Location {
        let (base, offset) = base_and_offset(body, pointer);
        Location { base, offset, bytes: mem.ty.bytes(), space: mem.space }
    }

    #[inline]
    pub fn may_alias(&self, other: &Location, dialect: &Dialect) -> bool {
        if self.base != other.base {
            return spaces_may_alias(dialect, self.space, other.space);
        }
        let mask = low_mask(dialect.space(self.space).pointer_bits);
        let reaches = |from: &Location, to: &Location| {
            to.offset.wrapping_sub(from.offset) as u64 & mask < from.bytes.into()
        };
        reaches(self, other) || reaches(other, self)
    }
}

#[inline]
pub(crate) fn spaces_may_alias(dialect: &Dialect, a: u8, b: u8) -> bool {
    dialect.space(a).memories & dialect.space(b).memories != 0
}

/// Whether an access is a plain load of memory that nothing can have written before it, not even
/// in a later trip of a loop around it.
#[inline]
pub(crate) fn is_unclobbered(dialect: &Dialect, mem: &MemOperand) -> bool {
    let is_unwritten = mem.flags.intersects(MemFlags::INVARIANT | MemFlags::UNCLOBBERED)
        || dialect.space(mem.space).is_constant;
    is_unwritten && mem.is_simple() && !mem.flags.contains(MemFlags::STORE)
}

/// Whether an instruction may write memory, or show the writes of others, so that no load may be
/// moved past it.
#[inline]
pub(crate) fn may_clobber(body: &Body, inst: Inst) -> bool {
    body.has_effects(inst) && !body.props(inst).contains(Props::TERMINATOR)
}

/// A pointer as another and a constant.
#[inline]
pub(crate) fn base_and_offset(body: &Body, pointer: Reg) -> (Reg, i64) {
    let split = body.defined_by(pointer, op::G_PTR_ADD).and_then(|uses| {
        Some((uses[0].reg(), sign_extend(body.constant(uses[1].reg())?, body.ty(pointer).bits())))
    });
    split.unwrap_or((pointer, 0))
}

/// Which operand of a load or a store is its address.
#[inline(always)]
pub(crate) fn address_operand(body: &Body, inst: Inst) -> Option<usize> {
    match body.opcode(inst) {
        op::G_LOAD | op::G_ZEXTLOAD | op::G_SEXTLOAD => Some(0),
        op::G_STORE => Some(1),
        _ => None,
    }
}

/// The positions of any generic access's pointers, each with that of its memory operand.
#[inline]
pub(crate) fn addresses(body: &Body, inst: Inst) -> &'static [(usize, usize)] {
    match body.opcode(inst) {
        op::G_LOAD | op::G_ZEXTLOAD | op::G_SEXTLOAD => &[(0, 1)],
        op::G_STORE => &[(1, 2)],
        op::G_MEMCPY | op::G_MEMMOVE => &[(0, 3), (1, 4)],
        op::G_MEMSET | op::G_ATOMIC_CMPXCHG => &[(0, 3)],
        opcode if op::is_atomic_rmw(opcode) => &[(0, 2)],
        _ => &[],
    }
}

/// Some alias sets, a bit for each.
pub(crate) type SetMask = u64;

/// Divides memory into sets that do not alias: one for each `noalias` parameter that is not
/// captured, and one for the rest.
#[derive(Default)]
pub(crate) struct AliasSets {
    /// The number of the `noalias` parameter that each pointer is based on, plus one. The table is
    /// empty if there is no such parameter.
    objects: SideTable<Reg, u8>,
    captured: SetMask,
    read_only: SetMask,
    /// Phis and selects of pointers, whose other inputs are still to be compared with the first.
    joins: Vec<Inst>,
}

impl AliasSets {
    /// The set of all memory that has none of its own.
    pub const OTHER: SetMask = 1;

    pub fn compute(&mut self, function: &Function) {
        let Function { body, params, .. } = function;
        self.objects.clear();
        (self.captured, self.read_only) = (0, 0);
        if !params.iter().any(|param| param.flags.contains(ParamFlags::NO_ALIAS)) {
            return;
        }
        self.objects.reset(body.reg_count(), 0);
        for block in body.blocks() {
            body.insts(block).iter().for_each(|&inst| self.visit(function, inst));
        }
        while let Some(join) = self.joins.pop() {
            let object = self.objects[body.result(join)];
            for reg in body.used_regs(join).filter(|&reg| body.ty(reg).is_pointer()) {
                if self.objects[reg] != object {
                    self.captured |= 1 << object | 1 << self.objects[reg];
                }
            }
        }
    }

    #[inline]
    fn visit(&mut self, Function { body, params, .. }: &Function, inst: Inst) {
        let uses = body.uses(inst);
        match body.opcode(inst) {
            op::G_ARGUMENT => {
                let number = uses[0].imm() as usize;
                let (flags, object) = (params[number].flags, number + 1);
                if flags.contains(ParamFlags::NO_ALIAS) && object < SetMask::BITS as usize {
                    self.objects[body.result(inst)] = object as u8;
                    self.read_only |= u64::from(flags.contains(ParamFlags::READ_ONLY)) << object;
                }
            }
            op::G_PTR_ADD | op::G_ADDRSPACE_CAST | op::COPY => {
                self.objects[body.result(inst)] = self.objects[uses[0].reg()];
            }
            op::G_SELECT | op::PHI if body.ty(body.result(inst)).is_pointer() => {
                let first = body.used_regs(inst).map(|reg| self.objects[reg]).find(|&it| it != 0);
                self.objects[body.result(inst)] = first.unwrap_or(0);
                self.joins.push(inst);
            }
            // None of these can pass a pointer on. The commonest spare the walk below.
            op::G_ICMP | op::G_LOAD | op::G_CONSTANT | op::G_ADD | op::G_FADD | op::G_FMUL => {}
            _ => {
                for (position, operand) in uses.iter().enumerate() {
                    if let Some(object @ 1..) = operand.as_reg().map(|reg| self.objects[reg])
                        && !addresses(body, inst).iter().any(|address| address.0 == position)
                    {
                        self.captured |= 1 << object;
                    }
                }
            }
        }
    }

    /// The one set that a pointer points into.
    #[inline]
    pub fn of(&self, pointer: Reg) -> SetMask {
        match self.objects.get(pointer).map_or(0, |&object| 1 << object & !self.captured) {
            0 => Self::OTHER,
            set => set,
        }
    }

    /// All sets but those of `noalias readonly` parameters, which no thread at all may write.
    pub fn writable(&self) -> SetMask {
        !self.read_only
    }
}
