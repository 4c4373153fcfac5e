//! Checks rewrites from generic code to generic code, and compiles them to Rust.
//!
//! `docs/contributor/rules.md` describes the language. Like the rules of gisel's own that it compiles, this
//! module changes with gisel.

mod expression;
mod order;
mod pattern;
mod result;
mod rust;
mod scope;
pub(crate) mod syntax;
mod termination;
mod types;

pub use syntax::{Example, Expr, Node};

use crate::error::{Error, Errors, Result, Site};
use crate::{File, stamp};
use expression::Elaborator;
use scope::Scope;
use std::collections::BTreeMap;
use syntax::Statement;

/// A set of rules that becomes one Rust function.
#[derive(Clone, Copy, Debug)]
pub struct Function<'a> {
    /// The name that `set` statements give, and the function's.
    pub name: &'a str,
    /// The type of its first parameter, the builder, as Rust.
    pub builder: &'a str,
    /// The type of a last parameter that has a `bool` field for each predicate, if it has one.
    pub facts: Option<&'a str>,
}

/// Checked rules, of sets that may be applied to each other's results.
pub struct Rewrites {
    /// In the order in which they are tried.
    rules: Vec<Rule>,
}

struct Rule {
    name: String,
    site: Site,
    set: String,
    /// The place of its priority, highest first.
    rank: usize,
    /// One for each order of the commutative operands. The first is as written.
    forms: Vec<Form>,
}

/// One way for a rule to match, and what it then builds.
struct Form {
    pattern: pattern::Pattern,
    /// Rust conditions, in the order that they are tested.
    tests: Vec<String>,
    /// Rust statements, and then the names of the results.
    statements: Vec<String>,
    results: Vec<String>,
    built: Vec<result::Built>,
    /// Its result is a constant, whatever the operands are.
    gives_constant: bool,
}

impl Rewrites {
    /// Checks the rules in `files`. `opcodes` has the signatures of a dialect's own opcodes.
    pub fn read(opcodes: &str, files: &[File]) -> std::result::Result<Rewrites, Errors> {
        let lines = stamp::expand(files)?;
        let statements = parse(&lines)?;
        let scope = Scope::new(opcodes, &statements)?;
        let groups = statements.chunk_by(|(before, _), (site, statement)| {
            matches!(statement, Statement::Example(_)) && before.file == site.file
        });
        let mut names = BTreeMap::new();
        let mut rules = Errors::gather(groups.filter_map(|group| {
            match &group[0] {
                (site, Statement::Rule(rule)) => Some(match names.insert(&rule.name, *site) {
                    Some(first) => {
                        Err(site.error(format!("`{}` is also a rule at {first}", rule.name)))
                    }
                    None => check_rule(&scope, site, rule, &group[1..])
                        .map_err(|why| site.error(format!("rule `{}`: {why}", rule.name))),
                }),
                _ => stray_example(group).map(Err),
            }
        }))?;
        order::arrange(&mut rules)?;
        termination::check(&scope, &rules)?;
        Ok(Rewrites { rules })
    }

    /// The Rust for one set of the rules.
    pub fn rust(&self, function: Function<'_>) -> String {
        let rules: Vec<&Rule> =
            self.rules.iter().filter(|rule| rule.set == function.name).collect();
        rust::generate(function, &rules)
    }
}

/// The name and the examples of each rule in `files`.
pub fn examples(files: &[File]) -> std::result::Result<Vec<(String, Vec<Example>)>, Errors> {
    let mut rules: Vec<(String, Vec<Example>)> = Vec::new();
    for (_, statement) in parse(&stamp::expand(files)?)? {
        match (statement, rules.last_mut()) {
            (Statement::Rule(rule), _) => rules.push((rule.name, Vec::new())),
            (Statement::Example(example), Some((_, examples))) => examples.push(example),
            _ => {}
        }
    }
    Ok(rules)
}

fn parse(lines: &[stamp::Line]) -> std::result::Result<Vec<(&Site, Statement)>, Errors> {
    Errors::gather(lines.iter().map(|line| {
        Ok((&line.site, syntax::parse(&line.text).map_err(|why| line.site.error(why))?))
    }))
}

fn stray_example(group: &[(&Site, Statement)]) -> Option<Error> {
    let (site, _) = group.iter().find(|(_, it)| matches!(it, Statement::Example(_)))?;
    Some(site.error("an example must follow its rule"))
}

fn check_rule(
    scope: &Scope,
    site: &Site,
    rule: &syntax::Rule,
    following: &[(&Site, Statement)],
) -> Result<Rule> {
    let examples = following.iter().filter_map(|(_, statement)| match statement {
        Statement::Example(example) => Some(example),
        _ => None,
    });
    let examples: Vec<&Example> = examples.collect();
    if examples.is_empty() {
        return Err("it has no example".into());
    }
    if let Some(other) = examples.iter().find(|it| it.code.name() != rule.pattern.name()) {
        return Err(format!("its example `{}` is of another opcode", other.text));
    }
    let form = |pattern: &Expr| {
        let mut elaborator = Elaborator::new(scope);
        let (pattern, tests) = elaborator.pattern(pattern, &rule.guards)?;
        let results = elaborator.results(&pattern, &rule.steps)?;
        let gives_constant = results.iter().all(|it| it.origin == result::Origin::Constant);
        let results = results.into_iter().map(|value| value.rust).collect();
        let Elaborator { statements, built, .. } = elaborator;
        Ok(Form { pattern, tests, statements, results, built, gives_constant })
    };
    let set = scope.set_of(site)?;
    Ok(Rule {
        name: rule.name.clone(),
        site: site.clone(),
        set: set.into(),
        rank: scope.rank(rule.priority.as_deref())?,
        forms: pattern::commutations(scope, &rule.pattern)?
            .iter()
            .map(form)
            .collect::<Result<_>>()?,
    })
}
