//! A function as machine instructions, and what the later steps note on each.

use super::hazards::Cures;
use super::hints::Hints;
use super::waits::{Counters, Wait};
use gisel::{GlobalId, Loc};
use gisel_amdgpu_isa::{
    Class, Encoding, Extension, ImageFields, ImplicitReg, Instruction, Opcode, Operand, Sdwa,
    SdwaUnused, Special, WaveSize, sgpr,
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
    /// Only [`Op::replace`] may change its registers.
    pub instruction: Instruction,
    registers: Registers,
    class: Class,
    pub loc: Loc,
    pub link: Link,
    /// The counters that must be zero before it.
    pub drains: Counters,
    /// It is a scalar load of memory that a store may change, or such a store.
    pub shares_memory: bool,
    /// It is a flat access that cannot reach local memory.
    pub avoids_lds: bool,
    pub wait: Wait,
    pub cures: Cures,
    pub hints: Hints,
    /// It waits for [`Code::compact`].
    pub is_removed: bool,
}

impl Op {
    #[inline]
    pub fn new(instruction: Instruction, loc: Loc) -> Op {
        Op {
            instruction,
            registers: Registers::of(&instruction),
            class: instruction.opcode.info().class,
            loc,
            link: Link::None,
            drains: Counters::empty(),
            shares_memory: false,
            avoids_lds: false,
            wait: Wait::NONE,
            cures: Cures::default(),
            hints: Hints::default(),
            is_removed: false,
        }
    }

    pub fn replace(&mut self, instruction: Instruction) {
        (self.registers, self.class) =
            (Registers::of(&instruction), instruction.opcode.info().class);
        self.instruction = instruction;
    }

    #[inline]
    pub fn class(&self) -> Class {
        self.class
    }

    /// The registers that it writes, named or not.
    #[inline]
    pub fn writes(&self) -> &[Span] {
        &self.registers.spans[..self.registers.writes.into()]
    }

    #[inline]
    pub fn reads(&self) -> &[Span] {
        &self.registers.spans[self.registers.writes.into()..self.registers.count.into()]
    }

    /// Those that it writes, then those that it reads.
    #[inline]
    pub fn touches(&self) -> &[Span] {
        &self.registers.spans[..self.registers.count.into()]
    }

    /// Whether no wait or cure stands before it.
    #[inline]
    pub fn is_bare(&self) -> bool {
        self.wait == Wait::NONE && self.cures == Cures::default()
    }

    /// The wait states that pass with it, its wait and its no-ops.
    pub fn slots(&self) -> u8 {
        u8::from(self.wait != Wait::NONE) + self.cures.slots + u8::from(self.link != Link::Next)
    }

    /// The block that it may branch to from `block`.
    #[inline]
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

impl Code {
    /// Drops the removed instructions. What one of them waited for, the next waits for.
    pub fn compact(&mut self) {
        let Some(first) = self.ops.iter().position(|op| op.is_removed) else { return };
        let (mut kept, mut drains) = (first, Counters::empty());
        for block in self.blocks.iter_mut().filter(|block| block.end > first) {
            let start = block.start.min(kept);
            for index in block.start.max(first)..block.end {
                drains |= self.ops[index].drains;
                if !self.ops[index].is_removed {
                    self.ops[kept] = self.ops[index];
                    self.ops[kept].drains = std::mem::take(&mut drains);
                    kept += 1;
                }
            }
            *block = start..kept;
        }
        self.ops.truncate(kept);
    }
}

/// Consecutive registers, in one numbering for all files: SGPRs by their operand code, then VGPRs,
/// then AGPRs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Span {
    pub start: u16,
    pub end: u16,
}

impl Span {
    pub const SGPRS: Span = Span::new(0, 128);
    pub const VGPRS: Span = Span::new(256, 256);
    pub const AGPRS: Span = Span::new(512, 256);
    pub const VECTORS: Span = Span::new(256, 512);
    pub const VCC: Span = Span::new(sgpr::VCC as u16, 2);
    pub const EXEC: Span = Span::new(sgpr::EXEC as u16, 2);
    pub const M0: Span = Span::new(sgpr::M0 as u16, 1);
    /// No span reaches this, even one that the encoder will refuse.
    pub const LIMIT: usize = 768 + 64;

    pub const fn new(start: u16, count: u16) -> Span {
        Span { start, end: start + count }
    }

    #[inline(always)]
    pub fn of(operand: Operand) -> Option<Span> {
        match operand {
            Operand::Sgpr { index: sgpr::NULL, .. } => None,
            Operand::Sgpr { index, dwords } => Some(Span::new(index.into(), dwords.into())),
            Operand::Vgpr { index, dwords } => {
                Some(Span::new(Span::VGPRS.start + u16::from(index), dwords.into()))
            }
            Operand::Agpr { index, dwords } => {
                Some(Span::new(Span::AGPRS.start + u16::from(index), dwords.into()))
            }
            Operand::Special(Special::Vccz) => Some(Span::VCC),
            _ => None,
        }
    }

    #[inline]
    fn implicit(register: &ImplicitReg) -> Option<Span> {
        match register {
            ImplicitReg::Vcc => Some(Span::VCC),
            ImplicitReg::Exec => Some(Span::EXEC),
            ImplicitReg::M0 => Some(Span::M0),
            _ => None,
        }
    }

    #[inline]
    pub fn overlaps(self, other: Span) -> bool {
        self.start < other.end && other.start < self.end
    }

    /// A bit for each of its SGPRs.
    #[inline]
    pub const fn sgpr_bits(self) -> u128 {
        match self.start {
            ..128 => ((1u128 << (self.end - self.start)) - 1) << self.start,
            _ => 0,
        }
    }

    #[inline]
    pub fn numbers(self) -> Range<usize> {
        self.start.into()..self.end.into()
    }
}

/// What an instruction writes, then what it reads.
#[derive(Clone, Copy, Debug)]
struct Registers {
    spans: [Span; 10],
    writes: u8,
    count: u8,
}

impl Registers {
    #[inline(always)]
    fn of(instruction: &Instruction) -> Registers {
        let info = instruction.opcode.info();
        let mut this = Registers { spans: [Span::new(0, 0); 10], writes: 0, count: 0 };
        this.add(&instruction.defs[..info.defs.len()]);
        if let Extension::Dual(second) = &instruction.extension {
            this.add(&[second.def]);
        }
        if instruction.opcode == Opcode::VSwapB32 {
            this.add(&instruction.srcs[..1]);
        }
        info.implicit_defs.iter().for_each(|register| this.push(Span::implicit(register)));
        this.writes = this.count;
        this.add(&instruction.srcs[..info.srcs.len()]);
        match &instruction.extension {
            // What these do not write of their result, they keep.
            Extension::Dpp16(_)
            | Extension::Dpp8(_)
            | Extension::Sdwa(Sdwa { dst_unused: SdwaUnused::Preserve, .. }) => {
                this.add(&instruction.defs[..1]);
            }
            Extension::Dual(second) => this.add(&second.srcs),
            Extension::Image(ImageFields { more_addresses: Some(more), .. }) => {
                this.add(&more.map(vgpr));
            }
            _ => {}
        }
        info.implicit_uses.iter().for_each(|register| this.push(Span::implicit(register)));
        this
    }

    #[inline(always)]
    fn add(&mut self, operands: &[Operand]) {
        operands.iter().for_each(|&operand| self.push(Span::of(operand)));
    }

    #[inline(always)]
    fn push(&mut self, span: Option<Span>) {
        if let Some(span) = span {
            self.spans[usize::from(self.count)] = span;
            self.count += 1;
        }
    }
}

pub const fn sgprs(index: u8, dwords: u8) -> Operand {
    Operand::Sgpr { index, dwords }
}

pub const fn vgpr(index: u8) -> Operand {
    Operand::Vgpr { index, dwords: 1 }
}

pub const fn vcc(wave: WaveSize) -> Operand {
    sgprs(sgpr::VCC, wave.mask_dwords())
}

#[inline]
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
#[inline]
pub fn program(opcode: Opcode, field: i32) -> Instruction {
    instruction(opcode, Encoding::Sopp, &[], &[Operand::Immediate(field)])
}
