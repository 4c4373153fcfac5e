//! The fuzz targets' bodies, on a few seeds. `GISEL_SEEDS=1000..50000` picks others.

use gisel::Stage;
use gisel::ir::{Opcode, op};
use gisel_amdgpu_isa::{GFX700, GFX803};
use gisel_tests::fuzz::{
    Finding, Fuzzer, Program, assemble_text, assembly_seeds, bitcode_seeds, compile_rules,
    ir_seeds, mir_seeds, mutate, mutate_bits, rule_seeds,
};
use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Debug;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

fn seeds(count: u64) -> Range<u64> {
    let Ok(range) = std::env::var("GISEL_SEEDS") else { return 0..count };
    let (first, end) = range.split_once("..").expect("GISEL_SEEDS is FIRST..END");
    first.parse().unwrap()..end.parse().unwrap()
}

/// Fails with the shortest input for each kind of finding.
fn check<T: Debug>(
    count: u64,
    generate: impl Fn(u64) -> T,
    mut body: impl FnMut(&mut Fuzzer, &T) -> Result<(), Finding>,
) {
    let mut fuzzer = Fuzzer::default();
    let mut kinds = BTreeMap::<String, (usize, String)>::new();
    for seed in seeds(count) {
        let input = generate(seed);
        let outcome =
            catch_unwind(AssertUnwindSafe(|| body(&mut fuzzer, &input))).unwrap_or_else(|panic| {
                fuzzer = Fuzzer::default();
                let message = panic
                    .downcast_ref::<String>()
                    .map(String::as_str)
                    .or(panic.downcast_ref().copied());
                Err(format!("panic: {}", message.unwrap_or_default()))
            });
        let Err(finding) = outcome else { continue };
        let report = format!("seed {seed}: {finding}\n{input:?}");
        let words = finding.lines().next().unwrap_or_default().split(' ');
        let kind = words
            .filter(|word| !word.contains(|c: char| c.is_ascii_digit() || c == '<' || c == 'x'))
            .collect();
        let (times, shortest) = kinds.entry(kind).or_insert_with(|| (0, report.clone()));
        *times += 1;
        if report.len() < shortest.len() {
            *shortest = report;
        }
    }
    let reports: Vec<String> =
        kinds.values().map(|(times, report)| format!("== {times} like {report}")).collect();
    assert!(reports.is_empty(), "\n{}", reports.join("\n"));
}

/// A text that prints as it is.
struct Text(Vec<u8>);

impl Debug for Text {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&String::from_utf8_lossy(&self.0))
    }
}

fn mutant(originals: &[String], seed: u64) -> Text {
    let mut rng = fastrand::Rng::with_seed(seed);
    let original = rng.choice(originals).unwrap().clone().into_bytes();
    Text((0..rng.u32(1..=2)).fold(original, |text, _| mutate(&text, &mut rng)))
}

/// Reads mutants of valid texts, of which some must get through all passes.
fn check_mutants(originals: &[String]) {
    let mut selected = 0;
    check(
        2000,
        |seed| mutant(originals, seed),
        |fuzzer, text| {
            selected += usize::from(fuzzer.read(&text.0)? == Some(Stage::Selected));
            Ok(())
        },
    );
    assert!(selected > 0);
}

#[test]
fn programs_use_every_opcode_and_define_most_of_their_output() {
    let mut unused: BTreeSet<Opcode> =
        (op::G_IMPLICIT_DEF.0..=op::G_ATOMICRMW_FMINIMUM.0).map(Opcode).collect();
    let mut wholly_defined = 0;
    check(4000, Program::from_seed, |_, program| {
        let body = &program.kernel().body;
        for &inst in body.blocks().flat_map(|block| body.insts(block)) {
            unused.remove(&body.opcode(inst));
        }
        gisel::verify::Verifier::default()
            .run(&program.module)
            .map_err(|error| error.to_string())?;
        wholly_defined += u64::from(program.expected()?.iter().all(|byte| byte.undefined == 0));
        Ok(())
    });
    let made_by_the_legalizer =
        [op::G_FMINNUM_IEEE, op::G_FMAXNUM_IEEE, op::G_ZEXTLOAD, op::G_SEXTLOAD];
    assert_eq!(unused, made_by_the_legalizer.into());
    assert!(wholly_defined > seeds(4000).count() as u64 / 2, "{wholly_defined}");
}

#[test]
fn legalize() {
    check(3000, Program::from_seed, Fuzzer::legalize);
}

/// The generations without packed, 16-bit or permute instructions legalize differently.
#[test]
fn older_generations() {
    let program = |seed| {
        let mut program = Program::from_seed(seed);
        program.move_to(if seed % 2 == 0 { GFX700 } else { GFX803 });
        program
    };
    check(2000, program, |fuzzer, program| {
        fuzzer.legalize(program)?;
        fuzzer.select(program).map(drop)
    });
}

#[test]
fn select() {
    check(1000, Program::from_seed, |fuzzer, program| fuzzer.select(program).map(drop));
}

#[test]
fn across_lanes() {
    let program = |seed| {
        let mut bytes = [0; 1024];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        Program::across_lanes(&bytes)
    };
    check(150, program, Fuzzer::execute);
}

#[test]
fn execute() {
    check(400, Program::from_seed, Fuzzer::execute);
}

#[test]
fn legalize_loops() {
    check(150, Program::with_loops, Fuzzer::legalize);
}

#[test]
fn execute_loops() {
    check(30, Program::with_loops, Fuzzer::execute);
}

#[test]
fn execute_rows() {
    check(100, Program::with_rows, Fuzzer::execute);
}

#[test]
fn parse_mir() {
    check_mutants(&mir_seeds(40));
}

#[test]
fn read_ir() {
    check_mutants(&ir_seeds());
}

#[test]
fn read_bitcode() {
    let (originals, mut selected) = (bitcode_seeds(), 0);
    let mutant = |seed| {
        let mut rng = fastrand::Rng::with_seed(seed);
        mutate_bits(rng.choice(&originals).unwrap(), &mut rng)
    };
    check(600, mutant, |fuzzer, bitcode| {
        selected += usize::from(fuzzer.read_bitcode(bitcode)? == Some(Stage::Selected));
        Ok(())
    });
    assert!(selected > 0);
}

#[test]
fn parse_rules() {
    let (originals, mut accepted) = (rule_seeds(), 0);
    check(
        200,
        |seed| mutant(&originals, seed),
        |_, text| {
            accepted += usize::from(compile_rules(&text.0)?);
            Ok(())
        },
    );
    assert!(accepted > 0);
}

#[test]
fn assemble() {
    let (originals, mut accepted) = (assembly_seeds(), 0);
    check(
        3000,
        |seed| mutant(&originals, seed),
        |_, text| {
            accepted += usize::from(assemble_text(&text.0)?);
            Ok(())
        },
    );
    assert!(accepted > 0);
}

#[test]
fn control_flow() {
    // A fuzzer's inputs are mostly too short for all the choices that a program takes.
    let bytes = |seed| {
        let mut bytes = vec![0; seed as usize % 64 * 8];
        fastrand::Rng::with_seed(seed).fill(&mut bytes);
        bytes
    };
    check(40, bytes, |fuzzer, data| fuzzer.control_flow(data));
}
