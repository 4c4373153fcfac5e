//! Simplifies scalars of at most 64 bits: folds constants, moves a constant operand to the right,
//! and applies `rules/generic/simplify.rules`.
//!
//! The build checks that the rules come to an end. The operands were simplified when they were
//! built, so one rewrite leads to only a few more.

use super::evaluate::evaluate;
use super::{Code, Emit, Op};
use crate::ir::{Opcode, Operand, Props, Reg, Type};

mod rules {
    use crate::rewrite::prelude::*;
    include!(concat!(env!("OUT_DIR"), "/simplify.rs"));
}

/// A builder that can see into what it has built, and so can apply rules.
pub trait Fold: Emit {
    /// What it has built.
    fn code(&self) -> &Code;

    /// Reports that a rule applies. `rule` is its name and place.
    fn fired(&mut self, rule: &'static str);

    /// Whether this operation stays as it is. No rule may build what is lowered to its own pattern.
    fn is_legal(&self, _: Opcode, _: Type) -> bool {
        true
    }

    /// The integer that fills a register of the machine.
    #[inline]
    fn word_type(&self) -> Type {
        self.code().body.dialect.word
    }
}

/// Something simpler than `op` that has its value, if there is any.
#[inline]
pub(crate) fn simplify(b: &mut impl Fold, op: &Op<'_>) -> Option<Reg> {
    if op.ty.is_vector() || op.ty.bits() > 64 {
        return None;
    }
    let code = b.code();
    let &Operand::Reg(last) = op.uses.last()? else { return rules::simplify(b, op) };
    let is_constant =
        |operand: &Operand| operand.as_reg().is_none_or(|it| code.value(it).is_some());
    match (code.value(last), op.uses) {
        (Some(bits), uses) => {
            if uses.iter().all(is_constant)
                && let Some(value) = evaluate(code, op, last, bits)
            {
                return Some(b.constant(op.ty, value));
            }
        }
        (None, &[Operand::Reg(first), _])
            if code.value(first).is_some()
                && code.body.dialect.props(op.opcode).contains(Props::COMMUTATIVE) =>
        {
            return Some(b.emit(&Op { uses: &[last.into(), first.into()], ..*op }));
        }
        (None, &[Operand::IntPredicate(predicate), Operand::Reg(first), _])
            if code.value(first).is_some() =>
        {
            return Some(b.icmp(predicate.swapped(), last, first));
        }
        _ => {}
    }
    rules::simplify(b, op)
}
