//! Writes the inputs that the parsers' fuzz targets start from.

use gisel_tests::fuzz::{assembly_seeds, bitcode_seeds, ir_seeds, mir_seeds, rule_seeds};
use std::path::Path;

fn main() -> std::io::Result<()> {
    let all = [
        ("read_ir", ir_seeds()),
        ("parse_mir", mir_seeds(200)),
        ("parse_rules", rule_seeds()),
        ("assemble", assembly_seeds()),
    ];
    let all = all.map(|(target, texts)| (target, texts.into_iter().map(Vec::from).collect()));
    for (target, seeds) in all.into_iter().chain([("read_bitcode", bitcode_seeds())]) {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../fuzz/corpus").join(target);
        std::fs::create_dir_all(&folder)?;
        for (index, seed) in seeds.iter().enumerate() {
            std::fs::write(folder.join(format!("seed-{index}")), seed)?;
        }
    }
    Ok(())
}
