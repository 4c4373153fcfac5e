//! A function as machine instructions, each with the waits, mitigations and hints that precede it.

use super::hazards::Mitigations;
use super::hints::Hints;
use super::waits::{Counters, LdsOrder, Wait};
use gisel::{FuncId, Loc, ir};
use gisel_amdgpu_isa::{
    Class, Encoding, Extension, ImplicitReg, ImplicitRegs, Instruction, Opcode, Operand, Sdwa,
    SdwaUnused, WaveSize, sgpr,
};
use std::ops::Range;

pub const RETURN_ADDRESS: Operand = sgprs(30, 2);

/// A reference to something that has no address until the code is encoded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    None,
    Block(u32),
    /// A branch to the next block, which takes no bytes.
    Next,
    /// The literal is half of the distance from the latest `s_getpc_b64` to a symbol.
    Symbol(Symbol),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Symbol {
    pub target: ir::Symbol,
    pub offset: i32,
    /// The distance is to the target's entry in the table of addresses.
    pub is_indirect: bool,
    pub is_high: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Op {
    /// [`Op::update`] must follow a change to its registers.
    pub instruction: Instruction,
    registers: Registers,
    class: Class,
    pub loc: Loc,
    pub link: Link,
    /// The counters that must be zero before it.
    pub drains: Counters,
    /// It is a scalar load of writable memory, or a store that could overtake such a load.
    pub may_alias_smem: bool,
    /// It is a flat access that cannot reach local memory.
    pub avoids_lds: bool,
    /// It is from inline assembly, so no step may replace or remove it.
    pub is_verbatim: bool,
    pub lds_order: LdsOrder,
    pub wait: Wait,
    pub mitigations: Mitigations,
    pub hints: Hints,
    /// The step in hand has deleted it, and ends with [`Code::compact`].
    pub is_removed: bool,
}

impl Op {
    pub const BLANK: Op = Op {
        instruction: Instruction::BLANK,
        registers: Registers { spans: [Span::new(0, 0); MOST_SPANS], writes: 0, count: 0 },
        class: Class::Wait,
        loc: Loc::UNKNOWN,
        link: Link::None,
        drains: Counters::empty(),
        may_alias_smem: false,
        avoids_lds: false,
        is_verbatim: false,
        lds_order: LdsOrder::None,
        wait: Wait::NONE,
        mitigations: Mitigations::NONE,
        hints: Hints { delay: 0, clause: 0 },
        is_removed: false,
    };

    pub fn new(instruction: Instruction, loc: Loc) -> Op {
        let mut op = Op { instruction, loc, ..Op::BLANK };
        op.update();
        op
    }

    pub fn replace(&mut self, instruction: Instruction) {
        self.instruction = instruction;
        self.update();
    }

    /// Finds the class and the registers of its instruction.
    pub fn update(&mut self) {
        self.class = self.instruction.opcode.info().class;
        self.registers.find(&self.instruction);
    }

    /// Makes it read, or write, a whole tuple in place of the first register of that.
    pub fn reach(&mut self, tuple: Span, writes: bool) {
        let Registers { spans, writes: results, .. } = &mut self.registers;
        spans[if writes { 0 } else { usize::from(*results) }] = tuple;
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

    /// Whether it is a call or a return, after which code runs that knows nothing of this function's.
    #[inline]
    pub fn leaves_function(&self) -> bool {
        matches!(self.instruction.opcode, Opcode::SSetpcB64 | Opcode::SSwappcB64)
    }

    pub fn is_return(&self) -> bool {
        self.instruction.opcode == Opcode::SSetpcB64 && self.instruction.srcs[0] == RETURN_ADDRESS
    }

    /// Whether no wait or mitigation stands before it.
    #[inline]
    pub fn is_bare(&self) -> bool {
        self.wait == Wait::NONE && self.mitigations.is_empty()
    }

    /// The wait states that it provides, with its wait and its no-ops.
    pub fn wait_states(&self) -> u8 {
        u8::from(self.wait != Wait::NONE) + self.mitigations.nops + self.own_wait_states()
    }

    #[inline]
    pub fn own_wait_states(&self) -> u8 {
        match self.instruction.srcs[0] {
            // The oldest processors heed only three bits.
            Operand::Immediate(more) if self.instruction.opcode == Opcode::SNop => {
                1 + (more & 7) as u8
            }
            _ => u8::from(self.link != Link::Next),
        }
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
    /// A kernel starts with nothing outstanding, where other functions inherit a caller's state.
    pub is_kernel: bool,
    pub has_assembly: bool,
    /// Whether any instruction has an [`LdsOrder`].
    pub has_lds_loads: bool,
    /// The callee of each call, if it is known.
    pub callees: Vec<Option<FuncId>>,
}

impl Code {
    /// Drops the removed instructions. Their `drains` pass to the instruction that follows.
    pub fn compact(&mut self) {
        // The kept instructions move a run at a time. `run` is the start of the current one.
        let (mut run, mut removed) = (0, 0);
        for block in &mut self.blocks {
            let start = block.start - removed;
            for index in block.clone() {
                if self.ops[index].is_removed {
                    let drains = self.ops[index].drains;
                    if let Some(next) = self.ops.get_mut(index + 1) {
                        next.drains |= drains;
                    }
                    if removed != 0 {
                        self.ops.copy_within(run..index, run - removed);
                    }
                    (run, removed) = (index + 1, removed + 1);
                }
            }
            *block = start..block.end - removed;
        }
        self.ops.drain(run - removed..run);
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
    /// Above every span, even one that the encoder will refuse.
    pub const LIMIT: usize = 768 + 64;

    #[inline]
    pub const fn new(start: u16, count: u16) -> Span {
        Span { start, end: start + count }
    }

    #[inline(always)]
    pub fn of(operand: Operand) -> Option<Span> {
        let (Operand::Sgpr { index, dwords }
        | Operand::Vgpr { index, dwords }
        | Operand::Agpr { index, dwords }) = operand
        else {
            return None;
        };
        let file = match operand {
            Operand::Sgpr { .. } => Span::SGPRS,
            Operand::Vgpr { .. } => Span::VGPRS,
            _ => Span::AGPRS,
        };
        let start = file.start + u16::from(index);
        (start != sgpr::NULL.into()).then_some(Span::new(start, dwords.into()))
    }

    #[inline]
    pub fn overlaps(self, other: Span) -> bool {
        self.start < other.end && other.start < self.end
    }

    /// A bit for each of its SGPRs.
    #[inline]
    pub const fn sgpr_bits(self) -> u128 {
        /// By number, a bit for each SGPR below it. Wide shifts are slow.
        static BELOW: [u128; 129] = {
            let (mut below, mut number) = ([u128::MAX; 129], 0);
            while number < 128 {
                below[number] = (1 << number) - 1;
                number += 1;
            }
            below
        };
        match (self.start, self.end) {
            (128.., _) => 0,
            (start, 128..) => !BELOW[start as usize],
            (start, end) => BELOW[end as usize] ^ BELOW[start as usize],
        }
    }

    /// Quicker than a loop over [`Span::numbers`], since most spans are one register.
    #[inline(always)]
    pub fn for_each(self, mut visit: impl FnMut(usize)) {
        let mut number = self.start;
        loop {
            visit(number.into());
            number += 1;
            if number >= self.end {
                return;
            }
        }
    }

    #[inline]
    pub fn numbers(self) -> Range<usize> {
        self.start.into()..self.end.into()
    }
}

const MOST_SPANS: usize = 10;

/// What an instruction writes, then what it reads.
#[derive(Clone, Copy, Debug)]
struct Registers {
    spans: [Span; MOST_SPANS],
    writes: u8,
    count: u8,
}

impl Registers {
    #[inline]
    fn find(&mut self, instruction: &Instruction) {
        let info = instruction.opcode.info();
        let mut count = self.add(0, &instruction.defs);
        if let Extension::Dual(second) = &instruction.extension {
            count = self.add(count, &[second.def]);
        }
        if instruction.opcode == Opcode::VSwapB32 {
            count = self.add(count, &instruction.srcs[..1]);
        }
        count = self.add_implicit(count, &info.implicit_defs);
        self.writes = count as u8;
        count = self.add(count, &instruction.srcs);
        count = match &instruction.extension {
            Extension::None => count,
            // These keep the lanes or bytes of the result that they do not write.
            Extension::Dpp16(_)
            | Extension::Dpp8(_)
            | Extension::Sdwa(Sdwa { dst_unused: SdwaUnused::Preserve, .. }) => {
                self.add(count, &instruction.defs[..1])
            }
            Extension::Dual(second) => self.add(count, &second.srcs),
            Extension::Mfma(fields) => self.add(count, &fields.scales),
            Extension::Image(image) => self.add(count, &image.later_addresses.operands()),
            _ => count,
        };
        self.count = self.add_implicit(count, &info.implicit_uses) as u8;
    }

    /// Puts spans after the first `count`, and gives the new count.
    #[inline(always)]
    fn add(&mut self, mut count: usize, operands: &[Operand]) -> usize {
        for &operand in operands {
            if let Some(span) = Span::of(operand) {
                self.spans[count] = span;
                count += 1;
            }
        }
        count
    }

    #[inline(always)]
    fn add_implicit(&mut self, mut count: usize, registers: &ImplicitRegs) -> usize {
        use ImplicitReg::*;
        for (register, span) in [(Exec, Span::EXEC), (Vcc, Span::VCC), (M0, Span::M0)] {
            if registers.contains(&register) {
                self.spans[count] = span;
                count += 1;
            }
        }
        count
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

/// A wait or a hint with its field. `s_waitcnt_vscnt` also has a register, which adds nothing.
pub fn wait_or_hint(opcode: Opcode, field: u16) -> Instruction {
    let srcs = [sgprs(sgpr::NULL, 1), Operand::Immediate(field.into())];
    match opcode {
        Opcode::SWaitcntVscnt => instruction(opcode, Encoding::Sopk, &[], &srcs),
        _ => program(opcode, field.into()),
    }
}

/// A SOPP instruction with its 16-bit field.
#[inline]
pub fn program(opcode: Opcode, field: i32) -> Instruction {
    instruction(opcode, Encoding::Sopp, &[], &[Operand::Immediate(field)])
}
