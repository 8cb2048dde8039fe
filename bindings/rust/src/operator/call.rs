use std::ffi::CStr;
use std::ptr;

use crate::error::fail;
use crate::ffi::{self, call};
use crate::tensor::count_of;
use crate::{DType, Element, Result, Tensor, TensorView};

/// One run of one node: its inputs and attributes to read, and its outputs to make.
pub struct Call<'a> {
    node: &'a ffi::sprat_node,
    call: *mut ffi::sprat_call,
}

impl<'a> Call<'a> {
    /// # Safety
    /// Both are the library's, and last throughout `'a`.
    pub(super) unsafe fn new(node: &'a ffi::sprat_node, call: *mut ffi::sprat_call) -> Self {
        Self { node, call }
    }

    /// An input, which the node must have.
    pub fn input(&self, index: usize) -> Result<Tensor<'a>> {
        let Some(input) = self.optional_input(index)? else {
            fail!(Model, "input {index} is left out")
        };
        Ok(input)
    }

    /// An input that the node may leave out.
    pub fn optional_input(&self, index: usize) -> Result<Option<Tensor<'a>>> {
        let mut operand = ffi::sprat_operand::default();
        // SAFETY: an input lasts as long as the call, and no output shares its memory.
        unsafe {
            call!(sprat_call_get_input(self.call, index, &mut operand))?;
            Ok(Tensor::of(&operand))
        }
    }

    /// The numbers of an attribute that the node must have. ONNX's are `i64` or `f32`.
    pub fn attribute<T: Element>(&self, name: &str) -> Result<&'a [T]> {
        self.required_attribute(name, T::DTYPE)?.as_slice()
    }

    /// The strings of an attribute that the node must have.
    pub fn string_attribute(&self, name: &str) -> Result<Vec<&'a str>> {
        self.required_attribute(name, DType::String)?.strings()
    }

    /// An attribute of any type, if the node has it.
    pub fn optional_attribute(&self, name: &str) -> Option<Tensor<'a>> {
        // SAFETY: all that the node points to lives as long as it does.
        unsafe {
            ffi::slice(self.node.attributes, self.node.attribute_count)
                .iter()
                .find(|attribute| CStr::from_ptr(attribute.name).to_bytes() == name.as_bytes())
                .and_then(|attribute| Tensor::of(&attribute.value))
        }
    }

    /// Makes an output, and gives its row-major elements to write. They start as zeros.
    pub fn output<T: Element>(&mut self, index: usize, shape: &[usize]) -> Result<&mut [T]> {
        let mut data = ptr::null_mut();
        let (dtype, sizes) = (T::DTYPE as i32, shape.as_ptr().cast());
        // SAFETY: usize has the layout of i64, and the library refuses a size that is negative.
        unsafe {
            call!(sprat_call_make_output(self.call, index, dtype, shape.len(), sizes, &mut data))
        }?;
        let count = count_of(shape);
        if count == 0 {
            return Ok(&mut []);
        }
        // SAFETY: this is aligned room for the whole shape, which nothing else can reach while the
        // call is borrowed. Zeros are a value of every element type.
        unsafe {
            data.cast::<T>().write_bytes(0, count);
            Ok(std::slice::from_raw_parts_mut(data.cast(), count))
        }
    }

    /// Makes an output by copying a tensor of its type. This is the way for strings.
    pub fn copy_output(&mut self, index: usize, tensor: &TensorView<'_>) -> Result<()> {
        // SAFETY: the tensor outlives the call, which keeps nothing of it.
        unsafe { call!(sprat_call_copy_output(self.call, index, tensor.0.handle.as_ptr())) }
    }

    fn required_attribute(&self, name: &str, dtype: DType) -> Result<Tensor<'a>> {
        let key = ffi::c_name(name)?;
        let mut operand = ffi::sprat_operand::default();
        // SAFETY: an attribute lives as long as the node.
        let found = unsafe {
            call!(sprat_node_get_attribute(self.node, key.as_ptr(), dtype as i32, &mut operand))?;
            Tensor::of(&operand)
        };
        let Some(found) = found else { fail!(Model, "attribute \"{name}\" is missing") };
        Ok(found)
    }
}
