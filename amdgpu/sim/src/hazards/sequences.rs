//! The hazards that depend on more than two instructions, or on the kernel's descriptor.

use super::facts::{
    has_separate_addresses, immediate, is_plain_valu, is_vector_memory, is_vmem,
    reads_vector_result, writes_pair,
};
use super::forwarding::Granularity;
use super::rdna1::{self, Reach, is_rdna1};
use super::{
    Conditions, Found, clauses, forwarding, gfx6_gfx7, matrix, outstanding, scalars, table,
};
use crate::step::{DEALLOCATE_VGPRS, Step};
use gisel_amdgpu_isa::Opcode::*;
use gisel_amdgpu_isa::{Family, Features, Generation, Operand, Processor, WaveSize, sgpr};
use std::sync::Arc;

const ABORT_TRAP: u32 = 2;

/// What the checks here remember of a wave.
#[derive(Clone, Default)]
pub struct State {
    /// For each of the two checks.
    replay: [clauses::Replay; 2],
    clause: clauses::Marked,
    forwarding: forwarding::Writes,
    word_forwarding: forwarding::Writes,
    masks: scalars::LaneMasks,
    pairs: scalars::ReadPairs,
    accesses: outstanding::Accesses,
    store_data: gfx6_gfx7::StoreData,
    vccz: gfx6_gfx7::Vccz,
    /// For each [`Reach`].
    vector_reads: [rdna1::VectorReads; 2],
    last_access: [rdna1::LastAccess; 2],
    scalar_reads: rdna1::ScalarReads,
    exec_read: rdna1::ExecRead,
    /// The last two instructions with their addresses, the latest first. Only gfx908 and gfx90a
    /// keep them.
    latest: [Option<(Arc<Step>, u32)>; 2],
    /// The address of a write to half of VCC, if no whole write has followed.
    half_of_vcc: Option<u32>,
    follows_nop: bool,
    /// The high register and the address of an `s_getpc_b64` whose result is not yet extended.
    program_counter: Option<(usize, u32)>,
    /// The address of the last instruction other than a wait, if that is `s_trap 2`.
    trap: Option<u32>,
}

pub struct Check {
    pub id: &'static str,
    pub on: fn(&Processor) -> bool,
    /// Sees every instruction, with its address.
    pub advance: fn(&mut State, &Arc<Step>, u32, &Conditions) -> Result<(), Found>,
}

fn gfx11(processor: &Processor) -> bool {
    processor.generation == Generation::Gfx11
}

fn gfx12(processor: &Processor) -> bool {
    processor.generation == Generation::Gfx12
}

pub fn found(name: &'static str, earlier: u32, cure: &str) -> Result<(), Found> {
    Err(Found { name, source: table::LLVM, earlier, cure: cure.to_owned() })
}

pub const CHECKS: &[Check] = &[
    Check {
        id: "soft-clause",
        on: |processor| processor.has(Features::XNACK),
        advance: |state, step, address, conditions| {
            if !conditions.xnack {
                return Ok(());
            }
            let result = state.replay[0].advance(step, address);
            // The next check has those runs.
            if is_vmem(step) && is_rdna1(conditions.processor) { Ok(()) } else { result }
        },
    },
    Check {
        id: "soft-clause-vmem",
        on: is_rdna1,
        advance: |state, step, address, conditions| match conditions.xnack {
            true => match state.replay[1].advance(step, address) {
                Err(found) if is_vmem(step) => Err(found),
                _ => Ok(()),
            },
            false => Ok(()),
        },
    },
    Check {
        id: "store-expcnt",
        on: |processor| processor.generation == Generation::Gfx6,
        advance: |state, step, address, _| state.store_data.advance(step, address),
    },
    Check {
        id: "smem-vccz",
        on: |processor| processor.generation < Generation::Gfx8,
        advance: |state, step, address, _| state.vccz.advance(step, address),
    },
    Check {
        id: "vmem-scalar-write",
        on: is_rdna1,
        advance: |state, step, address, _| {
            state.vector_reads[0].advance(step, address, Reach::Llvm)
        },
    },
    Check {
        id: "vmem-scalar-write-all",
        on: is_rdna1,
        advance: |state, step, address, _| state.vector_reads[1].advance(step, address, Reach::Aco),
    },
    Check {
        id: "smem-vector-write",
        on: is_rdna1,
        advance: |state, step, address, _| state.scalar_reads.advance(step, address),
    },
    Check {
        id: "cmpx-exec",
        on: is_rdna1,
        advance: |state, step, address, _| state.exec_read.advance(step, address),
    },
    Check {
        id: "lds-branch-vmem",
        on: is_rdna1,
        advance: |state, step, address, _| state.last_access[0].advance(step, address, Reach::Llvm),
    },
    Check {
        id: "lds-call-vmem",
        on: is_rdna1,
        advance: |state, step, address, _| state.last_access[1].advance(step, address, Reach::Aco),
    },
    // This comes before the check that follows the clause.
    Check {
        id: "nsa-clause",
        on: is_rdna1,
        advance: |state, step, _, _| match state.clause.open() {
            Some(start) if has_separate_addresses(step) => {
                let name = "a clause holds an image instruction with separate addresses";
                found(name, start, "a shorter clause")
            }
            _ => Ok(()),
        },
    },
    Check {
        id: "clause-kind",
        on: |processor| processor.generation >= Generation::Gfx10,
        advance: |state, step, address, conditions| {
            state.clause.advance(step, address, conditions.processor.generation)
        },
    },
    Check {
        id: "partial-forwarding",
        on: gfx11,
        advance: |state, step, address, conditions| match conditions.allocation.wave {
            WaveSize::Wave64 => state.forwarding.advance(step, address, Granularity::Source),
            WaveSize::Wave32 => Ok(()),
        },
    },
    Check {
        id: "partial-forwarding-wide",
        on: gfx11,
        advance: |state, step, address, conditions| match conditions.allocation.wave {
            WaveSize::Wave64 => state.word_forwarding.advance(step, address, Granularity::Word),
            WaveSize::Wave32 => Ok(()),
        },
    },
    Check {
        id: "mask-write",
        on: gfx11,
        advance: |state, step, address, conditions| match conditions.allocation.wave {
            WaveSize::Wave64 => state.masks.advance(step, address),
            WaveSize::Wave32 => Ok(()),
        },
    },
    Check {
        id: "sgpr-read",
        on: gfx12,
        advance: |state, step, address, _| state.pairs.advance(step, address),
    },
    Check {
        id: "system-store",
        on: gfx12,
        advance: |state, step, address, _| state.accesses.check_system_store(step, address),
    },
    Check {
        id: "barrier",
        on: |processor| processor.family < Family::Gfx90a,
        advance: |state, step, address, conditions| {
            state.accesses.check_barrier(step, address, conditions.processor.generation)
        },
    },
    Check {
        id: "shift64",
        on: |processor| matches!(processor.family, Family::Gfx90a | Family::Gfx942),
        advance: check_wide_shift,
    },
    Check {
        id: "mfma-memory",
        on: |processor| matrix::cdna1(processor) || processor.family == Family::Gfx90a,
        advance: check_memory_after_matrix,
    },
    Check {
        id: "vccz",
        on: |processor| processor.generation < Generation::Gfx10,
        advance: check_vccz,
    },
    Check {
        id: "dealloc-vgprs",
        on: |processor| processor.generation >= Generation::Gfx11,
        advance: check_deallocation,
    },
    Check { id: "getpc", on: gfx12, advance: check_program_counter },
    Check {
        id: "trap-nop",
        on: |processor| {
            ["gfx1100", "gfx1101", "gfx1102", "gfx1103"].iter().any(|it| processor.covers(it))
        },
        advance: check_trap,
    },
];

/// The hardware reads the register after a 64-bit shift's amount too, and fails if there is none.
fn check_wide_shift(
    _: &mut State,
    step: &Arc<Step>,
    address: u32,
    conditions: &Conditions,
) -> Result<(), Found> {
    let registers = conditions.allocation.vgprs + conditions.allocation.agprs;
    match (step.instruction.opcode, step.instruction.srcs[0]) {
        (VLshlrevB64 | VLshrrevB64 | VAshrrevI64, Operand::Vgpr { index, .. })
            if u32::from(index) + 1 == registers =>
        {
            let name = "a 64-bit shift has its amount in the wave's last VGPR";
            found(name, address, "another register")
        }
        _ => Ok(()),
    }
}

/// Memory waits for a result of the VALU, but not across an AGPR move on gfx908, or across an `f64`
/// MFMA on gfx90a.
fn check_memory_after_matrix(
    state: &mut State,
    step: &Arc<Step>,
    address: u32,
    conditions: &Conditions,
) -> Result<(), Found> {
    let hides = |step: &Step| match matrix::cdna1(conditions.processor) {
        true => matrix::reads_agpr(step) || matrix::writes_agpr(step),
        false => matrix::is_dgemm(step),
    };
    let [between, writer] = std::mem::take(&mut state.latest);
    let is_hidden = between.as_ref().is_some_and(|it| hides(&it.0)) && is_vector_memory(step);
    state.latest = [Some((step.clone(), address)), between];
    match writer {
        Some((writer, earlier))
            if is_hidden && is_plain_valu(&writer) && reads_vector_result(&writer, step) =>
        {
            let name = "memory reads a result of the VALU across a matrix instruction";
            found(name, earlier, "1 more wait state")
        }
        _ => Ok(()),
    }
}

fn check_vccz(
    state: &mut State,
    step: &Arc<Step>,
    address: u32,
    _: &Conditions,
) -> Result<(), Found> {
    if writes_pair(step, sgpr::VCC) {
        let is_whole = [0, 1].iter().all(|half| step.writes.contains(&(sgpr::VCC + half).into()));
        state.half_of_vcc = (!is_whole).then_some(address);
    }
    match (step.instruction.opcode, state.half_of_vcc) {
        (SCbranchVccz | SCbranchVccnz, Some(earlier)) => {
            let name = "a branch reads VCCZ, which a write to half of VCC does not update";
            found(name, earlier, "`s_mov_b64 vcc, vcc`")
        }
        _ => Ok(()),
    }
}

fn check_deallocation(
    state: &mut State,
    step: &Arc<Step>,
    address: u32,
    _: &Conditions,
) -> Result<(), Found> {
    let opcode = step.instruction.opcode;
    let follows_nop = std::mem::replace(&mut state.follows_nop, opcode == SNop);
    if opcode == SSendmsg && immediate(step) == u32::from(DEALLOCATE_VGPRS) && !follows_nop {
        return found("the wave frees its VGPRs at once", address, "an `s_nop` before it");
    }
    Ok(())
}

fn check_program_counter(
    state: &mut State,
    step: &Arc<Step>,
    address: u32,
    _: &Conditions,
) -> Result<(), Found> {
    let opcode = step.instruction.opcode;
    let unextended = state.program_counter.filter(|it| step.reads.contains(&it.0));
    state.program_counter.take_if(|it| step.writes.contains(&it.0));
    if let (SGetpcB64, Operand::Sgpr { index, .. }) = (opcode, step.instruction.defs[0]) {
        state.program_counter = Some((usize::from(index) + 1, address));
    }
    match unextended {
        Some((_, earlier)) if opcode != SSextI32I16 => {
            let name = "the program counter is used without its sign";
            found(name, earlier, "`s_sext_i32_i16` on its high half")
        }
        _ => Ok(()),
    }
}

/// A launch ends at the trap, so only the static check sees what follows.
fn check_trap(
    state: &mut State,
    step: &Arc<Step>,
    address: u32,
    _: &Conditions,
) -> Result<(), Found> {
    if !step.is_working() {
        return Ok(());
    }
    let opcode = step.instruction.opcode;
    let trap = (opcode == STrap && immediate(step) == ABORT_TRAP).then_some(address);
    match std::mem::replace(&mut state.trap, trap) {
        Some(earlier) if opcode != SSendmsgRtnB32 => {
            let name = "the wave goes on after a trap that may do nothing";
            found(name, earlier, "code that interrupts the host and halts")
        }
        _ => Ok(()),
    }
}
