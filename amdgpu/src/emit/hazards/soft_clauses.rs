//! Breaks the soft clauses that XNACK could not replay.
//!
//! After a page fault, a whole run of scalar or of vector memory instructions is replayed. So none
//! of a run may overwrite what another reads, and no store may follow a load.

use super::super::code::{Code, Link, Span};
use super::super::waits::Wait;
use gisel_amdgpu_isa::{Class, Traits};

pub fn fix(code: &mut Code) {
    type Set = [u64; Span::LIMIT / 64];
    fn insert(set: &mut Set, spans: &[Span]) {
        spans
            .iter()
            .flat_map(|span| span.numbers())
            .for_each(|number| set[number / 64] |= 1 << (number % 64));
    }
    let (mut unit, mut read, mut written) = (None, Set::default(), Set::default());
    for op in &mut code.ops {
        let own = match op.class() {
            Class::Smem => Some(Class::Smem),
            Class::Vmem | Class::Flat => Some(Class::Vmem),
            _ if op.link == Link::Next => continue,
            _ => None,
        };
        let continues = std::mem::replace(&mut unit, own) == own;
        if own.is_none() {
            continue;
        }
        let mut add = |is_first: bool| {
            if is_first {
                (read, written) = Default::default();
            }
            let follows_a_load = written != Set::default();
            insert(&mut read, op.reads());
            insert(&mut written, op.writes());
            let stores = op.instruction.opcode.info().traits.contains(Traits::STORES);
            follows_a_load && (stores || read.iter().zip(&written).any(|(a, b)| a & b != 0))
        };
        if add(!continues || op.wait != Wait::NONE || !op.mitigations.is_empty()) {
            tracing::debug!(loc = ?op.loc, hazard = "soft-clause", "mitigated");
            add(true);
            op.mitigations.nops = 1;
        }
    }
}
