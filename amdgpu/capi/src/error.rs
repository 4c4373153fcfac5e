//! Why a call failed, and where.

use crate::{free, to_c};
use gisel_amdgpu::{Error, ErrorKind, text_of};
use std::any::Any;
use std::ffi::{CString, c_char};

/// The input is malformed.
pub const GISEL_ERROR_INVALID: u32 = 1;
/// The input or the target is well formed, but asks for something that cannot be compiled.
pub const GISEL_ERROR_UNSUPPORTED: u32 = 2;
/// The input is past a stated limit.
pub const GISEL_ERROR_LIMIT: u32 = 3;
/// The compiler is at fault.
pub const GISEL_ERROR_INTERNAL: u32 = 4;
/// The call is wrong: a pointer is NULL, or a number has no meaning.
pub const GISEL_ERROR_MISUSE: u32 = 5;

/// Why a call failed, and where in the input.
pub struct GiselError {
    kind: u32,
    message: CString,
    line: usize,
    column: usize,
    next: Option<Box<GiselError>>,
}

impl GiselError {
    fn new(kind: u32, message: &str) -> GiselError {
        GiselError { kind, message: to_c(message), line: 0, column: 0, next: None }
    }

    pub(crate) fn in_input(error: &Error, input: &[u8]) -> GiselError {
        GiselError::in_text(error, &text_of(input).unwrap_or_default())
    }

    /// The first of `errors`, which leads to the others.
    pub(crate) fn list(errors: &[Error], input: &[u8]) -> Option<GiselError> {
        let text = errors.first().and_then(|_| text_of(input).ok()).unwrap_or_default();
        errors.iter().rfold(None, |next, error| {
            Some(GiselError { next: next.map(Box::new), ..GiselError::in_text(error, &text) })
        })
    }

    fn in_text(error: &Error, text: &[u8]) -> GiselError {
        let kind = match error.kind() {
            ErrorKind::Invalid => GISEL_ERROR_INVALID,
            ErrorKind::Unsupported => GISEL_ERROR_UNSUPPORTED,
            ErrorKind::Limit => GISEL_ERROR_LIMIT,
            _ => GISEL_ERROR_INTERNAL,
        };
        let (line, column) = error.loc().line_and_column(text).unwrap_or_default();
        GiselError { line, column, ..GiselError::new(kind, error.message()) }
    }

    pub(crate) fn misuse(message: String) -> GiselError {
        GiselError::new(GISEL_ERROR_MISUSE, &message)
    }

    pub(crate) fn null(what: &str) -> GiselError {
        GiselError::misuse(format!("the {what} is NULL"))
    }

    pub(crate) fn panicked(payload: &(dyn Any + Send)) -> GiselError {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let cause = formatted.or(payload.downcast_ref::<&str>().copied()).unwrap_or("no message");
        GiselError::new(GISEL_ERROR_INTERNAL, &format!("the compiler panicked: {cause}"))
    }
}

/// Whose fault it is: a `GISEL_ERROR_*`. Later versions may add kinds.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_error_kind(error: *const GiselError) -> u32 {
    // SAFETY: the caller passes a live handle or NULL.
    unsafe { error.as_ref() }.map_or(0, |error| error.kind)
}

/// The cause, in words.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_error_message(error: *const GiselError) -> *const c_char {
    // SAFETY: the caller passes a live handle or NULL.
    unsafe { error.as_ref() }.map_or(std::ptr::null(), |error| error.message.as_ptr())
}

/// The line of the input, from 1. It is 0 if the error has no place. For bitcode, it is a line of
/// what `gisel_disassemble` gives.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_error_line(error: *const GiselError) -> usize {
    // SAFETY: the caller passes a live handle or NULL.
    unsafe { error.as_ref() }.map_or(0, |error| error.line)
}

/// The character in that line, from 1. It is 0 if the error has no place.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_error_column(error: *const GiselError) -> usize {
    // SAFETY: the caller passes a live handle or NULL.
    unsafe { error.as_ref() }.map_or(0, |error| error.column)
}

/// The error after this one in the list that `gisel_check` gave, or NULL. It is freed with the first.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_error_next(error: *const GiselError) -> *const GiselError {
    // SAFETY: the caller passes a live handle or NULL.
    let next = unsafe { error.as_ref() }.and_then(|error| error.next.as_deref());
    next.map_or(std::ptr::null(), |next| next)
}

/// Frees an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn gisel_error_free(error: *mut GiselError) {
    // SAFETY: the caller gives up a handle of ours.
    unsafe { free(error) }
}
