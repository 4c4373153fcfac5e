//! Bit fields that are cut from one word and put together again, and powers of two whose exponents
//! can be computed. `rules/generic/common.rules` declares these.

use super::{Code, Fold, low_mask};
use crate::ir::{Reg, op};

/// How many definitions a value is followed through, and so how deep this recurses.
const MAX_DEPTH: u32 = 4;

/// The value `(source >> down) & mask`. A negative `down` is a shift to the left.
struct Field {
    source: Reg,
    down: i64,
    mask: u64,
}

fn field(code: &Code, x: Reg, depth: u32) -> Field {
    let (def, bits) = (code.body.def(x), code.body.ty(x).bits());
    let opcode = code.body.opcode(def);
    let step = match opcode {
        op::G_AND | op::G_SHL | op::G_LSHR if depth > 0 => code.with_constant(x, opcode),
        _ => None,
    };
    let Some((inner, k)) = step.filter(|&(_, k)| opcode == op::G_AND || k < bits.into()) else {
        return Field { source: x, down: 0, mask: low_mask(bits) };
    };
    let Field { source, down, mask } = field(code, inner, depth - 1);
    match opcode {
        op::G_AND => Field { source, down, mask: mask & k },
        op::G_SHL => Field { source, down: down - k as i64, mask: mask << k & low_mask(bits) },
        _ => Field { source, down: down + k as i64, mask: mask >> k },
    }
}

/// Whether both are bits of one value that have moved by the same distance, and share none.
pub fn are_fields_of_one(b: &impl Fold, x: Reg, y: Reg) -> bool {
    let [x, y] = [x, y].map(|it| field(b.code(), it, MAX_DEPTH));
    (x.source, x.down) == (y.source, y.down) && x.mask & y.mask == 0 && x.mask.min(y.mask) != 0
}

/// The bits of two such fields together.
pub fn join_fields(b: &mut impl Fold, x: Reg, y: Reg) -> Reg {
    let [x, y] = [x, y].map(|it| field(b.code(), it, MAX_DEPTH));
    let opcode = if x.down < 0 { op::G_SHL } else { op::G_LSHR };
    let moved = b.shift_by(opcode, x.source, x.down.unsigned_abs() as u32);
    b.and_imm(moved, x.mask | y.mask)
}

/// Whether `x` is cut from another value, and `(x >> n) & mask` reads no bit that this has cleared.
pub fn holds_field(b: &impl Fold, x: Reg, n: Reg, mask: i128) -> bool {
    let (Field { source, down, mask: kept }, bits) =
        (field(b.code(), x, MAX_DEPTH), b.ty(x).bits());
    let most = b.code().known(n).max().min(bits.into()) as u32;
    let read = low_mask((most + u64::BITS - (mask as u64).leading_zeros()).min(bits));
    let is_within =
        (0..i64::from(bits - most)).contains(&down) && b.ty(n).bits() >= bits.min(u8::BITS);
    source != x && is_within && read & low_mask(bits) >> down & !kept == 0
}

/// `(x >> n) & mask`, straight from the value that such an `x` is cut from.
pub fn cut_from_source(b: &mut impl Fold, x: Reg, n: Reg, mask: i128) -> Reg {
    let Field { source, down, .. } = field(b.code(), x, MAX_DEPTH);
    let amount = b.binary_imm(op::G_ADD, n, down as u64);
    let moved = b.binary(op::G_LSHR, source, amount);
    b.and_imm(moved, mask as u64)
}

fn has_exponent_within(code: &Code, x: Reg, depth: u32) -> bool {
    if let Some(value) = code.value(x) {
        return value.is_power_of_two();
    }
    let def = code.body.def(x);
    let has_one = |index: usize| {
        depth > 0 && has_exponent_within(code, code.body.uses(def)[index].reg(), depth - 1)
    };
    match code.body.opcode(def) {
        op::G_SELECT => has_one(1) && has_one(2),
        op::G_SHL | op::G_ZEXT => has_one(0),
        _ => false,
    }
}

/// Whether `x` is a power of two or zero, made in a way that [`exponent_of`] can follow.
pub fn has_exponent(b: &impl Fold, x: Reg) -> bool {
    has_exponent_within(b.code(), x, MAX_DEPTH)
}

/// The binary logarithm of such a value. It is any number where that is zero.
pub fn exponent_of(b: &mut impl Fold, x: Reg) -> Reg {
    let (code, ty) = (b.code(), b.ty(x));
    if let Some(value) = code.value(x) {
        return b.constant(ty, value.ilog2().into());
    }
    if let Some((power, amount)) = code.binary(x, op::G_SHL) {
        let exponent = exponent_of(b, power);
        let amount = b.resize(op::G_ZEXT, ty, amount);
        return b.add(amount, exponent);
    }
    match *code.body.uses(code.body.def(x)) {
        [condition, yes, no] => {
            let [yes, no] = [yes, no].map(|it| exponent_of(b, it.reg()));
            b.select(condition.reg(), yes, no)
        }
        ref narrow => {
            let narrow = narrow[0].reg();
            let exponent = exponent_of(b, narrow);
            b.cast(op::G_ZEXT, ty, exponent)
        }
    }
}
