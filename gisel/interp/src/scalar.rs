//! One element of a value, with what is known about each of its bits.

use dashu_int::ops::{BitTest, UnsignedAbs};
use dashu_int::{IBig, UBig};
use std::fmt;

/// The bits of an integer, a float or a pointer. Up to 128 of them need no heap.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Scalar {
    pub(crate) width: u32,
    /// Zero wherever `undefined` is set.
    pub(crate) bits: UBig,
    pub(crate) undefined: UBig,
    pub(crate) poison: bool,
}

pub(crate) fn ones(width: u32) -> UBig {
    UBig::ones(width as usize)
}

/// `value` modulo `2^width`.
fn wrap(value: IBig, width: u32) -> UBig {
    if value < IBig::ZERO {
        return value & ones(width);
    }
    let mut bits = value.unsigned_abs();
    bits.clear_high_bits(width as usize);
    bits
}

/// The number whose two's complement in `width` bits is `bits`.
fn signed(bits: &UBig, width: u32) -> IBig {
    let value = IBig::from(bits.clone());
    if bits.bit(width as usize - 1) { value - (IBig::ONE << width as usize) } else { value }
}

impl Scalar {
    /// The low `width` bits of `bits`.
    pub fn new(width: u32, bits: u64) -> Scalar {
        let bits = if width < 64 { bits & ((1 << width) - 1) } else { bits };
        Scalar { width, bits: bits.into(), undefined: UBig::ZERO, poison: false }
    }

    pub fn truth(holds: bool) -> Scalar {
        Scalar::new(1, holds.into())
    }

    pub fn undefined(width: u32) -> Scalar {
        Scalar { width, bits: UBig::ZERO, undefined: ones(width), poison: false }
    }

    pub fn poison(width: u32) -> Scalar {
        Scalar { poison: true, ..Scalar::undefined(width) }
    }

    /// The low `width` bits of `bits`, but for those that `undefined` marks.
    pub(crate) fn partial(width: u32, mut bits: UBig, mut undefined: UBig) -> Scalar {
        bits.clear_high_bits(width as usize);
        if !undefined.is_zero() {
            undefined.clear_high_bits(width as usize);
            bits = (bits | &undefined) ^ &undefined;
        }
        Scalar { width, bits, undefined, poison: false }
    }

    /// `value` modulo `2^width`.
    pub(crate) fn wrapped(width: u32, value: IBig) -> Scalar {
        Scalar { width, bits: wrap(value, width), undefined: UBig::ZERO, poison: false }
    }

    /// Some number from `low` to `high`: only the leading bits that all of those share are defined.
    pub(crate) fn between(width: u32, low: IBig, high: IBig) -> Scalar {
        if low == high {
            return Scalar::wrapped(width, low);
        }
        let differing = &low ^ high;
        if differing < IBig::ZERO {
            return Scalar::undefined(width);
        }
        Scalar::partial(width, wrap(low, width), UBig::ones(differing.unsigned_abs().bit_len()))
    }

    pub fn width(&self) -> u32 {
        self.width
    }

    #[inline]
    pub fn is_defined(&self) -> bool {
        self.undefined.is_zero() && !self.poison
    }

    pub fn is_poison(&self) -> bool {
        self.poison
    }

    /// The bits, if all are defined and they fit.
    #[inline]
    pub fn to_u64(&self) -> Option<u64> {
        u64::try_from(&self.bits).ok().filter(|_| self.is_defined())
    }

    /// Whether this is a value that `original` allows: the same wherever that is defined.
    pub fn refines(&self, original: &Scalar) -> bool {
        let wrong = &self.bits ^ &original.bits | &self.undefined | &original.undefined;
        original.poison
            || self.width == original.width && !self.poison && wrong == original.undefined
    }

    /// The bits, with ones for the undefined ones.
    pub(crate) fn highest(&self) -> UBig {
        &self.bits | &self.undefined
    }

    /// The least and the greatest number that it may be.
    pub(crate) fn range(&self, is_signed: bool) -> (IBig, IBig) {
        if !is_signed {
            return (self.bits.clone().into(), self.highest().into());
        }
        if self.undefined.is_zero() {
            let value = signed(&self.bits, self.width);
            return (value.clone(), value);
        }
        let sign = &self.undefined & (UBig::ONE << (self.width as usize - 1));
        (signed(&(&self.bits | &sign), self.width), signed(&(self.highest() ^ sign), self.width))
    }

    /// Undefined bits in place of poison.
    pub fn unpoisoned(&self) -> Scalar {
        Scalar { poison: false, ..self.clone() }
    }

    pub(crate) fn poisoned_if(mut self, poison: bool) -> Scalar {
        self.poison |= poison;
        self
    }

    /// Moves bits about, and their definedness with them.
    pub(crate) fn rearranged(&self, width: u32, map: impl Fn(&UBig) -> UBig) -> Scalar {
        let undefined = if self.undefined.is_zero() { UBig::ZERO } else { map(&self.undefined) };
        Scalar::partial(width, map(&self.bits), undefined).poisoned_if(self.poison)
    }

    /// `width` bits from bit `first` up, with zeros past the end.
    pub fn field(&self, first: u32, width: u32) -> Scalar {
        self.rearranged(width, |bits| bits >> first as usize)
    }

    /// Truncates, or extends with zeros.
    pub fn resize(&self, width: u32) -> Scalar {
        self.rearranged(width, UBig::clone)
    }

    pub fn sign_extend(&self, width: u32) -> Scalar {
        self.rearranged(width, |bits| wrap(signed(bits, self.width), width))
    }

    pub fn any_extend(&self, width: u32) -> Scalar {
        let upper = ones(width) ^ ones(self.width);
        Scalar::partial(width, self.bits.clone(), upper | &self.undefined).poisoned_if(self.poison)
    }

    /// These bits, with those of `high` above them.
    pub fn concat(&self, high: &Scalar) -> Scalar {
        let shift = self.width as usize;
        Scalar {
            width: self.width + high.width,
            bits: &high.bits << shift | &self.bits,
            undefined: &high.undefined << shift | &self.undefined,
            poison: self.poison || high.poison,
        }
    }

    /// One of the two, not knowing which.
    pub fn either(&self, other: &Scalar) -> Scalar {
        let undefined = &self.bits ^ &other.bits | &self.undefined | &other.undefined;
        Scalar::partial(self.width, self.bits.clone(), undefined)
            .poisoned_if(self.poison || other.poison)
    }

    pub(crate) fn not(&self) -> Scalar {
        Scalar { bits: self.highest() ^ ones(self.width), ..self.clone() }
    }

    /// An operation that treats each bit by itself and never turns a greater input into a lesser result.
    pub(crate) fn monotonic(&self, other: &Scalar, op: impl Fn(&UBig, &UBig) -> UBig) -> Scalar {
        let bits = op(&self.bits, &other.bits);
        let undefined = if self.is_defined() && other.is_defined() {
            UBig::ZERO
        } else {
            op(&self.highest(), &other.highest()) ^ &bits
        };
        Scalar { width: self.width, bits, undefined, poison: false }
    }

    /// Gives the undefined bits a value. It is neither zero nor all ones, so that relying on it shows.
    pub(crate) fn frozen(&self) -> Scalar {
        if self.is_defined() {
            return self.clone();
        }
        let garbage = UBig::from_le_bytes(&vec![0xa7; self.width.div_ceil(8) as usize]);
        Scalar::partial(self.width, garbage & &self.undefined | &self.bits, UBig::ZERO)
    }
}

/// Hexadecimal, with `?` for a digit that has an undefined bit.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.poison {
            return f.write_str("poison");
        }
        f.write_str("0x")?;
        for digit in (0..self.width.div_ceil(4)).rev() {
            match self.field(digit * 4, 4).to_u64() {
                Some(digit) => write!(f, "{digit:x}")?,
                None => f.write_str("?")?,
            }
        }
        Ok(())
    }
}

impl fmt::Debug for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
