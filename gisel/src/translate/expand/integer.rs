//! Fixed point, and products without carries.

use super::{Call, Expanded, Problem, one, require};
use crate::ir::op::*;
use crate::ir::{IntPredicate, Reg, Type};
use crate::opt::Cursor;
use crate::rewrite::Emit;

/// A fixed-point operation, which is exact in twice the bits. It rounds down, as LLVM's code does.
#[derive(Clone, Copy)]
pub struct FixedPoint {
    pub divides: bool,
    pub is_signed: bool,
    pub saturates: bool,
}

pub fn fixed_point(b: &mut Cursor<'_>, call: &Call, kind: FixedPoint) -> Expanded {
    let (ty, scale) = (call.results[0], call.constant(b, 2));
    let bits = ty.element_bits();
    require(scale + u64::from(kind.is_signed) <= bits.into(), "its scale is too large")?;
    let wide = Type::integer(2 * bits).ok_or(Problem::Unsupported("its type is too wide"))?;
    let (wide, scale) = (ty.with_element(wide), scale as u32);
    let extend = if kind.is_signed { G_SEXT } else { G_ZEXT };
    let [x, y] = [0, 1].map(|index| b.cast(extend, wide, call.arguments[index]));
    let mut exact = if kind.divides {
        let x = b.shl_by(x, scale);
        if kind.is_signed { floored_quotient(b, x, y) } else { b.binary(G_UDIV, x, y) }
    } else {
        let product = b.mul(x, y);
        b.shift_by(if kind.is_signed { G_ASHR } else { G_LSHR }, product, scale)
    };
    if kind.saturates && kind.is_signed {
        let (least, most) = (b.bit_range(wide, bits - 1..2 * bits), b.bit_range(wide, 0..bits - 1));
        exact = b.binary(G_SMAX, exact, least);
        exact = b.binary(G_SMIN, exact, most);
    } else if kind.saturates {
        let most = b.bit_range(wide, 0..bits);
        exact = b.binary(G_UMIN, exact, most);
    }
    one(b.cast(G_TRUNC, ty, exact))
}

fn floored_quotient(b: &mut Cursor<'_>, x: Reg, y: Reg) -> Reg {
    let quotient = b.binary(G_SDIV, x, y);
    let (product, signs) = (b.mul(quotient, y), b.xor(x, y));
    let (is_exact, step) = (b.icmp(IntPredicate::Eq, product, x), b.sign_fill(signs));
    let floored = b.add(quotient, step);
    b.select(is_exact, quotient, floored)
}

pub fn carryless_product(b: &mut Cursor<'_>, call: &Call) -> Expanded {
    let (x, y, ty) = (call.arguments[0], call.arguments[1], call.results[0]);
    let (top, mut sum) = (ty.element_bits() - 1, b.constant(ty, 0));
    for bit in 0..=top {
        let (at_top, shifted) = (b.shl_by(y, top - bit), b.shl_by(x, bit));
        let is_set = b.sign_fill(at_top);
        let term = b.and(shifted, is_set);
        sum = b.xor(sum, term);
    }
    one(sum)
}
