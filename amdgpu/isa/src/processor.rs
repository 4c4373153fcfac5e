//! Generations, wave sizes, and what is known of a processor.

use crate::{Features, PROCESSORS};

/// The major version of an instruction set.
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

/// The processors that share their encodings and a column of the instruction table.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Family {
    Gfx6,
    Gfx7,
    Gfx8,
    Gfx9,
    Gfx90a,
    Gfx942,
    Gfx10,
    Gfx11,
    Gfx12,
}

impl Family {
    pub const COUNT: usize = Self::Gfx12 as usize + 1;
}

/// The number of lanes in a wave.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum WaveSize {
    Wave32,
    Wave64,
}

impl WaveSize {
    #[inline]
    pub const fn lanes(self) -> u32 {
        self.mask_dwords() as u32 * 32
    }

    /// The number of SGPRs that hold a lane mask.
    #[inline]
    pub const fn mask_dwords(self) -> u8 {
        match self {
            Self::Wave32 => 1,
            Self::Wave64 => 2,
        }
    }
}

/// A row of [`PROCESSORS`].
#[derive(Debug, PartialEq, Eq)]
pub struct Processor {
    pub name: &'static str,
    /// The older names that LLVM accepts.
    pub aliases: &'static [&'static str],
    /// The processors that run a generic processor's code. A real one has none.
    pub members: &'static [&'static Processor],
    pub family: Family,
    pub generation: Generation,
    /// The `EF_AMDGPU_MACH` field of a code object's ELF flags.
    pub elf_mach: u8,
    pub default_wave: WaveSize,
    pub features: Features,
    pub resources: Resources,
    /// Those of HSA's memory model. `None` for gfx6, which has no HSA, and so no code objects.
    pub caches: Option<Caches>,
    /// `None` without MFMA.
    pub matrix_core: Option<MatrixCore>,
}

/// A hierarchy of caches with its controls: a column of the memory model's tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Caches {
    /// Global memory is reached through descriptors, whose lines are not marked as volatile.
    Gcn2,
    Gcn,
    Cdna2,
    Cdna3,
    Rdna2,
    Rdna3,
    Rdna4,
}

/// A design of the MFMA unit: a column of the tables of its wait states.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MatrixCore {
    Cdna1,
    Cdna2,
    Cdna3,
    Cdna4,
}

impl MatrixCore {
    /// Whether a single product of narrow factors takes half the passes of its size.
    pub const fn has_double_rate(self) -> bool {
        matches!(self, Self::Cdna3 | Self::Cdna4)
    }
}

/// How far the instruction cache reads ahead of the last instruction.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Prefetch {
    pub line_bytes: u8,
    pub lines: u8,
}

/// The sizes that limit a kernel and its occupancy.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Resources {
    pub waves_per_simd: u32,
    /// The numbered SGPRs that a wave can have.
    pub sgprs: u32,
    /// The SGPRs of a SIMD and the unit that waves get them in, where they limit occupancy.
    pub sgpr_file: Option<(u32, u32)>,
    /// The VGPRs of a SIMD, at 64 lanes each.
    pub vgpr_file: u32,
    /// The unit that a wave of 64 lanes gets VGPRs in.
    pub vgpr_granule: u32,
    /// The local memory of a compute unit, which is also the most that a work-group can have.
    pub lds_bytes: u32,
    pub lds_granule: u32,
    /// How many separate address operands an image instruction can have.
    pub image_addresses: u8,
    /// The most private memory that a wave can be given.
    pub wave_scratch_bytes: u32,
    /// The number of FLAT_SCRATCH's first word, where it is among the SGPRs.
    pub flat_scratch_sgpr: Option<u16>,
    /// VCC, FLAT_SCRATCH and XNACK_MASK, where they come out of `sgpr_file`.
    pub special_sgprs: u32,
    pub simds_per_cu: u32,
    /// How many instructions `s_clause` may cover; 0 without it.
    pub longest_clause: u8,
    pub prefetch: Prefetch,
}

impl Processor {
    /// The processor with this name or alias.
    pub fn from_name(name: &str) -> Option<&'static Self> {
        PROCESSORS.iter().copied().find(|it| it.name == name || it.aliases.contains(&name))
    }

    pub fn from_elf_mach(mach: u8) -> Option<&'static Self> {
        PROCESSORS.iter().copied().find(|processor| processor.elf_mach == mach)
    }

    pub const fn is_generic(&self) -> bool {
        !self.members.is_empty()
    }

    /// Whether its code runs on the processor of this name.
    pub fn covers(&self, name: &str) -> bool {
        self.name == name || self.members.iter().any(|member| member.name == name)
    }

    /// Whether a runtime can load its code objects.
    pub const fn has_hsa(&self) -> bool {
        self.caches.is_some()
    }

    #[inline]
    pub const fn has(&self, features: Features) -> bool {
        self.features.contains(features)
    }

    /// The compute units that a work-group may spread over: two in WGP mode, and else one.
    pub const fn cus_per_group(&self, cu_mode: bool) -> u32 {
        if self.has(Features::WAVE32) && !cu_mode { 2 } else { 1 }
    }

    /// How many SGPRs and literals a vector instruction may read. A 64-bit shift may read only one.
    pub const fn constant_bus_limit(&self) -> u32 {
        if self.has(Features::VOP3_LITERAL) { 2 } else { 1 }
    }

    /// Whether two vector instructions can issue as one VOPD pair.
    #[inline]
    pub const fn has_vopd(&self, wave: WaveSize) -> bool {
        self.has(Features::VOPD) && matches!(wave, WaveSize::Wave32)
    }

    /// The halves of a VOPD pair cannot have first, or second, sources that are equal modulo this.
    #[inline]
    pub const fn vopd_banks(&self) -> u8 {
        if self.has(Features::VOPD_INTERLOCK_HAZARD) { 2 } else { 4 }
    }

    /// The unit of the VGPR count in a kernel descriptor.
    pub const fn vgpr_encoding_granule(&self, wave: WaveSize) -> u32 {
        if self.has(Features::UNIFIED_VGPRS) || wave.lanes() == 32 { 8 } else { 4 }
    }

    /// How many waves fit on a SIMD if each has `vgprs` VGPRs, with its AGPRs in a unified file.
    pub fn waves_with_vgprs(&self, wave: WaveSize, vgprs: u32) -> u32 {
        let Resources { vgpr_file, vgpr_granule, waves_per_simd, .. } = self.resources;
        let granules = vgprs.max(1).div_ceil(vgpr_granule * 64 / wave.lanes());
        (vgpr_file / vgpr_granule / granules).min(waves_per_simd)
    }
}
