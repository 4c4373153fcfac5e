//! A function's private memory: where its objects are, and how instructions reach them.
//!
//! A kernel's frame starts at offset zero of each lane's scratch. That of a callable function starts
//! at the stack pointer, which a leaf need not move. Spill slots follow the objects.

use super::code::pseudo_of;
use crate::select::opcode;
use crate::target::abi::{Abi, Input, SCRATCH_RESOURCE};
use crate::target::dialect::space;
use crate::target::registers::{self, sgprs};
use gisel::ir::{
    Align, Bank, Body, Flags, Function, Inst, MemFlags, MemOperand, Operand, PhysReg, SideTable,
    Slot, Type,
};
use gisel::{Error, Loc, Result};
use gisel_amdgpu_isa::{
    Features, Generation, OperandKind, OperandName, Processor, Pseudo, WaveSize,
};
use smallvec::SmallVec;

const STACK_POINTER: PhysReg = sgprs(32, 1);
const STACK_ALIGNMENT: u64 = 16;
/// Every generation can add an immediate below this to a private address.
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
    /// The size of its objects, which is where spill slots start.
    pub object_bytes: u32,
}

/// The direct forms that have been looked up by name.
type DirectForms = SmallVec<[(Pseudo, Option<Pseudo>); 8]>;

/// An instruction with the operands that are named, and defaults for the rest.
pub fn build(
    body: &mut Body,
    processor: &Processor,
    pseudo: Pseudo,
    named: &[(OperandName, Operand)],
    mem: Option<MemOperand>,
    loc: Loc,
) -> Result<Inst> {
    let missing = || Error::unsupported(loc, format!("{} has no {pseudo:?}", processor.name));
    let pseudo = pseudo.on(processor).ok_or_else(missing)?;
    let mut operands = SmallVec::<[Operand; 10]>::new();
    for slot in pseudo.info().operands {
        operands.push(match (named.iter().find(|given| given.0 == slot.name), slot.kind) {
            (Some(given), _) => given.1,
            (None, OperandKind::Field { default }) => Operand::Imm(default.into()),
            (None, _) => Operand::Imm(0),
        });
    }
    operands.extend(mem.map(Operand::Mem));
    let (defs, uses) = operands.split_at(pseudo.info().defs.into());
    Ok(body.new_inst(opcode(pseudo), Flags::empty(), defs, uses, loc))
}

impl Frame {
    /// Lays the objects out, and replaces the operands that name them.
    pub fn new(
        processor: &'static Processor,
        wave: WaveSize,
        function: &mut Function,
    ) -> Result<Frame> {
        let is_kernel = function.convention.is_entry;
        let object_bytes = crate::target::convention::stack_argument_bytes(function);
        let mut frame = Frame { processor, wave, is_kernel, object_bytes };
        let body = &mut function.body;
        if body.slots.is_empty() {
            return Ok(frame);
        }
        let mut is_used = SideTable::filled(body.slots.len(), false);
        for &inst in body.blocks().flat_map(|block| body.insts(block)) {
            for operand in body.uses(inst) {
                if let &Operand::Slot(slot) = operand {
                    is_used[slot] = true;
                }
            }
        }
        // Small objects come first, so that as many as can be are within an immediate's reach.
        let mut order: Vec<Slot> = body.slots.keys().filter(|&slot| is_used[slot]).collect();
        order.sort_by_key(|&slot| body.slots[slot].bytes);
        let (mut offsets, mut end) =
            (SideTable::filled(body.slots.len(), 0), u64::from(object_bytes));
        for slot in order {
            let align = body.slots[slot].align.bytes().max(4);
            if !is_kernel && align > STACK_ALIGNMENT {
                let cause = format!("a callable function cannot align an object to {align} bytes");
                return Err(Error::unsupported(function.loc, cause));
            }
            let start = end.next_multiple_of(align);
            end = start.saturating_add(body.slots[slot].bytes.max(1));
            frame.object_bytes = frame.check_size(end, function.loc)?.next_multiple_of(4);
            offsets[slot] = start as i64;
        }
        let (mut list, mut forms) = (Vec::new(), DirectForms::new());
        for block in body.blocks() {
            list.clear();
            for position in 0..body.insts(block).len() {
                let inst = body.insts(block)[position];
                match body.uses(inst).iter().any(|it| matches!(it, Operand::Slot(_))) {
                    true => frame.resolve(body, inst, &offsets, &mut forms, &mut list)?,
                    false => list.push(inst),
                }
            }
            std::mem::swap(body.insts_mut(block), &mut list);
        }
        Ok(frame)
    }

    /// The descriptor's field for a wave's scratch size has only so many bits.
    pub fn check_size(&self, bytes: u64, loc: Loc) -> Result<u32> {
        let (bits, unit) = match self.processor.generation {
            Generation::Gfx12 => (18, 256),
            Generation::Gfx11 => (15, 256),
            _ => (13, 1024),
        };
        let most = ((1 << bits) - 1) * unit / self.wave.lanes();
        u32::try_from(bytes).ok().filter(|&bytes| bytes <= most).ok_or_else(|| {
            let cause = format!("the function needs more than {most} bytes of private memory");
            Error::limit(loc, cause)
        })
    }

    /// Whether private memory is reached through a descriptor, with offsets that count whole waves.
    pub fn uses_buffer(&self) -> bool {
        !self.processor.has(Features::ARCHITECTED_FLAT_SCRATCH)
    }

    fn resolve(
        &self,
        body: &mut Body,
        inst: Inst,
        offsets: &SideTable<Slot, i64>,
        forms: &mut DirectForms,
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
                && let Some(direct) = pseudo.and_then(|pseudo| self.direct_form(pseudo, forms))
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
            let base = Operand::Phys(STACK_POINTER);
            named.extend([(OperandName::Soffset, base), (OperandName::Saddr, base)]);
        }
        let given = body.defs(inst).iter().chain(body.uses(inst));
        named.extend(pseudo.info().operands.iter().map(|slot| slot.name).zip(given.copied()));
        let mem = body.mem(inst);
        list.push(build(body, self.processor, direct, &named, mem, loc)?);
        Ok(())
    }

    /// The form of a private access whose address is the frame's start plus an immediate.
    fn direct_form(&self, pseudo: Pseudo, forms: &mut DirectForms) -> Option<Pseudo> {
        if let Some(known) = forms.iter().find(|known| known.0 == pseudo) {
            return known.1;
        }
        let direct = self.look_up_direct_form(pseudo);
        forms.push((pseudo, direct));
        direct
    }

    fn look_up_direct_form(&self, pseudo: Pseudo) -> Option<Pseudo> {
        let name = pseudo.info().name;
        let direct = match name.strip_suffix("_SADDR") {
            Some(stem) if stem.starts_with("SCRATCH_") && self.is_kernel => [stem, "_ST"].concat(),
            Some(stem) if stem.starts_with("SCRATCH_") => return Some(pseudo),
            _ => [name.strip_suffix("_OFFEN")?, "_OFFSET"].concat(),
        };
        Pseudo::from_name(&direct)?.on(self.processor)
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
            let mut base = Operand::Phys(STACK_POINTER);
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

    /// Stores or loads a VGPR, or up to four without a buffer. `spare` is an SGPR for the offsets
    /// that no immediate reaches.
    pub fn access(
        &self,
        body: &mut Body,
        (direction, slot): (MemFlags, u32),
        (first, width): (u16, u8),
        spare: PhysReg,
        loc: Loc,
        list: &mut Vec<Inst>,
    ) -> Result<()> {
        let offset = self.object_bytes + 4 * slot;
        let (far, near) = (offset - offset % IMMEDIATE_OFFSETS, offset % IMMEDIATE_OFFSETS);
        let base = match (far, self.is_kernel) {
            (0, true) => Operand::Imm(0),
            (0, false) => Operand::Phys(STACK_POINTER),
            (_, true) => {
                let scale = if self.uses_buffer() { self.wave.lanes() } else { 1 };
                let (to, from) = ([Operand::Phys(spare)], [Operand::Imm((far * scale).into())]);
                list.push(body.new_inst(
                    opcode(Pseudo::S_MOV_B32),
                    Flags::empty(),
                    &to,
                    &from,
                    loc,
                ));
                to[0]
            }
            (_, false) => {
                let cause = "a callable function cannot spill beyond 4096 bytes of its frame";
                return Err(Error::unsupported(loc, cause));
            }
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
    pub fn set_up(&self, body: &mut Body, abi: &Abi, loc: Loc, list: &mut Vec<Inst>) -> bool {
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
        match self.processor.generation {
            Generation::Gfx6 => return false,
            // The input is an offset and a size, and the register is the size and the offset / 256.
            generation @ (Generation::Gfx7 | Generation::Gfx8) => {
                let register = if generation == Generation::Gfx7 { 104 } else { 102 };
                push(Pseudo::S_MOV_B32, Some(register), &[sgpr(init + 1)]);
                push(Pseudo::S_ADD_I32, Some(init), &[sgpr(init), sgpr(wave_offset)]);
                push(Pseudo::S_LSHR_B32, Some(register + 1), &[sgpr(init), Operand::Imm(8)]);
            }
            Generation::Gfx9 => add_offset(gisel_amdgpu_isa::sgpr::FLAT_SCRATCH.into(), init),
            _ => {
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
