//! Live-range splitting: moves values so that an operation's tuples get consecutive registers.

use super::bundles::LiveRange;
use super::write::Move;
use super::{Assigner, Assignment};
use crate::regalloc::code::*;
use gisel::ir::Entity;
use gisel::{Error, Result};
use smallvec::SmallVec;
use std::ops::Range;

impl Assigner<'_> {
    /// Leaves the sources read and the results placed, after the parallel copy that this takes.
    #[cold]
    pub(super) fn split_live_ranges(&mut self, op: &Op) -> Result<()> {
        self.writer.loc = self.writer.body.loc(op.inst);
        self.has_split_ranges = true;
        self.hold_sources(op);
        self.make_room(op)?;
        let (code, Assignment { files, moves, moved, .. }) = (&*self.code, &mut *self.memory);
        let mut busy = PerFile::from_fn(|file| files[file].taken);
        for word in &code.words[op.uses()] {
            busy[word.file].insert(code.values[word.value].at);
        }
        for (value, from) in moved.drain(..) {
            let ValueData { file, at, .. } = code.values[value];
            tracing::debug!(value = value.index(), ?file, from, to = at, "split a live range");
            moves.push(Move { file, to: at, from });
        }
        self.writer.parallel_copy(moves, |file| files[file].spare(busy[file]))
    }

    /// Moves values until the operands fit. It first moves as few as it can, then gives up
    /// occupancy, and at last packs all the operands from the bottom of their file, which always
    /// fits the budget.
    pub(super) fn make_room(&mut self, op: &Op) -> Result<()> {
        loop {
            let cleared = match self.gather_sources(op, false) {
                Ok(_) if self.read_sources(op) && self.place_results(op, u64::MAX) => return Ok(()),
                Ok(locked) => {
                    self.hold_sources(op);
                    self.clear_results(op, locked, false)
                }
                Err(file) => Err(file),
            };
            match cleared {
                Ok(()) => return Ok(()),
                Err(file) if self.lower_occupancy(file) => {}
                Err(_) => break,
            }
        }
        tracing::debug!("packing the operands from the bottom of their files");
        FILES.into_iter().for_each(|file| while self.lower_occupancy(file) {});
        let packed = self.gather_sources(op, true).and_then(|it| self.clear_results(op, it, true));
        packed.map_err(|_| {
            Error::limit(self.writer.loc, "an instruction needs more registers than the budget has")
        })
    }

    /// Undoes the freeing of the killed sources.
    fn hold_sources(&mut self, op: &Op) {
        for index in op.uses() {
            let Word { value, file, .. } = self.code.words[index];
            self.memory.files[file].put(self.code, value, self.code.values[value].at);
        }
    }

    #[cold]
    pub(super) fn withdraw_results(&mut self, words: Range<usize>) {
        for word in self.code.words[words].iter().filter(|word| !word.role.contains(Role::TIED)) {
            self.memory.files[word.file].taken.remove(self.code.values[word.value].at);
        }
    }

    /// Gives up one wave of occupancy for more registers. Returns whether the budget had any left.
    pub(super) fn lower_occupancy(&mut self, file: File) -> bool {
        let registers = &mut self.memory.files[file];
        let Some(next) = (registers.allowed - registers.open).first() else { return false };
        let mut counts = Pressure::default();
        counts[file] = u32::from(next) + 1;
        let end = self.budget.room(counts)[file].max(counts[file]);
        tracing::debug!(?file, registers = end, "gave up occupancy");
        registers.open = registers.allowed & RegSet::below(end as u16);
        true
    }

    /// The index of the first word of each operand among `words`, the widest first.
    fn by_width(&self, words: Range<usize>) -> SmallVec<[usize; 8]> {
        let next = |&index: &usize| Some(index + usize::from(self.code.words.get(index)?.width));
        let firsts = std::iter::successors(Some(words.start), next);
        let mut firsts: SmallVec<[usize; 8]> = firsts.take_while(|&it| it < words.end).collect();
        firsts.sort_by_key(|&first| std::cmp::Reverse(self.code.words[first].width));
        firsts
    }

    /// Whether the source that starts at `index` is in consecutive, aligned registers.
    fn is_in_place(&self, index: usize) -> bool {
        let (code, first) = (&*self.code, self.code.words[index]);
        let start = code.values[first.value].at;
        let mut words = code.words[index..][..first.width.into()].iter().zip(start..);
        code.is_aligned(first.file, start, first.width.into())
            && words.all(|(word, at)| code.values[word.value].at == at)
    }

    /// The registers of the killed sources, which results may reuse.
    fn dying(&self, op: &Op, file: File) -> RegSet {
        let mut dying = RegSet::EMPTY;
        for word in &self.code.words[op.uses()] {
            if word.file == file && word.role & (Role::DIES | Role::TIED) == Role::DIES {
                dying.insert(self.code.values[word.value].at);
            }
        }
        dying
    }

    /// Moves each source tuple into consecutive registers, and returns the registers of them all.
    /// Fails with the file that has no room.
    fn gather_sources(&mut self, op: &Op, packs: bool) -> Result<PerFile<RegSet>, File> {
        let mut locked = PerFile::<RegSet>::default();
        let mut tuples = self.by_width(op.uses());
        tuples.retain(|first| self.code.words[*first].width > 1);
        if !packs {
            tuples.sort_by_key(|&first| !self.is_in_place(first));
        }
        for first in tuples {
            let Word { value, file, width, .. } = self.code.words[first];
            let is_repeat = locked[file].contains(self.code.values[value].at);
            if !is_repeat && (packs || !self.is_in_place(first)) {
                let words = &self.code.words[first..][..width.into()];
                let own: SmallVec<[Value; 16]> = words.iter().map(|word| word.value).collect();
                self.clear_window(first, &own, locked[file], RegSet::EMPTY, packs).ok_or(file)?;
            }
            locked[file].insert_run(self.code.values[value].at, width.into());
        }
        Ok(locked)
    }

    fn clear_results(
        &mut self,
        op: &Op,
        mut locked: PerFile<RegSet>,
        packs: bool,
    ) -> Result<(), File> {
        let (mut chosen, mut places) = (PerFile::<RegSet>::default(), SmallVec::<[_; 4]>::new());
        for first in self.by_width(op.defs()) {
            let Word { file, role, width, .. } = self.code.words[first];
            if role.intersects(Role::FIXED | Role::TIED) {
                continue;
            }
            let shares = !(packs || op.has(Effects::EARLY_CLOBBER));
            let shared = if shares { self.dying(op, file) - chosen[file] } else { RegSet::EMPTY };
            let at = self.clear_window(first, &[], locked[file], shared, packs).ok_or(file)?;
            locked[file].insert_run(at, width.into());
            chosen[file].insert_run(at, width.into());
            places.extend((first..first + usize::from(width)).zip(at..));
        }
        self.read_sources(op);
        for (index, at) in places {
            let Word { value, file, .. } = self.code.words[index];
            self.memory.files[file].put(self.code, value, at);
        }
        Ok(())
    }

    /// Finds registers for the operand at `first`, moves `own` into them and all else out. Values in
    /// `shared` stay, and nothing else in `locked` is touched. Nothing moves if it fails.
    fn clear_window(
        &mut self,
        first: usize,
        own: &[Value],
        locked: RegSet,
        shared: RegSet,
        takes_lowest: bool,
    ) -> Option<u16> {
        let Word { value, file, width, .. } = self.code.words[first];
        let (code, registers) = (&mut *self.code, &mut self.memory.files[file]);
        let width = u16::from(width);
        let is_due = own.is_empty() && registers.has_preassigned;
        let reserved = is_due.then(|| {
            registers.blocked_by_narrow_values(code, &mut self.memory.bundles, value, width)
        });
        let mut others = registers.taken - shared;
        own.iter().for_each(|&value| others.remove(code.values[value].at));
        let cost = |&start: &u16| -> u32 {
            let word = |at: u16| match registers.occupants[usize::from(at)] {
                occupant if others.contains(at) => {
                    3 + u32::from(code.values[occupant].group != NONE)
                }
                _ => own
                    .get(usize::from(at - start))
                    .map_or(0, |&it| u32::from(code.values[it].at != at)),
            };
            (start..start + width).map(word).sum()
        };
        let starts = (registers.open - (locked - shared)).runs(width, code.alignment(file, width));
        let start = match reserved.flatten().filter(|&at| starts.contains(at)) {
            _ if takes_lowest => starts.first()?,
            Some(reserved) => reserved,
            None => starts.iter().min_by_key(cost)?,
        };
        let window = RegSet::range(start..start + width);
        let mut free = registers.open - others - shared - locked - window;
        if free.len() < (others & window).len() {
            return None;
        }
        let mut moves = SmallVec::<[(Value, u16); 16]>::new();
        for at in (others & window).iter() {
            let evicted = registers.occupants[usize::from(at)];
            let range = LiveRange { from: self.cursor.now, until: code.values[evicted].end };
            let to = registers.least_claimed(free, range)?;
            free.remove(to);
            moves.push((evicted, to));
        }
        moves.extend(own.iter().copied().zip(start..));
        for &(value, _) in &moves {
            registers.taken.remove(code.values[value].at);
            if self.memory.moved.iter().all(|moved| moved.0 != value) {
                self.memory.moved.push((value, code.values[value].at));
            }
        }
        moves.iter().for_each(|&(value, at)| registers.put(code, value, at));
        Some(start)
    }
}
