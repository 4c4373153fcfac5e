//! Decides which rule wins, and refuses rules that are ambiguous or can never be chosen.
//!
//! A form matches a region of all possible code: for each question that it asks, a set of answers.
//! Questions are taken to be independent, but for what a form lists as implied.

use crate::Rule;
use crate::check::{Answer, Probe};
use crate::error::{Error, Errors};
use crate::pattern::Form;
use crate::scope::Scope;
use crate::types::Bank;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

/// The selector numbers rules, forms and checks with 16 bits.
const MAX_CHECKS: usize = 65_535;
const MAX_FORMS_OF_AN_OPCODE: usize = 4096;
/// How often a region is split to show that others cover it. Past that it counts as reachable.
const MAX_SPLITS: u32 = 2000;

/// The forms of one opcode, in the order that they are tried.
pub(crate) struct Root<'a> {
    pub opcode: &'a str,
    pub candidates: Vec<Candidate<'a>>,
}

pub(crate) struct Candidate<'a> {
    pub rule: usize,
    pub form: &'a Form,
    pub region: Region,
}

/// For each question, a bit for each answer that is accepted.
#[derive(Clone, PartialEq)]
pub(crate) struct Region(Vec<u128>);

impl Region {
    pub fn overlaps(&self, other: &Region) -> bool {
        self.0.iter().zip(&other.0).all(|(one, other)| one & other != 0)
    }

    /// A question to which it accepts an answer that `other` does not.
    fn excess(&self, other: &Region) -> Option<usize> {
        self.0.iter().zip(&other.0).position(|(one, other)| one & !other != 0)
    }

    fn is_within(&self, other: &Region) -> bool {
        self.excess(other).is_none()
    }

    fn is_covered_by(&self, others: &[&Region]) -> bool {
        let (mut pending, mut splits) = (vec![self.clone()], 0);
        while let Some(mut region) = pending.pop() {
            if others.iter().any(|other| region.is_within(other)) {
                continue;
            }
            let cut = others.iter().filter(|other| region.overlaps(other));
            let cut = cut.filter_map(|other| Some((other, region.excess(other)?))).next();
            let Some((other, question)) = cut.filter(|_| splits < MAX_SPLITS) else { return false };
            let mut outside = region.clone();
            outside.0[question] &= !other.0[question];
            region.0[question] &= other.0[question];
            pending.extend([region, outside]);
            splits += 1;
        }
        true
    }
}

pub(crate) fn arrange<'a>(scope: &Scope, rules: &'a [Rule]) -> Result<Vec<Root<'a>>, Errors> {
    let mut by_opcode = BTreeMap::<&str, Vec<(usize, &Form)>>::new();
    let mut size = 0;
    for (index, rule) in rules.iter().enumerate() {
        for form in &rule.forms {
            let forms = by_opcode.entry(&form.root).or_default();
            forms.push((index, form));
            size += 1 + form.checks.len();
            if size > MAX_CHECKS || forms.len() > MAX_FORMS_OF_AN_OPCODE {
                let limits =
                    format!("{MAX_CHECKS} checks, or {MAX_FORMS_OF_AN_OPCODE} forms of one opcode");
                return Err(rule.site.error(format!("the rules have more than {limits}")).into());
            }
        }
    }
    let (mut roots, mut errors) = (Vec::new(), Vec::new());
    for (opcode, forms) in by_opcode {
        let contest = Contest::new(scope, rules, candidates(rules, &forms)?);
        roots.push(Root { opcode, candidates: contest.decide(&mut errors) });
    }
    Errors::gather(errors.into_iter().map(Err::<(), _>))?;
    Ok(roots)
}

/// Gives each form its region.
fn candidates<'a>(
    rules: &[Rule],
    forms: &[(usize, &'a Form)],
) -> Result<Vec<Candidate<'a>>, Error> {
    let all_checks = |form: &'a Form| form.checks.iter().chain(&form.implied);
    let mut questions = BTreeMap::<&Probe, BTreeSet<&Answer>>::new();
    for &(rule, form) in forms {
        for check in all_checks(form) {
            let answers = questions.entry(&check.probe).or_default();
            answers.extend(&check.accepts);
            if answers.len() >= u128::BITS as usize {
                let why =
                    "the rules of one opcode tell more than 127 answers to one question apart";
                return Err(rules[rule].site.error(why));
            }
        }
    }
    // The bits that no answer has stand for all other answers, where there can be others.
    let everything = questions.values().map(|answers| match answers.first() {
        Some(Answer::Bool(_)) => 0b11,
        Some(Answer::Bank(_)) => (1 << Bank::ALL.len()) - 1,
        _ => u128::MAX,
    });
    let everything = Region(everything.collect());
    let questions: Vec<_> = questions.into_iter().collect();
    let candidate = |&(rule, form): &(usize, &'a Form)| {
        let mut region = everything.clone();
        for check in all_checks(form) {
            let index = questions.partition_point(|(probe, _)| *probe < &check.probe);
            let answers = questions[index].1.iter().enumerate();
            let accepted = answers.filter(|(_, answer)| check.accepts.contains(answer));
            region.0[index] &= accepted.map(|(bit, _)| 1 << bit).sum::<u128>();
        }
        if region.0.contains(&0) {
            let Rule { name, site, .. } = &rules[rule];
            return Err(site.error(format!("rule `{name}` is unreachable: it contradicts itself")));
        }
        Ok(Candidate { rule, form, region })
    };
    forms.iter().map(candidate).collect()
}

/// The rules of one opcode.
struct Contest<'c, 'a> {
    scope: &'c Scope<'c>,
    rules: &'c [Rule],
    /// The forms of each rule; the first is as written.
    entries: Vec<Vec<Candidate<'a>>>,
}

impl<'c, 'a> Contest<'c, 'a> {
    fn new(scope: &'c Scope, rules: &'c [Rule], candidates: Vec<Candidate<'a>>) -> Self {
        let mut entries: Vec<Vec<Candidate>> = Vec::new();
        for candidate in candidates {
            match entries.last_mut().filter(|forms| forms[0].rule == candidate.rule) {
                // Exchanging operands that the pattern treats alike matches nothing new.
                Some(forms)
                    if forms.iter().any(|form| candidate.region.is_within(&form.region)) => {}
                Some(forms) => forms.push(candidate),
                None => entries.push(vec![candidate]),
            }
        }
        Contest { scope, rules, entries }
    }

    fn rule(&self, entry: usize) -> &'c Rule {
        &self.rules[self.entries[entry][0].rule]
    }

    /// Whether `outer` matches all that `inner` does.
    fn contains(&self, outer: usize, inner: usize) -> bool {
        let (outer, inner) = (&self.entries[outer], &self.entries[inner]);
        inner.iter().all(|inner| outer.iter().any(|outer| inner.region.is_within(&outer.region)))
    }

    fn decide(self, errors: &mut Vec<Error>) -> Vec<Candidate<'a>> {
        let all = 0..self.entries.len();
        for one in all.clone() {
            errors.extend((0..one).find_map(|other| self.ambiguity(one, other)));
        }
        // A rule that is narrower than another lies within all that the other lies within, and more.
        let keys = all.clone().map(|entry| {
            let rule = self.rule(entry);
            let wider = all.clone().filter(|&other| self.contains(other, entry)).count();
            Reverse((self.scope.below(&rule.priority).len(), rule.size, wider))
        });
        let keys: Vec<_> = keys.collect();
        let rules = self.rules;
        let keyed = keys.into_iter().zip(self.entries);
        let mut sorted: Vec<_> =
            keyed.flat_map(|(key, forms)| forms.into_iter().map(move |form| (key, form))).collect();
        sorted.sort_by_key(|(key, c)| (*key, c.form.exchanges, &rules[c.rule].name));
        let sorted: Vec<Candidate> = sorted.into_iter().map(|(_, candidate)| candidate).collect();
        errors.extend(unreachable(rules, &sorted));
        sorted
    }

    fn ambiguity(&self, one: usize, other: usize) -> Option<Error> {
        let (rule, rival) = (self.rule(one), self.rule(other));
        let (forms, rivals) = (&self.entries[one], &self.entries[other]);
        let outranks =
            |a: &Rule, b: &Rule| self.scope.below(&a.priority).contains(b.priority.as_str());
        let advice = if rule.priority != rival.priority {
            let overlaps =
                forms.iter().any(|a| rivals.iter().any(|b| a.region.overlaps(&b.region)));
            if !overlaps || outranks(rule, rival) || outranks(rival, rule) {
                return None;
            }
            "no `priority` line orders their priorities"
        } else {
            if rule.size != rival.size || !forms[0].region.overlaps(&rivals[0].region) {
                return None;
            }
            match (self.contains(one, other), self.contains(other, one)) {
                (true, true) => "they match the very same code",
                (false, false) => "neither is narrower; give one a priority, or a check",
                _ => return None,
            }
        };
        let (name, rival_name) = (&rule.name, &rival.name);
        let why = format!("rule `{name}` is ambiguous with `{rival_name}` at {}", rival.site);
        Some(rule.site.error(format!("{why}: {advice}")))
    }
}

/// An error for each rule all of whose forms are covered by earlier ones.
fn unreachable(rules: &[Rule], sorted: &[Candidate]) -> Vec<Error> {
    let mut reachable = BTreeSet::new();
    let mut shadowed = BTreeMap::<usize, BTreeSet<usize>>::new();
    for (position, candidate) in sorted.iter().enumerate() {
        let rivals = || sorted[..position].iter().filter(|c| c.region.overlaps(&candidate.region));
        if candidate.region.is_covered_by(&rivals().map(|c| &c.region).collect::<Vec<_>>()) {
            shadowed.entry(candidate.rule).or_default().extend(rivals().map(|c| c.rule));
        } else {
            reachable.insert(candidate.rule);
        }
    }
    shadowed.retain(|rule, _| !reachable.contains(rule));
    let errors = shadowed.into_iter().map(|(rule, winners)| {
        let winners = winners.into_iter().filter(|&winner| winner != rule).take(4);
        let winners =
            winners.map(|winner| format!("`{}` at {}", rules[winner].name, rules[winner].site));
        let winners = crate::types::alternatives(winners);
        let Rule { name, site, .. } = &rules[rule];
        site.error(format!("rule `{name}` is unreachable: all that it matches goes to {winners}"))
    });
    errors.collect()
}
