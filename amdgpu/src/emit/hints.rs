//! Hints that change only speed: `s_clause` before a run of loads, and `s_delay_alu` before an
//! instruction that reads a recent result.
//!
//! Both are described in AMD's manual for RDNA 3, under "Instruction Clauses" and "ALU Instruction
//! Software Scheduling".

use super::code::{Code, Link, Op, Span};
use gisel_amdgpu_isa::{Class, MemoryOp, Opcode, Operand, Processor};

/// A longer clause would keep other waves waiting, even where the processor allows one.
const LONGEST_CLAUSE: u8 = 32;

// The dependences that `s_delay_alu` can name: the code for the latest result of a unit, and how
// many results back the codes go.
const VALU: (u16, u32) = (1, 4);
const TRANS: (u16, u32) = (5, 3);
const SALU_CYCLE: u16 = 9;
const SKIP_SHIFT: u32 = 4;
const SECOND_SHIFT: u32 = 7;
const MOST_SKIPPED: usize = 5;

/// What stands right before an instruction.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Hints {
    /// The operand of `s_delay_alu`, or 0.
    pub delay: u16,
    /// How many more instructions are in the clause that it starts.
    pub clause: u8,
}

pub fn insert(processor: &Processor, code: &mut Code, delays: &mut Delays) {
    let longest = usize::from(processor.resources.longest_clause.min(LONGEST_CLAUSE));
    let has_delays = Opcode::SDelayAlu.info().edition(processor).is_some();
    if longest == 0 && !has_delays {
        return;
    }
    let mut clause = None;
    delays.start(code.ops.len() as u32);
    for index in 0..code.ops.len() {
        let op = &code.ops[index];
        let (kind, is_joined) = (clause_kind(op), op.is_bare());
        if has_delays {
            delays.step(&mut code.ops, index, is_joined);
        }
        match clause {
            Some((open, start)) if kind == Some(open) && is_joined && index - start < longest => {
                let start: &mut Op = &mut code.ops[start];
                start.hints.clause += 1;
            }
            _ => clause = kind.map(|kind| (kind, index)),
        }
    }
}

/// Loads of one class can share a clause.
fn clause_kind(op: &Op) -> Option<Class> {
    let is_load = || {
        let access = op.instruction.opcode.info().access();
        access.is_some_and(|it| it.operation == MemoryOp::Load)
            && !op.instruction.encoding.is_image()
    };
    Some(op.class())
        .filter(|class| matches!(class, Class::Smem | Class::Vmem | Class::Flat) && is_load())
}

/// The results of one unit, numbered from 1 in the order of their issue.
#[derive(Default)]
struct InFlight {
    last: u32,
    /// This one and all before it are ready, or too far back to name.
    ready: u32,
}

impl InFlight {
    #[inline]
    fn issue(&mut self, most: u32) -> u32 {
        self.last += 1;
        self.ready = self.ready.max(self.last.saturating_sub(most));
        self.last
    }

    /// The code of `result`, or 0 if it is ready. It and all earlier ones then count as ready.
    #[inline]
    fn delay(&mut self, result: u32, nearest: u16) -> u16 {
        if result <= self.ready {
            return 0;
        }
        self.ready = result;
        nearest + (self.last - result) as u16
    }
}

/// The numbers go on from one function to the next, so that `writers` needs no clearing.
#[derive(Default)]
pub struct Delays {
    valu: InFlight,
    trans: InFlight,
    /// By register, the last results of those two units that were written to it.
    writers: Vec<[u32; 2]>,
    /// What the instruction before wrote, if it is of the scalar ALU.
    scalar: Option<Span>,
    /// The last instruction with a delay that has room for a second.
    open: Option<usize>,
}

impl Delays {
    fn start(&mut self, instructions: u32) {
        if self.valu.last.max(self.trans.last) > u32::MAX - instructions {
            *self = Delays::default();
        }
        self.writers.resize(Span::LIMIT, [0; 2]);
        self.drain();
        (self.scalar, self.open) = (None, None);
    }

    fn drain(&mut self) {
        (self.valu.ready, self.trans.ready) = (self.valu.last, self.trans.last);
    }

    fn step(&mut self, ops: &mut [Op], index: usize, is_bare: bool) {
        let (op, scalar) = (&ops[index], self.scalar.take());
        // The distance to a second delay counts every instruction.
        if !is_bare {
            self.open = None;
            if op.mitigations.drains_vector_alu() {
                self.drain();
            }
        }
        match op.class() {
            Class::Valu | Class::Trans | Class::Matrix => {}
            Class::Salu => {
                let result = op.instruction.defs[0];
                self.scalar = Span::of(result).filter(|_| matches!(result, Operand::Sgpr { .. }));
                return;
            }
            Class::Smem => return self.open = None,
            Class::Branch if op.link == Link::Next => return self.open = None,
            // A vector access waits for the whole vector ALU, and a branch takes as long.
            _ => {
                self.open = None;
                return self.drain();
            }
        }
        let is_read = |span| op.reads().iter().any(|read| read.overlaps(span));
        let scalar = if scalar.is_some_and(is_read) { SALU_CYCLE } else { 0 };
        let (writers, mut latest) = (&mut self.writers[..Span::LIMIT], [0; 2]);
        for span in op.reads() {
            span.for_each(|at| latest = [0, 1].map(|unit| latest[unit].max(writers[at][unit])));
        }
        let (valu, trans) =
            (self.valu.delay(latest[0], VALU.0), self.trans.delay(latest[1], TRANS.0));
        let (unit, result) = match op.class() {
            Class::Valu => (0, self.valu.issue(VALU.1)),
            _ => (1, self.trans.issue(TRANS.1)),
        };
        for span in op.writes() {
            span.for_each(|at| writers[at][unit] = result);
        }
        let (first, second) = match (trans, valu) {
            (0, 0) => (scalar, 0),
            (0, only) | (only, 0) => (only, scalar),
            both => both,
        };
        if first == 0 {
            return;
        }
        match (second, self.open.take()) {
            (1.., _) => ops[index].hints.delay = first | second << SECOND_SHIFT,
            (0, Some(open)) if index - open <= MOST_SKIPPED => {
                ops[open].hints.delay |=
                    ((index - open) as u16) << SKIP_SHIFT | first << SECOND_SHIFT;
            }
            (0, _) => (ops[index].hints.delay, self.open) = (first, Some(index)),
        }
    }
}
