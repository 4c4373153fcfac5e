//! The parser's state, and the top level of a module.

use crate::attributes::AttributeUses;
use crate::constants::ConstantCache;
use crate::control::PhiInputs;
use crate::cursor::Cursor;
use crate::expressions::Expressions;
use crate::layout::Layouts;
use crate::lines::DebugUses;
use crate::lists::SymbolLists;
use crate::locals::Locals;
use crate::metadata::MetadataUses;
use crate::symbols::Symbols;
use crate::types::NamedTypes;
use gisel::ir::{Block, Body, Dialect, Flags, Inst, Opcode, Operand, Reg};
use gisel::link::Refusal;
use gisel::{Error, FuncId, Loc, Module, Result, Type};

/// What is kept from one module to the next for its memory.
#[derive(Default)]
pub struct Tables {
    pub bodies: Vec<Body>,
    pub named_types: NamedTypes,
    pub symbols: Symbols,
    pub locals: Locals,
    pub constants: ConstantCache,
    pub phi: PhiInputs,
    pub attributes: AttributeUses,
    pub metadata: MetadataUses,
    pub expressions: Expressions,
    /// The last data layout that was accepted, with the triple of the dialect that it was read for.
    pub accepted_layout: (&'static str, Vec<u8>),
    /// The arguments and constants of the current function, which go first in its entry block.
    pub prologue: Vec<Inst>,
    /// The current block's instructions, so that its list is allocated once.
    pub block_insts: Vec<Inst>,
    /// The allocas of the current function that are outside its entry block.
    pub late_allocas: Vec<(Block, Inst)>,
    /// A stack of operand lists that are being gathered.
    pub operands: Vec<Operand>,
}

pub struct Parser<'a> {
    pub lex: Cursor<'a>,
    pub dialect: &'static Dialect,
    pub module: Module,
    pub layouts: Layouts,
    pub tables: &'a mut Tables,
    /// The current function's code. Between functions, it holds a global's constant expressions.
    pub body: Body,
    pub function: FuncId,
    /// The pointer to the current function's variable arguments, if it has them.
    pub variable_arguments: Option<Reg>,
    /// Where instructions go; [`Block::NONE`] stands for the prologue.
    pub block: Block,
    /// The start of the current statement.
    pub loc: Loc,
    /// How many constants enclose the cursor.
    pub depth: usize,
    pub lists: SymbolLists,
    /// `None` unless source lines are wanted.
    pub debug_uses: Option<DebugUses>,
    /// `None` if the first refusal ends the reading.
    pub refusals: Option<&'a mut Vec<Refusal>>,
    /// Whether the module lists even the aliases that it could do without.
    pub keeps_aliases: bool,
}

impl<'a> Parser<'a> {
    pub fn new(text: &'a [u8], dialect: &'static Dialect, tables: &'a mut Tables) -> Parser<'a> {
        tables.named_types.clear();
        tables.symbols.clear();
        tables.attributes.clear();
        tables.metadata.clear();
        tables.expressions.clear();
        tables.operands.clear();
        tables.prologue.clear();
        tables.block_insts.clear();
        Parser {
            lex: Cursor::new(text),
            dialect,
            module: Module::new(dialect),
            layouts: Layouts::new(dialect),
            tables,
            body: Body::new(dialect),
            function: FuncId::default(),
            variable_arguments: None,
            block: Block::NONE,
            loc: Loc::UNKNOWN,
            depth: 0,
            lists: SymbolLists::default(),
            debug_uses: None,
            refusals: None,
            keeps_aliases: false,
        }
    }

    pub fn module(mut self) -> Result<Module> {
        while !self.lex.at_end() {
            let start = self.lex.pos();
            self.loc = Loc::at(start);
            let outcome = match self.lex.peek() {
                b'!' => self.metadata_definition(),
                b'@' => self.global(),
                b'%' => self.type_definition(),
                b'$' => self.comdat(),
                b'^' => self.summary(),
                _ => self.directive(),
            };
            outcome.or_else(|error| self.recover(start, error))?;
        }
        self.excuse_refused();
        self.check_symbols()?;
        self.apply_lists()?;
        self.apply_attributes()?;
        self.apply_metadata()?;
        if self.debug_uses.is_some() {
            self.apply_lines();
        }
        self.replace_stand_ins()?;
        Ok(self.module)
    }

    fn directive(&mut self) -> Result<()> {
        let start = self.lex;
        match self.lex.word() {
            b"define" => self.definition(),
            b"declare" => self.declaration(),
            b"attributes" => self.attribute_group(),
            b"target" if self.lex.eat_word("triple") => self.triple(),
            b"target" if self.lex.eat_word("datalayout") => self.data_layout(),
            b"source_filename" => self.assigned_string().map(drop),
            b"uselistorder" | b"uselistorder_bb" => self.use_list_order(),
            b"module" => self.module_assembly(),
            _ => Err(start.expected("LLVM IR: a function, a global, a type or metadata")),
        }
    }

    pub fn assigned_string(&mut self) -> Result<(Loc, &'a [u8])> {
        self.lex.expect(b'=')?;
        Ok((self.lex.loc(), self.lex.string()?))
    }

    /// `$name = comdat kind`, which only a linker needs.
    fn comdat(&mut self) -> Result<()> {
        self.lex.name_after(1)?;
        self.lex.expect(b'=')?;
        self.lex.expect_word("comdat")?;
        self.lex.skip_token()
    }

    /// `^N = kind: ...`, likewise.
    fn summary(&mut self) -> Result<()> {
        self.lex.number_after(1)?;
        self.lex.expect(b'=')?;
        self.lex.word();
        self.lex.expect(b':')?;
        if self.lex.peek() == b'(' { self.lex.skip_group() } else { self.lex.skip_token() }
    }

    /// The rest of a `uselistorder` directive, which changes no meaning.
    pub fn use_list_order(&mut self) -> Result<()> {
        loop {
            match self.lex.peek() {
                b'(' | b'[' | b'{' => self.lex.skip_group()?,
                b',' if self.lex.eat(b',') && self.lex.peek() == b'{' => {
                    return self.lex.skip_group();
                }
                _ => self.lex.skip_token()?,
            }
        }
    }

    #[inline]
    pub fn emit(&mut self, opcode: Opcode, flags: Flags, defs: &[Operand], uses: &[Operand]) {
        let inst = self.body.new_inst(opcode, flags, defs, uses, self.loc);
        self.place(inst);
    }

    #[inline]
    pub fn place(&mut self, inst: Inst) {
        if self.block == Block::NONE {
            self.tables.prologue.push(inst);
        } else {
            self.tables.block_insts.push(inst);
        }
    }

    #[inline(never)]
    pub fn emit_value<const N: usize>(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        ty: Type,
        uses: &[Operand; N],
    ) -> Reg {
        let reg = self.body.new_reg(ty);
        let inst = self.body.new_inst(opcode, flags, &[reg.into()], uses, self.loc);
        self.place(inst);
        reg
    }

    /// Emits an instruction whose operands are those on the stack from `base` on, and pops them.
    pub fn emit_gathered(&mut self, opcode: Opcode, flags: Flags, defs: &[Operand], base: usize) {
        let inst = self.body.new_inst(opcode, flags, defs, &self.tables.operands[base..], self.loc);
        self.tables.operands.truncate(base);
        self.place(inst);
    }

    /// Runs `build` with its instructions going to the prologue.
    #[inline]
    pub fn in_prologue<T>(&mut self, build: impl FnOnce(&mut Self) -> T) -> T {
        let block = std::mem::replace(&mut self.block, Block::NONE);
        let result = build(self);
        self.block = block;
        result
    }

    #[cold]
    pub fn unsupported(&self, loc: Loc, what: &str) -> Error {
        Error::unsupported(loc, format!("{what} is not supported"))
    }

    #[cold]
    pub fn defined_twice(&self, loc: Loc) -> Error {
        Error::invalid(loc, format!("`{}` is defined twice", self.lex.token_at(loc)))
    }

    #[cold]
    pub fn not_defined(&self, loc: Loc) -> Error {
        Error::invalid(loc, format!("`{}` is not defined", self.lex.token_at(loc)))
    }
}
