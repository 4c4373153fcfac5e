//! Says why no rule matches, from the table and not from the decision trees.

use super::table::{Answer, Check, Form, Probe, Rule, Span};
use super::{Rules, Search};
use crate::ir::{Body, Inst, Operand, Reg};

/// How many rules an explanation names.
const NEAREST: usize = 3;

/// How a form fares against the root.
pub(super) struct Attempt {
    pub rule: &'static Rule,
    /// The first check that fails, with what it found.
    pub failure: Option<(&'static Check, Answer)>,
    /// The sum of the weights of the checks that fail.
    distance: usize,
    passed: usize,
}

/// Every form of the root's opcode, in the order that they are tried.
pub(super) fn attempts<T: Rules>(search: &mut Search<'_, T>) -> Vec<Attempt> {
    let opcode = search.opcode(search.cx.root());
    let forms = T::table().forms.iter().filter(|form| form.root == opcode);
    forms.map(|form| attempt(search, form)).collect()
}

fn attempt<T: Rules>(search: &mut Search<'_, T>, form: &Form) -> Attempt {
    let mut attempt =
        Attempt { rule: T::table().rule_of(form), failure: None, distance: 0, passed: 0 };
    let mut checks = T::table().checks_of(form);
    while let Some(check) = checks.next() {
        // The target's code comes last, and may assume that all before it holds.
        let asks_target = match check.probe {
            Probe::Guard(_, Span(start, end)) => start < end,
            probe => matches!(probe, Probe::Matcher(..) | Probe::Query(..)),
        };
        if asks_target && attempt.failure.is_some() {
            break;
        }
        let answer = search.answer(check.probe);
        if check.accepts.of(T::table().answers).contains(&answer) {
            attempt.passed += 1;
            continue;
        }
        attempt.failure.get_or_insert((check, answer));
        attempt.distance += weight(check.probe);
        // Later checks may read what these would have found.
        if matches!(check.probe, Probe::Opcode(_) | Probe::OperandCount(_)) {
            attempt.distance += checks.len();
            break;
        }
    }
    attempt
}

/// A rule that wants a little more of the same code is nearer than a rule for other code.
fn weight(probe: Probe) -> usize {
    match probe {
        Probe::AlignedTo(_) | Probe::Flag(..) | Probe::OneUse(_) | Probe::Guard(..) => 1,
        _ => 2,
    }
}

/// The root, then the nearest rules, each with the first check that it fails.
#[cold]
pub(super) fn failure<T: Rules>(search: &mut Search<'_, T>) -> String {
    let mut attempts = attempts(search);
    attempts.sort_by_key(|attempt| (attempt.distance, std::cmp::Reverse(attempt.passed)));
    let body = &*search.cx.body;
    let mut text = format!("no rule selects {}", describe(body, search.cx.root()));
    let mut named = Vec::new();
    for attempt in attempts {
        let Some((check, answer)) = attempt.failure else { continue };
        if named.len() < NEAREST && !named.contains(&attempt.rule.name) {
            named.push(attempt.rule.name);
            let need = check.text.of_text(T::table().text);
            text += &format!("\n  rule {} needs that {need}", attempt.rule);
            if let Some(found) = name_answer(body, check.probe, answer) {
                text += &format!(", but it is {found}");
            }
        }
    }
    text
}

fn name_answer(body: &Body, probe: Probe, answer: Answer) -> Option<String> {
    Some(match answer {
        Answer::None | Answer::Bool(_) => return None,
        Answer::Number(space) if matches!(probe, Probe::Space) => {
            body.dialect.spaces.get(space as usize)?.name.into()
        }
        Answer::Number(number) => number.to_string(),
        Answer::Opcode(opcode) => body.dialect.info(opcode).name.into(),
        Answer::Type(ty) => ty.to_string(),
        Answer::Bank(bank) => ["scalar", "vector", "mask", "float"][bank as usize].into(),
        Answer::Int(condition) => condition.name().into(),
        Answer::Float(condition) => condition.name().into(),
    })
}

/// An instruction in the notation of the rules.
fn describe(body: &Body, inst: Inst) -> String {
    let value = |reg: Reg| {
        let bank = body.bank(reg).map_or("", |bank| ["@s", "@v", "@m", ""][bank as usize]);
        format!("{}{bank}", body.ty(reg))
    };
    let operand = |&operand: &Operand| match operand {
        Operand::Reg(reg) => Some(value(reg)),
        Operand::Imm(number) => Some(number.to_string()),
        Operand::IntPredicate(condition) => Some(condition.name().into()),
        Operand::FloatPredicate(condition) => Some(condition.name().into()),
        Operand::Mem(_) => None,
        _ => Some("_".into()),
    };
    let result = body.defined_regs(inst).next().map(|reg| format!(":{}", value(reg)));
    let operands: Vec<String> = body.uses(inst).iter().filter_map(operand).collect();
    let access = body.mem(inst).map(|mem| {
        let atomic = if mem.is_atomic() { ", atomic" } else { "" };
        format!(" [{}, align {}{atomic}]", mem.ty, mem.align.bytes())
    });
    let (result, access) = (result.unwrap_or_default(), access.unwrap_or_default());
    format!("{}{result}({}){access}", body.info(inst).name, operands.join(", "))
}
