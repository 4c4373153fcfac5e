//! Keeps stack slots in registers.
//!
//! Accesses that overlap form a region. If they all cover the same bytes, it is one variable;
//! otherwise it is a row of equal integers, which each access merges or unmerges. A short slot with
//! a variable index is one vector.

mod slots;

use crate::analysis::cfg::{Cfg, Dominators};
use crate::ir::{Align, Block, Body, Entity, Flags, Inst, Operand, Reg, SideTable, Slot, Type, op};
use crate::opt::lists::{Emitter, Lists};
use crate::ssa::{SsaBuilder, Variable};
use crate::{Loc, Result};
use slots::{Access, Address, SlotUses, is_transfer};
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
    cfg: Cfg,
    dominators: Dominators,
    lists: Lists,
    /// Whether the last run has replaced the load of a pointer.
    pub(super) has_found_pointers: bool,
}

impl Mem2Reg {
    pub(super) fn run(&mut self, body: &mut Body) -> Result<bool> {
        if body.slots.is_empty() {
            return Ok(false);
        }
        let _span = tracing::debug_span!("promote_slots").entered();
        self.lists.clear();
        self.has_found_pointers = false;
        self.uses.compute(body, true);
        let any_promotable = |uses: &SlotUses| uses.usages.values().iter().any(|it| !it.escapes);
        if !any_promotable(&self.uses) {
            return Ok(false);
        }
        if self.uses.has_transfers {
            self.expand_transfers(body)?;
            self.uses.compute(body, false);
        }
        self.find_regions(body);
        let rewritten = self.rewrite(body);
        self.cfg.compute(body);
        self.dominators.compute(&self.cfg);
        // Even after a failure, so that the builder forgets this function's variables.
        let connected = self.ssa.finish(body, &self.cfg, &self.dominators);
        rewritten.and(connected).map(|()| true)
    }

    /// Turns the copies and fills of promotable slots into loads and stores.
    fn expand_transfers(&mut self, body: &mut Body) -> Result<()> {
        for block in body.blocks() {
            for position in 0..body.insts(block).len() {
                let inst = body.insts(block)[position];
                let address = body.used_regs(inst).find_map(|reg| self.uses.promotable(reg));
                match address.filter(|_| is_transfer(body, inst)) {
                    Some(address) => expand_transfer(self.lists.at(body, inst), inst, address),
                    None => self.lists.block.push(inst),
                }
                body.check_size(body.loc(inst))?;
            }
            self.lists.finish_block(body, block);
        }
        self.lists.finish(body);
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

    fn rewrite(&mut self, body: &mut Body) -> Result<()> {
        let mut renumbered = SideTable::<Slot, Slot>::default();
        for (slot, usage) in
            std::mem::take(&mut body.slots).values().iter().zip(self.uses.usages.values())
        {
            renumbered.push(if usage.escapes { body.slots.push(*slot) } else { Slot::NONE });
        }
        self.indices.reset(body.reg_count(), Reg::NONE);
        for block in body.blocks() {
            for position in 0..body.insts(block).len() {
                let inst = body.insts(block)[position];
                let pointer = match body.opcode(inst) {
                    op::G_LOAD => body.uses(inst)[0].reg(),
                    op::G_STORE => body.uses(inst)[1].reg(),
                    op::G_FRAME_INDEX | op::G_PTR_ADD | op::COPY => body.result(inst),
                    _ => Reg::NONE,
                };
                match (self.uses.promotable(pointer), body.opcode(inst)) {
                    (Some(address), op::G_LOAD | op::G_STORE) => {
                        self.replace_access(body, (block, position as u32), inst, pointer, address);
                        body.check_size(body.loc(inst))?;
                    }
                    (Some(address), _) if address.is_dynamic => self.sum_index(body, inst),
                    (Some(_), _) => {}
                    (None, _) => {
                        if let [Operand::Slot(slot)] = body.uses_mut(inst) {
                            *slot = renumbered[*slot];
                        }
                        self.lists.block.push(inst);
                    }
                }
            }
            self.lists.finish_block(body, block);
        }
        self.lists.finish(body);
        Ok(())
    }

    fn sum_index(&mut self, body: &mut Body, inst: Inst) {
        let base = self.indices[body.uses(inst)[0].reg()];
        let added = body.used_regs(inst).nth(1).filter(|&reg| body.constant(reg).is_none());
        self.indices[body.result(inst)] = match added {
            None => base,
            Some(added) if base == Reg::NONE => added,
            Some(added) => {
                let ty = body.ty(added);
                self.lists.at(body, inst).value(op::G_ADD, ty, &[base.into(), added.into()])
            }
        };
    }

    fn replace_access(
        &mut self,
        body: &mut Body,
        place: (Block, u32),
        inst: Inst,
        pointer: Reg,
        address: Address,
    ) {
        let key = (address.slot, if address.is_dynamic { 0 } else { address.offset as u64 });
        let region =
            self.regions[self.regions.partition_point(|it| (it.slot, it.start) <= key) - 1];
        let is_load = body.opcode(inst) == op::G_LOAD;
        let value = if is_load { body.result(inst) } else { body.uses(inst)[0].reg() };
        let ty = body.ty(value);
        self.has_found_pointers |= is_load && ty.is_pointer();
        let mut cells = Cells {
            emit: self.lists.at(body, inst),
            ssa: &mut self.ssa,
            place,
            region,
            offset: (address.offset as u64).wrapping_sub(region.start),
            index: self.indices[pointer],
        };
        if !is_load {
            let parts = split(&mut cells.emit, value, region.cell);
            cells.write(&parts);
        } else if region.vector.is_none() && region.cell == ty {
            let variable = cells.variable(0);
            self.ssa.read(variable, place.0, place.1, value);
        } else {
            let parts = cells.read((ty.bytes() / region.cell.bytes()) as usize);
            let joined = join(&mut cells.emit, &parts, ty);
            cells.emit.inst(op::COPY, Flags::empty(), &[value.into()], &[joined.into()]);
        }
    }
}

/// The cells of a region from one address on.
struct Cells<'a> {
    emit: Emitter<'a>,
    ssa: &'a mut SsaBuilder,
    place: (Block, u32),
    region: Region,
    /// The address is this many bytes into the region, plus `index` if there is one.
    offset: u64,
    index: Reg,
}

impl Cells<'_> {
    fn number(&self, cell: usize) -> usize {
        (self.offset / u64::from(self.region.cell.bytes())) as usize + cell
    }

    fn variable(&self, cell: usize) -> Variable {
        Variable::new(self.region.first.index() + self.number(cell))
    }

    fn lane(&mut self, cell: usize) -> Operand {
        if self.index == Reg::NONE {
            return self.emit.constant(Type::I32, self.number(cell) as u64).into();
        }
        let unit = self.region.cell.bytes();
        let offset = self.offset.wrapping_add(cell as u64 * u64::from(unit));
        let bytes = self.emit.with_constant(op::G_ADD, self.index, offset);
        self.emit.with_constant(op::G_LSHR, bytes, unit.ilog2().into()).into()
    }

    fn current(&mut self, variable: Variable, ty: Type) -> Reg {
        let value = self.emit.body.new_reg(ty);
        self.ssa.read(variable, self.place.0, self.place.1, value);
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
            self.emit.value(op::G_EXTRACT_VECTOR_ELT, cell, &[vector.into(), lane])
        };
        (0..count).map(extract).collect()
    }

    fn write(&mut self, parts: &[Reg]) {
        let (block, position) = self.place;
        let Some(ty) = self.region.vector else {
            for (index, &part) in parts.iter().enumerate() {
                self.ssa.write(self.variable(index), block, position, part);
            }
            return;
        };
        let mut vector = self.current(self.region.first, ty);
        for (index, &part) in parts.iter().enumerate() {
            let uses = [vector.into(), part.into(), self.lane(index)];
            vector = self.emit.value(op::G_INSERT_VECTOR_ELT, ty, &uses);
        }
        self.ssa.write(self.region.first, block, position, vector);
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

fn split(emit: &mut Emitter, value: Reg, cell: Type) -> Regs {
    let ty = emit.body.ty(value);
    if ty.bytes() == cell.bytes() {
        return smallvec::smallvec![emit.reinterpret(value, cell)];
    }
    let whole = emit.reinterpret(value, filled(ty));
    let parts: Regs = (0..ty.bytes() / cell.bytes()).map(|_| emit.body.new_reg(cell)).collect();
    emit.inst(op::G_UNMERGE_VALUES, Flags::empty(), &operands(&parts), &[whole.into()]);
    parts
}

fn join(emit: &mut Emitter, parts: &[Reg], ty: Type) -> Reg {
    let whole = match *parts {
        [only] => only,
        _ => emit.value(op::G_MERGE_VALUES, filled(ty), &operands(parts)),
    };
    emit.reinterpret(whole, ty)
}

fn operands(regs: &[Reg]) -> SmallVec<[Operand; 8]> {
    regs.iter().map(|&reg| reg.into()).collect()
}

/// Splits a transfer into pieces that follow the words of the slot at `address`. All loads come
/// first, so the two ranges may overlap.
fn expand_transfer(mut emit: Emitter, inst: Inst, address: Address) {
    let uses: SmallVec<[Operand; 5]> = SmallVec::from_slice(emit.body.uses(inst));
    let (target, source) = (uses[0].reg(), uses[1].reg());
    let length = emit.body.constant(uses[2].reg()).unwrap_or_default();
    let mut pieces: SmallVec<[(u64, Reg); 16]> = SmallVec::new();
    let mut offset = 0;
    while offset < length {
        let place = if address.is_dynamic { offset } else { address.offset as u64 + offset };
        let bytes = Align::from_log2((length - offset).ilog2().min(2)).at_offset(place).bytes();
        let ty = Type::int(8 * bytes as u32);
        let value = match uses.get(4) {
            Some(read) => {
                let pointer = emit.offset(source, offset);
                emit.value(op::G_LOAD, ty, &[pointer.into(), read.mem().part(ty, offset).into()])
            }
            None if bytes == 1 => source,
            None => {
                let byte = emit.value(op::G_ZEXT, ty, &[source.into()]);
                emit.with_constant(op::G_MUL, byte, 0x0101_0101)
            }
        };
        pieces.push((offset, value));
        offset += bytes;
    }
    for (offset, value) in pieces {
        let (pointer, mem) =
            (emit.offset(target, offset), uses[3].mem().part(emit.body.ty(value), offset));
        emit.inst(op::G_STORE, Flags::empty(), &[], &[value.into(), pointer.into(), mem.into()]);
    }
}
