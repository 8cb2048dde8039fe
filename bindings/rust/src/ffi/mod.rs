//! The C interface, and what every call through it has in common.

#[macro_use]
mod declare;
mod header;
#[cfg(test)]
mod in_c;
mod library;
mod prefix;

use std::ffi::{c_char, CStr, CString};
use std::os::unix::ffi::OsStrExt;
use std::path::Path;
use std::ptr;

pub use header::*;
pub use library::api;

use crate::{Error, ErrorKind, Result};

/// Calls a function of sprat.h that returns a status, and gives a `Result<()>`.
macro_rules! call {
    ($function:ident($($argument:expr),* $(,)?)) => {
        match $crate::ffi::api() {
            Ok(api) => api.check((api.$function)($($argument),*)),
            Err(error) => Err(error),
        }
    };
}
pub(crate) use call;

impl Api {
    pub fn check(&self, status: sprat_status) -> Result<()> {
        if status == SPRAT_OK {
            return Ok(());
        }
        // SAFETY: the message is valid until this thread's next failure.
        let message = unsafe { text((self.sprat_last_error)()) };
        Err(Error::new(ErrorKind::of_status(status), message))
    }
}

/// The library, for code that holds one of its handles and so knows it to be open.
pub fn opened() -> &'static Api {
    api().expect("a handle has come from the library")
}

/// Copies a C string.
///
/// # Safety
/// `pointer` is null, which gives an empty string, or points to bytes that end with a zero.
pub unsafe fn text(pointer: *const c_char) -> String {
    if pointer.is_null() {
        return String::new();
    }
    // SAFETY: as the caller promises.
    unsafe { CStr::from_ptr(pointer) }.to_string_lossy().into_owned()
}

/// As `slice::from_raw_parts`, but C may give a null pointer for no items.
///
/// # Safety
/// Unless `count` is zero, as for `slice::from_raw_parts`.
pub unsafe fn slice<'a, T>(pointer: *const T, count: usize) -> &'a [T] {
    if count == 0 {
        return &[];
    }
    // SAFETY: as the caller promises.
    unsafe { std::slice::from_raw_parts(pointer, count) }
}

/// Copies and frees the report that `make` stores.
///
/// # Safety
/// If `make` succeeds, it has stored a report of the library's.
pub unsafe fn report(make: impl FnOnce(*mut *mut c_char) -> Result<()>) -> Result<String> {
    let mut json = ptr::null_mut();
    make(&mut json)?;
    // SAFETY: the report is a C string, and ours to free.
    unsafe {
        let copy = text(json);
        (opened().sprat_text_free)(json);
        Ok(copy)
    }
}

pub fn c_name(name: &str) -> Result<CString> {
    CString::new(name).map_err(|_| Error::new(ErrorKind::Input, format!("{name:?} is not a name")))
}

pub fn c_path(path: &Path) -> Result<CString> {
    CString::new(path.as_os_str().as_bytes())
        .map_err(|_| Error::new(ErrorKind::Usage, format!("{path:?} is not a path")))
}

pub fn or_null(text: &Option<CString>) -> *const c_char {
    text.as_deref().map_or(ptr::null(), CStr::as_ptr)
}

/// An array of C strings.
pub struct Names {
    pointers: Vec<*const c_char>,
    _texts: Vec<CString>,
}

impl Names {
    pub fn new(names: &[String]) -> Result<Self> {
        let texts = names.iter().map(|name| c_name(name)).collect::<Result<Vec<_>>>()?;
        Ok(Self { pointers: texts.iter().map(|text| text.as_ptr()).collect(), _texts: texts })
    }

    pub fn as_ptr(&self) -> *const *const c_char {
        self.pointers.as_ptr()
    }
}
