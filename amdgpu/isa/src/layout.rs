//! Where the fields of each encoding lie, and how to read and write them.

use crate::{Encoding, Generation};

/// A field of an instruction word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Field {
    Op,
    Vdst,
    Sdst,
    Src0,
    Src1,
    Src2,
    Simm16,
    Neg,
    Abs,
    NegHi,
    OpSel,
    OpSelHi,
    Clamp,
    Omod,
    Sext,
    Src0Sel,
    Src1Sel,
    DstSel,
    DstUnused,
    DppControl,
    RowMask,
    BankMask,
    BoundCtrl,
    FetchInactive,
    Address,
    Data,
    Base,
    Soffset,
    Offset,
    /// SMEM: the offset field holds an immediate, not a register's number.
    OffsetIsImmediate,
    SoffsetEnable,
    AddressEnable,
    Offen,
    Idxen,
    Gds,
    Glc,
    Slc,
    Dlc,
    /// Bits that ask for something that [`Instruction`](crate::Instruction) cannot say.
    Unsupported,
}

const FIELD_COUNT: usize = Field::Unsupported as usize + 1;

/// Which extra dword, if any, follows the encoding's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variant {
    Plain,
    Sdwa,
    Dpp16,
    Dpp8 { fetch_inactive: bool },
}

/// A field with its lowest bit and width. A field that is listed again continues with higher bits.
pub(crate) type Fields = &'static [(Field, u8, u8)];

#[derive(Clone, Copy)]
struct Piece {
    shift: u8,
    width: u8,
}

const NO_PIECES: [Piece; 3] = [Piece { shift: 0, width: 0 }; 3];

#[derive(Clone, Copy)]
pub(crate) struct Layout {
    pub encoding: Encoding,
    pub variant: Variant,
    /// The size without a literal.
    pub bytes: usize,
    fixed_mask: u128,
    pub fixed_bits: u128,
    fields: [[Piece; 3]; FIELD_COUNT],
}

impl Layout {
    /// An encoding whose first dword begins with the `width` bits of `prefix`.
    pub const fn new(encoding: Encoding, bytes: usize, prefix: u32, width: u8) -> Self {
        let fields = [NO_PIECES; FIELD_COUNT];
        Self { encoding, variant: Variant::Plain, bytes, fixed_mask: 0, fixed_bits: 0, fields }
            .fixed(32 - width, width, prefix)
    }

    pub const fn fixed(mut self, shift: u8, width: u8, value: u32) -> Self {
        self.fixed_mask |= ((1 << width) - 1) << shift;
        self.fixed_bits |= (value as u128) << shift;
        self
    }

    pub const fn with(self, fields: Fields) -> Self {
        self.with_shifted(fields, 0)
    }

    /// This encoding with an extra dword, which a code in place of source 0 announces.
    pub const fn extended(mut self, variant: Variant, fields: &[Fields]) -> Self {
        let code = match variant {
            Variant::Plain => return self,
            Variant::Sdwa => 0xf9,
            Variant::Dpp16 => 0xfa,
            Variant::Dpp8 { fetch_inactive } => 0xe9 + fetch_inactive as u32,
        };
        let src0 = self.fields[Field::Src0 as usize][0];
        self = self.fixed(src0.shift, src0.width, code);
        self.fields[Field::Src0 as usize] = NO_PIECES;
        let mut group = 0;
        while group < fields.len() {
            self = self.with_shifted(fields[group], self.bytes as u8 * 8);
            group += 1;
        }
        Self { variant, bytes: self.bytes + 4, ..self }
    }

    const fn with_shifted(mut self, mut fields: Fields, by: u8) -> Self {
        while let [(field, shift, width), rest @ ..] = fields {
            let pieces = &mut self.fields[*field as usize];
            let mut free = 0;
            while pieces[free].width != 0 {
                free += 1;
            }
            pieces[free] = Piece { shift: *shift + by, width: *width };
            fields = rest;
        }
        self
    }

    pub fn matches(&self, bits: u128) -> bool {
        bits & self.fixed_mask == self.fixed_bits
    }

    pub fn has(&self, field: Field) -> bool {
        self.fields[field as usize][0].width != 0
    }

    pub fn width(&self, field: Field) -> u32 {
        self.pieces(field).map(|piece| u32::from(piece.width)).sum()
    }

    /// A field that the layout lacks reads as zero.
    pub fn get(&self, bits: u128, field: Field) -> u32 {
        let (mut value, mut filled) = (0, 0);
        for Piece { shift, width } in self.pieces(field) {
            value |= ((bits >> shift) as u32 & ((1 << width) - 1)) << filled;
            filled += width;
        }
        value
    }

    /// The bits that say `value`, or `None` if it does not fit. Zero fits a field that is lacking.
    pub fn place(&self, field: Field, mut value: u32) -> Option<u128> {
        let mut bits = 0;
        for Piece { shift, width } in self.pieces(field) {
            bits |= u128::from(value & ((1 << width) - 1)) << shift;
            value >>= width;
        }
        (value == 0).then_some(bits)
    }

    fn pieces(&self, field: Field) -> impl Iterator<Item = Piece> {
        self.fields[field as usize].into_iter().take_while(|piece| piece.width != 0)
    }
}

/// The facts of one generation's encodings.
pub(crate) struct Layouts {
    /// Where the fixed bits of two layouts overlap, the later one is the more specific.
    pub all: &'static [Layout],
    /// The Y half of VOPD; `all` has the X half.
    pub dual_y: Option<&'static Layout>,
    /// What is added to the number of a short encoding to give its VOP3 number.
    pub vop3_offsets: [(Encoding, u16); 3],
    pub m0_code: u32,
    pub null_code: Option<u32>,
    /// In short encodings, the top bit of a 16-bit operand's VGPR number selects the half.
    pub true16: bool,
    pub vop3_literal: bool,
    /// VCCZ and EXECZ can be sources.
    pub zero_flags: bool,
}

impl Layouts {
    pub fn of(generation: Generation) -> Option<&'static Self> {
        match generation {
            Generation::Gfx9 => Some(&crate::layouts::GFX9),
            Generation::Gfx11 => Some(&crate::layouts::GFX11),
            _ => None,
        }
    }

    /// The code in a flat instruction's scalar address that says there is none.
    pub fn no_base_code(&self) -> u32 {
        self.null_code.unwrap_or(0x7f)
    }
}
