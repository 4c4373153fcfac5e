//! Finds instructions that follow others too closely, on the path that a wave really takes.
//!
//! Most hazards are a pair of instructions and a distance, and are rows of [`table`] and [`matrix`].
//! [`operands`] has those of one instruction, and [`sequences`] those that need a state. Each has
//! the name of its row in `docs/contributor/errata.md`. None of this is shared with the compiler, so that a
//! mistake in one shows in the other.

mod clauses;
mod facts;
mod forwarding;
mod gfx6_gfx7;
mod halves;
mod matrix;
mod operands;
mod outstanding;
mod rdna1;
mod scalars;
mod sequences;
mod table;

use crate::bits::ones;
use crate::registers::Allocation;
use crate::step::{Roles, Step};
use facts::{is_trans, is_valu};
use gisel_amdgpu_isa::{Opcode, Processor};
pub use rdna1::is_rdna1;
use std::sync::Arc;

/// A hazard between two instructions.
struct Rule {
    /// The name of its row in the ledger.
    id: &'static str,
    /// The trigger, in words that complete a fault's message.
    name: &'static str,
    source: &'static str,
    on: fn(&Processor) -> bool,
    first: fn(&Step) -> bool,
    second: fn(&Step) -> bool,
    /// Whether these two meet, as a rule in a register.
    when: fn(&Step, &Step) -> bool,
    distance: Distance,
}

/// What must come between the two instructions.
#[derive(Clone, Copy)]
enum Distance {
    /// An instruction is one wait state, and `s_nop N` is N + 1.
    WaitStates(u64),
    /// Wait states that depend on the two instructions.
    Passes(fn(&Processor, &Step, &Step) -> u64),
    /// As `WaitStates`, or any VALU instruction or wait.
    WaitStatesOrValu(u64),
    OneValu,
    /// Six VALU instructions, two transcendental ones, or anything that waits for the VALU.
    TransLatency,
}

fn rule(number: u32) -> &'static Rule {
    let number = number as usize;
    table::RULES.get(number).unwrap_or_else(|| &matrix::RULES[number - table::RULES.len()])
}

/// The name and source of each hazard between two instructions.
pub fn names() -> impl Iterator<Item = (&'static str, &'static str)> {
    table::RULES.iter().chain(matrix::RULES).map(|rule| (rule.name, rule.source))
}

/// The ledger's names of the hazards that are checked on `processor`. A name may come twice.
pub fn checked_on(processor: &Processor) -> impl Iterator<Item = &'static str> {
    let pairs = table::RULES.iter().chain(matrix::RULES).map(|it| (it.id, it.on));
    let singles = operands::ERRATA.iter().map(|it| (it.id, it.on));
    let all = pairs.chain(singles).chain(sequences::CHECKS.iter().map(|it| (it.id, it.on)));
    all.filter(|(_, on)| on(processor)).map(|(id, _)| id)
}

impl Roles {
    pub fn of(step: &Step, processor: &Processor) -> Roles {
        const { assert!(table::RULES.len() + matrix::RULES.len() <= 64) };
        let mut roles = Roles::default();
        for (number, rule) in table::RULES.iter().chain(matrix::RULES).enumerate() {
            if (rule.on)(processor) {
                roles.first |= u64::from((rule.first)(step)) << number;
                roles.second |= u64::from((rule.second)(step)) << number;
            }
        }
        for (number, it) in operands::ERRATA.iter().enumerate() {
            roles.errata |= u64::from((it.on)(processor) && (it.is_met)(step, processor)) << number;
        }
        for (number, check) in sequences::CHECKS.iter().enumerate() {
            roles.sequences |= u64::from((check.on)(processor)) << number;
        }
        roles
    }
}

/// What the checks depend on, besides the instructions.
pub struct Conditions<'a> {
    pub processor: &'a Processor,
    pub allocation: Allocation,
    pub xnack: bool,
    /// The ledger's names of the hazards that are no fault.
    pub tolerated: &'a [&'static str],
}

/// A hazard that the current instruction completes.
pub struct Found {
    pub name: &'static str,
    pub source: &'static str,
    /// The address of the instruction that began it.
    pub earlier: u32,
    pub cure: String,
}

/// How much a wave has issued.
#[derive(Clone, Copy, Default)]
struct Clock {
    wait_states: u64,
    valu: u64,
    trans: u64,
    waits: u64,
    /// Instructions that wait until the VALU has written its results.
    drains: u64,
}

impl Clock {
    fn tick(&mut self, step: &Step) {
        self.wait_states += match step.instruction.opcode {
            Opcode::SNop => u64::from(facts::immediate(step) & 15) + 1,
            _ => 1,
        };
        self.valu += u64::from(is_valu(step));
        self.trans += u64::from(is_trans(step));
        self.waits += u64::from(facts::waits_for_memory(step));
        self.drains += u64::from(facts::drains_valu(step));
    }

    /// Whether `distance` has passed since `then`, whatever instruction comes next.
    fn is_past(&self, then: &Clock, distance: Distance) -> bool {
        let (wait_states, valu) = (self.wait_states - then.wait_states, self.valu - then.valu);
        match distance {
            Distance::WaitStates(count) => wait_states >= count,
            Distance::Passes(_) => wait_states >= matrix::LONGEST,
            Distance::WaitStatesOrValu(count) => {
                wait_states >= count || valu > 0 || self.waits > then.waits
            }
            Distance::OneValu => valu > 0,
            Distance::TransLatency => {
                valu >= 6 || self.trans - then.trans >= 2 || self.drains > then.drains
            }
        }
    }
}

/// An instruction that may still be the first of a pair.
#[derive(Clone)]
struct Recent {
    step: Arc<Step>,
    address: u32,
    /// The clock just after it.
    clock: Clock,
    rules: u64,
}

/// What a wave has lately executed.
#[derive(Clone, Default)]
pub struct History {
    clock: Clock,
    recent: Vec<Recent>,
    sequences: sequences::State,
}

impl History {
    /// Checks the instruction at `address` against those before it, and remembers it. An error has
    /// the hazard's name in the ledger.
    pub fn advance(
        &mut self,
        step: &Arc<Step>,
        address: u32,
        conditions: &Conditions,
    ) -> Result<(), (&'static str, Found)> {
        for erratum in ones(step.roles.errata).map(|number| &operands::ERRATA[number as usize]) {
            let operands::Erratum { id, name, source, cure, .. } = *erratum;
            if !conditions.tolerated.contains(&id) {
                return Err((id, Found { name, source, earlier: address, cure: cure.to_owned() }));
            }
        }
        self.check_pairs(step, conditions)?;
        self.clock.tick(step);
        let clock = self.clock;
        self.recent.retain_mut(|recent| {
            for number in ones(recent.rules) {
                let past = clock.is_past(&recent.clock, rule(number).distance);
                recent.rules &= !(u64::from(past) << number);
            }
            recent.rules != 0
        });
        if step.roles.first != 0 {
            self.recent.push(Recent {
                step: step.clone(),
                address,
                clock,
                rules: step.roles.first,
            });
        }

        for check in ones(step.roles.sequences).map(|number| &sequences::CHECKS[number as usize]) {
            if let Err(found) = (check.advance)(&mut self.sequences, step, address, conditions)
                && !conditions.tolerated.contains(&check.id)
            {
                return Err((check.id, found));
            }
        }
        Ok(())
    }

    fn check_pairs(
        &self,
        step: &Step,
        conditions: &Conditions,
    ) -> Result<(), (&'static str, Found)> {
        let Conditions { processor, tolerated, .. } = *conditions;
        for recent in self.recent.iter().rev() {
            for rule in ones(recent.rules & step.roles.second).map(rule) {
                if !(rule.when)(&recent.step, step) || tolerated.contains(&rule.id) {
                    continue;
                }
                let had = self.clock.wait_states - recent.clock.wait_states;
                let lacking = |needed| format!("{} more of {needed} wait states", needed - had);
                let cure = match rule.distance {
                    Distance::WaitStates(needed) | Distance::WaitStatesOrValu(needed) => {
                        lacking(needed)
                    }
                    Distance::Passes(distance) => match distance(processor, &recent.step, step) {
                        needed if had < needed => lacking(needed),
                        _ => continue,
                    },
                    Distance::OneValu => "a VALU instruction between them".to_owned(),
                    Distance::TransLatency => "a wait for va_vdst(0)".to_owned(),
                };
                let Rule { id, name, source, .. } = *rule;
                return Err((id, Found { name, source, earlier: recent.address, cure }));
            }
        }
        Ok(())
    }
}
