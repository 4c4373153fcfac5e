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
    Wave(WaveSize),
}

impl Need {
    #[inline]
    pub fn is_met(self, processor: &Processor, wave: WaveSize) -> bool {
        match self {
            Need::Nothing => true,
            Need::Instruction(pseudo) => pseudo.on(processor).is_some(),
            Need::Feature(&feature) => processor.has(feature),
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
}

/// The types of a legality query with which an opcode is legal. `None` is any.
pub struct Case {
    pub ty: Option<Type>,
    pub other: Option<Type>,
    pub needs: Need,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Lowering {
    /// Each value that no register holds as it is becomes a tuple of words.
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

/// An atomic operation on a buffer.
pub struct BufferAtomic {
    pub name: &'static str,
    /// Each type that it takes, with the stem of its pseudos. An exchange takes any of that size.
    pub forms: &'static [(Type, &'static str)],
}

macro_rules! integer_atomic {
    ($name:literal, $stem:literal) => {
        BufferAtomic {
            name: $name,
            forms: &[(Type::I32, $stem), (Type::I64, concat!($stem, "_X2"))],
        }
    };
}

pub const BUFFER_ATOMICS: &[BufferAtomic] = &[
    integer_atomic!("swap", "SWAP"),
    integer_atomic!("cmpswap", "CMPSWAP"),
    integer_atomic!("add", "ADD"),
    integer_atomic!("sub", "SUB"),
    integer_atomic!("smin", "SMIN"),
    integer_atomic!("umin", "UMIN"),
    integer_atomic!("smax", "SMAX"),
    integer_atomic!("umax", "UMAX"),
    integer_atomic!("and", "AND"),
    integer_atomic!("or", "OR"),
    integer_atomic!("xor", "XOR"),
    integer_atomic!("inc", "INC"),
    integer_atomic!("dec", "DEC"),
    BufferAtomic {
        name: "fadd",
        forms: &[
            (Type::F32, "ADD_F32"),
            (Type::F64, "ADD_F64"),
            (Type::F16.times(2), "PK_ADD_F16"),
            (Type::BF16.times(2), "PK_ADD_BF16"),
        ],
    },
    BufferAtomic { name: "fmin", forms: &[(Type::F32, "FMIN"), (Type::F64, "MIN_F64")] },
    BufferAtomic { name: "fmax", forms: &[(Type::F32, "FMAX"), (Type::F64, "MAX_F64")] },
];

/// A member of the buffer family, by its number.
#[derive(Clone, Copy)]
pub struct Buffer(pub i64);

impl Buffer {
    /// Whether it has an index as well as an offset.
    pub fn is_structured(self) -> bool {
        self.0 & 1 != 0
    }

    pub fn atomic(self) -> Option<&'static BufferAtomic> {
        BUFFER_ATOMICS.get(usize::try_from(self.0 >> 1).ok()?)
    }
}

/// An operation on an image.
pub struct ImageOperation {
    pub name: &'static str,
    pub stem: &'static str,
    /// How many words its address has beside the coordinates.
    pub extra_words: usize,
}

const fn image(name: &'static str, stem: &'static str, extra_words: usize) -> ImageOperation {
    ImageOperation { name, stem, extra_words }
}

const IMAGE_OPERATIONS: &[ImageOperation] = &[
    image("load", "IMAGE_LOAD", 0),
    image("load.mip", "IMAGE_LOAD_MIP", 1),
    image("store", "IMAGE_STORE", 0),
    image("store.mip", "IMAGE_STORE_MIP", 1),
    image("sample", "IMAGE_SAMPLE", 0),
    image("sample.l", "IMAGE_SAMPLE_L", 1),
    image("sample.b", "IMAGE_SAMPLE_B", 1),
    image("sample.lz", "IMAGE_SAMPLE_LZ", 0),
    image("sample.c", "IMAGE_SAMPLE_C", 1),
    image("sample.c.lz", "IMAGE_SAMPLE_C_LZ", 1),
];

/// The member of the image family that has this number.
pub fn image_member(number: i64) -> Option<(&'static ImageOperation, ImageDim)> {
    let number = usize::try_from(number).ok()?;
    let operation = IMAGE_OPERATIONS.get(number / ImageDim::ALL.len())?;
    Some((operation, ImageDim::ALL[number % ImageDim::ALL.len()]))
}

/// The last argument of a buffer or image intrinsic.
pub mod policy {
    use gisel_amdgpu_isa::cache_policy::{DLC, GLC, SC1, SCOPE, SLC};
    use gisel_amdgpu_isa::{Features, Generation, Processor};

    pub const VOLATILE: u64 = 1 << 31;

    /// The bits that this processor's `cpol` operand has.
    pub fn cache_bits(policy: i64, processor: &Processor) -> i64 {
        let known = match processor.generation {
            Generation::Gfx12 => GLC | SLC | DLC | SCOPE,
            Generation::Gfx10 | Generation::Gfx11 => GLC | SLC | DLC,
            _ if processor.has(Features::UNIFIED_VGPRS) => GLC | SLC | SC1,
            _ => GLC | SLC,
        };
        policy & known
    }

    /// The `swz` operand.
    pub fn swizzle(policy: i64, processor: &Processor) -> i64 {
        policy >> if processor.generation == Generation::Gfx12 { 6 } else { 3 } & 1
    }
}
