//! Text for people to read, from a code object or from bitcode.

use gisel::limits::MAX_INPUT_BYTES;
use gisel::{Error, Loc, Result};
use gisel_amdgpu_isa::{Encoding, Features, Opcode, Processor, WaveSize, decode};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as LE, SectionIndex, elf};
use std::collections::BTreeMap;
use std::fmt::Write;

type Header = elf::FileHeader64<LE>;

/// The byte of a kernel's descriptor, and the bit in it, that ask for waves of 32.
const WAVE32_BIT: (usize, u8) = (57, 1 << 2);

/// The instructions of a code object from any compiler, or the LLVM IR text of bitcode.
///
/// An instruction's line ends with its address, its words and where it branches to. A word that starts no known instruction
/// is shown as `.long`.
pub fn disassemble(input: impl AsRef<[u8]>) -> Result<String> {
    let input = input.as_ref();
    if gisel_llvm::is_bitcode(input) {
        return Ok(String::from_utf8_lossy(&gisel_llvm::text_of(input)?).into());
    }
    let neither = || Error::invalid(Loc::UNKNOWN, "this is neither a code object nor bitcode");
    let header = Header::parse(input).ok().filter(|it| it.is_little_endian());
    let header = header.filter(|it| it.e_machine(LE) == elf::EM_AMDGPU).ok_or_else(neither)?;
    let mach = header.e_flags(LE) as u8;
    let processor = Processor::from_elf_mach(mach).ok_or_else(|| {
        let message = format!("the code object's processor ({mach:#x}) is not supported");
        Error::unsupported(Loc::UNKNOWN, message)
    })?;
    let sections = header.sections(LE, input).map_err(malformed)?;
    let Symbols { functions, wave } = Symbols::of(&sections, input).map_err(malformed)?;
    let wave = wave.filter(|_| processor.has(Features::WAVE32)).unwrap_or(processor.default_wave);

    let mut out = format!("; {}, waves of {}\n", processor.name, wave.lanes());
    let mut functions = functions.into_iter().peekable();
    while let Some(((index, start), (name, size))) = functions.next() {
        let section = sections.section(SectionIndex(index)).map_err(malformed)?;
        let code = section.data(LE, input).map_err(malformed)?;
        let code = from(code, start.wrapping_sub(section.sh_addr(LE)));
        // Functions are cut where the next starts, so that no byte is shown twice.
        let next = functions.peek().filter(|(key, _)| key.0 == index).map(|(key, _)| key.1 - start);
        let len = [Some(size).filter(|&it| it != 0), next].into_iter().flatten().min();
        let mut code = &code[..code.len() - from(code, len.unwrap_or(u64::MAX)).len()];
        _ = writeln!(out, "\n{}:", String::from_utf8_lossy(name).escape_debug());
        let mut address = start;
        while let Some(&first) = code.first_chunk() {
            let decoded = decode(processor, wave, code);
            let (text, size) = match decoded {
                Ok((instruction, size)) => (instruction.display(processor).to_string(), size),
                Err(_) => (format!(".long {:#010x}", u32::from_le_bytes(first)), 4),
            };
            _ = write!(out, "\t{text:<58} // {address:012X}:");
            for &word in code[..size].as_chunks().0 {
                _ = write!(out, " {:08X}", u32::from_le_bytes(word));
            }
            if decoded.is_ok_and(|(it, _)| {
                it.opcode == Opcode::SBranch
                    || it.opcode.inverted().is_some() && it.encoding == Encoding::Sopp
            }) {
                let distance = 4 + 4 * i64::from(i16::from_le_bytes([first[0], first[1]]));
                _ = write!(out, " <{:012X}>", address.wrapping_add_signed(distance));
            }
            out.push('\n');
            (code, address) = (&code[size..], address.wrapping_add(size as u64));
            check_size(&out)?;
        }
        check_size(&out)?;
    }
    Ok(out)
}

fn malformed(error: object::Error) -> Error {
    Error::invalid(Loc::UNKNOWN, format!("the code object is malformed: {error}"))
}

fn check_size(text: &str) -> Result<()> {
    if text.len() <= MAX_INPUT_BYTES {
        return Ok(());
    }
    Err(Error::limit(Loc::UNKNOWN, format!("a disassembly has at most {MAX_INPUT_BYTES} bytes")))
}

/// The bytes from `offset` on, if there are any.
fn from(bytes: &[u8], offset: u64) -> &[u8] {
    usize::try_from(offset).ok().and_then(|offset| bytes.get(offset..)).unwrap_or_default()
}

struct Symbols<'a> {
    /// By section and address: a name and a size.
    functions: BTreeMap<(usize, u64), (&'a [u8], u64)>,
    /// That of the first kernel.
    wave: Option<WaveSize>,
}

impl<'a> Symbols<'a> {
    fn of(sections: &SectionTable<'a, Header>, file: &'a [u8]) -> object::Result<Symbols<'a>> {
        let mut table = sections.symbols(LE, file, elf::SHT_SYMTAB)?;
        if table.is_empty() {
            table = sections.symbols(LE, file, elf::SHT_DYNSYM)?;
        }
        let (mut symbols, mut name_bytes) = (Symbols { functions: BTreeMap::new(), wave: None }, 0);
        for (index, symbol) in table.enumerate() {
            let Some(home) = table.symbol_section(LE, symbol, index)? else { continue };
            let (name, address) = (table.symbol_name(LE, symbol)?, symbol.st_value(LE));
            // Symbols can share one long name.
            name_bytes += name.len();
            if name_bytes > MAX_INPUT_BYTES {
                break;
            }
            if symbol.st_type() == elf::STT_FUNC {
                symbols.functions.entry((home.0, address)).or_insert((name, symbol.st_size(LE)));
            } else if name.ends_with(b".kd") && symbols.wave.is_none() {
                let section = sections.section(home)?;
                let descriptor =
                    from(section.data(LE, file)?, address.wrapping_sub(section.sh_addr(LE)));
                symbols.wave = descriptor.get(WAVE32_BIT.0).map(|byte| match byte & WAVE32_BIT.1 {
                    0 => WaveSize::Wave64,
                    _ => WaveSize::Wave32,
                });
            }
        }
        Ok(symbols)
    }
}
