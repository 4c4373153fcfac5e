//! Random programs of any types are legalized, and keep their values on the interpreter.
#![no_main]

use gisel_tests::fuzz::Program;

libfuzzer_sys::fuzz_target!(|program: Program| gisel_fuzz::check(
    |fuzzer| fuzzer.legalize(&program)
));
