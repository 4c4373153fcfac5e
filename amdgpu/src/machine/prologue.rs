//! Prologues and epilogues: saving the registers that a caller keeps, and moving the stack pointer.
//!
//! A callable function stores VGPRs at the end of its frame, and SGPRs in the lanes of VGPRs. Writing
//! a lane disregards EXEC, so such a VGPR is saved for the whole wave. The function then moves the
//! stack pointer past its frame, and does all this in reverse before each return.

use super::frame::{Frame, IMMEDIATE_OFFSETS};
use super::instructions::{build, pseudo_of};
use super::lower_exec::MaskOps;
use crate::select::opcode;
use crate::target::convention::{FRAME_POINTER, STACK_ALIGN, STACK_POINTER};
use crate::target::registers::{self, sgprs, vgprs};
use gisel::ir::{Block, Body, Flags, Inst, MemFlags, Operand};
use gisel::{Loc, Result};
use gisel_amdgpu_isa::{Features, OperandName, Pseudo, PseudoFlags, WaveSize};

const STACK: Operand = Operand::Phys(STACK_POINTER);
const FRAME: Operand = Operand::Phys(FRAME_POINTER);

/// The registers that a function gives back as it found them, by number.
#[derive(Debug, Default)]
pub struct Saves {
    pub sgprs: Vec<u16>,
    /// The VGPRs whose lanes it writes. The first ones hold `sgprs`.
    pub whole_wave: Vec<u16>,
    pub vgprs: Vec<u16>,
    /// Where in the frame they are kept.
    pub offset: u32,
}

impl Saves {
    /// The size of the frame with them.
    pub fn end(&self) -> u32 {
        self.offset + 4 * (self.whole_wave.len() + self.vgprs.len()) as u32
    }
}

pub(super) fn insert(body: &mut Body, frame: Frame, saves: &Saves) -> Result<()> {
    if !frame.moves_stack_pointer && saves.end() == saves.offset {
        return Ok(());
    }
    let size = saves.end().next_multiple_of(STACK_ALIGN.bytes() as u32) * frame.scale();
    let loc = body.loc(body.insts(Block::ENTRY)[0]);
    let mut writer = Writer { body, frame, saves, loc, list: Vec::new() };
    if frame.is_kernel {
        writer.push(Pseudo::S_MOV_B32, STACK, &[Operand::Imm(size.into())]);
        writer.place(Block::ENTRY, 0);
        return Ok(());
    }
    tracing::debug!(?saves, size, "made a prologue");
    writer.access_vgprs(MemFlags::STORE)?;
    writer.access_sgprs(Pseudo::V_WRITELANE_B32)?;
    if frame.moves_stack_pointer {
        writer.push(Pseudo::S_MOV_B32, FRAME, &[STACK]);
        writer.add_to_stack_pointer(size.into());
    }
    writer.place(Block::ENTRY, 0);
    for block in writer.body.blocks() {
        let last = writer.body.terminator(block);
        if pseudo_of(writer.body, last)
            .is_some_and(|it| it.info().flags.contains(PseudoFlags::RETURN))
        {
            writer.loc = writer.body.loc(last);
            if frame.moves_stack_pointer {
                writer.push(Pseudo::S_MOV_B32, STACK, &[FRAME]);
            }
            writer.access_sgprs(Pseudo::V_READLANE_B32)?;
            writer.access_vgprs(MemFlags::LOAD)?;
            writer.place(block, writer.body.insts(block).len() - 1);
            writer.body.check_size(writer.loc)?;
        }
    }
    Ok(())
}

/// SCC and VCC are free wherever it writes.
struct Writer<'a> {
    body: &'a mut Body,
    frame: Frame,
    saves: &'a Saves,
    loc: Loc,
    list: Vec<Inst>,
}

impl Writer<'_> {
    fn push(&mut self, pseudo: Pseudo, result: Operand, uses: &[Operand]) {
        self.list.push(self.body.new_inst(
            opcode(pseudo),
            Flags::empty(),
            &[result],
            uses,
            self.loc,
        ));
    }

    fn place(&mut self, block: Block, position: usize) {
        self.body.insts_mut(block).splice(position..position, self.list.drain(..));
    }

    fn add_to_stack_pointer(&mut self, amount: i64) {
        if amount != 0 {
            self.push(Pseudo::S_ADD_I32, STACK, &[STACK, Operand::Imm(amount)]);
        }
    }

    /// Writes the SGPRs to their lanes, or reads them back.
    fn access_sgprs(&mut self, pseudo: Pseudo) -> Result<()> {
        use OperandName::*;
        let lanes = self.saves.sgprs.chunks(self.frame.wave.lanes() as usize);
        for (numbers, &vgpr) in lanes.zip(&self.saves.whole_wave) {
            for (lane, &number) in (0..).zip(numbers) {
                let [sgpr, vgpr] = [sgprs(number, 1), vgprs(vgpr, 1)].map(Operand::Phys);
                let from = if pseudo == Pseudo::V_READLANE_B32 { vgpr } else { sgpr };
                let named = [
                    (Sdst, sgpr),
                    (Vdst, vgpr),
                    (Src0, from),
                    (Src1, Operand::Imm(lane)),
                    (Src2, vgpr),
                ];
                self.list.push(build(
                    self.body,
                    self.frame.processor,
                    pseudo,
                    &named,
                    None,
                    self.loc,
                )?);
            }
        }
        Ok(())
    }

    /// Stores the VGPRs, or loads them, while the stack pointer is at the start of the frame.
    fn access_vgprs(&mut self, direction: MemFlags) -> Result<()> {
        let Writer { saves, frame: Frame { wave, .. }, .. } = *self;
        let far = if saves.end() > IMMEDIATE_OFFSETS { saves.offset } else { 0 };
        let distance = i64::from(far * self.frame.scale());
        self.add_to_stack_pointer(distance);
        if !saves.whole_wave.is_empty() {
            let [saved, exec] = [registers::vcc(wave), registers::exec(wave)].map(Operand::Phys);
            self.push(MaskOps::of(wave).or_save, saved, &[Operand::Imm(-1)]);
            self.access_run(direction, &saves.whole_wave, saves.offset - far)?;
            self.push(
                if wave == WaveSize::Wave32 { Pseudo::S_MOV_B32 } else { Pseudo::S_MOV_B64 },
                exec,
                &[saved],
            );
        }
        self.access_run(
            direction,
            &saves.vgprs,
            saves.offset - far + 4 * saves.whole_wave.len() as u32,
        )?;
        self.add_to_stack_pointer(-distance);
        Ok(())
    }

    /// Neighbours share an instruction where they can.
    fn access_run(&mut self, direction: MemFlags, numbers: &[u16], offset: u32) -> Result<()> {
        let frame = Frame { object_bytes: offset, moves_stack_pointer: false, ..self.frame };
        let mut slot = 0;
        while let Some(&first) = numbers.get(slot) {
            let is_misaligned = first % 2 == 1 && frame.processor.has(Features::ALIGNED_VGPRS);
            let most = if frame.uses_buffer() || is_misaligned { 1 } else { 4 };
            let width = numbers[slot..]
                .iter()
                .zip(first..)
                .take(most)
                .take_while(|it| *it.0 == it.1)
                .count();
            let (place, data) = ((direction, slot as u32), (first, width as u8));
            frame.access_spill_slot(
                self.body,
                place,
                data,
                STACK_POINTER,
                self.loc,
                &mut self.list,
            )?;
            slot += width;
        }
        Ok(())
    }
}
