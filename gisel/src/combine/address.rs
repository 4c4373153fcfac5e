//! Moves the constant part of an address to its end, where an instruction's offset can take it.

use crate::fold::{Code, Fold, Op, low_mask, sign_extend};
use crate::ir::{Flags, Opcode, Reg, op};

/// How many definitions an index is followed through.
const MAX_DEPTH: u32 = 6;

/// A scalar `G_PTR_ADD` as a base, an index and the constant that was hidden in either.
pub fn hoist_constant(b: &mut impl Fold, op: &Op<'_>) -> Option<(Reg, Reg, u64)> {
    let (base, mut index) = (op.reg(0), op.reg(1));
    let code = b.code();
    if !code.known(index).is_tracked() || code.value(index).is_some() {
        return None;
    }
    let (base, mut total) = code.with_constant(base, op::G_PTR_ADD).unwrap_or((base, 0));
    for _ in 0..MAX_DEPTH {
        let Some((variable, constant)) = split(b, index, None, MAX_DEPTH) else { break };
        (index, total) = (variable, total.wrapping_add(constant));
    }
    (total != 0).then_some((base, index, total))
}

/// `x` as a variable plus a constant. Under `extension`, the sum is exact after that extension.
fn split(b: &mut impl Fold, x: Reg, extension: Option<Opcode>, depth: u32) -> Option<(Reg, u64)> {
    let depth = depth.checked_sub(1)?;
    let (code, ty) = (b.code(), b.ty(x));
    if let Some((variable, constant)) = exact_sum(code, x, extension) {
        return Some((variable, constant));
    }
    if extension.is_some() {
        return None;
    }
    let def = code.body.def(x);
    match code.body.opcode(def) {
        opcode @ (op::G_SEXT | op::G_ZEXT) => {
            let narrow = code.unary(x, opcode)?;
            let bits = b.ty(narrow).bits();
            let (variable, constant) = split(b, narrow, Some(opcode), depth)?;
            let constant =
                if opcode == op::G_SEXT { sign_extend(constant, bits) as u64 } else { constant };
            Some((b.cast(opcode, ty, variable), constant))
        }
        op::G_SHL => {
            let (source, amount) = code.with_constant(x, op::G_SHL)?;
            let (variable, constant) = split(b, source, None, depth)?;
            Some((b.shl_by(variable, amount as u32), constant << amount))
        }
        op::G_MUL => {
            let (source, factor) = code.with_constant(x, op::G_MUL)?;
            let (variable, constant) = split(b, source, None, depth)?;
            Some((b.binary_imm(op::G_MUL, variable, factor), constant.wrapping_mul(factor)))
        }
        _ => None,
    }
}

fn exact_sum(code: &Code, x: Reg, extension: Option<Opcode>) -> Option<(Reg, u64)> {
    if let Some((variable, constant)) = code.with_constant(x, op::G_OR) {
        let flagged = code.body.flags(code.body.def(x)).contains(Flags::DISJOINT);
        return (flagged || constant & !code.known(variable).zeros == 0)
            .then_some((variable, constant));
    }
    let (variable, constant) = code.with_constant(x, op::G_ADD)?;
    let (flags, bits) = (code.body.flags(code.body.def(x)), code.body.ty(x).bits());
    let stays_within = |bits| code.known(variable).max().saturating_add(constant) < low_mask(bits);
    let is_exact = match extension {
        Some(op::G_SEXT) => flags.contains(Flags::NSW) || stays_within(bits - 1),
        Some(_) => flags.contains(Flags::NUW) || stays_within(bits),
        None => true,
    };
    is_exact.then_some((variable, constant))
}
