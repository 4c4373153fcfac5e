//! Whole values, and how their bits lie in bytes.

use crate::Scalar;
use crate::scalar::ones;
use dashu_int::UBig;
use gisel::Type;
use smallvec::{SmallVec, smallvec};
use std::fmt;

/// One byte of memory. The masks mark its undefined bits, and those of them that are poison.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Byte {
    pub bits: u8,
    pub undefined: u8,
    pub poison: u8,
}

impl Byte {
    pub const UNDEFINED: Byte = Byte { bits: 0, undefined: 0xff, poison: 0 };

    /// Whether this is the same as `original` wherever that is defined.
    pub fn refines(self, original: Byte) -> bool {
        (self.bits ^ original.bits | self.undefined) & !original.undefined == 0
    }
}

impl From<u8> for Byte {
    fn from(bits: u8) -> Byte {
        Byte { bits, undefined: 0, poison: 0 }
    }
}

pub(crate) type Bytes = SmallVec<[Byte; 64]>;

/// Elements laid end to end from the low bit, and zeros up to a whole byte.
pub(crate) fn pack<'a>(elements: impl IntoIterator<Item = &'a Scalar>) -> Bytes {
    let mut bytes = Bytes::new();
    let mut position = 0;
    for element in elements {
        let end = position + element.width as usize;
        bytes.resize(end.div_ceil(8), Byte::default());
        let mut put = |bits: &UBig, plane: fn(&mut Byte) -> &mut u8| {
            let shifted = bits << (position % 8);
            let source = shifted.as_words().iter().flat_map(|word| word.to_le_bytes());
            bytes[position / 8..].iter_mut().zip(source).for_each(|(to, from)| *plane(to) |= from);
        };
        put(&element.bits, |byte| &mut byte.bits);
        if !element.is_defined() {
            put(&element.undefined, |byte| &mut byte.undefined);
        }
        if element.poison {
            put(&ones(element.width), |byte| &mut byte.poison);
        }
        position = end;
    }
    bytes
}

/// The inverse of [`pack`], for `count` elements of `width` bits. One poison bit spoils its element.
pub(crate) fn unpack(bytes: &[Byte], width: u32, count: u32) -> impl Iterator<Item = Scalar> {
    (0..count as usize).map(move |index| {
        let position = index * width as usize;
        let bytes = &bytes[position / 8..(position + width as usize).div_ceil(8)];
        let get = |plane: fn(&Byte) -> u8| {
            let plane: SmallVec<[u8; 16]> = bytes.iter().map(plane).collect();
            let mut bits = UBig::from_le_bytes(&plane) >> (position % 8);
            bits.clear_high_bits(width as usize);
            bits
        };
        if bytes.iter().all(|byte| byte.undefined == 0) {
            Scalar::partial(width, get(|byte| byte.bits), UBig::ZERO)
        } else if get(|byte| byte.poison).is_zero() {
            Scalar::partial(width, get(|byte| byte.bits), get(|byte| byte.undefined))
        } else {
            Scalar::poison(width)
        }
    })
}

/// An argument or a result: one [`Scalar`] for each element of its type.
#[derive(Clone, PartialEq, Eq)]
pub struct Value {
    pub(crate) ty: Type,
    pub(crate) elements: SmallVec<[Scalar; 1]>,
}

impl Value {
    /// A value whose every element has these bits, truncated or zero-extended.
    pub fn new(ty: Type, bits: u64) -> Value {
        Value { ty, elements: smallvec![Scalar::new(ty.element_bits(), bits); ty.lanes() as usize] }
    }

    /// A vector of these elements.
    pub fn vector(element: Type, bits: &[u64]) -> Value {
        let elements = bits.iter().map(|&bits| Scalar::new(element.bits(), bits)).collect();
        Value { ty: element.times(bits.len() as u32), elements }
    }

    /// `elements` must be as many and as wide as those of `ty`.
    pub fn from_elements(ty: Type, elements: &[Scalar]) -> Value {
        Value { ty, elements: elements.into() }
    }

    /// The value that little-endian bytes hold. Bits past their end are undefined.
    pub fn from_bytes<B: Into<Byte> + Copy>(ty: Type, bytes: &[B]) -> Value {
        let mut bytes: Bytes = bytes.iter().map(|&byte| byte.into()).collect();
        bytes.resize(ty.bytes() as usize, Byte::UNDEFINED);
        Value { ty, elements: unpack(&bytes, ty.element_bits(), ty.lanes()).collect() }
    }

    /// What a store of it writes.
    pub fn to_bytes(&self) -> Vec<Byte> {
        pack(&self.elements).into_vec()
    }

    pub fn ty(&self) -> Type {
        self.ty
    }

    pub fn elements(&self) -> &[Scalar] {
        &self.elements
    }

    /// The bits of a scalar, if all are defined and they fit.
    pub fn to_u64(&self) -> Option<u64> {
        if let [element] = self.elements() { element.to_u64() } else { None }
    }

    /// Whether this is a value that `original` allows: the same wherever that is defined.
    pub fn refines(&self, original: &Value) -> bool {
        let mut pairs = self.elements.iter().zip(&original.elements);
        self.ty == original.ty && pairs.all(|(new, old)| new.refines(old))
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.elements() {
            [element] => write!(f, "{element}"),
            elements => write!(f, "{elements:?}"),
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {self}", self.ty)
    }
}
