use std::ffi::c_void;
use std::ptr;

use crate::ffi::{self, call};
use crate::Result;

/// Owns a `sprat_value`. Whoever holds one keeps the elements that it wraps alive.
#[derive(Debug)]
pub struct Handle(*mut ffi::sprat_value);

// SAFETY: the library only reads a value, and frees it on any thread.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Handle {
    /// # Safety
    /// `value` is the library's, and nothing else frees it.
    pub unsafe fn own(value: *mut ffi::sprat_value) -> Self {
        Self(value)
    }

    /// # Safety
    /// If `make` succeeds, it has stored a new value.
    pub unsafe fn make(
        make: impl FnOnce(*mut *mut ffi::sprat_value) -> Result<()>,
    ) -> Result<Self> {
        let mut value = ptr::null_mut();
        make(&mut value).map(|()| Self(value))
    }

    /// # Safety
    /// The elements stay readable, and unchanged, for as long as the handle is used. There is one
    /// stride for each axis.
    pub unsafe fn wrap(
        dtype: crate::DType,
        shape: &[usize],
        byte_strides: Option<&[i64]>,
        data: *const c_void,
    ) -> Result<Self> {
        let strides = byte_strides.map_or(ptr::null(), <[i64]>::as_ptr);
        // SAFETY: usize has the layout of i64, and the library refuses a size that is negative.
        unsafe {
            Self::make(|value| {
                call!(sprat_tensor_wrap(
                    dtype as i32,
                    shape.len(),
                    shape.as_ptr().cast(),
                    strides,
                    data,
                    value
                ))
            })
        }
    }

    pub fn as_ptr(&self) -> *const ffi::sprat_value {
        self.0
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: the value is ours alone.
        unsafe { (ffi::opened().sprat_value_free)(self.0) }
    }
}
