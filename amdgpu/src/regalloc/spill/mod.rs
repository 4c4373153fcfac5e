//! Lowers the pressure in one register file to a limit, after Braun and Hack.
//!
//! First it picks values to *spill globally*: those cross between blocks only in their spill slots.
//! Then, in each block, it evicts the value whose next use is farthest away, as Belady does. Unlike
//! in the paper, a value is stored once, at its definition, and every value that is not spilled
//! globally is back in a register at the end of each block. So edges need no spill code, and a
//! store runs with all the lanes that have the value.

mod calls;
mod phis;
mod plan;
mod prefetch;
mod slots;

use super::code::*;
use super::liveness::for_each_live_on_edge;
use crate::machine::nesting::Nesting;
use gisel::analysis::cfg::Cfg;
use gisel::ir::{Block, Entity, Inst, SideTable};
pub use plan::{AGPR_SLACK, Plan, Reserved};
use std::cmp::Reverse;

const NEVER: u32 = u32::MAX;

#[derive(Clone, Copy, Default)]
struct State {
    /// The spill weight: what reloading it at each use would cost.
    weight: u32,
    next_use: u32,
    /// The last set that it was a member of.
    stamp: u32,
    is_spilled_globally: bool,
    /// Its index in [`Spiller::residents`], while it is in a register.
    resident: Option<u16>,
    is_reloaded: bool,
    /// Whether a phi or another block reads it.
    escapes: bool,
    /// For a spilled phi: its last use comes before the next store of an input, so it needs no slot
    /// but its phi slot.
    lives_in_phi_slot: bool,
    /// A spilled phi to whose slot it can be stored as soon as it is defined.
    early_store_to: Option<Value>,
    /// That phi heads a loop of one block, so its slot keeps the value for the code after the loop.
    outlives_loop_in_phi_slot: bool,
}

impl State {
    /// The slot that `value` is reloaded from.
    fn slot(&self, value: Value) -> u32 {
        match self.shared_slot() {
            Some(slot) => slot,
            None if self.lives_in_phi_slot => phi_slot(value),
            None => own_slot(value),
        }
    }

    /// The slot of a phi that serves as its own too.
    fn shared_slot(&self) -> Option<u32> {
        self.early_store_to.filter(|_| self.outlives_loop_in_phi_slot).map(phi_slot)
    }
}

/// A value that is in a register.
#[derive(Clone, Copy)]
struct Resident {
    value: Value,
    next_use: u32,
    /// The distance to its next use is shifted left by this, so that rematerialisable values go
    /// first.
    distance_shift: u8,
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
    nesting: Nesting,
    stamp: u32,
    set: Vec<Value>,
    residents: Vec<Resident>,
    /// For each word, the next use of its value after its own operation.
    next_uses: Vec<u32>,
}

// Until they are coloured, slots are numbered after values. The inputs of a spilled phi are stored
// to a second slot, so that the store for one phi cannot overwrite what another has yet to read.
fn own_slot(value: Value) -> u32 {
    2 * value.index() as u32
}

fn phi_slot(phi: Value) -> u32 {
    own_slot(phi) + 1
}

fn is_rematerializable(code: &Code, value: Value) -> bool {
    matches!(code.values[value].origin, Origin::Constant(_) | Origin::Argument(_))
}

/// Where in a block spill code for `file` may go. SGPRs do not care which lanes are active.
fn span(file: File, ops: &[Op], phis: usize) -> std::ops::Range<usize> {
    if file.is_per_lane() { all_lanes_span(ops, phis) } else { phis..ops.len() }
}

fn live_phis(code: &Code, block: Block) -> impl Iterator<Item = Value> {
    code.live_phis(block).map(|(_, value)| value)
}

impl Spiller {
    /// Needs annotated code, and leaves it to be annotated again. `None` if the code grows too
    /// large.
    pub fn run(
        &mut self,
        code: &mut Code,
        cfg: &Cfg,
        (file, limit, kept_by_calls): (File, u32, u32),
        forced_spills: &[Value],
    ) -> Option<Spills> {
        self.states.reset(code.values.len(), State { next_use: NEVER, ..State::default() });
        self.stamp = 0;
        self.nesting.compute(cfg);
        if code.blocks.len() > 1 {
            for &value in forced_spills {
                self.states[value].is_spilled_globally = code.values[value].file == file;
            }
            self.choose_global_spills(code, cfg, file, limit);
            self.spill_phis(code, cfg, file)?;
        }
        self.next_uses.resize(code.words.len(), NEVER);
        // The live-outs are collected first, since rebuilding moves the phis that they come from.
        let mut live_outs = gisel::analysis::cfg::Groups::<Block, Value>::default();
        for block in code.block_ids() {
            for &next in cfg.succs(block) {
                for_each_live_on_edge(code, cfg, (block, next), |value| {
                    if code.values[value].file == file {
                        live_outs.add(block, value);
                    }
                });
            }
        }
        live_outs.finish(code.blocks.len());
        code.rebuild(|code, block, ops| {
            self.spill_in_block(
                code,
                block,
                ops,
                live_outs.get(block),
                (file, limit as usize, kept_by_calls),
            );
        });
        if !code.is_too_large() {
            self.store_at_definitions(code, file);
        }
        (!code.is_too_large()).then(|| self.color_slots(code, file))
    }

    /// Chooses the values to spill globally, those of least weight first.
    fn choose_global_spills(&mut self, code: &Code, cfg: &Cfg, file: File, limit: u32) {
        for block in code.block_ids() {
            let weight = self.nesting.weight(block);
            for op in &code.ops[code.blocks[block].ops.clone()] {
                for word in code.words[op.words()].iter().filter(|word| word.value != Value::NONE) {
                    // The words of a tuple share their instructions and their waits.
                    let cost = match code.values[word.value].group {
                        _ if is_rematerializable(code, word.value) => 2,
                        group if group != NONE && code.members(group).len() >= 4 => 2,
                        _ => 8,
                    };
                    let state = &mut self.states[word.value];
                    state.weight = state.weight.saturating_add(cost * weight);
                }
            }
        }
        for block in code.block_ids().filter(|&block| code.blocks[block].max_pressure[file] > limit)
        {
            // A value that is only live through the block makes room at no cost to it.
            let excess = (code.blocks[block].max_pressure[file] - limit) as usize;
            self.stamp += 1;
            for op in &code.ops[code.blocks[block].ops.clone()][code.blocks[block].phis..] {
                code.words[op.uses()]
                    .iter()
                    .for_each(|it| self.states[it.value].stamp = self.stamp);
            }
            let live_through = self.collect(code, file, code.live_into(block));
            self.keep_only(code, live_through.saturating_sub(excess));

            // The block's own values get what they need, from an eighth to a half of the registers.
            let entering = code.live_into(block).chain(live_phis(code, block));
            let entering = entering.filter(|&it| code.values[it].file == file).count() as u32;
            let own = code.blocks[block].max_pressure[file].saturating_sub(entering);
            let own = if file.is_per_lane() && self.nesting.is_in_loop(block) { own } else { 0 };
            let most = (limit - own.clamp(limit / 8, limit / 2)) as usize;
            self.stamp += 1;
            self.collect(code, file, code.live_into(block).chain(live_phis(code, block)));
            self.keep_only(code, most);
            while self.collect_live_outs(code, cfg, block, file) > most {
                self.keep_only(code, most);
            }
        }
    }

    /// Fills `set` with what needs a register at the end of `block`, and returns its size. A phi
    /// stands for its input. The input of a spilled phi is stored anyway, so it gets no weight.
    fn collect_live_outs(&mut self, code: &Code, cfg: &Cfg, block: Block, file: File) -> usize {
        self.stamp += 1;
        let phis = || {
            cfg.succs(block).iter().flat_map(|&next| code.live_phis(next).map(move |it| (next, it)))
        };
        for (next, (position, phi)) in phis() {
            let input = code.phi(position, pred_index(cfg.preds(next), block)).1;
            match (input, self.states[phi].is_spilled_globally) {
                (Value::NONE, _) => {}
                (_, false) => self.states[input].stamp = self.stamp,
                (_, true) if code.values[input].block == block => self.states[input].weight = 0,
                _ => {}
            }
        }
        self.collect(code, file, cfg.succs(block).iter().flat_map(|&next| code.live_into(next)));
        let is_kept =
            |&phi: &Value| code.values[phi].file == file && !self.states[phi].is_spilled_globally;
        self.set.extend(phis().map(|(_, (_, phi))| phi).filter(is_kept));
        self.set.len()
    }

    /// Fills `set` with those `values` that have no stamp yet and are not spilled globally. Returns
    /// how many there are, the spilled ones included.
    fn collect(&mut self, code: &Code, file: File, values: impl Iterator<Item = Value>) -> usize {
        self.set.clear();
        let mut count = 0;
        for value in values.filter(|&value| code.values[value].file == file) {
            let state = &mut self.states[value];
            if std::mem::replace(&mut state.stamp, self.stamp) != self.stamp {
                count += 1;
                self.set.extend((!state.is_spilled_globally).then_some(value));
            }
        }
        count
    }

    /// Spills globally all of `set` but the `count` heaviest, and the rest of their tuples.
    fn keep_only(&mut self, code: &Code, count: usize) {
        if count < self.set.len() {
            self.set.select_nth_unstable_by_key(count, |&it| (Reverse(self.states[it].weight), it));
            for &value in &self.set[count..] {
                let state = &mut self.states[value];
                tracing::debug!(value = value.index(), state.weight, "spilled across blocks");
                state.is_spilled_globally = true;
                let ValueData { group, file, .. } = code.values[value];
                if group != NONE && file.is_per_lane() {
                    for &member in code.members(group) {
                        self.states[member].is_spilled_globally = true;
                    }
                }
            }
        }
    }

    /// Rewrites one block with its reloads. `live_outs` must be in registers at its end.
    fn spill_in_block(
        &mut self,
        code: &mut Code,
        block: Block,
        ops: &[Op],
        live_outs: &[Value],
        (file, limit, kept_by_calls): (File, usize, u32),
    ) {
        let phis = code.blocks[block].phis;
        let end = span(file, ops, phis).end;
        live_outs.iter().for_each(|&value| self.states[value].next_use = end as u32);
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
            self.reload_and_evict(code, op.inst, position, limit.saturating_sub(results));
            let mut words = op.words();
            if op.kind == Kind::Call {
                self.cross_call(code, (op, position), (file, kept_by_calls));
                words = op.defs();
            }
            for index in words.filter(|&index| code.words[index].file == file) {
                self.set_next_use(code, code.words[index].value, self.next_uses[index]);
            }
            code.ops.push(*op);
        }
        self.set.clear();
        self.set.extend_from_slice(live_outs);
        let last = ops.last().map_or(code.ops[0].inst, |op| op.inst);
        self.reload_and_evict(code, last, end, limit);
        code.ops.extend_from_slice(&ops[end..]);
        for Resident { value, .. } in self.residents.drain(..) {
            (self.states[value].resident, self.states[value].next_use) = (None, NEVER);
        }
    }

    /// Records that a value is in a register until `next_use`, or frees it if that is [`NEVER`].
    fn set_next_use(&mut self, code: &Code, value: Value, next_use: u32) {
        self.states[value].next_use = next_use;
        match (self.states[value].resident, next_use) {
            (Some(resident), NEVER) => self.evict(resident.into()),
            (Some(resident), _) => self.residents[usize::from(resident)].next_use = next_use,
            (None, NEVER) => {}
            (None, _) => {
                self.states[value].resident = Some(self.residents.len() as u16);
                let distance_shift = if is_rematerializable(code, value) { 2 } else { 0 };
                self.residents.push(Resident { value, next_use, distance_shift });
            }
        }
    }

    fn evict(&mut self, resident: usize) {
        self.states[self.residents.swap_remove(resident).value].resident = None;
        if let Some(moved) = self.residents.get(resident) {
            self.states[moved.value].resident = Some(resident as u16);
        }
    }

    /// Reloads the values of `set`, and evicts others until at most `room` are in registers.
    fn reload_and_evict(&mut self, code: &mut Code, inst: Inst, position: usize, room: usize) {
        for index in 0..self.set.len() {
            let value = self.set[index];
            let state = &mut self.states[value];
            if state.resident.is_none() && !code.is_too_large() {
                state.is_reloaded = !is_rematerializable(code, value);
                let kind =
                    if state.is_reloaded { Kind::Reload(state.slot(value)) } else { Kind::Remat };
                tracing::debug!(value = value.index(), from_slot = state.is_reloaded, "reloaded");
                let reload = code.new_op(kind, inst, Some(value), None);
                code.ops.push(reload);
                code.values[value].is_reloaded = true;
            }
            self.set_next_use(code, value, position as u32);
        }
        while self.residents.len() > room {
            let gain = |it: &Resident| (it.next_use - position as u32) << it.distance_shift;
            let most = self.residents.iter().map(gain).max().filter(|&most| most > 0);
            match self.residents.iter().position(|it| Some(gain(it)) == most) {
                Some(resident) => self.evict(resident),
                None => break,
            }
        }
    }

    fn store_at_definitions(&mut self, code: &mut Code, file: File) {
        let store = |code: &mut Code, op: &Op| {
            for index in op.defs() {
                let value = code.words[index].value;
                let state = &self.states[value];
                if state.is_reloaded
                    && state.shared_slot().is_none()
                    && op.kind != Kind::Reload(state.slot(value))
                {
                    let store =
                        code.new_op(Kind::Spill(own_slot(value)), op.inst, None, Some(value));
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
