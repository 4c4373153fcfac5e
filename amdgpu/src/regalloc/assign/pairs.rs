//! Arranges VOPD pairs: after an instruction that can be a half, it brings a partner forward.
//!
//! The halves need results of opposite parity and sources in different banks, so this is done while
//! registers are given out. It only arranges the meeting: the emitter decides what it joins.
//!
//! On gfx11 the banks are just odd and even. Two commutative halves then always fit if each reads
//! an odd and an even register, so a result prefers the other parity than the value that it will
//! be combined with.

use super::Assigner;
use crate::regalloc::code::*;
use gisel::ir::SideTable;
use std::ops::Range;

/// How many operations a partner may pass: with four banks, and with two, where fewer fit.
const LOOKAHEAD: [u32; 2] = [12, 24];
const EVEN: u64 = 0x5555_5555_5555_5555;

/// What an operation asks of the register file.
#[derive(Clone, Copy)]
struct Half {
    /// For its first two ports, a bit for the bank that it reads, if any.
    banks: [u8; 2],
    /// The addend that a multiply-add must overwrite.
    accumulator: Option<Word>,
}

impl Half {
    /// `None` if the operation has no short encoding.
    #[inline]
    fn of(code: &Code, op: &Op, banks: u16) -> Option<Half> {
        let (mut half, mut scalars) = (Half { banks: [0; 2], accumulator: None }, 0);
        for &word in &code.words[op.uses()] {
            let at = code.values[word.value].at;
            match word.file {
                File::Vector if word.role.contains(Role::REUSED) => half.accumulator = Some(word),
                File::Vector => half.banks = [half.banks[1], 1 << (at & (banks - 1))],
                _ if word.role.contains(Role::MASK) && at != VCC => return None,
                _ => scalars += 1,
            }
        }
        (scalars < 2 && half.accumulator.is_none_or(Word::dies)).then_some(half)
    }

    /// Whether the ports can be shared out, if one of the two exchanges its sources.
    fn suits(self, other: Half) -> bool {
        let ([a, b], [c, d]) = (self.banks, other.banks);
        a & c | b & d == 0 || a & d | b & c == 0 && (a != 0 || c != 0)
    }
}

/// An operation that can be a half, and has yet to run.
#[derive(Clone, Copy)]
struct Candidate {
    position: u32,
    /// The first position that it may run at.
    earliest: u32,
    /// The source that was last seen to be defined latest, if any.
    awaited: Value,
}

/// The candidates of the current block, in order.
#[derive(Default)]
pub struct Partners {
    all: Vec<Candidate>,
    /// Those before this one have run.
    next: usize,
    /// For a source of a candidate, the other source of the first such. Only with two banks.
    mates: SideTable<Value, Option<Value>>,
    /// The values that have a mate.
    mated: Vec<Value>,
}

impl Partners {
    pub fn list(&mut self, code: &Code, positions: Range<usize>, banks: u8) {
        let has_two_banks = banks == 2;
        self.mated.drain(..).for_each(|value| self.mates[value] = None);
        if has_two_banks {
            self.mates.grow(code.values.len(), None);
        }
        self.all.clear();
        self.next = 0;
        let mut barrier = 0;
        for (op, position) in code.ops[positions.clone()].iter().zip(positions.start as u32..) {
            if op.freedom == Freedom::Barrier {
                barrier = position;
            }
            if op.effects & (Effects::PAIRS | Effects::DEAD) == Effects::PAIRS {
                let earliest =
                    position.saturating_sub(LOOKAHEAD[usize::from(has_two_banks)]).max(barrier);
                self.all.push(Candidate { position, earliest, awaited: Value::NONE });
                if has_two_banks {
                    self.note_mates(&code.words[op.uses()]);
                }
            }
        }
    }

    fn note_mates(&mut self, sources: &[Word]) {
        if let [a, b, ..] = sources
            && (a.file, b.file) == (File::Vector, File::Vector)
            && !b.role.contains(Role::REUSED)
        {
            for (value, mate) in [(a.value, b.value), (b.value, a.value)] {
                if self.mates[value].is_none() {
                    self.mates[value] = Some(mate);
                    self.mated.push(value);
                }
            }
        }
    }

    /// The first candidate from the index `from` on whose sources are all defined before `now`.
    #[inline]
    fn find_ready(&mut self, code: &Code, from: usize, now: u32) -> Option<usize> {
        for (index, candidate) in self.all.iter_mut().enumerate().skip(from) {
            if candidate.earliest > now {
                break;
            }
            if code.values.get(candidate.awaited).is_some_and(|it| it.born >= now) {
                continue;
            }
            let mut latest = (0, Value::NONE);
            for word in &code.words[code.ops[candidate.position as usize].uses()] {
                let born = code.values[word.value].born;
                latest =
                    std::hint::select_unpredictable(born > latest.0, (born, word.value), latest);
            }
            if latest.0 < now {
                return Some(index);
            }
            candidate.awaited = latest.1;
        }
        None
    }

    fn remove(&mut self, index: usize) {
        for index in (self.next..index).rev() {
            self.all[index + 1] = self.all[index];
        }
        self.next += 1;
    }
}

impl Assigner<'_> {
    /// The repeating pattern of registers that suits the result of the operation at `position`.
    #[inline]
    pub(super) fn preferred_parity(&self, position: usize) -> u64 {
        let (code, partners, op) = (&*self.code, &self.memory.partners, &self.code.ops[position]);
        if !self.issues_pairs || partners.mated.is_empty() || op.defs().len() != 1 {
            return u64::MAX;
        }
        let Some(mate) = partners.mates[code.result(op).value] else { return u64::MAX };
        let taken = match code.values[mate] {
            ValueData { born, at, .. } if born < self.cursor.now => at,
            ValueData { group: NONE, .. } => return u64::MAX,
            // Most tuples start at an even register.
            ValueData { offset, .. } => offset.into(),
        };
        !EVEN >> (taken % 2)
    }

    /// Follows the assignment of a candidate. Returns the position of a partner that is to be assigned
    /// next, and the registers of the parity that it needs.
    pub(super) fn bring_partner(&mut self) -> Option<(usize, u64)> {
        let (code, partners, now) = (&*self.code, &mut self.memory.partners, self.cursor.now);
        partners.next += 1;
        let mut index = partners.find_ready(code, partners.next, now)?;
        let banks = self.writer.frame.processor.vopd_banks().into();
        let first = &code.ops[now as usize];
        let (half, at) = (Half::of(code, first, banks)?, code.values[code.result(first).value].at);
        loop {
            let position = self.memory.partners.all[index].position as usize;
            if let Some(other) = Half::of(self.code, &self.code.ops[position], banks)
                && half.suits(other)
                && self.can_run_now(position, other, at)
            {
                self.memory.partners.remove(index);
                self.advance(position);
                return Some((position, !EVEN >> (at % 2)));
            }
            index = self.memory.partners.find_ready(self.code, index + 1, now)?;
        }
    }

    /// The last operation before `position` that has yet to read `value`, as the index of its word.
    fn last_read(&self, position: usize, value: Value) -> Option<usize> {
        let between = self.code.ops[self.cursor.now as usize + 1..position].iter().rev();
        let mut words = between.filter(|op| !op.has(Effects::DEAD)).flat_map(Op::uses);
        words.find(|&index| self.code.words[index].value == value)
    }

    /// Whether its result could have the register that it wants, with another parity than `taken`.
    fn can_run_now(&mut self, position: usize, half: Half, taken: u16) -> bool {
        let (code, op) = (&*self.code, &self.code.ops[position]);
        let result = &code.values[code.result(op).value];
        let wanted = match (result.bundle, result.group) {
            (NONE, NONE) => half.accumulator.map(|accumulator| code.values[accumulator.value].at),
            (NONE, _) => return false,
            _ => {
                let (index, slot) = self.memory.bundles.locate(result);
                match self.memory.bundles.all[index].base {
                    NOWHERE => return false,
                    base => Some(base + slot),
                }
            }
        };
        let has_room = self.cursor.spare_vgprs != 0;
        let Some(at) = wanted else { return has_room };
        let is_vacated = |word: &Word| {
            word.dies()
                && (word.file, code.values[word.value].at) == (File::Vector, at)
                && self.last_read(position, word.value).is_none()
        };
        // No other value can want the register between now and then.
        let is_idle = || {
            let mut between = code.ops[self.cursor.now as usize + 1..position].iter();
            let shares = |word: &Word| {
                code.values[word.value].bundle == result.bundle
                    && code.values[word.value].slot == result.slot
            };
            !self.memory.files[File::Vector].taken.contains(at)
                && !between.any(|op| code.words[op.defs()].iter().any(shares))
        };
        at % 2 != taken % 2
            && (code.words[op.uses()].iter().any(is_vacated)
                || has_room && half.accumulator.is_none() && is_idle())
    }

    /// Lets the operation at `position` run now.
    fn advance(&mut self, position: usize) {
        let (op, mut frees) = (self.code.ops[position], false);
        for index in op.uses() {
            let word = self.code.words[index];
            match word.dies().then(|| self.last_read(position, word.value)) {
                Some(Some(last)) => {
                    self.code.words[index].role -= Role::DIES;
                    self.code.words[last].role |= Role::DIES;
                }
                Some(None) => frees |= word.file == File::Vector,
                None => {}
            }
        }
        self.code.ops[position].effects |= Effects::DEAD;
        if !frees {
            self.code.ops[position].effects |= Effects::AHEAD;
            self.cursor.spare_vgprs -= 1;
        }
        let result = self.code.result(&op).value;
        self.code.values[result].born = self.cursor.now;
    }
}
