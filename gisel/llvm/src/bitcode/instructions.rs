//! Instructions. An operand counts back from the number that the next result gets.

use super::attributes::{self, Slot};
use super::codes::{self, ATOMIC_OPERATIONS, FAST_MATH, ORDERINGS, inst};
use super::constants::{Spelling, Typed, ValueId, address_flags};
use super::metadata::NodeId;
use super::module::{Alignment, Convention};
use super::printer::{Flags, Printer, Put, Quoted, entry, put, word};
use super::stream::{Record, signed};
use super::types::{Shape, Space, TypeId};
use super::{Fault, Result};

/// Among the operands of a bundle, it says that the next one is metadata.
const METADATA_MARK: u64 = 1 << 31;

/// Where in a function an instruction is.
#[derive(Clone, Copy)]
pub struct Position<'a> {
    /// The number of the next result.
    pub next: u64,
    pub labels: &'a [Spelling],
}

/// A block's name, with no `%`.
pub struct Label<'a>(&'a Spelling);

impl Put for Label<'_> {
    fn put(self, p: &mut Printer) -> Result<()> {
        match self.0 {
            Spelling::Number(number) => put!(p, *number),
            Spelling::Text(name) => put!(p, &**name),
            Spelling::Compound(_) => {}
        }
        p.check_size()
    }
}

impl<'a> Position<'a> {
    pub fn label(self, block: u64) -> Result<Label<'a>> {
        entry(self.labels, block).map(Label)
    }

    /// An operand whose type is known. One that is defined later wraps in 32 bits.
    fn value(self, record: &mut Record) -> Result<ValueId> {
        Ok(ValueId((self.next as u32).wrapping_sub(record.next()? as u32).into()))
    }
}

/// What a call's record has before its callee.
pub struct CallHeader {
    list: u64,
    marks: u64,
    flags: u64,
    pub ty: TypeId,
}

pub fn call_header(record: &mut Record) -> Result<CallHeader> {
    const HAS_FLAGS: u64 = 1 << 17;
    let [list, marks] = record.take()?;
    let flags = if marks & HAS_FLAGS != 0 { record.next()? } else { 0 };
    Ok(CallHeader { list, marks, flags, ty: TypeId(record.next()?) })
}

fn word_if(condition: u64, word: &'static str) -> &'static str {
    if condition != 0 { word } else { "" }
}

impl Printer {
    /// An operand that is followed by its type if it is defined later.
    fn operand(&self, record: &mut Record, at: Position) -> Result<Typed> {
        let value = at.value(record)?;
        if value.0 < at.next {
            self.typed(value.0)
        } else {
            Ok(Typed(TypeId(record.next()?), value))
        }
    }

    /// Puts an instruction from its opcode on. Gives the type of its result, if it can have one.
    pub fn instruction(
        &mut self,
        mut record: Record,
        at: Position,
        bundles: &[Record],
    ) -> Result<Option<TypeId>> {
        use inst::*;
        let r = &mut record;
        match r.code {
            RETURN | BRANCH | SWITCH | UNREACHABLE => self.terminator(r, at).map(|()| None),
            ALLOCA | LOAD | ATOMIC_LOAD | STORE | ATOMIC_STORE | COMPARE_EXCHANGE | ATOMIC_RMW
            | FENCE => self.access(r, at),
            EXTRACT_ELEMENT | INSERT_ELEMENT | SHUFFLE | EXTRACT_VALUE | INSERT_VALUE => {
                self.rearrangement(r, at).map(Some)
            }
            CALL => self.call(r, at, bundles).map(Some),
            PHI => self.phi(r, at).map(Some),
            ADDRESS => self.address(r, at).map(Some),
            _ => self.operation(r, at).map(Some),
        }
    }

    fn operation(&mut self, r: &mut Record, at: Position) -> Result<TypeId> {
        use inst::*;
        if r.code == VA_ARG {
            let (list, ty) = (Typed(TypeId(r.next()?), at.value(r)?), TypeId(r.next()?));
            put!(self, "va_arg ", list, ", ", ty);
            return Ok(ty);
        }
        if !matches!(r.code, BINARY | NEGATE | CAST | COMPARE | SELECT | FREEZE) {
            return Err(Fault::Unknown("the instruction", r.code.into()));
        }
        let first @ Typed(mut ty, _) = self.operand(r, at)?;
        match r.code {
            BINARY => {
                let second = at.value(r)?;
                let (opcode, flags) = codes::binary(r.next()?, self.types.is_float(ty)?)?;
                put!(self, opcode, " ", Flags(r.next_or_zero(), flags), first, ", ", second);
            }
            NEGATE => match r.next()? {
                0 => put!(self, "fneg ", Flags(r.next_or_zero(), FAST_MATH), first),
                other => return Err(Fault::Unknown("the unary operation", other)),
            },
            CAST => {
                ty = TypeId(r.next()?);
                let (opcode, flags) = codes::cast(r.next()?)?;
                put!(self, opcode, " ", Flags(r.next_or_zero(), flags), first, " to ", ty);
            }
            COMPARE => {
                let second = at.value(r)?;
                let (opcode, flags, condition) = codes::comparison(r.next()?)?;
                put!(self, opcode, " ", Flags(r.next_or_zero(), flags), condition, " ");
                put!(self, first, ", ", second);
                let bit = self.derived_type(Shape::Integer(1))?;
                ty = self.shaped_like(ty, bit)?;
            }
            SELECT => {
                let (other, condition) = (Typed(ty, at.value(r)?), self.operand(r, at)?);
                put!(self, "select ", Flags(r.next_or_zero(), FAST_MATH), condition);
                put!(self, ", ", first, ", ", other);
            }
            _ => put!(self, "freeze ", first),
        }
        Ok(ty)
    }

    fn rearrangement(&mut self, r: &mut Record, at: Position) -> Result<TypeId> {
        use inst::*;
        let whole @ Typed(mut ty, _) = self.operand(r, at)?;
        match r.code {
            EXTRACT_ELEMENT => {
                put!(self, "extractelement ", whole, ", ", self.operand(r, at)?);
                ty = self.types.scalar(ty)?;
            }
            INSERT_ELEMENT => {
                let element = Typed(self.types.scalar(ty)?, at.value(r)?);
                put!(self, "insertelement ", whole, ", ", element, ", ", self.operand(r, at)?);
            }
            SHUFFLE => {
                let (second, mask) = (Typed(ty, at.value(r)?), self.operand(r, at)?);
                put!(self, "shufflevector ", whole, ", ", second, ", ", mask);
                ty = self.shaped_like(mask.0, self.types.scalar(ty)?)?;
            }
            EXTRACT_VALUE => {
                put!(self, "extractvalue ", whole);
                for &index in r.rest {
                    put!(self, ", ", index);
                    ty = self.types.member(ty, index)?;
                }
            }
            _ => {
                put!(self, "insertvalue ", whole, ", ", self.operand(r, at)?);
                for &index in r.rest {
                    put!(self, ", ", index);
                }
            }
        }
        Ok(ty)
    }

    fn address(&mut self, r: &mut Record, at: Position) -> Result<TypeId> {
        let [flags, indexed] = r.take()?;
        let base @ Typed(mut ty, _) = self.operand(r, at)?;
        put!(self, "getelementptr ", address_flags(flags), TypeId(indexed), ", ", base);
        while !r.rest.is_empty() {
            let index = self.operand(r, at)?;
            put!(self, ", ", index);
            if self.types.scalar(ty)? == ty {
                ty = self.shaped_like(index.0, ty)?;
            }
        }
        Ok(ty)
    }

    fn phi(&mut self, r: &mut Record, at: Position) -> Result<TypeId> {
        let ty = TypeId(r.next()?);
        let (inputs, flags) = r.rest.as_chunks();
        put!(self, "phi ", Flags(flags.first().copied().unwrap_or(0), FAST_MATH), ty, " ");
        self.list(inputs, |p, &[distance, block]| {
            let value = ValueId(at.next.wrapping_sub(signed(distance) as u64));
            put!(p, "[ ", value, ", %", at.label(block)?);
            " ]".put(p)
        })?;
        Ok(ty)
    }

    fn terminator(&mut self, r: &mut Record, at: Position) -> Result<()> {
        use inst::*;
        match (r.code, r.rest) {
            (RETURN, []) => put!(self, "ret void"),
            (RETURN, _) => put!(self, "ret ", self.operand(r, at)?),
            (BRANCH, &[target]) => put!(self, "br label %", at.label(target)?),
            (BRANCH, _) => {
                let [taken, other] = r.take()?;
                put!(self, "br i1 ", at.value(r)?, ", label %", at.label(taken)?);
                put!(self, ", label %", at.label(other)?);
            }
            (SWITCH, _) => {
                let ty = TypeId(r.next()?);
                put!(self, "switch ", Typed(ty, at.value(r)?), ", label %", at.label(r.next()?)?);
                put!(self, " [");
                for &[case, target] in r.rest.as_chunks().0 {
                    put!(self, "\n    ", Typed(ty, ValueId(case)), ", label %", at.label(target)?);
                }
                put!(self, "\n  ]");
            }
            _ => put!(self, "unreachable"),
        }
        Ok(())
    }

    /// Takes an ordering and a scope.
    fn atomicity(&mut self, r: &mut Record) -> Result<()> {
        let [ordering, scope] = r.take()?;
        let scope = entry(&self.scopes, scope)?.clone();
        if !scope.is_empty() {
            put!(self, " syncscope(", Quoted(&scope), ")");
        }
        put!(self, " ", word(ORDERINGS, ordering, "the ordering")?);
        Ok(())
    }

    fn access(&mut self, r: &mut Record, at: Position) -> Result<Option<TypeId>> {
        use inst::*;
        match r.code {
            ALLOCA => return self.alloca(r).map(Some),
            FENCE => return "fence".put(self).and_then(|()| self.atomicity(r)).map(|()| None),
            _ => {}
        }
        let pointer = self.operand(r, at)?;
        let is_atomic = matches!(r.code, ATOMIC_LOAD | ATOMIC_STORE);
        let atomic = if is_atomic { "atomic " } else { "" };
        let (ty, align) = match r.code {
            LOAD | ATOMIC_LOAD => {
                let [ty, align, volatile] = r.take()?;
                put!(
                    self,
                    "load ",
                    atomic,
                    word_if(volatile, "volatile "),
                    TypeId(ty),
                    ", ",
                    pointer
                );
                (Some(TypeId(ty)), align)
            }
            STORE | ATOMIC_STORE => {
                let (value, [align, volatile]) = (self.operand(r, at)?, r.take()?);
                put!(self, "store ", atomic, word_if(volatile, "volatile "), value, ", ", pointer);
                (None, align)
            }
            ATOMIC_RMW => {
                let (value, [operation, volatile]) = (self.operand(r, at)?, r.take()?);
                let operation = word(ATOMIC_OPERATIONS, operation, "the atomic operation")?;
                put!(self, "atomicrmw ", word_if(volatile, "volatile "), operation, " ");
                put!(self, pointer, ", ", value);
                self.atomicity(r)?;
                (Some(value.0), r.next_or_zero())
            }
            _ => {
                let expected @ Typed(ty, _) = self.operand(r, at)?;
                let (new, volatile) = (Typed(ty, at.value(r)?), r.next()?);
                let [_, _, failure, weak] = { *r }.take()?;
                put!(self, "cmpxchg ", word_if(weak, "weak "), word_if(volatile, "volatile "));
                put!(self, pointer, ", ", expected, ", ", new);
                self.atomicity(r)?;
                put!(self, " ", word(ORDERINGS, failure, "the ordering")?);
                let fields = [ty, self.derived_type(Shape::Integer(1))?].into();
                let pair = self.derived_type(Shape::Struct { fields, is_packed: false })?;
                (Some(pair), r.rest.get(2).copied().unwrap_or(0))
            }
        };
        if is_atomic {
            self.atomicity(r)?;
        }
        Alignment(", ", align).put(self).map(|()| ty)
    }

    fn alloca(&mut self, r: &mut Record) -> Result<TypeId> {
        let [ty, count_type, count, packed] = r.take()?;
        let space = r.next().unwrap_or(self.stack_space);
        let marks =
            [word_if(packed & 1 << 5, "inalloca "), word_if(packed & 1 << 7, "swifterror ")];
        put!(self, "alloca ", marks[0], marks[1], TypeId(ty));
        if !matches!(&entry(&self.values, count)?.spelling, Spelling::Text(text) if **text == *"1")
        {
            put!(self, ", ", Typed(TypeId(count_type), ValueId(count)));
        }
        // The marks interrupt the bits of the alignment.
        put!(self, Alignment(", ", packed & 31 | (packed >> 8 & 7) << 5));
        put!(self, word_if(space, ","), Space(space));
        self.derived_type(Shape::Pointer { space })
    }

    fn call(&mut self, r: &mut Record, at: Position, bundles: &[Record]) -> Result<TypeId> {
        let CallHeader { list, marks, flags, ty } = call_header(r)?;
        let (signature, callee) = (self.types.signature(ty)?, self.operand(r, at)?);
        let tails = [(14, "musttail "), (16, "notail "), (0, "tail ")];
        put!(self, tails.iter().find(|it| marks >> it.0 & 1 != 0).map_or("", |it| it.1), "call ");
        put!(self, Flags(flags, FAST_MATH), Convention(marks >> 1 & 0x3FF));
        put!(self, Slot(list, attributes::RESULT));
        put!(self, if signature.is_variadic { ty } else { signature.result }, " ", callee.1, "(");
        let mut position = 0;
        while position < signature.params.len() || signature.is_variadic && !r.rest.is_empty() {
            let Typed(ty, value) = match signature.params.get(position) {
                Some(&ty) => Typed(ty, at.value(r)?),
                None => self.operand(r, at)?,
            };
            position += 1;
            put!(self, if position > 1 { ", " } else { "" }, ty, " ", Slot(list, position as u64));
            match self.types.shape(ty)? {
                Shape::Metadata => put!(self, NodeId(value.0)),
                _ => put!(self, value),
            }
        }
        put!(self, ")", Slot(list, attributes::FUNCTION));
        if !bundles.is_empty() {
            put!(self, " [ ");
            self.list(bundles, |p, &bundle| p.bundle(bundle, at))?;
            put!(self, " ]");
        }
        Ok(signature.result)
    }

    fn bundle(&mut self, mut record: Record, at: Position) -> Result<()> {
        let (tag, mut separator) = (entry(&self.bundle_tags, record.next()?)?.clone(), "");
        put!(self, Quoted(&tag), "(");
        while let Some(&first) = record.rest.first() {
            put!(self, std::mem::replace(&mut separator, ", "));
            if first == METADATA_MARK {
                record.next()?;
                put!(self, "metadata ", NodeId(at.value(&mut record)?.0));
            } else {
                put!(self, self.operand(&mut record, at)?);
            }
        }
        ")".put(self)
    }
}
