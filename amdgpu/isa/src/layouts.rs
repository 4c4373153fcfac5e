//! The field layouts of each generation.

use crate::Encoding::*;
use crate::layout::Field::*;
use crate::layout::{Fields, Layout, Layouts, Variant};

const SOP2: Layout =
    Layout::new(Sop2, 4, 0b10, 2).with(&[(Src0, 0, 8), (Src1, 8, 8), (Sdst, 16, 7), (Op, 23, 7)]);
const SOPK: Layout =
    Layout::new(Sopk, 4, 0b1011, 4).with(&[(Simm16, 0, 16), (Sdst, 16, 7), (Op, 23, 5)]);
const SOP1: Layout =
    Layout::new(Sop1, 4, 0b1_0111_1101, 9).with(&[(Src0, 0, 8), (Op, 8, 8), (Sdst, 16, 7)]);
const SOPC: Layout =
    Layout::new(Sopc, 4, 0b1_0111_1110, 9).with(&[(Src0, 0, 8), (Src1, 8, 8), (Op, 16, 7)]);
const SOPP: Layout = Layout::new(Sopp, 4, 0b1_0111_1111, 9).with(&[(Simm16, 0, 16), (Op, 16, 7)]);

const VOP2: Layout =
    Layout::new(Vop2, 4, 0, 1).with(&[(Src0, 0, 9), (Src1, 9, 8), (Vdst, 17, 8), (Op, 25, 6)]);
const VOP1: Layout =
    Layout::new(Vop1, 4, 0b011_1111, 7).with(&[(Src0, 0, 9), (Op, 9, 8), (Vdst, 17, 8)]);
const VOPC: Layout =
    Layout::new(Vopc, 4, 0b011_1110, 7).with(&[(Src0, 0, 9), (Src1, 9, 8), (Op, 17, 8)]);

const LONG: Fields =
    &[(Vdst, 0, 8), (Clamp, 15, 1), (Src0, 32, 9), (Src1, 41, 9), (Src2, 50, 9), (Neg, 61, 3)];
/// An operation with two results has `Sdst` in place of `Abs` and `OpSel`.
const VOP3: Fields = &[(Abs, 8, 3), (OpSel, 11, 4), (Sdst, 8, 7), (Op, 16, 10), (Omod, 59, 2)];
const VOP3P: Fields =
    &[(NegHi, 8, 3), (OpSel, 11, 3), (OpSelHi, 59, 2), (OpSelHi, 14, 1), (Op, 16, 7)];

const SDWA: Fields = &[
    (Src0, 0, 8),
    (Src0Sel, 16, 3),
    (Sext, 19, 1),
    (Neg, 20, 1),
    (Abs, 21, 1),
    (Src0, 23, 1),
    (Src1Sel, 24, 3),
    (Sext, 27, 1),
    (Neg, 28, 1),
    (Abs, 29, 1),
    (Src1, 31, 1),
];
const SDWA_RESULT: Fields = &[(DstSel, 8, 3), (DstUnused, 11, 2), (Clamp, 13, 1), (Omod, 14, 2)];
const SDWA_MASK: Fields = &[(Sdst, 8, 8)];
const DPP16: Fields =
    &[(Src0, 0, 8), (DppControl, 8, 9), (BoundCtrl, 19, 1), (BankMask, 24, 4), (RowMask, 28, 4)];
const DPP16_MODIFIERS: Fields = &[(Neg, 20, 1), (Abs, 21, 1), (Neg, 22, 1), (Abs, 23, 1)];
const DPP16_FETCH: Fields = &[(FetchInactive, 18, 1)];
const DPP8: Fields = &[(Src0, 0, 8), (DppControl, 8, 24)];

const SMEM: Fields = &[(Base, 0, 6), (Data, 6, 7), (Op, 18, 8), (Offset, 32, 21), (Soffset, 57, 7)];
const DS: Layout = Layout::new(Ds, 8, 0b11_0110, 6).with(&[
    (Offset, 0, 16),
    (Address, 32, 8),
    (Data, 40, 8),
    (Base, 48, 8),
    (Vdst, 56, 8),
]);
const MUBUF: Layout = Layout::new(Mubuf, 8, 0b11_1000, 6).with(&[
    (Offset, 0, 12),
    (Glc, 14, 1),
    (Address, 32, 8),
    (Data, 40, 8),
    (Base, 48, 5),
    (Soffset, 56, 8),
]);

const fn flat(encoding: crate::Encoding, segment_shift: u8, fields: Fields) -> Layout {
    let (segment, offset): (_, Fields) = match encoding {
        Scratch => (1, &[(Offset, 0, 13)]),
        Global => (2, &[(Offset, 0, 13)]),
        _ => (0, &[(Offset, 0, 12)]),
    };
    Layout::new(encoding, 8, 0b11_0111, 6)
        .fixed(segment_shift, 2, segment)
        .with(&[(Op, 18, 7), (Address, 32, 8), (Data, 40, 8), (Base, 48, 7), (Vdst, 56, 8)])
        .with(offset)
        .with(fields)
}

const GFX9_FLAT: Fields = &[(Unsupported, 13, 1), (Glc, 16, 1), (Slc, 17, 1)];

pub(crate) static GFX9: Layouts = Layouts {
    all: &[
        VOP2,
        VOP1,
        VOPC,
        Layout::new(Vop3, 8, 0b11_0100, 6).with(LONG).with(VOP3),
        Layout::new(Vop3p, 8, 0b1_1010_0111, 9).with(LONG).with(VOP3P),
        SOP2,
        SOPK,
        SOP1,
        SOPC,
        SOPP,
        Layout::new(Smem, 8, 0b11_0000, 6).with(SMEM).with(&[
            (SoffsetEnable, 14, 1),
            (Glc, 16, 1),
            (OffsetIsImmediate, 17, 1),
        ]),
        flat(Global, 14, GFX9_FLAT),
        flat(Scratch, 14, GFX9_FLAT),
        flat(Flat, 14, GFX9_FLAT),
        DS.with(&[(Gds, 16, 1), (Op, 17, 8)]),
        MUBUF.with(&[
            (Offen, 12, 1),
            (Idxen, 13, 1),
            (Unsupported, 16, 1),
            (Slc, 17, 1),
            (Op, 18, 7),
            (Unsupported, 55, 1),
        ]),
        VOP2.extended(Variant::Sdwa, &[SDWA, SDWA_RESULT]),
        VOP1.extended(Variant::Sdwa, &[SDWA, SDWA_RESULT]),
        VOPC.extended(Variant::Sdwa, &[SDWA, SDWA_MASK]),
        VOP2.extended(Variant::Dpp16, &[DPP16, DPP16_MODIFIERS]),
        VOP1.extended(Variant::Dpp16, &[DPP16, DPP16_MODIFIERS]),
        VOPC.extended(Variant::Dpp16, &[DPP16, DPP16_MODIFIERS]),
    ],
    dual_y: None,
    vop3_offsets: [(Vopc, 0), (Vop2, 0x100), (Vop1, 0x140)],
    m0_code: 124,
    null_code: None,
    true16: false,
    vop3_literal: false,
    zero_flags: true,
};

const GFX11_FLAT: Fields = &[(Dlc, 13, 1), (Glc, 14, 1), (Slc, 15, 1)];
const GFX11_VOP3: Layout = Layout::new(Vop3, 8, 0b11_0101, 6).with(LONG).with(VOP3);
const GFX11_VOP3P: Layout = Layout::new(Vop3p, 8, 0b1100_1100, 8).with(LONG).with(VOP3P);
const VOPD: Layout = Layout::new(Vopd, 8, 0b11_0010, 6);
const DPP8_ACTIVE: Variant = Variant::Dpp8 { fetch_inactive: false };
const DPP8_ANY: Variant = Variant::Dpp8 { fetch_inactive: true };

pub(crate) static GFX11: Layouts = Layouts {
    all: &[
        VOP2,
        VOP1,
        VOPC,
        GFX11_VOP3,
        GFX11_VOP3P,
        SOP2,
        SOPK,
        SOP1,
        SOPC,
        SOPP,
        Layout::new(Smem, 8, 0b11_1101, 6).with(SMEM).with(&[(Dlc, 13, 1), (Glc, 14, 1)]),
        flat(Global, 16, GFX11_FLAT),
        flat(Scratch, 16, GFX11_FLAT).with(&[(AddressEnable, 55, 1)]),
        flat(Flat, 16, GFX11_FLAT),
        DS.with(&[(Gds, 17, 1), (Op, 18, 8)]),
        MUBUF.with(&[
            (Slc, 12, 1),
            (Dlc, 13, 1),
            (Op, 18, 8),
            (Unsupported, 53, 1),
            (Offen, 54, 1),
            (Idxen, 55, 1),
        ]),
        VOPD.with(&[(Src0, 0, 9), (Src1, 9, 8), (Op, 22, 4), (Vdst, 56, 8)]),
        VOP2.extended(Variant::Dpp16, &[DPP16, DPP16_FETCH, DPP16_MODIFIERS]),
        VOP1.extended(Variant::Dpp16, &[DPP16, DPP16_FETCH, DPP16_MODIFIERS]),
        VOPC.extended(Variant::Dpp16, &[DPP16, DPP16_FETCH, DPP16_MODIFIERS]),
        GFX11_VOP3.extended(Variant::Dpp16, &[DPP16, DPP16_FETCH]),
        GFX11_VOP3P.extended(Variant::Dpp16, &[DPP16, DPP16_FETCH]),
        VOP2.extended(DPP8_ACTIVE, &[DPP8]),
        VOP1.extended(DPP8_ACTIVE, &[DPP8]),
        VOPC.extended(DPP8_ACTIVE, &[DPP8]),
        GFX11_VOP3.extended(DPP8_ACTIVE, &[DPP8]),
        GFX11_VOP3P.extended(DPP8_ACTIVE, &[DPP8]),
        VOP2.extended(DPP8_ANY, &[DPP8]),
        VOP1.extended(DPP8_ANY, &[DPP8]),
        VOPC.extended(DPP8_ANY, &[DPP8]),
        GFX11_VOP3.extended(DPP8_ANY, &[DPP8]),
        GFX11_VOP3P.extended(DPP8_ANY, &[DPP8]),
    ],
    dual_y: Some(&VOPD.with(&[(Op, 17, 5), (Src0, 32, 9), (Src1, 41, 8), (Vdst, 49, 7)])),
    vop3_offsets: [(Vopc, 0), (Vop2, 0x100), (Vop1, 0x180)],
    m0_code: 125,
    null_code: Some(124),
    true16: true,
    vop3_literal: true,
    zero_flags: false,
};
