//! What the targets share. Their bodies are in `gisel_tests::fuzz`.

use gisel_tests::fuzz::{Finding, Fuzzer, mutate};
use std::cell::RefCell;

thread_local! {
    static FUZZER: RefCell<Fuzzer> = RefCell::default();
}

/// Runs a body with the contexts that all inputs share, and panics at a finding.
pub fn check<T>(body: impl FnOnce(&mut Fuzzer) -> Result<T, Finding>) {
    if let Err(finding) = FUZZER.with_borrow_mut(body) {
        panic!("{finding}");
    }
}

/// Mostly changes whole words and lines, since few changes of single bytes still parse.
pub fn mutate_text(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut rng = fastrand::Rng::with_seed(seed.into());
    if rng.u32(0..3) == 0 {
        return libfuzzer_sys::fuzzer_mutate(data, size, max_size);
    }
    let text = mutate(&data[..size], &mut rng);
    let size = text.len().min(max_size);
    data[..size].copy_from_slice(&text[..size]);
    size
}
