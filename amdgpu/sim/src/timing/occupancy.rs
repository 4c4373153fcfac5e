//! How many work-groups of a launch are resident at once.

use crate::loader::Descriptor;
use crate::{Arg, Launch};
use gisel_amdgpu_isa::Processor;

/// The work-groups of several waves that a compute unit has barriers for.
const BARRIERS: u32 = 16;

/// What keeps more waves from a SIMD.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// The SIMD has no place for more, or the compute unit no barrier.
    Slots,
    /// Local memory, with what the launch adds.
    Lds,
    /// Vector registers, with AGPRs.
    Vgprs,
    /// Scalar registers.
    Sgprs,
}

/// The work-groups on the SIMDs that share local memory.
pub struct Occupancy {
    pub simds: u32,
    groups: u32,
    group_waves: u32,
    pub limit: Limit,
}

impl Occupancy {
    pub fn of(processor: &Processor, descriptor: &Descriptor, launch: &Launch) -> Self {
        let resources = &processor.resources;
        let simds = descriptor.simds.unwrap_or(resources.simds_per_cu);
        let units = simds / resources.simds_per_cu;
        let items: u32 = (0..3).map(|axis| launch.group[axis].min(launch.grid[axis])).product();
        let group_waves = items.div_ceil(descriptor.allocation.wave.lanes());
        let groups = |waves_per_simd: u32| simds * waves_per_simd / group_waves;

        let arguments = launch.args.iter().map(|arg| match arg {
            Arg::Local(size) => *size,
            _ => 0,
        });
        let lds = descriptor.lds_size + launch.lds + arguments.sum::<u32>();
        let lds = lds.next_multiple_of(resources.lds_granule);
        let by_sgprs = (resources.sgpr_file.zip(descriptor.allocation.sgprs))
            .map(|((file, granule), sgprs)| groups(file / sgprs.next_multiple_of(granule)));
        let limits = [
            (Some(groups(resources.waves_per_simd)), Limit::Slots),
            ((group_waves > 1).then_some(units * BARRIERS), Limit::Slots),
            ((units * resources.lds_bytes).checked_div(lds), Limit::Lds),
            (Some(groups(descriptor.waves_per_simd)), Limit::Vgprs),
            (by_sgprs, Limit::Sgprs),
        ];
        let limits = limits.into_iter().filter_map(|(groups, limit)| Some((groups?, limit)));
        let (groups, limit) = limits.min_by_key(|it| it.0).unwrap_or((1, Limit::Slots));
        Occupancy { simds, groups: groups.max(1), group_waves, limit }
    }

    pub fn waves(&self) -> u32 {
        self.groups * self.group_waves
    }

    /// For each work-group with waves on `simd`, how many. Waves are dealt to the SIMDs in turn.
    pub fn seats(&self, simd: u32) -> Vec<usize> {
        let count = |group: u32| {
            let waves = group * self.group_waves..(group + 1) * self.group_waves;
            waves.filter(|wave| wave % self.simds == simd).count()
        };
        (0..self.groups).map(count).filter(|&count| count != 0).collect()
    }
}
