//! What a target adds: its opcodes, and how its address spaces overlap.

use crate::{Cause, Memory, Operation, Scalar};
use gisel::GlobalId;
use gisel::ir::{Dialect, Opcode, PhysReg};

/// Which lanes an operation waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cooperation {
    /// None.
    Lane,
    /// Those of its wave that come to it in the same trip of every loop around it.
    Wave,
    /// All of its group that have not ended. It is a barrier, and does nothing else.
    Group,
}

/// The target's side of a run.
pub trait Host {
    /// The address space whose memory an address names, and the address there.
    fn resolve(&self, space: u8, address: u64) -> (u8, u64);

    /// The result of `G_ADDRSPACE_CAST`.
    fn cast(&self, from: u8, to: u8, address: u64) -> Result<u64, Cause>;

    /// The address of a global that the host maps itself.
    fn place(&self, _global: GlobalId) -> Option<u64> {
        None
    }

    /// Where among its arguments a legalized function finds what a call passes in this register.
    fn argument_index(&self, _register: PhysReg) -> Option<usize> {
        None
    }

    fn wave_size(&self) -> usize {
        1
    }

    fn cooperation(&self, _opcode: Opcode) -> Cooperation {
        Cooperation::Lane
    }

    /// Pushes the elements of the results of one of the target's opcodes. Where a wave cooperates,
    /// `wave` has the operation of each lane that takes part, in order.
    fn execute(
        &self,
        operation: &Operation,
        _wave: &[Operation],
        _results: &mut Vec<Scalar>,
    ) -> Result<(), Cause> {
        Err(operation.unsupported())
    }

    /// The same for an opcode that has a memory operand. `memory` is what all lanes share.
    fn access(
        &self,
        operation: &Operation,
        _wave: &[Operation],
        _memory: &mut Memory,
        _results: &mut Vec<Scalar>,
    ) -> Result<(), Cause> {
        Err(operation.unsupported())
    }
}

/// A host with no opcodes of its own. All address spaces but the stack's are one memory.
pub struct PlainHost(pub &'static Dialect);

/// The upper half of a flat address on the stack.
const STACK_APERTURE: u64 = 0x5_0000;

impl Host for PlainHost {
    fn resolve(&self, space: u8, address: u64) -> (u8, u64) {
        let on_stack = Some(space) == self.0.flat_space && address >> 32 == STACK_APERTURE;
        if space == self.0.stack_space || on_stack {
            (self.0.stack_space, address & 0xffff_ffff)
        } else {
            (self.0.entry_pointer_space, address)
        }
    }

    fn cast(&self, from: u8, _to: u8, address: u64) -> Result<u64, Cause> {
        let from_stack = from == self.0.stack_space && address != 0;
        Ok(if from_stack { STACK_APERTURE << 32 | address } else { address })
    }
}
