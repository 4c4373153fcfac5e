//! The layout of a kernel's argument segment in code object version 5.

use crate::target::abi::{Abi, Input, OPTIONAL_HIDDEN};
use crate::target::dialect::space;
use gisel::ir::{Function, Param, ParamFlags};
use gisel_amdgpu_isa::{Features, Processor};

const HIDDEN_BYTES: u32 = 256;

/// When a hidden argument is listed, so that the runtime fills it in.
#[derive(Clone, Copy)]
enum Listed {
    Always,
    WithDynamicLds,
    WithQueue,
    /// Where no registers hold the apertures.
    WithoutApertures,
    UnlessDeclined,
}

/// The kind, the offset from the first, and the size.
const HIDDEN: &[(&str, u32, u32, Listed)] = &[
    ("hidden_block_count_x", 0, 4, Listed::Always),
    ("hidden_block_count_y", 4, 4, Listed::Always),
    ("hidden_block_count_z", 8, 4, Listed::Always),
    ("hidden_group_size_x", 12, 2, Listed::Always),
    ("hidden_group_size_y", 14, 2, Listed::Always),
    ("hidden_group_size_z", 16, 2, Listed::Always),
    ("hidden_remainder_x", 18, 2, Listed::Always),
    ("hidden_remainder_y", 20, 2, Listed::Always),
    ("hidden_remainder_z", 22, 2, Listed::Always),
    ("hidden_global_offset_x", 40, 8, Listed::Always),
    ("hidden_global_offset_y", 48, 8, Listed::Always),
    ("hidden_global_offset_z", 56, 8, Listed::Always),
    ("hidden_grid_dims", 64, 2, Listed::Always),
    ("hidden_hostcall_buffer", 80, 8, Listed::UnlessDeclined),
    ("hidden_multigrid_sync_arg", 88, 8, Listed::UnlessDeclined),
    ("hidden_heap_v1", 96, 8, Listed::UnlessDeclined),
    ("hidden_default_queue", 104, 8, Listed::UnlessDeclined),
    ("hidden_completion_action", 112, 8, Listed::UnlessDeclined),
    ("hidden_dynamic_lds_size", 120, 4, Listed::WithDynamicLds),
    ("hidden_private_base", 192, 4, Listed::WithoutApertures),
    ("hidden_shared_base", 196, 4, Listed::WithoutApertures),
    ("hidden_queue_ptr", 200, 8, Listed::WithQueue),
];

pub enum Kind<'a> {
    /// The segment holds the value, or the object that the parameter refers to.
    ByValue(&'a Param),
    /// With its address space.
    Pointer(&'a Param, u8),
    Hidden(&'static str),
}

pub struct Argument<'a> {
    pub kind: Kind<'a>,
    pub offset: u32,
    pub bytes: u32,
}

pub struct Segment<'a> {
    pub arguments: Vec<Argument<'a>>,
    pub bytes: u32,
    pub align: u32,
}

impl<'a> Segment<'a> {
    /// `None` if it would not fit in 32 bits.
    pub fn new(
        processor: &Processor,
        function: &'a Function,
        abi: &Abi,
        has_dynamic_lds: bool,
    ) -> Option<Segment<'a>> {
        let has_hidden = function.attribute("amdgpu-no-implicitarg-ptr").is_none();
        let most = function.params.len() + usize::from(has_hidden) * HIDDEN.len();
        let (mut arguments, mut end, mut most_aligned) = (Vec::with_capacity(most), 0u32, 4);
        for param in &function.params {
            let referred = param.pointee.filter(|_| param.flags.contains(ParamFlags::BY_REF));
            let align = referred.map_or(function.body.dialect.abi_align(param.ty), |it| it.align);
            let align = u32::try_from(align.bytes()).ok()?;
            let (kind, bytes) = match referred {
                Some(pointee) => (Kind::ByValue(param), pointee.bytes.try_into().ok()?),
                None if param.ty.is_pointer() && !param.ty.is_vector() => (
                    Kind::Pointer(param, param.ty.space()),
                    param.ty.bytes().next_multiple_of(align),
                ),
                _ => (Kind::ByValue(param), param.ty.bytes().next_multiple_of(align)),
            };
            let offset = end.checked_next_multiple_of(align)?;
            (end, most_aligned) = (offset.checked_add(bytes)?, most_aligned.max(align));
            arguments.push(Argument { kind, offset, bytes });
        }
        if has_hidden {
            let first = end.checked_next_multiple_of(8)?;
            (end, most_aligned) = (first.checked_add(HIDDEN_BYTES)?, most_aligned.max(8));
            let is_local = |it: &Argument| matches!(it.kind, Kind::Pointer(_, space::LOCAL));
            let has_dynamic_lds = has_dynamic_lds || arguments.iter().any(is_local);
            let listed = HIDDEN.iter().filter(|row| match row.3 {
                Listed::Always => true,
                Listed::WithDynamicLds => has_dynamic_lds,
                Listed::WithQueue => abi.place(Input::QueuePtr).is_some(),
                Listed::WithoutApertures => !processor.has(Features::APERTURE_REGISTERS),
                Listed::UnlessDeclined => OPTIONAL_HIDDEN
                    .iter()
                    .any(|&(at, key)| at == row.1.into() && function.attribute(key).is_none()),
            });
            arguments.extend(listed.map(|&(kind, offset, bytes, _)| Argument {
                kind: Kind::Hidden(kind),
                offset: first + offset,
                bytes,
            }));
        }
        Some(Segment { arguments, bytes: end.checked_next_multiple_of(4)?, align: most_aligned })
    }
}
