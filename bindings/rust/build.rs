//! Chooses the C library that the crate opens at run time. Nothing is downloaded.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

#[path = "src/ffi/prefix.rs"]
mod prefix;

fn main() {
    println!("cargo:rerun-if-changed=build.rs");
    println!("cargo:rerun-if-env-changed={}", prefix::VARIABLE);
    match library() {
        Ok(path) => println!("cargo:rustc-env=SPRAT_LIBRARY={}", path.display()),
        Err(message) => {
            eprintln!("{message}");
            std::process::exit(1);
        }
    }
}

fn library() -> Result<PathBuf, String> {
    if variable("CARGO_CFG_TARGET_OS") != "linux"
        || variable("CARGO_CFG_TARGET_POINTER_WIDTH") != "64"
    {
        return Err("Sprat runs only on 64-bit Linux".into());
    }
    if let Some(named) = prefix::named() {
        if named.is_relative() {
            // A build script runs in the crate's folder, not in the user's.
            return Err(format!("{} must be an absolute path", prefix::VARIABLE));
        }
        return prefix::library_in(&named);
    }
    let root = PathBuf::from(variable("CARGO_MANIFEST_DIR"));
    let bundled = root.join("vendor").join(variable("CARGO_CFG_TARGET_ARCH"));
    if bundled.is_dir() {
        return prefix::library_in(&bundled);
    }
    let checkout = root.join("../..");
    if checkout.join("include/sprat/sprat.h").is_file() && variable("HOST") == variable("TARGET") {
        return compile(&checkout);
    }
    Err(format!(
        "this crate has no library for {}: set {} to a Sprat that was built for it",
        variable("TARGET"),
        prefix::VARIABLE
    ))
}

fn compile(sources: &Path) -> Result<PathBuf, String> {
    for part in ["CMakeLists.txt", "cmake", "include", "src"] {
        println!("cargo:rerun-if-changed={}", sources.join(part).display());
    }
    let installed = PathBuf::from(variable("OUT_DIR"));
    let build = installed.join("build");
    let cmake = |action: &str, folder: &Path| {
        let mut command = Command::new("cmake");
        command.arg(action).arg(folder);
        command
    };
    run(cmake("-S", sources)
        .arg("-B")
        .arg(&build)
        .args(["-DSPRAT_COMMAND=OFF", "-DCMAKE_INSTALL_LIBDIR=lib"]))?;
    run(cmake("--build", &build).args(["--parallel", &variable("NUM_JOBS")]))?;
    run(cmake("--install", &build).arg("--prefix").arg(&installed))?;
    prefix::library_in(&installed)
}

fn run(command: &mut Command) -> Result<(), String> {
    // Cargo reads standard output as instructions.
    let cause = match command.stdout(std::io::stderr()).status() {
        Ok(status) if status.success() => return Ok(()),
        Ok(status) => status.to_string(),
        Err(error) => error.to_string(),
    };
    Err(format!(
        "Sprat could not be built from its sources: {command:?} failed ({cause}).\n\
         To use one that is built already, set {} to its folder.",
        prefix::VARIABLE
    ))
}

fn variable(name: &str) -> String {
    env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"))
}
