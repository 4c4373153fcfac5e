//! Compiles every module of the corpus and of `kernels/` to a code object, and runs it on the
//! simulator against its case file. A trial is called `PROCESSOR[+MODE]/FOLDER/MODULE`.

use gisel_amdgpu::{Context, Target};
use gisel_amdgpu_isa::{GFX600, WaveSize, decode, encode};
use gisel_amdgpu_sim::{CaseFile, Simulator};
use gisel_tests::llvm::Llvm;
use gisel_tests::{EXECUTED, corpus, is_as_expected, modules_in, sample_in};
use libtest_mimic::{Arguments, Failed, Trial};
use object::{Object, ObjectSymbol};
use std::cell::RefCell;
use std::collections::HashMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

const FOLDERS: [&str; 6] = ["bytes", "piglit", "reports", "tinygrad", "triton-verbatim", "vectors"];

/// The settings besides the usual one of each of [`EXECUTED`].
const MORE_SETTINGS: [&str; 22] = [
    "gfx600",
    "gfx700+spilling",
    "gfx1010+spilling",
    "gfx1010+wavefrontsize64",
    "gfx701",
    "gfx1012",
    "gfx803+spilling",
    "gfx900+spilling",
    "gfx942+spilling",
    "gfx1030+spilling",
    "gfx1100+spilling",
    "gfx1200+spilling",
    "gfx1030+wavefrontsize64",
    "gfx1100+wavefrontsize64",
    "gfx1200+wavefrontsize64",
    "gfx1100+cumode",
    "gfx801",
    "gfx802",
    "gfx906",
    "gfx908",
    "gfx90a",
    "gfx1151",
];

thread_local! {
    /// Trials share contexts, so that state left by one module shows in the next.
    static CONTEXTS: RefCell<HashMap<&'static str, Context>> = RefCell::default();
}

fn main() -> std::process::ExitCode {
    let own = Path::new(env!("CARGO_MANIFEST_DIR")).to_owned();
    let mut folders = vec![(own, "kernels")];
    folders.extend(corpus().iter().flat_map(|root| FOLDERS.map(|folder| (root.clone(), folder))));
    let llvm = Arc::new(Llvm::find());
    let mut trials = Vec::new();
    for (root, folder) in folders {
        let sample = sample_in(&root.join(folder));
        for (index, path) in modules_in(&root.join(folder)).into_iter().enumerate() {
            let name = path.strip_prefix(&root).unwrap().with_extension("");
            let (needs, is_sampled) = (cases_of(&path).needs, sample.contains(&path));
            // The other processors take turns at what is not in the sample.
            let in_turn = EXECUTED[index % EXECUTED.len()];
            let is_wanted = |&setting: &&str| match needs.is_empty() {
                true => is_sampled || setting == "gfx1100" || setting == in_turn,
                false => needs.iter().any(|it| it == setting.trim_end_matches("+spilling")),
            };
            for setting in EXECUTED.into_iter().chain(MORE_SETTINGS).filter(is_wanted) {
                let (path, llvm) = (path.clone(), llvm.clone());
                let assembles = is_sampled && (EXECUTED.contains(&setting) || setting == "gfx600");
                let run =
                    move || check(&path, setting, Option::as_ref(&llvm).filter(|_| assembles));
                trials.push(Trial::test(format!("{setting}/{}", name.display()), run));
            }
        }
    }
    libtest_mimic::run(&Arguments::from_args(), trials).exit_code()
}

fn cases_of(module: &Path) -> CaseFile {
    CaseFile::parse(&fs::read_to_string(module.with_extension("json")).unwrap()).unwrap()
}

fn new_context(setting: &str) -> Context {
    let (processor, mode) = setting.split_once('+').unwrap_or((setting, ""));
    let features = if mode == "spilling" { "" } else { mode };
    let mut context =
        Context::new(&Target::new(processor).unwrap().with_features(features).unwrap());
    context.set_verify_each(true);
    context.set_register_limit(gisel_tests::compare::register_limit(mode == "spilling"));
    context
}

fn check(path: &Path, setting: &'static str, llvm: Option<&Llvm>) -> Result<(), Failed> {
    let source = fs::read_to_string(path)?;
    if setting == "gfx600" {
        return check_assembly_of_gfx6(path, &source, llvm);
    }
    // A context that panics is not put back.
    let context = CONTEXTS.with_borrow_mut(|contexts| contexts.remove(setting));
    let mut context = context.unwrap_or_else(|| new_context(setting));
    let object = context.compile_object(&source)?.bytes;
    let assembly = llvm.map(|_| context.compile_assembly(&source)).transpose()?;
    CONTEXTS.with_borrow_mut(|contexts| contexts.insert(setting, context));

    run_cases(path, &object)?;
    let Some((llvm, assembly)) = llvm.zip(assembly) else { return Ok(()) };
    let assembled = llvm.assemble(&assembly.text, setting)?;
    let (ours, theirs) = (contents(&object)?, contents(&assembled)?);
    // The linker puts variables at other distances from the code.
    let distances = assembly.text.matches("rel32@").count();
    let mut differences = 0;
    for (name, ours) in ours {
        let theirs = theirs.get(name).filter(|it| it.len() == ours.len());
        let theirs = theirs.ok_or(format!("{name} has another size, or is missing"))?;
        let differing =
            ours.chunks(4).zip(theirs.chunks(4)).enumerate().filter(|(_, (a, b))| a != b);
        let is_entry = |dword: usize| name.ends_with(".kd") && dword / 2 == 2;
        for (dword, (ours, theirs)) in differing.filter(|&(dword, _)| !is_entry(dword)) {
            differences += 1;
            if differences > distances {
                return Err(format!("{name}, dword {dword}: {ours:x?}, not {theirs:x?}").into());
            }
        }
    }
    Ok(())
}

fn run_cases(path: &Path, object: &[u8]) -> Result<(), Failed> {
    let (mut simulator, cases) = (Simulator::load(object)?, cases_of(path));
    let mut verdicts = cases.cases.iter().map(|case| case.run(&mut simulator));
    verdicts.find(|verdict| !is_as_expected(path, verdict)).map_or(Ok(()), |it| Err(it.into()))
}

/// gfx6 has no code objects, so LLVM assembles one. Each line must have our encoding there.
fn check_assembly_of_gfx6(path: &Path, source: &str, llvm: Option<&Llvm>) -> Result<(), Failed> {
    let text = match new_context("gfx600").compile_assembly(source) {
        Err(error) if error.message() == "gfx600 has no flat address space" => return Ok(()),
        result => result?.text,
    };
    let Some(llvm) = llvm else { return Ok(()) };
    let object = llvm.assemble(&text, "gfx600")?;
    for (name, mut bytes) in contents(&object)?.into_iter().filter(|it| !it.0.ends_with(".kd")) {
        let lines = text.lines().skip_while(|it| it.replace('"', "") != format!("{name}:"));
        let lines = lines.take_while(|it| !it.starts_with("\t.size"));
        for line in lines.filter_map(|it| it.strip_prefix('\t')) {
            let ((instruction, size), mut ours) =
                (decode(GFX600, WaveSize::Wave64, bytes)?, Vec::new());
            encode(GFX600, &instruction, &mut ours)?;
            let names_place = line.contains(".L") || line.contains('@');
            if ours != bytes[..size]
                || !names_place && instruction.display(GFX600).to_string() != line
            {
                return Err(format!("{name}: `{line}` is {:x?}", &bytes[..size]).into());
            }
            bytes = &bytes[size..];
        }
        if !bytes.is_empty() {
            return Err(format!("{name} has another size").into());
        }
    }
    run_cases(path, &object)
}

/// The bytes of each function and descriptor.
fn contents(file: &[u8]) -> Result<HashMap<&str, &[u8]>, Failed> {
    use object::ObjectSection;
    let file = object::read::elf::ElfFile64::<object::LittleEndian>::parse(file)?;
    let mut contents = HashMap::new();
    for symbol in file.dynamic_symbols() {
        let name = symbol.name()?;
        if let Some(section) = symbol.section_index()
            && (symbol.kind() == object::SymbolKind::Text || name.ends_with(".kd"))
        {
            let bytes =
                file.section_by_index(section)?.data_range(symbol.address(), symbol.size())?;
            contents.insert(name, bytes.ok_or("a symbol is outside its section")?);
        }
    }
    Ok(contents)
}
