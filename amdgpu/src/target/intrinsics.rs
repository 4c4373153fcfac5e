//! The families of intrinsics that share one opcode, and tell their members apart by a number.

use crate::target::opcodes::*;
use gisel::Type;
use gisel::ir::Opcode;
use gisel_amdgpu_isa::{ImageDim, PRODUCTS};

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

/// In the order of [`ImageDim::ALL`].
const DIMENSIONS: [&str; 8] =
    ["1d", "2d", "3d", "cube", "1darray", "2darray", "2dmsaa", "2darraymsaa"];

/// The member of the image family that has this number.
pub fn image_member(number: i64) -> Option<(&'static ImageOperation, ImageDim)> {
    let number = usize::try_from(number).ok()?;
    let operation = IMAGE_OPERATIONS.get(number / DIMENSIONS.len())?;
    Some((operation, ImageDim::ALL[number % DIMENSIONS.len()]))
}

/// The opcode and the number for a name that has no type suffixes.
pub fn member(name: &str) -> Option<(Opcode, i64)> {
    let name = name.strip_prefix("llvm.amdgcn.")?;
    let (family, rest) = name.split_once('.')?;
    let (opcode, number) = match family {
        "raw" | "struct" => {
            let rest = rest.strip_prefix("ptr.").unwrap_or(rest).strip_prefix("buffer.")?;
            let (opcode, operation) = match rest {
                "load" => (G_AMDGPU_CALL_BUFFER_LOAD, 0),
                "store" => (G_AMDGPU_CALL_BUFFER_STORE, 0),
                _ => {
                    let name = rest.strip_prefix("atomic.")?;
                    let index = BUFFER_ATOMICS.iter().position(|atomic| atomic.name == name)?;
                    (G_AMDGPU_CALL_BUFFER_ATOMIC, index)
                }
            };
            (opcode, 2 * operation + usize::from(family == "struct"))
        }
        "image" => {
            let (name, dimension) = rest.rsplit_once('.')?;
            let operation = IMAGE_OPERATIONS.iter().position(|it| it.name == name)?;
            let dimension = DIMENSIONS.iter().position(|&it| it == dimension)?;
            let stores = name.starts_with("store");
            let opcode = if stores { G_AMDGPU_CALL_IMAGE_STORE } else { G_AMDGPU_CALL_IMAGE_LOAD };
            (opcode, operation * DIMENSIONS.len() + dimension)
        }
        "wmma" | "mfma" => {
            let opcode = if family == "wmma" { G_AMDGPU_CALL_WMMA } else { G_AMDGPU_CALL_MFMA };
            // Our products of halves always keep the other half of the accumulator.
            let name = match name {
                "wmma.f16.16x16x16.f16.tied" => "wmma.f16.16x16x16.f16",
                "wmma.bf16.16x16x16.bf16.tied" => "wmma.bf16.16x16x16.bf16",
                _ => name,
            };
            (opcode, PRODUCTS.iter().position(|it| it.intrinsic == name)?)
        }
        _ => return None,
    };
    Some((opcode, number as i64))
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
