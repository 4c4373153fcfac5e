//! Generations, wave sizes and the table of processors.

use bitflags::bitflags;

/// A family of processors that share their encodings.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Generation {
    Gfx6,
    Gfx7,
    Gfx8,
    Gfx9,
    Gfx10,
    Gfx11,
    Gfx12,
}

/// The number of lanes in a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WaveSize {
    Wave32,
    Wave64,
}

impl WaveSize {
    pub const fn lanes(self) -> u32 {
        self.mask_dwords() as u32 * 32
    }

    /// The number of SGPRs that hold a lane mask.
    pub const fn mask_dwords(self) -> u8 {
        match self {
            Self::Wave32 => 1,
            Self::Wave64 => 2,
        }
    }
}

bitflags! {
    /// What a processor has beyond what its generation implies.
    #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
    pub struct Features: u64 {
        /// Waves may have 32 lanes.
        const WAVE32 = 1 << 0;
        /// `v_mad_mix_*`, whose numbers other gfx9 processors give to `v_fma_mix_*`.
        const MAD_MIX = 1 << 1;
        /// `v_fma_f32` runs at the full rate.
        const FAST_FMA_F32 = 1 << 2;
        /// The hardware sets up the scratch base of each wave.
        const ARCHITECTED_FLAT_SCRATCH = 1 << 3;
        /// The three work-item ids arrive in v0, ten bits each.
        const PACKED_WORKITEM_IDS = 1 << 4;
        /// A wave32 kernel must have at least 16 SGPRs initialised.
        const USER_SGPR_INIT16_BUG = 1 << 5;
        /// Memory instructions may be replayed after a page fault.
        const XNACK = 1 << 6;
        /// The result of `v_mad_u64_u32` must not overlap its sources.
        const MAD_INTRA_FORWARDING_BUG = 1 << 7;
        /// A scratch access may have both address registers, or neither.
        const SCRATCH_SVS_AND_ST = 1 << 8;
        /// Dot products of four bytes, signed and unsigned.
        const DOT4 = 1 << 9;
    }
}

/// A row of [`PROCESSORS`].
#[derive(Debug, PartialEq, Eq)]
pub struct Processor {
    pub name: &'static str,
    pub generation: Generation,
    /// The `EF_AMDGPU_MACH` field of a code object's ELF flags.
    pub elf_mach: u8,
    pub default_wave: WaveSize,
    pub features: Features,
}

pub const GFX900: &Processor = &Processor {
    name: "gfx900",
    generation: Generation::Gfx9,
    elf_mach: 0x2c,
    default_wave: WaveSize::Wave64,
    features: Features::MAD_MIX.union(Features::FAST_FMA_F32).union(Features::XNACK),
};

pub const GFX1100: &Processor = &Processor {
    name: "gfx1100",
    generation: Generation::Gfx11,
    elf_mach: 0x41,
    default_wave: WaveSize::Wave32,
    features: Features::WAVE32
        .union(Features::FAST_FMA_F32)
        .union(Features::ARCHITECTED_FLAT_SCRATCH)
        .union(Features::PACKED_WORKITEM_IDS)
        .union(Features::USER_SGPR_INIT16_BUG)
        .union(Features::MAD_INTRA_FORWARDING_BUG)
        .union(Features::SCRATCH_SVS_AND_ST)
        .union(Features::DOT4),
};

/// Every processor that the instruction table covers.
pub const PROCESSORS: &[&Processor] = &[GFX900, GFX1100];

impl Processor {
    pub fn from_name(name: &str) -> Option<&'static Self> {
        PROCESSORS.iter().copied().find(|processor| processor.name == name)
    }

    pub fn from_elf_mach(mach: u8) -> Option<&'static Self> {
        PROCESSORS.iter().copied().find(|processor| processor.elf_mach == mach)
    }

    pub const fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }
}
