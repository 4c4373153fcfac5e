//! What the runtime and the hardware set up before a kernel's first instruction.

use crate::bits::Bits;
use crate::loader::IMAGE_BASE;
use crate::loader::{Descriptor, Kernel, UserSgpr};
use crate::memory::{
    GlobalMemory, MAX_ALLOCATIONS, PRIVATE_APERTURE, SCRATCH_BASE, SCRATCH_OFFSET, SHARED_APERTURE,
    Storage,
};
use crate::runtime::Runtime;
use crate::wave::Wave;
use crate::{Arg, Launch};
use gisel_amdgpu_isa::{Features, Generation, Processor, sgpr};

const MAX_GROUP_ITEMS: u64 = 1024;
const MAX_GRID_ITEMS: u128 = 1 << 24;
const MAX_KERNARG_BYTES: u32 = 1 << 20;
const MAX_HIDDEN_ARGUMENTS: usize = 64;
const MAX_PRIVATE_BYTES: u32 = 256 << 10;
/// What each lane gets beyond its fixed frame if the kernel recurses or has a dynamic `alloca`.
const DYNAMIC_STACK_BYTES: u32 = 16 << 10;

/// A checked launch, with its arguments in memory.
pub struct Dispatch<'a> {
    processor: &'static Processor,
    kernel: &'a Kernel,
    grid: [u32; 3],
    group: [u32; 3],
    pub lds_size: u32,
    private_size: u32,
    kernarg: u64,
    preloaded: Vec<Bits>,
    packet: u64,
    queue: u64,
}

impl<'a> Dispatch<'a> {
    /// The launch's buffers become the first allocations of `memory`, in order.
    pub fn new(
        processor: &'static Processor,
        kernel: &'a Kernel,
        launch: &Launch,
        memory: &mut GlobalMemory,
        runtime: &mut Runtime,
    ) -> Result<Self, String> {
        check_shape(kernel, launch)?;
        check_residency(kernel, launch)?;
        let descriptor = &kernel.descriptor;
        descriptor.check_errata(processor)?;
        if descriptor.private_size > MAX_PRIVATE_BYTES {
            return Err(format!("a lane may have {MAX_PRIVATE_BYTES} bytes of scratch"));
        }
        let stack = if descriptor.dynamic_stack { DYNAMIC_STACK_BYTES } else { 0 };
        let private_size = descriptor.private_size.next_multiple_of(4) + stack;
        let (mut kernarg, lds_size) = place_arguments(processor, kernel, launch, memory)?;
        let queue = memory.allocate("the queue".into(), queue(), false);
        for slot in kernel.metadata.arguments.iter().filter(|slot| slot.is_hidden()) {
            let value = match runtime.provide(&slot.kind, launch, memory) {
                Some(service) => service,
                None if slot.kind == "hidden_queue_ptr" => queue,
                None => hidden_value(&slot.kind, launch, (lds_size - descriptor.lds_size).into())?,
            };
            kernarg.write_bytes(
                slot.offset as usize,
                &value.to_le_bytes()[..slot.size.min(8) as usize],
            );
        }
        let preload = |dword: u32| {
            let start = kernarg.size().min(4 * dword as usize);
            let size = 4.min(kernarg.size() - start);
            Bits::FRESH.with_field(0, 8 * size as u32, kernarg.read(start, size))
        };
        let preloaded = descriptor.preloaded.clone().map(preload).collect();
        let kernarg = memory.allocate("the kernel's arguments".into(), kernarg, false);
        let packet = packet(launch, [private_size, lds_size], descriptor.address, kernarg);
        Ok(Dispatch {
            processor,
            kernel,
            grid: launch.grid,
            group: launch.group,
            lds_size,
            private_size: if descriptor.scratch_enabled { private_size } else { 0 },
            kernarg,
            preloaded,
            packet: memory.allocate("the dispatch packet".into(), packet, false),
            queue,
        })
    }

    /// The id of every work-group, with x running fastest.
    pub fn groups(&self) -> impl Iterator<Item = [u32; 3]> + use<> {
        let counts = [0, 1, 2].map(|axis| self.grid[axis].div_ceil(self.group[axis]));
        (0..counts.iter().product()).map(move |index| coordinates(index, counts))
    }

    /// The waves of one work-group, ready to run.
    pub fn waves(&self, group: [u32; 3]) -> Vec<Wave> {
        let descriptor = &self.kernel.descriptor;
        let remaining = |axis: usize| self.grid[axis] - group[axis] * self.group[axis];
        let size = [0, 1, 2].map(|axis| self.group[axis].min(remaining(axis)));
        let (items, lanes) = (size.iter().product::<u32>(), descriptor.allocation.wave.lanes());
        let count = items.div_ceil(lanes);
        let start = |number: u32| {
            let active = lanes.min(items - number * lanes);
            let mut wave = Wave::new(descriptor.allocation, descriptor.mode, active);
            (wave.group, wave.number, wave.next) = (group, number, descriptor.entry);
            // No wave's scratch is at offset 0, so that forgetting the offset shows.
            let offset = u64::from((number + 1) * lanes * self.private_size);
            wave.allocate_scratch(SCRATCH_BASE + offset, self.private_size);
            self.set_sgprs(&mut wave, count, offset);
            for lane in 0..active {
                self.set_item_ids(&mut wave, lane, coordinates(number * lanes + lane, size));
            }
            wave
        };
        (0..count).map(start).collect()
    }

    fn set_sgprs(&self, wave: &mut Wave, waves: u32, scratch_offset: u64) {
        let descriptor = &self.kernel.descriptor;
        let mut values = Vec::new();
        for &sgpr in &descriptor.user_sgprs {
            let value: u128 = match sgpr {
                UserSgpr::PrivateSegmentBuffer => scratch_descriptor(self.processor, wave.lanes()),
                UserSgpr::DispatchPointer => self.packet.into(),
                UserSgpr::QueuePointer => self.queue.into(),
                UserSgpr::KernargPointer => self.kernarg.into(),
                UserSgpr::DispatchId => 0,
                UserSgpr::FlatScratchInit if self.processor.generation <= Generation::Gfx8 => {
                    u128::from(self.private_size) << 32 | u128::from(SCRATCH_OFFSET)
                }
                UserSgpr::FlatScratchInit => SCRATCH_BASE.into(),
                UserSgpr::PrivateSegmentSize => self.private_size.into(),
            };
            values.extend((0..sgpr.dwords()).map(|dword| Bits::of((value >> (32 * dword)) as u64)));
        }
        values.extend(&self.preloaded);
        values.resize(descriptor.user_sgpr_count as usize, Bits::FRESH);
        if self.processor.has(Features::ARCHITECTED_SGPRS) {
            set_trap_registers(wave, descriptor.group_ids);
        } else {
            let ids = (0..3).filter(|&axis| descriptor.group_ids[axis]);
            values.extend(ids.map(|axis| Bits::of(wave.group[axis].into())));
        }
        if descriptor.group_info {
            let has_number = self.processor.generation >= Generation::Gfx10;
            let number = if has_number { wave.number << 20 } else { 0 };
            values.push(Bits::of((u32::from(wave.number == 0) << 31 | number | waves).into()));
        }
        if descriptor.scratch_enabled && !self.processor.has(Features::ARCHITECTED_FLAT_SCRATCH) {
            values.push(Bits::of(scratch_offset));
        }
        for (index, value) in (0..).zip(values) {
            wave.set_sgpr(index, value);
        }
    }

    fn set_item_ids(&self, wave: &mut Wave, lane: u32, ids: [u32; 3]) {
        let ids = &ids[..self.kernel.descriptor.item_ids];
        if self.processor.has(Features::PACKED_WORKITEM_IDS) {
            let packed = ids.iter().rev().fold(0, |packed, &id| packed << 10 | u64::from(id));
            wave.set_vgpr(0, lane, Bits::of(packed));
        } else {
            for (index, &id) in (0..).zip(ids) {
                wave.set_vgpr(index, lane, Bits::of(id.into()));
            }
        }
    }
}

/// From gfx12 on, the work-group's id and the wave's number arrive in the trap handler's registers.
fn set_trap_registers(wave: &mut Wave, [_, has_y, has_z]: [bool; 3]) {
    let [x, y, z] = wave.group.map(|id| Bits::of(id.into()));
    if has_y || has_z {
        wave.set_sgpr(sgpr::TTMP0 + 7, y.with_field(16, 16, if has_z { z } else { Bits::ZERO }));
    }
    wave.set_sgpr(sgpr::TTMP0 + 8, Bits::FRESH.with_field(25, 5, Bits::of(wave.number.into())));
    wave.set_sgpr(sgpr::TTMP0 + 9, x);
}

fn coordinates(index: u32, [width, height, _]: [u32; 3]) -> [u32; 3] {
    [index % width, index / width % height, index / width / height]
}

fn check_shape(kernel: &Kernel, launch: &Launch) -> Result<(), String> {
    let items = |size: [u32; 3]| size.into_iter().map(u128::from).product::<u128>();
    let Launch { grid, group, dims, .. } = *launch;
    if !(1..=MAX_GRID_ITEMS).contains(&items(grid)) || !(1..=3).contains(&dims) {
        return Err(format!("a grid has 1 to {MAX_GRID_ITEMS} work-items in 1 to 3 dimensions"));
    }
    let most = MAX_GROUP_ITEMS.min(kernel.metadata.max_group_size.into());
    if !(1..=most.into()).contains(&items(group)) {
        return Err(format!("its groups have 1 to {most} work-items, not {}", items(group)));
    }
    match kernel.metadata.required_group {
        Some(required) if required != group => {
            Err(format!("it requires groups of {required:?}, not {group:?}"))
        }
        _ => Ok(()),
    }
}

/// All the waves of a work-group are resident at once, so their VGPRs must fit on its SIMDs.
fn check_residency(kernel: &Kernel, launch: &Launch) -> Result<(), String> {
    let Descriptor { allocation, waves_per_simd, simds: Some(simds), .. } = kernel.descriptor
    else {
        return Ok(());
    };
    let waves = launch.group.iter().product::<u32>().div_ceil(allocation.wave.lanes());
    if waves > simds * waves_per_simd {
        return Err(format!(
            "a group has {waves} waves, and with {} VGPRs each, its {simds} SIMDs hold only {}",
            allocation.vgprs,
            simds * waves_per_simd
        ));
    }
    Ok(())
}

/// Gives the kernarg segment with its explicit arguments and nothing else defined, and the size of all LDS.
fn place_arguments(
    processor: &Processor,
    kernel: &Kernel,
    launch: &Launch,
    memory: &mut GlobalMemory,
) -> Result<(Storage, u32), String> {
    let metadata = &kernel.metadata;
    let size = metadata.kernarg_size;
    if size > MAX_KERNARG_BYTES || metadata.arguments.len() > MAX_ALLOCATIONS {
        return Err(format!(
            "it may have {MAX_ALLOCATIONS} arguments in {MAX_KERNARG_BYTES} bytes"
        ));
    }
    if metadata.arguments.iter().any(|slot| slot.offset.saturating_add(slot.size) > size) {
        return Err(format!("its metadata places an argument beyond the segment's {size} bytes"));
    }
    let explicit: Vec<_> = metadata.arguments.iter().filter(|slot| !slot.is_hidden()).collect();
    if metadata.arguments.len() - explicit.len() > MAX_HIDDEN_ARGUMENTS {
        return Err(format!("it may have {MAX_HIDDEN_ARGUMENTS} hidden arguments"));
    }
    if explicit.len() != launch.args.len() {
        return Err(format!("it takes {} arguments, not {}", explicit.len(), launch.args.len()));
    }
    let mut segment = Storage::uninitialised(size as usize);
    let mut lds_size = u64::from(kernel.descriptor.lds_size) + u64::from(launch.lds);
    for (index, (slot, arg)) in explicit.into_iter().zip(&launch.args).enumerate() {
        let bytes = match (arg, slot.kind.as_str()) {
            (Arg::Value(bytes), _) => bytes.clone(),
            (Arg::Buffer(buffer), "global_buffer" | "by_value") => {
                let storage = Storage::holding(buffer.bytes.clone());
                let address = memory.allocate(format!("argument {index}"), storage, true);
                address.to_le_bytes().to_vec()
            }
            (Arg::Local(size), "dynamic_shared_pointer") => {
                // 16 is enough for any instruction.
                let alignment = slot.pointee_align.unwrap_or(0).max(16);
                let offset = lds_size.next_multiple_of(alignment.into());
                lds_size = offset + u64::from(*size);
                (offset as u32).to_le_bytes().to_vec()
            }
            (_, kind) => return Err(format!("argument {index} must be a {kind:?}")),
        };
        if bytes.len() != slot.size as usize {
            return Err(format!("argument {index} has {} bytes, not {}", slot.size, bytes.len()));
        }
        segment.write_bytes(slot.offset as usize, &bytes);
    }
    let most = processor.resources.lds_bytes;
    if lds_size > most.into() {
        return Err(format!("it needs {lds_size} bytes of LDS, and a group has {most}"));
    }
    Ok((segment, lds_size as u32))
}

fn hidden_value(kind: &str, launch: &Launch, dynamic_lds: u64) -> Result<u64, String> {
    let per_axis = ["_x", "_y", "_z"]
        .into_iter()
        .enumerate()
        .find_map(|(axis, suffix)| kind.strip_suffix(suffix).map(|stem| (stem, axis)));
    let (stem, axis) = per_axis.unwrap_or((kind, 0));
    Ok(match stem {
        "hidden_block_count" => (launch.grid[axis] / launch.group[axis]).into(),
        "hidden_group_size" => launch.group[axis].into(),
        "hidden_remainder" => (launch.grid[axis] % launch.group[axis]).into(),
        "hidden_global_offset" => launch.offset[axis],
        "hidden_grid_dims" => launch.dims.into(),
        "hidden_dynamic_lds_size" => dynamic_lds,
        "hidden_private_base" => PRIVATE_APERTURE >> 32,
        "hidden_shared_base" => SHARED_APERTURE >> 32,
        // Kernels list these unless they are proven not to enqueue others. A use faults.
        "hidden_none" | "hidden_default_queue" | "hidden_completion_action" => 0,
        _ => return Err(format!("its hidden argument {kind:?} is not supported")),
    })
}

/// An `hsa_kernel_dispatch_packet_t`.
fn packet(launch: &Launch, sizes: [u32; 2], descriptor: u64, kernarg: u64) -> Storage {
    const KERNEL_DISPATCH: u16 = 2;
    let [x, y, z] = launch.group.map(|size| size as u16);
    let mut bytes = Vec::new();
    bytes.extend([KERNEL_DISPATCH, launch.dims.into(), x, y, z, 0].map(u16::to_le_bytes).concat());
    bytes.extend(launch.grid.into_iter().chain(sizes).flat_map(u32::to_le_bytes));
    bytes.extend([IMAGE_BASE + descriptor, kernarg, 0, 0].map(u64::to_le_bytes).concat());
    Storage::holding(bytes)
}

/// An `amd_queue_t`, of which kernels read only the apertures.
fn queue() -> Storage {
    let mut queue = Storage::uninitialised(256);
    let apertures = [SHARED_APERTURE, PRIVATE_APERTURE].map(|base| (base >> 32) as u32);
    queue.write_bytes(0x40, &apertures.map(u32::to_le_bytes).concat());
    queue
}

/// A swizzled buffer that adds the lane's id to the index, so that each lane sees its own bytes.
pub fn scratch_descriptor(processor: &Processor, lanes: u32) -> u128 {
    let swizzle = if processor.generation >= Generation::Gfx11 { 1 << 62 } else { 1 << 63 };
    let index_stride = u128::from(lanes.ilog2() - 3) << 117;
    let add_lane_id = 1 << 119;
    u128::from(SCRATCH_BASE) | swizzle | u128::from(u32::MAX) << 64 | index_stride | add_lane_id
}
