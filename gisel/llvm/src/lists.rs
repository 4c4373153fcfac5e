//! The special variables that list symbols: `llvm.used`, `llvm.global_ctors` and their kin.

use crate::parser::Parser;
use crate::symbols::Known;
use gisel::ir::{Body, Flags, Operand, StructorKernel, Symbol, op};
use gisel::{Error, FuncId, Loc, Result, Type};

#[derive(Clone, Copy)]
pub enum List {
    Used,
    Constructors,
    Destructors,
    /// It is only for tools that read IR.
    Annotations,
}

impl List {
    pub fn named(name: &[u8]) -> Option<List> {
        match name {
            b"llvm.used" | b"llvm.compiler.used" => Some(List::Used),
            b"llvm.global_ctors" => Some(List::Constructors),
            b"llvm.global_dtors" => Some(List::Destructors),
            b"llvm.global.annotations" => Some(List::Annotations),
            _ => None,
        }
    }
}

/// Each list with where its value starts. They name later symbols, so they are read at the end.
pub type SymbolLists = Vec<(List, usize)>;

impl Parser<'_> {
    /// Notes where a list's value is, and skips it.
    pub fn skip_list(&mut self, list: List) -> Result<()> {
        if self.fill_keyword().is_some() {
            return Ok(());
        }
        self.lists.push((list, self.lex.pos()));
        self.lex.skip_group()
    }

    pub fn apply_lists(&mut self) -> Result<()> {
        for (list, start) in std::mem::take(&mut self.lists) {
            self.lex = self.lex.at(start);
            self.loc = self.lex.loc();
            match list {
                List::Used => self.mark_used()?,
                List::Constructors => self.run_structors(false)?,
                List::Destructors => self.run_structors(true)?,
                List::Annotations => {}
            }
        }
        Ok(())
    }

    /// The symbol that `@name` declares.
    fn listed_symbol(&mut self) -> Result<Symbol> {
        let loc = self.lex.loc();
        let name = self.lex.name_after(1)?.bytes();
        self.tables.symbols.get(&name).ok_or_else(|| self.not_defined(loc))
    }

    fn mark_used(&mut self) -> Result<()> {
        let mut after = self.lex;
        after.skip_group()?;
        while self.lex.pos() < after.pos() {
            if self.lex.peek() != b'@' {
                self.lex.skip_token()?;
                continue;
            }
            match self.listed_symbol()? {
                Symbol::Function(id) => self.module.functions[id].symbol.is_used = true,
                Symbol::Variable(id) => self.module.globals[id].symbol.is_used = true,
            }
        }
        Ok(())
    }

    /// Adds the kernel that calls the constructors or the destructors.
    fn run_structors(&mut self, destroys: bool) -> Result<()> {
        let Some(kernels) = &self.dialect.annotations.structor_kernels else {
            return Err(self.unsupported(self.loc, "a global constructor or destructor"));
        };
        let mut structors = Vec::new();
        self.lex.expect(b'[')?;
        while self.lex.next_item(b']', structors.is_empty())? {
            structors.push(self.structor()?);
        }
        structors.sort_by_key(|&(priority, ..)| priority);
        if destroys {
            structors.reverse();
        }
        let mut body = Body::new(self.dialect);
        let entry = body.new_block();
        for (_, id, loc) in structors {
            let call =
                body.new_inst(op::G_CALL, Flags::empty(), &[], &[Operand::Function(id)], loc);
            body.insts_mut(entry).push(call);
        }
        let end = body.new_inst(op::G_RETURN, Flags::empty(), &[], &[], self.loc);
        body.insts_mut(entry).push(end);
        self.add_kernel(&kernels[usize::from(destroys)], body)
    }

    /// `{ i32, ptr, ptr } { i32 PRIORITY, ptr @function, ptr DATA }`
    fn structor(&mut self) -> Result<(u64, FuncId, Loc)> {
        self.sized_type()?;
        let mut after = self.lex;
        after.skip_group()?;
        self.lex.expect(b'{')?;
        self.expect_type(crate::layout::Ty::Value(Type::I32))?;
        let priority = self.lex.integer(32)?;
        self.lex.expect(b',')?;
        self.value_type()?;
        let loc = self.lex.loc();
        let symbol = if self.lex.peek() == b'@' { Some(self.listed_symbol()?) } else { None };
        let Some(Symbol::Function(id)) = symbol else {
            return Err(Error::invalid(loc, "expected the name of a function"));
        };
        self.lex = after;
        Ok((priority, id, loc))
    }

    fn add_kernel(&mut self, kernel: &StructorKernel, body: Body) -> Result<()> {
        // A module that LLVM has lowered keeps the list beside the kernel that it made.
        let (Symbol::Function(id), Known::No) =
            self.callee_symbol(kernel.name.as_bytes(), self.loc)?
        else {
            return Ok(());
        };
        let function = &mut self.module.functions[id];
        let convention = self.dialect.conventions.iter().find(|it| it.is_kernel());
        function.convention = convention.unwrap_or(function.convention);
        function.attributes.extend(kernel.attributes.iter().map(|&(k, v)| (k.into(), v.into())));
        function.body = body;
        Ok(())
    }
}
