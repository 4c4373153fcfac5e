//! Function definitions and declarations.

use crate::attributes::ParamAttributes;
use crate::layout::Ty;
use crate::locals::{Regs, Value};
use crate::names::Name;
use crate::parser::Parser;
use gisel::analysis::cfg::{Cfg, Loops};
use gisel::ir::{
    Block, Body, Linkage, MemFlags, MemOperand, Operand, Param, ParamFlags, Pointee, Visibility, op,
};
use gisel::limits::{MOVES_PER_OPERATION, check_weight};
use gisel::{Error, FuncId, Result, Type};

/// A guess from which a body's memory is reserved, to spare the copies of growing.
const BYTES_PER_INSTRUCTION: usize = 40;
const MOST_RESERVED: usize = 1 << 15;

/// Those of a result's attributes that say how it is passed.
pub fn kept_result_flags(result: Ty, flags: ParamFlags) -> ParamFlags {
    let is_integer = matches!(result, Ty::Value(ty) if ty.is_int() && !ty.is_vector());
    let mut extensions = [ParamFlags::SIGN_EXT, ParamFlags::ZERO_EXT].into_iter();
    let extension = extensions.find(|&flag| is_integer && flags.contains(flag));
    extension.unwrap_or_default() | flags & ParamFlags::IN_REG
}

impl Parser<'_> {
    /// A declaration, after the word `declare`.
    pub fn declaration(&mut self) -> Result<()> {
        while self.lex.peek() == b'!' {
            self.skip_attachment()?;
        }
        let (id, _) = self.header(false)?;
        let function = &self.module.functions[id];
        self.add_weight(id, function.params.len() + function.results.len())?;
        self.function_attributes(None)
    }

    /// A definition, after the word `define`.
    pub fn definition(&mut self) -> Result<()> {
        if let Some(pooled) = self.tables.bodies.pop() {
            self.body = pooled;
            self.body.dialect = self.dialect;
        }
        self.body.clear();
        let length = memchr::memchr(b'}', self.lex.rest()).unwrap_or(0);
        self.body.reserve((length / BYTES_PER_INSTRUCTION).min(MOST_RESERVED));
        self.tables.prologue.clear();
        self.tables.locals.clear();
        self.tables.late_allocas.clear();

        let (id, result) = self.header(true)?;
        self.function = id;
        self.function_attributes(Some(id))?;
        self.lex.expect(b'{')?;
        self.blocks(result)?;
        self.block = Block::NONE;
        self.resolve_locals()?;
        self.make_late_allocas_dynamic();
        self.body.insts_mut(Block::ENTRY).splice(0..0, self.tables.prologue.drain(..));
        let (insts, operands) = (self.body.inst_count(), self.body.operand_count());
        self.add_weight(id, insts.max(operands / MOVES_PER_OPERATION))?;
        self.module.functions[id].body = std::mem::replace(&mut self.body, Body::new(self.dialect));
        Ok(())
    }

    /// Aggregates make short text into long code, so this cannot wait until the module is whole.
    fn add_weight(&mut self, id: FuncId, weight: usize) -> Result<()> {
        self.tables.symbols.weight += weight;
        check_weight(self.tables.symbols.weight, self.module.functions[id].loc)
    }

    /// An alloca that can run twice makes new memory each time, which one stack slot cannot stand for.
    fn make_late_allocas_dynamic(&mut self) {
        if self.tables.late_allocas.is_empty() {
            return;
        }
        let (mut cfg, mut loops) = (Cfg::default(), Loops::default());
        cfg.compute(&self.body);
        loops.compute(&cfg);
        for index in 0..self.tables.late_allocas.len() {
            let (block, copy) = self.tables.late_allocas[index];
            let address = self.body.uses(copy)[0].reg();
            if loops.depth(block) > 0 {
                let slot = self.body.slots[self.body.uses(self.body.def(address))[0].slot()];
                let bytes = self.scalar_constant(self.body.ty(address).as_int(), slot.bytes);
                self.body.set_opcode(copy, op::G_DYN_STACKALLOC);
                self.body.set_uses(copy, &[bytes.into(), Operand::Imm(slot.align.bytes() as i64)]);
            }
        }
    }

    /// From the linkage to the end of the parameters. It gives the function and its result type.
    fn header(&mut self, defines: bool) -> Result<(FuncId, Ty)> {
        let binding = self.binding()?;
        let convention = self.convention()?;
        let result_flags = self.param_attributes()?.flags;
        let result = self.ty()?;
        let loc = self.lex.loc();
        if self.lex.peek() != b'@' {
            return Err(self.lex.expected("the name of a function"));
        }
        let name = self.lex.name_after(1)?.bytes();
        if defines && name.starts_with(b"llvm.") {
            return Err(Error::invalid(loc, "an intrinsic cannot be defined"));
        }
        if result == Ty::Metadata {
            return Err(self.wrong_type(self.loc, "the type of a result", result));
        }
        let results: Vec<Type> = self.parts(result)?.iter().map(|part| part.ty).collect();

        let mut params = Vec::new();
        self.lex.expect(b'(')?;
        let mut is_first = true;
        self.variable_arguments = None;
        while self.lex.next_item(b')', std::mem::take(&mut is_first))? {
            if !self.lex.eat_word("...") {
                self.parameter(&mut params, defines, convention.is_kernel())?;
            } else if !name.starts_with(b"llvm.") {
                self.variadic_parameter(&mut params, defines, convention)?;
            }
        }

        let id = self.declare_function(&name, loc, |called| {
            called.results == results
                && called.params.iter().map(|it| it.ty).eq(params.iter().map(|it| it.ty))
        })?;
        let function = &mut self.module.functions[id];
        function.loc = self.loc;
        (function.linkage, function.symbol.visibility) = match (binding.linkage, binding.visibility)
        {
            // A runtime finds an entry point by its symbol.
            (Linkage::Internal, _) if convention.is_entry => {
                (Linkage::External, Visibility::Default)
            }
            (linkage, Visibility::Hidden) if convention.is_entry => (linkage, Visibility::Default),
            stated => stated,
        };
        function.convention = convention;
        function.params = params;
        function.result_flags = kept_result_flags(result, result_flags);
        function.results = results;
        Ok((id, result))
    }

    fn parameter(&mut self, params: &mut Vec<Param>, defines: bool, is_kernel: bool) -> Result<()> {
        let ty = if defines { self.sized_type()? } else { self.ty()? };
        let ParamAttributes { mut flags, mut pointee } = self.param_attributes()?;
        let loc = self.lex.loc();
        let name = if self.lex.peek() == b'%' { Some(self.lex.name_after(1)?) } else { None };
        check_weight(params.len(), loc)?;
        if pointee.is_some() && !matches!(ty, Ty::Value(ty) if ty.is_pointer()) {
            return Err(self.wrong_type(loc, "a pointer with these attributes", ty));
        }

        // A kernel finds an aggregate in the memory where it was passed.
        let mut passed = ty;
        if is_kernel && let Ty::Aggregate(_) = ty {
            let size = self.layouts.size(ty);
            flags |= ParamFlags::BY_REF;
            pointee = Some(Pointee { bytes: size.bytes, align: size.align });
            passed = Ty::Value(self.argument_memory());
        }
        let mut regs = Regs::new();
        for part in self.parts(passed)? {
            if defines {
                regs.push(self.hoisted(
                    op::G_ARGUMENT,
                    part.ty,
                    &[Operand::Imm(params.len() as i64)],
                ));
            }
            let name = match (name, passed) {
                (Some(name @ (Name::Bare(_) | Name::Quoted(_))), Ty::Value(_)) if defines => {
                    String::from_utf8_lossy(&name.bytes()).into_owned()
                }
                _ => String::new(),
            };
            params.push(Param { name, ty: part.ty, flags, pointee });
        }
        if !defines {
            return Ok(());
        }
        let mut value: Value = self.join(passed, &regs)?;
        if passed != ty {
            let (space, align) = (self.argument_memory().space(), self.layouts.size(ty).align);
            let mem = MemOperand::new(MemFlags::LOAD | MemFlags::INVARIANT, Type::I8, space, align);
            value = self.load_parts(ty, value.reg(), mem)?;
            self.body.check_size(loc)?;
        }
        self.define(name, value, loc)
    }

    /// The type of pointers to an entry point's arguments.
    fn argument_memory(&self) -> Type {
        let constant = self.dialect.spaces.iter().position(|space| space.is_constant);
        let space = constant.map_or(self.dialect.entry_pointer_space, |space| space as u8);
        Type::pointer(space, self.dialect.space(space).pointer_bits)
    }
}
