//! The names of functions and global variables, which may be used before they are declared.

use crate::names::NameTable;
use crate::parser::Parser;
use crate::stand_ins::{StandIn, address_operation};
use gisel::ir::{Function, Global, Reg, Symbol};
use gisel::limits::MAX_SYMBOLS;
use gisel::{Error, FuncId, GlobalId, Loc, Result, Type};
use hashbrown::HashMap;

#[derive(Clone, Copy)]
struct Entry {
    symbol: Symbol,
    /// Where it was first used, for as long as it is not declared.
    awaited_at: Option<Loc>,
}

#[derive(Default)]
pub struct Symbols {
    names: NameTable,
    all: Vec<Entry>,
    /// The declarations that lend indirect calls their signatures, by a spelling of those.
    pub signatures: HashMap<String, FuncId>,
    /// The first call of a variadic `printf`, whose arguments are not packed.
    pub unpacked_call: Option<Loc>,
    pub stand_ins: Vec<StandIn>,
    /// The size of all initial values so far.
    pub data_bytes: u64,
    /// The least that the functions so far weigh.
    pub weight: usize,
}

impl Symbols {
    pub fn clear(&mut self) {
        self.names.clear();
        self.all.clear();
        self.stand_ins.clear();
        self.unpacked_call = None;
        self.signatures.clear();
        (self.data_bytes, self.weight) = (0, 0);
    }

    pub fn get(&self, name: &[u8]) -> Option<Symbol> {
        self.names.get(name).map(|index| self.all[index].symbol)
    }

    /// Takes a name for declared.
    pub fn excuse(&mut self, name: &[u8]) {
        if let Some(entry) = self.names.get(name).and_then(|index| self.all.get_mut(index)) {
            entry.awaited_at = None;
        }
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
        create: impl FnOnce(&mut Self, String) -> Symbol,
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
                // The name has its index now, and reading may go on.
                let symbol = create(self, format!("gisel.refused.{index}"));
                self.tables.symbols.all.push(Entry { symbol, awaited_at: None });
                return Err(
                    self.unsupported(loc, "a name that is empty, has a NUL or is not UTF-8")
                );
            }
        };
        let symbol = create(self, name);
        self.tables.symbols.all.push(Entry { symbol, awaited_at: Some(loc) });
        Ok((index, Known::No))
    }

    /// What a call names at `loc`. A name that is new is taken for a function's.
    #[inline]
    pub fn callee_symbol(&mut self, name: &[u8], loc: Loc) -> Result<(Symbol, Known)> {
        let (index, known) = self.symbol(name, loc, Parser::new_function)?;
        Ok((self.tables.symbols.all[index].symbol, known))
    }

    fn new_function(&mut self, name: String) -> Symbol {
        let function = Function { loc: self.loc, ..Function::new(name, self.dialect) };
        Symbol::Function(self.module.add_function(function))
    }

    /// Declares a function at `loc`. It keeps the key that calls have given it if it `fits` them.
    pub fn declare_function(
        &mut self,
        name: &[u8],
        loc: Loc,
        fits: impl FnOnce(&Function) -> bool,
    ) -> Result<FuncId> {
        let (index, known) = self.symbol(name, loc, Parser::new_function)?;
        let Entry { symbol, awaited_at } = self.tables.symbols.all[index];
        let used_at = awaited_at.ok_or_else(|| self.defined_twice(loc))?;
        self.tables.symbols.all[index].awaited_at = None;
        match symbol {
            Symbol::Function(id) if known == Known::No || fits(&self.module.functions[id]) => {
                return Ok(id);
            }
            Symbol::Function(_) if name.starts_with(b"llvm.") => {
                return Err(self.wrong_signature(loc));
            }
            _ => self.check_space(symbol, 0, loc, Some(used_at))?,
        }
        let name = self.module.name_of(symbol).unwrap_or_default().into();
        let id = self.module.add_function(Function::new(name, self.dialect));
        self.replace_symbol(index, Symbol::Function(id));
        Ok(id)
    }

    /// Declares a variable at `loc`.
    pub fn declare_variable(&mut self, name: &[u8], loc: Loc, space: u8) -> Result<GlobalId> {
        let (index, _) = self.pointer_symbol(name, loc, space)?;
        let Entry { symbol, awaited_at } = self.tables.symbols.all[index];
        let used_at = awaited_at.ok_or_else(|| self.defined_twice(loc))?;
        self.tables.symbols.all[index].awaited_at = None;
        self.check_space(symbol, space, loc, Some(used_at))?;
        if let Symbol::Variable(id) = symbol {
            return Ok(id);
        }
        let name = self.module.name_of(symbol).unwrap_or_default().into();
        let id = self.module.add_global(Global::new(name, space));
        self.replace_symbol(index, Symbol::Variable(id));
        Ok(id)
    }

    /// A name that is new is taken for that of a variable in `space`.
    fn pointer_symbol(&mut self, name: &[u8], loc: Loc, space: u8) -> Result<(usize, Known)> {
        self.symbol(name, loc, |parser, name| {
            Symbol::Variable(parser.module.add_global(Global { loc, ..Global::new(name, space) }))
        })
    }

    /// Gives a name to `symbol`, where its earlier uses took it for something else.
    fn replace_symbol(&mut self, index: usize, symbol: Symbol) {
        let old = std::mem::replace(&mut self.tables.symbols.all[index].symbol, symbol);
        self.tables.symbols.stand_ins.push(StandIn { old, new: symbol, offset: 0 });
    }

    /// Fails unless `symbol` is in `space`, as the mention at `loc` says. That is a declaration if
    /// the symbol was `used_at` an earlier place.
    fn check_space(&self, symbol: Symbol, space: u8, loc: Loc, used_at: Option<Loc>) -> Result<()> {
        let earlier = self.module.space_of(symbol);
        if earlier == space {
            return Ok(());
        }
        let (actual, used) = if used_at.is_some() { (space, earlier) } else { (earlier, space) };
        let name = self.lex.token_at(loc);
        let message = format!("`{name}` is in address space {actual}, but is used as if in {used}");
        Err(Error::invalid(used_at.unwrap_or(loc), message))
    }

    /// `@name`, as a pointer of type `ty`.
    pub fn symbol_reference(&mut self, ty: Type) -> Result<Reg> {
        let loc = self.lex.loc();
        let name = self.lex.name_after(1)?.bytes();
        let (index, _) = self.pointer_symbol(&name, loc, ty.space())?;
        let symbol = self.tables.symbols.all[index].symbol;
        self.check_space(symbol, ty.space(), loc, None)?;
        if matches!(symbol, Symbol::Function(_)) && name.starts_with(b"llvm.") {
            return Err(Error::invalid(loc, "an intrinsic has no address"));
        }
        Ok(self.address_of(symbol, ty))
    }

    pub fn address_of(&mut self, symbol: Symbol, ty: Type) -> Reg {
        let (opcode, operand) = address_operation(symbol);
        self.hoisted(opcode, ty, &[operand])
    }

    /// Fails if anything but an intrinsic is used and never declared.
    pub fn check_symbols(&self) -> Result<()> {
        if let Some(loc) = self.tables.symbols.unpacked_call
            && let Some(Symbol::Function(id)) = self.tables.symbols.get(b"printf")
            && !self.module.functions[id].is_declaration()
        {
            return Err(self.unsupported(loc, "a `printf` that the module defines itself"));
        }
        for entry in &self.tables.symbols.all {
            let is_intrinsic = |id: FuncId| self.module.functions[id].name.starts_with("llvm.");
            if let Some(loc) = entry.awaited_at
                && !matches!(entry.symbol, Symbol::Function(id) if is_intrinsic(id))
            {
                return Err(self.not_defined(loc));
            }
        }
        Ok(())
    }
}
