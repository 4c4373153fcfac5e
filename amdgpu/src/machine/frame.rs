//! A function's private memory: where its objects are, and how instructions reach them.
//!
//! A kernel's frame starts at offset zero of each lane's scratch. That of a callable function starts
//! where the stack pointer was on entry. A leaf need not move that, and any other function keeps it in
//! the frame pointer. Spill slots follow the objects, and saved registers the spill slots.

use super::instructions::{build, pseudo_of};
use super::stack_coloring;
use crate::Target;
use crate::select::opcode;
use crate::target::abi::{Abi, Input, SCRATCH_RESOURCE};
use crate::target::convention::{FRAME_POINTER, STACK_ALIGN, STACK_POINTER};
use crate::target::dialect::space;
use crate::target::function_info::FunctionInfo;
use crate::target::registers::{self, sgprs};
use gisel::ir::{
    Align, Bank, Body, Entity, Flags, Function, Inst, MemFlags, MemOperand, Operand, PhysReg,
    SideTable, Slot, Type,
};
use gisel::{Error, Loc, Result};
use gisel_amdgpu_isa::{Features, OperandKind, OperandName, Processor, Pseudo, WaveSize};
use smallvec::SmallVec;

/// Every processor can add an immediate below this to a private address.
pub const IMMEDIATE_OFFSETS: u32 = 4096;
/// The `s_setreg_b32` operands for all of FLAT_SCRATCH_LO and FLAT_SCRATCH_HI.
const FLAT_SCRATCH_FIELDS: [i64; 2] = [20 | 31 << 11, 21 | 31 << 11];
/// The load and the store of one to four words, without a base and with one.
const DIRECT_SPILLS: [[Pseudo; 2]; 4] = [
    [Pseudo::SCRATCH_LOAD_DWORD_ST, Pseudo::SCRATCH_STORE_DWORD_ST],
    [Pseudo::SCRATCH_LOAD_DWORDX2_ST, Pseudo::SCRATCH_STORE_DWORDX2_ST],
    [Pseudo::SCRATCH_LOAD_DWORDX3_ST, Pseudo::SCRATCH_STORE_DWORDX3_ST],
    [Pseudo::SCRATCH_LOAD_DWORDX4_ST, Pseudo::SCRATCH_STORE_DWORDX4_ST],
];
const BASED_SPILLS: [[Pseudo; 2]; 4] = [
    [Pseudo::SCRATCH_LOAD_DWORD_SADDR, Pseudo::SCRATCH_STORE_DWORD_SADDR],
    [Pseudo::SCRATCH_LOAD_DWORDX2_SADDR, Pseudo::SCRATCH_STORE_DWORDX2_SADDR],
    [Pseudo::SCRATCH_LOAD_DWORDX3_SADDR, Pseudo::SCRATCH_STORE_DWORDX3_SADDR],
    [Pseudo::SCRATCH_LOAD_DWORDX4_SADDR, Pseudo::SCRATCH_STORE_DWORDX4_SADDR],
];

/// How one function reaches its frame.
#[derive(Clone, Copy)]
pub struct Frame {
    pub processor: &'static Processor,
    pub wave: WaveSize,
    pub is_kernel: bool,
    /// Whether it has calls that return to it.
    pub has_calls: bool,
    /// Whether those, or a dynamic `alloca`, need the stack pointer to be past the frame.
    pub moves_stack_pointer: bool,
    /// Whether a run of loads may be run again after a page fault.
    pub replays: bool,
    /// The size of its objects, which is where spill slots start.
    pub object_bytes: u32,
}

/// Gives the stack objects their offsets, and replaces the operands that name them. Returns their
/// total size, with that of the arguments on the stack.
pub(super) fn lay_out(target: &Target, function: &mut Function) -> Result<u32> {
    let mut frame = Frame::new(target, function, FunctionInfo::of(function).stack_argument_bytes);
    let body = &mut function.body;
    if body.slots.is_empty() {
        return Ok(frame.object_bytes);
    }
    let mut is_used = SideTable::filled(body.slots.len(), false);
    for &inst in body.blocks().flat_map(|block| body.insts(block)) {
        for operand in body.uses(inst) {
            if let &Operand::Slot(slot) = operand {
                is_used[slot] = true;
            }
        }
    }
    let objects: Vec<Slot> = body.slots.keys().filter(|&slot| is_used[slot]).collect();
    if objects.is_empty() {
        return Ok(frame.object_bytes);
    }
    // Small areas come first, so that as many as possible are within an immediate's reach.
    let mut areas = stack_coloring::color(body, &objects);
    areas.sort_by_key(|area| area.needs.bytes);
    let mut offsets = SideTable::filled(body.slots.len(), 0);
    let mut end = u64::from(frame.object_bytes);
    for area in areas {
        let align = area.needs.align.bytes().max(4);
        if !frame.is_kernel && align > STACK_ALIGN.bytes() {
            let cause = format!("a callable function cannot align an object to {align} bytes");
            return Err(Error::unsupported(function.loc, cause));
        }
        let start = end.next_multiple_of(align);
        end = start.saturating_add(area.needs.bytes.max(1));
        frame.object_bytes = frame.check_size(end, function.loc)?.next_multiple_of(4);
        for slot in area.objects {
            offsets[slot] = start as i64;
            tracing::debug!(object = slot.index(), offset = start, "placed a stack object");
        }
    }
    let mut list = Vec::new();
    for block in body.blocks() {
        list.clear();
        for position in 0..body.insts(block).len() {
            let inst = body.insts(block)[position];
            match body.uses(inst).iter().any(|it| matches!(it, Operand::Slot(_))) {
                true => frame.eliminate_frame_indices(body, inst, &offsets, &mut list)?,
                false => list.push(inst),
            }
        }
        std::mem::swap(body.insts_mut(block), &mut list);
    }
    Ok(frame.object_bytes)
}

impl Frame {
    pub(super) fn new(target: &Target, function: &Function, object_bytes: u32) -> Frame {
        let Target { processor, wave, .. } = *target;
        let &FunctionInfo { has_calls, has_dynamic_stack, .. } = FunctionInfo::of(function);
        Frame {
            has_calls,
            moves_stack_pointer: has_calls || has_dynamic_stack,
            processor,
            wave,
            is_kernel: function.convention.is_entry,
            replays: target.replays(),
            object_bytes,
        }
    }

    /// Fails if a lane's `bytes` are more than the kernel descriptor can state.
    pub fn check_size(&self, bytes: u64, loc: Loc) -> Result<u32> {
        let most = self.processor.resources.wave_scratch_bytes / self.wave.lanes();
        u32::try_from(bytes).ok().filter(|&bytes| bytes <= most).ok_or_else(|| {
            let cause = format!("the function needs more than {most} bytes of private memory");
            Error::limit(loc, cause)
        })
    }

    /// Whether private memory is reached through a descriptor, with offsets that count whole waves.
    pub fn uses_buffer(&self) -> bool {
        !self.processor.has(Features::ARCHITECTED_FLAT_SCRATCH)
    }

    /// What the stack pointer counts for a byte of each lane.
    pub fn scale(&self) -> u32 {
        if self.uses_buffer() { self.wave.lanes() } else { 1 }
    }

    /// The register that points at the frame of a callable function.
    pub fn base(&self) -> Operand {
        Operand::Phys(if self.moves_stack_pointer { FRAME_POINTER } else { STACK_POINTER })
    }

    /// Pushes `inst` on `list`, with offsets or addresses in place of the stack objects that it names.
    fn eliminate_frame_indices(
        &self,
        body: &mut Body,
        inst: Inst,
        offsets: &SideTable<Slot, i64>,
        list: &mut Vec<Inst>,
    ) -> Result<()> {
        let loc = body.loc(inst);
        let mut folded = None;
        for index in 0..body.uses(inst).len() {
            let Operand::Slot(slot) = body.uses(inst)[index] else { continue };
            let pseudo = pseudo_of(body, inst);
            let wanted =
                pseudo.and_then(|it| it.info().operands.get(body.defs(inst).len() + index));
            let is_move = matches!(pseudo, Some(Pseudo::S_MOV_B32 | Pseudo::V_MOV_B32_e32));
            if is_move && self.is_kernel {
                body.uses_mut(inst)[index] = Operand::Imm(offsets[slot]);
            } else if wanted
                .is_some_and(|it| matches!(it.name, OperandName::Vaddr | OperandName::Saddr))
                && let Some(direct) = pseudo.and_then(|pseudo| self.direct_form(pseudo))
                && let Some(offset) = folded_offset(body, inst, offsets[slot])
            {
                folded = Some((direct, offset));
            } else {
                let is_vector = wanted.is_some_and(|wanted| wanted.kind == OperandKind::Vgpr);
                body.uses_mut(inst)[index] =
                    self.address(body, offsets[slot], is_vector, loc, list);
            }
        }
        let Some(((direct, offset), pseudo)) = folded.zip(pseudo_of(body, inst)) else {
            list.push(inst);
            return Ok(());
        };
        let mut named = SmallVec::<[_; 12]>::from_slice(&[(OperandName::Offset, offset.into())]);
        if !self.is_kernel {
            let base = self.base();
            named.extend([(OperandName::Soffset, base), (OperandName::Saddr, base)]);
        }
        let given = body.defs(inst).iter().chain(body.uses(inst));
        named.extend(pseudo.info().operands.iter().map(|slot| slot.name).zip(given.copied()));
        let mem = body.mem(inst);
        list.push(build(body, self.processor, direct, &named, mem, loc)?);
        Ok(())
    }

    /// The form of a private access whose address is the frame's start plus an immediate.
    fn direct_form(&self, pseudo: Pseudo) -> Option<Pseudo> {
        let direct = pseudo.without_address()?;
        // A callable function puts the stack pointer where a scratch access has its scalar address.
        let keeps_address = !self.is_kernel && pseudo.info().position(OperandName::Saddr).is_some();
        if keeps_address { Some(pseudo) } else { direct.on(self.processor) }
    }

    /// A register with the private address that is `offset` into the frame.
    fn address(
        &self,
        body: &mut Body,
        offset: i64,
        is_vector: bool,
        loc: Loc,
        list: &mut Vec<Inst>,
    ) -> Operand {
        let mut value = |pseudo, bank, uses: &[Operand]| {
            let (inst, reg) = body.new_value(opcode(pseudo), Type::I32, uses, loc);
            registers::class(bank, 1).into_iter().for_each(|class| body.set_class(reg, class));
            list.push(inst);
            Operand::Reg(reg)
        };
        let mut address = Operand::Imm(offset);
        if !self.is_kernel {
            let mut base = self.base();
            if self.uses_buffer() {
                let shift = Operand::Imm(self.wave.lanes().ilog2().into());
                base = value(Pseudo::S_LSHR_B32, Bank::Scalar, &[base, shift]);
            }
            address = value(Pseudo::S_ADD_I32, Bank::Scalar, &[base, address]);
        }
        match (is_vector, address) {
            (true, _) => value(Pseudo::V_MOV_B32_e32, Bank::Vector, &[address]),
            (false, Operand::Imm(_)) => value(Pseudo::S_MOV_B32, Bank::Scalar, &[address]),
            (false, _) => address,
        }
    }

    /// The part of a spill slot's offset that no immediate reaches.
    pub fn far_offset(&self, slot: u32) -> u32 {
        let offset = self.object_bytes + 4 * slot;
        offset - offset % IMMEDIATE_OFFSETS
    }

    /// Points `spare` at a [`Frame::far_offset`]. With `keeps_scc` it leaves SCC as it was.
    pub fn reach(
        &self,
        body: &mut Body,
        (spare, far): (PhysReg, u32),
        keeps_scc: bool,
        loc: Loc,
        list: &mut Vec<Inst>,
    ) -> Result<()> {
        use OperandName::*;
        let (spare, far) = (Operand::Phys(spare), Operand::Imm((far * self.scale()).into()));
        let mut push = |pseudo, sources: [Operand; 2]| {
            let named = [(Sdst, spare), (Src0, sources[0]), (Src1, sources[1])];
            build(body, self.processor, pseudo, &named, None, loc).map(|inst| list.push(inst))
        };
        if self.is_kernel {
            return push(Pseudo::S_MOV_B32, [far; 2]);
        }
        if !keeps_scc {
            return push(Pseudo::S_ADD_I32, [self.base(), far]);
        }
        // The sum is even, so its lowest bit can hold SCC for a moment.
        push(Pseudo::S_ADDC_U32, [self.base(), far])?;
        push(Pseudo::S_BITCMP1_B32, [spare, Operand::Imm(0)])?;
        push(Pseudo::S_BITSET0_B32, [Operand::Imm(0), spare])
    }

    /// Stores or loads one VGPR, or up to four with `scratch_*` instructions. If the slot is far,
    /// `spare` must [`reach`](Frame::reach) it.
    pub fn access_spill_slot(
        &self,
        body: &mut Body,
        (direction, slot): (MemFlags, u32),
        (first, width): (u16, u8),
        spare: PhysReg,
        loc: Loc,
        list: &mut Vec<Inst>,
    ) -> Result<()> {
        let near = (self.object_bytes + 4 * slot) % IMMEDIATE_OFFSETS;
        let base = match self.far_offset(slot) {
            0 if self.is_kernel => Operand::Imm(0),
            0 => self.base(),
            _ => Operand::Phys(spare),
        };
        let [load, store] = match base {
            _ if self.uses_buffer() => {
                [Pseudo::BUFFER_LOAD_DWORD_OFFSET, Pseudo::BUFFER_STORE_DWORD_OFFSET]
            }
            Operand::Imm(_) => DIRECT_SPILLS[usize::from(width) - 1],
            _ => BASED_SPILLS[usize::from(width) - 1],
        };
        let (data, ty) = (registers::vgprs(first, width), Type::int(32 * u32::from(width)));
        let named = [
            (OperandName::Vdata, Operand::Phys(data)),
            (OperandName::Vdst, Operand::Phys(data)),
            (OperandName::Srsrc, Operand::Phys(SCRATCH_RESOURCE)),
            (OperandName::Soffset, base),
            (OperandName::Saddr, base),
            (OperandName::Offset, Operand::Imm(near.into())),
        ];
        let pseudo = if direction == MemFlags::LOAD { load } else { store };
        let mem = MemOperand::new(direction, ty, space::PRIVATE, Align::natural(Type::I32));
        list.push(build(body, self.processor, pseudo, &named, Some(mem), loc)?);
        Ok(())
    }

    /// What a kernel with a frame does first: it adds its wave's offset to the scratch descriptor,
    /// and to the base of flat accesses. Returns whether it sets FLAT_SCRATCH.
    pub fn prologue(&self, body: &mut Body, abi: &Abi, loc: Loc, list: &mut Vec<Inst>) -> bool {
        let first = |input| registers::numbers(abi.place(input)?.reg).map(|it| it.1.start as u16);
        let Some(wave_offset) = first(Input::ScratchWaveOffset) else { return false };
        let sgpr = |number| Operand::Phys(sgprs(number, 1));
        let mut push = |pseudo, def: Option<u16>, uses: &[Operand]| {
            let def = def.map(sgpr);
            list.push(body.new_inst(opcode(pseudo), Flags::empty(), def.as_slice(), uses, loc));
        };
        let mut add_offset = |to: u16, from: u16| {
            push(Pseudo::S_ADD_U32, Some(to), &[sgpr(from), sgpr(wave_offset)]);
            push(Pseudo::S_ADDC_U32, Some(to + 1), &[sgpr(from + 1), Operand::Imm(0)]);
        };
        add_offset(0, 0);
        let Some(init) = first(Input::FlatScratchInit) else { return false };
        match self.processor.resources.flat_scratch_sgpr {
            _ if !self.processor.has(Features::FLAT) => return false,
            Some(register) if self.processor.has(Features::FLAT_SCRATCH_IS_POINTER) => {
                add_offset(register, init);
            }
            // The input is an offset and a size, and the register is the size and the offset / 256.
            Some(register) => {
                push(Pseudo::S_MOV_B32, Some(register), &[sgpr(init + 1)]);
                push(Pseudo::S_ADD_I32, Some(init), &[sgpr(init), sgpr(wave_offset)]);
                push(Pseudo::S_LSHR_B32, Some(register + 1), &[sgpr(init), Operand::Imm(8)]);
            }
            None => {
                add_offset(init, init);
                for (half, field) in (init..).zip(FLAT_SCRATCH_FIELDS) {
                    push(Pseudo::S_SETREG_B32, None, &[sgpr(half), Operand::Imm(field)]);
                }
            }
        }
        true
    }
}

/// The immediate of a private access plus `start`, if it can hold that.
fn folded_offset(body: &Body, inst: Inst, start: i64) -> Option<i64> {
    let info = pseudo_of(body, inst)?.info();
    let operand = |name| Some(body.uses(inst)[info.position(name)? - usize::from(info.defs)]);
    let offset = operand(OperandName::Offset)?.as_imm()?.checked_add(start)?;
    let has_no_other_base = operand(OperandName::Soffset).is_none_or(|it| it == Operand::Imm(0));
    (has_no_other_base && (0..IMMEDIATE_OFFSETS.into()).contains(&offset)).then_some(offset)
}
