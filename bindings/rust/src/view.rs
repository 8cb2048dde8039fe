use std::ffi::c_void;

use crate::error::fail;
use crate::handle::Handle;
use crate::{ffi, DType, Element, Input, Result};

/// A tensor that borrows its elements.
///
/// Its type need not be the model's. A float is rounded to the model's floating type, and any
/// other conversion happens only when no value changes.
///
/// ```
/// let pixels = vec![0f32; 3 * 224 * 224];
/// let image = sprat::TensorView::new(&[1, 3, 224, 224], &pixels)?;
/// assert!(sprat::TensorView::new(&[1, 3, 224, 225], &pixels).is_err());
/// # Ok::<(), sprat::Error>(())
/// ```
///
/// It cannot outlive them:
///
/// ```compile_fail,E0505
/// let pixels = vec![0f32; 4];
/// let image = sprat::TensorView::new(&[4], &pixels);
/// drop(pixels);
/// drop(image);
/// ```
#[derive(Debug)]
pub struct TensorView<'a>(pub(crate) Input<'a>);

impl<'a> TensorView<'a> {
    /// Elements in row-major order.
    pub fn new<T: Element>(shape: &[usize], data: &'a [T]) -> Result<Self> {
        expect_length(shape, 1, data.len(), "elements")?;
        // SAFETY: `data` has the whole shape, and is borrowed for as long as the view.
        unsafe { Self::wrap(T::DTYPE, shape, None, data.as_ptr().cast()) }
    }

    /// Elements in any order: `strides` gives each axis's step in elements.
    ///
    /// ```
    /// let rgb = vec![0u8; 480 * 640 * 3];
    /// let planes = sprat::TensorView::with_strides(&[3, 480, 640], &[1, 640 * 3, 3], &rgb)?;
    /// # Ok::<(), sprat::Error>(())
    /// ```
    pub fn with_strides<T: Element>(
        shape: &[usize],
        strides: &[usize],
        data: &'a [T],
    ) -> Result<Self> {
        let is_inside = || {
            let mut axes = shape.iter().zip(strides);
            axes.try_fold(0usize, |last, (size, stride)| {
                last.checked_add((size - 1).checked_mul(*stride)?)
            })
            .is_some_and(|last| last < data.len())
        };
        let is_empty = shape.contains(&0);
        if strides.len() != shape.len() || !(is_empty || is_inside()) {
            let count = data.len();
            fail!(Input, "shape {shape:?} with strides {strides:?} does not fit {count} elements");
        }
        // Only a stride that is stepped along is known to be small.
        let in_bytes = |(&size, &stride): (&usize, &usize)| {
            if is_empty || size == 1 {
                0
            } else {
                (stride * std::mem::size_of::<T>()) as i64
            }
        };
        let byte_strides: Vec<_> = shape.iter().zip(strides).map(in_bytes).collect();
        // SAFETY: the last element is inside `data`, which is borrowed for as long as the view.
        unsafe { Self::wrap(T::DTYPE, shape, Some(&byte_strides), data.as_ptr().cast()) }
    }

    /// Row-major elements of a type that Rust may lack, such as float16. A type narrower than a
    /// byte takes a whole one.
    pub fn from_bytes(dtype: DType, shape: &[usize], bytes: &'a [u8]) -> Result<Self> {
        expect_length(shape, dtype.size()?, bytes.len(), "bytes")?;
        // SAFETY: as in `new`. The type holds no pointers, and the library needs no alignment.
        unsafe { Self::wrap(dtype, shape, None, bytes.as_ptr().cast()) }
    }

    /// Strings in row-major order, as `str`, `String` or bytes.
    pub fn strings<S: AsRef<[u8]>>(shape: &[usize], texts: &'a [S]) -> Result<Self> {
        expect_length(shape, 1, texts.len(), "elements")?;
        let to_c = |text: &[u8]| ffi::sprat_string { data: text.as_ptr().cast(), size: text.len() };
        let table: Vec<_> = texts.iter().map(AsRef::as_ref).map(to_c).collect();
        // SAFETY: the view keeps the table, and borrows the characters.
        let mut view = unsafe { Self::wrap(DType::String, shape, None, table.as_ptr().cast()) }?;
        view.0.string_tables.push(table);
        Ok(view)
    }

    /// # Safety
    /// As for `Handle::wrap`, throughout `'a`.
    pub(crate) unsafe fn wrap(
        dtype: DType,
        shape: &[usize],
        byte_strides: Option<&[i64]>,
        data: *const c_void,
    ) -> Result<Self> {
        // SAFETY: as the caller promises.
        Ok(Self(Input::of(unsafe { Handle::wrap(dtype, shape, byte_strides, data) }?, [])))
    }
}

fn expect_length(shape: &[usize], each: usize, length: usize, unit: &str) -> Result<()> {
    if shape.iter().fold(each, |total, &size| total.saturating_mul(size)) != length {
        fail!(Input, "{length} {unit} do not make a tensor of shape {shape:?}");
    }
    Ok(())
}

impl<'a> AsRef<Input<'a>> for TensorView<'a> {
    fn as_ref(&self) -> &Input<'a> {
        &self.0
    }
}

impl<'a> From<TensorView<'a>> for Input<'a> {
    fn from(view: TensorView<'a>) -> Self {
        view.0
    }
}
