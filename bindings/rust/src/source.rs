use std::marker::PhantomData;
use std::mem::size_of;
use std::path::{Path, PathBuf};
use std::ptr;

use crate::ffi::{self, c_path, call};
use crate::Result;

#[derive(Clone, Debug, Default)]
pub struct SourceOptions {
    pub external_data: Option<PathBuf>,
    pub allow_native_code: bool,
    pub hexagon_debug_level: u8,
}

/// An open model file, which may borrow its bytes.
pub struct Source<'a>(*mut ffi::sprat_source, PhantomData<&'a [u8]>);

impl<'a> Source<'a> {
    pub fn open(path: &Path, options: &SourceOptions) -> Result<Self> {
        let path = c_path(path)?;
        // SAFETY: the path and the options outlive the call.
        Self::make(options, |options, source| unsafe {
            call!(sprat_source_open(path.as_ptr(), options, source))
        })
    }

    pub fn of_bytes(bytes: &'a [u8], options: &SourceOptions) -> Result<Self> {
        // SAFETY: the source borrows the bytes.
        Self::make(options, |options, source| unsafe {
            call!(sprat_source_open_bytes(bytes.as_ptr().cast(), bytes.len(), options, source))
        })
    }

    pub fn inspect(&self) -> Result<String> {
        // SAFETY: the source is live, and the call stores a report.
        unsafe { ffi::report(|json| call!(sprat_source_inspect(self.0, json))) }
    }

    pub fn as_ptr(&self) -> *const ffi::sprat_source {
        self.0
    }

    fn make(
        options: &SourceOptions,
        open: impl FnOnce(&ffi::sprat_source_options, &mut *mut ffi::sprat_source) -> Result<()>,
    ) -> Result<Self> {
        let external_data = options.external_data.as_deref().map(c_path).transpose()?;
        let options = ffi::sprat_source_options {
            struct_size: size_of::<ffi::sprat_source_options>(),
            external_data: ffi::or_null(&external_data),
            allow_native_code: options.allow_native_code.into(),
            hexagon_debug_level: options.hexagon_debug_level.into(),
        };
        let mut source = ptr::null_mut();
        open(&options, &mut source).map(|()| Self(source, PhantomData))
    }
}

impl Drop for Source<'_> {
    fn drop(&mut self) {
        // SAFETY: the source is ours alone.
        unsafe { (ffi::opened().sprat_source_free)(self.0) }
    }
}
