//! Shows that rules which are applied to each other's results come to an end.
//!
//! This is the dependency-pair method of Arts and Giesl (2000), with the subterm criterion. A rule
//! calls each rule that may match an instruction that it builds. A call shrinks if the operands of
//! that instruction are some of the root's, constants, and parts of root operands that it drops.
//! Operands cannot shrink for ever, so it is enough that no cycle of calls has one that may grow,
//! and that each cycle has one that shrinks.

use super::pattern::{Pattern, Shape};
use super::result::{Built, Origin};
use super::scope::Scope;
use super::syntax::Kind;
use super::types::{TypeSet, WORDS};
use super::{Form, Rule};
use crate::error::Errors;
use std::collections::VecDeque;

#[derive(Clone, Copy, PartialEq)]
enum Change {
    Shrinks,
    Keeps,
    MayGrow,
}

/// For each node, those that it calls.
type Calls = Vec<Vec<(usize, Change)>>;

pub(super) fn check(scope: &Scope, rules: &[Rule]) -> Result<(), Errors> {
    // A rule is two nodes, since wide operations are often lowered to the same ones on words.
    let parts = [TypeSet::word(), !TypeSet::word()];
    let nodes: Vec<_> = rules.iter().flat_map(|rule| parts.map(|types| (rule, types))).collect();
    for word in WORDS {
        let graph = Graph { scope, nodes: &nodes, within: TypeSet::for_word(word) };
        let calls: Calls = nodes.iter().map(|&(rule, types)| graph.calls(rule, types)).collect();
        Errors::gather(nodes.iter().enumerate().map(|(index, (rule, _))| {
            let cycle = calls[index].iter().find_map(|&(callee, change)| match change {
                Change::Shrinks => None,
                Change::Keeps => route(&calls, callee, index, |it| it == Change::Keeps),
                Change::MayGrow => route(&calls, callee, index, |_| true),
            });
            let Some(cycle) = cycle else { return Ok(()) };
            let names: Vec<&str> = cycle.iter().map(|&it| &*nodes[it].0.name).collect();
            let (name, names) = (&rule.name, names.join(" -> "));
            Err(rule.site.error(format!("with {word}-bit words, {name} -> {names} may never end")))
        }))?;
    }
    Ok(())
}

/// The nodes on a shortest way from one to another, both included.
fn route(calls: &Calls, from: usize, to: usize, takes: fn(Change) -> bool) -> Option<Vec<usize>> {
    let (mut seen, mut routes) = (vec![false; calls.len()], VecDeque::from([vec![from]]));
    while let Some(route) = routes.pop_front() {
        let last = route[route.len() - 1];
        if last == to {
            return Some(route);
        }
        for &(callee, change) in &calls[last] {
            if takes(change) && !std::mem::replace(&mut seen[callee], true) {
                routes.push_back([&route[..], &[callee]].concat());
            }
        }
    }
    None
}

struct Graph<'a> {
    scope: &'a Scope<'a>,
    /// Each rule, with some of the types that its root may have.
    nodes: &'a [(&'a Rule, TypeSet)],
    within: TypeSet,
}

impl Graph<'_> {
    fn calls(&self, rule: &Rule, root_types: TypeSet) -> Vec<(usize, Change)> {
        let (form, mut calls, mut results) = (&rule.forms[0], Vec::new(), Vec::new());
        if !(Pattern { types: root_types, ..form.pattern.clone() })
            .overlaps(&form.pattern, self.within)
        {
            return calls;
        }
        for built in &form.built {
            let operands = operand_shapes(built, &results);
            let types = if built.has_root_type { built.types & root_types } else { built.types };
            let callees = self.callees(built, types, &operands);
            // What another rule has rewritten may be anything.
            let is_kept = callees.iter().all(|&it| self.nodes[it].0.forms[0].gives_constant);
            // Deeper shapes are not needed, and would grow with each operand that is shared.
            let shallow = operands.into_iter().map(|operand| match operand.shape {
                Shape::Built(..) => Pattern::any(operand.types),
                _ => operand,
            });
            let shape = Shape::Built(built.opcode.clone(), shallow.collect());
            results.push(if is_kept { shape } else { Shape::Any });
            calls.extend(callees.into_iter().map(|callee| (callee, change(form, built))));
        }
        calls
    }

    fn callees(&self, built: &Built, types: TypeSet, operands: &[Pattern]) -> Vec<usize> {
        let mut orders = vec![operands.to_vec()];
        // The builders move a constant to the end.
        let may_be_constant = |index: usize| !matches!(operands[index].shape, Shape::Variable);
        let is_constant = |index: usize| matches!(operands[index].shape, Shape::Constant(_));
        if self.scope.opcodes[&built.opcode].has("COMMUTATIVE") && may_be_constant(0) {
            orders.push([&[operands[1].clone(), operands[0].clone()], &operands[2..]].concat());
        } else if built.opcode == "G_ICMP" && may_be_constant(1) && !is_constant(2) {
            orders.push(vec![Pattern::any(TypeSet::ALL), operands[2].clone(), operands[1].clone()]);
        }
        let shapes = orders.into_iter().map(|it| Shape::Instruction(built.opcode.clone(), it));
        let patterns: Vec<_> = shapes.map(|shape| Pattern { types, shape }).collect();
        let is_called = |&index: &usize| {
            let (rule, part) = self.nodes[index];
            let matches =
                |form: &Form| patterns.iter().any(|it| it.overlaps(&form.pattern, self.within));
            let root = &rule.forms[0].pattern;
            root.opcode() == built.opcode
                && !(types & part & root.types & self.within).is_empty()
                && rule.forms.iter().any(matches)
        };
        (0..self.nodes.len()).filter(is_called).collect()
    }
}

fn operand_shapes(built: &Built, results: &[Shape]) -> Vec<Pattern> {
    let shapes = built.operands.iter().map(|term| {
        let shape = match term.origin {
            Origin::Variable(_) => Shape::Variable,
            Origin::Constant => Shape::Constant(None),
            Origin::Built(index) => results[index].clone(),
            _ if matches!(term.kind, Kind::IntPredicate | Kind::FloatPredicate)
                && term.rust.split_once("::").is_some_and(|(ty, _)| !ty.contains('(')) =>
            {
                Shape::Predicates(vec![term.rust.clone()])
            }
            _ => Shape::Any,
        };
        Pattern { types: term.types, shape }
    });
    shapes.collect()
}

/// How the operands of `built` compare with those of the root, as multisets of trees.
fn change(form: &Form, built: &Built) -> Change {
    let (mut kept, mut opened) = (Vec::new(), Vec::new());
    for operand in built.operands.iter().filter(|term| term.kind == Kind::Value) {
        match &operand.origin {
            Origin::Constant => {}
            Origin::Matched(path) | Origin::Variable(path) => match path[..] {
                [index] if kept.contains(&index) => return Change::MayGrow,
                [index] => kept.push(index),
                _ => opened.push(path[0]),
            },
            _ => return Change::MayGrow,
        }
    }
    let drops = |(index, it): (usize, &Pattern)| !it.opcode().is_empty() && !kept.contains(&index);
    if opened.iter().any(|index| kept.contains(index)) {
        Change::MayGrow
    } else if form.pattern.operands().iter().enumerate().any(drops) {
        Change::Shrinks
    } else {
        Change::Keeps
    }
}
