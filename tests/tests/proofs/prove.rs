//! Decides a rule's claims.

use crate::book::{Kind, Rule};
use crate::claims::{Claim, Setting, Stop, claims, machines};
use crate::logic::solver::Answer;
use crate::logic::strategy::decide;
use crate::logic::{Assignment, Op, Term};
use crate::meaning::Value;
use crate::meaning::machine::Machine;
use crate::verdicts::Reason;
use gisel_amdgpu_isa::{GFX900, Pseudo, WaveSize};
use gisel_tests::is_full_run;
use std::collections::{BTreeSet, HashSet};

/// How many random inputs are tried before the solver.
const SAMPLES: u64 = 4;

pub enum Failure {
    Unproved(Reason),
    /// With the inputs, and what each side gives.
    Refuted(String),
    /// The interpreter or the simulator differs from a meaning.
    Untied(String),
}

#[derive(Clone, Copy)]
pub struct Effort {
    pub takes_every_width: bool,
    /// The most steps that one question may take.
    pub limit: u64,
}

/// Gives the number of the solver's steps.
pub fn prove(rule: &Rule, effort: Effort) -> Result<u64, Failure> {
    let attempt =
        |fuses| Proof { rule, effort, fuses, seen: HashSet::new(), is_live: false, steps: 0 }.run();
    match attempt(true) {
        Err(refuted @ Failure::Refuted(_))
            if rule.text.contains("contract") || rule.text.contains("G_FMULADD") =>
        {
            attempt(false).map_err(|_| refuted)
        }
        outcome => outcome,
    }
}

struct Proof<'a> {
    rule: &'a Rule,
    effort: Effort,
    fuses: bool,
    seen: HashSet<u64>,
    /// Some input has been found that the rule applies to.
    is_live: bool,
    steps: u64,
}

impl Proof<'_> {
    fn run(mut self) -> Result<u64, Failure> {
        let mut left = match self.rule.kind {
            Kind::Selection => machines(self.rule),
            _ => vec![(Machine { processor: GFX900, wave: WaveSize::Wave64 }, Vec::new())],
        };
        // One proof serves all machines on which the instructions are the same operations.
        let kind = |(machine, variants): &(Machine, Vec<Pseudo>)| {
            (
                machine.reading(false).has_ieee_mode,
                variants.iter().map(|it| it.info().opcode).collect::<Vec<_>>(),
            )
        };
        while let Some(first) = left.first().cloned() {
            let alike: Vec<Machine> =
                left.iter().filter(|it| kind(it) == kind(&first)).map(|it| it.0).collect();
            let reads_wave = self.on(&alike)?;
            left.retain(|it| kind(it) != kind(&first) || reads_wave && it.0.wave != first.0.wave);
        }
        match (self.is_live, self.seen.is_empty()) {
            (true, _) => Ok(self.steps),
            (_, true) => Err(Failure::Unproved(Reason::Wide)),
            _ => Err(Failure::Refuted("it applies to no input that gives a defined value".into())),
        }
    }

    /// Proves it on the first of the machines. Says whether that is only for its size of wave.
    fn on(&mut self, machines: &[Machine]) -> Result<bool, Failure> {
        let (machine, mut reads_wave) = (machines[0], false);
        let setting = Setting {
            machine,
            takes_every_width: self.effort.takes_every_width,
            fuses: self.fuses,
        };
        for claim in claims(self.rule, setting) {
            let claim = claim.map_err(|stop| match stop {
                Stop::Unproved(reason) => Failure::Unproved(reason),
                Stop::Invalid(why) => Failure::Refuted(why),
                Stop::NoMatch => unreachable!("those are left out"),
            })?;
            reads_wave |= claim.reads_wave;
            let tied = machines.iter().filter(|it| it.wave == machine.wave || !claim.reads_wave);
            for &machine in tied.take(if is_full_run() { usize::MAX } else { 1 }) {
                let tie = claim.steps.iter().try_for_each(|step| step.on(machine).tie());
                tie.map_err(|why| Failure::Untied(why.message().unwrap_or_default().into()))?;
            }
            self.decide(&claim, machine)?;
        }
        Ok(reads_wave)
    }

    fn decide(&mut self, claim: &Claim, machine: Machine) -> Result<(), Failure> {
        let wrong = !Term::all(
            claim.expected.iter().zip(&claim.built).map(|(own, other)| own.allows(other)),
        );
        let truth = claim.assumed & wrong;
        if !self.seen.insert(truth.rank()) && self.is_live {
            return Ok(());
        }
        if self.rule.kind != Kind::Selection
            && opaque_in(&claim.expected) != opaque_in(&claim.built)
        {
            return Err(Failure::Unproved(Reason::Estimate));
        }
        let is_defined = !claim.expected[0].lanes[0].poison | Term::truth(self.rule.is_undefined);
        for seed in 0..SAMPLES {
            let mut assignment = Assignment::random(seed);
            if assignment.holds(truth) {
                return Err(report(claim, machine, &mut assignment));
            }
            self.is_live = self.is_live || assignment.holds(claim.assumed & is_defined);
        }
        let (answer, steps) = decide(claim.assumed, wrong, self.effort.limit);
        self.steps += steps;
        match answer {
            Answer::Impossible => {}
            Answer::OutOfSteps => return Err(Failure::Unproved(Reason::TimeOut)),
            Answer::Possible(model) => {
                let mut assignment = Assignment::with(model, 0);
                return Err(match assignment.holds(truth) {
                    true => report(claim, machine, &mut assignment),
                    // The solver has made up a value for an opaque function.
                    false => Failure::Unproved(Reason::Estimate),
                });
            }
        }
        if !self.is_live {
            let (answer, steps) = decide(claim.assumed, is_defined, self.effort.limit);
            self.steps += steps;
            self.is_live = answer != Answer::Impossible;
            if answer == Answer::OutOfSteps {
                return Err(Failure::Unproved(Reason::TimeOut));
            }
        }
        Ok(())
    }
}

/// The opaque functions that these values are computed with.
fn opaque_in(values: &[Value]) -> BTreeSet<u16> {
    let bits: Vec<Term> = values.iter().flat_map(|it| &it.lanes).map(|it| it.bits).collect();
    let opcode = |term: Term| {
        if let Op::Apply(function) = term.op() { Some(function.opcode.0) } else { None }
    };
    Term::within(&bits).into_iter().filter_map(opcode).collect()
}

fn report(claim: &Claim, machine: Machine, assignment: &mut Assignment) -> Failure {
    let inputs =
        claim.inputs.iter().map(|(name, term)| format!("{name} = {:#x}", assignment.of(*term)));
    let inputs = inputs.collect::<Vec<_>>().join(", ");
    let [expected, built] = [&claim.expected, &claim.built]
        .map(|it| it.iter().map(|it| it.show(assignment)).collect::<Vec<_>>().join("; "));
    let mut text = format!(
        "for {} on {machine}, with {inputs}\nthe pattern gives {expected}\nthe result gives {built}\n\
         as the interpreter and the simulator confirm:",
        claim.choices.join(", "),
    );
    for step in &claim.steps {
        match step.replay(assignment) {
            Ok(line) => text += &format!("\n  {line}"),
            Err(why) => return Failure::Untied(why.message().unwrap_or_default().into()),
        }
    }
    Failure::Refuted(text)
}
