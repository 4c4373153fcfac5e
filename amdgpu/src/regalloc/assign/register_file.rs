//! The state of a register file, and the choice of a register for a result.

use super::bundles::{Bundles, LiveRange};
use super::claims::Claims;
use crate::regalloc::code::*;
use gisel::ir::Operand;

/// Boxed, since each has tables with an entry for every register.
pub type Files = PerFile<Box<RegisterFile>>;

pub struct RegisterFile {
    /// The registers that values may have.
    pub allowed: RegSet,
    /// Those of them that cost no occupancy.
    pub open: RegSet,
    /// Those that hold a live value.
    pub taken: RegSet,
    /// The value in each register that is taken.
    pub occupants: [Value; FILE_SIZE],
    pub claims: Claims,
    /// Every register that has been written.
    pub used: RegSet,
    /// Whether the wide bundles got their registers before the walk.
    pub has_preassigned: bool,
}

impl Default for RegisterFile {
    fn default() -> Self {
        RegisterFile {
            allowed: RegSet::EMPTY,
            open: RegSet::EMPTY,
            taken: RegSet::EMPTY,
            occupants: [Value::NONE; _],
            claims: Claims::default(),
            used: RegSet::EMPTY,
            has_preassigned: false,
        }
    }
}

/// A result that needs registers: `width` words, of which `value` is the first.
#[derive(Clone, Copy)]
pub struct Request {
    pub value: Value,
    pub width: u16,
    pub now: u32,
    /// A hint: the register of a source that it would best overwrite, or [`NOWHERE`].
    pub reuse: u16,
}

impl RegisterFile {
    pub fn reset(&mut self, allowed: RegSet, room: u32) {
        (self.allowed, self.open) = (allowed, allowed & RegSet::below(room as u16));
        (self.taken, self.used) = (RegSet::EMPTY, RegSet::EMPTY);
        self.claims.reset();
        self.has_preassigned = false;
    }

    #[inline]
    pub fn put(&mut self, code: &mut Code, value: Value, at: u16) {
        self.taken.insert(at);
        self.used.insert(at);
        self.occupants[usize::from(at) % FILE_SIZE] = value;
        code.values[value].at = at;
    }

    /// Writes the register of a result into its operand, and frees it if nothing reads it.
    #[inline]
    pub fn name_result(&mut self, defs: &mut [Operand], word: Word, at: u16) {
        if word.dies() {
            self.taken.remove(at);
        }
        if let Some(def) = defs.get_mut(usize::from(word.operand)) {
            *def = Operand::Phys(physical(word.file, at, word.width));
        }
    }

    /// A register outside `busy` that a parallel copy may overwrite.
    pub fn spare(&mut self, busy: RegSet) -> Option<u16> {
        let spare = (self.allowed - busy).first()?;
        self.used.insert(spare);
        Some(spare)
    }

    #[inline]
    fn is_free(&self, at: u16) -> bool {
        self.open.contains(at) && !self.taken.contains(at)
    }

    #[inline]
    fn fits(&self, code: &Code, file: File, at: u16, width: u16) -> bool {
        self.is_free(at)
            && (width == 1
                || code.is_aligned(file, at, width)
                    && (at + 1..at + width).all(|it| self.is_free(it)))
    }

    /// Chooses registers for a result without moving anything. A single word takes one whose number
    /// is in the repeating bit pattern `preferred`, if it can.
    #[inline(always)]
    pub fn choose(
        &mut self,
        code: &mut Code,
        bundles: &mut Bundles,
        request: Request,
        preferred: u64,
    ) -> Option<u16> {
        let Request { value, width, now, reuse } = request;
        let ValueData { group, bundle, end, .. } = code.values[value];
        if bundle != NONE
            && self.has_preassigned
            && self.blocked_by_narrow_values(code, bundles, value, width).is_some()
        {
            return None;
        }
        if (bundle != NONE || group != NONE && code.members(group).len() != usize::from(width))
            && let Some(at) = self.choose_in_bundle(code, bundles, request)
        {
            return Some(at);
        }
        if width > 1 {
            return self.choose_run(code, request);
        }
        if self.is_free(reuse) && end <= self.claims.next_claim(reuse, now) {
            return Some(reuse);
        }
        for limb in 0..RegSet::LIMBS {
            let mut free = self.open.limb(limb) & !self.taken.limb(limb) & preferred;
            while free != 0 {
                let at = 64 * limb as u16 + free.trailing_zeros() as u16;
                if end <= self.claims.next_claim(at, now) {
                    return Some(at);
                }
                free &= free - 1;
            }
        }
        self.least_claimed(self.open - self.taken, LiveRange { from: now, until: end })
    }

    /// The lowest of `free` that is not claimed during `range`, or else the one that is claimed
    /// last.
    pub fn least_claimed(&mut self, free: RegSet, range: LiveRange) -> Option<u16> {
        let mut best = None;
        for at in free.iter() {
            let wanted = self.claims.next_claim(at, range.from);
            if range.until <= wanted {
                return Some(at);
            }
            best = best.max(Some((wanted, at)));
        }
        best.map(|best| best.1)
    }

    fn choose_run(&mut self, code: &Code, request: Request) -> Option<u16> {
        let Request { value, width, now, reuse } = request;
        let first = &code.values[value];
        let members = &code.members(first.group)[first.offset.into()..][..width.into()];
        let reuse = Some(reuse).filter(|&at| self.fits(code, first.file, at, width));
        let runs = (self.open - self.taken).runs(width, code.alignment(first.file, width));
        let mut is_unclaimed = |&start: &u16| {
            let mut words = members.iter().zip(start..);
            words.all(|(&it, at)| code.values[it].end <= self.claims.next_claim(at, now))
        };
        reuse.filter(&mut is_unclaimed).or_else(|| runs.iter().find(is_unclaimed)).or(runs.first())
    }

    /// The registers that a result has in its bundle, which is placed now if it has none.
    pub fn choose_in_bundle(
        &mut self,
        code: &mut Code,
        bundles: &mut Bundles,
        request: Request,
    ) -> Option<u16> {
        let Request { value, width, now, .. } = request;
        let data @ ValueData { group, offset, file, .. } = code.values[value];
        let is_reload = data.born < now && data.at != NOWHERE;
        if data.bundle != NONE {
            let (index, slot) = bundles.locate(&data);
            let base = bundles.all[index].base;
            if base == NOWHERE {
                if let Some(base) = self.find_area(code, bundles, (index, slot), request, true) {
                    return Some(base + slot);
                }
            } else if self.fits(code, file, base + slot, width)
                && !(is_reload && group != NONE && !self.has_started(code, group))
            {
                return Some(base + slot);
            }
            // The group leaves the bundle, unless some of it is in registers already.
            if group == NONE || self.has_started(code, group) {
                return None;
            }
        }
        let index = bundles.bundle_group(code, group) as usize;
        if is_reload {
            // The other words are reloaded at once, so the claims can be short.
            let until = now + 2 * u32::from(bundles.all[index].width);
            bundles.slots_mut(index).iter_mut().for_each(|it| it.range.until = until);
        }
        let start = (index, offset.into());
        let base = self.find_area(code, bundles, start, request, true);
        Some(base.or_else(|| self.find_area(code, bundles, start, request, false))? + start.1)
    }

    /// Whether any member of `group` is in a register.
    fn has_started(&self, code: &Code, group: u32) -> bool {
        code.members(group).iter().any(|&member| {
            let at = code.values[member].at;
            self.taken.contains(at) && self.occupants[usize::from(at)] == member
        })
    }

    /// Places a bundle so that the request, which starts in `slot`, can be met now.
    #[inline]
    fn find_area(
        &mut self,
        code: &Code,
        bundles: &mut Bundles,
        (index, slot): (usize, u16),
        request: Request,
        minds_claims: bool,
    ) -> Option<u16> {
        let Request { width, now, reuse, .. } = request;
        let mut free = self.open - self.taken;
        if width > 1 {
            free = free.runs(width, 1);
        }
        let mut suits = |at: u16| {
            let base = at.checked_sub(slot)?;
            self.suits(code, bundles, (index, base), now, minds_claims).then_some(base)
        };
        let reuse = Some(reuse).filter(|&at| free.contains(at));
        let base = reuse.and_then(&mut suits).or_else(|| free.iter().find_map(suits))?;
        self.claim_registers(bundles, (index, base), now);
        Some(base)
    }

    /// Whether each register from `base` on will be free by the time that its slot needs it.
    #[inline]
    fn suits(
        &mut self,
        code: &Code,
        bundles: &mut Bundles,
        (index, base): (usize, u16),
        now: u32,
        minds_claims: bool,
    ) -> bool {
        let bundle = bundles.all[index];
        bundle.may_start_at(base)
            && (0..u16::from(bundle.width)).all(|slot| {
                let (at, mut range) = (base + slot, bundles.slots(index)[usize::from(slot)].range);
                range.from = range.from.max(now);
                if range.until <= now {
                    return true;
                }
                let mut is_vacated = || {
                    let occupant = &code.values[self.occupants[usize::from(at)]];
                    occupant.end <= range.from
                        || occupant.bundle != NONE && bundles.locate(occupant) == (index, slot)
                };
                self.open.contains(at)
                    && (!self.taken.contains(at) || is_vacated())
                    && (!minds_claims || self.claims.leaves_free(at, range, now))
            })
    }

    #[inline]
    fn claim_registers(&mut self, bundles: &mut Bundles, (index, base): (usize, u16), now: u32) {
        bundles.all[index].base = base;
        for (slot, at) in bundles.slots(index).iter().zip(base..) {
            if slot.range.until > now {
                self.claims.add(at, slot.range, now);
            }
        }
    }

    /// Places the bundle of a value that has to be in `at` around that register, if the bundle has
    /// no place yet. Returns the register that the bundle has for the value.
    pub fn anchor(
        &mut self,
        code: &mut Code,
        bundles: &mut Bundles,
        (value, at): (Value, u16),
        now: u32,
    ) -> Option<u16> {
        match code.values[value] {
            ValueData { bundle: NONE, group: NONE, .. } => return None,
            ValueData { bundle: NONE, group, .. } => _ = bundles.bundle_group(code, group),
            _ => {}
        }
        let (index, slot) = bundles.locate(&code.values[value]);
        if bundles.all[index].base == NOWHERE {
            let start = (index, at.checked_sub(slot)?);
            self.suits(code, bundles, start, now, true)
                .then(|| self.claim_registers(bundles, start, now))?;
        }
        Some(bundles.all[index].base + slot)
    }
}
