use std::ffi::{c_int, c_void, CString};
use std::mem::size_of;
use std::ptr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::Arc;
use std::time::Duration;

use crate::error::fail;
use crate::ffi::{self, call};
use crate::handle::Handle;
use crate::{Input, Model, Outputs, Result, Value};

/// Stops the runs that were given it, from any thread. Its clones are the same token.
///
/// ```
/// let token = sprat::CancelToken::new();
/// let options = sprat::RunOptions::new().cancel(&token);
/// token.cancel();
/// assert!(token.is_cancelled());
/// ```
#[derive(Clone, Debug, Default)]
pub struct CancelToken(Arc<AtomicBool>);

impl CancelToken {
    /// A token that has not been cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Stops runs in progress, and any later ones, with [`crate::ErrorKind::Cancelled`].
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether `cancel` has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

unsafe extern "C" fn is_cancelled(token: *mut c_void) -> c_int {
    // SAFETY: the run borrows the options that hold this token.
    unsafe { &*token.cast::<CancelToken>() }.is_cancelled().into()
}

/// The options of [`Model::run_with`].
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct RunOptions {
    outputs: Option<Arc<[String]>>,
    timeout: Option<Duration>,
    cancel: Option<CancelToken>,
}

impl RunOptions {
    /// All the outputs, with no end to the time.
    pub fn new() -> Self {
        Self::default()
    }

    /// Returns only these of the model's outputs, in this order.
    pub fn outputs(self, names: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { outputs: Some(names.into_iter().map(Into::into).collect()), ..self }
    }

    /// Stops the run after this long. The model works afterwards.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Stops the run once the token is cancelled. The model works afterwards.
    pub fn cancel(self, token: &CancelToken) -> Self {
        Self { cancel: Some(token.clone()), ..self }
    }

    fn to_c(&self) -> Result<ffi::sprat_run_options> {
        if self.timeout == Some(Duration::ZERO) {
            fail!(Usage, "timeout must be positive, not 0");
        }
        let mut options = ffi::sprat_run_options {
            struct_size: size_of::<ffi::sprat_run_options>(),
            timeout: self.timeout.unwrap_or_default().as_secs_f64(),
            ..Default::default()
        };
        if let Some(token) = &self.cancel {
            // The library first asks after 20 ms, which most runs never reach.
            if token.is_cancelled() {
                fail!(Cancelled, "the run was interrupted");
            }
            options.interrupt = Some(is_cancelled);
            options.interrupt_context = ptr::from_ref(token).cast_mut().cast();
        }
        Ok(options)
    }
}

impl Model {
    /// Runs the model on named inputs: [`TensorView`](crate::TensorView)s, [`Input`]s, or
    /// references to either.
    pub fn run<'a>(
        &self,
        inputs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<Input<'a>>)>,
    ) -> Result<Outputs> {
        self.run_with(inputs, &RunOptions::new())
    }

    /// The same with a choice of outputs, a timeout or a cancel token.
    pub fn run_with<'a>(
        &self,
        inputs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<Input<'a>>)>,
        options: &RunOptions,
    ) -> Result<Outputs> {
        with_entries(inputs, |entries| self.run_entries(entries, options))
    }

    /// Runs the model once to warm up, and once more to time each step. The JSON is described at
    /// `sprat_model_profile` in sprat.h.
    pub fn profile_json<'a>(
        &self,
        inputs: impl IntoIterator<Item = (impl AsRef<str>, impl AsRef<Input<'a>>)>,
    ) -> Result<String> {
        // SAFETY: the entries outlive the call, which stores a report.
        with_entries(inputs, |entries| unsafe {
            let (first, count) = (entries.as_ptr(), entries.len());
            ffi::report(|json| {
                call!(sprat_model_profile(self.as_ptr(), ptr::null(), first, count, json))
            })
        })
    }

    fn run_entries(&self, entries: &[ffi::sprat_input], options: &RunOptions) -> Result<Outputs> {
        let names = options.outputs.as_ref().unwrap_or(&self.output_names).clone();
        let chosen = options.outputs.as_deref().map(ffi::Names::new).transpose()?;
        let mut times = ffi::sprat_times::default();
        let settings = ffi::sprat_run_options {
            outputs: chosen.as_ref().map_or(ptr::null(), ffi::Names::as_ptr),
            times: &mut times,
            ..options.to_c()?
        };
        let mut results = vec![ptr::null_mut(); names.len()];
        // SAFETY: all that is pointed to outlives the call, which stores a new value for each name.
        let values = unsafe {
            call!(sprat_model_run(
                self.as_ptr(),
                &settings,
                entries.as_ptr(),
                entries.len(),
                results.as_mut_ptr(),
                results.len(),
            ))?;
            results.into_iter().map(|result| Value(Handle::own(result))).collect()
        };
        Ok(Outputs { names, values, times })
    }
}

/// Lends the inputs to `body` in the C interface's form.
fn with_entries<'a, V: AsRef<Input<'a>>, T>(
    inputs: impl IntoIterator<Item = (impl AsRef<str>, V)>,
    body: impl FnOnce(&[ffi::sprat_input]) -> Result<T>,
) -> Result<T> {
    let inputs = inputs.into_iter();
    let mut kept: Vec<(CString, V)> = Vec::with_capacity(inputs.size_hint().0);
    for (name, input) in inputs {
        kept.push((ffi::c_name(name.as_ref())?, input));
    }
    let entry = |(name, input): &(CString, V)| ffi::sprat_input {
        name: name.as_ptr(),
        value: input.as_ref().handle.as_ptr(),
    };
    body(&kept.iter().map(entry).collect::<Vec<_>>())
}
