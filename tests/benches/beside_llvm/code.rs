//! The quality of our code beside `llc -O2`'s, by group.

use crate::{Bench, Group, Module};
use gisel_tests::llvm::Llvm;
use gisel_tests::quality::{Kernel, Quality, geometric_mean};
use std::fs;

/// One module, as each compiler left it.
struct Pair<'a> {
    module: &'a Module,
    ours: Quality,
    theirs: Quality,
}

impl Pair<'_> {
    fn ratio(&self, figure: fn(&Quality) -> u64) -> f64 {
        figure(&self.ours).max(1) as f64 / figure(&self.theirs).max(1) as f64
    }

    fn kernels(&self) -> impl Iterator<Item = (&Kernel, &Kernel)> {
        self.ours.kernels_beside(&self.theirs)
    }
}

const EXECUTED: fn(&Quality) -> u64 = |it| it.executed;
const CODE_BYTES: fn(&Quality) -> u64 = |it| it.code_bytes;
const VGPRS: fn(&Quality) -> u64 = |it| it.kernels.iter().map(|it| u64::from(it.vgprs)).sum();

/// Gives each group's instructions executed, as a multiple of LLVM's.
pub fn report(bench: &Bench) -> Vec<(String, f64)> {
    let Some(llvm) = Llvm::find().filter(|_| !bench.arguments.no_llvm) else {
        report_alone(bench);
        return Vec::new();
    };
    println!(
        "\nCode for {}, as multiples of LLVM's: geometric means over modules",
        bench.processor()
    );
    println!(
        "{:<20}{:>9}{:>7}{:>7}{:>7}{:>9}{:>17}{:>14}",
        "", "executed", "worst", "size", "VGPRs", "kernels", "lower occupancy", "only we spill"
    );
    let (mut all, mut means) = (Vec::new(), Vec::new());
    for group in &bench.groups {
        let first = all.len();
        all.extend(compile(bench, group).into_iter().filter_map(|(module, ours)| {
            let theirs = llvm.compile(&module.text, bench.processor());
            let theirs = theirs.and_then(|it| Quality::of_llvm(&it, &module.path, &module.cases));
            let theirs =
                theirs.inspect_err(|cause| println!("{}: LLVM FAILED: {cause}", module.name));
            Some(Pair { module, ours, theirs: theirs.ok()? })
        }));
        means.push((group.name.clone(), print_row(&group.name, &all[first..])));
    }
    means.push(("all".into(), print_row("all", &all)));

    for (title, figure) in
        [("instructions executed", EXECUTED), ("code size", CODE_BYTES), ("VGPRs", VGPRS)]
    {
        let rows = all.iter().map(|pair| {
            let (ratio, ours, theirs) =
                (pair.ratio(figure), figure(&pair.ours), figure(&pair.theirs));
            (ratio, format!("{ratio:.2}{ours:>9}{theirs:>9}  {}", pair.module.name))
        });
        bench.list_worst(&format!("The worst in {title}: ratio, ours, LLVM's"), rows);
    }
    let kernels = || all.iter().flat_map(|pair| pair.kernels().map(|it| (&pair.module.name, it)));
    let crowded = kernels().filter(|(_, (ours, theirs))| ours.occupancy < theirs.occupancy);
    let crowded = crowded.map(|(module, (ours, theirs))| {
        let figures = [ours, theirs].map(|it| format!("{:>3} ({:>3})", it.occupancy, it.vgprs));
        let row = format!("{}  {module} {}", figures.join(" "), ours.name);
        (f64::from(theirs.occupancy) / f64::from(ours.occupancy), row)
    });
    bench.list_worst("Lower occupancy: our waves (VGPRs), LLVM's", crowded);
    let spilling = kernels().filter(|(_, (ours, theirs))| ours.spills_unlike(theirs));
    let spilling = spilling.map(|(module, (ours, _))| {
        let Kernel { name, sgpr_spills, vgpr_spills, .. } = ours;
        let row = format!("{sgpr_spills:>5}{vgpr_spills:>5}  {module} {name}");
        (f64::from(sgpr_spills + vgpr_spills), row)
    });
    bench.list_worst("Spills where LLVM has none: SGPRs, VGPRs", spilling);
    means
}

fn print_row(name: &str, pairs: &[Pair]) -> f64 {
    let mean = |figure| geometric_mean(pairs.iter().map(|pair| pair.ratio(figure)));
    let [executed, size, vgprs] = [EXECUTED, CODE_BYTES, VGPRS].map(mean);
    let worst = pairs.iter().map(|pair| pair.ratio(EXECUTED)).fold(0.0, f64::max);
    let kernels = || pairs.iter().flat_map(Pair::kernels);
    let crowded = kernels().filter(|(ours, theirs)| ours.occupancy < theirs.occupancy).count();
    let spilling = kernels().filter(|(ours, theirs)| ours.spills_unlike(theirs)).count();
    let count = kernels().count();
    println!(
        "{name:<20}{executed:>9.3}{worst:>7.2}{size:>7.2}{vgprs:>7.2}{count:>9}{crowded:>17}{spilling:>14}"
    );
    executed
}

fn report_alone(bench: &Bench) {
    println!("\nCode for {}", bench.processor());
    println!(
        "{:<50}{:>10}{:>8}{:>7}{:>11}{:>8}",
        "", "executed", "bytes", "VGPRs", "occupancy", "spills"
    );
    for (module, ours) in bench.groups.iter().flat_map(|group| compile(bench, group)) {
        let (name, Quality { executed, code_bytes, kernels }) = (&module.name, ours);
        let vgprs = kernels.iter().map(|it| it.vgprs).max().unwrap_or(0);
        let occupancy = kernels.iter().map(|it| it.occupancy).min().unwrap_or(0);
        let spills: u32 = kernels.iter().map(|it| it.sgpr_spills + it.vgpr_spills).sum();
        println!("{name:<50}{executed:>10}{code_bytes:>8}{vgprs:>7}{occupancy:>11}{spills:>8}");
    }
}

/// A module that does not compile, or gives wrong values, is reported and left out.
fn compile<'a>(bench: &Bench, group: &'a Group) -> Vec<(&'a Module, Quality)> {
    let folder = tempfile::tempdir().unwrap();
    bench
        .compile_into(folder.path())
        .args(group.modules.iter().map(|it| &it.path))
        .status()
        .unwrap();
    let measured = group.modules.iter().filter_map(|module| {
        let file = folder.path().join(module.path.file_name()?).with_extension("hsaco");
        let object = fs::read(file).map_err(|error| error.to_string());
        let quality = object.and_then(|it| Quality::of(&it, &module.path, &module.cases));
        Some((
            module,
            quality.inspect_err(|cause| println!("{}: FAILED: {cause}", module.name)).ok()?,
        ))
    });
    measured.collect()
}
