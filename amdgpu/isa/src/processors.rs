//! The table of processors.

use crate::{
    Caches, Family, Features, Generation, MatrixCore, Prefetch, Processor, Resources, WaveSize,
};

/// The features of some sets, with more added and then some taken away.
macro_rules! features {
    ($($set:ident),* ; $($added:ident)* $(- $($removed:ident)+)?) => {
        Features::empty()$(.union($set))*$(.union(Features::$added))*
            $($(.difference(Features::$removed))+)?
    };
}

const NONE: Features = Features::empty();
const FAST_FMA: Features = Features::FAST_FMA_F32;
const UNPACKED: Features = Features::UNPACKED_D16;
const FEW_BANKS: Features = Features::LDS_16_BANKS;

const GFX6: Features = features!(; IEEE_MODE MAD_F32 TRIG_REDUCED_RANGE MOVREL ADDR64 LDS_NEEDS_M0
    GDS IMAGES NEGATIVE_LDS_BASE_BUG DATA_DEP_HAZARDS PARTIAL_VCC_BUG SMEM_VCCZ_BUG
    SMEM_SGPR_HAZARD LATE_STORE_DATA_HAZARD);
const GFX7: Features = features!(GFX6; FLAT UNALIGNED_BUFFER
    - NEGATIVE_LDS_BASE_BUG SMEM_SGPR_HAZARD LATE_STORE_DATA_HAZARD);
const GFX8: Features = features!(GFX7; INSTS_16BIT INT_CLAMP INV_TWO_PI SDWA DPP SMEM_BYTE_OFFSET
    - ADDR64 SMEM_VCCZ_BUG);
const GFX9: Features = features!(GFX8; APERTURE_REGISTERS XNACK PACKED_16BIT ADD_NO_CARRY
    SDWA_SCALAR FAST_FMA_F32 FLAT_SEGMENTS UNALIGNED_LDS UNALIGNED_SCRATCH
    DOORBELL_ID FLAT_SCRATCH_IS_POINTER PACKED_D16 A16
    NEGATIVE_SCRATCH_OFFSET_BUG - TRIG_REDUCED_RANGE MOVREL LDS_NEEDS_M0);
const VEGA20: Features = features!(; FMA_MIX FMAC_F32 DOT4 SRAMECC);
const CDNA1: Features = features!(VEGA20; AGPRS DOT_ACCUMULATE ATOMIC_FADD);
const CDNA2: Features = features!(GFX9, CDNA1; ALIGNED_VGPRS UNIFIED_VGPRS PACKED_F32
    PACKED_WORKITEM_IDS KERNARG_PRELOAD BACK_OFF_BARRIER DOT_HAZARD SHIFT64_HIGH_REG_BUG - GDS);
const CDNA3: Features = features!(CDNA2; ARCHITECTED_FLAT_SCRATCH SCRATCH_ST SCRATCH_SVS_AND_ST
    FP8 VALU_FORWARDING_HAZARDS DOT_OP_SEL_HAZARD - MAD_F32 IMAGES);
const GFX10: Features = features!(GFX9, VEGA20; WAVE32 G16 VOP3_LITERAL DPP8 DOT_ACCUMULATE MOVREL
    SCRATCH_ST STORE_COUNTER BACK_OFF_BARRIER SHADER_CYCLES MODE_HAZARDS VCMPX_PERMLANE_HAZARD
    RDNA2_INSTS RAYS
    - XNACK SRAMECC MAD_F32 NEGATIVE_SCRATCH_OFFSET_BUG DATA_DEP_HAZARDS PARTIAL_VCC_BUG);
const DOTS: Features = features!(; DOT4 DOT_ACCUMULATE);
const RDNA1: Features = features!(GFX10; XNACK MAD_F32 RDNA1_INSTS WAR_HAZARDS NSA_HAZARDS
    BRANCH_OFFSET_BUG INST_PREFETCH_BUG FLAT_OFFSET_BUG LDS_MISALIGNED_BUG
    UNALIGNED_SCRATCH_OFFSET_BUG - RDNA2_INSTS RAYS DOT4 DOT_ACCUMULATE SCRATCH_ST SHADER_CYCLES);
const GFX11: Features = features!(GFX10; ARCHITECTED_FLAT_SCRATCH PACKED_WORKITEM_IDS VOPD WMMA
    SCRATCH_SVS_AND_ST ATOMIC_FADD TRUE16 DEALLOC_VGPRS PARTIAL_FORWARDING_HAZARD MASK_WRITE_HAZARD
    VOPD_INTERLOCK_HAZARD DOT_OP_SEL_HAZARD DEALLOC_VGPRS_HAZARD - SDWA SDWA_SCALAR MODE_HAZARDS);
const GFX12: Features = features!(GFX11; ARCHITECTED_SGPRS SCALAR_FLOAT RESTRICTED_SOFFSET
    SPLIT_WAITS VOPD_MOV_SRC2 UNORDERED_LOAD_WRITES SGPR_READ_HAZARD VOPD_OVERWRITE_HAZARD
    SYSTEM_STORE_HAZARD GETPC_ZERO_EXTENSION_BUG - IEEE_MODE DOT_ACCUMULATE GDS
    PARTIAL_FORWARDING_HAZARD MASK_WRITE_HAZARD VOPD_INTERLOCK_HAZARD);
const GFX110X: Features = features!(; MAD_INTRA_FORWARDING_BUG TRAP_NOP_BUG TRANS_USE_HAZARD);
const GFX110X_INIT16: Features = features!(GFX110X; USER_SGPR_INIT16_BUG);

const GCN1_SIZES: Resources = Resources {
    waves_per_simd: 10,
    sgprs: 104,
    sgpr_file: Some((512, 8)),
    vgpr_file: 256,
    vgpr_granule: 4,
    lds_bytes: 32 << 10,
    lds_granule: 256,
    image_addresses: 1,
    special_sgprs: 4,
    simds_per_cu: 4,
    longest_clause: 0,
    prefetch: Prefetch { line_bytes: 4, lines: 0 },
    wave_scratch_bytes: ((1 << 13) - 1) * 1024,
    flat_scratch_sgpr: None,
};
const GCN2_SIZES: Resources =
    Resources { lds_bytes: 64 << 10, lds_granule: 512, flat_scratch_sgpr: Some(104), ..GCN1_SIZES };
const GCN3_SIZES: Resources = Resources {
    sgprs: 102,
    sgpr_file: Some((800, 16)),
    special_sgprs: 6,
    flat_scratch_sgpr: Some(102),
    ..GCN2_SIZES
};
const CDNA2_SIZES: Resources = Resources {
    waves_per_simd: 8,
    vgpr_file: 512,
    vgpr_granule: 8,
    prefetch: Prefetch { line_bytes: 64, lines: 16 },
    ..GCN3_SIZES
};
const RDNA2_SIZES: Resources = Resources {
    waves_per_simd: 16,
    sgprs: 106,
    sgpr_file: None,
    lds_granule: 1024,
    image_addresses: 13,
    flat_scratch_sgpr: None,
    simds_per_cu: 2,
    longest_clause: 63,
    prefetch: Prefetch { line_bytes: 64, lines: 3 },
    ..CDNA2_SIZES
};
const RDNA1_SIZES: Resources = Resources {
    waves_per_simd: 20,
    vgpr_granule: 4,
    lds_granule: 512,
    image_addresses: 5,
    ..RDNA2_SIZES
};
const RDNA3_SIZES: Resources = Resources {
    image_addresses: 5,
    wave_scratch_bytes: ((1 << 15) - 1) * 256,
    longest_clause: 32,
    prefetch: Prefetch { line_bytes: 128, lines: 3 },
    ..RDNA2_SIZES
};
const RDNA4_SIZES: Resources =
    Resources { wave_scratch_bytes: ((1 << 18) - 1) * 256, ..RDNA3_SIZES };

/// A processor with what its family has, and `extra`.
const fn row(name: &'static str, family: Family, elf_mach: u8, extra: Features) -> Processor {
    let (generation, features, resources, caches) = match family {
        Family::Gfx6 => (Generation::Gfx6, GFX6, GCN1_SIZES, None),
        Family::Gfx7 => (Generation::Gfx7, GFX7, GCN2_SIZES, Some(Caches::Gcn2)),
        Family::Gfx8 => (Generation::Gfx8, GFX8, GCN3_SIZES, Some(Caches::Gcn)),
        Family::Gfx9 => (Generation::Gfx9, GFX9, GCN3_SIZES, Some(Caches::Gcn)),
        Family::Gfx90a => (Generation::Gfx9, CDNA2, CDNA2_SIZES, Some(Caches::Cdna2)),
        Family::Gfx942 => (Generation::Gfx9, CDNA3, CDNA2_SIZES, Some(Caches::Cdna3)),
        Family::Gfx10 => (Generation::Gfx10, GFX10, RDNA2_SIZES, Some(Caches::Rdna2)),
        Family::Gfx11 => (Generation::Gfx11, GFX11, RDNA3_SIZES, Some(Caches::Rdna3)),
        Family::Gfx12 => (Generation::Gfx12, GFX12, RDNA4_SIZES, Some(Caches::Rdna4)),
    };
    let features = features.union(extra);
    let default_wave =
        if features.contains(Features::WAVE32) { WaveSize::Wave32 } else { WaveSize::Wave64 };
    Processor {
        name,
        aliases: &[],
        members: &[],
        family,
        generation,
        elf_mach,
        default_wave,
        features,
        resources,
        caches,
        matrix_core: None,
    }
}

/// One of gfx1010 to gfx1013, which have the encodings of gfx1030.
const fn rdna1(name: &'static str, elf_mach: u8, extra: Features) -> Processor {
    let like = row(name, Family::Gfx10, elf_mach, NONE);
    Processor { features: RDNA1.union(extra), resources: RDNA1_SIZES, ..like }
}

/// What all of `members` have, with the errata of any, and the sizes of the one with least room.
const fn generic(name: &'static str, elf_mach: u8, members: &'static [&Processor]) -> Processor {
    let (mut all, mut any, mut resources) = (Features::all(), NONE, members[0].resources);
    let mut index = 0;
    while index < members.len() {
        let Processor { features, resources: own, .. } = *members[index];
        (all, any) = (all.intersection(features), any.union(features));
        if own.vgpr_file < resources.vgpr_file || own.lds_bytes < resources.lds_bytes {
            resources = own;
        }
        index += 1;
    }
    // Instructions that mean different things on two members are of no use.
    if any.difference(all).contains(Features::FNUZ_FP8) {
        all = all.difference(Features::FP8);
    }
    let features = all.union(any.intersection(Features::ERRATA));
    Processor { name, aliases: &[], members, elf_mach, features, resources, ..*members[0] }
}

impl Processor {
    const fn alias(self, aliases: &'static [&'static str]) -> Self {
        Self { aliases, ..self }
    }

    const fn mfma(self, core: MatrixCore) -> Self {
        Self { matrix_core: Some(core), ..self }
    }

    /// With half as many VGPRs again.
    const fn large(self) -> Self {
        Self { resources: Resources { vgpr_file: 768, vgpr_granule: 12, ..self.resources }, ..self }
    }

    const fn with_sgpr_init_bug(self) -> Self {
        let features = self.features.union(Features::SGPR_INIT_BUG);
        Self { features, resources: Resources { sgprs: 96, ..self.resources }, ..self }
    }
}

pub const GFX600: &Processor = &row("gfx600", Family::Gfx6, 0x20, FAST_FMA).alias(&["tahiti"]);
pub const GFX700: &Processor = &row("gfx700", Family::Gfx7, 0x22, NONE).alias(&["kaveri"]);
pub const GFX803: &Processor =
    &row("gfx803", Family::Gfx8, 0x2a, UNPACKED).alias(&["fiji", "polaris10", "polaris11"]);
pub const GFX900: &Processor = &row("gfx900", Family::Gfx9, 0x2c, Features::MAD_MIX);
pub const GFX90A: &Processor = &row("gfx90a", Family::Gfx90a, 0x3f, NONE).mfma(MatrixCore::Cdna2);
pub const GFX942: &Processor =
    &row("gfx942", Family::Gfx942, 0x4c, features!(; XF32 FNUZ_FP8 CVT_FP8_VOP1_BUG))
        .mfma(MatrixCore::Cdna3);
pub const GFX950: &Processor = &Processor {
    resources: Resources { lds_bytes: 160 << 10, lds_granule: 1280, ..CDNA2_SIZES },
    ..row(
        "gfx950",
        Family::Gfx942,
        0x4f,
        features!(; CDNA4_MATRIX GFX950_INSTS SWAP_HAZARDS PK_F32_OP_SEL_BUG),
    )
    .mfma(MatrixCore::Cdna4)
};
pub const GFX1010: &Processor = &rdna1("gfx1010", 0x33, NONE);
pub const GFX1030: &Processor = &row("gfx1030", Family::Gfx10, 0x36, NONE);
pub const GFX1100: &Processor = &row("gfx1100", Family::Gfx11, 0x41, GFX110X_INIT16).large();
pub const GFX1200: &Processor = &row("gfx1200", Family::Gfx12, 0x48, NONE).large();
const GFX902: &Processor = &row("gfx902", Family::Gfx9, 0x2d, Features::MAD_MIX);
const GFX904: &Processor = &row("gfx904", Family::Gfx9, 0x2e, Features::FMA_MIX);
const GFX906: &Processor = &row("gfx906", Family::Gfx9, 0x2f, VEGA20);
const GFX909: &Processor = &row("gfx909", Family::Gfx9, 0x31, Features::MAD_MIX);
const GFX90C: &Processor = &row("gfx90c", Family::Gfx9, 0x32, Features::MAD_MIX);
const GFX1011: &Processor = &rdna1("gfx1011", 0x34, DOTS);
const GFX1012: &Processor = &rdna1("gfx1012", 0x35, DOTS);
const GFX1013: &Processor = &rdna1("gfx1013", 0x42, Features::RAYS);
const GFX1031: &Processor = &row("gfx1031", Family::Gfx10, 0x37, NONE);
const GFX1032: &Processor = &row("gfx1032", Family::Gfx10, 0x38, NONE);
const GFX1033: &Processor = &row("gfx1033", Family::Gfx10, 0x39, NONE);
const GFX1034: &Processor = &row("gfx1034", Family::Gfx10, 0x3e, NONE);
const GFX1035: &Processor = &row("gfx1035", Family::Gfx10, 0x3d, NONE);
const GFX1036: &Processor = &row("gfx1036", Family::Gfx10, 0x45, NONE);
const GFX1101: &Processor = &row("gfx1101", Family::Gfx11, 0x46, GFX110X).large();
const GFX1102: &Processor = &row("gfx1102", Family::Gfx11, 0x47, GFX110X_INIT16);
const GFX1103: &Processor = &row("gfx1103", Family::Gfx11, 0x44, GFX110X);
const GFX1150: &Processor = &row("gfx1150", Family::Gfx11, 0x43, Features::SCALAR_FLOAT);
const GFX1151: &Processor = &row("gfx1151", Family::Gfx11, 0x4a, Features::SCALAR_FLOAT).large();
const GFX1152: &Processor = &row("gfx1152", Family::Gfx11, 0x55, Features::SCALAR_FLOAT);
const GFX1153: &Processor = &row("gfx1153", Family::Gfx11, 0x58, Features::SCALAR_FLOAT);
const GFX1201: &Processor = &row("gfx1201", Family::Gfx12, 0x4e, NONE).large();

/// One processor of each [`Family`], in its order.
pub const MAIN_PROCESSORS: [&Processor; Family::COUNT] =
    [GFX600, GFX700, GFX803, GFX900, GFX90A, GFX942, GFX1030, GFX1100, GFX1200];

/// Every processor that the instruction table covers.
pub const PROCESSORS: &[&Processor] = &[
    GFX600,
    &row("gfx601", Family::Gfx6, 0x21, NONE).alias(&["pitcairn", "verde"]),
    &row("gfx602", Family::Gfx6, 0x3a, NONE).alias(&["hainan", "oland"]),
    GFX700,
    &row("gfx701", Family::Gfx7, 0x23, FAST_FMA).alias(&["hawaii"]),
    &row("gfx702", Family::Gfx7, 0x24, features!(FAST_FMA, FEW_BANKS;)),
    &row("gfx703", Family::Gfx7, 0x25, FEW_BANKS).alias(&["kabini", "mullins"]),
    &row("gfx704", Family::Gfx7, 0x26, NONE).alias(&["bonaire"]),
    &row("gfx705", Family::Gfx7, 0x3b, FEW_BANKS),
    &row("gfx801", Family::Gfx8, 0x28, features!(FAST_FMA, UNPACKED; XNACK)).alias(&["carrizo"]),
    &row("gfx802", Family::Gfx8, 0x29, UNPACKED).with_sgpr_init_bug().alias(&["iceland", "tonga"]),
    GFX803,
    &row("gfx805", Family::Gfx8, 0x3c, UNPACKED).with_sgpr_init_bug().alias(&["tongapro"]),
    &row("gfx810", Family::Gfx8, 0x2b, features!(FEW_BANKS; XNACK PACKED_D16)).alias(&["stoney"]),
    GFX900,
    GFX902,
    GFX904,
    GFX906,
    &row("gfx908", Family::Gfx9, 0x30, features!(CDNA1; MFMA_CONSTANT_BUG)).mfma(MatrixCore::Cdna1),
    GFX909,
    GFX90A,
    GFX90C,
    GFX942,
    GFX950,
    GFX1010,
    GFX1011,
    GFX1012,
    GFX1013,
    GFX1030,
    GFX1031,
    GFX1032,
    GFX1033,
    GFX1034,
    GFX1035,
    GFX1036,
    GFX1100,
    GFX1101,
    GFX1102,
    GFX1103,
    GFX1150,
    GFX1151,
    GFX1152,
    GFX1153,
    GFX1200,
    GFX1201,
    &generic("gfx9-generic", 0x51, &[GFX900, GFX902, GFX904, GFX906, GFX909, GFX90C]),
    // gfx950's matrix unit needs the longer waits.
    &generic("gfx9-4-generic", 0x5f, &[GFX942, GFX950]).mfma(MatrixCore::Cdna4),
    &generic("gfx10-1-generic", 0x52, &[GFX1010, GFX1011, GFX1012, GFX1013]),
    &generic(
        "gfx10-3-generic",
        0x53,
        &[GFX1030, GFX1031, GFX1032, GFX1033, GFX1034, GFX1035, GFX1036],
    ),
    &generic(
        "gfx11-generic",
        0x54,
        &[GFX1100, GFX1101, GFX1102, GFX1103, GFX1150, GFX1151, GFX1152, GFX1153],
    ),
    &generic("gfx12-generic", 0x59, &[GFX1200, GFX1201]),
];
