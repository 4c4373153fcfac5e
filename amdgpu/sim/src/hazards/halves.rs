//! From gfx11 on, each half of a VGPR is a register of its own.

use crate::registers::registers;
use crate::step::Step;
use gisel_amdgpu_isa::{Encoding, Modifiers, Opcode, ValueType};

const LOW: u8 = 1;
const HIGH: u8 = 2;

fn part(ty: ValueType, is_high: bool) -> u8 {
    match (ty.bits(), is_high) {
        (16, false) => LOW,
        (16, true) => HIGH,
        _ => LOW | HIGH,
    }
}

/// The halves of `register` that an ALU instruction computes with.
fn read(step: &Step, register: usize) -> u8 {
    let instruction = &step.instruction;
    let (slots, modifiers) = (instruction.opcode.info().srcs, instruction.modifiers);
    if instruction.encoding == Encoding::Vopd {
        return LOW | HIGH;
    }
    let of_source = |index: usize| {
        let has = |mask: u8| mask >> index & 1 != 0;
        match instruction.opcode {
            // This source only stands for the half that the instruction leaves alone.
            Opcode::VFmaMixloF16 | Opcode::VFmaMixhiF16 if index == 3 => 0,
            // A source of a `mix` instruction is an `f32` unless `op_sel_hi` says otherwise.
            _ if instruction.encoding == Encoding::Vop3p && !has(modifiers.op_sel_hi) => LOW | HIGH,
            _ => part(slots[index].ty, has(modifiers.op_sel)),
        }
    };
    let sources =
        (0..slots.len()).filter(|&it| registers(instruction.srcs[it]).contains(&register));
    sources.map(of_source).fold(0, |all, halves| all | halves)
}

/// Whether `second` reads a half of a VGPR that `first`, which has one result, writes.
pub fn reads_written_half(first: &Step, second: &Step) -> bool {
    let instruction = &first.instruction;
    let is_high = instruction.modifiers.op_sel & Modifiers::OP_SEL_DST != 0;
    let written = instruction.opcode.info().defs.first().map_or(0, |def| part(def.ty, is_high));
    let mut shared = first.writes.iter().filter(|register| second.reads.contains(register));
    shared.any(|&register| read(second, register) & written != 0)
}
