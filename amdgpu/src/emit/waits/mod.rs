//! Inserts waits for memory operations, as LLVM's `SIInsertWaitcnts` does.
//!
//! A counter at or below N proves that an operation is done only if N operations that cannot overtake
//! it were issued after it. That N is the operation's age; where paths join, the least age holds.

mod lds_loads;
mod written;

pub use lds_loads::LdsOrder;

use super::code::{Code, Op, Span};
use super::dataflow::{self, Analysis};
use bitflags::bitflags;
use gisel_amdgpu_isa::{
    Class, Encoding, Features, GFX900, Instruction, Opcode, Operand, Processor, Traits, WaitCounts,
};

// The counters of gfx12. Earlier generations join some of them.
const LOAD: usize = 0;
const STORE: usize = 1;
const LOCAL: usize = 2;
const SCALAR: usize = 3;
const SAMPLE: usize = 4;
/// The kinds of operation, which are those above.
const KINDS: usize = 5;
/// On gfx6, the stores that have not yet read their data.
const EXPORT: usize = 5;
const COUNTERS: usize = 6;

/// A pseudo register that scalar loads of writable memory "write", so that a store waits for them.
const MEMORY: Span = Span::new(Span::SGPRS.end + 64, 1);

bitflags! {
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct Counters: u8 {
        const LOAD = 1 << LOAD;
        const STORE = 1 << STORE;
        const LOCAL = 1 << LOCAL;
        const SCALAR = 1 << SCALAR;
        const SAMPLE = 1 << SAMPLE;
        const VECTOR = 1 << LOAD | 1 << STORE | 1 << SAMPLE;
    }
}

/// For each counter, how many operations may stay outstanding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Wait([u8; COUNTERS]);

const ANY: u8 = u8::MAX;

impl Wait {
    pub const NONE: Wait = Wait([ANY; COUNTERS]);

    /// Whether no scalar load is outstanding after it, before gfx12.
    pub fn drains_scalar_loads(self) -> bool {
        self.0[LOCAL] == 0
    }

    /// Whether it waits until the counter of stores is zero.
    pub fn drains_stores(self) -> bool {
        self.0[STORE] == 0
    }

    /// Gives `put` the instructions that wait, each with its field.
    pub fn write<E>(
        self,
        processor: &Processor,
        mut put: impl FnMut(Opcode, u16) -> Result<(), E>,
    ) -> Result<(), E> {
        use Opcode::*;
        let mut counts = self.0;
        if processor.has(Features::SPLIT_WAITS) {
            let shared = [(LOAD, SWaitLoadcntDscnt), (STORE, SWaitStorecntDscnt)];
            for (counter, opcode) in shared {
                if counts[counter] != ANY && counts[LOCAL] != ANY {
                    put(opcode, u16::from_be_bytes([counts[counter], counts[LOCAL]]))?;
                    (counts[counter], counts[LOCAL]) = (ANY, ANY);
                }
            }
            let opcodes = [SWaitLoadcnt, SWaitStorecnt, SWaitDscnt, SWaitKmcnt, SWaitSamplecnt];
            let mut waits = opcodes.into_iter().zip(counts).filter(|wait| wait.1 != ANY);
            return waits.try_for_each(|(opcode, count)| put(opcode, count.into()));
        }
        let [vm, stores, lgkm, .., exp] = counts;
        if vm & lgkm & exp != ANY {
            let counts = WaitCounts { vm, exp, lgkm }.encode(processor.generation);
            put(SWaitcnt, counts)?;
        }
        if stores != ANY {
            put(SWaitcntVscnt, stores.into())?;
        }
        Ok(())
    }
}

/// A load into one register.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Pending {
    register: u16,
    counter: u8,
    is_ordered: bool,
    /// In an [`Entry`], its age. In the scoreboard, how many were issued up to and with it.
    count: u32,
}

#[derive(Default)]
pub struct Entry {
    /// In order of register and counter.
    loads: Vec<Pending>,
    /// The counters that may not be zero, a bit for each.
    busy: u8,
}

pub struct Waits {
    processor: &'static Processor,
    /// For each of gfx12's counters, the one that counts its operations on this processor.
    counter: [usize; KINDS],
    /// The greatest count that is a wait.
    oldest: [u32; COUNTERS],
    /// How many operations that finish in order each counter has counted.
    issued: [u32; COUNTERS],
    loads: Vec<Pending>,
    /// A bit for each register in `loads`, so that most operands need no search.
    loaded: [u8; Span::LIMIT / 8],
    busy: u8,
    merged: Vec<Pending>,
    has_lds_loads: bool,
}

impl Default for Waits {
    fn default() -> Waits {
        Waits {
            processor: GFX900,
            counter: [0; KINDS],
            oldest: [0; COUNTERS],
            issued: [0; COUNTERS],
            loads: Vec::new(),
            loaded: [0; Span::LIMIT / 8],
            busy: 0,
            merged: Vec::new(),
            has_lds_loads: false,
        }
    }
}

impl Waits {
    pub fn run(&mut self, processor: &'static Processor, code: &mut Code) {
        (self.processor, self.has_lds_loads) = (processor, code.has_lds_loads);
        let most = WaitCounts::none(processor.generation);
        self.oldest =
            [most.vm, most.vm, most.lgkm, 31, most.vm, most.exp].map(|count| u32::from(count) - 1);
        let counts_stores = processor.has(Features::STORE_COUNTER);
        self.counter = match () {
            () if processor.has(Features::SPLIT_WAITS) => [LOAD, STORE, LOCAL, SCALAR, SAMPLE],
            () if counts_stores => [LOAD, STORE, LOCAL, LOCAL, LOAD],
            () => [LOAD, LOAD, LOCAL, LOCAL, LOAD],
        };
        // A caller's stores have been waited for only where loads are counted with them.
        let stores = !code.is_kernel && counts_stores;
        dataflow::solve(self, code, Entry { loads: Vec::new(), busy: u8::from(stores) << STORE });
        if code.has_lds_loads {
            lds_loads::remove_markers(code);
        }
    }

    #[inline(always)]
    fn age(&self, load: &Pending) -> u32 {
        let counter = usize::from(load.counter);
        match load.is_ordered {
            true => self.issued[counter].wrapping_sub(load.count).min(self.oldest[counter]),
            false => 0,
        }
    }

    #[inline(always)]
    fn is_loaded(&self, span: Span) -> bool {
        let window = self.loaded[usize::from(span.start / 8)..].first_chunk();
        let bits = window.map_or(0, |&bytes| u64::from_le_bytes(bytes)) >> (span.start % 8);
        bits.trailing_zeros() < u32::from(span.end - span.start)
    }

    fn mark_loaded(&mut self) {
        self.loaded.fill(0);
        for load in &self.loads {
            self.loaded[usize::from(load.register / 8)] |= 1 << (load.register % 8);
        }
    }

    /// Waits for the loads into `span`, except the ordered ones on the counter `behind`.
    #[inline(always)]
    fn require(&self, span: Span, behind: Option<usize>, wait: &mut Wait) {
        if self.is_loaded(span) {
            self.require_loaded(span, behind, wait);
        }
    }

    fn require_loaded(&self, span: Span, behind: Option<usize>, wait: &mut Wait) {
        for load in self.loads.iter().filter(|it| (span.start..span.end).contains(&it.register)) {
            let counter = usize::from(load.counter);
            if !load.is_ordered || behind != Some(counter) {
                wait.0[counter] = wait.0[counter].min(self.age(load) as u8);
            }
        }
    }

    fn apply(&mut self, wait: Wait) {
        let mut loads = std::mem::take(&mut self.loads);
        loads.retain(|load| self.age(load) < wait.0[usize::from(load.counter)].into());
        self.loads = loads;
        self.mark_loaded();
        for counter in (0..COUNTERS).filter(|&counter| wait.0[counter] == 0) {
            self.busy &= !(1 << counter);
        }
    }

    #[inline(never)]
    fn wait_for(&mut self, op: &mut Op, flushes: bool) {
        let (mut wait, class) = (Wait::NONE, op.class());
        let drains = if flushes { Counters::all() } else { op.drains };
        if !drains.is_empty() {
            for kind in (0..KINDS).filter(|kind| drains.bits() >> kind & 1 != 0) {
                if self.busy >> self.counter[kind] & 1 != 0 {
                    wait.0[self.counter[kind]] = 0;
                }
            }
            if self.busy >> EXPORT & 1 != 0 && drains.contains(Counters::all() - Counters::STORE) {
                wait.0[EXPORT] = 0;
            }
        }
        if !self.loads.is_empty() {
            // The data of a store may be read again at once.
            op.reads().iter().for_each(|&span| self.require(span, Some(EXPORT), &mut wait));
            for &span in op.writes().iter().filter(|&&span| self.is_loaded(span)) {
                let behind = overwrites_in_order(op, self.processor).then_some(LOAD);
                self.require_loaded(span, behind, &mut wait);
            }
            // After a release, the store may be another wave's.
            if op.may_alias_smem && class != Class::Smem || drains.contains(Counters::LOCAL) {
                self.require(MEMORY, None, &mut wait);
            }
        }
        op.wait = wait;
        if wait != Wait::NONE {
            tracing::trace!(loc = ?op.loc, ?wait, ?drains, "waits for memory");
            self.apply(wait);
        }
    }

    /// Issues `op` on the counters that count it.
    #[inline(never)]
    fn count(&mut self, op: &Op) {
        let Instruction { opcode, encoding, ref defs, .. } = op.instruction;
        let vector = match encoding {
            _ if matches!(defs[0], Operand::None) => STORE,
            Encoding::Vsample => SAMPLE,
            _ => LOAD,
        };
        match op.class() {
            Class::Smem | Class::Message => self.issue(op, SCALAR, false),
            Class::Lds => self.issue(op, LOCAL, true),
            Class::Vmem if opcode.info().srcs.is_empty() && vector == STORE => match opcode {
                Opcode::BufferWbl2 | Opcode::GlobalWb => self.issue(op, STORE, false),
                Opcode::GlobalInv => self.issue(op, LOAD, false),
                // The other cache operations are done before the next access.
                _ => {}
            },
            Class::Vmem => {
                self.issue(op, vector, !encoding.is_image());
                if self.processor.has(Features::LATE_STORE_DATA_HAZARD) {
                    self.lock_data(op);
                }
            }
            Class::Flat if op.avoids_lds => self.issue(op, vector, true),
            Class::Flat => {
                self.issue(op, vector, false);
                self.issue(op, LOCAL, false);
            }
            Class::Wait => self.apply(Wait::of(&op.instruction, self.processor)),
            // The callee has waited for all but its stores.
            Class::Branch if opcode == Opcode::SSwappcB64 => {
                self.apply(Wait([0; COUNTERS]));
                self.busy = u8::from(self.counter[STORE] == STORE) << STORE;
            }
            _ => {}
        }
    }

    fn issue(&mut self, op: &Op, kind: usize, is_ordered: bool) {
        let counter = self.counter[kind];
        self.busy |= 1 << counter;
        self.issued[counter] += u32::from(is_ordered);
        let memory = (op.may_alias_smem && op.class() == Class::Smem).then_some(MEMORY);
        for span in Span::of(op.instruction.defs[0]).into_iter().chain(memory) {
            self.add_pending(span, counter, is_ordered);
        }
    }

    /// Keeps what a store or an atomic writes to memory from being overwritten before it is read.
    #[cold]
    fn lock_data(&mut self, op: &Op) {
        if op.instruction.opcode.info().traits.contains(Traits::STORES)
            && let Some(data) = Span::of(op.instruction.srcs[Instruction::DATA])
        {
            self.busy |= 1 << EXPORT;
            self.issued[EXPORT] += 1;
            self.add_pending(data, EXPORT, true);
        }
    }

    /// Notes that the latest operation on `counter` holds these registers.
    #[inline(always)]
    fn add_pending(&mut self, span: Span, counter: usize, is_ordered: bool) {
        let (counter, count) = (counter as u8, self.issued[counter]);
        if self.is_loaded(span) {
            let registers = span.start..span.end;
            self.loads.retain(|it| it.counter != counter || !registers.contains(&it.register));
        }
        for register in span.start..span.end {
            self.loads.push(Pending { register, counter, is_ordered, count });
            self.loaded[usize::from(register / 8)] |= 1 << (register % 8);
        }
    }
}

/// Whether it may write a register, or a half of one, without a wait for earlier vector loads.
fn overwrites_in_order(op: &Op, processor: &Processor) -> bool {
    let access = op.instruction.opcode.info().access();
    (op.class() == Class::Vmem || op.avoids_lds)
        && !processor.has(Features::UNORDERED_LOAD_WRITES)
        && !op.instruction.encoding.is_image()
        && access.is_some()
}

impl Analysis for Waits {
    type Entry = Entry;

    fn enter(&mut self, entry: &Entry) {
        (self.issued, self.busy) = ([0; COUNTERS], entry.busy);
        self.loads.clear();
        let issue = |load: &Pending| Pending { count: load.count.wrapping_neg(), ..*load };
        self.loads.extend(entry.loads.iter().map(issue));
        self.mark_loaded();
    }

    #[inline]
    fn step(&mut self, op: &mut Op, flushes: bool) {
        let is_alu = matches!(op.class(), Class::Valu | Class::Trans | Class::Salu);
        op.wait = Wait::NONE;
        if flushes
            || !op.drains.is_empty()
            || !self.loads.is_empty()
                && (op.may_alias_smem || op.touches().iter().any(|&span| self.is_loaded(span)))
        {
            self.wait_for(op, flushes);
        }
        if !is_alu {
            let is_counted = self.has_lds_loads && self.order_lds(op);
            if !is_counted {
                self.count(op);
            }
        }
    }

    fn merge_into(&mut self, entry: &mut Entry) -> bool {
        let mut is_new = self.busy & !entry.busy != 0;
        entry.busy |= self.busy;
        if self.loads.is_empty() {
            return is_new;
        }
        let mut merged = std::mem::take(&mut self.merged);
        merged.clone_from(&entry.loads);
        merged.extend(self.loads.iter().map(|load| Pending { count: self.age(load), ..*load }));
        // The strictest for each register and counter comes first, and stays.
        merged.sort_unstable_by_key(|it| (it.register, it.counter, it.is_ordered, it.count));
        merged.dedup_by_key(|it| (it.register, it.counter));
        if merged != entry.loads {
            entry.loads.clone_from(&merged);
            is_new = true;
        }
        self.merged = merged;
        is_new
    }
}
