//! The value of a term, for given values of its variables.

use super::term::{Node, Op, Rounding, Term, low_bits};
use fastrand::Rng;
use gisel::Type;
use gisel_interp::Format;
use gisel_tests::values::draw;
use std::collections::HashMap;

/// Values for variables. Those that have none yet are drawn at random.
pub struct Assignment {
    values: HashMap<Term, u128>,
    drawn: Vec<(u32, u64)>,
    rng: Rng,
}

impl Assignment {
    pub fn random(seed: u64) -> Assignment {
        Assignment::with([], seed)
    }

    pub fn with(values: impl IntoIterator<Item = (Term, u128)>, seed: u64) -> Assignment {
        Assignment {
            values: values.into_iter().collect(),
            drawn: Vec::new(),
            rng: Rng::with_seed(seed),
        }
    }

    pub fn of(&mut self, term: Term) -> u128 {
        if let Some(value) = term.value().or_else(|| self.values.get(&term).copied()) {
            return value;
        }
        let node = term.node();
        let value = match &node.op {
            Op::Variable(name) if name.ends_with("poison") => (self.rng.u8(..8) == 0).into(),
            Op::Variable(_) => self.draw(node.width),
            _ => apply(&node, &node.args.iter().map(|&arg| self.of(arg)).collect::<Vec<_>>()),
        };
        self.values.insert(term, value);
        value
    }

    pub fn holds(&mut self, truth: Term) -> bool {
        self.of(truth) == 1
    }

    /// A variable does not know its type, so it takes the edges of any that has its width.
    fn draw(&mut self, width: u32) -> u128 {
        let ty = match (width, self.rng.u8(..4)) {
            (65.., _) => return self.rng.u128(..) & low_bits(width),
            (_, 0) => return self.rng.u128(..=u128::from(width)) & low_bits(width),
            (16, 1) => Type::F16,
            (32, 1) => {
                [Type::F32, Type::F32, Type::F16.times(2), Type::I16.times(2)][self.rng.usize(..4)]
            }
            (64, 1) => Type::F64,
            _ => Type::int(width),
        };
        let peers: Vec<u64> = self.drawn.iter().filter(|it| it.0 == width).map(|it| it.1).collect();
        let value = draw(&mut self.rng, ty, &peers);
        self.drawn.push((width, value));
        value.into()
    }
}

fn signed(bits: u128, width: u32) -> i128 {
    (bits << (128 - width)) as i128 >> (128 - width)
}

pub(super) fn apply(Node { op, width, args }: &Node, values: &[u128]) -> u128 {
    let (a, b, from) = (values[0], *values.get(1).unwrap_or(&0), args[0].width());
    let amount = b.min(128) as u32;
    let value = match *op {
        Op::Not => !a,
        Op::And => a & b,
        Op::Or => a | b,
        Op::Xor => a ^ b,
        Op::Add => a.wrapping_add(b),
        Op::Sub => a.wrapping_sub(b),
        Op::Mul => a.wrapping_mul(b),
        Op::Udiv => a.checked_div(b).unwrap_or(u128::MAX),
        Op::Urem => a.checked_rem(b).unwrap_or(a),
        Op::Shl => a.checked_shl(amount).unwrap_or(0),
        Op::Lshr => a.checked_shr(amount).unwrap_or(0),
        Op::Ashr => (signed(a, from) >> amount.min(127)) as u128,
        Op::Extract(low) => a >> low,
        Op::Concat => b << from | a,
        Op::SignExtend => signed(a, from) as u128,
        Op::Equal => (a == b).into(),
        Op::Below => (a < b).into(),
        Op::Less => (signed(a, from) < signed(b, from)).into(),
        Op::Select => values[2 - a as usize],
        Op::Apply(ref function) => crate::replay::interpret_function(function, values),
        _ => float(op, values, from).into(),
    };
    value & low_bits(*width)
}

fn float(op: &Op, values: &[u128], from: u32) -> u64 {
    let arg = |ty, index: usize| Format::of(ty).decode(values[index] as u64);
    let (ty, value, scale) = match *op {
        Op::FloatAdd(ty) => (ty, arg(ty, 0) + arg(ty, 1), 0),
        Op::FloatMul(ty) => (ty, arg(ty, 0) * arg(ty, 1), 0),
        Op::FloatDiv(ty) => (ty, arg(ty, 0) / arg(ty, 1), 0),
        Op::Fma(ty) => (ty, Format::of(ty).fma(arg(ty, 0), arg(ty, 1), arg(ty, 2)), 0),
        Op::Sqrt(ty) => (ty, arg(ty, 0).sqrt(), 0),
        Op::Round(ty, Rounding::Down) => (ty, arg(ty, 0).floor(), 0),
        Op::Round(ty, Rounding::Up) => (ty, arg(ty, 0).ceil(), 0),
        Op::Round(ty, Rounding::ToZero) => (ty, arg(ty, 0).trunc(), 0),
        Op::Round(ty, Rounding::ToEven) => (ty, arg(ty, 0).round_ties_even(), 0),
        Op::Round(ty, Rounding::Away) => (ty, arg(ty, 0).round(), 0),
        Op::Scale(ty) => (ty, arg(ty, 0), signed(values[1], 14) as i64),
        Op::Convert(source, ty) => (ty, arg(source, 0), 0),
        Op::FromInt(ty, is_signed) => {
            let number = if is_signed { signed(values[0], from) } else { values[0] as i128 };
            // A last bit that stands for those that are dropped lets the number be rounded twice.
            let (size, spare) = (number.unsigned_abs(), if ty == Type::F64 { 128 } else { 53 });
            let dropped = (128 - size.leading_zeros()).saturating_sub(spare);
            let kept = (size >> dropped | u128::from(size & low_bits(dropped) != 0)) as f64;
            (ty, if number < 0 { -kept } else { kept }, dropped.into())
        }
        Op::Payload(ty) => {
            let (format, bits) = (Format::of(ty), values[0] as u64);
            let nan = format.infinity() | format.quiet_bit() | values[1] as u64;
            return if format.is_nan(bits) { nan } else { bits };
        }
        _ => unreachable!("{op:?} has no operands"),
    };
    let format = Format::of(ty);
    if value.is_nan() {
        format.infinity() | format.quiet_bit()
    } else {
        format.encode_scaled(value, scale)
    }
}
