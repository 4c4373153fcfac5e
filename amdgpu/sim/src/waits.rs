//! Which registers may still have a load outstanding.
//!
//! Memory instructions take effect at once, but their results count as outstanding until a wait
//! proves otherwise. A counter at or below N proves that an operation is done only if N operations
//! that cannot overtake it were issued after it.

use gisel_amdgpu_isa::{Features, Processor};

/// The counters that guard registers. Before gfx12, the last two are one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Counter {
    Vector,
    Lds,
    Scalar,
}

impl Counter {
    pub const ALL: [Counter; 3] = [Counter::Vector, Counter::Lds, Counter::Scalar];

    pub fn name(self, processor: &Processor) -> &'static str {
        match processor.has(Features::SPLIT_WAITS) {
            true => ["loadcnt", "dscnt", "kmcnt"][self as usize],
            false => ["vmcnt", "lgkmcnt", "lgkmcnt"][self as usize],
        }
    }
}

/// Operations on one counter that finish in the order of issue, or that finish in any order.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Queue {
    pub counter: Counter,
    pub ordered: bool,
}

const QUEUES: usize = 5;

impl Queue {
    pub const VECTOR: Queue = Queue { counter: Counter::Vector, ordered: true };
    pub const LDS: Queue = Queue { counter: Counter::Lds, ordered: true };
    pub const SCALAR: Queue = Queue { counter: Counter::Scalar, ordered: false };
    const ALL: [Queue; QUEUES] = [
        Queue { ordered: false, ..Queue::VECTOR },
        Queue::VECTOR,
        Queue { ordered: false, ..Queue::LDS },
        Queue::SCALAR,
        Queue::LDS,
    ];

    fn index(self) -> usize {
        2 * self.counter as usize + usize::from(self.ordered)
    }
}

/// The latest loads into one register.
#[derive(Clone, Copy, Default)]
struct Loads {
    /// The number of the operation in each queue, from 1.
    tickets: [u64; QUEUES],
    address: u32,
}

/// A load that no wait has yet covered.
pub struct Outstanding {
    pub address: u32,
    pub counter: Counter,
    /// The largest count that would cover it.
    pub count: u64,
}

#[derive(Default)]
pub struct Scoreboard {
    issued: [u64; QUEUES],
    finished: [u64; QUEUES],
    registers: Vec<Loads>,
}

impl Scoreboard {
    pub fn is_idle(&self) -> bool {
        self.issued == self.finished
    }

    /// Counts the instruction at `address`, which loads into `results`.
    pub fn issue(&mut self, queue: Queue, address: u32, results: std::ops::Range<usize>) {
        self.issued[queue.index()] += 1;
        if self.registers.len() < results.end {
            self.registers.resize(results.end, Loads::default());
        }
        for loads in &mut self.registers[results] {
            loads.tickets[queue.index()] = self.issued[queue.index()];
            loads.address = address;
        }
    }

    /// The number of the latest operation in `queue`, from 1.
    pub fn latest(&self, queue: Queue) -> u64 {
        self.issued[queue.index()]
    }

    pub fn is_finished(&self, queue: Queue, ticket: u64) -> bool {
        ticket <= self.finished[queue.index()]
    }

    pub fn wait(&mut self, counter: Counter, count: u64) {
        for queue in Queue::ALL {
            if queue.counter == counter && (queue.ordered || count == 0) {
                let proven = self.issued[queue.index()].saturating_sub(count);
                self.finished[queue.index()] = self.finished[queue.index()].max(proven);
            }
        }
    }

    /// A load into `register` that may be outstanding, other than in the queue `behind`.
    pub fn outstanding(&self, register: usize, behind: Option<Queue>) -> Option<Outstanding> {
        let Loads { tickets, address } = *self.registers.get(register)?;
        let pending = |queue: &Queue| tickets[queue.index()] > self.finished[queue.index()];
        let queue = Queue::ALL.into_iter().filter(pending).find(|&queue| Some(queue) != behind)?;
        let later = self.issued[queue.index()] - tickets[queue.index()];
        Some(Outstanding {
            address,
            counter: queue.counter,
            count: if queue.ordered { later } else { 0 },
        })
    }
}
