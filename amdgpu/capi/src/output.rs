//! What a compile gives.

use crate::{free, to_c};
use gisel_amdgpu::KernelStats;
use std::ffi::{CString, c_char};
use std::ptr;

/// The result of a compile.
pub struct GiselOutput {
    /// With a NUL after them.
    bytes: Vec<u8>,
    /// Each with the string that its `name` points into.
    kernels: Vec<(GiselKernel, CString)>,
    assembly: Option<CString>,
}

/// What one kernel needs of the machine. Later versions may add members at the end.
#[repr(C)]
#[non_exhaustive]
pub struct GiselKernel {
    /// The kernel's name.
    pub name: *const c_char,
    /// The size of its machine code.
    pub code_bytes: usize,
    /// Scalar registers, with the special ones that come out of a wave's share.
    pub sgprs: u32,
    /// Vector registers.
    pub vgprs: u32,
    /// Accumulation registers.
    pub agprs: u32,
    /// The instructions that save a scalar register to make room.
    pub sgpr_spills: u32,
    /// The instructions that save a vector register to make room.
    pub vgpr_spills: u32,
    /// The local memory of a work-group, without what is sized at launch.
    pub lds_bytes: u32,
    /// The private memory of a work-item.
    pub scratch_bytes: u32,
    /// How many waves its registers and local memory allow on a SIMD.
    pub occupancy: u32,
}

impl GiselOutput {
    pub(crate) fn new(mut bytes: Vec<u8>, kernels: &[KernelStats]) -> GiselOutput {
        bytes.reserve_exact(1);
        bytes.push(0);
        let describe = |stats: &KernelStats| {
            let kernel = GiselKernel {
                name: ptr::null(),
                code_bytes: stats.code_bytes,
                sgprs: stats.sgprs,
                vgprs: stats.vgprs,
                agprs: stats.agprs,
                sgpr_spills: stats.sgpr_spills,
                vgpr_spills: stats.vgpr_spills,
                lds_bytes: stats.lds_bytes,
                scratch_bytes: stats.scratch_bytes,
                occupancy: stats.occupancy,
            };
            (kernel, to_c(&stats.name))
        };
        let mut kernels: Vec<_> = kernels.iter().map(describe).collect();
        for (kernel, name) in &mut kernels {
            kernel.name = name.as_ptr();
        }
        GiselOutput { bytes, kernels, assembly: None }
    }

    pub(crate) fn with_assembly(self, assembly: &str) -> GiselOutput {
        GiselOutput { assembly: Some(to_c(assembly)), ..self }
    }
}

/// The bytes. A NUL follows them, so a text format can be used as a string.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_output_data(output: *const GiselOutput) -> *const c_char {
    // SAFETY: the caller passes a live handle or NULL.
    unsafe { output.as_ref() }.map_or(ptr::null(), |output| output.bytes.as_ptr().cast())
}

/// How many bytes there are, without that NUL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_output_size(output: *const GiselOutput) -> usize {
    // SAFETY: the caller passes a live handle or NULL.
    unsafe { output.as_ref() }.map_or(0, |output| output.bytes.len() - 1)
}

/// The assembly of a `GISEL_FORMAT_OBJECT_AND_ASSEMBLY`. For any other output it is NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_output_assembly(output: *const GiselOutput) -> *const c_char {
    // SAFETY: the caller passes a live handle or NULL.
    let assembly = unsafe { output.as_ref() }.and_then(|output| output.assembly.as_ref());
    assembly.map_or(ptr::null(), |text| text.as_ptr())
}

/// How many kernels there are.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_output_kernel_count(output: *const GiselOutput) -> usize {
    // SAFETY: the caller passes a live handle or NULL.
    unsafe { output.as_ref() }.map_or(0, |output| output.kernels.len())
}

/// The kernel at `index`, in the order of the module, or NULL past the last.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_output_kernel(
    output: *const GiselOutput,
    index: usize,
) -> *const GiselKernel {
    // SAFETY: the caller passes a live handle or NULL.
    let kernel = unsafe { output.as_ref() }.and_then(|output| output.kernels.get(index));
    kernel.map_or(ptr::null(), |(kernel, _)| kernel)
}

/// Frees an output.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_output_free(output: *mut GiselOutput) {
    // SAFETY: the caller gives up a handle of ours.
    unsafe { free(output) }
}
