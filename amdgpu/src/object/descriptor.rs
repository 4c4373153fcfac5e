//! The kernel descriptor, as bytes and as the assembler's directives.

use super::arguments::Segment;
use crate::Target;
use crate::regalloc::Allocation;
use crate::target::abi::{Abi, Input};
use crate::target::function_info::{Denormal, DenormalMode, FloatMode, FunctionInfo};
use crate::target::isa_facts::IsaFacts;
use gisel::ir::Function;
use gisel::{Error, Result};
use gisel_amdgpu_isa::{Features, WaveSize};

pub const DESCRIPTOR_BYTES: usize = 64;
/// Where the distance from the descriptor to the code is.
pub const ENTRY_OFFSET: usize = 16;

// The dwords of a descriptor.
const LDS_SIZE: usize = 0;
const SCRATCH_SIZE: usize = 1;
const KERNARG_SIZE: usize = 2;
const RSRC3: usize = 11;
const RSRC1: usize = 12;
const RSRC2: usize = 13;
const PROPERTIES: usize = 14;

/// What every kernel declares where the hardware has [`Features::SGPR_INIT_BUG`].
const FIXED_SGPRS: u32 = 96;

/// All that the descriptor and the metadata say of a kernel.
pub struct Kernel<'a> {
    /// In this kernel's modes.
    pub target: Target,
    pub function: &'a Function,
    pub info: &'a FunctionInfo,
    /// The descriptor's name.
    pub symbol: String,
    pub abi: Abi,
    pub allocation: Allocation,
    pub segment: Segment<'a>,
    pub code_bytes: usize,
}

/// Bit 0 keeps denormal inputs, and bit 1 denormal outputs.
fn denormal_field(mode: DenormalMode) -> u32 {
    u32::from(!mode.flushes_inputs()) | u32::from(!mode.flushes_outputs()) << 1
}

impl Kernel<'_> {
    /// Refuses what no descriptor can ask for.
    pub fn check(&self) -> Result<()> {
        let FloatMode { f32_denormals, f64_f16_denormals, .. } = self.info.float_mode;
        let cause =
            if [f32_denormals.input, f64_f16_denormals.input].contains(&Denormal::PositiveZero) {
                "the hardware cannot take denormal operands as positive zeros"
            } else if self.target.modes.tg_split && self.info.lds_bytes != 0 {
                "a kernel has no local memory with +tgsplit"
            } else if self.sgprs() > IsaFacts::of(self.target.processor).most_sgprs {
                "the SGPRs that the kernel names leave no room for VCC and FLAT_SCRATCH"
            } else {
                return Ok(());
            };
        Err(Error::unsupported(self.function.loc, cause))
    }

    /// With the special ones that come out of a wave's share.
    pub fn sgprs(&self) -> u32 {
        let (processor, allocation) = (self.target.processor, &self.allocation);
        let has_flat_scratch =
            allocation.uses_flat_scratch || processor.has(Features::ARCHITECTED_FLAT_SCRATCH);
        let is_counted = IsaFacts::of(processor).counts_sgprs;
        let special = match () {
            () if processor.has(Features::SGPR_INIT_BUG) => return FIXED_SGPRS,
            () if is_counted && has_flat_scratch => processor.resources.special_sgprs,
            () if is_counted && self.target.replays() => 4,
            () => 2 * u32::from(allocation.uses_vcc),
        };
        allocation.sgprs + special
    }

    /// Where the AGPRs start, in a file that they share with the VGPRs.
    fn accumulator_offset(&self) -> u32 {
        self.allocation.vgprs.max(1).next_multiple_of(4)
    }

    /// What a wave takes of the vector registers, of both kinds.
    pub fn vector_registers(&self) -> u32 {
        let Allocation { vgprs, agprs, .. } = self.allocation;
        match agprs != 0 && self.target.processor.has(Features::UNIFIED_VGPRS) {
            true => self.accumulator_offset() + agprs,
            false => vgprs.max(agprs),
        }
    }

    /// Gives the descriptor without its entry point, and tells `directive` how to ask for the same.
    pub fn descriptor(&self, mut directive: impl FnMut(&str, u32)) -> [u32; DESCRIPTOR_BYTES / 4] {
        let Kernel { target, info, abi, allocation, .. } = self;
        let (processor, facts) = (target.processor, IsaFacts::of(target.processor));
        let mut dwords = [0; DESCRIPTOR_BYTES / 4];

        let blocks = |count: u32, granule| count.max(1).div_ceil(granule) - 1;
        dwords[RSRC1] =
            blocks(self.vector_registers(), processor.vgpr_encoding_granule(target.wave));
        directive("next_free_vgpr", self.vector_registers().max(1));
        directive("next_free_sgpr", allocation.sgprs);
        directive("reserve_vcc", allocation.uses_vcc.into());
        let is_architected = processor.has(Features::ARCHITECTED_FLAT_SCRATCH);
        if !is_architected && processor.has(Features::FLAT) {
            directive("reserve_flat_scratch", allocation.uses_flat_scratch.into());
        }
        if facts.counts_sgprs {
            dwords[RSRC1] |= blocks(self.sgprs(), 8) << 6;
        }

        let is_unified = processor.has(Features::UNIFIED_VGPRS);
        if is_unified {
            dwords[RSRC3] = blocks(self.accumulator_offset(), 4);
            directive("accum_offset", self.accumulator_offset());
        }

        let mut field = |name: &str, dword: usize, bit: u32, value: u32| {
            dwords[dword] |= value << bit;
            directive(name, value);
        };
        let has = |input| u32::from(abi.place(input).is_some());
        let uses_scratch = u32::from(allocation.scratch_bytes != 0 || allocation.has_dynamic_stack);
        field("group_segment_fixed_size", LDS_SIZE, 0, info.lds_bytes);
        field("private_segment_fixed_size", SCRATCH_SIZE, 0, allocation.scratch_bytes);
        field("kernarg_size", KERNARG_SIZE, 0, self.segment.bytes);
        field("user_sgpr_count", RSRC2, 1, abi.user_sgprs.into());
        if is_architected {
            field("enable_private_segment", RSRC2, 0, uses_scratch);
        } else {
            field("system_sgpr_private_segment_wavefront_offset", RSRC2, 0, uses_scratch);
            field("user_sgpr_private_segment_buffer", PROPERTIES, 0, has(Input::ScratchResource));
            field("user_sgpr_flat_scratch_init", PROPERTIES, 5, has(Input::FlatScratchInit));
        }
        field("user_sgpr_dispatch_ptr", PROPERTIES, 1, has(Input::DispatchPtr));
        field("user_sgpr_queue_ptr", PROPERTIES, 2, has(Input::QueuePtr));
        field("user_sgpr_kernarg_segment_ptr", PROPERTIES, 3, has(Input::KernargPtr));
        field("user_sgpr_dispatch_id", PROPERTIES, 4, has(Input::DispatchId));
        if allocation.has_dynamic_stack {
            field("uses_dynamic_stack", PROPERTIES, 11, 1);
        }
        if info.preloaded_words != 0 {
            field("user_sgpr_kernarg_preload_length", PROPERTIES, 16, info.preloaded_words.into());
        }
        field("system_sgpr_workgroup_id_x", RSRC2, 7, has(Input::WorkgroupIdX));
        field("system_sgpr_workgroup_id_y", RSRC2, 8, has(Input::WorkgroupIdY));
        field("system_sgpr_workgroup_id_z", RSRC2, 9, has(Input::WorkgroupIdZ));
        let item_ids = has(Input::WorkitemIdY).max(2 * has(Input::WorkitemIdZ));
        field("system_vgpr_workitem_id", RSRC2, 11, item_ids);

        let mode = info.float_mode;
        field("float_denorm_mode_32", RSRC1, 16, denormal_field(mode.f32_denormals));
        field("float_denorm_mode_16_64", RSRC1, 18, denormal_field(mode.f64_f16_denormals));
        if processor.has(Features::IEEE_MODE) {
            field("dx10_clamp", RSRC1, 21, mode.dx10_clamp.into());
            field("ieee_mode", RSRC1, 23, mode.ieee.into());
        }
        if is_unified {
            field("tg_split", RSRC3, 16, target.modes.tg_split.into());
        }
        if facts.has_wgp_fields {
            field("wavefront_size32", PROPERTIES, 10, (target.wave == WaveSize::Wave32).into());
            field("workgroup_processor_mode", RSRC1, 29, (!target.modes.cu_mode).into());
            field("memory_ordered", RSRC1, 30, 1);
            field("forward_progress", RSRC1, 31, 1);
        }
        if let Some(most) = facts.max_prefetch_lines {
            field("inst_pref_size", RSRC3, 4, self.code_bytes.div_ceil(128).min(most) as u32);
        }
        dwords
    }
}
