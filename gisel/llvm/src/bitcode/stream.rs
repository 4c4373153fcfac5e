//! The bitstream: blocks of records, which abbreviations pack.
//!
//! The crate `llvm-bitcode` reads this format too, but it recurses on its input and allocates by
//! counts that it has not checked.

use super::{Fault, Result};
use gisel::limits::MAX_IR_BYTES;
use hashbrown::HashMap;
use std::ops::Range;

const BLOCK_INFO: u64 = 0;
/// The record of that block which says whom the next abbreviations are for.
const SET_BLOCK: u32 = 1;
/// A record takes as much memory as so many operands.
const RECORD_COST: u64 = 8;
/// An abbreviation can make operands out of no bits. LLVM's make far fewer than this.
const MOST_OPERANDS_PER_BYTE: u64 = 32;

const CUT_SHORT: Fault = Fault::Malformed("it ends too soon");
const SHORT_RECORD: Fault = Fault::Malformed("a record has too few operands");

/// A position in a file, counted in bits, and the file up to the end of the block.
#[derive(Clone, Copy)]
pub struct Bits<'a> {
    bytes: &'a [u8],
    position: u64,
}

impl<'a> Bits<'a> {
    pub fn new(bytes: &'a [u8]) -> Bits<'a> {
        Bits { bytes, position: 0 }
    }

    fn byte(&self) -> usize {
        (self.position / 8) as usize
    }

    /// A number of at most 32 bits.
    #[inline]
    fn fixed(&mut self, width: u32) -> Result<u64> {
        let rest = &self.bytes[self.byte()..];
        let shift = (self.position % 8) as u32;
        let word = match rest.first_chunk() {
            Some(&bytes) => u64::from_le_bytes(bytes),
            None if (shift + width) as usize > 8 * rest.len() => return Err(CUT_SHORT),
            None => rest.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte)),
        };
        self.position += u64::from(width);
        Ok(word >> shift & ((1 << width) - 1))
    }

    /// A number in chunks of 2 to 32 bits, whose top bit says that another follows.
    #[inline]
    pub fn variable(&mut self, width: u32) -> Result<u64> {
        let (more, mut value, mut shift) = (1 << (width - 1), 0, 0);
        while shift < 64 {
            let chunk = self.fixed(width)?;
            value |= (chunk & (more - 1)) << shift;
            if chunk & more == 0 {
                return Ok(value);
            }
            shift += width - 1;
        }
        Err(Fault::Malformed("a number has over 64 bits"))
    }

    fn align(&mut self) -> Result<()> {
        self.fixed((self.position.wrapping_neg() % 32) as u32).map(drop)
    }

    /// Moves past `len` bytes, and gives their place.
    fn take(&mut self, len: u64) -> Result<Range<usize>> {
        let start = self.byte();
        if len > (self.bytes.len() - start) as u64 {
            return Err(CUT_SHORT);
        }
        self.position += 8 * len;
        Ok(start..self.byte())
    }

    /// Moves past a block, after the code that announces it.
    fn block(&mut self) -> Result<Block<'a>> {
        let (id, width) = (self.variable(8)?, self.variable(4)?);
        self.align()?;
        let words = self.fixed(32)?;
        let (position, end) = (self.position, self.take(4 * words)?.end);
        match width {
            2..=32 => {
                let bits = Bits { bytes: &self.bytes[..end], position };
                Ok(Block { id, bits, width: width as u32 })
            }
            _ => Err(Fault::Malformed("a block's codes have an impossible width")),
        }
    }

    fn abbreviation(&mut self) -> Result<Abbreviation> {
        let wrong = Fault::Malformed("an abbreviation is impossible");
        let mut abbreviation = Abbreviation { fields: Vec::new(), tail: Tail::None };
        let (mut left, mut is_array) = (self.variable(5)?, false);
        while left > 0 {
            left -= 1;
            let field = match if self.fixed(1)? == 1 { None } else { Some(self.fixed(3)?) } {
                None => Field::Literal(self.variable(8)?),
                Some(kind @ (1 | 2)) => match (kind, self.variable(5)?) {
                    (_, 0) => Field::Literal(0),
                    (1, width @ ..=32) => Field::Fixed(width as u32),
                    (2, width @ 2..=32) => Field::Variable(width as u32),
                    _ => return Err(wrong),
                },
                Some(3) if left == 1 => {
                    is_array = true;
                    continue;
                }
                Some(4) => Field::Character,
                Some(5) if left == 0 && !is_array => {
                    abbreviation.tail = Tail::Blob;
                    continue;
                }
                _ => return Err(wrong),
            };
            match is_array {
                true => abbreviation.tail = Tail::Array(field),
                false => abbreviation.fields.push(field),
            }
        }
        if abbreviation.fields.is_empty() { Err(wrong) } else { Ok(abbreviation) }
    }

    #[inline]
    fn field(&mut self, field: Field) -> Result<u64> {
        const CHARACTERS: &[u8; 64] =
            b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._";
        match field {
            Field::Literal(value) => Ok(value),
            Field::Fixed(width) => self.fixed(width),
            Field::Variable(width) => self.variable(width),
            Field::Character => Ok(CHARACTERS[self.fixed(6)? as usize].into()),
        }
    }
}

#[derive(Clone, Copy)]
enum Field {
    Literal(u64),
    Fixed(u32),
    Variable(u32),
    Character,
}

#[derive(Clone, Copy)]
enum Tail {
    None,
    Array(Field),
    Blob,
}

struct Abbreviation {
    /// The first is the record's code.
    fields: Vec<Field>,
    tail: Tail,
}

/// A block that has not been read.
#[derive(Clone, Copy)]
pub struct Block<'a> {
    pub id: u64,
    bits: Bits<'a>,
    /// That of the code before each of its entries.
    width: u32,
}

struct Extent {
    /// In the operands, whose first is its code.
    operands: Range<u32>,
    blob: Range<u32>,
    byte: u32,
}

/// A block's records, and the blocks in it.
pub struct Contents<'a> {
    file: &'a [u8],
    operands: Vec<u64>,
    extents: Vec<Extent>,
    pub blocks: Vec<Block<'a>>,
}

impl Contents<'_> {
    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        let wide = |range: &Range<u32>| range.start as usize..range.end as usize;
        self.extents.iter().map(move |Extent { operands, blob, byte }| {
            let operands = &self.operands[wide(operands)];
            let code = u32::try_from(operands[0]).unwrap_or(u32::MAX);
            Record {
                code,
                rest: &operands[1..],
                blob: &self.file[wide(blob)],
                byte: *byte as usize,
            }
        })
    }
}

#[derive(Clone, Copy)]
pub struct Record<'a> {
    pub code: u32,
    /// The operands that have not been taken.
    pub rest: &'a [u64],
    pub blob: &'a [u8],
    /// Where it is in the file.
    pub byte: usize,
}

impl<'a> Record<'a> {
    #[inline]
    pub fn next(&mut self) -> Result<u64> {
        self.rest.split_off_first().copied().ok_or(SHORT_RECORD)
    }

    /// An operand that LLVM leaves out if it is zero, or that older releases lack.
    pub fn next_or_zero(&mut self) -> u64 {
        self.next().unwrap_or(0)
    }

    pub fn take<const N: usize>(&mut self) -> Result<[u64; N]> {
        let (taken, rest) = self.rest.split_first_chunk().ok_or(SHORT_RECORD)?;
        self.rest = rest;
        Ok(*taken)
    }

    pub fn take_many(&mut self, count: u64) -> Result<&'a [u64]> {
        let count = usize::try_from(count).or(Err(SHORT_RECORD))?;
        self.rest.split_off(..count).ok_or(SHORT_RECORD)
    }

    /// Moves past the two bounds of a range of integers of `bits` bits.
    pub fn skip_range(&mut self, bits: u64) -> Result<()> {
        let words =
            if bits <= 64 { 2 } else { self.next().map(|it| (it >> 32) + (it << 32 >> 32))? };
        self.take_many(words).map(drop)
    }
}

/// The bytes of a string that has an operand for each.
pub fn string(operands: &[u64]) -> Vec<u8> {
    operands.iter().map(|&byte| byte as u8).collect()
}

/// The value of an operand whose sign is its lowest bit.
pub fn signed(operand: u64) -> i64 {
    match (operand >> 1, operand & 1) {
        (0, 1) => i64::MIN,
        (magnitude, 1) => -(magnitude as i64),
        (magnitude, _) => magnitude as i64,
    }
}

/// What holds for all blocks of a file.
pub struct Stream {
    /// The abbreviations that every block of a kind starts with.
    shared: HashMap<u64, Vec<Abbreviation>>,
    /// How many more operands may be read.
    allowance: u64,
    /// The place of what is being read, for errors.
    pub byte: usize,
}

impl Stream {
    pub fn new(file: &[u8]) -> Stream {
        let allowance = (MOST_OPERANDS_PER_BYTE * file.len() as u64).min(MAX_IR_BYTES as u64);
        Stream { shared: HashMap::new(), allowance, byte: 0 }
    }

    /// Counts what one record holds as so many records.
    pub fn spend_records(&mut self, count: u64) -> Result<()> {
        let left = self.allowance.checked_sub(count.saturating_mul(RECORD_COST));
        left.map(|left| self.allowance = left).ok_or(Fault::TooLarge)
    }

    /// The blocks that follow the magic number.
    pub fn outermost<'a>(&mut self, file: &'a [u8]) -> Result<Vec<Block<'a>>> {
        let (mut bits, mut blocks) = (Bits::new(file), Vec::new());
        bits.take(4)?;
        // Archivers pad the file.
        while file[bits.byte()..].iter().any(|&byte| byte != 0 && byte != b'\n') {
            self.byte = bits.byte();
            if bits.fixed(2)? != 1 {
                return Err(Fault::Malformed("no block starts here"));
            }
            blocks.push(bits.block()?);
        }
        Ok(blocks)
    }

    pub fn read<'a>(&mut self, block: Block<'a>) -> Result<Contents<'a>> {
        let contents = self.entries(block)?;
        for &inner in contents.blocks.iter().filter(|inner| inner.id == BLOCK_INFO) {
            self.entries(inner)?;
        }
        Ok(contents)
    }

    fn entries<'a>(&mut self, Block { id, mut bits, width }: Block<'a>) -> Result<Contents<'a>> {
        let (mut operands, mut extents, mut blocks) = (Vec::new(), Vec::new(), Vec::new());
        let (mut own, mut described) = (Vec::new(), None);
        let mut spend = |count: u64| {
            self.allowance = self.allowance.checked_sub(count).ok_or(Fault::TooLarge)?;
            Ok(())
        };
        loop {
            self.byte = bits.byte();
            spend(RECORD_COST)?;
            let start = operands.len();
            let tail = match bits.fixed(width)? {
                0 => return Ok(Contents { file: bits.bytes, operands, extents, blocks }),
                1 => {
                    blocks.push(bits.block()?);
                    continue;
                }
                2 => {
                    let abbreviation = bits.abbreviation()?;
                    spend(2 * abbreviation.fields.len() as u64)?;
                    let list = described.map_or(&mut own, |id| self.shared.entry(id).or_default());
                    list.push(abbreviation);
                    continue;
                }
                3 => {
                    operands.push(bits.variable(6)?);
                    Tail::Array(Field::Variable(6))
                }
                number => {
                    let shared = self.shared.get(&id).map_or(&[][..], Vec::as_slice);
                    let index = number as usize - 4;
                    let found = shared.get(index).or_else(|| own.get(index - shared.len()));
                    let found = found.ok_or(Fault::Malformed("an abbreviation is not defined"))?;
                    spend(found.fields.len() as u64)?;
                    for &field in &found.fields {
                        operands.push(bits.field(field)?);
                    }
                    found.tail
                }
            };
            let mut blob = 0..0;
            match tail {
                Tail::None => {}
                Tail::Array(field) => {
                    let len = bits.variable(6)?;
                    spend(len)?;
                    for _ in 0..len {
                        operands.push(bits.field(field)?);
                    }
                }
                Tail::Blob => {
                    let len = bits.variable(6)?;
                    bits.align()?;
                    blob = bits.take(len)?;
                    bits.align()?;
                }
            }
            if id == BLOCK_INFO && operands[start] == u64::from(SET_BLOCK) {
                described = operands.get(start + 1).copied();
            }
            let narrow = |range: Range<usize>| range.start as u32..range.end as u32;
            let (operands, blob) = (narrow(start..operands.len()), narrow(blob));
            extents.push(Extent { operands, blob, byte: self.byte as u32 });
        }
    }
}
