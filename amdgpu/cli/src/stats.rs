//! The text of `--stats`.

use gisel_amdgpu::{KernelStats, PassTimes};
use std::path::Path;

pub fn report(input: &Path, kernels: &[KernelStats], times: &PassTimes) -> String {
    let mut text = format!("{}\n", input.display());
    for kernel in kernels {
        text += &format!("  kernel {:?}\n", kernel.name);
        for (what, count) in [
            ("code bytes", kernel.code_bytes as u64),
            ("SGPRs", kernel.sgprs.into()),
            ("VGPRs", kernel.vgprs.into()),
            ("AGPRs", kernel.agprs.into()),
            ("SGPR spills", kernel.sgpr_spills.into()),
            ("VGPR spills", kernel.vgpr_spills.into()),
            ("LDS bytes", kernel.lds_bytes.into()),
            ("scratch bytes", kernel.scratch_bytes.into()),
            ("occupancy", kernel.occupancy.into()),
        ] {
            text += &format!("    {what:<20}{count:>10}\n");
        }
    }
    text += "  microseconds\n";
    let passes = times.iter().filter(|(_, time)| !time.is_zero());
    for (pass, time) in passes.chain([("total", times.total())]) {
        text += &format!("    {pass:<20}{:>10.1}\n", time.as_secs_f64() * 1e6);
    }
    text
}
