//! The memory model: the cache bits, waits and cache operations that an ordering needs.
//!
//! The sequences are those of the "Memory Model" tables in LLVM's AMDGPUUsage.

use super::waits::Counters;
use crate::Target;
use crate::target::dialect::space;
use crate::target::scopes::{Reach, ScopeInfo};
use gisel::Ordering;
use gisel::ir::{FenceScope, MemFlags, MemOperand};
use gisel_amdgpu_isa::cache_policy::{DLC, GLC, SC1, SLC};
use gisel_amdgpu_isa::{Caches, Features, Pseudo};

/// An entry for each of three scopes: a work-group that spans compute units, the agent, the system.
type ByReach<T> = [T; 3];

/// An instruction that writes back or invalidates a cache.
#[derive(Clone, Copy)]
pub struct CacheOp {
    pub pseudo: Pseudo,
    pub policy: i64,
    /// The counters that must be zero before it.
    pub after: Counters,
}

const fn cache_op(pseudo: Pseudo, policy: i64) -> CacheOp {
    CacheOp { pseudo, policy, after: Counters::empty() }
}

/// An invalidation that a load could overtake, and so fill the cache with stale data again.
const fn after_loads(pseudo: Pseudo) -> CacheOp {
    CacheOp { pseudo, policy: 0, after: Counters::LOAD }
}

/// A column of the memory model's tables.
struct Controls {
    /// The policy bits of an atomic load, store and read-modify-write.
    load: ByReach<i64>,
    store: ByReach<i64>,
    update: ByReach<i64>,
    /// The policy bits of a load and of a store.
    volatile: [i64; 2],
    nontemporal: [i64; 2],
    /// What a release and an acquire do, in order.
    write_back: ByReach<&'static [CacheOp]>,
    invalidate: ByReach<&'static [CacheOp]>,
    /// An access has separate fields for its scope and its hint, so it can have both.
    has_scope_field: bool,
    /// Work-group scope is always stated, since the hardware knows whether the group is split.
    states_group_scope: bool,
}

const L1: CacheOp = after_loads(Pseudo::BUFFER_WBINVL1_VOL);
const GL0: CacheOp = after_loads(Pseudo::BUFFER_GL0_INV);
const GL1: CacheOp = after_loads(Pseudo::BUFFER_GL1_INV);
// gfx942's names for two bits.
const SC0: i64 = GLC;
const NT: i64 = SLC;
/// gfx12's scopes: the shader engine, the device and the system.
const SCOPES: ByReach<i64> = [1 << 3, 2 << 3, 3 << 3];
const HINT_NONTEMPORAL: i64 = 1;

const GFX8: Controls = Controls {
    load: [GLC; 3],
    store: [0; 3],
    update: [0; 3],
    volatile: [GLC, 0],
    nontemporal: [GLC | SLC; 2],
    write_back: [&[]; 3],
    invalidate: [&[L1]; 3],
    has_scope_field: false,
    states_group_scope: false,
};
const GFX6: Controls = Controls { invalidate: [&[after_loads(Pseudo::BUFFER_WBINVL1)]; 3], ..GFX8 };
const GFX90A: Controls = Controls {
    write_back: [&[], &[], &[cache_op(Pseudo::BUFFER_WBL2, 0)]],
    invalidate: [&[L1], &[L1], &[cache_op(Pseudo::BUFFER_INVL2, 0), L1]],
    ..GFX8
};
const GFX942: Controls = Controls {
    load: [SC0, SC1, SC0 | SC1],
    store: [SC0, SC1, SC0 | SC1],
    update: [0, 0, SC1],
    volatile: [SC0 | SC1; 2],
    nontemporal: [NT; 2],
    write_back: [
        &[],
        &[cache_op(Pseudo::BUFFER_WBL2, SC1)],
        &[cache_op(Pseudo::BUFFER_WBL2, SC0 | SC1)],
    ],
    invalidate: [
        &[cache_op(Pseudo::BUFFER_INV, SC0)],
        &[cache_op(Pseudo::BUFFER_INV, SC1)],
        &[cache_op(Pseudo::BUFFER_INV, SC0 | SC1)],
    ],
    states_group_scope: true,
    ..GFX8
};
const GFX10: Controls = Controls {
    load: [GLC, GLC | DLC, GLC | DLC],
    volatile: [GLC | DLC, 0],
    nontemporal: [SLC, GLC | SLC],
    invalidate: [&[GL0], &[GL1, GL0], &[GL1, GL0]],
    ..GFX8
};
const GFX11: Controls = Controls {
    load: [GLC; 3],
    volatile: [GLC | DLC, DLC],
    nontemporal: [SLC | DLC, GLC | SLC | DLC],
    ..GFX10
};
const GFX12: Controls = Controls {
    load: SCOPES,
    store: SCOPES,
    update: SCOPES,
    volatile: [SCOPES[2]; 2],
    nontemporal: [HINT_NONTEMPORAL; 2],
    write_back: [&[], &[], &[cache_op(Pseudo::GLOBAL_WB, SCOPES[2])]],
    invalidate: [
        &[cache_op(Pseudo::GLOBAL_INV, SCOPES[0])],
        &[cache_op(Pseudo::GLOBAL_INV, SCOPES[1])],
        &[cache_op(Pseudo::GLOBAL_INV, SCOPES[2])],
    ],
    has_scope_field: true,
    states_group_scope: false,
};

/// What surrounds one access or stands for one fence, in the order of the fields.
#[derive(Default)]
pub struct Sequence {
    pub write_back: &'static [CacheOp],
    pub wait_before: Counters,
    /// It releases LDS without a wait for it, so it must wait for the loads that write there.
    pub waits_for_lds_loads: bool,
    pub policy: i64,
    pub wait_after: Counters,
    pub invalidate: &'static [CacheOp],
}

#[derive(Clone, Copy)]
pub struct MemoryModel {
    controls: &'static Controls,
    /// The waves of a work-group may have different first-level caches.
    spans_units: bool,
    /// Even within a compute unit, one wave's vector accesses may overtake another's.
    reorders: bool,
    /// There is no local memory, since a work-group may be anywhere.
    splits_groups: bool,
}

fn acquires(ordering: Ordering) -> bool {
    matches!(ordering, Ordering::Acquire | Ordering::AcqRel | Ordering::SeqCst)
}

fn releases(ordering: Ordering) -> bool {
    matches!(ordering, Ordering::Release | Ordering::AcqRel | Ordering::SeqCst)
}

impl MemoryModel {
    pub fn new(target: &Target) -> MemoryModel {
        let controls = match target.processor.caches {
            None | Some(Caches::Gcn2) => &GFX6,
            Some(Caches::Gcn) => &GFX8,
            Some(Caches::Cdna2) => &GFX90A,
            Some(Caches::Cdna3) => &GFX942,
            Some(Caches::Rdna2) => &GFX10,
            Some(Caches::Rdna3) => &GFX11,
            Some(Caches::Rdna4) => &GFX12,
        };
        let (reorders, splits_groups) =
            (target.processor.has(Features::WAVE32), target.modes.tg_split);
        let spans_units = reorders && !target.modes.cu_mode || splits_groups;
        MemoryModel { controls, spans_units, reorders, splits_groups }
    }

    /// The entry of a table for `reach`, or nothing where all its threads share their caches.
    fn pick<T: Copy + Default>(&self, table: ByReach<T>, reach: Reach) -> T {
        match reach {
            Reach::Wave => T::default(),
            Reach::Group if !self.spans_units => T::default(),
            _ => table[reach as usize - 1],
        }
    }

    /// The counters to wait for: those of `vector` accesses, and that of LDS if `local` is set.
    fn counters(
        &self,
        extent: ScopeInfo,
        vector: Counters,
        local: bool,
        is_release: bool,
    ) -> Counters {
        let in_group = self.spans_units || self.reorders && is_release;
        let least = if in_group { Reach::Group } else { Reach::Agent };
        let mut counters = if extent.reach >= least { vector } else { Counters::empty() };
        // Local accesses are in one order for all waves, so only other spaces can overtake them.
        counters.set(Counters::LOCAL, local && extent.orders_all && extent.reach >= Reach::Group);
        counters
    }

    pub fn fence(&self, ordering: Ordering, FenceScope { scope, only }: FenceScope) -> Sequence {
        let extent = ScopeInfo::of(scope);
        if only == Some(space::LOCAL) {
            return Sequence {
                wait_before: self.counters(extent, Counters::empty(), true, false),
                waits_for_lds_loads: releases(ordering) && extent.reach >= Reach::Group,
                ..Sequence::default()
            };
        }
        let mut sequence = Sequence {
            wait_before: self.counters(extent, Counters::VECTOR, true, releases(ordering)),
            ..Sequence::default()
        };
        if releases(ordering) {
            sequence.write_back = self.pick(self.controls.write_back, extent.reach);
            sequence.waits_for_lds_loads = !extent.orders_all && extent.reach == Reach::Group;
        }
        if acquires(ordering) {
            sequence.invalidate = self.pick(self.controls.invalidate, extent.reach);
        }
        sequence
    }

    /// For an access of the vector or local memory unit, which `returns` a value or does not.
    #[inline]
    pub fn access(&self, mem: &MemOperand, returns: bool) -> Option<Sequence> {
        let is_plain =
            !mem.is_atomic() && !mem.flags.intersects(MemFlags::VOLATILE | MemFlags::NON_TEMPORAL);
        (!is_plain).then(|| self.special_access(mem, returns))
    }

    fn special_access(&self, mem: &MemOperand, returns: bool) -> Sequence {
        let own = match mem.space {
            space::LOCAL | space::REGION => Counters::empty(),
            _ if returns => Counters::LOAD | Counters::SAMPLE,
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
        let is_volatile = mem.flags.contains(MemFlags::VOLATILE);
        if is_volatile {
            sequence.policy = self.controls.volatile[usize::from(stores)];
            sequence.wait_after = own;
        }
        if mem.flags.contains(MemFlags::NON_TEMPORAL)
            && (!is_volatile || self.controls.has_scope_field)
        {
            sequence.policy |= self.controls.nontemporal[usize::from(stores)];
        }
        sequence
    }

    fn atomic(&self, mem: &MemOperand, own: Counters, loads: bool, stores: bool) -> Sequence {
        let mut sequence = Sequence::default();
        if mem.ordering == Ordering::Unordered {
            return sequence;
        }
        let mut extent = ScopeInfo::of(mem.scope);
        extent.reach = extent.reach.min(match mem.space {
            space::PRIVATE => Reach::Wave,
            space::LOCAL => Reach::Group,
            space::REGION => Reach::Agent,
            _ => Reach::System,
        });
        let (controls, reach) = (self.controls, extent.reach);
        let bits = match (loads, stores) {
            (true, true) => controls.update,
            (true, false) => controls.load,
            (false, _) => controls.store,
        };
        sequence.policy = match reach {
            Reach::Group if controls.states_group_scope => bits[0],
            _ => self.pick(bits, reach),
        };

        let orders_global = extent.orders_all || !own.is_empty();
        let either = |test: fn(Ordering) -> bool| test(mem.ordering) || test(mem.failure_ordering);
        if either(releases) && orders_global {
            sequence.wait_before = self.counters(extent, Counters::VECTOR, true, true);
            if stores {
                sequence.write_back = self.pick(controls.write_back, reach);
            }
        }
        if either(acquires) && loads {
            let may_be_local = matches!(mem.space, space::FLAT | space::LOCAL | space::REGION)
                && !self.splits_groups;
            sequence.wait_after = self.counters(extent, own, may_be_local, releases(mem.ordering));
            if orders_global {
                sequence.invalidate = self.pick(controls.invalidate, reach);
            }
        }
        sequence
    }
}
