//! The hazards between two instructions, other than MFMA's.
//!
//! A manual is AMD's instruction set reference for that architecture. LLVM is the source for errata
//! that the manuals leave out.

use super::Distance::{OneValu, TransLatency, WaitStates, WaitStatesOrValu};
use super::Rule;
use super::facts::*;
use super::matrix::cdna4;
use crate::registers::dwords;
use crate::step::Step;
use gisel_amdgpu_isa::Opcode::*;
use gisel_amdgpu_isa::{
    AtomicOp, Class, Extension, Family, Features, Generation, Instruction, MemoryOp, Modifiers,
    Operand, Processor, SdwaSel, Special, sgpr,
};

pub const LLVM: &str = "LLVM";
pub const ACO: &str = "ACO";
const VEGA: &str = "Vega manual, 4.5";
const CDNA3: &str = "CDNA3 manual, 4.5";

fn gcn(processor: &Processor) -> bool {
    processor.generation < Generation::Gfx10
}

/// LLVM cures less on these two than their manuals and ACO ask for.
fn before_gfx8(processor: &Processor) -> bool {
    processor.generation < Generation::Gfx8
}

fn gfx8_and_gfx9(processor: &Processor) -> bool {
    gcn(processor) && !before_gfx8(processor)
}

fn gfx6(processor: &Processor) -> bool {
    processor.generation == Generation::Gfx6
}

fn cdna3(processor: &Processor) -> bool {
    processor.family == Family::Gfx942
}

fn gfx10(processor: &Processor) -> bool {
    processor.generation == Generation::Gfx10
}

fn sets_register(step: &Step) -> bool {
    matches!(step.instruction.opcode, SSetregB32 | SSetregImm32B32)
}

fn same_hardware_register(first: &Step, second: &Step) -> bool {
    immediate(first) & 63 == immediate(second) & 63
}

/// Whether it sets bit 28 of MODE, which makes the wave skip vector instructions.
fn sets_vskip(step: &Step) -> bool {
    let field = immediate(step);
    let (first, last) = (field >> 6 & 31, (field >> 6 & 31) + (field >> 11));
    step.instruction.opcode == SSetvskip
        || sets_register(step) && field & 63 == 1 && first <= 28 && 28 <= last
}

/// A store or atomic with more than 64 bits of data.
fn has_wide_data(step: &Step) -> bool {
    let Instruction { encoding, srcs, .. } = step.instruction;
    is_vmem(step) && dwords(srcs[Instruction::DATA]) > 2 && !encoding.is_image()
}

fn has_sgpr_offset(step: &Step) -> bool {
    let Instruction { encoding, srcs, .. } = step.instruction;
    encoding.is_buffer() && dwords(srcs[Instruction::SOFFSET]) != 0
}

/// An SGPR offset gives a buffer access one more cycle to read its data.
fn stores_wide_data(step: &Step) -> bool {
    has_wide_data(step) && !has_sgpr_offset(step)
}

fn uses_vector_result(first: &Step, second: &Step) -> bool {
    reads_vector_result(first, second) || overwrites_vector_result(first, second)
}

fn overwrites_data(store: &Step, second: &Step) -> bool {
    writes(second, store.instruction.srcs[Instruction::DATA])
}

/// Whether SDWA or `op_sel` puts the result elsewhere than in the whole register.
fn moves_result(step: &Step) -> bool {
    match step.instruction.extension {
        Extension::Sdwa(sdwa) => sdwa.dst_sel != SdwaSel::Dword,
        _ => is_plain_valu(step) && step.instruction.modifiers.op_sel & Modifiers::OP_SEL_DST != 0,
    }
}

/// Whether `second` reads a scalar result of `first`, other than as its carry.
fn reads_scalar_result(first: &Step, second: &Step) -> bool {
    let has_carry = matches!(second.instruction.opcode, VAddCoCiU32 | VSubCoCiU32 | VSubrevCoCiU32);
    sources(second).any(|(operand, is_mask)| {
        matches!(operand, Operand::Sgpr { .. }) && !(is_mask && has_carry) && writes(first, operand)
    })
}

fn converts_to_bytes(step: &Step) -> bool {
    matches!(step.instruction.opcode, VCvtPkFp8F32 | VCvtPkBf8F32 | VCvtSrFp8F32 | VCvtSrBf8F32)
}

/// Whether a conversion writes a byte above the lowest, or rounds stochastically to 4 bits.
fn converts_into_part(step: &Step) -> bool {
    let name = step.instruction.opcode.info().name;
    name.starts_with("v_cvt_scale") && step.instruction.modifiers.op_sel & 0b100 != 0
        || name.contains("_sr_pk_fp4")
}

fn swaps_rows(step: &Step) -> bool {
    matches!(step.instruction.opcode, VPermlane16SwapB32 | VPermlane32SwapB32)
}

fn is_float_atomic(step: &Step) -> bool {
    use AtomicOp::{FAdd, FCmpSwap, FMax, FMin};
    let operation = step.instruction.opcode.info().access().map(|access| access.operation);
    is_vmem(step) && matches!(operation, Some(MemoryOp::Atomic(FAdd | FMin | FMax | FCmpSwap)))
}

/// The same hazard on gfx6 and gfx7, where LLVM 22 does not cure it.
const fn gfx6_gfx7(id: &'static str, rule: Rule) -> Rule {
    Rule { id, source: ACO, on: before_gfx8, ..rule }
}

const SETREG: Rule = Rule {
    id: "setreg",
    name: "a hardware register is used after it is set",
    source: VEGA,
    on: gfx8_and_gfx9,
    first: sets_register,
    second: |step| sets_register(step) || step.instruction.opcode == SGetregB32,
    when: same_hardware_register,
    distance: WaitStates(2),
};
const VMEM_SGPR: Rule = Rule {
    id: "vmem-sgpr",
    name: "vector memory reads an SGPR that the VALU wrote",
    source: VEGA,
    on: gfx8_and_gfx9,
    first: valu_writes_scalar,
    second: is_vmem,
    when: |first, second| feeds(first, second, &[Instruction::BASE, Instruction::SOFFSET]),
    distance: WaitStates(5),
};
const M0: Rule = Rule {
    id: "m0",
    name: "a message, a trace or GDS reads M0 after the SALU writes it",
    source: VEGA,
    on: gfx8_and_gfx9,
    first: salu_writes_m0,
    second: |step| {
        let instruction = &step.instruction;
        step.class == Class::Message
            || instruction.opcode == STtracedata
            || instruction.memory().gds
    },
    when: always,
    distance: WaitStates(1),
};

pub const RULES: &[Rule] = &[
    SETREG,
    VMEM_SGPR,
    M0,
    Rule {
        id: "store-data",
        name: "the VALU overwrites the data of a wide store",
        source: VEGA,
        on: |processor| gcn(processor) && !cdna3(processor) && !gfx6(processor),
        first: stores_wide_data,
        second: is_valu,
        when: overwrites_data,
        distance: WaitStates(1),
    },
    gfx6_gfx7("setreg-gfx7", SETREG),
    gfx6_gfx7("vmem-sgpr-gfx7", VMEM_SGPR),
    gfx6_gfx7("m0-gfx7", M0),
    Rule {
        id: "smem-sgpr",
        name: "a scalar load reads an SGPR that the VALU wrote",
        source: LLVM,
        on: gfx6,
        first: valu_writes_scalar,
        second: |step| step.class == Class::Smem,
        when: |first, second| feeds(first, second, &[Instruction::BASE, Instruction::SOFFSET]),
        distance: WaitStates(4),
    },
    Rule {
        id: "smem-sgpr",
        name: "a scalar buffer load reads an SGPR that the SALU wrote",
        source: LLVM,
        on: gfx6,
        first: |step| is_salu(step) && !step.writes.is_empty(),
        second: |step| {
            step.class == Class::Smem && dwords(step.instruction.srcs[Instruction::BASE]) == 4
        },
        when: |first, second| feeds(first, second, &[Instruction::BASE, Instruction::SOFFSET]),
        distance: WaitStates(4),
    },
    Rule {
        id: "zero-flags",
        name: "VCCZ or EXECZ is a source after the VALU writes VCC or EXEC",
        source: VEGA,
        on: gcn,
        first: |step| is_valu(step) && (writes_pair(step, sgpr::VCC) || writes_exec(step)),
        second: |step| {
            let is_flag =
                |source| matches!(source, Operand::Special(Special::Vccz | Special::Execz));
            is_valu(step) && step.instruction.srcs.into_iter().any(is_flag)
        },
        when: always,
        distance: WaitStates(5),
    },
    Rule {
        id: "lane-select",
        name: "an SGPR that the VALU wrote selects a lane",
        source: VEGA,
        on: gcn,
        first: valu_writes_scalar,
        second: |step| matches!(step.instruction.opcode, VReadlaneB32 | VWritelaneB32),
        when: |first, second| feeds(first, second, &[1]),
        distance: WaitStates(4),
    },
    Rule {
        id: "div-fmas",
        name: "`v_div_fmas` reads VCC after the VALU writes it",
        source: VEGA,
        on: gcn,
        first: |step| is_valu(step) && writes_pair(step, sgpr::VCC),
        second: |step| matches!(step.instruction.opcode, VDivFmasF32 | VDivFmasF64),
        when: always,
        distance: WaitStates(4),
    },
    Rule {
        id: "m0",
        name: "M0 is an index after the SALU writes it",
        source: VEGA,
        on: |processor| processor.generation == Generation::Gfx9,
        first: salu_writes_m0,
        second: |step| {
            matches!(
                step.instruction.opcode,
                SMovrelsB32
                    | SMovrelsB64
                    | SMovreldB32
                    | SMovreldB64
                    | DsLoadAddtidB32
                    | DsStoreAddtidB32
            ) || step.instruction.opcode.info().name.contains("_load_lds_")
        },
        when: always,
        distance: WaitStates(1),
    },
    Rule {
        id: "dpp-vgpr",
        name: "DPP reads a VGPR that the VALU wrote",
        source: VEGA,
        on: gfx8_and_gfx9,
        first: |step| is_valu(step) && writes_vector(step),
        second: is_dpp,
        when: reads_vector_result,
        distance: WaitStates(2),
    },
    Rule {
        id: "dpp-exec",
        name: "DPP follows the VALU's write of EXEC",
        source: VEGA,
        on: gfx8_and_gfx9,
        first: valu_writes_exec,
        second: is_dpp,
        when: always,
        distance: WaitStates(5),
    },
    Rule {
        id: "dot",
        name: "the result of a dot product is used other than as the sum of the same operation",
        source: "CDNA2 manual, 7.2",
        on: |processor| processor.has(Features::UNIFIED_VGPRS),
        first: is_dot,
        second: |step| is_valu(step) || is_vector_memory(step),
        when: |first, second| match first.instruction.opcode == second.instruction.opcode {
            true => feeds(first, second, &[0, 1]),
            false => {
                reads_vector_result(first, second)
                    || is_valu(second) && overwrites_vector_result(first, second)
            }
        },
        distance: WaitStates(3),
    },
    Rule {
        id: "store-data-cdna3",
        name: "the VALU overwrites the data of a wide store",
        source: CDNA3,
        on: cdna3,
        first: stores_wide_data,
        second: is_valu,
        when: overwrites_data,
        distance: WaitStates(2),
    },
    Rule {
        id: "valu-sgpr",
        name: "the VALU reads an SGPR that it wrote",
        source: CDNA3,
        on: cdna3,
        first: valu_writes_scalar,
        second: is_valu,
        when: reads_scalar_result,
        distance: WaitStates(2),
    },
    Rule {
        id: "lane-exec",
        name: "a lane is read or written after the VALU writes EXEC",
        source: CDNA3,
        on: cdna3,
        first: valu_writes_exec,
        second: |step| {
            matches!(step.instruction.opcode, VReadlaneB32 | VReadfirstlaneB32 | VWritelaneB32)
        },
        when: always,
        distance: WaitStates(4),
    },
    Rule {
        id: "readlane-vgpr",
        name: "a lane is read from a VGPR that the VALU wrote",
        source: CDNA3,
        on: cdna3,
        first: |step| is_valu(step) && writes_vector(step),
        second: |step| matches!(step.instruction.opcode, VReadlaneB32 | VReadfirstlaneB32),
        when: reads_vector_result,
        distance: WaitStates(1),
    },
    Rule {
        id: "dst-sel",
        name: "the VALU reads a result that SDWA or op_sel placed",
        source: CDNA3,
        on: cdna3,
        first: moves_result,
        second: is_valu,
        when: uses_vector_result,
        distance: WaitStates(1),
    },
    Rule {
        id: "mix-half",
        name: "the VALU uses a register of which `v_fma_mix` wrote half",
        source: LLVM,
        on: cdna3,
        first: |step| matches!(step.instruction.opcode, VFmaMixloF16 | VFmaMixhiF16),
        second: is_valu,
        when: uses_vector_result,
        distance: WaitStates(1),
    },
    Rule {
        id: "store-data-soffset",
        name: "the VALU overwrites the data of a wide buffer store with an SGPR offset",
        source: LLVM,
        on: cdna3,
        first: |step| has_wide_data(step) && has_sgpr_offset(step),
        second: is_valu,
        when: overwrites_data,
        distance: WaitStates(1),
    },
    Rule {
        id: "vskip",
        name: "a vector instruction follows a change of VSKIP",
        source: ACO,
        on: gcn,
        first: sets_vskip,
        second: Step::is_vector,
        when: always,
        distance: WaitStates(2),
    },
    Rule {
        id: "trans-forwarding",
        name: "the VALU reads a transcendental result",
        source: CDNA3,
        on: cdna3,
        first: is_trans,
        second: |step| is_valu(step) && !is_trans(step),
        when: reads_vector_result,
        distance: WaitStates(1),
    },
    Rule {
        id: "fp8-pair",
        name: "two conversions to 8-bit floats write one register",
        source: "CDNA3 manual, 7.2",
        on: cdna3,
        first: converts_to_bytes,
        second: converts_to_bytes,
        when: overwrites_vector_result,
        distance: WaitStates(1),
    },
    Rule {
        id: "cvt-part",
        name: "the VALU uses a register of which a conversion wrote a byte",
        source: LLVM,
        on: cdna4,
        first: converts_into_part,
        second: is_valu,
        when: uses_vector_result,
        distance: WaitStates(1),
    },
    Rule {
        id: "swap-vgpr",
        name: "a swap of rows reads a VGPR that the VALU wrote",
        source: LLVM,
        on: cdna4,
        first: |step| is_valu(step) && writes_vector(step),
        second: swaps_rows,
        when: reads_vector_result,
        distance: WaitStates(2),
    },
    Rule {
        id: "swap-exec",
        name: "a swap of rows follows the VALU's write of EXEC",
        source: LLVM,
        on: cdna4,
        first: valu_writes_exec,
        second: swaps_rows,
        when: always,
        distance: WaitStates(4),
    },
    Rule {
        id: "setreg-rdna2",
        name: "a hardware register is set twice",
        source: "RDNA2 manual, 5.8",
        on: gfx10,
        first: sets_register,
        second: sets_register,
        when: same_hardware_register,
        distance: WaitStates(1),
    },
    Rule {
        id: "denorm-mode",
        name: "the denormal mode changes after a float atomic",
        source: LLVM,
        on: gfx10,
        first: is_float_atomic,
        second: |step| step.instruction.opcode == SDenormMode,
        when: always,
        distance: WaitStatesOrValu(3),
    },
    Rule {
        id: "nsa-writelane",
        name: "an image instruction with separate addresses follows `v_writelane`",
        source: ACO,
        on: super::is_rdna1,
        first: |step| step.instruction.opcode == VWritelaneB32,
        second: has_separate_addresses,
        when: always,
        distance: WaitStates(1),
    },
    Rule {
        id: "cmpx-permlane",
        name: "`v_permlane` follows `v_cmpx`",
        source: "RDNA2 to RDNA4 manuals",
        on: |processor| !gcn(processor),
        first: valu_writes_exec,
        second: |step| step.instruction.opcode.info().name.starts_with("v_permlane"),
        when: always,
        distance: OneValu,
    },
    Rule {
        id: "trans-use",
        name: "the VALU reads a transcendental result",
        source: LLVM,
        on: |processor| processor.has(Features::TRANS_USE_HAZARD),
        first: is_trans,
        second: is_valu,
        when: super::halves::reads_written_half,
        distance: TransLatency,
    },
    Rule {
        id: "wmma",
        name: "a WMMA's result is a factor of the next",
        source: "RDNA4 manual, 7.12.1",
        on: |processor| processor.has(Features::WMMA),
        first: |step| step.class == Class::Matrix,
        second: |step| step.class == Class::Matrix,
        when: |first, second| feeds(first, second, &[0, 1, 3]),
        distance: OneValu,
    },
];
