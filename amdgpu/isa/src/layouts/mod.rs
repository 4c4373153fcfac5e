//! The field layouts of each family.

mod memory;

use crate::Encoding::*;
use crate::layout::Field::*;
use crate::layout::{Fields, Layout, Layouts, Policy, SmemOffset, Variant};
use crate::sgpr;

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

const LONG: Fields = &[(Vdst, 0, 8), (Src0, 32, 9), (Src1, 41, 9), (Src2, 50, 9), (Neg, 61, 3)];
/// An operation with two results has `Sdst` in place of `Abs` and `OpSel`.
const VOP3: Fields = &[(Abs, 8, 3), (Sdst, 8, 7), (Omod, 59, 2)];
const GFX8_VOP3: Fields = &[(Clamp, 15, 1), (Op, 16, 10)];
const OP_SEL: Fields = &[(OpSel, 11, 4)];
const VOP3P: Fields = &[
    (NegHi, 8, 3),
    (OpSel, 11, 3),
    (OpSelHi, 59, 2),
    (OpSelHi, 14, 1),
    (Clamp, 15, 1),
    (Op, 16, 7),
];
/// An MFMA has these in place of the modifiers of VOP3P.
const MFMA: Fields = &[(Cbsz, 8, 3), (Abid, 11, 4), (AccSources, 59, 2), (Blgp, 61, 3)];

const SDWA: Fields = &[
    (Src0, 0, 8),
    (Src0Sel, 16, 3),
    (Sext, 19, 1),
    (Neg, 20, 1),
    (Abs, 21, 1),
    (Src1Sel, 24, 3),
    (Sext, 27, 1),
    (Neg, 28, 1),
    (Abs, 29, 1),
];
const SDWA_SCALARS: Fields = &[(Src0, 23, 1), (Src1, 31, 1)];
const SDWA_RESULT: Fields = &[(DstSel, 8, 3), (DstUnused, 11, 2), (Clamp, 13, 1)];
const SDWA_OMOD: Fields = &[(Omod, 14, 2)];
const SDWA_MASK: Fields = &[(Sdst, 8, 8)];
const DPP16: Fields =
    &[(Src0, 0, 8), (DppControl, 8, 9), (BoundCtrl, 19, 1), (BankMask, 24, 4), (RowMask, 28, 4)];
const DPP16_MODIFIERS: Fields = &[(Neg, 20, 1), (Abs, 21, 1), (Neg, 22, 1), (Abs, 23, 1)];
const DPP16_FETCH: Fields = &[(FetchInactive, 18, 1)];
const DPP8: Fields = &[(Src0, 0, 8), (DppControl, 8, 24)];

const DPP8_ACTIVE: Variant = Variant::Dpp8 { fetch_inactive: false };
const DPP8_ANY: Variant = Variant::Dpp8 { fetch_inactive: true };

/// The ALU encodings of one dword, which never changed.
const SHORT: &[Layout] = &[VOP2, VOP1, VOPC, SOP2, SOPK, SOP1, SOPC, SOPP];

const fn vop3(prefix: u32) -> Layout {
    Layout::new(Vop3, 8, prefix, 6).with(LONG).with(VOP3)
}

const GFX8_DPP: &[Layout] = &[
    VOP2.extended(Variant::Dpp16, &[DPP16, DPP16_MODIFIERS]),
    VOP1.extended(Variant::Dpp16, &[DPP16, DPP16_MODIFIERS]),
];
const GFX8_SDWA: &[Layout] = &[
    VOP2.extended(Variant::Sdwa, &[SDWA, SDWA_RESULT]),
    VOP1.extended(Variant::Sdwa, &[SDWA, SDWA_RESULT]),
    VOPC.extended(Variant::Sdwa, &[SDWA, &[(Clamp, 13, 1)]]),
];
const GFX9_SDWA: &[Layout] = &[
    VOP2.extended(Variant::Sdwa, &[SDWA, SDWA_SCALARS, SDWA_RESULT, SDWA_OMOD]),
    VOP1.extended(Variant::Sdwa, &[SDWA, SDWA_SCALARS, SDWA_RESULT, SDWA_OMOD]),
    VOPC.extended(Variant::Sdwa, &[SDWA, SDWA_SCALARS, SDWA_MASK]),
];

/// The DPP forms of an encoding from gfx10 on. A long one keeps its own `modifiers`.
const fn dpp(layout: Layout, modifiers: Fields) -> [Layout; 3] {
    [
        layout.extended(Variant::Dpp16, &[DPP16, DPP16_FETCH, modifiers]),
        layout.extended(DPP8_ACTIVE, &[DPP8]),
        layout.extended(DPP8_ANY, &[DPP8]),
    ]
}

const GFX6_VOP3: &[Layout] = &[vop3(0b11_0100).with(&[(Clamp, 11, 1), (Op, 17, 9)])];

pub(crate) const GFX6: Layouts = Layouts {
    all: &[SHORT, GFX6_VOP3, memory::GFX6],
    dual_y: None,
    vop3_offsets: [(Vopc, 0), (Vop2, 0x100), (Vop1, 0x180)],
    m0_code: 124,
    null_code: None,
    ttmp_code: 112,
    zero_flags: true,
    named_sgprs: &[],
    smem_offset: SmemOffset::Dwords,
    signed_flat_offset: false,
    scratch_st_code: false,
    policy: Policy::Glc,
    nsa_dwords: true,
    partial_nsa: false,
    image_dim: false,
    dpp_crosses_rows: true,
    row_share: None,
    names_all_halves: false,
    zero_sets_bound_ctrl: true,
    blgp_negates: false,
    features: crate::GFX600.features,
};

pub(crate) const GFX7: Layouts = Layouts {
    all: &[SHORT, GFX6_VOP3, memory::GFX6, &[memory::GFX7_FLAT]],
    named_sgprs: &[(sgpr::GFX7_FLAT_SCRATCH, "flat_scratch")],
    smem_offset: SmemOffset::DwordsOrLiteral,
    features: crate::GFX700.features,
    ..GFX6
};

pub(crate) const GFX8: Layouts = Layouts {
    all: &[SHORT, &[vop3(0b11_0100).with(GFX8_VOP3)], memory::GFX8, GFX8_SDWA, GFX8_DPP],
    vop3_offsets: [(Vopc, 0), (Vop2, 0x100), (Vop1, 0x140)],
    named_sgprs: &[(sgpr::FLAT_SCRATCH, "flat_scratch"), (sgpr::XNACK_MASK, "xnack_mask")],
    smem_offset: SmemOffset::Unsigned,
    features: crate::GFX803.features,
    ..GFX6
};

const GFX9_VOP3: Layout = vop3(0b11_0100).with(GFX8_VOP3).with(OP_SEL);
const GFX9_VOP3P: Layout =
    Layout::new(Vop3p, 8, 0b1_1010_0111, 9).with(LONG).with(VOP3P).with(MFMA);
const CDNA_VOP3: Layout =
    GFX9_VOP3.with(&[(TruthTable, 61, 3), (TruthTable, 8, 3), (TruthTable, 59, 2)]);
const GFX90A_LONG: &[Layout] = &[CDNA_VOP3, GFX9_VOP3P.with(&[(Acc, 15, 1)])];
/// `v_mfma_ld_scale_b32` and a product, the lowest bit of whose `abid` says that it is scaled.
const SCALED_MFMA: &[Layout] = &[Layout::new(Vop3p, 8, 0b1_1010_0111, 9)
    .fixed(16, 7, 0x2c)
    .with(&[(Scale0, 32, 9), (ScaleBytes0, 11, 1), (ScaleBytes0, 59, 1)])
    .with(&[(Scale1, 41, 9), (ScaleBytes1, 12, 1), (ScaleBytes1, 60, 1)])
    .before_mfma(&[
        LONG,
        &[(Op, 16, 7), (Op, 11, 1), (Cbsz, 8, 3), (Acc, 15, 1), (AccSources, 59, 2), (Blgp, 61, 3)],
    ])];

pub(crate) const GFX9: Layouts = Layouts {
    all: &[SHORT, &[GFX9_VOP3, GFX9_VOP3P], memory::GFX9, GFX9_SDWA, GFX8_DPP],
    ttmp_code: 108,
    smem_offset: SmemOffset::Signed,
    features: crate::GFX900.features,
    ..GFX8
};

pub(crate) const GFX90A: Layouts = Layouts {
    all: &[SHORT, GFX90A_LONG, memory::CDNA, memory::GFX90A, GFX9_SDWA, GFX8_DPP],
    row_share: Some("row_newbcast"),
    features: crate::GFX90A.features,
    ..GFX9
};

pub(crate) const GFX942: Layouts = Layouts {
    all: &[SHORT, GFX90A_LONG, SCALED_MFMA, memory::CDNA, memory::GFX942, GFX9_SDWA, GFX8_DPP],
    policy: Policy::Sc0,
    blgp_negates: true,
    features: crate::GFX942.features,
    ..GFX90A
};

const GFX10_VOP3: Layout = vop3(0b11_0101).with(GFX8_VOP3).with(OP_SEL);
const GFX10_VOP3P: Layout = Layout::new(Vop3p, 8, 0b1100_1100, 8).with(LONG).with(VOP3P);
const GFX10_DPP: &[Layout] =
    [dpp(VOP2, DPP16_MODIFIERS), dpp(VOP1, DPP16_MODIFIERS)].as_flattened();

pub(crate) const GFX10: Layouts = Layouts {
    all: &[SHORT, &[GFX10_VOP3, GFX10_VOP3P], memory::GFX10, GFX9_SDWA, GFX10_DPP],
    vop3_offsets: GFX6.vop3_offsets,
    null_code: Some(125),
    named_sgprs: &[],
    scratch_st_code: true,
    image_dim: true,
    dpp_crosses_rows: false,
    row_share: Some("row_share"),
    features: crate::GFX1030.features,
    ..GFX9
};

const VOPD: Layout = Layout::new(Vopd, 8, 0b11_0010, 6);
const GFX11_LONG: &[Layout] = &[
    GFX10_VOP3,
    GFX10_VOP3P,
    VOPD.with(&[(Src0, 0, 9), (Src1, 9, 8), (Op, 22, 4), (Vdst, 56, 8)]),
];
const GFX11_DPP: &[Layout] =
    [dpp(VOPC, DPP16_MODIFIERS), dpp(GFX10_VOP3, &[]), dpp(GFX10_VOP3P, &[])].as_flattened();

pub(crate) const GFX11: Layouts = Layouts {
    all: &[SHORT, GFX11_LONG, memory::GFX11, GFX10_DPP, GFX11_DPP],
    dual_y: Some(&VOPD.with(&[(Op, 17, 5), (Src0, 32, 9), (Src1, 41, 8), (Vdst, 49, 7)])),
    m0_code: 125,
    null_code: Some(124),
    scratch_st_code: false,
    names_all_halves: true,
    zero_sets_bound_ctrl: false,
    zero_flags: false,
    features: crate::GFX1100.features,
    partial_nsa: true,
    ..GFX10
};

pub(crate) const GFX12: Layouts = Layouts {
    all: &[SHORT, GFX11_LONG, memory::GFX12, GFX10_DPP, GFX11_DPP],
    signed_flat_offset: true,
    policy: Policy::Scoped,
    nsa_dwords: false,
    names_all_halves: false,
    features: crate::GFX1200.features,
    ..GFX11
};
