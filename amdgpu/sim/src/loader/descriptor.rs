//! The 64-byte kernel descriptor.

use crate::float::Mode;
use crate::registers::Allocation;
use gisel_amdgpu_isa::{Features, Generation, Processor, WaveSize};
use std::ops::Range;

/// What a kernel can ask for in its first SGPRs, in the order in which they are filled.
#[derive(Clone, Copy)]
pub enum UserSgpr {
    PrivateSegmentBuffer,
    DispatchPointer,
    QueuePointer,
    KernargPointer,
    DispatchId,
    FlatScratchInit,
    PrivateSegmentSize,
}

impl UserSgpr {
    const ALL: [Self; 7] = [
        Self::PrivateSegmentBuffer,
        Self::DispatchPointer,
        Self::QueuePointer,
        Self::KernargPointer,
        Self::DispatchId,
        Self::FlatScratchInit,
        Self::PrivateSegmentSize,
    ];

    pub fn dwords(self) -> u32 {
        match self {
            Self::PrivateSegmentBuffer => 4,
            Self::PrivateSegmentSize => 1,
            _ => 2,
        }
    }
}

pub struct Descriptor {
    pub address: u64,
    pub entry: u64,
    pub lds_size: u32,
    pub private_size: u32,
    pub dynamic_stack: bool,
    pub scratch_enabled: bool,
    pub allocation: Allocation,
    /// How many waves with these registers fit on a SIMD.
    pub waves_per_simd: u32,
    /// How many SIMDs must hold a whole work-group, or `None` if it may be split.
    pub simds: Option<u32>,
    pub mode: Mode,
    pub user_sgprs: Vec<UserSgpr>,
    /// The dwords of the arguments that follow those in SGPRs.
    pub preloaded: Range<u32>,
    /// Where the system SGPRs begin, which may be past those in `user_sgprs`.
    pub user_sgpr_count: u32,
    pub group_ids: [bool; 3],
    pub group_info: bool,
    /// How many of the three work-item ids the kernel gets.
    pub item_ids: usize,
}

impl Descriptor {
    /// Fails if it meets an erratum of the wave's set-up.
    pub fn check_errata(&self, processor: &Processor) -> Result<(), &'static str> {
        let system = self.group_ids.into_iter().chain([self.group_info]).map(u32::from);
        if (processor.covers("gfx1100") || processor.covers("gfx1102"))
            && self.allocation.wave == WaveSize::Wave32
            && self.user_sgpr_count + system.sum::<u32>() < 16
        {
            return Err("in wave32, at least 16 SGPRs must be initialised (user-sgpr-init16)");
        }
        Ok(())
    }

    pub fn read(image: &[u8], address: u64, processor: &Processor) -> Result<Self, &'static str> {
        let bytes = image.get(address as usize..).and_then(<[u8]>::first_chunk::<64>);
        let (dwords, _) = bytes.ok_or("is outside the segments")?.as_chunks::<4>();
        let dword = |offset: usize| u32::from_le_bytes(dwords[offset / 4]);
        let field = |offset, low: u32, width: u32| dword(offset) >> low & ((1 << width) - 1);
        let flag = |offset, bit| field(offset, bit, 1) != 0;
        const RSRC3: usize = 44;
        const RSRC1: usize = 48;
        const RSRC2: usize = 52;
        const PROPERTIES: usize = 56;

        let entry = address.wrapping_add(u64::from(dword(16)) | u64::from(dword(20)) << 32);
        if !address.is_multiple_of(64) || !entry.is_multiple_of(256) {
            return Err("must be aligned to 64 bytes, and its entry point to 256");
        }
        let (preload_count, first_preloaded) = (field(PROPERTIES, 16, 7), field(PROPERTIES, 23, 9));
        if preload_count != 0 && !processor.has(Features::KERNARG_PRELOAD) {
            return Err("preloads arguments, which the processor cannot do");
        }
        let rdna = processor.generation >= Generation::Gfx10;
        let wave32 = flag(PROPERTIES, 10);
        if wave32 && !rdna {
            return Err("asks for wave32, which the processor lacks");
        }
        let enabled = UserSgpr::ALL.into_iter().filter(|&sgpr| flag(PROPERTIES, sgpr as u32));
        let user_sgprs: Vec<_> = enabled.collect();
        let user_sgpr_count = field(RSRC2, 1, 5);
        if user_sgprs.iter().map(|sgpr| sgpr.dwords()).sum::<u32>() + preload_count
            > user_sgpr_count
        {
            return Err("enables more user SGPRs than it counts");
        }
        let needs_setup = |sgpr: &UserSgpr| {
            matches!(sgpr, UserSgpr::PrivateSegmentBuffer | UserSgpr::FlatScratchInit)
        };
        if processor.has(Features::ARCHITECTED_FLAT_SCRATCH) && user_sgprs.iter().any(needs_setup) {
            return Err("asks for SGPRs to set up scratch, which the processor does itself");
        }
        let wave = if wave32 { WaveSize::Wave32 } else { WaveSize::Wave64 };
        let total = (field(RSRC1, 0, 6) + 1) * processor.vgpr_encoding_granule(wave);
        let (vgprs, agprs) = if processor.has(Features::UNIFIED_VGPRS) {
            let first_agpr = (field(RSRC3, 0, 6) + 1) * 4;
            (first_agpr, total.checked_sub(first_agpr).ok_or("puts AGPRs beyond its registers")?)
        } else {
            (total, if processor.has(Features::AGPRS) { total } else { 0 })
        };
        let sgprs = (!rdna).then(|| (field(RSRC1, 6, 4) + 1) * 8);
        if processor.has(Features::SGPR_INIT_BUG) && sgprs != Some(processor.resources.sgprs) {
            return Err("must ask for 96 SGPRs on this processor");
        }
        if processor.generation < Generation::Gfx8 && sgprs > Some(104) {
            return Err("asks for more than 104 SGPRs, which a wave cannot have on this processor");
        }
        let is_in_wgp = rdna && flag(RSRC1, 29);
        let allocation =
            Allocation { wave, vgprs: vgprs.min(256), agprs: agprs.min(256), sgprs, is_in_wgp };
        let mut mode = field(RSRC1, 12, 8);
        if processor.has(Features::IEEE_MODE) {
            mode |= (field(RSRC1, 21, 1) * Mode::DX10_CLAMP) | (field(RSRC1, 23, 1) * Mode::IEEE);
        }
        let is_split = processor.has(Features::UNIFIED_VGPRS) && flag(RSRC3, 16);
        Ok(Descriptor {
            address,
            waves_per_simd: processor.waves_with_vgprs(wave, total),
            simds: (!is_split).then_some(if rdna && !is_in_wgp { 2 } else { 4 }),
            // Firmware that preloads skips the code that would load the same arguments.
            entry: entry.wrapping_add(if preload_count == 0 { 0 } else { 256 }),
            preloaded: first_preloaded..first_preloaded + preload_count,
            lds_size: dword(0),
            private_size: dword(4),
            dynamic_stack: flag(PROPERTIES, 11),
            scratch_enabled: flag(RSRC2, 0),
            allocation,
            mode: Mode(mode),
            user_sgprs,
            user_sgpr_count,
            group_ids: [7, 8, 9].map(|bit| flag(RSRC2, bit)),
            group_info: flag(RSRC2, 10),
            item_ids: field(RSRC2, 11, 2).min(2) as usize + 1,
        })
    }
}
