//! Decides which rule is tried first, without regard to where the rules stand.

use super::Rule;
use super::expression::negation;
use super::types::TypeSet;
use crate::error::Errors;
use std::cmp::Reverse;

/// Lower is tried first: by priority, then a rule that builds nothing, then the larger pattern.
fn precedence(rule: &Rule) -> (usize, bool, Reverse<usize>) {
    let form = &rule.forms[0];
    let builds = !form.built.is_empty() || !form.statements.is_empty() && !form.gives_constant;
    (rule.rank, builds, Reverse(form.pattern.size()))
}

/// Sorts the rules. Two that build different code for the same input must be ordered.
pub(super) fn arrange(rules: &mut [Rule]) -> Result<(), Errors> {
    // Of two rules of which one has all the tests of the other, that one comes first.
    rules.sort_by_cached_key(|it| {
        (precedence(it), Reverse(it.forms[0].tests.len()), it.name.clone())
    });
    let check = |(index, rule): (usize, &Rule)| {
        let Some(rival) = rules[..index].iter().find(|first| is_ambiguous(first, rule)) else {
            return Ok(());
        };
        Err(rule.site.error(format!(
            "rules `{}` and `{}` (at {}) can match the same code; give one a priority or a guard",
            rule.name, rival.name, rival.site
        )))
    };
    Errors::gather(rules.iter().enumerate().map(check)).map(drop)
}

fn is_ambiguous(first: &Rule, second: &Rule) -> bool {
    let (one, other) = (&first.forms[0], &second.forms[0]);
    let (_, builds, _) = precedence(first);
    let is_narrower =
        one.tests.len() > other.tests.len() && other.tests.iter().all(|it| one.tests.contains(it));
    first.set == second.set
        && precedence(first) == precedence(second)
        && builds
        && one.pattern.overlaps(&other.pattern, TypeSet::ALL)
        && !one.tests.iter().any(|test| other.tests.contains(&negation(test)))
        && !is_narrower
}
