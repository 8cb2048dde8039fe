use std::borrow::Cow;
use std::ops::Index;
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, ptr};

use crate::error::fail;
use crate::ffi::{self, call};
use crate::handle::Handle;
use crate::{Element, Kind, Result, Tensor};

/// One result of a run. It owns its elements, and may outlive the model.
pub struct Value(pub(crate) Handle);

impl Value {
    /// Whether this is a tensor, a sequence, a map or an optional.
    pub fn kind(&self) -> Kind {
        Kind::of(self.kind_and_count().0)
    }

    /// The value as a tensor, which is an error for any other kind.
    pub fn tensor(&self) -> Result<Tensor<'_>> {
        let mut found = ffi::sprat_operand::default();
        let mut data = ptr::null_mut();
        // SAFETY: the shape and the elements live as long as the value, and nothing changes them.
        let tensor = unsafe {
            call!(sprat_tensor_get(
                self.0.as_ptr(),
                &mut found.dtype,
                &mut found.rank,
                &mut found.shape,
                &mut data
            ))?;
            Tensor::of(&ffi::sprat_operand { data, ..found })
        };
        let Some(tensor) = tensor else { fail!(Internal, "a result has type {}", found.dtype) };
        Ok(tensor)
    }

    /// A tensor's shape; see [`Tensor::shape`].
    pub fn shape(&self) -> Result<&[usize]> {
        self.tensor().map(Tensor::shape)
    }

    /// A tensor's elements; see [`Tensor::as_slice`].
    pub fn as_slice<T: Element>(&self) -> Result<&[T]> {
        self.tensor()?.as_slice()
    }

    /// A tensor of any numbers as `f32`; see [`Tensor::to_f32`].
    pub fn to_f32(&self) -> Result<Cow<'_, [f32]>> {
        self.tensor()?.to_f32()
    }

    /// A sequence's items, an optional's one or none, or a map's two: a vector of keys and a vector
    /// of their values. A tensor has none.
    pub fn items(&self) -> Result<Vec<Value>> {
        // SAFETY: an item's handle shares the ownership of its elements.
        let item = |index| unsafe {
            Handle::make(|item| call!(sprat_value_get_item(self.0.as_ptr(), index, item)))
        };
        (0..self.kind_and_count().1).map(|index| item(index).map(Value)).collect()
    }

    fn kind_and_count(&self) -> (ffi::sprat_kind, usize) {
        let (mut kind, mut count) = (0, 0);
        // SAFETY: the handle is live, so this cannot fail.
        unsafe { (ffi::opened().sprat_value_get_kind)(self.0.as_ptr(), &mut kind, &mut count) };
        (kind, count)
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.tensor() {
            Ok(tensor) => tensor.fmt(formatter),
            Err(_) => {
                write!(formatter, "{:?}({:?})", self.kind(), self.items().unwrap_or_default())
            }
        }
    }
}

/// Where the time of one call went.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Times {
    /// Checking and converting the inputs.
    pub input: Duration,
    /// The model's steps.
    pub run: Duration,
    /// Handing over the results.
    pub output: Duration,
}

/// A run's results, in the model's order or in the order asked for.
///
/// Index it by name or by position. That panics if there is no such output, and `get` does not.
pub struct Outputs {
    pub(crate) names: Arc<[String]>,
    pub(crate) values: Vec<Value>,
    pub(crate) times: ffi::sprat_times,
}

impl Outputs {
    /// The result of this name.
    pub fn get(&self, name: &str) -> Option<&Value> {
        self.iter().find(|entry| entry.0 == name).map(|entry| entry.1)
    }

    /// Each name with its result.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &Value)> {
        self.names.iter().map(String::as_str).zip(&self.values)
    }

    /// The results themselves, to keep apart from one another.
    pub fn into_values(self) -> Vec<Value> {
        self.values
    }

    /// How long the call took.
    pub fn times(&self) -> Times {
        let ffi::sprat_times { input, run, output } = self.times;
        let [input, run, output] = [input, run, output].map(Duration::from_secs_f64);
        Times { input, run, output }
    }
}

impl Index<&str> for Outputs {
    type Output = Value;

    #[track_caller]
    fn index(&self, name: &str) -> &Value {
        let Some(value) = self.get(name) else {
            panic!("there is no output {name:?} among {:?}", self.names)
        };
        value
    }
}

impl Index<usize> for Outputs {
    type Output = Value;

    fn index(&self, position: usize) -> &Value {
        &self.values[position]
    }
}

impl fmt::Debug for Outputs {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_map().entries(self.iter()).finish()
    }
}
