//! The errata of single instructions: a form or an operand that a processor executes wrongly.

use super::facts::{immediate, is_dot, is_dpp, is_mfma};
use super::is_rdna1;
use super::table::LLVM;
use crate::step::Step;
use gisel_amdgpu_isa::Opcode::*;
use gisel_amdgpu_isa::{
    Encoding, Extension, Family, Generation, Instruction, Modifiers, Operand, Processor, Traits,
};

pub struct Erratum {
    pub id: &'static str,
    pub name: &'static str,
    pub source: &'static str,
    pub cure: &'static str,
    pub on: fn(&Processor) -> bool,
    pub is_met: fn(&Step, &Processor) -> bool,
}

fn reads_one_parity(step: &Step, _: &Processor) -> bool {
    let Extension::Dual(y) = step.instruction.extension else { return false };
    step.instruction.srcs.into_iter().zip(y.srcs).take(2).any(|sources| match sources {
        (Operand::Vgpr { index: x, .. }, Operand::Vgpr { index: y, .. }) => {
            x != y && x % 2 == y % 2
        }
        _ => false,
    })
}

fn y_reads_result_of_x(step: &Step, _: &Processor) -> bool {
    matches!(step.instruction.extension, Extension::Dual(y) if y.srcs.contains(&step.instruction.defs[0]))
}

fn has_reversed_dpp(step: &Step, processor: &Processor) -> bool {
    is_dpp(step)
        && match step.instruction.opcode {
            VSubrevF16 | VSubrevF32 | VSubrevU16 | VSubrevNcU32 | VSubrevCoU32 | VSubrevCoCiU32 => {
                true
            }
            VLshlrevB16 | VLshrrevB16 | VAshrrevI16 | VLshlrevB32 | VLshrrevB32 | VAshrrevI32 => {
                processor.generation < Generation::Gfx11
            }
            _ => false,
        }
}

fn has_bad_packed_op_sel(step: &Step, _: &Processor) -> bool {
    let op_sel = step.instruction.modifiers.op_sel;
    match step.instruction.opcode {
        VPkAddF32 | VPkMulF32 => op_sel & 0b11 == 0b10,
        opcode => opcode == VPkFmaF32 && op_sel & 0b110 != 0,
    }
}

fn is_dot_with_op_sel(step: &Step, _: &Processor) -> bool {
    let Modifiers { op_sel, op_sel_hi, .. } = step.instruction.modifiers;
    step.instruction.encoding == Encoding::Vop3p
        && step.instruction.opcode.info().traits.contains(Traits::OP_SEL)
        && is_dot(step)
        && (op_sel != 0 || !op_sel_hi & 0b11 != 0)
}

fn is_long_clause(step: &Step, processor: &Processor) -> bool {
    let longest = if processor.generation == Generation::Gfx10 { 63 } else { 32 };
    step.instruction.opcode == SClause && (immediate(step) & 63) + 1 > longest
}

pub const ERRATA: &[Erratum] = &[
    Erratum {
        id: "vopd-parity",
        name: "one port of a VOPD pair reads two VGPRs of one parity, and may get a stale value",
        source: LLVM,
        cure: "an even and an odd VGPR there",
        on: |processor| processor.generation == Generation::Gfx11,
        is_met: reads_one_parity,
    },
    Erratum {
        id: "vopd-overwrite",
        name: "the Y half of a VOPD pair reads the register that its X half writes",
        source: LLVM,
        cure: "two instructions",
        on: |processor| processor.generation == Generation::Gfx12,
        is_met: y_reads_result_of_x,
    },
    Erratum {
        id: "dpp-reversed",
        name: "DPP on a reversed operation acts on the second source",
        source: LLVM,
        cure: "a `v_mov_b32` of its own for the DPP",
        on: |processor| processor.generation >= Generation::Gfx8,
        is_met: has_reversed_dpp,
    },
    Erratum {
        id: "pk-f32-op-sel",
        name: "packed f32 arithmetic takes its low result from a later source's high half",
        source: LLVM,
        cure: "that source to come first",
        on: |processor| processor.covers("gfx950"),
        is_met: has_bad_packed_op_sel,
    },
    Erratum {
        id: "dot-op-sel",
        name: "a dot product uses op_sel",
        source: LLVM,
        cure: "its halves in their usual places",
        on: |it| it.family == Family::Gfx942 || it.generation >= Generation::Gfx11,
        is_met: is_dot_with_op_sel,
    },
    Erratum {
        id: "fp8-vop1",
        name: "a conversion from an 8-bit float is unreliable without SDWA",
        source: LLVM,
        cure: "the SDWA form",
        on: |processor| processor.covers("gfx942"),
        is_met: |step, _| {
            matches!(step.instruction.opcode, VCvtF32Fp8 | VCvtF32Bf8)
                && step.instruction.extension == Extension::None
        },
    },
    Erratum {
        id: "mfma-constant",
        name: "the accumulator of an MFMA is a constant",
        source: LLVM,
        cure: "that value in AGPRs",
        on: |processor| processor.covers("gfx908"),
        is_met: |step, _| {
            is_mfma(step) && matches!(step.instruction.srcs[2], Operand::Int(_) | Operand::Float(_))
        },
    },
    Erratum {
        id: "offset-3f",
        name: "a branch has the offset 0x3f",
        source: LLVM,
        cure: "an `s_nop` after it",
        on: is_rdna1,
        is_met: |step, _| {
            step.instruction.opcode.info().traits.contains(Traits::BRANCH)
                && immediate(step) == 0x3f
        },
    },
    Erratum {
        id: "inst-prefetch",
        name: "`s_inst_prefetch` may hang the wave",
        source: LLVM,
        cure: "no such hint",
        on: is_rdna1,
        is_met: |step, _| step.instruction.opcode == SSetInstPrefetchDistance,
    },
    Erratum {
        id: "flat-offset",
        name: "a flat access has an offset, which is ignored in global memory",
        source: LLVM,
        cure: "the offset in its address",
        on: is_rdna1,
        is_met: |step, _| {
            step.instruction.encoding == Encoding::Flat && step.instruction.memory().offset != 0
        },
    },
    Erratum {
        id: "scratch-unaligned",
        name: "a scratch access adds a negative offset to a VGPR that is no multiple of 4",
        source: LLVM,
        cure: "the offset in its address",
        on: is_rdna1,
        is_met: |Step { instruction, .. }, _| {
            let offset = instruction.memory().offset;
            instruction.encoding == Encoding::Scratch
                && instruction.srcs[Instruction::ADDRESS] != Operand::None
                && offset < 0
                && offset & 3 != 0
        },
    },
    Erratum {
        id: "clause-length",
        name: "a clause is longer than the processor allows",
        source: LLVM,
        cure: "a shorter clause",
        on: |processor| processor.generation >= Generation::Gfx10,
        is_met: is_long_clause,
    },
];
