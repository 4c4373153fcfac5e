//! Physical operands and inline constants.

use crate::{Features, Processor, ValueType};

/// A physical operand.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Operand {
    #[default]
    None,
    /// Consecutive scalar registers. [`sgpr`] has the indices of the special ones.
    Sgpr { index: u8, dwords: u8 },
    /// Consecutive vector registers.
    Vgpr { index: u8, dwords: u8 },
    /// Consecutive accumulation registers.
    Agpr { index: u8, dwords: u8 },
    /// An inline integer, from -16 to 64.
    Int(i8),
    /// An inline float.
    Float(InlineFloat),
    /// The dword after the instruction.
    Literal(u32),
    /// The 16-bit field of SOPK or SOPP, extended as its type says, or a probe's mode.
    Immediate(i32),
    /// A value that the hardware supplies.
    Special(Special),
}

/// Indices of special scalar registers. The encoder knows where a generation has moved them.
pub mod sgpr {
    /// gfx8 and gfx9 only; other generations have ordinary SGPRs here.
    pub const FLAT_SCRATCH: u8 = 102;
    pub const GFX7_FLAT_SCRATCH: u8 = 104;
    /// gfx8 and gfx9 only.
    pub const XNACK_MASK: u8 = 104;
    pub const VCC: u8 = 106;
    pub const TTMP0: u8 = 108;
    pub const M0: u8 = 124;
    /// Reads as zero and ignores writes, at any width.
    pub const NULL: u8 = 125;
    pub const EXEC: u8 = 126;
}

/// A read-only source, with its operand code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Special {
    SharedBase = 235,
    SharedLimit = 236,
    PrivateBase = 237,
    PrivateLimit = 238,
    Vccz = 251,
    Execz = 252,
    Scc = 253,
}

impl Special {
    pub const ALL: [Self; 7] = [
        Self::SharedBase,
        Self::SharedLimit,
        Self::PrivateBase,
        Self::PrivateLimit,
        Self::Vccz,
        Self::Execz,
        Self::Scc,
    ];
}

/// A float that needs no literal, in the order of its operand code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum InlineFloat {
    Half,
    MinusHalf,
    One,
    MinusOne,
    Two,
    MinusTwo,
    Four,
    MinusFour,
    InverseTwoPi,
}

impl InlineFloat {
    pub const ALL: [Self; 9] = [
        Self::Half,
        Self::MinusHalf,
        Self::One,
        Self::MinusOne,
        Self::Two,
        Self::MinusTwo,
        Self::Four,
        Self::MinusFour,
        Self::InverseTwoPi,
    ];

    pub(crate) fn is_in(self, features: Features, ty: ValueType) -> bool {
        (self != Self::InverseTwoPi || features.contains(Features::INV_TWO_PI))
            && (ty != ValueType::F16 || features.contains(Features::INSTS_16BIT))
    }

    /// The bits that an operand of type `ty` reads. A 16-bit integer operand gets the f32's bits,
    /// and a packed float operand gets the 16-bit float below a zero.
    pub const fn bits(self, ty: ValueType) -> u64 {
        let FloatFormat { half, inverse_two_pi, exponent_shift, sign_shift } = FloatFormat::of(ty);
        match self {
            Self::InverseTwoPi => inverse_two_pi,
            _ => half + ((self as u64 / 2) << exponent_shift) + ((self as u64 % 2) << sign_shift),
        }
    }

    #[inline]
    fn from_bits(bits: u64, ty: ValueType) -> Option<Self> {
        let FloatFormat { half, inverse_two_pi, exponent_shift, sign_shift } = FloatFormat::of(ty);
        let above_half = (bits & !(1 << sign_shift)).wrapping_sub(half);
        match above_half.rotate_right(exponent_shift) {
            doublings @ ..4 => Some(Self::ALL[(2 * doublings + (bits >> sign_shift & 1)) as usize]),
            _ => (bits == inverse_two_pi).then_some(Self::InverseTwoPi),
        }
    }
}

/// How an operand's type reads the inline floats.
struct FloatFormat {
    half: u64,
    inverse_two_pi: u64,
    exponent_shift: u32,
    sign_shift: u32,
}

impl FloatFormat {
    #[inline]
    const fn of(ty: ValueType) -> Self {
        use ValueType::*;
        let (half, inverse_two_pi, exponent_shift, sign_shift) = match ty {
            F16 | V2F16 | AccF16 => (0x3800, 0x3118, 10, 15),
            Bf16 | V2Bf16 | AccBf16 => (0x3f00, 0x3e22, 7, 15),
            B64 | I64 | U64 | F64 | Mask => (0x3fe0 << 48, 0x3fc4_5f30_6dc9_c882, 52, 63),
            _ => (0x3f00_0000, 0x3e22_f983, 23, 31),
        };
        Self { half, inverse_two_pi, exponent_shift, sign_shift }
    }
}

impl Operand {
    /// The inline constant that gives an operand of type `ty` the low bits of `value`.
    pub fn inline(value: i64, ty: ValueType) -> Option<Self> {
        // Each register of a wider operand gets the same 32 bits.
        let unused = if ty.bits() > 64 { 32 } else { 64 - ty.bits() };
        let signed = value << unused >> unused;
        if (-16..=64).contains(&signed) {
            return Some(Self::Int(signed as i8));
        }
        let bits = (value as u64) << unused >> unused;
        InlineFloat::from_bits(bits, ty).map(Self::Float)
    }

    /// The inline constant or else the literal for `value`, or `None` if 32 bits cannot say it.
    pub fn constant(value: i64, ty: ValueType) -> Option<Self> {
        Self::inline(value, ty).or_else(|| match ty {
            ValueType::F64 => (value as u32 == 0).then_some(Self::Literal((value >> 32) as u32)),
            _ if ty.bits() == 16 => Some(Self::Literal(u32::from(value as u16))),
            _ => {
                let literal = Self::Literal(value as u32);
                (ty.bits() != 64 || literal.constant_bits(ty) == Some(value as u64))
                    .then_some(literal)
            }
        })
    }

    /// The bits that a constant gives an operand of type `ty`: 64 for a 64-bit type, else 32.
    pub fn constant_bits(self, ty: ValueType) -> Option<u64> {
        let bits = match (self, ty) {
            (Self::Int(value), _) => value as u64,
            (Self::Immediate(value), _) => value as u64,
            (Self::Float(float), _) => float.bits(ty),
            (Self::Literal(dword), ValueType::F64) => u64::from(dword) << 32,
            (Self::Literal(dword), ValueType::I64) => dword as i32 as u64,
            (Self::Literal(dword), _) => u64::from(dword),
            _ => return None,
        };
        Some(if ty.bits() == 64 { bits } else { bits & 0xffff_ffff })
    }
}

/// Whether an operand of type `ty` can hold the low bits of `value` without a literal.
pub fn is_inline_constant(value: i64, ty: ValueType) -> bool {
    Operand::inline(value, ty).is_some()
}

impl Processor {
    /// As [`is_inline_constant`], less what gfx6 and gfx7 lack: 1 / 2π, and any for a half.
    pub fn is_inline_constant(&self, value: i64, ty: ValueType) -> bool {
        Operand::inline(value, ty).is_some_and(|operand| match operand {
            Operand::Float(float) => float.is_in(self.features, ty),
            _ => ty != ValueType::F16 || self.has(Features::INSTS_16BIT),
        })
    }
}
