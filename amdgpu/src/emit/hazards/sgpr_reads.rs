//! gfx12's hazard on SGPRs, as LLVM's pass `AMDGPUWaitSGPRHazards` describes it.
//!
//! Once the vector ALU has read either half of a pair of SGPRs, a later write to it is not safe for an
//! ALU to read until `s_wait_alu` has waited for the writer. No distance is enough, so this keeps
//! sets of registers where the table's hazards count instructions.

use super::super::code::{Code, Op, Span};
use super::super::dataflow::{self, Analysis};
use super::table::{SA_SDST, VA_SDST, VA_VCC};
use gisel_amdgpu_isa::{Class, Encoding};

/// All but M0 and EXEC.
const AT_RISK: u128 = (1 << Span::M0.start) - 1;
const VCC: u128 = Span::VCC.sgpr_bits();
const EVEN: u128 = u128::MAX / 3;

/// Each set has a bit for each SGPR.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct State {
    /// The pairs that the vector ALU has read.
    tracked: u128,
    /// Those of them that each ALU has written since the last wait for it.
    by_scalar: u128,
    by_vector: u128,
}

pub fn fix(code: &mut Code) {
    let first = State { tracked: if code.is_kernel { 0 } else { AT_RISK }, ..State::default() };
    dataflow::solve(&mut State::default(), code, first);
}

fn bits(spans: &[Span]) -> u128 {
    spans.iter().fold(0, |bits, span| bits | span.sgpr_bits()) & AT_RISK
}

impl State {
    /// Each field of the wait, with the writes that it waits for.
    fn fields(&self) -> [(u16, u128); 3] {
        [
            (SA_SDST, self.by_scalar),
            (VA_SDST, self.by_vector & !VCC),
            (VA_VCC, self.by_vector & VCC),
        ]
    }

    fn wait(&mut self, read: u128) -> u16 {
        let mut counters = 0;
        for (field, written) in self.fields().into_iter().filter(|field| field.1 & read != 0) {
            counters |= field;
            *if field == SA_SDST { &mut self.by_scalar } else { &mut self.by_vector } &= !written;
        }
        counters
    }
}

impl Analysis for State {
    type Entry = State;

    fn enter(&mut self, entry: &State) {
        *self = *entry;
    }

    fn step(&mut self, op: &mut Op, flushes: bool) {
        let is_vector = match (op.class(), op.instruction.encoding) {
            (
                _,
                Encoding::Smem
                | Encoding::Mubuf
                | Encoding::Mtbuf
                | Encoding::Mimg
                | Encoding::Vsample,
            ) => {
                // These are issued only when both ALUs have written all SGPRs.
                (self.by_scalar, self.by_vector) = (0, 0);
                return;
            }
            (Class::Vmem | Class::Flat | Class::Lds, _) => return,
            (class, _) => matches!(class, Class::Valu | Class::Trans | Class::Matrix),
        };
        let mut read = bits(op.reads());
        // A caller or a callee knows nothing of what is outstanding.
        if flushes || op.leaves_function() {
            read = AT_RISK;
            self.tracked = AT_RISK;
        } else if is_vector {
            self.tracked |= read | (read & EVEN) << 1 | read >> 1 & EVEN;
        } else {
            // The scalar ALU waits by itself for what it reads. LLVM also counts that as a wait for
            // other writes, which holds only if the register is tracked on the path that was taken.
            self.by_vector &= !read;
        }
        let counters = self.wait(read);
        if counters != 0 {
            tracing::debug!(loc = ?op.loc, hazard = "sgpr-read", "mitigated");
        }
        op.mitigations.counters =
            op.mitigations.counters & !(SA_SDST | VA_SDST | VA_VCC) | counters;
        let written = bits(op.writes()) & self.tracked;
        // Either half of VCC stands for both.
        let written = if written & VCC != 0 { written | VCC } else { written };
        *if is_vector { &mut self.by_vector } else { &mut self.by_scalar } |= written;
    }

    fn merge_into(&mut self, entry: &mut State) -> bool {
        let before = *entry;
        entry.tracked |= self.tracked;
        entry.by_scalar |= self.by_scalar;
        entry.by_vector |= self.by_vector;
        *entry != before
    }
}
