//! The few identities that are applied as terms are made. They bring the two sides of a rule to one
//! form where only the packing of values into registers differs.

use super::eval::{Assignment, apply};
use super::term::{Node, Op, Term, low_bits};
use crate::Outcome;
use fastrand::Rng;
use gisel::Type;
use gisel_interp::Format;

pub(super) fn simplify(mut node: Node) -> Term {
    use Op::*;
    let reads_floats = matches!(
        node.op,
        FloatAdd(_)
            | FloatMul(_)
            | FloatDiv(_)
            | Fma(_)
            | Sqrt(_)
            | Round(..)
            | Scale(_)
            | Convert(..)
    );
    if reads_floats {
        for arg in &mut node.args {
            if let Node { op: Payload(_), args, .. } = arg.node() {
                *arg = args[0];
            }
        }
    }
    if let Some(values) = node.args.iter().map(|arg| arg.value()).collect::<Option<Vec<_>>>() {
        return Term::constant(node.width, apply(&node, &values));
    }
    if matches!(node.op, And | Or | Xor | Add | Mul | Equal | FloatAdd(_) | FloatMul(_) | Fma(_)) {
        node.args[..2].sort_by_key(|arg| (arg.value().is_some(), arg.rank()));
    }
    identity(&node).unwrap_or_else(|| Term::intern(node))
}

fn identity(Node { op, width, args }: &Node) -> Option<Term> {
    use Op::*;
    let (width, a, b) = (*width, args[0], *args.get(1).unwrap_or(&args[0]));
    let (zero, ones) = (Term::constant(width, 0), low_bits(a.width()));
    Some(match (op, b.value()) {
        (Not, _) if let Node { op: Not, args, .. } = a.node() => args[0],
        (And | Or, _) if a == b => a,
        (Xor | Sub | Below | Less, _) if a == b => zero,
        (Equal, _) if a == b => !zero,
        (And, _) if a == !b => zero,
        (And | Mul | Below, Some(0)) => zero,
        (Or | Xor | Add | Sub | Shl | Lshr | Ashr, Some(0)) => a,
        (And, Some(k)) if k == ones => a,
        (Or, Some(k)) if k == ones => b,
        (Xor, Some(k)) if k == ones => !a,
        (Equal, Some(k)) if a.width() == 1 => a ^ Term::truth(k == 0),
        (Equal, Some(0)) if let Node { op: Concat, args, .. } = a.node() => {
            args[0].is(0) & args[1].is(0)
        }
        (Mul, Some(k)) if k.is_power_of_two() => a.shift_left(a.number(k.ilog2().into())),
        (Udiv, Some(k)) if k.is_power_of_two() => a.shift_right(a.number(k.ilog2().into()), false),
        (Urem, Some(1)) => zero,
        (Urem, Some(k)) if k.is_power_of_two() => a.low(k.ilog2()).resize(width),
        (Urem, Some(k))
            if let Node { op: Concat, args, .. } = a.node()
                && args[1].value() == Some(0)
                && k <= low_bits(args[0].width()) =>
        {
            args[0].urem(args[0].number(k as i128)).resize(width)
        }
        (Shl | Lshr, Some(k)) if k >= width.into() => zero,
        (Shl, Some(k)) => Term::constant(k as u32, 0).under(a.low(width - k as u32)),
        (Lshr | Ashr, Some(k)) => {
            let k = k.min(u128::from(width) - 1) as u32;
            a.field(k, width - k).extend(width, *op == Ashr)
        }
        (&Extract(low), _) => return extract(a, low, width),
        (Concat, _) => match (a.node(), b.node()) {
            (Node { op: Extract(low), args, .. }, Node { op: Extract(high), args: others, .. })
                if args == others && high == low + a.width() =>
            {
                args[0].field(low, width)
            }
            _ => return None,
        },
        (SignExtend, _) if let Node { op: SignExtend, args, .. } = a.node() => {
            args[0].extend(width, true)
        }
        (Select, _) => match a.value() {
            Some(holds) => args[2 - holds as usize],
            None if b == args[2] => b,
            None if width == 1 => a & b | !a & args[2],
            None => return None,
        },
        // The mixed-precision instructions spell sums and products in these ways.
        (&Fma(ty), factor) => {
            let [one, minus_zero] = [1.0, -0.0].map(|it| Some(Format::of(ty).encode(it).into()));
            match args[2].value() {
                addend if addend == minus_zero => Term::new(FloatMul(ty), width, &[a, b]),
                _ if factor == one => Term::new(FloatAdd(ty), width, &[a, args[2]]),
                _ => return None,
            }
        }
        _ => return None,
    })
}

fn extract(whole: Term, low: u32, width: u32) -> Option<Term> {
    let (Node { op, args, .. }, end) = (whole.node(), low + width);
    let each = || args.iter().map(|arg| arg.field(low, width)).collect::<Vec<_>>();
    Some(match op {
        _ if width == whole.width() => whole,
        Op::Extract(first) => args[0].field(first + low, width),
        Op::Concat | Op::SignExtend if end <= args[0].width() => args[0].field(low, width),
        Op::Concat if low >= args[0].width() => args[1].field(low - args[0].width(), width),
        Op::Concat => {
            let split = args[0].width();
            args[0].field(low, split - low).under(args[1].low(end - split))
        }
        Op::SignExtend => {
            let low = low.min(args[0].width() - 1);
            args[0].field(low, args[0].width() - low).extend(width, true)
        }
        Op::Not => !args[0].field(low, width),
        Op::And | Op::Or | Op::Xor if args[1].value().is_some() => Term::new(op, width, &each()),
        // A sum that is wider only by its carry stays one sum.
        Op::Add if low == 0 && whole.width() > width + 2 => Term::new(op, width, &each()),
        Op::Mul if low == 0 => Term::new(op, width, &each()),
        _ => return None,
    })
}

/// A random term and the same with no identity applied.
pub(super) fn random_term(rng: &mut Rng, width: u32, depth: u32) -> [Term; 2] {
    use Op::*;
    if depth == 0 || rng.u8(..8) == 0 {
        let term = match rng.u8(..6) {
            0 => Term::constant(width, [0, 1, u128::MAX][rng.usize(..3)]),
            1 => Term::constant(width, 1 << rng.u32(..width)),
            2 => Term::constant(width, rng.u128(..=u128::from(width))),
            _ => Term::variable(format!("x{}", rng.u8(..2)), width),
        };
        return [term; 2];
    }
    let (part, wide) = (rng.u32(1..=width), rng.u32(width..=width.max(12)));
    let (op, widths) = match rng.u8(..12) {
        0 | 1 => (Extract(rng.u32(..=wide - width)), vec![wide]),
        2 if part < width => (Concat, vec![part, width - part]),
        3 if part < width => (SignExtend, vec![part]),
        4 => (Select, vec![1, width, width]),
        5 => (Not, vec![width]),
        6..=8 if width == 1 => (rng.choice([Equal, Below, Less]).unwrap(), vec![wide; 2]),
        _ => (
            rng.choice([And, Or, Xor, Add, Sub, Mul, Udiv, Urem, Shl, Lshr, Ashr]).unwrap(),
            vec![width; 2],
        ),
    };
    let args: Vec<_> = widths.into_iter().map(|width| random_term(rng, width, depth - 1)).collect();
    let node = |side: usize| Node {
        op: op.clone(),
        width,
        args: args.iter().map(|it| it[side]).collect(),
    };
    [simplify(node(0)), Term::intern(node(1))]
}

pub(super) fn keeps_values() -> Outcome {
    let mut rng = Rng::with_seed(0);
    let (x, y) = (Term::variable("x", 32), Term::variable("y", 32));
    let [one, minus_zero] = [0x3f80_0000, 0x8000_0000].map(|bits| Term::constant(32, bits));
    for round in 0..6000 {
        let [simple, plain] = match [[x, one, y], [x, y, minus_zero]].get(round % 8) {
            Some(args) => {
                let node = Node { op: Op::Fma(Type::F32), width: 32, args: args.to_vec() };
                [simplify(node.clone()), Term::intern(node)]
            }
            None => random_term(&mut rng, [1, 3, 8][round % 3], 3),
        };
        let mut assignment = Assignment::random(rng.u64(..));
        if assignment.of(simple) != assignment.of(plain) {
            return Err(
                format!("{} is simplified wrongly", super::smt::Query::new(plain).text).into()
            );
        }
    }
    Ok(())
}
