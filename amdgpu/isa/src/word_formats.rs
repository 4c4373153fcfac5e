//! The buffer formats whose components are whole words, and so need no conversion.

use crate::{Generation, Processor};

/// A format of one to four 32-bit components.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WordFormat {
    pub components: u8,
    /// The components are unsigned integers, and not signed ones or floats.
    pub is_unsigned: bool,
}

impl WordFormat {
    /// `number` is as in [`MemoryFields::format`](crate::MemoryFields::format).
    pub fn numbered(processor: &Processor, number: u8) -> Option<WordFormat> {
        // The unsigned format of each size, and how far the signed and the float one are from it.
        let (unsigned, distances) = match processor.generation {
            generation if generation >= Generation::Gfx11 => ([20, 48, 58, 61], [0, 1, 2]),
            Generation::Gfx10 => ([20, 62, 72, 75], [0, 1, 2]),
            _ => ([0x44, 0x4b, 0x4d, 0x4e], [0, 0x10, 0x30]),
        };
        let index = unsigned.iter().position(|&it| distances.contains(&number.wrapping_sub(it)))?;
        Some(WordFormat { components: index as u8 + 1, is_unsigned: number == unsigned[index] })
    }

    /// The format in a buffer descriptor's last word, if that leaves each component in its place.
    pub fn of_descriptor(processor: &Processor, word: u32) -> Option<WordFormat> {
        const IN_PLACE: u32 = 0o7654;
        let number = match processor.generation {
            generation if generation >= Generation::Gfx11 => word >> 12 & 63,
            Generation::Gfx10 => word >> 12 & 127,
            _ => word >> 15 & 15 | (word >> 12 & 7) << 4,
        };
        WordFormat::numbered(processor, number as u8)
            .filter(|it| (word ^ IN_PLACE) & ((1 << (3 * it.components)) - 1) == 0)
    }
}
