//! Calls: moves the arguments to their registers, and what lives on to registers that the callee
//! preserves. The spiller has seen to it that there are enough of those.

use super::bundles::LiveRange;
use super::register_file::Request;
use super::write::Move;
use super::{Assigner, Assignment};
use crate::regalloc::code::*;
use gisel::ir::Operand;
use gisel::{Error, Result};

impl Assigner<'_> {
    /// The position of the first call after `position`.
    fn next_call(&self, position: u32) -> Option<u32> {
        let calls = &self.memory.calls;
        calls.get(calls.partition_point(|&call| call <= position)).copied()
    }

    /// Aims a result for a preserved register if it, or its bundle, lives across a call. If it is an
    /// argument of the next call, `request` gets that register as a hint.
    #[inline(never)]
    pub(super) fn choose_near_call(&mut self, file: File, request: &mut Request) -> Option<u16> {
        let (call, preserved) = (self.next_call(request.now)?, self.code.preserved?[file]);
        let (code, Assignment { files, bundles, .. }) = (&mut *self.code, &mut *self.memory);
        let data = code.values[request.value];
        let mut end = data.end;
        if data.bundle != NONE {
            let (index, _) = bundles.locate(&data);
            end = bundles.slots(index).iter().fold(end, |end, slot| end.max(slot.range.until));
        }
        if end <= call || data.is_reloaded {
            let mut arguments = code.words[code.ops[call as usize].uses()].iter();
            let argument = arguments.find(|word| word.value == request.value);
            request.reuse = argument.map_or(request.reuse, |word| word.at());
            return None;
        }
        let open = files[file].open;
        files[file].open = open & preserved;
        let at = files[file].choose(code, bundles, *request, u64::MAX);
        files[file].open = open;
        at
    }

    /// Moves the inputs that live across a call to preserved registers at once, so that no loop has to.
    #[cold]
    pub(super) fn shelter_inputs(&mut self) -> Result<()> {
        let call = self.next_call(0).unwrap_or(NONE);
        self.shelter(|value| value.end > call && !value.is_reloaded);
        let moves = &mut self.memory.moves;
        // They go to registers that were free, so there is no cycle.
        self.writer.parallel_copy(moves, |_| None)
    }

    /// Plans the moves of the live values that are `wanted` to preserved registers. Returns whether
    /// all have found one.
    fn shelter(&mut self, wanted: impl Fn(&ValueData) -> bool) -> bool {
        let (code, Assignment { files, moves, .. }) = (&mut *self.code, &mut *self.memory);
        let mut all_fit = true;
        for file in FILES {
            let (registers, preserved) =
                (&mut files[file], code.preserved.unwrap_or_default()[file]);
            for from in (registers.taken - preserved).iter() {
                let value = registers.occupants[usize::from(from)];
                if !wanted(&code.values[value]) {
                    continue;
                }
                let range = LiveRange { from: self.cursor.now, until: code.values[value].end };
                let free = (registers.allowed & preserved) - registers.taken;
                let Some(to) = registers.least_claimed(free, range) else {
                    all_fit = false;
                    break;
                };
                registers.taken.remove(from);
                registers.put(code, value, to);
                moves.push(Move { file, to, from });
                self.has_split_ranges = true;
            }
        }
        all_fit
    }

    #[cold]
    pub(super) fn assign_call(&mut self, op: &Op) -> Result<()> {
        let (code, Assignment { files, moves, .. }) = (&*self.code, &mut *self.memory);
        self.writer.loc = self.writer.body.loc(op.inst);
        let mut passed = PerFile::<RegSet>::default();
        for word in &code.words[op.uses()] {
            let (registers, from) = (&mut files[word.file], code.values[word.value].at);
            registers.used.insert(word.at());
            registers.taken.remove_if(from, word.dies());
            passed[word.file].insert(word.at());
            moves.push(Move { file: word.file, to: word.at(), from });
        }
        if !self.shelter(|_| true) {
            return Err(Error::internal(self.writer.loc, "too many values live across a call"));
        }
        let (code, Assignment { files, moves, .. }) = (&mut *self.code, &mut *self.memory);
        self.writer.parallel_copy(moves, |file| {
            let busy = files[file].taken | passed[file];
            files[file].spare(busy)
        })?;
        let address = code.words[op.middle as usize - 2].at();
        self.writer.body.uses_mut(op.inst)[0] = Operand::Phys(physical(File::Scalar, address, 2));
        self.writer.list.push(op.inst);
        self.writer.recent = Default::default();
        for index in op.defs() {
            let word = code.words[index];
            files[word.file].put(code, word.value, word.at());
            files[word.file].taken.remove_if(word.at(), word.dies());
        }
        Ok(())
    }
}
