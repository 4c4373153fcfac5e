//! Generic operations on whole values.

use super::{Lane, Value, float, integer, target};
use crate::logic::Term;
use gisel::ir::{Flags, FloatPredicate, IntPredicate, Opcode, Type, op};
use gisel_amdgpu_isa::Processor;

#[derive(Clone, PartialEq)]
pub enum Operand {
    Value(Value),
    /// An immediate, in 64 bits.
    Number(Term),
    IntPredicate(IntPredicate),
    FloatPredicate(FloatPredicate),
}

impl From<Value> for Operand {
    fn from(value: Value) -> Operand {
        Operand::Value(value)
    }
}

#[derive(Clone)]
pub struct Operation {
    pub opcode: Opcode,
    /// Each with whether the instruction has it.
    pub flags: Vec<(Flags, Term)>,
    pub results: Vec<Type>,
    pub operands: Vec<Operand>,
}

/// How an operation is read.
#[derive(Clone, Copy)]
pub struct Reading {
    /// Its results say all that is allowed. Otherwise they are any one of those.
    pub is_pattern: bool,
    pub processor: &'static Processor,
    /// A minimum or a maximum makes a NaN of a signalling one.
    pub has_ieee_mode: bool,
}

/// An operation on one element of each operand.
pub struct Element<'a> {
    pub operation: &'a Operation,
    pub reading: Reading,
    /// Of the operands that are values or numbers.
    pub lanes: Vec<Lane>,
    pub types: Vec<Type>,
    /// Of the first result.
    pub ty: Type,
}

impl Element<'_> {
    pub fn arg(&self, index: usize) -> Term {
        self.lanes[index].bits
    }

    pub fn has(&self, flag: Flags) -> Term {
        Term::any(self.operation.flags.iter().filter(|it| it.0 == flag).map(|it| it.1))
    }

    fn results(&self) -> Option<Vec<Lane>> {
        let (first, width) = (self.lanes[0], self.ty.bits());
        let results = match self.operation.opcode {
            op::G_SELECT => {
                let (yes, no, choose) =
                    (self.lanes[1], self.lanes[2], |a, b| first.bits.select(a, b));
                let poison = first.poison | choose(yes.poison, no.poison);
                let (bits, free) = (choose(yes.bits, no.bits), choose(yes.free, no.free));
                return Some(vec![Lane { bits, free, poison }]);
            }
            op::G_FREEZE => {
                return Some(vec![
                    Lane { poison: Term::truth(false), ..first }.freed_if(first.poison),
                ]);
            }
            op::G_ANYEXT => {
                let above = Term::constant(first.bits.width(), 0).under(!Term::constant(width, 0));
                let wide = first.moved(|bits| bits.resize(width));
                vec![Lane { free: wide.free | above.low(width), ..wide }]
            }
            _ => integer::results(self)
                .or_else(|| float::results(self))
                .or_else(|| target::results(self))?,
        };
        let poison = Term::any(self.lanes.iter().map(|it| it.poison));
        Some(results.into_iter().map(|lane| lane.poisoned_if(poison)).collect())
    }
}

impl Operation {
    pub fn new(opcode: Opcode, ty: Type, operands: impl IntoIterator<Item = Operand>) -> Operation {
        Operation {
            opcode,
            flags: Vec::new(),
            results: vec![ty],
            operands: operands.into_iter().collect(),
        }
    }

    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.operands
            .iter()
            .filter_map(|it| if let Operand::Value(value) = it { Some(value) } else { None })
    }

    /// `None` if the opcode has been given no meaning.
    pub fn meaning(&self, reading: Reading) -> Option<Vec<Value>> {
        let (ty, values) = (self.results[0], self.values().collect::<Vec<_>>());
        let results = match self.opcode {
            op::G_IMPLICIT_DEF => {
                vec![Value {
                    ty,
                    lanes: vec![Lane::undefined(ty.element_bits()); ty.lanes() as usize],
                }]
            }
            op::G_BITCAST => vec![values[0].reinterpreted(ty)],
            op::G_MERGE_VALUES => {
                let lanes = values.iter().map(|it| it.whole()).collect();
                vec![Value::new(ty, Value { ty, lanes }.whole())]
            }
            op::G_VECREDUCE_ADD => {
                let add =
                    |a: Lane, b: Lane| Lane::from(a.bits + b.bits).poisoned_if(a.poison | b.poison);
                vec![Value::new(ty, values[0].lanes.iter().copied().reduce(add)?)]
            }
            // The target's own opcodes take a vector as the word that holds it.
            opcode if opcode.0 >= Opcode::FIRST_TARGET => {
                let lanes =
                    self.element(reading, ty, |value| (value.whole(), value.ty)).results()?;
                self.results.iter().zip(lanes).map(|(&ty, lane)| Value::new(ty, lane)).collect()
            }
            _ => {
                let mut results: Vec<_> =
                    self.results.iter().map(|&ty| Value { ty, lanes: Vec::new() }).collect();
                for index in 0..ty.lanes() as usize {
                    let lane = |value: &Value| {
                        (value.lanes[index % value.lanes.len()], value.ty.element())
                    };
                    let lanes = self.element(reading, ty.element(), lane).results()?;
                    results.iter_mut().zip(lanes).for_each(|(value, lane)| value.lanes.push(lane));
                }
                results
            }
        };
        Some(if reading.is_pattern {
            results
        } else {
            results.iter().map(|it| it.map(Lane::settled)).collect()
        })
    }

    fn element(
        &self,
        reading: Reading,
        ty: Type,
        part: impl Fn(&Value) -> (Lane, Type),
    ) -> Element<'_> {
        let operands = self.operands.iter().filter_map(|operand| match operand {
            Operand::Value(value) => Some(part(value)),
            &Operand::Number(number) => Some((number.into(), Type::I64)),
            _ => None,
        });
        let (lanes, types) = operands.unzip();
        Element { operation: self, reading, lanes, types, ty }
    }

    /// Whether the verifier takes these types, beyond what the signature says.
    pub fn is_well_typed(&self) -> bool {
        let (to, mut values) = (self.results[0], self.values());
        let Some(from) = values.next().map(|it| it.ty) else { return true };
        let (wide, narrow) = (to.element_bits(), from.element_bits());
        match self.opcode {
            op::G_ZEXT | op::G_SEXT | op::G_ANYEXT | op::G_FPEXT => wide > narrow,
            op::G_TRUNC | op::G_FPTRUNC => wide < narrow,
            op::G_BITCAST => {
                to != from && to.bits() == from.bits() && !to.is_pointer() && !from.is_pointer()
            }
            op::G_PTR_ADD | op::G_PTRMASK => values.all(|it| it.ty.bits() == to.bits()),
            op::G_BSWAP => wide % 16 == 0,
            op::G_SCMP | op::G_UCMP | op::G_SEXT_INREG => wide > 1,
            op::G_FPOWI => to.is_float(),
            op::G_ICMP => !from.is_float(),
            _ => true,
        }
    }
}
