//! How many registers a function may have, and how many waves then fit on a SIMD.

use super::code::{FILE_SIZE, FILES, File, PerFile, Pressure, RegSet};
use super::named::NamedRegisters;
use crate::Target;
use crate::target::convention::Kind;
use crate::target::function_info::FunctionInfo;
use crate::target::isa_facts::IsaFacts;
use gisel::ir::Function;
use gisel::{Error, Result};
use gisel_amdgpu_isa::{Features, Processor, Resources, WaveSize};
use std::ops::Range;

/// The return address, the stack pointer and the frame pointer.
pub const POINTERS: Range<u16> = 30..34;
/// A function with calls may have this many registers whatever it asks for: those of the arguments,
/// and some that its callees preserve.
pub const LEAST_WITH_CALLS: Pressure = PerFile([48, 48, 0]);
/// In a unified file, the AGPRs start at a multiple of this.
const AGPR_ALIGNMENT: u32 = 4;

#[derive(Clone, Copy)]
pub struct Budget {
    processor: &'static Processor,
    wave: WaveSize,
    /// How many of a work-group's waves share a SIMD.
    group_waves: u32,
    /// Registers are spilled so that this many waves fit.
    least_waves: u32,
    /// More than this many would not run anyway.
    most_waves: u32,
    /// Half of a unified file is for AGPRs.
    is_halved: bool,
    /// The registers that the function's values may have.
    pub allowed: PerFile<RegSet>,
    /// The further ones that a leaf takes before it spills. They cost a save and a restore.
    pub costly: PerFile<RegSet>,
    /// Those that it must give back as it found them.
    pub callee_saved: PerFile<RegSet>,
    /// Those that not even inline assembly may write.
    closed: PerFile<RegSet>,
}

impl Budget {
    pub fn new(target: &Target, function: &Function) -> Budget {
        let (processor, wave) = (target.processor, target.wave);
        let resources = &processor.resources;
        // All the waves of a work-group must be resident at once, on these SIMDs.
        let compute_units = processor.cus_per_group(target.modes.cu_mode);
        let simds = resources.simds_per_cu * compute_units;
        let info = FunctionInfo::of(function);
        let group_waves = info.max_group_size.div_ceil(wave.lanes());
        let mut least_waves = group_waves.div_ceil(simds);
        let mut most_waves = resources.waves_per_simd;
        let [least, most] = info.waves_per_eu;
        // A request that no work-group of this size could meet counts for nothing, as in LLVM.
        if let Some(least) = least.filter(|least| (least_waves..=most_waves).contains(least)) {
            least_waves = least;
        }
        most_waves = most_waves.min(most.unwrap_or(u32::MAX).max(least_waves));
        if let bytes @ 1.. = info.lds_bytes {
            let shared = resources.lds_bytes * compute_units;
            let granules = bytes.div_ceil(resources.lds_granule);
            let groups = (shared / resources.lds_granule / granules).max(1);
            most_waves = most_waves.min((groups * group_waves).div_ceil(simds));
        }
        least_waves = least_waves.min(most_waves);
        tracing::debug!(least_waves, most_waves, simds, "waves a SIMD");
        let (group_waves, (allowed, costly, callee_saved, closed)) =
            (group_waves.div_ceil(simds), Default::default());
        let mut budget = Budget {
            processor,
            wave,
            group_waves,
            least_waves,
            most_waves,
            is_halved: false,
            allowed,
            costly,
            callee_saved,
            closed,
        };
        budget.divide(function, info);
        budget
    }

    /// The budget with the AGPRs that inline assembly needs, and all the registers that it names.
    pub fn for_assembly(mut self, function: &Function, named: &NamedRegisters) -> Result<Budget> {
        if named.has_agprs && self.processor.has(Features::UNIFIED_VGPRS) {
            self.is_halved = true;
            self.divide(function, FunctionInfo::of(function));
        }
        for file in FILES {
            let open = named.all[file] - self.closed[file];
            self.allowed[file] = self.allowed[file] | open;
            self.costly[file] = self.costly[file] - open;
            if named.written[file] & self.closed[file] != RegSet::EMPTY {
                let cause = "inline assembly names a register that its function may not overwrite";
                return Err(Error::unsupported(named.loc, cause));
            }
        }
        Ok(self)
    }

    /// The most registers that each of `waves` waves can have.
    fn registers(&self, file: File, waves: u32) -> u32 {
        let resources = &self.processor.resources;
        match (file, resources.sgpr_file) {
            (File::Scalar, None) => resources.sgprs,
            (File::Scalar, Some(_)) if self.processor.has(Features::SGPR_INIT_BUG) => {
                resources.sgprs - resources.special_sgprs
            }
            (File::Scalar, Some((size, _))) => {
                let IsaFacts { most_sgprs, sgpr_step, .. } = *IsaFacts::of(self.processor);
                let share = (size / waves / sgpr_step * sgpr_step).min(most_sgprs);
                (share - resources.special_sgprs).min(resources.sgprs)
            }
            (File::Accumulator, _) if !self.processor.has(Features::AGPRS) => 0,
            _ if self.is_halved => {
                (self.share_of_vgprs(self.least_waves) / 2).min(self.share_of_vgprs(waves))
            }
            // VGPRs are more useful, so AGPRs get only what is beyond the 256 that can be VGPRs.
            (File::Accumulator, _) if self.processor.has(Features::UNIFIED_VGPRS) => {
                self.share_of_vgprs(self.least_waves).saturating_sub(FILE_SIZE as u32)
            }
            _ => self.share_of_vgprs(waves).min(FILE_SIZE as u32),
        }
    }

    fn share_of_vgprs(&self, waves: u32) -> u32 {
        let resources = &self.processor.resources;
        let granules = resources.vgpr_file / (resources.vgpr_granule * waves);
        granules * resources.vgpr_granule * 2 / u32::from(self.wave.mask_dwords())
    }

    /// Fills in the sets of registers.
    fn divide(&mut self, function: &Function, info: &FunctionInfo) {
        let is_kernel = function.convention.is_entry;
        if !is_kernel {
            self.callee_saved =
                PerFile(Kind::of(function).callee_saved(self.processor).map(RegSet::of_ranges));
            self.closed[File::Accumulator] = self.callee_saved[File::Accumulator];
        }
        if !is_kernel || info.has_calls || info.has_dynamic_stack {
            self.closed[File::Scalar] = RegSet::range(POINTERS);
        }
        for file in FILES {
            let least = if info.has_calls { LEAST_WITH_CALLS[file] } else { 0 };
            let mut all = RegSet::below(self.registers(file, self.least_waves).max(least) as u16)
                - self.closed[file];
            // With a unified file, a caller keeps values in most AGPRs.
            if file == File::Accumulator && self.closed[file] != RegSet::EMPTY && !self.is_halved {
                all = RegSet::EMPTY;
            }
            self.costly[file] =
                if info.has_calls { RegSet::EMPTY } else { all & self.callee_saved[file] };
            self.allowed[file] = all - self.costly[file];
        }
    }

    /// Whether a whole work-group fits with these registers for each wave.
    pub fn holds_a_group(&self, counts: Pressure) -> bool {
        self.occupancy(counts) >= self.group_waves.min(self.most_waves)
    }

    /// How many waves fit on a SIMD with these registers each.
    pub fn occupancy(&self, PerFile([sgprs, vgprs, agprs]): Pressure) -> u32 {
        let vgprs = match self.processor.has(Features::UNIFIED_VGPRS) && agprs != 0 {
            true => vgprs.next_multiple_of(AGPR_ALIGNMENT) + agprs,
            false => vgprs.max(agprs),
        };
        let Resources { sgpr_file, special_sgprs, .. } = self.processor.resources;
        let by_sgprs = sgpr_file.map_or(u32::MAX, |(size, _)| {
            size / (sgprs + special_sgprs).next_multiple_of(IsaFacts::of(self.processor).sgpr_step)
        });
        self.processor.waves_with_vgprs(self.wave, vgprs).min(by_sgprs).clamp(1, self.most_waves)
    }

    /// The most registers that allow as many waves as `counts` do.
    pub fn room(&self, counts: Pressure) -> Pressure {
        let waves = self.occupancy(counts).max(self.least_waves);
        PerFile::from_fn(|file| self.registers(file, waves))
    }
}
