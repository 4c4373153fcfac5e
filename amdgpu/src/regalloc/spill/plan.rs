//! Reserves registers for spill code and long branches, and spills each file until its values fit.

use super::{Spiller, calls, prefetch};
use crate::machine::frame::{Frame, IMMEDIATE_OFFSETS};
use crate::regalloc::budget::{Budget, POINTERS};
use crate::regalloc::code::*;
use crate::regalloc::flatten::Flattener;
use crate::regalloc::liveness::Liveness;
use crate::regalloc::named::NamedRegisters;
use crate::regalloc::usage::Allocation;
use crate::target::abi::SCRATCH_RESOURCE;
use gisel::analysis::cfg::Cfg;
use gisel::ir::PhysReg;
use gisel::{Error, Loc, Result};
use smallvec::SmallVec;
use std::ops::Range;

/// With fewer words of operands than this, no branch can be out of reach: a word costs at most an
/// instruction with a literal, a wait, a no-op and a copy.
const SHORT_FUNCTION: usize = (128 << 10) / 32;
/// A fence, with its waits and cache operations, is as long as the code for this many words.
const BARRIER_WORDS: usize = 3;
/// Spill code for a word is at most this many times longer.
const SPILL_GROWTH: usize = 3;

/// How many AGPRs are left for the gaps between accumulators.
pub const AGPR_SLACK: u32 = 32;

/// The registers that are reserved for spill code. No value ever has them, so the VGPRs whose lanes
/// hold SGPRs are never moved or spilled, whichever lanes are active.
#[derive(Debug, Default)]
pub struct Reserved {
    /// The VGPRs in whose lanes SGPRs are spilled.
    pub lanes: SmallVec<[u16; 4]>,
    /// How many slots for SGPRs are lanes. The others are words of scratch, and pass through
    /// lane 0 of the last VGPR in `lanes`, while `saved_exec` keeps EXEC.
    pub lane_slots: u32,
    pub saved_exec: u16,
    /// The AGPRs that are the first slots for VGPRs.
    pub agprs: Range<u16>,
    /// The word of scratch at which the other slots of each file start.
    pub scratch: PerFile<u32>,
    /// The VGPR through which an AGPR gets SGPRs and literals, and reaches scratch.
    pub agpr_copy_vgpr: u16,
    /// The SGPR for scratch offsets that no immediate reaches.
    pub offset: u16,
    /// The pointer from which arguments are rematerialised.
    pub kernarg_pointer: Option<PhysReg>,
}

/// How one function's registers are divided between its values and its spill code.
pub struct Plan {
    /// The registers that values may have.
    pub allowed: PerFile<RegSet>,
    /// The reserved registers, which count as used whatever values get.
    pub fixed: PerFile<RegSet>,
    /// The registers that hold inputs, arguments or results, and so cannot be reserved.
    precoloured: PerFile<RegSet>,
    /// See [`Budget::costly`] and [`Budget::callee_saved`].
    costly: PerFile<RegSet>,
    callee_saved: PerFile<RegSet>,
    /// The VGPRs that can hold SGPRs in their lanes for the whole function.
    pub lane_candidates: RegSet,
    named: NamedRegisters,
    pub reserved: Reserved,
    /// Complete but for the counts of registers.
    pub allocation: Allocation,
    pub has_spilled: bool,
    barriers: usize,
    branches_to_trap: bool,
    agpr_count: u32,
    /// The caller's [`RegisterLimit`](crate::RegisterLimit).
    limit: Pressure,
    frame: Frame,
    loc: Loc,
}

/// The most registers of `file` that one operation needs, if each operand is padded by `pad`.
fn widest(code: &Code, file: File, pad: impl Fn(u32) -> u32) -> u32 {
    let need = |op: &Op| {
        let words = if op.kind == Kind::Phi { op.defs() } else { op.words() };
        let operands = code.words[words].chunk_by(|word, _| word.width > 1);
        operands.filter(|it| it[0].file == file).map(|it| pad(it.len() as u32)).sum()
    };
    code.ops.iter().map(need).max().unwrap_or(0)
}

fn preserved(code: &Code, file: File) -> RegSet {
    code.preserved.map_or(RegSet::EMPTY, |preserved| preserved[file])
}

#[cold]
fn too_much_spill_code(loc: Loc) -> Error {
    Error::limit(loc, "with its spill code, the function passes the limit on instructions")
}

impl Plan {
    pub fn new(
        budget: &Budget,
        limit: Pressure,
        frame: Frame,
        (flattener, named): (&Flattener, &NamedRegisters),
        loc: Loc,
    ) -> Plan {
        Plan {
            allowed: PerFile::from_fn(|file| budget.allowed[file] - flattener.named[file]),
            fixed: flattener.named,
            precoloured: PerFile::from_fn(|file| {
                flattener.inputs[file] | flattener.passed[file] | flattener.returned[file]
            }),
            costly: PerFile::from_fn(|file| budget.costly[file] - flattener.named[file]),
            callee_saved: budget.callee_saved,
            lane_candidates: RegSet::EMPTY,
            named: *named,
            reserved: Reserved::default(),
            allocation: Allocation { scratch_bytes: frame.object_bytes, ..Allocation::default() },
            has_spilled: false,
            barriers: flattener.barriers,
            branches_to_trap: flattener.branches_to_trap,
            agpr_count: budget.allowed[File::Accumulator].end().min(limit[File::Accumulator]),
            limit,
            frame,
            loc,
        }
    }

    fn reserve_register(&mut self, reg: PhysReg) {
        if let Some((file, regs)) = allocatable(reg) {
            self.reserve_range(file, regs);
        }
    }

    fn reserve_range(&mut self, file: File, regs: Range<u16>) {
        self.allowed[file] = self.allowed[file] - RegSet::range(regs.clone());
        self.fixed[file] = self.fixed[file] | RegSet::range(regs);
    }

    /// Reserves the lowest `width` aligned registers that are not precoloured.
    fn reserve_any(&mut self, file: File, width: u8) -> Result<u16> {
        self.reserve_among(file, width, self.allowed[file] - self.precoloured[file])
    }

    fn reserve_among(&mut self, file: File, width: u8, free: RegSet) -> Result<u16> {
        let outside =
            |named: PerFile<RegSet>| (free - named[file]).runs(width.into(), width.into()).first();
        let none = || Error::limit(self.loc, "the function has too many values live at once");
        let first =
            outside(self.named.all).or_else(|| outside(self.named.written)).ok_or_else(none)?;
        tracing::debug!(?file, first, width, "reserved registers");
        self.reserve_register(physical(file, first, width));
        Ok(first)
    }

    /// Needs annotated code, and leaves it so.
    pub fn fit(
        &mut self,
        code: &mut Code,
        cfg: &Cfg,
        liveness: &mut Liveness,
        spiller: &mut Spiller,
        kernarg_pointer: Option<PhysReg>,
    ) -> Result<()> {
        let frame = self.frame;
        let has_frame = frame.object_bytes != 0 || frame.moves_stack_pointer || !frame.is_kernel;
        if frame.uses_buffer() && has_frame {
            self.reserve_register(SCRATCH_RESOURCE);
        }
        self.lane_candidates = (self.allowed[File::Vector] | self.costly[File::Vector])
            - self.precoloured[File::Vector]
            - self.named.written[File::Vector];
        let mut across_calls = Pressure::default();
        if let Some(preserved) = code.preserved.filter(|_| frame.has_calls) {
            across_calls = calls::most_live_across(code);
            (self.lane_candidates, self.agpr_count) =
                (self.lane_candidates & preserved[File::Vector], 0);
        }
        if !frame.is_kernel {
            self.plan_saves(liveness);
        }
        let has_accumulators = liveness.max_pressure[File::Accumulator] != 0;
        if has_accumulators {
            self.reserved.agpr_copy_vgpr = self.reserve_any(File::Vector, 1)?;
        }
        let is_tight = |file| {
            self.is_tight(file, liveness.max_pressure[file], self.within_limit(file))
                || frame.has_calls
                    && across_calls[file] != 0
                    && self.is_tight(
                        file,
                        across_calls[file],
                        self.within_limit(file) & preserved(code, file),
                    )
        };
        let spills = !liveness.forced_spills.is_empty() || FILES.into_iter().any(is_tight);
        if spills && frame.uses_buffer() {
            self.reserve_register(SCRATCH_RESOURCE);
        }
        let words = code.words.len() + (code.live_ins.len() + code.blocks.len()) / 4;
        let size = words * if spills { SPILL_GROWTH } else { 1 } + BARRIER_WORDS * self.barriers;
        if (code.blocks.len() > 1 || self.branches_to_trap) && size > SHORT_FUNCTION {
            let first = self.reserve_any(File::Scalar, 2)?;
            self.allocation.long_branch_pair = Some(physical(File::Scalar, first, 2));
        }
        if FILES
            .into_iter()
            .any(|file| self.fixed[file] & self.named.written[file] != RegSet::EMPTY)
        {
            let cause = "inline assembly names a register that its function needs throughout";
            return Err(Error::unsupported(self.named.loc, cause));
        }
        self.has_spilled = spills;
        if !spills {
            FILES.into_iter().for_each(|file| _ = self.apply_limit(code, file));
            return Ok(());
        }

        let is_argument = |value: &ValueData| matches!(value.origin, Origin::Argument(_));
        if let Some(pointer) =
            kernarg_pointer.filter(|_| code.values.values().iter().any(is_argument))
        {
            self.reserve_register(pointer);
            self.reserved.kernarg_pointer = Some(pointer);
        }
        // Each value has at most two slots.
        if frame.object_bytes as usize + 8 * code.values.len() >= IMMEDIATE_OFFSETS as usize {
            self.reserved.offset = self.reserve_any(File::Scalar, 1)?;
        }
        // Lanes take at most a quarter of the VGPRs.
        let candidates = self.lane_candidates & self.allowed[File::Vector];
        let most = if frame.has_calls { candidates.len() / 2 } else { u32::MAX };
        let lane_slots = (self.allowed[File::Vector].len() / 4).min(most) * frame.wave.lanes();
        self.reserved.lane_slots =
            lane_slots.min(self.limit[File::Vector] * frame.wave.lanes() / 4);
        let scalars = code.values.values().iter().filter(|it| it.file == File::Scalar).count();
        if 2 * scalars > self.reserved.lane_slots as usize {
            self.reserved.saved_exec = self.reserve_any(File::Scalar, frame.wave.mask_dwords())?;
        }
        let (mut scratch_slots, mut vgpr_limit) = (0, None);
        let forced_spills = std::mem::take(&mut liveness.forced_spills);
        // SGPRs spill into VGPRs, and VGPRs into the AGPRs that accumulators leave, hence the
        // order.
        for file in [File::Scalar, File::Accumulator, File::Vector] {
            if file == File::Accumulator && !has_accumulators {
                continue;
            }
            let mut limit = self.apply_limit(code, file);
            let kept_by_calls = (self.allowed[file] & preserved(code, file)).len();
            if liveness.max_pressure[file] <= limit
                && across_calls[file] <= kept_by_calls
                && forced_spills.is_empty()
            {
                continue;
            }
            // Slots in AGPRs have no latency to hide.
            let spare_agprs = self
                .agpr_count
                .saturating_sub(liveness.max_pressure[File::Accumulator] + AGPR_SLACK);
            if file == File::Vector && liveness.max_pressure[file] > limit + spare_agprs {
                vgpr_limit = Some(limit);
                let least = widest(code, file, |width| width).min(limit);
                limit = (limit - prefetch::reserve(limit)).max(least);
            }
            let spills = spiller.run(code, cfg, (file, limit, kept_by_calls), &forced_spills);
            let spills = spills.ok_or_else(|| too_much_spill_code(self.loc))?;
            let pressure = liveness.max_pressure[file];
            tracing::debug!(?file, pressure, limit, spills.slots, spills.stores, "spilled");
            self.reserved.scratch[file] = scratch_slots;
            scratch_slots += match file {
                File::Scalar => self.reserve_lanes(spills.slots)?,
                File::Accumulator => spills.slots,
                File::Vector => self.reserve_agprs(spills.slots, liveness),
            };
            match file {
                File::Scalar => self.allocation.sgpr_spills = spills.stores,
                _ => self.allocation.vgpr_spills += spills.stores,
            }
        }
        let bytes = u64::from(frame.object_bytes) + 4 * u64::from(scratch_slots);
        self.allocation.scratch_bytes = frame.check_size(bytes, self.loc)?;
        liveness.annotate(code, cfg);
        if let Some(limit) = vgpr_limit {
            prefetch::hoist_reloads(code, limit);
            liveness.annotate(code, cfg);
        }
        Ok(())
    }

    /// One register of each file stays free to break cycles of copies, and two SGPRs may go to long
    /// branches.
    fn is_tight(&self, file: File, pressure: u32, registers: RegSet) -> bool {
        let most = pressure + if file == File::Scalar { 2 } else { 0 };
        most != 0 && most >= registers.len()
    }

    /// Lets a leaf have the registers that cost a save if it needs them. If it may have to save
    /// SGPRs, holds back as many VGPRs as those could fill.
    fn plan_saves(&mut self, liveness: &Liveness) {
        for file in FILES {
            if self.is_tight(file, liveness.max_pressure[file], self.allowed[file]) {
                self.allowed[file] = self.allowed[file] | self.costly[file];
            }
        }
        let saved = self.callee_saved[File::Scalar];
        let written =
            self.allowed[File::Scalar] | self.precoloured[File::Scalar] | self.fixed[File::Scalar];
        if self.frame.moves_stack_pointer || written & saved != RegSet::EMPTY {
            let count = (saved.len() + POINTERS.len() as u32).div_ceil(self.frame.wave.lanes());
            let candidates = self.lane_candidates.iter();
            for vgpr in candidates.skip(self.lane_candidates.len().saturating_sub(count) as usize) {
                self.allowed[File::Vector].remove(vgpr);
            }
        }
    }

    /// Returns how many of the slots for VGPRs are left for scratch.
    fn reserve_agprs(&mut self, slots: u32, liveness: &Liveness) -> u32 {
        let (file, most) = (File::Accumulator, liveness.max_pressure[File::Accumulator]);
        let first = match most {
            0 => 0,
            _ => (most + AGPR_SLACK).min(self.allowed[file].end()),
        };
        let first = first.max(self.named.all[file].end());
        let count = self.agpr_count.saturating_sub(first).min(slots) as u16;
        self.reserved.agprs = first as u16..first as u16 + count;
        self.reserve_range(file, self.reserved.agprs.clone());
        slots - u32::from(count)
    }

    /// Returns how many of the slots for SGPRs are left for scratch.
    fn reserve_lanes(&mut self, slots: u32) -> Result<u32> {
        let in_lanes = slots.min(self.reserved.lane_slots);
        for _ in 0..in_lanes.div_ceil(self.frame.wave.lanes()) + u32::from(slots > in_lanes) {
            let candidates = self.lane_candidates & self.allowed[File::Vector];
            let vgpr = self.reserve_among(File::Vector, 1, candidates)?;
            self.reserved.lanes.push(vgpr);
        }
        Ok(slots - in_lanes)
    }

    /// The registers of `file` that values may have, and that are within the caller's limit.
    fn within_limit(&self, file: File) -> RegSet {
        self.allowed[file] & RegSet::below(self.limit[file] as u16)
    }

    /// Drops the registers past the caller's limit, except those that the widest operation needs to
    /// align its operands. Returns the pressure that the spiller must reach.
    fn apply_limit(&mut self, code: &Code, file: File) -> u32 {
        let (within, allowed) = (self.within_limit(file), self.allowed[file]);
        let [most_within, most] = [within, allowed].map(|set| set.len().saturating_sub(1));
        if within == allowed {
            return most;
        }
        let padded =
            widest(code, file, |width| if width > 1 { width.next_multiple_of(4) } else { width });
        // Reserved SGPRs lie above the inputs, and may leave too short a run on either side.
        let below_reserved = if file == File::Scalar { self.precoloured[file].len() } else { 0 };
        let gaps = self.fixed[file].len().min(12) + 4 + below_reserved;
        // Named registers may leave no long run among them.
        let unnamed = allowed - RegSet::below(self.named.all[file].end() as u16);
        if let Some(end) = unnamed.iter().nth((padded + gaps) as usize) {
            self.allowed[file] = within | allowed & RegSet::below(end);
        }
        widest(code, file, |width| width).max(1).clamp(most_within, most)
    }
}
