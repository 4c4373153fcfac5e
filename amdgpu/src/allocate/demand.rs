//! An order of a block's nodes that needs few VGPRs.
//!
//! Stores and barriers keep their order, and each asks for what it reads, depth first. Whatever
//! frees as many registers as it takes runs as soon as it can.

use super::code::{Code, File, Value, Word};
use super::schedule::{Fact, Freedom, Node};
use gisel::cfg::Groups;
use gisel::ir::{Entity, SideTable};
use std::ops::Range;

/// How many loads may wait for a store to their memory.
const WAITING_LOADS: usize = 256;

pub struct OnDemand<'a> {
    code: &'a Code,
    nodes: &'a [Node],
    /// `count` is how many reads are done, and `stamp` is left alone.
    facts: &'a mut SideTable<Value, Fact>,
    /// By the number that a value has in `numbers`.
    readers: Groups<Value, usize>,
    numbers: hashbrown::HashMap<usize, Value>,
    /// For each node, how many of the words that it reads have yet to be defined.
    missing: Vec<u32>,
    is_done: Vec<bool>,
    order: Vec<usize>,
    candidates: Vec<usize>,
    /// The next barrier, which nothing may pass.
    horizon: usize,
}

impl<'a> OnDemand<'a> {
    pub fn order(
        code: &'a Code,
        nodes: &'a [Node],
        facts: &'a mut SideTable<Value, Fact>,
    ) -> Vec<usize> {
        let (mut readers, mut numbers) = (Groups::default(), hashbrown::HashMap::new());
        let mut missing = vec![0; nodes.len()];
        for (index, node) in nodes.iter().enumerate() {
            for word in node.uses(code) {
                let next = Value::new(numbers.len());
                readers.add(*numbers.entry(word.value.index()).or_insert(next), index);
                missing[index] += u32::from((facts[word.value].node as usize) < index);
            }
        }
        readers.finish(numbers.len());
        let (is_done, order, candidates) = (vec![false; nodes.len()], Vec::new(), Vec::new());
        let barrier_from = |start: usize| {
            (start..nodes.len())
                .find(|&it| nodes[it].freedom == Freedom::Barrier)
                .unwrap_or(nodes.len())
        };
        let horizon = barrier_from(0);
        let mut walk = OnDemand {
            code,
            nodes,
            facts,
            readers,
            numbers,
            missing,
            is_done,
            order,
            candidates,
            horizon,
        };
        let (mut settled, mut used_up, mut loads) = (0, 0, Vec::new());
        for (index, node) in nodes.iter().enumerate() {
            match node.freedom {
                Freedom::Free | Freedom::Load(_, 0) => {}
                Freedom::Load(..) => loads.push(index),
                Freedom::Store(memories) => {
                    walk.demand_sources(index);
                    let overlaps = |&load: &usize| match nodes[load].freedom {
                        Freedom::Load(_, read) => read & memories != 0 && !walk.is_done[load],
                        _ => false,
                    };
                    // Loads that must come before it take fewer registers once they are used up.
                    if loads.len() > WAITING_LOADS || loads.iter().any(overlaps) {
                        walk.demand_roots(used_up..index, |node| {
                            node.uses(code).count() > 0 && node.freedom == Freedom::Free
                        });
                        loads.drain(..).for_each(|load| walk.demand(load));
                        used_up = index;
                    }
                    loads.retain(|&load| !walk.is_done[load]);
                    walk.demand(index);
                }
                Freedom::Barrier => {
                    walk.finish(settled..index);
                    walk.horizon = barrier_from(index + 1);
                    walk.demand(index);
                    (settled, used_up) = (index, index);
                    loads.clear();
                }
            }
        }
        walk.finish(settled..nodes.len());
        walk.order
    }

    fn readers(&self, value: Value) -> &[usize] {
        self.numbers.get(&value.index()).map_or(&[], |&number| self.readers.get(number))
    }

    /// Demands the nodes of `range` that `is_wanted` accepts and that no other one there reads.
    fn demand_roots(&mut self, range: Range<usize>, is_wanted: impl Fn(&Node) -> bool) {
        for index in range.clone().filter(|&index| is_wanted(&self.nodes[index])) {
            let is_inner = |&reader: &usize| reader != index && range.contains(&reader);
            let mut defs = self.nodes[index].defs(self.code);
            if !defs.any(|word| self.readers(word.value).iter().any(is_inner)) {
                self.demand(index);
            }
        }
    }

    fn finish(&mut self, range: Range<usize>) {
        self.demand_roots(range.clone(), |_| true);
        range.for_each(|index| self.demand(index));
    }

    /// The node that `index` should have next, if it waits for any.
    fn first_missing(&self, index: usize) -> Option<usize> {
        let sources =
            self.nodes[index].uses(self.code).map(|it| self.facts[it.value].node as usize);
        // A load or a constant is cheap to have at once, and best had last.
        let is_leaf = |source: usize| {
            self.nodes[source].freedom != Freedom::Free
                || self.nodes[source].uses(self.code).next().is_none()
        };
        sources
            .filter(|&it| it < index && !self.is_done[it])
            .min_by_key(|&it| (is_leaf(it), std::cmp::Reverse(it)))
    }

    fn demand_sources(&mut self, index: usize) {
        while let Some(source) = self.first_missing(index) {
            self.demand(source);
        }
    }

    fn demand(&mut self, index: usize) {
        let mut stack = smallvec::SmallVec::<[usize; 32]>::from_slice(&[index]);
        while let Some(&top) = stack.last() {
            if self.is_done[top] {
                stack.pop();
            } else if let Some(source) = self.first_missing(top) {
                stack.push(source);
            } else {
                self.emit(top);
                while let Some(next) = self.candidates.pop() {
                    if !self.is_done[next] && self.missing[next] == 0 && self.frees_enough(next) {
                        self.emit(next);
                    }
                }
            }
        }
    }

    fn emit(&mut self, index: usize) {
        self.is_done[index] = true;
        self.order.push(index);
        for word in self.nodes[index].uses(self.code) {
            self.facts[word.value].count += 1;
            if self.facts[word.value].count + 1 == self.facts[word.value].reads {
                self.candidates.extend(self.readers.get(self.numbers[&word.value.index()]));
            }
        }
        for word in self.nodes[index].defs(self.code) {
            let Some(&number) = self.numbers.get(&word.value.index()) else { continue };
            for &reader in self.readers.get(number).iter().filter(|&&reader| reader != index) {
                self.missing[reader] -= 1;
                self.candidates.push(reader);
            }
        }
    }

    /// Whether running a node now frees as many VGPRs as it takes.
    fn frees_enough(&self, index: usize) -> bool {
        let node = self.nodes[index];
        let is_last =
            |word: &&Word| self.facts[word.value].count + 1 == self.facts[word.value].reads;
        let freed =
            node.uses(self.code).filter(|it| it.file == File::Vector).filter(is_last).count();
        let taken = node.defs(self.code).filter(|it| it.file == File::Vector).count();
        index < self.horizon && node.freedom == Freedom::Free && freed > 0 && freed >= taken
    }
}
