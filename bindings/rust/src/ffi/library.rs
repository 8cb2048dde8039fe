//! Opens the C library at run time.
//!
//! Cargo cannot pass a run path on to a dependent's executable, so a linked library would need
//! `LD_LIBRARY_PATH`. The loader's own search is never used: it is how a wrong library gets found.

use std::ffi::{c_char, c_int, c_void, CStr};
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::{c_path, prefix, text, Api};
use crate::{Error, ErrorKind, Result};

const RTLD_NOW: c_int = 2;

#[link(name = "dl")]
extern "C" {
    fn dlopen(path: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    fn dlerror() -> *const c_char;
}

/// The library's functions. It is opened on first use, and never closed.
pub fn api() -> Result<&'static Api> {
    static API: OnceLock<Result<Api, String>> = OnceLock::new();
    API.get_or_init(|| open(&locate()?))
        .as_ref()
        .map_err(|cause| Error::new(ErrorKind::Library, cause))
}

fn locate() -> Result<PathBuf, String> {
    if let Some(named) = prefix::named() {
        return prefix::library_in(&named)
            .map_err(|cause| format!("{}: {cause}", prefix::VARIABLE));
    }
    let built_with = Path::new(env!("SPRAT_LIBRARY"));
    let program = std::env::current_exe().unwrap_or_default();
    let beside = program.parent().and_then(|folder| prefix::library_in(folder).ok());
    beside.or(built_with.is_file().then(|| built_with.into())).ok_or_else(|| {
        format!(
            "{} is gone: copy Sprat's lib folder to beside this program, or set {}",
            built_with.display(),
            prefix::VARIABLE
        )
    })
}

fn open(path: &Path) -> Result<Api, String> {
    let name = c_path(path).map_err(|error| error.to_string())?;
    // SAFETY: the name ends with a zero byte, and the file is the one that the user chose as Sprat.
    let library = unsafe { dlopen(name.as_ptr(), RTLD_NOW) };
    if library.is_null() {
        // SAFETY: after a failure, dlerror gives this thread's message.
        return Err(format!("Sprat's library cannot be opened: {}", unsafe { text(dlerror()) }));
    }
    let find = |symbol: &CStr| {
        // SAFETY: the library is open, and the name ends with a zero byte.
        let address = unsafe { dlsym(library, symbol.as_ptr()) };
        if address.is_null() {
            let wanted = crate::VERSION;
            return Err(format!("{} is not Sprat {wanted}: it lacks {symbol:?}", path.display()));
        }
        Ok(address)
    };
    // SAFETY: these are Sprat's symbols, and sprat.h never changes a function's signature.
    let api = unsafe { Api::resolve(find) }?;
    // SAFETY: the version is a string constant.
    let version = unsafe { text((api.sprat_version)()) };
    if version != crate::VERSION {
        let wanted = crate::VERSION;
        return Err(format!("{} is Sprat {version}, but the crate needs {wanted}", path.display()));
    }
    Ok(api)
}
