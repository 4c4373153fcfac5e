//! What the intrinsic table, `rules/amdgpu/intrinsics.txt`, tells the passes.

use crate::target::opcodes::*;
use gisel::Type;
use gisel::ir::{Intrinsic, IntrinsicType, Opcode};
use gisel_amdgpu_isa::{Features, ImageDim, Processor, Pseudo, WaveSize};

include!(concat!(env!("OUT_DIR"), "/intrinsics.rs"));

/// What a row asks of the processor.
#[derive(Clone, Copy, PartialEq)]
pub enum Need {
    Nothing,
    Instruction(Pseudo),
    Feature(&'static Features),
    NoFeature(&'static Features),
    Wave(WaveSize),
}

impl Need {
    #[inline]
    pub fn is_met(self, processor: &Processor, wave: WaveSize) -> bool {
        match self {
            Need::Nothing => true,
            Need::Instruction(pseudo) => pseudo.on(processor).is_some(),
            Need::Feature(&feature) => processor.has(feature),
            Need::NoFeature(&feature) => !processor.has(feature),
            Need::Wave(size) => size == wave,
        }
    }
}

/// How one of AMDGPU's opcodes is legalized.
pub struct Legality {
    pub opcode: Opcode,
    /// Without it, the opcode is an error.
    pub needs: Need,
    pub cases: &'static [Case],
    pub lowering: Option<Lowering>,
    /// The lowering is tried before the cases.
    pub lowers_first: bool,
    /// The operand that points at what it accesses.
    pub address: Option<usize>,
}

/// An overload that has an instruction, as the two types of a legality query. `None` is any.
pub struct Case {
    /// As a call gives them.
    pub given: [Option<Type>; 2],
    /// As legal code holds them.
    pub held: [Option<Type>; 2],
    pub needs: Need,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Lowering {
    /// Each value that no register holds as it is becomes a tuple of words, and an access gets
    /// its memory operand.
    InWords,
    /// The operation is done on each word of its overloaded type.
    PerWord,
    /// It has code of its own in the Legalizer.
    Custom,
}

impl Legality {
    /// `None` for an opcode that is not AMDGPU's own.
    #[inline]
    pub fn of(opcode: Opcode) -> Option<&'static Legality> {
        LEGALITY.get(usize::from(opcode.0.wrapping_sub(Opcode::FIRST_TARGET)))
    }
}

/// The bit of a buffer or image intrinsic's cache policy that makes the access volatile.
pub const VOLATILE: i64 = 1 << 31;

/// Whether this member of the buffer family has an index as well as an offset.
pub fn is_indexed(member: i64) -> bool {
    member & 1 != 0
}

/// The member of the buffer family that has this number in its table, with an index or without.
pub fn buffer_member(operation: i64, is_indexed: bool) -> i64 {
    2 * operation + i64::from(is_indexed)
}

bitflags::bitflags! {
    /// An operand of the image opcodes.
    #[derive(Clone, Copy, PartialEq)]
    pub struct ImageFlags: i64 {
        /// The coordinates count texels.
        const UNORM = 1 << 0;
        /// The coordinates have 16 bits; the components have.
        const A16 = 1 << 1;
        const D16 = 1 << 2;
        /// A last result says whether the fetch has failed; whether its level of detail was clamped.
        const TFE = 1 << 3;
        const LWE = 1 << 4;
        const STATUS = Self::TFE.bits() | Self::LWE.bits();
    }
}

/// What a sample's member number gains if its gradients have 16 bits.
pub const G16_MEMBERS: i64 = 256 * ImageDim::ALL.len() as i64;

/// The number of the operation, and the dimension, of this member of the image family.
pub fn image_member(member: i64) -> (i64, ImageDim) {
    const COUNT: i64 = ImageDim::ALL.len() as i64;
    (member.div_euclid(COUNT), ImageDim::ALL[member.rem_euclid(COUNT) as usize])
}
