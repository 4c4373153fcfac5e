//! The table of types. A typed pointer is spelt as an opaque one.

use super::printer::{Name, Printer, Put, Quoted, entry, put};
use super::stream::{Contents, Record, string};
use super::{Fault, Result};
use hashbrown::HashMap;
use std::rc::Rc;

const COUNT: u32 = 1;
const VOID: u32 = 2;
const OPAQUE: u32 = 6;
const INTEGER: u32 = 7;
const TYPED_POINTER: u32 = 8;
const ARRAY: u32 = 11;
const VECTOR: u32 = 12;
const METADATA: u32 = 16;
const STRUCT: u32 = 18;
const NAME: u32 = 19;
const NAMED_STRUCT: u32 = 20;
const FUNCTION: u32 = 21;
const POINTER: u32 = 25;
const TARGET: u32 = 26;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct TypeId(pub u64);

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Float {
    Half,
    Brain,
    Single,
    Double,
    /// One of over 64 bits, which the parser refuses.
    Wide,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Shape {
    Void,
    Metadata,
    Integer(u64),
    Float(Float),
    Pointer { space: u64 },
    Vector { len: u64, element: TypeId },
    Array { len: u64, element: TypeId },
    Struct { fields: Rc<[TypeId]>, is_packed: bool },
    Function(Signature),
    Other,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Signature {
    pub result: TypeId,
    pub params: Rc<[TypeId]>,
    pub is_variadic: bool,
}

#[derive(Default)]
pub struct Types {
    all: Vec<(Shape, Box<str>)>,
    /// The types of results, which records leave to be worked out.
    derived: HashMap<Shape, TypeId>,
}

impl Types {
    #[inline]
    pub fn shape(&self, ty: TypeId) -> Result<&Shape> {
        Ok(&entry(&self.all, ty.0)?.0)
    }

    /// The type itself, unless it is a vector.
    pub fn scalar(&self, ty: TypeId) -> Result<TypeId> {
        Ok(if let &Shape::Vector { element, .. } = self.shape(ty)? { element } else { ty })
    }

    pub fn is_float(&self, ty: TypeId) -> Result<bool> {
        Ok(matches!(self.shape(self.scalar(ty)?)?, Shape::Float(_)))
    }

    pub fn signature(&self, ty: TypeId) -> Result<Signature> {
        match self.shape(ty)? {
            Shape::Function(signature) => Ok(signature.clone()),
            _ => Err(Fault::Malformed("a function has a type of another kind")),
        }
    }

    pub fn member(&self, ty: TypeId, index: u64) -> Result<TypeId> {
        match self.shape(ty)? {
            Shape::Struct { fields, .. } => entry(fields, index).copied(),
            &Shape::Array { element, .. } | &Shape::Vector { element, .. } => Ok(element),
            _ => Err(Fault::Malformed("a scalar is taken for an aggregate")),
        }
    }
}

impl Put for TypeId {
    #[inline]
    fn put(self, printer: &mut Printer) -> Result<()> {
        printer.out.push_str(&entry(&printer.types.all, self.0)?.1);
        printer.check_size()
    }
}

fn ids(operands: &[u64]) -> Rc<[TypeId]> {
    operands.iter().copied().map(TypeId).collect()
}

/// The shape of a type, and its spelling if that is one word.
fn decode(mut record: Record) -> Result<(Shape, Option<&'static str>)> {
    let word = |shape, word| Ok((shape, Some(word)));
    let shape = match record.code {
        VOID => return word(Shape::Void, "void"),
        METADATA => return word(Shape::Metadata, "metadata"),
        3 => return word(Shape::Float(Float::Single), "float"),
        4 => return word(Shape::Float(Float::Double), "double"),
        5 => return word(Shape::Other, "label"),
        10 => return word(Shape::Float(Float::Half), "half"),
        13 => return word(Shape::Float(Float::Wide), "x86_fp80"),
        14 => return word(Shape::Float(Float::Wide), "fp128"),
        15 => return word(Shape::Float(Float::Wide), "ppc_fp128"),
        17 => return word(Shape::Other, "x86_mmx"),
        22 => return word(Shape::Other, "token"),
        23 => return word(Shape::Float(Float::Brain), "bfloat"),
        24 => return word(Shape::Other, "x86_amx"),
        OPAQUE | TARGET => Shape::Other,
        INTEGER => Shape::Integer(record.next()?),
        POINTER => Shape::Pointer { space: record.next()? },
        TYPED_POINTER => Shape::Pointer { space: record.next().map(|_| record.next_or_zero())? },
        ARRAY => Shape::Array { len: record.next()?, element: TypeId(record.next()?) },
        VECTOR => Shape::Vector { len: record.next()?, element: TypeId(record.next()?) },
        STRUCT | NAMED_STRUCT => {
            Shape::Struct { is_packed: record.next()? != 0, fields: ids(record.rest) }
        }
        FUNCTION => {
            let (is_variadic, result) = (record.next()? != 0, TypeId(record.next()?));
            Shape::Function(Signature { result, params: ids(record.rest), is_variadic })
        }
        code => return Err(Fault::Unknown("the type", code.into())),
    };
    Ok((shape, None))
}

impl Printer {
    /// Fills the table, and puts the definitions of the named types.
    pub fn type_table(&mut self, contents: &Contents) -> Result<()> {
        // A named type can be used before its record, so all names come first.
        let (mut name, mut unnamed, first) = (Vec::new(), 0u64.., self.types.all.len());
        for record in contents.records().filter(|record| record.code != COUNT) {
            self.stream.byte = record.byte;
            if record.code == NAME {
                name = string(record.rest);
                continue;
            }
            let ((shape, word), name) = (decode(record)?, std::mem::take(&mut name));
            let text = self.capture(|p| {
                match record.code {
                    OPAQUE | NAMED_STRUCT if name.is_empty() => {
                        put!(p, "%", unnamed.next().unwrap_or_default())
                    }
                    OPAQUE | NAMED_STRUCT => put!(p, "%", Name(&name)),
                    TARGET => put!(p, "target(", Quoted(&name), ")"),
                    _ => put!(p, word.unwrap_or_default()),
                }
                Ok(())
            })?;
            self.types.all.push((shape, text));
        }
        let records = contents.records().filter(|record| !matches!(record.code, COUNT | NAME));
        for (index, record) in (first..).zip(records) {
            self.stream.byte = record.byte;
            let (ty, shape) = (TypeId(index as u64), self.types.all[index].0.clone());
            match (record.code, &shape) {
                (OPAQUE, _) => put!(self, ty, " = type opaque\n"),
                (NAMED_STRUCT, _) => put!(self, ty, " = type ", &shape, "\n"),
                (VECTOR, &Shape::Vector { len, element }) if record.rest.get(2) == Some(&1) => {
                    self.types.all[index].1 = self.capture(|p| {
                        put!(p, "<vscale x ", len, " x ", element);
                        ">".put(p)
                    })?;
                }
                _ if self.types.all[index].1.is_empty() => {
                    self.types.all[index].1 = self.capture(|p| shape.put(p))?;
                }
                _ => {}
            }
        }
        Ok(())
    }

    pub fn derived_type(&mut self, shape: Shape) -> Result<TypeId> {
        if let Some(&ty) = self.types.derived.get(&shape) {
            return Ok(ty);
        }
        let (ty, text) = (TypeId(self.types.all.len() as u64), self.capture(|p| shape.put(p))?);
        self.types.all.push((shape.clone(), text));
        self.types.derived.insert(shape, ty);
        Ok(ty)
    }

    /// `element`, or a vector of it if `model` is one.
    pub fn shaped_like(&mut self, model: TypeId, element: TypeId) -> Result<TypeId> {
        match *self.types.shape(model)? {
            Shape::Vector { len, .. } => self.derived_type(Shape::Vector { len, element }),
            _ => Ok(element),
        }
    }
}

/// The brackets of a struct, as a type or a constant.
pub fn braces(is_packed: bool) -> [&'static str; 2] {
    if is_packed { ["<{ ", " }>"] } else { ["{ ", " }"] }
}

/// ` addrspace(N)`, unless that is 0.
pub struct Space(pub u64);

impl Put for Space {
    fn put(self, printer: &mut Printer) -> Result<()> {
        if self.0 != 0 {
            put!(printer, " addrspace(", self.0, ")");
        }
        Ok(())
    }
}

impl Signature {
    /// What ends the parameters.
    pub fn close(&self) -> &'static str {
        match (self.is_variadic, self.params.is_empty()) {
            (true, true) => "...)",
            (true, false) => ", ...)",
            (false, _) => ")",
        }
    }
}

impl Put for &Shape {
    fn put(self, p: &mut Printer) -> Result<()> {
        match self {
            &Shape::Integer(bits) => put!(p, "i", bits),
            &Shape::Pointer { space } => put!(p, "ptr", Space(space)),
            &Shape::Vector { len, element } => put!(p, "<", len, " x ", element, ">"),
            &Shape::Array { len, element } => put!(p, "[", len, " x ", element, "]"),
            Shape::Struct { fields, is_packed } => {
                let [open, close] = braces(*is_packed);
                put!(p, open);
                p.list(fields.iter(), |p, ty| ty.put(p))?;
                put!(p, close);
            }
            Shape::Function(signature) => {
                put!(p, signature.result, " (");
                p.list(signature.params.iter(), |p, ty| ty.put(p))?;
                put!(p, signature.close());
            }
            Shape::Void | Shape::Metadata | Shape::Float(_) | Shape::Other => {}
        }
        Ok(())
    }
}
