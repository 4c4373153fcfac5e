//! What a processor has, of the things that change how an operation is legalized. LLVM asks
//! its `GCNSubtarget` for these.

use gisel_amdgpu_isa::{Features, Processor, Pseudo};

#[derive(Clone, Copy)]
pub struct Subtarget {
    pub half_floats: bool,
    pub packed_halves: bool,
    pub permute: bool,
    pub dot4: bool,
    pub packed_truncation: bool,
    pub scalar_mul64: bool,
    pub unsigned_clamp: bool,
    pub signed_clamp: bool,
    pub fast_fma: bool,
    /// `v_minimum` and `v_maximum`, which pass a NaN on.
    pub float_extrema: bool,
    /// The same with three sources, and not for `f64`.
    pub float_extrema3: bool,
    pub double_rounding: bool,
    pub wide_accesses: bool,
    pub flat: bool,
}

impl Subtarget {
    pub fn of(processor: &Processor) -> Subtarget {
        let has = |pseudo: Pseudo| pseudo.on(processor).is_some();
        Subtarget {
            half_floats: processor.has(Features::INSTS_16BIT),
            packed_halves: processor.has(Features::PACKED_16BIT),
            permute: has(Pseudo::V_PERM_B32_e64),
            dot4: processor.has(Features::DOT4),
            packed_truncation: has(Pseudo::V_CVT_PK_BF16_F32_e64),
            scalar_mul64: has(Pseudo::S_MUL_U64),
            unsigned_clamp: processor.has(Features::INT_CLAMP),
            signed_clamp: processor.has(Features::ADD_NO_CARRY),
            fast_fma: processor.has(Features::FAST_FMA_F32),
            float_extrema3: has(Pseudo::V_MAXIMUM3_F32_e64),
            float_extrema: has(Pseudo::V_MAXIMUM_F32_e64),
            double_rounding: has(Pseudo::V_FLOOR_F64_e64),
            wide_accesses: has_wide_accesses(processor),
            flat: processor.has(Features::FLAT),
        }
    }
}

/// Accesses of 96 bits, and of 128 bits in local memory.
pub fn has_wide_accesses(processor: &Processor) -> bool {
    Pseudo::DS_READ_B128.on(processor).is_some()
}
