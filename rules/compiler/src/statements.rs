//! Both languages as one kind of tree, for the tests that prove rules.

use crate::error::{Errors, Result};
pub use crate::rewrite::syntax::{Define, Expr, Hook, Node, Role, Rule, Statement, Step};
use crate::{File, rewrite, stamp, syntax};

/// The text of each statement, with its tables' cells filled in.
pub fn stamped(files: &[File]) -> std::result::Result<Vec<String>, Errors> {
    Ok(stamp::expand(files)?.into_iter().map(|line| line.text).collect())
}

pub fn of_rewrites(text: &str) -> Result<Statement> {
    rewrite::syntax::parse(text)
}

/// Only a class, a hook's name or a rule. Banks become a flag that starts with `@`.
pub fn of_selection(text: &str) -> Result<Option<Statement>> {
    Ok(Some(match syntax::parse(text)? {
        syntax::Statement::Types(name, words) => {
            Statement::Class(name, words.into_iter().map(|word| (false, word)).collect())
        }
        syntax::Statement::Hook(hook) => {
            let is_predicate = hook.role == syntax::Role::Guard && hook.parameters.is_empty();
            let role = if is_predicate { Role::Predicate } else { Role::Function };
            Statement::Hook(hook.name, Hook { role, parameters: Vec::new(), results: Vec::new() })
        }
        syntax::Statement::Rule(rule) => {
            let guard = |(condition, answer)| match answer {
                true => tree(condition),
                false => Node::Operator("!", vec![tree(condition)]).into(),
            };
            let step = |step: syntax::Step| Step {
                names: step.names,
                values: step.values.into_iter().map(tree).collect(),
            };
            Statement::Rule(Rule {
                name: rule.name,
                priority: rule.priority,
                pattern: tree(rule.pattern),
                guards: rule.conditions.into_iter().map(guard).collect(),
                steps: rule.steps.into_iter().map(step).collect(),
            })
        }
        _ => return Ok(None),
    }))
}

fn tree(syntax::Expr { head, mut flags, ty, banks, arguments }: syntax::Expr) -> Expr {
    flags.extend(banks.map(|banks| format!("@{banks}")));
    let labelled = |(label, argument)| Expr { label, ..tree(argument) };
    let node = match (head, arguments) {
        (syntax::Head::Number(syntax::Number::Int(value)), _) => Node::Int(value.into()),
        (syntax::Head::Number(syntax::Number::Float(value)), _) => Node::Float(value),
        (syntax::Head::Name(name), None) => Node::Name(name),
        (syntax::Head::Name(name), Some(arguments)) => {
            Node::Call(name, flags, arguments.into_iter().map(labelled).collect())
        }
    };
    Expr { node, ty, label: None }
}
