//! Value numbering for convergent operations, which are equal only while the same lanes run.

use crate::ir::{Props, Reg};
use crate::rewrite::{Code, Op};

/// How many of the latest are remembered.
const MAX_REMEMBERED: usize = 4;

/// The results of those since the start of the block, or since its last effect, which may stop lanes.
#[derive(Default)]
pub(super) struct Convergent(Vec<Reg>);

impl Convergent {
    /// Whether the operation depends on nothing but its operands and the lanes that run it.
    pub fn covers(code: &Code, op: &Op<'_>) -> bool {
        let asked = Props::CONVERGENT | Props::LOADS | Props::STORES | Props::EFFECTS;
        code.body.dialect.props(op.opcode) & asked == Props::CONVERGENT
    }

    pub fn forget(&mut self) {
        self.0.clear();
    }

    #[inline]
    pub fn note(&mut self, code: &Code, op: &Op<'_>) {
        if !self.0.is_empty() && code.body.dialect.props(op.opcode).contains(Props::EFFECTS) {
            self.forget();
        }
    }

    pub fn find(&self, code: &Code, op: &Op<'_>) -> Option<Reg> {
        let body = &code.body;
        let is_equal = |&it: &Reg| {
            body.defined_by(it, op.opcode) == Some(op.uses)
                && (body.ty(it), body.flags(body.def(it))) == (op.ty, op.flags)
        };
        self.0.iter().copied().find(is_equal)
    }

    pub fn remember(&mut self, value: Reg) {
        if self.0.len() == MAX_REMEMBERED {
            self.0.remove(0);
        }
        self.0.push(value);
    }
}
