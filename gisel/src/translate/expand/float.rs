//! Roundings to integers, pairs of results, and floats in a mode that is not the default.

use super::{Call, Expanded, Problem, Regs, one, require};
use crate::ir::FloatPredicate::{Oeq, Ogt, Olt};
use crate::ir::op::*;
use crate::ir::{IntPredicate, Opcode, Operand, Reg, Type};
use crate::opt::Cursor;
use crate::rewrite::{Emit, Op};
use crate::translate::words::Rounding;
use smallvec::{SmallVec, smallvec};

/// `lround`, `lrint` and their kin.
pub fn to_integer(b: &mut Cursor<'_>, call: &Call, rounding: Opcode) -> Expanded {
    let whole = call.unary(b, rounding, call.arguments[0]);
    one(b.op(G_FPTOSI, call.results[0], &[whole.into()]))
}

pub fn sine_and_cosine(b: &mut Cursor<'_>, call: &Call) -> Expanded {
    Ok([G_FSIN, G_FCOS]
        .map(|opcode| call.unary(b, opcode, call.arguments[0]))
        .into_iter()
        .collect())
}

/// `modf`. An infinity has no fraction.
pub fn fraction_and_whole(b: &mut Cursor<'_>, call: &Call) -> Expanded {
    let x = call.arguments[0];
    let whole = call.unary(b, G_INTRINSIC_TRUNC, x);
    let (fraction, zero) = (b.binary(G_FSUB, x, whole), b.constant(b.ty(x), 0));
    let is_whole = b.fcmp(Oeq, x, whole);
    let fraction = b.select(is_whole, zero, fraction);
    Ok(smallvec![b.binary(G_FCOPYSIGN, fraction, x), whole])
}

pub fn to_half_bits(b: &mut Cursor<'_>, call: &Call) -> Expanded {
    let half = b.cast(G_FPTRUNC, Type::F16, call.arguments[0]);
    one(b.to_int(half))
}

pub fn from_half_bits(b: &mut Cursor<'_>, call: &Call) -> Expanded {
    let half = b.bitcast(Type::F16, call.arguments[0]);
    one(b.cast(G_FPEXT, call.results[0], half))
}

/// `fptrunc.round`: the nearest float, or its neighbour if that is on the wrong side.
pub fn truncate_directed(b: &mut Cursor<'_>, call: &Call) -> Expanded {
    let (x, ty) = (call.arguments[0], call.results[0]);
    require(ty.lanes() == b.ty(x).lanes(), "its result needs as many elements as its argument")?;
    let nearest = b.op(G_FPTRUNC, ty, &[x.into()]);
    let (exact, bits) = (b.op(G_FPEXT, b.ty(x), &[nearest.into()]), b.to_int(nearest));
    let (outward, inward) = (b.binary_imm(G_ADD, bits, 1), b.binary_imm(G_SUB, bits, 1));
    let is_negative = b.icmp_imm(IntPredicate::Slt, bits, 0);
    let (is_wrong, neighbour) = match call.words.rounding {
        Some(Rounding::ToNearest) => return one(nearest),
        Some(Rounding::Upward) => (b.fcmp(Olt, exact, x), b.select(is_negative, inward, outward)),
        Some(Rounding::Downward) => (b.fcmp(Ogt, exact, x), b.select(is_negative, outward, inward)),
        Some(Rounding::TowardZero) => {
            let (exact, x) = (b.fabs(exact), b.fabs(x));
            (b.fcmp(Ogt, exact, x), inward)
        }
        _ => return Err(Problem::Unsupported("it rounds to nearest, up, down or to zero")),
    };
    let bits = b.select(is_wrong, neighbour, bits);
    one(b.int_as(ty, bits))
}

/// A constrained operation is the plain one between strict copies. They keep it from being folded,
/// dropped, or moved across a change of mode.
pub fn constrained(b: &mut Cursor<'_>, call: &Call, opcode: Opcode) -> Expanded {
    let (ty, from) = (call.results[0], b.ty(call.arguments[0]));
    let is_default = call.words.rounding.is_none_or(|it| it == Rounding::ToNearest);
    if !is_default && !rounds_once(opcode, ty.element(), from.element()) {
        return Err(Problem::Unsupported("its steps can only round to nearest"));
    }
    let is_plain = is_default && call.words.ignores_exceptions;
    let pin = |b: &mut Cursor<'_>, x: Reg| if is_plain { x } else { b.unary(G_STRICT_COPY, x) };
    let arguments: Regs = call.arguments.iter().map(|&x| pin(b, x)).collect();
    let mut uses: SmallVec<[Operand; 4]> = arguments.iter().map(|&x| x.into()).collect();
    if opcode == G_FCMP {
        uses.insert(
            0,
            call.words.predicate.ok_or(Problem::Invalid("it needs a condition"))?.into(),
        );
    }
    let rounds_to_integer = matches!(opcode, G_INTRINSIC_ROUND | G_INTRINSIC_ROUNDEVEN);
    let result = match rounds_to_integer && ty.is_int() {
        true => to_integer(b, &Call { arguments, results: smallvec![ty], ..*call }, opcode)?[0],
        false => b.emit(&Op { opcode, flags: call.flags, ty, uses: &uses }),
    };
    one(pin(b, result))
}

/// Whether a machine with these types has one instruction for it, which follows the mode.
fn rounds_once(opcode: Opcode, ty: Type, from: Type) -> bool {
    match opcode {
        G_FADD | G_FSUB | G_FMUL | G_FMA | G_FMULADD | G_FLDEXP => ty != Type::BF16,
        G_FPTRUNC => matches!((ty, from), (Type::F16, Type::F32) | (Type::F32, Type::F64)),
        G_SITOFP | G_UITOFP => ty != Type::BF16 && from.bits() <= 32,
        G_FREM => true,
        _ => false,
    }
}
