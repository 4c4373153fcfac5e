//! Random control flow gives the same results on the interpreter and the simulator.
#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| gisel_fuzz::check(|fuzzer| fuzzer.control_flow(data)));
