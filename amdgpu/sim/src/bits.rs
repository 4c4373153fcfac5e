//! Values whose bits may each be undefined.
//!
//! A result bit is defined only if no choice of the sources' undefined bits could change it, and
//! most such bits are. So garbage in unused bits is harmless until it reaches something that counts.

use std::ops::{Add, BitAnd, BitOr, BitXor, Mul, Not, Shl, Shr, Sub};

/// What held undefined bits before an instruction first read them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Holder {
    /// Nothing has read the bits yet.
    #[default]
    Unread,
    Sgpr(u8),
    Vgpr(u8),
    Agpr(u8),
    Scc,
    FlatScratch,
    Memory,
    /// The part of a load that lies beyond its allocation.
    Overhang,
    /// The hardware gives the instruction's result no fixed value.
    Hardware,
}

/// Where undefined bits entered the computation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    pub holder: Holder,
    /// The address of the instruction that read them.
    pub reader: u32,
    /// Unless it is zero, names a word of memory whose unknown bits these are, each in its own place.
    /// Two copies of them are equal, which is how a compare-and-swap of one byte of a word ends.
    pub word: u16,
}

impl Origin {
    /// For bits that are no longer a plain copy.
    pub fn changed(self) -> Origin {
        Origin { word: 0, ..self }
    }
}

/// Up to 64 bits. `value` is zero wherever `undefined` is set.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Bits {
    pub value: u64,
    pub undefined: u64,
    pub origin: Origin,
}

/// A mask of the low `width` bits.
pub fn low_bits(width: u32) -> u64 {
    !u64::MAX.unbounded_shl(width)
}

/// The positions of the bits set in `mask`, upwards.
pub fn ones(mut mask: u64) -> impl Iterator<Item = u32> {
    std::iter::from_fn(move || {
        let position = (mask != 0).then(|| mask.trailing_zeros());
        mask &= mask.wrapping_sub(1);
        position
    })
}

/// A field of at most 32 bits in consecutive dwords, which `dword` gives by number.
pub fn packed_field(dword: impl Fn(u8) -> Bits, first: u32, width: u32) -> Bits {
    let (index, low) = ((first / 32) as u8, first % 32);
    let high = if low + width > 32 { dword(index + 1) << 32 } else { Bits::ZERO };
    (dword(index).zext(32) | high).field(low, width)
}

impl Bits {
    pub const ZERO: Bits = Bits::of(0);
    pub const ONES: Bits = Bits::of(u64::MAX);
    /// What a register or memory holds before it is written.
    pub const FRESH: Bits = Bits { undefined: u64::MAX, ..Bits::ZERO };

    pub const fn of(value: u64) -> Bits {
        Bits { value, undefined: 0, origin: Origin { holder: Holder::Unread, reader: 0, word: 0 } }
    }

    pub fn undefined_from(origin: Origin) -> Bits {
        Bits { origin: origin.changed(), ..Bits::FRESH }
    }

    pub fn get(self) -> Option<u64> {
        (self.undefined == 0).then_some(self.value)
    }

    /// Notes who reads undefined bits, if nothing has read them before.
    pub fn read_as(mut self, holder: Holder, reader: u32) -> Bits {
        if self.undefined != 0 && self.origin.holder == Holder::Unread {
            self.origin = Origin { holder, reader, ..self.origin };
        }
        self
    }

    fn highest(self) -> u64 {
        self.value | self.undefined
    }

    /// A result of `self` and `other`, blamed on the one whose undefined bits show in it.
    fn joined(self, other: Bits, value: u64, undefined: u64) -> Bits {
        let blame_self = other.undefined == 0 || self.undefined & undefined != 0;
        let origin = if blame_self { self.origin } else { other.origin };
        Bits { value: value & !undefined, undefined, origin: origin.changed() }
    }

    /// As `joined`, where each undefined bit of the result is a copy of the sources' bit there.
    fn copied(self, other: Bits, value: u64, undefined: u64) -> Bits {
        let mut result = self.joined(other, value, undefined);
        result.origin.word = match [self, other].map(|source| source.undefined & undefined != 0) {
            [true, true] if self.origin.word != other.origin.word => 0,
            [true, _] => self.origin.word,
            [false, _] => other.origin.word,
        };
        result
    }

    /// For a function that only moves, copies or drops bits.
    pub fn rearrange(self, function: impl Fn(u64) -> u64) -> Bits {
        let origin = self.origin.changed();
        Bits { value: function(self.value), undefined: function(self.undefined), origin }
    }

    /// For a function of which any result bit may depend on any source bit.
    pub fn whole<const N: usize>(sources: [Bits; N], function: impl Fn([u64; N]) -> u64) -> Bits {
        match sources.iter().find(|source| source.undefined != 0) {
            Some(source) => Bits::undefined_from(source.origin),
            None => Bits::of(function(sources.map(|source| source.value))),
        }
    }

    /// For a function that needs all of `self`, such as a shift amount, and tracks the rest itself.
    pub fn then(self, function: impl FnOnce(u64) -> Bits) -> Bits {
        self.get().map_or(Bits::undefined_from(self.origin), function)
    }

    pub fn zext(self, width: u32) -> Bits {
        Bits { origin: self.origin, ..self.rearrange(|bits| bits & low_bits(width)) }
    }

    pub fn sext(self, width: u32) -> Bits {
        if width == 0 { Bits::ZERO } else { (self << (64 - width)).sar(64 - width) }
    }

    pub fn extend(self, width: u32, signed: bool) -> Bits {
        if signed { self.sext(width) } else { self.zext(width) }
    }

    pub fn sar(self, amount: u32) -> Bits {
        self.rearrange(|bits| (bits as i64 >> amount) as u64)
    }

    pub fn field(self, low: u32, width: u32) -> Bits {
        (self >> low).zext(width)
    }

    pub fn bit(self, position: u32) -> Bits {
        self.field(position, 1)
    }

    pub fn with_field(self, low: u32, width: u32, field: Bits) -> Bits {
        (field.zext(width) << low) | (self & Bits::of(!(low_bits(width) << low)))
    }

    /// One bit, which is defined if the answer is sure either way.
    fn decided(self, other: Bits, surely: bool, surely_not: bool) -> Bits {
        let origin = if self.undefined != 0 { self.origin } else { other.origin };
        Bits {
            value: surely.into(),
            undefined: (!surely && !surely_not).into(),
            origin: origin.changed(),
        }
    }

    pub fn nonzero(self) -> Bits {
        self.decided(self, self.value != 0, self.highest() == 0)
    }

    pub fn equals(self, other: Bits) -> Bits {
        (self ^ other).nonzero().inverse()
    }

    /// The other value of a single bit.
    pub fn inverse(self) -> Bits {
        self ^ Bits::of(1)
    }

    /// Unsigned less-than.
    pub fn below(self, other: Bits) -> Bits {
        self.decided(other, self.highest() < other.value, self.value >= other.highest())
    }

    /// Signed less-than, which also orders zero-extended values narrower than 64 bits.
    pub fn less(self, other: Bits) -> Bits {
        let sign = Bits::of(1 << 63);
        (self ^ sign).below(other ^ sign)
    }

    /// `if_set` or `if_clear`, by bit 0 of `self`.
    pub fn select(self, if_set: Bits, if_clear: Bits) -> Bits {
        match self.bit(0).get() {
            Some(0) => if_clear,
            Some(_) => if_set,
            None => {
                let undefined = (if_set ^ if_clear).highest();
                Bits { value: if_set.value & !undefined, undefined, origin: self.origin.changed() }
            }
        }
    }

    /// `self` where `mask` is set and `other` elsewhere.
    pub fn merge(self, other: Bits, mask: Bits) -> Bits {
        let merged = (self & mask) | (other & !mask);
        if mask.undefined == 0 { merged } else { merged | (self & other) }
    }

    pub fn min(self, other: Bits) -> Bits {
        self.less(other).select(self, other)
    }

    pub fn max(self, other: Bits) -> Bits {
        self.less(other).select(other, self)
    }

    /// Clamps a signed 64-bit value to the range of a narrower type.
    pub fn saturate(self, width: u32, signed: bool) -> Bits {
        let largest = low_bits(width - u32::from(signed));
        self.min(Bits::of(largest)).max(Bits::of(if signed { !largest } else { 0 }))
    }

    pub fn count_ones(self) -> Bits {
        let most = self.highest().count_ones();
        let undefined = if self.undefined == 0 { 0 } else { low_bits(most.ilog2() + 1) };
        Bits { value: u64::from(most) & !undefined, undefined, origin: self.origin.changed() }
    }

    /// The position of the lowest set bit, or all ones if there is none.
    pub fn lowest_set(self) -> Bits {
        match self.highest().trailing_zeros() {
            64 => Bits::ONES,
            position => self.bit(position).then(|_| Bits::of(position.into())),
        }
    }

    /// Reverses the low `width` bits.
    pub fn reverse(self, width: u32) -> Bits {
        self.rearrange(|bits| bits.reverse_bits() >> (64 - width))
    }
}

impl From<bool> for Bits {
    fn from(bit: bool) -> Bits {
        Bits::of(bit.into())
    }
}

impl Not for Bits {
    type Output = Bits;
    fn not(self) -> Bits {
        Bits { value: !self.highest(), undefined: self.undefined, origin: self.origin.changed() }
    }
}

impl BitAnd for Bits {
    type Output = Bits;
    fn bitand(self, other: Bits) -> Bits {
        let value = self.value & other.value;
        self.copied(other, value, self.highest() & other.highest() & !value)
    }
}

impl BitOr for Bits {
    type Output = Bits;
    fn bitor(self, other: Bits) -> Bits {
        let value = self.value | other.value;
        self.copied(other, value, (self.undefined | other.undefined) & !value)
    }
}

impl BitXor for Bits {
    type Output = Bits;
    fn bitxor(self, other: Bits) -> Bits {
        let (value, either) = (self.value ^ other.value, self.undefined | other.undefined);
        let same_word = self.origin.word != 0 && self.origin.word == other.origin.word;
        match (self.undefined & other.undefined, value & either) {
            (0, 0) => self.copied(other, value, either),
            (both, _) if same_word => self.joined(other, value, either & !both),
            _ => self.joined(other, value, either),
        }
    }
}

impl Shl<u32> for Bits {
    type Output = Bits;
    fn shl(self, amount: u32) -> Bits {
        if amount == 0 { self } else { self.rearrange(|bits| bits.unbounded_shl(amount)) }
    }
}

impl Shr<u32> for Bits {
    type Output = Bits;
    fn shr(self, amount: u32) -> Bits {
        if amount == 0 { self } else { self.rearrange(|bits| bits.unbounded_shr(amount)) }
    }
}

impl Bits {
    /// A carry is defined where the least and the greatest possible results agree on it.
    fn between(self, other: Bits, least: u64, greatest: u64) -> Bits {
        self.joined(other, least, (least ^ greatest) | self.undefined | other.undefined)
    }

    /// Long multiplication, in which each undefined bit of `other` may or may not add a row.
    fn sum_of_rows(self, other: Bits) -> Bits {
        let rows = ones(other.highest()).map(|row| other.bit(row).select(self << row, Bits::ZERO));
        rows.fold(Bits::ZERO, Bits::add)
    }
}

impl Add for Bits {
    type Output = Bits;
    fn add(self, other: Bits) -> Bits {
        let greatest = self.highest().wrapping_add(other.highest());
        self.between(other, self.value.wrapping_add(other.value), greatest)
    }
}

impl Sub for Bits {
    type Output = Bits;
    fn sub(self, other: Bits) -> Bits {
        let greatest = self.highest().wrapping_sub(other.value);
        self.between(other, self.value.wrapping_sub(other.highest()), greatest)
    }
}

impl Mul for Bits {
    type Output = Bits;
    fn mul(self, other: Bits) -> Bits {
        match (self.get(), other.get()) {
            (Some(a), Some(b)) => Bits::of(a.wrapping_mul(b)),
            (Some(_), None) => other.sum_of_rows(self),
            _ => self.sum_of_rows(other),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Every 3-bit pattern of zeros, ones and undefined bits, sign-extended.
    fn patterns() -> impl Iterator<Item = Bits> {
        let all = (0..64).map(|n| Bits { value: n & 7, undefined: n >> 3, ..Bits::ZERO });
        all.filter(|bits| bits.value & bits.undefined == 0).map(|bits| bits.sext(3))
    }

    fn instances(bits: Bits) -> impl Iterator<Item = Bits> {
        let all = (-4..4_i64).map(|n| n as u64);
        all.filter(move |n| n & !bits.undefined == bits.value).map(Bits::of)
    }

    #[test]
    fn a_defined_bit_holds_for_every_choice_of_the_undefined_ones() {
        let operations: [fn(Bits, Bits) -> Bits; 14] = [
            Bits::add,
            Bits::sub,
            Bits::mul,
            Bits::bitand,
            Bits::bitor,
            Bits::bitxor,
            Bits::equals,
            Bits::below,
            Bits::less,
            Bits::min,
            |a, b| a.merge(Bits::of(5), b),
            |a, b| (a + b).saturate(2, true),
            |a, _| a.count_ones(),
            |a, _| a.lowest_set(),
        ];
        for (index, operation) in operations.into_iter().enumerate() {
            for (a, b) in patterns().flat_map(|a| patterns().map(move |b| (a, b))) {
                let result = operation(a, b);
                for (x, y) in instances(a).flat_map(|x| instances(b).map(move |y| (x, y))) {
                    let exact = operation(x, y).get().unwrap();
                    assert_eq!(exact & !result.undefined, result.value, "{index}: {a:?} {b:?}");
                }
            }
        }
    }

    #[test]
    fn only_plain_copies_of_a_word_are_equal() {
        let operations: [fn(Bits, Bits) -> Bits; 12] = [
            Bits::add,
            Bits::mul,
            Bits::bitand,
            Bits::bitor,
            Bits::bitxor,
            Bits::min,
            Bits::equals,
            |a, b| a.merge(b, Bits::of(5)),
            |a, b| b.select(a, !a),
            |a, _| !a,
            |a, _| a << 1,
            |a, _| a.count_ones(),
        ];
        let copies = || {
            let origin = Origin { word: 1, ..Origin::default() };
            patterns().map(move |bits| Bits { origin, ..bits.zext(3) })
        };
        for (index, operation) in operations.into_iter().enumerate() {
            for (a, b) in copies().flat_map(|a| copies().map(move |b| (a, b))) {
                let difference = operation(a, b) ^ a;
                for word in 0..8 {
                    let [x, y] = [a, b].map(|bits| Bits::of(bits.value | bits.undefined & word));
                    let exact = (operation(x, y) ^ x).get().unwrap();
                    assert_eq!(
                        exact & !difference.undefined,
                        difference.value,
                        "{index}: {a:?} {b:?}"
                    );
                }
            }
        }
        assert!(copies().all(|a| (a | Bits::of(8)).equals(Bits::of(8) ^ a).get() == Some(1)));
    }

    #[test]
    fn garbage_above_a_byte_stays_above_it() {
        let byte = |value| Bits::FRESH.with_field(0, 8, Bits::of(value));
        assert_eq!((byte(200) * byte(3) + byte(9) - byte(1)).zext(8).get(), Some(96));
        assert_eq!((Bits::FRESH * Bits::ZERO).get(), Some(0));
    }
}
