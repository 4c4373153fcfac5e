//! The memory model: the cache bits, waits and cache operations that an ordering needs.
//!
//! The sequences are those of the "Memory Model" tables in LLVM's AMDGPUUsage.

use super::waits::Counters;
use crate::Target;
use crate::dialect::{DIALECT, space};
use gisel::Ordering;
use gisel::ir::{MemFlags, MemOperand, Scope};
use gisel_amdgpu_isa::cache_policy::{DLC, GLC, SLC};
use gisel_amdgpu_isa::{Family, Features, Pseudo};

/// Something for each of a work-group that spans two compute units, the agent and the system.
type ByReach<T> = [T; 3];

struct Caches {
    /// The policy bits of an atomic load.
    load: ByReach<i64>,
    /// The policy bits of a load and of a store.
    volatile: [i64; 2],
    nontemporal: [i64; 2],
    /// What an acquire does, in order.
    invalidate: ByReach<&'static [Pseudo]>,
}

const GFX9: Caches = Caches {
    load: [0, GLC, GLC],
    volatile: [GLC, 0],
    nontemporal: [GLC | SLC; 2],
    invalidate: [&[], &[Pseudo::BUFFER_WBINVL1_VOL], &[Pseudo::BUFFER_WBINVL1_VOL]],
};
const GFX11: Caches = Caches {
    load: [GLC; 3],
    volatile: [GLC | DLC, DLC],
    nontemporal: [SLC | DLC, GLC | SLC | DLC],
    invalidate: [
        &[Pseudo::BUFFER_GL0_INV],
        &[Pseudo::BUFFER_GL1_INV, Pseudo::BUFFER_GL0_INV],
        &[Pseudo::BUFFER_GL1_INV, Pseudo::BUFFER_GL0_INV],
    ],
};

/// The threads that an access synchronizes with.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Wave,
    Group,
    Agent,
    System,
}

/// A scope, as it bears on one access or fence.
#[derive(Clone, Copy)]
struct Extent {
    reach: Reach,
    /// It orders every address space, not only that of the access.
    orders_all: bool,
}

impl Extent {
    fn of(scope: Scope) -> Extent {
        let name = DIALECT.scopes.get(usize::from(scope.0)).copied().unwrap_or_default();
        let reach = match name.split('-').next() {
            Some("singlethread" | "wavefront") => Reach::Wave,
            Some("workgroup") => Reach::Group,
            Some("agent") => Reach::Agent,
            _ => Reach::System,
        };
        Extent { reach, orders_all: !name.ends_with("one-as") }
    }
}

/// What surrounds one access or stands for one fence, in the order of the fields.
#[derive(Default)]
pub struct Sequence {
    pub wait_before: Counters,
    pub policy: i64,
    pub wait_after: Counters,
    pub invalidate: &'static [Pseudo],
}

#[derive(Clone, Copy)]
pub struct Model {
    caches: &'static Caches,
    /// Waves of one work-group may have different first-level caches, or overtake each other there.
    waits_in_group: bool,
    cu_mode: bool,
}

fn acquires(ordering: Ordering) -> bool {
    matches!(ordering, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst)
}

fn releases(ordering: Ordering) -> bool {
    matches!(ordering, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst)
}

impl Model {
    /// `None` unless the processor's memory model and hazards are those of gfx900 or of gfx1100.
    pub fn new(target: &Target) -> Option<Model> {
        let caches = match target.processor.family {
            Family::Gfx9 if !target.processor.has(Features::AGPRS) => &GFX9,
            Family::Gfx11 if target.processor.has(Features::TRANS_USE_HAZARD) => &GFX11,
            _ => return None,
        };
        Some(Model {
            caches,
            waits_in_group: target.processor.has(Features::WAVE32),
            cu_mode: target.cu_mode,
        })
    }

    /// The entry of a table for `reach`, or nothing where all its threads share their caches.
    fn pick<T: Copy + Default>(&self, table: ByReach<T>, reach: Reach) -> T {
        match reach {
            Reach::Wave => T::default(),
            Reach::Group if self.cu_mode => T::default(),
            _ => table[reach as usize - 1],
        }
    }

    /// The counters that show that `vector` accesses, and local ones if asked, are visible.
    fn counters(
        &self,
        extent: Extent,
        vector: Counters,
        local: bool,
        is_release: bool,
    ) -> Counters {
        let least = if self.waits_in_group && (is_release || !self.cu_mode) {
            Reach::Group
        } else {
            Reach::Agent
        };
        let mut counters = if extent.reach >= least { vector } else { Counters::empty() };
        // Local accesses are in one order for all waves, so only other spaces can overtake them.
        counters.set(Counters::LOCAL, local && extent.orders_all && extent.reach >= Reach::Group);
        counters
    }

    pub fn fence(&self, ordering: Ordering, scope: Scope) -> Sequence {
        let extent = Extent::of(scope);
        let mut sequence = Sequence {
            wait_before: self.counters(extent, Counters::VECTOR, true, releases(ordering)),
            ..Sequence::default()
        };
        if acquires(ordering) {
            sequence.invalidate = self.pick(self.caches.invalidate, extent.reach);
        }
        sequence
    }

    /// For an access of the vector or local memory unit, which `returns` a value or does not.
    pub fn access(&self, mem: &MemOperand, returns: bool) -> Sequence {
        let own = match mem.space {
            space::LOCAL | space::REGION => Counters::empty(),
            _ if returns => Counters::LOAD,
            _ => Counters::STORE,
        };
        let (loads, stores) =
            (mem.flags.contains(MemFlags::LOAD), mem.flags.contains(MemFlags::STORE));
        if mem.is_atomic() {
            return self.atomic(mem, own, loads, stores);
        }
        let mut sequence = Sequence::default();
        if loads == stores {
            return sequence;
        }
        if mem.flags.contains(MemFlags::VOLATILE) {
            sequence.policy = self.caches.volatile[usize::from(stores)];
            sequence.wait_after = own;
        } else if mem.flags.contains(MemFlags::NON_TEMPORAL) {
            sequence.policy = self.caches.nontemporal[usize::from(stores)];
        }
        sequence
    }

    fn atomic(&self, mem: &MemOperand, own: Counters, loads: bool, stores: bool) -> Sequence {
        let mut sequence = Sequence::default();
        if mem.ordering == Ordering::Unordered {
            return sequence;
        }
        let mut extent = Extent::of(mem.scope);
        extent.reach = extent.reach.min(match mem.space {
            space::PRIVATE => Reach::Wave,
            space::LOCAL => Reach::Group,
            space::REGION => Reach::Agent,
            _ => Reach::System,
        });
        let (caches, reach) = (self.caches, extent.reach);
        if !stores {
            sequence.policy = self.pick(caches.load, reach);
        }

        let orders_global = extent.orders_all || !own.is_empty();
        let either = |test: fn(Ordering) -> bool| test(mem.ordering) || test(mem.failure_ordering);
        if either(releases) && orders_global {
            sequence.wait_before = self.counters(extent, Counters::VECTOR, true, true);
        }
        if either(acquires) && loads {
            let may_be_local = matches!(mem.space, space::FLAT | space::LOCAL | space::REGION);
            sequence.wait_after = self.counters(extent, own, may_be_local, releases(mem.ordering));
            if orders_global {
                sequence.invalidate = self.pick(caches.invalidate, reach);
            }
        }
        sequence
    }
}
