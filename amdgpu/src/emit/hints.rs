//! Marks that change only speed: clauses of loads, and delays for ALU results.
//!
//! Both are described in AMD's manual for RDNA 3, under "Instruction Clauses" and "ALU Instruction
//! Software Scheduling".

use super::code::{Code, Link, Op, Span};
use gisel_amdgpu_isa::{Class, Generation, MemoryOp, Operand, Processor};

const LONGEST_CLAUSE: usize = 32;

// What `s_delay_alu` can wait for, each with the code of the nearest, and how many it can name.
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

pub fn add(processor: &Processor, code: &mut Code) {
    if processor.generation < Generation::Gfx10 {
        return;
    }
    let has_delays = processor.generation >= Generation::Gfx11;
    let (mut clause, mut delays) = (None, Delays::default());
    for index in 0..code.ops.len() {
        let op = &code.ops[index];
        let (kind, is_joined) = (clause_kind(op), op.is_bare());
        if has_delays {
            delays.step(&mut code.ops, index);
        }
        match clause {
            Some((open, start))
                if kind == Some(open) && is_joined && index - start < LONGEST_CLAUSE =>
            {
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

/// The results of one unit that may not be ready, the latest first. Each is the span of registers,
/// and for a pair another.
#[derive(Default)]
struct InFlight {
    results: [[Span; 2]; 4],
    count: u32,
}

impl InFlight {
    fn issue(&mut self, op: &Op, most: u32) {
        let [a, b, c, _] = self.results;
        let result = |index| op.writes().get(index).copied().unwrap_or_default();
        (self.results, self.count) = ([[result(0), result(1)], a, b, c], most.min(self.count + 1));
    }

    /// The code of the latest result that `op` reads, which then is ready with all before it.
    fn delay(&mut self, op: &Op, nearest: u16) -> Option<u16> {
        let is_read = |[one, other]: &[Span; 2]| {
            op.reads().iter().any(|read| read.overlaps(*one) || read.overlaps(*other))
        };
        let distance = self.results[..self.count as usize].iter().position(is_read)?;
        self.count = distance as u32;
        Some(nearest + distance as u16)
    }
}

#[derive(Default)]
struct Delays {
    valu: InFlight,
    trans: InFlight,
    /// What the instruction before wrote, if it is of the scalar ALU.
    scalar: Option<Span>,
    /// The last instruction with a delay that has room for a second.
    open: Option<usize>,
}

impl Delays {
    fn step(&mut self, ops: &mut [Op], index: usize) {
        let (op, scalar) = (&ops[index], self.scalar.take());
        // The distance to a second delay counts every instruction.
        if !op.is_bare() {
            self.open = None;
        }
        if op.cures.drains_vector_alu() {
            (self.valu.count, self.trans.count) = (0, 0);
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
            _ => return (self.valu.count, self.trans.count, self.open) = (0, 0, None),
        }
        let scalar = scalar.filter(|&span| op.reads().iter().any(|read| read.overlaps(span)));
        let (trans, valu) = (self.trans.delay(op, TRANS.0), self.valu.delay(op, VALU.0));
        let mut codes = [trans, valu, scalar.map(|_| SALU_CYCLE)].into_iter().flatten();
        match op.class() {
            Class::Valu => self.valu.issue(op, VALU.1),
            _ => self.trans.issue(op, TRANS.1),
        }
        let Some(first) = codes.next() else { return };
        match (codes.next(), self.open.take()) {
            (Some(second), _) => ops[index].hints.delay = first | second << SECOND_SHIFT,
            (None, Some(open)) if index - open <= MOST_SKIPPED => {
                ops[open].hints.delay |=
                    ((index - open) as u16) << SKIP_SHIFT | first << SECOND_SHIFT;
            }
            (None, _) => (ops[index].hints.delay, self.open) = (first, Some(index)),
        }
    }
}
