//! Checks a kernel's code without running it.
//!
//! One sweep visits every instruction in the order of addresses, which covers each path that falls
//! through. Each branch is also followed for a short way, so the time stays linear.

use crate::error::{Error, FaultKind, Stop, stop};
use crate::execute::Code;
use crate::hazards::History;
use crate::loader::{Image, Kernel};
use crate::step::Step;
use gisel_amdgpu_isa::{Operand, Traits};
use std::sync::Arc;

/// How many instructions are checked after a branch. No hazard with a distance reaches further.
const FOLLOWED: usize = 24;

pub struct Checker<'a> {
    pub code: &'a mut Code,
    pub image: &'a Image,
    pub kernel: &'a Kernel,
}

impl Checker<'_> {
    pub fn run(&mut self) -> Result<(), Error> {
        if let Err(cause) = self.kernel.descriptor.check_errata(self.code.processor) {
            return Err(Error::Launch(format!("{:?}: {cause}", self.kernel.metadata.name)));
        }
        let (mut address, mut history) = (self.kernel.descriptor.entry, History::default());
        while address < self.kernel.end {
            let step = self.visit(address, &mut history)?;
            address += u64::from(step.size);
            if let Some(target) = branch_target(&step, address) {
                self.follow(target, history.clone())?;
            }
            if !falls_through(&step) {
                history = History::default();
            }
        }
        Ok(())
    }

    fn follow(&mut self, mut address: u64, mut history: History) -> Result<(), Error> {
        for _ in 0..FOLLOWED {
            let step = self.visit(address, &mut history)?;
            address += u64::from(step.size);
            if !falls_through(&step) {
                let Some(target) = branch_target(&step, address) else { break };
                address = target;
            }
            if address >= self.kernel.end {
                break;
            }
        }
        Ok(())
    }

    fn visit(&mut self, address: u64, history: &mut History) -> Result<Arc<Step>, Error> {
        let (image, allocation) = (self.image, self.kernel.descriptor.allocation);
        let checked = self.code.fetch(image, address).and_then(|prepared| {
            let step = prepared.step.clone();
            self.code.check_hazards(image, history, allocation, &step, address as u32)?;
            match step.illegal {
                Some(rule) => stop(FaultKind::Illegal, rule),
                None => Ok(step),
            }
        });
        let fault = |stop: Box<Stop>| self.code.fault(image, *stop, address as u32);
        checked.map_err(|stop| Error::Fault(Box::new(fault(stop))))
    }
}

fn falls_through(step: &Step) -> bool {
    !step.instruction.opcode.info().traits.contains(Traits::BARRIER)
}

/// Where a branch by a distance leads, if `next` is the address after it.
fn branch_target(step: &Step, next: u64) -> Option<u64> {
    let is_branch = step.instruction.opcode.info().traits.contains(Traits::BRANCH);
    match step.instruction.srcs[0] {
        Operand::Immediate(dwords) if is_branch => {
            Some(next.wrapping_add_signed(4 * i64::from(dwords as i16)))
        }
        _ => None,
    }
}
