//! Brings forward a partner for an instruction that can be half of a dual-issue one.
//!
//! The halves need results of opposite parity and sources in different banks, so this is done while
//! registers are given out. It only arranges the meeting: the emitter decides what it joins.

use super::Assigner;
use crate::allocate::code::*;
use gisel::Result;

/// How many operations a partner may pass.
const LOOKAHEAD: usize = 12;
const EVEN: u64 = 0x5555_5555_5555_5555;

/// What an operation asks of the register file.
#[derive(Clone, Copy)]
struct Half {
    /// For its first two ports, a bit for the bank that it reads, if any.
    banks: [u8; 2],
    /// The addend that a multiply-add must overwrite.
    sum: Option<Word>,
}

impl Half {
    /// `None` if a source is not ready before `now`, or the operation has no short encoding.
    #[inline]
    fn of(code: &Code, op: &Op, now: u32) -> Option<Half> {
        let (mut half, mut scalars) = (Half { banks: [0; 2], sum: None }, 0);
        for &word in &code.words[op.uses()] {
            let ValueData { at, born, .. } = code.values[word.value];
            match word.file {
                _ if at == NOWHERE || born == now => return None,
                File::Vector if word.role.contains(Role::REUSED) => half.sum = Some(word),
                File::Vector => half.banks = [half.banks[1], 1 << (at % 4)],
                _ if word.role.contains(Role::MASK) && at != VCC => return None,
                _ => scalars += 1,
            }
        }
        (scalars < 2 && half.sum.is_none_or(Word::dies)).then_some(half)
    }

    /// Whether the ports can be shared out, if one of the two exchanges its sources.
    fn suits(self, other: Half) -> bool {
        let ([a, b], [c, d]) = (self.banks, other.banks);
        a & c | b & d == 0 || a & d | b & c == 0 && (a != 0 || c != 0)
    }
}

impl Assigner<'_> {
    /// `first` has just been assigned.
    pub(super) fn find_partner(&mut self, first: &Op) -> Result<()> {
        let now = self.cursor.now;
        let at = self.code.values[self.code.result(first).value].at;
        let mut half = None;
        for position in
            now as usize + 1..(now as usize + 1 + LOOKAHEAD).min(self.cursor.block_end as usize)
        {
            let op = &self.code.ops[position];
            if op.freedom == Freedom::Barrier {
                break;
            }
            if op.effects & (Effects::PAIRS | Effects::DEAD) != Effects::PAIRS {
                continue;
            }
            let Some(other) = Half::of(self.code, op, now) else { continue };
            let Some(half) = *half.get_or_insert_with(|| Half::of(self.code, first, now)) else {
                break;
            };
            if half.suits(other) && self.can_run_now(position, other, at) {
                return self.run_now(position, !EVEN >> (at % 2));
            }
        }
        Ok(())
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
            (NONE, NONE) => half.sum.map(|sum| code.values[sum.value].at),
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
                || has_room && half.sum.is_none() && is_idle())
    }

    fn run_now(&mut self, position: usize, parity: u64) -> Result<()> {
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
        self.assign(&op, parity)
    }
}
