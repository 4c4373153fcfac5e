//! The state of the register files, and the choice of a register for a result.

use super::code::*;
use super::set::{FILE_SIZE, RegSet};

/// How far a chain of phis is followed for a hint.
const HINT_DEPTH: usize = 6;

/// The positions between which a register is wanted for a value that has yet to be defined.
#[derive(Clone, Copy, Default)]
pub struct Claim {
    pub from: u32,
    pub until: u32,
}

pub struct Registers {
    /// All that values may have, and those of them that cost no occupancy.
    pub allowed: RegSet,
    pub open: RegSet,
    pub taken: RegSet,
    pub holders: [Value; FILE_SIZE],
    pub claims: [Claim; FILE_SIZE],
    /// Every register that has been written.
    pub used: RegSet,
}

impl Default for Registers {
    fn default() -> Self {
        Registers {
            allowed: RegSet::EMPTY,
            open: RegSet::EMPTY,
            taken: RegSet::EMPTY,
            holders: [Value::NONE; _],
            claims: [Claim::default(); _],
            used: RegSet::EMPTY,
        }
    }
}

impl Registers {
    #[inline]
    pub fn put(&mut self, code: &mut Code, value: Value, at: u16) {
        self.taken.insert(at);
        self.used.insert(at);
        self.holders[usize::from(at)] = value;
        code.values[value].at = at;
    }

    /// A register outside `busy` that a parallel copy may overwrite.
    pub fn spare(&mut self, busy: RegSet) -> Option<u16> {
        let spare = (self.allowed - busy).first()?;
        self.used.insert(spare);
        Some(spare)
    }

    /// Whether a value that lives from `born` to `end` would be in nobody's way at `at`.
    #[inline]
    fn is_unclaimed(&self, at: u16, born: u32, end: u32) -> bool {
        let claim = self.claims[usize::from(at)];
        claim.until <= born || end <= claim.from
    }

    /// Chooses `width` registers out of `free` for the words that start with `value`. `reuse` is
    /// where a source is that would be best replaced by them.
    #[inline]
    pub fn choose(
        &mut self,
        code: &mut Code,
        (value, width): (Value, u16),
        free: RegSet,
        reuse: Option<u16>,
        now: u32,
    ) -> Option<u16> {
        let data = code.values[value];
        let align = code.alignment(data.file, width);
        let fits = |&at: &u16| at % align == 0 && at != NOWHERE && free.contains_run(at, width);
        if data.feeds != Value::NONE || data.group != NO_GROUP {
            let chain = || {
                let next =
                    |&it: &Value| Some(code.values[it].feeds).filter(|&it| it != Value::NONE);
                std::iter::successors(Some(value), next).take(HINT_DEPTH)
            };
            let home = chain().skip(1).map(|it| code.values[it].home).find(|&it| it != NOWHERE);
            let anchor = chain().find(|&it| code.values[it].group != NO_GROUP);
            let in_group = anchor.and_then(|anchor| {
                let base = code.groups[code.values[anchor].group as usize].base;
                (base != NOWHERE).then(|| base + u16::from(code.values[anchor].offset))
            });
            if let Some(at) = in_group.filter(fits).or(home.filter(fits)) {
                return Some(at);
            }
            if let Some(anchor) = anchor
                && let Some(at) = self.find_area(code, anchor, &fits, free, reuse, now)
            {
                return Some(at);
            }
        }
        let is_unclaimed =
            |&at: &u16| (at..at + width).all(|at| self.is_unclaimed(at, now, data.end));
        if let Some(at) = reuse.filter(fits).filter(is_unclaimed) {
            return Some(at);
        }
        if width == 1 {
            return free.iter().find(is_unclaimed).or(reuse.filter(fits)).or(free.first());
        }
        free.runs(width, align).find(is_unclaimed).or_else(|| free.runs(width, align).next())
    }

    /// Finds registers for all of `anchor`'s group, each free by the time that its member needs it,
    /// and returns that of `anchor`.
    fn find_area(
        &self,
        code: &Code,
        anchor: Value,
        fits: &impl Fn(&u16) -> bool,
        free: RegSet,
        reuse: Option<u16>,
        now: u32,
    ) -> Option<u16> {
        let ValueData { group, offset, file, born: anchor_born, .. } = code.values[anchor];
        let members = code.members(group);
        let holds = |&member: &Value| {
            let at = code.values[member].at;
            self.taken.contains(at) && !free.contains(at) && self.holders[usize::from(at)] == member
        };
        if members.iter().any(holds) {
            return None;
        }
        let (offset, align) = (u16::from(offset), code.alignment(file, members.len() as u16));
        // A member that copies a dying value costs nothing if it gets that value's register.
        let inherited = |member: Value| {
            let op = code.ops.get(code.values[member].born as usize)?;
            let source = code.words.get(op.middle as usize).filter(|_| op.kind == Kind::Copy)?;
            let at = code.values[source.value].at;
            (source.file == file && source.role.contains(Role::DIES) && self.open.contains(at))
                .then_some(at)
        };
        let suits = |at: &u16| {
            let Some(base) = at.checked_sub(offset).filter(|base| base % align == 0) else {
                return false;
            };
            fits(at)
                && members.iter().zip(base..).all(|(&member, at)| {
                    if inherited(member) == Some(at) {
                        return true;
                    }
                    let member = &code.values[member];
                    // The inputs of a phi come at any time before it.
                    let born = if anchor_born > now { now } else { member.born.max(now) };
                    let is_free_then = free.contains(at)
                        || self.open.contains(at)
                            && self.taken.contains(at)
                            && code.values[self.holders[usize::from(at)]].end <= born;
                    member.end < now || is_free_then && self.is_unclaimed(at, born, member.end)
                })
        };
        let copied = members.iter().zip(0..);
        let copied = copied.filter_map(|(&it, index)| (inherited(it)? + offset).checked_sub(index));
        copied.chain(reuse).chain(free.iter()).find(suits)
    }

    /// Notes that `value` is at `at`, and keeps the registers beside it for the rest of its group.
    #[inline]
    pub fn claim_group(&mut self, code: &mut Code, value: Value, at: u16, now: u32) {
        let mut anchor = value;
        for _ in 0..HINT_DEPTH {
            match code.values.get(anchor) {
                Some(data) if data.group == NO_GROUP => anchor = data.feeds,
                _ => break,
            }
        }
        let Some(&ValueData { group, offset, file, .. }) = code.values.get(anchor) else { return };
        let Some(&Group { len, base: old, .. }) = code.groups.get(group as usize) else { return };
        let Some(base) = at.checked_sub(offset.into()) else { return };
        if base == old
            || base % code.alignment(file, len) != 0
            || !self.open.contains_run(base, len)
        {
            return;
        }
        // Most of a group stays where it is when one member finds its register taken.
        let is_placed = |(&member, at): (&Value, u16)| {
            self.taken.contains(at) && self.holders[usize::from(at)] == member
        };
        if old != NOWHERE && code.members(group).iter().zip(old..).any(is_placed) {
            return;
        }
        code.groups[group as usize].base = base;
        for (&member, at) in code.members(group).iter().zip(base..) {
            let born = code.values[member].born;
            if born > now && member != value {
                let from = if anchor == value { born } else { now };
                self.claims[usize::from(at)] = Claim { from, until: born };
            }
        }
    }
}
