//! The intrinsics that become several generic operations.

mod float;
mod integer;
mod masked;
mod table;
mod vector;

pub(super) use table::ROWS;

use super::words::Words;
use crate::ir::{Flags, Opcode, Operand, Reg, Type, op};
use crate::opt::Cursor;
use crate::rewrite::{Emit, Op};
use smallvec::SmallVec;

pub(super) type Regs = SmallVec<[Reg; 4]>;
/// The results of a call, or why it has none.
pub(super) type Expanded = Result<Regs, Problem>;
pub(super) type Expansion = fn(&mut Cursor<'_>, &Call) -> Expanded;

/// A call that fits its signature.
pub(super) struct Call {
    pub arguments: Regs,
    pub results: SmallVec<[Type; 2]>,
    pub flags: Flags,
    pub words: Words,
}

pub(super) enum Problem {
    /// LLVM would refuse the call too.
    Invalid(&'static str),
    Unsupported(&'static str),
}

/// For what a signature cannot say.
fn require(holds: bool, otherwise: &'static str) -> Result<(), Problem> {
    if holds { Ok(()) } else { Err(Problem::Invalid(otherwise)) }
}

fn one(result: Reg) -> Expanded {
    Ok(Regs::from_elem(result, 1))
}

impl Call {
    /// An `immarg`.
    fn constant(&self, b: &Cursor<'_>, index: usize) -> u64 {
        b.body.constant(self.arguments[index]).unwrap_or(0)
    }

    /// An operation on one value, with the call's flags.
    fn unary(&self, b: &mut Cursor<'_>, opcode: Opcode, x: Reg) -> Reg {
        b.emit(&Op { opcode, flags: self.flags, ty: b.ty(x), uses: &[x.into()] })
    }
}

/// The elements of a vector. A scalar is one of one element.
fn elements(b: &mut Cursor<'_>, x: Reg) -> Regs {
    let ty = b.ty(x);
    let element = |lane: u32| {
        let lane = b.constant(Type::I32, lane.into());
        b.op(op::G_EXTRACT_VECTOR_ELT, ty.element(), &[x.into(), lane.into()])
    };
    if ty.is_vector() { (0..ty.lanes()).map(element).collect() } else { Regs::from_elem(x, 1) }
}

/// The inverse of [`elements`].
fn vector_of(b: &mut Cursor<'_>, ty: Type, elements: impl IntoIterator<Item = Reg>) -> Reg {
    let elements: SmallVec<[Operand; 8]> = elements.into_iter().map(Operand::Reg).collect();
    if ty.is_vector() { b.op(op::G_BUILD_VECTOR, ty, &elements) } else { elements[0].reg() }
}

fn require_mask(mask: Type, data: Type) -> Result<(), Problem> {
    require(mask == data.with_element(Type::I1), "its mask needs an `i1` for each element")
}
