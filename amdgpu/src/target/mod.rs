//! The processor that code is compiled for.

pub mod abi;
pub mod convention;
pub mod dialect;
pub(crate) mod intrinsics;
pub mod opcodes;
pub mod registers;

use crate::mir::Syntax;
use gisel::build::ModuleBuilder;
use gisel::{Error, Loc, Result};
use gisel_amdgpu_isa::{Features, PROCESSORS, Processor, WaveSize};
use std::fmt;

/// A processor to compile for. It never changes, is cheap to clone, and may be shared by threads.
#[derive(Clone)]
pub struct Target {
    pub(crate) processor: &'static Processor,
    pub(crate) wave: WaveSize,
    pub(crate) modes: Modes,
    pub(crate) unpacks_bytes: bool,
}

/// The settings of a processor that code depends on. `None` suits both.
#[derive(Clone, Copy, Debug, Default)]
pub struct Modes {
    /// A work-group stays on one compute unit, where it could otherwise spread over two.
    pub cu_mode: bool,
    /// The waves of a work-group may run on any compute units.
    pub tg_split: bool,
    /// Whether memory instructions are replayed after a page fault.
    pub xnack: Option<bool>,
    pub sramecc: Option<bool>,
}

impl Target {
    /// The target for a processor such as `gfx1100`, with its usual wave size. LLVM's older names,
    /// such as `fiji`, are accepted too.
    pub fn new(processor: &str) -> Result<Target> {
        let Some(processor) = Processor::from_name(processor) else {
            let known = Target::processors().collect::<Vec<_>>().join(", ");
            let message = format!("unknown processor {processor:?}; the known ones are {known}");
            return Err(Error::unsupported(Loc::UNKNOWN, message));
        };
        let wave = processor.default_wave;
        Ok(Target { processor, wave, modes: Modes::default(), unpacks_bytes: false })
    }

    /// This target with features set as by `llc -mattr`, such as `+wavefrontsize64,-xnack`.
    ///
    /// The features are `wavefrontsize32`, `wavefrontsize64`, `cumode`, `tgsplit`, `xnack` and
    /// `sramecc`. A later one overrides an earlier one. Asking for what the processor lacks is an error.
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
                    self.modes.cu_mode = is_on && processor.has(Features::WAVE32);
                    Features::empty()
                }
                ("xnack", _) => {
                    self.modes.xnack = processor.has(Features::XNACK).then_some(is_on);
                    if is_on { Features::XNACK } else { Features::empty() }
                }
                ("sramecc", _) => {
                    self.modes.sramecc = processor.has(Features::SRAMECC).then_some(is_on);
                    if is_on { Features::SRAMECC } else { Features::empty() }
                }
                ("tgsplit", _) => {
                    self.modes.tg_split = is_on;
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
        Ok(self)
    }

    /// This target with a register for each byte of a vector argument or result, as LLVM 22 has
    /// it. Otherwise four bytes share a register, from gfx8 on.
    pub fn with_unpacked_bytes(self, unpacks_bytes: bool) -> Target {
        Target { unpacks_bytes, ..self }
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

    pub(crate) fn syntax(&self) -> Syntax {
        Syntax::new(self.processor, self.wave).with_modes(self.modes)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Target({}, wave{})", self.processor(), self.wave_size())
    }
}
