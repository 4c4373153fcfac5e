//! Random control flow keeps its meaning, for each lane and for the wave.
//!
//! `GISEL_FLOW_SEEDS=FIRST..END` tries other programs than the usual ones.

use arbitrary::Unstructured;
use gisel_amdgpu::{Context, Stage, Target};
use gisel_tests::compare::seeds;
use gisel_tests::control_flow::Program;
use gisel_tests::llvm::Llvm;
use std::ops::Range;

fn program(seed: u64) -> Program {
    let mut bytes = [0; 2048];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    Program::generate(&mut Unstructured::new(&bytes)).unwrap()
}

/// Alternates between the two wave sizes.
fn check(seeds: Range<u64>, llvm: Option<&Llvm>) {
    let mut contexts = ["gfx1100", "gfx900"].map(|cpu| Context::new(&Target::new(cpu).unwrap()));
    let mut failures = Vec::new();
    for seed in seeds {
        let program = program(seed);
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
    check(seeds(1000..1080), Some(&llvm));
}

#[test]
fn the_programs_need_every_kind_of_lane_keeping() {
    let mut context = Context::new(&Target::new("gfx900").unwrap());
    let mut compile = |seed| {
        let module = context.compile(program(seed).text, Stage::BanksSelected).unwrap();
        context.print_mir(&module)
    };
    let texts: Vec<String> = (0..100).map(&mut compile).collect();
    for needed in [
        "G_BRCOND",
        "G_DIVERGE_ELSE",
        "G_DIVERGE_LOOP",
        "G_MASK_MERGE",
        "G_LANE_COPY",
        "sgpr(i32) = PHI",
        "sgpr(i1) = PHI",
    ] {
        let count = texts.iter().filter(|text| text.contains(needed)).count();
        assert!(count >= 5, "only {count} programs have {needed}");
    }
    let flattened = texts.iter().filter(|text| mask_depth(text) >= 16).count();
    assert!(flattened >= 2, "only {flattened} programs nest masks as deep as they may");
}

/// The most sets of lanes that wait at once.
fn mask_depth(mir: &str) -> usize {
    let (mut open, mut deepest) = (0, 0);
    for line in mir.lines() {
        open += usize::from(line.contains("G_DIVERGE_IF") || line.contains("G_DIVERGE_LOOP"));
        open -= usize::from(line.contains("G_RECONVERGE"));
        deepest = deepest.max(open);
    }
    deepest
}
