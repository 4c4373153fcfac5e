//! Checks memory operands against the instructions that carry them.

use super::{Check, require};
use crate::ir::{
    Body, Dialect, FenceScope, Inst, MemFlags, MemOperand, Opcode, Ordering, Type, op,
};

const ACCESS: MemFlags = MemFlags::LOAD.union(MemFlags::STORE);

pub(super) fn check_fence(dialect: &Dialect, ordering: i64, scope: i64) -> Check {
    let orderings = Ordering::Acquire as i64..=Ordering::SeqCst as i64;
    require!(orderings.contains(&ordering), "needs the ordering acquire or a stronger one");
    let (has_scope, FenceScope { scope, only }) = (scope >> 16 == 0, FenceScope::of(scope));
    require!(
        has_scope && usize::from(scope.0) < dialect.scopes.len(),
        "names no scope of the target"
    );
    require!(only.is_none_or(|it| dialect.pointer(it).is_some()), "names no space of the target");
    Ok(())
}

/// Checks what holds of every memory operand, at any stage.
pub(super) fn check_mem(dialect: &Dialect, mem: MemOperand) -> Check {
    require!(mem.flags.intersects(ACCESS), "has a memory operand that neither loads nor stores");
    require!(usize::from(mem.scope.0) < dialect.scopes.len(), "names no scope of the target");
    require!(super::symbols::is_type_of(dialect, mem.ty), "accesses a type that the target lacks");
    Ok(())
}

/// Checks a generic instruction that touches memory, once its operands have the right shapes.
pub(super) fn check_access(body: &Body, inst: Inst) -> Check {
    let (opcode, uses) = (body.opcode(inst), body.uses(inst));
    let Some(mem) = body.mem(inst) else { return Ok(()) };
    let operand = |index: usize| body.ty(uses[index].reg());
    let through = |pointer: usize, mem: MemOperand, access: MemFlags| {
        check_mem(body.dialect, mem)?;
        let space = operand(pointer).space();
        require!(mem.space == space, "needs a memory operand in address space {space}");
        require!(mem.flags & ACCESS == access, "has a memory operand of another kind of access");
        require!(
            (mem.failure_ordering != Ordering::NotAtomic) == (opcode == op::G_ATOMIC_CMPXCHG),
            "needs a second ordering if it is a compare-and-swap, and only then"
        );
        Ok(())
    };
    match opcode {
        op::G_LOAD | op::G_ZEXTLOAD | op::G_SEXTLOAD => {
            through(0, mem, MemFlags::LOAD)?;
            check_value(body.ty(body.result(inst)), mem, Ordering::Release)?;
            let extends = mem.ty.bits() < body.ty(body.result(inst)).bits();
            require!(extends || opcode == op::G_LOAD, "must load fewer bits than it gives");
        }
        op::G_STORE => {
            through(1, mem, MemFlags::STORE)?;
            check_value(operand(0), mem, Ordering::Acquire)?;
        }
        op::G_MEMCPY | op::G_MEMMOVE => {
            through(0, uses[3].mem(), MemFlags::STORE)?;
            through(1, mem, MemFlags::LOAD)?;
            check_bytes(uses[3].mem())?;
            check_bytes(mem)?;
        }
        op::G_MEMSET => {
            through(0, mem, MemFlags::STORE)?;
            check_bytes(mem)?;
            require!(operand(1) == Type::I8, "needs i8 as operand 2, not {}", operand(1));
        }
        _ if opcode == op::G_ATOMIC_CMPXCHG || op::is_atomic_rmw(opcode) => {
            through(0, mem, ACCESS)?;
            check_update(opcode, operand(1), mem)?;
        }
        _ => check_mem(body.dialect, mem)?,
    }
    Ok(())
}

fn check_value(value: Type, mem: MemOperand, impossible: Ordering) -> Check {
    let is_plain_int = |ty: Type| ty.is_int() && !ty.is_vector();
    let is_narrower = mem.ty.bits() < value.bits() && is_plain_int(value) && is_plain_int(mem.ty);
    require!(mem.ty.bits() == value.bits() || is_narrower, "cannot keep {value} as {}", mem.ty);
    if mem.is_atomic() {
        let is_possible = mem.ordering != impossible && mem.ordering != Ordering::AcqRel;
        require!(is_possible, "cannot have the ordering {}", mem.ordering.name());
        check_atomic_size(mem.ty)?;
    }
    Ok(())
}

fn check_atomic_size(ty: Type) -> Check {
    require!(ty.bits() >= 8 && ty.bits().is_power_of_two(), "cannot access {ty} atomically");
    Ok(())
}

fn check_bytes(mem: MemOperand) -> Check {
    require!(mem.ty == Type::I8 && !mem.is_atomic(), "needs memory operands of plain i8");
    Ok(())
}

fn check_update(opcode: Opcode, value: Type, mem: MemOperand) -> Check {
    use Ordering::*;
    require!(mem.ty.bits() == value.bits(), "cannot keep {value} as {}", mem.ty);
    check_atomic_size(value)?;
    require!(!matches!(mem.ordering, NotAtomic | Unordered), "must be at least monotonic");
    if opcode == op::G_ATOMIC_CMPXCHG {
        require!(!value.is_float() && !value.is_vector(), "cannot compare {value}");
        let failure = mem.failure_ordering;
        require!(
            matches!(failure, Monotonic | Acquire | SeqCst),
            "cannot fail as {}",
            failure.name()
        );
    } else if opcode >= op::G_ATOMICRMW_FADD {
        require!(value.is_float(), "needs a float, not {value}");
    }
    Ok(())
}
