//! Orders a block's operations for low VGPR pressure.
//!
//! Stores and barriers keep their order. Each *demands* its sources, depth first in the dependence
//! graph, as in Sethi-Ullman evaluation. Any operation that kills as many VGPRs as it defines is
//! issued as soon as it is ready.

use crate::regalloc::code::*;
use gisel::ir::{Block, SideTable};
use std::collections::VecDeque;
use std::ops::Range;

/// How many unscheduled loads a store is checked against, before they are all issued.
const WAITING_LOADS: usize = 256;
/// A longer run of glued operations is treated as a barrier.
const LONGEST_NODE: usize = 16;

/// Which operations demand their sources, besides stores and barriers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Strategy {
    /// No others.
    #[default]
    DepthFirst,
    /// Arithmetic, in its original order, so that mostly loads and constants sink.
    InOrder,
    /// The users of each load, as soon as it is issued. That computes a matrix product one slice of
    /// its tiles at a time, where finishing one accumulator first would keep every slice live.
    ConsumeLoads,
    /// Arithmetic, the furthest from the end first. Long sums then advance side by side, and the
    /// factors that they share die young.
    Lockstep,
}

/// A node of the dependence graph: an operation, or several that are glued by SCC.
struct Node {
    ops: Range<u32>,
    freedom: Freedom,
    /// A range of [`PressureScheduler::sources`], without repeats.
    sources: Range<u32>,
    /// A range of [`PressureScheduler::locals`].
    results: Range<u32>,
    /// How many of its sources other nodes define, and how many of those are not yet scheduled.
    inner_sources: u32,
    missing: u32,
    is_done: bool,
}

impl Node {
    fn is_arithmetic(&self) -> bool {
        self.freedom == Freedom::Free && !self.sources.is_empty()
    }
}

/// A value that the block reads or defines.
struct Local {
    value: Value,
    /// The node that defines it, if any.
    node: u32,
    /// A range of [`PressureScheduler::readers`], in their original order.
    readers: Range<u32>,
    /// How many nodes read it, and one more if it is live out.
    reads: u32,
    /// How many of those are not yet scheduled. While the graph is built, the last node that read
    /// it.
    unread: u32,
    is_vector: bool,
}

#[inline]
fn part<'a, T>(all: &'a [T], range: &Range<u32>) -> &'a [T] {
    &all[range.start as usize..range.end as usize]
}

#[derive(Default)]
pub struct PressureScheduler {
    nodes: Vec<Node>,
    sources: Vec<u32>,
    locals: Vec<Local>,
    /// Each value's index in `locals`, as in a sparse set: valid only if that local is the value.
    numbers: SideTable<Value, u32>,
    readers: Vec<u32>,
    order: Vec<u32>,
    stack: Vec<u32>,
    candidates: Vec<u32>,
    loads: Vec<u32>,
    /// The next barrier, which nothing may pass.
    next_barrier: u32,
    /// The stores before this node have been scheduled.
    turn: u32,
    /// Loads whose users have not been demanded yet, oldest first.
    fresh: VecDeque<u32>,
    strategy: Strategy,
}

impl PressureScheduler {
    pub fn reset(&mut self, code: &Code) {
        self.numbers.reset(code.values.len(), NONE);
    }

    /// Writes the `old` operations to `new` in their new order.
    pub fn order(&mut self, strategy: Strategy, old: &[Op], new: &mut [Op]) {
        for node in &mut self.nodes {
            (node.missing, node.is_done) = (node.inner_sources, false);
        }
        for local in &mut self.locals {
            local.unread = local.reads;
        }
        self.strategy = strategy;
        self.order.clear();
        self.fresh.clear();
        self.loads.clear();
        self.next_barrier = self.barrier_from(0);
        let (mut finished, mut consumed) = (0, 0);
        for index in 0..self.nodes.len() as u32 {
            self.turn = index;
            match self.node(index).freedom {
                Freedom::Free | Freedom::Load(0) => {}
                Freedom::Load(..) => self.loads.push(index),
                Freedom::Store(memories) => {
                    if strategy == Strategy::InOrder {
                        self.demand_roots(consumed..index, Node::is_arithmetic);
                        consumed = index;
                    } else if strategy == Strategy::Lockstep {
                        self.demand_by_height(consumed..index);
                        consumed = index;
                    }
                    while let Some(source) = self.first_missing(index) {
                        self.demand(source);
                    }
                    let nodes = &self.nodes;
                    self.loads.retain(|&load| !nodes[load as usize].is_done);
                    let overlaps = |&load: &u32| matches!(nodes[load as usize].freedom, Freedom::Load(read) if read & memories != 0);
                    // Loads that may alias it must come first. Their users go with them, to free
                    // their registers.
                    if self.loads.len() > WAITING_LOADS || self.loads.iter().any(overlaps) {
                        self.demand_roots(consumed..index, Node::is_arithmetic);
                        (0..self.loads.len()).for_each(|load| self.demand(self.loads[load]));
                        self.loads.clear();
                        consumed = index;
                    }
                    self.demand(index);
                }
                Freedom::Barrier => {
                    if strategy == Strategy::Lockstep {
                        self.demand_by_height(consumed..index);
                    }
                    self.finish(finished..index);
                    self.next_barrier = self.barrier_from(index + 1);
                    self.demand(index);
                    (finished, consumed) = (index, index);
                    self.loads.clear();
                }
            }
        }
        self.turn = self.nodes.len() as u32;
        if strategy == Strategy::Lockstep {
            self.demand_by_height(consumed..self.turn);
        }
        self.finish(finished..self.turn);
        let mut slots = new.iter_mut();
        for &index in &self.order {
            for op in self.node(index).ops.clone() {
                if let Some(slot) = slots.next() {
                    *slot = old[op as usize];
                }
            }
        }
    }

    /// Builds the dependence graph of the operations in `span`, for [`PressureScheduler::order`].
    pub fn find_nodes(&mut self, code: &Code, block: Block, span: Range<usize>) {
        let PressureScheduler { nodes, sources, locals, numbers, .. } = self;
        nodes.clear();
        sources.clear();
        locals.clear();
        let new_local = |value: Value, node: u32| {
            let ValueData { end, file, .. } = code.values[value];
            let (reads, is_vector) = (u32::from(end as usize >= span.end), file.is_per_lane());
            Local { value, node, readers: 0..0, reads, unread: NONE, is_vector }
        };
        let mut first = 0;
        for ops in code.ops[span.clone()].chunk_by(|_, next| next.has(Effects::GLUED)) {
            let (index, start, mut inner_sources) = (nodes.len() as u32, sources.len(), 0);
            let first_result = locals.len() as u32;
            for op in ops.iter().filter(|op| !op.has(Effects::DEAD)) {
                for word in &code.words[op.defs()] {
                    numbers[word.value] = locals.len() as u32;
                    locals.push(new_local(word.value, index));
                }
            }
            let results = first_result..locals.len() as u32;
            for op in ops.iter().filter(|op| !op.has(Effects::DEAD)) {
                for word in &code.words[op.uses()] {
                    let number = &mut numbers[word.value];
                    if locals.get(*number as usize).is_none_or(|local| local.value != word.value) {
                        *number = locals.len() as u32;
                        locals.push(new_local(word.value, NONE));
                    }
                    let local = &mut locals[*number as usize];
                    if local.node != index && std::mem::replace(&mut local.unread, index) != index {
                        local.readers.end += 1;
                        inner_sources += u32::from(local.node != NONE);
                        sources.push(*number);
                    }
                }
            }
            let freedom = match ops {
                [only] => only.freedom,
                _ if ops.len() > LONGEST_NODE => Freedom::Barrier,
                _ if ops.iter().all(|op| op.freedom == Freedom::Free) => Freedom::Free,
                _ => Freedom::Barrier,
            };
            let (ops, sources) =
                (first..first + ops.len() as u32, start as u32..sources.len() as u32);
            first = ops.end;
            nodes.push(Node {
                ops,
                freedom,
                sources,
                results,
                inner_sources,
                missing: 0,
                is_done: false,
            });
        }
        if let Some(last) = self.nodes.last_mut().filter(|_| code.blocks[block].branches_on_scc) {
            last.freedom = Freedom::Barrier;
        }
        self.list_readers();
    }

    /// Needs the count of each local's readers.
    fn list_readers(&mut self) {
        let mut start = 0;
        for local in &mut self.locals {
            let count = local.readers.end;
            (local.readers, local.reads) = (start..start, local.reads + count);
            start += count;
        }
        self.readers.resize(self.sources.len(), 0);
        for (index, node) in self.nodes.iter().enumerate() {
            for &source in part(&self.sources, &node.sources) {
                let end = &mut self.locals[source as usize].readers.end;
                self.readers[*end as usize] = index as u32;
                *end += 1;
            }
        }
    }

    #[inline]
    fn node(&self, index: u32) -> &Node {
        &self.nodes[index as usize]
    }

    #[inline]
    fn sources(&self, node: &Node) -> impl Iterator<Item = &Local> {
        part(&self.sources, &node.sources).iter().map(|&source| &self.locals[source as usize])
    }

    #[inline]
    fn results(&self, node: &Node) -> &[Local] {
        part(&self.locals, &node.results)
    }

    fn barrier_from(&self, start: u32) -> u32 {
        let end = self.nodes.len() as u32;
        (start..end).find(|&it| self.node(it).freedom == Freedom::Barrier).unwrap_or(end)
    }

    /// Demands each node of `range` that `is_wanted` accepts and that no other node there reads.
    fn demand_roots(&mut self, range: Range<u32>, is_wanted: impl Fn(&Node) -> bool) {
        for index in range.clone() {
            let node = self.node(index);
            let is_inner = |result: &Local| {
                part(&self.readers, &result.readers).first().is_some_and(|it| range.contains(it))
            };
            let is_root = || {
                self.strategy == Strategy::InOrder && node.is_arithmetic()
                    || !self.results(node).iter().any(is_inner)
            };
            if !node.is_done && is_wanted(node) && is_root() {
                self.demand(index);
            }
        }
    }

    /// Demands the arithmetic of `range`, by the length of its longest path to the end of that.
    #[cold]
    fn demand_by_height(&mut self, range: Range<u32>) {
        let mut heights = vec![0u32; range.len()];
        for index in range.clone().rev() {
            let height = heights[(index - range.start) as usize] + 1;
            for source in self.sources(self.node(index)).filter(|it| range.contains(&it.node)) {
                let known = &mut heights[(source.node - range.start) as usize];
                *known = height.max(*known);
            }
        }
        let mut wanted: Vec<u32> =
            range.clone().filter(|&it| self.node(it).is_arithmetic()).collect();
        wanted.sort_by_key(|&index| std::cmp::Reverse(heights[(index - range.start) as usize]));
        wanted.into_iter().for_each(|index| self.demand(index));
    }

    /// Schedules all that is left of `range`, before a barrier or the end of the block.
    fn finish(&mut self, range: Range<u32>) {
        if self.strategy == Strategy::ConsumeLoads {
            // Arithmetic goes first, so that values loaded for later are not live across it.
            self.demand_roots(range.clone(), Node::is_arithmetic);
        }
        self.demand_roots(range.clone(), |_| true);
        for index in range {
            if !self.node(index).is_done {
                self.demand(index);
            }
        }
    }

    /// The unscheduled source of `index` to schedule next, if it has any.
    #[inline]
    fn first_missing(&self, index: u32) -> Option<u32> {
        let node = self.node(index);
        if node.missing == 0 {
            return None;
        }
        // Loads and constants come last, which keeps their live ranges short.
        let mut best = None;
        for source in self.sources(node) {
            if let Some(node) = self.nodes.get(source.node as usize).filter(|it| !it.is_done) {
                best = best.max(Some((node.is_arithmetic(), source.node)));
            }
        }
        best.map(|best| best.1)
    }

    /// Schedules `index` after all that it depends on.
    fn demand(&mut self, index: u32) {
        self.stack.push(index);
        while let Some(&top) = self.stack.last() {
            if self.node(top).is_done {
                self.stack.pop();
            } else if let Some(source) = self.first_missing(top) {
                self.stack.push(source);
            } else {
                self.emit(top);
                while let Some(next) = self.candidates.pop() {
                    if self.frees_enough(next) {
                        self.emit(next);
                    }
                }
                if !self.fresh.is_empty() && self.has_ended_step(top) {
                    self.consume_loads();
                }
            }
        }
    }

    /// Whether no demanded node is halfway through its loads.
    fn has_ended_step(&self, last: u32) -> bool {
        self.node(last).is_arithmetic()
            || self.stack.len() < 2
            || self.node(self.stack[self.stack.len() - 2]).is_done
    }

    /// Demands those users of the oldest fresh load that wait for nothing but loads.
    fn consume_loads(&mut self) {
        let start = self.stack.len();
        while self.stack.len() == start
            && let Some(load) = self.fresh.pop_front()
        {
            for result in part(&self.locals, &self.nodes[load as usize].results).iter().rev() {
                for &reader in part(&self.readers, &result.readers).iter().rev() {
                    if result.is_vector && self.lacks_only_loads(reader) {
                        self.stack.push(reader);
                    }
                }
            }
        }
    }

    fn lacks_only_loads(&self, index: u32) -> bool {
        let node = self.node(index);
        let is_available = |source: &Local| {
            let node = self.nodes.get(source.node as usize);
            node.is_none_or(|it| it.is_done || !it.is_arithmetic() && source.node < self.turn)
        };
        !node.is_done
            && node.freedom == Freedom::Free
            && index < self.next_barrier
            && self.sources(node).all(is_available)
    }

    fn emit(&mut self, index: u32) {
        let node = &mut self.nodes[index as usize];
        node.is_done = true;
        self.order.push(index);
        if self.strategy == Strategy::ConsumeLoads && matches!(node.freedom, Freedom::Load(..)) {
            self.fresh.push_back(index);
        }
        for &source in part(&self.sources, &node.sources) {
            let local = &mut self.locals[source as usize];
            local.unread -= 1;
            if local.unread == 1 && local.is_vector {
                for &reader in part(&self.readers, &local.readers) {
                    self.candidates.push(reader);
                }
            }
        }
        for result in part(&self.locals, &node.results) {
            for &reader in part(&self.readers, &result.readers) {
                let missing = &mut self.nodes[reader as usize].missing;
                *missing -= 1;
                if *missing == 0 {
                    self.candidates.push(reader);
                }
            }
        }
    }

    /// Whether a node is ready, and would kill as many VGPRs as it defines.
    #[inline]
    fn frees_enough(&self, index: u32) -> bool {
        let node = self.node(index);
        if node.is_done
            || node.missing != 0
            || node.freedom != Freedom::Free
            || index >= self.next_barrier
        {
            return false;
        }
        let freed = self.sources(node).filter(|it| it.is_vector && it.unread == 1).count();
        freed > 0 && freed >= self.results(node).iter().filter(|it| it.is_vector).count()
    }
}
