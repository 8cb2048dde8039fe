//! Where the C library lies in an installed tree. The build script uses this too.

use std::path::{Path, PathBuf};

pub const VARIABLE: &str = "SPRAT_PREFIX";
pub const FILE: &str = concat!("libsprat.so.", env!("CARGO_PKG_VERSION_MAJOR"));

pub fn named() -> Option<PathBuf> {
    std::env::var_os(VARIABLE).filter(|path| !path.is_empty()).map(PathBuf::from)
}

pub fn library_in(prefix: &Path) -> Result<PathBuf, String> {
    let multiarch = format!("lib/{}-linux-gnu", std::env::consts::ARCH);
    ["lib", "lib64", &multiarch]
        .iter()
        .map(|folder| prefix.join(folder).join(FILE))
        .find(|path| path.is_file())
        .ok_or_else(|| format!("there is no lib/{FILE} in {}", prefix.display()))
}
