//! Random control flow gives the same results on the interpreter and the simulator.
#![no_main]

use gisel_fuzz::{LLVM, check};

libfuzzer_sys::fuzz_target!(|data: &[u8]| check(|fuzzer| fuzzer.control_flow(Some(&LLVM), data)));
