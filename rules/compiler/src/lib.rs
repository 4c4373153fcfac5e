//! Checks gisel's selection rules and compiles them to Rust, for a target's build script.
//!
//! Start with a [`Description`]. `docs/contributor/rules.md` describes the language, and
//! `docs/contributor/writing-a-target.md` the rest of a target.
//!
//! The documented items are the stable interface. The hidden ones describe machines with lanes.

#![deny(missing_docs)]

mod check;
mod description;
mod error;
mod example;
mod intrinsics;
mod opcodes;
mod order;
mod pattern;
mod result;
#[doc(hidden)]
pub mod rewrite;
mod rust;
mod scanner;
mod scope;
mod stamp;
#[doc(hidden)]
pub mod statements;
mod syntax;
mod term;
mod tree;
mod types;

pub use description::{Description, Signature};
pub use error::{Error, Errors};
#[doc(hidden)]
pub use intrinsics::IntrinsicTable;

use error::{Result, Site};
use scope::Scope;
use std::collections::BTreeMap;
use syntax::Statement;

/// One file of rules.
#[derive(Clone, Copy, Debug)]
#[doc(hidden)]
pub struct File<'a> {
    /// What errors and explanations call it.
    pub name: &'a str,
    pub text: &'a str,
}

/// What rules are checked against.
#[derive(Clone, Debug, Default)]
#[doc(hidden)]
pub struct Target {
    /// The type that implements the generated `Hooks` trait, as Rust.
    pub rust_type: String,
    /// The address spaces by number: the name, and the bits in a pointer.
    pub spaces: Vec<(String, u32)>,
    /// The dialect's own generic opcodes, from [`IntrinsicTable::signatures`].
    pub opcodes: String,
    pub instructions: Vec<Instruction>,
}

/// The signature of a machine instruction.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct Instruction {
    pub name: String,
    /// The argument of `Opcode::machine`.
    pub index: u16,
    pub results: Vec<Operand>,
    pub operands: Vec<Operand>,
    /// It is given the root's memory operand.
    pub accesses_memory: bool,
}

/// A result or operand of a machine instruction.
#[derive(Clone, Debug)]
#[doc(hidden)]
pub struct Operand {
    pub name: String,
    pub kind: OperandKind,
}

/// What an [`Operand`] may be. A width of `None` is not checked.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
#[doc(hidden)]
pub enum OperandKind {
    /// A scalar register, a lane mask or a constant.
    Scalar { bits: Option<u32> },
    /// A vector register, or as an operand anything that the target can move into one.
    Vector { bits: Option<u32> },
    /// A number that every use must give.
    Immediate,
    /// A number that a rule may leave out.
    Field { default: i64 },
    /// Anything, such as a block or a symbol.
    Other,
}

/// A checked rule.
struct Rule {
    name: String,
    site: Site,
    priority: String,
    /// The instructions in its pattern.
    size: usize,
    forms: Vec<pattern::Form>,
    steps: Vec<result::Step>,
    examples: Vec<example::Example>,
}

/// Checks the rules in `files`, and returns the Rust that a target includes.
#[doc(hidden)]
pub fn compile(target: &Target, files: &[File]) -> std::result::Result<String, Errors> {
    compile_with(target, None, files)
}

fn compile_with(
    target: &Target,
    description: Option<&Description>,
    files: &[File],
) -> std::result::Result<String, Errors> {
    let lines = stamp::expand(files)?;
    let statements = Errors::gather(lines.iter().map(|line| {
        let statement = syntax::parse(&line.text).map_err(|why| line.site.error(why))?;
        Ok((&line.site, statement))
    }))?;
    let scope = Scope::new(target, description.is_none(), &statements)?;
    let groups = statements.chunk_by(|(before, _), (site, statement)| {
        matches!(statement, Statement::Example(_)) && before.file == site.file
    });
    let mut names = BTreeMap::new();
    let rules = groups.filter_map(|group| match &group[0] {
        (site, Statement::Rule(rule)) => Some(match names.insert(&rule.name, *site) {
            Some(first) => Err(site.error(format!("`{}` is also a rule at {first}", rule.name))),
            None => check_rule(&scope, site, rule, &group[1..]),
        }),
        _ => {
            let (site, _) = group.iter().find(|(_, s)| matches!(s, Statement::Example(_)))?;
            Some(Err(site.error("an example must follow its rule")))
        }
    });
    let rules = Errors::gather(rules)?;
    let roots = order::arrange(&scope, &rules)?;
    Ok(rust::generate(&scope, description, &rules, &roots))
}

fn check_rule(
    scope: &Scope,
    site: &Site,
    rule: &syntax::Rule,
    following: &[(&Site, Statement)],
) -> std::result::Result<Rule, Error> {
    let located = |site: &Site, why: String| site.error(format!("rule `{}`: {why}", rule.name));
    let mut checked = check_body(scope, site, rule).map_err(|why| located(site, why))?;
    for (site, statement) in following {
        if let Statement::Example(example) = statement {
            let example = example::check(scope, example).map_err(|why| located(site, why))?;
            let root = example.root();
            if !example.is_miss && !checked.forms.iter().any(|form| form.root == root) {
                return Err(located(site, format!("its example is of another opcode, {root}")));
            }
            checked.examples.push(example);
        }
    }
    if checked.examples.iter().all(|example| example.is_miss) {
        return Err(site.error(format!("rule `{}` has no example", rule.name)));
    }
    Ok(checked)
}

fn check_body(scope: &Scope, site: &Site, rule: &syntax::Rule) -> Result<Rule> {
    let mut checked = Rule {
        name: rule.name.clone(),
        site: site.clone(),
        priority: scope.priority(rule.priority.as_deref())?.into(),
        size: 0,
        forms: Vec::new(),
        steps: Vec::new(),
        examples: Vec::new(),
    };
    let (opcodes, access) = scope.root(rule.pattern.name().unwrap_or_default())?;
    for opcode in opcodes {
        let tree = term::Tree::new(scope, term::Use::Pattern, opcode, &rule.pattern)?;
        let pattern = pattern::check(scope, &tree, &access, &rule.conditions)?;
        checked.steps = result::check(scope, &tree, &pattern.bindings, &rule.steps)?;
        checked.size = tree.root.size();
        checked.forms.extend(pattern.forms);
    }
    Ok(checked)
}
