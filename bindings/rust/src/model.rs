use std::collections::BTreeMap;
use std::ffi::c_char;
use std::path::Path;
use std::ptr;
use std::sync::Arc;

use crate::ffi::{self, call};
use crate::{Options, Result, Spec};

#[derive(Debug)]
struct Handle(*mut ffi::sprat_model);

// SAFETY: sprat.h lets any number of threads use a model at once, and any of them free it.
unsafe impl Send for Handle {}
// SAFETY: as above.
unsafe impl Sync for Handle {}

impl Drop for Handle {
    fn drop(&mut self) {
        // SAFETY: every run borrows the model, so none is in progress.
        unsafe { (ffi::opened().sprat_model_free)(self.0) }
    }
}

/// A model ready to run, from any number of threads at once.
#[derive(Debug)]
pub struct Model {
    handle: Handle,
    format: String,
    device: String,
    threads: usize,
    memory_limit: u64,
    inputs: Vec<Spec>,
    outputs: Vec<Spec>,
    metadata: BTreeMap<String, String>,
    header: BTreeMap<String, String>,
    pub(crate) output_names: Arc<[String]>,
}

impl Model {
    /// Reads a file or a folder with the default options. The format is told from the content.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        Self::options().load(path)
    }

    /// The default options, to change and then load with.
    pub fn options() -> Options {
        Options::default()
    }

    /// The inputs, in the model's order.
    pub fn inputs(&self) -> &[Spec] {
        &self.inputs
    }

    /// The outputs, in the model's order. Sizes that follow from the given shapes are filled in.
    pub fn outputs(&self) -> &[Spec] {
        &self.outputs
    }

    /// The input of this name.
    pub fn input(&self, name: &str) -> Option<&Spec> {
        self.inputs.iter().find(|spec| spec.name == name)
    }

    /// The output of this name.
    pub fn output(&self, name: &str) -> Option<&Spec> {
        self.outputs.iter().find(|spec| spec.name == name)
    }

    /// The file's own key-value pairs, such as a detector's `names` and `version`.
    pub fn metadata(&self) -> &BTreeMap<String, String> {
        &self.metadata
    }

    /// The format's own fields, such as ONNX's `doc_string`.
    pub fn header(&self) -> &BTreeMap<String, String> {
        &self.header
    }

    /// The file's format, such as `"onnx"` or `"xgboost"`.
    pub fn format(&self) -> &str {
        &self.format
    }

    /// The device in use, such as `"cpu"` or `"cuda:0"`.
    pub fn device(&self) -> &str {
        &self.device
    }

    /// The most threads that one run uses.
    pub fn threads(&self) -> usize {
        self.threads
    }

    /// The most bytes that the model and its runs may take.
    pub fn memory_limit(&self) -> u64 {
        self.memory_limit
    }

    /// Devices that were passed over and nodes left on the CPU, each with its reason:
    /// `{"fallbacks": [{"kind": "device", "name": "cuda", "reason": "..."}]}`.
    pub fn placement_json(&self) -> Result<String> {
        // SAFETY: the model is live, and the call stores a report.
        unsafe { ffi::report(|json| call!(sprat_model_placement(self.as_ptr(), json))) }
    }

    /// Counters that change as the model runs: programs compiled, shapes bound, memory.
    pub fn statistics_json(&self) -> Result<String> {
        // SAFETY: the model is live, and the call stores a report.
        unsafe { ffi::report(|json| call!(sprat_model_statistics(self.as_ptr(), json))) }
    }

    pub(crate) fn as_ptr(&self) -> *const ffi::sprat_model {
        self.handle.0
    }

    /// # Safety
    /// `model` is the library's, and nothing else frees it.
    pub(crate) unsafe fn own(model: *mut ffi::sprat_model) -> Result<Self> {
        let handle = Handle(model);
        let mut info = ptr::null();
        // SAFETY: the facts live as long as the model, and each array has the count beside it.
        unsafe {
            call!(sprat_model_get_info(model, &mut info))?;
            let info = &*info;
            let specs = |specs: *const *const ffi::sprat_spec, count| -> Vec<Spec> {
                ffi::slice(specs, count).iter().map(|&spec| Spec::of(&*spec)).collect()
            };
            let pairs = |keys: *const *const c_char, values: *const *const c_char, count| {
                (0..count).map(|i| (ffi::text(*keys.add(i)), ffi::text(*values.add(i)))).collect()
            };
            let outputs = specs(info.outputs, info.output_count);
            Ok(Self {
                handle,
                format: ffi::text(info.format),
                device: ffi::text(info.device),
                threads: info.threads as usize,
                memory_limit: info.memory_limit,
                inputs: specs(info.inputs, info.input_count),
                output_names: outputs.iter().map(|spec| spec.name.clone()).collect(),
                outputs,
                metadata: pairs(info.metadata_keys, info.metadata_values, info.metadata_count),
                header: pairs(info.header_keys, info.header_values, info.header_count),
            })
        }
    }
}
