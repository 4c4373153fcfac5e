//! Where values are when a block starts, and the copies on the edges into it.
//!
//! The first predecessor decides, so its edge needs no copies. For a join that is the block where
//! lanes began to wait, and the copies of every other edge run with just the lanes that take it.

use super::assign::Assigner;
use super::code::*;
use super::place::Claim;
use super::set::RegSet;
use super::write::Move;
use gisel::ir::{Block, Entity, Inst, Operand};
use gisel::{Error, Result};
use gisel_amdgpu_isa::Pseudo;
use smallvec::SmallVec;

impl Assigner<'_> {
    /// The results of a block's phis that something reads, with their positions.
    fn live_phis(&self, block: Block) -> impl Iterator<Item = (usize, Value)> {
        let code = &*self.code;
        code.phis(block).filter_map(|position| {
            let result = code.words[code.ops[position].start as usize];
            (!result.role.contains(Role::DIES)).then_some((position, result.value))
        })
    }

    /// The registers that are spoken for where `block` starts.
    fn taken_at(&self, block: Block) -> PerFile<RegSet> {
        let (code, mut taken) = (&*self.code, PerFile::<RegSet>::default());
        for live in &code.live_ins[code.blocks[block].live_ins.clone()] {
            taken[code.values[live.value].file].insert(live.at);
        }
        for value in self.live_phis(block).map(|(_, value)| &code.values[value]) {
            if value.home != NOWHERE {
                taken[value.file].insert(value.home);
            }
        }
        taken
    }

    pub(super) fn enter(&mut self, block: Block) -> Result<()> {
        self.now = self.code.blocks[block].ops.start as u32;
        if block == Block::ENTRY {
            return Ok(());
        }
        self.settle_phis(block, None)?;
        let (code, files) = (&mut *self.code, &mut self.memory.files);
        FILES.into_iter().for_each(|file| files[file].taken = RegSet::EMPTY);
        for index in code.blocks[block].live_ins.clone() {
            let LiveIn { value, at } = code.live_ins[index];
            files[code.values[value].file].put(code, value, at);
        }
        for position in code.phis(block) {
            let Word { value, file, role, .. } = code.words[code.ops[position].start as usize];
            if !role.contains(Role::DIES) {
                let home = code.values[value].home;
                files[file].put(code, value, home);
                files[file].claim_group(code, value, home, position as u32);
            }
        }
        Ok(())
    }

    /// Chooses registers for the phis of `block` that have none: those with an input from the
    /// predecessor numbered `pred`, or all.
    fn settle_phis(&mut self, block: Block, pred: Option<usize>) -> Result<()> {
        let mut taken = None;
        // Phis that can stay where their input is have the first choice.
        let rounds = if pred > Some(0) { &[false, true][..] } else { &[true] };
        let phis = self.code.phis(block);
        for (may_move, position) in
            rounds.iter().flat_map(|&it| phis.clone().map(move |at| (it, at)))
        {
            let (Word { value, file, role, .. }, input) =
                self.code.phi(position, pred.unwrap_or(0));
            let input = pred.and(self.code.values.get(input)).map(|input| input.at);
            let is_settled = self.code.values[value].home != NOWHERE || role.contains(Role::DIES);
            if is_settled || pred.is_some() && input.is_none() {
                continue;
            }
            let home = match input {
                Some(at) if pred == Some(0) => at,
                _ => {
                    let taken = &mut taken.get_or_insert_with(|| self.taken_at(block))[file];
                    if !may_move && input.is_some_and(|at| taken.contains(at)) {
                        continue;
                    }
                    let home = self.choose_home(value, input, *taken)?;
                    taken.insert(home);
                    home
                }
            };
            self.code.values[value].home = home;
            self.claim_for_inputs(block, position, home);
        }
        Ok(())
    }

    fn choose_home(&mut self, phi: Value, input: Option<u16>, taken: RegSet) -> Result<u16> {
        let file = self.code.values[phi].file;
        loop {
            let registers = &mut self.memory.files[file];
            let free = registers.open - taken;
            let kept = input.filter(|&at| free.contains(at));
            if let Some(at) =
                kept.or_else(|| registers.choose(self.code, (phi, 1), free, None, self.now))
            {
                registers.used.insert(at);
                return Ok(at);
            }
            if !self.open_more(file) {
                return Err(Error::internal(self.writer.loc, "no register is left for a phi"));
            }
        }
    }

    /// Keeps a phi's register free for the inputs that are still to be computed.
    fn claim_for_inputs(&mut self, block: Block, position: usize, home: u16) {
        let code = &*self.code;
        let (mut from, mut until) = (FOREVER, 0);
        let mut inputs = SmallVec::<[(usize, u8); 4]>::from_slice(&[(position, 0)]);
        while let Some((phi, depth)) = inputs.pop() {
            for input in code.words[code.ops[phi].uses()].iter().take(8) {
                let Some(born) = code.values.get(input.value).map(|input| input.born) else {
                    continue;
                };
                if born <= self.now || code.phis(block).contains(&(born as usize)) {
                    continue;
                }
                until = until.max(born);
                match code.ops[born as usize].kind {
                    Kind::Phi if depth < 2 => inputs.push((born as usize, depth + 1)),
                    _ => from = from.min(born),
                }
            }
        }
        let file = code.words[code.ops[position].start as usize].file;
        self.memory.files[file].claims[usize::from(home)] = Claim { from, until };
    }

    /// Fills `moves` with what the edge needs, and returns the registers that it reads.
    fn plan_edge(
        &mut self,
        from: Block,
        to: Block,
        moves: &mut Vec<Move>,
    ) -> Result<PerFile<RegSet>> {
        let pred = pred_index(self.cfg.preds(to), from);
        if pred == 0 {
            let code = &mut *self.code;
            for live in &mut code.live_ins[code.blocks[to].live_ins.clone()] {
                live.at = code.values[live.value].at;
            }
        }
        self.settle_phis(to, Some(pred))?;
        let (code, mut read) = (&*self.code, PerFile::<RegSet>::default());
        let lives = code.live_ins[code.blocks[to].live_ins.clone()].iter();
        let phis = self.live_phis(to).map(|(at, it)| (code.phi(at, pred).1, code.values[it].home));
        moves.clear();
        for (value, to) in lives.map(|live| (live.value, live.at)).chain(phis) {
            if let Some(&ValueData { file, at, .. }) = code.values.get(value) {
                read[file].insert(at);
                if at != to {
                    moves.push(Move { file, to, from: at });
                }
            }
        }
        Ok(read)
    }

    /// Ends a block with its branches. The copies of an edge go before them where the other edge
    /// cannot tell, and else in a block of their own.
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
        let mut other_moves = std::mem::take(&mut self.memory.other_moves);
        let mut has_hoisted = false;
        // Back edges come first: they run most often.
        let mut order = SmallVec::<[Block; 2]>::from_slice(succs);
        order.sort_unstable();
        for &to in &order {
            self.plan_edge(block, to, &mut moves)?;
            if moves.is_empty() {
                continue;
            }
            if self.is_waiting_edge(block, to, &branches) {
                let cause = "lanes wait for a block that their branch does not dominate";
                return Err(Error::unsupported(self.writer.loc, cause));
            }
            let (mut busy, mut kept) = (self.taken_at(to), PerFile::<RegSet>::default());
            if let Some(&other) = succs.iter().find(|&&other| other != to) {
                kept = self.plan_edge(block, other, &mut other_moves)?;
                // The lanes that leave a divergent loop are off by now.
                let body = &*self.writer.body;
                if pseudo_of(body, branches[0]) == Some(Pseudo::S_CBRANCH_EXECNZ)
                    && body.uses(branches[0]) == [to.into()]
                {
                    kept[File::Vector] = RegSet::EMPTY;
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
                busy = PerFile(FILES.map(|file| busy[file] | kept[file]));
            }
            let start = self.writer.list.len();
            // A move of the block's own must not be paired with one of the edge's.
            self.writer.first_added = Inst::new(self.writer.body.inst_count());
            self.writer.parallel_copy(&mut moves, |file| files[file].spare(busy[file]))?;
            has_hoisted |= hoists;
            if !hoists {
                self.split(block, to, start, &branches);
            }
        }
        (self.memory.moves, self.memory.other_moves) = (moves, other_moves);
        self.writer.list.extend(branches);
        std::mem::swap(self.writer.body.insts_mut(block), self.writer.list);
        self.writer.list.clear();
        Ok(())
    }

    /// Whether the lanes that `from` puts to sleep wake up in `to`.
    fn is_waiting_edge(&self, from: Block, to: Block, branches: &[Inst]) -> bool {
        let (body, ops) = (&*self.writer.body, &self.code.ops[self.code.blocks[from].ops.clone()]);
        let awake = |&&it: &&Inst| pseudo_of(body, it) == Some(Pseudo::S_CBRANCH_EXECNZ);
        ops.iter().any(|op| op.kind == Kind::Narrow)
            && branches.iter().find(|it| !awake(it)).is_some_and(|&it| body.uses(it) == [to.into()])
    }

    /// Moves what was written from `start` on into a new block on the edge.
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
