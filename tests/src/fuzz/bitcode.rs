//! Inputs for the reader of bitcode, and its body.

use super::{Finding, Fuzzer};
use gisel::{ErrorKind, Stage};
use std::path::{Path, PathBuf};

/// The files in `tests/bitcode` that LLVM wrote. `NAME.15.bc` is from LLVM 15 and `NAME.ll`.
pub fn bitcode_files() -> Vec<PathBuf> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("bitcode");
    let entries = folder.read_dir().expect("a readable folder");
    let mut paths: Vec<_> = entries.map(|entry| entry.expect("a readable entry").path()).collect();
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "bc"));
    paths.sort();
    paths
}

pub fn bitcode_seeds() -> Vec<Vec<u8>> {
    bitcode_files().iter().map(|path| std::fs::read(path).expect("a readable file")).collect()
}

/// Changes a few bits in place, since blocks state their lengths.
pub fn mutate_bits(bitcode: &[u8], rng: &mut fastrand::Rng) -> Vec<u8> {
    let mut bytes = bitcode.to_vec();
    for _ in 0..rng.u32(1..=3) {
        let byte = &mut bytes[rng.usize(4..bitcode.len())];
        *byte ^= if rng.bool() { 1 << rng.u32(0..8) } else { rng.u8(..) };
    }
    bytes
}

impl Fuzzer {
    /// Bitcode may be refused. Otherwise its text must do all that [`Fuzzer::read`] asks.
    pub fn read_bitcode(&mut self, bitcode: &[u8]) -> Result<Option<Stage>, Finding> {
        let text = match gisel_amdgpu::text_of(bitcode) {
            Ok(text) => text,
            Err(error) if error.kind() == ErrorKind::Internal => return Err(error.to_string()),
            Err(_) => return Ok(None),
        };
        // This is the way by which an error gets its place in words.
        let context = self.context(super::text::processor_of(&text));
        match [bitcode, &text].map(|input| context.read(input).err()) {
            [None, None] => self.read(&text),
            [Some(own), Some(other)] if own.message().starts_with(other.message()) => Ok(None),
            outcomes => Err(format!("bitcode and its text differ: {outcomes:?}")),
        }
    }
}
