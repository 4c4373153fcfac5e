//! AMDGPU's own generic opcodes, and the functions that they share with its instructions.

use super::Lane;
use super::float::extremum;
use super::generic::Element;
use super::integer::{
    extended_from, greatest, leading_zeros, least, product, saturated, trailing_zeros,
};
use super::opaque::is_opaque;
use crate::logic::Term;
use crate::logic::float::Float;
use gisel::Type;
use gisel_amdgpu::target::opcodes::*;

pub fn product24(a: Term, b: Term, signed: bool) -> Term {
    product(a.low(24).extend(32, signed), b.low(24).extend(32, signed), signed)
}

pub fn bit_field(a: Term, offset: Term, width: Term, signed: bool) -> Term {
    extended_from(a.shift_right(offset, signed), width, signed)
}

pub fn leading_signs(a: Term) -> Term {
    leading_zeros(a ^ a.sign().extend(32, true), -1)
}

pub fn aligned(high: Term, low: Term, bits: Term) -> Term {
    low.under(high).shift_right(bits, false).low(32)
}

pub fn permuted(high: Term, low: Term, selectors: Term) -> Term {
    let source = low.under(high);
    let signs = (1..=4).map(|half| source.bit(16 * half - 1).extend(8, true));
    let bytes: Vec<Term> = source.parts(8).chain(signs).chain([Term::constant(8, 0)]).collect();
    Term::join(selectors.parts(8).map(|selector| {
        (0..).zip(&bytes).fold(selector.number(-1), |other, (index, &byte)| {
            selector.is(index).select(byte, other)
        })
    }))
}

pub fn averages(a: Term, b: Term, rounding: Term) -> Term {
    let byte =
        |low| a.field(low, 8).resize(9) + b.field(low, 8).resize(9) + rounding.bit(low).resize(9);
    Term::join([0, 8, 16, 24].map(|low| byte(low).field(1, 8)))
}

/// The sum of the distances between elements. A masked one skips the zeros of `b`.
pub fn distances(a: Term, b: Term, width: u32, is_masked: bool) -> Term {
    let distance = |(a, b): (Term, Term)| {
        (Term::truth(is_masked) & b.is(0))
            .select(b, greatest(a, b, false) - least(a, b, false))
            .resize(32)
    };
    a.parts(width).zip(b.parts(width)).map(distance).reduce(|sum, it| sum + it).unwrap()
}

pub fn sliding_distances(a: Term, b: Term, sums: Term, is_masked: bool) -> Term {
    let sum = |(index, sum): (u32, Term)| {
        distances(a.field(8 * index, 32), b, 8, is_masked).low(16) + sum
    };
    Term::join((0..).zip(sums.parts(16)).map(sum))
}

/// Each factor is given with whether it is signed.
pub fn dot(
    factors: [(Term, Term); 2],
    width: u32,
    (sum, signed): (Term, bool),
    clamp: Term,
) -> Term {
    let element = |it: Term, signed: Term| signed.select(it.extend(36, true), it.resize(36));
    let [a, b] = factors.map(|(word, signed)| word.parts(width).map(move |it| element(it, signed)));
    let whole = a.zip(b).fold(sum.extend(36, signed), |sum, (a, b)| sum + a * b);
    clamp.select(saturated(whole, 32, signed), whole.low(32))
}

pub fn truth_table(sources: [Term; 3], table: Term) -> Term {
    let row = |row: u32| {
        let source =
            |index: usize| if row << index & 4 == 0 { !sources[index] } else { sources[index] };
        source(0) & source(1) & source(2) & table.bit(row).extend(sources[0].width(), true)
    };
    (0..8).map(row).reduce(|any, it| any | it).unwrap()
}

/// Two signed words, each shifted and saturated to a byte.
pub fn shifted_bytes(a: Term, b: Term, amount: Term, signed: bool) -> Term {
    Term::join([a, b].map(|it| saturated(it.shift_right(amount.low(5), true), 8, signed)))
}

pub fn saturated_halves(a: Term, b: Term, signed: bool) -> Term {
    Term::join([a, b].map(|it| saturated(it.extend(33, signed), 16, signed)))
}

/// With a NaN it is the least. Else the first that equals the greatest is dropped.
pub fn median([a, b, c]: [Float; 3], has_ieee_mode: bool) -> Float {
    let [min, max] = [true, false].map(|lesser| move |x, y| extremum(x, y, lesser, has_ieee_mode));
    let is_greatest = |it: Float| it.compare(max(max(a, b), c))[1];
    let middle = max(a, b).unless(is_greatest(b), max(a, c)).unless(is_greatest(a), max(b, c));
    middle.unless(a.is_nan() | b.is_nan() | c.is_nan(), min(min(a, b), c))
}

pub fn results(element: &Element) -> Option<Vec<Lane>> {
    let (opcode, width, arg) =
        (element.operation.opcode, element.ty.bits(), |index| element.arg(index));
    if is_opaque(opcode) {
        return Some(element.opaque());
    }
    let signed = matches!(
        opcode,
        G_AMDGPU_MAD_I64_I32
            | G_AMDGPU_MUL_I24
            | G_AMDGPU_MULHI_I24
            | G_AMDGPU_CALL_MUL_I24
            | G_AMDGPU_MUL_FITS_I24
            | G_AMDGPU_SBFE
            | G_AMDGPU_SDOT2
            | G_AMDGPU_SDOT4
            | G_AMDGPU_SDOT8
            | G_AMDGPU_CVT_PK_I16
            | G_AMDGPU_ASHR_PK_I8_I32
    );
    let plain_dot = |width| {
        dot(
            [0, 1].map(|index| (arg(index), Term::truth(signed))),
            width,
            (arg(2), signed),
            !arg(3).is(0),
        )
    };
    let mixed_dot = |width| {
        dot(
            [1, 3].map(|index| (arg(index), !arg(index - 1).is(0))),
            width,
            (arg(4), true),
            !arg(5).is(0),
        )
    };
    // Either unit may compute it, so it is defined only where they agree.
    let either = |one: Term, other: Term| Some(vec![Lane { free: one ^ other, ..one.into() }]);
    let bits = match opcode {
        G_AMDGPU_MAD_U64_U32 | G_AMDGPU_MAD_I64_I32 => product(arg(0), arg(1), signed) + arg(2),
        G_AMDGPU_MUL_U24 | G_AMDGPU_MUL_I24 | G_AMDGPU_CALL_MUL_U24 | G_AMDGPU_CALL_MUL_I24 => {
            product24(arg(0), arg(1), signed).low(width)
        }
        G_AMDGPU_MULHI_U24 | G_AMDGPU_MULHI_I24 => product24(arg(0), arg(1), signed).field(32, 32),
        G_AMDGPU_MUL_FITS_U24 | G_AMDGPU_MUL_FITS_I24 => {
            return either(product24(arg(0), arg(1), signed).low(32), arg(0) * arg(1));
        }
        G_AMDGPU_CVT_FITS_U8 => {
            let byte = Float::from_int(Type::F32, arg(0).low(8), false);
            return either(byte.bits, Float::from_int(Type::F32, arg(0), true).bits);
        }
        G_AMDGPU_FFBH_U32 => leading_zeros(arg(0), -1),
        G_AMDGPU_FFBL_B32 => trailing_zeros(arg(0), -1),
        G_AMDGPU_SFFBH => leading_signs(arg(0)),
        G_AMDGPU_ALIGNBYTE => aligned(arg(0), arg(1), Term::constant(3, 0).under(arg(2).low(2))),
        G_AMDGPU_UBFE | G_AMDGPU_SBFE => bit_field(arg(0), arg(1).low(5), arg(2).low(5), signed),
        G_AMDGPU_PERM => {
            let ([high, low], zero) =
                ([0, 1].map(|index| element.lanes[index].free), arg(0).number(0));
            let free = permuted(high, low, arg(2)) ^ permuted(zero, zero, arg(2));
            return Some(vec![Lane { free, ..permuted(arg(0), arg(1), arg(2)).into() }]);
        }
        G_AMDGPU_LERP_U8 => averages(arg(0), arg(1), arg(2)),
        G_AMDGPU_SAD_U8 => distances(arg(0), arg(1), 8, false) + arg(2),
        G_AMDGPU_MSAD_U8 => distances(arg(0), arg(1), 8, true) + arg(2),
        G_AMDGPU_SAD_U16 => distances(arg(0), arg(1), 16, false) + arg(2),
        G_AMDGPU_SAD_HI_U8 => {
            distances(arg(0), arg(1), 8, false).shift_left(arg(2).number(16)) + arg(2)
        }
        G_AMDGPU_QSAD_PK_U16_U8 => sliding_distances(arg(0), arg(1), arg(2), false),
        G_AMDGPU_MQSAD_PK_U16_U8 => sliding_distances(arg(0), arg(1), arg(2), true),
        G_AMDGPU_UDOT2 | G_AMDGPU_SDOT2 => plain_dot(16),
        G_AMDGPU_UDOT4 | G_AMDGPU_SDOT4 => plain_dot(8),
        G_AMDGPU_UDOT8 | G_AMDGPU_SDOT8 => plain_dot(4),
        G_AMDGPU_SUDOT4 => mixed_dot(8),
        G_AMDGPU_SUDOT8 => mixed_dot(4),
        G_AMDGPU_BITOP3 => truth_table([0, 1, 2].map(arg), arg(3)),
        G_AMDGPU_CVT_PK_I16 | G_AMDGPU_CVT_PK_U16 => saturated_halves(arg(0), arg(1), signed),
        G_AMDGPU_ASHR_PK_I8_I32 | G_AMDGPU_ASHR_PK_U8_I32 => {
            let above = Term::constant(32, 0xffff_0000).low(width);
            return Some(vec![Lane {
                free: above,
                ..shifted_bytes(arg(0), arg(1), arg(2), signed).resize(width).into()
            }]);
        }
        G_AMDGPU_CVT_PK_F16_F32 | G_AMDGPU_CVT_PK_BF16_F32 => {
            let ty = if opcode == G_AMDGPU_CVT_PK_F16_F32 { Type::F16 } else { Type::BF16 };
            let [low, high] =
                [0, 1].map(|index| element.computed(element.float(index).converted(ty), true));
            return Some(vec![Lane {
                free: low.free.under(high.free),
                ..low.bits.under(high.bits).into()
            }]);
        }
        G_AMDGPU_CLASS => !(element.float(0).class() & arg(1).low(10)).is(0),
        G_AMDGPU_FMED3 => {
            let middle =
                median([0, 1, 2].map(|index| element.float(index)), element.reading.has_ieee_mode);
            return Some(vec![element.computed(middle, false)]);
        }
        G_AMDGPU_CVT_I32 => element.float(0).to_saturated(32, true),
        G_AMDGPU_CVT_U32 => element.float(0).to_saturated(32, false),
        G_AMDGPU_CVT_I16 => element.float(0).to_saturated(16, true).extend(width, true),
        G_AMDGPU_CVT_F16 => Float::from_int(Type::F16, arg(0).low(16), true).bits,
        _ => return None,
    };
    Some(vec![bits.into()])
}
