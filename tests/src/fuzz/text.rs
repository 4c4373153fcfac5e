//! Inputs for the parsers: valid texts, and changes to them that keep most of their structure.

use super::{Fuzzer, PROCESSORS, Program};
use gisel::{Module, Stage};
use gisel_amdgpu_isa::Processor;
use gisel_amdgpu_run::Interpreter;
use gisel_interp::Value;

const MAX_SEED_BYTES: usize = 6000;
const NUMBERS: [&str; 14] = [
    "0",
    "1",
    "2",
    "3",
    "5",
    "7",
    "16",
    "33",
    "64",
    "1024",
    "1025",
    "4294967295",
    "9223372036854775808",
    "-1",
];

/// The example kernels, and the smaller modules of the corpus if it is there.
pub fn ir_seeds() -> Vec<String> {
    let examples = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("kernels");
    let modules = [Some(examples), crate::corpus()]
        .into_iter()
        .flatten()
        .flat_map(|folder| crate::modules_in(&folder));
    let texts = modules.map(|path| std::fs::read_to_string(path).expect("a readable module"));
    texts.filter(|text| text.len() < MAX_SEED_BYTES).collect()
}

/// Generated programs as MIR, at each stage that they reach.
pub fn mir_seeds(count: u64) -> Vec<String> {
    let (mut fuzzer, mut seeds) = (Fuzzer::default(), Vec::new());
    for program in (0..count).map(Program::from_seed) {
        for stage in [
            Stage::Input,
            Stage::Translated,
            Stage::Legalized,
            Stage::BanksSelected,
            Stage::Selected,
        ] {
            if let Ok(module) = fuzzer.compile(&program, stage) {
                seeds.push(fuzzer.context(program.processor).print_mir(&module));
            }
        }
    }
    seeds.retain(|seed| seed.len() < MAX_SEED_BYTES);
    seeds
}

/// The processor that a text names, or else any.
pub(super) fn processor_of(text: &[u8]) -> &'static Processor {
    let is_named = |name: &str| text.windows(name.len()).any(|window| window == name.as_bytes());
    let named = PROCESSORS.iter().find(|processor| is_named(processor.name));
    named.unwrap_or(&PROCESSORS[text.len() % PROCESSORS.len()])
}

/// The interpreter may stop on any verified code, but never panic.
pub(super) fn run_each_function(module: &Module, processor: &'static Processor) {
    for function in module.function_ids().iter().map(|&id| &module.functions[id]) {
        let arguments: Vec<Value> =
            function.params.iter().map(|param| Value::new(param.ty, 1)).collect();
        let mut interpreter = Interpreter::new(module, processor);
        interpreter.step_limit = 1000;
        let _ = interpreter.call(&function.name, &arguments);
    }
}

/// Changes a word, a number or a line of `text`, mostly to something else that is in it.
pub fn mutate(text: &[u8], rng: &mut fastrand::Rng) -> Vec<u8> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"_.%@".contains(byte);
    let kind = rng.u32(0..10);
    let mut pieces: Vec<&[u8]> = match kind {
        0..3 => text.split_inclusive(|&byte| byte == b'\n').collect(),
        3 | 4 => text.chunk_by(|a, b| a.is_ascii_digit() == b.is_ascii_digit()).collect(),
        _ => text.chunk_by(|a, b| is_word(a) && is_word(b)).collect(),
    };
    let suits = |piece: &[u8]| match kind {
        3 | 4 => piece[0].is_ascii_digit(),
        5..9 => is_word(&piece[0]),
        _ => true,
    };
    let places: Vec<usize> = (0..pieces.len()).filter(|&index| suits(pieces[index])).collect();
    let (Some(&here), Some(&there)) = (rng.choice(&places), rng.choice(&places)) else {
        return text.to_vec();
    };
    match kind {
        0 | 9 => pieces[here] = b"",
        1 => pieces.insert(here, pieces[there]),
        2 => pieces.swap(here, there),
        3 | 4 => pieces[here] = NUMBERS[rng.usize(..NUMBERS.len())].as_bytes(),
        _ => {
            // Words that start alike are mostly of one kind: registers, types or opcodes.
            let old = pieces[here];
            let alike: Vec<&[u8]> =
                pieces.iter().copied().filter(|piece| piece[0] == old[0]).collect();
            let new = if kind == 5 { pieces[there] } else { alike[rng.usize(..alike.len())] };
            pieces[here] = new;
            if kind == 6 {
                pieces.iter_mut().filter(|piece| **piece == old).for_each(|piece| *piece = new);
            }
        }
    }
    pieces.concat()
}
