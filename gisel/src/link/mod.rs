//! Links what a module needs of libraries into it, and drops what its kernels do not need.
//!
//! A library is read and indexed once. Linking copies only what the module reaches, so its time does
//! not depend on the size of the library.

mod keep;
mod library;

pub use keep::keep_kernels;
pub use library::{Library, Refusal};

use crate::ir::{Body, Function, Global, Initializer, Linkage, Operand, Symbol, Visibility};
use crate::{Error, Loc, Module, Result};
use hashbrown::{HashMap, HashSet};
use std::sync::Arc;

/// A library serves every processor and mode, so its functions take this attribute from the module.
const FEATURES: &str = "target-features";

const INNER_ALIAS: &str = "an alias with an offset is not supported";

/// Defines what `module` uses and only declares, by the first of `libraries` that has it, or else by
/// `provide`. Says whether anything was found. The module must be at the input stage.
///
/// What comes from a library has the place of the first use that led to it.
pub fn link(
    module: &mut Module,
    libraries: &[Arc<Library>],
    provide: &dyn Fn(&Module, &str) -> Option<Global>,
) -> Result<bool> {
    let found = add_definitions(module, libraries, provide)?;
    module.aliases.retain(|alias| !alias.linkage.is_discardable());
    Ok(found)
}

fn add_definitions(
    module: &mut Module,
    libraries: &[Arc<Library>],
    provide: &dyn Fn(&Module, &str) -> Option<Global>,
) -> Result<bool> {
    let own = symbols(module);
    if own.iter().all(|&it| is_defined(module, it) || name_of(module, it).starts_with("llvm.")) {
        return Ok(false);
    }
    let exported = own.iter().filter(|&&it| linkage_of(module, it) != Linkage::Internal);
    let mut linker = Linker {
        known: exported.map(|&it| (name_of(module, it).into(), it)).collect(),
        features: common_features(module),
        module,
        libraries,
        provide,
        inner_aliases: HashSet::new(),
        resolved: HashMap::new(),
        copies: HashMap::new(),
        work: own.iter().map(|&symbol| (symbol, None)).collect(),
    };
    for alias in &linker.module.aliases {
        match alias.offset {
            0 => _ = linker.known.insert(alias.name.clone(), alias.target),
            _ => _ = linker.inner_aliases.insert(alias.name.clone()),
        }
    }
    let mut next = 0;
    while let Some(&(symbol, library)) = linker.work.get(next) {
        linker.resolve_references(symbol, library)?;
        next += 1;
    }
    let Linker { resolved, work, .. } = linker;
    let is_replaced = |old| resolved.get(&(None, old)).is_some_and(|&new| new != old);
    module.retain_functions(|id, _| !is_replaced(Symbol::Function(id)));
    module.retain_globals(|id| !is_replaced(Symbol::Variable(id)));
    let added: Vec<Symbol> = work[own.len()..].iter().map(|it| it.0).collect();
    name_uniquely(module, &own, &added);
    Ok(!added.is_empty())
}

/// The number of a library, or `None` for the module.
type Origin = Option<usize>;

struct Linker<'a> {
    module: &'a mut Module,
    libraries: &'a [Arc<Library>],
    provide: &'a dyn Fn(&Module, &str) -> Option<Global>,
    features: Option<String>,
    /// The module's symbols that libraries can name, and those added for names that no library has.
    known: HashMap<String, Symbol>,
    /// The module's aliases that point into a symbol, for which no symbol can stand.
    inner_aliases: HashSet<String>,
    /// What a symbol that code names comes to in the module.
    resolved: HashMap<(Origin, Symbol), Symbol>,
    /// The module's copy of each definition that it has taken.
    copies: HashMap<(usize, Symbol), Symbol>,
    /// The module's symbols, each with where those that it names are until it has had its turn.
    work: Vec<(Symbol, Origin)>,
}

impl Linker<'_> {
    fn resolve_references(&mut self, symbol: Symbol, origin: Origin) -> Result<()> {
        match symbol {
            Symbol::Function(id) => {
                let mut body = Body::new(self.module.dialect);
                // A function that calls itself must still look defined.
                if !self.module.functions[id].is_declaration() {
                    body.new_block();
                }
                std::mem::swap(&mut body, &mut self.module.functions[id].body);
                let outcome = self.resolve_in_body(&mut body, origin);
                self.module.functions[id].body = body;
                outcome
            }
            Symbol::Variable(id) => {
                let global = &mut self.module.globals[id];
                let Initializer::Data { relocations, .. } = &mut global.initializer else {
                    return Ok(());
                };
                let (mut list, loc) = (std::mem::take(relocations), global.loc);
                for relocation in &mut list {
                    relocation.target = self.resolve(origin, relocation.target, loc)?;
                }
                if let Initializer::Data { relocations, .. } =
                    &mut self.module.globals[id].initializer
                {
                    *relocations = list;
                }
                Ok(())
            }
        }
    }

    fn resolve_in_body(&mut self, body: &mut Body, origin: Origin) -> Result<()> {
        for block in body.blocks() {
            for position in 0..body.insts(block).len() {
                let inst = body.insts(block)[position];
                let loc = body.loc(inst);
                for operand in body.uses_mut(inst) {
                    if let Some(symbol) = named_symbol(*operand) {
                        *operand = match self.resolve(origin, symbol, loc)? {
                            Symbol::Function(id) => id.into(),
                            Symbol::Variable(id) => id.into(),
                        };
                    }
                }
            }
        }
        Ok(())
    }

    fn home(&self, origin: Origin) -> &Module {
        origin.map_or(self.module, |library| &self.libraries[library].module)
    }

    /// The module's symbol for one that code from `origin` names at `loc`.
    fn resolve(&mut self, origin: Origin, symbol: Symbol, loc: Loc) -> Result<Symbol> {
        if let Some(&known) = self.resolved.get(&(origin, symbol)) {
            return Ok(known);
        }
        let home = self.home(origin);
        let name = name_of(home, symbol).to_owned();
        let is_signature =
            matches!(symbol, Symbol::Function(id) if home.functions[id].is_signature());
        let is_private = is_signature || linkage_of(home, symbol) == Linkage::Internal;
        let found = match origin {
            None if is_private || is_defined(home, symbol) => symbol,
            Some(library) if is_private => self.copy(library, symbol, loc)?,
            _ => {
                let found = self.find(&name, origin, symbol, loc)?;
                if agree((self.home(origin), symbol), (self.module, found)) {
                    found
                } else if let Some(library) = origin.filter(|_| name.starts_with("llvm.")) {
                    self.copy(library, symbol, loc)?
                } else {
                    let name = name.escape_debug();
                    let message = format!(
                        "`{name}` has another type, convention or address space in a library"
                    );
                    return Err(Error::invalid(loc, message));
                }
            }
        };
        self.resolved.insert((origin, symbol), found);
        Ok(found)
    }

    /// The best symbol for a name that `origin` has as `symbol`: the module's own definition, a
    /// library's, a provided one, or else a declaration.
    fn find(&mut self, name: &str, origin: Origin, symbol: Symbol, loc: Loc) -> Result<Symbol> {
        if self.inner_aliases.contains(name) {
            return Err(from_library(Error::unsupported(loc, INNER_ALIAS), name, loc));
        }
        let known = self.known.get(name).copied();
        if let Some(defined) = known.filter(|&it| is_defined(self.module, it)) {
            return Ok(defined);
        }
        let offers = self.libraries.iter().enumerate();
        let offers = offers.filter_map(|(index, library)| Some((index, library.export(name)?)));
        if let Some((library, export)) = offers.min_by_key(|(_, export)| export.is_weak) {
            let symbol = export.symbol.clone().map_err(|error| from_library(error, name, loc))?;
            return self.copy(library, symbol, loc);
        }
        let found = match ((self.provide)(self.module, name), known, origin) {
            (Some(global), ..) => {
                let symbol = Symbol::Variable(self.module.add_global(Global { loc, ..global }));
                self.work.push((symbol, None));
                symbol
            }
            (None, Some(declared), _) => declared,
            (None, None, Some(library)) => self.copy(library, symbol, loc)?,
            (None, None, None) => symbol,
        };
        self.known.insert(name.into(), found);
        Ok(found)
    }

    /// Copies a function or a variable into the module, unless it is there. Only a variable that can
    /// be written stays visible, since a host may look it up.
    fn copy(&mut self, index: usize, symbol: Symbol, loc: Loc) -> Result<Symbol> {
        if let Some(&copy) = self.copies.get(&(index, symbol)) {
            return Ok(copy);
        }
        let library = &self.libraries[index];
        let name = name_of(&library.module, symbol);
        if let Some(error) = library.refusal(name) {
            return Err(from_library(error.clone(), name, loc));
        }
        let copy = match symbol {
            Symbol::Function(id) => {
                let mut function = Function { loc, ..library.module.functions[id].clone() };
                if !function.is_declaration() {
                    (function.linkage, function.symbol.is_used) = (Linkage::Internal, false);
                    function.symbol.visibility = Visibility::Default;
                    function.body.set_all_locs(loc);
                    function.metadata.iter_mut().for_each(|node| node.loc = loc);
                    function.attributes.retain(|(key, _)| key != FEATURES);
                    function
                        .attributes
                        .extend(self.features.clone().map(|it| (FEATURES.into(), it)));
                }
                Symbol::Function(self.module.add_function(function))
            }
            Symbol::Variable(id) => {
                let mut global = Global { loc, ..library.module.globals[id].clone() };
                if global.is_constant && global.initializer != Initializer::External {
                    (global.linkage, global.symbol.is_used) = (Linkage::Internal, false);
                    global.symbol.visibility = Visibility::Default;
                }
                Symbol::Variable(self.module.add_global(global))
            }
        };
        self.copies.insert((index, symbol), copy);
        self.work.push((copy, Some(index)));
        Ok(copy)
    }
}

fn from_library(error: Error, name: &str, loc: Loc) -> Error {
    error.restated(loc, &format!("in a library's `{}`", name.escape_debug()))
}

/// The features of the module's functions, if all have the same.
fn common_features(module: &Module) -> Option<String> {
    let defined = module.functions.values().filter(|function| !function.is_declaration());
    let mut features = defined.map(|function| function.attribute(FEATURES));
    let first = features.next()??;
    features.all(|other| other == Some(first)).then(|| first.into())
}

/// Whether code that was written for one symbol can use the other.
fn agree((module, one): (&Module, Symbol), (other_module, other): (&Module, Symbol)) -> bool {
    let (Symbol::Function(one), Symbol::Function(other)) = (one, other) else {
        let is_variable = |symbol| matches!(symbol, Symbol::Variable(_));
        return is_variable(one) == is_variable(other)
            && module.space_of(one) == other_module.space_of(other);
    };
    let (one, other) = (&module.functions[one], &other_module.functions[other]);
    std::ptr::eq(one.convention, other.convention)
        && one.results == other.results
        && one.params.iter().map(|it| it.ty).eq(other.params.iter().map(|it| it.ty))
}

/// Gives a number to each of the `added` symbols whose name is taken. Private ones give way.
fn name_uniquely(module: &mut Module, own: &[Symbol], added: &[Symbol]) {
    let is_private = |it: &Symbol| linkage_of(module, *it) == Linkage::Internal;
    let own = own.iter().copied().filter(|&symbol| module.name_of(symbol).is_some());
    let mut all: Vec<Symbol> = own.chain(added.iter().copied()).collect();
    all.sort_by_key(is_private);
    let mut taken: HashSet<String> = module.aliases.iter().map(|it| it.name.clone()).collect();
    let mut number = 0;
    for symbol in all {
        let name = match symbol {
            Symbol::Function(id) => &mut module.functions[id].name,
            Symbol::Variable(id) => &mut module.globals[id].name,
        };
        let len = name.len();
        while !taken.insert(name.clone()) {
            number += 1;
            // The reader ends the name of an intrinsic with a dot where its suffixes do not count.
            let end = if name.starts_with("llvm.") { "." } else { "" };
            name.replace_range(len.., &format!(".{number}{end}"));
        }
    }
}

fn symbols(module: &Module) -> Vec<Symbol> {
    let variables = module.global_ids().iter().map(|&id| Symbol::Variable(id));
    variables.chain(module.function_ids().iter().map(|&id| Symbol::Function(id))).collect()
}

fn named_symbol(operand: Operand) -> Option<Symbol> {
    match operand {
        Operand::Function(id) | Operand::RelocatedFunction { function: id, .. } => {
            Some(Symbol::Function(id))
        }
        Operand::Global(id) | Operand::Relocated { global: id, .. } => Some(Symbol::Variable(id)),
        _ => None,
    }
}

fn name_of(module: &Module, symbol: Symbol) -> &str {
    module.name_of(symbol).unwrap_or_default()
}

fn linkage_of(module: &Module, symbol: Symbol) -> Linkage {
    match symbol {
        Symbol::Function(id) => module.functions[id].linkage,
        Symbol::Variable(id) => module.globals[id].linkage,
    }
}

fn is_defined(module: &Module, symbol: Symbol) -> bool {
    match symbol {
        Symbol::Function(id) => !module.functions[id].is_declaration(),
        Symbol::Variable(id) => module.globals[id].initializer != Initializer::External,
    }
}

/// Whether the runtime launches it when it loads or unloads the module.
fn is_structor(module: &Module, function: &Function) -> bool {
    let mut kernels = module.dialect.annotations.structor_kernels.iter().flatten();
    kernels.any(|kernel| kernel.name == function.name)
}
