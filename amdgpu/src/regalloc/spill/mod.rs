//! Lowers the pressure in one register file to a limit, after Braun and Hack.
//!
//! First it demotes values: a demoted value crosses between blocks only in its spill slot. Then, in
//! each block, it evicts whatever is read farthest ahead. Unlike in the paper, a value is stored once,
//! where it is defined, and what is not demoted is back in a register at the end of every block. So
//! edges need no spill code, and a store runs with all the lanes that have the value.

mod phis;
mod plan;
mod slots;

use super::code::*;
use super::liveness::for_live_across;
use gisel::analysis::cfg::Cfg;
use gisel::ir::{Block, Entity, Inst, SideTable};
pub use plan::{AGPR_SLACK, Plan, Reserved};
use slots::{Nesting, find_nesting};
use std::cmp::Reverse;

const NEVER: u32 = u32::MAX;
/// A use in a loop counts as eight outside it, down to this depth.
const DEEPEST: u32 = 8;

#[derive(Clone, Copy, Default)]
struct State {
    /// What reloading it at each use would cost.
    weight: u32,
    next_use: u32,
    /// The last set that it was put in.
    stamp: u32,
    is_demoted: bool,
    /// Its index among the residents, if it is one.
    seat: Option<u16>,
    is_reloaded: bool,
    /// Whether a phi or another block reads it.
    escapes: bool,
    /// For a demoted phi: its last read comes before the next arrival, so it needs no second slot.
    stays_where_it_arrives: bool,
    /// A demoted phi whose slot it can be stored to as soon as it is defined.
    arrives_early: Option<Value>,
}

impl State {
    /// The slot that `value` is reloaded from.
    fn slot(&self, value: Value) -> u32 {
        if self.stays_where_it_arrives { arrival_slot(value) } else { own_slot(value) }
    }
}

/// A value that is in a register.
#[derive(Clone, Copy)]
struct Resident {
    value: Value,
    next_use: u32,
    /// Its distance counts `1 << eagerness` times.
    eagerness: u8,
}

/// What spilling one file took.
#[derive(Clone, Copy, Default)]
pub struct Spills {
    pub slots: u32,
    pub stores: u32,
}

#[derive(Default)]
pub struct Spiller {
    states: SideTable<Value, State>,
    nesting: SideTable<Block, Nesting>,
    stamp: u32,
    set: Vec<Value>,
    residents: Vec<Resident>,
    /// For each word, the next use of its value after its own operation.
    next_uses: Vec<u32>,
}

// Until they are numbered, slots are named after values. A demoted phi gets its inputs through a
// second slot, so that a store for one phi cannot overwrite what another still has to read.
fn own_slot(value: Value) -> u32 {
    2 * value.index() as u32
}

fn arrival_slot(phi: Value) -> u32 {
    own_slot(phi) + 1
}

fn can_be_remade(code: &Code, value: Value) -> bool {
    matches!(code.values[value].origin, Origin::Constant(_) | Origin::Argument(_))
}

/// Where in a block the code for `file` may go. SGPRs do not care which lanes are active.
fn span(file: File, ops: &[Op], phis: usize) -> std::ops::Range<usize> {
    if file.is_per_lane() { full_span(ops, phis) } else { phis..ops.len() }
}

fn live_phis(code: &Code, block: Block) -> impl Iterator<Item = Value> {
    code.live_phis(block).map(|(_, value)| value)
}

impl Spiller {
    /// Needs annotated code, and leaves it to be annotated again. Gives up if it is overgrown.
    pub fn run(
        &mut self,
        code: &mut Code,
        cfg: &Cfg,
        (file, limit): (File, u32),
        crowded_out: &[Value],
    ) -> Option<Spills> {
        self.states.reset(code.values.len(), State { next_use: NEVER, ..State::default() });
        self.stamp = 0;
        find_nesting(cfg, &mut self.nesting);
        if code.blocks.len() > 1 {
            for &value in crowded_out {
                self.states[value].is_demoted = code.values[value].file == file;
            }
            self.demote(code, cfg, file, limit);
            self.move_demoted_to_slots(code, cfg, file)?;
        }
        self.next_uses.resize(code.words.len(), NEVER);
        // Positions change as blocks are rebuilt, so their ends are read beforehand.
        let mut exits = gisel::analysis::cfg::Groups::<Block, Value>::default();
        for block in code.block_ids() {
            for &next in cfg.succs(block) {
                for_live_across(code, cfg, (block, next), |value| {
                    if code.values[value].file == file {
                        exits.add(block, value);
                    }
                });
            }
        }
        exits.finish(code.blocks.len());
        code.rebuild(|code, block, ops| {
            self.evict_within(code, block, ops, exits.get(block), (file, limit as usize));
        });
        if !code.is_overgrown() {
            self.store_at_definitions(code, file);
        }
        (!code.is_overgrown()).then(|| self.number_slots(code, file))
    }

    fn demote(&mut self, code: &Code, cfg: &Cfg, file: File, limit: u32) {
        for block in code.block_ids() {
            let weight = 1 << (3 * self.nesting[block].depth.min(DEEPEST));
            for op in &code.ops[code.blocks[block].ops.clone()] {
                for word in code.words[op.words()].iter().filter(|word| word.value != Value::NONE) {
                    let cost = if can_be_remade(code, word.value) { weight } else { 4 * weight };
                    let state = &mut self.states[word.value];
                    state.weight = state.weight.saturating_add(cost);
                }
            }
        }
        for block in code.block_ids().filter(|&block| code.blocks[block].pressure[file] > limit) {
            // What only passes through makes room at no cost to this block.
            let excess = (code.blocks[block].pressure[file] - limit) as usize;
            self.stamp += 1;
            for op in &code.ops[code.blocks[block].ops.clone()][code.blocks[block].phis..] {
                code.words[op.uses()]
                    .iter()
                    .for_each(|it| self.states[it.value].stamp = self.stamp);
            }
            let passing = self.collect(code, file, code.live_into(block));
            self.keep_only(passing.saturating_sub(excess));

            // The rest of the registers are for the block's own work.
            let most = (limit - limit / 8) as usize;
            self.stamp += 1;
            self.collect(code, file, code.live_into(block).chain(live_phis(code, block)));
            self.keep_only(most);
            self.stamp += 1;
            let entering = |&next: &Block| code.live_into(next).chain(live_phis(code, next));
            self.collect(code, file, cfg.succs(block).iter().flat_map(entering));
            self.keep_only(most);
        }
    }

    /// Makes a set of those `values` that have no stamp yet and are not demoted. Returns how many
    /// there are, with the demoted ones.
    fn collect(&mut self, code: &Code, file: File, values: impl Iterator<Item = Value>) -> usize {
        self.set.clear();
        let mut count = 0;
        for value in values.filter(|&value| code.values[value].file == file) {
            let state = &mut self.states[value];
            if std::mem::replace(&mut state.stamp, self.stamp) != self.stamp {
                count += 1;
                self.set.extend((!state.is_demoted).then_some(value));
            }
        }
        count
    }

    /// Demotes all of the set but the `count` that are used most.
    fn keep_only(&mut self, count: usize) {
        if count < self.set.len() {
            self.set.select_nth_unstable_by_key(count, |&it| (Reverse(self.states[it].weight), it));
            self.set[count..].iter().for_each(|&value| self.states[value].is_demoted = true);
        }
    }

    fn evict_within(
        &mut self,
        code: &mut Code,
        block: Block,
        ops: &[Op],
        exits: &[Value],
        (file, limit): (File, usize),
    ) {
        let phis = code.blocks[block].phis;
        let end = span(file, ops, phis).end;
        exits.iter().for_each(|&value| self.states[value].next_use = end as u32);
        for (position, op) in ops.iter().enumerate().skip(phis).rev() {
            if op.has(Effects::DEAD) {
                continue;
            }
            for index in op.words().filter(|&index| code.words[index].file == file) {
                self.next_uses[index] = self.states[code.words[index].value].next_use;
            }
            for (range, next_use) in [(op.defs(), NEVER), (op.uses(), position as u32)] {
                for word in code.words[range].iter().filter(|word| word.file == file) {
                    self.states[word.value].next_use = next_use;
                }
            }
        }
        let results = ops[..phis].iter().map(|phi| code.result(phi).value);
        for value in code.live_into(block).chain(results) {
            if code.values[value].file == file {
                self.set_next_use(code, value, self.states[value].next_use);
            }
        }

        code.ops.extend_from_slice(&ops[..phis]);
        for (position, op) in ops[..end].iter().enumerate().skip(phis) {
            if op.has(Effects::DEAD) {
                continue;
            }
            let is_ours = |word: &&Word| word.file == file;
            self.set.clear();
            self.set.extend(code.words[op.uses()].iter().filter(is_ours).map(|word| word.value));
            let results = code.words[op.defs()].iter().filter(is_ours);
            let results = results.filter(|word| !word.role.contains(Role::TIED)).count();
            self.bring_in(code, op.inst, position, limit.saturating_sub(results));
            for index in op.words().filter(|&index| code.words[index].file == file) {
                self.set_next_use(code, code.words[index].value, self.next_uses[index]);
            }
            code.ops.push(*op);
        }
        self.set.clear();
        self.set.extend_from_slice(exits);
        let last = ops.last().map_or(code.ops[0].inst, |op| op.inst);
        self.bring_in(code, last, end, limit);
        code.ops.extend_from_slice(&ops[end..]);
        for Resident { value, .. } in self.residents.drain(..) {
            (self.states[value].seat, self.states[value].next_use) = (None, NEVER);
        }
    }

    /// A value is in a register from now on, if it is read again.
    fn set_next_use(&mut self, code: &Code, value: Value, next_use: u32) {
        self.states[value].next_use = next_use;
        match (self.states[value].seat, next_use) {
            (Some(seat), NEVER) => self.evict(seat.into()),
            (Some(seat), _) => self.residents[usize::from(seat)].next_use = next_use,
            (None, NEVER) => {}
            (None, _) => {
                self.states[value].seat = Some(self.residents.len() as u16);
                let eagerness = if can_be_remade(code, value) { 2 } else { 0 };
                self.residents.push(Resident { value, next_use, eagerness });
            }
        }
    }

    fn evict(&mut self, seat: usize) {
        self.states[self.residents.swap_remove(seat).value].seat = None;
        if let Some(moved) = self.residents.get(seat) {
            self.states[moved.value].seat = Some(seat as u16);
        }
    }

    /// Reloads the values of the set, and leaves at most `room` values in registers.
    fn bring_in(&mut self, code: &mut Code, inst: Inst, position: usize, room: usize) {
        for index in 0..self.set.len() {
            let value = self.set[index];
            let state = &mut self.states[value];
            if state.seat.is_none() && !code.is_overgrown() {
                state.is_reloaded = !can_be_remade(code, value);
                let kind =
                    if state.is_reloaded { Kind::Load(state.slot(value)) } else { Kind::Remake };
                let reload = code.new_op(kind, inst, Some(value), None);
                code.ops.push(reload);
            }
            self.set_next_use(code, value, position as u32);
        }
        while self.residents.len() > room {
            let gain = |it: &Resident| (it.next_use - position as u32) << it.eagerness;
            let most = self.residents.iter().map(gain).max().filter(|&most| most > 0);
            match self.residents.iter().position(|it| Some(gain(it)) == most) {
                Some(seat) => self.evict(seat),
                None => break,
            }
        }
    }

    fn store_at_definitions(&mut self, code: &mut Code, file: File) {
        let store = |code: &mut Code, op: &Op| {
            for index in op.defs() {
                let value = code.words[index].value;
                let state = &self.states[value];
                if state.is_reloaded && op.kind != Kind::Load(state.slot(value)) {
                    let store =
                        code.new_op(Kind::Store(own_slot(value)), op.inst, None, Some(value));
                    code.ops.push(store);
                }
            }
        };
        code.rebuild(|code, block, ops| {
            let phis = code.blocks[block].phis;
            let start = span(file, ops, phis).start;
            code.ops.extend_from_slice(&ops[..start]);
            ops[..phis].iter().for_each(|phi| store(code, phi));
            for op in &ops[start..] {
                code.ops.push(*op);
                store(code, op);
            }
        });
    }
}
