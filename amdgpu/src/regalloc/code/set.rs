//! Sets of the registers of one file.

use std::ops::{BitAnd, BitOr, Range, Sub};

/// The most registers that a file has.
pub const FILE_SIZE: usize = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct RegSet([u64; FILE_SIZE / 64]);

impl RegSet {
    pub const EMPTY: RegSet = RegSet([0; _]);
    pub const LIMBS: usize = FILE_SIZE / 64;

    /// The members from `64 * index` on, a bit for each.
    #[inline]
    pub fn limb(&self, index: usize) -> u64 {
        self.0[index]
    }

    #[inline]
    pub fn below(end: u16) -> RegSet {
        RegSet(std::array::from_fn(|limb| match end.saturating_sub(64 * limb as u16) {
            64.. => u64::MAX,
            bits => (1 << bits) - 1,
        }))
    }

    #[inline]
    pub fn range(range: Range<u16>) -> RegSet {
        RegSet::below(range.end) - RegSet::below(range.start)
    }

    pub fn of_ranges(ranges: &[Range<u16>]) -> RegSet {
        ranges.iter().fold(RegSet::EMPTY, |set, range| set | RegSet::range(range.clone()))
    }

    #[inline]
    pub fn contains(&self, reg: u16) -> bool {
        self.0.get(usize::from(reg / 64)).is_some_and(|limb| limb >> (reg % 64) & 1 != 0)
    }

    #[inline]
    pub fn insert(&mut self, reg: u16) {
        self.0[usize::from(reg / 64) % Self::LIMBS] |= 1 << (reg % 64);
    }

    #[inline]
    pub fn insert_run(&mut self, first: u16, width: u16) {
        (first..first + width).for_each(|reg| self.insert(reg));
    }

    #[inline]
    pub fn remove(&mut self, reg: u16) {
        self.0[usize::from(reg / 64) % Self::LIMBS] &= !(1 << (reg % 64));
    }

    /// Has no branch, for a condition that is hard to predict.
    #[inline]
    pub fn remove_if(&mut self, reg: u16, condition: bool) {
        self.0[usize::from(reg / 64) % Self::LIMBS] &= !(u64::from(condition) << (reg % 64));
    }

    pub fn len(&self) -> u32 {
        self.0.iter().map(|limb| limb.count_ones()).sum()
    }

    #[inline]
    pub fn first(&self) -> Option<u16> {
        let limb = self.0.iter().position(|&limb| limb != 0)?;
        Some(64 * limb as u16 + self.0[limb].trailing_zeros() as u16)
    }

    /// One more than the highest member, or zero.
    pub fn end(self) -> u32 {
        let limb = self.0.iter().rposition(|&limb| limb != 0);
        limb.map_or(0, |limb| 64 * (limb as u32 + 1) - self.0[limb].leading_zeros())
    }

    /// In ascending order.
    #[inline]
    pub fn iter(mut self) -> impl Iterator<Item = u16> {
        let mut limb = 0;
        std::iter::from_fn(move || {
            while *self.0.get(limb)? == 0 {
                limb += 1;
            }
            let bit = self.0[limb].trailing_zeros() as u16;
            self.0[limb] &= self.0[limb] - 1;
            Some(64 * limb as u16 + bit)
        })
    }

    /// Where runs of `width` members start at a multiple of `align`, which is 1, 2 or 4.
    #[inline]
    pub fn runs(self, width: u16, align: u16) -> RegSet {
        let (mut starts, mut known) = (self, 1);
        while known < width {
            let shift = known.min(width - known);
            let next = |limb: usize| starts.0.get(limb + 1).copied().unwrap_or(0);
            let later = std::array::from_fn(|it| starts.0[it] >> shift | next(it) << (64 - shift));
            starts = starts & RegSet(later);
            known += shift;
        }
        let aligned = match align {
            1 => u64::MAX,
            2 => 0x5555_5555_5555_5555,
            _ => 0x1111_1111_1111_1111,
        };
        starts & RegSet([aligned; _])
    }
}

macro_rules! operator {
    ($name:ident $method:ident |$a:ident, $b:ident| $limb:expr) => {
        impl $name for RegSet {
            type Output = RegSet;

            #[inline]
            fn $method(self, other: RegSet) -> RegSet {
                let combine = |$a: u64, $b: u64| $limb;
                RegSet(std::array::from_fn(|limb| combine(self.0[limb], other.0[limb])))
            }
        }
    };
}

operator!(BitAnd bitand |a, b| a & b);
operator!(BitOr bitor |a, b| a | b);
operator!(Sub sub |a, b| a & !b);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn runs_cross_limbs_and_keep_their_alignment() {
        let set = RegSet::range(61..70) | RegSet::range(253..256);
        assert_eq!(set.len(), 12);
        assert_eq!(set.runs(4, 2).iter().collect::<Vec<_>>(), [62, 64, 66]);
        assert_eq!(set.runs(3, 4).iter().collect::<Vec<_>>(), [64]);
        assert_eq!(set.runs(3, 1).iter().last(), Some(253));
    }
}
