//! The ways in, and the passes before the Legalizer.

mod annotations;
mod bitcode;
mod builder;
mod corpus;
mod libraries;
mod limits;
mod lines;
mod linking;
mod misuse;
mod nesting;
mod options;
mod prepare;
mod programs;
mod reader;
mod refusals;
mod reuse;
mod stack;

use gisel::opt::{DefaultTuning, Env, Optimizer};
use gisel::translate::Translator;
use gisel::verify::Verifier;
use gisel::{Module, Result, Type};
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_interp::Value;
use gisel_llvm::Reader;

fn read(text: impl AsRef<[u8]>) -> Result<Module> {
    verified(Reader::default().read(text, &DIALECT)?)
}

fn translate(mut module: Module) -> Result<Module> {
    Translator::default().run(&mut module)?;
    verified(module)
}

fn prepare(text: impl AsRef<[u8]>) -> Result<Module> {
    let mut module = translate(read(text)?)?;
    prepare_module(&mut Optimizer::default(), &mut module)?;
    verified(module)
}

/// Runs the optimiser's passes that come before any folding.
fn prepare_module(optimizer: &mut Optimizer, module: &mut Module) -> Result<()> {
    optimizer.inline_all(module)?;
    let env = Env { globals: &module.globals, tuning: &DefaultTuning };
    for function in module.functions.values_mut() {
        optimizer.begin();
        while optimizer.simplify_cfg(function, env)?
            | optimizer.infer_spaces(function, env)?
            | optimizer.mem2reg(function, env)?
            | optimizer.mark_loads(function, env)?
        {}
    }
    Ok(())
}

fn verified(module: Module) -> Result<Module> {
    Verifier::default().run(&module).map(|()| module)
}

/// What `@f` gives for some `i32` arguments.
fn run(module: &Module, arguments: &[u32]) -> u64 {
    let arguments: Vec<_> = arguments.iter().map(|&it| Value::new(Type::I32, it.into())).collect();
    let results = gisel_interp::call(module, "f", &arguments).unwrap();
    results[0].to_u64().expect("a defined result")
}
