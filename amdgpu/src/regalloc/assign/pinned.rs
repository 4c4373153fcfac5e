//! Operations that need particular registers in the middle of a block, as inline assembly can.
//!
//! One parallel copy before the operation moves all other values out of those registers, and
//! brings the precoloured sources in. The other operands are then placed as usual, around them.

use super::bundles::LiveRange;
use super::write::Move;
use super::{Assigner, Assignment};
use crate::regalloc::code::*;
use crate::regalloc::named::named_by;
use gisel::ir::{InlineAsm, Inst, Operand};
use gisel::{Error, Result};

impl Assigner<'_> {
    /// The precoloured sources are the first words of `op`, and the precoloured results the last.
    #[cold]
    pub(super) fn assign_pinned(&mut self, op: &Op) -> Result<()> {
        (self.writer.loc, self.has_split_ranges) = (self.writer.body.loc(op.inst), true);
        let count =
            |words: &[Word]| words.iter().filter(|it| it.role.contains(Role::FIXED)).count();
        let [sources, results] =
            [op.uses(), op.defs()].map(|it| count(&self.code.words[it]) as u32);
        let inner = Op { start: op.start + sources, end: op.end - results, ..*op };
        let (sources, results) =
            (op.start as usize..inner.start as usize, inner.end as usize..op.end as usize);

        let mut pinned = PerFile::<RegSet>::default();
        self.code.words[results.clone()].iter().for_each(|it| pinned[it.file].insert(it.at()));
        let mut busy = PerFile::<RegSet>::default();
        for index in sources {
            let word = self.code.words[index];
            let (file, from) = (word.file, self.code.values[word.value].at);
            self.memory.moves.push(Move { file, to: word.at(), from });
            busy[file].insert(word.at());
            // Only the first word that reads a value knows that it dies.
            match self.code.words[inner.uses()].iter_mut().find(|it| it.value == word.value) {
                Some(other) => other.role |= word.role & Role::DIES,
                None => self.memory.files[file].taken.remove_if(from, word.dies()),
            }
        }
        let hidden = PerFile::from_fn(|file| {
            let registers = &mut self.memory.files[file];
            let hidden = (registers.allowed & pinned[file], registers.open & pinned[file]);
            (registers.allowed, registers.open) =
                (registers.allowed - hidden.0, registers.open - hidden.1);
            hidden
        });
        FILES.into_iter().try_for_each(|file| self.vacate(file, pinned[file]))?;
        self.make_room(&inner)?;

        let (code, Assignment { files, moves, moved, .. }) = (&mut *self.code, &mut *self.memory);
        for file in FILES {
            let (registers, (allowed, open)) = (&mut files[file], hidden[file]);
            (registers.allowed, registers.open) =
                (registers.allowed | allowed, registers.open | open);
            busy[file] = busy[file] | registers.taken;
        }
        code.words[inner.uses()]
            .iter()
            .for_each(|it| busy[it.file].insert(code.values[it.value].at));
        for (value, from) in moved.drain(..) {
            let ValueData { file, at, .. } = code.values[value];
            moves.push(Move { file, to: at, from });
        }
        self.writer.parallel_copy(moves, |file| files[file].spare(busy[file]))?;
        self.meet_constraints(&inner)?;

        for index in results.clone() {
            let word = self.code.words[index];
            self.memory.files[word.file].put(self.code, word.value, word.at());
        }
        self.anchor_results(op, Role::FIXED);
        let (code, files) = (&*self.code, &mut self.memory.files);
        for word in code.words[inner.defs()].iter().rev() {
            let defs = self.writer.body.defs_mut(op.inst);
            files[word.file].name_result(defs, *word, code.values[word.value].at);
        }
        code.words[results]
            .iter()
            .for_each(|it| files[it.file].taken.remove_if(it.at(), it.dies()));
        self.name_pinned_operands(op.inst);
        self.writer.list.push(op.inst);
        Ok(())
    }

    /// Finds other registers for the values in `pinned`, which is not open.
    fn vacate(&mut self, file: File, pinned: RegSet) -> Result<()> {
        for from in (self.memory.files[file].taken & pinned).iter() {
            while self.memory.files[file].open - self.memory.files[file].taken == RegSet::EMPTY
                && self.lower_occupancy(file)
            {}
            let registers = &mut self.memory.files[file];
            let value = registers.occupants[usize::from(from)];
            let range = LiveRange { from: self.cursor.now, until: self.code.values[value].end };
            let Some(to) = registers.least_claimed(registers.open - registers.taken, range) else {
                let cause = "the registers that the statement names leave too few for its operands";
                return Err(Error::limit(self.writer.loc, cause));
            };
            tracing::debug!(?file, from, to, "moved a value out of a named register");
            registers.taken.remove(from);
            registers.put(self.code, value, to);
            self.memory.moved.push((value, from));
        }
        Ok(())
    }

    fn name_pinned_operands(&mut self, inst: Inst) {
        let body = &mut *self.writer.body;
        let statement = InlineAsm::of(body.uses(inst));
        let [outputs, inputs, _] = statement.groups();
        let name = |(operand, constraint): (&mut Operand, _)| {
            if let Some((file, numbers)) = named_by(constraint) {
                *operand = Operand::Phys(physical(file, numbers.start, numbers.len() as u8));
            }
        };
        body.defs_mut(inst).iter_mut().zip(outputs).for_each(name);
        body.uses_mut(inst).iter_mut().zip(inputs).for_each(name);
    }
}
