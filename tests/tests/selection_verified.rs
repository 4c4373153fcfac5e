//! LLVM's machine verifier accepts what every rule makes of its examples, and the file tests' selected code.

use gisel::Stage;
use gisel::ir::{Block, Entity, Flags, Function, Module, Operand, Props, op};
use gisel::notes::Notes;
use gisel::select::Rules;
use gisel::select::example::Example;
use gisel_amdgpu::select::{Amdgpu, EXAMPLES, opcode};
use gisel_amdgpu::target::dialect::DIALECT;
use gisel_amdgpu::{Context, Target, target::registers};
use gisel_amdgpu_isa::{MAIN_PROCESSORS, Processor, Pseudo};
use gisel_tests::examples::can_occur;
use gisel_tests::llvm::Llvm;

/// The example as a whole function, unless its rule is not for this processor.
fn selected(example: &Example, processor: &'static Processor) -> Option<Function> {
    let (built, wave) = (example.build(&DIALECT), processor.default_wave);
    let mut function = built.function().clone();
    let mut target = Amdgpu::new(processor, wave, &function, &built.module.globals);
    let own = Amdgpu::table().rules[usize::from(example.rule)].name;
    built
        .choice(&target)
        .unwrap()
        .filter(|chosen| chosen.name == own && can_occur(&built, processor, wave))?;
    let selected = built.select(&mut target, &mut Notes::default());
    function.body = selected.unwrap_or_else(|error| panic!("{}: {error}", example.text));
    target.finish(&mut function).unwrap();

    let (body, loc) = (&mut function.body, function.loc);
    for &input in &built.inputs {
        let class = registers::class_of(body.ty(input), body.bank(input).unwrap(), wave);
        body.set_class(input, class.unwrap());
        let inst =
            body.new_inst(op::IMPLICIT_DEF, Flags::empty(), &[Operand::Reg(input)], &[], loc);
        body.insts_mut(Block::new(0)).insert(0, inst);
    }
    for block in body.blocks() {
        let ends = body
            .insts(block)
            .last()
            .is_some_and(|&last| body.props(last).contains(Props::TERMINATOR));
        if !ends {
            let inst = body.new_inst(opcode(Pseudo::SI_RETURN), Flags::empty(), &[], &[], loc);
            body.append(block, inst);
        }
    }
    function.params.clear();
    function.results.clear();
    Some(function)
}

#[test]
fn llvm_verifies_every_example() {
    let Some(llvm) = Llvm::find() else { return };
    for processor in MAIN_PROCESSORS {
        let mut module = Module::new(&DIALECT);
        module.stage = Stage::Selected;
        for (number, example) in EXAMPLES.iter().enumerate() {
            // Marks came after LLVM 22.
            if example.text.contains("ASYNCMARK") {
                continue;
            }
            if let Some(function) = selected(example, processor) {
                module.add_function(Function {
                    name: format!("{number} {}", example.text),
                    ..function
                });
            }
        }
        assert!(module.function_ids().len() > EXAMPLES.len() / 3);
        let mut context = Context::new(&Target::new(processor.name).unwrap());
        let cpu = format!("-mcpu={}", processor.name);
        let flags = ["-mtriple=amdgcn-amd-amdhsa", &cpu, "-run-pass=machineverifier"];
        if let Err(complaint) =
            llvm.run("llc", &flags, context.print_mir(&module).as_bytes(), "mir")
        {
            panic!("{}: {complaint}", processor.name);
        }
    }
}

/// A blessed file is only as right as its reader found it, so LLVM reads it too.
#[test]
fn llvm_verifies_the_file_tests() {
    let Some(llvm) = Llvm::find() else { return };
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("files/instruction-select");
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let text = std::fs::read_to_string(&path).unwrap();
        for run in text.split("--mcpu ").skip(1) {
            let cpu = run.split_whitespace().next().unwrap();
            let mut context = Context::new(&Target::new(cpu).unwrap());
            let module = context.compile(&text, Stage::Selected).unwrap();
            let flags = [&format!("-mcpu={cpu}"), "-run-pass=machineverifier"];
            let verdict = llvm.run("llc", &flags, context.print_mir(&module).as_bytes(), "mir");
            verdict.unwrap_or_else(|complaint| panic!("{path:?}, {cpu}: {complaint}"));
        }
    }
}
