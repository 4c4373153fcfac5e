//! Flags the loads of an entry point that nothing can have written before, as LLVM's
//! `amdgpu.noclobber` does. They may then be shared, hoisted, and read through a cache that writes
//! do not update.
//!
//! All that is earlier in the layout, or in a loop with a load, is taken to precede it.

use crate::analysis::alias::{AliasSets, SetMask, addresses, spaces_may_alias};
use crate::analysis::cfg::Cfg;
use crate::ir::{
    Body, FenceScope, Function, Inst, MemFlags, MemOperand, Operand, Ordering, Props, Scope, op,
};

const TOUCHES_MEMORY: Props = Props::LOADS.union(Props::STORES).union(Props::EFFECTS);

#[derive(Clone, Copy)]
enum Event {
    Load(Inst, SetMask),
    /// A plain store, which other threads need not see until a barrier or a release follows it.
    Store(SetMask),
    Clobber(SetMask),
    /// From here on, the writes of the group's other threads may be visible, wherever they are in
    /// the code.
    Barrier,
    /// An acquire fence within the group.
    GroupAcquire,
    /// The start or the end of an outermost loop.
    Boundary,
}

#[derive(Default)]
pub(super) struct LoadMarker {
    sets: AliasSets,
    events: Vec<Event>,
    /// What may change at any time while the function runs, other than by plain stores.
    written: SetMask,
    /// An atomic or volatile load may have seen the write of a thread outside the group.
    polls: bool,
}

impl LoadMarker {
    pub(super) fn run(&mut self, function: &mut Function, cfg: &Cfg) -> bool {
        self.sets.compute(function);
        let body = &mut function.body;
        self.collect_events(body, cfg);
        let published = self.published();
        let clobbers = |event: &Event| match *event {
            Event::Store(sets) | Event::Clobber(sets) => sets,
            Event::GroupAcquire if self.polls => published | self.sets.writable(),
            Event::Barrier | Event::GroupAcquire => published,
            Event::Load(..) | Event::Boundary => 0,
        };
        let ever = self.events.iter().map(clobbers).fold(self.written, |all, more| all | more);
        let (mut clobbered, mut is_loop, mut changed) = (0, false, false);
        // Straight code and loops alternate.
        for stretch in self.events.split(|event| matches!(event, Event::Boundary)) {
            if is_loop {
                clobbered = stretch.iter().map(clobbers).fold(clobbered, |all, more| all | more);
            }
            for event in stretch {
                clobbered |= clobbers(event);
                if let Event::Load(load, set) = *event
                    && set & clobbered == 0
                    && let Some(Operand::Mem(mem)) = body.uses_mut(load).last_mut()
                {
                    let old = mem.flags;
                    mem.flags |= MemFlags::UNCLOBBERED;
                    if set & (ever | AliasSets::OTHER) == 0 {
                        mem.flags |= MemFlags::INVARIANT;
                    }
                    changed |= mem.flags != old;
                    tracing::trace!(%load, flags = ?mem.flags, "unclobbered");
                }
            }
            is_loop = !is_loop;
        }
        changed
    }

    /// What one thread may see of another's writes. The plain stores that follow the last barrier, and
    /// the loop around that, are not among them.
    fn published(&self) -> SetMask {
        let (mut stored, mut published) = (0, self.written);
        let (mut is_loop, mut loop_publishes) = (false, false);
        for event in &self.events {
            match *event {
                Event::Load(..) => {}
                Event::Store(sets) => stored |= sets,
                Event::Boundary => {
                    published |= if std::mem::take(&mut loop_publishes) { stored } else { 0 };
                    is_loop = !is_loop;
                }
                Event::Clobber(_) | Event::Barrier | Event::GroupAcquire => {
                    (published, loop_publishes) = (published | stored, is_loop);
                }
            }
        }
        published
    }

    fn collect_events(&mut self, body: &Body, cfg: &Cfg) {
        self.events.clear();
        (self.written, self.polls) = (0, false);
        // The last block that branches back to one so far. Any layout is safe with this.
        let mut loop_end = None;
        for block in body.blocks() {
            if let Some(&latch) = cfg.preds(block).last().filter(|&&pred| pred >= block) {
                self.events.extend(loop_end.is_none().then_some(Event::Boundary));
                loop_end = loop_end.max(Some(latch));
            }
            for &inst in body.insts(block) {
                if body.props(inst).intersects(TOUCHES_MEMORY) {
                    self.note(body, inst);
                }
            }
            if loop_end.take_if(|end| *end == block).is_some() {
                self.events.push(Event::Boundary);
            }
        }
    }

    fn note(&mut self, body: &Body, inst: Inst) {
        let (uses, addresses) = (body.uses(inst), addresses(body, inst));
        match body.opcode(inst) {
            op::G_FENCE => {
                self.note_fence(body, uses[0].imm(), FenceScope::of(uses[1].imm()).scope)
            }
            op::G_CALL | op::G_CALL_INDIRECT | op::INLINEASM => self.synchronize(),
            _ if addresses.is_empty() => {
                if body.props(inst).contains(Props::STORES) {
                    self.clobber(AliasSets::OTHER);
                }
                if body.has_effects(inst) {
                    self.events.push(Event::Barrier);
                }
            }
            _ => {}
        }
        let global = body.dialect.entry_pointer_space;
        for &(pointer, mem) in addresses {
            let (set, mem) = (self.sets.of(uses[pointer].reg()), uses[mem].mem());
            let is_global = spaces_may_alias(body.dialect, mem.space, global);
            if orders_other_accesses(&mem) {
                self.synchronize();
            }
            if !mem.is_simple() {
                self.events.push(Event::Barrier);
                if is_global {
                    // It may also be how the host, or another launch, hands over data.
                    self.clobber(set | AliasSets::OTHER);
                    self.polls |= mem.flags.contains(MemFlags::LOAD);
                }
            } else if mem.flags.contains(MemFlags::STORE) {
                if is_global {
                    self.events.push(Event::Store(set));
                }
            } else if addresses.len() == 1 && mem.space == global {
                self.events.push(Event::Load(inst, set));
            }
        }
    }

    fn note_fence(&mut self, body: &Body, ordering: i64, scope: Scope) {
        let acquires = ordering != Ordering::Release as i64;
        match (body.dialect.group_scopes.contains(&scope), acquires) {
            (true, true) => self.events.push(Event::GroupAcquire),
            (true, false) => self.events.push(Event::Barrier),
            (false, true) => self.synchronize(),
            // Others may now write what was read, so no load may be repeated or delayed.
            (false, false) => {
                self.written |= self.sets.writable();
                self.events.push(Event::Barrier);
            }
        }
    }

    fn clobber(&mut self, sets: SetMask) {
        self.written |= sets;
        self.events.push(Event::Clobber(sets));
    }

    /// Threads that run other code may have written anything, `noalias` memory too.
    fn synchronize(&mut self) {
        self.clobber(self.sets.writable());
    }
}

fn orders_other_accesses(mem: &MemOperand) -> bool {
    let is_relaxed =
        |it| matches!(it, Ordering::NotAtomic | Ordering::Unordered | Ordering::Monotonic);
    !is_relaxed(mem.ordering) || !is_relaxed(mem.failure_ordering)
}
