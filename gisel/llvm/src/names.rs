//! Names, and tables that number them.

use hashbrown::hash_table::Entry;
use hashbrown::{DefaultHashBuilder, HashTable};
use std::borrow::Cow;
use std::hash::{BuildHasher, Hasher};

/// What follows `%` or `@`, or comes before a label's colon.
#[derive(Clone, Copy)]
pub enum Name<'a> {
    Number(u64),
    Bare(&'a [u8]),
    /// With its escapes still in it.
    Quoted(&'a [u8]),
}

impl<'a> Name<'a> {
    #[inline]
    pub fn bytes(self) -> Cow<'a, [u8]> {
        match self {
            Name::Bare(bytes) => Cow::Borrowed(bytes),
            Name::Quoted(bytes) => unescape(bytes),
            Name::Number(number) => Cow::Owned(format!("__unnamed_{number}").into_bytes()),
        }
    }
}

/// Replaces `\\` and `\XX` by the bytes that they stand for.
pub fn unescape(mut rest: &[u8]) -> Cow<'_, [u8]> {
    if !rest.contains(&b'\\') {
        return Cow::Borrowed(rest);
    }
    let hex = |digit: u8| char::from(digit).to_digit(16);
    let mut bytes = Vec::with_capacity(rest.len());
    loop {
        let (byte, len) = match *rest {
            [] => return Cow::Owned(bytes),
            [b'\\', b'\\', ..] => (b'\\', 2),
            [b'\\', high, low, ..] => match hex(high).zip(hex(low)) {
                Some((high, low)) => ((high * 16 + low) as u8, 3),
                None => (b'\\', 1),
            },
            [byte, ..] => (byte, 1),
        };
        bytes.push(byte);
        rest = &rest[len..];
    }
}

#[derive(Clone, Copy)]
struct Row {
    start: u32,
    end: u32,
    index: u32,
}

/// Maps names to indices. It copies the names into one buffer, so it can outlive the input.
#[derive(Default)]
pub struct NameTable {
    rows: HashTable<Row>,
    bytes: Vec<u8>,
    hasher: DefaultHashBuilder,
}

#[inline(always)]
fn hash(hasher: &DefaultHashBuilder, name: &[u8]) -> u64 {
    let mut state = hasher.build_hasher();
    state.write(name);
    state.finish()
}

impl NameTable {
    pub fn clear(&mut self) {
        // Clearing takes time by capacity, which one huge function must not pass on to small ones.
        if self.rows.capacity() > 1024 + 8 * self.rows.len() {
            self.rows = HashTable::new();
        }
        self.rows.clear();
        self.bytes.clear();
    }

    /// The index of `name`, if it has one.
    pub fn get(&self, name: &[u8]) -> Option<usize> {
        let is_named = |row: &Row| self.bytes[row.start as usize..row.end as usize] == *name;
        self.rows.find(hash(&self.hasher, name), is_named).map(|row| row.index as usize)
    }

    /// The index of `name`, which becomes `fresh` if it has none.
    #[inline]
    pub fn index_or(&mut self, name: &[u8], fresh: usize) -> usize {
        let NameTable { rows, bytes, hasher } = self;
        let hash = |name: &[u8]| hash(hasher, name);
        let spelling = |row: &Row| &bytes[row.start as usize..row.end as usize];
        match rows.entry(hash(name), |row| spelling(row) == name, |row| hash(spelling(row))) {
            Entry::Occupied(row) => row.get().index as usize,
            Entry::Vacant(room) => {
                let start = bytes.len() as u32;
                bytes.extend_from_slice(name);
                room.insert(Row { start, end: bytes.len() as u32, index: fresh as u32 });
                fresh
            }
        }
    }
}
