//! A machine instruction, in one form for every generation and encoding.

use crate::layout::Layouts;
use crate::{Element, Family, ImageFields, Opcode, Operand};

/// One instruction with physical operands.
///
/// ALU instructions list their operands in the order of [`OpcodeInfo`](crate::OpcodeInfo)'s
/// signature, whatever the encoding: the VCC of a short compare or carry, the accumulator of
/// `v_fmac_f32`, the constant of `v_fmaak_f32` and the 16-bit field of SOPK and SOPP are all there.
///
/// Memory instructions put their result in `defs[0]` and their sources at [`Self::ADDRESS`] and the
/// places after it. A form that lacks one has [`Operand::None`] there; so an atomic returns its old
/// value exactly if `defs[0]` is a register.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Instruction {
    pub opcode: Opcode,
    pub encoding: Encoding,
    pub defs: [Operand; 2],
    pub srcs: [Operand; 4],
    pub modifiers: Modifiers,
    pub extension: Extension,
}

impl Instruction {
    /// The source that holds the per-lane address, or a buffer's index and then offset.
    pub const ADDRESS: usize = 0;
    /// The source that holds what is stored or combined.
    pub const DATA: usize = 1;
    /// The source that holds the scalar base address or the descriptor of a buffer or image.
    pub const BASE: usize = 2;
    /// The source that holds the second datum of a DS instruction, which has no base.
    pub const DATA1: usize = 2;
    /// The source that holds the scalar offset, or the sampler of an image.
    pub const SOFFSET: usize = 3;

    /// An instruction with no operands or modifiers yet.
    #[inline]
    pub const fn new(opcode: Opcode, encoding: Encoding) -> Self {
        Self {
            opcode,
            encoding,
            defs: [Operand::None; 2],
            srcs: [Operand::None; 4],
            modifiers: Modifiers::NONE,
            extension: Extension::None,
        }
    }

    /// The memory fields; all zero for an ALU instruction.
    #[inline]
    pub fn memory(&self) -> MemoryFields {
        match self.extension {
            Extension::Memory(fields) => fields,
            Extension::Image(image) => image.policy,
            _ => MemoryFields::default(),
        }
    }
}

/// A layout of instruction words. SDWA and DPP are an [`Extension`] of the encoding they follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Encoding {
    Sop1,
    Sop2,
    Sopc,
    Sopk,
    Sopp,
    Smem,
    Vop1,
    Vop2,
    Vopc,
    Vop3,
    Vop3p,
    Vopd,
    Ds,
    Flat,
    Global,
    Scratch,
    /// On gfx12, VBUFFER.
    Mubuf,
    Mtbuf,
    /// On gfx12, VIMAGE.
    Mimg,
    Vsample,
}

impl Encoding {
    /// Whether it is a vector access through a buffer descriptor, typed or not.
    #[inline]
    pub const fn is_buffer(self) -> bool {
        matches!(self, Self::Mubuf | Self::Mtbuf)
    }

    #[inline]
    pub fn is_memory(self) -> bool {
        use Encoding::*;
        matches!(self, Smem | Ds | Flat | Global | Scratch | Mubuf | Mtbuf | Mimg | Vsample)
    }

    #[inline]
    pub fn is_image(self) -> bool {
        matches!(self, Self::Mimg | Self::Vsample)
    }
}

/// Source and result modifiers. In each mask, bit `i` belongs to source `i`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Modifiers {
    /// Negates the source; in packed math, its low half.
    pub neg: u8,
    /// Takes the source's absolute value, before `neg`. The `mix` instructions have it too.
    pub abs: u8,
    /// Packed math: negates the source's high half.
    pub neg_hi: u8,
    /// Reads the high half of a 16-bit source; [`Self::OP_SEL_DST`] writes the result's high half.
    /// The `.h` registers of gfx11's short encodings are decoded to this too.
    pub op_sel: u8,
    /// Packed math: the half that the high operation reads. `mix`: the source is an f16.
    pub op_sel_hi: u8,
    pub clamp: bool,
    /// Scales the result: 0 by 1, 1 by 2, 2 by 4, 3 by 0.5.
    pub omod: u8,
}

impl Modifiers {
    pub const NONE: Self =
        Self { neg: 0, abs: 0, neg_hi: 0, op_sel: 0, op_sel_hi: 0, clamp: false, omod: 0 };
    pub const OP_SEL_DST: u8 = 1 << 3;

    #[inline]
    pub fn is_empty(self) -> bool {
        let Self { neg, abs, neg_hi, op_sel, op_sel_hi, clamp, omod } = self;
        neg | abs | neg_hi | op_sel | op_sel_hi | u8::from(clamp) | omod == 0
    }
}

/// The fields that only some instructions have.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extension {
    None,
    Sdwa(Sdwa),
    Dpp16(Dpp16),
    Dpp8(Dpp8),
    Memory(MemoryFields),
    Image(ImageFields),
    Mfma(Mfma),
    /// The Y half of a VOPD pair. Both halves read their sources before either writes.
    Dual(Dual),
}

/// Which lanes supply the first two sources of an MFMA, or what their formats are.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mfma {
    pub cbsz: u8,
    pub abid: u8,
    pub blgp: u8,
    /// For each factor of a scaled product, what holds the exponents of its scales.
    pub scales: [Operand; 2],
    /// Which byte of each of those.
    pub scale_bytes: [u8; 2],
}

impl Mfma {
    /// The factors' elements, where `cbsz` and `blgp` name them.
    pub fn formats(self) -> Option<[Element; 2]> {
        let format = |code| Element::FORMATS.get(usize::from(code)).copied();
        Some([format(self.cbsz)?, format(self.blgp)?])
    }
}

/// Sub-dword addressing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Sdwa {
    pub src_sel: [SdwaSel; 2],
    /// Bit `i` sign-extends the part of source `i`.
    pub sext: u8,
    pub dst_sel: SdwaSel,
    pub dst_unused: SdwaUnused,
}

/// A part of a register, in the order of its encoding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SdwaSel {
    Byte0,
    Byte1,
    Byte2,
    Byte3,
    Word0,
    Word1,
    #[default]
    Dword,
}

impl SdwaSel {
    pub const ALL: [Self; 7] =
        [Self::Byte0, Self::Byte1, Self::Byte2, Self::Byte3, Self::Word0, Self::Word1, Self::Dword];

    pub(crate) fn name(self) -> &'static str {
        ["BYTE_0", "BYTE_1", "BYTE_2", "BYTE_3", "WORD_0", "WORD_1", "DWORD"][self as usize]
    }
}

/// What becomes of the result's bits outside `dst_sel`, in the order of its encoding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum SdwaUnused {
    #[default]
    Pad,
    Sext,
    Preserve,
}

impl SdwaUnused {
    pub const ALL: [Self; 3] = [Self::Pad, Self::Sext, Self::Preserve];

    pub(crate) fn name(self) -> &'static str {
        ["UNUSED_PAD", "UNUSED_SEXT", "UNUSED_PRESERVE"][self as usize]
    }
}

/// Source 0 comes from another lane, by a pattern over rows of 16.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp16 {
    pub control: DppControl,
    pub row_mask: u8,
    pub bank_mask: u8,
    /// A lane with no valid source reads zero, rather than being disabled.
    pub bound_ctrl: bool,
    pub fetch_inactive: bool,
}

/// A DPP16 lane pattern.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DppControl {
    /// Two bits for each lane of a quad, lowest first.
    QuadPerm(u8),
    RowShl(u8),
    RowShr(u8),
    RowRor(u8),
    WaveShl,
    WaveRol,
    WaveShr,
    WaveRor,
    RowMirror,
    RowHalfMirror,
    RowBcast15,
    RowBcast31,
    RowShare(u8),
    RowXmask(u8),
}

impl DppControl {
    /// The pattern's number, which is also LLVM's `dpp_ctrl`; `None` if its amount is out of range.
    pub fn code(self) -> Option<u32> {
        let (base, amount) = match self {
            Self::QuadPerm(lanes) => (0, lanes),
            Self::RowShl(amount) => (0x100, amount),
            Self::RowShr(amount) => (0x110, amount),
            Self::RowRor(amount) => (0x120, amount),
            Self::WaveShl => (0x130, 0),
            Self::WaveRol => (0x134, 0),
            Self::WaveShr => (0x138, 0),
            Self::WaveRor => (0x13c, 0),
            Self::RowMirror => (0x140, 0),
            Self::RowHalfMirror => (0x141, 0),
            Self::RowBcast15 => (0x142, 0),
            Self::RowBcast31 => (0x143, 0),
            Self::RowShare(lane) => (0x150, lane),
            Self::RowXmask(mask) => (0x160, mask),
        };
        Some(base + u32::from(amount)).filter(|&code| Self::from_code(code) == Some(self))
    }

    pub fn from_code(code: u32) -> Option<Self> {
        let amount = code as u8 & 0xf;
        Some(match code {
            0..=0xff => Self::QuadPerm(code as u8),
            0x101..=0x10f => Self::RowShl(amount),
            0x111..=0x11f => Self::RowShr(amount),
            0x121..=0x12f => Self::RowRor(amount),
            0x130 => Self::WaveShl,
            0x134 => Self::WaveRol,
            0x138 => Self::WaveShr,
            0x13c => Self::WaveRor,
            0x140 => Self::RowMirror,
            0x141 => Self::RowHalfMirror,
            0x142 => Self::RowBcast15,
            0x143 => Self::RowBcast31,
            0x150..=0x15f => Self::RowShare(amount),
            0x160..=0x16f => Self::RowXmask(amount),
            _ => return None,
        })
    }

    /// Whether the processors of `family` have this pattern.
    pub fn is_on(self, family: Family) -> bool {
        use DppControl::*;
        let layouts = Layouts::of_family(family);
        match self {
            WaveShl | WaveRol | WaveShr | WaveRor | RowBcast15 | RowBcast31 => {
                layouts.dpp_crosses_rows
            }
            RowShare(_) => layouts.row_share.is_some(),
            RowXmask(_) => !layouts.dpp_crosses_rows,
            _ => true,
        }
    }
}

/// Source 0 comes from any lane of the same group of 8.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dpp8 {
    /// Three bits for each lane, lowest first.
    pub lanes: u32,
    pub fetch_inactive: bool,
}

/// The immediate fields of a memory instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct MemoryFields {
    /// In bytes. DS instructions with two addresses have `offset0` here, in elements.
    pub offset: i32,
    /// The second offset of a DS instruction with two addresses, in elements.
    pub offset1: u8,
    /// gfx942 calls this bit `sc0` and the next `nt`. On gfx12, these three are the temporal hint,
    /// lowest first. Everywhere, this one makes an atomic return.
    pub glc: bool,
    pub slc: bool,
    pub dlc: bool,
    /// gfx90a calls it `scc`.
    pub sc1: bool,
    /// gfx12: the compute unit, the shader engine, the device or the system.
    pub scope: u8,
    pub gds: bool,
    pub offen: bool,
    pub idxen: bool,
    /// The address is 64 bits, added to the base of the descriptor.
    pub addr64: bool,
    /// The format of a typed buffer access, in its generation's numbering.
    pub format: u8,
    /// gfx9: a scalar access has a register for its offset, and also an immediate of zero.
    pub adds_zero: bool,
}

/// The `scope` of an access that the whole system sees.
pub const SYSTEM_SCOPE: u8 = 3;

/// The second operation of a VOPD pair, with operands as in its own signature.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Dual {
    pub opcode: Opcode,
    pub def: Operand,
    pub srcs: [Operand; 3],
}
