//! Writes the shared object that the HSA loader takes.
//!
//! It has three segments: the tables with `.rodata`, the code, and the writable data. Each is a page
//! further into memory than into the file, so the file needs no padding between them.

use super::data::{Section, Variable};
use super::descriptor::{DESCRIPTOR_BYTES, ENTRY_OFFSET};
use super::metadata::metadata;
use super::{FUNCTION_ALIGN, Image};
use gisel::ir::{Initializer, Linkage};
use gisel::{Error, Loc, Result};
use gisel_amdgpu_isa::Features;
use object::write::elf::{FileHeader, ProgramHeader, Rel, SectionHeader, Sym, Writer};
use object::{Endianness, elf};

const ELFOSABI_AMDGPU_HSA: u8 = 64;
/// That of code object version 5.
const ABI_VERSION: u8 = 3;
const NT_AMDGPU_METADATA: u32 = 32;
const NOTE_NAME: &[u8; 8] = b"AMDGPU\0\0";
const R_AMDGPU_ABS64: u32 = 3;
const R_AMDGPU_RELATIVE64: u32 = 13;
const PAGE: u64 = 4096;
/// The size of a symbol, and of a relocation.
const ENTRY_BYTES: u64 = 24;

/// The sections with contents of our own. The first three are those of [`Section`].
const SECTIONS: [(&str, u32, u32); 5] = [
    (".rodata", elf::SHT_PROGBITS, elf::SHF_ALLOC),
    (".data", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
    (".bss", elf::SHT_NOBITS, elf::SHF_ALLOC | elf::SHF_WRITE),
    (".text", elf::SHT_PROGBITS, elf::SHF_ALLOC | elf::SHF_EXECINSTR),
    (".note", elf::SHT_NOTE, elf::SHF_ALLOC),
];
const RODATA: usize = Section::ReadOnly as usize;
const DATA: usize = Section::Writable as usize;
const BSS: usize = Section::Zeroed as usize;
const TEXT: usize = 3;
const NOTE: usize = 4;

#[derive(Clone, Copy, Default)]
struct Extent {
    offset: u64,
    address: u64,
    bytes: u64,
    align: u64,
}

struct Symbol<'a> {
    name: &'a str,
    kind: u8,
    /// The section and the offset in it, unless it is undefined.
    place: Option<(usize, u64)>,
    bytes: u64,
}

/// A pointer in `.data`, which the loader writes.
struct Pointer {
    offset: u64,
    variable: usize,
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
}

fn note(image: &Image) -> Vec<u8> {
    let mut packed = rmp::encode::ByteBuf::with_capacity(2048);
    metadata(image.target, &image.kernels).pack(&mut packed);
    let header = [7, packed.as_slice().len() as u32, NT_AMDGPU_METADATA].map(u32::to_le_bytes);
    let mut note = [header.as_flattened(), NOTE_NAME, packed.as_slice()].concat();
    note.resize(note.len().next_multiple_of(4), 0);
    note
}

/// Also gives each variable's index among the dynamic symbols, or 0.
fn symbols<'a>(image: &'a Image) -> (Vec<Symbol<'a>>, Vec<u32>) {
    let mut symbols = Vec::new();
    for function in &image.functions {
        let (place, bytes) = (Some((TEXT, function.code.start as u64)), function.code.len() as u64);
        symbols.push(Symbol { name: function.name, kind: elf::STT_FUNC, place, bytes });
    }
    for (index, name) in (0..).zip(&image.descriptor_names) {
        let bytes = DESCRIPTOR_BYTES as u64;
        symbols.push(Symbol {
            name,
            kind: elf::STT_OBJECT,
            place: Some((RODATA, index * bytes)),
            bytes,
        });
    }
    let add = |&Variable { global, place, .. }: &Variable<'a>| {
        if place.is_some() && global.linkage != Linkage::External {
            return 0;
        }
        let place = place.map(|(section, offset)| (section as usize, offset));
        let (kind, bytes) = place.map_or((elf::STT_NOTYPE, 0), |_| (elf::STT_OBJECT, global.bytes));
        symbols.push(Symbol { name: &global.name, kind, place, bytes });
        symbols.len() as u32
    };
    let indices = image.data.variables.iter().map(add).collect();
    (symbols, indices)
}

fn pointers(image: &Image) -> Vec<Pointer> {
    let mut pointers = Vec::new();
    for (index, variable) in image.data.variables.iter().enumerate() {
        let entry = variable.entry.map(|it| Pointer { offset: 8 * it, variable: index, addend: 0 });
        pointers.extend(entry);
        if let (Initializer::Data { relocations, .. }, Some((_, start))) =
            (&variable.global.initializer, variable.place)
        {
            pointers.extend(relocations.iter().map(|relocation| Pointer {
                offset: start + relocation.offset,
                variable: image.data.index(relocation.target),
                addend: relocation.addend,
            }));
        }
    }
    pointers
}

pub fn write(image: &Image) -> Result<Vec<u8>> {
    let mut file = Vec::new();
    let extents = write_structure(image, &mut file)?;
    fill_sections(image, &extents, &mut file);
    Ok(file)
}

/// Writes all but the variables, the descriptors and the code's distances to variables.
fn write_structure(image: &Image, file: &mut Vec<u8>) -> Result<[Extent; SECTIONS.len()]> {
    let (note, pointers, (symbols, symbol_indices)) =
        (note(image), pointers(image), symbols(image));
    let (sizes, aligns) = (image.data.sizes, image.data.aligns);
    let page = aligns.into_iter().fold(PAGE, u64::max);
    let has_pointers = !pointers.is_empty();
    let mut writer = Writer::new(Endianness::Little, true, file);

    let mut sections = [None; SECTIONS.len()];
    let mut reserve_index = |writer: &mut Writer<'_>, section: usize| {
        let holds = |it: &Variable| it.place.is_some_and(|it| it.0 as usize == section);
        if !matches!(section, DATA | BSS)
            || sizes[section] != 0
            || image.data.variables.iter().any(holds)
        {
            let name = writer.add_section_name(SECTIONS[section].0.as_bytes());
            sections[section] = Some((name, writer.reserve_section_index()));
        }
    };
    reserve_index(&mut writer, NOTE);
    let dynsym_index = writer.reserve_dynsym_section_index();
    writer.reserve_hash_section_index();
    writer.reserve_dynstr_section_index();
    let rela_name = has_pointers.then(|| {
        writer.reserve_section_index();
        writer.add_section_name(b".rela.dyn")
    });
    reserve_index(&mut writer, RODATA);
    reserve_index(&mut writer, TEXT);
    writer.reserve_dynamic_section_index();
    reserve_index(&mut writer, DATA);
    reserve_index(&mut writer, BSS);
    writer.reserve_symtab_section_index();
    writer.reserve_strtab_section_index();
    writer.reserve_shstrtab_section_index();
    let index_of = |symbol: &Symbol| Some(sections[symbol.place?.0]?.1);

    writer.reserve_null_dynamic_symbol_index();
    writer.reserve_null_symbol_index();
    writer.require_dynstr();
    writer.require_strtab();
    let mut names = Vec::with_capacity(symbols.len());
    for symbol in &symbols {
        writer.reserve_dynamic_symbol_index();
        writer.reserve_symbol_index(index_of(symbol));
        let name = symbol.name.as_bytes();
        names.push([writer.add_dynamic_string(name), writer.add_string(name)]);
    }
    let symbol_count = symbols.len() as u32 + 1;

    let mut extents = [Extent::default(); SECTIONS.len()];
    let mut reserve =
        |writer: &mut Writer<'_>, section: usize, bytes: u64, align: u64, pages: u64| {
            let offset = writer.reserve(bytes as usize, align as usize) as u64;
            extents[section] = Extent { offset, address: offset + pages * page, bytes, align };
        };
    writer.reserve_file_header();
    writer.reserve_program_headers(5);
    reserve(&mut writer, NOTE, note.len() as u64, 4, 0);
    let dynsym = writer.reserve_dynsym() as u64;
    let hash = writer.reserve_hash(symbol_count, symbol_count) as u64;
    let dynstr = writer.reserve_dynstr() as u64;
    let rela = writer.reserve_relocations(pointers.len(), true) as u64;
    reserve(&mut writer, RODATA, sizes[RODATA], aligns[RODATA], 0);
    reserve(&mut writer, TEXT, image.text.bytes.len() as u64, FUNCTION_ALIGN as u64, 1);
    let relocation_tags = [
        (elf::DT_RELA, rela),
        (elf::DT_RELASZ, pointers.len() as u64 * ENTRY_BYTES),
        (elf::DT_RELAENT, ENTRY_BYTES),
    ];
    let tags = [
        (elf::DT_SYMTAB, dynsym),
        (elf::DT_SYMENT, ENTRY_BYTES),
        (elf::DT_STRTAB, dynstr),
        (elf::DT_STRSZ, writer.dynstr_len() as u64),
        (elf::DT_HASH, hash),
        (elf::DT_NULL, 0),
    ];
    let tags = [if has_pointers { &relocation_tags[..] } else { &[] }, &tags].concat();
    let offset = writer.reserve_dynamic(tags.len()) as u64;
    let dynamic =
        Extent { offset, address: offset + 2 * page, bytes: 16 * tags.len() as u64, align: 8 };
    reserve(&mut writer, DATA, sizes[DATA], aligns[DATA], 2);
    let data_end = extents[DATA].offset + sizes[DATA];
    let address = data_end.next_multiple_of(aligns[BSS]) + 2 * page;
    extents[BSS] = Extent { offset: data_end, address, bytes: sizes[BSS], align: aligns[BSS] };
    writer.reserve_symtab();
    writer.reserve_strtab();
    writer.reserve_shstrtab();
    writer.reserve_section_headers();

    let header = FileHeader {
        os_abi: ELFOSABI_AMDGPU_HSA,
        abi_version: ABI_VERSION,
        e_type: elf::ET_DYN,
        e_machine: elf::EM_AMDGPU,
        e_entry: 0,
        e_flags: flags(image),
    };
    writer.write_file_header(&header).map_err(|it| Error::limit(Loc::UNKNOWN, it.to_string()))?;
    writer.write_align_program_headers();
    for header in program_headers(&extents, dynamic, page) {
        writer.write_program_header(&header);
    }
    let address_of = |(section, offset): (usize, u64)| extents[section].address + offset;
    let entries = |table: usize| {
        symbols.iter().zip(&names).map(move |(symbol, names)| Sym {
            name: Some(names[table]),
            section: index_of(symbol),
            st_info: elf::STB_GLOBAL << 4 | symbol.kind,
            st_other: symbol.place.map_or(elf::STV_DEFAULT, |_| elf::STV_PROTECTED),
            st_shndx: elf::SHN_UNDEF,
            st_value: symbol.place.map_or(0, address_of),
            st_size: symbol.bytes,
        })
    };
    writer.write(&note);
    writer.write_null_dynamic_symbol();
    entries(0).for_each(|symbol| writer.write_dynamic_symbol(&symbol));
    writer.write_hash(symbol_count, symbol_count, |index| {
        Some(elf::hash(symbols[index.checked_sub(1)? as usize].name.as_bytes()))
    });
    writer.write_dynstr();
    for &Pointer { offset, variable, addend } in &pointers {
        let (r_sym, r_type, base) = match image.data.variables[variable].place {
            Some((section, at)) => (0, R_AMDGPU_RELATIVE64, address_of((section as usize, at))),
            None => (symbol_indices[variable], R_AMDGPU_ABS64, 0),
        };
        let (r_offset, r_addend) = (address_of((DATA, offset)), addend.wrapping_add_unsigned(base));
        writer.write_align_relocation();
        writer.write_relocation(true, &Rel { r_offset, r_sym, r_type, r_addend });
    }
    writer.pad_until(extents[TEXT].offset as usize);
    writer.write(&image.text.bytes);
    writer.write_align_dynamic();
    tags.iter().for_each(|&(tag, value)| writer.write_dynamic(tag, value));
    writer.pad_until(data_end as usize);
    writer.write_null_symbol();
    entries(1).for_each(|symbol| writer.write_symbol(&symbol));
    writer.write_strtab();
    writer.write_shstrtab();

    let write_header = |writer: &mut Writer<'_>, section: usize| {
        if let Some((name, _)) = sections[section] {
            let (_, kind, flags) = SECTIONS[section];
            writer.write_section_header(&section_header(name, kind, flags, extents[section]));
        }
    };
    writer.write_null_section_header();
    write_header(&mut writer, NOTE);
    writer.write_dynsym_section_header(dynsym, 1);
    writer.write_hash_section_header(hash);
    writer.write_dynstr_section_header(dynstr);
    if let Some(name) = rela_name {
        let extent = Extent { offset: rela, address: rela, bytes: relocation_tags[1].1, align: 8 };
        let header = section_header(name, elf::SHT_RELA, elf::SHF_ALLOC, extent);
        let (sh_link, sh_entsize) = (dynsym_index.0, ENTRY_BYTES);
        writer.write_section_header(&SectionHeader { sh_link, sh_entsize, ..header });
    }
    write_header(&mut writer, RODATA);
    write_header(&mut writer, TEXT);
    writer.write_dynamic_section_header(dynamic.address);
    write_header(&mut writer, DATA);
    write_header(&mut writer, BSS);
    writer.write_symtab_section_header(1);
    writer.write_strtab_section_header();
    writer.write_shstrtab_section_header();
    Ok(extents)
}

fn section_header(
    name: object::write::StringId,
    kind: u32,
    flags: u32,
    at: Extent,
) -> SectionHeader {
    SectionHeader {
        name: Some(name),
        sh_type: kind,
        sh_flags: flags.into(),
        sh_addr: at.address,
        sh_offset: at.offset,
        sh_size: at.bytes,
        sh_link: 0,
        sh_info: 0,
        sh_addralign: at.align,
        sh_entsize: 0,
    }
}

fn program_headers(extents: &[Extent], dynamic: Extent, page: u64) -> [ProgramHeader; 5] {
    let header = |p_type, p_flags, at: Extent| ProgramHeader {
        p_type,
        p_flags,
        p_offset: at.offset,
        p_vaddr: at.address,
        p_paddr: at.address,
        p_filesz: at.bytes,
        p_memsz: at.bytes,
        p_align: if p_type == elf::PT_LOAD { page } else { at.align },
    };
    let end = |section: usize| extents[section].address + extents[section].bytes;
    let writable = Extent { bytes: end(DATA) - dynamic.address, ..dynamic };
    let writable = header(elf::PT_LOAD, elf::PF_R | elf::PF_W, writable);
    [
        header(elf::PT_LOAD, elf::PF_R, Extent { bytes: end(RODATA), ..Extent::default() }),
        header(elf::PT_LOAD, elf::PF_R | elf::PF_X, extents[TEXT]),
        ProgramHeader { p_memsz: end(BSS) - dynamic.address, ..writable },
        header(elf::PT_DYNAMIC, elf::PF_R | elf::PF_W, dynamic),
        header(elf::PT_NOTE, elf::PF_R, extents[NOTE]),
    ]
}

fn fill_sections(image: &Image, extents: &[Extent], file: &mut [u8]) {
    let mut put = |section: usize, offset: usize, bytes: &[u8]| {
        file[extents[section].offset as usize + offset..][..bytes.len()].copy_from_slice(bytes);
    };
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
            put(section as usize, offset as usize, bytes);
        }
    }
    for fixup in &image.text.fixups {
        let (symbol, variable) = (fixup.symbol, image.data.index(fixup.symbol.global));
        let variable = &image.data.variables[variable];
        let entry = variable.entry.filter(|_| symbol.is_indirect);
        let place = entry.map(|entry| (Section::Writable, 8 * entry)).or(variable.place);
        let address = place.map_or(0, |(section, at)| extents[section as usize].address + at);
        let origin = extents[TEXT].address + fixup.origin as u64;
        let distance = address as i64 + i64::from(symbol.offset) - origin as i64;
        let half = if symbol.is_high { distance >> 32 } else { distance };
        put(TEXT, fixup.literal, &(half as u32).to_le_bytes());
    }
}
