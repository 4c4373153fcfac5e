//! The names of functions and global variables, which may be used before they are declared.

use crate::names::NameTable;
use crate::parser::Parser;
use gisel::ir::{Function, Global};
use gisel::limits::MAX_SYMBOLS;
use gisel::{Error, FuncId, GlobalId, Loc, Result, Type};

#[derive(Clone, Copy)]
pub enum Entity {
    Function(FuncId),
    Variable(GlobalId),
}

#[derive(Clone, Copy)]
struct Symbol {
    entity: Entity,
    /// Where it was first used, for as long as it is not declared.
    awaited_at: Option<Loc>,
}

#[derive(Default)]
pub struct Symbols {
    names: NameTable,
    all: Vec<Symbol>,
    /// The size of all initial values so far.
    pub data_bytes: u64,
    /// The least that the functions so far weigh.
    pub weight: usize,
}

impl Symbols {
    pub fn clear(&mut self) {
        self.names.clear();
        self.all.clear();
        (self.data_bytes, self.weight) = (0, 0);
    }

    pub fn get(&self, name: &[u8]) -> Option<Entity> {
        self.names.get(name).map(|index| self.all[index].entity)
    }
}

/// What was known of a symbol before one mention of it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Known {
    No,
    FromUse,
    FromDeclaration,
}

impl Parser<'_> {
    /// Finds a symbol, or adds the one that `create` makes from its name.
    #[inline]
    fn symbol(
        &mut self,
        name: &[u8],
        loc: Loc,
        create: impl FnOnce(&mut Self, String) -> Entity,
    ) -> Result<(usize, Known)> {
        let symbols = &mut self.tables.symbols;
        let index = symbols.names.index_or(name, symbols.all.len());
        if let Some(symbol) = symbols.all.get(index) {
            let is_awaited = symbol.awaited_at.is_some();
            return Ok((index, if is_awaited { Known::FromUse } else { Known::FromDeclaration }));
        }
        if index == MAX_SYMBOLS {
            let message = format!("a module has at most {MAX_SYMBOLS} functions and variables");
            return Err(Error::limit(loc, message));
        }
        let name = match str::from_utf8(name) {
            Ok(name) if !name.is_empty() && !name.contains('\0') => name.to_owned(),
            _ => {
                return Err(
                    self.unsupported(loc, "a name that is empty, has a NUL or is not UTF-8")
                );
            }
        };
        let entity = create(self, name);
        self.tables.symbols.all.push(Symbol { entity, awaited_at: Some(loc) });
        Ok((index, Known::No))
    }

    /// The function of this name, which is mentioned at `loc`.
    #[inline]
    pub fn function_symbol(
        &mut self,
        name: &[u8],
        loc: Loc,
        declares: bool,
    ) -> Result<(FuncId, Known)> {
        let (index, known) = self.symbol(name, loc, |parser, name| {
            let function = Function { loc: parser.loc, ..Function::new(name, parser.dialect) };
            Entity::Function(parser.module.add_function(function))
        })?;
        let symbol = &mut self.tables.symbols.all[index];
        match (symbol.entity, symbol.awaited_at) {
            (_, None) if declares => Err(self.defined_twice(loc)),
            (Entity::Function(id), _) => {
                symbol.awaited_at.take_if(|_| declares);
                Ok((id, known))
            }
            (Entity::Variable(_), Some(used_at)) => Err(self.function_address(used_at)),
            (Entity::Variable(_), None) => Err(self.unsupported(loc, "an indirect call")),
        }
    }

    fn function_address(&self, loc: Loc) -> Error {
        let name = self.lex.token_at(loc);
        let message = format!(
            "the address of the function `{name}` is taken, but indirect calls are not supported"
        );
        Error::unsupported(loc, message)
    }

    /// The variable of this name, which the mention at `loc` says is in `space`.
    pub fn variable_symbol(
        &mut self,
        name: &[u8],
        loc: Loc,
        space: u8,
        declares: bool,
    ) -> Result<GlobalId> {
        let (index, _) = self.symbol(name, loc, |parser, name| {
            Entity::Variable(parser.module.add_global(Global { loc, ..Global::new(name, space) }))
        })?;
        let symbol = &mut self.tables.symbols.all[index];
        let (id, used_at) = match (symbol.entity, symbol.awaited_at) {
            (_, None) if declares => return Err(self.defined_twice(loc)),
            (Entity::Function(_), Some(called_at)) if declares => {
                return Err(self.unsupported(called_at, "an indirect call"));
            }
            (Entity::Function(_), _) => return Err(self.function_address(loc)),
            (Entity::Variable(id), _) => (id, symbol.awaited_at.take_if(|_| declares)),
        };
        let earlier = self.module.globals[id].space;
        if earlier == space {
            return Ok(id);
        }
        let (actual, used) = if declares { (space, earlier) } else { (earlier, space) };
        let name = self.lex.token_at(loc);
        let message = format!("`{name}` is in address space {actual}, but is used as if in {used}");
        Err(Error::invalid(used_at.unwrap_or(loc), message))
    }

    /// `@name`, as a pointer of type `ty`.
    pub fn global_reference(&mut self, ty: Type) -> Result<GlobalId> {
        let loc = self.lex.loc();
        let name = self.lex.name_after(1)?;
        self.variable_symbol(&name.bytes(), loc, ty.space(), false)
    }

    /// Fails if anything but an intrinsic is used and never declared.
    pub fn check_symbols(&self) -> Result<()> {
        for symbol in &self.tables.symbols.all {
            let is_intrinsic = |id: FuncId| self.module.functions[id].name.starts_with("llvm.");
            if let Some(loc) = symbol.awaited_at
                && !matches!(symbol.entity, Entity::Function(id) if is_intrinsic(id))
            {
                return Err(self.not_defined(loc));
            }
        }
        Ok(())
    }
}
