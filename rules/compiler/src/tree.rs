//! Builds an opcode's decision tree.
//!
//! The tree backtracks, as in Le Fessant and Maranget, "Optimizing Pattern Matching" (2001): a
//! branch that finds no rule falls through to the next. So each form stands in it once, and its
//! size is linear in the rules.

use crate::check::{Answer, Check, Probe};
use crate::order::Candidate;
use std::cmp::Reverse;
use std::collections::BTreeSet;

pub(crate) enum Node<'a> {
    /// The candidate of that index matches.
    Found(usize),
    /// The arms accept different answers, and each holds nodes to try in order.
    Switch(&'a Probe, Vec<(&'a BTreeSet<Answer>, Vec<Node<'a>>)>),
}

/// A candidate, and what it has yet to pass.
struct Row<'a> {
    index: usize,
    candidate: &'a Candidate<'a>,
    checks: Vec<&'a Check>,
}

impl<'a> Row<'a> {
    /// Its check that asks `probe`, if that can be asked now.
    fn ready(&self, probe: &Probe) -> Option<&'a Check> {
        let check = self.checks.iter().find(|check| check.probe == *probe)?;
        (!self.checks.iter().any(|other| probe.needs(&other.probe))).then_some(check)
    }
}

pub(crate) fn build<'a>(candidates: &'a [Candidate<'a>]) -> Vec<Node<'a>> {
    let row = |(index, candidate): (usize, &'a Candidate)| Row {
        index,
        candidate,
        checks: candidate.form.checks.iter().collect(),
    };
    sequence(candidates.iter().enumerate().map(row).collect())
}

/// Recurses once for each check of one form.
fn sequence(mut rows: Vec<Row<'_>>) -> Vec<Node<'_>> {
    let mut nodes = Vec::new();
    while let Some(first) = rows.first() {
        let probes = first.checks.iter().map(|check| &check.probe);
        let plans =
            probes.filter(|probe| first.ready(probe).is_some()).map(|p| Plan::new(&rows, p));
        let Some(plan) = plans.min_by_key(|plan| Reverse(plan.arm_of.iter().flatten().count()))
        else {
            nodes.push(Node::Found(first.index));
            break;
        };
        let mut arms: Vec<Vec<Row>> = plan.arms.iter().map(|_| Vec::new()).collect();
        for (mut row, arm) in std::mem::take(&mut rows).into_iter().zip(plan.arm_of) {
            match arm {
                Some(arm) => {
                    row.checks.retain(|c| c.probe != *plan.probe || c.accepts != *plan.arms[arm]);
                    arms[arm].push(row);
                }
                None => rows.push(row),
            }
        }
        let arms = plan.arms.into_iter().zip(arms.into_iter().map(sequence));
        nodes.push(Node::Switch(plan.probe, arms.collect()));
    }
    nodes
}

/// The rows that one switch can decide together.
struct Plan<'a> {
    probe: &'a Probe,
    arms: Vec<&'a BTreeSet<Answer>>,
    arm_of: Vec<Option<usize>>,
}

impl<'a> Plan<'a> {
    fn new(rows: &[Row<'a>], probe: &'a Probe) -> Plan<'a> {
        let mut plan = Plan { probe, arms: Vec::new(), arm_of: Vec::new() };
        let mut left_out: Vec<&Candidate> = Vec::new();
        for row in rows {
            // A row may overtake only those that can never match the same code.
            let may_overtake =
                || !left_out.iter().any(|c| c.region.overlaps(&row.candidate.region));
            let arm =
                row.ready(probe).filter(|_| may_overtake()).and_then(|c| plan.arm(&c.accepts));
            if arm.is_none() {
                left_out.push(row.candidate);
            }
            plan.arm_of.push(arm);
        }
        plan
    }

    fn arm(&mut self, accepts: &'a BTreeSet<Answer>) -> Option<usize> {
        match self.arms.iter().position(|arm| !arm.is_disjoint(accepts)) {
            Some(arm) => (self.arms[arm] == accepts).then_some(arm),
            None => {
                self.arms.push(accepts);
                Some(self.arms.len() - 1)
            }
        }
    }
}
