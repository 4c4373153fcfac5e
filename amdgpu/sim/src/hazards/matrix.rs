//! The hazards of MFMA, and of gfx908's moves to and from AGPRs.

use super::Distance::{Passes, WaitStates};
use super::Rule;
use super::facts::*;
use crate::registers::dwords;
use crate::step::Step;
use gisel_amdgpu_isa::Opcode::{VAccvgprReadB32, VAccvgprWriteB32};
use gisel_amdgpu_isa::{Extension, Family, Features, Processor};

/// No distance here is greater.
pub const LONGEST: u64 = 20;

const CDNA1: &str = "CDNA1 manual, 7.2";
const CDNA: &str = "CDNA2 to CDNA4 manuals, chapter 7";

const FACTORS: &[usize] = &[0, 1];
const SUM: &[usize] = &[2];

/// The pipelines that the manuals tell apart.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Unit {
    /// The manuals' XDL: factors narrower than 32 bits, and before gfx942 those of 32 bits too.
    Narrow,
    Single,
    Double,
}

fn unit(processor: &Processor, mfma: &Step) -> Unit {
    match mfma.instruction.opcode.info().name.as_str() {
        name if name.ends_with("f64") => Unit::Double,
        name if name.ends_with("xf32") || processor.family != Family::Gfx942 => Unit::Narrow,
        name if name.ends_with("f32") => Unit::Single,
        _ => Unit::Narrow,
    }
}

/// How many times four cycles the instruction takes.
fn passes(processor: &Processor, mfma: &Step) -> u64 {
    let name = mfma.instruction.opcode.info().name.as_str();
    let side: u64 = match name {
        _ if name.contains("_32x32x") => 32,
        _ if name.contains("_16x16x") => 16,
        _ => 4,
    };
    let is_one_block = u64::from(dwords(mfma.instruction.defs[0])) * 64 == side * side;
    let has_bytes =
        name.ends_with("f8f6f4") && mfma.instruction.srcs[..2].iter().any(|&it| dwords(it) == 8);
    let is_fast = processor.family == Family::Gfx942 && is_one_block && !has_bytes;
    match unit(processor, mfma) {
        Unit::Double if side == 4 => 4,
        Unit::Double if cdna4(processor) => 16,
        Unit::Narrow if is_fast => side / 4,
        _ => side / 2,
    }
}

pub fn cdna1(processor: &Processor) -> bool {
    processor.has(Features::AGPRS) && !later(processor)
}

fn later(processor: &Processor) -> bool {
    processor.has(Features::UNIFIED_VGPRS)
}

pub fn cdna4(processor: &Processor) -> bool {
    processor.covers("gfx950")
}

pub fn is_dgemm(step: &Step) -> bool {
    is_mfma(step) && step.instruction.opcode.info().name.ends_with("f64")
}

/// The indices of a sparse product and the scales of a scaled one are read with the factors.
fn feeds_factors(first: &Step, second: &Step) -> bool {
    feeds(first, second, &[0, 1, 3])
        || matches!(second.instruction.extension, Extension::Mfma(it) if it.scales.iter().any(|&scale| writes(first, scale)))
}

fn is_same_sum(first: &Step, second: &Step) -> bool {
    first.instruction.defs[0] == second.instruction.srcs[2]
}

/// Until an MFMA's result can be the sum that `second` starts from.
fn until_summed(processor: &Processor, first: &Step, second: &Step) -> u64 {
    until_accumulated(processor, first, second, is_same_sum(first, second))
}

/// Whether two different operations share an accumulator, which is then not forwarded.
fn changes_operation(first: &Step, second: &Step) -> bool {
    let operation = |step: &Step| match (step.instruction.opcode, step.instruction.extension) {
        (opcode, Extension::Mfma(it)) if opcode.info().name.ends_with("f8f6f4") => {
            (opcode, it.cbsz, it.blgp)
        }
        (opcode, _) => (opcode, 0, 0),
    };
    is_same_sum(first, second) && operation(first) != operation(second)
}

fn until_accumulated(processor: &Processor, first: &Step, second: &Step, forwards: bool) -> u64 {
    use Unit::*;
    let passes = passes(processor, first);
    let (from, to) = (unit(processor, first), unit(processor, second));
    let is_cdna2 = processor.family == Family::Gfx90a;
    match (from, to) {
        (Double, Narrow) => 0,
        (Double, _) if passes == 4 => 4,
        _ if forwards => {
            if passes == 2 && !is_cdna2 {
                2
            } else {
                0
            }
        }
        (Double, _) => passes + 1,
        (Single, Narrow) if cdna4(processor) => 0,
        (Single, _) => passes,
        (Narrow, _) if is_cdna2 => passes + u64::from(to == Double),
        (Narrow, _) => passes + 1 + u64::from(cdna4(processor) && (to == Narrow || passes > 2)),
    }
}

/// Until an MFMA's result is in its registers, for `second` to use.
fn until_written(processor: &Processor, first: &Step, second: &Step) -> u64 {
    let passes = passes(processor, first);
    match unit(processor, first) {
        Unit::Double if is_vector_memory(second) => {
            if passes == 4 {
                9
            } else {
                18
            }
        }
        Unit::Double if passes == 4 => 6,
        Unit::Double => passes + 3,
        Unit::Single => passes + 2,
        Unit::Narrow => passes + 3 + u64::from(cdna4(processor) && passes > 2),
    }
}

pub fn reads_agpr(step: &Step) -> bool {
    step.instruction.opcode == VAccvgprReadB32
}

pub fn writes_agpr(step: &Step) -> bool {
    step.instruction.opcode == VAccvgprWriteB32
}

pub const RULES: &[Rule] = &[
    Rule {
        id: "mfma-chain",
        name: "two different MFMAs share an accumulator",
        source: super::table::LLVM,
        on: |processor| processor.has(Features::AGPRS),
        first: is_mfma,
        second: is_mfma,
        when: changes_operation,
        distance: Passes(|processor, first, second| match cdna1(processor) {
            true => 2,
            false => until_accumulated(processor, first, second, false),
        }),
    },
    Rule {
        id: "mfma",
        name: "an MFMA reads a register that the VALU wrote",
        source: CDNA,
        on: later,
        first: |step| is_plain_valu(step) && writes_vector(step),
        second: is_mfma,
        when: reads_vector_result,
        distance: WaitStates(2),
    },
    Rule {
        id: "mfma",
        name: "an MFMA follows the VALU's write of EXEC",
        source: CDNA,
        on: later,
        first: valu_writes_exec,
        second: is_mfma,
        when: always,
        distance: WaitStates(4),
    },
    Rule {
        id: "mfma",
        name: "an MFMA's result is the sum of another",
        source: CDNA,
        on: later,
        first: is_mfma,
        second: is_mfma,
        when: |first, second| feeds(first, second, SUM),
        distance: Passes(until_summed),
    },
    Rule {
        id: "mfma",
        name: "an MFMA's result is a factor of another",
        source: CDNA,
        on: later,
        first: is_mfma,
        second: is_mfma,
        when: feeds_factors,
        distance: Passes(until_written),
    },
    Rule {
        id: "mfma",
        name: "an MFMA's result is read or overwritten",
        source: CDNA,
        on: later,
        first: is_mfma,
        second: |step| is_plain_valu(step) || is_vector_memory(step),
        when: |first, second| {
            reads_vector_result(first, second)
                || is_valu(second) && overwrites_vector_result(first, second)
        },
        distance: Passes(until_written),
    },
    Rule {
        id: "mfma",
        name: "the VALU overwrites the sum that an MFMA starts from",
        source: CDNA,
        on: later,
        first: is_mfma,
        second: is_plain_valu,
        when: |first, second| feeds(second, first, SUM),
        distance: Passes(|processor, first, _| match unit(processor, first) {
            Unit::Narrow => passes(processor, first) - 1,
            _ => 0,
        }),
    },
    Rule {
        id: "mfma",
        name: "the matrix unit reads a VGPR that the VALU wrote",
        source: CDNA1,
        on: cdna1,
        first: |step| is_plain_valu(step) && writes_vector(step) && !writes_agpr(step),
        second: |step| is_mfma(step) || writes_agpr(step),
        when: reads_vector_result,
        distance: WaitStates(2),
    },
    Rule {
        id: "mfma",
        name: "the matrix unit follows the VALU's write of EXEC",
        source: CDNA1,
        on: cdna1,
        first: valu_writes_exec,
        second: |step| is_mfma(step) || writes_agpr(step),
        when: always,
        distance: WaitStates(4),
    },
    Rule {
        id: "mfma",
        name: "an MFMA's result overlaps the sum of another",
        source: CDNA1,
        on: cdna1,
        first: is_mfma,
        second: is_mfma,
        when: |first, second| feeds(first, second, SUM) && !is_same_sum(first, second),
        distance: WaitStates(2),
    },
    Rule {
        id: "mfma",
        name: "an MFMA's result is a factor of another",
        source: CDNA1,
        on: cdna1,
        first: is_mfma,
        second: is_mfma,
        when: |first, second| feeds(first, second, FACTORS),
        distance: WaitStates(4),
    },
    Rule {
        id: "mfma",
        name: "an MFMA's result is read",
        source: CDNA1,
        on: cdna1,
        first: is_mfma,
        second: reads_agpr,
        when: reads_vector_result,
        distance: Passes(|processor, first, _| passes(processor, first) + 2),
    },
    Rule {
        id: "mfma",
        name: "an MFMA's result is overwritten",
        source: CDNA1,
        on: cdna1,
        first: is_mfma,
        second: writes_agpr,
        when: overwrites_vector_result,
        distance: Passes(|processor, first, _| passes(processor, first) - 1),
    },
    Rule {
        id: "mfma",
        name: "the sum that an MFMA starts from is overwritten",
        source: CDNA1,
        on: cdna1,
        first: is_mfma,
        second: writes_agpr,
        when: |first, second| feeds(second, first, SUM),
        distance: Passes(|processor, first, _| passes(processor, first).saturating_sub(3)),
    },
    Rule {
        id: "mfma",
        name: "an AGPR is an MFMA's sum after it is written",
        source: CDNA1,
        on: cdna1,
        first: writes_agpr,
        second: is_mfma,
        when: |first, second| feeds(first, second, SUM),
        distance: WaitStates(1),
    },
    Rule {
        id: "mfma",
        name: "an AGPR is read after it is written",
        source: CDNA1,
        on: cdna1,
        first: writes_agpr,
        second: |step| is_mfma(step) || reads_agpr(step),
        when: |first, second| feeds(first, second, FACTORS),
        distance: WaitStates(3),
    },
    Rule {
        id: "mfma",
        name: "memory reads a VGPR that came from an AGPR",
        source: super::table::LLVM,
        on: cdna1,
        first: reads_agpr,
        second: is_vector_memory,
        when: reads_vector_result,
        distance: WaitStates(2),
    },
];
