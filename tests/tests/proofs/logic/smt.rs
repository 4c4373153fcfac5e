//! Terms as SMT-LIB text. Equal terms give equal text, whatever their variables are called.

use super::float::Float;
use super::solver::{self, Answer};
use super::term::{Node, Op, Rounding, Term};
use super::{Assignment, simplify};
use crate::Outcome;
use fastrand::Rng;
use gisel::Type;
use gisel_interp::Format;
use std::collections::HashMap;
use std::fmt::Write;

/// The question whether a truth value can hold.
pub struct Query {
    pub text: String,
    /// Each with its name in the text.
    pub variables: Vec<(Term, String)>,
}

impl Query {
    pub fn new(truth: Term) -> Query {
        let (mut names, mut variables) = (HashMap::<Term, String>::new(), Vec::new());
        let (mut declarations, mut bindings, mut depth) = (String::new(), String::new(), 0);
        let mut logic = "QF_BV";
        for (number, term) in Term::within(&[truth]).into_iter().enumerate() {
            let (node, mut name) = (term.node(), format!("t{number}"));
            let args: Vec<&str> = node.args.iter().map(|arg| names[arg].as_str()).collect();
            match node.op {
                Op::Constant(value) => name = format!("(_ bv{value} {})", node.width),
                Op::Variable(_) => {
                    writeln!(declarations, "(declare-const {name} (_ BitVec {}))", node.width)
                        .unwrap();
                    variables.push((term, name.clone()));
                }
                _ => {
                    let text = bits(&node, &args).unwrap_or_else(|| {
                        logic = "QF_FPBV";
                        float(&node, &args)
                    });
                    writeln!(bindings, "(let (({name} {text}))").unwrap();
                    depth += 1;
                }
            }
            names.insert(term, name);
        }
        let (root, closing) = (&names[&truth], ")".repeat(depth));
        let text = format!(
            "(set-logic {logic})\n{declarations}(assert\n{bindings}(= {root} #b1){closing})\n"
        );
        Query { text, variables }
    }
}

fn bits(Node { op, width, args: terms }: &Node, args: &[&str]) -> Option<String> {
    let all = args.join(" ");
    let call = |name| format!("({name} {all})");
    let test = |name| format!("(ite ({name} {all}) #b1 #b0)");
    Some(match op {
        Op::Not => call("bvnot"),
        Op::And => call("bvand"),
        Op::Or => call("bvor"),
        Op::Xor => call("bvxor"),
        Op::Add => call("bvadd"),
        Op::Sub => call("bvsub"),
        Op::Mul => call("bvmul"),
        Op::Udiv => call("bvudiv"),
        Op::Urem => call("bvurem"),
        Op::Shl => call("bvshl"),
        Op::Lshr => call("bvlshr"),
        Op::Ashr => call("bvashr"),
        Op::Extract(low) => format!("((_ extract {} {low}) {all})", low + width - 1),
        Op::Concat => format!("(concat {} {})", args[1], args[0]),
        Op::SignExtend => format!("((_ sign_extend {}) {all})", width - terms[0].width()),
        Op::Equal => test("="),
        Op::Below => test("bvult"),
        Op::Less => test("bvslt"),
        Op::Select => format!("(ite (= {} #b1) {} {})", args[0], args[1], args[2]),
        &Op::Payload(ty) => {
            let (format, value) = (Format::of(ty), args[0]);
            let [magnitude, infinity, nan] =
                [format.sign_bit() - 1, format.infinity(), format.infinity() | format.quiet_bit()]
                    .map(|bits| format!("(_ bv{bits} {width})"));
            format!(
                "(ite (bvugt (bvand {value} {magnitude}) {infinity}) (bvor {nan} {}) {value})",
                args[1]
            )
        }
        _ => return None,
    })
}

fn float(Node { op, width, .. }: &Node, args: &[&str]) -> String {
    let sizes =
        |ty| format!("{} {}", Format::of(ty).exponent_bits, Format::of(ty).fraction_bits + 1);
    let arg = |ty, index: usize| format!("((_ to_fp {}) {})", sizes(ty), args[index]);
    let call = |ty, name| {
        let all: Vec<String> = (0..args.len()).map(|index| arg(ty, index)).collect();
        (ty, format!("({name} {})", all.join(" ")))
    };
    let (ty, value) = match *op {
        Op::FloatAdd(ty) => call(ty, "fp.add RNE"),
        Op::FloatMul(ty) => call(ty, "fp.mul RNE"),
        Op::FloatDiv(ty) => call(ty, "fp.div RNE"),
        Op::Fma(ty) => call(ty, "fp.fma RNE"),
        Op::Sqrt(ty) => call(ty, "fp.sqrt RNE"),
        Op::Round(ty, Rounding::Down) => call(ty, "fp.roundToIntegral RTN"),
        Op::Round(ty, Rounding::Up) => call(ty, "fp.roundToIntegral RTP"),
        Op::Round(ty, Rounding::ToZero) => call(ty, "fp.roundToIntegral RTZ"),
        Op::Round(ty, Rounding::ToEven) => call(ty, "fp.roundToIntegral RNE"),
        Op::Round(ty, Rounding::Away) => call(ty, "fp.roundToIntegral RNA"),
        // With 15 bits of exponent, the product is exact.
        Op::Scale(ty) => {
            let digits = Format::of(ty).fraction_bits;
            let exponent = format!("(bvadd ((_ sign_extend 1) {}) (_ bv16383 15))", args[1]);
            let wide = format!("((_ to_fp 15 {}) RNE {})", digits + 1, arg(ty, 0));
            let product = format!("(fp.mul RNE {wide} (fp #b0 {exponent} (_ bv0 {digits})))");
            (ty, format!("((_ to_fp {}) RNE {product})", sizes(ty)))
        }
        Op::Convert(from, ty) => (ty, format!("((_ to_fp {}) RNE {})", sizes(ty), arg(from, 0))),
        Op::FromInt(ty, true) => (ty, format!("((_ to_fp {}) RNE {})", sizes(ty), args[0])),
        Op::FromInt(ty, false) => {
            (ty, format!("((_ to_fp_unsigned {}) RNE {})", sizes(ty), args[0]))
        }
        _ => unreachable!("{op:?} is not for the solver"),
    };
    let nan = Format::of(ty).infinity() | Format::of(ty).quiet_bit();
    format!("(let ((f {value})) (ite (fp.isNaN f) (_ bv{nan} {width}) (fp.to_ieee_bv f)))")
}

/// Each operation means to the solver what it does to [`Assignment::of`].
pub(super) fn agrees_with_evaluation() -> Outcome {
    let mut rng = Rng::with_seed(0);
    let mut terms: Vec<Term> =
        (0..300).map(|it| simplify::random_term(&mut rng, [1, 8][it % 2], 2)[1]).collect();
    for ty in [Type::F16, Type::BF16, Type::F32, Type::F64] {
        let [a, b, c] = ["a", "b", "c"].map(|name| Float::new(ty, Term::variable(name, ty.bits())));
        let number = Term::variable("n", 32);
        let roundings =
            [Rounding::Down, Rounding::Up, Rounding::ToZero, Rounding::ToEven, Rounding::Away];
        let floats =
            [a.sum(b), a.product(b), a.quotient(b), a.fma(b, c), a.root(), a.scaled(number)];
        let floats = floats.into_iter().chain(roundings.map(|it| a.rounded(it)));
        let floats = floats.chain([Type::F16, Type::F32, Type::F64].map(|to| a.converted(to)));
        terms.extend(floats.map(|it| it.bits));
        terms.push(a.with_payload(b.bits).bits);
        for signed in [false, true] {
            terms.push(Float::from_int(ty, number, signed).bits);
        }
    }
    for round in 0..24 {
        // Constants that are interned as they are stay for the solver to fold.
        let mut assignment = Assignment::random(round);
        let mut plain = HashMap::<Term, Term>::new();
        for term in Term::within(&terms) {
            let node = term.node();
            let args = node.args.iter().map(|arg| plain[arg]).collect();
            let new = match node.op {
                Op::Variable(_) => Term::constant(node.width, assignment.of(term)),
                _ => Term::intern(Node { args, ..node }),
            };
            plain.insert(term, new);
        }
        let mut differs = |term: &Term| {
            let args = vec![plain[term], Term::constant(term.width(), assignment.of(*term))];
            !Term::intern(Node { op: Op::Equal, width: 1, args })
        };
        let truths: Vec<Term> = terms.iter().map(&mut differs).collect();
        let holds = |truth| solver::solve(truth, solver::LIMIT).0 != Answer::Impossible;
        if holds(Term::any(truths.iter().copied())) {
            let wrong = truths.into_iter().find(|&truth| holds(truth)).map(Query::new);
            return Err(format!(
                "the solver differs on\n{}",
                wrong.map_or(String::new(), |it| it.text)
            )
            .into());
        }
    }
    Ok(())
}
