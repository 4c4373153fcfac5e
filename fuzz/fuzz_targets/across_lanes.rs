//! Random programs whose lanes exchange values keep those on the simulator.
#![no_main]

use gisel_fuzz::check;
use gisel_tests::fuzz::Program;

libfuzzer_sys::fuzz_target!(|choices: &[u8]| {
    check(|fuzzer| fuzzer.execute(&Program::across_lanes(choices)))
});
