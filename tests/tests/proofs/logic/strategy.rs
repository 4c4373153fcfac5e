//! The order in which a question is put to the solver.
//!
//! Circuits for products, quotients and floats defeat it, so weaker questions come first. Each
//! has every solution that the real one has: if it has none, that is a proof.

use super::Assignment;
use super::float::Float;
use super::solver::{Answer, solve};
use super::term::{Node, Op, Term, low_bits};
use crate::Outcome;
use gisel::Type;

/// The share of the limit that a weaker question gets, and a first try at a plain one.
const SHARE: u64 = 4;
const SMALL_SHARE: u64 = 100;

/// Whether `assumed` and `wrong` can both hold, and how many steps it took to tell. Where there is
/// an [`Op::Apply`], a solution may be none for the real function.
pub fn decide(assumed: Term, wrong: Term, limit: u64) -> (Answer, u64) {
    let truth = assumed & wrong;
    let is_hard = Term::within(&[truth]).iter().any(|it| is_circuit(&it.op()));
    let weaker: [(&dyn Fn() -> Option<Term>, u64); 3] = [
        (&|| Some(abstracted(truth, is_circuit)), if is_hard { SHARE } else { SMALL_SHARE }),
        (&|| by_powers(assumed, wrong), SHARE),
        (&|| by_amounts(truth).map(|it| abstracted(it, is_circuit)), 1),
    ];
    let mut total = 0;
    for (question, share) in weaker {
        let Some(question) = question() else { continue };
        let (answer, steps) = solve(abstracted(question, is_function), limit / share);
        total += steps;
        if answer == Answer::Impossible {
            return (answer, total);
        }
    }
    let (answer, steps) = solve(abstracted(truth, is_function), limit);
    (answer, total + steps)
}

fn is_function(op: &Op) -> bool {
    matches!(op, Op::Apply(_))
}

fn is_circuit(op: &Op) -> bool {
    use Op::*;
    matches!(op, Mul | Udiv | Urem | FloatAdd(_) | FloatMul(_) | FloatDiv(_) | Fma(_) | Sqrt(_))
        || matches!(op, Round(..) | Scale(_) | Convert(..) | FromInt(..) | Apply(_))
}

/// Puts a variable in the place of each operation that `is_hidden`, after Ackermann.
fn abstracted(truth: Term, is_hidden: fn(&Op) -> bool) -> Term {
    let (mut hidden, mut facts) = (Vec::<(Node, Term)>::new(), Vec::new());
    let truth = truth.rebuilt(|term| {
        let node = term.node();
        if !is_hidden(&node.op) {
            return term;
        }
        if let Some(known) = hidden.iter().find(|it| it.0 == node) {
            return known.1;
        }
        let result = Term::variable(format!("hidden{}", hidden.len()), node.width);
        facts.push(lemmas((&node, result), &hidden));
        hidden.push((node, result));
        result
    });
    truth & Term::all(facts)
}

/// What is known of an operation's result, by itself and beside those of others.
fn lemmas((node, result): (&Node, Term), others: &[(Node, Term)]) -> Term {
    let args = &node.args;
    let own = match node.op {
        Op::Udiv => args[1].is(0) | !args[0].below(result),
        Op::Urem => args[1].is(0) | !args[0].below(result) & result.below(args[1]),
        Op::FloatMul(ty) => {
            Float::new(ty, result).is_nan() | result.sign().equals(args[0].sign() ^ args[1].sign())
        }
        _ => Term::truth(true),
    };
    let is_canonical = match node.op {
        Op::FloatAdd(ty)
        | Op::FloatMul(ty)
        | Op::FloatDiv(ty)
        | Op::Fma(ty)
        | Op::Sqrt(ty)
        | Op::Round(ty, _)
        | Op::Scale(ty)
        | Op::Convert(_, ty)
        | Op::FromInt(ty, _) => Float::new(ty, result).canonical().bits.equals(result),
        _ => Term::truth(true),
    };
    let alike = others.iter().filter(|it| it.0.op == node.op).map(|it| (&it.0, it.1));
    let pairs = alike
        .flat_map(|other| [congruence((node, result), other), symmetry((node, result), other)]);
    own & is_canonical & Term::all(pairs.flatten())
}

/// Rounding to nearest treats both signs alike.
fn symmetry((one, result): (&Node, Term), (other, its_result): (&Node, Term)) -> Option<Term> {
    let (Op::FloatAdd(ty) | Op::FloatMul(ty) | Op::Fma(ty) | Op::Convert(_, ty)) = one.op else {
        return None;
    };
    let (result, its_result) = (Float::new(ty, result), Float::new(ty, its_result));
    let are_opposite = |args: &[Term]| {
        let differences: Vec<Term> = args.iter().zip(&other.args).map(|(&a, &b)| a ^ b).collect();
        let flips = |index: usize| differences[index].sign();
        let signs = match one.op {
            Op::FloatAdd(_) => flips(0) & flips(1),
            Op::Fma(_) => (flips(0) ^ flips(1)) & flips(2),
            Op::Convert(..) => flips(0),
            _ => Term::truth(true),
        };
        signs & Term::all(differences.iter().map(|it| it.low(it.width() - 1).is(0)))
    };
    let mut exchanged = one.args.clone();
    exchanged.swap(0, 1.min(one.args.len() - 1));
    let may_keep_sign = match one.op {
        Op::FloatMul(_) => Term::truth(true),
        Op::Convert(..) => result.is_nan(),
        _ => result.is_nan() | result.is_zero(),
    };
    let follows = result.magnitude().equals(its_result.magnitude())
        & (may_keep_sign | (result.bits ^ its_result.bits).sign());
    Some(!(are_opposite(&one.args) | are_opposite(&exchanged)) | follows)
}

/// Equal operands give equal results. For products, that holds for any number of low bits.
fn congruence((one, result): (&Node, Term), (other, its_result): (&Node, Term)) -> Option<Term> {
    let widths = |node: &Node| {
        node.args.iter().map(|arg| arg.width()).chain([node.width]).collect::<Vec<_>>()
    };
    let common = match one.op {
        Op::Mul => one.width.min(other.width),
        _ if widths(one) == widths(other) => 128,
        _ => return None,
    };
    let agree =
        |a: Term, b: Term| a.low(a.width().min(common)).equals(b.low(b.width().min(common)));
    let all_agree =
        |args: &[Term]| Term::all(args.iter().zip(&other.args).map(|(&a, &b)| agree(a, b)));
    let mut are_equal = all_agree(&one.args);
    if matches!(one.op, Op::Mul | Op::FloatAdd(_) | Op::FloatMul(_) | Op::Fma(_)) {
        let mut exchanged = one.args.clone();
        exchanged.swap(0, 1);
        are_equal = are_equal | all_agree(&exchanged);
    }
    Some(!are_equal | agree(result, its_result))
}

/// For a factor or a divisor that is one variable: zero, each power of two, and one more than each.
/// Any other value that the assumptions allow is taken to be a solution.
fn by_powers(assumed: Term, wrong: Term) -> Option<Term> {
    let is_variable = |term: &Term| matches!(term.op(), Op::Variable(_));
    let constrained = Term::within(&[assumed]);
    let circuits = Term::within(&[wrong]).into_iter().map(Term::node);
    let mut operands = circuits.filter_map(|node| match node.op {
        Op::Mul => Some(node.args),
        Op::Udiv | Op::Urem => Some(node.args[1..].to_vec()),
        _ => None,
    });
    let variable = operands
        .find_map(|it| it.into_iter().filter(is_variable).find(|it| constrained.contains(it)))?;
    let cases = (0..variable.width()).flat_map(|bit| [1 << bit, (1 << bit) + 1]).chain([0]);
    let cases: Vec<Term> = cases.map(|it| variable.number(it)).collect();
    let is_other = assumed & !Term::any(cases.iter().map(|&it| variable.equals(it)));
    let case =
        |value| (assumed & wrong).rebuilt(|term| if term == variable { value } else { term });
    Some(Term::any(cases.into_iter().map(case)) | is_other)
}

/// What a shift's amount is widened or clamped from.
fn source_of_amount(amount: Term) -> Term {
    let Node { op, args, .. } = amount.node();
    match op {
        Op::Concat if args[1].value() == Some(0) => source_of_amount(args[0]),
        Op::Select if let Node { op: Op::Below, args, .. } = args[0].node() => {
            source_of_amount(args[0])
        }
        _ => amount,
    }
}

/// The same question, with a case for each value of one shift's amount.
fn by_amounts(truth: Term) -> Option<Term> {
    let nodes = Term::within(&[truth]).into_iter().map(Term::node);
    let shifts = nodes.filter(|it| matches!(it.op, Op::Shl | Op::Lshr | Op::Ashr));
    let amounts = shifts
        .map(|it| (source_of_amount(it.args[1]), it.width))
        .filter(|it| it.0.value().is_none());
    let (amount, width) = amounts.min_by_key(|it| Term::within(&[it.0]).len())?;
    let most = low_bits(amount.width()).min(width.min(64).into()) as i128;
    let case = |value| {
        amount.is(value)
            & truth.rebuilt(|term| if term == amount { term.number(value) } else { term })
    };
    let beyond = if most as u128 == low_bits(amount.width()) {
        Term::truth(false)
    } else {
        amount.number(most).below(amount)
    };
    Some(Term::any((0..=most).map(case)) | beyond & truth)
}

/// Tries the lemmas on operands that are often equal, exchanged or negated.
pub(super) fn lemmas_hold() -> Outcome {
    let mut rng = fastrand::Rng::with_seed(crate::seed());
    for ty in [Type::F16, Type::F32, Type::F64].into_iter().cycle().take(1500) {
        let (width, to) = (ty.bits(), [Type::F16, Type::F64][rng.usize(..2)]);
        let ops = [
            Op::Mul,
            Op::Udiv,
            Op::Urem,
            Op::FloatAdd(ty),
            Op::FloatMul(ty),
            Op::Fma(ty),
            Op::Convert(ty, to),
        ];
        let op = rng.choice(ops).expect("an operation");
        let (count, result_width) = match op {
            Op::Convert(..) => (1, to.bits()),
            _ => (2 + usize::from(op == Op::Fma(ty)), width),
        };
        let args: Vec<Term> =
            (0..count).map(|index| Term::variable(format!("x{index}"), width)).collect();
        let mut others: Vec<Term> =
            args.iter().map(|&it| it ^ it.number(i128::from(rng.bool()) << (width - 1))).collect();
        others.swap(0, rng.usize(..count.min(2)));
        let [one, other] =
            [args, others].map(|args| Node { op: op.clone(), width: result_width, args });
        let [result, its_result] = [&one, &other].map(|it| Term::intern(it.clone()));
        let holds = lemmas((&one, result), &[(other, its_result)]);
        if !(0..4).all(|_| Assignment::random(rng.u64(..)).holds(holds)) {
            return Err(format!("a lemma of {op:?} is wrong").into());
        }
    }
    Ok(())
}
