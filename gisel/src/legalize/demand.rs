//! Demanded bits: how much of each value its users read, so that the rest need not be computed.

use super::Lowering;
use crate::ir::{Body, Flags, Inst, Reg, SideTable, Type, op};
use crate::rewrite::{Emit, Op};

/// The poison-generating flags. They may stop holding once undemanded bits change.
const POISON_FLAGS: Flags = Flags::NUW.union(Flags::NSW).union(Flags::EXACT).union(Flags::DISJOINT);
const ALL_BITS: u8 = u8::MAX;

#[derive(Clone, Copy, Default)]
struct Demand {
    /// How many of the low bits of each element are read.
    bits: u8,
    /// Something reads it as a signed number.
    is_signed: bool,
    readers: u8,
}

/// The demands on the registers of one function.
#[derive(Default)]
pub(super) struct Demands(SideTable<Reg, Demand>);

/// The bits of a scalar constant, or of each element of a vector that repeats one.
fn repeated_constant(body: &Body, reg: Reg) -> Option<u64> {
    match body.defined_by(reg, op::G_BUILD_VECTOR) {
        Some([first, rest @ ..]) if rest.iter().all(|it| it == first) => body.constant(first.reg()),
        _ => body.constant(reg),
    }
}

impl Demands {
    pub fn compute(&mut self, body: &Body) {
        self.0.reset(body.reg_count(), Demand::default());
        // The backward walk reaches a back edge's value before its phi, so all its bits are demanded.
        for block in body.blocks().skip(1) {
            for &phi in body.phis(block) {
                for (value, _) in body.phi_inputs(phi).filter(|&(_, from)| from >= block) {
                    self.0[value].bits = ALL_BITS;
                }
            }
        }
        for block in body.blocks().rev() {
            for &inst in body.insts(block).iter().rev() {
                self.pass_to_operands(body, inst);
            }
        }
    }

    #[inline]
    fn pass_to_operands(&mut self, body: &Body, inst: Inst) {
        use op::*;
        let (opcode, uses) = (body.opcode(inst), body.uses(inst));
        let of_result = || {
            let result = body.result(inst);
            u64::from(self.0[result].bits).min(body.ty(result).element_bits().into())
        };
        let constant = || repeated_constant(body, uses[1].reg());
        // The operands that pass their bits on, and how many of those matter.
        let (passed, bits) = match opcode {
            _ if uses.is_empty() => return,
            // Nothing asks about a scalar float.
            G_FADD | G_FSUB | G_FMUL | G_FMA | G_FMULADD | G_FNEG | G_FABS
                if !body.ty(uses[0].reg()).is_vector() =>
            {
                return;
            }
            G_ADD | G_SUB | G_MUL | G_OR | G_XOR | G_TRUNC | G_INTTOPTR | G_BUILD_VECTOR | PHI => {
                (0..uses.len(), of_result())
            }
            G_AND => {
                let kept = constant().map_or(64, |mask| 64 - mask.leading_zeros());
                (0..2, of_result().min(kept.into()))
            }
            G_SHL => (0..1, of_result().saturating_sub(constant().unwrap_or(0))),
            G_LSHR | G_ASHR => (0..1, of_result().saturating_add(constant().unwrap_or(64))),
            G_SELECT => (1..3, of_result()),
            G_EXTRACT_VECTOR_ELT => (0..1, of_result()),
            G_INSERT_VECTOR_ELT | G_SHUFFLE_VECTOR => (0..2, of_result()),
            _ => (0..0, 0),
        };
        let is_signed = match opcode {
            G_SEXT | G_SITOFP | G_ASHR | G_SMIN | G_SMAX | G_ABS | G_SDIV | G_SREM => true,
            G_ICMP => uses[0].int_predicate().is_signed(),
            _ => false,
        };
        // Constants are read here as 64 bits at most, so wider operations demand everything.
        let is_counted =
            !passed.is_empty() && bits < 64 && body.ty(body.result(inst)).element_bits() <= 64;
        for (index, operand) in uses.iter().enumerate() {
            if let Some(reg) = operand.as_reg() {
                let bits =
                    if is_counted && passed.contains(&index) { bits as u8 } else { ALL_BITS };
                let demand = &mut self.0[reg];
                demand.bits = demand.bits.max(bits);
                demand.is_signed |= is_signed;
                demand.readers = demand.readers.saturating_add(1);
            }
        }
    }

    #[inline]
    pub fn is_signed(&self, reg: Reg) -> bool {
        self.0[reg].is_signed
    }

    /// Whether `reg` is the result of an insertion and has one use, which may then update it in place.
    pub fn is_single_use_insert(&self, body: &Body, reg: Reg) -> bool {
        self.0[reg].readers == 1 && body.defined_by(reg, op::G_INSERT_VECTOR_ELT).is_some()
    }

    #[inline]
    pub fn is_within_i32(&self, reg: Reg) -> bool {
        self.0[reg].bits <= 32
    }

    /// The flags of `inst` that hold whatever becomes of the bits that nothing reads.
    #[inline]
    pub fn flags(&self, body: &Body, inst: Inst) -> Flags {
        let flags = body.flags(inst);
        let is_partial = |reg: Reg| u32::from(self.0[reg].bits) < body.ty(reg).element_bits();
        match flags.intersects(POISON_FLAGS) && body.used_regs(inst).any(is_partial) {
            true => flags - POISON_FLAGS,
            false => flags,
        }
    }
}

impl Lowering<'_> {
    /// An operation on `i64` elements with only their low words right, if that is less work.
    pub(super) fn low_words_of(&mut self, op: &Op<'_>) -> Option<Reg> {
        use op::*;
        let is_short = |amount: u64| amount < 32;
        match op.opcode {
            G_ADD | G_SUB | G_MUL | G_AND | G_OR | G_XOR | G_SELECT => {}
            G_SHL if self.uniform_constant(op.reg(1)).is_some_and(is_short) => {}
            _ => return None,
        }
        let narrow = op.ty.with_element(Type::I32);
        let low_words = |b: &mut Self, x: Reg| match b.ty(x) {
            Type::I64 => b.word(x),
            ty if ty == op.ty => b.cast(G_TRUNC, narrow, x),
            _ => x,
        };
        let uses = self.map_operands(op, low_words);
        let low = self.op(op.opcode, narrow, &uses);
        Some(self.cast(G_ZEXT, op.ty, low))
    }
}
