//! Instructions executed on the simulator, beside those of `llc -O2`'s code.

use gisel_amdgpu::{Context, Target};
use gisel_amdgpu_sim::{CaseFile, Simulator};
use gisel_tests::llvm::Llvm;
use gisel_tests::{corpus, modules_in};
use std::fs::read_to_string;

/// Waits, delays, no-ops and clause marks are not counted.
fn executed(object: &[u8], file: &CaseFile) -> u64 {
    let mut simulator = Simulator::load(object).unwrap();
    let verdicts = file.cases.iter().map(|case| case.run(&mut simulator));
    let checked = verdicts.inspect(|verdict| assert!(verdict.passed(), "{verdict}"));
    checked.map(|verdict| verdict.counts.unwrap().working).sum()
}

#[test]
fn packed_bytes_take_at_most_six_tenths_of_llvms_instructions() {
    const CPU: &str = "gfx1100";
    let (Some(llvm), Some(corpus)) = (Llvm::find(), corpus()) else { return };
    let mut context = Context::new(&Target::new(CPU).unwrap());
    let (mut all_ours, mut all_theirs) = (0, 0);
    for module in modules_in(&corpus.join("bytes")) {
        let text = read_to_string(&module).unwrap();
        let file =
            CaseFile::parse(&read_to_string(module.with_extension("json")).unwrap()).unwrap();
        let ours = executed(&context.compile_object(&text).unwrap().bytes, &file);
        let theirs = executed(&llvm.compile(&text, CPU).unwrap(), &file);
        println!("{}: {ours} against {theirs}", module.file_stem().unwrap().display());
        (all_ours, all_theirs) = (all_ours + ours, all_theirs + theirs);
    }
    assert!(all_ours > 0 && 10 * all_ours <= 6 * all_theirs, "{all_ours} against {all_theirs}");
}
