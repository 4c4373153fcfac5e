//! Which atomic operations can be left to their instruction.
//!
//! Over PCIe, and on fine-grained memory, most of them do nothing or are not atomic. The conditions
//! are those of AMDGPUUsage for `amdgpu.no.fine.grained.memory` and `amdgpu.no.remote.memory`.

use crate::target::dialect::space;
use crate::target::isa_facts::IsaFacts;
use crate::target::scopes::{Reach, ScopeInfo};
use gisel::Type;
use gisel::ir::op::*;
use gisel::ir::{MemFlags, MemOperand, Opcode};
use gisel_amdgpu_isa::{Features, Processor, Pseudo};

/// Whether an operation on a word or more needs no compare-and-swap loop.
pub fn is_native(processor: &Processor, opcode: Opcode, mem: &MemOperand, flushes: bool) -> bool {
    let is_integer = match opcode {
        // Every bus carries these.
        G_ATOMIC_CMPXCHG | G_ATOMICRMW_XCHG | G_ATOMICRMW_ADD => return true,
        G_ATOMICRMW_SUB
        | G_ATOMICRMW_AND
        | G_ATOMICRMW_OR
        | G_ATOMICRMW_XOR
        | G_ATOMICRMW_MAX
        | G_ATOMICRMW_MIN
        | G_ATOMICRMW_UMAX
        | G_ATOMICRMW_UMIN
        | G_ATOMICRMW_UINC_WRAP
        | G_ATOMICRMW_UDEC_WRAP => true,
        _ if float_atomic(opcode, mem).is_some_and(|it| it.on(processor).is_some()) => false,
        _ => return false,
    };
    if matches!(mem.space, space::LOCAL | space::REGION | space::PRIVATE) {
        return true;
    }
    let generation = IsaFacts::of(processor);
    // gfx942 is ahead of its generation.
    let is_recent = generation.has_fine_grained_atomics
        || processor.has(Features::UNIFIED_VGPRS | Features::ARCHITECTED_FLAT_SCRATCH);
    let is_system = ScopeInfo::of(mem.scope).reach == Reach::System;
    let [is_coarse, is_near, may_flush] =
        [MemFlags::COARSE_GRAINED, MemFlags::NOT_REMOTE, MemFlags::MAY_FLUSH]
            .map(|flag| mem.flags.contains(flag));
    let works = is_coarse || is_recent && !is_system || is_near && (is_integer || is_recent);
    let loses_subnormals = (opcode, mem.ty) == (G_ATOMICRMW_FADD, Type::F32)
        && !is_recent
        && generation.atomic_fadd_flushes;
    works && (!loses_subnormals || may_flush || flushes)
}

/// The instruction for an update by a float, on any processor that has one.
pub fn float_atomic(opcode: Opcode, mem: &MemOperand) -> Option<Pseudo> {
    let [flat, global, local, buffer] = match (opcode, mem.ty) {
        (G_ATOMICRMW_FADD, Type::F32) => [
            Pseudo::FLAT_ATOMIC_ADD_F32_RTN,
            Pseudo::GLOBAL_ATOMIC_ADD_F32_RTN,
            Pseudo::DS_ADD_RTN_F32,
            Pseudo::BUFFER_ATOMIC_ADD_F32_OFFEN_RTN,
        ],
        (G_ATOMICRMW_FADD, Type::F64) => [
            Pseudo::FLAT_ATOMIC_ADD_F64_RTN,
            Pseudo::GLOBAL_ATOMIC_ADD_F64_RTN,
            Pseudo::DS_ADD_RTN_F64,
            Pseudo::BUFFER_ATOMIC_ADD_F64_OFFEN_RTN,
        ],
        // A processor that has the minimum has the maximum.
        (G_ATOMICRMW_FMIN | G_ATOMICRMW_FMAX, Type::F32) => [
            Pseudo::FLAT_ATOMIC_FMIN_RTN,
            Pseudo::GLOBAL_ATOMIC_FMIN_RTN,
            Pseudo::DS_MIN_RTN_F32,
            Pseudo::BUFFER_ATOMIC_FMIN_OFFEN_RTN,
        ],
        (G_ATOMICRMW_FMIN | G_ATOMICRMW_FMAX, Type::F64) => [
            Pseudo::FLAT_ATOMIC_MIN_F64_RTN,
            Pseudo::GLOBAL_ATOMIC_MIN_F64_RTN,
            Pseudo::DS_MIN_RTN_F64,
            Pseudo::BUFFER_ATOMIC_MIN_F64_OFFEN_RTN,
        ],
        _ => return None,
    };
    match mem.space {
        space::FLAT => Some(flat),
        space::GLOBAL => Some(global),
        space::LOCAL => Some(local),
        space::BUFFER_FAT | space::BUFFER_STRIDED => Some(buffer),
        _ => None,
    }
}
