//! About how much an instruction costs, before the target has had its say.

use crate::ir::{Body, Inst, Operand, Props, Reg, op};

/// The size of what becomes a loop.
const HUGE: u32 = 1 << 16;

/// How many registers a value takes, if no two elements share one.
#[inline]
pub(crate) fn words(body: &Body, value: Reg) -> u32 {
    let ty = body.ty(value);
    ty.lanes() * ty.element_bits().div_ceil(body.dialect.word.bits())
}

/// Whether an instruction may run where it did not, or not run where its results are unused.
#[inline]
pub(crate) fn is_pure(body: &Body, inst: Inst) -> bool {
    const IMPURE: Props = Props::LOADS
        .union(Props::STORES)
        .union(Props::EFFECTS)
        .union(Props::TERMINATOR)
        .union(Props::CONVERGENT)
        .union(Props::TRAPS);
    !body.props(inst).intersects(IMPURE) && body.opcode(inst) != op::PHI
}

/// About how many simple operations on words an instruction takes.
pub(crate) fn size(body: &Body, inst: Inst) -> u32 {
    let widest_of = |operands: &[Operand]| {
        operands.iter().filter_map(|it| it.as_reg()).fold(1, |most, it| most.max(words(body, it)))
    };
    let widest = || widest_of(body.defs(inst)).max(widest_of(body.uses(inst)));
    let ends_in_constant =
        || body.used_regs(inst).last().is_some_and(|it| body.constant(it).is_some());
    match body.opcode(inst) {
        op::COPY
        | op::PHI
        | op::G_BR
        | op::G_BRCOND
        | op::G_IMPLICIT_DEF
        | op::G_FREEZE
        | op::G_CONSTANT
        | op::G_FCONSTANT
        | op::G_BITCAST
        | op::G_TRUNC
        | op::G_FNEG
        | op::G_FABS
        | op::G_BUILD_VECTOR
        | op::G_SHUFFLE_VECTOR => 0,
        op::G_EXTRACT_VECTOR_ELT | op::G_INSERT_VECTOR_ELT | op::G_PTR_ADD
            if ends_in_constant() =>
        {
            0
        }
        op::G_LOAD | op::G_STORE => body.mem(inst).map_or(1, |mem| mem.ty.bytes().div_ceil(16)),
        op::G_FREM => HUGE,
        op::G_MEMCPY | op::G_MEMMOVE | op::G_MEMSET => 64,
        op::G_UDIV | op::G_SDIV | op::G_UREM | op::G_SREM => {
            widest().saturating_pow(2).min(HUGE) * if ends_in_constant() { 4 } else { 30 }
        }
        op::G_FEXP2 | op::G_FLOG2 => 6 * widest(),
        op::G_FDIV
        | op::G_FSQRT
        | op::G_FEXP
        | op::G_FEXP10
        | op::G_FLOG
        | op::G_FLOG10
        | op::G_FSIN
        | op::G_FCOS
        | op::G_FPOW
        | op::G_FPOWI => 10 * widest(),
        op::G_MUL | op::G_UMULH | op::G_SMULH | op::G_UMULO | op::G_SMULO => 2 * widest(),
        op::G_FPTOSI
        | op::G_FPTOUI
        | op::G_FPTOSI_SAT
        | op::G_FPTOUI_SAT
        | op::G_SITOFP
        | op::G_UITOFP => widest().saturating_pow(3).min(HUGE),
        // No operand of these is wider than the result.
        op::G_ADD
        | op::G_SUB
        | op::G_AND
        | op::G_OR
        | op::G_XOR
        | op::G_SELECT
        | op::G_FADD
        | op::G_FSUB
        | op::G_FMUL => words(body, body.result(inst)),
        _ => widest(),
    }
}
