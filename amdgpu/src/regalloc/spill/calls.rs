//! The pressure at calls, where only the registers that the callee preserves can hold values.

use super::Spiller;
use crate::regalloc::code::*;

/// The most values that are live across any call. Needs annotated code.
pub fn most_live_across(code: &Code) -> Pressure {
    let mut most = Pressure::default();
    for block in code.blocks.values() {
        let mut live = block.live_out;
        let ops = &code.ops[block.ops.clone()][block.phis..];
        for op in ops.iter().rev().filter(|op| !op.has(Effects::DEAD)) {
            for word in code.words[op.defs()].iter().filter(|word| !word.dies()) {
                live[word.file] = live[word.file].saturating_sub(1);
            }
            if op.kind == Kind::Call {
                most.raise(live);
            }
            code.words[op.uses()]
                .iter()
                .filter(|word| word.dies())
                .for_each(|word| live[word.file] += 1);
        }
    }
    most
}

impl Spiller {
    /// Lets a call read its arguments, and then evicts values until at most `room` are in registers.
    #[cold]
    pub(super) fn cross_call(
        &mut self,
        code: &mut Code,
        (op, position): (&Op, usize),
        (file, room): (File, u32),
    ) {
        for index in op.uses().filter(|&index| code.words[index].file == file) {
            self.set_next_use(code, code.words[index].value, self.next_uses[index]);
        }
        self.set.clear();
        self.reload_and_evict(code, op.inst, position, room as usize);
    }
}
