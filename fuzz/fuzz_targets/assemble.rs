//! Assembly is refused or assembled, and never causes a panic.
#![no_main]

use gisel_fuzz::{check, mutate_text};
use gisel_tests::fuzz::assemble_text;

libfuzzer_sys::fuzz_target!(|text: &[u8]| check(|_| assemble_text(text)));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate_text(data, size, max_size, seed)
});
