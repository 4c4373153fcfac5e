//! The processor that code is compiled for.

pub mod abi;
pub mod annotations;
pub(crate) mod assembly;
pub(crate) mod attributes;
pub mod callees;
pub mod convention;
pub mod dialect;
pub mod function_info;
pub mod intrinsics;
pub(crate) mod isa_facts;
pub(crate) mod kernarg;
mod libraries;
pub mod opcodes;
pub mod registers;
pub(crate) mod scopes;

use function_info::{FunctionInfo, ModeRequests};
use gisel::build::ModuleBuilder;
use gisel::ir::Function;
use gisel::link::Library;
use gisel::{Error, Loc, Result};
use gisel_amdgpu_isa::{Features, PROCESSORS, Processor, WaveSize};
use std::fmt;
use std::sync::Arc;

/// A processor to compile for. It never changes, is cheap to clone, and may be shared by threads.
#[derive(Clone)]
pub struct Target {
    pub(crate) processor: &'static Processor,
    pub(crate) wave: WaveSize,
    /// What the caller asked for, which overrides what a function asks for.
    requests: ModeRequests,
    /// Those in effect: see [`Target::for_function`].
    pub(crate) modes: Modes,
    /// Whether byte vectors are packed in functions that do not say, if the caller chose.
    pub(crate) packs_bytes: Option<bool>,
    /// The context's [option](crate::Options::launch_lds_bytes), where the passes find it.
    pub(crate) launch_lds_bytes: u32,
    libraries: Option<Arc<[Arc<Library>]>>,
}

/// The settings of a processor that code depends on. `None` suits both.
#[derive(Clone, Copy, Debug, Default)]
pub struct Modes {
    /// CU mode: a work-group stays on one compute unit, and not on the two of a WGP.
    pub cu_mode: bool,
    /// The waves of a work-group may run on any compute units.
    pub tg_split: bool,
    /// Whether memory instructions are replayed after a page fault.
    pub xnack: Option<bool>,
    /// Whether SRAM has error correction.
    pub sramecc: Option<bool>,
}

impl Target {
    /// The target for a processor such as `gfx1100`, with its usual wave size. LLVM's older names,
    /// such as `fiji`, are accepted too.
    ///
    /// So are generic processors, such as `gfx11-generic`, and target ids as a runtime reports them:
    /// `gfx942:sramecc+:xnack-`, with or without `amdgcn-amd-amdhsa--` before it.
    pub fn new(processor: &str) -> Result<Target> {
        let id = processor.strip_prefix("amdgcn-amd-amdhsa--").unwrap_or(processor);
        let mut fields = id.split(':');
        let processor = fields.next().unwrap_or(id);
        let Some(processor) = Processor::from_name(processor) else {
            let known = Target::processors().collect::<Vec<_>>().join(", ");
            let message = format!("unknown processor {processor:?}; the known ones are {known}");
            return Err(Error::unsupported(Loc::UNKNOWN, message));
        };
        fields.try_fold(Target::of(processor, processor.default_wave), Target::with_setting)
    }

    /// This target with one more field of a target id, such as `xnack+`.
    fn with_setting(mut self, field: &str) -> Result<Target> {
        let refuse = |message: String| Err(Error::unsupported(Loc::UNKNOWN, message));
        let (name, request, feature) = match field.strip_suffix(['+', '-']) {
            Some(name @ "xnack") => (name, &mut self.requests.xnack, Features::XNACK),
            Some(name @ "sramecc") => (name, &mut self.requests.sramecc, Features::SRAMECC),
            _ => {
                let known = "sramecc+, sramecc-, xnack+ and xnack-";
                return refuse(format!("unknown setting {field:?}; a target id can have {known}"));
            }
        };
        if !self.processor.has(feature) {
            return refuse(format!("{} has no {name} setting", self.processor.name));
        }
        if request.replace(field.ends_with('+')).is_some() {
            return refuse(format!("the target id sets {name} twice"));
        }
        Ok(self.with_requests(ModeRequests::default()))
    }

    /// This target with features set as by `llc -mattr`, such as `+wavefrontsize64,-xnack`.
    ///
    /// The features are `wavefrontsize32`, `wavefrontsize64`, `cumode`, `tgsplit`, `xnack` and
    /// `sramecc`. A later one overrides an earlier one. They override a function's
    /// `"target-features"`. Asking for what the processor lacks is an error.
    pub fn with_features(mut self, features: &str) -> Result<Target> {
        let processor = self.processor;
        let refuse = |message: String| Err(Error::unsupported(Loc::UNKNOWN, message));
        for feature in features.split(',').map(str::trim).filter(|feature| !feature.is_empty()) {
            let is_on = !feature.starts_with('-');
            let needs = match (feature.strip_prefix(['+', '-']).unwrap_or(feature), is_on) {
                ("wavefrontsize32", true) | ("wavefrontsize64", false) => {
                    self.wave = WaveSize::Wave32;
                    Features::WAVE32
                }
                ("wavefrontsize32" | "wavefrontsize64", _) => {
                    self.wave = WaveSize::Wave64;
                    Features::empty()
                }
                // The older processors have no other mode, and LLVM ignores the request.
                ("cumode", _) => {
                    self.requests.cu_mode = Some(is_on);
                    Features::empty()
                }
                ("xnack", _) => {
                    self.requests.xnack = Some(is_on);
                    if is_on { Features::XNACK } else { Features::empty() }
                }
                ("sramecc", _) => {
                    self.requests.sramecc = Some(is_on);
                    if is_on { Features::SRAMECC } else { Features::empty() }
                }
                ("tgsplit", _) => {
                    self.requests.tg_split = Some(is_on);
                    if is_on { Features::UNIFIED_VGPRS } else { Features::empty() }
                }
                _ => {
                    return refuse(format!(
                        "unknown feature {feature:?}; the known ones are wavefrontsize32, \
                         wavefrontsize64, cumode, tgsplit, xnack and sramecc"
                    ));
                }
            };
            if !processor.has(needs) {
                return refuse(format!("{} cannot have {feature}", processor.name));
            }
        }
        Ok(self.with_requests(ModeRequests::default()))
    }

    /// This target with a register for each byte of a vector argument or result, as LLVM 22 has
    /// it, or with four bytes in a register from gfx8 on. A function's own attribute overrides it.
    ///
    /// Without this call, shaders pack bytes, and functions that other modules can call do not.
    pub fn with_unpacked_bytes(self, unpacks_bytes: bool) -> Target {
        Target { packs_bytes: Some(!unpacks_bytes), ..self }
    }

    /// This target in the modes that `function` runs in.
    pub(crate) fn for_function(&self, function: &Function) -> Target {
        self.with_requests(FunctionInfo::of(function).modes)
    }

    /// This target in the modes that the input asks for, where the caller left them open. As in
    /// LLVM, a mode that the processor lacks is ignored.
    pub(crate) fn with_requests(&self, input: ModeRequests) -> Target {
        let requests = self.requests.or(input);
        let mode = |request: Option<bool>, feature| request.filter(|_| self.processor.has(feature));
        let modes = Modes {
            cu_mode: mode(requests.cu_mode, Features::WAVE32) == Some(true),
            tg_split: mode(requests.tg_split, Features::UNIFIED_VGPRS) == Some(true),
            xnack: mode(requests.xnack, Features::XNACK),
            sramecc: mode(requests.sramecc, Features::SRAMECC),
        };
        Target { modes, libraries: self.libraries.clone(), ..*self }
    }

    pub(crate) fn of(processor: &'static Processor, wave: WaveSize) -> Target {
        let (requests, modes) = Default::default();
        Target {
            processor,
            wave,
            requests,
            modes,
            packs_bytes: None,
            launch_lds_bytes: 0,
            libraries: None,
        }
    }

    /// The names that [`Target::new`] accepts.
    pub fn processors() -> impl Iterator<Item = &'static str> {
        PROCESSORS.iter().map(|processor| processor.name)
    }

    /// The processor's name.
    pub fn processor(&self) -> &'static str {
        self.processor.name
    }

    /// The number of lanes in a wave: 32 or 64.
    pub fn wave_size(&self) -> u32 {
        self.wave.lanes()
    }

    /// An empty module to build by calls, for [`Context::run_until`](crate::Context::run_until).
    pub fn builder(&self) -> ModuleBuilder {
        ModuleBuilder::new(&crate::target::dialect::DIALECT)
    }

    /// Whether a memory instruction may be run again after a page fault.
    pub(crate) fn replays(&self) -> bool {
        self.processor.has(Features::XNACK) && self.modes.xnack != Some(false)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Target({}, wave{})", self.processor(), self.wave_size())
    }
}
