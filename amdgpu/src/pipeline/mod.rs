//! AMDGPU's passes, in order. `gisel passes` lists them, and `--print-after` shows what each leaves.

mod backend;
mod passes;

pub use backend::Backend;
use gisel::target::{ModulePass, Pass, Pipeline};
use gisel_amdgpu_isa::Features;
use passes::*;

#[rustfmt::skip]
pub const PIPELINE: Pipeline<Backend> = Pipeline {
    translate: &[ModulePass::IRTRANSLATOR],
    interprocedural: &[BIND_PRINTF, CALLING_CONVENTIONS, INLINE, DROP_UNCALLABLE, BIND_CALLEES],
    optimize: &[
        SPLIT_FAT_POINTERS,
        Pass::until_unchanged(&[
            Pass::SIMPLIFY_CFG, Pass::INFER_SPACES, Pass::MEM2REG, Pass::MARK_LOADS,
            Pass::ROTATE, Pass::COMBINE, Pass::MERGE_IFS, Pass::UNROLL, Pass::STRENGTH_REDUCE,
        ]),
        Pass::SLP.only_if(has_packed_halves),
        Pass::SINK_INDICES, Pass::SINK, Pass::SINK_USERS, Pass::SINK_LOADS,
    ],
    legalize: &[Pass::LEGALIZER, Pass::SPLIT_OFFSETS, Pass::LICM],
    select_banks: &[Pass::REGBANKSELECT, SPLIT_LOADS, EXPAND_INDEXING],
    select: &[Pass::INSTRUCTION_SELECT],
    allocate: &[
        ASSEMBLY_OPERANDS, PRELOAD_ARGUMENTS,
        FRAME_LAYOUT, SORT_BLOCKS, PACK_F32, SINK_INDUCTION, WHOLE_WAVE, LOWER_EXEC, TRAP_OPERANDS,
        FLATTEN, LIVENESS, SCHEDULE, SPILL, ASSIGN, WHOLE_WAVE_EXEC, PROLOGUE, BLOCK_LAYOUT,
        FREE_VGPRS,
    ],
    emit: &[LOWER, PEEPHOLE, VOPD, ERRATA, WAITS, HAZARDS, HINTS, ENCODE, LINE_TABLE],
};

fn has_packed_halves(backend: &Backend) -> bool {
    backend.target.processor.has(Features::PACKED_16BIT)
}
