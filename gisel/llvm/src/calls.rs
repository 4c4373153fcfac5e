//! Calls.

use crate::attributes::ParamAttributes;
use crate::function::kept_result_flags;
use crate::layout::Ty;
use crate::locals::{Regs, Value};
use crate::parser::Parser;
use crate::symbols::Known;
use gisel::ir::{
    Align, Body, Convention, Flags, Function, Opcode, Operand, Param, ParamFlags, Reg, Symbol, op,
};
use gisel::translate::MemoryIntrinsic;
use gisel::{Error, FuncId, Loc, Result, Type};
use smallvec::SmallVec;
use std::borrow::Cow;
use std::fmt::Write;
use std::ops::Range;

/// The attributes that say how an argument is passed.
const PASSING: ParamFlags = ParamFlags::IN_REG
    .union(ParamFlags::ZERO_EXT)
    .union(ParamFlags::SIGN_EXT)
    .union(ParamFlags::BY_VAL);

/// What a call says of its callee. Its arguments are on the operand stack, after `base`.
struct Site {
    convention: &'static Convention,
    result_flags: ParamFlags,
    base: usize,
    /// Those of the first two arguments.
    aligns: [Align; 2],
    /// The arguments that have any of [`PASSING`], as places on the operand stack.
    passed: Vec<(Range<usize>, ParamAttributes)>,
}

enum Callee<'a> {
    Named(Cow<'a, [u8]>, Loc),
    Address(Reg),
}

impl Parser<'_> {
    /// A call, after the word `call`.
    #[inline(never)]
    pub fn call(&mut self) -> Result<Value> {
        let flags = self.flags();
        let convention = self.convention()?;
        let result_flags = self.param_attributes()?.flags;
        if self.lex.peek() == b'a' {
            self.pointer_type()?;
        }
        let result = self.ty()?;
        let mut fixed = if self.lex.peek() == b'(' { self.fixed_parameters()? } else { None };
        let loc = self.lex.loc();
        let mut callee = match self.lex.peek() {
            b'@' => Callee::Named(self.lex.name_after(1)?.bytes(), loc),
            _ if self.lex.peek_word() == b"asm" => return self.inline_assembly(result),
            _ => Callee::Address(self.reg(self.code_pointer())?),
        };
        let name = if let Callee::Named(name, _) = &callee { &**name } else { b"" };
        fixed.take_if(|_| name.starts_with(b"llvm."));
        // A target binds `printf` to its runtime, and needs the arguments one by one for that.
        if name == b"printf" && fixed.take().is_some() {
            let (symbol, _) = self.callee_symbol(name, loc)?;
            self.tables.symbols.unpacked_call.get_or_insert(loc);
            callee = Callee::Address(self.address_of(symbol, self.code_pointer()));
        }
        let name = if let Callee::Named(name, _) = &callee { &**name } else { b"" };

        let base = self.tables.operands.len();
        self.tables.operands.push(Operand::Function(FuncId::default()));
        let result_flags = kept_result_flags(result, result_flags);
        let site = &mut Site {
            convention,
            result_flags,
            base,
            aligns: [Align::ONE; 2],
            passed: Vec::new(),
        };
        self.arguments(site, fixed)?;
        if let Some(longer) = self.name_with_words(name, site.aligns)? {
            callee = Callee::Named(longer.into(), loc);
        }
        let name = if let Callee::Named(name, _) = &callee { &**name } else { b"" };
        self.call_attributes()?;
        if self.lex.peek() == b'[' {
            if name != b"llvm.assume" && !self.at_convergence_bundle() {
                return Err(self.unsupported(self.lex.loc(), "an operand bundle"));
            }
            self.lex.skip_group()?;
        }

        if result == Ty::Void {
            // A `G_CALL` has no room for the alignments that these take from their arguments.
            if let Some(intrinsic) = MemoryIntrinsic::named(name) {
                let arguments = &self.tables.operands[base + 1..];
                let (opcode, uses) =
                    intrinsic.operands(&self.body, arguments, site.aligns, self.loc)?;
                self.tables.operands.truncate(base);
                self.emit(opcode, Flags::empty(), &[], &uses);
                return Ok(Value::VOID);
            }
            // It gives no code, and its calls need not agree with its declaration.
            if name == b"llvm.fake.use" {
                self.tables.operands.truncate(base);
                return Ok(Value::VOID);
            }
            if name.starts_with(b"llvm.va_") {
                self.tables.operands.remove(base);
                return self.list_intrinsic(name, base);
            }
        }

        if let Ty::Value(ty) = result {
            let opcode = self.name_callee(&callee, site, &[ty])?;
            let reg = self.body.new_reg(ty);
            self.emit_gathered(opcode, flags, &[reg.into()], base);
            return Ok(Value::new(ty, reg));
        }
        let results: SmallVec<[Type; 2]> = self.parts(result)?.iter().map(|part| part.ty).collect();
        let opcode = self.name_callee(&callee, site, &results)?;
        let regs: Regs = results.iter().map(|&ty| self.body.new_reg(ty)).collect();
        let defs: SmallVec<[Operand; 2]> = regs.iter().map(|&reg| reg.into()).collect();
        self.emit_gathered(opcode, flags, &defs, base);
        self.join(result, &regs)
    }

    fn code_pointer(&self) -> Type {
        Type::pointer(0, self.dialect.space(0).pointer_bits)
    }

    /// Pushes the arguments of what is no function on the operand stack.
    pub fn plain_arguments(&mut self) -> Result<()> {
        let (convention, base) = (&self.dialect.conventions[0], self.tables.operands.len());
        let (result_flags, aligns) = (ParamFlags::empty(), [Align::ONE; 2]);
        self.arguments(
            &mut Site { convention, result_flags, base, aligns, passed: Vec::new() },
            None,
        )
    }

    /// Pushes the arguments on the operand stack. Those past the `fixed` ones become one pointer.
    fn arguments(&mut self, site: &mut Site, fixed: Option<usize>) -> Result<()> {
        self.lex.expect(b'(')?;
        let mut position = 0;
        loop {
            if fixed == Some(position) {
                let buffer = self.pack_variable_arguments(position == 0)?;
                self.tables.operands.push(buffer.into());
                return Ok(());
            }
            if !self.lex.next_item(b')', position == 0)? {
                return Ok(());
            }
            let loc = self.lex.loc();
            match self.ty()? {
                Ty::Metadata => self.skip_metadata_argument()?,
                ty if ty.is_sized() => {
                    let attributes = self.param_attributes()?;
                    if let Some((align, pointee)) =
                        site.aligns.get_mut(position).zip(attributes.pointee)
                    {
                        *align = pointee.align;
                    }
                    let value = self.value(ty)?;
                    let start = self.tables.operands.len();
                    self.gather(value);
                    self.check_gathered()?;
                    if attributes.flags.intersects(PASSING) {
                        site.passed.push((start..self.tables.operands.len(), attributes));
                    }
                }
                ty => return Err(self.wrong_type(loc, "the type of an argument", ty)),
            }
            position += 1;
        }
    }

    /// Fills in the operands before the arguments, and gives the opcode of the call.
    #[inline]
    fn name_callee(&mut self, callee: &Callee, site: &Site, results: &[Type]) -> Result<Opcode> {
        let address = match *callee {
            Callee::Named(ref name, loc) => match self.direct_callee(name, loc, site, results)? {
                Ok(id) => {
                    self.tables.operands[site.base] = id.into();
                    return Ok(op::G_CALL);
                }
                Err(symbol) => self.address_of(symbol, self.code_pointer()),
            },
            Callee::Address(address) => address,
        };
        self.name_address(address, site, results)
    }

    #[cold]
    fn name_address(&mut self, address: Reg, site: &Site, results: &[Type]) -> Result<Opcode> {
        let mut signature = Function::new(String::new(), self.dialect);
        describe(&mut signature, site, results, &self.body, &self.tables.operands);
        self.tables.operands[site.base] = self.signature(signature)?.into();
        self.tables.operands.insert(site.base, address.into());
        Ok(op::G_CALL_INDIRECT)
    }

    /// The declaration that stands for all indirect calls with the signature of `function`.
    pub fn signature(&mut self, mut function: Function) -> Result<FuncId> {
        let mut name = format!("{}.{}", function.convention.name, function.result_flags.bits());
        function.results.iter().for_each(|ty| _ = write!(name, ".{ty}"));
        for Param { ty, flags, pointee, .. } in &function.params {
            _ = write!(name, ",{ty}.{}", flags.bits());
            pointee.iter().for_each(|it| _ = write!(name, ".{}.{}", it.bytes, it.align.bytes()));
        }
        if let Some(&id) = self.tables.symbols.signatures.get(&name) {
            return Ok(id);
        }
        function.name =
            format!("{}{}", Function::SIGNATURE_PREFIX, self.tables.symbols.signatures.len());
        function.loc = self.loc;
        let id = self.module.add_function(function);
        self.tables.symbols.signatures.insert(name, id);
        Ok(id)
    }

    /// The function that a call names, or else the symbol if that is no function of the call's type.
    /// A function's first call gives it a signature, if nothing else has.
    fn direct_callee(
        &mut self,
        name: &[u8],
        loc: Loc,
        site: &Site,
        results: &[Type],
    ) -> Result<Result<FuncId, Symbol>> {
        let (symbol, known) = self.callee_symbol(name, loc)?;
        let Symbol::Function(id) = symbol else { return Ok(Err(symbol)) };
        let function = &mut self.module.functions[id];
        if known == Known::No {
            describe(function, site, results, &self.body, &self.tables.operands);
            return Ok(Ok(id));
        }
        if function.convention.is_entry && !site.convention.is_entry {
            return Err(self.unsupported(loc, "a call of an entry point"));
        }
        let arguments =
            self.tables.operands[site.base + 1..].iter().map(|it| self.body.ty(it.reg()));
        if function.results == results
            && function.params.iter().map(|it| it.ty).eq(arguments.clone())
        {
            return Ok(Ok(id));
        }
        if !name.starts_with(b"llvm.") {
            return Ok(Err(symbol));
        }
        if known == Known::FromDeclaration || name.ends_with(b".") {
            return Err(self.wrong_signature(loc));
        }
        // An undeclared intrinsic may go without type suffixes, so each signature gets a name. It
        // has one suffix however many values there are, since only so many suffixes are looked past.
        let mut name = format!("{}.i0", function.name);
        for ty in results.iter().copied().chain(arguments) {
            let _ = write!(name, "_{}", ty.code());
        }
        name.push('.');
        self.direct_callee(name.as_bytes(), loc, site, results)
    }

    #[cold]
    pub fn wrong_signature(&self, loc: Loc) -> Error {
        let name = self.lex.token_at(loc);
        Error::invalid(loc, format!("the types of `{name}` here differ from those it had earlier"))
    }
}

/// Gives `function` the signature of a call.
fn describe(
    function: &mut Function,
    site: &Site,
    results: &[Type],
    body: &Body,
    stack: &[Operand],
) {
    let first = site.base + 1;
    function.params = stack[first..].iter().map(|it| Param::new(body.ty(it.reg()))).collect();
    for (places, ParamAttributes { flags, pointee }) in &site.passed {
        for param in &mut function.params[places.start - first..places.end - first] {
            param.flags = *flags & PASSING;
            param.pointee = pointee.filter(|_| flags.contains(ParamFlags::BY_VAL));
        }
    }
    // An intrinsic is called in any convention.
    if !function.name.starts_with("llvm.") {
        (function.convention, function.result_flags) = (site.convention, site.result_flags);
    }
    function.results = results.to_vec();
}
