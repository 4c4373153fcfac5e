//! What ten times the kernel costs.

use crate::Bench;
use crate::process::{Cost, cost_of};
use gisel_tests::shapes::SHAPES;
use std::fs;
use std::path::Path;

pub fn report(bench: &Bench) {
    let large = bench.arguments.size;
    // Kept, for a profiler.
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join("shapes");
    fs::create_dir_all(&folder).unwrap();
    println!(
        "\nFrom {} to {large} instructions; the kernels are in {}",
        large / 10,
        folder.display()
    );
    println!(
        "{:<18}{:>9}{:>9}{:>8}{:>9}{:>9}{:>8}",
        "", "ms", "ms", "growth", "MB", "MB", "growth"
    );
    for (name, write) in SHAPES {
        if bench.arguments.shape.as_ref().is_some_and(|only| only != name) {
            continue;
        }
        let costs = [large / 10, large].map(|size| -> Cost {
            let (path, out) =
                (folder.join(format!("{name}-{size}.ll")), tempfile::tempdir().unwrap());
            fs::write(&path, write(size)).unwrap();
            let runs = (0..bench.arguments.runs)
                .map(|_| cost_of(bench.compile_into(out.path()).arg(&path)));
            runs.min_by_key(|cost| cost.time).unwrap()
        });
        let pair = |figure: fn(&Cost) -> f64| {
            let [small, large] = costs.each_ref().map(figure);
            format!("{small:>9.1}{large:>9.1}{:>8.1}", large / small)
        };
        let time = pair(|cost| cost.time.as_secs_f64() * 1e3);
        println!("{name:<18}{time}{}", pair(|cost| cost.peak_megabytes));
    }
}
