mod call;
mod hooks;

use std::ffi::CString;
use std::mem::size_of;
use std::path::Path;

pub use call::Call;

use crate::ffi::{self, c_name, call, or_null};
use crate::{DType, Result};

type Failure = Box<dyn std::error::Error + Send + Sync>;
type Compute = dyn Fn(&mut Call<'_>) -> Result<(), Failure> + Send + Sync;

struct State {
    compute: Box<Compute>,
    output_count: usize,
}

/// An operator of your own, for every model that is loaded once it has been registered.
///
/// ```
/// use sprat::{DType, Operator};
///
/// Operator::new("Scale")
///     .inputs([DType::Float32])
///     .outputs([DType::Float32])
///     .attributes(["by"])
///     .keeps_shape()
///     .register(|call| {
///         let (x, by) = (call.input(0)?, call.attribute::<f32>("by")?[0]);
///         for (y, x) in call.output::<f32>(0, x.shape())?.iter_mut().zip(x.as_slice::<f32>()?) {
///             *y = x * by;
///         }
///         Ok(())
///     })?;
/// # Ok::<(), sprat::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Operator {
    name: String,
    domain: Option<String>,
    inputs: Vec<ffi::sprat_dtype>,
    optional_inputs: usize,
    outputs: Vec<ffi::sprat_dtype>,
    attributes: Option<String>,
    keeps_shape: bool,
}

fn numbers(types: impl IntoIterator<Item = impl Into<Option<DType>>>) -> Vec<ffi::sprat_dtype> {
    let number = |dtype: Option<DType>| dtype.map_or(ffi::SPRAT_UNDEFINED, |dtype| dtype as i32);
    types.into_iter().map(|dtype| number(dtype.into())).collect()
}

impl Operator {
    /// An operator of this name, in the domain `ai.onnx.contrib`.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), ..Self::default() }
    }

    /// Puts it in another domain.
    pub fn domain(self, domain: impl Into<String>) -> Self {
        Self { domain: Some(domain.into()), ..self }
    }

    /// Each input's type. `None` takes any.
    pub fn inputs(self, types: impl IntoIterator<Item = impl Into<Option<DType>>>) -> Self {
        Self { inputs: numbers(types), ..self }
    }

    /// How many of the last inputs a node may leave out.
    pub fn optional_inputs(self, optional_inputs: usize) -> Self {
        Self { optional_inputs, ..self }
    }

    /// Each output's type. `None` is the first input's.
    pub fn outputs(self, types: impl IntoIterator<Item = impl Into<Option<DType>>>) -> Self {
        Self { outputs: numbers(types), ..self }
    }

    /// The attributes that a node may have; one with any other is refused. The default is any.
    pub fn attributes<'a>(self, names: impl IntoIterator<Item = &'a str>) -> Self {
        Self { attributes: Some(Vec::from_iter(names).join(" ")), ..self }
    }

    /// Promises that every output has the first input's shape. Shapes are then known before a run,
    /// and the node allocates nothing.
    pub fn keeps_shape(self) -> Self {
        Self { keeps_shape: true, ..self }
    }

    /// Adds the operator, in place of one of the same domain and name.
    ///
    /// `compute` makes every output. It is called on the thread that runs the model, so perhaps on
    /// several at once. Its error, or its panic, becomes the run's error.
    pub fn register(
        &self,
        compute: impl Fn(&mut Call<'_>) -> Result<(), Failure> + Send + Sync + 'static,
    ) -> Result<()> {
        let api = ffi::api()?;
        let (domain, name) = self.key()?;
        let attributes = self.attributes.as_deref().map(c_name).transpose()?;
        let state = State { compute: Box::new(compute), output_count: self.outputs.len() };
        let definition = ffi::sprat_operator {
            struct_size: size_of::<ffi::sprat_operator>(),
            domain: or_null(&domain),
            name: name.as_ptr(),
            input_count: self.inputs.len(),
            input_types: self.inputs.as_ptr(),
            optional_input_count: self.optional_inputs,
            output_count: self.outputs.len(),
            output_types: self.outputs.as_ptr(),
            attributes: or_null(&attributes),
            compute: Some(hooks::compute),
            shape_rule: if self.keeps_shape { Some(hooks::copy_shapes) } else { None },
            user_data: Box::into_raw(Box::new(state)).cast(),
            free_user_data: Some(hooks::free),
            ..Default::default()
        };
        // SAFETY: the definition is copied, and the library owns the state even if this fails.
        api.check(unsafe { (api.sprat_operator_register)(&definition) })
    }

    /// Removes the operator of this domain and name, if any. Models that use it keep working.
    pub fn unregister(&self) -> Result<()> {
        let (domain, name) = self.key()?;
        // SAFETY: both texts outlive the call.
        unsafe { call!(sprat_operator_unregister(or_null(&domain), name.as_ptr())) }
    }

    /// Opens a plug-in for good, which registers its own operators.
    ///
    /// # Safety
    /// This runs the plug-in's code, which can do anything.
    pub unsafe fn load_plugin(path: impl AsRef<Path>) -> Result<()> {
        let path = ffi::c_path(path.as_ref())?;
        // SAFETY: the path outlives the call, and the caller vouches for the code.
        unsafe { call!(sprat_operators_load(path.as_ptr())) }
    }

    fn key(&self) -> Result<(Option<CString>, CString)> {
        Ok((self.domain.as_deref().map(c_name).transpose()?, c_name(&self.name)?))
    }
}
