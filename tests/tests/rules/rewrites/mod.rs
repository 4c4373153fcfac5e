//! A test for each rewrite: it fires on each of its examples, and the legalized code refines them.

mod build;

use crate::{Outcome, within};
use build::{Program, ROOT};
use fastrand::Rng;
use gisel::ir::Dialect;
use gisel::target::{Compiler, InstructionSet};
use gisel::{ErrorKind, Module, Stage, Type};
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_amdgpu::{Context, Target};
use gisel_amdgpu_isa::Processor;
use gisel_amdgpu_run::Interpreter;
use gisel_interp::{Fault, Format, PlainHost, Strictness, Value};
use gisel_riscv::{Rv32, Rv64};
use gisel_rulegen::File;
use gisel_rulegen::rewrite::{Example, examples};
use gisel_rules::{AMDGPU_IDIOMS, AMDGPU_LOWERINGS, GENERIC_LOWERINGS, GENERIC_SIMPLIFICATIONS};
use gisel_tests::values::{draw, mask};
use libtest_mimic::Trial;

const INPUTS: usize = 96;

#[derive(Clone, Copy, Debug)]
enum Machine {
    Amdgpu(&'static str),
    Rv32,
    Rv64,
}

/// The oldest processor lowers the most.
const MACHINES: [Machine; 4] =
    [Machine::Amdgpu("gfx1100"), Machine::Amdgpu("gfx600"), Machine::Rv32, Machine::Rv64];

pub fn trials() -> Vec<Trial> {
    let mut rules = Vec::new();
    for tables in [[GENERIC_SIMPLIFICATIONS, AMDGPU_IDIOMS], [GENERIC_LOWERINGS, AMDGPU_LOWERINGS]]
    {
        let tables = tables.concat();
        let files: Vec<_> = tables.iter().map(|it| File { name: it.path, text: it.text }).collect();
        rules.extend(examples(&files).unwrap());
    }
    let trial = |(name, examples): (String, Vec<Example>)| {
        Trial::test(format!("rewrites::{name}"), move || {
            examples.iter().try_for_each(|it| within(check(&name, it), || it.text.clone()))
        })
    };
    rules.into_iter().map(trial).collect()
}

/// What is in an example's brackets.
#[derive(Default)]
struct Options {
    denormals: Option<&'static str>,
    moderate: bool,
    undefined: bool,
    ulps: Option<u64>,
    /// The interpreter keeps the sign of a zero, even with `nsz`.
    ignores_sign_of_zero: bool,
}

fn check(rule: &str, example: &Example) -> Outcome {
    let ignores_sign_of_zero = example.text.contains(".nsz");
    let mut options = Options { ignores_sign_of_zero, ..Options::default() };
    for words in &example.options {
        match &words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
            ["flush"] => options.denormals = Some("preserve-sign,preserve-sign"),
            ["dynamic"] => options.denormals = Some("dynamic,dynamic"),
            ["moderate"] => options.moderate = true,
            ["undefined"] => options.undefined = true,
            ["ulps", count] => options.ulps = Some(count.parse()?),
            _ => return Err(format!("there is no option {words:?}").into()),
        }
    }
    let (label, mut has_fired) = (format!("rule {rule} (rules/"), false);
    for machine in MACHINES {
        if example.text.contains("G_AMDGPU") && !matches!(machine, Machine::Amdgpu(_)) {
            continue;
        }
        let program = build::program(example, machine.dialect(), options.denormals);
        let outcome = match machine.legalize(&program.module, example) {
            Ok((legal, notes)) if notes.contains(&label) => {
                has_fired = true;
                compare(machine, &program, &legal, &options)
            }
            // Not every machine has every operation, nor pointers of the example's width.
            Err(error) if error.kind() == ErrorKind::Internal => Err(error.into()),
            _ => Ok(()),
        };
        within(outcome, || format!("on {machine:?}"))?;
    }
    if has_fired { Ok(()) } else { Err("the rule fires on no machine".into()) }
}

impl Machine {
    fn dialect(self) -> &'static Dialect {
        match self {
            Machine::Amdgpu(_) => &DIALECT,
            Machine::Rv32 => Rv32::dialect(),
            Machine::Rv64 => Rv64::dialect(),
        }
    }

    /// The legal code, and what was said about the example's root.
    fn legalize(self, module: &Module, example: &Example) -> gisel::Result<(Module, String)> {
        fn with<T: gisel::target::Target>(
            it: T,
            module: &Module,
        ) -> gisel::Result<(Module, String)> {
            let mut compiler = Compiler::new(it);
            compiler.keep_notes();
            let legal = compiler.run_until(module.clone(), Stage::Legalized)?;
            let notes =
                compiler.take_notes().into_iter().filter(|note| note.loc.offset() == Some(ROOT));
            Ok((legal, notes.map(|note| note.text).collect()))
        }
        let mut context = match self {
            Machine::Amdgpu(name) => Context::new(&Target::new(name)?),
            Machine::Rv32 => return with(Rv32, module),
            Machine::Rv64 => return with(Rv64, module),
        };
        context.set_verify_each(true);
        let (legal, text) = (context.legalize(module.clone())?, context.print_mir(module));
        let explanation = context.explain(text).to_string();
        let root = example.code.name().unwrap_or_default();
        let is_root = |part: &&str| part.lines().next().is_some_and(|line| line.contains(root));
        Ok((legal, explanation.split("\nline ").filter(is_root).collect()))
    }

    fn run(
        self,
        module: &Module,
        strictness: Strictness,
        words: &[Value],
    ) -> Result<Vec<Value>, Fault> {
        if let Machine::Amdgpu(name) = self {
            let mut interpreter = Interpreter::new(module, Processor::from_name(name).unwrap());
            interpreter.strictness = strictness;
            return interpreter.call("f", words);
        }
        let host = PlainHost(module.dialect);
        let mut machine = gisel_interp::Machine::new(module, &host)?;
        machine.strictness = strictness;
        machine.call(&host, module.function_ids()[0], words)
    }
}

fn compare(machine: Machine, program: &Program, legal: &Module, options: &Options) -> Outcome {
    let seed = std::env::var("GISEL_SEED").map_or(Ok(0), |seed| seed.parse())?;
    let (rng, word, mut has_value) = (&mut Rng::with_seed(seed), legal.dialect.word, false);
    for _ in 0..INPUTS {
        let words = inputs(rng, program, word, options.moderate);
        // The example may divide by zero.
        let Ok(before) = machine.run(&program.module, Strictness::Cautious, &words) else {
            continue;
        };
        let after = machine.run(legal, Strictness::Strict, &words)?;
        let (mut before, mut after) = (&before[..], &after[..]);
        for &ty in &program.results {
            let count = ty.bits().div_ceil(word.bits()) as usize;
            let [expected, found] = [&mut before, &mut after].map(|words| {
                let words = words.split_off(..count).unwrap();
                Value::from_bytes(ty, &words.iter().flat_map(Value::to_bytes).collect::<Vec<_>>())
            });
            has_value |= expected.elements()[0].is_defined();
            if !found.refines(&expected) && !is_close(&expected, &found, options) {
                let words: Vec<String> = words.iter().map(Value::to_string).collect();
                return Err(format!("{words:?} give {found}, not {expected}").into());
            }
        }
    }
    if has_value == options.undefined { Err("check the option `undefined`".into()) } else { Ok(()) }
}

/// Values at the boundaries of each type, and next to each other and to the example's constants.
fn inputs(rng: &mut Rng, program: &Program, word: Type, is_moderate: bool) -> Vec<Value> {
    let (mut others, mut words) = (program.constants.clone(), Vec::new());
    for &ty in &program.inputs {
        for first in (0..ty.bits()).step_by(64) {
            let bits = (ty.bits() - first).min(64);
            let value = match ty {
                _ if ty.is_float() && is_moderate => Format::of(ty).encode(moderate(rng)),
                Type::BF16 => draw(rng, Type::F32, &[]) >> 16,
                _ if ty.is_float() => draw(rng, ty, &others),
                // Small numbers serve as shift amounts.
                _ if rng.u8(..4) == 0 => {
                    if first == 0 {
                        rng.u64(..u64::from(ty.bits()))
                    } else {
                        0
                    }
                }
                _ => draw(rng, Type::int(bits), &others),
            };
            others.push(value);
            // The bits above an input must not matter.
            let padded = value & mask(bits) | rng.u64(..) & !mask(bits);
            let shifts = (0..bits).step_by(word.bits() as usize);
            words.extend(shifts.map(|shift| Value::new(word, padded >> shift & mask(word.bits()))));
        }
    }
    words
}

/// A zero, an infinity, NaN, or a number near one.
fn moderate(rng: &mut Rng) -> f64 {
    let special = rng.choice([0.0, 1.0, 2.0, 3.0, f64::INFINITY, f64::NAN]).unwrap();
    let magnitude = if rng.bool() { special } else { (rng.f64() * 6.0 - 3.0).exp2() };
    if rng.bool() { magnitude } else { -magnitude }
}

/// Whether a float is as near as the options ask. Zeros, infinities and NaN must be exact.
fn is_close(expected: &Value, found: &Value, options: &Options) -> bool {
    let Some((x, y)) = expected.to_u64().zip(found.to_u64()).filter(|_| found.ty().is_float())
    else {
        return false;
    };
    let format = Format::of(found.ty());
    let (exact, got) = (format.decode(x), format.decode(y));
    if exact == 0.0 {
        return got == 0.0 && options.ignores_sign_of_zero;
    }
    let error = (exact - got).abs() / exact.abs().max(1.0);
    let allowed = 64.0 * 0.5f64.powi(format.fraction_bits as i32);
    let is_near = options.ulps.is_some_and(|ulps| x.abs_diff(y) <= ulps);
    exact.is_finite() && (is_near || options.moderate && error <= allowed)
}
