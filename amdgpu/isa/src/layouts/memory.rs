//! The layouts of memory instructions. An image's sampler is in `Soffset`.

use crate::Encoding::{self, *};
use crate::layout::Field::*;
use crate::layout::{Fields, Layout};

const SMEM: Fields = &[(Base, 0, 6), (Data, 6, 7)];
const SMEM_OFFSETS: Fields = &[(Op, 18, 8), (Offset, 32, 21), (Soffset, 57, 7)];
const DS: Layout = Layout::new(Ds, 8, 0b11_0110, 6).with(&[
    (Offset, 0, 16),
    (Address, 32, 8),
    (Data, 40, 8),
    (Base, 48, 8),
    (Vdst, 56, 8),
]);
const RESOURCE: Fields = &[(Address, 32, 8), (Data, 40, 8), (Base, 48, 5)];
const MUBUF: Layout = Layout::new(Mubuf, 8, 0b11_1000, 6).with(RESOURCE).with(&[
    (Offset, 0, 12),
    (Glc, 14, 1),
    (Soffset, 56, 8),
]);
const OLD_MUBUF: Layout = MUBUF.with(&[(Offen, 12, 1), (Idxen, 13, 1), (Op, 18, 7)]);
/// The bit that sends a load to LDS counts as the highest of the operation's number.
const BUFFER_TO_LDS: Fields = &[(Op, 16, 1)];
const TO_LDS: Fields = &[(Op, 13, 1)];
const MTBUF: Layout = Layout::new(Mtbuf, 8, 0b11_1010, 6).with(RESOURCE).with(&[
    (Offset, 0, 12),
    (Glc, 14, 1),
    (Format, 19, 7),
    (Soffset, 56, 8),
]);
const OLD_MTBUF: Layout = MTBUF.with(&[(Offen, 12, 1), (Idxen, 13, 1), (Slc, 54, 1)]);
const GFX8_MTBUF: Layout = OLD_MTBUF.with(&[(Op, 15, 4), (Unsupported, 55, 1)]);
const MIMG: Layout = Layout::new(Mimg, 8, 0b11_1100, 6).with(RESOURCE).with(&[(Dmask, 8, 4)]);
const OLD_MIMG: Layout =
    MIMG.with(&[(Unorm, 12, 1), (Glc, 13, 1), (Op, 18, 7), (Slc, 25, 1), (Soffset, 53, 5)]);
const FLAT: Fields = &[(Op, 18, 7), (Address, 32, 8), (Data, 40, 8), (Vdst, 56, 8)];
const OLD_FLAT_POLICY: Fields = &[(Glc, 16, 1), (Slc, 17, 1)];

const fn segment(encoding: Encoding) -> u32 {
    match encoding {
        Scratch => 1,
        Global => 2,
        _ => 0,
    }
}

const fn flat(encoding: Encoding, segment_shift: u8, fields: Fields) -> Layout {
    let plain = Layout::new(encoding, 8, 0b11_0111, 6).with(FLAT).with(&[(Base, 48, 7)]);
    plain.fixed(segment_shift, 2, segment(encoding)).with(fields)
}

const SIGNED_OFFSET: Fields = &[(Offset, 0, 13)];
const UNSIGNED_OFFSET: Fields = &[(Offset, 0, 12)];

const GFX6_DS: Layout = DS.with(&[(Gds, 17, 1), (Op, 18, 8)]);
const GCN_MIMG: Layout = OLD_MIMG.with(&[(Da, 14, 1), (Tfe, 16, 1), (Lwe, 17, 1)]);

pub const GFX6: &[Layout] = &[
    Layout::new(Smem, 4, 0b1_1000, 5).with(&[
        (Offset, 0, 8),
        (OffsetIsImmediate, 8, 1),
        (Base, 9, 6),
        (Data, 15, 7),
        (Op, 22, 5),
    ]),
    GFX6_DS,
    OLD_MUBUF.with(BUFFER_TO_LDS).with(&[(Addr64, 15, 1), (Slc, 54, 1), (Unsupported, 55, 1)]),
    OLD_MTBUF.with(&[(Addr64, 15, 1), (Op, 16, 3), (Unsupported, 55, 1)]),
    GCN_MIMG.with(&[(Unsupported, 15, 1), (Unsupported, 63, 1)]),
];

pub const GFX7_FLAT: Layout = Layout::new(Flat, 8, 0b11_0111, 6).with(FLAT).with(OLD_FLAT_POLICY);

const GFX8_SMEM: Layout =
    Layout::new(Smem, 8, 0b11_0000, 6).with(SMEM).with(&[(Glc, 16, 1), (OffsetIsImmediate, 17, 1)]);
const GFX8_DS: Layout = DS.with(&[(Gds, 16, 1), (Op, 17, 8)]);
const GFX8_MUBUF: Layout =
    OLD_MUBUF.with(BUFFER_TO_LDS).with(&[(Slc, 17, 1), (Unsupported, 55, 1)]);

pub const GFX8: &[Layout] = &[
    GFX8_SMEM.with(&[(Op, 18, 8), (Offset, 32, 20)]),
    GFX7_FLAT,
    GFX8_DS,
    GFX8_MUBUF,
    GFX8_MTBUF,
    GCN_MIMG.with(&[(Unsupported, 15, 1), (D16, 63, 1)]),
];

const GFX9_SMEM: Layout = GFX8_SMEM.with(SMEM_OFFSETS).with(&[(SoffsetEnable, 14, 1)]);

pub const GFX9: &[Layout] = &[
    GFX9_SMEM,
    flat(Global, 14, OLD_FLAT_POLICY).with(SIGNED_OFFSET).with(TO_LDS),
    flat(Scratch, 14, OLD_FLAT_POLICY).with(SIGNED_OFFSET).with(TO_LDS),
    flat(Flat, 14, OLD_FLAT_POLICY).with(UNSIGNED_OFFSET).with(TO_LDS),
    GFX8_DS,
    GFX8_MUBUF,
    GFX8_MTBUF,
    GCN_MIMG.with(&[(A16, 15, 1), (D16, 63, 1)]),
];

const CDNA_FLAT: Fields = &[(Glc, 16, 1), (Slc, 17, 1), (Sc1, 25, 1), (Acc, 55, 1)];
const CDNA_SCRATCH: Layout = flat(Scratch, 14, CDNA_FLAT).with(SIGNED_OFFSET);

/// What gfx90a and gfx942 share.
pub const CDNA: &[Layout] = &[
    GFX9_SMEM,
    flat(Global, 14, CDNA_FLAT).with(SIGNED_OFFSET).with(TO_LDS),
    flat(Flat, 14, CDNA_FLAT).with(UNSIGNED_OFFSET).with(TO_LDS),
    GFX8_DS.with(&[(Acc, 25, 1)]),
    OLD_MUBUF.with(BUFFER_TO_LDS).with(&[(Sc1, 15, 1), (Slc, 17, 1), (Acc, 55, 1)]),
    OLD_MTBUF.with(&[(Op, 15, 4), (Sc1, 53, 1), (Acc, 55, 1)]),
];

pub const GFX90A: &[Layout] = &[
    CDNA_SCRATCH.with(TO_LDS),
    OLD_MIMG.with(&[(Sc1, 7, 1), (Da, 14, 1), (Acc, 16, 1)]).with(&[
        (A16, 15, 1),
        (Lwe, 17, 1),
        (D16, 63, 1),
    ]),
];

pub const GFX942: &[Layout] = &[CDNA_SCRATCH.with(&[(AddressEnable, 13, 1)])];

const GFX10_SMEM: Layout = Layout::new(Smem, 8, 0b11_1101, 6).with(SMEM);
const GFX10_FLAT: Fields = &[(Dlc, 12, 1), (Op, 13, 1), (Glc, 16, 1), (Slc, 17, 1)];
const GFX10_MIMG: Layout = OLD_MIMG.with(&[(Op, 0, 1), (Dim, 3, 3), (Dlc, 7, 1)]).with(&[
    (Unsupported, 2, 1),
    (Unsupported, 15, 1),
    (Tfe, 16, 1),
    (Lwe, 17, 1),
    (A16, 62, 1),
    (D16, 63, 1),
]);

pub const GFX10: &[Layout] = &[
    GFX10_SMEM.with(SMEM_OFFSETS).with(&[(Dlc, 14, 1), (Glc, 16, 1)]),
    flat(Global, 14, GFX10_FLAT).with(&[(Offset, 0, 12)]),
    flat(Scratch, 14, GFX10_FLAT).with(&[(Offset, 0, 12)]),
    flat(Flat, 14, GFX10_FLAT).with(&[(Offset, 0, 11)]),
    GFX6_DS,
    OLD_MUBUF
        .with(&[(Dlc, 15, 1), (Op, 25, 1), (Slc, 54, 1), (Unsupported, 55, 1)])
        .with(BUFFER_TO_LDS),
    OLD_MTBUF.with(&[(Dlc, 15, 1), (Op, 16, 3), (Op, 53, 1), (Unsupported, 55, 1)]),
    GFX10_MIMG,
    GFX10_MIMG.with_nsa(1),
];

const GFX11_FLAT: Fields = &[(Dlc, 13, 1), (Glc, 14, 1), (Slc, 15, 1)];
const GFX11_MIMG: Layout = MIMG
    .with(&[(Dim, 2, 3), (Unorm, 7, 1), (Slc, 12, 1), (Dlc, 13, 1), (Glc, 14, 1)])
    .with(&[(Unsupported, 15, 1), (A16, 16, 1), (D16, 17, 1), (Op, 18, 8)])
    .with(&[(Tfe, 53, 1), (Lwe, 54, 1), (Soffset, 58, 5)]);

pub const GFX11: &[Layout] = &[
    GFX10_SMEM.with(SMEM_OFFSETS).with(&[(Dlc, 13, 1), (Glc, 14, 1)]),
    flat(Global, 16, GFX11_FLAT).with(SIGNED_OFFSET),
    flat(Scratch, 16, GFX11_FLAT).with(SIGNED_OFFSET).with(&[(AddressEnable, 55, 1)]),
    flat(Flat, 16, GFX11_FLAT).with(UNSIGNED_OFFSET),
    GFX6_DS,
    MUBUF.with(&[(Slc, 12, 1), (Dlc, 13, 1), (Op, 18, 8)]).with(&[
        (Unsupported, 53, 1),
        (Offen, 54, 1),
        (Idxen, 55, 1),
    ]),
    MTBUF.with(&[(Slc, 12, 1), (Dlc, 13, 1), (Op, 15, 4)]).with(&[
        (Unsupported, 53, 1),
        (Offen, 54, 1),
        (Idxen, 55, 1),
    ]),
    GFX11_MIMG,
    GFX11_MIMG.with_nsa(0),
];

/// The three dwords of gfx12's vector memory instructions.
const fn wide(encoding: Encoding, prefix: u32) -> Layout {
    Layout::new(encoding, 12, prefix, 6).with(&[
        (Op, 14, 8),
        (Scope, 50, 2),
        (Glc, 52, 1),
        (Slc, 53, 1),
        (Dlc, 54, 1),
        (Address, 64, 8),
    ])
}

const fn wide_flat(encoding: Encoding) -> Layout {
    wide(encoding, 0b11_1011).fixed(24, 2, segment(encoding)).with(&[
        (Base, 0, 7),
        (Vdst, 32, 8),
        (Data, 55, 8),
        (Offset, 72, 24),
    ])
}

const fn wide_buffer(encoding: Encoding) -> Layout {
    wide(encoding, 0b11_0001)
        .with(GFX12_RESOURCE)
        .with(&[(Soffset, 0, 7), (Unsupported, 22, 1), (Offen, 62, 1), (Idxen, 63, 1)])
        .with(&[(Offset, 72, 23), (Unsupported, 95, 1)])
}

const GFX12_RESOURCE: Fields = &[(Data, 32, 8), (Base, 43, 5)];
const GFX12_IMAGE: Fields = &[
    (Dim, 0, 3),
    (Unsupported, 4, 1),
    (D16, 5, 1),
    (A16, 6, 1),
    (Dmask, 22, 4),
    (MoreAddresses, 72, 24),
];

pub const GFX12: &[Layout] = &[
    GFX10_SMEM.with(&[
        (Op, 13, 8),
        (Scope, 21, 2),
        (Glc, 23, 1),
        (Slc, 24, 1),
        (Offset, 32, 24),
        (Soffset, 57, 7),
    ]),
    wide_flat(Global),
    wide_flat(Scratch).with(&[(AddressEnable, 49, 1)]),
    wide_flat(Flat),
    DS.with(&[(Unsupported, 17, 1), (Op, 18, 8)]),
    // An untyped access has 1 for its format, and a typed one the top bit of its number set.
    wide_buffer(Mubuf).fixed(55, 1, 1),
    wide_buffer(Mtbuf).fixed(21, 1, 1).with(&[(Format, 55, 7)]),
    wide(Mimg, 0b11_0100).with(GFX12_RESOURCE).with(GFX12_IMAGE).with(&[(Tfe, 55, 1)]),
    wide(Vsample, 0b11_1001).with(GFX12_RESOURCE).with(GFX12_IMAGE).with(&[
        (Tfe, 3, 1),
        (Unorm, 13, 1),
        (Lwe, 40, 1),
        (Soffset, 57, 5),
    ]),
];
