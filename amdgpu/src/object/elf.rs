//! Writes the shared object that the HSA loader takes.
//!
//! It has three segments: the tables with `.rodata`, the code, and the writable data. Each is a page
//! further into memory than into the file, so the file needs no padding between them.

use super::data::{Section, Variable};
use super::descriptor::{DESCRIPTOR_BYTES, ENTRY_OFFSET};
use super::metadata::Value;
use super::symbols::Binding;
use super::{FUNCTION_ALIGN, Image, Placed};
use gisel::ir::{self, Initializer};
use gisel_amdgpu_isa::Features;
use object::endian::{I64, LittleEndian as LE, U16, U32, U64};
use object::{elf, pod};
use rmp::encode::ByteBuf;

const ELFOSABI_AMDGPU_HSA: u8 = 64;
/// Runtimes refuse generic code of an earlier version than their processor needs. All are at 1.
const GENERIC_VERSION: u32 = 1;
const NT_AMDGPU_METADATA: u32 = 32;
const NOTE_NAME: &[u8; 8] = b"AMDGPU\0\0";
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_RELATIVE64: u32 = 13;
const PAGE: u64 = 4096;
/// The size of a symbol, and of a relocation.
const ENTRY_BYTES: u64 = 24;
const SEGMENTS: usize = 5;

// The sections, in the file's order.
const NOTE: usize = 0;
const DYNSYM: usize = 1;
const HASH: usize = 2;
const DYNSTR: usize = 3;
const RELA: usize = 4;
const RODATA: usize = 5;
const TEXT: usize = 6;
const DYNAMIC: usize = 7;
const DATA: usize = 8;
const BSS: usize = 9;
const SYMTAB: usize = 10;
const STRTAB: usize = 11;
const SHSTRTAB: usize = 12;

const SECTION_NAMES: &[u8] = b"\0.note\0.dynsym\0.hash\0.dynstr\0.rela.dyn\0.rodata\0.text\0\
    .dynamic\0.data\0.bss\0.symtab\0.strtab\0.shstrtab\0";

struct Kind {
    name: &'static str,
    kind: u32,
    flags: u32,
    /// The section that it refers to.
    link: Option<usize>,
    entry_bytes: u64,
}

#[rustfmt::skip]
const SECTIONS: [Kind; 13] = {
    use elf::*;
    const fn row(name: &'static str, kind: u32, flags: u32, link: Option<usize>, entry_bytes: u64) -> Kind {
        Kind { name, kind, flags, link, entry_bytes }
    }
    [
        row(".note", SHT_NOTE, SHF_ALLOC, None, 0),
        row(".dynsym", SHT_DYNSYM, SHF_ALLOC, Some(DYNSTR), ENTRY_BYTES),
        row(".hash", SHT_HASH, SHF_ALLOC, Some(DYNSYM), 4),
        row(".dynstr", SHT_STRTAB, SHF_ALLOC, None, 0),
        row(".rela.dyn", SHT_RELA, SHF_ALLOC, Some(DYNSYM), ENTRY_BYTES),
        row(".rodata", SHT_PROGBITS, SHF_ALLOC, None, 0),
        row(".text", SHT_PROGBITS, SHF_ALLOC | SHF_EXECINSTR, None, 0),
        row(".dynamic", SHT_DYNAMIC, SHF_ALLOC | SHF_WRITE, Some(DYNSTR), 16),
        row(".data", SHT_PROGBITS, SHF_ALLOC | SHF_WRITE, None, 0),
        row(".bss", SHT_NOBITS, SHF_ALLOC | SHF_WRITE, None, 0),
        row(".symtab", SHT_SYMTAB, 0, Some(STRTAB), ENTRY_BYTES),
        row(".strtab", SHT_STRTAB, 0, None, 0),
        row(".shstrtab", SHT_STRTAB, 0, None, 0),
    ]
};

fn section_of(section: Section) -> usize {
    match section {
        Section::ReadOnly => RODATA,
        Section::Writable => DATA,
        Section::Zeroed => BSS,
    }
}

#[derive(Clone, Copy, Default)]
struct SectionLayout {
    /// In the section table, or 0 if it is left out.
    index: u16,
    offset: u64,
    address: u64,
    bytes: u64,
    align: u64,
}

struct Symbol<'a> {
    name: &'a str,
    binding: Binding,
    kind: u8,
    /// The section and the offset in it, unless it is undefined.
    place: Option<(usize, u64)>,
    bytes: u64,
}

/// A pointer in `.data`, which the loader writes.
struct Pointer {
    offset: u64,
    target: ir::Symbol,
    addend: i64,
}

fn flags(image: &Image) -> u32 {
    let (processor, modes) = (image.target.processor, image.target.modes);
    // Each setting is 0 where there is no such thing, 1 for any, 2 for off and 3 for on.
    let field = |setting: Option<bool>, feature| {
        setting.map_or(processor.has(feature).into(), |is_on| 2 + u32::from(is_on))
    };
    u32::from(processor.elf_mach)
        | field(modes.xnack, Features::XNACK) << 8
        | field(modes.sramecc, Features::SRAMECC) << 10
        | if processor.is_generic() { GENERIC_VERSION << 24 } else { 0 }
}

fn note(image: &Image) -> Vec<u8> {
    const HEADER_BYTES: usize = 20;
    let mut packed = ByteBuf::from_vec(vec![0; HEADER_BYTES]);
    Value::Module(image).pack(&mut packed);
    let mut note = packed.into_vec();
    let header = [7, (note.len() - HEADER_BYTES) as u32, NT_AMDGPU_METADATA].map(u32::to_le_bytes);
    note[..12].copy_from_slice(header.as_flattened());
    note[12..HEADER_BYTES].copy_from_slice(NOTE_NAME);
    note.resize(note.len().next_multiple_of(4), 0);
    note
}

#[derive(Default)]
struct Symbols<'a> {
    /// These are only in `.symtab`, where they come first.
    local: Vec<Symbol<'a>>,
    dynamic: Vec<Symbol<'a>>,
}

impl<'a> Symbols<'a> {
    /// Also gives each variable's index among the dynamic symbols, or 0.
    fn of(image: &'a Image) -> (Symbols<'a>, Vec<u32>) {
        let mut symbols = Symbols::default();
        symbols.dynamic.reserve(2 * image.functions.len() + image.data.variables.len());
        for &Placed { name, binding, ref code, .. } in &image.functions {
            let (place, bytes) = (Some((TEXT, code.start as u64)), code.len() as u64);
            symbols.add(Symbol { name, binding, kind: elf::STT_FUNC, place, bytes });
        }
        for (index, kernel) in (0..).zip(&image.kernels) {
            let (bytes, binding) = (DESCRIPTOR_BYTES as u64, Binding::of_function(kernel.function));
            let place = Some((RODATA, index * bytes));
            symbols.add(Symbol {
                name: &kernel.symbol,
                binding,
                kind: elf::STT_OBJECT,
                place,
                bytes,
            });
        }
        let add = |&Variable { global, place, binding, .. }: &Variable<'a>| {
            let place = place.map(|(section, offset)| (section_of(section), offset));
            let (kind, bytes) =
                place.map_or((elf::STT_NOTYPE, 0), |_| (elf::STT_OBJECT, global.bytes));
            binding.map_or(0, |binding| {
                symbols.add(Symbol { name: &global.name, binding, kind, place, bytes })
            })
        };
        let indices = image.data.variables.iter().map(add).collect();
        for alias in &image.module.aliases {
            let start = place_of(image, alias.target);
            let place = start.map(|(section, at)| (section, at.wrapping_add_signed(alias.offset)));
            let (kind, bytes) = match alias.target {
                ir::Symbol::Function(id) => {
                    (elf::STT_FUNC, image.function(id).map_or(0, |it| it.code.len() as u64))
                }
                ir::Symbol::Variable(id) => (elf::STT_OBJECT, image.module.globals[id].bytes),
            };
            let bytes = bytes.saturating_sub(alias.offset as u64);
            symbols.add(Symbol {
                name: &alias.name,
                binding: Binding::of_alias(alias),
                kind,
                place,
                bytes,
            });
        }
        (symbols, indices)
    }

    /// Returns its index among the dynamic symbols, or 0.
    fn add(&mut self, symbol: Symbol<'a>) -> u32 {
        if !symbol.binding.is_exported() {
            self.local.push(symbol);
            return 0;
        }
        self.dynamic.push(symbol);
        self.dynamic.len() as u32
    }
}

/// The section of a symbol and its offset in that, if the code object defines it.
fn place_of(image: &Image, symbol: ir::Symbol) -> Option<(usize, u64)> {
    match symbol {
        ir::Symbol::Function(id) => image.function(id).map(|it| (TEXT, it.code.start as u64)),
        ir::Symbol::Variable(id) => image.data.variables[image.data.index(id)]
            .place
            .map(|(section, at)| (section_of(section), at)),
    }
}

fn pointers(image: &Image) -> Vec<Pointer> {
    let mut pointers = Vec::new();
    for variable in &image.data.variables {
        let target = ir::Symbol::Variable(variable.id);
        pointers.extend(variable.entry.map(|it| Pointer { offset: 8 * it, target, addend: 0 }));
        let start = variable.place.map_or(0, |place| place.1);
        for &ir::Relocation { offset, target, addend, .. } in variable.relocations() {
            // A weak function that nothing defines stays null.
            if matches!(target, ir::Symbol::Variable(_)) || place_of(image, target).is_some() {
                pointers.push(Pointer { offset: start + offset, target, addend });
            }
        }
    }
    pointers
}

pub fn write(image: &Image) -> Vec<u8> {
    let note = note(image);
    let (pointers, (symbols, symbol_indices)) = (pointers(image), Symbols::of(image));
    let mut file = File::new(image, note.len(), &symbols, pointers.len());
    file.write_headers(image, symbols.local.len() as u32);
    file.put(NOTE, 0, &note);
    file.put(TEXT, 0, &image.text.bytes);
    file.put(SHSTRTAB, 0, SECTION_NAMES);
    file.write_symbols(&symbols);
    file.write_dynamic();
    for (index, &Pointer { offset, target, addend }) in pointers.iter().enumerate() {
        let (symbol, kind, base) = match (place_of(image, target), target) {
            (Some((section, at)), _) => (0, R_AMDGPU_RELATIVE64, file.address(section, at)),
            (None, ir::Symbol::Variable(id)) => {
                (symbol_indices[image.data.index(id)], R_AMDGPU_ABS64, 0)
            }
            (None, ir::Symbol::Function(_)) => continue,
        };
        let relocation = elf::Rela64 {
            r_offset: U64::new(LE, file.address(DATA, offset)),
            r_info: elf::Rela64::r_info(LE, false, symbol, kind),
            r_addend: I64::new(LE, addend.wrapping_add_unsigned(base)),
        };
        file.put_entry(RELA, index, &relocation);
    }
    fill_sections(image, &mut file);
    file.bytes
}

/// A file of its final size, which starts as zeros.
struct File {
    bytes: Vec<u8>,
    extents: [SectionLayout; SECTIONS.len()],
    /// Where the section table starts.
    table: usize,
    page: u64,
}

impl File {
    fn new(image: &Image, note_bytes: usize, symbols: &Symbols, pointers: usize) -> File {
        let data = &image.data;
        let variables =
            |section: Section| (data.sizes[section as usize], data.aligns[section as usize]);
        let name_bytes =
            |symbols: &[Symbol]| symbols.iter().map(|it| it.name.len() as u64 + 1).sum::<u64>();
        let (entries, names) = (symbols.dynamic.len() as u64 + 1, name_bytes(&symbols.dynamic) + 1);
        let sizes_and_aligns = [
            (note_bytes as u64, 4),
            (entries * ENTRY_BYTES, 8),
            (8 + 8 * entries, 4),
            (names, 1),
            (pointers as u64 * ENTRY_BYTES, 8),
            variables(Section::ReadOnly),
            (image.text.bytes.len() as u64, FUNCTION_ALIGN as u64),
            (16 * if pointers == 0 { 6 } else { 9 }, 8),
            variables(Section::Writable),
            variables(Section::Zeroed),
            ((entries + symbols.local.len() as u64) * ENTRY_BYTES, 8),
            (names + name_bytes(&symbols.local), 1),
            (SECTION_NAMES.len() as u64, 1),
        ];
        let page = data.aligns.into_iter().fold(PAGE, u64::max);
        let headers =
            size_of::<elf::FileHeader64<LE>>() + SEGMENTS * size_of::<elf::ProgramHeader64<LE>>();
        let (mut extents, mut end, mut count) =
            ([SectionLayout::default(); SECTIONS.len()], headers as u64, 0);
        for (section, (bytes, align)) in sizes_and_aligns.into_iter().enumerate() {
            let holds = |it: &Variable| it.place.is_some_and(|it| section_of(it.0) == section);
            let is_kept =
                bytes != 0 || matches!(section, RODATA | TEXT) || data.variables.iter().any(holds);
            let start = end.next_multiple_of(align);
            let address = match section {
                ..TEXT => start,
                TEXT => start + page,
                DYNAMIC..=BSS => start + 2 * page,
                _ => 0,
            };
            count += u16::from(is_kept);
            let offset = if section == BSS { end } else { start };
            extents[section] =
                SectionLayout { index: count * u16::from(is_kept), offset, address, bytes, align };
            end = if section == BSS { end } else { start + bytes };
        }
        let table = end.next_multiple_of(8) as usize;
        let bytes = vec![0; table + usize::from(count + 1) * size_of::<elf::SectionHeader64<LE>>()];
        File { bytes, extents, table, page }
    }

    fn address(&self, section: usize, offset: u64) -> u64 {
        self.extents[section].address.wrapping_add(offset)
    }

    fn put_at(&mut self, offset: usize, bytes: &[u8]) {
        self.bytes[offset..][..bytes.len()].copy_from_slice(bytes);
    }

    fn put(&mut self, section: usize, offset: usize, bytes: &[u8]) {
        self.put_at(self.extents[section].offset as usize + offset, bytes);
    }

    fn put_entry<T: pod::Pod>(&mut self, section: usize, index: usize, entry: &T) {
        self.put(section, index * size_of::<T>(), pod::bytes_of(entry));
    }

    fn write_headers(&mut self, image: &Image, local_symbols: u32) {
        let (half, word, long) =
            (|it| U16::new(LE, it), |it| U32::new(LE, it), |it| U64::new(LE, it));
        let last = self.extents[SHSTRTAB].index;
        let own_bytes = size_of::<elf::FileHeader64<LE>>();
        let header = elf::FileHeader64 {
            e_ident: elf::Ident {
                magic: elf::ELFMAG,
                class: elf::ELFCLASS64,
                data: elf::ELFDATA2LSB,
                version: elf::EV_CURRENT,
                os_abi: ELFOSABI_AMDGPU_HSA,
                // It counts from code object version 2.
                abi_version: image.version() - 2,
                padding: [0; 7],
            },
            e_type: half(elf::ET_DYN),
            e_machine: half(elf::EM_AMDGPU),
            e_version: word(elf::EV_CURRENT.into()),
            e_entry: long(0),
            e_phoff: long(own_bytes as u64),
            e_shoff: long(self.table as u64),
            e_flags: word(flags(image)),
            e_ehsize: half(own_bytes as u16),
            e_phentsize: half(size_of::<elf::ProgramHeader64<LE>>() as u16),
            e_phnum: half(SEGMENTS as u16),
            e_shentsize: half(size_of::<elf::SectionHeader64<LE>>() as u16),
            e_shnum: half(last + 1),
            e_shstrndx: half(last),
        };
        self.put_at(0, pod::bytes_of(&header));
        self.put_at(own_bytes, pod::bytes_of_slice(&self.program_headers()));
        let mut name = 1;
        for (section, at) in SECTIONS.iter().zip(self.extents) {
            let header = elf::SectionHeader64 {
                sh_name: word(name),
                sh_type: word(section.kind),
                sh_flags: long(section.flags.into()),
                sh_addr: long(at.address),
                sh_offset: long(at.offset),
                sh_size: long(at.bytes),
                sh_link: word(section.link.map_or(0, |link| self.extents[link].index.into())),
                // The first symbol that is not local.
                sh_info: word(match section.kind {
                    elf::SHT_SYMTAB => 1 + local_symbols,
                    elf::SHT_DYNSYM => 1,
                    _ => 0,
                }),
                sh_addralign: long(at.align),
                sh_entsize: long(section.entry_bytes),
            };
            if at.index != 0 {
                let offset = self.table + usize::from(at.index) * size_of_val(&header);
                self.put_at(offset, pod::bytes_of(&header));
            }
            name += section.name.len() as u32 + 1;
        }
    }

    fn program_headers(&self) -> [elf::ProgramHeader64<LE>; SEGMENTS] {
        let end = |section: usize| self.address(section, self.extents[section].bytes);
        let header = |kind, flags, at: SectionLayout, [file_end, memory_end]: [u64; 2]| {
            elf::ProgramHeader64 {
                p_type: U32::new(LE, kind),
                p_flags: U32::new(LE, flags),
                p_offset: U64::new(LE, at.offset),
                p_vaddr: U64::new(LE, at.address),
                p_paddr: U64::new(LE, at.address),
                p_filesz: U64::new(LE, file_end - at.address),
                p_memsz: U64::new(LE, memory_end - at.address),
                p_align: U64::new(LE, if kind == elf::PT_LOAD { self.page } else { at.align }),
            }
        };
        let (extents, writable) = (&self.extents, elf::PF_R | elf::PF_W);
        [
            header(elf::PT_LOAD, elf::PF_R, SectionLayout::default(), [end(RODATA); 2]),
            header(elf::PT_LOAD, elf::PF_R | elf::PF_X, extents[TEXT], [end(TEXT); 2]),
            header(elf::PT_LOAD, writable, extents[DYNAMIC], [end(DATA), end(BSS)]),
            header(elf::PT_DYNAMIC, writable, extents[DYNAMIC], [end(DYNAMIC); 2]),
            header(elf::PT_NOTE, elf::PF_R, extents[NOTE], [end(NOTE); 2]),
        ]
    }

    /// The hash table has a bucket for each dynamic symbol.
    fn write_symbols(&mut self, Symbols { local, dynamic }: &Symbols) {
        self.write_symbol_table([DYNSYM, DYNSTR], dynamic.iter());
        self.write_symbol_table([SYMTAB, STRTAB], local.iter().chain(dynamic));
        let entries = dynamic.len() + 1;
        let mut hashes = vec![U32::new(LE, 0); 2 + 2 * entries];
        hashes[..2].fill(U32::new(LE, entries as u32));
        for (index, symbol) in (1..).zip(dynamic) {
            let bucket = 2 + elf::hash(symbol.name.as_bytes()) as usize % entries;
            hashes[2 + entries + index] =
                std::mem::replace(&mut hashes[bucket], U32::new(LE, index as u32));
        }
        self.put(HASH, 0, pod::bytes_of_slice(&hashes));
    }

    fn write_symbol_table<'a>(
        &mut self,
        [table, names]: [usize; 2],
        symbols: impl Iterator<Item = &'a Symbol<'a>>,
    ) {
        let mut name = 1;
        for (index, symbol) in (1..).zip(symbols) {
            let section = symbol.place.map_or(elf::SHN_UNDEF, |place| self.extents[place.0].index);
            let exported = symbol.place.map_or(elf::STV_DEFAULT, |_| elf::STV_PROTECTED);
            let (binding, visibility) = match symbol.binding {
                Binding::Local => (elf::STB_LOCAL, elf::STV_DEFAULT),
                Binding::Hidden => (elf::STB_LOCAL, elf::STV_HIDDEN),
                Binding::Global => (elf::STB_GLOBAL, exported),
                Binding::Weak => (elf::STB_WEAK, exported),
            };
            let entry = elf::Sym64 {
                st_name: U32::new(LE, name as u32),
                st_info: binding << 4 | symbol.kind,
                st_other: visibility,
                st_shndx: U16::new(LE, section),
                st_value: U64::new(LE, symbol.place.map_or(0, |it| self.address(it.0, it.1))),
                st_size: U64::new(LE, symbol.bytes),
            };
            self.put_entry(table, index, &entry);
            self.put(names, name, symbol.name.as_bytes());
            name += symbol.name.len() + 1;
        }
    }

    fn write_dynamic(&mut self) {
        let extents = self.extents;
        let tags = [
            (elf::DT_SYMTAB, extents[DYNSYM].address),
            (elf::DT_SYMENT, ENTRY_BYTES),
            (elf::DT_STRTAB, extents[DYNSTR].address),
            (elf::DT_STRSZ, extents[DYNSTR].bytes),
            (elf::DT_HASH, extents[HASH].address),
            (elf::DT_RELA, extents[RELA].address),
            (elf::DT_RELASZ, extents[RELA].bytes),
            (elf::DT_RELAENT, ENTRY_BYTES),
        ];
        // The last entry stays zero, which ends them.
        let count = extents[DYNAMIC].bytes as usize / 16 - 1;
        for (index, &(tag, value)) in tags[..count].iter().enumerate() {
            let entry = elf::Dyn64 { d_tag: U64::new(LE, tag.into()), d_val: U64::new(LE, value) };
            self.put_entry(DYNAMIC, index, &entry);
        }
    }
}

/// Writes the descriptors, the variables and the code's distances to variables.
fn fill_sections(image: &Image, file: &mut File) {
    let extents = file.extents;
    let mut put = |section: usize, offset: usize, bytes: &[u8]| file.put(section, offset, bytes);
    let entries = image.functions.iter().filter(|function| function.is_kernel);
    for (index, (kernel, function)) in image.kernels.iter().zip(entries).enumerate() {
        let offset = index * DESCRIPTOR_BYTES;
        put(RODATA, offset, kernel.descriptor(|_, _| {}).map(u32::to_le_bytes).as_flattened());
        let entry = extents[TEXT].address + function.code.start as u64;
        let distance = entry - extents[RODATA].address - offset as u64;
        put(RODATA, offset + ENTRY_OFFSET, &distance.to_le_bytes());
    }
    for variable in &image.data.variables {
        if let (Initializer::Data { bytes, .. }, Some((section, offset))) =
            (&variable.global.initializer, variable.place)
        {
            put(section_of(section), offset as usize, bytes);
        }
    }
    for fixup in &image.text.fixups {
        let symbol = fixup.symbol;
        let entry = match symbol.target {
            _ if !symbol.is_indirect => None,
            ir::Symbol::Variable(id) => image.data.variables[image.data.index(id)].entry,
            ir::Symbol::Function(_) => image.data.null_entry,
        };
        let place = entry.map(|entry| (DATA, 8 * entry)).or_else(|| place_of(image, symbol.target));
        let address = place.map_or(0, |(section, at)| extents[section].address + at);
        let origin = extents[TEXT].address + fixup.origin as u64;
        let distance = address as i64 + i64::from(symbol.offset) - origin as i64;
        let half = if symbol.is_high { distance >> 32 } else { distance };
        put(TEXT, fixup.literal, &(half as u32).to_le_bytes());
    }
}
