//! Instructions that compute values, and the constant expressions that mirror them.

use crate::constants::Fill;
use crate::layout::{Member, Ty};
use crate::locals::Value;
use crate::parser::Parser;
use gisel::ir::{Flags, Opcode, Operand, Reg, op};
use gisel::{Error, FloatPredicate, IntPredicate, Loc, Result, Type};

/// The operations that may also be constant expressions, by syntax.
#[derive(Clone, Copy)]
enum Operation {
    Binary(Opcode),
    Cast(Opcode),
    Negate,
    Compare(Opcode),
    Select,
    Address,
    ExtractElement,
    InsertElement,
    Shuffle,
}

#[inline]
fn operation(word: &[u8]) -> Option<Operation> {
    use Operation::*;
    Some(match word {
        b"add" => Binary(op::G_ADD),
        b"sub" => Binary(op::G_SUB),
        b"mul" => Binary(op::G_MUL),
        b"udiv" => Binary(op::G_UDIV),
        b"sdiv" => Binary(op::G_SDIV),
        b"urem" => Binary(op::G_UREM),
        b"srem" => Binary(op::G_SREM),
        b"and" => Binary(op::G_AND),
        b"or" => Binary(op::G_OR),
        b"xor" => Binary(op::G_XOR),
        b"shl" => Binary(op::G_SHL),
        b"lshr" => Binary(op::G_LSHR),
        b"ashr" => Binary(op::G_ASHR),
        b"fadd" => Binary(op::G_FADD),
        b"fsub" => Binary(op::G_FSUB),
        b"fmul" => Binary(op::G_FMUL),
        b"fdiv" => Binary(op::G_FDIV),
        b"frem" => Binary(op::G_FREM),
        b"trunc" => Cast(op::G_TRUNC),
        b"zext" => Cast(op::G_ZEXT),
        b"sext" => Cast(op::G_SEXT),
        b"fptrunc" => Cast(op::G_FPTRUNC),
        b"fpext" => Cast(op::G_FPEXT),
        b"fptoui" => Cast(op::G_FPTOUI),
        b"fptosi" => Cast(op::G_FPTOSI),
        b"uitofp" => Cast(op::G_UITOFP),
        b"sitofp" => Cast(op::G_SITOFP),
        b"ptrtoint" | b"ptrtoaddr" => Cast(op::G_PTRTOINT),
        b"inttoptr" => Cast(op::G_INTTOPTR),
        b"bitcast" => Cast(op::G_BITCAST),
        b"addrspacecast" => Cast(op::G_ADDRSPACE_CAST),
        b"fneg" => Negate,
        b"icmp" => Compare(op::G_ICMP),
        b"fcmp" => Compare(op::G_FCMP),
        b"select" => Select,
        b"getelementptr" => Address,
        b"extractelement" => ExtractElement,
        b"insertelement" => InsertElement,
        b"shufflevector" => Shuffle,
        _ => return None,
    })
}

const FAST: Flags = Flags::NNAN
    .union(Flags::NINF)
    .union(Flags::NSZ)
    .union(Flags::ARCP)
    .union(Flags::CONTRACT)
    .union(Flags::AFN)
    .union(Flags::REASSOC);

/// Whether `word` can start a constant expression.
pub fn starts_expression(word: &[u8]) -> bool {
    operation(word).is_some()
}

impl Parser<'_> {
    /// The flags after an opcode.
    #[inline(always)]
    pub fn flags(&mut self) -> Flags {
        // Most instructions have none, and go on with a type such as `i32`, `<2 x i8>` or `float`.
        match self.lex.window() {
            Some([b'i', b'0'..=b'9'] | [b'<' | b'p' | b'v', _] | [b'f', b'l']) => Flags::empty(),
            _ => self.flag_words(),
        }
    }

    #[inline(never)]
    fn flag_words(&mut self) -> Flags {
        let (lex, mut flags) = (&mut self.lex, Flags::empty());
        loop {
            flags |= match lex.peek() {
                b'n' if lex.eat_word("nuw") => Flags::NUW,
                b'n' if lex.eat_word("nsw") => Flags::NSW,
                b'n' if lex.eat_word("nneg") => Flags::NNEG,
                b'n' if lex.eat_word("nsz") => Flags::NSZ,
                b'n' if lex.eat_word("nnan") => Flags::NNAN,
                b'n' if lex.eat_word("ninf") => Flags::NINF,
                b'n' if lex.eat_word("nusw") => Flags::empty(),
                b'i' if lex.eat_word("inbounds") => Flags::INBOUNDS,
                b'e' if lex.eat_word("exact") => Flags::EXACT,
                b'd' if lex.eat_word("disjoint") => Flags::DISJOINT,
                b'a' if lex.eat_word("arcp") => Flags::ARCP,
                b'a' if lex.eat_word("afn") => Flags::AFN,
                b'c' if lex.eat_word("contract") => Flags::CONTRACT,
                b'r' if lex.eat_word("reassoc") => Flags::REASSOC,
                b'f' if lex.eat_word("fast") => FAST,
                b's' if lex.eat_word("samesign") => Flags::empty(),
                _ => return flags,
            };
        }
    }

    /// The instruction whose opcode, `word`, has been taken from `start`.
    #[inline]
    pub fn instruction(&mut self, word: &[u8], start: usize) -> Result<Value> {
        if let Some(operation) = operation(word) {
            return self.operation(operation, false);
        }
        match word {
            b"load" => self.load(),
            b"store" => self.store(),
            b"call" => self.call(),
            b"tail" | b"musttail" | b"notail" => {
                self.lex.expect_word("call")?;
                self.call()
            }
            b"phi" => self.phi(),
            b"alloca" => self.alloca(),
            b"atomicrmw" => self.atomic_rmw(),
            b"cmpxchg" => self.compare_exchange(),
            b"fence" => self.fence(),
            b"freeze" => self.freeze(),
            b"extractvalue" => self.extract_value(),
            b"insertvalue" => self.insert_value(),
            b"invoke" | b"landingpad" | b"resume" | b"catchswitch" | b"catchpad" | b"catchret"
            | b"cleanuppad" | b"cleanupret" => {
                let name = self.lex.at(start).token();
                Err(self.unsupported(self.loc, &format!("exception handling (`{name}`)")))
            }
            b"indirectbr" => Err(self.unsupported(self.loc, "an indirect branch (`indirectbr`)")),
            b"callbr" => Err(self.unsupported(self.loc, "inline assembly that jumps (`callbr`)")),
            b"va_arg" => self.va_arg(),
            _ => Err(self.lex.at(start).expected("an instruction")),
        }
    }

    /// A constant expression, if one starts here, by recursion.
    pub fn parse_expression(&mut self) -> Result<Option<Value>> {
        let word = self.lex.peek_word();
        let Some(operation) = operation(word) else { return Ok(None) };
        self.lex.advance(word.len());
        let value = self.operation(operation, true)?;
        self.lex.expect(b')')?;
        Ok(Some(value))
    }

    /// A constant expression differs in its parentheses, and in giving every operand's type.
    #[inline]
    fn operation(&mut self, operation: Operation, is_constant: bool) -> Result<Value> {
        let flags = self.flags();
        if is_constant && !matches!(operation, Operation::Compare(_)) {
            if self.lex.eat_word("inrange") {
                self.lex.skip_group()?;
            }
            self.lex.expect(b'(')?;
        }
        match operation {
            Operation::Binary(opcode) => {
                let (ty, first, second) = self.operand_pair(is_constant)?;
                Ok(self.compute(opcode, flags, ty, &[first, second]))
            }
            Operation::Compare(opcode) => {
                let predicate = self.lex.keyword("a condition", |word| predicate(opcode, word))?;
                if is_constant {
                    self.lex.expect(b'(')?;
                }
                let (ty, first, second) = self.operand_pair(is_constant)?;
                let result = ty.with_element(Type::I1);
                Ok(self.compute(opcode, flags, result, &[predicate, first, second]))
            }
            Operation::Cast(opcode) => {
                let start = self.lex.pos();
                let (from, reg) = self.typed_reg()?;
                self.lex.expect_word("to")?;
                let to = self.value_type()?;
                if opcode == op::G_BITCAST && from == to {
                    return Ok(Value::new(to, reg));
                }
                if matches!(opcode, op::G_BITCAST | op::G_ADDRSPACE_CAST)
                    && (from.is_pointer() || to.is_pointer())
                    && let Some(cast) = self.irregular_cast(opcode, reg, to, start)
                {
                    return Ok(Value::new(to, cast));
                }
                Ok(self.compute(opcode, flags, to, &[reg.into()]))
            }
            Operation::Negate => {
                let (ty, reg) = self.typed_reg()?;
                Ok(self.compute(op::G_FNEG, flags, ty, &[reg.into()]))
            }
            Operation::Select => self.select(flags),
            Operation::Address => self.element_address(flags),
            Operation::ExtractElement => {
                let (ty, vector) = self.vector_operand()?;
                let uses = [vector, self.typed_reg()?.1.into()];
                Ok(self.compute(op::G_EXTRACT_VECTOR_ELT, flags, ty.element(), &uses))
            }
            Operation::InsertElement => {
                let (ty, vector) = self.vector_operand()?;
                let element = self.value_with_type(Ty::Value(ty.element()))?.reg();
                self.lex.expect(b',')?;
                let uses = [vector, element.into(), self.typed_reg()?.1.into()];
                Ok(self.compute(op::G_INSERT_VECTOR_ELT, flags, ty, &uses))
            }
            Operation::Shuffle => self.shuffle(),
        }
    }

    /// A cast of pointers that is valid for the types that it spells from `start` on, but not for ours.
    #[inline(never)]
    fn irregular_cast(
        &mut self,
        opcode: Opcode,
        mut value: Reg,
        to: Type,
        start: usize,
    ) -> Option<Reg> {
        let (from, text) = (self.body.ty(value), self.lex.since(start));
        if opcode == op::G_ADDRSPACE_CAST {
            let is_flat = from == to && Some(to.space()) == self.dialect.flat_space;
            return (is_flat && memchr::memmem::find(text, b"addrspace").is_some())
                .then_some(value);
        }
        let mut words = text.split(|byte| byte.is_ascii_whitespace() || b"(<>)".contains(byte));
        let has_bytes = words.any(|word| matches!(word, [b'b', b'1'..=b'9', ..]));
        if from.bits() != to.bits() || from.element() != to.element() && !has_bytes {
            return None;
        }
        let steps =
            [(op::G_PTRTOINT, from.as_int()), (op::G_BITCAST, to.as_int()), (op::G_INTTOPTR, to)];
        for (opcode, ty) in steps {
            if self.body.ty(value) != ty {
                value = self.emit_value(opcode, Flags::empty(), ty, &[value.into()]);
            }
        }
        Some(value)
    }

    #[inline]
    fn compute<const N: usize>(
        &mut self,
        opcode: Opcode,
        flags: Flags,
        ty: Type,
        uses: &[Operand; N],
    ) -> Value {
        Value::new(ty, self.emit_value(opcode, flags, ty, uses))
    }

    #[inline(always)]
    fn operand_pair(&mut self, repeats_type: bool) -> Result<(Type, Operand, Operand)> {
        let (ty, first) = self.typed_reg()?;
        self.lex.expect(b',')?;
        if repeats_type {
            self.expect_type(Ty::Value(ty))?;
        }
        Ok((ty, first.into(), self.reg(ty)?.into()))
    }

    /// A vector and the comma after it.
    #[inline]
    fn vector_operand(&mut self) -> Result<(Type, Operand)> {
        let loc = self.lex.loc();
        let (ty, vector) = self.typed_reg()?;
        if !ty.is_vector() {
            return Err(self.wrong_type(loc, "a vector", Ty::Value(ty)));
        }
        self.lex.expect(b',')?;
        Ok((ty, vector.into()))
    }

    fn select(&mut self, flags: Flags) -> Result<Value> {
        let condition = self.typed_reg()?.1.into();
        self.lex.expect(b',')?;
        let chosen = self.typed_value()?;
        self.lex.expect(b',')?;
        let other = self.value_with_type(chosen.ty)?;
        self.build_value(chosen.ty, |parser, position, ty| {
            let [chosen, other] = [chosen, other].map(|value| parser.part(value, position).into());
            parser.emit_value(op::G_SELECT, flags, ty, &[condition, chosen, other])
        })
    }

    #[inline(never)]
    fn shuffle(&mut self) -> Result<Value> {
        let (ty, first) = self.vector_operand()?;
        let second = self.value_with_type(Ty::Value(ty))?.reg();
        self.lex.expect(b',')?;
        let loc = self.lex.loc();
        let mask = self.value_type()?;
        if !mask.is_vector() || mask.element() != Type::I32 {
            return Err(self.wrong_type(loc, "a vector of `i32`", Ty::Value(mask)));
        }
        let base = self.tables.operands.len();
        self.tables.operands.extend([first, second.into()]);
        let end = base + 2 + mask.lanes() as usize;
        if let Some(fill) = self.fill_keyword() {
            self.tables.operands.resize(end, Operand::Imm(if fill == Fill::Zero { 0 } else { -1 }));
        } else if self.lex.eat_word("splat") {
            self.lex.expect(b'(')?;
            let lane = self.mask_element(ty)?;
            self.lex.expect(b')')?;
            self.tables.operands.resize(end, lane);
        } else {
            self.lex.expect(b'<')?;
            self.common_mask_elements(ty, mask.lanes() - 1);
            loop {
                let lane = self.mask_element(ty)?;
                self.tables.operands.push(lane);
                if self.tables.operands.len() == end {
                    break self.lex.expect(b'>')?;
                }
                self.lex.expect(b',')?;
            }
        }
        let ty = ty.times(mask.lanes());
        let reg = self.body.new_reg(ty);
        self.emit_gathered(op::G_SHUFFLE_VECTOR, Flags::empty(), &[reg.into()], base);
        Ok(Value::new(ty, reg))
    }

    /// Takes up to `most` elements with their commas, for as long as they are spelt as LLVM does.
    /// Masks are much of some modules' text.
    fn common_mask_elements(&mut self, source: Type, most: u32) {
        let (text, limit) = (self.lex.rest(), 2 * i64::from(source.lanes()));
        let mut rest = text;
        let digit = |digit: &u8| i64::from(digit - b'0');
        for _ in 0..most {
            let (lane, after) = match rest.strip_prefix(b"i32 ") {
                Some([ones @ b'0'..=b'9', b',', b' ', after @ ..]) => (digit(ones), after),
                Some([tens @ b'0'..=b'9', ones @ b'0'..=b'9', b',', b' ', after @ ..]) => {
                    (10 * digit(tens) + digit(ones), after)
                }
                Some([b'p', b'o', b'i', b's', b'o', b'n', b',', b' ', after @ ..]) => (-1, after),
                _ => break,
            };
            if lane >= limit {
                break;
            }
            self.tables.operands.push(Operand::Imm(lane));
            rest = after;
        }
        self.lex.advance(text.len() - rest.len());
    }

    fn mask_element(&mut self, source: Type) -> Result<Operand> {
        self.lex.expect_word("i32")?;
        if let Some(fill) = self.fill_keyword() {
            return Ok(Operand::Imm(if fill == Fill::Zero { 0 } else { -1 }));
        }
        let loc = self.lex.loc();
        let (lane, lanes) = (self.lex.integer(32)?, 2 * source.lanes());
        if lane >= lanes.into() {
            let message = format!("the shuffle picks element {lane}, but its inputs have {lanes}");
            return Err(Error::invalid(loc, message));
        }
        Ok(Operand::Imm(lane as i64))
    }

    fn freeze(&mut self) -> Result<Value> {
        let value = self.typed_value()?;
        self.build_value(value.ty, |parser, position, ty| {
            let uses = [parser.part(value, position).into()];
            parser.emit_value(op::G_FREEZE, Flags::empty(), ty, &uses)
        })
    }

    /// The type and first register of the member that a list of indices leads to.
    fn member_path(&mut self, mut ty: Ty) -> Result<(Ty, usize)> {
        let mut first_part = 0;
        self.lex.expect(b',')?;
        loop {
            let loc = self.lex.loc();
            let index = self.lex.number()?;
            let member = self.member(ty, index, loc)?;
            ty = member.ty;
            first_part += member.first_part as usize;
            if !self.lex.eat_operand_comma() {
                return Ok((ty, first_part));
            }
        }
    }

    pub fn member(&self, ty: Ty, index: u64, loc: Loc) -> Result<Member> {
        self.layouts.member(ty, index).ok_or_else(|| {
            Error::invalid(loc, format!("`{}` has no member {index}", self.layouts.describe(ty)))
        })
    }

    #[inline(never)]
    fn extract_value(&mut self) -> Result<Value> {
        let whole = self.typed_value()?;
        let (ty, first) = self.member_path(whole.ty)?;
        let len = self.layouts.size(ty).parts as usize;
        self.join(ty, &self.split(whole)[first..][..len])
    }

    #[inline(never)]
    fn insert_value(&mut self) -> Result<Value> {
        let whole = self.typed_value()?;
        self.lex.expect(b',')?;
        let loc = self.lex.loc();
        let inserted = self.typed_value()?;
        let (ty, first) = self.member_path(whole.ty)?;
        if ty != inserted.ty {
            let expected = format!("`{}`", self.layouts.describe(ty));
            return Err(self.wrong_type(loc, &expected, inserted.ty));
        }
        let (mut regs, inserted) = (self.split(whole), self.split(inserted));
        regs[first..][..inserted.len()].copy_from_slice(&inserted);
        self.join(whole.ty, &regs)
    }
}

fn predicate(opcode: Opcode, word: &[u8]) -> Option<Operand> {
    if opcode == op::G_ICMP {
        IntPredicate::ALL.into_iter().find(|it| it.name().as_bytes() == word).map(Operand::from)
    } else {
        FloatPredicate::ALL.into_iter().find(|it| it.name().as_bytes() == word).map(Operand::from)
    }
}
