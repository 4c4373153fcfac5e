//! The processor that code is compiled for.

use crate::legalize::LegalRules;
use crate::mir::Syntax;
use gisel::build::ModuleBuilder;
use gisel::{Error, Loc, Result};
use gisel_amdgpu_isa::{GFX900, GFX1100, Processor, WaveSize};
use std::fmt;
use std::sync::Arc;

/// The processors that there are selection rules for.
const SUPPORTED: &[&Processor] = &[GFX900, GFX1100];

/// A processor to compile for. It never changes, is cheap to clone, and may be shared by threads.
#[derive(Clone)]
pub struct Target {
    pub(crate) processor: &'static Processor,
    pub(crate) wave: WaveSize,
    pub(crate) legal_rules: Arc<LegalRules>,
}

impl Target {
    /// The target for a processor such as `gfx1100`, with its usual wave size.
    pub fn new(processor: &str) -> Result<Target> {
        let found = Processor::from_name(processor).filter(|found| SUPPORTED.contains(found));
        let Some(processor) = found else {
            let known = Target::processors().collect::<Vec<_>>().join(", ");
            let message = format!("unknown processor {processor:?}; the known ones are {known}");
            return Err(Error::unsupported(Loc::UNKNOWN, message));
        };
        let legal_rules = Arc::new(LegalRules::new(processor, processor.default_wave));
        Ok(Target { processor, wave: processor.default_wave, legal_rules })
    }

    /// The names that [`Target::new`] accepts.
    pub fn processors() -> impl Iterator<Item = &'static str> {
        SUPPORTED.iter().map(|processor| processor.name)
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
        ModuleBuilder::new(&crate::dialect::DIALECT)
    }

    pub(crate) fn syntax(&self) -> Syntax {
        Syntax::new(self.processor, self.wave)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Target({}, wave{})", self.processor(), self.wave_size())
    }
}
