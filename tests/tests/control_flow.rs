//! Random control flow keeps its meaning, for each lane and for the wave.
//!
//! `GISEL_FLOW_SEEDS=FIRST..END` tries other programs than the usual ones.

use arbitrary::Unstructured;
use gisel_amdgpu::{Context, Target};
use gisel_tests::control_flow::Program;
use gisel_tests::llvm::Llvm;
use std::ops::Range;

fn seeds(usual: Range<u64>) -> Range<u64> {
    let Ok(text) = std::env::var("GISEL_FLOW_SEEDS") else { return usual };
    let (first, end) = text.split_once("..").expect("a range");
    first.parse().expect("a number")..end.parse().expect("a number")
}

/// Alternates between the two wave sizes.
fn check(seeds: Range<u64>, llvm: Option<&Llvm>) {
    let mut contexts = ["gfx1100", "gfx900"].map(|cpu| Context::new(&Target::new(cpu).unwrap()));
    let mut failures = Vec::new();
    for seed in seeds {
        let mut bytes = [0; 2048];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        let program = Program::generate(&mut Unstructured::new(&bytes)).unwrap();
        let context = &mut contexts[seed as usize % 2];
        if let Err(cause) = program.check(context, llvm) {
            let path = format!("{}/flow_{seed}.ll", env!("CARGO_TARGET_TMPDIR"));
            std::fs::write(&path, &program.text).unwrap();
            failures.push(format!("{path} on {}: {cause}", context.target().processor()));
        }
    }
    assert!(failures.is_empty(), "{} failed:\n{}", failures.len(), failures.join("\n"));
}

#[test]
fn each_lane_computes_the_same_after_reconvergence() {
    check(seeds(0..400), None);
}

#[test]
fn the_wave_computes_the_same_as_its_lanes() {
    let Some(llvm) = Llvm::find() else { return };
    check(seeds(1000..1120), Some(&llvm));
}
