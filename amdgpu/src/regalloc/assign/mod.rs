//! Gives each value a register in one walk, and writes the finished instructions.
//!
//! Blocks come after their dominators and pressure is within the budget, so a single word always
//! finds a register (Hack's colouring of SSA). Coalescing into bundles puts the words of a tuple
//! side by side. Where that fails, a parallel copy before the instruction splits the live ranges in
//! the way.

mod bundles;
mod calls;
mod claims;
mod edges;
mod pairs;
mod pinned;
mod preassign;
mod register_file;
mod split;
mod write;

use super::budget::Budget;
use super::code::*;
use super::spill::Plan;
use crate::machine::frame::Frame;
use bundles::LiveRange;
use gisel::Result;
use gisel::analysis::cfg::Cfg;
use gisel::ir::{Block, Body, Entity, Inst, MemFlags, Operand, SideTable};
use register_file::{Files, Request};
use write::{Move, Writer};

/// A mask with a longer live range would keep VCC from several others.
const VCC_LIFETIME: u32 = 12;

/// Aligned pairs leave gaps in a full file, and a pair that finds no place is copied, often behind a
/// wait for its load. So this many more VGPRs are opened, if that still leaves ample waves.
const ALIGNMENT_GAPS: u32 = 4;
const AMPLE_WAVES: u32 = 5;

/// The assigner's tables, which keep their memory between functions.
#[derive(Default)]
pub struct Assignment {
    files: Files,
    bundles: bundles::Bundles,
    /// The bundles to preassign, each after the start of its live range.
    wide: Vec<(u32, usize)>,
    /// For each register, where the last preassigned live range in it ends.
    free_from: Vec<u32>,
    /// See [`Writer::readers`].
    readers: Vec<u16>,
    partners: pairs::Partners,
    /// The position of each call.
    calls: Vec<u32>,
    /// The registers of the values that are live into each block.
    taken_by_live_ins: SideTable<Block, PerFile<RegSet>>,
    /// The instructions of the current block. The prologue is put here before the walk.
    pub list: Vec<Inst>,
    moves: Vec<Move>,
    /// The values that were moved for the current operation, each with its old register.
    moved: Vec<(Value, u16)>,
    /// For each edge that was split, the block that it leaves and the new block.
    pub splits: Vec<(Block, Block)>,
}

impl Assignment {
    /// Rewrites `body` with physical registers. `pressure` is the pressure of `code` after spilling,
    /// and `wanted` the registers that the scheduler counted on.
    pub fn assign(
        &mut self,
        (body, code, cfg): (&mut Body, &mut Code, &Cfg),
        (budget, frame, plan): (&Budget, Frame, &Plan),
        (pressure, mut wanted): (Pressure, Pressure),
    ) -> Result<()> {
        wanted.raise(PerFile::from_fn(|file| pressure[file] + plan.fixed[file].len()));
        let mut with_gaps = wanted;
        with_gaps[File::Vector] = wanted[File::Vector].max(pressure[File::Vector] + ALIGNMENT_GAPS);
        if code.aligns_vectors && budget.occupancy(with_gaps) >= AMPLE_WAVES {
            wanted = with_gaps;
        }
        let mut room = budget.room(wanted);
        self.calls.clear();
        if code.preserved.is_some() {
            self.calls
                .extend((0..).zip(&code.ops).filter(|it| it.1.kind == Kind::Call).map(|it| it.0));
            // The convention has fixed registers high in the files anyway.
            room = PerFile([FILE_SIZE as u32; _]);
        }
        let is_undisturbed = !plan.has_spilled && self.calls.is_empty();
        tracing::debug!(pressure = ?pressure.0, registers = ?room.0, "aiming for this occupancy");
        self.bundles.find(code);
        for file in FILES {
            self.files[file].reset(plan.allowed[file], room[file]);
            if file.is_per_lane() && is_undisturbed && 2 * pressure[file] > room[file] {
                self.preassign_wide(code, file);
            }
        }
        let (mut list, mut readers) =
            (std::mem::take(&mut self.list), std::mem::take(&mut self.readers));
        readers.resize(FILES.len() * FILE_SIZE, 0);
        let writer = Writer {
            first_added: Inst::new(body.inst_count()),
            loc: body.loc(body.insts(Block::ENTRY)[0]),
            body,
            list: &mut list,
            readers: &mut readers,
            frame,
            reserved: &plan.reserved,
            recent: Default::default(),
            is_scc_live: false,
        };
        let mut assigner = Assigner {
            memory: self,
            code,
            cfg,
            budget,
            writer,
            issues_pairs: frame.processor.has_vopd(frame.wave) && is_undisturbed,
            has_split_ranges: plan.has_spilled,
            cursor: Cursor::default(),
        };
        assigner.run()?;
        (self.list, self.readers) = (list, readers);
        Ok(())
    }

    /// Every register of `file` that the last function writes.
    pub fn used(&self, file: File) -> RegSet {
        self.files[file].used
    }
}

/// The walk over one function.
struct Assigner<'a> {
    memory: &'a mut Assignment,
    code: &'a mut Code,
    cfg: &'a Cfg,
    budget: &'a Budget,
    writer: Writer<'a>,
    /// Whether to arrange for dual issue. That needs each value to have one definition.
    issues_pairs: bool,
    /// Whether any live range has been split so far, by a move or by a reload.
    has_split_ranges: bool,
    cursor: Cursor,
}

/// Where the walk is.
#[derive(Default)]
struct Cursor {
    now: u32,
    block_end: u32,
    /// How many more results may be issued early for VOPD.
    spare_vgprs: u32,
    /// No operation from now until this one needs VCC.
    vcc_is_idle_until: u32,
    /// The registers that the current run of loads reads.
    clause_reads: PerFile<RegSet>,
}

impl Assigner<'_> {
    fn run(&mut self) -> Result<()> {
        self.memory.splits.clear();
        self.memory.moves.clear();
        self.memory.moved.clear();
        self.memory.taken_by_live_ins.grow(self.code.blocks.len(), PerFile::default());
        for block in self.code.block_ids() {
            self.writer.recent = Default::default();
            self.enter(block)?;
            let data = &self.code.blocks[block];
            self.cursor.block_end = data.ops.end as u32;
            let open = self.memory.files[File::Vector].open.len();
            self.cursor.spare_vgprs = open.saturating_sub(data.max_pressure[File::Vector] + 1);
            let positions = data.ops.start + data.phis..data.ops.end;
            if self.issues_pairs {
                let banks = self.writer.frame.processor.vopd_banks();
                self.memory.partners.list(self.code, positions.clone(), banks);
            }
            for position in positions {
                let effects = self.code.ops[position].effects;
                if effects.contains(Effects::DEAD) {
                    self.cursor.spare_vgprs += u32::from(effects.contains(Effects::AHEAD));
                    continue;
                }
                self.cursor.now = position as u32;
                self.assign(position, self.preferred_parity(position))?;
                if self.issues_pairs
                    && effects.contains(Effects::PAIRS)
                    && let Some((partner, parity)) = self.bring_partner()
                {
                    self.assign(partner, parity)?;
                }
            }
            self.cursor.now = self.cursor.block_end;
            self.leave(block)?;
            self.writer.body.check_size(self.writer.loc)?;
        }
        Ok(())
    }

    /// Assigns one operation. A single result prefers a register whose number is in the repeating
    /// bit pattern `preferred`.
    fn assign(&mut self, position: usize, preferred: u64) -> Result<()> {
        let op = self.code.ops[position];
        if op.has(Effects::PINNED) {
            return self.assign_pinned(&op);
        }
        let mut fits = self.read_sources(&op);
        let is_plain = op.kind == Kind::Machine
            && !op.has(Effects::EARLY_CLOBBER | Effects::TIED | Effects::FIXED);
        if fits && is_plain && op.middle + 1 == op.end {
            let word = Word { width: 1, ..self.code.result(&op) };
            if let Some(at) = self.choose(&op, (op.middle as usize, word), preferred) {
                let registers = &mut self.memory.files[word.file];
                registers.put(self.code, word.value, at);
                registers.name_result(self.writer.body.defs_mut(op.inst), word, at);
                self.writer.list.push(op.inst);
                return Ok(());
            }
            fits = false;
        }
        self.assign_any_results(position, fits, preferred)
    }

    /// The slow path, after the sources are read: any number of results, with any constraints.
    #[inline(never)]
    fn assign_any_results(&mut self, position: usize, fits: bool, preferred: u64) -> Result<()> {
        self.writer.body.check_size(self.writer.loc)?;
        let op = &{ self.code.ops[position] };
        if op.kind == Kind::Call {
            return self.assign_call(op);
        }
        if !(fits && self.place_results(op, preferred)) {
            self.split_live_ranges(op)?;
        }
        if op.has(Effects::EARLY_CLOBBER | Effects::TIED | Effects::FIXED) {
            self.meet_constraints(op)?;
        }
        let (code, files) = (&*self.code, &mut self.memory.files);
        let is_machine = matches!(op.kind, Kind::Machine | Kind::EnableLanes | Kind::DisableLanes);
        let defs = if is_machine { self.writer.body.defs_mut(op.inst) } else { &mut [] };
        // Backwards, so that an operand is last written for its first word.
        for word in code.words[op.defs()].iter().rev() {
            files[word.file].name_result(defs, *word, code.values[word.value].at);
        }
        if op.kind == Kind::Inputs && !self.memory.calls.is_empty() {
            return self.shelter_inputs();
        }
        if !is_machine {
            return self.write_inserted(op);
        }
        if matches!(op.freedom, Freedom::Load(_)) {
            self.claim_unread_words(op);
        }
        self.writer.list.push(op.inst);
        Ok(())
    }

    /// A value in the register of a word that a load brings for nobody would have to wait for that
    /// load. So the register is claimed until the first of the other words is done with.
    #[inline]
    fn claim_unread_words(&mut self, op: &Op) {
        let (code, now) = (&*self.code, self.cursor.now);
        let results = &code.words[op.defs()];
        if !results.iter().any(|word| word.dies()) {
            return;
        }
        let ends = results.iter().filter(|word| !word.dies()).map(|it| code.values[it.value].end);
        let until = ends.min().unwrap_or(now).min(self.cursor.block_end);
        for word in results.iter().filter(|word| word.dies() && until > now) {
            let range = LiveRange { from: now, until };
            self.memory.files[word.file].claims.add(code.values[word.value].at, range, now);
        }
    }

    /// Rewrites the sources and frees the killed ones. Returns whether each tuple is in
    /// consecutive, aligned registers.
    #[inline]
    fn read_sources(&mut self, op: &Op) -> bool {
        let freeing = if op.has(Effects::EARLY_CLOBBER) { Role::all() } else { Role::DIES };
        let (words, uses) = (&self.code.words[op.uses()], self.writer.body.uses_mut(op.inst));
        name_sources(self.code, &mut self.memory.files, words, uses, freeing)
    }

    /// Puts the results in registers without moving anything, if that can be done.
    #[inline]
    fn place_results(&mut self, op: &Op, preferred: u64) -> bool {
        let mut index = op.middle as usize;
        while index < op.end as usize {
            let (first, word) = (index, self.code.words[index]);
            index += usize::from(word.width);
            if word.role.contains(Role::TIED) {
                continue;
            }
            let Some(at) = self.choose(op, (first, word), preferred) else {
                self.withdraw_results(op.middle as usize..first);
                return false;
            };
            let (code, registers) = (&mut *self.code, &mut self.memory.files[word.file]);
            registers.put(code, word.value, at);
            for (index, at) in (first + 1..index).zip(at + 1..) {
                registers.put(code, code.words[index].value, at);
            }
        }
        if op.kind == Kind::Inputs {
            self.anchor_results(op, Role::FIXED);
        }
        true
    }

    #[inline(always)]
    fn choose(&mut self, op: &Op, (first, word): (usize, Word), preferred: u64) -> Option<u16> {
        if word.role.contains(Role::FIXED) {
            return Some(word.at());
        }
        if word.role.contains(Role::MASK) && self.suits_vcc(first) {
            return Some(VCC);
        }
        let (code, now) = (&*self.code, self.cursor.now);
        let mut request =
            Request { value: word.value, width: word.width.into(), now, reuse: NOWHERE };
        if op.has(Effects::REUSED) {
            let is_reused = |it: &&Word| it.role.contains(Role::REUSED) && it.file == word.file;
            let reused = code.words[op.uses()].iter().find(is_reused);
            request.reuse = reused.map_or(NOWHERE, |it| code.values[it.value].at);
        }
        if !self.memory.calls.is_empty()
            && let Some(at) = self.choose_near_call(word.file, &mut request)
        {
            return Some(at);
        }
        if self.writer.frame.replays
            && matches!(op.freedom, Freedom::Load(_))
            && let Some(at) = self.choose_in_clause(op, word.file, request)
        {
            return Some(at);
        }
        let Assignment { files, bundles, .. } = &mut *self.memory;
        files[word.file].choose(self.code, bundles, request, preferred)
    }

    /// Chooses registers that no load of the same run reads. With XNACK, overwriting one would take
    /// a no-op to end the run.
    #[inline(never)]
    fn choose_in_clause(&mut self, op: &Op, file: File, request: Request) -> Option<u16> {
        let (code, Assignment { files, bundles, .. }) = (&mut *self.code, &mut *self.memory);
        let is_load = |position: u32| {
            code.ops.get(position as usize).is_some_and(|it| matches!(it.freedom, Freedom::Load(_)))
        };
        let (reads, continues) = (&mut self.cursor.clause_reads, is_load(request.now - 1));
        if !continues {
            *reads = PerFile::default();
        }
        for word in &code.words[op.uses()] {
            reads[word.file].insert(code.values[word.value].at);
        }
        let ValueData { bundle, group, .. } = code.values[request.value];
        let is_alone = bundle == NONE
            && (group == NONE || code.members(group).len() == usize::from(request.width));
        if !is_alone || !continues && !is_load(request.now + 1) {
            return None;
        }
        let open = files[file].open;
        files[file].open = open - reads[file];
        let at = files[file].choose(code, bundles, request, u64::MAX);
        files[file].open = open;
        at
    }

    /// A mask may have VCC if its live range ends before any instruction needs that very register.
    #[inline]
    fn suits_vcc(&mut self, first: usize) -> bool {
        let Cursor { now, block_end, .. } = self.cursor;
        let (code, taken) = (&*self.code, &self.memory.files[File::Scalar].taken);
        if code.has_untracked_vcc || taken.contains(VCC) || taken.contains(VCC + 1) {
            return false;
        }
        let words = &code.words[first..][..code.words[first].width.into()];
        let group = code.values[words[0].value].group;
        let end = words.iter().fold(now, |end, word| end.max(code.values[word.value].end));
        if end >= block_end || group != NONE && code.members(group).len() != words.len() {
            return false;
        }
        let mut next_user = self.cursor.vcc_is_idle_until.max(now);
        while next_user <= end && !code.ops[next_user as usize].has(Effects::NEEDS_VCC) {
            next_user += 1;
        }
        self.cursor.vcc_is_idle_until = next_user;
        let is_its_reader = || {
            let sources = code.words[code.ops[next_user as usize].uses()].iter();
            let fixed = sources.filter(|word| word.role.contains(Role::FIXED));
            fixed.map(|word| word.value).eq(words.iter().map(|word| word.value))
        };
        end < next_user && end - now <= VCC_LIFETIME
            || end == next_user && end > now && is_its_reader()
    }

    /// Moves the precoloured sources, frees the sources of an early clobber, and places the tied
    /// results.
    fn meet_constraints(&mut self, op: &Op) -> Result<()> {
        let (code, Assignment { files, moves, .. }) = (&mut *self.code, &mut *self.memory);
        let mut targets = PerFile::<RegSet>::default();
        for word in &code.words[op.uses()] {
            let from = code.values[word.value].at;
            if word.role.contains(Role::FIXED) {
                files[word.file].used.insert(word.at());
                targets[word.file].insert(word.at());
                moves.push(Move { file: word.file, to: word.at(), from });
            }
            if word.dies() && op.has(Effects::EARLY_CLOBBER) {
                files[word.file].taken.remove(from);
            }
        }
        if !moves.is_empty() {
            // Only a return has cycles, and nothing else matters after it.
            self.writer.loc = self.writer.body.loc(op.inst);
            self.writer.parallel_copy(moves, |file| files[file].spare(targets[file]))?;
        }
        if op.has(Effects::TIED) {
            let mut sources = op.uses();
            for index in op.defs() {
                let Word { value, file, role, .. } = code.words[index];
                if role.contains(Role::TIED)
                    && let Some(source) =
                        sources.find(|&it| code.words[it].role.contains(Role::TIED))
                {
                    files[file].put(code, value, code.values[code.words[source].value].at);
                }
            }
            self.anchor_results(op, Role::TIED);
        }
        Ok(())
    }

    /// Anchors the bundles of the results that had no choice of registers.
    fn anchor_results(&mut self, op: &Op, role: Role) {
        let (code, Assignment { files, bundles, .. }) = (&mut *self.code, &mut *self.memory);
        for index in op.defs() {
            let word = code.words[index];
            let ValueData { at, bundle, group, .. } = code.values[word.value];
            let has_others = |group| {
                code.members(group).iter().any(|&it| code.values[it].born != self.cursor.now)
            };
            if word.role.contains(role) && (bundle != NONE || group != NONE && has_others(group)) {
                files[word.file].anchor(code, bundles, (word.value, at), self.cursor.now);
            }
        }
    }

    /// Writes the instructions for one of the allocator's own operations.
    fn write_inserted(&mut self, op: &Op) -> Result<()> {
        let (code, writer) = (&*self.code, &mut self.writer);
        let value = |index: u32| &code.values[code.words[index as usize].value];
        let register = |index: u32| (value(index).file, value(index).at);
        (writer.loc, writer.is_scc_live) = (writer.body.loc(op.inst), op.has(Effects::GLUED));
        match op.kind {
            Kind::Copy => {
                writer.copy(register(op.middle), register(op.start));
                Ok(())
            }
            Kind::Remat => writer.rematerialize(register(op.middle), value(op.middle).origin),
            Kind::Spill(slot) => writer.spill(MemFlags::STORE, slot, register(op.start)),
            Kind::Reload(slot) => writer.spill(MemFlags::LOAD, slot, register(op.middle)),
            _ => Ok(()),
        }
    }
}

/// Writes physical registers into `uses`, and frees those of the words whose role is `freeing`, so
/// that a result may have them. Returns whether each tuple is in consecutive, aligned registers.
#[inline(always)]
fn name_sources(
    code: &Code,
    files: &mut Files,
    words: &[Word],
    uses: &mut [Operand],
    freeing: Role,
) -> bool {
    let mut read = |word: &Word| {
        let at = code.values[word.value].at;
        files[word.file].taken.remove_if(at, word.role & (Role::DIES | Role::TIED) == freeing);
        at
    };
    let (mut words, mut are_in_place) = (words.iter(), true);
    while let Some(first) = words.next() {
        let at = read(first);
        if !first.role.contains(Role::FIXED)
            && let Some(operand) = uses.get_mut(usize::from(first.operand))
        {
            *operand = Operand::Phys(physical(first.file, at, first.width));
        }
        if first.width > 1 {
            are_in_place &= code.is_aligned(first.file, at, first.width.into());
            for offset in 1..u16::from(first.width) {
                are_in_place &= words.next().map(&mut read) == Some(at.wrapping_add(offset));
            }
        }
    }
    are_in_place
}
