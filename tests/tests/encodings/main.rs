//! The instruction table and the table of processors, against LLVM's tools.

mod alu_samples;
mod assembler;
mod instructions;
mod memory_samples;
mod processors;
mod pseudos;
mod samples;

use std::io::Write;
use std::process::Command;

use gisel_amdgpu_isa::{GFX1100, GFX1200, MAIN_PROCESSORS, Processor, WaveSize};

#[derive(Clone, Copy)]
struct Target {
    processor: &'static Processor,
    wave: WaveSize,
}

impl Target {
    /// Each main processor, two of them in the other wave size, and the siblings that have more.
    fn all() -> impl Iterator<Item = Self> {
        let siblings = ["gfx810", "gfx908", "gfx950", "gfx1010", "gfx1150"]
            .map(|name| Processor::from_name(name).unwrap());
        let usual = MAIN_PROCESSORS.into_iter().chain(siblings).map(|it| (it, it.default_wave));
        let wide = [(GFX1100, WaveSize::Wave64), (GFX1200, WaveSize::Wave64)];
        usual.chain(wide).map(|(processor, wave)| Self { processor, wave })
    }

    /// Whether to check something here: a sibling checks only what its main processor lacks.
    fn checks(self, is_on: impl Fn(&Processor) -> bool) -> bool {
        let main = MAIN_PROCESSORS[self.processor.family as usize];
        is_on(self.processor) && (self.processor == main || !is_on(main))
    }

    /// Fails with all that `check` finds wrong on any target.
    fn check_all(check: impl Fn(Self) -> String) {
        let mut report = String::new();
        for target in Self::all() {
            for fault in check(target).lines() {
                report += &format!("{} {:?}: {fault}\n", target.processor.name, target.wave);
            }
        }
        assert!(report.is_empty(), "\n{report}");
    }
}

/// The listing and the errors of `llvm-mc`.
fn assemble(
    mut assembler: Command,
    processor: &Processor,
    features: &str,
    text: &str,
) -> (String, String) {
    let mut source = tempfile::NamedTempFile::new().unwrap();
    source.write_all(text.as_bytes()).unwrap();
    let output = assembler
        .args(["-triple=amdgcn-amd-amdpal", "-show-encoding"])
        .args([format!("-mcpu={}", processor.name), format!("-mattr={features}")])
        .arg(source.path())
        .output()
        .unwrap();
    (String::from_utf8(output.stdout).unwrap(), String::from_utf8(output.stderr).unwrap())
}
