//! Gives each value a register, in one walk, and writes the finished instructions.
//!
//! Blocks come after their dominators and pressure is within the budget, so a word always finds a
//! register (Hack's colouring of SSA). Hints put the words of a tuple side by side. Where they fail,
//! one parallel copy before the instruction moves what is in the way.

use super::budget::Budget;
use super::code::*;
use super::liveness::is_dead;
use super::place::Registers;
use super::set::RegSet;
use super::write::{Move, Writer};
use gisel::cfg::Cfg;
use gisel::ir::{Block, MemFlags, Operand};
use gisel::{Error, Result};
use smallvec::SmallVec;
use std::ops::Range;

/// A mask that lives for more operations than this would keep VCC from several others.
const VCC_LIFETIME: u32 = 12;

/// What the walk keeps between functions.
#[derive(Default)]
pub struct Memory {
    pub files: PerFile<Registers>,
    pub moves: Vec<Move>,
    pub other_moves: Vec<Move>,
    /// The values that were moved for this operation, with where they were.
    moved: Vec<(Value, u16)>,
    /// Each block that holds the copies of an edge, after the block that the edge leaves.
    pub splits: Vec<(Block, Block)>,
}

pub struct Assigner<'a> {
    pub memory: &'a mut Memory,
    pub code: &'a mut Code,
    pub cfg: &'a Cfg,
    pub budget: &'a Budget,
    pub writer: Writer<'a>,
    /// Descending positions; those that are past are dropped.
    pub vcc_users: &'a mut Vec<u32>,
    pub now: u32,
}

/// The index of the first word of each operand.
#[inline]
fn operands(code: &Code, words: Range<usize>) -> impl Iterator<Item = usize> {
    let next = |&index: &usize| Some(index + usize::from(code.words.get(index)?.width));
    std::iter::successors(Some(words.start), next).take_while(move |&index| index < words.end)
}

impl Assigner<'_> {
    pub fn run(&mut self) -> Result<()> {
        self.memory.splits.clear();
        self.memory.moves.clear();
        self.memory.moved.clear();
        for block in self.code.block_ids() {
            self.enter(block)?;
            let data = &self.code.blocks[block];
            for position in data.ops.start + data.phis..data.ops.end {
                let op = self.code.ops[position];
                if !is_dead(self.code, &op) {
                    self.now = position as u32;
                    self.writer.loc = self.writer.body.loc(op.inst);
                    self.assign(&op)?;
                }
            }
            self.leave(block)?;
        }
        Ok(())
    }

    #[inline]
    fn assign(&mut self, op: &Op) -> Result<()> {
        let are_in_place = operands(self.code, op.uses()).all(|index| self.is_in_place(index));
        if !(are_in_place && self.place_results(op)) {
            self.rearrange(op)?;
        }
        let (code, memory) = (&mut *self.code, &mut *self.memory);
        for word in &mut code.words[op.uses()] {
            let at = code.values[word.value].at;
            if word.role.contains(Role::FIXED) {
                memory.files[word.file].used.insert(word.at);
                let moved = memory.moved.iter().find(|moved| moved.0 == word.value);
                let from = moved.map_or(at, |moved| moved.1);
                memory.moves.push(Move { file: word.file, to: word.at, from });
            } else {
                word.at = at;
            }
        }
        if !(memory.moved.is_empty() && memory.moves.is_empty()) {
            self.write_moves(op)?;
        }
        let (code, files) = (&mut *self.code, &mut self.memory.files);
        for word in code.words[op.uses()].iter().filter(|word| word.role.contains(Role::DIES)) {
            files[word.file].taken.remove(code.values[word.value].at);
        }
        let mut tied = op.uses();
        for index in op.defs() {
            if code.words[index].role.contains(Role::TIED)
                && let Some(source) = tied.find(|&it| code.words[it].role.contains(Role::TIED))
            {
                code.words[index].at = code.words[source].at;
            }
            let Word { value, at, file, role, .. } = code.words[index];
            files[file].put(code, value, at);
            if role.contains(Role::DIES) {
                files[file].taken.remove(at);
            } else {
                files[file].claim_group(code, value, at, self.now);
            }
        }
        self.write(op)
    }

    fn write_moves(&mut self, op: &Op) -> Result<()> {
        let Memory { files, moves, moved, .. } = self.memory;
        let mut busy = PerFile(FILES.map(|file| files[file].taken));
        // After a return, only the fixed registers matter.
        if moves.iter().any(|it| it.file == File::Vector || it.to < VCC) {
            busy = PerFile::default();
            moved.clear();
        }
        let fixed = self.code.words[op.uses()].iter().filter(|it| it.role.contains(Role::FIXED));
        fixed.for_each(|word| busy[word.file].insert(word.at));
        for (value, from) in moved.drain(..) {
            let ValueData { file, at, .. } = self.code.values[value];
            moves.push(Move { file, to: at, from });
        }
        self.writer.parallel_copy(moves, |file| files[file].spare(busy[file]))
    }

    #[inline]
    fn write(&mut self, op: &Op) -> Result<()> {
        let (code, writer) = (&*self.code, &mut self.writer);
        let word = |index: u32| code.words[index as usize];
        match op.kind {
            Kind::Machine | Kind::Widen | Kind::Narrow => {
                for index in operands(code, op.words()) {
                    let Word { file, at, width, operand, .. } = code.words[index];
                    let list = match index < op.middle as usize {
                        true => writer.body.defs_mut(op.inst),
                        false => writer.body.uses_mut(op.inst),
                    };
                    if let Some(operand) = list.get_mut(usize::from(operand)) {
                        *operand = Operand::Phys(physical(file, at, width));
                    }
                }
                writer.list.push(op.inst);
            }
            Kind::Copy => {
                let (to, from) = (word(op.start), word(op.middle));
                writer.copy((to.file, to.at), (from.file, from.at));
            }
            Kind::Remake => {
                let to = word(op.start);
                writer.remake(to.file, to.at, code.values[to.value].origin)?;
            }
            Kind::Store(slot) | Kind::Load(slot) => {
                let direction = if op.defs().is_empty() { MemFlags::STORE } else { MemFlags::LOAD };
                writer.spill(direction, slot, word(op.start).file, word(op.start).at)?;
            }
            Kind::Inputs | Kind::Phi | Kind::Undefined => {}
        }
        Ok(())
    }

    /// Whether the words of the source that starts at `index` are neighbours, and aligned.
    #[inline]
    fn is_in_place(&self, index: usize) -> bool {
        let (code, first) = (&*self.code, self.code.words[index]);
        first.width == 1 || {
            let start = code.values[first.value].at;
            let mut words = code.words[index..][..first.width.into()].iter().zip(start..);
            start % code.alignment(first.file, first.width.into()) == 0
                && words.all(|(word, at)| code.values[word.value].at == at)
        }
    }

    /// The registers that sources leave for results to reuse.
    #[inline]
    fn dying(&self, op: &Op, file: File) -> RegSet {
        let mut dying = RegSet::EMPTY;
        for word in &self.code.words[op.uses()] {
            if word.file == file && word.role & (Role::DIES | Role::TIED) == Role::DIES {
                dying.insert(self.code.values[word.value].at);
            }
        }
        dying
    }

    /// Chooses registers for the results without moving anything, if that can be done.
    #[inline]
    fn place_results(&mut self, op: &Op) -> bool {
        let mut chosen = PerFile::<RegSet>::default();
        let mut index = op.start as usize;
        while index < op.middle as usize {
            let Word { value, file, role, width, .. } = self.code.words[index];
            let (first, width) = (index, u16::from(width));
            index += usize::from(width);
            if role.intersects(Role::FIXED | Role::TIED) {
                continue;
            }
            let mut busy = self.memory.files[file].taken;
            if !role.contains(Role::EARLY) {
                busy = busy - self.dying(op, file);
            }
            busy = busy | chosen[file];
            let at = if role.contains(Role::MASK) && self.suits_vcc(first, busy) {
                VCC
            } else {
                let code = &mut *self.code;
                let is_reused =
                    |it: &&Word| op.kind == Kind::Copy || it.role.contains(Role::REUSED);
                let reused = code.words[op.uses()].iter().find(is_reused);
                let reuse = reused.filter(|it| it.file == file).map(|it| code.values[it.value].at);
                let registers = &mut self.memory.files[file];
                match registers.choose(code, (value, width), registers.open - busy, reuse, self.now)
                {
                    Some(at) => at,
                    None => return false,
                }
            };
            chosen[file].insert_run(at, width);
            self.set_place(first, at);
        }
        true
    }

    #[inline]
    fn set_place(&mut self, first: usize, at: u16) {
        let width = self.code.words[first].width.into();
        for (word, at) in self.code.words[first..][..width].iter_mut().zip(at..) {
            word.at = at;
        }
    }

    /// A mask may have VCC if it is done with it before any instruction needs that very register.
    fn suits_vcc(&mut self, first: usize, busy: RegSet) -> bool {
        while self.vcc_users.pop_if(|position| *position < self.now).is_some() {}
        let code = &*self.code;
        let words = &code.words[first..][..code.words[first].width.into()];
        let data = &code.values[words[0].value];
        let end = words.iter().map(|word| code.values[word.value].end).max().unwrap_or(FOREVER);
        let next_user = self.vcc_users.last().copied().unwrap_or(FOREVER);
        let is_its_reader = || {
            let sources = code.words[code.ops[next_user as usize].uses()].iter();
            let fixed = sources.filter(|word| word.role.contains(Role::FIXED));
            fixed.map(|word| word.value).eq(words.iter().map(|word| word.value))
        };
        !(code.names_vcc || busy.contains(VCC) || busy.contains(VCC + 1) || end == FOREVER)
            && (data.group == NO_GROUP || code.members(data.group).len() == words.len())
            && (end < next_user && end - self.now <= VCC_LIFETIME
                || end == next_user && end > self.now && is_its_reader())
    }

    /// Moves values until the operands fit: as few as may be, then with more registers, and at last
    /// by packing all the operands from the bottom of their file, which the budget leaves room for.
    #[cold]
    fn rearrange(&mut self, op: &Op) -> Result<()> {
        loop {
            let failed = match self.gather_sources(op, false) {
                Ok(_) if self.place_results(op) => return Ok(()),
                Ok(locked) => self.clear_results(op, locked, false),
                Err(file) => Err(file),
            };
            match failed {
                Ok(()) => return Ok(()),
                Err(file) if self.open_more(file) => {}
                Err(_) => break,
            }
        }
        FILES.into_iter().for_each(|file| while self.open_more(file) {});
        let packed = self.gather_sources(op, true).and_then(|it| self.clear_results(op, it, true));
        packed.map_err(|_| {
            Error::limit(self.writer.loc, "an instruction needs more registers than the budget has")
        })
    }

    /// Gives up a step of occupancy, unless that was the last.
    pub fn open_more(&mut self, file: File) -> bool {
        let registers = &mut self.memory.files[file];
        let Some(next) = (registers.allowed - registers.open).first() else { return false };
        let mut counts = Pressure::default();
        counts[file] = u32::from(next) + 1;
        let end = self.budget.room(counts)[file].max(counts[file]);
        registers.open = registers.allowed & RegSet::below(end as u16);
        true
    }

    /// The operands among `words`, the widest first.
    fn by_width(&self, words: Range<usize>) -> SmallVec<[usize; 8]> {
        let mut firsts: SmallVec<[usize; 8]> = operands(self.code, words).collect();
        firsts.sort_by_key(|&first| std::cmp::Reverse(self.code.words[first].width));
        firsts
    }

    /// Puts each tuple that is read in place, and returns the registers of them all.
    fn gather_sources(&mut self, op: &Op, packs: bool) -> Result<PerFile<RegSet>, File> {
        let mut locked = PerFile::<RegSet>::default();
        let mut tuples = self.by_width(op.uses());
        tuples.retain(|first| self.code.words[*first].width > 1);
        if !packs {
            tuples.sort_by_key(|&first| !self.is_in_place(first));
        }
        for first in tuples {
            let Word { value, file, width, .. } = self.code.words[first];
            let is_repeat = locked[file].contains(self.code.values[value].at);
            if !is_repeat && (packs || !self.is_in_place(first)) {
                let words = &self.code.words[first..][..width.into()];
                let own: SmallVec<[Value; 16]> = words.iter().map(|word| word.value).collect();
                self.clear_window(first, &own, locked[file], RegSet::EMPTY, packs).ok_or(file)?;
            }
            locked[file].insert_run(self.code.values[value].at, width.into());
        }
        Ok(locked)
    }

    fn clear_results(
        &mut self,
        op: &Op,
        mut locked: PerFile<RegSet>,
        packs: bool,
    ) -> Result<(), File> {
        let mut chosen = PerFile::<RegSet>::default();
        for first in self.by_width(op.defs()) {
            let Word { file, role, width, .. } = self.code.words[first];
            if role.intersects(Role::FIXED | Role::TIED) {
                continue;
            }
            let shares = !(packs || role.contains(Role::EARLY));
            let shared = if shares { self.dying(op, file) - chosen[file] } else { RegSet::EMPTY };
            let at = self.clear_window(first, &[], locked[file], shared, packs).ok_or(file)?;
            locked[file].insert_run(at, width.into());
            chosen[file].insert_run(at, width.into());
            self.set_place(first, at);
        }
        Ok(())
    }

    /// Finds registers for the operand at `first`, moves `own` into them and all else out. Values in
    /// `shared` stay, and nothing else in `locked` is touched. Nothing moves if it fails.
    fn clear_window(
        &mut self,
        first: usize,
        own: &[Value],
        locked: RegSet,
        shared: RegSet,
        takes_lowest: bool,
    ) -> Option<u16> {
        let Word { file, width, .. } = self.code.words[first];
        let (code, registers) = (&mut *self.code, &mut self.memory.files[file]);
        let width = u16::from(width);
        let mut others = registers.taken - shared;
        own.iter().for_each(|&value| others.remove(code.values[value].at));
        let cost = |&start: &u16| -> u32 {
            let word = |at: u16| match registers.holders[usize::from(at)] {
                holder if others.contains(at) => {
                    3 + u32::from(code.values[holder].group != NO_GROUP)
                }
                _ => own
                    .get(usize::from(at - start))
                    .map_or(0, |&it| u32::from(code.values[it].at != at)),
            };
            (start..start + width).map(word).sum()
        };
        let mut starts =
            (registers.open - (locked - shared)).runs(width, code.alignment(file, width));
        let start = if takes_lowest { starts.next() } else { starts.min_by_key(cost) }?;
        let window = RegSet::range(start..start + width);
        let free = registers.open - others - shared - locked - window;
        if free.len() < (others & window).len() {
            return None;
        }
        let evicted = (others & window).iter().map(|at| registers.holders[usize::from(at)]);
        let moves: SmallVec<[(Value, u16); 16]> =
            evicted.zip(free.iter()).chain(own.iter().copied().zip(start..)).collect();
        for &(value, _) in &moves {
            registers.taken.remove(code.values[value].at);
            if self.memory.moved.iter().all(|moved| moved.0 != value) {
                self.memory.moved.push((value, code.values[value].at));
            }
        }
        moves.iter().for_each(|&(value, at)| registers.put(code, value, at));
        Some(start)
    }
}
