//! One input, on whichever of the simulator and the interpreter can run it.

use crate::Interpreter;
use gisel::{Error, Loc, Module, Result, Stage};
use gisel_amdgpu::{Context, Target};
use gisel_amdgpu_isa::{Processor, WaveSize};
use gisel_amdgpu_sim::{
    Case, CaseFile, Counts, Cycles, Device, DeviceError, Launch, Simulator, Verdict,
};
use gisel_interp::{Fault, Strictness};

const ELF_MAGIC: &[u8] = b"\x7fELF";

type Trace<'a> = &'a mut dyn FnMut(&str);

/// Kernels that are ready to launch. Each launch sees the module's variables as they were loaded.
///
/// When the interpreter stops a kernel, the verdict's error is a [`gisel::Error`] that has the place
/// of the instruction in the input. When the simulator does, it is a [`gisel_amdgpu_sim::Error`].
pub struct Runner {
    processor: &'static Processor,
    wave: WaveSize,
    program: Program,
    strictness: Strictness,
}

enum Program {
    Encoded(Box<Simulator>),
    Generic { module: Box<Module>, step_limit: u64 },
}

impl Runner {
    /// Loads a code object for the simulator, or compiles LLVM IR or selected MIR for it. MIR of an
    /// earlier stage goes to the interpreter.
    pub fn load(input: &[u8], target: &Target) -> Result<Runner> {
        if input.starts_with(ELF_MAGIC) {
            return Runner::simulate(input, target);
        }
        let mut context = Context::new(target);
        let module = context.read(input)?;
        if gisel::mir::is_mir(input) && module.stage() < Stage::Selected {
            return Runner::interpret(module, target);
        }
        if !processor_of(target).has_hsa() {
            let message = format!("{} has no code objects; use --interpret", target.processor());
            return Err(Error::unsupported(Loc::UNKNOWN, message));
        }
        Runner::simulate(&context.emit_object(module)?.bytes, target)
    }

    fn simulate(object: &[u8], target: &Target) -> Result<Runner> {
        let invalid =
            |error: gisel_amdgpu_sim::Error| Error::invalid(Loc::UNKNOWN, error.to_string());
        let (mut simulator, host) = (Simulator::load(object).map_err(invalid)?, target.processor());
        let own = simulator.processor();
        if !Processor::from_name(own).is_some_and(|it| it.covers(host)) {
            let message = format!("the code object is for {own}, not {host}");
            return Err(Error::invalid(Loc::UNKNOWN, message));
        }
        if own != host {
            simulator = Simulator::load_on(object, host).map_err(invalid)?;
        }
        Ok(Runner::new(target, Program::Encoded(Box::new(simulator))))
    }

    /// Takes a module for the interpreter, at any stage before [`Stage::Selected`].
    pub fn interpret(module: Module, target: &Target) -> Result<Runner> {
        if module.stage() >= Stage::Selected {
            let message =
                "selected MIR cannot be interpreted: run an earlier stage, or its code object";
            return Err(Error::unsupported(Loc::UNKNOWN, message));
        }
        let stage = module.stage().max(Stage::Translated);
        let module = Box::new(Context::new(target).run_until(module, stage)?);
        let step_limit = gisel_interp::Machine::DEFAULT_STEP_LIMIT;
        Ok(Runner::new(target, Program::Generic { module, step_limit }))
    }

    fn new(target: &Target, program: Program) -> Runner {
        let processor = processor_of(target);
        let wave = if target.wave_size() == 32 { WaveSize::Wave32 } else { WaveSize::Wave64 };
        Runner { processor, wave, program, strictness: Strictness::Tolerant }
    }

    /// Sets how many instructions a launch may execute. The simulator counts one for a wave and
    /// starts at 10 million; the interpreter counts one for each lane and starts at 500 million.
    pub fn set_step_limit(&mut self, instructions: u64) {
        match &mut self.program {
            Program::Encoded(simulator) => simulator.set_step_limit(instructions),
            Program::Generic { step_limit, .. } => *step_limit = instructions,
        }
    }

    /// Lets simulated code meet the errata of [`Simulator::UNKNOWN_TO_LLVM_22`].
    pub fn tolerate_llvm_22(&mut self) {
        if let Program::Encoded(simulator) = &mut self.program {
            simulator.tolerate(Simulator::UNKNOWN_TO_LLVM_22);
        }
    }

    /// Whether the interpreter holds code to all of LLVM's rules. At first it allows three things that
    /// libraries such as libclc count on: `nuw` and `nsw` results wrap, conversions to integers saturate,
    /// and a load just past the end of an object gives undefined bits.
    pub fn set_strict(&mut self, strict: bool) {
        self.strictness = if strict { Strictness::Strict } else { Strictness::Tolerant };
    }

    /// Whether launches go to the simulator, and not to the interpreter.
    pub fn is_simulated(&self) -> bool {
        matches!(self.program, Program::Encoded(_))
    }

    /// Runs every case of a file. One that is written for other processors is an error.
    pub fn run(&mut self, file: &CaseFile) -> Result<Vec<Verdict>> {
        self.check_suits(file)?;
        Ok(file.cases.iter().map(|case| case.run(self)).collect())
    }

    /// Fails if the cases are written for other processors.
    pub fn check_suits(&self, file: &CaseFile) -> Result<()> {
        if file.suits(self.processor.name) {
            return Ok(());
        }
        let message =
            format!("the cases need one of {:?}, not {}", file.needs, self.processor.name);
        Err(Error::unsupported(Loc::UNKNOWN, message))
    }

    /// Runs one case, and gives `trace` a line for each instruction executed. The lines are for
    /// people to read, and their form may change.
    pub fn trace(&mut self, case: &Case, mut trace: impl FnMut(&str)) -> Verdict {
        case.run(&mut Traced(self, &mut trace))
    }

    /// Runs a launch, and gives its modelled cycles too; see [`Simulator::time`]. It is an error
    /// unless the runner [is simulated](Runner::is_simulated).
    pub fn time(&mut self, launch: &mut Launch) -> Result<(Counts, Cycles), DeviceError> {
        match &mut self.program {
            Program::Encoded(simulator) => Ok(simulator.time(launch)?),
            Program::Generic { .. } => Err("the interpreter does not model cycles".into()),
        }
    }

    fn launch_with(
        &mut self,
        launch: &mut Launch,
        trace: Option<Trace>,
    ) -> Result<Counts, DeviceError> {
        match (&mut self.program, trace) {
            (Program::Encoded(simulator), None) => simulator.launch(launch),
            (Program::Encoded(simulator), Some(trace)) => {
                simulator.traced(|step| trace(&step.to_string())).launch(launch)
            }
            (Program::Generic { module, step_limit }, trace) => {
                let mut interpreter = Interpreter::new(module, self.processor);
                interpreter.wave = self.wave;
                (interpreter.step_limit, interpreter.strictness) = (*step_limit, self.strictness);
                interpreter.trace = trace.map(|trace| trace as Trace);
                interpreter.launch(launch).map_err(|error| {
                    let site = error.downcast_ref().and_then(|fault: &Fault| fault.site.as_ref());
                    Error::invalid(site.map_or(Loc::UNKNOWN, |site| site.loc), error.to_string())
                        .into()
                })
            }
        }
    }
}

fn processor_of(target: &Target) -> &'static Processor {
    Processor::from_name(target.processor()).expect("a target's processor is known")
}

impl Device for Runner {
    fn launch(&mut self, launch: &mut Launch) -> Result<Counts, DeviceError> {
        self.launch_with(launch, None)
    }
}

impl std::fmt::Debug for Runner {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Runner").field("processor", &self.processor.name).finish_non_exhaustive()
    }
}

struct Traced<'a>(&'a mut Runner, Trace<'a>);

impl Device for Traced<'_> {
    fn launch(&mut self, launch: &mut Launch) -> Result<Counts, DeviceError> {
        self.0.launch_with(launch, Some(self.1))
    }
}
