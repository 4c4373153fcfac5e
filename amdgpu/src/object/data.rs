//! Which global variables a code object holds, and where.

use super::symbols::{Binding, check_section};
use crate::emit::Fixup;
use crate::target::dialect::space;
use gisel::ir::{Global, Initializer, Relocation, Symbol};
use gisel::limits::{MAX_DATA_BYTES, MAX_OBJECT_BYTES};
use gisel::{Error, GlobalId, Module, Result};
use slotmap::SecondaryMap;

/// Segments are placed so that they keep any alignment up to this.
const MAX_ALIGN: u64 = 1 << 16;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Section {
    /// It starts with the kernel descriptors.
    ReadOnly,
    /// It starts with the GOT: the addresses of other code objects' variables.
    Writable,
    Zeroed,
}

pub struct Variable<'a> {
    pub id: GlobalId,
    pub global: &'a Global,
    /// The section and the offset in it, unless another code object defines it.
    pub place: Option<(Section, u64)>,
    pub binding: Option<Binding>,
    /// Its index in the GOT.
    pub entry: Option<u64>,
}

impl<'a> Variable<'a> {
    pub fn relocations(&self) -> &'a [Relocation] {
        match &self.global.initializer {
            Initializer::Data { relocations, .. } => relocations,
            _ => &[],
        }
    }
}

pub struct Data<'a> {
    /// In the module's order.
    pub variables: Vec<Variable<'a>>,
    indices: SecondaryMap<GlobalId, usize>,
    /// The index of an entry of the GOT that stays null, for the functions that nothing defines.
    pub null_entry: Option<u64>,
    /// By section.
    pub sizes: [u64; 3],
    pub aligns: [u64; 3],
}

fn is_in_image(global: &Global) -> bool {
    matches!(global.space, space::FLAT | space::GLOBAL | space::CONSTANT)
}

impl<'a> Data<'a> {
    /// Lays out the variables that are exported or in `llvm.used`, or that the code can reach.
    pub fn new(module: &'a Module, fixups: &[Fixup], descriptor_bytes: u64) -> Result<Data<'a>> {
        let mut data = Data {
            variables: Vec::new(),
            indices: SecondaryMap::new(),
            null_entry: None,
            sizes: [descriptor_bytes, 0, 0],
            aligns: [64, 8, 1],
        };
        let needed = needed(module, fixups)?;
        for &id in module.global_ids().iter().filter(|&&id| needed.contains_key(id)) {
            data.indices.insert(id, data.variables.len());
            let global = &module.globals[id];
            data.variables.push(Variable {
                id,
                global,
                place: None,
                binding: Binding::of_variable(global),
                entry: None,
            });
        }
        let table_bytes = &mut data.sizes[Section::Writable as usize];
        for &Fixup { symbol, loc, .. } in fixups {
            let (entry, is_external) = match symbol.target {
                Symbol::Variable(id) => {
                    let variable = &mut data.variables[data.indices[id]];
                    (&mut variable.entry, variable.global.initializer == Initializer::External)
                }
                Symbol::Function(id)
                    if symbol.is_indirect && !module.functions[id].is_declaration() =>
                {
                    return Err(Error::unsupported(loc, "the GOT holds no function of the module"));
                }
                Symbol::Function(id) => {
                    (&mut data.null_entry, module.functions[id].is_declaration())
                }
            };
            if symbol.is_indirect && entry.is_none() {
                *entry = Some(*table_bytes / 8);
                *table_bytes += 8;
            } else if !symbol.is_indirect && is_external {
                let cause = "a symbol of another code object is at no known distance";
                return Err(Error::invalid(loc, cause));
            }
        }
        for variable in &mut data.variables {
            let global = variable.global;
            let section = match &global.initializer {
                Initializer::External => continue,
                // The loader writes the pointers.
                Initializer::Data { relocations, .. } if !relocations.is_empty() => {
                    Section::Writable
                }
                _ if global.is_constant => Section::ReadOnly,
                Initializer::Data { .. } => Section::Writable,
                _ => Section::Zeroed,
            };
            let (index, align) = (section as usize, global.align.bytes());
            let offset = data.sizes[index].next_multiple_of(align);
            data.sizes[index] = offset.saturating_add(global.bytes);
            data.aligns[index] = data.aligns[index].max(align);
            variable.place = Some((section, offset));
            let is_in_file = !matches!(section, Section::Zeroed);
            let most = if is_in_file { MAX_DATA_BYTES } else { MAX_OBJECT_BYTES };
            if align > MAX_ALIGN || data.sizes[index] > most {
                let cause =
                    format!("a section holds at most {most} bytes, aligned to at most {MAX_ALIGN}");
                return Err(Error::limit(global.loc, cause));
            }
        }
        Ok(data)
    }

    pub fn index(&self, id: GlobalId) -> usize {
        self.indices[id]
    }
}

fn needed(module: &Module, fixups: &[Fixup]) -> Result<SecondaryMap<GlobalId, ()>> {
    let is_exported = |global: &Global| {
        (global.symbol.is_used || Binding::of_variable(global).is_some_and(Binding::is_exported))
            && global.initializer != Initializer::External
            && is_in_image(global)
    };
    let exported = module.global_ids().iter().filter(|&&id| is_exported(&module.globals[id]));
    let named =
        fixups.iter().map(|it| it.symbol.target).chain(module.aliases.iter().map(|it| it.target));
    let mut work: Vec<_> = named.chain(exported.copied().map(Symbol::Variable)).collect();
    let mut needed = SecondaryMap::new();
    while let Some(symbol) = work.pop() {
        let Symbol::Variable(id) = symbol else { continue };
        let global = &module.globals[id];
        if needed.insert(id, ()).is_some() {
            continue;
        }
        let refuse = |why| Err(Error::unsupported(global.loc, format!("{:?} {why}", global.name)));
        if !is_in_image(global) || global.address.is_some() {
            return refuse("has no address that a code object can hold");
        }
        if global.initializer != Initializer::External {
            check_section(&global.symbol, global.loc)?;
        }
        if let Initializer::Data { relocations, .. } = &global.initializer {
            if relocations.iter().any(|relocation| relocation.ty.bits() != 64) {
                return refuse("holds a pointer that is not of 64 bits");
            }
            work.extend(relocations.iter().map(|relocation| relocation.target));
        }
    }
    Ok(needed)
}
