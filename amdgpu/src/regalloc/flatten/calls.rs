//! Turns a call into an operation whose words are all precoloured.

use super::tuples::{Values, copy, current};
use super::{Flattener, Walk, unsupported};
use crate::regalloc::code::*;
use crate::target::convention::Kind as Convention;
use gisel::Result;
use gisel::ir::Inst;
use gisel_amdgpu_isa::Pseudo;
use std::ops::Range;

/// Where the callee's address may be: clear of the inputs that callees get, and of the pointers.
const ADDRESS_SGPRS: [Range<u16>; 2] = [16..30, 34..64];

impl Flattener {
    #[cold]
    pub(super) fn call(&mut self, walk: &mut Walk, inst: Inst, pseudo: Pseudo) -> Result<()> {
        let (body, code, processor) = (&*walk.body, &mut *walk.code, walk.frame.processor);
        let returns_here = pseudo == Pseudo::SI_CALL;
        let callee = Convention::of_call(body.uses(inst), processor);
        let Some(callee) = callee
            .filter(|_| if returns_here { walk.frame.has_calls } else { !walk.frame.is_kernel })
        else {
            return unsupported(body, inst, "its function was not selected with such a call");
        };
        let saved = PerFile(callee.callee_saved(processor).map(RegSet::of_ranges));
        let mut passed = PerFile::<RegSet>::default();
        self.pending.iter().for_each(|word| passed[word.file].insert(word.at()));
        let free = RegSet::of_ranges(&ADDRESS_SGPRS) - saved[File::Scalar] - passed[File::Scalar];
        let Some(first) = free.runs(2, 2).first() else {
            return unsupported(body, inst, "its arguments leave no SGPRs for the address");
        };
        let address = Values::from_slice(self.names.values_of(code, body.uses(inst)[0]));
        for (mut value, at) in address.into_iter().zip(first..) {
            if value == Value::NONE {
                value = copy(code, inst, File::Scalar, value);
            }
            self.pending.push(Word::fixed(value, File::Scalar, at));
        }

        let start = code.words.len();
        code.words.append(&mut self.pending);
        let middle = code.words.len();
        for at in 0..body.defs(inst).len().saturating_sub(1) {
            let value = code.new_value(File::Vector, current(code));
            code.words.push(Word::fixed(value, File::Vector, at as u16));
        }
        self.call_results = Some(middle..code.words.len());
        code.words[start..].iter().for_each(|word| self.passed[word.file].insert(word.at()));
        let everything = RegSet::below(FILE_SIZE as u16);
        let preserved = code.preserved.get_or_insert(PerFile([everything; 3]));
        for file in FILES {
            if returns_here {
                self.clobbered[file] = self.clobbered[file] | (everything - saved[file]);
            }
            preserved[file] = (preserved[file] & saved[file]) - self.passed[file];
        }
        code.ops.push(Op {
            kind: Kind::Call,
            effects: Effects::FIXED | Effects::NEEDS_VCC | Effects::WRITES_SCC,
            freedom: Freedom::Barrier,
            inst,
            start: start as u32,
            middle: middle as u32,
            end: code.words.len() as u32,
        });
        self.barriers += 1;
        Ok(())
    }
}
