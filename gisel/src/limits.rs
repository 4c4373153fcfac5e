//! The sizes past which input is refused. Together they keep any compile within 2 GB.

use crate::ir::{Body, Inst, Operand, Type, op};
use crate::{Error, Loc, Module, Result};

/// Bytes of input of any kind. MIR is several times as long as the LLVM IR that it came from.
pub const MAX_INPUT_BYTES: usize = 256 << 20;
/// Bytes of LLVM IR.
pub const MAX_IR_BYTES: usize = 64 << 20;
/// Depth of nested types and constants.
pub const MAX_NESTING: usize = 64;
/// Bits in an integer type.
pub const MAX_INT_BITS: u32 = 1024;
/// Elements in a vector type.
pub const MAX_LANES: u32 = 1024;
/// Scalars and vectors in an aggregate that is used as a value.
pub const MAX_AGGREGATE_PARTS: usize = 4096;
/// Functions and global variables in a module.
pub const MAX_SYMBOLS: usize = 200_000;
/// Bytes in one global variable or stack slot.
pub const MAX_OBJECT_BYTES: u64 = 1 << 30;
/// Bytes of a module's initial values, which the output must spell out.
pub const MAX_DATA_BYTES: u64 = 64 << 20;
/// What a module may [`weigh`], with its calls inlined.
pub const MAX_WEIGHT: usize = 3_500_000;
/// Instructions that the selector may leave in a module, and that a function may have in the end.
pub const MAX_SELECTED: usize = 4_000_000;
/// Instructions that the passes may make for one function, with those that they have replaced.
pub const MAX_INSTRUCTIONS: usize = 10_000_000;
/// Their operands.
pub const MAX_OPERANDS: usize = 42_000_000;

/// After a phase on a function of so many instructions, the passes free their memory.
pub const HUGE: usize = 1 << 18;

/// Operands, or words that are only rearranged, that weigh as much as an operation.
pub const MOVES_PER_OPERATION: usize = 16;

/// Fails if `weight` is past [`MAX_WEIGHT`].
#[inline]
pub fn check_weight(weight: usize, loc: Loc) -> Result<()> {
    if weight <= MAX_WEIGHT { Ok(()) } else { Err(too_heavy(loc)) }
}

#[cold]
fn too_heavy(loc: Loc) -> Error {
    let limit = format!("the limit of {MAX_WEIGHT} operations on 32-bit words");
    Error::limit(loc, format!("with calls inlined and wide types split, the module passes {limit}"))
}

/// The error for a function past [`MAX_INSTRUCTIONS`] or [`MAX_OPERANDS`].
#[cold]
pub(crate) fn too_large(loc: Loc) -> Error {
    let limits = format!("{MAX_INSTRUCTIONS} instructions or {MAX_OPERANDS} operands");
    Error::limit(loc, format!("the function grows past the limit of {limits}"))
}

/// Fails if the functions that are compiled so far hold too many `instructions` together.
pub fn check_module_growth(module: &Module, instructions: usize) -> Result<()> {
    if instructions <= MAX_SELECTED {
        return Ok(());
    }
    // Which function tips the sum would depend on how threads share them.
    let loc = module.function_ids().first().map_or(Loc::UNKNOWN, |&id| module.functions[id].loc);
    let message = format!("the module grows past the limit of {MAX_SELECTED} instructions");
    Err(Error::limit(loc, message))
}

/// About how many operations on words a verified function needs, without what it calls.
///
/// One line can stand for a million of them. This refuses it at once, where the Legalizer would
/// take seconds to run into [`MAX_INSTRUCTIONS`]. It errs on the low side.
pub fn weigh(body: &Body) -> Result<usize> {
    let mut total = 0;
    for &inst in body.blocks().flat_map(|block| body.insts(block)) {
        total += weight(body, inst);
        if total > MAX_WEIGHT {
            return Err(too_heavy(body.loc(inst)));
        }
    }
    Ok(total)
}

fn weight(body: &Body, inst: Inst) -> usize {
    let uses = body.uses(inst);
    let type_of = |operand: Option<&Operand>| match operand {
        Some(&Operand::Reg(reg)) => body.ty(reg),
        _ => Type::I1,
    };
    // Narrow elements share words, but few operations take more than two of them at once.
    let words_of = |ty: Type| match ty.is_vector() {
        true => ty.bits().div_ceil(32).max(ty.lanes() / 2) as usize,
        false => ty.element_bits().div_ceil(32) as usize,
    };
    let result = type_of(body.defs(inst).first());
    let (words, element) = (words_of(result), words_of(result.element()));
    let is_constant = |index: usize| {
        matches!(body.opcode(body.def(uses[index].reg())), op::G_CONSTANT | op::G_BUILD_VECTOR)
    };
    let moves = |count: usize| 1 + count / MOVES_PER_OPERATION;
    match body.opcode(inst) {
        op::G_CONSTANT | op::G_FCONSTANT | op::G_ARGUMENT => 1,
        op::G_EXTRACT_VECTOR_ELT if is_constant(1) => moves(words),
        op::G_INSERT_VECTOR_ELT if is_constant(2) => moves(words),
        op::G_INSERT_VECTOR_ELT => 2 * words,
        op::G_IMPLICIT_DEF | op::G_BITCAST | op::G_BUILD_VECTOR | op::G_SHUFFLE_VECTOR => {
            moves(words.max(uses.len()))
        }
        op::G_CALL | op::G_RETURN => moves(uses.len() + body.defs(inst).len()),
        op::G_SWITCH => uses.len(),
        op::PHI => words * moves(uses.len()),
        op::G_ICMP | op::G_FCMP => words_of(type_of(uses.last())),
        op::G_MUL | op::G_UMULO | op::G_SMULO if element > 2 => 2 * words * element,
        op::G_MUL if element == 2 || result.is_vector() && result.element_bits() <= 8 => 2 * words,
        op::G_SHL | op::G_LSHR | op::G_ASHR if element > 2 && !is_constant(1) => {
            4 * words * element.ilog2() as usize
        }
        op::G_UDIV | op::G_SDIV | op::G_UREM | op::G_SREM if !is_constant(1) => {
            words * if element > 1 { 50 } else { 15 }
        }
        op::G_FREM => 30 * words,
        op::G_FDIV | op::G_FPOW => 4 * words,
        _ => words.max(words_of(type_of(uses.first()))),
    }
}
