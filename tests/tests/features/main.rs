//! Buffers, images, the scalar family, folded operands and calling conventions: the pseudos that
//! are selected, what LLVM makes of them, and what they compute on the simulator.

mod arithmetic;
mod assembly;
mod buffers;
mod call_edges;
mod calls;
mod cdna;
mod clients;
mod conventions;
mod fat_pointers;
mod file_tests;
mod folding;
mod formats;
mod fp8;
mod frontends;
mod generic_processors;
mod images;
mod indexing;
mod intrinsics;
mod lanes;
mod lds_loads;
mod listing;
mod matrix;
mod narrow;
mod neighbours;
mod older;
mod printing;
mod refused;
mod region;
mod rows;
mod scalar;
mod shaders;
mod transposes;
mod unusual;
mod waves;

use gisel_amdgpu::{Context, ErrorKind, Stage, Target};
use gisel_amdgpu_sim::{CaseFile, Simulator};
use gisel_tests::llvm::Llvm;

const FAMILIES: [&str; 9] =
    ["gfx600", "gfx700", "gfx803", "gfx900", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1200"];

fn context(target: &Target) -> Context {
    let mut context = Context::new(target);
    context.set_verify_each(true);
    context
}

/// Selected MIR that LLVM has verified and finished.
struct Selected(String);

#[track_caller]
fn select(processor: &str, text: &str) -> Selected {
    select_for(&Target::new(processor).unwrap(), text)
}

/// Each pass reads the text that the last one printed.
#[track_caller]
fn select_for(target: &Target, text: &str) -> Selected {
    let (mut context, mut text) = (context(target), text.to_owned());
    for stage in [Stage::Translated, Stage::Legalized, Stage::BanksSelected, Stage::Selected] {
        match context.compile(&text, stage) {
            Ok(module) => text = context.print_mir(&module),
            Err(error) => panic!("{target:?}, {stage:?}: {error}"),
        }
    }
    context.read(&text).unwrap();
    if let Some(llvm) = Llvm::find() {
        let cpu = format!("-mcpu={}", target.processor());
        let flags =
            [&cpu, "-global-isel", "-start-after=instruction-select", "-verify-machineinstrs"];
        if let Err(log) = llvm.run("llc", &flags, text.as_bytes(), "mir") {
            panic!("{target:?}: {:.900}", &log[log.find("*** Bad").unwrap_or(0)..]);
        }
    }
    Selected(text)
}

impl Selected {
    /// A function's instructions, with each virtual register as `%` and nothing implicit.
    fn of(&self, function: &str) -> Vec<String> {
        let is_named = |document: &&str| {
            let name = document.lines().find_map(|line| line.strip_prefix("name:"));
            name.is_some_and(|name| name.trim().trim_matches(['"', '\'']) == function)
        };
        let document = self.0.split("\n---").find(is_named).expect("a function of that name");
        let brief = |line: &str| {
            let line = line.split(" :: ").next().unwrap().split(", implicit $exec").next().unwrap();
            let words = line.split_whitespace().filter(|&word| word != "nofpexcept");
            let word = |word| match (word, str::starts_with(word, '%'), str::ends_with(word, ',')) {
                (_, true, true) => "%,",
                (_, true, false) => "%",
                _ => word,
            };
            words.map(word).collect::<Vec<_>>().join(" ")
        };
        document.split_once("body:").unwrap().1.lines().map(brief).collect()
    }

    fn count(&self, function: &str, text: &str) -> usize {
        self.of(function).iter().filter(|line| format!("{line};").contains(text)).count()
    }

    /// `;` stands for the end of an instruction.
    #[track_caller]
    fn has(&self, function: &str, text: &str) -> &Self {
        assert!(self.count(function, text) > 0, "no `{text}` in {}", self.describe(function));
        self
    }

    #[track_caller]
    fn lacks(&self, function: &str, text: &str) -> &Self {
        assert!(self.count(function, text) == 0, "`{text}` in {}", self.describe(function));
        self
    }

    fn describe(&self, function: &str) -> String {
        format!("{}{}", self.0.lines().nth(1).unwrap(), self.of(function).join("\n"))
    }
}

#[track_caller]
fn refuses(processor: &str, text: &str, cause: &str) {
    let result = context(&Target::new(processor).unwrap()).compile(text, Stage::Selected);
    let error = result.map(drop).expect_err(processor);
    assert_eq!(error.kind(), ErrorKind::Unsupported, "{processor}: {error}");
    assert!(error.to_string().contains(cause), "{processor}: {error}");
}

/// The processors that Triton and tinygrad are used on most, and one of the first generation.
const CLIENTS: [&str; 5] = ["gfx900", "gfx90a", "gfx942", "gfx1100", "gfx1200"];

/// Runs the cases on the object that LLVM finishes, and on our own.
#[track_caller]
fn passes(processor: &str, text: &str, cases: &str) {
    passes_for(&Target::new(processor).unwrap(), text, cases);
}

#[track_caller]
fn passes_for(target: &Target, text: &str, cases: &str) {
    let mut context = context(target);
    let module = context.compile(text, Stage::Selected).unwrap();
    if let Some(llvm) = Llvm::find() {
        let object = llvm.finish_mir(&context.print_mir(&module), target.processor());
        let object = object
            .unwrap_or_else(|log| panic!("{:.900}", &log[log.find("*** Bad").unwrap_or(0)..]));
        run(&object, LLVM_22, cases, &format!("{target:?}, finished by llc"));
    }
    run(&context.emit_object(module).unwrap().bytes, &[], cases, &format!("{target:?}"));
}

/// As [`passes`], once the cases have passed on an object that is all LLVM's.
#[track_caller]
fn agrees_with_llvm(target: &Target, text: &str, cases: &str) {
    if let Some(llvm) = Llvm::find() {
        run(
            &llvm.compile(text, target.processor()).unwrap(),
            LLVM_22,
            cases,
            &format!("{target:?}, by llc"),
        );
    }
    passes_for(target, text, cases);
}

const LLVM_22: &[&str] = Simulator::UNKNOWN_TO_LLVM_22;

#[track_caller]
fn run(object: &[u8], tolerated: &[&str], cases: &str, maker: &str) {
    let mut simulator = Simulator::load(object).unwrap();
    simulator.tolerate(tolerated);
    for case in CaseFile::parse(cases).unwrap().cases {
        let verdict = case.run(&mut simulator);
        assert!(verdict.passed(), "{maker}: {verdict}");
    }
}

/// The kernel `k` takes an output and an input, and runs with 64 work-items.
fn one_case(input: &[u32], output: &[u32]) -> String {
    let hex = |words: &[u32]| -> String {
        words.iter().map(|word| format!("{:08x}", word.swap_bytes())).collect()
    };
    format!(
        r#"{{"cases": [{{"name": "k", "kernel": "k", "grid": [64, 1, 1], "group": [64, 1, 1], "args": [
            {{"kind": "buffer", "size": {}, "expect": {{"type": "i32", "hex": "{}"}}}},
            {{"kind": "buffer", "size": {}, "hex": "{}"}}]}}]}}"#,
        4 * output.len(),
        hex(output),
        4 * input.len(),
        hex(input),
    )
}

/// `FLAGS` stands for those of a descriptor of raw words that is checked against its size.
fn with_flags(text: &str, processor: &str) -> String {
    text.replace("FLAGS", if processor.starts_with("gfx9") { "159744" } else { "822243328" })
}

#[track_caller]
fn computes(text: &str, input: &[u32], output: &[u32]) {
    for processor in CLIENTS {
        passes(processor, &with_flags(text, processor), &one_case(input, output));
    }
}

/// A kernel for [`computes`], in which `%id` is the work-item and `%mine` its word of the output.
fn kernel(body: &str) -> String {
    format!(
        "define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %in) {{
         entry:
           %id = call i32 @llvm.amdgcn.workitem.id.x()
           %mine = getelementptr i32, ptr addrspace(1) %out, i32 %id
           {body}
           ret void
         }}"
    )
}

fn scrambled(count: u32) -> Vec<u32> {
    (1..=count).map(|index| index.wrapping_mul(0x9e37_79b9)).collect()
}
