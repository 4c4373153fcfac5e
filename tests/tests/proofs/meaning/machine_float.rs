//! Instructions on floats, in a kernel's usual mode.

use super::float::{compare, extremum};
use super::machine::{Instruction, Name};
use super::target::median;
use crate::logic::float::Float;
use crate::logic::{Rounding, Term};
use gisel::ir::{FloatPredicate, Type};
use gisel_amdgpu_isa::OperandName;

/// Bit 1 of the modifiers takes the absolute value, and then bit 0 negates.
pub fn modified(ty: Type, (register, modifiers): (Term, Term)) -> Float {
    let value = Float::new(ty, register.low(ty.bits()));
    value.with_sign(value.bits.sign() & !modifiers.bit(1) ^ modifiers.bit(0))
}

/// The half that bit 2 of the modifiers chooses.
pub fn chosen_half((word, modifiers): (Term, Term)) -> Float {
    modified(Type::F16, (modifiers.bit(2).select(word.field(16, 16), word.low(16)), modifiers))
}

/// A source of a mixed-precision instruction. Bit 3 of the modifiers marks a half.
pub fn mixed(source: (Term, Term)) -> Float {
    modified(Type::F32, source).unless(source.1.bit(3), chosen_half(source).converted(Type::F32))
}

pub fn float_type(name: &str) -> Option<Type> {
    [Type::F16, Type::BF16, Type::F32, Type::F64].into_iter().find(|ty| ty.to_string() == name)
}

fn predicate(condition: &str) -> Option<FloatPredicate> {
    match condition {
        "o" => Some(FloatPredicate::Ord),
        "u" => Some(FloatPredicate::Uno),
        "lg" => Some(FloatPredicate::One),
        _ if let Some(denied) = condition.strip_prefix('n') => Some(predicate(denied)?.inverse()),
        _ => FloatPredicate::from_name(&format!("o{condition}")),
    }
}

fn computed(value: Float) -> Term {
    value.with_payload(Term::fresh(value.ty.bits())).bits
}

/// A result of one bit stands for a lane mask.
pub fn results(
    instruction: &Instruction,
    name: Name,
    sources: &[(Term, Term)],
    scc: &mut Term,
) -> Option<Vec<Term>> {
    let Name { stem, letter, bits, .. } = name;
    let (first, state) = (sources[0].0, &instruction.state);
    let target = stem.strip_prefix("cvt_").and_then(float_type);
    let Some(ty) = float_type(&format!("{letter}{bits}")) else {
        return Some(vec![match (stem, letter) {
            ("cndmask", _) => {
                let [no, yes] = [0, 1].map(|index| modified(Type::F32, sources[index]).bits);
                state.own_bit(sources[2].0).select(yes, no)
            }
            (_, "ubyte") => Float::from_int(target?, first.field(8 * bits, 8), false).bits,
            (_, "i" | "u") => Float::from_int(target?, first.low(bits), letter == "i").bits,
            _ => return None,
        }]);
    };
    let arg = |index: usize| modified(ty, sources[index]);
    let has_ieee_mode = state.machine.reading(false).has_ieee_mode;
    let [min, max] = [true, false].map(|lesser| move |a, b| extremum(a, b, lesser, has_ieee_mode));
    let [minimum, maximum] = [true, false]
        .map(|lesser| move |a: Float, b: Float| a.extreme(b, lesser, a.is_nan() | b.is_nan()));
    let mix = || mixed(sources[0]).fma(mixed(sources[1]), mixed(sources[2]));
    let kept = || instruction.given(OperandName::VdstIn).or(instruction.given(OperandName::Src3));
    Some(vec![match stem {
        "cmp_class" => !(arg(0).class() & sources[1].0.low(10)).is(0),
        _ if let Some(condition) = stem.strip_prefix("cmp_") => {
            let holds = compare(predicate(condition)?, arg(0), arg(1));
            *scc = if name.is_scalar { holds } else { *scc };
            holds
        }
        "cvt_i32" | "cvt_u32" => arg(0).to_saturated(32, stem == "cvt_i32"),
        "cvt_i16" | "cvt_u16" => arg(0).to_saturated(16, stem == "cvt_i16"),
        "cvt_pk_f16" | "cvt_pk_bf16" => {
            let half = float_type(&stem["cvt_pk_".len()..])?;
            Term::join([0, 1].map(|index| computed(arg(index).converted(half))))
        }
        "pack_b32" => Term::join(
            [0, 1].map(|index| arg(index).is_signalling().select(Term::fresh(16), arg(index).bits)),
        ),
        "fma_mixlo" => computed(mix().converted(ty)).under(kept()?.field(16, 16)),
        "fma_mixhi" => kept()?.low(16).under(computed(mix().converted(ty))),
        _ => computed(match stem {
            "add" => arg(0).sum(arg(1)),
            "sub" => arg(0).sum(arg(1).negated()),
            "mul" => arg(0).product(arg(1)),
            "fma" | "fmac" | "fma_legacy" => arg(0).fma(arg(1), arg(2)),
            "fma_mix" => mix(),
            "ldexp" if bits > 16 => arg(0).scaled(sources[1].0),
            "floor" => arg(0).rounded(Rounding::Down),
            "ceil" => arg(0).rounded(Rounding::Up),
            "trunc" => arg(0).rounded(Rounding::ToZero),
            "rndne" => arg(0).rounded(Rounding::ToEven),
            "min" => min(arg(0), arg(1)),
            "max" => max(arg(0), arg(1)),
            "min3" => min(min(arg(0), arg(1)), arg(2)),
            "max3" => max(max(arg(0), arg(1)), arg(2)),
            "minmax" => max(min(arg(0), arg(1)), arg(2)),
            "maxmin" => min(max(arg(0), arg(1)), arg(2)),
            "med3" => median([0, 1, 2].map(arg), has_ieee_mode),
            "minimum" => minimum(arg(0), arg(1)),
            "maximum" => maximum(arg(0), arg(1)),
            "minimum3" => minimum(minimum(arg(0), arg(1)), arg(2)),
            "maximum3" => maximum(maximum(arg(0), arg(1)), arg(2)),
            "cvt_hi_f32" => Float::new(ty, first.field(16, 16)).converted(Type::F32),
            _ => arg(0).converted(target?),
        }),
    }])
}
