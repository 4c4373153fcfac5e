//! A module whose definitions others can take.

use super::{INNER_ALIAS, is_defined, is_structor, linkage_of, name_of, symbols};
use crate::ir::{Linkage, Symbol};
use crate::verify::Verifier;
use crate::{Error, Loc, Module, Result, Stage};
use hashbrown::{HashMap, HashSet};

/// Why a part of a module could not be read. It is a declaration there, if it is anything.
#[derive(Clone, Debug)]
pub struct Refusal {
    /// The function or variable, or `None` for what concerns the whole module.
    pub symbol: Option<String>,
    /// The cause.
    pub error: Error,
    /// That of the symbol, if the module has lost its definition.
    pub linkage: Option<Linkage>,
    /// Whether the symbol is a variable.
    pub is_variable: bool,
}

impl Refusal {
    /// Whether it is that of a variable which a host could have looked up.
    pub fn is_of_visible_variable(&self) -> bool {
        self.is_variable && self.linkage.is_some_and(|it| !it.is_discardable())
    }
}

/// What a library has for a name.
pub(super) struct Export {
    pub symbol: Result<Symbol>,
    /// Another library's definition is preferred.
    pub is_weak: bool,
}

/// A module at the input stage, with an index of its names. It never changes.
pub struct Library {
    pub(super) module: Module,
    exports: HashMap<String, Export>,
    refusals: HashMap<String, Error>,
    /// Those of its symbols, defined or not, that a module's own definitions would replace.
    names: HashSet<String>,
}

impl Library {
    /// Verifies and indexes a module. A refused symbol is an error only once something reaches it.
    pub fn new(mut module: Module, refused: Vec<Refusal>) -> Result<Library> {
        let (mut refusals, mut exports) = (HashMap::new(), HashMap::new());
        for Refusal { symbol, error, linkage, .. } in refused {
            let Some(symbol) = symbol else { return Err(error) };
            // It keeps its rank, so that no other definition is silently used in its place.
            if let Some(linkage) = linkage.filter(|&it| it != Linkage::Internal) {
                let (is_weak, error) = (linkage.is_interposable(), Err(error.clone()));
                exports.insert(symbol.clone(), Export { symbol: error, is_weak });
            }
            refusals.entry(symbol).or_insert(error);
        }
        if module.stage != Stage::Input {
            return Err(Error::unsupported(Loc::UNKNOWN, "a library must be at the input stage"));
        }
        if let Some(kernel) = module.functions.values().find(|it| is_structor(&module, it)) {
            let message = "a library with global constructors or destructors is not supported";
            return Err(Error::unsupported(kernel.loc, message));
        }
        let aliases = std::mem::take(&mut module.aliases);
        Verifier::default().run(&module)?;

        let mut add = |name: &str, linkage: Linkage, symbol| {
            if linkage != Linkage::Internal {
                exports.insert(name.into(), Export { symbol, is_weak: linkage.is_interposable() });
            }
        };
        for symbol in symbols(&module).into_iter().filter(|&it| is_defined(&module, it)) {
            add(name_of(&module, symbol), linkage_of(&module, symbol), Ok(symbol));
        }
        for alias in aliases {
            let inside = || Error::unsupported(alias.loc, INNER_ALIAS);
            let symbol = if alias.offset == 0 { Ok(alias.target) } else { Err(inside()) };
            add(&alias.name, alias.linkage, symbol);
        }
        let shared = symbols(&module).into_iter();
        let shared = shared.filter(|&it| linkage_of(&module, it) != Linkage::Internal);
        let names = shared.map(|it| name_of(&module, it).into()).collect();
        Ok(Library { module, exports, refusals, names })
    }

    /// Whether its code would use a module's definition of `name`.
    pub fn refers_to(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    pub(super) fn export(&self, name: &str) -> Option<&Export> {
        self.exports.get(name)
    }

    pub(super) fn refusal(&self, name: &str) -> Option<&Error> {
        self.refusals.get(name)
    }
}

impl std::fmt::Debug for Library {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Library").field("exports", &self.exports.len()).finish_non_exhaustive()
    }
}
