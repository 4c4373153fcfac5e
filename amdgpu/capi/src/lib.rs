//! The C interface of gisel's AMDGPU back end. `include/gisel.h` is generated from this crate, and
//! starts with the rules that hold for every function.

#![expect(clippy::missing_safety_doc, reason = "the header states the rules once, for all")]

mod error;
mod options;
mod output;

pub use error::*;
pub use options::*;
pub use output::*;

use gisel_amdgpu::{Context, Options, Stage, Target};
use std::borrow::Cow;
use std::ffi::{CStr, CString, c_char};
use std::num::NonZeroUsize;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::{ptr, slice};

/// A code object, as `hipModuleLoadData` and the HSA loader take it.
pub const GISEL_FORMAT_OBJECT: u32 = 0;
/// The code object's assembly text.
pub const GISEL_FORMAT_ASSEMBLY: u32 = 1;
/// The selected instructions as MIR text. Such an output lists no kernels.
pub const GISEL_FORMAT_MIR: u32 = 2;
/// A code object, whose assembly `gisel_output_assembly` gives.
pub const GISEL_FORMAT_OBJECT_AND_ASSEMBLY: u32 = 3;

/// A processor to compile for. It never changes, and threads may share it.
pub struct GiselTarget(Target);

/// A compiler that keeps its memory from one module to the next. One thread may use it at a time.
pub struct GiselContext {
    target: Target,
    options: Options,
    jobs: NonZeroUsize,
    /// Out on loan during a compile, so that a panic drops it with whatever it left half done.
    idle: Option<Context>,
}

/// The library's version, such as "0.1.0". The string is never freed.
#[unsafe(no_mangle)]
pub extern "C" fn gisel_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

/// Makes the target for a `processor` such as "gfx1100", "gfx11-generic" or
/// "gfx942:sramecc+:xnack-". `features` is NULL, or a list such as "+wavefrontsize64,+cumode".
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_target_new(
    processor: *const c_char,
    features: *const c_char,
    target: *mut *mut GiselTarget,
) -> *mut GiselError {
    // SAFETY: the caller passes C strings or NULL.
    let (processor, features) = unsafe { (from_c(processor), from_c(features)) };
    let make = || {
        let processor = processor.ok_or_else(|| GiselError::null("processor"))?;
        Target::new(&processor)
            .and_then(|target| target.with_features(&features.unwrap_or_default()))
            .map(GiselTarget)
            .map_err(|error| GiselError::in_input(&error, &[]))
    };
    // SAFETY: the caller passes a place for a pointer, or NULL.
    unsafe { deliver(target, make) }
}

/// Makes a target that is `target` with one more library of LLVM IR, as text or bitcode. The library is
/// read now, and its `size` bytes are not kept. A compile takes from it what the module reaches and
/// does not define. The place of an error is in the library.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_target_with_library(
    target: *const GiselTarget,
    library: *const c_char,
    size: usize,
    extended: *mut *mut GiselTarget,
) -> *mut GiselError {
    // SAFETY: the caller passes a live handle or NULL, and promises that many bytes.
    let (target, library) = unsafe { (target.as_ref(), bytes_at(library, size, "library")) };
    let make = || {
        let (GiselTarget(target), library) =
            (target.ok_or_else(|| GiselError::null("target"))?, library?);
        let extended = target.clone().with_library(library);
        extended.map(GiselTarget).map_err(|error| GiselError::in_input(&error, library))
    };
    // SAFETY: the caller passes a place for a pointer, or NULL.
    unsafe { deliver(extended, make) }
}

/// Frees a target. Contexts that were made from it stay usable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_target_free(target: *mut GiselTarget) {
    // SAFETY: the caller gives up a handle of ours.
    unsafe { free(target) }
}

/// Makes a context that compiles for `target`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_context_new(
    target: *const GiselTarget,
    context: *mut *mut GiselContext,
) -> *mut GiselError {
    // SAFETY: the caller passes a live handle or NULL.
    let target = unsafe { target.as_ref() };
    let make = || {
        let GiselTarget(target) = target.ok_or_else(|| GiselError::null("target"))?;
        Ok(GiselContext::new(target.clone()))
    };
    // SAFETY: the caller passes a place for a pointer, or NULL.
    unsafe { deliver(context, make) }
}

/// Frees a context. Its outputs and errors stay usable.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_context_free(context: *mut GiselContext) {
    // SAFETY: the caller gives up a handle of ours.
    unsafe { free(context) }
}

/// Compiles the `size` bytes at `text`, which are LLVM IR, bitcode or MIR, to a `GISEL_FORMAT_*`. They
/// need no final NUL, and are not kept. After an error the context is as good as before.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_compile(
    context: *mut GiselContext,
    text: *const c_char,
    size: usize,
    format: u32,
    output: *mut *mut GiselOutput,
) -> *mut GiselError {
    // SAFETY: the caller passes a live handle that no other thread is using, or NULL.
    let context = unsafe { context.as_mut() };
    let make = || {
        let context = context.ok_or_else(|| GiselError::null("context"))?;
        // SAFETY: the caller promises that many bytes.
        let text = unsafe { bytes_at(text, size, "text") }?;
        context.lend(|context| compile(context, text, format))
    };
    // SAFETY: the caller passes a place for a pointer, or NULL.
    unsafe { deliver(output, make) }
}

/// Gives the first of all that keeps `text` from compiling to a code object, or NULL if nothing does.
/// `gisel_error_next` leads to the others, of which there are at most 100.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_check(
    context: *mut GiselContext,
    text: *const c_char,
    size: usize,
) -> *mut GiselError {
    // SAFETY: the caller passes a live handle that no other thread is using, or NULL, and promises
    // that many bytes.
    let (context, text) = unsafe { (context.as_mut(), bytes_at(text, size, "text")) };
    attempt(|| {
        let (context, text) = (context.ok_or_else(|| GiselError::null("context"))?, text?);
        GiselError::list(&context.lend(|context| context.check(text)), text).map_or(Ok(()), Err)
    })
}

/// Gives text for people to read: the instructions of a code object, or the LLVM IR of bitcode.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_disassemble(
    data: *const c_char,
    size: usize,
    output: *mut *mut GiselOutput,
) -> *mut GiselError {
    // SAFETY: the caller promises that many bytes.
    let data = unsafe { bytes_at(data, size, "data") };
    let make = || match gisel_amdgpu::disassemble(data?) {
        Ok(text) => Ok(GiselOutput::new(text.into(), &[])),
        Err(error) => Err(GiselError::in_input(&error, &[])),
    };
    // SAFETY: the caller passes a place for a pointer, or NULL.
    unsafe { deliver(output, make) }
}

impl GiselContext {
    fn new(target: Target) -> GiselContext {
        GiselContext { target, options: Options::default(), jobs: NonZeroUsize::MIN, idle: None }
    }

    fn lend<T>(&mut self, work: impl FnOnce(&mut Context) -> T) -> T {
        let mut context = self.idle.take().unwrap_or_else(|| Context::new(&self.target));
        context.set_options(self.options.clone());
        context.set_jobs(self.jobs);
        let result = work(&mut context);
        self.idle = Some(context);
        result
    }
}

fn compile(context: &mut Context, text: &[u8], format: u32) -> Result<GiselOutput, GiselError> {
    let output = match format {
        GISEL_FORMAT_OBJECT => {
            context.compile_object(text).map(|it| GiselOutput::new(it.bytes, &it.kernels))
        }
        GISEL_FORMAT_ASSEMBLY => {
            context.compile_assembly(text).map(|it| GiselOutput::new(it.text.into(), &it.kernels))
        }
        GISEL_FORMAT_OBJECT_AND_ASSEMBLY => {
            context.compile_object_and_assembly(text).map(|(object, assembly)| {
                GiselOutput::new(object.bytes, &object.kernels).with_assembly(&assembly.text)
            })
        }
        GISEL_FORMAT_MIR => context.compile(text, Stage::Selected).map(|module| {
            let mir = context.print_mir(&module);
            context.recycle(module);
            GiselOutput::new(mir.into(), &[])
        }),
        _ => return Err(GiselError::misuse(format!("{format} is not a GISEL_FORMAT_*"))),
    };
    output.map_err(|error| GiselError::in_input(&error, text))
}

/// Puts what `make` gives in `place`, or else NULL, and returns the error. No panic gets past it.
unsafe fn deliver<T>(
    place: *mut *mut T,
    make: impl FnOnce() -> Result<T, GiselError>,
) -> *mut GiselError {
    if place.is_null() {
        return into_handle(GiselError::null("place for the result"));
    }
    let mut value = ptr::null_mut();
    let error = attempt(|| make().map(|made| value = into_handle(made)));
    // SAFETY: it is not null, and the caller promises the rest.
    unsafe { place.write(value) };
    error
}

/// The error that `work` gives, or NULL. No panic gets past it.
fn attempt(work: impl FnOnce() -> Result<(), GiselError>) -> *mut GiselError {
    let outcome = catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|payload| Err(GiselError::panicked(&*payload)));
    outcome.err().map_or(ptr::null_mut(), into_handle)
}

unsafe fn bytes_at<'a>(
    start: *const c_char,
    size: usize,
    what: &str,
) -> Result<&'a [u8], GiselError> {
    if start.is_null() {
        return Err(GiselError::null(what));
    }
    if isize::try_from(size).is_err() {
        return Err(GiselError::misuse(format!("no {what} can have {size} bytes")));
    }
    // SAFETY: it is not null, and the caller promises that many bytes.
    Ok(unsafe { slice::from_raw_parts(start.cast(), size) })
}

fn into_handle<T>(value: T) -> *mut T {
    Box::into_raw(Box::new(value))
}

/// Frees NULL, or what [`into_handle`] gave.
unsafe fn free<T>(handle: *mut T) {
    if !handle.is_null() {
        // SAFETY: it came from a box, and the caller will not use it again.
        drop(unsafe { Box::from_raw(handle) });
    }
}

unsafe fn from_c<'a>(string: *const c_char) -> Option<Cow<'a, str>> {
    // SAFETY: it is not null, and the caller promises that it ends in NUL.
    (!string.is_null()).then(|| unsafe { CStr::from_ptr(string) }.to_string_lossy())
}

fn to_c(text: &str) -> CString {
    CString::new(text.replace('\0', "\\00")).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_an_error_and_the_context_recovers() {
        let mut context = GiselContext::new(Target::new("gfx1100").unwrap());
        let mut output = ptr::dangling_mut::<GiselOutput>();
        unsafe {
            let error = deliver(&mut output, || context.lend(|_| panic!("pass {} broke", 7)));
            assert!(output.is_null());
            assert_eq!(gisel_error_kind(error), GISEL_ERROR_INTERNAL);
            assert!(from_c(gisel_error_message(error)).unwrap().ends_with("pass 7 broke"));
            gisel_error_free(error);

            let text = "define amdgpu_kernel void @k() { ret void }";
            let (start, format) = (text.as_ptr().cast(), GISEL_FORMAT_OBJECT);
            assert!(gisel_compile(&mut context, start, text.len(), format, &mut output).is_null());
            assert_eq!(gisel_output_kernel_count(output), 1);
            gisel_output_free(output);
        }
    }
}
