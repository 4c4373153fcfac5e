//! How good a code object is, read from its bytes in the same way whoever compiled it.

use crate::is_as_expected;
use gisel_amdgpu_isa::{Features, Processor, WaveSize};
use gisel_amdgpu_sim::{CaseFile, Simulator};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};
use serde::Deserialize;
use std::path::Path;

pub struct Quality {
    /// Instructions on the simulator, over all cases, without waits, delays, no-ops and clause marks.
    pub executed: u64,
    /// The functions' sizes, without the padding between them.
    pub code_bytes: u64,
    pub kernels: Vec<Kernel>,
}

#[derive(Deserialize)]
struct Metadata {
    #[serde(rename = "amdhsa.kernels")]
    kernels: Vec<Kernel>,
}

#[derive(Deserialize)]
pub struct Kernel {
    #[serde(rename = ".name")]
    pub name: String,
    #[serde(rename = ".vgpr_count")]
    pub vgprs: u32,
    #[serde(rename = ".sgpr_spill_count")]
    pub sgpr_spills: u32,
    #[serde(rename = ".vgpr_spill_count")]
    pub vgpr_spills: u32,
    #[serde(rename = ".wavefront_size")]
    lanes: u32,
    #[serde(rename = ".group_segment_fixed_size")]
    lds_bytes: u32,
    #[serde(rename = ".max_flat_workgroup_size")]
    largest_group: u32,
    /// The waves on a SIMD that its VGPRs and local memory allow.
    #[serde(skip)]
    pub occupancy: u32,
}

impl Kernel {
    /// Whether it spills registers of a kind that `other` does not.
    pub fn spills_unlike(&self, other: &Kernel) -> bool {
        (self.sgpr_spills > 0 && other.sgpr_spills == 0)
            || (self.vgpr_spills > 0 && other.vgpr_spills == 0)
    }

    fn waves(&self, processor: &Processor) -> u32 {
        const SIMDS: u32 = 4;
        let wave = if self.lanes == 32 { WaveSize::Wave32 } else { WaveSize::Wave64 };
        // From gfx10 on, the four SIMDs are two compute units.
        let shared = processor.resources.lds_bytes << u32::from(processor.has(Features::WAVE32));
        let groups = shared / self.lds_bytes.max(1);
        let by_memory = (groups * self.largest_group.div_ceil(self.lanes)).div_ceil(SIMDS);
        processor.waves_with_vgprs(wave, self.vgprs).min(by_memory)
    }
}

impl Quality {
    /// Runs the cases of `module`. One that does not go as expected is an error.
    pub fn of(object: &[u8], module: &Path, cases: &CaseFile) -> Result<Quality, String> {
        Quality::tolerating(&[], object, module, cases)
    }

    /// As [`Quality::of`], for LLVM 22's code.
    pub fn of_llvm(object: &[u8], module: &Path, cases: &CaseFile) -> Result<Quality, String> {
        Quality::tolerating(Simulator::UNKNOWN_TO_LLVM_22, object, module, cases)
    }

    fn tolerating(
        errata: &[&str],
        object: &[u8],
        module: &Path,
        cases: &CaseFile,
    ) -> Result<Quality, String> {
        let mut simulator = Simulator::load(object).map_err(|error| error.to_string())?;
        simulator.tolerate(errata);
        let mut executed = 0;
        for case in &cases.cases {
            let verdict = case.run(&mut simulator);
            if !is_as_expected(module, &verdict) {
                return Err(verdict.to_string());
            }
            executed += verdict.counts.map_or(0, |counts| counts.working);
        }

        let file = object::File::parse(object).expect("the simulator loaded it");
        let functions = file.symbols().filter(|symbol| symbol.kind() == SymbolKind::Text);
        let mut kernels = kernels_of(object);
        let processor = Processor::from_name(simulator.processor()).expect("a known processor");
        kernels.iter_mut().for_each(|kernel| kernel.occupancy = kernel.waves(processor));
        Ok(Quality { executed, code_bytes: functions.map(|symbol| symbol.size()).sum(), kernels })
    }

    /// Each kernel, with the one of its name in `other`.
    pub fn kernels_beside<'a>(
        &'a self,
        other: &'a Quality,
    ) -> impl Iterator<Item = (&'a Kernel, &'a Kernel)> {
        let named = |name: &str| other.kernels.iter().find(|kernel| kernel.name == name);
        self.kernels.iter().map(move |kernel| (kernel, named(&kernel.name).expect("both have it")))
    }
}

/// The kernels in the metadata of an object that the simulator has loaded, without their occupancy.
pub fn kernels_of(object: &[u8]) -> Vec<Kernel> {
    let file = object::File::parse(object).expect("the simulator loaded it");
    let note = file.section_by_name(".note").and_then(|it| it.data().ok()).expect("a note");
    // After three words and the name "AMDGPU".
    rmp_serde::from_slice::<Metadata>(&note[20..]).expect("metadata").kernels
}

pub fn geometric_mean(ratios: impl Iterator<Item = f64>) -> f64 {
    let (count, logs) = ratios.fold((0.0, 0.0), |(count, sum), it| (count + 1.0, sum + it.ln()));
    (logs / count).exp()
}
