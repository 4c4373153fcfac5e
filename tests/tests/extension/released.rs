//! Files that the first release wrote or read still work. Nothing in `tests/released` may change.

use gisel_amdgpu::{Context, Stage, Target};
use gisel_amdgpu_run::{CaseFile, Runner};
use std::path::Path;

const STAGES: [(&str, Stage); 4] = [
    ("irtranslator", Stage::Translated),
    ("legalizer", Stage::Legalized),
    ("regbankselect", Stage::BanksSelected),
    ("instruction-select", Stage::Selected),
];

#[test]
fn mir_of_each_stage_runs_against_its_case_file() {
    let target = Target::new("gfx1100").unwrap();
    let mut context = Context::new(&target);
    let read = |name: String| {
        std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("released").join(name))
    };
    for kernel in ["brighten", "collatz", "group_sum"] {
        let cases = CaseFile::parse(&read(format!("{kernel}.json")).unwrap()).unwrap();
        for (pass, stage) in STAGES {
            let mir = read(format!("{kernel}.{pass}.mir")).unwrap();
            assert_eq!(context.read(&mir).unwrap().stage(), stage);
            let object = context.compile_object(&mir).unwrap();
            for input in [mir.as_bytes(), &object.bytes] {
                let verdicts = Runner::load(input, &target).unwrap().run(&cases).unwrap();
                assert!(!verdicts.is_empty());
                verdicts.iter().for_each(|it| assert!(it.passed(), "{kernel} after {pass}: {it}"));
            }
        }
    }
}
