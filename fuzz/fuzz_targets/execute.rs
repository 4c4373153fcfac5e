//! Random programs of any types are selected, and keep their values on the simulator.
#![no_main]

use gisel_fuzz::{LLVM, check};
use gisel_tests::fuzz::Program;

libfuzzer_sys::fuzz_target!(|program: Program| check(|fuzzer| fuzzer.execute(&LLVM, &program)));
