//! Random programs of any types are compiled, and keep their values on the simulator.
#![no_main]

use gisel_fuzz::check;
use gisel_tests::fuzz::Program;

libfuzzer_sys::fuzz_target!(|program: Program| check(|fuzzer| fuzzer.execute(&program)));
