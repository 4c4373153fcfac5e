//! Writes the instructions that the allocator adds: moves, constants and spill code.

use crate::machine::frame::Frame;
use crate::machine::instructions::{build, pseudo_of};
use crate::regalloc::code::{FILE_SIZE, File, Origin, allocatable, physical};
use crate::regalloc::spill::Reserved;
use crate::select::opcode;
use crate::target::dialect::space;
use gisel::ir::{Align, Body, Flags, Inst, MemFlags, MemOperand, Operand, Type};
use gisel::{Error, Loc, Result};
use gisel_amdgpu_isa::{Features, OperandName, Pseudo, ValueType};

/// One move of a parallel copy.
#[derive(Clone, Copy, Debug)]
pub struct Move {
    pub file: File,
    pub to: u16,
    pub from: u16,
}

/// A load or a store of a spill slot in scratch.
#[derive(Clone, Copy)]
struct Access {
    direction: MemFlags,
    slot: u32,
    vgpr: u16,
    width: u8,
    inst: Inst,
}

/// The last access to scratch in the current block, and what the offset SGPR holds.
#[derive(Default)]
pub struct Recent {
    access: Option<Access>,
    far: Option<u32>,
}

pub struct Writer<'a> {
    pub body: &'a mut Body,
    pub list: &'a mut Vec<Inst>,
    /// For each register, how many moves of the current parallel copy have yet to read it.
    pub readers: &'a mut [u16],
    pub frame: Frame,
    pub reserved: &'a Reserved,
    pub loc: Loc,
    /// Instructions before this one were there before allocation.
    pub first_added: Inst,
    pub recent: Recent,
    /// Whether spill code must leave SCC as it is.
    pub is_scc_live: bool,
}

fn register(file: File, at: u16) -> Operand {
    Operand::Phys(physical(file, at, 1))
}

impl Writer<'_> {
    pub fn push(&mut self, pseudo: Pseudo, defs: &[Operand], uses: &[Operand]) {
        self.list.push(self.body.new_inst(opcode(pseudo), Flags::empty(), defs, uses, self.loc));
    }

    fn push_move(&mut self, file: File, to: u16, from: Operand) {
        let processor = self.frame.processor;
        let source = if let Operand::Phys(reg) = from { allocatable(reg) } else { None };
        let is_inline = |bits| processor.is_inline_constant(bits, ValueType::B32);
        let pseudo = match (file, source.map(|source| source.0)) {
            (File::Scalar, _) => Pseudo::S_MOV_B32,
            (File::Vector, Some(File::Accumulator)) => Pseudo::V_ACCVGPR_READ_B32_e64,
            (File::Vector, _) => Pseudo::V_MOV_B32_e32,
            (_, Some(File::Vector)) => Pseudo::V_ACCVGPR_WRITE_B32_e64,
            (_, Some(File::Accumulator)) if Pseudo::V_ACCVGPR_MOV_B32.is_on(processor) => {
                Pseudo::V_ACCVGPR_MOV_B32
            }
            _ if from.as_imm().is_some_and(is_inline) => Pseudo::V_ACCVGPR_WRITE_B32_e64,
            _ => {
                let agpr_copy_vgpr = self.reserved.agpr_copy_vgpr;
                self.push_move(File::Vector, agpr_copy_vgpr, from);
                return self.push_move(file, to, register(File::Vector, agpr_copy_vgpr));
            }
        };
        self.push(pseudo, &[register(file, to)], &[from]);
    }

    /// No move touches SCC, so one may stand between a compare and its branch.
    pub fn copy(&mut self, (file, to): (File, u16), (from_file, from): (File, u16)) {
        if (file, to) == (from_file, from) {
            return;
        }
        if (file, from_file, to % 2) == (File::Scalar, File::Scalar, from % 2)
            && let Some(&last) = self.list.last()
            && pseudo_of(self.body, last) == Some(Pseudo::S_MOV_B32)
            && self.body.defs(last) == [register(file, to ^ 1)]
            && self.body.uses(last) == [register(file, from ^ 1)]
            && last >= self.first_added
        {
            let [to, from] = [to, from].map(|at| [Operand::Phys(physical(file, at & !1, 2))]);
            self.list.pop();
            return self.push(Pseudo::S_MOV_B64, &to, &from);
        }
        self.push_move(file, to, register(from_file, from));
    }

    /// Sequentialises a parallel copy, and leaves `moves` empty. `spare` gives a register to break
    /// a cycle with.
    pub fn parallel_copy(
        &mut self,
        moves: &mut Vec<Move>,
        mut spare: impl FnMut(File) -> Option<u16>,
    ) -> Result<()> {
        moves.retain(|it| it.to != it.from);
        if moves.is_empty() {
            return Ok(());
        }
        moves.sort_unstable_by_key(|it| (it.file as u8, it.to));
        let slot = |file: File, at: u16| file as usize * FILE_SIZE + usize::from(at);
        moves.iter().for_each(|it| self.readers[slot(it.file, it.from)] += 1);
        while let Some(&Move { file, to, .. }) = moves.first() {
            let before = moves.len();
            moves.retain(|it| {
                let is_ready = self.readers[slot(it.file, it.to)] == 0;
                if is_ready {
                    self.copy((it.file, it.to), (it.file, it.from));
                    self.readers[slot(it.file, it.from)] -= 1;
                }
                !is_ready
            });
            if moves.len() == before {
                // Only cycles are left, so the spare register has no reader either.
                let no_spare = || Error::internal(self.loc, "no register is free to break a cycle");
                let spare = spare(file).ok_or_else(no_spare)?;
                self.copy((file, spare), (file, to));
                self.readers[slot(file, spare)] = std::mem::take(&mut self.readers[slot(file, to)]);
                let reader = moves.iter_mut().filter(|it| (it.file, it.from) == (file, to));
                reader.for_each(|it| it.from = spare);
            }
        }
        Ok(())
    }

    pub fn rematerialize(&mut self, (file, to): (File, u16), origin: Origin) -> Result<()> {
        match (origin, self.reserved.kernarg_pointer) {
            (Origin::Constant(bits), _) => {
                self.push_move(file, to, Operand::Imm(bits.into()));
                Ok(())
            }
            (Origin::Argument(offset), Some(pointer)) => {
                let (flags, ty) = (MemFlags::LOAD | MemFlags::INVARIANT, Type::I32);
                let mem = MemOperand::new(flags, ty, space::CONSTANT, Align::natural(ty));
                let uses = [Operand::Phys(pointer), i64::from(offset).into(), 0.into(), mem.into()];
                self.push(Pseudo::S_LOAD_DWORD_IMM, &[register(file, to)], &uses);
                Ok(())
            }
            _ => Err(Error::internal(self.loc, "a value cannot be made again")),
        }
    }

    /// Stores or loads a spill slot.
    pub fn spill(&mut self, direction: MemFlags, slot: u32, location: (File, u16)) -> Result<()> {
        let (reserved, is_load) = (self.reserved, direction == MemFlags::LOAD);
        let in_agprs = reserved.agprs.len() as u32;
        match location {
            (File::Scalar, at) => return self.spill_scalar(direction, slot, at),
            (File::Vector, _) if slot < in_agprs => {
                let slot = (File::Accumulator, reserved.agprs.start + slot as u16);
                if is_load { self.copy(location, slot) } else { self.copy(slot, location) }
            }
            (file @ File::Vector, at) => {
                self.access(direction, reserved.scratch[file] + slot - in_agprs, at)?;
            }
            (file @ File::Accumulator, _) => {
                let agpr_copy_vgpr = (File::Vector, reserved.agpr_copy_vgpr);
                if !is_load {
                    self.copy(agpr_copy_vgpr, location);
                }
                self.access(direction, reserved.scratch[file] + slot, reserved.agpr_copy_vgpr)?;
                if is_load {
                    self.copy(location, agpr_copy_vgpr);
                }
            }
        }
        Ok(())
    }

    fn spill_scalar(&mut self, direction: MemFlags, slot: u32, at: u16) -> Result<()> {
        let (reserved, wave, file) = (self.reserved, self.frame.wave, File::Scalar);
        let Some(slot) = slot.checked_sub(reserved.lane_slots) else {
            let vgpr = reserved.lanes[(slot / wave.lanes()) as usize];
            return self.lane(direction, vgpr, slot % wave.lanes(), at);
        };
        let vgpr = reserved.lanes[reserved.lanes.len() - 1];
        let exec = [Operand::Phys(crate::target::registers::exec(wave))];
        let saved = [Operand::Phys(physical(file, reserved.saved_exec, wave.mask_dwords()))];
        let mov = if wave.mask_dwords() == 1 { Pseudo::S_MOV_B32 } else { Pseudo::S_MOV_B64 };
        if direction == MemFlags::STORE {
            self.lane(direction, vgpr, 0, at)?;
        }
        self.push(mov, &saved, &exec);
        self.push(mov, &exec, &[Operand::Imm(1)]);
        self.access(direction, slot, vgpr)?;
        self.push(mov, &exec, &saved);
        if direction == MemFlags::LOAD {
            self.lane(direction, vgpr, 0, at)?;
        }
        Ok(())
    }

    /// Loads or stores a word of scratch, by widening the previous access if that can be done.
    fn access(&mut self, direction: MemFlags, slot: u32, vgpr: u16) -> Result<()> {
        let mut access = Access { direction, slot, vgpr, width: 1, inst: Inst::NONE };
        if let Some(last) = self.recent.access.filter(|last| Some(&last.inst) == self.list.last())
            && (last.direction, last.slot + u32::from(last.width)) == (direction, slot)
            && last.vgpr + u16::from(last.width) == vgpr
            && last.width < 4
            && !self.frame.uses_buffer()
            && (last.vgpr % 2 == 0 || !self.frame.processor.has(Features::ALIGNED_VGPRS))
        {
            self.list.pop();
            access = Access { width: last.width + 1, ..last };
        }
        let (spare, far) =
            (physical(File::Scalar, self.reserved.offset, 1), self.frame.far_offset(access.slot));
        if far != 0 && self.recent.far.replace(far) != Some(far) {
            self.frame.reach(self.body, (spare, far), self.is_scc_live, self.loc, self.list)?;
        }
        let (location, data) = ((direction, access.slot), (access.vgpr, access.width));
        self.frame.access_spill_slot(self.body, location, data, spare, self.loc, self.list)?;
        self.recent.access = self.list.last().map(|&inst| Access { inst, ..access });
        Ok(())
    }

    /// Writes an SGPR to a lane of a VGPR, or reads it back.
    fn lane(&mut self, direction: MemFlags, vgpr: u16, lane: u32, at: u16) -> Result<()> {
        let Writer { body, list, frame, loc, .. } = self;
        let (file, vgpr) = (File::Scalar, register(File::Vector, vgpr));
        let (pseudo, from) = match direction {
            MemFlags::LOAD => (Pseudo::V_READLANE_B32, vgpr),
            _ => (Pseudo::V_WRITELANE_B32, register(file, at)),
        };
        let named = [
            (OperandName::Sdst, register(file, at)),
            (OperandName::Vdst, vgpr),
            (OperandName::Src0, from),
            (OperandName::Src1, Operand::Imm(lane.into())),
            (OperandName::Src2, vgpr),
        ];
        list.push(build(body, frame.processor, pseudo, &named, None, *loc)?);
        Ok(())
    }
}
