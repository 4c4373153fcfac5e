//! Bitcode is refused or compiled, and never causes a panic.
#![no_main]

use gisel_fuzz::check;

libfuzzer_sys::fuzz_target!(|bitcode: &[u8]| check(|fuzzer| fuzzer.read_bitcode(bitcode)));
