//! Buffered printf: a kernel appends records to a buffer, and the host prints them once it has ended.
//!
//! The buffer starts with the bytes in use and its size. The code object's metadata has the formats:
//! `ID:COUNT:SIZE:...:FORMAT` from OpenCL, and `0:0:HASH,FORMAT` from HIP.

use super::Served;
use super::format::{self, Arguments};
use crate::Printed;
use crate::memory::{GlobalMemory, Storage};
use std::collections::BTreeMap;

/// The least that OpenCL's full profile promises.
const BUFFER_BYTES: u32 = 1 << 20;
const HEADER_BYTES: u32 = 8;

// In the first word of HIP's records, below their size.
const IS_FOR_STDERR: u32 = 1;
const HAS_HASHED_FORMAT: u32 = 2;

const CUT_SHORT: &str = "a record in its printf buffer is cut short";

pub fn allocate(memory: &mut GlobalMemory) -> u64 {
    let mut storage = Storage::holding(vec![0; BUFFER_BYTES as usize]);
    storage.write_bytes(4, &(BUFFER_BYTES - HEADER_BYTES).to_le_bytes());
    memory.allocate("the printf buffer".into(), storage, true)
}

struct Format {
    sizes: Vec<usize>,
    text: Vec<u8>,
}

#[derive(Default)]
struct Formats {
    by_id: BTreeMap<u32, Format>,
    by_hash: BTreeMap<u64, Vec<u8>>,
    /// The records have HIP's layout.
    is_hip: bool,
}

/// Takes a number and the separator after it.
fn field(entry: &mut &[u8], separator: u8, radix: u32) -> Option<u64> {
    let end = entry.iter().position(|&byte| byte == separator)?;
    let number = u64::from_str_radix(str::from_utf8(&entry[..end]).ok()?, radix).ok()?;
    *entry = &entry[end + 1..];
    Some(number)
}

impl Formats {
    fn add(&mut self, mut entry: &[u8]) -> Option<()> {
        let (id, count) = (field(&mut entry, b':', 10)?, field(&mut entry, b':', 10)?);
        if id == 0 {
            self.is_hip = true;
            let hash = field(&mut entry, b',', 16)?;
            self.by_hash.insert(hash, entry.to_vec());
            return Some(());
        }
        // An argument that the format has no use for has no size.
        let sizes = (0..count).map_while(|_| field(&mut entry, b':', 10)).map(|it| it as usize);
        let sizes = sizes.collect();
        self.by_id.insert(id as u32, Format { sizes, text: unescape(entry) });
        Some(())
    }
}

fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    loop {
        let (byte, rest) = match text {
            [] => return bytes,
            [b'\\', b'7', b'2', rest @ ..] => (b':', rest),
            [b'\\', b'a', rest @ ..] => (7, rest),
            [b'\\', b'b', rest @ ..] => (8, rest),
            [b'\\', b'n', rest @ ..] => (b'\n', rest),
            [b'\\', b'v', rest @ ..] => (11, rest),
            [b'\\', b'f', rest @ ..] => (12, rest),
            [b'\\', b'r', rest @ ..] => (b'\r', rest),
            [byte, rest @ ..] => (*byte, rest),
        };
        bytes.push(byte);
        text = rest;
    }
}

pub fn print(
    memory: &mut GlobalMemory,
    buffer: u64,
    entries: &[Vec<u8>],
    printed: &mut Printed,
) -> Served {
    let used = memory.host_load(buffer)? as u32;
    if used == 0 {
        return Ok(());
    }
    let mut formats = Formats::default();
    for entry in entries {
        // One that does not parse is missed only if a record names it.
        formats.add(entry);
    }
    let mut records = memory.host_bytes(buffer + u64::from(HEADER_BYTES), used as usize)?;
    while let Some((&first, rest)) = records.split_first_chunk() {
        let first = u32::from_le_bytes(first);
        records = match formats.is_hip {
            true => print_hip(first, rest, &formats, printed)?,
            false => print_opencl(first, rest, &formats, printed)?,
        };
    }
    Ok(())
}

/// Prints the record that has this first word, and gives what follows it.
fn print_opencl<'a>(
    id: u32,
    rest: &'a [u8],
    formats: &Formats,
    printed: &mut Printed,
) -> Served<&'a [u8]> {
    let format = formats.by_id.get(&id).ok_or_else(|| format!("it has no printf format {id}"))?;
    let bytes = format.sizes.iter().fold(0usize, |sum, &size| sum.saturating_add(size));
    let (record, rest) = rest.split_at_checked(bytes).ok_or(CUT_SHORT)?;
    format::print(&format.text, Arguments::of_sizes(record, &format.sizes), printed.stream(false));
    Ok(rest)
}

fn print_hip<'a>(
    control: u32,
    rest: &'a [u8],
    formats: &Formats,
    printed: &mut Printed,
) -> Served<&'a [u8]> {
    let bytes = (control as usize >> 2).checked_sub(4).ok_or(CUT_SHORT)?;
    let (record, rest) = rest.split_at_checked(bytes).ok_or(CUT_SHORT)?;
    let mut arguments = Arguments::in_words(record);
    let text = if control & HAS_HASHED_FORMAT != 0 {
        let hash = arguments.integer().ok_or(CUT_SHORT)?;
        formats.by_hash.get(&hash).ok_or_else(|| format!("it has no printf format {hash:x}"))?
    } else {
        arguments.string().ok_or(CUT_SHORT)?
    };
    format::print(text, arguments, printed.stream(control & IS_FOR_STDERR != 0));
    Ok(rest)
}
