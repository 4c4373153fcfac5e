//! The table of values, and the constants in it.

use super::codes::{self, ADDRESS_FLAGS};
use super::printer::{Flags, Printer, Put, Quoted, entry, put};
use super::stream::{Contents, Record, signed, string};
use super::types::{Float, Shape, TypeId, braces};
use super::{Fault, Result};
use gisel::limits::MAX_NESTING;

const SET_TYPE: u32 = 1;
const NULL: u32 = 2;
const UNDEF: u32 = 3;
const INTEGER: u32 = 4;
const WIDE_INTEGER: u32 = 5;
const FLOAT: u32 = 6;
const AGGREGATE: u32 = 7;
const STRING: u32 = 8;
const C_STRING: u32 = 9;
const BINARY: u32 = 10;
const CAST: u32 = 11;
const OLD_ADDRESS: u32 = 12;
const SELECT: u32 = 13;
const EXTRACT_ELEMENT: u32 = 14;
const INSERT_ELEMENT: u32 = 15;
const SHUFFLE: u32 = 16;
const COMPARE: u32 = 17;
const RESIZING_SHUFFLE: u32 = 19;
const OLD_INBOUNDS_ADDRESS: u32 = 20;
const BLOCK_ADDRESS: u32 = 21;
const DATA: u32 = 22;
const OLD_INRANGE_ADDRESS: u32 = 24;
const NEGATE: u32 = 25;
const POISON: u32 = 26;
const LOCAL_EQUIVALENT: u32 = 27;
const NO_CFI: u32 = 29;
const ASSEMBLY: u32 = 30;
const INRANGE_ADDRESS: u32 = 31;
const ADDRESS: u32 = 32;

#[derive(Clone, Copy)]
pub struct ValueId(pub u64);

/// A value after its type.
#[derive(Clone, Copy)]
pub struct Typed(pub TypeId, pub ValueId);

pub struct Value {
    pub ty: TypeId,
    pub spelling: Spelling,
}

pub enum Spelling {
    /// A local value that has no name.
    Number(u64),
    Text(Box<str>),
    /// It can name constants that come later, so it is spelt at each use.
    Compound(Box<Compound>),
}

/// Typed operands with commas between them, and the text before and after those.
pub struct Compound {
    open: Box<str>,
    operands: Vec<u64>,
    close: Box<str>,
}

impl Put for Typed {
    #[inline]
    fn put(self, p: &mut Printer) -> Result<()> {
        put!(p, self.0, " ");
        self.1.put(p)
    }
}

impl Put for ValueId {
    fn put(self, p: &mut Printer) -> Result<()> {
        // The compounds that have been opened, each with the position of its next operand.
        let (mut open, mut id) = (Vec::new(), self.0);
        loop {
            match &entry(&p.values, id)?.spelling {
                &Spelling::Number(number) => put!(p, "%", number),
                Spelling::Text(text) => p.out.push_str(text),
                // The parser has the exact limit, for aggregates and then for expressions in them.
                Spelling::Compound(_) if open.len() > 2 * MAX_NESTING => {
                    return Err(Fault::TooDeep);
                }
                Spelling::Compound(compound) => {
                    p.out.push_str(&compound.open);
                    open.push((id as usize, 0));
                }
            }
            id = loop {
                p.check_size()?;
                let Some((outer, next)) = open.last_mut() else { return Ok(()) };
                if let Spelling::Compound(compound) = &p.values[*outer].spelling {
                    if let Some(&operand) = compound.operands.get(*next) {
                        p.out.push_str(if *next == 0 { "" } else { ", " });
                        *next += 1;
                        break operand;
                    }
                    p.out.push_str(&compound.close);
                }
                open.pop();
            };
            put!(p, entry(&p.values, id)?.ty, " ");
        }
    }
}

impl Printer {
    /// A value that has been defined, with its type.
    pub fn typed(&self, id: u64) -> Result<Typed> {
        Ok(Typed(entry(&self.values, id)?.ty, ValueId(id)))
    }

    pub fn constants(&mut self, contents: &Contents) -> Result<()> {
        let mut ty = self.derived_type(Shape::Integer(32))?;
        for mut record in contents.records() {
            self.stream.byte = record.byte;
            if record.code == SET_TYPE {
                ty = TypeId(record.next()?);
                continue;
            }
            let mut operands = None;
            let open = self.capture(|p| p.constant(record, ty).map(|it| operands = it))?;
            let spelling = match operands {
                None => Spelling::Text(open),
                Some(operands) => {
                    let close = self.capture(|p| p.close_constant(record.code, ty))?;
                    Spelling::Compound(Box::new(Compound { open, operands, close }))
                }
            };
            self.values.push(Value { ty, spelling });
        }
        Ok(())
    }

    /// Puts a constant. Of one with operands it puts only the start, and gives those.
    fn constant(&mut self, mut record: Record, ty: TypeId) -> Result<Option<Vec<u64>>> {
        let shape = self.types.shape(ty)?.clone();
        match record.code {
            NULL => match shape {
                Shape::Integer(_) | Shape::Float(_) => self.scalar(ty, 0)?,
                Shape::Pointer { .. } => put!(self, "null"),
                _ => put!(self, "zeroinitializer"),
            },
            UNDEF => put!(self, "undef"),
            POISON => put!(self, "poison"),
            INTEGER | WIDE_INTEGER | FLOAT => {
                let scalar = self.types.scalar(ty)?;
                if scalar != ty {
                    put!(self, "splat (", scalar, " ");
                }
                match record.code {
                    INTEGER => self.scalar(scalar, signed(record.next()?) as u64)?,
                    FLOAT => self.scalar(scalar, record.next()?)?,
                    _ => self.wide_integer(record.rest)?,
                }
                put!(self, if scalar != ty { ")" } else { "" });
            }
            STRING | C_STRING => {
                let mut bytes = string(record.rest);
                bytes.extend((record.code == C_STRING).then_some(0));
                put!(self, "c", Quoted(&bytes));
            }
            DATA => {
                let (element, [open, close]) = (self.types.member(ty, 0)?, brackets(&shape));
                put!(self, open);
                self.list(record.rest, |p, &bits| {
                    put!(p, element, " ");
                    p.scalar(element, bits)
                })?;
                put!(self, close);
            }
            AGGREGATE => {
                put!(self, brackets(&shape)[0]);
                return Ok(Some(record.rest.into()));
            }
            ASSEMBLY => self.assembly(record)?,
            // The parser refuses these at their first word.
            BLOCK_ADDRESS => put!(self, "blockaddress()"),
            LOCAL_EQUIVALENT => put!(self, "dso_local_equivalent"),
            NO_CFI => put!(self, "no_cfi"),
            _ => return self.expression(record, ty).map(Some),
        }
        Ok(None)
    }

    fn close_constant(&mut self, code: u32, ty: TypeId) -> Result<()> {
        match code {
            AGGREGATE => put!(self, brackets(self.types.shape(ty)?)[1]),
            CAST => put!(self, " to ", ty, ")"),
            _ => put!(self, ")"),
        }
        Ok(())
    }

    /// Puts the start of a constant expression, and gives its operands.
    fn expression(&mut self, mut record: Record, ty: TypeId) -> Result<Vec<u64>> {
        let (opcode, operands) = match record.code {
            BINARY => {
                let [number, first, second] = record.take()?;
                let (opcode, flags) = codes::binary(number, self.types.is_float(ty)?)?;
                put!(self, opcode, " ", Flags(record.next_or_zero(), flags), "(");
                return Ok(vec![first, second]);
            }
            COMPARE => {
                let [_, first, second, condition] = record.take()?;
                let (opcode, _, condition) = codes::comparison(condition)?;
                put!(self, opcode, " ", condition, " (");
                return Ok(vec![first, second]);
            }
            CAST => {
                let [number, _, value] = record.take()?;
                (codes::cast(number)?.0, vec![value])
            }
            NEGATE => ("fneg", record.take().map(|[_, value]| vec![value])?),
            SELECT => ("select", record.take::<3>()?.into()),
            EXTRACT_ELEMENT => ("extractelement", record.take().map(|[_, v, _, at]| vec![v, at])?),
            INSERT_ELEMENT => ("insertelement", record.take().map(|[v, x, _, at]| vec![v, x, at])?),
            SHUFFLE => ("shufflevector", record.take::<3>()?.into()),
            RESIZING_SHUFFLE => ("shufflevector", record.take::<4>()?[1..].into()),
            OLD_ADDRESS | OLD_INBOUNDS_ADDRESS | OLD_INRANGE_ADDRESS | INRANGE_ADDRESS
            | ADDRESS => return self.constant_address(record),
            code => return Err(Fault::Unknown("the constant", code.into())),
        };
        put!(self, opcode, " (");
        Ok(operands)
    }

    fn constant_address(&mut self, mut record: Record) -> Result<Vec<u64>> {
        let indexed = TypeId(record.next()?);
        let flags = match record.code {
            OLD_ADDRESS => 0,
            OLD_INBOUNDS_ADDRESS => 1,
            OLD_INRANGE_ADDRESS => record.next()? & 1,
            _ => record.next()?,
        };
        if record.code == INRANGE_ADDRESS {
            let bits = record.next()?;
            record.skip_range(bits)?;
        }
        put!(self, "getelementptr ", address_flags(flags), "(", indexed, ", ");
        Ok(record.rest.as_chunks().0.iter().map(|&[_, value]| value).collect())
    }

    fn assembly(&mut self, mut record: Record) -> Result<()> {
        const FLAGS: &[&str] = &["sideeffect", "alignstack", "inteldialect", "unwind"];
        let [_, flags] = record.take()?;
        let mut text = || record.next().and_then(|len| record.take_many(len)).map(string);
        put!(self, "asm ", Flags(flags, FLAGS), Quoted(&text()?), ", ", Quoted(&text()?));
        Ok(())
    }

    /// An integer or a float of at most 64 bits.
    fn scalar(&mut self, ty: TypeId, bits: u64) -> Result<()> {
        match *self.types.shape(ty)? {
            Shape::Integer(1) => (if bits & 1 == 0 { "false" } else { "true" }).put(self),
            Shape::Integer(width) => {
                let value = crate::literals::sign_extend(bits, width.clamp(1, 64) as u32);
                put!(self, if value < 0 { "-" } else { "" });
                value.unsigned_abs().put(self)
            }
            Shape::Float(Float::Half) => format_args!("0xH{bits:04X}").put(self),
            Shape::Float(Float::Brain) => format_args!("0xR{bits:04X}").put(self),
            Shape::Float(Float::Single) => {
                format_args!("0x{:016X}", widened(bits as u32)).put(self)
            }
            Shape::Float(_) => format_args!("0x{bits:016X}").put(self),
            _ => Err(Fault::Malformed("a number has a type of another kind")),
        }
    }

    fn wide_integer(&mut self, words: &[u64]) -> Result<()> {
        put!(self, "u0x0");
        words.iter().rev().try_for_each(|&word| format_args!("{:016X}", signed(word)).put(self))
    }
}

/// `inbounds` implies `nusw`, which text then leaves out.
pub fn address_flags(bits: u64) -> Flags {
    Flags(bits & !((bits & 1) << 1), ADDRESS_FLAGS)
}

fn brackets(shape: &Shape) -> [&'static str; 2] {
    match *shape {
        Shape::Struct { is_packed, .. } => braces(is_packed),
        Shape::Vector { .. } => ["<", ">"],
        _ => ["[", "]"],
    }
}

/// The bits of the double that text has for a float.
fn widened(bits: u32) -> u64 {
    let value = f32::from_bits(bits);
    if !value.is_nan() {
        return f64::from(value).to_bits();
    }
    // A conversion would make it quiet.
    u64::from(bits >> 31) << 63 | 0x7FF << 52 | u64::from(bits & 0x7F_FFFF) << 29
}
