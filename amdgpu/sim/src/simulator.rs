//! A loaded code object, and the launches of its kernels.

use crate::check::Checker;
use crate::dispatch::Dispatch;
use crate::execute::Code;
use crate::execute::Machine;
use crate::hazards;
use crate::loader::{self, CodeObject, Kernel};
use crate::timing::{Cycles, Occupancy, Recording};
use crate::trace::{TraceStep, Tracer};
use crate::{Arg, Counts, Device, DeviceError, Error, Launch, Printed, UndefinedBytes};
use gisel_amdgpu_isa::WaveSize;

/// A code object, loaded and ready to launch.
///
/// Launches are independent: each sees the object's variables as they were loaded.
pub struct Simulator {
    object: CodeObject,
    /// For each wave size.
    code: [Code; 2],
    step_limit: u64,
}

impl Simulator {
    pub(crate) const DEFAULT_STEP_LIMIT: u64 = 10_000_000;

    /// The errata that LLVM 22 does not work around, for [`Simulator::tolerate`].
    pub const UNKNOWN_TO_LLVM_22: &[&str] = &[
        "dpp-reversed",
        "lds-call-vmem",
        "m0-gfx7",
        "mfma-chain",
        "mix-half",
        "nsa-writelane",
        "partial-forwarding-wide",
        "pk-f32-op-sel",
        "setreg-gfx7",
        "shift64",
        "soft-clause-vmem",
        "store-data-soffset",
        "vmem-scalar-write-all",
        "vmem-sgpr-gfx7",
        "vopd-overwrite",
        "vopd-parity",
        "vskip",
    ];

    /// Loads a linked HSA code object. One for a generic processor is checked for the errata of all
    /// that processor's members.
    pub fn load(code_object: &[u8]) -> Result<Self, Error> {
        Self::new(code_object, None)
    }

    /// Loads a code object on the processor that it is for, or on a member of that generic processor.
    pub fn load_on(code_object: &[u8], processor: &str) -> Result<Self, Error> {
        Self::new(code_object, Some(processor))
    }

    fn new(code_object: &[u8], processor: Option<&str>) -> Result<Self, Error> {
        let object =
            loader::load(code_object, processor).map_err(|error| Error::Load(error.to_string()))?;
        let code =
            [WaveSize::Wave32, WaveSize::Wave64].map(|wave| Code::new(object.processor, wave));
        Ok(Simulator { object, code, step_limit: Self::DEFAULT_STEP_LIMIT })
    }

    /// The processor that runs the object, such as `gfx1100`.
    pub fn processor(&self) -> &'static str {
        self.object.processor.name
    }

    /// Sets how many instructions a launch may execute, over all its waves. It starts at ten million.
    pub fn set_step_limit(&mut self, instructions: u64) {
        self.step_limit = instructions;
    }

    /// Lets code meet these errata, and executes it as the manuals say. This is for objects from a
    /// compiler that does not know them; a real card may give other results.
    ///
    /// The names are those of [`Fault::erratum`](crate::Fault::erratum). One that this processor
    /// has no check for changes nothing.
    pub fn tolerate(&mut self, errata: &[&str]) {
        for code in &mut self.code {
            let named = hazards::checked_on(code.processor).filter(|id| errata.contains(id));
            code.tolerated.extend(named);
        }
    }

    /// Checks every instruction of every kernel for illegal operands, errata and hazards, without
    /// running any. A fault's work-group and wave are zero.
    ///
    /// This needs no arguments, and sees code that a launch might not reach. It does not check waits
    /// for registers, or the functions that a kernel calls.
    pub fn check(&mut self) -> Result<(), Error> {
        let CodeObject { image, kernels, .. } = &self.object;
        kernels.iter().try_for_each(|kernel| {
            let is_wave64 = kernel.descriptor.allocation.wave == WaveSize::Wave64;
            Checker { code: &mut self.code[usize::from(is_wave64)], image, kernel }.run()
        })
    }

    /// Runs a kernel to its end. After an error, the launch's buffers are as they were.
    pub fn run(&mut self, launch: &mut Launch) -> Result<Counts, Error> {
        self.run_with(launch, None)
    }

    /// Runs a kernel as [`Simulator::run`] does, and models how long the processor would take.
    pub fn time(&mut self, launch: &mut Launch) -> Result<(Counts, Cycles), Error> {
        let mut recording = Recording::new(self.object.processor);
        let counts = self.run_with(launch, Some(&mut |step| recording.add(step)))?;
        let descriptor = &self.object.kernel(&launch.kernel)?.descriptor;
        Ok((counts, recording.cycles(&Occupancy::of(self.object.processor, descriptor, launch))))
    }

    /// This simulator as a device that calls `tracer` after every instruction.
    pub fn traced(&mut self, tracer: impl FnMut(&TraceStep)) -> impl Device {
        Traced(self, tracer)
    }

    fn run_with(
        &mut self,
        launch: &mut Launch,
        mut tracer: Option<Tracer>,
    ) -> Result<Counts, Error> {
        launch.printed = Printed::default();
        let CodeObject { processor, image, printf_formats, .. } = &self.object;
        let refuse = |cause| Error::Launch(format!("{:?}: {cause}", launch.kernel));
        let kernel = self.object.kernel(&launch.kernel)?;
        let code =
            &mut self.code[usize::from(kernel.descriptor.allocation.wave == WaveSize::Wave64)];
        let mut machine = Machine::new(code, image, self.step_limit);
        let Machine { memory, runtime, .. } = &mut machine;
        let dispatch = Dispatch::new(processor, kernel, launch, memory, runtime).map_err(refuse)?;
        let ran = dispatch.groups().try_for_each(|group| {
            machine.allocate_lds(dispatch.lds_size);
            machine.run_group(&mut dispatch.waves(group), &mut tracer)
        });
        let drained = machine.runtime.drain(&mut machine.memory, printf_formats);
        launch.printed = machine.runtime.into_printed();
        ran.and(drained)?;

        let counts = machine.counts;
        let allocations = machine.memory.into_allocations();
        let buffers = launch.args.iter_mut().filter_map(|arg| match arg {
            Arg::Buffer(buffer) => Some(buffer),
            _ => None,
        });
        for (buffer, storage) in buffers.zip(allocations) {
            let explained = storage.undefined_runs().into_iter().map(|(range, shadow)| {
                let (address, lane) = (shadow.writer.address, shadow.writer.lane);
                let cause = format!(
                    "`{}` at {address:#x}, lane {lane}, stored bits that depend on {}",
                    code.text(image, address),
                    code.describe(image, shadow.origin),
                );
                UndefinedBytes::new(range, cause)
            });
            buffer.undefined = explained.collect();
            buffer.bytes = storage.into_bytes();
        }
        Ok(counts)
    }
}

impl CodeObject {
    fn kernel(&self, name: &str) -> Result<&Kernel, Error> {
        let kernel = self.kernels.iter().find(|kernel| kernel.metadata.name == name);
        kernel.ok_or_else(|| Error::Launch(format!("{name:?}: the code object has no such kernel")))
    }
}

impl Device for Simulator {
    fn launch(&mut self, launch: &mut Launch) -> Result<Counts, DeviceError> {
        Ok(self.run(launch)?)
    }
}

struct Traced<'a, F>(&'a mut Simulator, F);

impl<F: FnMut(&TraceStep)> Device for Traced<'_, F> {
    fn launch(&mut self, launch: &mut Launch) -> Result<Counts, DeviceError> {
        Ok(self.0.run_with(launch, Some(&mut self.1))?)
    }
}
