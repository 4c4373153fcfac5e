//! Drops the kernels that were not asked for.

use super::{is_structor, linkage_of, name_of, named_symbol, symbols};
use crate::ir::{Initializer, Linkage, Symbol};
use crate::{Error, Loc, Module, Result};
use hashbrown::{HashMap, HashSet};

/// Leaves the entry points with these names, the variables that a host can look up, the constructors,
/// and all that these reach. A name that no entry point has is an error.
///
/// `is_wanted` tells the names by which code that has yet to be linked may reach into the module.
pub fn keep_kernels(
    module: &mut Module,
    names: &[String],
    is_wanted: &dyn Fn(&str) -> bool,
) -> Result<()> {
    let entries = module.functions.iter().filter(|(_, function)| function.convention.is_entry);
    let entries: HashMap<&str, _> = entries.map(|(id, function)| (&*function.name, id)).collect();
    let mut work = Vec::new();
    for name in names {
        let missing = || Error::invalid(Loc::UNKNOWN, format!("the module has no kernel {name:?}"));
        work.push(Symbol::Function(*entries.get(&**name).ok_or_else(missing)?));
    }
    drop(entries);
    let functions = module.functions.iter().filter(|(_, function)| {
        function.symbol.is_used && !function.convention.is_entry || is_structor(module, function)
    });
    work.extend(functions.map(|(id, _)| Symbol::Function(id)));
    let globals = module.globals.iter();
    let globals = globals.filter(|(_, it)| it.symbol.is_used || !it.linkage.is_discardable());
    work.extend(globals.map(|(id, _)| Symbol::Variable(id)));
    let aliases = module.aliases.iter().filter(|it| {
        matches!(it.target, Symbol::Variable(_)) && !it.linkage.is_discardable()
            || is_wanted(&it.name)
    });
    work.extend(aliases.map(|alias| alias.target));
    work.extend(symbols(module).into_iter().filter(|&it| {
        linkage_of(module, it) != Linkage::Internal && is_wanted(name_of(module, it))
    }));

    let mut reached = HashSet::new();
    while let Some(symbol) = work.pop() {
        match symbol {
            _ if !reached.insert(symbol) => {}
            Symbol::Function(id) => {
                let body = &module.functions[id].body;
                let insts = body.blocks().flat_map(|block| body.insts(block));
                let operands = insts.flat_map(|&inst| body.uses(inst));
                work.extend(operands.copied().filter_map(named_symbol));
            }
            Symbol::Variable(id) => {
                if let Initializer::Data { relocations, .. } = &module.globals[id].initializer {
                    work.extend(relocations.iter().map(|relocation| relocation.target));
                }
            }
        }
    }
    module.retain_functions(|id, _| reached.contains(&Symbol::Function(id)));
    module.retain_globals(|id| reached.contains(&Symbol::Variable(id)));
    module.aliases.retain(|alias| reached.contains(&alias.target));
    Ok(())
}
