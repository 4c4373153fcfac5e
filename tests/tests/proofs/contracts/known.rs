//! The transfer functions of known bits, as terms. They are proved sound, and tested to give just
//! what `gisel/src/rewrite/known.rs` gives.

use super::sketch::Sketch;
use crate::logic::solver::{Answer, LIMIT};
use crate::logic::strategy::decide;
use crate::logic::{Assignment, Term};
use crate::meaning::Value;
use crate::meaning::generic::{Operand, Operation};
use crate::meaning::integer::{greatest, leading_zeros, least, low_mask, product, trailing_zeros};
use crate::meaning::machine::Machine;
use crate::{Outcome, seed};
use fastrand::Rng;
use gisel::ir::{self, Opcode, Type, op::*};
use gisel::rewrite::{Emit, Known};
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_amdgpu_isa::{GFX900, WaveSize};
use gisel_tests::is_full_run;

const GFX9: Machine = Machine { processor: GFX900, wave: WaveSize::Wave64 };
const OPCODES: [Opcode; 25] = [
    G_AND,
    G_OR,
    G_XOR,
    G_ADD,
    G_SUB,
    G_MUL,
    G_UMULH,
    G_SHL,
    G_LSHR,
    G_ASHR,
    G_UDIV,
    G_USUBSAT,
    G_UREM,
    G_UMIN,
    G_UMAX,
    G_SMIN,
    G_SMAX,
    G_SELECT,
    G_CTPOP,
    G_CTLZ,
    G_CTTZ,
    G_SEXT_INREG,
    G_ZEXT,
    G_SEXT,
    G_TRUNC,
];
/// The solver does not finish wider products.
const WIDEST_PRODUCT: u32 = 6;

#[derive(Clone, Copy)]
struct Facts {
    zeros: Term,
    ones: Term,
    /// So many of the top bits are equal. It has 8 bits.
    signs: Term,
}

fn count(number: u32) -> Term {
    Term::constant(8, number.into())
}

/// The difference, but no less than zero.
fn less_by(a: Term, b: Term) -> Term {
    a.below(b).select(count(0), a - b)
}

impl Facts {
    fn new(zeros: Term, ones: Term, signs: Term) -> Facts {
        Facts {
            zeros,
            ones,
            signs: greatest(least(signs, count(zeros.width()), false), count(1), false),
        }
    }

    fn with_zeros(zeros: Term) -> Facts {
        Facts::new(zeros, zeros.number(0), count(1))
    }

    fn of(known: Known, width: u32) -> Facts {
        let [zeros, ones] = [known.zeros, known.ones].map(|it| Term::constant(width, it.into()));
        Facts { zeros, ones, signs: count(known.sign_bits()) }
    }

    fn hold_of(self, x: Term) -> Term {
        let top = !low_mask(x.width(), count(x.width()) - self.signs);
        let are_equal =
            self.signs.is_between(1, x.width().into()) & ((x & top).is(0) | (!x & top).is(0));
        (x & self.zeros).is(0) & (!x & self.ones).is(0) & are_equal
    }

    fn sign_bits(self) -> Term {
        let (width, top) = (self.zeros.width(), greatest(self.zeros, self.ones, false));
        greatest(self.signs, leading_zeros(!top, width.into()).resize(8), false)
    }
}

/// The zeros above the highest one.
fn zeros_above(limit: Term) -> Term {
    !(0..7).fold(limit, |all, step| all | all.shift_right(count(1 << step), false))
}

/// `number` is the immediate. The result has `width` bits.
fn transfer(opcode: Opcode, x: Facts, y: Facts, number: Term, width: u32) -> Facts {
    let (x_max, y_max, signs) = (!x.zeros, !y.zeros, least(x.signs, y.signs, false));
    let (own, at_most) = (x.zeros.width(), |limit| Facts::with_zeros(zeros_above(limit)));
    let trailing = |zeros: Term| zeros & !(zeros + zeros.number(1));
    let choose = |condition: Term, a: Facts, b: Facts| {
        let [zeros, ones, signs] = [(a.zeros, b.zeros), (a.ones, b.ones), (a.signs, b.signs)]
            .map(|it| condition.select(it.0, it.1));
        Facts { zeros, ones, signs }
    };
    let either = Facts::new(x.zeros & y.zeros, x.ones & y.ones, signs);
    let is_constant_amount =
        (y.zeros | y.ones).is(-1) & y.ones.resize(64).below(Term::constant(64, own.into()));
    let amount = y.ones.resize(8);
    match opcode {
        G_AND => Facts::new(x.zeros | y.zeros, x.ones & y.ones, signs),
        G_OR => Facts::new(x.zeros & y.zeros, x.ones | y.ones, signs),
        G_XOR => Facts::new(
            x.zeros & y.zeros | x.ones & y.ones,
            x.zeros & y.ones | x.ones & y.zeros,
            signs,
        ),
        G_ADD => {
            let (most, fewest) = (x_max + y_max, x.ones + y.ones);
            let carries = !(most ^ x.zeros ^ y.zeros) | (fewest ^ x.ones ^ y.ones);
            let known = carries & (x.zeros | x.ones) & (y.zeros | y.ones);
            Facts::new(!fewest & known, fewest & known, signs - count(1))
        }
        G_SUB => {
            let above = x.ones.below(y_max).select(x_max.number(0), zeros_above(x_max));
            Facts::new(above | trailing(x.zeros & y.zeros), x_max.number(0), signs - count(1))
        }
        G_MUL => {
            let [low, other] = [x_max, y_max].map(|it| trailing_zeros(it, own.into()).resize(8));
            let zeros =
                zeros_above(product(x_max, y_max, false)).low(own) | low_mask(own, low + other);
            Facts::new(zeros, zeros.number(0), less_by(x.signs + y.signs, count(own + 1)))
        }
        G_UMULH => at_most(product(x_max, y_max, false).field(own, own)),
        G_SHL => {
            let zeros = x.zeros.shift_left(amount) | low_mask(own, amount);
            let moved = Facts::new(zeros, x.ones.shift_left(amount), less_by(x.signs, amount));
            choose(is_constant_amount, moved, Facts::with_zeros(trailing(x.zeros)))
        }
        G_LSHR => {
            let moved = Facts::new(
                !x_max.shift_right(amount, false),
                x.ones.shift_right(amount, false),
                count(1),
            );
            choose(is_constant_amount, moved, at_most(x_max))
        }
        G_ASHR => {
            let moved = Facts::new(
                x.zeros.shift_right(amount, true),
                x.ones.shift_right(amount, true),
                x.signs + amount,
            );
            choose(is_constant_amount, moved, Facts::new(x_max.number(0), x_max.number(0), x.signs))
        }
        G_UDIV | G_USUBSAT => at_most(x_max),
        G_UREM => at_most(least(x_max, y_max - y_max.number(1), false)),
        G_UMIN => at_most(least(x_max, y_max, false)),
        G_SMIN => {
            choose(x.zeros.sign() & y.zeros.sign(), at_most(least(x_max, y_max, false)), either)
        }
        G_SMAX => {
            let positive =
                Facts::new(either.zeros | x_max.number(1 << (own - 1)), either.ones, count(1));
            choose(x.zeros.sign() ^ y.zeros.sign(), positive, either)
        }
        G_UMAX | G_SELECT => either,
        G_CTPOP | G_CTLZ | G_CTTZ => at_most(x_max.number(own.into())),
        G_SEXT_INREG => {
            let above = count(own) - number.low(8);
            let [zeros, ones] =
                [x.zeros, x.ones].map(|it| it.shift_left(above).shift_right(above, true));
            Facts::new(zeros, ones, greatest(x.signs, above + count(1), false))
        }
        G_ZEXT => Facts::new(!x_max.resize(width), x.ones.resize(width), count(1)),
        G_SEXT => Facts::new(
            x.zeros.extend(width, true),
            x.ones.extend(width, true),
            x.signs + count(width - own),
        ),
        _ => {
            Facts::new(x.zeros.low(width), x.ones.low(width), less_by(x.signs, count(own - width)))
        }
    }
}

/// The widths of the operands and of the result, where `width` is the narrower.
fn widths(opcode: Opcode, width: u32) -> Option<(u32, u32)> {
    match opcode {
        G_ZEXT | G_SEXT => (width < 64).then_some((width, 64)),
        G_TRUNC => (width < 64).then_some((64, width)),
        _ => (width > 1 || opcode != G_SEXT_INREG).then_some((width, width)),
    }
}

/// Of a condition, two values and a number, those that the opcode takes.
fn operands<T: Clone>(opcode: Opcode, [condition, x, y, number]: [T; 4]) -> Vec<T> {
    match opcode {
        G_SELECT => vec![condition, x, y],
        G_SEXT_INREG => vec![x, number],
        _ => [x, y][..DIALECT.info(opcode).uses.len()].to_vec(),
    }
}

pub fn are_sound() -> Outcome {
    let all: Vec<u32> = if is_full_run() { (1..=64).collect() } else { vec![1, 5, 32] };
    for (opcode, narrow) in
        OPCODES.into_iter().flat_map(|opcode| all.iter().map(move |&it| (opcode, it)))
    {
        let is_too_wide = [G_MUL, G_UMULH].contains(&opcode) && narrow > WIDEST_PRODUCT;
        let Some((from, to)) = widths(opcode, narrow).filter(|_| !is_too_wide) else { continue };
        Term::start_afresh();
        let values = [(); 2].map(|()| Term::fresh(from));
        let facts = [(); 2].map(|()| Facts {
            zeros: Term::fresh(from),
            ones: Term::fresh(from),
            signs: Term::fresh(8),
        });
        let [condition, x, y] = [Term::fresh(1), values[0], values[1]]
            .map(|it| Value::new(Type::int(it.width()), it).into());
        let number = Term::fresh(8).resize(64);
        let operation = Operation::new(
            opcode,
            Type::int(to),
            operands(opcode, [condition, x, y, Operand::Number(number)]),
        );
        let result = operation.meaning(GFX9.reading(true)).expect("a meaning")[0].whole();
        let is_valid =
            number.is_between(1, i128::from(from) - 1) | Term::truth(opcode != G_SEXT_INREG);
        let assumed =
            facts[0].hold_of(values[0]) & facts[1].hold_of(values[1]) & is_valid & !result.poison;
        let wrong = !transfer(opcode, facts[0], facts[1], number, to).hold_of(result.bits);
        let why = match decide(assumed, wrong, LIMIT).0 {
            Answer::Impossible => continue,
            Answer::OutOfSteps => "is not proved".into(),
            Answer::Possible(model) => {
                let mut assignment = Assignment::with(model, 0);
                format!("is wrong for {:#x?}", values.map(|it| assignment.of(it)))
            }
        };
        return Err(format!("{} of {from} bits {why}", DIALECT.info(opcode).name).into());
    }
    Ok(())
}

pub fn are_the_compilers() -> Outcome {
    let mut rng = Rng::with_seed(seed());
    for opcode in OPCODES.into_iter().cycle().take(if is_full_run() { 50_000 } else { 4000 }) {
        let narrow = [rng.u32(1..=6), rng.u32(1..=64), 32, 64][rng.usize(..4)];
        let Some((from, to)) = widths(opcode, narrow) else { continue };
        let (mut sketch, number) = (Sketch::new(GFX9), rng.i64(1..i64::from(from).max(2)));
        let [x, y] =
            [3, rng.u32(..3)].map(|depth| sketch.integer(&mut rng, Type::int(from), depth));
        let uses = operands(
            opcode,
            [sketch.argument(Type::I1).into(), x.into(), y.into(), ir::Operand::Imm(number)],
        );
        let result = sketch.op(opcode, Type::int(to), &uses);
        let [x, y, real] = [(x, from), (y, from), (result, to)]
            .map(|(reg, width)| Facts::of(sketch.code.known(reg), width));
        let own = transfer(opcode, x, y, Term::constant(64, number as u128), to);
        if (own.zeros, own.ones, own.sign_bits()) != (real.zeros, real.ones, real.signs) {
            return Err(format!(
                "{:x?} is known of {result} in\n{}",
                sketch.code.known(result),
                sketch.text()
            )
            .into());
        }
    }
    Ok(())
}
