//! A list scheduler that minimises a block's modelled time within a number of registers.
//!
//! It works from the bottom up, so its clock runs from the block's end towards its start. It takes
//! the last ready operation of the old order, and looks further up only to fill a stall. That opens
//! no more independent chains than the pipeline needs.
//!
//! A load waits in a queue until its latency is covered. When registers run out, the oldest loads
//! leave the queue. Read forwards, that issues each load as early as there is room for it, which is
//! the optimal prefetching of Hutchinson, Sanders and Vitter.
//!
//! The first loads of a block have nothing above them to rise past. So a few operations that need no
//! load are held back, and rise into their shadow unless another stall takes them first.
//!
//! The old order is the way out: the last operation not yet placed is always ready. So the search
//! is bounded by a window, and the time is linear.

use super::graph::Graph;
use super::groups::Groups;
use super::model::{Cost, Pipe, Ticks};
use super::node_set::NodeSet;
use crate::regalloc::code::*;
use gisel::ir::SideTable;
use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

/// How far up the old order it looks.
const WINDOW: u32 = 2048;
/// How many ready nodes it looks at for one that does not stall.
const CANDIDATES: usize = 12;
/// The most vector loads that are placed at once. Their addresses must all be ready before them.
const LONGEST_CLAUSE: u32 = 16;
/// How many nodes may be held back. Each keeps a register.
const MOST_HELD: u32 = 12;

#[derive(Clone, Copy)]
struct State {
    /// How many of its edges lead to nodes that are not yet placed, or [`NONE`] once it is.
    successors: u32,
    /// The earliest time at which it causes no stall. Until it is ready, that lacks its latency.
    time: Ticks,
    /// Whether a load needs it.
    feeds_load: bool,
}

/// How an order turned out.
#[derive(Clone, Copy, Debug, Default)]
pub struct Outcome {
    pub time: Ticks,
    /// How much of that is stalls which more VGPRs might have avoided.
    pub starved: Ticks,
    pub peak: Pressure,
}

/// The sets of ready nodes: most, those for the matrix unit, and those that are held back.
const READY: usize = 0;
const MATRIX: usize = 1;
const HELD: usize = 2;

/// The tables of the scheduler, which keep their memory between blocks.
#[derive(Default)]
pub struct Lists {
    states: Vec<State>,
    /// The nodes whose successors are all placed, by [`READY`], [`MATRIX`] and [`HELD`].
    sets: [NodeSet; 3],
    /// For each path to memory, the loads that are on their way up, the earliest first. Those that
    /// have been placed out of turn are dropped when they reach the head.
    queues: [BinaryHeap<(Reverse<Ticks>, u32)>; 3],
}

/// One attempt at one block.
pub struct ListScheduler<'a> {
    lists: &'a mut Lists,
    graph: &'a Graph,
    ops: &'a [Op],
    words: &'a [Word],
    values: &'a mut SideTable<Value, ValueData>,
    /// The nodes in reverse of their new order.
    order: &'a mut Vec<u32>,
    /// The mark of the values that are live.
    mark: u32,
    live: PerFile<i32>,
    room: PerFile<i32>,
    /// How many registers the loads of each queue would free.
    queued: [i32; 3],
    margins: [Ticks; 3],
    /// When each pipe is free.
    free_at: [Ticks; Pipe::COUNT],
    now: Ticks,
    /// The first node after the next barrier.
    start: u32,
    /// The last node that is not yet placed.
    cursor: u32,
    /// Whether registers have sufficed so far.
    may_hold: bool,
    /// A node with no more sources than this fits in the current step.
    plenty: i32,
    /// The file that last had no room for a node.
    full: Option<File>,
    outcome: Outcome,
}

/// What an attempt starts from.
pub struct Start {
    /// The mark of the values that are live out of the block, and their number.
    pub mark: u32,
    pub live_out: Pressure,
    pub room: Pressure,
    /// See [`Model`](super::model::Model).
    pub margins: [Ticks; 3],
}

impl<'a> ListScheduler<'a> {
    pub fn new(
        lists: &'a mut Lists,
        graph: &'a Graph,
        code: &'a mut Code,
        order: &'a mut Vec<u32>,
        Start { mark, live_out, room, margins }: Start,
    ) -> Self {
        lists.states.clear();
        let states = graph.nodes.iter().map(|it| State {
            successors: it.successors,
            time: 0,
            feeds_load: it.cost.is_load,
        });
        lists.states.extend(states);
        lists.sets.iter_mut().for_each(|set| set.reserve(graph.nodes.len()));
        ListScheduler {
            lists,
            graph,
            ops: &code.ops[graph.span.clone()],
            words: &code.words,
            values: &mut code.values,
            order,
            mark,
            live: PerFile(live_out.0.map(|count| count as i32)),
            room: PerFile(room.0.map(|count| count as i32)),
            queued: [0; 3],
            margins,
            free_at: [0; Pipe::COUNT],
            now: 0,
            start: 0,
            cursor: 0,
            may_hold: true,
            plenty: 0,
            full: None,
            outcome: Outcome { peak: live_out, ..Outcome::default() },
        }
    }

    /// Pushes every node on `order`, the last first.
    pub fn run(mut self, groups: &mut Groups) -> Outcome {
        let mut end = self.graph.nodes.len() as u32;
        for barrier in self.graph.barriers.iter().rev() {
            self.place_region(barrier.end..end, groups);
            self.start = NONE;
            self.place(barrier.end - 1);
            end = barrier.start;
        }
        self.place_region(0..end, groups);
        Outcome { time: self.now, ..self.outcome }
    }

    /// Places the nodes between two barriers.
    fn place_region(&mut self, nodes: Range<u32>, groups: &mut Groups) {
        (self.start, self.cursor) = (nodes.start, nodes.end);
        for node in nodes.clone() {
            if self.lists.states[node as usize].successors == 0
                && self.graph.nodes[node as usize].leader == node
            {
                self.release(node);
            }
        }
        groups.enter(nodes.clone());
        for cursor in nodes.rev() {
            self.cursor = cursor;
            while self.lists.states[cursor as usize].successors != NONE {
                if !(groups.is_active() && self.follow_groups(groups)) {
                    self.step();
                }
            }
        }
    }

    #[inline]
    fn floor(&self) -> u32 {
        self.cursor.saturating_sub(WINDOW).max(self.start)
    }

    /// Places at least one node, or stops holding any back.
    fn step(&mut self) {
        let floor = self.floor();
        let matrix = self.lists.sets[MATRIX].last(floor);
        let top = self.queue_loads(floor, matrix);
        self.full = FILES.into_iter().find(|&file| self.live[file] > self.room[file]);
        if self.full.is_some() {
            return self.relieve();
        }
        for queue in 0..self.queued.len() {
            if let Some(&(Reverse(time), _)) = self.lists.queues[queue].peek()
                && time + self.margins[queue] <= self.now
            {
                return self.place_clause(queue, 1);
            }
        }
        self.plenty = self.find_plenty();
        // The matrix unit goes first whenever it is free, which spreads its work among the rest.
        let mut best = (Ticks::MAX, NONE);
        if matrix.is_some() {
            self.search(MATRIX, matrix, &mut best);
        }
        if best.0 > self.now {
            self.search(READY, top, &mut best);
        }
        if best.0 > self.now {
            let held = self.lists.sets[HELD].last(floor);
            self.search(HELD, held, &mut best);
        }
        let (time, node) = best;
        if node == NONE {
            return self.relieve();
        }
        self.stall_until(time);
        self.take(node);
    }

    /// Queues the loads that the old order has reached. Returns the last node that is still ready.
    /// A load never sinks below its old place, since its address would stay live instead.
    #[inline]
    fn queue_loads(&mut self, floor: u32, matrix: Option<u32>) -> Option<u32> {
        loop {
            let top = self.lists.sets[READY].last(floor)?;
            let cost = self.graph.nodes[top as usize].cost;
            if !cost.is_load || matrix > Some(top) {
                return Some(top);
            }
            self.lists.sets[READY].remove(top);
            let time = self.time(top);
            self.lists.queues[cost.pipe as usize].push((Reverse(time), top));
            self.queued[cost.pipe as usize] += self.loaded_words(top);
        }
    }

    /// Looks from `next` upwards for a node that fits and stalls less than `best`, and stops at one
    /// that does not stall.
    #[inline(always)]
    fn search(&mut self, set: usize, mut next: Option<u32>, best: &mut (Ticks, u32)) {
        let floor = self.floor();
        for _ in 0..CANDIDATES {
            let Some(node) = next else { return };
            let time = self.time(node);
            if time < best.0 {
                let cost = &self.graph.nodes[node as usize].cost;
                let free_at =
                    if cost.pipe > Pipe::Vector { self.free_at[cost.pipe as usize] } else { 0 };
                let time = time.max(free_at);
                if time < best.0 && !cost.is_load && self.fits(node) {
                    *best = (time, node);
                    if time <= self.now || set == MATRIX && time == free_at {
                        return;
                    }
                }
            }
            next = self.lists.sets[set].last_in(floor, node);
        }
    }

    /// Nothing else can be placed, for want of registers or of work. Places loads, or else goes on in
    /// the old order.
    #[inline(never)]
    fn relieve(&mut self) {
        if self.lists.sets[HELD].len() != 0 {
            while let Some(node) = self.lists.sets[HELD].last(self.start) {
                self.lists.sets[HELD].remove(node);
                self.lists.sets[READY].insert(node);
            }
            self.may_hold = false;
            return;
        }
        let mut best = None;
        for (queue, pipe) in Pipe::MEMORIES.into_iter().enumerate() {
            let Some(&(_, load)) = self.lists.queues[queue].peek() else { continue };
            let file = if pipe == Pipe::ScalarMemory { File::Scalar } else { File::Vector };
            let price = match self.full {
                None => self.time(load) + self.margins[queue],
                Some(full) if full == file => {
                    16 * (self.time(load) - self.now).max(0) / self.queued[queue].max(1)
                }
                Some(_) => continue,
            };
            if best.is_none_or(|(least, _)| price < least) {
                best = Some((price, queue));
            }
        }
        match best {
            // Emptying a queue would leave its youngest loads no lead, and one load makes no clause.
            Some((_, queue)) if self.full == Some(File::Vector) => {
                self.place_clause(queue, (self.lists.queues[queue].len() as u32).div_ceil(3));
            }
            Some((_, queue)) => self.place_clause(queue, u32::MAX),
            None => {
                self.stall_until(self.time(self.cursor));
                self.take(self.cursor);
            }
        }
    }

    /// Places loads from a queue: `least` of them, and then those that cause no stall.
    fn place_clause(&mut self, queue: usize, least: u32) {
        let is_scalar = Pipe::MEMORIES[queue] == Pipe::ScalarMemory;
        let is_forced = self.full == Some(File::Vector);
        for count in 0..if is_scalar { u32::MAX } else { LONGEST_CLAUSE } {
            let Some(&(_, load)) = self.lists.queues[queue].peek() else { return };
            let is_wanted = count < least || !is_forced && self.time(load) <= self.now;
            if count != 0 && !(is_wanted && self.has_room_for(load)) {
                return;
            }
            self.stall_until(self.time(load));
            self.take(load);
        }
    }

    /// Places a node as `sched.group.barrier` asks, if one can be. Returns whether it did.
    #[cold]
    fn follow_groups(&mut self, groups: &mut Groups) -> bool {
        let state = |node: u32| match self.lists.states[node as usize].successors {
            NONE => None,
            0 if self.graph.nodes[node as usize].leader == node => Some(self.has_room_for(node)),
            _ => Some(false),
        };
        let Some(node) = groups.choose(self.start..self.cursor + 1, self.graph, state) else {
            return false;
        };
        self.full = None;
        self.stall_until(self.time(node));
        self.take(node);
        true
    }

    #[inline]
    fn time(&self, node: u32) -> Ticks {
        self.lists.states[node as usize].time
    }

    #[inline]
    fn stall_until(&mut self, time: Ticks) {
        if time > self.now {
            if self.full == Some(File::Vector) {
                self.outcome.starved += time - self.now;
            }
            self.now = time;
        }
    }

    fn loaded_words(&self, load: u32) -> i32 {
        let op = &self.ops[load as usize];
        if op.has(Effects::TIED) { 0 } else { op.defs().len() as i32 }
    }

    /// By how many the live registers would grow if `node` were placed.
    #[inline]
    fn growth(&self, node: u32) -> PerFile<i32> {
        let (mut growth, op) = (PerFile::default(), &self.ops[node as usize]);
        let is_live = |word: &Word| self.values[word.value].mark == self.mark;
        for word in &self.words[op.uses()] {
            growth[word.file] += i32::from(!is_live(word));
        }
        for word in &self.words[op.defs()] {
            growth[word.file] -= i32::from(is_live(word));
        }
        growth
    }

    fn has_room_for(&self, node: u32) -> bool {
        let growth = self.growth(node);
        FILES.into_iter().all(|it| growth[it] <= 0 || self.live[it] + growth[it] <= self.room[it])
    }

    /// The VGPRs that are free once the queued loads have left.
    #[inline]
    fn spare_vgprs(&self) -> i32 {
        self.room[File::Vector] - self.live[File::Vector] + self.queued[1] + self.queued[2]
    }

    /// How many sources a node may have, and surely fit.
    #[inline]
    fn find_plenty(&self) -> i32 {
        if self.live[File::Accumulator] != 0 {
            return -1;
        }
        let spare = |file| self.room[file] - self.live[file];
        spare(File::Scalar).min(spare(File::Vector)).min(self.spare_vgprs() - self.graph.swing)
    }

    /// Whether there is room for `node` now, and also at the peaks of the old order that it passes.
    #[inline(always)]
    fn fits(&mut self, node: u32) -> bool {
        let op = &self.ops[node as usize];
        (op.middle - op.start) as i32 <= self.plenty || self.fits_closely(node)
    }

    #[inline(never)]
    fn fits_closely(&mut self, node: u32) -> bool {
        let growth = self.growth(node);
        let (vgprs, spare) = (growth[File::Vector], self.spare_vgprs());
        let full = match FILES.into_iter().find(|&it| growth[it] > self.room[it] - self.live[it]) {
            None if vgprs > (spare - self.graph.swing).max(0)
                && vgprs > spare - self.graph.rise(node, self.cursor) =>
            {
                Some(File::Vector)
            }
            full => full,
        };
        self.full = self.full.or(full);
        full.is_none()
    }

    /// Places a node that is in one of the sets.
    #[inline]
    fn take(&mut self, node: u32) {
        let pipe = self.graph.nodes[node as usize].cost.pipe;
        if pipe == Pipe::Matrix {
            self.lists.sets[MATRIX].remove(node);
        } else if !self.lists.sets[READY].remove(node) && !self.lists.sets[HELD].remove(node) {
            let Lists { states, queues, .. } = &mut *self.lists;
            let queue = &mut queues[pipe as usize];
            states[node as usize].successors = NONE;
            while queue.peek().is_some_and(|head| states[head.1 as usize].successors == NONE) {
                queue.pop();
            }
            self.queued[pipe as usize] -= self.loaded_words(node);
        }
        self.place(node);
    }

    /// Places a node, and the rest of its glued run.
    fn place(&mut self, leader: u32) {
        let (graph, ops) = (self.graph, self.ops);
        for node in (0..leader + 1).rev() {
            let (op, data) = (&ops[node as usize], &graph.nodes[node as usize]);
            self.lists.states[node as usize].successors = NONE;
            self.order.push(node);
            if !op.has(Effects::DEAD) {
                self.step_over(op, &data.cost, leader);
            }
            let mut next = data.edges;
            while let Some(edge) = graph.edges.get(next as usize) {
                self.follow_edge(edge.node, 0, false);
                next = edge.next;
            }
            self.free_at[data.cost.pipe as usize] = self.now + Ticks::from(data.cost.busy);
            self.now += Ticks::from(data.cost.issue);
            if !op.has(Effects::GLUED) {
                break;
            }
        }
        self.outcome.peak.raise(PerFile(self.live.0.map(|count| count as u32)));
    }

    /// Ends the live ranges of an operation's results, and starts those of its sources.
    #[inline(always)]
    fn step_over(&mut self, op: &Op, cost: &Cost, leader: u32) {
        let (graph, mark) = (self.graph, self.mark);
        let (words, ready) = (self.words, self.now + Ticks::from(cost.issue));
        let feeds_load = self.lists.states[leader as usize].feeds_load;
        for word in &words[op.defs()] {
            self.live[word.file] -= i32::from(self.values[word.value].mark == mark);
        }
        let earlier = &graph.nodes[..leader as usize];
        for word in &words[op.uses()] {
            let value = &mut self.values[word.value];
            self.live[word.file] += i32::from(std::mem::replace(&mut value.mark, mark) != mark);
            let source = (value.born as usize).wrapping_sub(graph.span.start);
            let Some(source) = earlier.get(source).filter(|it| it.leader < leader) else {
                continue;
            };
            let mut time = ready;
            if cost.chains
                && word.role.intersects(Role::TIED | Role::ACCUMULATOR)
                && source.cost.pipe == cost.pipe
            {
                time -= Ticks::from(source.cost.latency);
            } else if source.cost.pipe.is_vector_alu() {
                time += Ticks::from(cost.read_delay);
            }
            self.follow_edge(source.leader, time, feeds_load);
        }
    }

    #[inline(always)]
    fn follow_edge(&mut self, node: u32, time: Ticks, feeds_load: bool) {
        let state = &mut self.lists.states[node as usize];
        state.time = state.time.max(time);
        state.feeds_load |= feeds_load;
        state.successors -= 1;
        if state.successors == 0 && node >= self.start {
            self.release(node);
        }
    }

    #[inline(always)]
    fn release(&mut self, node: u32) {
        let (data, state) =
            (&self.graph.nodes[node as usize], &mut self.lists.states[node as usize]);
        state.time += Ticks::from(data.cost.latency) - Ticks::from(data.cost.issue);
        let is_work = |op: &Op| op.freedom == Freedom::Free && !op.has(Effects::PURE);
        let set = match data.cost.pipe {
            Pipe::Matrix => MATRIX,
            _ if node > self.graph.first_load
                && !(data.is_late | state.feeds_load)
                && is_work(&self.ops[node as usize])
                && self.may_hold
                && node > self.floor()
                && self.lists.sets[HELD].len() < MOST_HELD =>
            {
                HELD
            }
            _ => READY,
        };
        self.lists.sets[set].insert(node);
    }
}
