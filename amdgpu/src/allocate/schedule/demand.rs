//! An order of a block's operations that needs few VGPRs.
//!
//! Stores and barriers keep their order, and each asks for what it reads, depth first. Whatever
//! frees as many registers as it takes runs as soon as it can.

use crate::allocate::code::*;
use gisel::cfg::Groups;
use gisel::ir::{Block, Entity, SideTable};
use std::ops::Range;

/// How many loads may wait for a store to their memory.
const WAITING_LOADS: usize = 256;
/// More operations than this stay where they are if SCC ties them together.
const LONGEST_NODE: usize = 16;

/// An operation, or several that SCC ties together.
struct Node {
    ops: Range<u32>,
    freedom: Freedom,
    /// In `sources`, each once, and in `locals`.
    sources: Range<u32>,
    results: Range<u32>,
    /// How many of its sources have yet to be defined.
    missing: u32,
    is_done: bool,
}

impl Node {
    fn is_arithmetic(&self) -> bool {
        self.freedom == Freedom::Free && !self.sources.is_empty()
    }
}

/// A value that the block names. They are numbered afresh, as values of their own.
#[derive(Clone, Copy)]
struct Local {
    value: Value,
    /// The node that defines it, if any, and the last one that reads it.
    node: u32,
    last_reader: u32,
    /// How many nodes have yet to read it, and one more if it outlives them.
    unread: u32,
    is_vector: bool,
}

#[derive(Default)]
pub struct OnDemand {
    nodes: Vec<Node>,
    sources: Vec<Value>,
    locals: SideTable<Value, Local>,
    /// A number counts only if that local is the value.
    numbers: SideTable<Value, Value>,
    readers: Groups<Value, u32>,
    order: Vec<u32>,
    stack: Vec<u32>,
    candidates: Vec<u32>,
    loads: Vec<u32>,
    /// The next barrier, which nothing may pass.
    horizon: u32,
    keeps_order: bool,
}

impl OnDemand {
    pub fn reset(&mut self, code: &Code) {
        self.numbers.reset(code.values.len(), Value::NONE);
    }

    /// The indices of the operations in `span`, in their new order. If it `keeps_order`, arithmetic
    /// asks for its sources in its own turn, so that mostly loads and constants sink.
    pub fn order(
        &mut self,
        code: &Code,
        block: Block,
        span: Range<usize>,
        keeps_order: bool,
    ) -> impl Iterator<Item = usize> + use<'_> {
        self.find_nodes(code, block, span);
        self.keeps_order = keeps_order;
        self.order.clear();
        self.loads.clear();
        self.horizon = self.barrier_from(0);
        let (mut settled, mut used_up) = (0, 0);
        for index in 0..self.nodes.len() as u32 {
            match self.node(index).freedom {
                Freedom::Free | Freedom::Load(_, 0) => {}
                Freedom::Load(..) => self.loads.push(index),
                Freedom::Store(memories) => {
                    if keeps_order {
                        self.demand_roots(used_up..index, Node::is_arithmetic);
                        used_up = index;
                    }
                    while let Some(source) = self.first_missing(index) {
                        self.demand(source);
                    }
                    let nodes = &self.nodes;
                    self.loads.retain(|&load| !nodes[load as usize].is_done);
                    let overlaps = |&load: &u32| matches!(nodes[load as usize].freedom, Freedom::Load(_, read) if read & memories != 0);
                    // Loads that must come before it take fewer registers once they are used up.
                    if self.loads.len() > WAITING_LOADS || self.loads.iter().any(overlaps) {
                        self.demand_roots(used_up..index, Node::is_arithmetic);
                        (0..self.loads.len()).for_each(|load| self.demand(self.loads[load]));
                        self.loads.clear();
                        used_up = index;
                    }
                    self.demand(index);
                }
                Freedom::Barrier => {
                    self.finish(settled..index);
                    self.horizon = self.barrier_from(index + 1);
                    self.demand(index);
                    (settled, used_up) = (index, index);
                    self.loads.clear();
                }
            }
        }
        self.finish(settled..self.nodes.len() as u32);
        self.order.iter().flat_map(|&index| self.node(index).ops.clone()).map(|op| op as usize)
    }

    fn find_nodes(&mut self, code: &Code, block: Block, span: Range<usize>) {
        self.nodes.clear();
        self.sources.clear();
        self.locals.clear();
        let new_local = |value: Value, node: u32| {
            let ValueData { end, file, .. } = code.values[value];
            let unread = u32::from(end as usize >= span.end);
            Local { value, node, last_reader: NONE, unread, is_vector: file.is_per_lane() }
        };
        let mut first = 0;
        for ops in code.ops[span.clone()].chunk_by(|_, next| next.has(Effects::GLUED)) {
            let (index, start, mut missing) = (self.nodes.len() as u32, self.sources.len(), 0);
            let live_ops = || ops.iter().filter(|op| !op.has(Effects::DEAD));
            let first_result = self.locals.len() as u32;
            for word in live_ops().flat_map(|op| &code.words[op.defs()]) {
                self.numbers[word.value] = self.locals.push(new_local(word.value, index));
            }
            let results = first_result..self.locals.len() as u32;
            for word in live_ops().flat_map(|op| &code.words[op.uses()]) {
                let number = &mut self.numbers[word.value];
                if self.locals.get(*number).is_none_or(|local| local.value != word.value) {
                    *number = self.locals.push(new_local(word.value, NONE));
                }
                let local = &mut self.locals[*number];
                if local.node != index && std::mem::replace(&mut local.last_reader, index) != index
                {
                    local.unread += 1;
                    missing += u32::from(local.node != NONE);
                    self.sources.push(*number);
                    self.readers.add(*number, index);
                }
            }
            let freedom = match ops {
                [only] => only.freedom,
                _ if ops.len() > LONGEST_NODE => Freedom::Barrier,
                _ if ops.iter().all(|op| op.freedom == Freedom::Free) => Freedom::Free,
                _ => Freedom::Barrier,
            };
            let (ops, sources) =
                (first..first + ops.len() as u32, start as u32..self.sources.len() as u32);
            first = ops.end;
            self.nodes.push(Node { ops, freedom, sources, results, missing, is_done: false });
        }
        if let Some(last) = self.nodes.last_mut().filter(|_| code.blocks[block].branches_on_scc) {
            last.freedom = Freedom::Barrier;
        }
        self.readers.finish(self.locals.len());
    }

    #[inline]
    fn node(&self, index: u32) -> &Node {
        &self.nodes[index as usize]
    }

    #[inline]
    fn sources(&self, node: &Node) -> impl Iterator<Item = &Local> {
        let sources = &self.sources[node.sources.start as usize..node.sources.end as usize];
        sources.iter().map(|&source| &self.locals[source])
    }

    #[inline]
    fn results(&self, node: &Node) -> &[Local] {
        &self.locals.values()[node.results.start as usize..node.results.end as usize]
    }

    fn barrier_from(&self, start: u32) -> u32 {
        let end = self.nodes.len() as u32;
        (start..end).find(|&it| self.node(it).freedom == Freedom::Barrier).unwrap_or(end)
    }

    /// Demands the nodes of `range` that `is_wanted` accepts and that no other one there reads.
    fn demand_roots(&mut self, range: Range<u32>, is_wanted: impl Fn(&Node) -> bool) {
        for index in range.clone() {
            let node = self.node(index);
            let is_inner = |result: u32| {
                let readers = self.readers.get(Value::new(result as usize));
                readers.first().is_some_and(|first| range.contains(first))
            };
            let is_root =
                || self.keeps_order && node.is_arithmetic() || !node.results.clone().any(is_inner);
            if !node.is_done && is_wanted(node) && is_root() {
                self.demand(index);
            }
        }
    }

    fn finish(&mut self, range: Range<u32>) {
        self.demand_roots(range.clone(), |_| true);
        range.for_each(|index| self.demand(index));
    }

    /// The node that `index` should have next, if it waits for any.
    #[inline]
    fn first_missing(&self, index: u32) -> Option<u32> {
        let node = Some(self.node(index)).filter(|node| node.missing != 0)?;
        // A load or a constant is cheap to have at once, and best had last.
        (self.sources(node).map(|source| source.node))
            .filter(|&it| it != NONE && !self.node(it).is_done)
            .min_by_key(|&it| (!self.node(it).is_arithmetic(), std::cmp::Reverse(it)))
    }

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
            }
        }
    }

    fn emit(&mut self, index: u32) {
        let node = &mut self.nodes[index as usize];
        node.is_done = true;
        self.order.push(index);
        for &source in &self.sources[node.sources.start as usize..node.sources.end as usize] {
            let local = &mut self.locals[source];
            local.unread -= 1;
            if local.unread == 1 && local.is_vector {
                self.candidates.extend(self.readers.get(source));
            }
        }
        for result in node.results.clone() {
            for &reader in self.readers.get(Value::new(result as usize)) {
                let missing = &mut self.nodes[reader as usize].missing;
                *missing -= 1;
                if *missing == 0 {
                    self.candidates.push(reader);
                }
            }
        }
    }

    /// Whether a node can run now, and would free as many VGPRs as it takes.
    #[inline]
    fn frees_enough(&self, index: u32) -> bool {
        let node = self.node(index);
        if node.is_done
            || node.missing != 0
            || node.freedom != Freedom::Free
            || index >= self.horizon
        {
            return false;
        }
        let freed = self.sources(node).filter(|it| it.is_vector && it.unread == 1).count();
        freed > 0 && freed >= self.results(node).iter().filter(|it| it.is_vector).count()
    }
}
