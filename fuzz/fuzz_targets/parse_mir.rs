//! MIR of any stage is refused or compiled, and never causes a panic. Only its corpus differs from
//! that of `read_ir`, since one entry reads both.
#![no_main]

use gisel_fuzz::{check, mutate_text};

libfuzzer_sys::fuzz_target!(|text: &[u8]| check(|fuzzer| fuzzer.read(text)));

libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    mutate_text(data, size, max_size, seed)
});
