//! Turns LLVM bitcode into text, which the one parser then reads.
//!
//! Only the encoding is known here. What an attribute, an instruction or a refusal means is written
//! once, in the parser, and reading text pays nothing for the other form. The text also gives errors
//! a place: values have the names and numbers that `llvm-dis` gives them.
//!
//! What can change no code is left out: comdats, the arguments of hints, and debug information other
//! than source lines. Types are not checked, since the parser does that.

mod attributes;
mod codes;
mod constants;
mod function;
mod instructions;
mod metadata;
mod module;
mod printer;
mod stream;
mod types;

use crate::cursor::{Cursor, printable};
use gisel::limits::MAX_IR_BYTES;
use gisel::{Error, Loc};
use memchr::memmem;
use printer::Printer;

const MAGIC: &[u8] = b"BC\xC0\xDE";
/// That of a header which says where in the file the bitcode is.
const WRAPPER_MAGIC: &[u8] = b"\xDE\xC0\x17\x0B";

/// Why there is no text.
#[derive(Clone, Copy)]
enum Fault {
    Malformed(&'static str),
    /// A kind of thing, and a number that LLVM 15 to 22 do not give one.
    Unknown(&'static str, u64),
    Unsupported(&'static str),
    TooLarge,
    TooDeep,
}

type Result<T> = std::result::Result<T, Fault>;

/// Whether `input` starts as bitcode does.
pub fn is_bitcode(input: &[u8]) -> bool {
    input.starts_with(MAGIC) || input.starts_with(WRAPPER_MAGIC)
}

/// An error here has no [`Loc`], since that would be a place in the text. Its message names a byte.
pub fn to_text(file: &[u8]) -> gisel::Result<String> {
    let start = word_at(file, 8).filter(|_| file.starts_with(WRAPPER_MAGIC));
    let bitcode = match start {
        Some(start) => word_at(file, 12).and_then(|len| file.get(start..)?.get(..len)),
        None => Some(file),
    };
    let mut printer = Printer::new(file);
    let outcome = match bitcode.filter(|bitcode| bitcode.starts_with(MAGIC)) {
        _ if file.len() > MAX_IR_BYTES => Err(Fault::TooLarge),
        Some(bitcode) => printer.file(bitcode),
        None => Err(Fault::Malformed("its header points at no bitcode")),
    };
    let Err(fault) = outcome else { return Ok(printer.out) };
    let (loc, byte) = (Loc::UNKNOWN, start.unwrap_or(0).saturating_add(printer.stream.byte));
    Err(match fault {
        Fault::Malformed(why) => {
            Error::invalid(loc, format!("the bitcode is malformed at byte {byte}: {why}"))
        }
        Fault::Unknown(what, number) => {
            let producer = printable(&printer.producer);
            let cause = format!("{what} {number} at byte {byte}, which LLVM 15 to 22 do not write");
            Error::unsupported(loc, format!("the bitcode, from `{producer}`, has {cause}"))
        }
        Fault::Unsupported(what) => {
            Error::unsupported(loc, format!("{what}, at byte {byte}, is not supported"))
        }
        Fault::TooLarge => {
            Error::limit(loc, format!("LLVM IR has at most {MAX_IR_BYTES} bytes, also as text"))
        }
        Fault::TooDeep => crate::types::too_deep(loc),
    })
}

fn word_at(file: &[u8], offset: usize) -> Option<usize> {
    Some(u32::from_le_bytes(*file.get(offset..)?.first_chunk()?) as usize)
}

/// An error in what [`to_text`] gave, with words by which a reader finds its place in any listing.
pub fn describe_place(text: &[u8], error: Error) -> Error {
    match place_in_words(text, error.loc()) {
        Some(words) => error.clone().restated(error.loc(), &words),
        None => error,
    }
}

fn place_in_words(text: &[u8], loc: Loc) -> Option<String> {
    let (before, _) = text.split_at_checked(loc.offset()?)?;
    let line_at = |start: usize| text[start..].split(|&byte| byte == b'\n').next();
    let line = line_at(memchr::memrchr(b'\n', before).map_or(0, |end| end + 1))?;
    // Our numbers for an instruction's metadata are not LLVM's.
    let is_instruction = line.starts_with(b"  ");
    let end = memmem::find(line, b", !").filter(|_| is_instruction);
    let statement = printable(line[..end.unwrap_or(line.len())].trim_ascii());
    let name_in =
        |header: &[u8]| Some(Cursor::new(&header[memchr::memchr(b'@', header)?..]).token());
    Some(match is_instruction.then(|| memmem::rfind(before, b"\ndefine ")).flatten() {
        Some(header) => format!("in `{}`, at `{statement}`", name_in(line_at(header + 1)?)?),
        None if line.starts_with(b"define ") => format!("in `{}`", name_in(line)?),
        None => format!("at `{statement}`"),
    })
}
