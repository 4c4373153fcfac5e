//! Keeps stack slots in registers, as LLVM's SROA, mem2reg and AMDGPUPromoteAlloca do.
//!
//! Accesses that overlap form a region. If they all cover the same bytes, it is one variable;
//! otherwise it is a row of equal integers, which each access merges or unmerges. A short slot with
//! a variable index is one vector.

mod slots;

use super::cursor::Cursor;
use crate::analysis::Analyses;
use crate::ir::{Align, Body, Entity, Flags, Inst, Operand, Reg, SideTable, Slot, Type, op};
use crate::rewrite::{Emit, Op};
use crate::ssa::{SsaBuilder, Variable};
use crate::{Loc, Result};
use slots::{Access, Address, SlotUses, Usage, is_transfer};
use smallvec::SmallVec;

type Regs = SmallVec<[Reg; 8]>;

/// Bytes of a slot, from `start` on, that consecutive variables hold.
#[derive(Clone, Copy)]
struct Region {
    slot: Slot,
    start: u64,
    /// The type of each variable, or of each element if the one variable is `vector`.
    cell: Type,
    vector: Option<Type>,
    first: Variable,
}

#[derive(Default)]
pub(super) struct Mem2Reg {
    uses: SlotUses,
    /// In order of slot and offset.
    regions: Vec<Region>,
    /// The variable part of each dynamic address.
    indices: SideTable<Reg, Reg>,
    ssa: SsaBuilder,
    /// Whether the last run has replaced the load of a pointer.
    pub(super) has_found_pointers: bool,
}

impl Mem2Reg {
    pub(super) fn run(&mut self, cursor: &mut Cursor, analyses: &mut Analyses) -> Result<bool> {
        if cursor.body.slots.is_empty() {
            return Ok(false);
        }
        self.has_found_pointers = false;
        self.uses.compute(cursor.body, true);
        if self.uses.usages.values().iter().all(|it| it.escapes) {
            return Ok(false);
        }
        if self.uses.has_transfers {
            self.expand_transfers(cursor)?;
            self.uses.compute(cursor.body, false);
        }
        let (cfg, dominators) = analyses.dominators(cursor.body);
        self.find_regions(cursor.body);
        if let Err(error) = self.rewrite(cursor) {
            self.ssa = SsaBuilder::default();
            return Err(error);
        }
        self.ssa.finish(cursor.body, cfg, dominators).map(|()| true)
    }

    /// Turns the copies and fills of promotable slots into loads and stores.
    fn expand_transfers(&mut self, cursor: &mut Cursor) -> Result<()> {
        for block in cursor.body.blocks() {
            cursor.rewrite(block, |cursor, inst| {
                let body = &*cursor.body;
                let address = || body.used_regs(inst).find_map(|reg| self.uses.promotable(reg));
                match is_transfer(body, inst).then(address).flatten() {
                    Some(address) => expand_transfer(cursor, inst, address),
                    None => cursor.keep(inst),
                }
            })?;
        }
        cursor.commit();
        Ok(())
    }

    fn find_regions(&mut self, body: &Body) {
        let SlotUses { usages, accesses, .. } = &mut self.uses;
        self.regions.clear();
        for slot in usages.keys().filter(|&slot| usages[slot].is_dynamic && !usages[slot].escapes) {
            let unit = usages[slot].unit.bytes();
            let cell = Type::int(8 * unit as u32);
            let vector = cell.times((body.slots[slot].bytes / unit) as u32);
            let first = self.ssa.variable(vector, Loc::UNKNOWN);
            self.regions.push(Region { slot, start: 0, cell, vector: Some(vector), first });
        }
        accesses.retain(|access| !usages[access.slot].is_dynamic && !usages[access.slot].escapes);
        accesses.sort_by_key(|access| (access.slot, access.start));
        let mut rest = &accesses[..];
        while let [first @ Access { slot, start, .. }, ..] = *rest {
            let mut end = first.end();
            let overlaps = |access: &&Access| {
                let overlaps = access.slot == slot && access.start < end;
                end = if overlaps { end.max(access.end()) } else { end };
                overlaps
            };
            let group;
            (group, rest) = rest.split_at(rest.iter().take_while(overlaps).count());

            let cell = if group.iter().all(|access| access.start == start && access.end() == end) {
                // The one with most bits, so that `i1` and `i8` in one byte lose nothing.
                group.iter().rev().map(|it| it.ty).max_by_key(|ty| ty.bits()).unwrap_or(first.ty)
            } else {
                let edges =
                    group.iter().fold(0, |all, it| all | (it.start - start) | (it.end() - start));
                Type::int(8 * Align::from_log2(3).at_offset(edges).bytes() as u32)
            };
            let first = self.ssa.variable(cell, Loc::UNKNOWN);
            for _ in 1..(end - start) / u64::from(cell.bytes()) {
                self.ssa.variable(cell, Loc::UNKNOWN);
            }
            self.regions.push(Region { slot, start, cell, vector: None, first });
        }
        self.regions.sort_unstable_by_key(|region| (region.slot, region.start));
    }

    fn rewrite(&mut self, cursor: &mut Cursor) -> Result<()> {
        let (mut renumbered, body) = (SideTable::<Slot, Slot>::default(), &mut *cursor.body);
        let slots = std::mem::take(&mut body.slots);
        for slot in slots.keys() {
            let Usage { escapes, is_dynamic, .. } = self.uses.usages[slot];
            tracing::debug!(%slot, is_promoted = !escapes, is_dynamic, "stack slot");
            renumbered.push(if escapes { body.slots.push(slots[slot]) } else { Slot::NONE });
        }
        self.indices.reset(body.reg_count(), Reg::NONE);
        for block in body.blocks() {
            cursor.rewrite(block, |cursor, inst| {
                let (opcode, body) = (cursor.body.opcode(inst), &mut *cursor.body);
                let pointer = match opcode {
                    op::G_LOAD => body.uses(inst)[0].reg(),
                    op::G_STORE => body.uses(inst)[1].reg(),
                    op::G_FRAME_INDEX | op::G_PTR_ADD | op::COPY => body.result(inst),
                    _ => return cursor.keep(inst),
                };
                match (self.uses.promotable(pointer), opcode) {
                    (Some(address), op::G_LOAD | op::G_STORE) => {
                        self.replace_access(cursor, inst, pointer, address);
                    }
                    (Some(address), _) if address.is_dynamic => self.sum_index(cursor, inst),
                    (Some(_), _) => {}
                    (None, _) => {
                        if let [Operand::Slot(slot)] = body.uses_mut(inst) {
                            *slot = renumbered[*slot];
                        }
                        cursor.keep(inst);
                    }
                }
            })?;
        }
        cursor.commit();
        Ok(())
    }

    fn sum_index(&mut self, cursor: &mut Cursor, inst: Inst) {
        let body = &*cursor.body;
        let (result, base) = (body.result(inst), self.indices[body.uses(inst)[0].reg()]);
        let added = body.used_regs(inst).nth(1).filter(|&reg| body.constant(reg).is_none());
        self.indices[result] = match added {
            None => base,
            Some(added) if base == Reg::NONE => added,
            Some(added) => cursor.add(base, added),
        };
    }

    fn replace_access(&mut self, cursor: &mut Cursor, inst: Inst, pointer: Reg, address: Address) {
        let body = &*cursor.body;
        let key = (address.slot, if address.is_dynamic { 0 } else { address.offset as u64 });
        let region =
            self.regions[self.regions.partition_point(|it| (it.slot, it.start) <= key) - 1];
        let is_load = body.opcode(inst) == op::G_LOAD;
        let value = if is_load { body.result(inst) } else { body.uses(inst)[0].reg() };
        let ty = body.ty(value);
        self.has_found_pointers |= is_load && ty.is_pointer();
        let mut cells = Cells {
            cursor,
            ssa: &mut self.ssa,
            region,
            offset: (address.offset as u64).wrapping_sub(region.start),
            index: self.indices[pointer],
        };
        let is_whole = region.vector.is_none() && region.cell == ty;
        match (is_load, is_whole) {
            (true, true) => cells.read_into(cells.variable(0), value),
            (false, true) => cells.write(&[value]),
            (true, false) => {
                let parts = cells.read((ty.bytes() / region.cell.bytes()) as usize);
                let joined = join(cursor, &parts, ty);
                cursor.define(value, op::COPY, &[joined.into()]);
            }
            (false, false) => {
                let parts = split(cells.cursor, value, region.cell);
                cells.write(&parts);
            }
        }
    }
}

/// The cells of a region from one address on.
struct Cells<'a, 'b> {
    cursor: &'a mut Cursor<'b>,
    ssa: &'a mut SsaBuilder,
    region: Region,
    /// The address is this many bytes into the region, plus `index` if there is one.
    offset: u64,
    index: Reg,
}

impl Cells<'_, '_> {
    fn number(&self, cell: usize) -> usize {
        (self.offset / u64::from(self.region.cell.bytes())) as usize + cell
    }

    fn variable(&self, cell: usize) -> Variable {
        Variable::new(self.region.first.index() + self.number(cell))
    }

    fn lane(&mut self, cell: usize) -> Operand {
        if self.index == Reg::NONE {
            return self.cursor.constant(Type::I32, self.number(cell) as u64).into();
        }
        let unit = self.region.cell.bytes();
        let offset = self.offset.wrapping_add(cell as u64 * u64::from(unit));
        let bytes = self.cursor.binary_imm(op::G_ADD, self.index, offset);
        self.cursor.binary_imm(op::G_LSHR, bytes, unit.ilog2().into()).into()
    }

    /// Accesses are recorded in their order, so they need no positions within their blocks.
    fn read_into(&mut self, variable: Variable, value: Reg) {
        self.ssa.read(variable, self.cursor.block, 0, value);
    }

    fn current(&mut self, variable: Variable, ty: Type) -> Reg {
        let value = self.cursor.body.new_reg(ty);
        self.read_into(variable, value);
        value
    }

    fn read(&mut self, count: usize) -> Regs {
        let Region { cell, vector, first, .. } = self.region;
        let Some(vector) = vector else {
            return (0..count).map(|index| self.current(self.variable(index), cell)).collect();
        };
        let vector = self.current(first, vector);
        let extract = |index| {
            let lane = self.lane(index);
            self.cursor.op(op::G_EXTRACT_VECTOR_ELT, cell, &[vector.into(), lane])
        };
        (0..count).map(extract).collect()
    }

    fn write(&mut self, parts: &[Reg]) {
        let block = self.cursor.block;
        let Some(ty) = self.region.vector else {
            for (index, &part) in parts.iter().enumerate() {
                self.ssa.write(self.variable(index), block, 0, part);
            }
            return;
        };
        let mut vector = self.current(self.region.first, ty);
        for (index, &part) in parts.iter().enumerate() {
            let uses = [vector.into(), part.into(), self.lane(index)];
            vector = self.cursor.op(op::G_INSERT_VECTOR_ELT, ty, &uses);
        }
        self.ssa.write(self.region.first, block, 0, vector);
    }
}

/// A type with the bytes of `ty`, which fills them and is no pointer.
fn filled(ty: Type) -> Type {
    match ty {
        _ if !ty.bits().is_multiple_of(8) => Type::int(8 * ty.bytes()),
        _ if ty.is_pointer() => ty.as_int(),
        _ => ty,
    }
}

/// What a load of type `to` would give after a store of `value`, which has as many bytes.
fn reinterpret(cursor: &mut Cursor, mut value: Reg, to: Type) -> Reg {
    let from = cursor.ty(value);
    if from == to {
        return value;
    }
    if from.is_pointer() {
        value = cursor.to_int(value);
    }
    if from.bits() != to.bits() {
        value = cursor.bitcast(Type::int(from.bits()), value);
        value = cursor.resize(op::G_ZEXT, Type::int(to.bits()), value);
    }
    if to.is_pointer() {
        value = cursor.bitcast(to.as_int(), value);
    }
    cursor.int_as(to, value)
}

/// The address `bytes` past `pointer`, in the same object.
fn offset_within(cursor: &mut Cursor, pointer: Reg, bytes: u64) -> Reg {
    if bytes == 0 {
        return pointer;
    }
    let ty = cursor.ty(pointer);
    let uses = [pointer.into(), cursor.constant(ty.as_int(), bytes).into()];
    cursor.emit(&Op { opcode: op::G_PTR_ADD, flags: Flags::INBOUNDS, ty, uses: &uses })
}

fn split(cursor: &mut Cursor, value: Reg, cell: Type) -> Regs {
    let ty = cursor.body.ty(value);
    if ty.bytes() == cell.bytes() {
        return smallvec::smallvec![reinterpret(cursor, value, cell)];
    }
    let whole = reinterpret(cursor, value, filled(ty));
    let parts: Regs = (0..ty.bytes() / cell.bytes()).map(|_| cursor.body.new_reg(cell)).collect();
    cursor.inst(op::G_UNMERGE_VALUES, Flags::empty(), &operands(&parts), &[whole.into()]);
    parts
}

fn join(cursor: &mut Cursor, parts: &[Reg], ty: Type) -> Reg {
    let whole = match *parts {
        [only] => only,
        _ => cursor.op(op::G_MERGE_VALUES, filled(ty), &operands(parts)),
    };
    reinterpret(cursor, whole, ty)
}

fn operands(regs: &[Reg]) -> SmallVec<[Operand; 8]> {
    regs.iter().map(|&reg| reg.into()).collect()
}

/// Splits a transfer into pieces that follow the words of the slot at `address`. All loads come
/// first, so the two ranges may overlap.
fn expand_transfer(cursor: &mut Cursor, inst: Inst, address: Address) {
    let uses: SmallVec<[Operand; 5]> = SmallVec::from_slice(cursor.body.uses(inst));
    let (target, source) = (uses[0].reg(), uses[1].reg());
    let length = cursor.body.constant(uses[2].reg()).unwrap_or_default();
    let mut pieces: SmallVec<[(u64, Reg); 16]> = SmallVec::new();
    let (mut offset, word_log2) = (0, cursor.body.dialect.word.bytes().ilog2());
    while offset < length {
        let place = if address.is_dynamic { offset } else { address.offset as u64 + offset };
        let bytes =
            Align::from_log2((length - offset).ilog2().min(word_log2)).at_offset(place).bytes();
        let ty = Type::int(8 * bytes as u32);
        let value = match uses.get(4) {
            Some(read) => {
                let pointer = offset_within(cursor, source, offset);
                cursor.op(op::G_LOAD, ty, &[pointer.into(), read.mem().part(ty, offset).into()])
            }
            None if bytes == 1 => source,
            None => {
                let byte = cursor.op(op::G_ZEXT, ty, &[source.into()]);
                cursor.binary_imm(op::G_MUL, byte, u64::MAX / 0xff)
            }
        };
        pieces.push((offset, value));
        offset += bytes;
    }
    for (offset, value) in pieces {
        let (pointer, mem) = (
            offset_within(cursor, target, offset),
            uses[3].mem().part(cursor.body.ty(value), offset),
        );
        cursor.effect(op::G_STORE, &[value.into(), pointer.into(), mem.into()]);
    }
}
