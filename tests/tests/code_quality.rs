//! Our code beside `llc -O2`'s, and how it grows with the kernel.

use gisel_amdgpu::{Context, Target};
use gisel_amdgpu_run::Runner;
use gisel_amdgpu_sim::{Arg, Buffer, CaseFile, Device, Launch};
use gisel_tests::llvm::Llvm;
use gisel_tests::quality::{Quality, geometric_mean};
use gisel_tests::shapes::SHAPES;
use gisel_tests::{corpus, is_for_llvm, modules_in};
use std::fs::read_to_string;
use std::path::PathBuf;

const CPU: &str = "gfx1100";

/// Each module of a corpus folder, with our code and LLVM's.
fn compare(folder: &str) -> Option<Vec<(PathBuf, Quality, Quality)>> {
    let (llvm, corpus) = (Llvm::find()?, corpus()?);
    let mut context = Context::new(&Target::new(CPU).unwrap());
    context.set_verify_each(false);
    let modules = modules_in(&corpus.join(folder)).into_iter().filter(|it| is_for_llvm(it));
    let compared = modules.filter_map(|module| {
        let text = read_to_string(&module).unwrap();
        let cases = read_to_string(module.with_extension("json")).unwrap();
        let cases = Some(CaseFile::parse(&cases).unwrap()).filter(|it| it.suits(CPU))?;
        let ours = Quality::of(&context.compile_object(&text).unwrap().bytes, &module, &cases);
        let theirs = Quality::of_llvm(&llvm.compile(&text, CPU).unwrap(), &module, &cases);
        Some((module, ours.unwrap(), theirs.unwrap()))
    });
    Some(compared.collect())
}

#[test]
fn packed_bytes_take_at_most_six_tenths_of_llvms_instructions() {
    let Some(modules) = compare("bytes") else { return };
    let ours: u64 = modules.iter().map(|(_, ours, _)| ours.executed).sum();
    let theirs: u64 = modules.iter().map(|(_, _, theirs)| theirs.executed).sum();
    assert!(ours > 0 && 10 * ours <= 6 * theirs, "{ours} against {theirs}");
}

fn is_as_good_as_llvms(folder: &str) {
    let Some(modules) = compare(folder) else { return };
    let (mut ratios, mut kernels, mut crowded) = (Vec::new(), 0, 0);
    for (module, ours, theirs) in &modules {
        let ratio = ours.executed as f64 / theirs.executed as f64;
        assert!(ratio <= 1.5, "{} executes {ratio:.2} of LLVM's", module.display());
        ratios.push(ratio);
        for (ours, theirs) in ours.kernels_beside(theirs) {
            assert!(!ours.spills_unlike(theirs), "{} spills", ours.name);
            kernels += 1;
            crowded += usize::from(ours.occupancy < theirs.occupancy);
        }
    }
    let mean = geometric_mean(ratios.into_iter());
    assert!(mean <= 1.05, "{folder} executes {mean:.3} of LLVM's instructions");
    assert!(20 * crowded <= kernels, "{crowded} of {kernels} kernels have a lower occupancy");
}

#[test]
fn piglits_code_is_as_good_as_llvms() {
    is_as_good_as_llvms("piglit");
}

#[test]
fn tritons_code_is_as_good_as_llvms() {
    is_as_good_as_llvms("triton");
}

#[test]
fn tinygrads_code_is_as_good_as_llvms() {
    is_as_good_as_llvms("tinygrad");
}

#[test]
fn the_benchmarks_shapes_give_the_interpreters_values() {
    const BYTES: usize = 1 << 17;
    let target = Target::new(CPU).unwrap();
    let mut random = fastrand::Rng::with_seed(1);
    let input: Vec<u8> = (0..BYTES).map(|_| random.u8(..)).collect();
    for (name, write) in SHAPES {
        let text = write(if name == "live-values" { 4000 } else { 1000 });
        let interpreter = Runner::interpret(Context::new(&target).read(&text).unwrap(), &target);
        let [found, expected] =
            [Runner::load(text.as_bytes(), &target), interpreter].map(|runner| {
                let buffers =
                    [vec![0; BYTES], input.clone()].map(|it| Arg::Buffer(Buffer::new(it)));
                let args = buffers.into_iter().chain([Arg::Value(vec![1, 0, 0, 0])]).collect();
                let mut launch = Launch::new("k", [64, 1, 1], [64, 1, 1], args);
                runner.unwrap().launch(&mut launch).unwrap();
                launch.buffer(0).unwrap().bytes.clone()
            });
        assert!(found == expected && found.iter().any(|&byte| byte != 0), "{name}");
    }
}

#[test]
fn code_size_does_not_grow_with_the_square_of_the_kernel() {
    let mut context = Context::new(&Target::new(CPU).unwrap());
    context.set_verify_each(false);
    for (name, write) in SHAPES {
        let [small, large] =
            [2000, 20_000].map(|size| context.compile_object(write(size)).unwrap().bytes.len());
        // Spills and long branches, which only the larger needs, can double an instruction's bytes.
        assert!(small < large && large <= 20 * small, "{name}: {small} to {large} bytes");
    }
}
