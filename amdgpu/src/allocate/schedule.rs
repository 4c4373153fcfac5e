//! Orders the operations within each block: first for occupancy, then for latency.
//!
//! Where the order of the source costs waves, each value is computed when something asks for it,
//! and whatever frees a register runs as soon as it can. Then loads move up, each with the arithmetic
//! of its address, as far as the load before them and as far as registers are to spare.

use super::budget::Budget;
use super::code::*;
use super::demand::OnDemand;
use super::liveness::{for_live_outs, is_dead};
use crate::dialect::space;
use gisel::cfg::Cfg;
use gisel::ir::{Block, Body, MemFlags, Operand, SideTable};
use gisel_amdgpu_isa::{ImplicitReg, PseudoFlags};
use std::ops::Range;

/// How many nodes a load may pass.
const REACH: usize = 48;
/// Registers that are left for the gaps between tuples.
const SLACK: u32 = 4;
/// A load that moves must not cause a spill. The spiller counts a result beside the sources that it
/// could replace, and sets some SGPRs aside.
const SPILL_SLACK: Pressure = PerFile([24, 6]);
const NO_NODE: u32 = u32::MAX;

/// Memories that do not overlap, a bit for each.
pub type Memories = u8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Scalar,
    Local,
    Vector,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Freedom {
    Free,
    /// It stays between the stores to these memories.
    Load(Unit, Memories),
    Store(Memories),
    /// Nothing passes it.
    Barrier,
}

/// An operation, or several that SCC ties together.
#[derive(Clone, Copy)]
pub struct Node {
    start: u32,
    end: u32,
    pub freedom: Freedom,
    /// At least as many registers as are live at it.
    pressure: Pressure,
}

#[derive(Clone, Copy, Default)]
pub struct Fact {
    /// How many words of the block read it, and one more if it outlives the block.
    pub reads: u32,
    /// A count for the walk that has this stamp.
    stamp: u32,
    pub count: u32,
    /// The node of the current block that defines it.
    pub node: u32,
}

#[derive(Default)]
pub struct Scheduler {
    nodes: Vec<Node>,
    /// The nodes of each block, and the operations that they cover.
    blocks: SideTable<Block, (Range<usize>, Range<usize>)>,
    facts: SideTable<Value, Fact>,
    stamp: u32,
    spare_nodes: Vec<Node>,
    spare_ops: Vec<Op>,
    moving: Vec<usize>,
}

fn memories(space: u8) -> Memories {
    match space {
        space::FLAT => Memories::MAX,
        space::LOCAL | space::REGION => 1,
        space::PRIVATE => 2,
        _ => 4,
    }
}

/// How an operation may move, and whether it reads and writes SCC.
#[inline]
fn classify(code: &Code, body: &Body, op: &Op) -> (Freedom, bool, bool) {
    let info = match (op.kind, pseudo_of(body, op.inst)) {
        (Kind::Machine, Some(pseudo)) => pseudo.info(),
        (Kind::Inputs, _) => return (Freedom::Barrier, false, false),
        _ => return (Freedom::Free, false, false),
    };
    let sets_state =
        info.implicit_defs.iter().any(|it| !matches!(it, ImplicitReg::Scc | ImplicitReg::Vcc))
            || body.defs(op.inst).iter().any(|def| matches!(def, Operand::Phys(_)));
    let access = info.flags & (PseudoFlags::MAY_LOAD | PseudoFlags::MAY_STORE);
    let freedom = match body.mem(op.inst) {
        _ if sets_state => Freedom::Barrier,
        _ if info.flags.intersects(PseudoFlags::SIDE_EFFECTS | PseudoFlags::TERMINATOR) => {
            Freedom::Barrier
        }
        _ if access.is_empty() => Freedom::Free,
        Some(mem) if mem.is_simple() && access == PseudoFlags::MAY_LOAD && op.start < op.middle => {
            let unit = match mem.space {
                _ if code.words[op.start as usize].file == File::Scalar => Unit::Scalar,
                space::LOCAL => Unit::Local,
                _ => Unit::Vector,
            };
            let is_constant =
                mem.flags.contains(MemFlags::INVARIANT) || mem.space == space::CONSTANT;
            Freedom::Load(unit, if is_constant { 0 } else { memories(mem.space) })
        }
        Some(mem) if mem.is_simple() => Freedom::Store(memories(mem.space)),
        _ => Freedom::Barrier,
    };
    let has_scc = |regs: &[ImplicitReg]| regs.contains(&ImplicitReg::Scc);
    (freedom, has_scc(info.implicit_uses), has_scc(info.implicit_defs))
}

impl Node {
    #[inline]
    fn ops<'a>(&self, code: &'a Code) -> impl DoubleEndedIterator<Item = &'a Op> + use<'a> {
        code.ops[self.start as usize..self.end as usize].iter()
    }

    #[inline]
    pub fn defs<'a>(&self, code: &'a Code) -> impl Iterator<Item = &'a Word> + use<'a> {
        self.ops(code).flat_map(|op| &code.words[op.defs()])
    }

    #[inline]
    pub fn uses<'a>(&self, code: &'a Code) -> impl Iterator<Item = &'a Word> + use<'a> {
        self.ops(code).flat_map(|op| &code.words[op.uses()])
    }
}

impl Scheduler {
    /// Needs annotated code. Returns whether anything moved, so that it must be annotated again.
    pub fn run(&mut self, code: &mut Code, body: &Body, cfg: &Cfg, budget: &Budget) -> bool {
        if code.names_vcc {
            return false;
        }
        self.nodes.clear();
        self.blocks.clear();
        self.facts.clear();
        self.stamp = 0;
        let best = budget.room(Pressure::default());
        let mut peak = Pressure::default();
        for block in code.block_ids() {
            self.find_nodes(code, body, block);
            let mut pressure = code.blocks[block].pressure;
            if FILES.into_iter().any(|file| pressure[file] > best[file]) {
                pressure = self.lower_pressure(code, cfg, block, best);
            }
            peak.raise(pressure);
        }
        let room = budget.room(peak);
        let room = PerFile(FILES.map(|file| {
            let unspilled = budget.allowed(file).len().saturating_sub(SPILL_SLACK[file]);
            room[file].saturating_sub(SLACK).min(unspilled)
        }));
        let mut has_moved = false;
        for block in code.block_ids() {
            self.hoist_loads(code, cfg, block, room);
            has_moved |= self.commit(code, block);
        }
        has_moved
    }

    fn find_nodes(&mut self, code: &Code, body: &Body, block: Block) {
        let data = &code.blocks[block];
        let span = full_span(&code.ops[data.ops.clone()], data.phis);
        let span = data.ops.start + span.start..data.ops.start + span.end;
        let first = self.nodes.len();
        let reads_scc = |&inst| {
            pseudo_of(body, inst)
                .is_some_and(|it| it.info().implicit_uses.contains(&ImplicitReg::Scc))
        };
        let mut is_scc_live = body.terminators(block).iter().any(reads_scc);
        let pressure = data.pressure;
        if is_scc_live {
            let end = span.end as u32;
            self.nodes.push(Node { start: end, end, freedom: Freedom::Barrier, pressure });
        }
        for position in span.clone().rev() {
            let op = &code.ops[position];
            let (freedom, reads, writes) = classify(code, body, op);
            let start = position as u32;
            match self.nodes.last_mut() {
                Some(node) if is_scc_live => {
                    node.start = start;
                    if freedom != Freedom::Free || node.freedom != Freedom::Free {
                        node.freedom = Freedom::Barrier;
                    }
                }
                _ if is_dead(code, op) => {}
                _ => self.nodes.push(Node { start, end: start + 1, freedom, pressure }),
            }
            is_scc_live = reads || is_scc_live && !writes;
        }
        self.nodes[first..].reverse();
        self.blocks.push((first..self.nodes.len(), span));
    }

    /// Puts the operations in the order of their nodes, after the dead ones.
    fn commit(&mut self, code: &mut Code, block: Block) -> bool {
        let (nodes, span) = self.blocks[block].clone();
        let nodes = &self.nodes[nodes];
        if nodes.is_sorted_by_key(|node| node.start) {
            return false;
        }
        self.spare_ops.clear();
        self.spare_ops.extend(nodes.iter().flat_map(|node| node.ops(code)));
        let (dead, live) = code.ops[span.clone()].split_at_mut(span.len() - self.spare_ops.len());
        live.copy_from_slice(&self.spare_ops);
        for op in dead {
            *op =
                Op { kind: Kind::Undefined, is_pure: true, middle: op.start, end: op.start, ..*op };
        }
        true
    }

    /// Calls `visit` with what is read after the nodes of `block`.
    fn for_outputs(&self, code: &Code, cfg: &Cfg, block: Block, mut visit: impl FnMut(Value)) {
        let last = &code.ops[self.blocks[block].1.end..code.blocks[block].ops.end];
        last.iter().flat_map(|op| &code.words[op.uses()]).for_each(|word| visit(word.value));
        let is_made_last =
            |value| last.iter().any(|op| code.words[op.defs()].iter().any(|it| it.value == value));
        for_live_outs(code, cfg, block, |value| {
            if !is_made_last(value) {
                visit(value);
            }
        });
    }

    /// Fills in the reads and the node of each value that `block` names.
    fn count_reads(&mut self, code: &Code, cfg: &Cfg, block: Block) {
        let mut facts = std::mem::take(&mut self.facts);
        facts.grow(code.values.len(), Fact::default());
        self.stamp += 1;
        let fresh = Fact { reads: 0, stamp: self.stamp, count: 0, node: NO_NODE };
        let read = |facts: &mut SideTable<Value, Fact>, value: Value| {
            if facts[value].stamp != fresh.stamp {
                facts[value] = fresh;
            }
            facts[value].reads += 1;
        };
        for (node, index) in self.nodes[self.blocks[block].0.clone()].iter().zip(0..) {
            for op in node.ops(code) {
                code.words[op.uses()].iter().for_each(|word| read(&mut facts, word.value));
                for word in &code.words[op.defs()] {
                    facts[word.value] = Fact { node: index, ..fresh };
                }
            }
        }
        self.for_outputs(code, cfg, block, |value| read(&mut facts, value));
        self.facts = facts;
    }

    /// Gives each node of `block` its exact pressure, and returns the highest.
    fn measure(&mut self, code: &Code, cfg: &Cfg, block: Block) -> Pressure {
        let mut facts = std::mem::take(&mut self.facts);
        self.stamp += 1;
        let (stamp, mut live) = (self.stamp, Pressure::default());
        self.for_outputs(code, cfg, block, |value| {
            live[code.values[value].file] +=
                u32::from(std::mem::replace(&mut facts[value].stamp, stamp) != stamp);
        });
        let mut peak = live;
        for node in self.nodes[self.blocks[block].0.clone()].iter_mut().rev() {
            node.pressure = live;
            for op in node.ops(code).rev() {
                for word in &code.words[op.defs()] {
                    match std::mem::take(&mut facts[word.value].stamp) == stamp {
                        true => live[word.file] -= 1,
                        false => node.pressure[word.file] += 1,
                    }
                }
                for word in &code.words[op.uses()] {
                    live[word.file] +=
                        u32::from(std::mem::replace(&mut facts[word.value].stamp, stamp) != stamp);
                }
            }
            node.pressure.raise(live);
            peak.raise(node.pressure);
        }
        self.facts = facts;
        peak
    }

    /// Keeps the order that needs fewer registers, and returns its pressure.
    fn lower_pressure(&mut self, code: &Code, cfg: &Cfg, block: Block, best: Pressure) -> Pressure {
        self.count_reads(code, cfg, block);
        let old = self.measure(code, cfg, block);
        if FILES.into_iter().all(|file| old[file] <= best[file]) {
            return old;
        }
        let range = self.blocks[block].0.clone();
        self.spare_nodes.clear();
        self.spare_nodes.extend_from_slice(&self.nodes[range.clone()]);
        let order = OnDemand::order(code, &self.spare_nodes, &mut self.facts);
        for (node, index) in self.nodes[range.clone()].iter_mut().zip(order) {
            *node = self.spare_nodes[index];
        }
        let new = self.measure(code, cfg, block);
        if FILES.into_iter().any(|file| best[file] < old[file] && new[file] < old[file])
            && FILES.into_iter().all(|file| new[file] <= old[file].max(best[file]))
        {
            return new;
        }
        self.nodes[range].copy_from_slice(&self.spare_nodes);
        old
    }

    fn hoist_loads(&mut self, code: &Code, cfg: &Cfg, block: Block, room: Pressure) {
        let range = self.blocks[block].0.clone();
        let (mut most, mut units, mut has_pair) = (code.blocks[block].pressure, [false; 3], false);
        for node in &self.nodes[range.clone()] {
            if let Freedom::Load(unit, _) = node.freedom {
                node.defs(code).for_each(|word| most[word.file] += 2);
                has_pair |= std::mem::replace(&mut units[unit as usize], true);
            }
        }
        // A lone load gains little in a short block.
        if !(has_pair || units.contains(&true) && range.len() > REACH) {
            return;
        }
        self.count_reads(code, cfg, block);
        if FILES.into_iter().any(|file| most[file] > room[file]) {
            self.measure(code, cfg, block);
        }
        for index in range.clone() {
            if let Freedom::Load(unit, memories) = self.nodes[index].freedom {
                let top = range.start.max(index.saturating_sub(REACH));
                self.hoist(code, top..index, (unit, memories), room);
            }
        }
    }

    /// Moves the load that follows `above` up among those nodes.
    fn hoist(&mut self, code: &Code, above: Range<usize>, load: (Unit, Memories), room: Pressure) {
        self.stamp += 1;
        self.moving.clear();
        let (stamp, facts) = (self.stamp, &mut self.facts);
        // What the moving nodes define for others, which is live over the nodes that they pass.
        let (mut extra, mut kept) = (Pressure::default(), (above.end, 0, Pressure::default()));
        for index in (above.start..=above.end).rev() {
            let node = self.nodes[index];
            let is_needed = node.defs(code).any(|word| facts[word.value].stamp == stamp);
            match node.freedom {
                // Waiting for that load sooner would hide less of its latency.
                Freedom::Load(unit, _) if is_needed && unit != Unit::Scalar => return,
                _ if index == above.end => {}
                Freedom::Free if is_needed => {}
                _ if is_needed => break,
                Freedom::Barrier => break,
                // Scalar loads stay together, since a wait for one is a wait for all.
                Freedom::Load(unit, _) if unit == load.0 || unit == Unit::Scalar => break,
                Freedom::Store(memories) if memories & load.1 != 0 => break,
                _ => {
                    let is_over =
                        |file| extra[file] > 0 && node.pressure[file] + extra[file] > room[file];
                    if FILES.into_iter().any(is_over) {
                        break;
                    }
                    kept = (index, self.moving.len(), extra);
                    continue;
                }
            }
            for word in node.uses(code) {
                let fact = &mut facts[word.value];
                fact.count = if fact.stamp == stamp { fact.count + 1 } else { 1 };
                fact.stamp = stamp;
            }
            for word in node.defs(code) {
                let fact = facts[word.value];
                let inner_reads = if fact.stamp == stamp { fact.count } else { 0 };
                extra[word.file] += u32::from(inner_reads < fact.reads);
            }
            self.moving.push(index);
        }
        let (top, count, extra) = kept;
        let pressure = self.nodes[top].pressure;
        for (to, &from) in (top..).zip(self.moving[..count].iter().rev()) {
            self.nodes[to..=from].rotate_right(1);
            self.nodes[to].pressure = pressure;
        }
        for node in &mut self.nodes[top..=above.end] {
            FILES.into_iter().for_each(|file| node.pressure[file] += extra[file]);
        }
    }
}
