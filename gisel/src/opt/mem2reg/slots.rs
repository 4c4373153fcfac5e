//! Finds how each stack slot is used, and which registers could stand for it.

use crate::analysis::alias::addresses;
use crate::ir::{Align, Body, Entity, Inst, Operand, Reg, SideTable, Slot, Type, op};
use crate::limits::MAX_INT_BITS;

/// A longer `memcpy` or `memset` keeps its slots in memory.
const MAX_TRANSFER_BYTES: u64 = 512;
/// A variable index may cost a select for each element, so only short arrays become vectors.
const MAX_VECTOR_LANES: u64 = 32;
const MAX_SELECTS_PER_ACCESS: u64 = 64;

/// A pointer into a slot.
#[derive(Clone, Copy)]
pub(super) struct Address {
    pub(super) slot: Slot,
    pub(super) offset: i64,
    /// Whether a variable is added to `offset`.
    pub(super) is_dynamic: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Usage {
    /// It has to stay in memory.
    pub(super) escapes: bool,
    pub(super) is_dynamic: bool,
    /// Every access is a multiple of this, in size and in place.
    pub(super) unit: Align,
    widest_dynamic: u64,
}

/// A load or store at a constant offset.
#[derive(Clone, Copy)]
pub(super) struct Access {
    pub(super) slot: Slot,
    pub(super) start: u64,
    pub(super) ty: Type,
}

impl Access {
    pub(super) fn end(&self) -> u64 {
        self.start + u64::from(self.ty.bytes())
    }
}

#[derive(Default)]
pub(super) struct SlotUses {
    addresses: SideTable<Reg, Option<Address>>,
    pub(super) usages: SideTable<Slot, Usage>,
    pub(super) accesses: Vec<Access>,
    /// Whether any `memcpy`, `memmove` or `memset` touches a slot.
    pub(super) has_transfers: bool,
}

impl SlotUses {
    /// Where a register points, if that is into a slot that does not escape.
    #[inline]
    pub(super) fn promotable(&self, reg: Reg) -> Option<Address> {
        self.addresses.get(reg).copied().flatten().filter(|it| !self.usages[it.slot].escapes)
    }

    /// Unless transfers are going to be `expanded`, a slot that one touches escapes.
    pub(super) fn compute(&mut self, body: &Body, expanded: bool) {
        let unused = Usage {
            escapes: false,
            is_dynamic: false,
            unit: Align::from_log2(3),
            widest_dynamic: 0,
        };
        self.usages.reset(body.slots.len(), unused);
        self.addresses.reset(body.reg_count(), None);
        self.accesses.clear();
        self.has_transfers = false;
        for block in body.blocks() {
            for &inst in &body.insts(block)[body.phis(block).len()..] {
                match body.opcode(inst) {
                    op::G_FRAME_INDEX | op::COPY | op::G_PTR_ADD => {
                        self.addresses[body.result(inst)] = self.address_from(body, inst);
                    }
                    _ => self.note_uses(body, inst, expanded),
                }
            }
        }
        // Last, since a phi may use an address before its definition.
        for block in body.blocks() {
            for &phi in body.phis(block).iter().filter(|&&it| body.ty(body.result(it)).is_pointer())
            {
                self.note_uses(body, phi, expanded);
            }
        }
        for slot in (0..body.slots.len()).map(Slot::new) {
            let usage = &mut self.usages[slot];
            let lanes = body.slots[slot].bytes / usage.unit.bytes();
            let selects = lanes * (usage.widest_dynamic / usage.unit.bytes());
            let fits = (1..=MAX_VECTOR_LANES).contains(&lanes) && selects <= MAX_SELECTS_PER_ACCESS;
            usage.escapes |= usage.is_dynamic && !fits;
        }
    }

    #[inline]
    fn note_uses(&mut self, body: &Body, inst: Inst, expanded: bool) {
        for (position, operand) in body.uses(inst).iter().enumerate() {
            if let Operand::Reg(reg) = *operand
                && let Some(address) = self.addresses[reg]
                && !(self.accept_use(body, inst, position, address)
                    && (expanded || !is_transfer(body, inst)))
            {
                self.usages[address.slot].escapes = true;
            }
        }
    }

    fn address_from(&self, body: &Body, inst: Inst) -> Option<Address> {
        let uses = body.uses(inst);
        match body.opcode(inst) {
            op::G_FRAME_INDEX => {
                Some(Address { slot: uses[0].slot(), offset: 0, is_dynamic: false })
            }
            op::COPY => self.addresses[uses[0].reg()],
            op::G_PTR_ADD => {
                let base = self.addresses[uses[0].reg()]?;
                let spare = 64u32.saturating_sub(body.ty(uses[1].reg()).bits());
                Some(match body.constant(uses[1].reg()) {
                    Some(by) => {
                        let offset = base.offset.wrapping_add(by as i64) << spare >> spare;
                        Address { offset, ..base }
                    }
                    None => Address { is_dynamic: true, ..base },
                })
            }
            _ => None,
        }
    }

    /// Notes a use of an address, and says whether registers could serve it.
    fn accept_use(&mut self, body: &Body, inst: Inst, position: usize, address: Address) -> bool {
        let (opcode, uses) = (body.opcode(inst), body.uses(inst));
        let Some(&(_, mem)) = addresses(body, inst).iter().find(|it| it.0 == position) else {
            return false;
        };
        let mem = uses[mem].mem();
        let (bytes, ty) = match opcode {
            op::G_LOAD => (mem.ty.bytes().into(), Some(body.ty(body.result(inst)))),
            op::G_STORE => (mem.ty.bytes().into(), Some(body.ty(uses[0].reg()))),
            op::G_MEMCPY | op::G_MEMMOVE | op::G_MEMSET => match body.constant(uses[2].reg()) {
                Some(bytes) if bytes <= MAX_TRANSFER_BYTES && is_simple(body, inst) => {
                    (bytes, None)
                }
                _ => return false,
            },
            _ => return false,
        };
        // One that does not fill its bytes is converted through an integer.
        let is_convertible = |ty: Type| {
            ty.bits() == mem.ty.bits() && (ty.bits().is_multiple_of(8) || ty.bits() < MAX_INT_BITS)
        };
        let slot = body.slots[address.slot];
        let start = if address.is_dynamic { 0 } else { address.offset as u64 };
        if !mem.is_simple()
            || !ty.is_none_or(is_convertible)
            || start.saturating_add(bytes) > slot.bytes
        {
            return false;
        }

        let usage = &mut self.usages[address.slot];
        usage.unit = usage.unit.at_offset(bytes | start);
        if address.is_dynamic {
            // Its alignment is all that is known of where it is.
            usage.unit = usage.unit.min(mem.align).min(slot.align);
            usage.is_dynamic = true;
            usage.widest_dynamic = usage.widest_dynamic.max(bytes);
        }
        match ty {
            Some(ty) if !address.is_dynamic => {
                self.accesses.push(Access { slot: address.slot, start, ty })
            }
            Some(_) => {}
            None => self.has_transfers = true,
        }
        true
    }
}

pub(super) fn is_transfer(body: &Body, inst: Inst) -> bool {
    matches!(body.opcode(inst), op::G_MEMCPY | op::G_MEMMOVE | op::G_MEMSET)
}

fn is_simple(body: &Body, inst: Inst) -> bool {
    body.uses(inst).iter().filter_map(|operand| operand.as_mem()).all(|mem| mem.is_simple())
}
