//! What the instruction table says of each hardware operation.

use crate::{
    Encoding, Family, ImageTraits, ImplicitRegs, Name, Needs, Processor, Slots, Traits, WaveSize,
};

include!(concat!(env!("OUT_DIR"), "/opcodes.rs"));
include!(concat!(env!("OUT_DIR"), "/links.rs"));

impl Opcode {
    #[inline]
    pub const fn info(self) -> &'static OpcodeInfo {
        &OPCODES[self as usize]
    }

    pub const fn from_index(index: usize) -> Option<Self> {
        if index < Self::COUNT { Some(OPCODES[index].opcode) } else { None }
    }

    pub fn all() -> impl Iterator<Item = Self> {
        OPCODES.iter().map(|info| info.opcode)
    }

    /// The operation's traits on `processor`; none if the processor lacks it.
    #[inline]
    pub fn traits_on(self, processor: &Processor) -> Traits {
        self.info().edition(processor).map_or(Traits::empty(), |edition| edition.traits)
    }

    /// The operation that has `number` in its shortest encoding. VOPD has numbers of its own.
    pub(crate) fn numbered(processor: &Processor, encoding: Encoding, number: u16) -> Option<Self> {
        let key = (processor.family, encoding, number);
        let first = BY_NUMBER.partition_point(|entry| (entry.0, entry.1, entry.2) < key);
        BY_NUMBER[first..]
            .iter()
            .take_while(|entry| (entry.0, entry.1, entry.2) == key)
            .map(|entry| entry.3)
            .find(|opcode| opcode.info().edition(processor).is_some())
    }
}

/// A row of the instruction table.
#[derive(Debug)]
pub struct OpcodeInfo {
    pub opcode: Opcode,
    /// The mnemonic on gfx11, or on another family if gfx11 lacks the operation.
    pub name: Name,
    /// The type of each place in [`Instruction::defs`](crate::Instruction::defs).
    pub defs: Slots,
    /// The type of each place in [`Instruction::srcs`](crate::Instruction::srcs).
    pub srcs: Slots,
    /// Registers read besides the operands.
    pub implicit_uses: ImplicitRegs,
    pub implicit_defs: ImplicitRegs,
    pub class: Class,
    /// The traits of the row. An [`Edition`] has those that hold on a processor.
    pub traits: Traits,
    pub semantics: Semantics,
    /// The place of the lane mask among the results, and among the sources.
    pub masks: [Option<u8>; 2],
    /// Whether any operand has 16 bits.
    pub has_halves: bool,
    /// For each family, the index of its edition, or one out of range.
    editions: [u16; Family::COUNT],
}

impl OpcodeInfo {
    /// The load, store or atomic that the operation is.
    #[inline]
    pub fn access(&self) -> Option<Access> {
        match self.semantics {
            Semantics::Memory(access) => Some(access),
            _ => None,
        }
    }

    #[inline]
    pub fn is_atomic(&self) -> bool {
        matches!(self.access(), Some(Access { operation: MemoryOp::Atomic(_), .. }))
    }

    /// The `op_sel` that names a byte of the only source, or else of the result.
    pub fn op_sel_of_byte(&self, byte: u8) -> u8 {
        if self.srcs.len() == 1 { byte >> 1 | (byte & 1) << 1 } else { byte << 2 }
    }

    /// The result whose register the tied source at `index` shares.
    #[inline]
    pub fn tied_result(&self, index: usize) -> usize {
        if self.traits.contains(Traits::SWAPS) { index } else { 0 }
    }

    /// The operation's encoding on `processor`, if it has the operation.
    #[inline]
    pub fn edition(&self, processor: &Processor) -> Option<&'static Edition> {
        let edition = self.edition_in(processor.family)?;
        edition.needs.are_in(processor.features).then_some(edition)
    }

    /// Its encoding on those processors of `family` that have it.
    #[inline]
    pub(crate) fn edition_in(&self, family: Family) -> Option<&'static Edition> {
        EDITIONS.get(usize::from(self.editions[family as usize]))
    }
}

/// An operation on the families that encode it alike.
#[derive(Debug)]
pub struct Edition {
    pub needs: Needs,
    pub mnemonic: Name,
    /// The shortest encoding; VOP3 numbers follow from VOP1, VOP2 and VOPC numbers.
    pub encoding: Encoding,
    pub number: u16,
    /// The number as a half of a VOPD pair.
    pub dual_number: Option<u8>,
    /// The row's traits, with their changes.
    pub traits: Traits,
}

/// One operand of a signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Slot {
    pub kind: SlotKind,
    pub ty: ValueType,
}

/// What an operand may be.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SlotKind {
    /// A memory instruction has nothing at this place.
    Absent,
    /// In memory data and MFMA, AGPRs too where the processor has a bit for it.
    Vgpr,
    Agpr,
    Sgpr,
    /// A VGPR, an SGPR or a constant.
    Any,
    /// An SGPR or a constant.
    Scalar,
    /// The register of a result, read before it is written.
    Tied,
    /// Always a literal.
    Literal,
    /// A field of the instruction word.
    Immediate,
    /// A signed distance in dwords from the next instruction.
    Label,
}

/// The type of an operand's value. `B` is untyped bits, `I` signed, `U` unsigned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ValueType {
    B16,
    I16,
    U16,
    F16,
    Bf16,
    B32,
    I32,
    U32,
    F32,
    V2I16,
    V2U16,
    V2F16,
    V2Bf16,
    B64,
    I64,
    U64,
    F64,
    V2B32,
    V2F32,
    B96,
    B128,
    B160,
    B192,
    B224,
    B256,
    B288,
    B320,
    B352,
    B384,
    B512,
    B1024,
    /// A bit for each lane.
    Mask,
    /// A lane's share of a 16 by 16 matrix: 8 registers in wave32, 4 in wave64.
    AccF32,
    AccI32,
    AccF16,
    AccBf16,
    /// As those, with two 16-bit elements to a register: 4 registers in wave32, 2 in wave64.
    Tile,
    /// Half of that again.
    HalfTile,
}

impl ValueType {
    /// The width; the greater one if it depends on the wave size.
    #[inline]
    pub const fn bits(self) -> u32 {
        use ValueType::*;
        match self {
            B16 | I16 | U16 | F16 | Bf16 => 16,
            B32 | I32 | U32 | F32 | V2I16 | V2U16 | V2F16 | V2Bf16 => 32,
            B64 | I64 | U64 | F64 | V2B32 | V2F32 | Mask | HalfTile => 64,
            B96 => 96,
            B128 | Tile => 128,
            B160 => 160,
            B192 => 192,
            B224 => 224,
            B256 | AccF32 | AccI32 | AccF16 | AccBf16 => 256,
            B288 => 288,
            B320 => 320,
            B352 => 352,
            B384 => 384,
            B512 => 512,
            B1024 => 1024,
        }
    }

    /// The number of registers that hold the value.
    #[inline]
    pub const fn dwords(self, wave: WaveSize) -> u8 {
        use ValueType::*;
        let (in_wave32, in_wave64) = match self {
            B16 | I16 | U16 | F16 | Bf16 => (1, 1),
            B32 | I32 | U32 | F32 | V2I16 | V2U16 | V2F16 | V2Bf16 => (1, 1),
            B64 | I64 | U64 | F64 | V2B32 | V2F32 => (2, 2),
            B96 => (3, 3),
            B128 => (4, 4),
            B160 => (5, 5),
            B192 => (6, 6),
            B224 => (7, 7),
            B256 => (8, 8),
            B288 => (9, 9),
            B320 => (10, 10),
            B352 => (11, 11),
            B384 => (12, 12),
            B512 => (16, 16),
            B1024 => (32, 32),
            Mask => (1, 2),
            AccF32 | AccI32 | AccF16 | AccBf16 => (8, 4),
            Tile => (4, 2),
            HalfTile => (2, 1),
        };
        if let WaveSize::Wave32 = wave { in_wave32 } else { in_wave64 }
    }

    pub(crate) const fn dwords_by_wave(self) -> [u8; 2] {
        [self.dwords(WaveSize::Wave32), self.dwords(WaveSize::Wave64)]
    }

    pub const fn is_float(self) -> bool {
        matches!(
            self,
            Self::F16
                | Self::Bf16
                | Self::F32
                | Self::F64
                | Self::V2F16
                | Self::V2Bf16
                | Self::V2F32
        )
    }

    pub const fn is_signed(self) -> bool {
        matches!(self, Self::I16 | Self::I32 | Self::I64 | Self::V2I16)
    }
}

/// A register that an instruction reads or writes without an operand for it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImplicitReg {
    Exec,
    Mode,
    Scc,
    Vcc,
    M0,
    FlatScr,
}

impl ImplicitReg {
    /// The name in LLVM's MIR, without the `$`.
    pub const fn name(self) -> &'static str {
        ["exec", "mode", "scc", "vcc", "m0", "flat_scr"][self as usize]
    }
}

/// The unit that runs an instruction, which decides its hazards and wait counter.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Class {
    Salu,
    /// Changes the program counter or ends the program.
    Branch,
    /// Waits, no-ops and scheduling hints: no register changes.
    Wait,
    /// Sends a message; counted by LGKM.
    Message,
    /// Barriers, traps, hardware registers and other wave state.
    Control,
    Valu,
    /// The transcendental unit.
    Trans,
    /// Matrix multiplication.
    Matrix,
    /// Scalar memory; counted by LGKM, and out of order.
    Smem,
    /// Local and region memory; counted by LGKM.
    Lds,
    /// Global, scratch, buffer and image memory; counted by VM, or from gfx10 by VS without a result.
    Vmem,
    /// Counted both as `Vmem` and as `Lds`, and out of order.
    Flat,
}

/// The facts that let a family of operations share one implementation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Semantics {
    /// The opcode says it all.
    Other,
    /// Compares the sources as the type of source 0. A `v_cmpx` has EXEC as an implicit def; from
    /// gfx10 on, its `defs[0]` is EXEC too.
    Compare(Condition),
    Memory(Access),
}

/// A comparison. The conditions that begin with `N`, and `Unordered`, hold for a NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Condition {
    False,
    Lt,
    Eq,
    Le,
    Gt,
    /// Less or greater: "not equal" for integers.
    Lg,
    Ge,
    Ordered,
    Unordered,
    Nge,
    Nlg,
    Ngt,
    Nle,
    Neq,
    Nlt,
    True,
    /// Source 1 is a mask of float classes.
    Class,
}

/// A load, store or atomic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access {
    pub operation: MemoryOp,
    /// The size in memory at each address.
    pub bytes: u8,
    /// A load narrower than its destination extends the sign.
    pub signed: bool,
    pub part: RegisterPart,
    /// For a DS instruction with two addresses, the bytes that each offset counts; else 0.
    pub pair_stride: u16,
}

/// The part of the data register that an access uses. A load preserves the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegisterPart {
    Whole,
    Low16,
    High16,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MemoryOp {
    Load,
    Store,
    /// Reads global memory, and writes LDS.
    LoadToLds,
    Atomic(AtomicOp),
}

/// What an atomic leaves in memory. `data0` and `data1` are the halves of the data operand, or the
/// two data operands of a DS instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicOp {
    Swap,
    /// `data0` if memory equals `data1`. `ds_cmpst_*`, before gfx11, exchanges the two.
    CmpSwap,
    /// As `CmpSwap`, with a float comparison.
    FCmpSwap,
    Add,
    Sub,
    /// `data - memory`.
    Rsub,
    /// Subtracts, stopping at zero.
    Csub,
    /// `memory - data`, unless that is negative.
    CondSub,
    SMin,
    UMin,
    SMax,
    UMax,
    And,
    Or,
    Xor,
    /// `(memory & !data0) | data1`.
    MaskOr,
    Inc,
    Dec,
    /// `memory - data0` if that does not wrap, else `memory + data1`.
    Wrap,
    /// As the type of the data, which may be a pair of 16-bit floats.
    FAdd,
    FMin,
    FMax,
}
