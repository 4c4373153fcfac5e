//! Line tables, as DWARF 4: one compile unit, with an entry and a sequence of rows for each function.
//!
//! They hold addresses, so they are added once the rest of the file is laid out. No segment loads them.

use super::Image;
use gimli::write::{
    Address, AttributeValue, DwarfUnit, EndianVec, LineProgram, LineString, Range, RangeList,
    Sections,
};
use gimli::{Encoding, Format, LineEncoding, LittleEndian, constants as dw};
use gisel::ir::{LineRow, SourceLines};
use gisel::{Error, Loc, Result};
use object::endian::{LittleEndian as LE, U32, U64};
use object::read::elf::{FileHeader, SectionHeader};
use object::{elf, pod};

const ENCODING: Encoding = Encoding { address_size: 8, format: Format::Dwarf32, version: 4 };

type Section = (&'static str, Vec<u8>);

/// Adds the module's line tables to its code object, if it has any.
pub fn add_line_tables(image: &Image, file: &mut Vec<u8>) -> Result<()> {
    let has_rows = |id| !image.module.functions[id].line_rows.is_empty();
    let Some(lines) = &image.module.lines else { return Ok(()) };
    if !image.functions.iter().any(|function| has_rows(function.id)) {
        return Ok(());
    }
    let added = append(file, |text| Ok(sections(image, lines, text)?));
    added.map_err(|why| {
        Error::internal(Loc::UNKNOWN, format!("the line tables cannot be written: {why}"))
    })
}

/// `text` is the address of the code.
fn sections(image: &Image, lines: &SourceLines, text: u64) -> gimli::write::Result<Vec<Section>> {
    let string = |text: &str| LineString::String(text.into());
    let main = &lines.files[lines.functions[0].1.file as usize];
    let (directory, name) = (string(&main.directory), string(&main.name));
    let mut program =
        LineProgram::new(ENCODING, LineEncoding::default(), directory, None, name, None);
    let files: Vec<_> = (lines.files.iter())
        .map(|file| {
            let directory = match &*file.directory {
                "" => program.default_directory(),
                directory => program.add_directory(string(directory)),
            };
            program.add_file(string(&file.name), directory, None)
        })
        .collect();

    let mut dwarf = DwarfUnit::new(ENCODING);
    let (root, mut ranges) = (dwarf.unit.root(), Vec::new());
    for function in &image.functions {
        let rows = &image.module.functions[function.id].line_rows;
        if rows.is_empty() {
            continue;
        }
        let begin = Address::Constant(text + function.code.start as u64);
        let length = function.code.len() as u64;
        program.begin_sequence(Some(begin));
        for &LineRow { bytes, source, .. } in rows {
            let row = program.row();
            (row.address_offset, row.file) = (bytes as u64, files[source.file as usize]);
            (row.line, row.column) = (source.line.into(), source.column.into());
            program.generate_row();
        }
        program.end_sequence(length);
        ranges.push(Range::StartLength { begin, length });

        let id = dwarf.unit.add(root, dw::DW_TAG_subprogram);
        let entry = dwarf.unit.get_mut(id);
        entry.set(dw::DW_AT_name, AttributeValue::String(function.name.into()));
        entry.set(dw::DW_AT_low_pc, AttributeValue::Address(begin));
        entry.set(dw::DW_AT_high_pc, AttributeValue::Udata(length));
    }
    dwarf.unit.line_program = program;
    let ranges = dwarf.unit.ranges.add(RangeList(ranges));
    let unit = dwarf.unit.get_mut(root);
    unit.set(dw::DW_AT_producer, AttributeValue::String("gisel".into()));
    unit.set(dw::DW_AT_name, AttributeValue::String(main.name.clone().into()));
    unit.set(dw::DW_AT_comp_dir, AttributeValue::String(main.directory.clone().into()));
    unit.set(dw::DW_AT_low_pc, AttributeValue::Address(Address::Constant(0)));
    unit.set(dw::DW_AT_ranges, AttributeValue::RangeListRef(ranges));

    let (mut all, mut filled) = (Sections::new(EndianVec::new(LittleEndian)), Vec::new());
    dwarf.write(&mut all)?;
    all.for_each_mut(|id, bytes| {
        filled.extend(Some((id.name(), bytes.take())).filter(|it| !it.1.is_empty()));
        Ok(())
    })
    .map(|()| filled)
}

type Outcome<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Puts sections after the others, and then writes the section names and the section table again.
fn append(file: &mut Vec<u8>, make: impl FnOnce(u64) -> Outcome<Vec<Section>>) -> Outcome<()> {
    let mut header = *elf::FileHeader64::<LE>::parse(&file[..])?;
    let old = header.sections(LE, &file[..])?;
    let (_, text) = old.section_by_name(LE, b".text").ok_or("there is no code")?;
    let (sections, mut table) = (make(text.sh_addr(LE))?, old.iter().copied().collect::<Vec<_>>());
    let names_index = usize::from(header.e_shstrndx(LE));
    let mut names = table[names_index].data(LE, &file[..])?.to_vec();

    // The names are the last section, and only the table follows them.
    file.truncate(table[names_index].sh_offset(LE) as usize);
    let mut place = |header: &mut elf::SectionHeader64<LE>, bytes: &[u8]| {
        header.sh_offset = U64::new(LE, file.len() as u64);
        header.sh_size = U64::new(LE, bytes.len() as u64);
        file.extend_from_slice(bytes);
    };
    for (name, bytes) in sections {
        let (sh_name, sh_type) =
            (U32::new(LE, names.len() as u32), U32::new(LE, elf::SHT_PROGBITS));
        let header = elf::SectionHeader64 { sh_name, sh_type, ..table[names_index] };
        place(table.push_mut(header), &bytes);
        names.extend(name.bytes().chain([0]));
    }
    place(&mut table[names_index], &names);
    file.resize(file.len().next_multiple_of(8), 0);
    header.e_shoff.set(LE, file.len() as u64);
    header.e_shnum.set(LE, table.len() as u16);
    file[..size_of_val(&header)].copy_from_slice(pod::bytes_of(&header));
    file.extend_from_slice(pod::bytes_of_slice(&table));
    Ok(())
}
