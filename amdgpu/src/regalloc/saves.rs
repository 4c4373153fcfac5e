//! Finds the registers that a callable function must save, and the VGPRs in which it keeps the SGPRs.

use super::budget::Budget;
use super::code::{File, PerFile, RegSet, allocatable};
use super::flatten::Flattener;
use super::spill::Plan;
use crate::machine::frame::Frame;
use crate::machine::prologue::Saves;
use crate::target::convention::{FRAME_POINTER, RETURN_ADDRESS};
use gisel::{Error, Loc, Result};

/// `used` are the registers that the function writes, and gains those that saving does. `saves` has
/// the VGPRs of whole-wave mode.
pub fn find(
    saves: &mut Saves,
    used: &mut PerFile<RegSet>,
    (budget, frame, plan): (&Budget, Frame, &Plan),
    flattener: &Flattener,
    loc: Loc,
) -> Result<()> {
    let changed = PerFile::from_fn(|file| {
        ((used[file] | flattener.clobbered[file]) & budget.callee_saved[file])
            - flattener.returned[file]
    });
    if changed[File::Accumulator] != RegSet::EMPTY {
        return Err(Error::unsupported(loc, "a callable function cannot save its caller's AGPRs"));
    }
    // It may save those for the sake of a callee of another convention, which need not use them.
    *used = PerFile::from_fn(|file| used[file] | changed[file]);
    let pointers = [(RETURN_ADDRESS, frame.has_calls), (FRAME_POINTER, frame.moves_stack_pointer)];
    let pointers = pointers.into_iter().filter(|it| it.1).filter_map(|it| allocatable(it.0));
    saves.sgprs.extend(pointers.flat_map(|it| it.1).chain(changed[File::Scalar].iter()));
    let count = saves.sgprs.len().div_ceil(frame.wave.lanes() as usize);
    let spare = plan.lane_candidates - used[File::Vector];
    saves.whole_wave.splice(0..0, spare.iter().take(count));
    if spare.iter().count() < count {
        return Err(Error::limit(loc, "no VGPR is left in which to save the caller's SGPRs"));
    }
    saves.whole_wave.extend(&plan.reserved.lanes);
    saves.whole_wave.iter().for_each(|&vgpr| used[File::Vector].insert(vgpr));
    saves.vgprs.extend(changed[File::Vector].iter().filter(|it| !saves.whole_wave.contains(it)));
    Ok(())
}
