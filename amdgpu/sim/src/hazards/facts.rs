//! What the hazard rules ask of an instruction.

use crate::registers::{SGPR_SLOTS, registers};
use crate::step::Step;
use gisel_amdgpu_isa::{Class, Extension, ImplicitReg, Opcode, Operand, Traits, ValueType, sgpr};

// The fields of `s_waitcnt_depctr` and `s_wait_alu`.
/// SALU writes of SGPRs.
pub const SA_SDST: u32 = 0x0001;
/// VALU writes of VCC.
pub const VA_VCC: u32 = 0x0002;
/// VALU writes of other SGPRs.
pub const VA_SDST: u32 = 0x0e00;
/// VALU writes of VGPRs.
const VA_VDST: u32 = 0xf000;

pub fn is_valu(step: &Step) -> bool {
    matches!(step.class, Class::Valu | Class::Trans | Class::Matrix)
}

pub fn is_trans(step: &Step) -> bool {
    step.class == Class::Trans
}

pub fn is_mfma(step: &Step) -> bool {
    step.class == Class::Matrix && step.instruction.opcode.info().traits.contains(Traits::MFMA)
}

/// A VALU instruction other than a matrix multiplication.
pub fn is_plain_valu(step: &Step) -> bool {
    matches!(step.class, Class::Valu | Class::Trans)
}

pub fn is_dot(step: &Step) -> bool {
    step.instruction.opcode.info().name.starts_with("v_dot")
}

pub fn is_dpp(step: &Step) -> bool {
    matches!(step.instruction.extension, Extension::Dpp16(_) | Extension::Dpp8(_))
}

pub fn has_separate_addresses(step: &Step) -> bool {
    matches!(step.instruction.extension, Extension::Image(image) if !image.later_addresses.is_empty())
}

/// Anything that the scalar ALU executes.
pub fn is_salu(step: &Step) -> bool {
    matches!(step.class, Class::Salu | Class::Branch | Class::Control | Class::Message)
}

pub fn is_vmem(step: &Step) -> bool {
    matches!(step.class, Class::Vmem | Class::Flat)
}

pub fn is_vector_memory(step: &Step) -> bool {
    is_vmem(step) || step.class == Class::Lds
}

/// The 16-bit field of the instruction, or zero.
pub fn immediate(step: &Step) -> u32 {
    let field = |source: &Operand| match *source {
        Operand::Immediate(value) => Some(value as u32 & 0xffff),
        _ => None,
    };
    step.instruction.srcs.iter().find_map(field).unwrap_or(0)
}

/// Whether it waits for one of the ALU's own counters to reach zero.
pub fn waits_for(step: &Step, field: u32) -> bool {
    match step.instruction.opcode {
        Opcode::SWaitcntDepctr => immediate(step) & field == 0,
        opcode => opcode == Opcode::SWaitIdle,
    }
}

pub fn waits_for_memory(step: &Step) -> bool {
    use Opcode::*;
    matches!(
        step.instruction.opcode,
        SWaitcnt | SWaitcntVscnt | SWaitcntVmcnt | SWaitcntExpcnt | SWaitcntLgkmcnt | SWaitIdle
    )
}

/// Whether it waits until the VALU has written all its VGPRs.
pub fn drains_valu(step: &Step) -> bool {
    is_vector_memory(step) || waits_for(step, VA_VDST)
}

pub fn is_scalar(register: &usize) -> bool {
    *register < SGPR_SLOTS
}

/// Whether it writes either half of the special pair that begins at `index`.
pub fn writes_pair(step: &Step, index: u8) -> bool {
    step.writes.iter().any(|register| register & !1 == usize::from(index))
}

pub fn writes_exec(step: &Step) -> bool {
    writes_pair(step, sgpr::EXEC)
        || step.instruction.opcode.info().implicit_defs.contains(&ImplicitReg::Exec)
}

pub fn valu_writes_exec(step: &Step) -> bool {
    is_valu(step) && writes_exec(step)
}

pub fn valu_writes_scalar(step: &Step) -> bool {
    is_valu(step) && (step.writes.iter().any(is_scalar) || writes_exec(step))
}

pub fn writes_vector(step: &Step) -> bool {
    !step.writes.iter().all(is_scalar)
}

pub fn salu_writes_m0(step: &Step) -> bool {
    step.class == Class::Salu && step.writes.contains(&sgpr::M0.into())
}

/// Whether `step` writes any register of `operand`.
pub fn writes(step: &Step, operand: Operand) -> bool {
    registers(operand).any(|register| {
        step.writes.contains(&register)
            || register & !1 == usize::from(sgpr::EXEC) && writes_exec(step)
    })
}

/// Whether `second` reads a VGPR or AGPR that `first` writes.
pub fn reads_vector_result(first: &Step, second: &Step) -> bool {
    first.writes.iter().any(|register| !is_scalar(register) && second.reads.contains(register))
}

/// Whether both write one VGPR or AGPR.
pub fn overwrites_vector_result(first: &Step, second: &Step) -> bool {
    first.writes.iter().any(|register| !is_scalar(register) && second.writes.contains(register))
}

/// Whether `second` has a source among `sources` that `first` writes.
pub fn feeds(first: &Step, second: &Step, sources: &[usize]) -> bool {
    sources.iter().any(|&source| writes(first, second.instruction.srcs[source]))
}

/// Its sources, each with whether it is a lane mask.
pub fn sources(step: &Step) -> impl Iterator<Item = (Operand, bool)> {
    let slots = step.instruction.opcode.info().srcs.as_slice();
    step.instruction.srcs.into_iter().zip(slots.iter().map(|slot| slot.ty == ValueType::Mask))
}

pub fn always(_: &Step, _: &Step) -> bool {
    true
}
