//! The text so far, and the tables that records refer to by number.

use super::attributes::Attributes;
use super::constants::Value;
use super::metadata::Nodes;
use super::stream::Stream;
use super::types::Types;
use super::{Fault, Result};
use gisel::limits::MAX_IR_BYTES;
use std::fmt::{self, Display, Write};

/// The memory of a table's entry, apart from its text.
const ENTRY_BYTES: usize = 16;

pub struct Printer {
    pub out: String,
    pub stream: Stream,
    /// The release of LLVM that wrote the file.
    pub producer: Vec<u8>,
    pub types: Types,
    pub attributes: Attributes,
    /// The module's, and then the current function's.
    pub values: Vec<Value>,
    pub nodes: Nodes,
    pub scopes: Vec<Vec<u8>>,
    pub bundle_tags: Vec<Vec<u8>>,
    /// That of an `alloca` which names none.
    pub stack_space: u64,
    /// The size of all that the tables have held.
    table_bytes: usize,
}

impl Printer {
    pub fn new(file: &[u8]) -> Printer {
        Printer {
            out: String::new(),
            stream: Stream::new(file),
            producer: Vec::new(),
            types: Types::default(),
            attributes: Attributes::default(),
            values: Vec::new(),
            nodes: Nodes::default(),
            scopes: Vec::new(),
            bundle_tags: Vec::new(),
            stack_space: 0,
            table_bytes: 0,
        }
    }

    /// Parts that are shared in bitcode are repeated in text, so a small file can stand for any
    /// amount of it. Whatever repeats a part checks this.
    #[inline]
    pub fn check_size(&self) -> Result<()> {
        if self.out.len() <= MAX_IR_BYTES { Ok(()) } else { Err(Fault::TooLarge) }
    }

    /// What `write` puts, as the text of a table's entry.
    pub fn capture(&mut self, write: impl FnOnce(&mut Self) -> Result<()>) -> Result<Box<str>> {
        let start = self.out.len();
        write(self)?;
        let text: Box<str> = self.out[start..].into();
        self.out.truncate(start);
        self.table_bytes += ENTRY_BYTES + text.len();
        if self.table_bytes <= MAX_IR_BYTES { Ok(text) } else { Err(Fault::TooLarge) }
    }

    /// Puts each item, with commas between them.
    pub fn list<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut put: impl FnMut(&mut Self, T) -> Result<()>,
    ) -> Result<()> {
        for (index, item) in items.into_iter().enumerate() {
            self.out.push_str(if index == 0 { "" } else { ", " });
            put(self, item)?;
            self.check_size()?;
        }
        Ok(())
    }
}

/// The entry of a table that a record names.
#[inline]
pub fn entry<T>(table: &[T], index: u64) -> Result<&T> {
    let found = usize::try_from(index).ok().and_then(|index| table.get(index));
    found.ok_or(Fault::Malformed("a record names something that is not defined"))
}

/// The word that a table has for a number. `what` says what kind of number it is.
pub fn word(table: &[&'static str], number: u64, what: &'static str) -> Result<&'static str> {
    entry(table, number).copied().or(Err(Fault::Unknown(what, number)))
}

/// Something that has a spelling.
pub trait Put {
    fn put(self, printer: &mut Printer) -> Result<()>;
}

/// Puts its arguments one after another, and returns from the function if that fails.
macro_rules! put {
    ($printer:expr, $($item:expr),+ $(,)?) => {{
        $($crate::bitcode::printer::Put::put($item, $printer)?;)+
    }};
}
pub(super) use put;

impl Put for &str {
    #[inline]
    fn put(self, printer: &mut Printer) -> Result<()> {
        printer.out.push_str(self);
        Ok(())
    }
}

impl Put for fmt::Arguments<'_> {
    fn put(self, printer: &mut Printer) -> Result<()> {
        _ = printer.out.write_fmt(self);
        printer.check_size()
    }
}

impl Put for u64 {
    #[inline]
    fn put(self, printer: &mut Printer) -> Result<()> {
        itoa::Buffer::new().format(self).put(printer)
    }
}

/// Words that each stand for a bit. Each is followed by a space.
pub struct Flags(pub u64, pub &'static [&'static str]);

impl Put for Flags {
    fn put(self, printer: &mut Printer) -> Result<()> {
        for (_, word) in self.1.iter().enumerate().filter(|(bit, _)| self.0 >> bit & 1 != 0) {
            put!(printer, *word, " ");
        }
        Ok(())
    }
}

/// A string in quotes.
pub struct Quoted<'a>(pub &'a [u8]);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_plain = |byte: u8| matches!(byte, b' '..=b'~') && byte != b'"' && byte != b'\\';
        write!(f, "\"{}\"", escaped(self.0, is_plain))
    }
}

impl Put for Quoted<'_> {
    fn put(self, printer: &mut Printer) -> Result<()> {
        format_args!("{self}").put(printer)
    }
}

pub fn escaped(bytes: &[u8], is_plain: impl Fn(u8) -> bool) -> impl Display {
    fmt::from_fn(move |f| {
        bytes.iter().try_for_each(|&byte| match is_plain(byte) {
            true => f.write_char(byte.into()),
            false => write!(f, "\\{byte:02X}"),
        })
    })
}

pub fn is_part_of_word(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"_.$-".contains(&byte)
}

/// What follows `%` or `@`.
pub struct Name<'a>(pub &'a [u8]);

impl Put for Name<'_> {
    fn put(self, printer: &mut Printer) -> Result<()> {
        let is_word = self.0.iter().all(|&byte| is_part_of_word(byte))
            && self.0.first().is_some_and(|first| !first.is_ascii_digit());
        match str::from_utf8(self.0) {
            Ok(name) if is_word => name.put(printer),
            _ => Quoted(self.0).put(printer),
        }
    }
}
