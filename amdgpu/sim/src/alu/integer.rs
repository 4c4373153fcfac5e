//! Integer operations too long for a row of a table.

use super::Inputs;
use crate::bits::{Bits, low_bits};

/// The low bits of `amount` that a shift of a `width`-bit value uses.
fn with_amount(amount: Bits, width: u32, function: impl FnOnce(u32) -> Bits) -> Bits {
    amount.zext(width.ilog2()).then(|amount| function(amount as u32))
}

pub fn shift_left(value: Bits, amount: Bits, width: u32) -> Bits {
    with_amount(amount, width, |amount| (value << amount).zext(width))
}

pub fn shift_right(value: Bits, amount: Bits, width: u32) -> Bits {
    with_amount(amount, width, |amount| value.zext(width) >> amount)
}

pub fn shift_right_signed(value: Bits, amount: Bits, width: u32) -> Bits {
    with_amount(amount, width, |amount| value.sext(width).sar(amount))
}

/// `value` is already extended, so a field that runs past its top is too.
pub fn extract(value: Bits, offset: Bits, size: Bits, width: u32, signed: bool) -> Bits {
    with_amount(offset, width, |offset| {
        let shifted = if signed { value.sar(offset) } else { value >> offset };
        size.then(|size| shifted.extend(size.min(64) as u32, signed))
    })
}

pub fn field_mask(size: Bits, offset: Bits, width: u32) -> Bits {
    with_amount(size, width, |size| shift_left(Bits::of(low_bits(size)), offset, width))
}

pub fn leading_zeros(value: Bits, width: u32) -> Bits {
    value.reverse(width).lowest_set()
}

/// How far from the top the first bit is that differs from the sign.
pub fn leading_signs(value: Bits, width: u32) -> Bits {
    leading_zeros(value ^ value.sar(63), width)
}

pub fn median(a: Bits, b: Bits, c: Bits) -> Bits {
    a.min(b).max(a.max(b).min(c))
}

pub fn distance(a: Bits, b: Bits) -> Bits {
    a.less(b).select(b - a, a - b)
}

/// A value made of `count` parts of `width` bits; `part` gets each one's lowest bit.
pub fn from_parts(count: u32, width: u32, part: impl Fn(u32) -> Bits) -> Bits {
    let lows = (0..count).map(|index| index * width);
    lows.fold(Bits::ZERO, |whole, low| whole | part(low).zext(width) << low)
}

fn sum_of_parts(width: u32, term: impl Fn(u32) -> Bits) -> Bits {
    (0..32).step_by(width as usize).fold(Bits::ZERO, |sum, low| sum + term(low))
}

pub fn sum_of_distances(a: Bits, b: Bits, width: u32) -> Bits {
    sum_of_parts(width, |low| distance(a.field(low, width), b.field(low, width)).zext(width))
}

/// Bytes that are zero in `reference` do not count.
pub fn masked_sum_of_distances(a: Bits, reference: Bits) -> Bits {
    sum_of_parts(8, |low| {
        let byte = reference.field(low, 8);
        byte.nonzero().select(distance(a.field(low, 8), byte).zext(8), Bits::ZERO)
    })
}

/// Four 16-bit sums, each over a window of source 0 that is one byte further on.
pub fn sliding_sums(inputs: &Inputs, sum: fn(Bits, Bits) -> Bits) -> Bits {
    let [a, b, c] = inputs.sources;
    from_parts(4, 16, |low| {
        let exact = sum(a >> (low / 2), b) + c.field(low, 16);
        if inputs.modifiers.clamp { exact.saturate(16, false) } else { exact }
    })
}

pub fn average_bytes(a: Bits, b: Bits, round_up: Bits) -> Bits {
    from_parts(4, 8, |low| (a.field(low, 8) + b.field(low, 8) + round_up.bit(low)) >> 1)
}

pub fn permute(high: Bits, low: Bits, selectors: Bits) -> Bits {
    let bytes = high << 32 | low;
    (0..4).fold(Bits::ZERO, |result, place: u32| {
        let byte = selectors.field(8 * place, 8).then(|selector| match selector as u32 {
            // A byte that stays in its place is still a plain copy.
            byte if byte == place => low,
            byte if byte == place + 4 => high,
            byte @ 0..8 => bytes >> (8 * byte) << (8 * place),
            sign @ 8..12 => bytes.bit(16 * (sign - 8) + 15).sext(1),
            12 => Bits::ZERO,
            _ => Bits::ONES,
        });
        result | byte & Bits::of(0xff << (8 * place))
    })
}

/// Where the result is signed, a source's `neg` bit says that its parts are.
pub fn dot(inputs: &Inputs, width: u32) -> Bits {
    let part = |source: usize, low| {
        let signed = inputs.result.is_signed() && inputs.modifiers.neg >> source & 1 != 0;
        (inputs.sources[source] >> low).extend(width, signed)
    };
    let products = sum_of_parts(width, |low| part(0, low) * part(1, low));
    inputs.clamp_integer(products + inputs.sources[2])
}

pub fn signed_dot(inputs: &Inputs, width: u32) -> Bits {
    let part = |source: usize, low| (inputs.sources[source] >> low).sext(width);
    inputs.clamp_integer(sum_of_parts(width, |low| part(0, low) * part(1, low)) + inputs.sources[2])
}

/// A shift by more than four counts as none.
pub fn shift_and_add_wide(a: Bits, amount: Bits, c: Bits) -> Bits {
    amount.zext(3).then(|amount| if amount > 4 { a } else { a << amount as u32 }) + c
}

/// `v_mbcnt` over the half of the wave that begins at lane `first`.
pub fn count_lanes_below(inputs: &Inputs, first: u32) -> Bits {
    let [mask, start, _] = inputs.sources;
    mask.zext(inputs.lane.saturating_sub(first)).count_ones() + start
}

/// Bit 64 of the exact result of `v_mad_u64_u32` or `v_mad_i64_i32`.
pub fn wide_mad_carry(inputs: &Inputs) -> Bits {
    let [a, b, c] = inputs.sources;
    let (product, sum) = (a * b, a * b + c);
    let carry = sum.below(c);
    if inputs.result.is_signed() { carry ^ product.bit(63) ^ c.bit(63) } else { carry }
}

pub fn wide_mad(inputs: &Inputs) -> Bits {
    let [a, b, c] = inputs.sources;
    let sum = a * b + c;
    if !inputs.modifiers.clamp {
        return sum;
    }
    let carry = wide_mad_carry(inputs);
    if !inputs.result.is_signed() {
        return carry.select(Bits::ONES, sum);
    }
    (carry ^ sum.bit(63)).select(carry.sext(1) ^ Bits::of(i64::MAX as u64), sum)
}

/// Each bit of the result is the table's bit whose number the sources' bits spell, from the top.
pub fn by_truth_table(inputs: &Inputs) -> Bits {
    // A source on which the table does not depend may be undefined.
    fn choose(table: u8, sources: &[Bits]) -> Bits {
        let [first, rest @ ..] = sources else {
            return Bits::of(u64::from(table & 1).wrapping_neg());
        };
        let half = 1 << rest.len();
        let (low, high) = (table & ((1 << half) - 1), table >> half);
        let (if_clear, if_set) = (choose(low, rest), choose(high, rest));
        if low == high { if_set } else { *first & if_set | !*first & if_clear | if_set & if_clear }
    }
    choose(inputs.table, &inputs.sources)
}

/// Two words, shifted right and saturated to a byte each.
pub fn shifted_bytes(words: [Bits; 2], amount: Bits, signed: bool) -> Bits {
    let [low, high] =
        words.map(|it| shift_right_signed(it, amount, 32).sext(32).saturate(8, signed).zext(8));
    low | high << 8
}
