//! The file, its module, and the module's variables and function headers.

use super::attributes::{self, Slot};
use super::codes::{self, VISIBILITIES, block};
use super::constants::{Spelling, Value, ValueId};
use super::printer::{Name, Printer, Put, Quoted, entry, put, word};
use super::stream::{Block, Contents, Record, string};
use super::types::{Shape, Signature, Space, TypeId};
use super::{Fault, Result};

const PRODUCER: u32 = 1;
const EPOCH: u32 = 2;

const VERSION: u32 = 1;
const TRIPLE: u32 = 2;
const DATA_LAYOUT: u32 = 3;
const ASSEMBLY: u32 = 4;
const SECTION: u32 = 5;
const VARIABLE: u32 = 7;
const FUNCTION: u32 = 8;
const ALIAS: u32 = 14;
const IFUNC: u32 = 18;

/// The one since LLVM 5, with relative operands and a table of strings.
const KNOWN_VERSION: u64 = 2;

/// A function, a variable or an alias.
#[derive(Clone, Copy)]
struct Global<'a> {
    id: ValueId,
    /// Its operands after its name.
    record: Record<'a>,
}

/// The keyword of a calling convention, and a space.
pub struct Convention(pub u64);

impl Put for Convention {
    fn put(self, p: &mut Printer) -> Result<()> {
        match codes::convention(self.0) {
            Some(name) => put!(p, name, " "),
            None if self.0 == 0 => {}
            None => put!(p, "cc", self.0, " "),
        }
        Ok(())
    }
}

/// What comes before an alignment, and its logarithm plus one. Zero stands for none.
pub struct Alignment(pub &'static str, pub u64);

impl Put for Alignment {
    fn put(self, p: &mut Printer) -> Result<()> {
        match self.1 {
            0 => {}
            log @ ..=64 => put!(p, self.0, "align ", 1u64 << (log - 1)),
            _ => return Err(Fault::Malformed("an alignment is impossible")),
        }
        Ok(())
    }
}

fn with_id<'a>(blocks: &[Block<'a>], id: u64) -> impl Iterator<Item = Block<'a>> {
    blocks.iter().copied().filter(move |block| block.id == id)
}

impl Printer {
    pub fn file(&mut self, bitcode: &[u8]) -> Result<()> {
        let blocks = self.stream.outermost(bitcode)?;
        for block in with_id(&blocks, block::IDENTIFICATION) {
            for record in self.stream.read(block)?.records() {
                match (record.code, record.rest) {
                    (PRODUCER, name) => self.producer = string(name),
                    (EPOCH, &[epoch]) if epoch != 0 => {
                        return Err(Fault::Unknown("the epoch", epoch));
                    }
                    _ => {}
                }
            }
        }
        let mut modules = with_id(&blocks, block::MODULE);
        let module = modules.next().ok_or(Fault::Malformed("it has no module"))?;
        if modules.next().is_some() {
            return Err(Fault::Unsupported("a second module in one file"));
        }
        let strings = with_id(&blocks, block::STRINGS).next();
        let strings = strings.map(|block| self.stream.read(block)).transpose()?;
        let names = strings.iter().flat_map(Contents::records).next().map(|record| record.blob);
        let module = self.stream.read(module)?;
        self.module(&module, names.unwrap_or_default())?;
        self.check_size()
    }

    fn module(&mut self, module: &Contents, names: &[u8]) -> Result<()> {
        put!(self, "; The text of LLVM bitcode\n");
        let sections = self.directives(module)?;
        self.each_block(module, block::TYPES, Printer::type_table)?;
        self.each_block(module, block::ATTRIBUTE_GROUPS, Printer::attribute_groups)?;
        self.each_block(module, block::ATTRIBUTE_LISTS, Printer::attribute_lists)?;
        self.each_block(module, block::SCOPES, |p, contents| {
            p.scopes.extend(contents.records().map(|record| string(record.rest)));
            Ok(())
        })?;
        self.each_block(module, block::BUNDLE_TAGS, |p, contents| {
            p.bundle_tags.extend(contents.records().map(|record| string(record.rest)));
            Ok(())
        })?;
        let globals = self.name_globals(module, names)?;
        self.each_block(module, block::CONSTANTS, Printer::constants)?;
        self.each_block(module, block::METADATA_KINDS, Printer::metadata)?;
        self.each_block(module, block::METADATA, Printer::metadata)?;

        let mut bodies = with_id(&module.blocks, block::FUNCTION);
        for global in globals {
            self.stream.byte = global.record.byte;
            match global.record.code {
                VARIABLE => self.variable(global, &sections)?,
                FUNCTION => self.function(global, &sections, &mut bodies)?,
                _ => self.alias(global)?,
            }
        }
        self.attribute_definitions()?;
        self.named_metadata()
    }

    /// Reads the blocks of one kind that are in `outer`.
    pub fn each_block(
        &mut self,
        outer: &Contents,
        id: u64,
        take: fn(&mut Printer, &Contents) -> Result<()>,
    ) -> Result<()> {
        with_id(&outer.blocks, id).try_for_each(|block| {
            let contents = self.stream.read(block)?;
            take(self, &contents)
        })
    }

    /// Puts what holds for the whole module, and gives the names of its sections.
    fn directives(&mut self, module: &Contents) -> Result<Vec<Vec<u8>>> {
        let (mut sections, mut version) = (Vec::new(), 0);
        for mut record in module.records() {
            self.stream.byte = record.byte;
            let text = || string(record.rest);
            match record.code {
                TRIPLE => put!(self, "target triple = ", Quoted(&text()), "\n"),
                DATA_LAYOUT => {
                    let layout = text();
                    let space =
                        |entry: &[u8]| str::from_utf8(entry.strip_prefix(b"A")?).ok()?.parse().ok();
                    self.stack_space = layout.split(|&it| it == b'-').find_map(space).unwrap_or(0);
                    put!(self, "target datalayout = ", Quoted(&layout), "\n");
                }
                ASSEMBLY => put!(self, "module asm ", Quoted(&text()), "\n"),
                SECTION => sections.push(text()),
                VERSION => version = record.next()?,
                _ => {}
            }
        }
        if version == KNOWN_VERSION {
            Ok(sections)
        } else {
            Err(Fault::Unknown("version", version))
        }
    }

    /// Makes the globals the first values. Gives them in the order that text has them in.
    fn name_globals<'a>(&mut self, module: &'a Contents, names: &[u8]) -> Result<Vec<Global<'a>>> {
        const ORDER: [u32; 4] = [VARIABLE, ALIAS, IFUNC, FUNCTION];
        let records = module.records().filter(|record| ORDER.contains(&record.code));
        let mut globals: Vec<_> =
            (0..).zip(records).map(|(id, record)| Global { id: ValueId(id), record }).collect();
        let unnamed = || Value { ty: TypeId(u64::MAX), spelling: Spelling::Number(0) };
        self.values.resize_with(globals.len(), unnamed);
        globals.sort_by_key(|global| ORDER.iter().position(|&code| code == global.record.code));
        let mut numbers = 0u64..;
        for Global { id, record } in &mut globals {
            self.stream.byte = record.byte;
            let [start, len] = record.take()?.map(|it| usize::try_from(it).unwrap_or(usize::MAX));
            let name = names.get(start..).and_then(|rest| rest.get(..len));
            let name = name.ok_or(Fault::Malformed("a name is not in the table of strings"))?;
            let space = match record.code {
                VARIABLE => entry(record.rest, 1)? >> 2,
                FUNCTION => record.rest.get(16).copied().unwrap_or(0),
                _ => *entry(record.rest, 1)?,
            };
            let text = self.capture(|p| {
                put!(p, "@");
                if len == 0 { numbers.next().unwrap_or_default().put(p) } else { Name(name).put(p) }
            })?;
            let ty = self.derived_type(Shape::Pointer { space })?;
            self.values[id.0 as usize] = Value { ty, spelling: Spelling::Text(text) };
        }
        Ok(globals)
    }

    fn binding(&mut self, linkage: u64, visibility: u64, is_thread_local: bool) -> Result<()> {
        put!(self, codes::linkage(linkage)?, word(VISIBILITIES, visibility, "the visibility")?);
        (if is_thread_local { "thread_local " } else { "" }).put(self)
    }

    /// Sections count from 1.
    fn section(&mut self, separator: &str, sections: &[Vec<u8>], number: u64) -> Result<()> {
        if let Some(index) = number.checked_sub(1) {
            put!(self, separator, "section ", Quoted(entry(sections, index)?));
        }
        Ok(())
    }

    fn variable(&mut self, Global { id, mut record }: Global, sections: &[Vec<u8>]) -> Result<()> {
        let [ty, kind, initializer, linkage, align, section] = record.take()?;
        let [visibility, thread_local, _, is_set_by_host] = [(); 4].map(|()| record.next_or_zero());
        put!(self, id, if initializer == 0 && linkage == 0 { " = external " } else { " = " });
        self.binding(linkage, visibility, thread_local != 0)?;
        if kind >> 2 != 0 {
            put!(self, "addrspace(", kind >> 2, ") ");
        }
        put!(self, if is_set_by_host != 0 { "externally_initialized " } else { "" });
        put!(self, if kind & 1 != 0 { "constant " } else { "global " }, TypeId(ty));
        if let Some(value) = initializer.checked_sub(1) {
            put!(self, " ", ValueId(value));
        }
        self.section(", ", sections, section)?;
        put!(self, Alignment(", ", align));
        let attached = self.nodes.of_globals.remove(&id.0).unwrap_or_default();
        self.attachments(", ", &attached)?;
        "\n".put(self)
    }

    fn alias(&mut self, Global { id, mut record }: Global) -> Result<()> {
        let [ty, _, target, linkage, visibility] = record.take()?;
        let is_alias = record.code == ALIAS;
        put!(self, id, " = ");
        self.binding(
            linkage,
            visibility,
            is_alias && record.rest.get(1).is_some_and(|&it| it != 0),
        )?;
        put!(self, if is_alias { "alias " } else { "ifunc " }, TypeId(ty), ", ");
        put!(self, self.typed(target)?, "\n");
        Ok(())
    }

    fn function<'a>(
        &mut self,
        Global { id, mut record }: Global,
        sections: &[Vec<u8>],
        bodies: &mut impl Iterator<Item = Block<'a>>,
    ) -> Result<()> {
        let [ty, convention, is_declaration, linkage, list, align, section, visibility] =
            record.take()?;
        let [collector, _, prologue, _, _, prefix, personality, _, space] =
            [(); 9].map(|()| record.next_or_zero());
        let signature = self.types.signature(TypeId(ty))?;
        let header = |p: &mut Printer, first_parameter: Option<u64>| {
            put!(p, if first_parameter.is_some() { "\ndefine " } else { "declare " });
            p.binding(linkage, visibility, false)?;
            put!(p, Convention(convention), Slot(list, attributes::RESULT), signature.result);
            put!(p, " ", id);
            p.parameters(&signature, list, first_parameter)?;
            put!(p, Space(space), Slot(list, attributes::FUNCTION));
            p.section(" ", sections, section)?;
            put!(p, Alignment(" ", align));
            // The parser refuses these at their first word.
            let refused = [
                (collector, " gc"),
                (prefix, " prefix"),
                (prologue, " prologue"),
                (personality, " personality"),
            ];
            refused.into_iter().filter(|it| it.0 != 0).try_for_each(|it| it.1.put(p))
        };
        if is_declaration != 0 {
            header(self, None)?;
            return "\n".put(self);
        }
        let body = bodies.next().ok_or(Fault::Malformed("a function has no body"))?;
        let first_parameter = self.values.len() as u64;
        self.definition(body, &signature, &|p| header(p, Some(first_parameter)))
    }

    /// With their names, if they are values from `first` on.
    fn parameters(&mut self, signature: &Signature, list: u64, first: Option<u64>) -> Result<()> {
        put!(self, "(");
        self.list((0..).zip(signature.params.iter()), |p, (position, &ty)| {
            put!(p, ty, " ", Slot(list, position + 1));
            match first {
                Some(first) => put!(p, ValueId(first + position)),
                None => _ = p.out.pop(),
            }
            Ok(())
        })?;
        signature.close().put(self)
    }
}
