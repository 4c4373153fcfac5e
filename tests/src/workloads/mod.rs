//! Clients' kernels at the sizes that people run, timed and checked beside LLVM's code.

mod values;

use crate::llvm::{self, Llvm};
use crate::quality::kernels_of;
use crate::{clients, modules_in};
use gisel_amdgpu::{Context, Target};
use gisel_amdgpu_sim::{CaseFile, Counts, Cycles, Device, DeviceError, Launch, Simulator};
use serde::{Deserialize, Serialize};
use std::fs;
use std::path::{Path, PathBuf};
use values::{Inputs, Outputs};

/// The processors on which the comparison is made.
pub const PROCESSORS: [&str; 4] = ["gfx942", "gfx950", "gfx1100", "gfx1201"];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Client {
    /// Its cases have no values, so both compilers' code gets the same random ones.
    Tinygrad,
    /// Its cases have values, and its own LLVM's code objects come with them.
    Triton,
}

impl Client {
    pub const ALL: [Client; 2] = [Client::Tinygrad, Client::Triton];

    pub fn folder(self) -> &'static str {
        match self {
            Client::Tinygrad => "models",
            Client::Triton => "production",
        }
    }
}

/// One module on one processor.
pub struct Workload {
    pub client: Client,
    /// Such as `models/bert_0bd7_gfx942`.
    pub name: String,
    pub processor: String,
    pub path: PathBuf,
}

/// One compiler's code for a workload, as it ran. Cycles are sums over the cases.
#[derive(Default, Deserialize, Serialize)]
pub struct Measurement {
    pub one_wave: u64,
    pub at_occupancy: u64,
    pub instructions: u64,
    pub waves_per_simd: f64,
    pub vgprs: u32,
    /// SGPRs, then VGPRs.
    pub spills: [u32; 2],
    /// As `gisel run --cycles` prints it, with every mnemonic.
    pub report: String,
    inputs: Inputs,
    outputs: Outputs,
}

/// The workloads for `processors`.
pub fn workloads(processors: &[impl AsRef<str>]) -> Option<Vec<Workload>> {
    let root = clients()?;
    let mut all = Vec::new();
    for client in Client::ALL {
        let mut modules = modules_in(&root.join(client.folder()));
        modules.retain(|path| path.with_extension("json").is_file());
        for processor in processors.iter().map(AsRef::as_ref) {
            all.extend(modules.iter().filter_map(|path| Workload::new(client, path, processor)));
        }
    }
    Some(all)
}

impl Workload {
    /// `None` if the module's name ends in another processor.
    fn new(client: Client, path: &Path, processor: &str) -> Option<Workload> {
        let stem = path.file_stem()?.to_str()?;
        let stem = stem.strip_suffix(&format!("_{processor}")).unwrap_or(stem);
        let name = format!("{}/{stem}_{processor}", client.folder());
        let (processor, path) = (processor.to_owned(), path.to_owned());
        (!stem.contains("_gfx")).then_some(Workload { client, name, processor, path })
    }

    /// The IR that we compile. Triton lets LLVM fuse products and sums by an option, and we are
    /// given the same freedom by flags.
    pub fn ir(&self) -> String {
        let text = fs::read_to_string(&self.path).expect("a readable module");
        let grant = |text: String, name| {
            text.replace(&format!("= {name} "), &format!("= {name} contract "))
        };
        match self.client {
            Client::Tinygrad => text,
            Client::Triton => ["fadd", "fsub", "fmul"].into_iter().fold(text, grant),
        }
    }

    pub fn compile(&self) -> Result<Vec<u8>, String> {
        let target = Target::new(&self.processor).map_err(|error| error.to_string())?;
        let object = Context::new(&target).compile_object(self.ir());
        object.map(|object| object.bytes).map_err(|error| error.to_string())
    }

    pub fn compile_with_llvm(&self, llvm: &Llvm) -> Result<Vec<u8>, String> {
        match self.client {
            Client::Tinygrad => llvm.compile(&self.ir(), &self.processor),
            Client::Triton => {
                fs::read(self.path.with_extension("llvm.hsaco")).map_err(|error| error.to_string())
            }
        }
    }

    /// Runs LLVM's code, on the widest inputs for which most results are finite.
    pub fn measure_llvm(&self, object: &[u8]) -> Result<Measurement, String> {
        let mut simulator = llvm::simulator(object).map_err(|error| error.to_string())?;
        let measured = self.run(&mut simulator, object, Inputs::Wide)?;
        if self.client == Client::Triton || measured.outputs.are_telling() {
            return Ok(measured);
        }
        let measured = self.run(&mut simulator, object, Inputs::Tame)?;
        let is_telling = measured.outputs.are_telling();
        is_telling.then_some(measured).ok_or_else(|| "too few results are finite to compare".into())
    }

    /// Runs our code. Values that are not as expected, or not as LLVM's, are an error.
    pub fn measure(&self, object: &[u8], llvm: &Measurement) -> Result<Measurement, String> {
        let mut simulator = Simulator::load(object).map_err(|error| error.to_string())?;
        let measured = self.run(&mut simulator, object, llvm.inputs)?;
        measured.outputs.agree_with(&llvm.outputs)?;
        Ok(measured)
    }

    fn run(
        &self,
        simulator: &mut Simulator,
        object: &[u8],
        inputs: Inputs,
    ) -> Result<Measurement, String> {
        let cases = fs::read_to_string(self.path.with_extension("json")).expect("a case file");
        let cases = CaseFile::parse(&cases).map_err(|error| error.to_string())?;
        let mut meter = Meter { simulator, total: Measurement { inputs, ..Default::default() } };
        for case in &cases.cases {
            if self.client == Client::Triton {
                let verdict = case.run(&mut meter);
                verdict.passed().then_some(()).ok_or_else(|| verdict.to_string())?;
            } else {
                let mut launch = case.launch();
                let patterns = inputs.fill(&mut launch, &self.ir())?;
                meter.launch(&mut launch).map_err(|error| error.to_string())?;
                meter.total.outputs.add(&launch, &patterns)?;
            }
        }
        let mut total = meter.total;
        for kernel in kernels_of(object) {
            total.vgprs = total.vgprs.max(kernel.vgprs);
            total.spills[0] += kernel.sgpr_spills;
            total.spills[1] += kernel.vgpr_spills;
        }
        Ok(total)
    }
}

impl Measurement {
    /// Whether it spills registers of a kind that `other` does not.
    pub fn spills_unlike(&self, other: &Measurement) -> bool {
        self.spills.into_iter().zip(other.spills).any(|(own, other)| own > 0 && other == 0)
    }
}

/// Adds up the cycles of the launches that go through it.
struct Meter<'a> {
    simulator: &'a mut Simulator,
    total: Measurement,
}

impl Device for Meter<'_> {
    fn launch(&mut self, launch: &mut Launch) -> Result<Counts, DeviceError> {
        let (counts, cycles) = self.simulator.time(launch)?;
        let Cycles { one_wave, at_occupancy, waves_per_simd, .. } = cycles;
        self.total.one_wave += one_wave;
        self.total.at_occupancy += at_occupancy;
        self.total.instructions += counts.working;
        self.total.waves_per_simd = waves_per_simd;
        self.total.report += &format!("{cycles:#}\n");
        Ok(counts)
    }
}
