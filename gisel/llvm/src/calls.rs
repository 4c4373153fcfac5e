//! Calls.

use crate::layout::Ty;
use crate::locals::{Regs, Value};
use crate::parser::Parser;
use crate::symbols::Known;
use gisel::ir::{Align, Flags, Operand, Param, op};
use gisel::translate::MemoryIntrinsic;
use gisel::{Error, FuncId, Loc, Result, Type};
use smallvec::SmallVec;
use std::fmt::Write;

impl Parser<'_> {
    /// A call, after the word `call`.
    #[inline(never)]
    pub fn call(&mut self) -> Result<Value> {
        let flags = self.flags();
        self.convention()?;
        self.param_attributes()?;
        if self.lex.peek() == b'a' {
            self.pointer_type()?;
        }
        let result = self.ty()?;
        let loc = self.lex.loc();
        if self.lex.peek() != b'@' {
            return Err(match (self.lex.peek(), self.lex.peek_word()) {
                (_, b"asm") => return self.inline_assembly(result),
                (b'%', _) | (_, [b'a'..=b'z', ..]) => self.unsupported(loc, "an indirect call"),
                _ => self.lex.expected("the name of a function"),
            });
        }
        let name = self.lex.name_after(1)?.bytes();

        let base = self.tables.operands.len();
        self.tables.operands.push(Operand::Function(FuncId::default()));
        let aligns = self.arguments()?;
        let name = self.name_with_words(&name, aligns)?.map_or(name, Into::into);
        self.call_attributes()?;
        if self.lex.peek() == b'[' {
            if &*name != b"llvm.assume" && !self.at_convergence_bundle() {
                return Err(self.unsupported(self.lex.loc(), "an operand bundle"));
            }
            self.lex.skip_group()?;
        }

        // A `G_CALL` has no room for the alignments that these take from their arguments.
        if result == Ty::Void
            && let Some(intrinsic) = MemoryIntrinsic::named(&name)
        {
            let arguments = &self.tables.operands[base + 1..];
            let (opcode, uses) = intrinsic.operands(&self.body, arguments, aligns, self.loc)?;
            self.tables.operands.truncate(base);
            self.emit(opcode, Flags::empty(), &[], &uses);
            return Ok(Value::VOID);
        }

        if let Ty::Value(ty) = result {
            self.tables.operands[base] = self.callee(&name, loc, &[ty], base + 1)?.into();
            let reg = self.body.new_reg(ty);
            self.emit_gathered(op::G_CALL, flags, &[reg.into()], base);
            return Ok(Value::new(ty, reg));
        }
        let results: SmallVec<[Type; 2]> = self.parts(result)?.iter().map(|part| part.ty).collect();
        self.tables.operands[base] = self.callee(&name, loc, &results, base + 1)?.into();
        let regs: Regs = results.iter().map(|&ty| self.body.new_reg(ty)).collect();
        let defs: SmallVec<[Operand; 2]> = regs.iter().map(|&reg| reg.into()).collect();
        self.emit_gathered(op::G_CALL, flags, &defs, base);
        self.join(result, &regs)
    }

    /// Pushes the arguments on the operand stack, and gives the alignments of the first two.
    pub fn arguments(&mut self) -> Result<[Align; 2]> {
        self.lex.expect(b'(')?;
        let mut aligns = [Align::ONE; 2];
        let mut position = 0;
        while self.lex.next_item(b')', position == 0)? {
            let loc = self.lex.loc();
            match self.ty()? {
                Ty::Metadata => self.skip_metadata_argument()?,
                ty if ty.is_sized() => {
                    let pointee = self.param_attributes()?.pointee;
                    if let Some((align, pointee)) = aligns.get_mut(position).zip(pointee) {
                        *align = pointee.align;
                    }
                    let value = self.value(ty)?;
                    self.gather(value);
                    self.check_gathered()?;
                }
                ty => return Err(self.wrong_type(loc, "the type of an argument", ty)),
            }
            position += 1;
        }
        Ok(aligns)
    }

    /// The function that a call names. Its first call gives it a signature, if nothing else has.
    fn callee(&mut self, name: &[u8], loc: Loc, results: &[Type], base: usize) -> Result<FuncId> {
        let (id, known) = self.function_symbol(name, loc, false)?;
        let arguments = self.tables.operands[base..].iter().map(|it| self.body.ty(it.reg()));
        let function = &mut self.module.functions[id];
        if known == Known::No {
            function.params = arguments.map(Param::new).collect();
            function.results = results.to_vec();
            return Ok(id);
        }
        if function.results == results
            && function.params.iter().map(|it| it.ty).eq(arguments.clone())
        {
            return Ok(id);
        }
        if known == Known::FromDeclaration || !name.starts_with(b"llvm.") || name.ends_with(b".") {
            return Err(self.wrong_signature(loc));
        }
        // An undeclared intrinsic may go without type suffixes, so each signature gets a name.
        let mut name = format!("{}.", function.name);
        for ty in results.iter().copied().chain(arguments) {
            let _ = write!(name, "i{}.", ty.code());
        }
        self.callee(name.as_bytes(), loc, results, base)
    }

    #[cold]
    pub fn wrong_signature(&self, loc: Loc) -> Error {
        let name = self.lex.token_at(loc);
        Error::invalid(loc, format!("the types of `{name}` here differ from those it had earlier"))
    }
}
