//! Compares a buffer with its expected elements.

use crate::Buffer;
use half::{bf16, f16};
use std::fmt;

/// The type of the elements that a buffer is compared as.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum ElementType {
    /// An 8-bit integer.
    I8,
    /// A 16-bit integer.
    I16,
    /// A 32-bit integer.
    I32,
    /// A 64-bit integer.
    I64,
    /// IEEE half precision.
    F16,
    /// The upper half of a single-precision number.
    Bf16,
    /// IEEE single precision.
    F32,
    /// IEEE double precision.
    F64,
}

impl ElementType {
    pub(super) fn size(self) -> usize {
        match self {
            Self::I8 => 1,
            Self::I16 | Self::F16 | Self::Bf16 => 2,
            Self::I32 | Self::F32 => 4,
            Self::I64 | Self::F64 => 8,
        }
    }

    fn float(self, bits: u64) -> Option<f64> {
        match self {
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => None,
            Self::F16 => Some(f16::from_bits(bits as u16).to_f64()),
            Self::Bf16 => Some(bf16::from_bits(bits as u16).to_f64()),
            Self::F32 => Some(f32::from_bits(bits as u32).into()),
            Self::F64 => Some(f64::from_bits(bits)),
        }
    }

    fn signed(self, bits: u64) -> i64 {
        let unused = 64 - 8 * self.size();
        (bits << unused) as i64 >> unused
    }

    /// A float's place among all floats of its type. Both zeros are at 0.
    fn rank(self, bits: u64) -> i64 {
        let sign = 1 << (8 * self.size() - 1);
        let magnitude = (bits & (sign - 1)) as i64;
        if bits & sign == 0 { magnitude } else { -magnitude }
    }

    fn show(self, bits: u64) -> String {
        let value = match self.float(bits) {
            Some(value) if self == Self::F64 => format!("{value:?}"),
            Some(value) => format!("{:?}", value as f32),
            None => self.signed(bits).to_string(),
        };
        format!("{value} (0x{bits:0digits$x})", digits = 2 * self.size())
    }
}

#[derive(Clone, Debug, serde::Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Expectation {
    #[serde(rename = "type")]
    pub element: ElementType,
    #[serde(rename = "hex", with = "hex")]
    pub bytes: Vec<u8>,
    pub ulp: Option<f64>,
    pub abs: Option<f64>,
    pub rel: Option<f64>,
    /// Sorted once the file is read.
    #[serde(default)]
    pub skip: Vec<usize>,
}

impl Expectation {
    pub fn first_mismatch(&self, argument: usize, buffer: &Buffer) -> Option<Mismatch> {
        let size = self.element.size();
        let mut compared =
            (0..self.bytes.len() / size).filter(|index| self.skip.binary_search(index).is_err());
        compared.find_map(|index| {
            let range = index * size..(index + 1) * size;
            let expected = little_endian(&self.bytes[range.clone()]);
            let actual = buffer.bytes.get(range.clone()).map(little_endian);
            let undefined = match actual {
                Some(_) => buffer.undefined_in(range).map(|bytes| bytes.cause.clone()),
                None => Some("the buffer ends before it".to_owned()),
            };
            let actual = actual.unwrap_or(0);
            (undefined.is_some() || !self.accepts(expected, actual)).then_some(Mismatch {
                argument,
                index,
                element: self.element,
                expected,
                actual,
                undefined,
            })
        })
    }

    fn accepts(&self, expected: u64, actual: u64) -> bool {
        if expected == actual {
            return true;
        }
        let element = self.element;
        let (steps, distance, magnitude) = match element.float(expected).zip(element.float(actual))
        {
            Some((want, got)) if want.is_finite() && got.is_finite() => {
                let steps = element.rank(expected).abs_diff(element.rank(actual));
                (steps as f64, (want - got).abs(), want.abs())
            }
            Some((want, got)) => return want.is_nan() && got.is_nan(),
            None => {
                // The types have no sign, so the distance is the shorter way round.
                let steps = element.signed(expected.wrapping_sub(actual)).unsigned_abs() as f64;
                (steps, steps, element.signed(expected).unsigned_abs() as f64)
            }
        };
        self.ulp.is_some_and(|ulp| steps <= ulp)
            || self.abs.is_some_and(|abs| distance <= abs)
            || self.rel.is_some_and(|rel| distance <= rel * magnitude)
    }
}

fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

/// The first element that is not as expected.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mismatch {
    /// Which argument the buffer is, from 0.
    pub argument: usize,
    /// Which element of the buffer differs, from 0.
    pub index: usize,
    /// The elements' type.
    pub element: ElementType,
    /// The expected bits.
    pub expected: u64,
    /// The bits that the kernel left.
    pub actual: u64,
    /// Why the element is undefined, if it is. It then fails whatever its bits are.
    pub undefined: Option<String>,
}

impl fmt::Display for Mismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let expected = self.element.show(self.expected);
        write!(f, "argument {}, element {}: expected {expected}, ", self.argument, self.index)?;
        match &self.undefined {
            Some(cause) => write!(f, "got an undefined value: {cause}"),
            None => write!(f, "got {}", self.element.show(self.actual)),
        }
    }
}
