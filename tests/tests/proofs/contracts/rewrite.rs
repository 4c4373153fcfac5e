//! What the functions, analyses and builders of rewrites promise.

use super::selection::is_power_of_two;
use crate::claims::Thing;
use crate::logic::Term;
use crate::logic::float::Float;
use crate::meaning::generic::{Operand, Operation, Reading};
use crate::meaning::integer::{compare, extended_from, fits, leading_zeros, low_mask, modulo};
use crate::meaning::target::averages;
use crate::meaning::{Lane, Value};
use gisel::generated::rewrite as real;
use gisel::ir::{Type, op};
use gisel_amdgpu::target::dialect::DIALECT;

fn number(thing: &Thing) -> Option<i128> {
    Some(thing.term().value()? as i128)
}

pub fn function(name: &str, args: &[Thing]) -> Option<Thing> {
    let arg = |index: usize| args[index].term();
    Some(match (name, args) {
        ("mask", _) => Thing::Int(low_mask(64, arg(0).low(32)).resize(128)),
        ("is_power_of_two", _) => Thing::Bool(is_power_of_two(arg(0))),
        ("log2", _) => {
            let highest = arg(0).number(127) - leading_zeros(arg(0), 127);
            Thing::Int(arg(0).sign().select(highest.number(0), highest))
        }
        ("shift_down", _) => Thing::Int(arg(0).shift_right(arg(1), true)),
        ("signed", _) => {
            Thing::Int(extended_from(arg(0).low(64), arg(1).low(32), true).extend(128, true))
        }
        // These are given only what is known before the solver runs.
        ("exp2", [power]) => Thing::Float(real::exp2(number(power)?)),
        ("rounded", &[Thing::Type(ty), Thing::Float(value)]) => {
            Thing::Float(real::rounded(ty, value))
        }
        ("width", [ty]) => Thing::int(real::width(ty.ty())),
        ("as_int", [ty]) => Thing::Type(real::as_int(ty.ty())),
        ("int_type", [bits]) => Thing::Type(real::int_type(number(bits)?)),
        ("inverse", &[Thing::IntPredicate(predicate)]) => {
            Thing::IntPredicate(real::inverse(predicate))
        }
        _ => return None,
    })
}

/// Any answer, and what that answer means.
pub fn analysis(
    name: &str,
    args: &[Thing],
    word: &mut dyn FnMut() -> u32,
) -> Option<(Thing, Term)> {
    let (arg, yes) = (|index: usize| args[index].term(), Term::truth(true));
    let fact = match (name, args) {
        ("whole_words", [ty]) => {
            return Some((Thing::Type(Type::int(ty.ty().bits().next_multiple_of(word()))), yes));
        }
        ("is_legal" | "needs_full_product" | "holds_field" | "is_normal_constant", _) => yes,
        ("known_zeros" | "known_ones", _) => {
            let (known, others) =
                (Term::fresh(arg(0).width()), if name == "known_zeros" { arg(0) } else { !arg(0) });
            return Some((Thing::Int(known.resize(128)), (known & others).is(0)));
        }
        // Nothing is known of a vector.
        (_, [Thing::Value(value), ..]) if value.ty.is_vector() => Term::truth(false),
        ("is_non_negative", _) => !arg(0).sign(),
        ("fits_unsigned" | "fits_signed", [_, bits]) => match (number(bits), name == "fits_signed")
        {
            (Some(bits @ 1..), signed) => fits(arg(0), arg(0).width().min(bits as u32), signed),
            (_, signed) => extended_from(arg(0), arg(1).low(32), signed).equals(arg(0)),
        },
        ("always", &[Thing::IntPredicate(predicate), ..]) => compare(predicate, arg(1), arg(2)),
        ("are_fields_of_one", _) => (arg(0) & arg(1)).is(0),
        ("has_exponent", _) => arg(0).is(0) | is_power_of_two(arg(0)),
        ("is_quiet", [value]) => !Float::new(value.ty(), arg(0)).is_signalling(),
        ("is_constant_except", &[ref value, Thing::Float(other)]) => {
            let value = Float::new(value.ty(), arg(0));
            !value.is_nan()
                & !value.is_subnormal()
                & !value.bits.equals(Float::constant(value.ty, other).bits)
        }
        _ => return None,
    };
    let answer = if fact.value() == Some(0) { fact } else { Term::fresh(1) };
    Some((Thing::Bool(answer), !answer | fact))
}

/// The values that it builds, and what is known of them.
pub fn builder(
    name: &str,
    args: &[Thing],
    reading: Reading,
    word: &mut dyn FnMut() -> u32,
) -> Option<(Vec<Thing>, Term)> {
    let (arg, mut fact) = (|index: usize| args[index].term(), Term::truth(true));
    let value = |index: usize| args[index].as_value(args[0].ty());
    let of = |ty: Type, bits: Term| Value::new(ty, bits.padded(ty.bits()));
    let (ty, word_at) =
        (args[0].ty(), |bits: Term, index: u32| bits.resize(128).field(32 * index, 32));
    let built = match name {
        "bit_range" => Value::splat(
            ty,
            low_mask(ty.element_bits(), arg(2)) & !low_mask(ty.element_bits(), arg(1)),
        ),
        "to_int" => value(0).reinterpreted(ty.as_int()),
        "from_int" => value(1).reinterpreted(ty),
        "zext_or_trunc" | "sext_or_trunc" => {
            let resized = |lane: Lane| {
                lane.moved(|bits| bits.extend(ty.element_bits(), name.starts_with('s')))
            };
            Value { ty, ..value(1).map(resized) }
        }
        "select_part" => {
            Operation::new(op::G_SELECT, args[1].ty(), (0..3).map(|it| value(it).into()))
                .meaning(reading)?
                .remove(0)
        }
        "join_fields" => Value::new(ty, Lane { bits: arg(0) | arg(1), ..value(0).whole() }),
        "cut_from_source" => {
            let shift = Operation::new(op::G_LSHR, ty, [value(0).into(), value(1).into()])
                .meaning(reading)?;
            shift[0].map(|lane| lane.moved(|bits| bits & arg(2).low(ty.bits())))
        }
        "exponent_of" => {
            let exponent = Term::fresh(ty.bits());
            fact = !is_power_of_two(arg(0)) | arg(0).number(1).shift_left(exponent).equals(arg(0));
            Value::new(ty, Lane { bits: exponent, ..value(0).whole() })
        }
        "low_word" => of(Type::int(word()), arg(0)),
        "from_word" => of(ty, arg(1)),
        "from_words" => of(ty, arg(1).under(arg(2))),
        "extract" => {
            let (first, whole) = (number(&args[2])? as u32, arg(1).padded(128));
            of(ty, whole.field(first, ty.bits()))
        }
        "concatenate" => of(Type::int(word()), arg(0).under(arg(1)).resize(word())),
        "modulo_width" if ty.is_vector() => value(0)
            .map(|lane| modulo(lane.bits, ty.element_bits()).resize(ty.element_bits()).into()),
        "modulo_width" => of(Type::int(word()), modulo(arg(0), ty.bits()).resize(word())),
        "halves" => {
            return Some((
                arg(0).parts(32).map(|it| Thing::Value(of(Type::I32, it))).collect(),
                fact,
            ));
        }
        "merge" => of(Type::I64, arg(0).under(arg(1))),
        "reverse_bytes" => of(ty, Term::join(arg(0).parts(8).rev())),
        "interleave" => {
            let first = 8 * number(&args[2])? as u32;
            of(
                ty,
                Term::join(
                    [0, 16].map(|low| arg(0).field(low + first, 8).under(arg(1).field(low + 8, 8))),
                ),
            )
        }
        "average_by_word" => {
            let (rounding, words) = (Term::join([arg(2).low(8); 4]), 0..ty.bits().div_ceil(32));
            of(
                ty,
                Term::join(
                    words.map(|it| averages(word_at(arg(0), it), word_at(arg(1), it), rounding)),
                ),
            )
        }
        "sum_by_word" if let Thing::Opcode(opcode) = args[1] => {
            let mut total = of(Type::I32, Term::constant(32, 0));
            for index in 0..arg(2).width().div_ceil(32) {
                let [x, y] = [2, 3].map(|it| of(Type::I32, word_at(arg(it), index)).into());
                let operands = [x, y, total.into(), Operand::Number(Term::constant(64, 0))];
                let operands = operands.into_iter().take(DIALECT.info(opcode).uses.len());
                total = Operation::new(opcode, Type::I32, operands).meaning(reading)?.remove(0);
            }
            of(ty, total.bits())
        }
        _ => return None,
    };
    Some((vec![Thing::Value(built)], fact))
}
