//! Operations, and the words of their operands.

use super::{File, Value};
use gisel::ir::Inst;
use std::ops::Range;

/// [`Word::operand`] for a word that is none of the instruction's explicit operands.
pub const IMPLICIT: u8 = u8::MAX;

bitflags::bitflags! {
    /// What an instruction requires of one operand.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Role: u8 {
        /// LLVM's `killed` on a source and `dead` on a result.
        const DIES = 1 << 0;
        /// A two-address result or source: the two share their registers.
        const TIED = 1 << 1;
        /// It is precoloured, and [`Word::operand`] is the number of its register.
        const FIXED = 1 << 2;
        /// A lane mask of a vector instruction, for which VCC gives shorter code.
        const MASK = 1 << 3;
        /// A hint: the code is shorter if the result gets this source's register.
        const REUSED = 1 << 4;
        /// The accumulator or the result of an MFMA, which are both in VGPRs or both in AGPRs.
        const ACCUMULATOR = 1 << 5;
        /// An immediate modifier, which needs the long encoding unless it is zero.
        const MODIFIER = 1 << 6;
    }

    /// What an operation does besides reading its sources and writing its results.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Effects: u16 {
        const READS_SCC = 1 << 0;
        const WRITES_SCC = 1 << 1;
        const READS_VCC = 1 << 2;
        /// It writes or reads VCC, whatever registers its operands get.
        const NEEDS_VCC = 1 << 3;
        /// A result may share no register with a source, unless the two are tied.
        const EARLY_CLOBBER = 1 << 4;
        /// Some word has the [`Role`] of the same name.
        const TIED = 1 << 5;
        const FIXED = 1 << 6;
        const REUSED = 1 << 7;
        /// It can be half of a VOPD instruction.
        const PAIRS = 1 << 8;
        /// It does nothing but define its results.
        const PURE = 1 << 9;
        /// It is skipped: it is pure and nothing reads its results, or it has been issued early.
        const DEAD = 1 << 10;
        /// SCC is live into it, so it stays glued to the operation before.
        const GLUED = 1 << 11;
        /// It was issued early for VOPD, so its result takes a register that pressure does not
        /// count.
        const AHEAD = 1 << 12;
        /// A tied source is still live after it, and must be copied first.
        const NEEDS_TIED_COPY = 1 << 13;
        /// It is inline assembly, which may have results in all files.
        const ASSEMBLY = 1 << 14;
        /// It has precoloured results, and no other value may stay in their registers.
        const PINNED = 1 << 15;
    }
}

/// One word of one operand.
#[derive(Clone, Copy, Debug)]
pub struct Word {
    pub value: Value,
    pub file: File,
    pub role: Role,
    /// The index of the operand among the instruction's results, or among its sources.
    pub operand: u8,
    /// How many words the operand has from this one on.
    pub width: u8,
}

impl Word {
    #[inline]
    pub fn single(value: Value, file: File) -> Word {
        Word { value, file, role: Role::empty(), operand: IMPLICIT, width: 1 }
    }

    pub fn fixed(value: Value, file: File, at: u16) -> Word {
        Word { value, file, role: Role::FIXED, operand: at as u8, width: 1 }
    }

    /// The register of a precoloured word.
    pub fn at(self) -> u16 {
        self.operand.into()
    }

    #[inline]
    pub fn dies(self) -> bool {
        self.role.contains(Role::DIES)
    }
}

/// What an [`Op`] is. All but the first four are the allocator's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Machine,
    /// All its words are precoloured, the callee's address last among the sources. Only
    /// `Code::preserved` keep their values across it.
    Call,
    /// A write of EXEC that turns lanes on. No VGPR may be touched before it in its block.
    EnableLanes,
    /// One that turns lanes off. No VGPR may be touched after it in its block.
    DisableLanes,
    /// Defines the values that the ABI passes in registers.
    Inputs,
    /// Its sources are in the order of the block's predecessors.
    Phi,
    Copy,
    Undefined,
    /// Rematerialises its result from its [`Origin`](super::Origin).
    Remat,
    /// Stores to the spill slot of this number.
    Spill(u32),
    /// Loads from it.
    Reload(u32),
}

/// Address spaces that cannot alias, a bit for each: local, private and global.
pub type Memories = u8;
pub const ALL_MEMORIES: Memories = 7;

/// How the scheduler may move an operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freedom {
    Free,
    /// It stays between the stores to these memories.
    Load(Memories),
    /// It stays in order with all stores, and with the loads from these memories. A fence counts as
    /// a store to all, and a hint for the scheduler as a store to none.
    Store(Memories),
    /// Nothing passes it.
    Barrier,
}

/// An instruction, with its operands in `Code::words`.
#[derive(Clone, Copy, Debug)]
pub struct Op {
    pub kind: Kind,
    pub effects: Effects,
    pub freedom: Freedom,
    /// The instruction that it is, or that it was made for.
    pub inst: Inst,
    /// Sources are `start..middle` in `Code::words`, and results `middle..end`.
    pub start: u32,
    pub middle: u32,
    pub end: u32,
}

impl Op {
    #[inline]
    pub fn uses(&self) -> Range<usize> {
        self.start as usize..self.middle as usize
    }

    #[inline]
    pub fn defs(&self) -> Range<usize> {
        self.middle as usize..self.end as usize
    }

    #[inline]
    pub fn words(&self) -> Range<usize> {
        self.start as usize..self.end as usize
    }

    #[inline]
    pub fn has(&self, effects: Effects) -> bool {
        self.effects.intersects(effects)
    }
}
