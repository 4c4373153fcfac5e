//! The layout of a kernel's argument segment, with the hidden arguments of code object version 5.

use super::function_info::{FunctionInfo, Os};
use gisel::ir::{Function, Param, ParamFlags};
use gisel::{Error, Result};

/// Far above what runtimes accept, and within a scalar load's offset.
pub const MAX_ARGUMENT_BYTES: u32 = 1 << 16;
pub const HIDDEN_BYTES: u32 = 256;
/// The offsets of the apertures among the hidden arguments.
pub const PRIVATE_BASE: u32 = 192;
pub const SHARED_BASE: u32 = 196;
/// The offset of the printf buffer's address, and the named metadata whose formats call for that buffer.
pub const PRINTF_BUFFER: u32 = 72;
pub const PRINTF_FORMATS: &str = "llvm.printf.fmts";

/// Where an explicit argument is in the segment.
#[derive(Clone, Copy)]
pub struct Argument {
    pub offset: u32,
    pub bytes: u32,
    /// The parameter is the address of the argument.
    pub is_reference: bool,
}

/// The extent of a kernel's explicit arguments.
pub struct KernargLayout {
    pub end: u32,
    pub align: u32,
    /// Where the hidden arguments start, if the kernel has any.
    pub hidden_offset: u32,
}

/// Gives `place` each explicit argument of a kernel.
pub fn lay_out<'a>(
    kernel: &'a Function,
    mut place: impl FnMut(&'a Param, Argument),
) -> Result<KernargLayout> {
    let os = FunctionInfo::of(kernel).os;
    // Without an operating system, the grid's sizes come first. Alignment counts from after them.
    let base = if os == Os::Unknown { 36 } else { 0 };
    let (mut end, mut most_aligned) = (0u64, 4);
    for param in &kernel.params {
        let reference = param.pointee.filter(|_| param.flags.contains(ParamFlags::BY_REF));
        let align = kernel.body.dialect.abi_align(param.ty).bytes();
        let by_value = (u64::from(param.ty.bytes()).next_multiple_of(align), align);
        let (bytes, align) = reference.map_or(by_value, |it| (it.bytes, it.align.bytes()));
        let offset = end.next_multiple_of(align);
        (end, most_aligned) = (offset.saturating_add(bytes), align.max(most_aligned));
        if end.max(align) > MAX_ARGUMENT_BYTES.into() {
            let message = format!("the arguments take over {MAX_ARGUMENT_BYTES} bytes, the limit");
            return Err(Error::limit(kernel.loc, message));
        }
        let (offset, bytes) = (base + offset as u32, bytes as u32);
        place(param, Argument { offset, bytes, is_reference: reference.is_some() });
    }
    let (end, hidden_align) = (end as u32, if os == Os::Hsa { 8 } else { 4 });
    let hidden_offset = base + end.next_multiple_of(hidden_align);
    Ok(KernargLayout { end: base + end, align: most_aligned as u32, hidden_offset })
}

bitflags::bitflags! {
    /// The hidden arguments that the metadata lists only on demand.
    #[derive(Clone, Copy, Debug, PartialEq, Eq)]
    pub struct Hidden: u16 {
        const PRINTF_BUFFER = 1 << 0;
        const HOSTCALL_BUFFER = 1 << 1;
        const MULTIGRID_SYNC = 1 << 2;
        const HEAP = 1 << 3;
        const DEFAULT_QUEUE = 1 << 4;
        const COMPLETION_ACTION = 1 << 5;
        const DYNAMIC_LDS_SIZE = 1 << 6;
        const APERTURES = 1 << 7;
        const QUEUE = 1 << 8;
    }
}

impl Hidden {
    /// Those that LLVM lists unless an attribute declines them, each with that attribute.
    pub const ATTRIBUTES: [(Hidden, &str); 6] = [
        (Hidden::HOSTCALL_BUFFER, "amdgpu-no-hostcall-ptr"),
        (Hidden::MULTIGRID_SYNC, "amdgpu-no-multigrid-sync-arg"),
        (Hidden::HEAP, "amdgpu-no-heap-ptr"),
        (Hidden::DEFAULT_QUEUE, "amdgpu-no-default-queue"),
        (Hidden::COMPLETION_ACTION, "amdgpu-no-completion-action"),
        (Hidden::QUEUE, "amdgpu-no-queue-ptr"),
    ];
    /// The rest, which LLVM lists by what the module and the processor have.
    pub const IMPLIED: Hidden =
        Hidden::PRINTF_BUFFER.union(Hidden::DYNAMIC_LDS_SIZE).union(Hidden::APERTURES);
    /// What is listed for a kernel of which nothing is known.
    pub const DECLINABLE: Hidden = Hidden::IMPLIED.complement();
}

pub struct HiddenArgument {
    /// Its `.value_kind`.
    pub kind: &'static str,
    /// From the first hidden argument.
    pub offset: u32,
    pub bytes: u32,
    /// Empty if it is always listed.
    pub demand: Hidden,
}

pub const HIDDEN_ARGUMENTS: [HiddenArgument; 23] = {
    const fn row(kind: &'static str, offset: u32, bytes: u32, demand: Hidden) -> HiddenArgument {
        HiddenArgument { kind, offset, bytes, demand }
    }
    const ALWAYS: Hidden = Hidden::empty();
    [
        row("hidden_block_count_x", 0, 4, ALWAYS),
        row("hidden_block_count_y", 4, 4, ALWAYS),
        row("hidden_block_count_z", 8, 4, ALWAYS),
        row("hidden_group_size_x", 12, 2, ALWAYS),
        row("hidden_group_size_y", 14, 2, ALWAYS),
        row("hidden_group_size_z", 16, 2, ALWAYS),
        row("hidden_remainder_x", 18, 2, ALWAYS),
        row("hidden_remainder_y", 20, 2, ALWAYS),
        row("hidden_remainder_z", 22, 2, ALWAYS),
        row("hidden_global_offset_x", 40, 8, ALWAYS),
        row("hidden_global_offset_y", 48, 8, ALWAYS),
        row("hidden_global_offset_z", 56, 8, ALWAYS),
        row("hidden_grid_dims", 64, 2, ALWAYS),
        row("hidden_printf_buffer", PRINTF_BUFFER, 8, Hidden::PRINTF_BUFFER),
        row("hidden_hostcall_buffer", 80, 8, Hidden::HOSTCALL_BUFFER),
        row("hidden_multigrid_sync_arg", 88, 8, Hidden::MULTIGRID_SYNC),
        row("hidden_heap_v1", 96, 8, Hidden::HEAP),
        row("hidden_default_queue", 104, 8, Hidden::DEFAULT_QUEUE),
        row("hidden_completion_action", 112, 8, Hidden::COMPLETION_ACTION),
        row("hidden_dynamic_lds_size", 120, 4, Hidden::DYNAMIC_LDS_SIZE),
        row("hidden_private_base", PRIVATE_BASE, 4, Hidden::APERTURES),
        row("hidden_shared_base", SHARED_BASE, 4, Hidden::APERTURES),
        row("hidden_queue_ptr", 200, 8, Hidden::QUEUE),
    ]
};
