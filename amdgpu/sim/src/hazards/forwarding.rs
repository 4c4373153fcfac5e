//! gfx11 in wave64 forwards half of a result wrongly, if a VALU instruction reads two fresh VGPRs
//! and the SALU changed EXEC between their writes.

use super::facts::{drains_valu, is_salu, is_scalar, is_valu, writes_exec};
use super::{Found, table};
use crate::registers::registers;
use crate::step::Step;
use std::collections::VecDeque;
use std::sync::Arc;

/// The most VALU instructions between the later write and the read.
const BEFORE_READ: usize = 4;
/// The most VALU instructions between the two writes.
const BETWEEN_WRITES: usize = 2;

/// What counts as one of the two VGPRs.
#[derive(Clone, Copy)]
pub enum Granularity {
    /// A whole source, as in LLVM.
    Source,
    /// Each word of a source, as in ACO.
    Word,
}

#[derive(Clone)]
struct Write {
    step: Arc<Step>,
    address: u32,
    /// The SALU wrote EXEC after it, before the next VALU instruction.
    exec_changed: bool,
}

/// The latest VALU instructions, newest first.
#[derive(Clone, Default)]
pub struct Writes(VecDeque<Write>);

impl Writes {
    pub fn advance(
        &mut self,
        step: &Arc<Step>,
        address: u32,
        granularity: Granularity,
    ) -> Result<(), Found> {
        if drains_valu(step) {
            self.0.clear();
        } else if is_valu(step) {
            if let Some(earlier) = self.split_sources(step, granularity) {
                return Err(Found {
                    name: "the VALU reads two VGPRs that were written either side of a change of EXEC",
                    source: match granularity {
                        Granularity::Source => table::LLVM,
                        Granularity::Word => table::ACO,
                    },
                    earlier,
                    cure: "a wait for va_vdst(0)".to_owned(),
                });
            }
            self.0.truncate(BEFORE_READ + BETWEEN_WRITES + 1);
            self.0.push_front(Write { step: step.clone(), address, exec_changed: false });
        } else if let Some(last) = self.0.front_mut() {
            last.exec_changed |= is_salu(step) && writes_exec(step);
        }
        Ok(())
    }

    /// The address of the earlier of two such writes.
    fn split_sources(&self, reader: &Step, granularity: Granularity) -> Option<u32> {
        let sources = reader.instruction.srcs.into_iter().map(registers);
        let units = sources.filter(|source| !is_scalar(&source.start)).flat_map(|source| {
            let width = match granularity {
                Granularity::Source => source.len(),
                Granularity::Word => 1,
            };
            source.step_by(width).map(move |first| first..first + width)
        });
        let ages = units.filter_map(|granularity| {
            self.0
                .iter()
                .position(|it| granularity.clone().any(|word| it.step.writes.contains(&word)))
        });
        let later = ages.clone().min().filter(|&age| age <= BEFORE_READ)?;
        let change = (later + 1..self.0.len()).find(|&age| self.0[age].exec_changed)?;
        let earlier = ages.filter(|&age| age >= change).min()?;
        (earlier - later - 1 <= BETWEEN_WRITES).then(|| self.0[earlier].address)
    }
}
