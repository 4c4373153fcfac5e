//! A row of facts for each generation: its addresses, cache policies, quirks and kernel descriptor.

use gisel_amdgpu_isa::cache_policy::{DLC, GLC, SCOPE, SLC};
use gisel_amdgpu_isa::{Features, Processor};
use std::ops::Range;

/// Offsets are the immediates, in bytes, that an instruction can add to its address.
pub struct IsaFacts {
    pub flat_offsets: Range<i64>,
    pub global_offsets: Range<i64>,
    pub scratch_offsets: Range<i64>,
    pub buffer_offsets: Range<i64>,
    /// A negative one is allowed only where an SGPR offset makes up for it, so none is used.
    pub scalar_offsets: Range<i64>,
    /// The bytes that one step of a scalar load's immediate stands for.
    pub scalar_offset_unit: i64,
    /// Whether a local access works if its register is negative before the offset is added.
    pub local_base_wraps: bool,
    /// Likewise for a private access through a buffer instruction.
    pub buffer_base_wraps: bool,
    /// Likewise for a scratch instruction.
    pub scratch_base_wraps: bool,
    /// The bits that the `cpol` operand of a buffer or image instruction has.
    pub cache_bits: i64,
    /// Likewise for a scalar load.
    pub scalar_cache_bits: i64,
    /// Which bit of an intrinsic's cache policy says that the buffer is swizzled.
    pub swizzle_bit: u32,
    /// `v_max` flushes subnormals as other arithmetic does.
    pub max_flushes: bool,
    /// `v_frexp_*` mishandle infinities, and the flag from `v_div_scale_f64` is unusable.
    pub has_first_float_bugs: bool,
    /// An atomic `f32` addition in global memory flushes subnormals in every mode.
    pub atomic_fadd_flushes: bool,
    /// Atomic operations work on fine-grained memory, short of system scope.
    pub has_fine_grained_atomics: bool,
    /// `s_getreg_b32` can read both words of a 64-bit cycle counter.
    pub has_wide_cycle_counter: bool,
    /// Hull and geometry shaders are merged with the stage before them, and start with system SGPRs.
    pub merges_shaders: bool,
    /// The kernel descriptor counts a wave's SGPRs, and FLAT_SCRATCH comes out of them.
    pub counts_sgprs: bool,
    /// The most that it can count, with the special ones.
    pub most_sgprs: u32,
    /// Occupancy rounds that count up to a multiple of this. LLVM does not round from gfx8 on.
    pub sgpr_step: u32,
    /// The descriptor has the wave size, WGP mode, ordered memory and forward progress.
    pub has_wgp_fields: bool,
    /// The largest INST_PREF_SIZE, if the descriptor has one.
    pub max_prefetch_lines: Option<usize>,
    /// LLVM can name the halves of a VGPR.
    pub has_true16: bool,
    /// `ds_bpermute_b32` stays within so many lanes.
    pub permuted_lanes: u32,
    /// The hardware repeats a global wave sync that was interrupted.
    pub replays_wave_sync: bool,
    /// An image store of 16-bit components takes a register for each, even if they are packed.
    pub pads_half_stores: bool,
    /// An export can have two 16-bit components in each source.
    pub compresses_exports: bool,
    /// The immediate that makes `s_wait_event` wait until the wave may export.
    pub export_ready_event: i64,
    /// `ds_ordered_count` is told how many words it counts; and the stage of its shader.
    pub orders_several_words: bool,
    pub orders_by_stage: bool,
}

pub const LOCAL_OFFSETS: Range<i64> = unsigned(16);
/// What a scalar load can add from an SGPR or a literal.
pub const FAR_SCALAR_OFFSETS: Range<i64> = unsigned(32);
/// The two offsets of a paired local access, which count elements.
pub const LOCAL_PAIR_OFFSETS: Range<i64> = unsigned(8);

const fn unsigned(bits: u32) -> Range<i64> {
    0..1 << bits
}

const fn signed(bits: u32) -> Range<i64> {
    -(1 << (bits - 1))..1 << (bits - 1)
}

const GFX6: IsaFacts = IsaFacts {
    flat_offsets: unsigned(0),
    global_offsets: unsigned(0),
    scratch_offsets: unsigned(0),
    buffer_offsets: unsigned(12),
    scalar_offsets: unsigned(10),
    scalar_offset_unit: 4,
    local_base_wraps: false,
    buffer_base_wraps: false,
    scratch_base_wraps: false,
    cache_bits: GLC | SLC,
    scalar_cache_bits: 0,
    swizzle_bit: 3,
    max_flushes: false,
    has_first_float_bugs: true,
    atomic_fadd_flushes: true,
    has_fine_grained_atomics: false,
    has_wide_cycle_counter: false,
    merges_shaders: false,
    counts_sgprs: true,
    most_sgprs: 104,
    sgpr_step: 8,
    has_wgp_fields: false,
    max_prefetch_lines: None,
    has_true16: false,
    permuted_lanes: 64,
    replays_wave_sync: false,
    pads_half_stores: false,
    compresses_exports: true,
    export_ready_event: 0,
    orders_several_words: false,
    orders_by_stage: true,
};
const GFX7: IsaFacts = IsaFacts { local_base_wraps: true, has_first_float_bugs: false, ..GFX6 };
const GFX8: IsaFacts = IsaFacts {
    scalar_offsets: unsigned(20),
    scalar_offset_unit: 1,
    scalar_cache_bits: GLC,
    most_sgprs: 112,
    sgpr_step: 1,
    pads_half_stores: true,
    ..GFX7
};
const GFX9: IsaFacts = IsaFacts {
    flat_offsets: unsigned(12),
    global_offsets: signed(13),
    scratch_offsets: unsigned(12),
    buffer_base_wraps: true,
    max_flushes: true,
    merges_shaders: true,
    replays_wave_sync: true,
    pads_half_stores: false,
    ..GFX8
};
const GFX10: IsaFacts = IsaFacts {
    permuted_lanes: 32,
    flat_offsets: unsigned(11),
    global_offsets: signed(12),
    scratch_offsets: unsigned(11),
    cache_bits: GLC | SLC | DLC,
    scalar_cache_bits: GLC | DLC,
    counts_sgprs: false,
    has_wgp_fields: true,
    orders_several_words: true,
    ..GFX9
};
const GFX11: IsaFacts = IsaFacts {
    flat_offsets: unsigned(12),
    global_offsets: signed(13),
    scratch_offsets: unsigned(12),
    atomic_fadd_flushes: false,
    max_prefetch_lines: Some(63),
    has_true16: true,
    compresses_exports: false,
    orders_by_stage: false,
    ..GFX10
};
const GFX12: IsaFacts = IsaFacts {
    flat_offsets: signed(24),
    global_offsets: signed(24),
    scratch_offsets: unsigned(23),
    buffer_offsets: unsigned(23),
    scalar_offsets: unsigned(23),
    scratch_base_wraps: true,
    cache_bits: GLC | SLC | DLC | SCOPE,
    scalar_cache_bits: GLC | SLC | DLC | SCOPE,
    swizzle_bit: 6,
    has_fine_grained_atomics: true,
    has_wide_cycle_counter: true,
    max_prefetch_lines: Some(255),
    permuted_lanes: 64,
    export_ready_event: 2,
    ..GFX11
};

impl IsaFacts {
    #[inline]
    pub fn of(processor: &Processor) -> &'static IsaFacts {
        static ALL: [IsaFacts; 7] = [GFX6, GFX7, GFX8, GFX9, GFX10, GFX11, GFX12];
        static GFX10_1: IsaFacts = IsaFacts { flat_offsets: unsigned(0), ..GFX10 };
        match processor.has(Features::FLAT_OFFSET_BUG) {
            true => &GFX10_1,
            false => &ALL[processor.generation as usize],
        }
    }
}
