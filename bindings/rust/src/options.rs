use std::ffi::CString;
use std::mem::size_of;
use std::path::{Path, PathBuf};
use std::ptr;

use crate::error::fail;
use crate::ffi::{self, c_name, c_path, call, or_null};
use crate::source::{Source, SourceOptions};
use crate::{Axis, Model, Result};

/// The lowest precision that a GPU may choose. One that cannot apply it runs in float32, and
/// [`Model::placement_json`] says so.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Precision {
    /// No loss of precision.
    #[default]
    Fp32,
    /// Half precision.
    Fp16,
    /// For TensorRT, with a quantised model or a calibration table. It allows float16 too.
    Int8,
}

/// How to load a model, from [`Model::options`].
///
/// ```no_run
/// let model = sprat::Model::options()
///     .device("cuda")
///     .device("cpu")
///     .shape("images", [(1, 4, 8).into(), sprat::Axis::ANY, 640.into(), 640.into()])
///     .warmup(3)
///     .load("detector.onnx")?;
/// # Ok::<(), sprat::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    source: SourceOptions,
    devices: Vec<String>,
    precision: Precision,
    cache: Option<PathBuf>,
    calibration: Option<PathBuf>,
    threads: usize,
    outputs: Vec<String>,
    shapes: Vec<(String, Vec<Axis>)>,
    warmup: u32,
    plain: bool,
    memory_limit: u64,
}

impl Options {
    /// Adds a device to try, such as `"cuda:1"`; the default is the CPU. One that cannot be used is
    /// an error unless another follows it.
    pub fn device(mut self, name: impl Into<String>) -> Self {
        self.devices.push(name.into());
        self
    }

    /// The lowest precision that a GPU may choose.
    pub fn precision(self, precision: Precision) -> Self {
        Self { precision, ..self }
    }

    /// Where compiled GPU kernels and engines are kept; the default is the user's cache folder.
    pub fn cache(self, folder: impl Into<PathBuf>) -> Self {
        Self { cache: Some(folder.into()), ..self }
    }

    /// Keeps no compiled kernels.
    pub fn no_cache(self) -> Self {
        self.cache("")
    }

    /// The table that TensorRT needs for int8, unless the model is quantised.
    pub fn calibration(self, file: impl Into<PathBuf>) -> Self {
        Self { calibration: Some(file.into()), ..self }
    }

    /// The most threads that one run uses. The default, 0, is the CPUs that this process may use.
    pub fn threads(self, threads: usize) -> Self {
        Self { threads, ..self }
    }

    /// Any of the model's tensors, in place of its outputs. Work that none needs is dropped.
    /// With no names, the model keeps its own.
    pub fn outputs(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { outputs: names.into_iter().map(Into::into).collect(), ..self }
    }

    /// For each axis of an input: a size, `(min, opt, max)` or [`Axis::ANY`]. An input outside its
    /// ranges is refused.
    pub fn shape(mut self, input: impl Into<String>, axes: impl IntoIterator<Item = Axis>) -> Self {
        self.shapes.push((input.into(), axes.into_iter().collect()));
        self
    }

    /// Dry runs at the `opt` sizes before `load` returns.
    pub fn warmup(self, warmup: u32) -> Self {
        Self { warmup, ..self }
    }

    /// `false` runs every node as written, on its plain implementation.
    pub fn optimize(self, optimize: bool) -> Self {
        Self { plain: !optimize, ..self }
    }

    /// A model or input that needs more bytes is refused before they are allocated. The default,
    /// 0, is the memory that this process may use.
    pub fn memory_limit(self, memory_limit: u64) -> Self {
        Self { memory_limit, ..self }
    }

    /// The folder of the model's external weights; the default is beside the file.
    pub fn external_data(mut self, folder: impl Into<PathBuf>) -> Self {
        self.source.external_data = Some(folder.into());
        self
    }

    /// Lets a model that is itself a shared library be loaded.
    ///
    /// # Safety
    /// Loading such a model runs its code, which can do anything.
    pub unsafe fn allow_native_code(mut self) -> Self {
        self.source.allow_native_code = true;
        self
    }

    /// Above 0, a Hexagon model's log goes to standard error.
    pub fn hexagon_debug_level(mut self, level: u8) -> Self {
        self.source.hexagon_debug_level = level;
        self
    }

    /// Reads a file or a folder, which is not needed afterwards.
    pub fn load(&self, path: impl AsRef<Path>) -> Result<Model> {
        self.create(&Source::open(path.as_ref(), &self.source)?)
    }

    /// Reads a file's bytes, which are not needed afterwards.
    pub fn load_bytes(&self, bytes: &[u8]) -> Result<Model> {
        self.create(&Source::of_bytes(bytes, &self.source)?)
    }

    /// Describes a file without preparing it, even one that `load` would refuse. The JSON is
    /// described at `sprat_source_inspect` in sprat.h.
    pub fn inspect_json(&self, path: impl AsRef<Path>) -> Result<String> {
        Source::open(path.as_ref(), &self.source)?.inspect()
    }

    fn create(&self, source: &Source) -> Result<Model> {
        let Ok(threads) = i32::try_from(self.threads) else {
            fail!(Usage, "threads must be below 2**31, not {}", self.threads)
        };
        let device = (!self.devices.is_empty()).then(|| c_name(&self.devices.join(",")));
        let device = device.transpose()?;
        let cache = self.cache.as_deref().map(c_path).transpose()?;
        let calibration = self.calibration.as_deref().map(c_path).transpose()?;
        let outputs = ffi::Names::new(&self.outputs)?;
        let mut kept: Vec<(CString, Vec<ffi::sprat_range>)> = Vec::new();
        for (name, axes) in &self.shapes {
            kept.push((c_name(name)?, axes.iter().map(Axis::to_c).collect()));
        }
        let shapes: Vec<_> = (kept.iter())
            .map(|(name, axes)| ffi::sprat_shape {
                name: name.as_ptr(),
                rank: axes.len(),
                axes: axes.as_ptr(),
            })
            .collect();
        let precision = match self.precision {
            Precision::Fp32 => c"fp32",
            Precision::Fp16 => c"fp16",
            Precision::Int8 => c"int8",
        };
        let options = ffi::sprat_model_options {
            struct_size: size_of::<ffi::sprat_model_options>(),
            memory_limit: self.memory_limit,
            threads,
            plain: self.plain.into(),
            device: or_null(&device),
            precision: precision.as_ptr(),
            cache: or_null(&cache),
            outputs: outputs.as_ptr(),
            output_count: self.outputs.len(),
            shapes: shapes.as_ptr(),
            shape_count: shapes.len(),
            warmup: self.warmup.into(),
            calibration: or_null(&calibration),
            warmup_timeout: 0.0,
            interrupt: None,
            interrupt_context: ptr::null_mut(),
        };
        let mut model = ptr::null_mut();
        // SAFETY: all that the options point to outlives the call, which stores a new model.
        unsafe {
            call!(sprat_model_create(source.as_ptr(), &options, &mut model))?;
            Model::own(model)
        }
    }
}
