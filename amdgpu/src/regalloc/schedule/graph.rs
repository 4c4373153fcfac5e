//! The dependence graph of a block, for scheduling it from the bottom up.
//!
//! A node is an operation, numbered from the first after the phis. Of a run that SCC glues
//! together, the last stands for all. Data edges are not stored, since each value knows where it is
//! defined.

use super::model::{Cost, Costs, Model, Pipe};
use crate::regalloc::code::*;
use gisel::analysis::cfg::Cfg;
use gisel::ir::{Block, SideTable};
use std::ops::Range;

/// [`Graph::peaks`] has an entry for this many nodes.
const CHUNK: usize = 8;

#[derive(Clone, Copy)]
pub struct Node {
    pub cost: Cost,
    /// The last operation of its glued run.
    pub leader: u32,
    /// How many edges lead from it to later nodes.
    pub successors: u32,
    /// Its first [`Edge`], or [`NONE`].
    pub edges: u32,
    /// How many VGPRs are live after it, less those at the block's start.
    pub vgprs: i32,
    /// Whether it is a load of VGPRs, or depends on one in the block.
    pub is_late: bool,
}

/// An earlier node that must stay before this one, though it gives it no value.
#[derive(Clone, Copy)]
pub struct Edge {
    pub node: u32,
    pub next: u32,
}

#[derive(Default)]
pub struct Graph {
    /// The positions of the nodes.
    pub span: Range<usize>,
    pub nodes: Vec<Node>,
    pub edges: Vec<Edge>,
    /// The glued runs that nothing may pass.
    pub barriers: Vec<Range<u32>>,
    /// The operations that only advise the scheduler.
    pub hints: Vec<u32>,
    /// The greatest [`Node::vgprs`] of each chunk.
    peaks: Vec<i32>,
    /// The greatest [`Node::vgprs`] less the least.
    pub swing: i32,
    /// The first load from vector memory, or [`NONE`].
    pub first_load: u32,
    /// For each pipe, how long the block occupies it.
    pub busy: [u64; Pipe::COUNT],
    /// The most registers that one operation's results take beside its sources.
    pub widest_result: Pressure,
    costs: Costs,
    /// The position of an operation that would best overwrite a value's register. Entries that other
    /// blocks left are harmless, since an edge to a later operation only forbids a move.
    overwritten_at: SideTable<Value, u32>,
    /// For each memory, the loads since its last store.
    loads: [Vec<u32>; 3],
}

impl Graph {
    pub fn reset(&mut self, code: &Code) {
        self.overwritten_at.reset(code.values.len(), 0);
    }

    /// Needs annotated code.
    pub fn build(&mut self, model: &Model, code: &Code, cfg: &Cfg, block: Block) {
        let data = &code.blocks[block];
        self.span = data.ops.start + data.phis..data.ops.end;
        let ops = &code.ops[self.span.clone()];
        let blank = Node {
            cost: Cost::default(),
            leader: 0,
            successors: 0,
            edges: NONE,
            vgprs: 0,
            is_late: false,
        };
        self.nodes.clear();
        self.nodes.resize(ops.len(), blank);
        self.edges.clear();
        self.barriers.clear();
        self.hints.clear();
        self.first_load = NONE;
        self.loads.iter_mut().for_each(Vec::clear);
        (self.busy, self.widest_result) = Default::default();
        let has_overwriters = self.find_overwriters(code, cfg, block);

        let (mut first, mut leader, mut stores) = (0, 0, Stores::default());
        let (mut vgprs, mut least) = (0, 0);
        self.peaks.clear();
        self.peaks.resize(ops.len().div_ceil(CHUNK), i32::MIN);
        for (index, op) in (0..).zip(ops) {
            if index == first {
                let glued =
                    ops[index as usize + 1..].iter().take_while(|it| it.has(Effects::GLUED));
                leader = index + glued.count() as u32;
            }
            let cost = self.costs.of(model, code, op);
            self.busy[cost.pipe as usize] += u64::from(cost.busy);
            let mut is_late = cost.is_load && cost.pipe != Pipe::ScalarMemory;
            if is_late && cost.pipe == Pipe::VectorMemory {
                self.first_load = self.first_load.min(index);
            }
            if !op.has(Effects::DEAD) {
                vgprs += self.add_data_edges(code, op, first, &mut is_late);
                if has_overwriters {
                    self.add_overwrite_edges(code, op, leader);
                }
            }
            let node = &mut self.nodes[index as usize];
            (node.cost, node.leader, node.vgprs) = (cost, leader, vgprs);
            self.nodes[leader as usize].is_late |= is_late;
            let peak = &mut self.peaks[index as usize / CHUNK];
            (*peak, least) = (vgprs.max(*peak), vgprs.min(least));
            if index != leader {
                continue;
            }
            let run = &ops[first as usize..=leader as usize];
            let freedom = match run {
                _ if data.branches_on_scc && leader as usize + 1 == ops.len() => Freedom::Barrier,
                [only] => only.freedom,
                _ if run.iter().all(|op| op.freedom == Freedom::Free) => Freedom::Free,
                _ => Freedom::Barrier,
            };
            if freedom != Freedom::Free {
                self.add_memory_edges(freedom, first..leader + 1, &mut stores);
            }
            first = leader + 1;
        }
        self.swing = self.peaks.iter().fold(0, |most, &it| most.max(it)) - least;
    }

    /// How far the VGPR pressure of the old order rises above that at `last`, going up to `first`.
    pub fn rise(&self, first: u32, last: u32) -> i32 {
        let (first, last) = (first as usize, last as usize);
        let peak = match last - first {
            0..CHUNK => {
                self.nodes[first..=last].iter().fold(i32::MIN, |most, it| most.max(it.vgprs))
            }
            _ => self.peaks[first / CHUNK..=last / CHUNK].iter().fold(i32::MIN, |a, &b| a.max(b)),
        };
        peak - self.nodes[last].vgprs
    }

    /// A tied result overwrites its source, and the next value of a loop's phi overwrites the phi.
    /// Their other readers must stay before that, or they would need a copy. Returns whether it found any.
    fn find_overwriters(&mut self, code: &Code, cfg: &Cfg, block: Block) -> bool {
        let mut has_any = false;
        for (op, position) in code.ops[self.span.clone()].iter().zip(self.span.start as u32..) {
            if op.has(Effects::TIED | Effects::REUSED) {
                for word in &code.words[op.uses()] {
                    if word.role.intersects(Role::TIED | Role::REUSED) && word.dies() {
                        (self.overwritten_at[word.value], has_any) = (position, true);
                    }
                }
            }
        }
        for &header in cfg.succs(block).iter().filter(|&&next| next <= block) {
            let pred = pred_index(cfg.preds(header), block);
            for position in code.phis(header) {
                let (phi, next) = code.phi(position, pred);
                if let Some(next) = code.values.get(next).filter(|it| it.block == block)
                    && code.values[phi.value].end <= next.born
                {
                    (self.overwritten_at[phi.value], has_any) = (next.born, true);
                }
            }
        }
        has_any
    }

    #[inline]
    fn add_overwrite_edges(&mut self, code: &Code, op: &Op, leader: u32) {
        for word in &code.words[op.uses()] {
            let overwriter = self.overwritten_at[word.value].wrapping_sub(self.span.start as u32);
            if overwriter > leader && (overwriter as usize) < self.nodes.len() {
                self.add_edge(leader, overwriter);
            }
        }
    }

    /// `op` is in the glued run that starts at `first`. Returns by how many the live VGPRs grow.
    #[inline(always)]
    fn add_data_edges(&mut self, code: &Code, op: &Op, first: u32, is_late: &mut bool) -> i32 {
        let (start, mut growth) = (self.span.start as u32, 0);
        let earlier = &mut self.nodes[..first as usize];
        for word in &code.words[op.uses()] {
            growth -= i32::from(word.dies() & (word.file == File::Vector));
            let source = code.values[word.value].born.wrapping_sub(start);
            if let Some(&Node { leader, .. }) = earlier.get(source as usize) {
                let source = &mut earlier[leader as usize];
                source.successors += 1;
                *is_late |= source.is_late;
            }
        }
        let results = &code.words[op.defs()];
        for word in results {
            growth += i32::from(!word.dies() & (word.file == File::Vector));
        }
        if let [word, _, ..] = results
            && !word.role.contains(Role::TIED)
        {
            let widest = &mut self.widest_result[word.file];
            *widest = (*widest).max(word.width.into());
        }
        growth
    }

    /// Stores keep their order, and a load stays between the stores to its memories.
    fn add_memory_edges(&mut self, freedom: Freedom, run: Range<u32>, stores: &mut Stores) {
        let node = run.end - 1;
        let among = |memories: Memories| (0..3).filter(move |bit| memories >> bit & 1 != 0);
        match freedom {
            Freedom::Free => {}
            Freedom::Barrier => {
                self.barriers.push(run);
                self.loads.iter_mut().for_each(Vec::clear);
                *stores = Stores::default();
            }
            Freedom::Load(memories) => {
                if let Some(store) = among(memories).filter_map(|it| stores.by_memory[it]).max() {
                    self.add_edge(store, node);
                }
                among(memories).for_each(|it| self.loads[it].push(node));
            }
            Freedom::Store(memories) => {
                if memories == 0 {
                    self.hints.push(node);
                }
                if let Some(store) = stores.last.replace(node) {
                    self.add_edge(store, node);
                }
                for memory in among(memories) {
                    stores.by_memory[memory] = Some(node);
                    while let Some(load) = self.loads[memory].pop() {
                        self.add_edge(load, node);
                    }
                }
            }
        }
    }

    fn add_edge(&mut self, node: u32, later: u32) {
        let next =
            std::mem::replace(&mut self.nodes[later as usize].edges, self.edges.len() as u32);
        self.edges.push(Edge { node, next });
        self.nodes[node as usize].successors += 1;
    }
}

/// The last store since a barrier, and the last to each memory.
#[derive(Default)]
struct Stores {
    last: Option<u32>,
    by_memory: [Option<u32>; 3],
}
