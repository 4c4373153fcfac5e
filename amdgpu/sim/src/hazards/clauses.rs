//! Runs of instructions that the hardware treats as one.

use super::Found;
use super::facts::{immediate, is_valu, is_vmem};
use crate::step::Step;
use gisel_amdgpu_isa::{Class, Generation, MemoryOp, Opcode};
use std::collections::VecDeque;
use std::sync::Arc;

/// How far back a run is checked. LLVM looks no further, so its code breaks the rule beyond that.
const REPLAYED: usize = 5;

/// The latest of consecutive scalar, or vector, memory instructions, with their addresses. With
/// XNACK, a page fault repeats them.
#[derive(Clone, Default)]
pub struct Replay(VecDeque<(Arc<Step>, u32)>);

impl Replay {
    pub fn advance(&mut self, step: &Arc<Step>, address: u32) -> Result<(), Found> {
        let is_scalar = |step: &Step| step.class == Class::Smem;
        if !is_scalar(step) && !is_vmem(step) {
            self.0.clear();
            return Ok(());
        }
        self.0.retain(|(earlier, _)| is_scalar(earlier) == is_scalar(step));
        self.0.truncate(REPLAYED);
        // Stores alone leave nothing that a replay could find changed.
        let has_results = self.0.iter().any(|(earlier, _)| !earlier.writes.is_empty());
        self.0.push_front((step.clone(), address));
        let is_written =
            |register| self.0.iter().any(|(writer, _)| writer.writes.contains(register));
        if has_results && self.0.iter().any(|(reader, _)| reader.reads.iter().any(is_written)) {
            return Err(Found {
                name: "a run of memory instructions overwrites its own source, and XNACK may replay it",
                source: "Vega manual, chapter 7",
                earlier: self.0[1].1,
                cure: "an `s_nop` in the run".to_owned(),
            });
        }
        Ok(())
    }
}

/// What all instructions of a clause have in common.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Valu,
    Memory(Class),
    /// From gfx11 on, vector loads, stores and atomics do not mix.
    Loads(Class),
    Stores(Class),
    Atomics(Class),
}

fn kind(step: &Step, generation: Generation) -> Option<Kind> {
    let operation = step.instruction.opcode.info().access().map(|access| access.operation);
    Some(match step.class {
        _ if is_valu(step) => Kind::Valu,
        Class::Vmem | Class::Flat if generation >= Generation::Gfx11 => match operation {
            Some(MemoryOp::Atomic(_)) => Kind::Atomics(step.class),
            _ if step.writes.is_empty() => Kind::Stores(step.class),
            _ => Kind::Loads(step.class),
        },
        Class::Smem | Class::Lds | Class::Vmem | Class::Flat => Kind::Memory(step.class),
        _ => return None,
    })
}

/// The instructions that `s_clause` marks.
#[derive(Clone, Default)]
pub struct Marked {
    start: u32,
    remaining: u32,
    kind: Option<Kind>,
}

impl Marked {
    /// The address of the `s_clause` that covers the next instruction.
    pub fn open(&self) -> Option<u32> {
        (self.remaining != 0).then_some(self.start)
    }

    pub fn advance(
        &mut self,
        step: &Step,
        address: u32,
        generation: Generation,
    ) -> Result<(), Found> {
        use Opcode::{SClause, SDelayAlu, SNop, SSleep};
        if self.remaining == 0 {
            if step.instruction.opcode == SClause {
                *self =
                    Marked { start: address, remaining: (immediate(step) & 63) + 1, kind: None };
            }
            return Ok(());
        }
        self.remaining -= 1;
        let fits = match (kind(step, generation), step.instruction.opcode) {
            (Some(kind), _) => *self.kind.get_or_insert(kind) == kind,
            (_, SNop | SSleep) => self.kind.is_some(),
            (_, SDelayAlu) => self.kind.is_some_and(|kind| kind != Kind::Valu),
            _ => false,
        };
        if fits {
            return Ok(());
        }
        Err(Found {
            name: "a clause holds an instruction of another kind",
            source: "RDNA3 manual, 5.2",
            earlier: self.start,
            cure: "a shorter clause".to_owned(),
        })
    }
}
