//! The interpreter as a device that launches kernels.

use crate::dispatch::{Arguments, Gds, Lds, check_shape};
use crate::host::{Amdgpu, coordinates};
use gisel::{FuncId, Module};
use gisel_amdgpu::target::dialect::space;
use gisel_amdgpu_isa::{Processor, WaveSize};
use gisel_amdgpu_sim::{Arg, Buffer, Counts, Device, DeviceError, Launch, UndefinedBytes};
use gisel_interp::{Cause, Fault, LaneState, Machine, Memory, Region, Strictness, Value};

/// Runs a verified module of generic code. Each launch sees its variables as they were loaded.
#[doc(hidden)]
pub struct Interpreter<'a> {
    module: &'a Module,
    processor: &'static Processor,
    /// The processor's usual size at first.
    pub wave: WaveSize,
    /// These three are as in [`Machine`].
    pub step_limit: u64,
    pub strictness: Strictness,
    pub trace: Option<&'a mut dyn FnMut(&str)>,
}

impl<'a> Interpreter<'a> {
    pub fn new(module: &'a Module, processor: &'static Processor) -> Interpreter<'a> {
        Interpreter {
            module,
            processor,
            wave: processor.default_wave,
            step_limit: Machine::DEFAULT_STEP_LIMIT,
            strictness: Strictness::default(),
            trace: None,
        }
    }

    /// Runs any function in one lane, outside a launch. Once it is legalized, its arguments and
    /// results are 32-bit words.
    pub fn call(&mut self, name: &str, arguments: &[Value]) -> Result<Vec<Value>, Fault> {
        let (function, host) = (self.function(name)?, Amdgpu::new(self.processor, self.wave));
        self.machine(&host)?.call(&host, function, arguments)
    }

    /// Runs any function in the first lanes of a wave, outside a launch, with `memory` in place of
    /// the module's variables.
    pub fn call_in_lanes(
        &mut self,
        name: &str,
        lanes: Vec<LaneState>,
        memory: &mut Memory,
    ) -> Result<Vec<LaneState>, Fault> {
        let (function, host) = (self.function(name)?, Amdgpu::new(self.processor, self.wave));
        let mut machine = self.machine(&host)?;
        machine.memory = std::mem::take(memory);
        let ended = machine.run_lanes(&host, function, lanes);
        *memory = machine.memory;
        ended
    }

    /// Runs a kernel, and gives each of the launch's buffers bit by bit, and the number of steps.
    pub fn run(&mut self, launch: &Launch) -> Result<(Vec<Region>, u64), Fault> {
        let (module, id) = (self.module, self.function(&launch.kernel)?);
        let kernel = &module.functions[id];
        let refuse =
            |cause| Cause::Unsupported(format!("cannot launch {:?}: {cause}", kernel.name));
        if !kernel.convention.is_entry {
            return Err(refuse("it is not a kernel".to_owned()).into());
        }
        check_shape(kernel, launch).map_err(refuse)?;
        let mut lds = Lds::new(module, kernel, launch.lds).map_err(refuse)?;
        let gds = Gds::new(module, kernel).map_err(refuse)?;
        let mut host = Amdgpu {
            lds_variables: [&lds.variables[..], &gds.variables].concat(),
            ..Amdgpu::new(self.processor, self.wave)
        };
        let mut machine = self.machine(&host)?;
        gds.map(&mut machine.memory);
        let arguments =
            Arguments::new(kernel, launch, &mut lds, &mut machine.memory).map_err(refuse)?;
        host.pointers = arguments.pointers;

        let Launch { grid, group, .. } = *launch;
        let groups = [0, 1, 2].map(|axis| grid[axis].div_ceil(group[axis]));
        for index in 0..groups.iter().product() {
            host.group_id = coordinates(index, groups);
            host.group_size = [0, 1, 2]
                .map(|axis| group[axis].min(grid[axis] - host.group_id[axis] * group[axis]));
            lds.reset(&mut machine.memory);
            let lanes = host.group_size.iter().product::<u32>() as usize;
            machine.run_group(&host, id, &arguments.values, lanes)?;
        }
        let buffers = arguments
            .buffers
            .iter()
            .filter_map(|&address| machine.memory.remove(space::GLOBAL, address));
        Ok((buffers.collect(), machine.steps))
    }

    fn function(&self, name: &str) -> Result<FuncId, Cause> {
        let missing = || Cause::Unsupported(format!("the module has no function {name:?}"));
        self.module.function_named(name).ok_or_else(missing)
    }

    fn machine(&mut self, host: &Amdgpu) -> Result<Machine<'_>, Fault> {
        let mut machine = Machine::new(self.module, host)?;
        (machine.step_limit, machine.strictness) = (self.step_limit, self.strictness);
        if let Some(trace) = &mut self.trace {
            machine.trace = Some(&mut **trace);
        }
        Ok(machine)
    }
}

impl Device for Interpreter<'_> {
    fn launch(&mut self, launch: &mut Launch) -> Result<Counts, DeviceError> {
        let (regions, steps) = self.run(launch)?;
        let buffers = launch.args.iter_mut().filter_map(|arg| match arg {
            Arg::Buffer(buffer) => Some(buffer),
            _ => None,
        });
        buffers.zip(regions).for_each(|(buffer, region)| *buffer = read_back(&region));
        Ok(Counts::new(steps, steps))
    }
}

fn read_back(region: &Region) -> Buffer {
    let mut buffer = Buffer::new(region.bytes.iter().map(|byte| byte.bits).collect());
    let Some(store) = &region.first_undefined_store else { return buffer };
    let mut start = 0;
    for run in region.bytes.chunk_by(|a, b| (a.undefined == 0) == (b.undefined == 0)) {
        if run[0].undefined != 0 {
            let what = if run[0].poison == 0 { "undefined bits" } else { "poison" };
            let cause = format!("it holds {what}; the first such store to this buffer was {store}");
            buffer.undefined.push(UndefinedBytes::new(start..start + run.len(), cause));
        }
        start += run.len();
    }
    buffer
}
