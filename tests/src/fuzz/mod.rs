//! The bodies of the fuzz targets, which the ordinary tests also run. Each gives a [`Finding`] or
//! panics where the compiler is wrong.

mod assembly;
mod bitcode;
mod program;
mod refine;
mod rules;
mod text;

pub use assembly::{assemble_text, assembly_seeds};
pub use bitcode::{bitcode_files, bitcode_seeds, mutate_bits};
pub use program::Program;
pub use rules::{compile_rules, rule_seeds};
pub use text::{ir_seeds, mir_seeds, mutate};

use crate::control_flow;
use gisel::{ErrorKind, Module, Stage};
use gisel_amdgpu::{Context, Target};
use gisel_amdgpu_isa::{Features, Processor};
use gisel_amdgpu_run::Interpreter;
use gisel_amdgpu_sim::{Launch, Simulator};
use gisel_interp::{Byte, Fault, Strictness};
use std::collections::HashMap;
use std::sync::LazyLock;

/// What went wrong. The first line is the same for most findings of one cause.
pub type Finding = String;

/// Far more than any generated program needs.
const STEP_LIMIT: u64 = 20_000_000;

static PROCESSORS: LazyLock<Vec<&Processor>> =
    LazyLock::new(|| crate::EXECUTED.into_iter().filter_map(Processor::from_name).collect());

#[derive(Clone, Copy, Debug, Default)]
struct Mode {
    /// Waves have 64 lanes, where they could have 32.
    is_wide: bool,
    /// The register budget is as low as it can be.
    spills: bool,
}

/// A context for each processor and wave size. They are reused, so that state left by one input shows in the next.
#[derive(Default)]
pub struct Fuzzer {
    contexts: HashMap<(&'static str, bool), Context>,
}

impl Fuzzer {
    fn context(&mut self, processor: &Processor) -> &mut Context {
        self.context_in(processor, Mode::default())
    }

    fn context_in(&mut self, processor: &Processor, mode: Mode) -> &mut Context {
        let is_wide = mode.is_wide && processor.has(Features::WAVE32);
        let context = self.contexts.entry((processor.name, is_wide)).or_insert_with(|| {
            let features = if is_wide { "+wavefrontsize64" } else { "" };
            let target = Target::new(processor.name).and_then(|it| it.with_features(features));
            let mut context = Context::new(&target.expect("a known processor"));
            context.set_verify_each(true);
            context
        });
        context.set_register_limit(crate::compare::register_limit(mode.spills));
        context
    }

    /// The Legalizer must end, leave only legal code, and keep every value that was defined.
    pub fn legalize(&mut self, program: &Program) -> Result<(), Finding> {
        let expected = program.expected()?;
        let module = self.compile(program, Stage::Legalized)?;
        match interpret(&module, program.processor, &program.launch, Strictness::Strict) {
            Ok(found) => program.compare(&expected, &found),
            Err(fault) => Err(format!("legalized code stops: {fault}")),
        }
    }

    /// Every program must reach the end of the pipeline.
    pub fn select(&mut self, program: &Program) -> Result<String, Finding> {
        let module = self.compile(program, Stage::Selected)?;
        Ok(self.context(program.processor).print_mir(&module))
    }

    /// The code object must keep every defined value on the simulator, with spills or without, and
    /// in either wave size.
    pub fn execute(&mut self, program: &Program) -> Result<(), Finding> {
        let expected = program.expected()?;
        let body = &program.kernel().body;
        [false, true].into_iter().try_for_each(|spills| {
            let mode = Mode { is_wide: spills == body.inst_count().is_multiple_of(2), spills };
            let outcome = self.simulate(program, &expected, mode);
            outcome.map_err(|finding| format!("{finding}\n{mode:?}"))
        })
    }

    fn simulate(
        &mut self,
        program: &Program,
        expected: &[Byte],
        mode: Mode,
    ) -> Result<(), Finding> {
        let object = self.context_in(program.processor, mode).emit_object(program.module.clone());
        let object = object.map_err(|error| error.to_string())?.bytes;
        let mut launch = program.launch.clone();
        let run = Simulator::load(&object).and_then(|mut simulator| simulator.run(&mut launch));
        run.map_err(|error| format!("the simulator stops: {error}"))?;
        let output = launch.buffer(0).expect("the first argument is the output");
        let mut found: Vec<Byte> = output.bytes.iter().map(|&bits| bits.into()).collect();
        // The simulator tells only which bytes have undefined bits, not which bits.
        for offset in output.undefined.iter().flat_map(|bytes| bytes.range.clone()) {
            found[offset] =
                if expected[offset].undefined == 0 { Byte::UNDEFINED } else { expected[offset] };
        }
        program.compare(expected, &found)
    }

    /// Random control flow must give the interpreter's results after RegBankSelect, and on the
    /// simulator.
    pub fn control_flow(&mut self, data: &[u8]) -> Result<(), Finding> {
        let mut choices = arbitrary::Unstructured::new(data);
        let Ok(&processor) = choices.choose(&PROCESSORS) else { return Ok(()) };
        let Ok([is_wide, spills]) = choices.arbitrary::<[bool; 2]>() else { return Ok(()) };
        let Ok(program) = control_flow::Program::generate(&mut choices) else { return Ok(()) };
        let mode = Mode { is_wide, spills };
        let checked = program.check(self.context_in(processor, mode), None);
        checked.map_err(|it| format!("{it}\n; {}, {mode:?}\n{}", processor.name, program.text))
    }

    fn compile(&mut self, program: &Program, stage: Stage) -> Result<Module, Finding> {
        let compiled = self.context(program.processor).run_until(program.module.clone(), stage);
        compiled.map_err(|error| error.to_string())
    }

    /// Text may be refused. What is accepted must print and parse back after every pass, and no pass
    /// may leave ill-formed code. Gives the last stage that it reached.
    pub fn read(&mut self, text: &[u8]) -> Result<Option<Stage>, Finding> {
        let processor = text::processor_of(text);
        let context = self.context(processor);
        let (mut next, mut reached) = (context.read(text), None);
        loop {
            let module = match next {
                Ok(module) => module,
                Err(error) if error.kind() == ErrorKind::Internal => return Err(error.to_string()),
                Err(error) if error.loc().offset().is_some_and(|offset| offset > text.len()) => {
                    return Err(format!("the place of an error is past the end: {error}"));
                }
                Err(_) => return Ok(reached),
            };
            let printed = context.print_mir(&module);
            let parsed = context
                .read(&printed)
                .map_err(|error| format!("printed MIR is refused: {error}\n{printed}"))?;
            if context.print_mir(&parsed) != printed {
                return Err(format!("MIR prints differently once it is parsed\n{printed}"));
            }
            text::run_each_function(&module, processor);
            reached = Some(module.stage());
            let later =
                [Stage::Translated, Stage::Legalized, Stage::BanksSelected, Stage::Selected];
            let Some(stage) = later.into_iter().find(|&stage| stage > module.stage()) else {
                return Ok(reached);
            };
            next = context.run_until(module, stage);
        }
    }
}

/// What a launch leaves in its first buffer.
fn interpret(
    module: &Module,
    processor: &'static Processor,
    launch: &Launch,
    strictness: Strictness,
) -> Result<Vec<Byte>, Fault> {
    let mut interpreter = Interpreter::new(module, processor);
    (interpreter.step_limit, interpreter.strictness) = (STEP_LIMIT, strictness);
    Ok(interpreter.run(launch)?.0.swap_remove(0).bytes)
}
