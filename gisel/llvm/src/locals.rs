//! A function's named and numbered values and labels.

use crate::layout::Ty;
use crate::names::{Name, NameTable};
use crate::parser::Parser;
use gisel::ir::{Block, Entity, Flags, Inst, Operand, Reg, SideTable, op};
use gisel::limits::MAX_OPERANDS;
use gisel::{Error, Loc, Result, Type};
use hashbrown::HashMap;
use smallvec::SmallVec;

pub type Regs = SmallVec<[Reg; 4]>;

/// An LLVM value: one register, or an aggregate's run of them in the pool of parts.
#[derive(Clone, Copy)]
pub struct Value {
    pub ty: Ty,
    index: u32,
}

impl Value {
    pub const VOID: Value = Value { ty: Ty::Void, index: 0 };

    #[inline]
    pub fn new(ty: Type, reg: Reg) -> Value {
        Value { ty: Ty::Value(ty), index: reg.index() as u32 }
    }

    /// The register of a value that is not an aggregate.
    #[inline]
    pub fn reg(self) -> Reg {
        Reg::new(self.index as usize)
    }
}

#[derive(Clone, Copy)]
enum Meaning {
    Unknown,
    Value(Value),
    Label(Block),
}

#[derive(Clone, Copy)]
struct Local {
    meaning: Meaning,
    /// Its key, if `Locals::dense` leads to it.
    key: u32,
    /// Where it was first used, for as long as it is not defined.
    awaited_at: Option<Loc>,
}

impl Local {
    const UNKNOWN: Local = Local { meaning: Meaning::Unknown, key: u32::MAX, awaited_at: None };
}

/// LLVM numbers values as `%12`, and front ends that write text often as `%v12`. Both kinds index
/// one table, which saves hashing them.
#[inline(always)]
fn dense_key(number: u64, has_prefix: bool) -> u64 {
    number.saturating_mul(2) | u64::from(has_prefix)
}

/// The key of a name such as `v12`. A leading zero makes it another name.
#[inline]
fn prefixed_key(name: &[u8]) -> Option<u64> {
    let digits @ ([b'0'] | [b'1'..=b'9', ..]) = name.strip_prefix(b"v")? else { return None };
    let push =
        |sum: u32, digit: &u8| sum.checked_mul(10)?.checked_add(char::from(*digit).to_digit(10)?);
    digits.iter().try_fold(0, push).map(|number| dense_key(number.into(), true))
}

#[derive(Default)]
pub struct Locals {
    all: Vec<Local>,
    /// Indices into `all`, by [`dense_key`]. It is never cleared: an entry counts only if its local has
    /// that key.
    dense: Vec<u32>,
    /// Numbers too large for a dense table in proportion to the input.
    sparse: HashMap<u64, usize>,
    named: NameTable,
    next_number: u64,
    parts: Vec<Reg>,
    awaited: usize,
    /// Registers that stood for values before these were defined, each with the real one.
    placeholders: Vec<(Reg, Reg)>,
    real: SideTable<Reg, Reg>,
}

impl Locals {
    pub fn clear(&mut self) {
        self.all.clear();
        self.sparse = HashMap::new();
        self.named.clear();
        self.next_number = 0;
        self.parts.clear();
        self.awaited = 0;
        self.placeholders.clear();
    }

    /// The local that the dense table has for a key.
    #[inline(always)]
    fn by_key(&self, key: u64) -> Option<(usize, &Local)> {
        let index = *self.dense.get(usize::try_from(key).ok()?)? as usize;
        Some((index, self.all.get(index).filter(|local| u64::from(local.key) == key)?))
    }

    #[inline(always)]
    fn index(&mut self, name: Name, dense_limit: u64) -> usize {
        let key = match name {
            Name::Number(number) => Some(dense_key(number, false)),
            Name::Bare(bytes) => prefixed_key(bytes),
            Name::Quoted(_) => quoted_key(name),
        };
        match key.filter(|&key| key < dense_limit) {
            Some(key) => match self.by_key(key) {
                Some((index, _)) => index,
                None => self.add_dense(key as u32),
            },
            None => self.search_or_add(name),
        }
    }

    #[inline]
    fn add_dense(&mut self, key: u32) -> usize {
        let fresh = self.all.len();
        if key as usize >= self.dense.len() {
            self.grow_past(key);
        }
        self.dense[key as usize] = fresh as u32;
        self.all.push(Local { key, ..Local::UNKNOWN });
        fresh
    }

    #[cold]
    fn grow_past(&mut self, key: u32) {
        self.dense.resize(key as usize + 512, 0);
    }

    #[inline(never)]
    fn search_or_add(&mut self, name: Name) -> usize {
        let fresh = self.all.len();
        let index = match name {
            Name::Number(number) => *self.sparse.entry(number).or_insert(fresh),
            Name::Bare(bytes) => self.named.index_or(bytes, fresh),
            Name::Quoted(_) => self.named.index_or(&name.bytes(), fresh),
        };
        if index == fresh {
            self.all.push(Local::UNKNOWN);
        }
        index
    }
}

#[cold]
fn quoted_key(name: Name) -> Option<u64> {
    prefixed_key(&name.bytes())
}

impl Parser<'_> {
    #[inline(always)]
    fn local_index(&mut self, name: Name) -> usize {
        self.tables.locals.index(name, self.lex.text_len() as u64 / 2)
    }

    /// The local that a definition introduces. One without a name takes the next number.
    #[inline(always)]
    fn defined_index(&mut self, name: Option<Name>) -> usize {
        let name = name.unwrap_or(Name::Number(self.tables.locals.next_number));
        if let Name::Number(number) = name {
            self.tables.locals.next_number = number + 1;
        }
        self.local_index(name)
    }

    fn await_local(&mut self, index: usize, meaning: Meaning, loc: Loc) {
        let locals = &mut self.tables.locals;
        locals.all[index].meaning = meaning;
        locals.all[index].awaited_at = Some(loc);
        locals.awaited += 1;
    }

    /// A value of type `ty`: a local, a global or a constant.
    #[inline(never)]
    pub fn value(&mut self, ty: Ty) -> Result<Value> {
        if self.lex.peek() != b'%' || self.block == Block::NONE {
            return self.constant(ty);
        }
        let has_prefix = matches!(self.lex.rest(), [_, b'v', b'1'..=b'9', ..]);
        let sigil = 1 + usize::from(has_prefix);
        if let Some((number, len)) = self.lex.digits_at(sigil)
            && let Some((_, local)) = self.tables.locals.by_key(dense_key(number, has_prefix))
            && let Meaning::Value(value) = local.meaning
            && value.ty == ty
        {
            self.lex.advance(sigil + len);
            return Ok(value);
        }
        self.local_value(ty)
    }

    #[inline(never)]
    fn local_value(&mut self, ty: Ty) -> Result<Value> {
        let loc = self.lex.loc();
        let name = self.lex.name_after(1)?;
        let index = self.local_index(name);
        match self.tables.locals.all[index].meaning {
            Meaning::Value(value) if value.ty == ty => Ok(value),
            _ => self.forward_value(index, ty, loc),
        }
    }

    #[inline(never)]
    fn forward_value(&mut self, index: usize, ty: Ty, loc: Loc) -> Result<Value> {
        let meaning = self.tables.locals.all[index].meaning;
        if !matches!(meaning, Meaning::Unknown) {
            return Err(self.misused(loc, meaning, Meaning::Value(Value { ty, index: 0 })));
        }
        let value = self.build_value(ty, |parser, _, part| parser.body.new_reg(part))?;
        self.await_local(index, Meaning::Value(value), loc);
        Ok(value)
    }

    #[cold]
    fn misused(&self, loc: Loc, defined: Meaning, used: Meaning) -> Error {
        let describe = |meaning| match meaning {
            Meaning::Value(value) => format!("`{}`", self.layouts.describe(value.ty)),
            _ => "a label".into(),
        };
        let (name, defined, used) = (self.lex.token_at(loc), describe(defined), describe(used));
        Error::invalid(loc, format!("`{name}` is {defined}, but is used as {used}"))
    }

    #[inline]
    pub fn reg(&mut self, ty: Type) -> Result<Reg> {
        self.value(Ty::Value(ty)).map(Value::reg)
    }

    /// A scalar or vector type, and a value of it.
    #[inline]
    pub fn typed_reg(&mut self) -> Result<(Type, Reg)> {
        let ty = self.value_type()?;
        Ok((ty, self.reg(ty)?))
    }

    #[inline]
    pub fn typed_value(&mut self) -> Result<Value> {
        let ty = self.sized_type()?;
        self.value(ty)
    }

    /// The type `ty` again, and a value of it.
    pub fn value_with_type(&mut self, ty: Ty) -> Result<Value> {
        self.expect_type(ty)?;
        self.value(ty)
    }

    /// The value whose parts are `regs`.
    #[inline]
    pub fn join(&mut self, ty: Ty, regs: &[Reg]) -> Result<Value> {
        if let Ty::Value(ty) = ty {
            return Ok(Value::new(ty, regs[0]));
        }
        let parts = &mut self.tables.locals.parts;
        if parts.len() > MAX_OPERANDS {
            let message = format!("the function's aggregates have over {MAX_OPERANDS} parts");
            return Err(Error::limit(self.loc, message));
        }
        let index = parts.len() as u32;
        parts.extend_from_slice(regs);
        Ok(Value { ty, index })
    }

    /// The value whose registers `part` makes, given the position and the type of each.
    #[inline]
    pub fn build_value(
        &mut self,
        ty: Ty,
        mut part: impl FnMut(&mut Self, usize, Type) -> Reg,
    ) -> Result<Value> {
        match ty {
            Ty::Value(ty) => Ok(Value::new(ty, part(self, 0, ty))),
            _ => self.build_aggregate(ty, &mut part),
        }
    }

    fn build_aggregate(
        &mut self,
        ty: Ty,
        part: &mut dyn FnMut(&mut Self, usize, Type) -> Reg,
    ) -> Result<Value> {
        let parts = self.parts(ty)?.into_iter().enumerate();
        let regs: Regs = parts.map(|(position, it)| part(self, position, it.ty)).collect();
        self.join(ty, &regs)
    }

    #[inline]
    pub fn split(&self, value: Value) -> Regs {
        match value.ty {
            Ty::Value(_) => smallvec::smallvec![value.reg()],
            ty => {
                let len = self.layouts.size(ty).parts as usize;
                Regs::from_slice(&self.tables.locals.parts[value.index as usize..][..len])
            }
        }
    }

    /// One of a value's registers.
    #[inline]
    pub fn part(&self, value: Value, position: usize) -> Reg {
        match value.ty {
            Ty::Value(_) => value.reg(),
            _ => self.tables.locals.parts[value.index as usize + position],
        }
    }

    /// Pushes a value's registers on the operand stack.
    #[inline]
    pub fn gather(&mut self, value: Value) {
        if let Ty::Value(_) = value.ty {
            self.tables.operands.push(value.reg().into());
        } else {
            self.gather_parts(value);
        }
    }

    #[inline(never)]
    fn gather_parts(&mut self, value: Value) {
        let regs = self.split(value);
        self.tables.operands.extend(regs.into_iter().map(Operand::Reg));
    }

    /// Fails if one instruction's operands, which aggregates multiply, are past the limit.
    #[inline]
    pub fn check_gathered(&self) -> Result<()> {
        if self.tables.operands.len() <= MAX_OPERANDS {
            return Ok(());
        }
        Err(Error::limit(self.loc, format!("an instruction has at most {MAX_OPERANDS} operands")))
    }

    #[inline(always)]
    pub fn define(&mut self, name: Option<Name>, value: Value, loc: Loc) -> Result<()> {
        let index = self.defined_index(name);
        let local = &mut self.tables.locals.all[index];
        if let Meaning::Unknown = local.meaning {
            local.meaning = Meaning::Value(value);
            return Ok(());
        }
        self.define_awaited(index, value, loc)
    }

    #[inline(never)]
    fn define_awaited(&mut self, index: usize, value: Value, loc: Loc) -> Result<()> {
        let Local { meaning, awaited_at, .. } = self.tables.locals.all[index];
        let used_at = awaited_at.ok_or_else(|| self.defined_twice(loc))?;
        let placeholder = match meaning {
            Meaning::Value(placeholder) if placeholder.ty == value.ty => placeholder,
            _ => return Err(self.misused(used_at, Meaning::Value(value), meaning)),
        };
        let mut regs = self.split(value);
        for (placeholder, real) in self.split(placeholder).into_iter().zip(&mut regs) {
            if self.body.def(*real) == Inst::NONE {
                // It is a placeholder too, and a chain of those could be a cycle.
                let ty = self.body.ty(*real);
                *real = self.emit_value(op::COPY, Flags::empty(), ty, &[(*real).into()]);
            }
            self.tables.locals.placeholders.push((placeholder, *real));
        }
        self.tables.locals.all[index].awaited_at = None;
        self.tables.locals.awaited -= 1;
        Ok(())
    }

    /// `%name`, as a block.
    pub fn label(&mut self) -> Result<Block> {
        let loc = self.lex.loc();
        if self.lex.peek() != b'%' {
            return Err(self.lex.expected("a label"));
        }
        let name = self.lex.name_after(1)?;
        let index = self.local_index(name);
        match self.tables.locals.all[index].meaning {
            Meaning::Label(block) => Ok(block),
            Meaning::Unknown => {
                let block = self.body.new_block();
                self.await_local(index, Meaning::Label(block), loc);
                Ok(block)
            }
            meaning => Err(self.misused(loc, meaning, Meaning::Label(Block::NONE))),
        }
    }

    pub fn define_label(&mut self, name: Option<Name>, loc: Loc) -> Result<Block> {
        let index = self.defined_index(name);
        let local = &mut self.tables.locals.all[index];
        match (local.meaning, local.awaited_at.take()) {
            (Meaning::Unknown, _) => {
                let block = self.body.new_block();
                local.meaning = Meaning::Label(block);
                Ok(block)
            }
            (Meaning::Label(block), Some(_)) => {
                self.tables.locals.awaited -= 1;
                Ok(block)
            }
            (used, Some(used_at)) => Err(self.misused(used_at, Meaning::Label(Block::NONE), used)),
            (_, None) => Err(self.defined_twice(loc)),
        }
    }

    /// Checks that all that was used is defined, and replaces the placeholders.
    pub fn resolve_locals(&mut self) -> Result<()> {
        let Locals { all, awaited, placeholders, real, .. } = &mut self.tables.locals;
        if *awaited > 0
            && let Some(loc) = all.iter().find_map(|local| local.awaited_at)
        {
            return Err(self.not_defined(loc));
        }
        if placeholders.is_empty() {
            return Ok(());
        }
        real.reset(self.body.reg_count(), Reg::NONE);
        for &(placeholder, reg) in placeholders.iter() {
            real[placeholder] = reg;
        }
        for inst in (0..self.body.inst_count()).map(Inst::new) {
            for operand in self.body.uses_mut(inst) {
                if let Operand::Reg(reg) = operand
                    && real[*reg] != Reg::NONE
                {
                    *reg = real[*reg];
                }
            }
        }
        Ok(())
    }
}
