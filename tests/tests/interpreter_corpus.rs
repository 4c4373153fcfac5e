//! The corpus must give its expected values on the interpreter, after each pass that leaves generic
//! code. There is a test for each stage, processor and module, named as in
//! `legalizer/gfx900/bytes/sad`.

use gisel::Stage;
use gisel_amdgpu::{Context, Target};
use gisel_amdgpu_run::Runner;
use gisel_amdgpu_sim::{Case, CaseFile};
use gisel_tests::{corpus, modules_in, sample_in};
use libtest_mimic::{Arguments, Failed, Trial};
use std::fs;
use std::path::Path;

const FOLDERS: [&str; 5] = ["bytes", "reports", "vectors", "tinygrad", "piglit"];
/// Translated code is the same for all processors.
const RUNS: [(&str, Stage, &str); 5] = [
    ("irtranslator", Stage::Translated, "gfx1100"),
    ("legalizer", Stage::Legalized, "gfx900"),
    ("legalizer", Stage::Legalized, "gfx1100"),
    ("regbankselect", Stage::BanksSelected, "gfx900"),
    ("regbankselect", Stage::BanksSelected, "gfx1100"),
];
/// These are legalized differently. Only a sample is run, unless `GISEL_FULL` is set.
const SAMPLED_RUNS: [(&str, Stage, &str); 2] =
    [("legalizer", Stage::Legalized, "gfx700"), ("legalizer", Stage::Legalized, "gfx803")];
/// This case launches 24 work-items on buffers of 8 elements, so it must be stopped.
const OVERRUNS: &str = "v_bswap_v2u16";
const TRACE_LINES: usize = 50_000;

fn main() {
    let mut trials = Vec::new();
    if let Some(corpus) = corpus() {
        let sample: Vec<_> = FOLDERS.iter().flat_map(|it| sample_in(&corpus.join(it))).collect();
        for module in FOLDERS.iter().flat_map(|folder| modules_in(&corpus.join(folder))) {
            if fs::read_to_string(&module).unwrap().contains("@llvm.amdgcn.wmma") {
                continue;
            }
            let stem = module.strip_prefix(&corpus).unwrap().with_extension("");
            let sampled = SAMPLED_RUNS.into_iter().filter(|_| sample.contains(&module));
            for (pass, stage, cpu) in RUNS.into_iter().chain(sampled) {
                let (name, module) = (format!("{pass}/{cpu}/{}", stem.display()), module.clone());
                trials.push(Trial::test(name.clone(), move || check(&name, &module, stage, cpu)));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn check(name: &str, path: &Path, stage: Stage, cpu: &str) -> Result<(), Failed> {
    let (text, target) = (fs::read_to_string(path)?, Target::new(cpu)?);
    let file = CaseFile::parse(&fs::read_to_string(path.with_extension("json"))?)?;
    if !file.suits(cpu) {
        return Ok(());
    }
    let compile = |stage| {
        Context::new(&target).compile(&text, stage).map_err(|error| {
            let before = &text[..error.loc().offset().unwrap_or(0)];
            format!("{}:{}: {error}", path.display(), before.split('\n').count())
        })
    };
    let mut runner = Runner::interpret(compile(stage)?, &target)?;
    for case in &file.cases {
        let mut strict = true;
        runner.set_strict(strict);
        let mut verdict = case.run(&mut runner);
        if !verdict.passed() {
            // Some of libclc breaks LLVM's rules. Only such input may be compiled to such code.
            let mut source = Runner::interpret(compile(Stage::Translated)?, &target)?;
            source.set_strict(true);
            strict = case.run(&mut source).passed();
            runner.set_strict(strict);
            verdict = case.run(&mut runner);
        }
        let as_expected = match case.name() {
            OVERRUNS => verdict.to_string().contains("out of bounds"),
            _ => verdict.passed(),
        };
        if !as_expected {
            return Err(report(
                name,
                &Context::new(&target).print_mir(&compile(stage)?),
                &target,
                case,
                strict,
            )?
            .into());
        }
    }
    Ok(())
}

/// Saves the MIR and a trace of it, whose registers have the same numbers.
fn report(
    name: &str,
    mir: &str,
    target: &Target,
    case: &Case,
    strict: bool,
) -> Result<String, Failed> {
    let stem = format!("{}/{}", env!("CARGO_TARGET_TMPDIR"), name.replace('/', "-"));
    fs::write(format!("{stem}.mir"), mir)?;
    let mut lines = Vec::new();
    let mut runner = Runner::load(mir.as_bytes(), target)?;
    runner.set_strict(strict);
    let verdict = runner.trace(case, |line| {
        if lines.len() < TRACE_LINES {
            lines.push(line.to_owned());
        }
    });
    fs::write(format!("{stem}.trace"), lines.join("\n"))?;
    Ok(format!("{verdict}\nsee {stem}.mir and .trace"))
}
