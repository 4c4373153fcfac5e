//! What is known about the bits of a value.
//!
//! Facts never rest on flags such as `nsw`, so they hold in the machine even for poison. Packed
//! lanes depend on that: a poison lane must not spoil its neighbours. Nor do zeros rest on
//! equal sign bits, as those of `G_ABS` would: the simulator cannot see that undefined bits are equal.

use super::{Code, Op};
use crate::ir::{Type, low_mask, op, sign_extend};

/// Facts about a scalar of at most 64 bits. Other values have width zero, and nothing is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Known {
    /// The bits that are zero.
    pub zeros: u64,
    /// The bits that are one.
    pub ones: u64,
    width: u32,
    /// At least this many of the top bits are equal.
    signs: u16,
    /// Every bit is known. This is asked far more often than a fact is made.
    is_constant: bool,
}

impl Known {
    const UNTRACKED: Known = Known { zeros: 0, ones: 0, width: 0, signs: 1, is_constant: false };

    /// What holds for any value of this type.
    #[inline]
    pub fn nothing(ty: Type) -> Known {
        let is_tracked = !ty.is_vector() && ty.bits() <= 64;
        Known { width: if is_tracked { ty.bits() } else { 0 }, ..Known::UNTRACKED }
    }

    /// These bits of a value of `width` bits are zero, and those are one.
    #[inline]
    pub fn new(width: u32, zeros: u64, ones: u64) -> Known {
        let all = low_mask(width);
        let (zeros, ones) = (zeros & all, ones & all);
        Known { zeros, ones, width, signs: 1, is_constant: width != 0 && zeros | ones == all }
    }

    /// A constant.
    #[inline]
    pub fn exactly(width: u32, value: u64) -> Known {
        Known::new(width, !value, value)
    }

    /// An unsigned value that is at most `limit`.
    #[inline]
    pub fn at_most(width: u32, limit: u64) -> Known {
        Known::new(width, !low_mask(64 - limit.leading_zeros()), 0)
    }

    #[inline]
    fn with_signs(self, signs: u32) -> Known {
        Known { signs: signs.min(self.width).max(1) as u16, ..self }
    }

    /// Whether the value is a scalar of at most 64 bits.
    #[inline]
    pub fn is_tracked(self) -> bool {
        self.width != 0
    }

    /// The bits, if all are known.
    #[inline]
    pub fn constant(self) -> Option<u64> {
        self.is_constant.then_some(self.ones)
    }

    /// The largest unsigned value that it can have, if it is tracked.
    #[inline]
    pub fn max(self) -> u64 {
        if self.is_tracked() { !self.zeros & low_mask(self.width) } else { u64::MAX }
    }

    /// Whether it fits `bits` bits as an unsigned number.
    #[inline]
    pub fn fits_unsigned(self, bits: u32) -> bool {
        self.is_tracked() && self.max() <= low_mask(bits)
    }

    /// Whether it fits `bits` bits as a signed number.
    #[inline]
    pub fn fits_signed(self, bits: u32) -> bool {
        self.is_tracked() && self.width - self.sign_bits() < bits
    }

    /// Whether the top bit is zero.
    #[inline]
    pub fn is_non_negative(self) -> bool {
        self.is_tracked() && self.zeros >> (self.width - 1) != 0
    }

    /// How many of the top bits are equal.
    #[inline]
    pub fn sign_bits(self) -> u32 {
        if !self.is_tracked() {
            return 1;
        }
        // Whichever has the top bit is the greater.
        let leading = (self.zeros.max(self.ones) << (64 - self.width)).leading_ones();
        leading.max(self.signs.into())
    }

    /// What holds for a value that is one or the other.
    #[inline]
    pub fn either(self, other: Known) -> Known {
        Known::new(self.width, self.zeros & other.zeros, self.ones & other.ones)
            .with_signs(self.sign_bits().min(other.sign_bits()))
    }

    /// The `width` bits that start at bit `start`.
    #[inline]
    pub fn field(self, start: u32, width: u32) -> Known {
        let above = self.width.saturating_sub(start + width);
        Known::new(width, self.zeros >> start, self.ones >> start)
            .with_signs(self.sign_bits().saturating_sub(above))
    }

    /// This above `low`.
    pub fn above(self, low: Known) -> Known {
        let join = |high: u64, low_bits: u64| high << low.width | low_bits;
        Known::new(self.width + low.width, join(self.zeros, low.zeros), join(self.ones, low.ones))
            .with_signs(self.sign_bits())
    }

    fn zero_extended(self, width: u32) -> Known {
        Known::new(width, self.zeros | !low_mask(self.width), self.ones)
    }

    /// The value with copies of its sign, up to `width` bits.
    pub fn sign_extended(self, width: u32) -> Known {
        let extend = |bits| sign_extend(bits, self.width) as u64;
        Known::new(width, extend(self.zeros), extend(self.ones))
            .with_signs(self.sign_bits() + width - self.width)
    }

    /// The wrapping sum of two values of one width.
    pub fn sum(self, other: Known) -> Known {
        // A carry is known where the least and the greatest sums agree on it.
        let greatest = (!self.zeros).wrapping_add(!other.zeros);
        let least = self.ones.wrapping_add(other.ones);
        let carry_known = !(greatest ^ self.zeros ^ other.zeros) | (least ^ self.ones ^ other.ones);
        let known = carry_known & (self.zeros | self.ones) & (other.zeros | other.ones);
        Known::new(self.width, !least & known, least & known)
            .with_signs(self.sign_bits().min(other.sign_bits()) - 1)
    }

    /// The low `width` bits of the product of two unsigned values.
    pub fn product(self, other: Known, width: u32) -> Known {
        let limit = self.max().saturating_mul(other.max());
        let trailing = self.zeros.trailing_ones() + other.zeros.trailing_ones();
        Known::new(width, Known::at_most(width, limit).zeros | low_mask(trailing), 0)
    }

    /// The same, where both have the width of the result, so that their signs carry over.
    pub fn wrapping_product(self, other: Known) -> Known {
        let signs = (self.sign_bits() + other.sign_bits()).saturating_sub(self.width + 1);
        self.product(other, self.width).with_signs(signs)
    }

    fn shifted(self, opcode: crate::ir::Opcode, amount: Known) -> Known {
        let Known { zeros, ones, width, .. } = self;
        let amount = amount.constant().filter(|&amount| amount < width.into());
        match (opcode, amount.map(|amount| amount as u32)) {
            (op::G_SHL, Some(amount)) => {
                Known::new(width, zeros << amount | low_mask(amount), ones << amount)
                    .with_signs(self.sign_bits().saturating_sub(amount))
            }
            (op::G_LSHR, Some(amount)) => self.field(amount, width - amount).zero_extended(width),
            (_, Some(amount)) => self.field(amount, width - amount).sign_extended(width),
            (op::G_SHL, None) => Known::new(width, low_mask(zeros.trailing_ones()), 0),
            (op::G_LSHR, None) => Known::at_most(width, self.max()),
            (_, None) => Known::new(width, 0, 0).with_signs(self.sign_bits()),
        }
    }
}

impl Code {
    /// What is known about the result of a generic operation.
    pub fn infer(&self, op: &Op<'_>) -> Known {
        let nothing = Known::nothing(op.ty);
        let width = nothing.width;
        if width == 0 {
            return nothing;
        }
        let known = |index: usize| self.known(op.reg(index));
        match op.opcode {
            op::G_CONSTANT | op::G_FCONSTANT => Known::exactly(width, op.uses[0].imm() as u64),
            op::G_AND | op::G_OR | op::G_XOR => {
                let (x, y) = (known(0), known(1));
                let (zeros, ones) = match op.opcode {
                    op::G_AND => (x.zeros | y.zeros, x.ones & y.ones),
                    op::G_OR => (x.zeros & y.zeros, x.ones | y.ones),
                    _ => (x.zeros & y.zeros | x.ones & y.ones, x.zeros & y.ones | x.ones & y.zeros),
                };
                Known::new(width, zeros, ones).with_signs(x.sign_bits().min(y.sign_bits()))
            }
            op::G_ADD | op::G_PTR_ADD => known(0).sum(known(1)),
            op::G_SUB => {
                let (x, y) = (known(0), known(1));
                let trailing = (x.zeros & y.zeros).trailing_ones();
                let limit = if x.ones >= y.max() { x.max() } else { u64::MAX };
                Known::new(width, Known::at_most(width, limit).zeros | low_mask(trailing), 0)
                    .with_signs(x.sign_bits().min(y.sign_bits()) - 1)
            }
            op::G_MUL => known(0).wrapping_product(known(1)),
            op::G_UMULH => {
                let limit = (u128::from(known(0).max()) * u128::from(known(1).max())) >> width;
                Known::at_most(width, limit as u64)
            }
            op::G_SHL | op::G_LSHR | op::G_ASHR => known(0).shifted(op.opcode, known(1)),
            op::G_UDIV | op::G_USUBSAT => Known::at_most(width, known(0).max()),
            op::G_UREM => Known::at_most(width, known(0).max().min(known(1).max().wrapping_sub(1))),
            op::G_UMIN => Known::at_most(width, known(0).max().min(known(1).max())),
            op::G_SMIN if known(0).is_non_negative() && known(1).is_non_negative() => {
                Known::at_most(width, known(0).max().min(known(1).max()))
            }
            op::G_SMAX if known(0).is_non_negative() != known(1).is_non_negative() => {
                let Known { zeros, ones, .. } = known(0).either(known(1));
                Known::new(width, zeros | 1 << (width - 1), ones)
            }
            op::G_UMAX | op::G_SMIN | op::G_SMAX => known(0).either(known(1)),
            op::G_SELECT => known(1).either(known(2)),
            op::G_CTPOP | op::G_CTLZ | op::G_CTTZ => Known::at_most(width, width.into()),
            op::G_SEXT_INREG => known(0).field(0, op.uses[1].imm() as u32).sign_extended(width),
            op::G_ZEXT
            | op::G_SEXT
            | op::G_TRUNC
            | op::G_BITCAST
            | op::G_PTRTOINT
            | op::G_INTTOPTR => match known(0) {
                source if !source.is_tracked() => nothing,
                source if width <= source.width => source.field(0, width),
                source if op.opcode == op::G_SEXT => source.sign_extended(width),
                source => source.zero_extended(width),
            },
            op::G_ZEXTLOAD => Known::at_most(width, low_mask(op.uses[1].mem().ty.bits())),
            op::G_SEXTLOAD => nothing.with_signs(width + 1 - op.uses[1].mem().ty.bits()),
            op::G_FRAME_INDEX => {
                Known::new(width, self.body.slots[op.uses[0].slot()].align.bytes() - 1, 0)
            }
            _ => nothing,
        }
    }
}
