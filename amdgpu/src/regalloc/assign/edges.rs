//! SSA destruction: the registers of live-ins and phis, and the parallel copies on edges.
//!
//! A block takes its registers from its first predecessor, so that edge needs copies only to put a
//! phi into its tuple. At a join of divergent paths, that is the edge which the inactive lanes
//! take, and it gets none. The copies of every other edge run with just the lanes that take it.

use super::bundles::LiveRange;
use super::register_file::{Files, Request};
use super::write::Move;
use super::{Assigner, Assignment};
use crate::machine::instructions::pseudo_of;
use crate::regalloc::code::*;
use crate::regalloc::liveness::for_each_live_on_edge;
use gisel::ir::{Block, Entity, Inst, Operand};
use gisel::{Error, Result};
use gisel_amdgpu_isa::Pseudo;
use smallvec::SmallVec;

#[derive(Clone, Copy)]
struct Edge {
    to: Block,
    /// Its index among the edges into that block.
    pred: usize,
    /// Whether the lanes that take it are inactive, so that no copy would run for them.
    is_for_inactive_lanes: bool,
}

/// Fixes the live-ins of `block` in the registers that they have now, and returns those.
#[inline(never)]
fn place_live_ins(code: &mut Code, block: Block) -> PerFile<RegSet> {
    let mut taken = PerFile::<RegSet>::default();
    for live in &mut code.live_ins[code.blocks[block].live_ins.clone()] {
        let ValueData { file, at, .. } = code.values[live.value];
        live.at = at;
        taken[file].insert(at);
    }
    taken
}

#[inline(never)]
fn restore_live_ins(code: &mut Code, files: &mut Files, block: Block) {
    for &LiveIn { value, at } in &code.live_ins[code.blocks[block].live_ins.clone()] {
        let data = &mut code.values[value];
        data.at = at;
        files[data.file].occupants[usize::from(at) % FILE_SIZE] = value;
    }
}

impl Assigner<'_> {
    /// The registers of the live-ins of `block`, and of those of its phis that have one.
    fn taken_at(&self, block: Block) -> PerFile<RegSet> {
        let (code, mut taken) = (&*self.code, self.memory.taken_by_live_ins[block]);
        for value in code.live_phis(block).map(|(_, value)| &code.values[value]) {
            if value.phi_register != NOWHERE {
                taken[value.file].insert(value.phi_register);
            }
        }
        taken
    }

    pub(super) fn enter(&mut self, block: Block) -> Result<()> {
        if block == Block::ENTRY {
            return Ok(());
        }
        let (code, Assignment { files, taken_by_live_ins, .. }) =
            (&mut *self.code, &mut *self.memory);
        for file in FILES {
            files[file].taken = taken_by_live_ins[block][file];
        }
        // Straight after the first predecessor, the values are still where it left them.
        if self.cfg.preds(block).first().is_none_or(|first| first.index() + 1 != block.index()) {
            restore_live_ins(code, files, block);
        }
        // A phi has no register yet if its inputs so far were undefined.
        for have_registers in [true, false] {
            for position in self.code.phis(block) {
                let result @ Word { value, file, .. } = self.code.result(&self.code.ops[position]);
                if result.dies()
                    || (self.code.values[value].phi_register != NOWHERE) != have_registers
                {
                    continue;
                }
                if !have_registers {
                    let (wanted, taken) = (self.wanted(value, None), self.memory.files[file].taken);
                    self.code.values[value].phi_register =
                        self.choose_phi_register(value, [wanted, None], taken)?;
                }
                self.memory.files[file].put(self.code, value, self.code.values[value].phi_register);
            }
        }
        Ok(())
    }

    /// Chooses registers for the phis that have none yet and have an input from this edge.
    fn assign_phis(&mut self, edge: Edge) -> Result<()> {
        let mut taken = None;
        // Phis that can keep the register of their input choose first.
        for may_move in [false, true] {
            for position in self.code.phis(edge.to) {
                let (result @ Word { value, file, .. }, input) = self.code.phi(position, edge.pred);
                if result.dies()
                    || input == Value::NONE
                    || self.code.values[value].phi_register != NOWHERE
                {
                    continue;
                }
                let at = self.code.values[input].at;
                let wanted = self.wanted(value, Some(at));
                let goal =
                    wanted.filter(|_| !edge.is_for_inactive_lanes && self.is_in_tuple(value));
                let taken = &mut taken.get_or_insert_with(|| self.taken_at(edge.to))[file];
                let may_stay = !taken.contains(at)
                    && (edge.pred == 0 || self.memory.files[file].open.contains(at));
                let home = match may_stay && goal.is_none_or(|goal| goal == at) {
                    true if !may_move => at,
                    _ if may_move => self.choose_phi_register(value, [goal, Some(at)], *taken)?,
                    _ => continue,
                };
                let is_header = self.cfg.preds(edge.to).last() >= Some(&edge.to);
                if wanted != Some(home) && (is_header || wanted.is_none_or(|it| taken.contains(it)))
                {
                    self.hint_inputs(position, home);
                }
                taken.insert(home);
                self.code.values[value].phi_register = home;
            }
        }
        Ok(())
    }

    fn is_in_tuple(&mut self, phi: Value) -> bool {
        let (data, bundles) = (&self.code.values[phi], &mut self.memory.bundles);
        let (index, _) = bundles.locate(data);
        bundles.all[index].width > 1
    }

    /// The register that a phi has in its bundle. A bundle that has none yet is anchored at
    /// `input`.
    fn wanted(&mut self, phi: Value, input: Option<u16>) -> Option<u16> {
        let (code, Assignment { files, bundles, .. }) = (&mut *self.code, &mut *self.memory);
        let (registers, now) = (&mut files[code.values[phi].file], self.cursor.now);
        let request = Request { value: phi, width: 1, now, reuse: NOWHERE };
        let anchored = input.and_then(|at| registers.anchor(code, bundles, (phi, at), now));
        anchored.or_else(|| registers.choose_in_bundle(code, bundles, request))
    }

    fn choose_phi_register(
        &mut self,
        phi: Value,
        choices: [Option<u16>; 2],
        taken: RegSet,
    ) -> Result<u16> {
        let ValueData { file, end, .. } = self.code.values[phi];
        loop {
            let registers = &mut self.memory.files[file];
            let (free, range) =
                (registers.open - taken, LiveRange { from: self.cursor.now, until: end });
            let chosen = choices.into_iter().flatten().find(|&at| free.contains(at));
            if let Some(at) = chosen.or_else(|| registers.least_claimed(free, range)) {
                registers.used.insert(at);
                return Ok(at);
            }
            if !self.lower_occupancy(file) {
                return Err(Error::internal(self.writer.loc, "no register is left for a phi"));
            }
        }
    }

    /// For a phi that could not have its bundle's register: hints `home` to the inputs that are not
    /// yet defined.
    fn hint_inputs(&mut self, position: usize, home: u16) {
        let (code, Assignment { files, bundles, .. }) = (&mut *self.code, &mut *self.memory);
        let (op, now) = (code.ops[position], self.cursor.now);
        let file = code.result(&op).file;
        for index in op.uses() {
            let input = code.words[index].value;
            if let Some(data) =
                code.values.get(input).filter(|it| it.born > now && it.group == NONE)
            {
                let range = LiveRange::of(data);
                files[file].claims.add(home, range, now);
                let bundle = bundles.pinned(code, (file, home), range);
                (code.values[input].bundle, code.values[input].slot) = (bundle, 0);
            }
        }
    }

    /// Fills `moves` with what the edge needs.
    fn plan_edge(&mut self, edge: Edge, moves: &mut Vec<Move>) -> Result<()> {
        moves.clear();
        let code = &mut *self.code;
        if edge.pred == 0 {
            self.memory.taken_by_live_ins[edge.to] = place_live_ins(code, edge.to);
        } else if self.has_split_ranges {
            for live in &code.live_ins[code.blocks[edge.to].live_ins.clone()] {
                let ValueData { file, at, .. } = code.values[live.value];
                if at != live.at {
                    moves.push(Move { file, to: live.at, from: at });
                }
            }
        }
        if code.blocks[edge.to].phis != 0 {
            self.assign_phis(edge)?;
        }
        let code = &*self.code;
        for (position, phi) in code.live_phis(edge.to) {
            let (input, to) = (code.phi(position, edge.pred).1, code.values[phi].phi_register);
            if let Some(input) = code.values.get(input).filter(|input| input.at != to) {
                moves.push(Move { file: input.file, to, from: input.at });
            }
        }
        Ok(())
    }

    /// The registers that the edge from `from` to `to` reads.
    fn read_by(&self, from: Block, to: Block) -> PerFile<RegSet> {
        let mut read = PerFile::<RegSet>::default();
        for_each_live_on_edge(self.code, self.cfg, (from, to), |value| {
            read[self.code.values[value].file].insert(self.code.values[value].at);
        });
        read
    }

    /// Ends a block with its branches. The copies of an edge go before them if that is harmless on
    /// the other edge. Otherwise the edge is split.
    pub(super) fn leave(&mut self, block: Block) -> Result<()> {
        let succs = self.cfg.succs(block);
        let mut branches = SmallVec::<[Inst; 2]>::new();
        if !succs.is_empty() {
            let body = &*self.writer.body;
            let is_branch = |&inst: &Inst| matches!(body.uses(inst), [Operand::Block(_)]);
            branches.extend(body.terminators(block).iter().copied().filter(is_branch));
            self.writer.loc = body.loc(body.terminator(block));
        }
        let mut moves = std::mem::take(&mut self.memory.moves);
        let (first_split, mut has_hoisted) = (self.memory.splits.len(), false);
        // Back edges come first: they run most often.
        let mut order = SmallVec::<[Block; 2]>::from_slice(succs);
        order.sort_unstable();
        for &to in &order {
            let is_for_inactive_lanes = self.is_for_inactive_lanes(block, to, &branches);
            let edge =
                Edge { to, pred: pred_index(self.cfg.preds(to), block), is_for_inactive_lanes };
            self.plan_edge(edge, &mut moves)?;
            if moves.is_empty() {
                continue;
            }
            if is_for_inactive_lanes {
                let cause = "lanes wait for a block that their branch does not dominate";
                return Err(Error::unsupported(self.writer.loc, cause));
            }
            let (mut busy, mut kept) = (self.taken_at(to), PerFile::<RegSet>::default());
            if let Some(&other) = succs.iter().find(|&&other| other != to) {
                kept = self.read_by(block, other);
                // The lanes that leave a divergent loop are off by now.
                let body = &*self.writer.body;
                if pseudo_of(body, branches[0]) == Some(Pseudo::S_CBRANCH_EXECNZ)
                    && body.uses(branches[0]) == [to.into()]
                {
                    (kept[File::Vector], kept[File::Accumulator]) = Default::default();
                }
            }
            let files = &mut self.memory.files;
            let has_spare = |file| (files[file].open - busy[file] - kept[file]).first().is_some();
            let hoists = succs.len() == 1
                || succs.len() == 2
                    && !has_hoisted
                    && to <= block
                    && moves.iter().all(|it| !kept[it.file].contains(it.to) && has_spare(it.file));
            if hoists {
                busy = PerFile::from_fn(|file| busy[file] | kept[file]);
            }
            let start = self.writer.list.len();
            // A move of the block's own must not be paired with one of the edge's.
            self.writer.first_added = Inst::new(self.writer.body.inst_count());
            self.writer.parallel_copy(&mut moves, |file| files[file].spare(busy[file]))?;
            tracing::debug!(from = %block, %to, is_split = !hoists, "copies on an edge");
            has_hoisted |= hoists;
            if !hoists {
                self.split(block, to, start, &branches);
            }
        }
        self.memory.moves = moves;
        // The copies for the nearer block come last, so that they can fall through to it.
        self.memory.splits[first_split..].reverse();
        self.writer.list.extend(branches);
        std::mem::swap(self.writer.body.insts_mut(block), self.writer.list);
        self.writer.list.clear();
        Ok(())
    }

    /// Whether the lanes that `from` turns off are turned on again in `to`.
    fn is_for_inactive_lanes(&self, from: Block, to: Block, branches: &[Inst]) -> bool {
        let (body, ops) = (&*self.writer.body, &self.code.ops[self.code.blocks[from].ops.clone()]);
        let is_for_active_lanes =
            |&&it: &&Inst| pseudo_of(body, it) == Some(Pseudo::S_CBRANCH_EXECNZ);
        self.code.blocks[from].changes_exec
            && ops.iter().rev().any(|op| op.kind == Kind::DisableLanes)
            && branches
                .iter()
                .find(|it| !is_for_active_lanes(it))
                .is_some_and(|&it| body.uses(it) == [to.into()])
    }

    /// Splits a critical edge, with what was written from `start` on as the new block.
    fn split(&mut self, from: Block, to: Block, start: usize, branches: &[Inst]) {
        self.writer.push(Pseudo::S_BRANCH, &[], &[to.into()]);
        let body = &mut *self.writer.body;
        let split = body.new_block();
        body.insts_mut(split).extend(self.writer.list.drain(start..));
        for &branch in branches {
            if body.uses(branch) == [to.into()] {
                body.uses_mut(branch)[0] = split.into();
            }
        }
        self.memory.splits.push((from, split));
    }
}
