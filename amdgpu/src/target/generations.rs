//! What the ABI and the kernel descriptor are like in each generation.

use gisel_amdgpu_isa::{Generation, Processor};

pub struct AbiFacts {
    /// Hull and geometry shaders are merged with the stage before them, and start with system SGPRs.
    pub merges_shaders: bool,
    /// The descriptor counts a wave's SGPRs, and FLAT_SCRATCH comes out of them.
    pub counts_sgprs: bool,
    /// The descriptor has the wave size, WGP mode, ordered memory and forward progress.
    pub has_wgp_fields: bool,
    /// The largest INST_PREF_SIZE, if the descriptor has one.
    pub max_prefetch_lines: Option<usize>,
    /// LLVM can name the halves of a VGPR.
    pub has_true16: bool,
}

impl AbiFacts {
    #[rustfmt::skip]
    pub fn of(processor: &Processor) -> AbiFacts {
        use Generation::*;
        let row = |merges_shaders, counts_sgprs, has_wgp_fields, max_prefetch_lines, has_true16| {
            AbiFacts { merges_shaders, counts_sgprs, has_wgp_fields, max_prefetch_lines, has_true16 }
        };
        match processor.generation {
            Gfx6 | Gfx7 | Gfx8 => row(false, true,  false, None,      false),
            Gfx9 =>               row(true,  true,  false, None,      false),
            Gfx10 =>              row(true,  false, true,  None,      false),
            Gfx11 =>              row(true,  false, true,  Some(63),  true),
            Gfx12 =>              row(true,  false, true,  Some(255), true),
        }
    }
}
