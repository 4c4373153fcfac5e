//! The symbol and the section that a function or a variable gets in a code object.

use gisel::ir::{Alias, Function, Global, Initializer, Linkage, SymbolOptions, Visibility};
use gisel::{Error, Loc, Result};

/// What a linker would make of a symbol in a shared object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Binding {
    Local,
    /// Local, since it was hidden.
    Hidden,
    Global,
    Weak,
}

impl Binding {
    pub fn of_function(function: &Function) -> Binding {
        Binding::new(function.linkage, function.symbol.visibility)
    }

    /// `None` for a variable that needs no symbol.
    pub fn of_variable(global: &Global) -> Option<Binding> {
        if global.initializer == Initializer::External {
            return Some(if global.linkage.is_weak() { Binding::Weak } else { Binding::Global });
        }
        match Binding::new(global.linkage, global.symbol.visibility) {
            Binding::Local if !global.symbol.is_used => None,
            // Nothing can look it up, so it must not keep the module from being written as assembly.
            Binding::Local | Binding::Hidden if !suits_assembly(&global.name) => None,
            binding => Some(binding),
        }
    }

    pub fn of_alias(alias: &Alias) -> Binding {
        Binding::new(alias.linkage, alias.visibility)
    }

    fn new(linkage: Linkage, visibility: Visibility) -> Binding {
        match linkage {
            Linkage::Internal => Binding::Local,
            _ if visibility == Visibility::Hidden => Binding::Hidden,
            _ if linkage.is_weak() => Binding::Weak,
            _ => Binding::Global,
        }
    }

    /// Whether the loader sees it.
    pub fn is_exported(self) -> bool {
        matches!(self, Binding::Global | Binding::Weak)
    }
}

/// The assembler keeps names with a leading dot for its labels and sections.
pub fn suits_assembly(name: &str) -> bool {
    !name.starts_with('.') && !name.contains(char::is_control)
}

/// Refuses a section that a linker would not merge into one of ours.
pub fn check_section(symbol: &SymbolOptions, loc: Loc) -> Result<()> {
    let Some(section) = &symbol.section else { return Ok(()) };
    let is_within = |ours| {
        section.strip_prefix(ours).is_some_and(|it: &str| it.is_empty() || it.starts_with('.'))
    };
    if [".text", ".rodata", ".data", ".bss"].into_iter().any(is_within) {
        return Ok(());
    }
    let message =
        format!("a code object cannot have the section {section:?}; have llc finish the MIR");
    Err(Error::unsupported(loc, message))
}
