//! What the runtime sets up for a launch under code object v5: arguments, the packet, LDS and GDS.

use crate::host::{LOCAL_APERTURE, PRIVATE_APERTURE, Pointers};
use gisel::ir::{Align, Function, Initializer, ParamFlags};
use gisel::{GlobalId, Module, Type};
use gisel_amdgpu::target::dialect::space;
use gisel_amdgpu::target::function_info::FunctionInfo;
use gisel_amdgpu_sim::{Arg, Launch};
use gisel_interp::{Memory, Region, Value};

const MAX_GROUP_ITEMS: u128 = 1024;
const MAX_GRID_ITEMS: u128 = 1 << 24;
const MAX_LDS_BYTES: u64 = 64 << 10;
/// M0 gives the size in 16 bits.
const MAX_GDS_BYTES: u64 = 0xffff;
/// Those of all of a module's kernels, with their guards.
const MOST_FOR_REGION_VARIABLES: u64 = 16 << 20;
const HIDDEN_BYTES: usize = 256;
/// Unmapped bytes between objects in LDS, so that running off the end of one is seen.
const LDS_GUARD: u64 = 256;

pub(crate) fn check_shape(kernel: &Function, launch: &Launch) -> Result<(), String> {
    let items = |size: [u32; 3]| size.into_iter().map(u128::from).product::<u128>();
    if !(1..=MAX_GRID_ITEMS).contains(&items(launch.grid)) || !(1..=3).contains(&launch.dims) {
        return Err(format!("a grid has 1 to {MAX_GRID_ITEMS} work-items in 1 to 3 dimensions"));
    }
    if !(1..=MAX_GROUP_ITEMS).contains(&items(launch.group)) {
        return Err(format!("a group has 1 to {MAX_GROUP_ITEMS} work-items"));
    }
    if let Some(size) = kernel.required_group_size.filter(|&size| size != launch.group) {
        return Err(format!("its groups must have the size {size:?}"));
    }
    if kernel.params.len() != launch.args.len() {
        return Err(format!("it has {} arguments, not {}", kernel.params.len(), launch.args.len()));
    }
    Ok(())
}

/// Where everything in a group's LDS is.
#[derive(Default)]
pub(crate) struct Lds {
    pub variables: Vec<(GlobalId, u64)>,
    regions: Vec<(u64, Region)>,
    end: u64,
}

impl Lds {
    pub fn new(module: &Module, kernel: &Function, dynamic_bytes: u32) -> Result<Lds, String> {
        let mut lds = Lds::default();
        let globals = module.global_ids().iter().map(|&id| (id, &module.globals[id]));
        let (dynamic, fixed): (Vec<_>, Vec<_>) = globals
            .filter(|(_, global)| global.space == space::LOCAL)
            .partition(|(_, global)| global.initializer == Initializer::External);
        let dynamic_align =
            dynamic.iter().map(|(_, global)| global.align).max().unwrap_or(Align::ONE);
        let stated = Some(FunctionInfo::of(kernel).lds_bytes).filter(|&size| size != 0);
        // Once the Legalizer has laid the variables out, they are constant addresses in one block.
        if let Some(size) = stated.filter(|_| module.stage >= gisel::Stage::Legalized) {
            let size = u64::from(size);
            let start = if dynamic_bytes == 0 {
                size
            } else {
                size.next_multiple_of(dynamic_align.bytes())
            };
            lds.add("the group's LDS".into(), start + u64::from(dynamic_bytes), Align::ONE)?;
            lds.variables.extend(fixed.iter().chain(&dynamic).map(|&(id, _)| (id, 0)));
            return Ok(lds);
        }
        for (id, global) in fixed {
            let address =
                lds.add(format!("the LDS variable {:?}", global.name), global.bytes, global.align)?;
            lds.variables.push((id, address));
        }
        let address = lds.add("the dynamic LDS".into(), dynamic_bytes.into(), dynamic_align)?;
        lds.variables.extend(dynamic.iter().map(|&(id, _)| (id, address)));
        Ok(lds)
    }

    fn add(&mut self, name: String, bytes: u64, align: Align) -> Result<u64, String> {
        if bytes > MAX_LDS_BYTES {
            return Err(format!("{name} has {bytes} bytes, and a group may have {MAX_LDS_BYTES}"));
        }
        let address = self.end.next_multiple_of(align.bytes());
        self.regions.push((address, Region::undefined(name, bytes as usize)));
        self.end = address + bytes + LDS_GUARD;
        Ok(address)
    }

    /// Makes all of it undefined, as it is when a group starts.
    pub fn reset(&self, memory: &mut Memory) {
        for (address, region) in &self.regions {
            memory.map(space::LOCAL, *address, region.clone());
        }
    }
}

/// Region memory, which all the groups of a launch share. It starts undefined.
pub(crate) struct Gds {
    pub variables: Vec<(GlobalId, u64)>,
    regions: Vec<(u64, Region)>,
}

impl Gds {
    pub fn new(module: &Module, kernel: &Function) -> Result<Gds, String> {
        // Once the Legalizer has laid the variables out, this counts them too.
        let mut size = FunctionInfo::of(kernel).gds_bytes.map_or(MAX_GDS_BYTES, u64::from);
        let (mut variables, mut regions) = (Vec::new(), Vec::new());
        let mut end = MAX_GDS_BYTES + LDS_GUARD;
        for &id in
            module.global_ids().iter().filter(|&&id| module.globals[id].space == space::REGION)
        {
            let global = &module.globals[id];
            if global.bytes > MAX_GDS_BYTES {
                return Err(format!("{:?} has more than {MAX_GDS_BYTES} bytes", global.name));
            }
            let address = global.address.unwrap_or(end.next_multiple_of(global.align.bytes()));
            variables.push((id, address));
            if global.address.is_some() {
                size = size.max(address.saturating_add(global.bytes));
            } else {
                let name = format!("the region variable {:?}", global.name);
                regions.push((address, Region::undefined(name, global.bytes as usize)));
                end = address + global.bytes + LDS_GUARD;
            }
            if end > MOST_FOR_REGION_VARIABLES {
                return Err("the module's region variables are too large".into());
            }
        }
        regions.push((0, Region::undefined("region memory", size.min(MAX_GDS_BYTES) as usize)));
        Ok(Gds { variables, regions })
    }

    pub fn map(self, memory: &mut Memory) {
        self.regions.into_iter().for_each(|(at, region)| memory.map(space::REGION, at, region));
    }
}

/// A launch's arguments, once they are in memory.
pub(crate) struct Arguments {
    pub pointers: Pointers,
    /// What `G_ARGUMENT` gives.
    pub values: Vec<Value>,
    /// The address of each argument that is a buffer.
    pub buffers: Vec<u64>,
}

fn allocate(memory: &mut Memory, log2_align: u32, region: Region) -> u64 {
    memory.allocate(Type::pointer(space::GLOBAL, 64), Align::from_log2(log2_align), region)
}

impl Arguments {
    pub fn new(
        kernel: &Function,
        launch: &Launch,
        lds: &mut Lds,
        memory: &mut Memory,
    ) -> Result<Arguments, String> {
        let (mut segment, mut offsets, mut buffers) = (Vec::new(), Vec::new(), Vec::new());
        let mut segment_align = Align::from_log2(4);
        for (index, (param, arg)) in kernel.params.iter().zip(&launch.args).enumerate() {
            let abi_align = kernel.body.dialect.abi_align(param.ty);
            let in_place = param.pointee.filter(|_| param.flags.contains(ParamFlags::BY_REF));
            let (size, align) =
                in_place.map_or((param.ty.bytes().into(), abi_align), |it| (it.bytes, it.align));
            let padded =
                if in_place.is_some() { size } else { size.next_multiple_of(align.bytes()) };
            let bytes = match arg {
                Arg::Value(bytes) => bytes.clone(),
                Arg::Buffer(buffer) => {
                    let address = allocate(
                        memory,
                        8,
                        Region::new(format!("argument {index}"), &buffer.bytes),
                    );
                    buffers.push(address);
                    address.to_le_bytes().to_vec()
                }
                Arg::Local(bytes) => {
                    let address =
                        lds.add(format!("argument {index}"), (*bytes).into(), Align::from_log2(7))?;
                    (address as u32).to_le_bytes().to_vec()
                }
                _ => return Err(format!("argument {index} is of an unknown kind")),
            };
            if !(size..=padded).contains(&(bytes.len() as u64)) || align.bytes() > MAX_LDS_BYTES * 2
            {
                return Err(format!("argument {index} has {size} bytes, not {}", bytes.len()));
            }
            segment_align = segment_align.max(align);
            let offset = segment.len().next_multiple_of(align.bytes() as usize);
            offsets.push(offset);
            segment.resize(offset, 0);
            segment.extend(bytes);
            segment.resize(offset + padded as usize, 0);
        }
        let hidden = segment.len().next_multiple_of(8);
        segment.resize(hidden + HIDDEN_BYTES, 0);
        let queue = allocate(memory, 6, Region::new("the queue", &queue()).constant());
        write_hidden(&mut segment[hidden..], launch, queue);
        let region = Region::new("the kernel's arguments", &segment).constant();
        let kernarg = allocate(memory, segment_align.log2(), region);
        let packet = packet(launch, kernarg, lds);
        let packet = allocate(memory, 6, Region::new("the dispatch packet", &packet).constant());

        let values = kernel.params.iter().zip(offsets).map(|(param, offset)| {
            if param.flags.contains(ParamFlags::BY_REF) {
                Value::new(param.ty, kernarg + offset as u64)
            } else {
                Value::from_bytes(param.ty, &segment[offset..][..param.ty.bytes() as usize])
            }
        });
        let pointers = Pointers { packet, queue, kernarg, hidden: kernarg + hidden as u64 };
        Ok(Arguments { pointers, values: values.collect(), buffers })
    }
}

/// Writes consecutive little-endian fields of `size` bytes.
fn put(bytes: &mut [u8], offset: usize, size: usize, values: &[u64]) {
    for (field, value) in bytes[offset..].chunks_exact_mut(size).zip(values) {
        field.copy_from_slice(&value.to_le_bytes()[..size]);
    }
}

fn write_hidden(hidden: &mut [u8], launch: &Launch, queue: u64) {
    let (grid, group) = (launch.grid.map(u64::from), launch.group.map(u64::from));
    put(hidden, 0, 4, &[0, 1, 2].map(|axis| grid[axis] / group[axis]));
    put(hidden, 12, 2, &group);
    put(hidden, 18, 2, &[0, 1, 2].map(|axis| grid[axis] % group[axis]));
    put(hidden, 40, 8, &launch.offset);
    put(hidden, 64, 2, &[launch.dims.into()]);
    put(hidden, 120, 4, &[launch.lds.into()]);
    put(hidden, 192, 4, &[PRIVATE_APERTURE, LOCAL_APERTURE]);
    put(hidden, 200, 8, &[queue]);
}

/// An `hsa_kernel_dispatch_packet_t`.
fn packet(launch: &Launch, kernarg: u64, lds: &Lds) -> [u8; 64] {
    const KERNEL_DISPATCH: u64 = 2;
    let mut packet = [0; 64];
    put(&mut packet, 0, 2, &[KERNEL_DISPATCH, launch.dims.into()]);
    put(&mut packet, 4, 2, &launch.group.map(u64::from));
    put(&mut packet, 12, 4, &launch.grid.map(u64::from));
    put(
        &mut packet,
        28,
        4,
        &[lds.regions.iter().map(|(_, region)| region.bytes.len() as u64).sum()],
    );
    put(&mut packet, 40, 8, &[kernarg]);
    packet
}

/// An `amd_queue_t`, of which kernels read only the apertures.
fn queue() -> [u8; 256] {
    let mut queue = [0; 256];
    put(&mut queue, 0x40, 4, &[LOCAL_APERTURE, PRIVATE_APERTURE]);
    queue
}
