//! A short way to accept the instructions that most code is made of.
//!
//! It only ever says yes. What it does not know goes to the full checks, which give the reasons.

use super::symbols::is_type_of;
use crate::ir::{Body, Inst, MemFlags, MemOperand, Operand, Ordering, Reg, Scope, Type, op};

/// Whether a generic instruction has the operands that it needs. `ty` gives the type of a value
/// that may be used here, which is thus one of the target's.
#[inline(always)]
pub(super) fn is_well_formed(body: &Body, inst: Inst, ty: impl Fn(Reg) -> Option<Type>) -> bool {
    use Operand::{FloatPredicate, Imm, IntPredicate, Mem, Reg};
    use op::*;
    let (opcode, uses) = (body.opcode(inst), body.uses(inst));
    let result = match (body.defs(inst), opcode, uses) {
        (&[Reg(result)], ..) => body.ty(result),
        ([], G_STORE, &[Reg(value), Reg(at), Mem(mem)]) => {
            return ty(value) == Some(mem.ty) && is_plain(mem, MemFlags::STORE, ty(at));
        }
        _ => return false,
    };
    let is = |reg, wanted| ty(reg) == Some(wanted);
    let is_int = |ty: Type| ty.is_int() && !ty.is_vector();
    let is_own = || is_type_of(body.dialect, result);
    // The result has the lanes of `x`, and their elements pass the test.
    let converts = |x, test: fn(Type, Type) -> bool| {
        ty(x).is_some_and(|from| from.with_element(result) == result && test(from, result))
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
        ) => result.is_int() && is(x, result) && is(y, result),
        (G_FADD | G_FSUB | G_FMUL | G_FDIV, &[Reg(x), Reg(y)]) => {
            result.is_float() && is(x, result) && is(y, result)
        }
        (G_PTR_ADD, &[Reg(base), Reg(offset)]) => {
            result.is_pointer() && is(base, result) && is(offset, result.as_int())
        }
        (G_LOAD, &[Reg(at), Mem(mem)]) => {
            mem.ty == result && is_plain(mem, MemFlags::LOAD, ty(at)) && is_own()
        }
        (G_SELECT, &[Reg(condition), Reg(x), Reg(y)]) => {
            is(condition, Type::I1) && is(x, result) && is(y, result)
        }
        (G_ICMP, &[IntPredicate(_), Reg(x), Reg(y)]) => {
            result == Type::I1 && ty(x).is_some_and(|it| is_int(it) && is(y, it))
        }
        (G_FCMP, &[FloatPredicate(_), Reg(x), Reg(y)]) => {
            result == Type::I1
                && ty(x).is_some_and(|it| it.is_float() && !it.is_vector() && is(y, it))
        }
        (G_ZEXT | G_SEXT, &[Reg(x)]) => {
            converts(x, |from, to| from.is_int() && to.is_int() && from.bits() < to.bits())
                && is_own()
        }
        (G_TRUNC, &[Reg(x)]) => {
            converts(x, |from, to| from.is_int() && to.is_int() && from.bits() > to.bits())
                && is_own()
        }
        (G_EXTRACT_VECTOR_ELT, &[Reg(vector), Reg(index)]) => {
            ty(vector).is_some_and(|it| it.is_vector() && it.element() == result)
                && ty(index).is_some_and(is_int)
        }
        (G_INSERT_VECTOR_ELT, &[Reg(vector), Reg(element), Reg(index)]) => {
            let fits = result.is_vector() && is(vector, result) && is(element, result.element());
            fits && ty(index).is_some_and(is_int)
        }
        _ => false,
    }
}

#[inline(always)]
fn is_plain(mem: MemOperand, access: MemFlags, pointer: Option<Type>) -> bool {
    pointer.is_some_and(|it| it.is_pointer() && !it.is_vector() && it.space() == mem.space)
        && mem.flags & (MemFlags::LOAD | MemFlags::STORE) == access
        && (mem.ordering, mem.failure_ordering) == (Ordering::NotAtomic, Ordering::NotAtomic)
        && mem.scope == Scope::SYSTEM
}
