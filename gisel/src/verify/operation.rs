//! Checks one generic instruction by itself: its row in the table, and what a row cannot say.

use super::memory::{check_access, check_fence};
use super::shapes::check_shapes;
use super::{Check, blame, require};
use crate::Result;
use crate::ir::{Align, Body, Inst, Operand, Props, Type, op};

/// Checks the operands of a generic instruction, whose registers must be those of `body`.
pub fn check_operation(body: &Body, inst: Inst) -> Result<()> {
    check(body, inst).map_err(|fault| blame(body, inst, &fault))
}

/// The type of each operand, or `None` for one that is not a whole register.
pub(super) fn types_of(body: &Body, operands: &[Operand]) -> impl Iterator<Item = Option<Type>> {
    operands.iter().map(|operand| match *operand {
        Operand::Reg(reg) => Some(body.ty(reg)),
        _ => None,
    })
}

fn all_are(body: &Body, operands: &[Operand], ty: Type) -> bool {
    types_of(body, operands).all(|found| found == Some(ty))
}

#[inline]
pub(super) fn check(body: &Body, inst: Inst) -> Check {
    check_shapes(body, inst)?;
    let (defs, uses) = (body.defs(inst), body.uses(inst));
    let result = || body.ty(defs[0].reg());
    let operand = |index: usize| body.ty(uses[index].reg());
    let widths = || (result().element_bits(), operand(0).element_bits());
    match body.opcode(inst) {
        op::PHI => {
            let mut values = types_of(body, uses).step_by(2);
            require!(values.all(|ty| ty == Some(result())), "needs values of type {}", result());
        }
        op::G_CONSTANT => {
            let ty = result();
            require!(!ty.is_vector() && !ty.is_float(), "gives an integer or a pointer, not {ty}");
            check_bits(ty, uses)?;
        }
        op::G_FCONSTANT => check_bits(result(), uses)?,
        op::G_SEXT_INREG => {
            let bits = i64::from(result().element_bits());
            require!((1..bits).contains(&uses[1].imm()), "extends from 1 to {} bits", bits - 1);
        }
        op::G_BSWAP => require!(widths().0 % 16 == 0, "needs an even number of bytes"),
        op::G_SCMP | op::G_UCMP => require!(widths().0 > 1, "needs a result of at least 2 bits"),
        op::G_ICMP => require!(!operand(1).is_float(), "cannot compare floats"),
        op::G_TRUNC | op::G_FPTRUNC => {
            require!(widths().0 < widths().1, "cannot narrow {} to {}", operand(0), result());
        }
        op::G_ZEXT | op::G_SEXT | op::G_ANYEXT | op::G_FPEXT => {
            require!(widths().0 > widths().1, "cannot widen {} to {}", operand(0), result());
        }
        op::G_BITCAST => {
            let (from, to) = (operand(0), result());
            let is_possible = from.bits() == to.bits() && !from.is_pointer() && !to.is_pointer();
            require!(is_possible, "cannot make {to} from {from}");
        }
        op::G_ADDRSPACE_CAST => require!(result() != operand(0), "must change the address space"),
        op::G_PTR_ADD | op::G_PTRMASK => {
            let bits = widths().0;
            // A wider pointer has more than an address, and a mask covers only that.
            let is_partial = bits > 64 && body.opcode(inst) == op::G_PTRMASK;
            require!(
                operand(1).element_bits() == bits || is_partial,
                "needs an integer of {bits} bits"
            );
        }
        op::G_IS_FPCLASS => require!((0..1024).contains(&uses[1].imm()), "needs a 10-bit mask"),
        op::G_FPOWI => require!(result().is_float(), "needs a float, not {}", result()),
        op::G_BUILD_VECTOR => {
            let (lanes, element) = (result().lanes() as usize, result().element());
            let is_whole = uses.len() == lanes && all_are(body, uses, element);
            require!(is_whole, "needs {lanes} operands of type {element}");
        }
        op::G_SHUFFLE_VECTOR => check_shuffle(result(), operand(0), &uses[2..])?,
        op::G_MERGE_VALUES => check_parts(body, result(), uses)?,
        op::G_UNMERGE_VALUES => check_parts(body, operand(0), defs)?,
        op::G_SWITCH => check_cases(body, operand(0), &uses[2..])?,
        op::G_FENCE => check_fence(body.dialect, uses[0].imm(), uses[1].imm())?,
        op::G_CALL | op::G_CALL_INDIRECT => {}
        op::G_CALL_FRAME => require!(u32::try_from(uses[0].imm()).is_ok(), "needs a size"),
        op::G_DYN_STACKALLOC => {
            require!(operand(0) == result().as_int(), "needs a size as wide as its result");
            require!(Align::new(uses[1].imm() as u64).is_some(), "needs an alignment");
        }
        op::INLINEASM | op::INLINEASM_PURE => super::assembly::check(body, inst, false)?,
        op::G_VECREDUCE_ADD
        | op::G_VECREDUCE_MUL
        | op::G_VECREDUCE_AND
        | op::G_VECREDUCE_OR
        | op::G_VECREDUCE_XOR
        | op::G_VECREDUCE_SMIN
        | op::G_VECREDUCE_SMAX
        | op::G_VECREDUCE_UMIN
        | op::G_VECREDUCE_UMAX => {
            require!(result().is_int(), "needs integers, not {}", result());
        }
        op::G_VECREDUCE_FMIN
        | op::G_VECREDUCE_FMAX
        | op::G_VECREDUCE_FMINIMUM
        | op::G_VECREDUCE_FMAXIMUM
        | op::G_VECREDUCE_SEQ_FADD
        | op::G_VECREDUCE_SEQ_FMUL => {
            require!(result().is_float(), "needs floats, not {}", result());
        }
        _ if body.props(inst).intersects(Props::LOADS | Props::STORES) => check_access(body, inst)?,
        _ => {}
    }
    Ok(())
}

fn check_bits(ty: Type, words: &[Operand]) -> Check {
    let count = ty.bits().div_ceil(64);
    let are_words = words.len() == count as usize && words.iter().all(|it| it.as_imm().is_some());
    require!(are_words, "needs {count} words for {ty}");
    let spare = words[words.len() - 1].imm().leading_zeros();
    require!(spare >= 64 * count - ty.bits(), "has bits that {ty} cannot hold");
    Ok(())
}

fn check_shuffle(result: Type, source: Type, mask: &[Operand]) -> Check {
    require!(
        result.is_vector() && result.element() == source.element(),
        "cannot make {result} from {source}"
    );
    require!(mask.len() == result.lanes() as usize, "needs {} indices", result.lanes());
    let end = 2 * i64::from(source.lanes());
    let is_index = |index: &Operand| index.as_imm().is_some_and(|it| (-1..end).contains(&it));
    require!(mask.iter().all(is_index), "needs indices from -1 to {}", end - 1);
    Ok(())
}

fn check_parts(body: &Body, whole: Type, parts: &[Operand]) -> Check {
    let first = types_of(body, parts).next().flatten();
    let fills = |part: Type| u64::from(part.bits()) * parts.len() as u64 == u64::from(whole.bits());
    require!(
        parts.len() > 1 && first.is_some_and(|part| fills(part) && all_are(body, parts, part)),
        "needs two or more parts of one type that fill {whole}"
    );
    Ok(())
}

fn check_cases(body: &Body, ty: Type, cases: &[Operand]) -> Check {
    let mut seen = hashbrown::HashSet::with_capacity(cases.len() / 2);
    for case in cases.chunks(2) {
        let value = match *case {
            [Operand::Reg(reg), Operand::Block(_)] if body.ty(reg) == ty => {
                body.defined_by(reg, op::G_CONSTANT)
            }
            _ => None,
        };
        require!(value.is_some(), "needs pairs of a constant of type {ty} and a block");
        require!(seen.insert(value), "has two cases of one value");
    }
    Ok(())
}
