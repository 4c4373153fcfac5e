//! Constants inside functions. Each becomes instructions in the function's prologue.

use crate::layout::{Members, Ty};
use crate::locals::{Regs, Value};
use crate::names::unescape;
use crate::parser::Parser;
use gisel::ir::{Entity, Flags, Opcode, Operand, Reg, op};
use gisel::{Error, Result, Type};
use std::borrow::Cow;

/// The scalar constants seen lately, by hash. A miss only costs a duplicate instruction.
///
/// It is never cleared. An entry is checked against the current function, and if that has the
/// constant, then making it overwrote whatever an earlier function had left.
pub struct ConstantCache([Reg; 256]);

impl Default for ConstantCache {
    fn default() -> ConstantCache {
        ConstantCache([Reg::NONE; 256])
    }
}

/// What a keyword fills a whole value with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Fill {
    Zero,
    Undefined,
}

/// The literal of an array or a struct, while its members are read.
struct OpenLiteral {
    ty: Ty,
    offset: u64,
    /// The index of its next member.
    next: u64,
    close: &'static [u8],
}

impl<'a> Parser<'a> {
    /// The scalar of at most 64 bits that has these bits.
    #[inline]
    pub fn scalar_constant(&mut self, ty: Type, bits: u64) -> Reg {
        let key = bits ^ bits >> 32 ^ u64::from(ty.code()) << 20;
        let slot = (key.wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 56) as usize;
        let cached = self.tables.constants.0[slot];
        if cached.index() < self.body.reg_count()
            && self.body.ty(cached) == ty
            && self.body.constant(cached) == Some(bits)
        {
            return cached;
        }
        let opcode = if ty.is_float() { op::G_FCONSTANT } else { op::G_CONSTANT };
        let reg = self.hoisted(opcode, ty, &[Operand::Imm(bits as i64)]);
        self.tables.constants.0[slot] = reg;
        reg
    }

    /// Emits a value in the prologue.
    #[inline]
    pub fn hoisted(&mut self, opcode: Opcode, ty: Type, uses: &[Operand]) -> Reg {
        let (inst, reg) = self.body.new_value(opcode, ty, uses, self.loc);
        self.tables.prologue.push(inst);
        reg
    }

    /// The value of any type whose every element is `value`, sign-extended or truncated.
    pub fn uniform_constant(&mut self, ty: Type, value: i64) -> Reg {
        let bits = ty.element_bits();
        let scalar = if bits <= 64 {
            self.scalar_constant(ty.element(), crate::literals::truncate(value as u64, bits))
        } else {
            let mut words = vec![value >> 63; bits.div_ceil(64) as usize];
            words[0] = value;
            words[bits as usize / 64..].iter_mut().for_each(|top| *top &= !(-1 << (bits % 64)));
            let words: Vec<_> = words.into_iter().map(Operand::Imm).collect();
            self.hoisted(op::G_CONSTANT, ty.element(), &words)
        };
        if ty.is_vector() { self.in_prologue(|parser| parser.splat(ty, scalar)) } else { scalar }
    }

    pub fn splat(&mut self, ty: Type, scalar: Reg) -> Reg {
        let base = self.tables.operands.len();
        self.tables.operands.resize(base + ty.lanes() as usize, scalar.into());
        self.build_vector(ty, base)
    }

    fn build_vector(&mut self, ty: Type, base: usize) -> Reg {
        let reg = self.body.new_reg(ty);
        self.emit_gathered(op::G_BUILD_VECTOR, Flags::empty(), &[reg.into()], base);
        reg
    }

    #[inline(never)]
    pub fn constant(&mut self, ty: Ty) -> Result<Value> {
        if let Ty::Value(ty) = ty
            && matches!(self.lex.peek(), b'0'..=b'9' | b'-')
            && let Some(bits) = self.narrow_literal(ty)?
        {
            return Ok(Value::new(ty, self.scalar_constant(ty, bits)));
        }
        self.in_prologue(|parser| parser.nested(|parser| parser.other_constant(ty)))
    }

    /// The bits of a literal, if `ty` is an integer or float scalar of at most 64 bits.
    #[inline]
    pub fn narrow_literal(&mut self, ty: Type) -> Result<Option<u64>> {
        if ty.is_vector() || ty.is_pointer() || ty.bits() > 64 {
            Ok(None)
        } else if ty.is_int() {
            self.lex.integer(ty.bits()).map(Some)
        } else {
            self.lex.float(ty).map(Some)
        }
    }

    /// Takes `zeroinitializer`, `undef` or `poison`.
    pub fn fill_keyword(&mut self) -> Option<Fill> {
        if self.lex.eat_word("poison") || self.lex.eat_word("undef") {
            Some(Fill::Undefined)
        } else {
            self.lex.eat_word("zeroinitializer").then_some(Fill::Zero)
        }
    }

    #[inline(never)]
    fn other_constant(&mut self, ty: Ty) -> Result<Value> {
        self.body.check_size(self.loc)?;
        if let Some(fill) = self.fill_keyword() {
            return self.build_value(ty, |parser, _, part| match fill {
                Fill::Zero => parser.uniform_constant(part, 0),
                Fill::Undefined => parser.hoisted(op::G_IMPLICIT_DEF, part, &[]),
            });
        }
        match ty {
            Ty::Value(ty) => Ok(Value::new(ty, self.register_constant(ty)?)),
            _ => self.aggregate_constant(ty),
        }
    }

    fn register_constant(&mut self, ty: Type) -> Result<Reg> {
        let loc = self.lex.loc();
        let is_pointer = ty.is_pointer() && !ty.is_vector();
        if ty.is_vector() && self.lex.eat(b'<') {
            let base = self.tables.operands.len();
            for lane in 0..ty.lanes() {
                if lane > 0 {
                    self.lex.expect(b',')?;
                }
                let element = self.value_with_type(Ty::Value(ty.element()))?;
                self.gather(element);
            }
            self.lex.expect(b'>')?;
            return Ok(self.build_vector(ty, base));
        }
        if ty.is_vector() && self.lex.eat_word("splat") {
            self.lex.expect(b'(')?;
            let element = self.value_with_type(Ty::Value(ty.element()))?;
            self.lex.expect(b')')?;
            return Ok(self.splat(ty, element.reg()));
        }
        if is_pointer && self.lex.peek() == b'@' {
            return self.symbol_reference(ty);
        }
        if is_pointer && self.lex.eat_word("null") {
            return Ok(self.uniform_constant(ty, 0));
        }
        if let Some(value) = self.constant_expression()? {
            if value.ty != Ty::Value(ty) {
                let expected = format!("`{}`", self.layouts.describe(Ty::Value(ty)));
                return Err(self.wrong_type(loc, &expected, value.ty));
            }
            return Ok(value.reg());
        }
        if let Some(bits) = self.narrow_literal(ty)? {
            return Ok(self.scalar_constant(ty, bits));
        }
        if !ty.is_int() || ty.is_vector() {
            return Err(self.expected_value(Ty::Value(ty)));
        }
        self.wide_constant(ty)
    }

    #[inline(never)]
    fn wide_constant(&mut self, ty: Type) -> Result<Reg> {
        let words = self.lex.wide_integer(ty.bits())?.map(|word| Operand::Imm(word as i64));
        Ok(self.hoisted(op::G_CONSTANT, ty, &words[..ty.bits().div_ceil(64) as usize]))
    }

    #[inline(never)]
    fn aggregate_constant(&mut self, ty: Ty) -> Result<Value> {
        let mut regs = Regs::with_capacity(self.parts(ty)?.len());
        self.each_leaf(ty, |parser, ty, _| {
            if matches!(ty, Ty::Value(_))
                || matches!(parser.lex.peek_word(), b"zeroinitializer" | b"undef" | b"poison")
            {
                let value = parser.constant(ty)?;
                regs.extend(parser.split(value));
            } else {
                let bytes = parser.string_constant(ty)?;
                regs.extend(
                    bytes.iter().map(|&byte| parser.scalar_constant(Type::I8, byte.into())),
                );
            }
            Ok(())
        })?;
        self.join(ty, &regs)
    }

    /// The bytes of `c"..."`.
    pub fn string_constant(&mut self, ty: Ty) -> Result<Cow<'a, [u8]>> {
        let loc = self.lex.loc();
        if !self.lex.eat_word("c") {
            return Err(self.expected_value(ty));
        }
        let bytes = unescape(self.lex.string()?);
        let members = Members::Array { element: Ty::Value(Type::I8), len: bytes.len() as u64 };
        let found = self.layouts.aggregate(members);
        if found != ty {
            return Err(self.wrong_type(loc, &format!("`{}`", self.layouts.describe(ty)), found));
        }
        Ok(bytes)
    }

    /// Walks a constant through the brackets of its arrays and structs, without recursion. `read`
    /// takes each value that has no such brackets, given its type and its offset in bytes.
    pub fn each_leaf(
        &mut self,
        mut ty: Ty,
        mut read: impl FnMut(&mut Self, Ty, u64) -> Result<()>,
    ) -> Result<()> {
        let (mut open, mut offset) = (Vec::new(), 0);
        loop {
            match self.open_literal(ty) {
                Some(close) => open.push(OpenLiteral { ty, offset, next: 0, close }),
                None => read(self, ty, offset)?,
            }
            (ty, offset) = loop {
                let Some(literal) = open.last_mut() else { return Ok(()) };
                if let Some(member) = self.layouts.member(literal.ty, literal.next) {
                    if literal.next > 0 {
                        self.lex.expect(b',')?;
                    }
                    literal.next += 1;
                    break (member.ty, literal.offset.saturating_add(member.offset));
                }
                literal.close.iter().try_for_each(|&bracket| self.lex.expect(bracket))?;
                open.pop();
            };
            self.expect_type(ty)?;
        }
    }

    /// Takes the opening brackets of an aggregate's literal, and gives the closing ones.
    #[inline]
    fn open_literal(&mut self, ty: Ty) -> Option<&'static [u8]> {
        let Ty::Aggregate(id) = ty else { return None };
        let (open, close): (&[u8], &[u8]) = match self.layouts.members(id) {
            Members::Array { .. } => (b"[", b"]"),
            Members::Struct { packed: false, .. } => (b"{", b"}"),
            Members::Struct { packed: true, .. } => (b"<{", b"}>"),
        };
        let mut after = self.lex;
        open.iter().all(|&bracket| after.eat(bracket)).then(|| {
            self.lex = after;
            close
        })
    }

    #[cold]
    fn expected_value(&self, ty: Ty) -> Error {
        if matches!(self.lex.peek_word(), b"blockaddress" | b"dso_local_equivalent" | b"no_cfi") {
            return self.unsupported(self.lex.loc(), &format!("`{}`", self.lex.token()));
        }
        self.lex.expected(&format!("a value of type `{}`", self.layouts.describe(ty)))
    }
}
