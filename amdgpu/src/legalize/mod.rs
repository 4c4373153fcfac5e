//! AMDGPU's side of the Legalizer: the rules, and the custom steps that they name.

mod appender;
mod assembly;
mod atomics;
mod buffers;
mod bytes;
mod call;
mod caller;
mod fat_pointers;
mod float_modes;
mod hidden;
mod images;
mod indexing;
mod inputs;
mod intrinsics;
mod lanes;
mod lds;
mod lds_loads;
mod lower;
mod matrix;
mod module_lds;
mod narrow;
mod passing;
mod permute;
mod printf;
mod quiet;
mod reduce;
mod rules;
mod shaders;
mod subtarget;
mod waves;

pub(crate) use atomics::float_atomic;
pub(crate) use fat_pointers::split_fat_pointers;
pub(crate) use indexing::expand_divergent_indexing;
pub(crate) use inputs::last_workitem;
pub use intrinsics::lacks_intrinsic;
pub(crate) use module_lds::{
    drop_uncallable_functions, place_callee_variables, region_variables, uses_any,
};
pub(crate) use passing::can_be_called;
pub(crate) use printf::bind_printf;
pub use rules::legality;

use crate::Target;
use crate::target::callees::Callees;
use crate::target::convention::Kind;
use crate::target::dialect::space;
use crate::target::function_info::{DenormalMode, FunctionInfo, Os};
use crate::target::isa_facts::IsaFacts;
use crate::target::opcodes::*;
use gisel::Result;
use gisel::ir::op::*;
use gisel::ir::{Align, Function, Globals, MemOperand, Opcode, Reg, Type};
use gisel::legalize::{LegalizerInfo, Lowering, Regs};
use gisel::rewrite::{Code, Emit, Known, Op, Results};
use gisel_amdgpu_isa::{Features, Processor, WaveSize};
use std::sync::Arc;
use subtarget::Subtarget;

/// Where a function's inputs, arguments and LDS variables are. It keeps its memory between functions.
#[derive(Default)]
pub struct FunctionLayout {
    inputs: inputs::Inputs,
    passing: passing::Passing,
    lds: lds::Layout,
    /// Those of the module in hand.
    pub callees: Arc<Callees>,
}

impl FunctionLayout {
    /// Lays out a function, and gives the Legalizer's view of the target for it.
    pub fn survey(
        &mut self,
        target: &Target,
        globals: &Globals,
        function: &mut Function,
    ) -> Result<impl LegalizerInfo + use<'_>> {
        let Target { processor, wave, .. } = *target;
        let has = Subtarget::of(processor);
        if !has.flat {
            inputs::refuse_flat_memory(&function.body, processor)?;
        }
        self.inputs.survey(function)?;
        self.passing.survey(function, processor)?;
        let passing = (!function.convention.is_kernel()).then_some(&self.passing);
        self.lds.place(globals, function, processor)?;
        let info = FunctionInfo::of(function);
        let denormals = info.float_mode.f32_denormals;
        let may_have_stack = !function.convention.is_entry
            || !function.body.slots.is_empty()
            || function.body.may_have(G_DYN_STACKALLOC);
        let may_be_misaligned = info.os == Os::Hsa;
        let aligns_flat = processor.has(Features::LDS_MISALIGNED_BUG)
            && !target.for_function(function).modes.cu_mode;
        let facts = lower::Facts {
            flushes_f32: denormals == DenormalMode::FLUSH,
            may_flush_f32: denormals != DenormalMode::IEEE,
            has_first_float_bugs: IsaFacts::of(processor).has_first_float_bugs,
            has_dot4: has.dot4,
            has_scalar_mul64: has.scalar_mul64,
        };
        Ok(Amdgpu {
            processor,
            wave,
            has,
            inputs: &self.inputs,
            passing,
            lds: &self.lds,
            static_lds_bytes: function.convention.is_entry.then_some(info.lds_bytes.into()),
            kind: Kind::of(function),
            convention: function.convention.name,
            callees: &self.callees,
            facts,
            may_have_stack,
            may_be_misaligned,
            aligns_flat,
        })
    }
}

/// The target, as one function sees it.
struct Amdgpu<'a> {
    processor: &'static Processor,
    wave: WaveSize,
    has: Subtarget,
    inputs: &'a inputs::Inputs,
    /// `None` in a kernel.
    passing: Option<&'a passing::Passing>,
    lds: &'a lds::Layout,
    /// Only an entry point knows them.
    static_lds_bytes: Option<u64>,
    kind: Kind,
    convention: &'static str,
    callees: &'a Callees,
    facts: lower::Facts,
    /// A flat pointer may point at private memory.
    may_have_stack: bool,
    /// The runtime sets the hardware to allow misaligned accesses, as HSA does and PAL need not.
    may_be_misaligned: bool,
    /// A flat access of several words must be aligned to its size.
    aligns_flat: bool,
}

impl LegalizerInfo for Amdgpu<'_> {
    fn custom(&self, b: &mut Lowering<'_>, op: &Op<'_>) -> Option<Results> {
        let value = match op.opcode {
            G_LOAD | G_ZEXTLOAD | G_SEXTLOAD => {
                buffers::wide_load(b, op).or_else(|| self.inputs.load(b, op))
            }
            G_ARGUMENT => Some(match self.passing {
                Some(passing) => passing.argument(b, op),
                None => self.inputs.argument(b, op),
            }),
            G_RETURN => return self.passing?.give_results(b, op),
            _ if let Some(results) = intrinsics::lower(b, op, self.processor, self.wave) => {
                return Some(results);
            }
            G_AMDGPU_IMPLICITARG_PTR => self.inputs.hidden_arguments(b),
            G_AMDGPU_DS_ORDERED_ADD | G_AMDGPU_DS_ORDERED_SWAP => {
                let counted = shaders::ordered_count(b, op, self.convention, self.processor);
                return Some(counted.unwrap_or_else(|why| b.unsupported(op, why)));
            }
            G_AMDGPU_APERTURE => Some(inputs::load_aperture(b, op)),
            G_DYN_STACKALLOC => Some(caller::dynamic_alloca(b, op, self.wave)),
            G_GLOBAL_VALUE => self.lds.address(b, op),
            G_PTR_ADD => fat_pointers::is_fat(op.ty).then(|| fat_pointers::add(b, op)),
            G_PTRMASK => Some(fat_pointers::mask(b, op)),
            G_ADDRSPACE_CAST if op.ty.bits().max(b.ty(op.reg(0)).bits()) > 64 => {
                fat_pointers::cast(b, op)
            }
            G_ADDRSPACE_CAST | G_AMDGPU_IS_SHARED | G_AMDGPU_IS_PRIVATE => {
                inputs::convert_address(b, op, self.inputs.high_bits)
            }
            G_SELECT => permute::select_halves(b, op),
            G_AMDGPU_BALLOT | G_AMDGPU_WAVEFRONTSIZE => Some(lanes::of_size(b, op, self.wave)),
            G_AMDGPU_GROUPSTATICSIZE => self.static_lds_bytes.map(|it| b.constant(op.ty, it)),
            G_FCANONICALIZE
                if !self.facts.may_flush_f32
                    && quiet::is_quiet(b, op.reg(0), self.processor, self.wave) =>
            {
                Some(op.reg(0))
            }
            G_FPTRUNC => Some(narrow::truncate_pairs(b, op)),
            G_STRICT_COPY => return Some(intrinsics::per_word(b, op)),
            G_FCANONICALIZE => lanes::quiet_exchange(b, op.reg(0)),
            _ => return lower::lower(b, op, self.facts),
        };
        value.map(Results::from)
    }

    fn call(&self, b: &mut Lowering<'_>, op: &Op<'_>) -> Option<Result<Regs>> {
        let Amdgpu { processor, kind, callees, inputs, .. } = *self;
        Some(
            caller::Caller { processor, kind, callees, last_workitem: inputs.last_workitem }
                .call(b, op),
        )
    }

    fn many_results(
        &self,
        b: &mut Lowering<'_>,
        op: &Op<'_>,
        results: &[Type],
    ) -> call::Outcome<Regs> {
        intrinsics::with_results(b, op, results, self.processor)
    }

    fn known(&self, code: &Code, op: &Op<'_>) -> Known {
        let known = |index| code.known(op.reg(index));
        let at_most = |limit: u32| Known::at_most(32, limit.into());
        match op.opcode {
            G_AMDGPU_WORKITEM_ID_X => at_most(self.inputs.last_workitem[0]),
            G_AMDGPU_WORKITEM_ID_Y => at_most(self.inputs.last_workitem[1]),
            G_AMDGPU_WORKITEM_ID_Z => at_most(self.inputs.last_workitem[2]),
            G_AMDGPU_MBCNT_LO | G_AMDGPU_MBCNT_HI => at_most(32).sum(known(1)),
            G_AMDGPU_MUL_FITS_U24 | G_AMDGPU_MUL_FITS_I24 => known(0).wrapping_product(known(1)),
            G_AMDGPU_MAD_U64_U32 => known(0).product(known(1), 64).sum(known(2)),
            G_AMDGPU_MAD_I64_I32 => known(0)
                .sign_extended(64)
                .wrapping_product(known(1).sign_extended(64))
                .sum(known(2)),
            G_AMDGPU_BUFFER_LOAD => match op.uses[7].mem().ty.bits() {
                bits @ ..32 => at_most((1 << bits) - 1),
                _ => Known::nothing(op.ty),
            },
            G_AMDGPU_PERM => permute::known(known(0), known(1), known(2)),
            _ => Known::nothing(op.ty),
        }
    }

    fn widest_access(&self, space: u8, align: Align, bytes: u32) -> u32 {
        let (processor, align) = (self.processor, align.bytes().min(16) as u32);
        let allows_misalignment = match space {
            _ if !self.may_be_misaligned => false,
            space::LOCAL => processor.has(Features::UNALIGNED_LDS),
            space::REGION => false,
            space::PRIVATE => processor.has(Features::ARCHITECTED_FLAT_SCRATCH),
            space::FLAT => processor.has(Features::UNALIGNED_SCRATCH | Features::UNALIGNED_LDS),
            _ => processor.has(Features::UNALIGNED_BUFFER),
        };
        let widest = match space {
            _ if align < 4 && !allows_misalignment => align,
            space::LOCAL if align < 4 && processor.has(Features::LDS_MISALIGNED_BUG) => 4,
            space::FLAT if self.aligns_flat => align.max(4),
            // Narrower pieces would be misaligned too, and so no faster.
            space::LOCAL if align < 4 => 16,
            space::LOCAL | space::REGION if !self.has.wide_accesses => align.min(8),
            // Two-address forms move twice the alignment; nothing moves 12 bytes but at 16.
            space::LOCAL | space::REGION if align == 8 && bytes >= 16 => 16,
            space::LOCAL | space::REGION if align < 16 => 8,
            // Private memory interleaves the lanes' words, which only newer instructions allow for.
            space::PRIVATE if !processor.has(Features::ARCHITECTED_FLAT_SCRATCH) => 4,
            space::FLAT if self.may_have_stack && !processor.has(Features::FLAT_SEGMENTS) => 4,
            _ => 16,
        };
        match bytes.min(widest) {
            3 => 2,
            bytes @ ..3 => bytes,
            12..16 if !self.has.wide_accesses => 8,
            bytes => bytes / 4 * 4,
        }
    }

    fn access_through_wide_pointer(
        &self,
        b: &mut Lowering<'_>,
        op: &Op<'_>,
        mem: MemOperand,
    ) -> Option<Results> {
        let widest = self.widest_access(mem.space, mem.align, 16);
        let widest = if mem.is_atomic() { mem.ty.bytes() } else { widest };
        let results = fat_pointers::access(b, op, mem, widest, self.processor);
        Some(results.unwrap_or_else(|why| b.unsupported(op, why)))
    }

    fn widest_shared_load(&self, mem: &MemOperand) -> u32 {
        if crate::banks::is_unwritten(mem) { 64 } else { 0 }
    }

    fn pack(&self, b: &mut Lowering<'_>, lanes: &[Reg], bits: u32) -> Option<Reg> {
        self.has.permute.then(|| permute::pack(b, lanes, bits))
    }

    fn index_words(
        &self,
        b: &mut Lowering<'_>,
        words: &[Reg],
        index: Reg,
        new: Option<Reg>,
    ) -> Option<gisel::legalize::Regs> {
        indexing::access(b, words, index, new)
    }

    fn has_atomic(&self, opcode: Opcode, mem: &MemOperand) -> bool {
        atomics::is_native(self.processor, opcode, mem, self.facts.flushes_f32)
    }

    fn stack_test(&self, mem: &MemOperand) -> Option<Opcode> {
        // The hardware drops a 64-bit flat atomic that lands in private memory.
        (mem.space == space::FLAT && mem.ty.bits() == 64).then_some(G_AMDGPU_IS_PRIVATE)
    }

    fn inline_assembly(&self, b: &mut Lowering<'_>, op: &Op<'_>, outputs: &[Type]) -> Result<Regs> {
        assembly::lower(b, op, outputs, self.processor)
    }

    fn finish(&self, function: &mut Function) {
        self.inputs.record_hidden_arguments(function);
    }
}
