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

pub fn insert(processor: &Processor, code: &mut Code) {
    let longest = usize::from(processor.resources.longest_clause.min(LONGEST_CLAUSE));
    let has_delays = Opcode::SDelayAlu.info().edition(processor).is_some();
    if longest == 0 && !has_delays {
        return;
    }
    let (mut clause, mut delays) = (None, Delays::default());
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

/// The recent results of one unit, as ranges of registers. The bounds are packed as 16-bit lanes,
/// the latest lowest, so that one subtraction compares a source with all of them. The second word
/// of each array is for an instruction's second result.
#[derive(Default)]
struct InFlight {
    starts: [u64; 2],
    ends: [u64; 2],
    count: u32,
}

const LANE_ONES: u64 = u64::MAX / 0xffff;
const LANE_TOPS: u64 = LANE_ONES << 15;

impl InFlight {
    #[inline]
    fn issue(&mut self, op: &Op, most: u32) {
        for index in 0..2 {
            let result = op.writes().get(index).copied().unwrap_or_default();
            self.starts[index] = self.starts[index] << 16 | u64::from(result.start);
            self.ends[index] = self.ends[index] << 16 | u64::from(result.end);
        }
        self.count = most.min(self.count + 1);
    }

    /// The code of the latest result that `op` reads, or 0. That result and all earlier ones then
    /// count as ready.
    #[inline(always)]
    fn delay(&mut self, op: &Op, nearest: u16) -> u16 {
        if self.count == 0 {
            return 0;
        }
        // The top bit of a lane of `at_most(a, b)` says that `a <= b` there.
        let at_most = |a: u64, b: u64| (b | LANE_TOPS) - a;
        let overlapping = |index: usize| {
            let (starts, ends) = (self.starts[index], self.ends[index]);
            op.reads().iter().fold(0, |overlaps, read| {
                let second = (u64::from(read.start) + 1) * LANE_ONES;
                let last = (u64::from(read.end) - 1) * LANE_ONES;
                overlaps | at_most(second, ends) & at_most(starts, last)
            })
        };
        let overlaps = overlapping(0) | if self.ends[1] != 0 { overlapping(1) } else { 0 };
        let distance = (overlaps & LANE_TOPS).trailing_zeros() / 16;
        let code = if distance < self.count { nearest + distance as u16 } else { 0 };
        self.count = self.count.min(distance);
        code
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
    fn step(&mut self, ops: &mut [Op], index: usize, is_bare: bool) {
        let (op, scalar) = (&ops[index], self.scalar.take());
        // The distance to a second delay counts every instruction.
        if !is_bare {
            self.open = None;
            if op.mitigations.drains_vector_alu() {
                (self.valu.count, self.trans.count) = (0, 0);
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
            _ => return (self.valu.count, self.trans.count, self.open) = (0, 0, None),
        }
        let is_read = |span| op.reads().iter().any(|read| read.overlaps(span));
        let scalar = if scalar.is_some_and(is_read) { SALU_CYCLE } else { 0 };
        let (trans, valu) = (self.trans.delay(op, TRANS.0), self.valu.delay(op, VALU.0));
        match op.class() {
            Class::Valu => self.valu.issue(op, VALU.1),
            _ => self.trans.issue(op, TRANS.1),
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
