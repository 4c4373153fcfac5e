//! Atomic read-modify-writes that the target has no instruction for.

use super::Builder;
use crate::ir::IntPredicate::{Eq, Ne, Uge, Ugt};
use crate::ir::{Align, Dialect, MemFlags, MemOperand, Opcode, Operand, Ordering, Reg, Type, op};
use crate::legalize::LegalizerInfo;
use crate::legalize::memory::atomic_fault;
use crate::rewrite::{Emit, Op, low_mask};

/// A narrower value is changed by swapping the 32 bits round it.
const LEAST_ATOMIC_BITS: u32 = 32;

pub(super) fn expansion(
    dialect: &Dialect,
    opcode: Opcode,
    mem: &MemOperand,
    target: &dyn LegalizerInfo,
) -> Option<&'static str> {
    if dialect.is_private(mem.space) {
        Some("expanded to a load and a store, as no other thread sees the stack")
    } else if atomic_fault(mem).is_some() {
        // The main walk reports it.
        None
    } else if !is_native(opcode, mem, target) {
        Some("expanded to a compare-and-swap loop")
    } else {
        target.stack_test(mem).map(|_| "guarded by a test for a stack address")
    }
}

fn is_native(opcode: Opcode, mem: &MemOperand, target: &dyn LegalizerInfo) -> bool {
    mem.ty.bits() >= LEAST_ATOMIC_BITS && target.has_atomic(opcode, mem)
}

impl Builder<'_> {
    pub(super) fn atomic(&mut self, op: &Op<'_>, target: &dyn LegalizerInfo) -> Reg {
        let (pointer, mem) = (op.reg(0), op.uses[op.uses.len() - 1].mem());
        let shared = |b: &mut Self| {
            if is_native(op.opcode, &mem, target) { b.emit(op) } else { b.swap_loop(op, mem) }
        };
        if self.body.dialect.is_private(mem.space) {
            return self.unshared_update(op, mem);
        }
        let Some(test) = target.stack_test(&mem) else { return shared(self) };
        let is_on_stack = self.op(test, Type::I1, &[pointer.into()]);
        self.either(is_on_stack, |b| b.unshared_update(op, mem), shared)
    }

    fn unshared_update(&mut self, op: &Op<'_>, mem: MemOperand) -> Reg {
        let access = |kind| {
            MemOperand::new(kind | mem.flags & MemFlags::VOLATILE, op.ty, mem.space, mem.align)
        };
        let old = self.load(op.reg(0), access(MemFlags::LOAD));
        let new = self.updated(op, old);
        self.store(new, op.reg(0), access(MemFlags::STORE));
        old
    }

    /// Retries on the word that holds the value until no other thread has changed it meanwhile.
    fn swap_loop(&mut self, op: &Op<'_>, mem: MemOperand) -> Reg {
        let (mut pointer, int) = (op.reg(0), Type::int(op.ty.bits()));
        let word = Type::int(op.ty.bits().max(LEAST_ATOMIC_BITS));
        let mut position = self.constant(word, 0);
        if mem.align < Align::natural(word) {
            let address = self.to_int(pointer);
            let low = self.resize(op::G_ZEXT, word, address);
            let byte = self.and_imm(low, 3);
            position = self.shl_by(byte, 3);
            let mask = self.constant(self.ty(address), !3);
            pointer = self.binary(op::G_PTRMASK, pointer, mask);
        }
        let ones = self.constant(word, low_mask(int.bits()));
        let mask = self.binary(op::G_SHL, ones, position);
        let value_in = |b: &mut Self, word| {
            let shifted = b.binary(op::G_LSHR, word, position);
            let bits = b.cast(op::G_TRUNC, int, shifted);
            b.int_as(op.ty, bits)
        };
        let swap = MemOperand {
            ty: word,
            align: Align::natural(word),
            failure_ordering: failure_ordering(&mem),
            ..mem
        };
        let peek = MemOperand {
            flags: mem.flags - MemFlags::STORE,
            ordering: Ordering::Monotonic,
            failure_ordering: Ordering::NotAtomic,
            ..swap
        };
        let first = self.load(pointer, peek);
        let [found] = self.repeat([first], |b, [expected]| {
            let old = value_in(b, expected);
            let new = b.updated(op, old);
            let new = if op.ty.is_pointer() { b.to_int(new) } else { b.bitcast(int, new) };
            let new = b.cast(op::G_ZEXT, word, new);
            let new = b.binary(op::G_SHL, new, position);
            let new = b.blend(mask, new, expected);
            let uses: [Operand; 4] = [pointer.into(), expected.into(), new.into(), swap.into()];
            let found = b.op(op::G_ATOMIC_CMPXCHG, word, &uses);
            ([found], b.icmp(Ne, found, expected))
        });
        value_in(self, found)
    }

    /// What the operation leaves in memory that held `old`.
    fn updated(&mut self, op: &Op<'_>, old: Reg) -> Reg {
        use op::*;
        let operand = op.reg(1);
        let opcode = match op.opcode {
            G_ATOMICRMW_XCHG => return operand,
            G_ATOMIC_CMPXCHG => {
                let matches = self.icmp(Eq, old, operand);
                return self.select(matches, op.reg(2), old);
            }
            G_ATOMICRMW_NAND => {
                let both = self.and(old, operand);
                return self.not(both);
            }
            G_ATOMICRMW_UINC_WRAP => {
                let (wraps, zero) = (self.icmp(Uge, old, operand), self.constant(op.ty, 0));
                let next = self.binary_imm(G_ADD, old, 1);
                return self.select(wraps, zero, next);
            }
            G_ATOMICRMW_UDEC_WRAP => {
                let (is_zero, is_above) = (self.icmp_imm(Eq, old, 0), self.icmp(Ugt, old, operand));
                let (wraps, previous) =
                    (self.or(is_zero, is_above), self.binary_imm(G_SUB, old, 1));
                return self.select(wraps, operand, previous);
            }
            G_ATOMICRMW_USUB_COND => {
                let (fits, difference) = (self.icmp(Uge, old, operand), self.sub(old, operand));
                return self.select(fits, difference, old);
            }
            G_ATOMICRMW_ADD => G_ADD,
            G_ATOMICRMW_SUB => G_SUB,
            G_ATOMICRMW_AND => G_AND,
            G_ATOMICRMW_OR => G_OR,
            G_ATOMICRMW_XOR => G_XOR,
            G_ATOMICRMW_MAX => G_SMAX,
            G_ATOMICRMW_MIN => G_SMIN,
            G_ATOMICRMW_UMAX => G_UMAX,
            G_ATOMICRMW_UMIN => G_UMIN,
            G_ATOMICRMW_USUB_SAT => G_USUBSAT,
            G_ATOMICRMW_FADD => G_FADD,
            G_ATOMICRMW_FSUB => G_FSUB,
            G_ATOMICRMW_FMAX => G_FMAXNUM,
            G_ATOMICRMW_FMIN => G_FMINNUM,
            G_ATOMICRMW_FMAXIMUM => G_FMAXIMUM,
            _ => G_FMINIMUM,
        };
        self.binary(opcode, old, operand)
    }
}

/// The strongest ordering that a failed attempt may have.
fn failure_ordering(mem: &MemOperand) -> Ordering {
    match (mem.ordering, mem.failure_ordering) {
        (Ordering::SeqCst, _) | (_, Ordering::SeqCst) => Ordering::SeqCst,
        (Ordering::Acquire | Ordering::AcqRel, _) | (_, Ordering::Acquire) => Ordering::Acquire,
        _ => Ordering::Monotonic,
    }
}
