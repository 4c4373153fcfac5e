//! A module as text for LLVM's assembler, which gives the same machine code.

use super::data::{Section, Variable};
use super::metadata::{Value, target_id};
use super::symbols::Binding;
use super::{FUNCTION_ALIGN, Image, Placed};
use crate::emit::Line;
use gisel::ir::{Initializer, Linkage, SourceLine, Symbol};
use std::fmt::{self, Display, Formatter, Result};

const BYTES_PER_LINE: usize = 16;

/// A symbol's name, in quotes unless it is a plain word.
fn quoted(name: &str) -> impl Display {
    fmt::from_fn(move |f| {
        let is_plain = |it: char| it.is_ascii_alphanumeric() || it == '_' || it == '.';
        if name.starts_with(|it: char| it.is_ascii_alphabetic() || it == '_')
            && name.chars().all(is_plain)
        {
            return f.write_str(name);
        }
        write!(f, "\"{}\"", name.replace('\\', "\\\\").replace('"', "\\\""))
    })
}

/// Any text in quotes, with octal escapes.
fn string(text: &str) -> impl Display {
    fmt::from_fn(move |f| {
        f.write_str("\"")?;
        text.bytes().try_for_each(|byte| match byte {
            b'"' | b'\\' | ..b' ' | 0x7F.. => write!(f, "\\{byte:03o}"),
            _ => write!(f, "{}", char::from(byte)),
        })?;
        f.write_str("\"")
    })
}

impl Display for Image<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> Result {
        writeln!(f, "\t.amdgcn_target \"{}\"", target_id(&self.target))?;
        writeln!(f, "\t.amdhsa_code_object_version {}\n\t.text", self.version())?;
        for (number, file) in (1..).zip(self.module.lines.iter().flat_map(|lines| &lines.files)) {
            writeln!(f, "\t.file {number} {} {}", string(&file.directory), string(&file.name))?;
        }
        self.functions.iter().try_for_each(|function| self.write_function(f, function))?;
        let end = self.functions.last().map_or(0, |function| function.code.end);
        self.write_padding(f, end..self.text.bytes.len())?;

        writeln!(f, "\n\t.section .rodata,\"a\",@progbits")?;
        for kernel in &self.kernels {
            writeln!(f, "\t.p2align 6\n\t.amdhsa_kernel {}", quoted(&kernel.function.name))?;
            let mut result = Ok(());
            kernel.descriptor(|name, value| {
                result = result.and_then(|()| writeln!(f, "\t\t.amdhsa_{name} {value}"));
            });
            result?;
            writeln!(f, "\t.end_amdhsa_kernel")?;
        }
        (0..self.data.variables.len()).try_for_each(|index| self.write_variable(f, index))?;
        self.write_other_symbols(f)?;
        let metadata = Value::Module(self).to_yaml();
        writeln!(f, "\n\t.amdgpu_metadata\n{metadata}\n\t.end_amdgpu_metadata")
    }
}

impl Image<'_> {
    fn write_padding(&self, f: &mut Formatter<'_>, range: std::ops::Range<usize>) -> Result {
        let Some(&dword) = self.text.bytes[range.clone()].first_chunk() else { return Ok(()) };
        writeln!(f, "\t.fill {}, 4, {:#x}", range.len() / 4, u32::from_le_bytes(dword))
    }

    fn write_function(&self, f: &mut Formatter<'_>, function: &Placed) -> Result {
        let (name, processor) = (quoted(function.name), self.target.processor);
        writeln!(f)?;
        write_binding(f, &name, function.binding)?;
        writeln!(f, "\t.type {name},@function")?;
        writeln!(f, "\t.p2align {}\n{name}:", FUNCTION_ALIGN.ilog2())?;
        let (mut labelled, mut written) = (None, 0);
        let mut rows = self.module.functions[function.id].line_rows.iter().peekable();
        for line in self.text.listing.iter().flat_map(|it| &it[function.lines.clone()]) {
            if !matches!(line, Line::Label(_)) {
                if let Some(row) = rows.next_if(|row| row.instructions == written) {
                    let SourceLine { file, line, column } = row.source;
                    writeln!(f, "\t.loc {} {line} {column}", file + 1)?;
                }
                written += 1;
            }
            match *line {
                Line::Label(place) if labelled.replace(place) == Some(place) => {}
                Line::Label(place) => writeln!(f, ".L{place:x}:")?,
                Line::Instruction(instruction) => {
                    writeln!(f, "\t{}", instruction.display(processor))?
                }
                Line::Branch(opcode, place) => {
                    let field = [self.text.bytes[place], self.text.bytes[place + 1]];
                    let target =
                        (place + 4).wrapping_add_signed(4 * isize::from(i16::from_le_bytes(field)));
                    writeln!(f, "\t{} .L{target:x}", opcode.info().name)?;
                }
                Line::Linked(instruction, fixup) => {
                    let (text, fixup) =
                        (instruction.display(processor).to_string(), self.text.fixups[fixup]);
                    let (start, _) = text.rsplit_once(' ').unwrap_or_default();
                    let symbol = fixup.symbol;
                    let name = self.symbol_name(symbol.target);
                    let kind = if symbol.is_indirect { "gotpcrel32" } else { "rel32" };
                    let half = if symbol.is_high { "hi" } else { "lo" };
                    let offset = i64::from(symbol.offset) + (fixup.literal - fixup.origin) as i64;
                    writeln!(f, "\t{start} {name}@{kind}@{half}{offset:+}")?;
                }
            }
        }
        writeln!(f, "\t.size {name}, {}", function.code.len())
    }

    fn symbol_name(&self, symbol: Symbol) -> impl Display {
        fmt::from_fn(move |f| match symbol {
            Symbol::Variable(id) => self.variable_name(self.data.index(id)).fmt(f),
            Symbol::Function(id) => quoted(&self.module.functions[id].name).fmt(f),
        })
    }

    /// The aliases, and the weak functions that other modules may define.
    fn write_other_symbols(&self, f: &mut Formatter<'_>) -> Result {
        for alias in &self.module.aliases {
            let name = quoted(&alias.name);
            write_binding(f, &name, Binding::of_alias(alias))?;
            writeln!(f, "\t.set {name}, {}{:+}", self.symbol_name(alias.target), alias.offset)?;
        }
        let functions = self.module.function_ids().iter().map(|&id| &self.module.functions[id]);
        let mut weak = functions.filter(|function| function.linkage == Linkage::ExternWeak);
        weak.try_for_each(|function| writeln!(f, "\t.weak {}", quoted(&function.name)))
    }

    fn variable_name(&self, index: usize) -> impl Display {
        let Variable { global, binding, .. } = self.data.variables[index];
        fmt::from_fn(move |f| match binding {
            None => write!(f, ".Lvariable{index}"),
            Some(_) => quoted(&global.name).fmt(f),
        })
    }

    fn write_variable(&self, f: &mut Formatter<'_>, index: usize) -> Result {
        let Variable { global, place, binding, .. } = self.data.variables[index];
        let name = self.variable_name(index);
        let Some((section, _)) = place else {
            return if binding == Some(Binding::Weak) {
                writeln!(f, "\t.weak {name}")
            } else {
                Ok(())
            };
        };
        f.write_str(match section {
            Section::ReadOnly => "\n\t.section .rodata,\"a\",@progbits\n",
            Section::Writable => "\n\t.section .data,\"aw\",@progbits\n",
            Section::Zeroed => "\n\t.section .bss,\"aw\",@nobits\n",
        })?;
        if let Some(binding) = binding {
            write_binding(f, &name, binding)?;
            writeln!(f, "\t.type {name},@object")?;
            writeln!(f, "\t.size {name}, {}", global.bytes)?;
        }
        writeln!(f, "\t.p2align {}\n{name}:", global.align.log2())?;
        let mut done = 0;
        if let Initializer::Data { bytes, relocations } = &global.initializer {
            for relocation in relocations {
                write_bytes(f, bytes.get(done..relocation.offset as usize).unwrap_or_default())?;
                let target = self.symbol_name(relocation.target);
                writeln!(f, "\t.quad {target}{:+}", relocation.addend)?;
                done = relocation.offset as usize + 8;
            }
            write_bytes(f, bytes.get(done..).unwrap_or_default())?;
            done = bytes.len();
        }
        match global.bytes.saturating_sub(done as u64) {
            0 => Ok(()),
            zeros => writeln!(f, "\t.zero {zeros}"),
        }
    }
}

fn write_binding(f: &mut Formatter<'_>, name: &impl Display, binding: Binding) -> Result {
    match binding {
        Binding::Local => Ok(()),
        Binding::Hidden => writeln!(f, "\t.hidden {name}\n\t.globl {name}"),
        Binding::Global => writeln!(f, "\t.protected {name}\n\t.globl {name}"),
        Binding::Weak => writeln!(f, "\t.protected {name}\n\t.weak {name}"),
    }
}

fn write_bytes(f: &mut Formatter<'_>, bytes: &[u8]) -> Result {
    for line in bytes.chunks(BYTES_PER_LINE) {
        write!(f, "\t.byte {}", line[0])?;
        line[1..].iter().try_for_each(|byte| write!(f, ", {byte}"))?;
        writeln!(f)?;
    }
    Ok(())
}
