//! Places the wide bundles of a crowded file before the walk, so that narrow values fill the gaps
//! between them and cannot break up the runs that they need.

use super::Memory;
use super::bundles::{Bundles, Span};
use super::place::Registers;
use crate::regalloc::code::*;

/// Narrower bundles find room easily enough.
const WIDE: usize = 4;

impl Registers {
    /// The registers that a result has in a wide bundle, if narrow values are in them. Moving those
    /// costs less than a tuple that goes astray, and displaces the next.
    pub fn squatted(
        &self,
        code: &Code,
        bundles: &mut Bundles,
        value: Value,
        width: u16,
    ) -> Option<u16> {
        let mut wide_place = |value: Value| {
            let data = Some(&code.values[value]).filter(|it| it.bundle != NONE)?;
            let (index, slot) = bundles.locate(data);
            let bundle = bundles.all[index];
            (usize::from(bundle.width) >= WIDE && bundle.base != NOWHERE)
                .then(|| bundle.base + slot)
        };
        let first = wide_place(value)?;
        let mut taken = (first..first + width).filter(|&at| self.taken.contains(at)).peekable();
        taken.peek()?;
        taken.all(|at| wide_place(self.holders[usize::from(at)]).is_none()).then_some(first)
    }
}

impl Memory {
    pub fn reserve_wide(&mut self, code: &mut Code, file: File) {
        let Memory { files, bundles, wide, .. } = self;
        for group in 0..code.group_count() {
            let members = code.members(group);
            let first = &code.values[members[0]];
            // An instruction that is left out defines values that are never read.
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
                let from = bundles.slots(index).iter().map(|slot| slot.span.from).min();
                wide.push((from.unwrap_or(0), index));
            }
        }
        wide.sort_unstable();

        let registers = &mut files[file];
        registers.has_reservations = true;
        let mut free_from = [0; FILE_SIZE];
        for input in code.words[code.ops[0].defs()].iter().filter(|word| word.file == file) {
            free_from[usize::from(input.at())] = Span::of(&code.values[input.value]).until;
        }
        for &(_, index) in wide.iter() {
            let (bundle, slots) = (bundles.all[index], bundles.slots(index));
            let suits = |&base: &u16| {
                let mut times = slots.iter().zip(&free_from[base.into()..]);
                bundle.may_start_at(base) && times.all(|(slot, &free)| free <= slot.span.from)
            };
            let starts = registers.open.runs(bundle.width.into(), 1);
            let Some(base) = starts.iter().find(suits) else { continue };
            for (slot, free) in slots.iter().zip(&mut free_from[base.into()..]) {
                *free = slot.span.until.max(*free);
            }
            bundles.all[index].base = base;
        }
        // Each goes to the head of its list.
        for &(_, index) in wide.iter().rev().filter(|it| bundles.all[it.1].base != NOWHERE) {
            for (slot, at) in bundles.slots(index).iter().zip(bundles.all[index].base..) {
                registers.claims.add(at, slot.span, 0);
            }
        }
    }
}
