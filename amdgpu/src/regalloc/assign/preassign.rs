//! Assigns the wide bundles of a nearly full file before the walk, by linear scan. Narrow values
//! then fill the gaps between them, and cannot fragment the runs that they need.

use super::Assignment;
use super::bundles::{Bundles, LiveRange};
use super::register_file::RegisterFile;
use crate::regalloc::code::*;

/// Narrower bundles find room easily enough.
const WIDE: usize = 4;

impl RegisterFile {
    /// The first register that a result has in a wide bundle, if only narrow values are in its way.
    /// Evicting those costs less than a misplaced tuple, which would displace the next one.
    pub fn blocked_by_narrow_values(
        &self,
        code: &Code,
        bundles: &mut Bundles,
        value: Value,
        width: u16,
    ) -> Option<u16> {
        let mut wide_register = |value: Value| {
            let data = Some(&code.values[value]).filter(|it| it.bundle != NONE)?;
            let (index, slot) = bundles.locate(data);
            let bundle = bundles.all[index];
            (usize::from(bundle.width) >= WIDE && bundle.base != NOWHERE)
                .then(|| bundle.base + slot)
        };
        let first = wide_register(value)?;
        let mut taken = (first..first + width).filter(|&at| self.taken.contains(at)).peekable();
        taken.peek()?;
        taken.all(|at| wide_register(self.occupants[usize::from(at)]).is_none()).then_some(first)
    }
}

impl Assignment {
    pub fn preassign_wide(&mut self, code: &mut Code, file: File) {
        let Assignment { files, bundles, wide, free_from, .. } = self;
        for group in 0..code.group_count() {
            let members = code.members(group);
            let first = &code.values[members[0]];
            // The results of a dead instruction need no registers.
            let is_read = || members.iter().any(|&it| code.values[it].end != 0);
            if members.len() >= WIDE
                && (first.file, first.group, first.bundle) == (file, group, NONE)
                && is_read()
            {
                bundles.bundle_group(code, group);
            }
        }
        wide.clear();
        for (index, bundle) in bundles.all.iter().enumerate() {
            if bundle.file == file && usize::from(bundle.width) >= WIDE && bundles.is_root(index) {
                let from = bundles.slots(index).iter().map(|slot| slot.range.from).min();
                wide.push((from.unwrap_or(0), index));
            }
        }
        wide.sort_unstable();

        let registers = &mut files[file];
        registers.has_preassigned = true;
        free_from.clear();
        free_from.resize(FILE_SIZE, 0);
        for input in code.words[code.ops[0].defs()].iter().filter(|word| word.file == file) {
            free_from[usize::from(input.at())] = LiveRange::of(&code.values[input.value]).until;
        }
        for &(_, index) in wide.iter() {
            let (bundle, slots) = (bundles.all[index], bundles.slots(index));
            let suits = |&base: &u16| {
                let mut times = slots.iter().zip(&free_from[base.into()..]);
                bundle.may_start_at(base) && times.all(|(slot, &free)| free <= slot.range.from)
            };
            let starts = registers.open.runs(bundle.width.into(), 1);
            let Some(base) = starts.iter().find(suits) else { continue };
            for (slot, free) in slots.iter().zip(&mut free_from[base.into()..]) {
                *free = slot.range.until.max(*free);
            }
            tracing::debug!(?file, base, bundle.width, "preassigned a wide bundle");
            bundles.all[index].base = base;
        }
        // In reverse, so that each claim goes to the head of its list.
        for &(_, index) in wide.iter().rev().filter(|it| bundles.all[it.1].base != NOWHERE) {
            for (slot, at) in bundles.slots(index).iter().zip(bundles.all[index].base..) {
                registers.claims.add(at, slot.range, 0);
            }
        }
    }
}
