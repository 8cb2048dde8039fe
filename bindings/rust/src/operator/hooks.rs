//! The functions through which the library calls a closure. No panic may pass through them.

use std::any::Any;
use std::ffi::{c_void, CString};
use std::panic::{catch_unwind, AssertUnwindSafe};

use super::{Call, State};
use crate::{ffi, Error, ErrorKind};

pub unsafe extern "C" fn compute(
    state: *mut c_void,
    node: *const ffi::sprat_node,
    call: *mut ffi::sprat_call,
) -> ffi::sprat_status {
    // SAFETY: the state is the one registered, and the node and the call last until this returns.
    let (state, mut call) = unsafe { (&*state.cast::<State>(), Call::new(&*node, call)) };
    // Showing and dropping the closure's error are the user's code too.
    let outcome = catch_unwind(AssertUnwindSafe(|| {
        (state.compute)(&mut call).map_err(|failure| {
            let kind = failure.downcast_ref().map_or(ErrorKind::Model, Error::kind);
            Error::new(kind, failure.to_string())
        })
    }));
    let Err(error) = outcome.unwrap_or_else(|panic| Err(error_of(panic))) else {
        return ffi::SPRAT_OK;
    };
    let message = CString::new(error.to_string().replace('\0', "\\0")).unwrap_or_default();
    // SAFETY: the message is copied.
    unsafe { (ffi::opened().sprat_fail)(error.kind().status(), message.as_ptr()) }
}

pub unsafe extern "C" fn copy_shapes(
    state: *mut c_void,
    _node: *const ffi::sprat_node,
    shapes: *mut ffi::sprat_shapes,
) -> ffi::sprat_status {
    // SAFETY: the state is the one registered, and the shapes last until this returns.
    unsafe {
        (0..(*state.cast::<State>()).output_count)
            .map(|output| (ffi::opened().sprat_shapes_copy)(shapes, output, 0))
            .find(|&status| status != ffi::SPRAT_OK)
            .unwrap_or(ffi::SPRAT_OK)
    }
}

pub unsafe extern "C" fn free(state: *mut c_void) {
    // SAFETY: the state came from a box, and the library frees it once, after its last use.
    let state = unsafe { Box::from_raw(state.cast::<State>()) };
    // The panic hook has reported any panic, and there is no caller to fail.
    let _ = catch_unwind(AssertUnwindSafe(|| drop(state))).map_err(error_of);
}

fn error_of(panic: Box<dyn Any + Send>) -> Error {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    let Some(text) = text.or(panic.downcast_ref::<&str>().copied()) else {
        std::mem::forget(panic); // Dropping a value of any other type might panic again.
        return Error::new(ErrorKind::Model, "its function panicked");
    };
    Error::new(ErrorKind::Model, format!("its function panicked: {text}"))
}
