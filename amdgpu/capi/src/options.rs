//! A context's options. Each holds for all its later compiles.

use crate::{GiselContext, GiselError, attempt, from_c};
use gisel_amdgpu::FpContract;
use std::ffi::c_char;
use std::num::NonZeroUsize;

/// Products and sums are fused where the input allows it. This is the default.
pub const GISEL_FP_CONTRACT_ON: u32 = 0;
/// All products and sums of the input may be fused.
pub const GISEL_FP_CONTRACT_FAST: u32 = 1;

unsafe fn change(
    context: *mut GiselContext,
    set: impl FnOnce(&mut GiselContext) -> Result<(), GiselError>,
) -> *mut GiselError {
    // SAFETY: the caller passes a live handle that no other thread is using, or NULL.
    let context = unsafe { context.as_mut() };
    attempt(|| set(context.ok_or_else(|| GiselError::null("context"))?))
}

/// Says which products and sums may be fused, by a `GISEL_FP_CONTRACT_*`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_context_set_fp_contract(
    context: *mut GiselContext,
    mode: u32,
) -> *mut GiselError {
    let mode = match mode {
        GISEL_FP_CONTRACT_ON => Ok(FpContract::On),
        GISEL_FP_CONTRACT_FAST => Ok(FpContract::Fast),
        _ => Err(GiselError::misuse(format!("{mode} is not a GISEL_FP_CONTRACT_*"))),
    };
    // SAFETY: the caller passes a live handle or NULL.
    unsafe { change(context, |it| mode.map(|mode| it.options.fp_contract = mode)) }
}

/// Keeps only the `count` kernels with these names, and what they need. If `names` is NULL, all are
/// kept, as at first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_context_set_kernels(
    context: *mut GiselContext,
    names: *const *const c_char,
    count: usize,
) -> *mut GiselError {
    let name = |index| {
        // SAFETY: the caller promises so many pointers, each a C string or NULL.
        let name = unsafe { from_c(*names.add(index)) };
        name.map(String::from).ok_or_else(|| GiselError::null("name of a kernel"))
    };
    let set = |context: &mut GiselContext| {
        let kept = (!names.is_null()).then(|| (0..count).map(name).collect());
        kept.transpose().map(|kept| context.options.kernels = kept)
    };
    // SAFETY: the caller passes a live handle or NULL.
    unsafe { change(context, set) }
}

/// Tells how many bytes of local memory a launch adds to a kernel's own, which limits its occupancy.
/// The code is right for a launch of any size.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_context_set_launch_lds_bytes(
    context: *mut GiselContext,
    bytes: u32,
) -> *mut GiselError {
    let set = |context: &mut GiselContext| {
        context.options.launch_lds_bytes = bytes;
        Ok(())
    };
    // SAFETY: the caller passes a live handle or NULL.
    unsafe { change(context, set) }
}

/// Unless `wanted` is 0, as at first, outputs get line tables from the input's `!dbg`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_context_set_line_tables(
    context: *mut GiselContext,
    wanted: u32,
) -> *mut GiselError {
    let set = |context: &mut GiselContext| {
        context.options.line_tables = wanted != 0;
        Ok(())
    };
    // SAFETY: the caller passes a live handle or NULL.
    unsafe { change(context, set) }
}

/// Says how many threads may share the functions of a large module. It starts at 1, the caller's. The
/// output is the same for every number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_context_set_jobs(
    context: *mut GiselContext,
    jobs: usize,
) -> *mut GiselError {
    let none = || GiselError::misuse("a compile needs at least 1 thread".into());
    let jobs = NonZeroUsize::new(jobs).ok_or_else(none);
    // SAFETY: the caller passes a live handle or NULL.
    unsafe { change(context, |it| jobs.map(|jobs| it.jobs = jobs)) }
}
