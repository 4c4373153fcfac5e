//! What the guards, functions and matchers of selection rules promise.

use crate::logic::Term;
use crate::logic::float::Float;
use crate::meaning::generic::Reading;
use crate::meaning::integer::{count_ones, low_mask};
use crate::meaning::machine_float::{chosen_half, mixed, modified};
use crate::meaning::target::truth_table;
use crate::meaning::{Lane, Value};
use gisel::Type;
use gisel_amdgpu_isa::source_modifier::{ABS, NEG, NEG_HI, OP_SEL, OP_SEL_HI};

pub fn is_power_of_two(a: Term) -> Term {
    !a.is(0) & (a & (a - a.number(1))).is(0)
}

/// What `undefined_vgpr` holds. An undefined operand may as well hold the same.
pub fn undefined_word() -> Term {
    Term::variable("an undefined word", 32)
}

/// Whether a guard holds. Its numbers have 64 bits.
pub fn guard(name: &str, args: &[Term]) -> Option<Term> {
    let [a, b, c] = [0, 1, 2].map(|index| *args.get(index).unwrap_or(&args[0]));
    Some(match name {
        // These ask where a value comes from.
        "is_whole" | "is_undefined" | "is_implicit_def" => Term::fresh(1),
        "is_between" => !a.less(b, true) & !c.less(a, true),
        "is_at_most" => !b.less(a, true),
        "is_at_most_unsigned" => !b.below(a),
        "is_power_of_two_plus_one" => a.number(2).less(a, true) & is_power_of_two(a - a.number(1)),
        "is_bit" => (a & low_mask(64, c)).equals(a.number(1).shift_left(b)),
        "are_complements" => a.equals(!b),
        "is_funnel" => a.is_between(1, 31) & (a + b).is(32),
        "is_low_mask" => a.number(0).less(a, true) & is_power_of_two(a + a.number(1)),
        "is_field" => a.is_between(0, 31) & b.is_between(1, 31) & (a + b).is_between(0, 32),
        "are_float_bounds" => {
            let ty = if c.value()? == 16 { Type::F16 } else { Type::F32 };
            let [least, most] = [a, b].map(|it| Float::new(ty, it.low(ty.bits())));
            least.compare(most)[0] & !most.is_zero() & !least.is_subnormal() & !most.is_subnormal()
        }
        _ => return None,
    })
}

pub fn function(name: &str, args: &[Term]) -> Option<Term> {
    let Some(&a) = args.first() else { return (name == "undefined_vgpr").then(undefined_word) };
    let b = args[args.len() - 1];
    Some(match name {
        "in_sgpr" | "in_register" | "in_vgprs" => a,
        "lo" => a.low(32),
        "hi" => a.field(32, 32),
        "negated" => a ^ a.number(NEG.into()),
        "both_negated" => a ^ a.number((NEG | NEG_HI).into()),
        "op_sel" => Term::constant(2, 0).under(a.bit(0)).resize(64),
        "dst_op_sel" => Term::constant(3, 0).under(a.bit(0)).resize(64),
        "halved" => a.shift_right(a.number(1), true),
        "plus" => a + b,
        "minus" => a - b,
        "low5" => a.low(5).resize(64),
        "low8" => a.low(8).resize(64),
        "power_of_two" => a.number(1).shift_left(a),
        "count_ones" => count_ones(a),
        "field" => a.low(5).resize(16).under(b.low(5)).resize(64),
        _ => return None,
    })
}

/// The modifiers that a matcher may give, and those that it always gives.
pub fn modifiers(name: &str, ty: Type) -> Option<(i64, i64)> {
    Some(match name {
        "fmods" | "extremum" | "computed" | "computed_half" => (NEG | ABS, 0),
        "pkmods" | "pkextremum" if ty.is_float() => (NEG | NEG_HI | OP_SEL | OP_SEL_HI, 0),
        "pkmods" => (OP_SEL | OP_SEL_HI, 0),
        "mixed" => (NEG | ABS | OP_SEL | OP_SEL_HI, 0),
        "mixed_half" | "own_half" => (NEG | ABS | OP_SEL, OP_SEL_HI),
        "any_half" => (NEG | OP_SEL, OP_SEL_HI),
        "high_half" => (NEG, OP_SEL | OP_SEL_HI),
        _ => return None,
    })
}

/// Anything that a matcher may give for an operand of this type.
pub fn outputs(name: &str, ty: Type) -> Option<Vec<Term>> {
    let register = || Term::fresh(ty.bits().next_multiple_of(32));
    Some(match name {
        "amount32" | "amount64" | "low24" => vec![register()],
        "one_bit" => vec![register(), Term::fresh(ty.bits().ilog2()).resize(64)],
        "logic3" => vec![register(), register(), register(), Term::fresh(8).resize(64)],
        _ => {
            let (optional, fixed) = modifiers(name, ty)?;
            let bit = |bit: u32| {
                if optional >> bit & 1 == 1 {
                    Term::fresh(1)
                } else {
                    Term::truth(fixed >> bit & 1 == 1)
                }
            };
            vec![register(), Term::join((0..4).map(bit)).resize(64)]
        }
    })
}

/// The operand for which a matcher gives `outputs`, and what else it then knows. For `logic3`, the root.
pub fn matched(name: &str, ty: Type, outputs: &[Term], reading: Reading) -> (Value, Term) {
    let (source, mut fact) = ((outputs[0], outputs[outputs.len() - 1]), Term::truth(true));
    // Without an IEEE mode, these see through what makes a NaN quiet.
    let maybe_quiet = |value: Float| match name.ends_with("extremum") && !reading.has_ieee_mode {
        true => {
            Term::fresh(1).select(value.with_payload(Term::fresh(value.ty.bits())).bits, value.bits)
        }
        false => value.bits,
    };
    let bits = match name {
        "amount32" => source.0.low(5).padded(32),
        "amount64" => source.0.low(6).padded(32),
        "low24" => source.0.low(24).padded(32),
        "one_bit" => source.0 & source.0.number(1).shift_left(source.1),
        "logic3" => truth_table([outputs[0], outputs[1], outputs[2]], outputs[3]),
        "fmods" | "extremum" => maybe_quiet(modified(ty, source)),
        "computed" | "computed_half" => {
            let value = modified(if name == "computed" { ty } else { Type::F16 }, source);
            fact = !value.is_signalling();
            value.bits.padded(ty.bits())
        }
        "pkmods" | "pkextremum" => Term::join([0, 1].map(|index| {
            let modifiers = source.1.bit(index).resize(2).under(source.1.bit(2 + index));
            maybe_quiet(chosen_half((source.0, modifiers)))
        })),
        "any_half" | "high_half" => chosen_half(source).bits,
        _ => mixed(source).bits,
    };
    (Value::new(ty, Lane::from(bits)), fact)
}
