//! A short way to accept the instructions that most code is made of.
//!
//! It only ever says yes. What it does not know goes to the full checks, which give the reasons.

use super::Place;
use super::symbols::is_type_of;
use crate::analysis::cfg::Dominators;
use crate::ir::{
    Block, Body, FuncId, Inst, MemFlags, MemOperand, Operand, Ordering, Reg, Scope, SideTable,
    Stage, Type, op,
};

/// The values that are defined so far, as one block sees them.
pub(super) struct Values<'a> {
    pub body: &'a Body,
    pub homes: &'a SideTable<Reg, Block>,
    pub dominators: &'a Dominators,
    pub block: Block,
}

impl Values<'_> {
    /// The type of a value that may be used here, which is thus one of the target's.
    #[inline(always)]
    fn ty(&self, reg: Reg) -> Option<Type> {
        let home = *self.homes.get(reg)?;
        let is_here = home == self.block || home == Block::ENTRY || self.is_above(home);
        is_here.then(|| self.body.ty(reg))
    }

    #[inline(always)]
    fn is(&self, reg: Reg, ty: Type) -> bool {
        self.ty(reg) == Some(ty)
    }

    #[inline(never)]
    fn is_above(&self, home: Block) -> bool {
        home != Block::NONE && self.dominators.dominates(home, self.block)
    }
}

/// Whether a generic instruction with no results has the operands that it needs.
#[inline]
pub(super) fn is_statement(place: &Place, values: &Values, inst: Inst, is_last: bool) -> bool {
    use Operand::{Block, Function, Mem, Reg};
    match (values.body.opcode(inst), values.body.uses(inst)) {
        (op::G_STORE, &[Reg(value), Reg(at), Mem(mem)]) => {
            values.ty(value) == Some(mem.ty) && is_plain(mem, MemFlags::STORE, values.ty(at))
        }
        (op::G_BR, [Block(_)]) => is_last,
        (op::G_BRCOND, &[Reg(condition), Block(_), Block(_)]) => {
            is_last && values.ty(condition) == Some(Type::I1)
        }
        (op::G_CALL, [Function(callee), arguments @ ..]) => {
            is_call(place, values, *callee, arguments, &[])
        }
        _ => false,
    }
}

/// Whether a generic instruction has the operands that it needs to give one value of type `result`.
#[inline(always)]
pub(super) fn gives(place: &Place, values: &Values, inst: Inst, result: Type) -> bool {
    use Operand::{FloatPredicate, Function, Imm, IntPredicate, Mem, Reg};
    use op::*;
    let body = values.body;
    let (opcode, uses) = (body.opcode(inst), body.uses(inst));
    let is_int = |ty: Type| ty.is_int() && !ty.is_vector();
    let is_own = || is_type_of(body.dialect, result);
    // The result has the lanes of `x`, and their elements pass the test.
    let converts = |x, test: fn(Type, Type) -> bool| {
        values.ty(x).is_some_and(|from| from.with_element(result) == result && test(from, result))
    };
    match (opcode, uses) {
        (G_CONSTANT | G_FCONSTANT, &[Imm(bits)]) => {
            let fits =
                (1..=64).contains(&result.bits()) && 64 - bits.leading_zeros() <= result.bits();
            fits && !result.is_vector() && result.is_float() == (opcode == G_FCONSTANT) && is_own()
        }
        (
            G_ADD | G_SUB | G_MUL | G_AND | G_OR | G_XOR | G_SHL | G_LSHR | G_ASHR,
            &[Reg(x), Reg(y)],
        ) => result.is_int() && values.is(x, result) && values.is(y, result),
        (G_FADD | G_FSUB | G_FMUL | G_FDIV, &[Reg(x), Reg(y)]) => {
            result.is_float() && values.is(x, result) && values.is(y, result)
        }
        (G_PTR_ADD, &[Reg(base), Reg(offset)]) => {
            result.is_pointer() && values.is(base, result) && values.is(offset, result.as_int())
        }
        (G_LOAD, &[Reg(at), Mem(mem)]) => {
            mem.ty == result && is_plain(mem, MemFlags::LOAD, values.ty(at)) && is_own()
        }
        (G_SELECT, &[Reg(condition), Reg(x), Reg(y)]) => {
            values.is(condition, Type::I1) && values.is(x, result) && values.is(y, result)
        }
        (G_ICMP, &[IntPredicate(_), Reg(x), Reg(y)]) => {
            result == Type::I1 && values.ty(x).is_some_and(|it| is_int(it) && values.is(y, it))
        }
        (G_FCMP, &[FloatPredicate(_), Reg(x), Reg(y)]) => {
            result == Type::I1
                && values
                    .ty(x)
                    .is_some_and(|it| it.is_float() && !it.is_vector() && values.is(y, it))
        }
        (G_ZEXT | G_SEXT, &[Reg(x)]) => {
            converts(x, |from, to| from.is_int() && to.is_int() && from.bits() < to.bits())
                && is_own()
        }
        (G_TRUNC, &[Reg(x)]) => {
            converts(x, |from, to| from.is_int() && to.is_int() && from.bits() > to.bits())
                && is_own()
        }
        (G_FPEXT, &[Reg(x)]) => {
            converts(x, |from, to| from.is_float() && to.is_float() && from.bits() < to.bits())
                && is_own()
        }
        (G_FPTRUNC, &[Reg(x)]) => {
            converts(x, |from, to| from.is_float() && to.is_float() && from.bits() > to.bits())
                && is_own()
        }
        (G_BITCAST, &[Reg(x)]) => {
            let fits = |from: Type| from.bits() == result.bits() && !from.is_pointer();
            values.ty(x).is_some_and(fits) && !result.is_pointer() && is_own()
        }
        (G_FNEG, &[Reg(x)]) => result.is_float() && values.is(x, result),
        (G_IMPLICIT_DEF, []) => is_own(),
        (G_ARGUMENT, &[Imm(index)]) => {
            let param = usize::try_from(index).ok().and_then(|it| place.function.params.get(it));
            let is_allowed = place.stage < Stage::Legalized && values.block == Block::ENTRY;
            is_allowed && param.is_some_and(|param| param.ty == result) && is_own()
        }
        (G_CALL, [Function(callee), arguments @ ..]) => {
            is_call(place, values, *callee, arguments, &[result]) && is_own()
        }
        (G_EXTRACT_VECTOR_ELT, &[Reg(vector), Reg(index)]) => {
            values.ty(vector).is_some_and(|it| it.is_vector() && it.element() == result)
                && values.ty(index).is_some_and(is_int)
        }
        (G_INSERT_VECTOR_ELT, &[Reg(vector), Reg(element), Reg(index)]) => {
            let fits = result.is_vector()
                && values.is(vector, result)
                && values.is(element, result.element());
            fits && values.ty(index).is_some_and(is_int)
        }
        _ => false,
    }
}

fn is_call(
    place: &Place,
    values: &Values,
    callee: FuncId,
    arguments: &[Operand],
    results: &[Type],
) -> bool {
    let Some(callee) = place.module.functions.get(callee) else { return false };
    let mut pairs = arguments.iter().zip(&callee.params);
    place.stage < Stage::Legalized
        && !callee.convention.is_entry
        && callee.results == results
        && arguments.len() == callee.params.len()
        && pairs.all(|pair| matches!(pair, (&Operand::Reg(reg), param) if values.is(reg, param.ty)))
}

#[inline(always)]
fn is_plain(mem: MemOperand, access: MemFlags, pointer: Option<Type>) -> bool {
    pointer.is_some_and(|it| it.is_pointer() && !it.is_vector() && it.space() == mem.space)
        && mem.flags & (MemFlags::LOAD | MemFlags::STORE) == access
        && (mem.ordering, mem.failure_ordering) == (Ordering::NotAtomic, Ordering::NotAtomic)
        && mem.scope == Scope::SYSTEM
}
