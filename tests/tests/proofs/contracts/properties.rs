//! Compares each contract with the Rust that it stands for, on random numbers and random code.

use super::sketch::Sketch;
use super::{rewrite, selection};
use crate::book::BOOKS;
use crate::claims::Thing;
use crate::logic::float::Float;
use crate::logic::{Assignment, Term, low_bits};
use crate::meaning::machine::Machine;
use crate::replay::with_open_bits;
use crate::{Outcome, seed};
use fastrand::Rng;
use gisel::generated::rewrite as real;
use gisel::ir::{IntPredicate, Operand, Reg, Type, op};
use gisel::select::Rules;
use gisel_amdgpu_isa::{Features, GFX900, WaveSize};
use gisel_tests::is_full_run;
use gisel_tests::values::draw;

const GFX9: Machine = Machine { processor: GFX900, wave: WaveSize::Wave64 };
/// How many inputs each piece of code is given.
const INPUTS: usize = 6;

fn rounds() -> usize {
    if is_full_run() { 4000 } else { 400 }
}

pub fn hook(name: &str) -> u16 {
    BOOKS[0].hook(name).expect(name).0
}

fn require(holds: bool, why: impl FnOnce() -> String) -> Outcome {
    if holds { Ok(()) } else { Err(why().into()) }
}

/// Numbers of which the second is often what a guard wants beside the first.
fn numbers(rng: &mut Rng, name: &str) -> [i64; 3] {
    let (ty, bits) = match name {
        "are_float_bounds" => [(Type::F16, 16), (Type::F32, 32)][rng.usize(..2)],
        _ => (Type::I32, 32),
    };
    let [a, b, c] = [(); 3].map(|()| i64::from(draw(rng, ty, &[]) as i32));
    let bit = rng.i64(0..64);
    match name {
        "are_float_bounds" => [a, b, bits],
        "is_bit" => {
            [[a, 1 << bit, i64::MIN >> (63 - bit)][rng.usize(..3)], bit, [32, 64][rng.usize(..2)]]
        }
        "power_of_two" => [bit, 0, 0],
        _ => [a, [b, b, !a, 32 - a, a + 1][rng.usize(..5)], c],
    }
}

pub fn guards_and_functions() -> Outcome {
    let (mut rng, mut sketch) = (Rng::with_seed(seed()), Sketch::new(GFX9));
    let root = sketch.argument(Type::I32);
    let mut check = |name: &str,
                     (target, cx): (
        &mut gisel_amdgpu::select::Amdgpu,
        &mut gisel::select::Selection,
    )| {
        for _ in 0..4 * rounds() {
            let numbers = numbers(&mut rng, name);
            let (terms, operands) =
                (numbers.map(|it| Term::constant(64, it as u128)), numbers.map(Operand::Imm));
            let (own, real) =
                match (selection::guard(name, &terms), selection::function(name, &terms[..2])) {
                    (Some(own), _) if own.value().is_some() => {
                        (own, target.call_guard(cx, hook(name), &operands).into())
                    }
                    (_, Some(own)) if !name.starts_with("in_") => {
                        (own, target.call_function(cx, hook(name), &operands).imm())
                    }
                    _ => return Ok(()),
                };
            require(own.is(real.into()).value() == Some(1), || {
                format!("{name} gives {real} for {numbers:?}")
            })?;
        }
        Ok(())
    };
    sketch.inspect(root, |target, cx| {
        BOOKS[0].hooks.iter().try_for_each(|it| check(&it.0, (target, cx)))
    })
}

pub fn matchers() -> Outcome {
    let (halves, floats) = (Type::F16.times(2), [Type::F16, Type::F32, Type::F64]);
    let matchers: [(&[&str], &[Type]); 7] = [
        (&["fmods", "extremum", "computed"], &floats),
        (&["pkmods"], &[halves, Type::I16.times(2)]),
        (&["pkextremum"], &[halves]),
        (&["mixed", "mixed_half", "own_half"], &[Type::F32]),
        (&["any_half", "high_half"], &[Type::F16]),
        (&["computed_half", "amount32", "amount64", "low24", "logic3"], &[Type::I32]),
        (&["one_bit"], &[Type::I32, Type::I64]),
    ];
    let without_ieee = Machine::all().into_iter().find(|it| !it.processor.has(Features::IEEE_MODE));
    let machines = [GFX9, without_ieee.expect("gfx12 has no IEEE mode")];
    let mut rng = Rng::with_seed(seed());
    for (name, types) in matchers.iter().flat_map(|it| it.0.iter().map(|&name| (name, it.1))) {
        let mut matches = 0;
        for round in 0..rounds() {
            let sketch = Sketch::new(machines[round % 2]);
            matches +=
                usize::from(matcher(&mut rng, sketch, name, types[round / 2 % types.len()])?);
        }
        require(matches > 0, || format!("{name} never sees through anything"))?;
    }
    Ok(())
}

/// Says whether it gave anything but the operand itself.
fn matcher(rng: &mut Rng, mut sketch: Sketch, name: &str, ty: Type) -> Outcome<bool> {
    let (modifiers, depth) = (selection::modifiers(name, ty), rng.u32(1..7));
    let reg = if modifiers.is_some() {
        sketch.source(rng, ty, depth)
    } else {
        sketch.integer(rng, ty, depth.min(3))
    };
    let other = sketch.argument(ty);
    let root =
        sketch.apply(if name == "logic3" { op::G_XOR } else { op::G_FMAXIMUM }, ty, &[reg, other]);
    let mut outputs = [Operand::Imm(0); 4];
    if !sketch.inspect(root, |target, cx| target.call_matcher(cx, hook(name), reg, &mut outputs)) {
        return Ok(false);
    }
    let outputs = &outputs[..selection::outputs(name, ty).expect(name).len()];
    let text = sketch.text();
    let why = || format!("{name} gives {outputs:?} for {reg} in\n{text}");
    let is_in_range = match (modifiers, name) {
        (Some((optional, fixed)), _) => outputs[1].imm() & !optional == fixed,
        (_, "one_bit") => (0..ty.bits().into()).contains(&outputs[1].imm()),
        (_, "logic3") => (0..256).contains(&outputs[3].imm()),
        _ => true,
    };
    require(is_in_range, why)?;
    let value = sketch.value(if name == "logic3" { root } else { reg });
    let shapes = selection::outputs(name, ty).expect(name);
    let terms: Vec<Term> =
        outputs.iter().zip(shapes).map(|(&it, own)| sketch.register(it).low(own.width())).collect();
    for _ in 0..INPUTS {
        let mut assignment = Assignment::random(rng.u64(..));
        let mut fix = |term: Term| Term::constant(term.width(), assignment.of(term));
        let fixed: Vec<Term> = terms.iter().map(|&it| fix(it)).collect();
        let (promised, fact) = selection::matched(name, ty, &fixed, sketch.machine.reading(false));
        require(fact.value() == Some(1), why)?;
        for (lane, promised) in value.lanes.iter().zip(&promised.lanes) {
            let (real, (bits, open)) = (fix(lane.bits), with_open_bits(promised.bits));
            // A conversion gives any NaN, and what reads these cannot tell one from another.
            let any_nan = name.contains("mixed")
                || name == "own_half"
                || name.ends_with("extremum") && open != 0;
            let is_nan = |bits| Float::new(ty.element(), bits).is_nan().value() == Some(1);
            let are_nans = any_nan && is_nan(real) && is_nan(real.number(bits as i128));
            let open = open | fix(lane.free).value().unwrap();
            require((real.value().unwrap() ^ bits) & !open == 0 || are_nans, why)?;
        }
    }
    Ok(outputs[0] != reg.into())
}

pub fn functions_of_rewrites() -> Outcome {
    let mut rng = Rng::with_seed(seed());
    for _ in 0..4 * rounds() {
        let (a, bits) =
            (i128::from(draw(&mut rng, Type::I64, &[])) + rng.i128(-1..=1), rng.i128(1..=64));
        let count = rng.i128(-2..=70);
        for (name, args, real) in [
            ("mask", [count, 0], real::mask(count)),
            ("is_power_of_two", [a, 0], real::is_power_of_two(a).into()),
            ("log2", [a, 0], real::log2(a)),
            ("shift_down", [a, count.abs()], real::shift_down(a, count.abs())),
            ("signed", [a, bits], real::signed(a, bits)),
        ] {
            let own = rewrite::function(name, &args.map(Thing::int)).expect(name).term();
            require(own.is(real).value() == Some(1), || {
                format!("{name} gives {real} for {args:?}")
            })?;
        }
    }
    Ok(())
}

pub fn analyses_and_builders() -> Outcome {
    let (mut rng, mut held) = (Rng::with_seed(seed()), std::collections::BTreeMap::new());
    for round in 0..2 * rounds() {
        let (mut sketch, ty) = (Sketch::new(GFX9), Type::int([4, 8, 32, 64, 13][round % 5]));
        let (b, predicate) = (&mut sketch, IntPredicate::ALL[rng.usize(..10)]);
        let [x, y] = match round % 3 {
            0 => b.fields(&mut rng, ty),
            _ => [3, 2].map(|depth| b.integer(&mut rng, ty, depth)),
        };
        let (bits, mask) =
            (rng.i128(1..=ty.bits().into()), low_bits(rng.u32(1..=ty.bits() / 2)) as i128);
        let [vx, vy] = [x, y].map(|it| Thing::Value(b.value(it)));
        let analyses = [
            ("known_zeros", vec![vx.clone()], real::known_zeros(b, x)),
            ("known_ones", vec![vx.clone()], real::known_ones(b, x)),
            ("is_non_negative", vec![vx.clone()], real::is_non_negative(b, x).into()),
            (
                "fits_unsigned",
                vec![vx.clone(), Thing::int(bits)],
                real::fits_unsigned(b, x, bits).into(),
            ),
            (
                "fits_signed",
                vec![vx.clone(), Thing::int(bits)],
                real::fits_signed(b, x, bits).into(),
            ),
            (
                "always",
                vec![Thing::IntPredicate(predicate), vx.clone(), vy.clone()],
                real::always(b, predicate, x, y).into(),
            ),
            (
                "are_fields_of_one",
                vec![vx.clone(), vy.clone()],
                real::are_fields_of_one(b, x, y).into(),
            ),
            ("has_exponent", vec![vx.clone()], real::has_exponent(b, x).into()),
        ];
        let mut facts = Vec::new();
        for (name, args, real) in analyses {
            let (answer, fact) = rewrite::analysis(name, &args, &mut || 32).expect(name);
            let variable = answer.term().low(answer.term().width().min(ty.bits()));
            facts
                .push((name, fact.rebuilt(|it| if it == variable { it.number(real) } else { it })));
            *held.entry(name).or_insert(false) |= real != 0;
        }
        let (start, end) = (rng.i128(0..=bits), Thing::int(bits));
        let builders: [(_, _, Option<Reg>); 6] = [
            (
                "bit_range",
                vec![Thing::Type(ty), Thing::int(start), end],
                Some(real::bit_range(b, ty, start, bits)),
            ),
            (
                "zext_or_trunc",
                vec![Thing::Type(Type::I32), vx.clone()],
                Some(real::zext_or_trunc(b, Type::I32, x)),
            ),
            (
                "sext_or_trunc",
                vec![Thing::Type(Type::I32), vx.clone()],
                Some(real::sext_or_trunc(b, Type::I32, x)),
            ),
            (
                "join_fields",
                vec![vx.clone(), vy.clone()],
                real::are_fields_of_one(b, x, y).then(|| real::join_fields(b, x, y)),
            ),
            (
                "cut_from_source",
                vec![vx.clone(), vy.clone(), Thing::int(mask)],
                real::holds_field(b, x, y, mask).then(|| real::cut_from_source(b, x, y, mask)),
            ),
            (
                "exponent_of",
                vec![vx.clone()],
                real::has_exponent(b, x).then(|| real::exponent_of(b, x)),
            ),
        ];
        for (name, args, real) in builders {
            *held.entry(name).or_insert(false) |= real.is_some();
            let Some(real) = real.map(|it| b.value(it)) else { continue };
            let (things, fact) =
                rewrite::builder(name, &args, GFX9.reading(false), &mut || 32).expect(name);
            let own = things[0].as_value(real.ty);
            facts.push(match name {
                "exponent_of" => {
                    (name, fact.rebuilt(|it| if it == own.bits() { real.bits() } else { it }))
                }
                _ => (name, own.allows(&real)),
            });
        }
        let is_poison = b.value(x).whole().poison | b.value(y).whole().poison;
        for _ in 0..INPUTS {
            let mut assignment = Assignment::random(rng.u64(..));
            for &(name, fact) in &facts {
                require(assignment.holds(is_poison | fact), || {
                    format!("{name} is wrong of {x} and {y} in\n{}", b.text())
                })?;
            }
        }
    }
    require(held.values().all(|&it| it), || format!("some never apply: {held:?}"))
}
