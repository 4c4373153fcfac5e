//! Where the fields of each encoding lie, and how to read and write them.

use crate::{Encoding, Family, Features, Processor};

/// A field of an instruction word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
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
    Sc1,
    Scope,
    Addr64,
    Format,
    /// The data of a memory instruction, or the result and accumulator of an MFMA, are AGPRs.
    Acc,
    /// A bit for each of the first two sources of an MFMA that is in AGPRs.
    AccSources,
    Cbsz,
    Abid,
    Blgp,
    Scale0,
    Scale1,
    /// Two bits for each scale.
    ScaleBytes0,
    ScaleBytes1,
    TruthTable,
    Dmask,
    Dim,
    Unorm,
    Da,
    A16,
    D16,
    Tfe,
    Lwe,
    /// A byte for each of the second, third and fourth operands of an image's address.
    MoreAddresses,
    FifthAddress,
    /// Bits that ask for something that [`Instruction`](crate::Instruction) cannot say.
    Unsupported,
}

/// In a flat instruction's scalar address: there is none, and on gfx10 no vector address either.
pub(crate) const NO_ADDRESS_CODE: u32 = 0x7f;

const FIELD_COUNT: usize = Field::Unsupported as usize + 1;

/// Which extra dword, if any, follows the encoding's own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Variant {
    Plain,
    Sdwa,
    Dpp16,
    Dpp8 {
        fetch_inactive: bool,
    },
    /// An image address in separate registers.
    Nsa,
    /// Two dwords with the scales of an MFMA come before it.
    Scaled,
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
            Variant::Plain | Variant::Nsa | Variant::Scaled => return self,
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

    /// This image encoding with an extra dword of addresses, which the bit at `flag` announces.
    pub const fn with_nsa(self, flag: u8) -> Self {
        let longer = self
            .fixed(flag, 1, 1)
            .with(&[(Field::MoreAddresses, 64, 24), (Field::FifthAddress, 88, 8)]);
        Self { variant: Variant::Nsa, bytes: self.bytes + 4, ..longer }
    }

    /// This prefix, followed by an instruction of the same encoding that has `fields`.
    pub const fn before_mfma(mut self, mut fields: &[Fields]) -> Self {
        self.fixed_mask |= (self.fixed_mask >> 23 << 23) << 64;
        self.fixed_bits |= (self.fixed_bits >> 23 << 23) << 64;
        while let [group, rest @ ..] = fields {
            (self, fields) = (self.with_shifted(group, 64), rest);
        }
        Self { variant: Variant::Scaled, bytes: 16, ..self }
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

    #[inline]
    pub fn has(&self, field: Field) -> bool {
        self.fields[field as usize][0].width != 0
    }

    #[inline]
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
    #[inline(always)]
    pub fn place(&self, field: Field, value: u32) -> Option<u128> {
        let first = self.fields[field as usize][0];
        if value >> first.width == 0 {
            return Some(u128::from(value) << first.shift);
        }
        self.place_in_pieces(field, value)
    }

    /// The lowest bit of a field.
    pub fn shift(&self, field: Field) -> u8 {
        self.fields[field as usize][0].shift
    }

    fn place_in_pieces(&self, field: Field, mut value: u32) -> Option<u128> {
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

/// The facts of one family's encodings.
#[derive(Clone, Copy)]
pub(crate) struct Layouts {
    /// Where the fixed bits of two layouts overlap, the later one is the more specific.
    pub all: &'static [&'static [Layout]],
    /// The Y half of VOPD; `all` has the X half.
    pub dual_y: Option<&'static Layout>,
    /// What is added to the number of a short encoding to give its VOP3 number.
    pub vop3_offsets: [(Encoding, u16); 3],
    pub m0_code: u32,
    pub null_code: Option<u32>,
    /// Those of the family's main processor; none that an encoding needs differs within a family.
    pub features: Features,
    /// The code of `ttmp0`.
    pub ttmp_code: u32,
    /// VCCZ and EXECZ can be sources.
    pub zero_flags: bool,
    /// The special registers among the numbered SGPRs, with their names.
    pub named_sgprs: &'static [(u8, &'static str)],
    pub smem_offset: SmemOffset,
    pub signed_flat_offset: bool,
    /// A scratch instruction says that it has no address at all by a code in its scalar address.
    pub scratch_st_code: bool,
    pub policy: Policy,
    /// The separate addresses of an image instruction follow it in extra dwords.
    pub nsa_dwords: bool,
    /// The last of those may be a tuple.
    pub partial_nsa: bool,
    /// An image instruction has a `dim` field, and not `da`.
    pub image_dim: bool,
    /// DPP has patterns that cross rows, where later families have `row_xmask`.
    pub dpp_crosses_rows: bool,
    /// The name of the DPP pattern that gives a row one lane's value, if there is one.
    pub row_share: Option<&'static str>,
    /// The assembler reads `.l` and `.h` on every 16-bit VGPR without being told to.
    pub names_all_halves: bool,
    /// The assembler reads `bound_ctrl:0` as it does `bound_ctrl:1`.
    pub zero_sets_bound_ctrl: bool,
    /// On an `f64` MFMA, the `blgp` field negates the sources.
    pub blgp_negates: bool,
}

/// What the offset field of a scalar load holds.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum SmemOffset {
    Dwords,
    /// A literal follows if the field is too small.
    DwordsOrLiteral,
    Unsigned,
    Signed,
}

impl SmemOffset {
    #[inline]
    pub fn counts_dwords(self) -> bool {
        matches!(self, Self::Dwords | Self::DwordsOrLiteral)
    }
}

/// The cache-policy bits of a memory instruction.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Policy {
    /// `glc`, `slc`, `dlc` and `scc`.
    Glc,
    /// The same bits as `sc0`, `nt` and `sc1`, except on scalar loads.
    Sc0,
    /// A temporal hint and a scope.
    Scoped,
}

/// By family and encoding, the layouts without an extra dword.
static PLAIN: [[Option<&Layout>; Encoding::Vsample as usize + 1]; Family::COUNT] = {
    let mut table = [[None; Encoding::Vsample as usize + 1]; Family::COUNT];
    let mut family = 0;
    while family < Family::COUNT {
        let mut groups = Layouts::of(crate::MAIN_PROCESSORS[family]).all;
        while let [earlier @ .., last] = groups {
            let mut group = *last;
            while let [earlier @ .., layout] = group {
                if let Variant::Plain = layout.variant {
                    table[family][layout.encoding as usize] = Some(layout);
                }
                group = earlier;
            }
            groups = earlier;
        }
        family += 1;
    }
    table
};

impl Layouts {
    #[inline]
    pub const fn of(processor: &Processor) -> &'static Self {
        Self::of_family(processor.family)
    }

    #[inline]
    pub const fn of_family(family: Family) -> &'static Self {
        use crate::layouts::*;
        match family {
            Family::Gfx6 => &GFX6,
            Family::Gfx7 => &GFX7,
            Family::Gfx8 => &GFX8,
            Family::Gfx9 => &GFX9,
            Family::Gfx90a => &GFX90A,
            Family::Gfx942 => &GFX942,
            Family::Gfx10 => &GFX10,
            Family::Gfx11 => &GFX11,
            Family::Gfx12 => &GFX12,
        }
    }

    #[inline]
    pub fn find(
        processor: &Processor,
        encoding: Encoding,
        variant: Variant,
    ) -> Option<&'static Layout> {
        if variant == Variant::Plain {
            return PLAIN[processor.family as usize][encoding as usize];
        }
        let mut all = Self::of(processor).all.iter().copied().flatten();
        all.find(|layout| layout.encoding == encoding && layout.variant == variant)
    }

    #[inline]
    pub fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    /// The code in a flat instruction's scalar address that says there is none.
    #[inline]
    pub fn no_base_code(&self) -> u32 {
        self.null_code.unwrap_or(NO_ADDRESS_CODE)
    }
}
