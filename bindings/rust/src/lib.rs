//! Runs trained models: ONNX networks, tree ensembles, and libraries that TVM or Treelite compiled.
//!
//! ```no_run
//! # let pixels = vec![0f32; 3 * 224 * 224];
//! let model = sprat::Model::options().device("cuda").device("cpu").warmup(3).load("model.onnx")?;
//! let outputs = model.run([("x", sprat::TensorView::new(&[1, 3, 224, 224], &pixels)?)])?;
//! let scores: &[f32] = outputs["scores"].as_slice()?;
//! # Ok::<(), sprat::Error>(())
//! ```
//!
//! A [`Model`] is `Send + Sync` and runs through `&self`. Inputs are borrowed, and results belong
//! to the caller.
//!
//! The work is done by Sprat's C library, which is opened on first use: from `$SPRAT_PREFIX/lib` if
//! that variable is set, else from `lib` beside the program, else from where the build found it.
//! One of another version is refused.

mod dtype;
mod error;
mod ffi;
mod handle;
mod image;
mod input;
mod model;
mod operator;
mod options;
mod run;
mod source;
mod spec;
mod tensor;
mod value;
mod view;

pub use dtype::{DType, Element};
pub use error::{Error, ErrorKind, Result};
pub use image::{ImageAxes, ImageOptions, Layout};
pub use input::Input;
pub use model::Model;
pub use operator::{Call, Operator};
pub use options::{Options, Precision};
pub use run::{CancelToken, RunOptions};
pub use spec::{Axis, Kind, Range, Spec};
pub use tensor::Tensor;
pub use value::{Outputs, Times, Value};
pub use view::TensorView;

/// The version of the crate, and of the library that it accepts.
pub const VERSION: &str = env!("CARGO_PKG_VERSION");

/// What this machine can use and, for the rest, why not. This starts the GPUs' drivers.
///
/// The JSON is `{"devices": [{"name", "available", "description", "memory_bytes", "reason"}]}`.
///
/// ```
/// assert!(sprat::devices_json()?.contains("\"cpu\""));
/// # Ok::<(), sprat::Error>(())
/// ```
pub fn devices_json() -> Result<String> {
    // SAFETY: the call stores a report.
    unsafe { ffi::report(|json| ffi::call!(sprat_devices(json))) }
}
