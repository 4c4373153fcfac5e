//! The list of the rules that are not proved in every run, and the counts that the manual gives.

use crate::Outcome;
use crate::book::{Kind, Rule, rules};
use crate::logic::solver::LIMIT;
use crate::prove::{Effort, Failure, prove};
use gisel_tests::is_full_run;
use std::collections::BTreeMap;
use std::sync::{LazyLock, Mutex};

const LIST: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/proofs/unproved.txt");
const MANUAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/contributor/proofs.md");
/// A rule whose proof takes more steps than this waits for a full run.
const SLOW: u64 = LIMIT / 16;
/// The limit for a rule that is known to be slow, which may still be refuted at once.
const GLANCE: u64 = LIMIT / 400;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reason {
    /// It is proved, but only in a full run.
    Slow,
    TimeOut,
    Estimate,
    NoMeaning,
    FloatConstant,
    Wide,
}

const REASONS: [(Reason, &str); 6] = [
    (Reason::Slow, "slow"),
    (Reason::TimeOut, "time-out"),
    (Reason::Estimate, "estimate"),
    (Reason::NoMeaning, "no-meaning"),
    (Reason::FloatConstant, "float-constant"),
    (Reason::Wide, "wide"),
];

static LISTED: LazyLock<Mutex<BTreeMap<String, Reason>>> = LazyLock::new(|| {
    let entry = |line: &str| {
        let (name, word) = line.split_once(' ').expect(line);
        (name.to_owned(), REASONS.iter().find(|it| it.1 == word).expect(line).0)
    };
    Mutex::new(std::fs::read_to_string(LIST).expect(LIST).lines().map(entry).collect())
});

fn is_blessing() -> bool {
    std::env::var_os("GISEL_BLESS").is_some()
}

fn word(reason: Reason) -> &'static str {
    REASONS[reason as usize].1
}

/// Why the rule is not proved in every run, if it is not.
fn judge(rule: &Rule, limit: u64) -> Outcome<Option<Reason>> {
    let outcome = prove(rule, Effort { takes_every_width: false, limit }).and_then(|steps| {
        if is_full_run() && rule.kind != Kind::Selection && !rule.has_floats() {
            prove(rule, Effort { takes_every_width: true, limit })?;
        }
        Ok(steps)
    });
    match outcome {
        Ok(steps) => Ok((steps > SLOW).then_some(Reason::Slow)),
        Err(Failure::Unproved(reason)) => Ok(Some(reason)),
        Err(Failure::Refuted(why)) => Err(format!("{}\nis wrong {why}", rule.text).into()),
        Err(Failure::Untied(why)) => Err(format!("a meaning is wrong: {why}").into()),
    }
}

pub fn check(rule: &Rule) -> Outcome {
    let listed = LISTED.lock().unwrap().get(&rule.name()).copied();
    if matches!(listed, Some(Reason::Slow | Reason::TimeOut)) && !is_full_run() && !is_blessing() {
        return judge(rule, GLANCE).map(drop);
    }
    // A step takes longer among the circuits of floats.
    let found = judge(rule, if rule.has_floats() { LIMIT / 2 } else { LIMIT })?;
    // Another version of the solver takes other steps, and may prove more.
    let is_proved = found.is_none_or(|it| it == Reason::Slow);
    let was_for_solver = listed.is_none_or(|it| [Reason::Slow, Reason::TimeOut].contains(&it));
    if is_blessing() {
        let mut list = LISTED.lock().unwrap();
        list.remove(&rule.name());
        list.extend(found.map(|reason| (rule.name(), reason)));
    } else if found != listed && !(is_proved && was_for_solver) {
        let [found, listed] = [found, listed].map(|it| it.map_or("proved", word));
        return Err(format!(
            "it is `{found}`, and listed as `{listed}`: see docs/contributor/proofs.md"
        )
        .into());
    }
    Ok(())
}

/// Writes the list and the manual's table, if `GISEL_BLESS` asks for that.
pub fn save() {
    if is_blessing() {
        let mut list = LISTED.lock().unwrap().clone();
        let names: Vec<String> = rules().map(Rule::name).collect();
        list.retain(|name, _| names.contains(name));
        let lines = list.iter().map(|(name, &reason)| format!("{name} {}\n", word(reason)));
        std::fs::write(LIST, lines.collect::<String>()).expect(LIST);
        std::fs::write(MANUAL, manual_with_counts()).expect(MANUAL);
    }
}

fn manual_with_counts() -> String {
    let list = LISTED.lock().unwrap();
    let heading = "| Rules | All | Proved |";
    let mut table = heading.to_owned();
    table.extend(REASONS.iter().map(|it| format!(" `{}` |", it.1)));
    table += &format!("\n| --- |{}\n", " ---: |".repeat(2 + REASONS.len()));
    let kinds = [
        (Kind::Selection, "Selection"),
        (Kind::Simplification, "Simplifications and idioms"),
        (Kind::Lowering, "Lowerings"),
    ];
    for (has_floats, part) in [(false, "integers"), (true, "floats")] {
        for (kind, name) in kinds {
            let own = rules().filter(|it| it.kind == kind && it.has_floats() == has_floats);
            let reasons: Vec<Option<Reason>> =
                own.map(|it| list.get(&it.name()).copied()).collect();
            let count = |reason| reasons.iter().filter(|&&it| it == reason).count();
            table += &format!(
                "| {name}, {part} | {} | {} |",
                reasons.len(),
                count(None) + count(Some(Reason::Slow))
            );
            table.extend(REASONS.iter().map(|it| format!(" {} |", count(Some(it.0)))));
            table += "\n";
        }
    }
    let text = std::fs::read_to_string(MANUAL).expect(MANUAL);
    let (before, rest) = text.split_once(heading).expect("the manual has the table");
    format!("{before}{table}\n{}", rest.split_once("\n\n").expect("the table ends").1)
}

pub fn the_manual_has_the_counts() -> Outcome {
    match is_blessing() || manual_with_counts() == std::fs::read_to_string(MANUAL)? {
        true => Ok(()),
        false => Err(
            "the counts in docs/contributor/proofs.md are out of date: run this with GISEL_BLESS=1"
                .into(),
        ),
    }
}
