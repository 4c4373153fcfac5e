//! What a processor has, of the things that change how an operation is legalized.

use gisel_amdgpu_isa::{Features, Generation, Processor, Pseudo};

#[derive(Clone, Copy)]
pub struct Abilities {
    pub half_floats: bool,
    pub packed_halves: bool,
    pub permute: bool,
    pub dot4: bool,
    pub unsigned_clamp: bool,
    pub signed_clamp: bool,
    pub fast_fma: bool,
    pub double_rounding: bool,
    /// Accesses of 96 bits, and of 128 bits in local memory.
    pub wide_accesses: bool,
    pub flat: bool,
    /// `v_frexp_*` mishandle infinities, and the flag from `v_div_scale_f64` is unusable.
    pub first_float_bugs: bool,
}

impl Abilities {
    pub fn of(processor: &Processor) -> Abilities {
        let has = |pseudo: Pseudo| pseudo.on(processor).is_some();
        Abilities {
            half_floats: processor.has(Features::INSTS_16BIT),
            packed_halves: processor.has(Features::PACKED_16BIT),
            permute: has(Pseudo::V_PERM_B32_e64),
            dot4: processor.has(Features::DOT4),
            unsigned_clamp: processor.has(Features::INT_CLAMP),
            signed_clamp: processor.has(Features::ADD_NO_CARRY),
            fast_fma: processor.has(Features::FAST_FMA_F32),
            double_rounding: has(Pseudo::V_FLOOR_F64_e64),
            wide_accesses: has(Pseudo::DS_READ_B128),
            flat: processor.has(Features::FLAT),
            first_float_bugs: processor.generation == Generation::Gfx6,
        }
    }
}
