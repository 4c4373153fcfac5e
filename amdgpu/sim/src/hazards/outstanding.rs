//! Instructions that must not issue while any memory access is outstanding.

use super::facts::{immediate, is_vmem};
use super::{Found, table};
use crate::step::Step;
use gisel_amdgpu_isa::{Class, Encoding, Generation, Opcode, SYSTEM_SCOPE, Traits, WaitCounts};

/// For each counter, the address of the latest access since a wait for zero.
#[derive(Clone, Default)]
pub struct Accesses {
    loads: Option<u32>,
    stores: Option<u32>,
    samples: Option<u32>,
    /// Before gfx12, LDS accesses too.
    scalars: Option<u32>,
}

impl Accesses {
    /// Before gfx90a, a wave that faults while it is at a barrier cannot leave it.
    pub fn check_barrier(
        &mut self,
        step: &Step,
        address: u32,
        generation: Generation,
    ) -> Result<(), Found> {
        match step.class {
            Class::Smem | Class::Lds => self.scalars = Some(address),
            _ if is_access(step) => self.loads = Some(address),
            _ if step.instruction.opcode == Opcode::SWaitcnt => {
                let counts = WaitCounts::decode(generation, immediate(step) as u16);
                self.loads.take_if(|_| counts.vm == 0);
                self.scalars.take_if(|_| counts.lgkm == 0);
            }
            _ if step.instruction.opcode == Opcode::SBarrier => {
                return self.require_none("a barrier is reached while an access is outstanding");
            }
            _ => {}
        }
        Ok(())
    }

    /// A global or flat store may be a relaxed atomic one, which has the same bits and needs no wait.
    /// Only the other encodings can be judged.
    pub fn check_system_store(&mut self, step: &Step, address: u32) -> Result<(), Found> {
        use Opcode::*;
        let (instruction, count) = (&step.instruction, immediate(step));
        let traits = instruction.opcode.info().traits;
        if traits & (Traits::LOADS | Traits::STORES) == Traits::STORES
            && instruction.memory().scope == SYSTEM_SCOPE
            && !matches!(instruction.encoding, Encoding::Global | Encoding::Flat)
        {
            self.require_none("a store at system scope may overtake an earlier access")?;
        }
        match (instruction.opcode, count) {
            (SWaitLoadcnt, 0) | (SWaitLoadcntDscnt, ..=0xff) => self.loads = None,
            (SWaitStorecnt, 0) | (SWaitStorecntDscnt, ..=0xff) => self.stores = None,
            (SWaitSamplecnt, 0) => self.samples = None,
            (SWaitKmcnt, 0) => self.scalars = None,
            (SWaitcnt | SWaitIdle, _) => *self = Accesses::default(),
            _ if step.class == Class::Smem => self.scalars = Some(address),
            _ if !is_access(step) => {}
            _ if step.writes.is_empty() => self.stores = Some(address),
            _ if instruction.encoding == Encoding::Vsample => self.samples = Some(address),
            _ => self.loads = Some(address),
        }
        Ok(())
    }

    fn require_none(&self, name: &'static str) -> Result<(), Found> {
        let earlier = self.loads.or(self.stores).or(self.samples).or(self.scalars);
        let cure = "a wait until its counter is zero";
        earlier.map_or(Ok(()), |earlier| {
            Err(Found { name, source: table::LLVM, earlier, cure: cure.to_owned() })
        })
    }
}

/// A vector memory instruction other than a cache control.
fn is_access(step: &Step) -> bool {
    is_vmem(step) && !step.instruction.opcode.info().srcs.is_empty()
}
