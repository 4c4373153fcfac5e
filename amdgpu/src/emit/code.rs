//! A function as machine instructions, and what the later steps note on each.

use super::hazards::Cures;
use super::waits::{Counters, Wait};
use gisel::{GlobalId, Loc};
use gisel_amdgpu_isa::{
    Class, Encoding, Extension, ImplicitReg, Instruction, Opcode, Operand, SdwaUnused, Special,
    WaveSize, sgpr,
};
use std::ops::Range;

/// What an instruction names that has no address yet.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    None,
    Block(u32),
    /// A branch to the next block, which takes no bytes.
    Next,
    /// The literal is half of the distance from the latest `s_getpc_b64` to a global.
    Symbol(Symbol),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub global: GlobalId,
    pub offset: i32,
    /// The distance is to the global's entry in the table of addresses.
    pub is_indirect: bool,
    pub is_high: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Op {
    pub instruction: Instruction,
    pub loc: Loc,
    pub link: Link,
    /// The counters that must be zero before it.
    pub drains: Counters,
    /// It is a scalar load of memory that a store may change, or such a store.
    pub shares_memory: bool,
    pub wait: Wait,
    pub cures: Cures,
}

impl Op {
    pub fn class(&self) -> Class {
        self.instruction.opcode.info().class
    }

    /// The block that it may branch to from `block`.
    pub fn successor(&self, block: usize) -> Option<usize> {
        match self.link {
            Link::Block(target) => Some(target as usize),
            Link::Next => Some(block + 1),
            _ => None,
        }
    }
}

/// Every block ends in a branch or a return, and may have other branches anywhere.
#[derive(Default)]
pub struct Code {
    pub ops: Vec<Op>,
    pub blocks: Vec<Range<usize>>,
}

/// Consecutive registers, in one numbering for all files: SGPRs by their operand code, then VGPRs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Span {
    pub start: u16,
    pub end: u16,
}

impl Span {
    pub const SGPRS: Span = Span::new(0, 128);
    pub const VGPRS: Span = Span::new(256, 256);
    pub const VCC: Span = Span::new(sgpr::VCC as u16, 2);
    pub const EXEC: Span = Span::new(sgpr::EXEC as u16, 2);
    pub const M0: Span = Span::new(sgpr::M0 as u16, 1);
    /// No span reaches this, even one that the encoder will refuse.
    pub const LIMIT: usize = 512 + 64;

    pub const fn new(start: u16, count: u16) -> Span {
        Span { start, end: start + count }
    }

    pub fn of(operand: Operand) -> Option<Span> {
        match operand {
            Operand::Sgpr { index: sgpr::NULL, .. } => None,
            Operand::Sgpr { index, dwords } => Some(Span::new(index.into(), dwords.into())),
            Operand::Vgpr { index, dwords } => {
                Some(Span::new(Span::VGPRS.start + u16::from(index), dwords.into()))
            }
            Operand::Special(Special::Vccz) => Some(Span::VCC),
            _ => None,
        }
    }

    fn implicit(register: &ImplicitReg) -> Option<Span> {
        match register {
            ImplicitReg::Vcc => Some(Span::VCC),
            ImplicitReg::Exec => Some(Span::EXEC),
            ImplicitReg::M0 => Some(Span::M0),
            _ => None,
        }
    }

    pub fn overlaps(self, other: Span) -> bool {
        self.start < other.end && other.start < self.end
    }

    pub fn numbers(self) -> Range<usize> {
        self.start.into()..self.end.into()
    }
}

/// The registers that an instruction reads, named or not.
pub fn reads(instruction: &Instruction) -> impl Iterator<Item = Span> {
    let implicit = instruction.opcode.info().implicit_uses.iter().filter_map(Span::implicit);
    let more = match &instruction.extension {
        Extension::Image(image) => image.more_addresses.as_ref(),
        _ => None,
    };
    let more = more.into_iter().flatten().map(|&index| Operand::Vgpr { index, dwords: 1 });
    // What these do not write of their result, they keep.
    let kept = match instruction.extension {
        Extension::Dpp16(_) | Extension::Dpp8(_) => instruction.defs[0],
        Extension::Sdwa(sdwa) if sdwa.dst_unused == SdwaUnused::Preserve => instruction.defs[0],
        _ => Operand::None,
    };
    instruction.srcs.iter().copied().chain([kept]).chain(more).filter_map(Span::of).chain(implicit)
}

/// The registers that an instruction writes, named or not.
pub fn writes(instruction: &Instruction) -> impl Iterator<Item = Span> {
    let implicit = instruction.opcode.info().implicit_defs.iter().filter_map(Span::implicit);
    instruction.defs.iter().copied().filter_map(Span::of).chain(implicit)
}

pub const fn sgprs(index: u8, dwords: u8) -> Operand {
    Operand::Sgpr { index, dwords }
}

pub const fn vcc(wave: WaveSize) -> Operand {
    sgprs(sgpr::VCC, wave.mask_dwords())
}

pub fn instruction(
    opcode: Opcode,
    encoding: Encoding,
    defs: &[Operand],
    srcs: &[Operand],
) -> Instruction {
    let mut instruction = Instruction::new(opcode, encoding);
    instruction.defs[..defs.len()].copy_from_slice(defs);
    instruction.srcs[..srcs.len()].copy_from_slice(srcs);
    instruction
}

/// A SOPP instruction with its 16-bit field.
pub fn program(opcode: Opcode, field: i32) -> Instruction {
    instruction(opcode, Encoding::Sopp, &[], &[Operand::Immediate(field)])
}
