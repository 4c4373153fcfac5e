//! The syntax of types.

use crate::cursor::{Cursor, ends_word};
use crate::layout::{Members, Part, Ty};
use crate::names::{Name, NameTable};
use crate::parser::Parser;
use gisel::ir::Dialect;
use gisel::limits::{MAX_AGGREGATE_PARTS, MAX_INT_BITS, MAX_LANES, MAX_NESTING, MAX_OPERANDS};
use gisel::{Error, Loc, Result, Type};
use smallvec::{SmallVec, smallvec};

/// The definitions of `%name = type ...`. One is read when it is first needed, since it may use
/// those that follow it.
#[derive(Default)]
pub struct NamedTypes {
    names: NameTable,
    definitions: Vec<Definition>,
    /// Whether the whole text has been searched for definitions.
    complete: bool,
    /// The definitions whose reading has begun since the last refusal.
    begun: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Definition {
    /// Where its body starts.
    start: usize,
    state: State,
}

#[derive(Clone, Copy)]
enum State {
    Missing,
    Unread,
    Reading,
    Refused,
    Read { ty: Ty, end: usize },
}

/// A type whose members are being read.
enum Open {
    Vector {
        lanes: u64,
    },
    Array {
        len: u64,
    },
    Struct {
        fields: Vec<Ty>,
        packed: bool,
    },
    /// The definition of a name, whose use ends at `resume`.
    Named {
        index: usize,
        resume: usize,
    },
}

impl Open {
    fn has_brackets(&self) -> bool {
        !matches!(self, Open::Named { .. })
    }
}

/// What the start of a type is.
enum Start {
    /// `ptr`, which takes no suffixes.
    Pointer(Type),
    Whole(Ty),
    Open(Open),
}

impl NamedTypes {
    pub fn clear(&mut self) {
        self.names.clear();
        self.definitions.clear();
        self.complete = false;
        self.begun.clear();
    }

    /// Refuses the definitions that a refusal has left half read.
    pub fn abandon(&mut self) {
        for index in self.begun.drain(..) {
            let state = &mut self.definitions[index].state;
            if let State::Reading = state {
                *state = State::Refused;
            }
        }
    }

    fn index(&mut self, name: Name) -> usize {
        let index = self.names.index_or(&name.bytes(), self.definitions.len());
        if index == self.definitions.len() {
            self.definitions.push(Definition { start: 0, state: State::Missing });
        }
        index
    }

    fn note(&mut self, name: Name, start: usize) -> usize {
        let index = self.index(name);
        if let State::Missing = self.definitions[index].state {
            self.definitions[index] = Definition { start, state: State::Unread };
        }
        index
    }

    fn search(&mut self, mut lex: Cursor) -> Result<()> {
        self.complete = true;
        while !lex.at_end() {
            if lex.peek() != b'%' {
                lex.skip_token()?;
                continue;
            }
            let name = lex.name_after(1)?;
            if lex.eat(b'=') && lex.eat_word("type") {
                self.note(name, lex.pos());
            }
        }
        Ok(())
    }
}

impl Parser<'_> {
    /// `%name = type ...`
    pub fn type_definition(&mut self) -> Result<()> {
        let (start, loc) = (self.lex, self.lex.loc());
        let name = self.lex.name_after(1)?;
        self.lex.expect(b'=')?;
        self.lex.expect_word("type")?;
        let index = self.tables.named_types.note(name, self.lex.pos());
        if self.tables.named_types.definitions[index].start != self.lex.pos() {
            return Err(self.defined_twice(loc));
        }
        // Reading its name as a type reads the definition, unless an earlier use has.
        self.lex = start;
        self.any_type()?;
        if let State::Read { end, .. } = self.tables.named_types.definitions[index].state {
            self.lex = self.lex.at(end);
        }
        Ok(())
    }

    /// The type that `%name` stands for, or else moves to its definition.
    fn named_type(&mut self, loc: Loc) -> Result<Start> {
        let name = self.lex.name_after(1)?;
        // A typed pointer needs nothing of its pointee, which may be the struct being read.
        if self.lex.peek() == b'*'
            || self.lex.peek() == b'a' && self.lex.peek_word() == b"addrspace"
        {
            return Ok(Start::Whole(Ty::Opaque));
        }
        let named = &mut self.tables.named_types;
        let index = named.index(name);
        if matches!(named.definitions[index].state, State::Missing) && !named.complete {
            named.search(self.lex)?;
        }
        let definition = &mut named.definitions[index];
        let problem = match definition.state {
            State::Read { ty, .. } => return Ok(Start::Whole(ty)),
            State::Missing => "is not defined",
            State::Reading => "contains itself",
            State::Refused => {
                return Err(
                    self.unsupported(loc, &format!("the type `{}`", self.lex.token_at(loc)))
                );
            }
            State::Unread => {
                let mut body = self.lex.at(definition.start);
                if body.eat_word("opaque") {
                    definition.state = State::Read { ty: Ty::Opaque, end: body.pos() };
                    return Ok(Start::Whole(Ty::Opaque));
                }
                definition.state = State::Reading;
                named.begun.push(index);
                let resume = std::mem::replace(&mut self.lex, body).pos();
                return Ok(Start::Open(Open::Named { index, resume }));
            }
        };
        Err(Error::invalid(loc, format!("the type `{}` {problem}", self.lex.token_at(loc))))
    }

    /// Any type. A function type gives its result, which is all that a call needs of it.
    #[inline(never)]
    pub fn ty(&mut self) -> Result<Ty> {
        let window = self.lex.window::<24>();
        let Some((ty, len)) = window.and_then(|text| common_type(text, self.dialect)) else {
            return self.any_type();
        };
        self.lex.advance(len);
        // A pointer takes no suffixes.
        if self.at_suffix() && !ty.is_pointer() {
            return self.type_suffixes(Ty::Value(ty));
        }
        Ok(Ty::Value(ty))
    }

    #[inline]
    fn at_suffix(&self) -> bool {
        matches!(self.lex.peek(), b'*' | b'a' | b'(')
    }

    /// Nested types are kept on a stack of their own, so that this never recurses.
    #[inline(never)]
    fn any_type(&mut self) -> Result<Ty> {
        let mut open: SmallVec<[(Open, Loc); 2]> = SmallVec::new();
        let mut brackets = 0;
        loop {
            let mut loc = self.lex.loc();
            let mut ty = match self.start_type(loc)? {
                Start::Pointer(ty) => Ty::Value(ty),
                Start::Whole(ty) => self.suffixed(ty)?,
                Start::Open(outer) => {
                    brackets += usize::from(outer.has_brackets());
                    if brackets > MAX_NESTING {
                        return Err(too_deep(loc));
                    }
                    open.push((outer, loc));
                    continue;
                }
            };
            loop {
                let Some((outer, start)) = open.last_mut() else { return Ok(ty) };
                let Some(whole) = self.add_member(outer, *start, ty, loc)? else { break };
                brackets -= usize::from(outer.has_brackets());
                (ty, loc) = (self.suffixed(whole)?, *start);
                open.pop();
            }
        }
    }

    #[inline]
    fn suffixed(&mut self, ty: Ty) -> Result<Ty> {
        if self.at_suffix() { self.type_suffixes(ty) } else { Ok(ty) }
    }

    /// Reads a type up to its first member, or all of it if it has none.
    fn start_type(&mut self, loc: Loc) -> Result<Start> {
        if self.lex.eat_word("ptr") {
            return self.pointer_type().map(Start::Pointer);
        }
        if self.lex.peek() == b'%' {
            return self.named_type(loc);
        }
        if self.lex.eat(b'[') {
            return Ok(Start::Open(Open::Array { len: self.element_count()? }));
        }
        let packed = self.lex.eat(b'<');
        if self.lex.eat(b'{') {
            return Ok(match self.lex.eat(b'}') {
                true => Start::Whole(self.end_struct(Vec::new(), packed, loc)?),
                false => Start::Open(Open::Struct { fields: Vec::new(), packed }),
            });
        }
        if !packed {
            return self.scalar_type(loc).map(Start::Whole);
        }
        if self.lex.eat_word("vscale") {
            return Err(self.unsupported(loc, "a scalable vector"));
        }
        Ok(Start::Open(Open::Vector { lanes: self.element_count()? }))
    }

    /// `N x`
    fn element_count(&mut self) -> Result<u64> {
        let count = self.lex.number()?;
        self.lex.expect_word("x").map(|()| count)
    }

    /// Gives `outer`, which starts at `start`, the member at `loc`. It returns the whole type if
    /// that was the last.
    fn add_member(&mut self, outer: &mut Open, start: Loc, ty: Ty, loc: Loc) -> Result<Option<Ty>> {
        match (outer, ty) {
            (&mut Open::Named { index, resume }, _) => {
                let end = self.lex.pos();
                self.tables.named_types.definitions[index].state = State::Read { ty, end };
                self.lex = self.lex.at(resume);
                Ok(Some(ty))
            }
            (&mut Open::Vector { lanes }, Ty::Value(element)) => {
                self.lex.expect(b'>')?;
                vector_type(element, lanes, start).map(|ty| Some(Ty::Value(ty)))
            }
            (Open::Vector { .. }, _) => Err(self.wrong_type(loc, "a scalar or vector type", ty)),
            _ if !ty.is_sized() => Err(self.wrong_type(loc, "a type with a size", ty)),
            (&mut Open::Array { len }, element) => {
                self.lex.expect(b']')?;
                self.aggregate_type(Members::Array { element, len }, start).map(Some)
            }
            (Open::Struct { fields, packed }, _) => {
                fields.push(ty);
                if self.lex.next_item(b'}', false)? {
                    return Ok(None);
                }
                self.end_struct(std::mem::take(fields), *packed, start).map(Some)
            }
        }
    }

    /// A struct, after its closing brace.
    fn end_struct(&mut self, fields: Vec<Ty>, packed: bool, loc: Loc) -> Result<Ty> {
        if packed {
            self.lex.expect(b'>')?;
        }
        self.aggregate_type(Members::Struct { fields, packed }, loc)
    }

    fn aggregate_type(&mut self, members: Members, loc: Loc) -> Result<Ty> {
        let ty = self.layouts.aggregate(members);
        if self.layouts.size(ty).depth > MAX_NESTING { Err(too_deep(loc)) } else { Ok(ty) }
    }

    /// A type that is one word.
    fn scalar_type(&mut self, loc: Loc) -> Result<Ty> {
        if self.lex.peek() == b'i'
            && let Some((bits @ 1..=64, len)) = self.lex.digits_at(1)
        {
            self.lex.advance(1 + len);
            return Ok(Ty::Value(Type::int(bits as u32)));
        }
        let word = self.lex.peek_word();
        let ty = match word {
            b"void" => Ty::Void,
            b"half" => Ty::Value(Type::F16),
            b"bfloat" => Ty::Value(Type::BF16),
            b"float" => Ty::Value(Type::F32),
            b"double" => Ty::Value(Type::F64),
            b"metadata" => Ty::Metadata,
            // Only convergence has tokens here, and nothing reads them.
            b"token" => Ty::Value(Type::I1),
            b"fp128" | b"x86_fp80" | b"ppc_fp128" | b"x86_mmx" | b"x86_amx" | b"target"
            | b"label" => {
                return Err(self.unsupported(loc, &format!("the type `{}`", self.lex.token())));
            }
            // A byte type differs from an integer only in what optimisers may assume.
            [b'i' | b'b', b'1'..=b'9', rest @ ..] if rest.iter().all(u8::is_ascii_digit) => {
                let bits = self.lex.digits_at(1).and_then(|(bits, _)| u32::try_from(bits).ok());
                Ty::Value(bits.and_then(Type::integer).ok_or_else(|| {
                    Error::limit(loc, format!("integers have at most {MAX_INT_BITS} bits"))
                })?)
            }
            _ => return Err(self.lex.expected("a type")),
        };
        self.lex.advance(word.len());
        Ok(ty)
    }

    /// The stars of typed pointers, and the parameters of function types.
    #[inline(never)]
    fn type_suffixes(&mut self, mut ty: Ty) -> Result<Ty> {
        loop {
            let start = self.lex.pos();
            if self.lex.peek() == b'(' {
                self.lex.skip_group()?;
                let is_variadic = memchr::memmem::find(self.lex.since(start), b"...").is_some();
                if is_variadic && self.lex.peek() != b'*' {
                    // A call needs to see where the fixed parameters end.
                    self.lex = self.lex.at(start);
                    return Ok(ty);
                }
            } else if self.lex.peek() == b'*' || self.lex.peek_word() == b"addrspace" {
                ty = Ty::Value(self.pointer_type()?);
                self.lex.expect(b'*')?;
            } else {
                return Ok(ty);
            }
        }
    }

    /// The pointer into `addrspace(N)`, or into space 0 if that does not follow.
    #[inline]
    pub fn pointer_type(&mut self) -> Result<Type> {
        let loc = self.lex.loc();
        let space =
            if self.lex.eat_word("addrspace") { self.lex.parenthesized_number()? } else { 0 };
        let known = u8::try_from(space).ok().and_then(|space| self.dialect.pointer(space));
        known.map_or_else(|| self.other_pointer(space, loc), Ok)
    }

    /// As in LLVM, an address space whose number no target gives a meaning is the flat one.
    #[cold]
    fn other_pointer(&self, space: u64, loc: Loc) -> Result<Type> {
        const LAST_RESERVED: u64 = 15;
        let flat = self.dialect.flat_space.filter(|_| space > LAST_RESERVED);
        flat.and_then(|flat| self.dialect.pointer(flat))
            .ok_or_else(|| self.unsupported(loc, &format!("address space {space}")))
    }

    /// A type that fits a register.
    #[inline]
    pub fn value_type(&mut self) -> Result<Type> {
        let loc = self.lex.loc();
        match self.ty()? {
            Ty::Value(ty) => Ok(ty),
            ty => Err(self.wrong_type(loc, "a scalar or vector type", ty)),
        }
    }

    #[inline]
    pub fn sized_type(&mut self) -> Result<Ty> {
        let loc = self.lex.loc();
        let ty = self.ty()?;
        if ty.is_sized() { Ok(ty) } else { Err(self.wrong_type(loc, "a type with a size", ty)) }
    }

    /// The registers that a value of this type takes.
    #[inline]
    pub fn parts(&mut self, ty: Ty) -> Result<SmallVec<[Part; 2]>> {
        match ty {
            Ty::Value(ty) => Ok(smallvec![Part { ty, offset: 0 }]),
            Ty::Aggregate(id) => {
                let too_many = self.layouts.size(ty).parts > MAX_AGGREGATE_PARTS as u64;
                if too_many || self.layouts.parts.len() > MAX_OPERANDS {
                    let message = format!(
                        "an aggregate value has at most {MAX_AGGREGATE_PARTS} parts, \
                         and all kinds of them together {MAX_OPERANDS}"
                    );
                    return Err(Error::limit(self.loc, message));
                }
                let range = self.layouts.flatten(id);
                Ok(SmallVec::from_slice(&self.layouts.parts[range]))
            }
            Ty::Void | Ty::Metadata => Ok(SmallVec::new()),
            Ty::Opaque => Err(Error::invalid(self.loc, "a value cannot have an opaque type")),
        }
    }

    /// Runs `parse` one level deeper, within the limit on nesting.
    #[inline]
    pub fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth >= MAX_NESTING {
            return Err(too_deep(self.lex.loc()));
        }
        self.depth += 1;
        let result = parse(self);
        self.depth -= 1;
        result
    }

    #[cold]
    pub fn wrong_type(&self, loc: Loc, expected: &str, found: Ty) -> Error {
        let found = self.layouts.describe(found);
        Error::invalid(loc, format!("expected {expected}, but found `{found}`"))
    }

    /// A type that must be `expected`.
    #[inline]
    pub fn expect_type(&mut self, expected: Ty) -> Result<()> {
        let loc = self.lex.loc();
        let found = self.ty()?;
        if found == expected {
            return Ok(());
        }
        Err(self.other_type(loc, expected, found))
    }

    #[cold]
    fn other_type(&self, loc: Loc, expected: Ty, found: Ty) -> Error {
        self.wrong_type(loc, &format!("`{}`", self.layouts.describe(expected)), found)
    }
}

/// The type that `text` starts with and its length, if it is a usual one and spelt as LLVM does.
#[inline(always)]
fn common_type(text: &[u8; 24], dialect: &Dialect) -> Option<(Type, usize)> {
    let number = |digit: u8| u32::from(digit - b'0');
    let (lanes, element) = match *text {
        [b'p', ..] => {
            let [spelling @ .., space @ b'0'..=b'9', b')'] = text.first_chunk::<16>()? else {
                return None;
            };
            return Some((
                dialect.pointer(space - b'0').filter(|_| spelling == b"ptr addrspace(")?,
                16,
            ));
        }
        [b'<', ones @ b'1'..=b'9', b' ', b'x', b' ', ..] => (number(ones), 5),
        [b'<', tens @ b'1'..=b'9', ones @ b'0'..=b'9', b' ', b'x', b' ', ..] => {
            (10 * number(tens) + number(ones), 6)
        }
        _ => return common_scalar(text.first_chunk()?).filter(|&(_, len)| ends_word(&text[len..])),
    };
    let (ty, len) = common_scalar(text[element..].first_chunk()?)?;
    (text[element + len] == b'>').then(|| (ty.times(lanes), element + len + 1))
}

#[inline(always)]
fn common_scalar(text: &[u8; 6]) -> Option<(Type, usize)> {
    Some(match text {
        [b'i', b'3', b'2', ..] => (Type::I32, 3),
        [b'i', b'6', b'4', ..] => (Type::I64, 3),
        [b'i', b'1', b'6', ..] => (Type::I16, 3),
        [b'i', b'1', ..] => (Type::I1, 2),
        [b'i', b'8', ..] => (Type::I8, 2),
        _ if text.starts_with(b"float") => (Type::F32, 5),
        _ if text.starts_with(b"half") => (Type::F16, 4),
        b"double" => (Type::F64, 6),
        _ => return None,
    })
}

fn vector_type(element: Type, lanes: u64, loc: Loc) -> Result<Type> {
    if lanes > u64::from(MAX_LANES) {
        return Err(Error::limit(loc, format!("vectors have at most {MAX_LANES} elements")));
    }
    let vector = element.vector(lanes as u32);
    vector.ok_or_else(|| Error::invalid(loc, "a vector has one or more scalar elements"))
}

pub fn too_deep(loc: Loc) -> Error {
    Error::limit(loc, format!("types and constants nest at most {MAX_NESTING} deep"))
}
