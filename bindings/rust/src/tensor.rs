use std::borrow::Cow;
use std::ffi::c_void;
use std::fmt;
use std::marker::PhantomData;

use crate::error::fail;
use crate::ffi::{self, call};
use crate::handle::Handle;
use crate::{DType, Element, Result, TensorView, Value};

/// Row-major elements to read: a run's result, or an operator's input or attribute.
#[derive(Clone, Copy)]
pub struct Tensor<'a> {
    dtype: DType,
    shape: &'a [usize],
    data: *const c_void,
    elements: PhantomData<&'a [u8]>,
}

// SAFETY: this stands for a shared slice of numbers, or of shared slices of bytes.
unsafe impl Send for Tensor<'_> {}
// SAFETY: as above.
unsafe impl Sync for Tensor<'_> {}

impl<'a> Tensor<'a> {
    /// `None` for an operand that is left out.
    ///
    /// # Safety
    /// The operand is the library's, and what it points to is unchanged throughout `'a`.
    pub(crate) unsafe fn of(operand: &ffi::sprat_operand) -> Option<Self> {
        Some(Self {
            dtype: DType::of(operand.dtype)?,
            // SAFETY: usize has the layout of i64, and no size is negative.
            shape: unsafe { ffi::slice(operand.shape.cast(), operand.rank) },
            data: operand.data,
            elements: PhantomData,
        })
    }

    /// The type of the elements.
    pub fn dtype(self) -> DType {
        self.dtype
    }

    /// The size of each axis.
    pub fn shape(self) -> &'a [usize] {
        self.shape
    }

    /// The elements, which must be of type `T`.
    pub fn as_slice<T: Element>(self) -> Result<&'a [T]> {
        self.expect(T::DTYPE)?;
        if T::DTYPE == DType::Bool && self.as_bytes()?.iter().any(|&byte| byte > 1) {
            fail!(Model, "a tensor of bool holds a byte that is neither 0 nor 1");
        }
        // SAFETY: the type is T's, and only bool has bits that are not a value.
        unsafe { self.items(self.count()) }
    }

    /// Numbers of any type as `f32`, rounded where they must be. Float32 is not copied.
    pub fn to_f32(self) -> Result<Cow<'a, [f32]>> {
        if self.dtype == DType::Float32 {
            return self.as_slice().map(Cow::Borrowed);
        }
        Ok(self.cast(DType::Float32)?.tensor()?.as_slice()?.to_vec().into())
    }

    /// A copy in another type of number, as ONNX's Cast makes it.
    pub fn cast(self, dtype: DType) -> Result<Value> {
        let view = self.view()?;
        // SAFETY: the view outlives the call, and the copy owns its elements.
        unsafe {
            Handle::make(|copy| {
                call!(sprat_tensor_cast(view.0.handle.as_ptr(), dtype as i32, copy))
            })
        }
        .map(Value)
    }

    /// The bytes of the elements, for a type that Rust lacks.
    pub fn as_bytes(self) -> Result<&'a [u8]> {
        // SAFETY: every type but strings, which `size` refuses, is plain bytes.
        unsafe { self.items(self.count() * self.dtype.size()?) }
    }

    /// The strings, which must be UTF-8.
    pub fn strings(self) -> Result<Vec<&'a str>> {
        let decode = |(index, bytes)| match std::str::from_utf8(bytes) {
            Ok(text) => Ok(text),
            Err(cause) => fail!(Usage, "string {index} is not text: {cause}"),
        };
        self.byte_strings()?.into_iter().enumerate().map(decode).collect()
    }

    /// The strings, whatever bytes they hold.
    pub fn byte_strings(self) -> Result<Vec<&'a [u8]>> {
        self.expect(DType::String)?;
        // SAFETY: these are the elements of a string tensor, whose characters live as it does.
        unsafe {
            let texts = self.items::<ffi::sprat_string>(self.count())?;
            Ok(texts.iter().map(|text| ffi::slice(text.data.cast(), text.size)).collect())
        }
    }

    /// The same elements as an input, such as a state for the next run.
    pub fn view(self) -> Result<TensorView<'a>> {
        // SAFETY: the elements are unchanged throughout 'a.
        unsafe { TensorView::wrap(self.dtype, self.shape, None, self.data) }
    }

    fn count(self) -> usize {
        count_of(self.shape)
    }

    fn expect(self, dtype: DType) -> Result<()> {
        if self.dtype != dtype {
            fail!(Usage, "the tensor is {}, not {dtype}", self.dtype);
        }
        Ok(())
    }

    /// # Safety
    /// The tensor's bytes are `count` values of `T`.
    unsafe fn items<T>(self, count: usize) -> Result<&'a [T]> {
        if count > 0 && self.data as usize % std::mem::align_of::<T>() != 0 {
            fail!(Internal, "the elements of a tensor are not aligned");
        }
        // SAFETY: as the caller promises.
        Ok(unsafe { ffi::slice(self.data.cast(), count) })
    }
}

/// Of a shape that the library has accepted, whose product can overflow only on the way to zero.
pub(crate) fn count_of(shape: &[usize]) -> usize {
    shape.iter().fold(1, |count, &size| count.wrapping_mul(size))
}

impl fmt::Debug for Tensor<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "Tensor({} {:?})", self.dtype, self.shape)
    }
}
