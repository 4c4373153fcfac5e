//! Loads an HSA code object: its segments, relocations and kernels.

mod descriptor;
mod metadata;

pub use descriptor::{Descriptor, UserSgpr};
use gisel_amdgpu_isa::Processor;
pub use metadata::KernelMetadata;
use object::read::elf::{FileHeader, ProgramHeader, SectionHeader, SectionTable, Sym};
use object::{LittleEndian as LE, SymbolIndex, elf};
use std::collections::BTreeMap;
use std::ops::Range;

/// Where the image is mapped: a page below the first allocation's slot.
pub const IMAGE_BASE: u64 = (1 << 38) - 0x1000;

type Header = elf::FileHeader64<LE>;
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// The most address space that a code object's segments may span.
const MAX_IMAGE_BYTES: u64 = 256 << 20;
const MAX_SEGMENTS: usize = 64;
const ELFOSABI_AMDGPU_HSA: u8 = 64;
const NT_AMDGPU_METADATA: u32 = 32;
/// The ELF ABI versions of code objects v4 to v6.
const ABI_VERSIONS: Range<u8> = 2..ABI_VERSION_6 + 1;
const ABI_VERSION_6: u8 = 4;

/// The segments as they lie in memory, from address 0.
#[derive(Default)]
pub struct Image {
    pub bytes: Vec<u8>,
    pub segments: Vec<Segment>,
    /// Whether the object may run with XNACK on, which replays memory instructions.
    pub xnack: bool,
    /// Whether it may run with error correction on.
    pub sramecc: bool,
}

impl Image {
    /// The executable bytes from `address` on.
    pub fn code_at(&self, address: u64) -> Option<&[u8]> {
        let start = usize::try_from(address).ok().filter(|start| start.is_multiple_of(4))?;
        let holds = |segment: &&Segment| segment.executable && segment.range.contains(&start);
        Some(&self.bytes[start..self.segments.iter().find(holds)?.range.end])
    }
}

pub struct Segment {
    pub range: Range<usize>,
    pub writable: bool,
    pub executable: bool,
}

pub struct Kernel {
    pub metadata: KernelMetadata,
    pub descriptor: Descriptor,
    /// The address after its code.
    pub end: u64,
}

pub struct CodeObject {
    pub processor: &'static Processor,
    pub image: Image,
    pub kernels: Vec<Kernel>,
    pub printf_formats: Vec<Vec<u8>>,
}

/// `host` names the processor that runs it, which is by default the one that it is for.
pub fn load(file: &[u8], host: Option<&str>) -> Result<CodeObject> {
    let header = Header::parse(file).map_err(|_| "it is not a 64-bit ELF file")?;
    let own = processor(header)?;
    let host = host.unwrap_or(own.name);
    let processor = Processor::from_name(host).filter(|it| own.covers(it.name));
    let processor = processor.ok_or_else(|| format!("it is for {}, not {host}", own.name))?;
    let program_headers = header.program_headers(LE, file)?;
    let sections = header.sections(LE, file)?;
    let mut image = map_segments(program_headers, file)?;
    relocate(&mut image, &sections, file)?;
    // Two bits each, for unsupported, any, off and on.
    [image.xnack, image.sramecc] = [8, 10].map(|low| header.e_flags(LE) >> low & 1 != 0);

    let symbols = sections.symbols(LE, file, elf::SHT_DYNSYM)?;
    let defined = symbols.iter().filter(|symbol| !symbol.is_undefined(LE));
    let addresses = defined
        .map(|symbol| Ok((symbols.symbol_name(LE, symbol)?, symbol.st_value(LE))))
        .collect::<Result<BTreeMap<_, _>>>()?;
    let functions = symbols.iter().filter(|it| it.st_type() == elf::STT_FUNC);
    let sizes: BTreeMap<_, _> = functions.map(|it| (it.st_value(LE), it.st_size(LE))).collect();
    let mut kernels = Vec::new();
    let note = metadata::read(metadata_note(program_headers, file)?)?;
    for metadata in note.kernels {
        let symbol = &metadata.symbol;
        let address = addresses.get(symbol.as_bytes());
        let address = *address.ok_or_else(|| format!("no dynamic symbol is called {symbol:?}"))?;
        let descriptor = Descriptor::read(&image.bytes, address, processor)
            .map_err(|cause| format!("the descriptor {symbol:?} {cause}"))?;
        // Without a symbol that covers the entry point, the code reaches to the segment's end.
        let entry = descriptor.entry;
        let function = sizes.range(..=entry).next_back();
        let end =
            function.map(|(start, size)| start.saturating_add(*size)).filter(|&it| it > entry);
        let rest = image.code_at(entry).map_or(4, <[u8]>::len);
        let end = end.unwrap_or(entry.saturating_add(rest as u64));
        kernels.push(Kernel { metadata, descriptor, end });
    }
    let printf_formats = note.printf_formats.into_iter().map(<[u8]>::to_vec).collect();
    Ok(CodeObject { processor, image, kernels, printf_formats })
}

fn processor(header: &Header) -> Result<&'static Processor> {
    let ident = header.e_ident();
    if header.e_machine(LE) != elf::EM_AMDGPU || ident.os_abi != ELFOSABI_AMDGPU_HSA {
        return Err("it is not for amdgcn-amd-amdhsa".into());
    }
    if header.e_type(LE) != elf::ET_DYN {
        return Err("it is not a shared object; link it with `ld.lld -shared`".into());
    }
    if !ABI_VERSIONS.contains(&ident.abi_version) {
        return Err("it is not of version 4, 5 or 6".into());
    }
    let mach = header.e_flags(LE) as u8;
    let processor = Processor::from_elf_mach(mach)
        .ok_or_else(|| format!("its processor (EF_AMDGPU_MACH {mach:#x}) is not supported"))?;
    let generic_version = header.e_flags(LE) >> 24;
    if processor.is_generic() && (ident.abi_version < ABI_VERSION_6 || generic_version == 0) {
        return Err("a generic processor needs version 6, and a generic version".into());
    }
    Ok(processor)
}

fn map_segments(headers: &[elf::ProgramHeader64<LE>], file: &[u8]) -> Result<Image> {
    let mut image = Image::default();
    for header in headers.iter().filter(|header| header.p_type(LE) == elf::PT_LOAD) {
        let (start, size) = (header.p_vaddr(LE), header.p_memsz(LE));
        if start.saturating_add(size) > MAX_IMAGE_BYTES || image.segments.len() == MAX_SEGMENTS {
            let limits = format!("{MAX_SEGMENTS} segments within {MAX_IMAGE_BYTES} bytes");
            return Err(format!("it may have {limits}").into());
        }
        let range = start as usize..(start + size) as usize;
        let data = header.data(LE, file).ok().filter(|data| data.len() <= range.len());
        let data = data.ok_or_else(|| format!("the segment at {start:#x} is cut short"))?;
        if range.start < image.bytes.len() {
            return Err(format!("the segment at {start:#x} overlaps the one before it").into());
        }
        image.bytes.resize(range.start, 0);
        image.bytes.extend_from_slice(data);
        image.bytes.resize(range.end, 0);
        let has = |flag| header.p_flags(LE) & flag != 0;
        image.segments.push(Segment {
            range,
            writable: has(elf::PF_W),
            executable: has(elf::PF_X),
        });
    }
    Ok(image)
}

fn relocate(image: &mut Image, sections: &SectionTable<Header>, file: &[u8]) -> Result<()> {
    const NONE: u32 = 0;
    const ABS32_LO: u32 = 1;
    const ABS32_HI: u32 = 2;
    const ABS64: u32 = 3;
    const RELATIVE64: u32 = 13;

    let symbols = sections.symbols(LE, file, elf::SHT_DYNSYM)?;
    let loaded =
        |section: &&elf::SectionHeader64<LE>| section.sh_flags(LE) & u64::from(elf::SHF_ALLOC) != 0;
    for section in sections.iter().filter(loaded) {
        let Some((relocations, _)) = section.rela(LE, file)? else { continue };
        for relocation in relocations {
            let addend = relocation.r_addend.get(LE);
            let target = || -> Result<u64> {
                let symbol = symbols.symbol(SymbolIndex(relocation.r_sym(LE, false) as usize))?;
                if symbol.is_undefined(LE) {
                    let name = String::from_utf8_lossy(symbols.symbol_name(LE, symbol)?);
                    return Err(format!("the symbol {name:?} is not defined").into());
                }
                let base = if symbol.st_shndx(LE) == elf::SHN_ABS { 0 } else { IMAGE_BASE };
                Ok(base.wrapping_add(symbol.st_value(LE)).wrapping_add_signed(addend))
            };
            let (value, size) = match relocation.r_type(LE, false) {
                NONE => continue,
                ABS32_LO => (target()?, 4),
                ABS32_HI => (target()? >> 32, 4),
                ABS64 => (target()?, 8),
                RELATIVE64 => (IMAGE_BASE.wrapping_add_signed(addend), 8),
                other => return Err(format!("relocation type {other} is not supported").into()),
            };
            let offset = relocation.r_offset.get(LE) as usize;
            let place = image.bytes.get_mut(offset..offset.saturating_add(size));
            place
                .ok_or_else(|| format!("the relocation at {offset:#x} is outside the segments"))?
                .copy_from_slice(&value.to_le_bytes()[..size]);
        }
    }
    Ok(())
}

fn metadata_note<'a>(headers: &[elf::ProgramHeader64<LE>], file: &'a [u8]) -> Result<&'a [u8]> {
    for header in headers {
        let Some(mut notes) = header.notes(LE, file)? else { continue };
        while let Some(note) = notes.next()? {
            if note.name() == b"AMDGPU" && note.n_type(LE) == NT_AMDGPU_METADATA {
                return Ok(note.desc());
            }
        }
    }
    Err("it has no metadata note".into())
}
