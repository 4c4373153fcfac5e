//! What operands and addresses may be, on each generation.

use gisel_amdgpu_isa::Generation;
use std::ops::Range;

/// Offsets are the immediates, in bytes, that an instruction can add to its address.
pub struct Limits {
    /// How many SGPRs and literals one vector instruction may read.
    pub constant_bus: usize,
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

const GFX6: Limits = Limits {
    constant_bus: 1,
    flat_offsets: unsigned(0),
    global_offsets: unsigned(0),
    scratch_offsets: unsigned(0),
    buffer_offsets: unsigned(12),
    scalar_offsets: unsigned(10),
    scalar_offset_unit: 4,
    local_base_wraps: false,
    buffer_base_wraps: false,
    scratch_base_wraps: false,
};
const GFX7: Limits = Limits { local_base_wraps: true, ..GFX6 };
const GFX8: Limits = Limits { scalar_offsets: unsigned(20), scalar_offset_unit: 1, ..GFX7 };
const GFX9: Limits = Limits {
    flat_offsets: unsigned(12),
    global_offsets: signed(13),
    scratch_offsets: unsigned(12),
    buffer_base_wraps: true,
    ..GFX8
};
const GFX10: Limits = Limits {
    constant_bus: 2,
    flat_offsets: unsigned(11),
    global_offsets: signed(12),
    scratch_offsets: unsigned(11),
    ..GFX9
};
const GFX11: Limits = Limits { constant_bus: 2, ..GFX9 };
const GFX12: Limits = Limits {
    flat_offsets: signed(24),
    global_offsets: signed(24),
    scratch_offsets: unsigned(23),
    buffer_offsets: unsigned(23),
    scalar_offsets: unsigned(23),
    scratch_base_wraps: true,
    ..GFX11
};

impl Limits {
    pub fn of(generation: Generation) -> &'static Limits {
        static ALL: [Limits; 7] = [GFX6, GFX7, GFX8, GFX9, GFX10, GFX11, GFX12];
        &ALL[generation as usize]
    }
}
