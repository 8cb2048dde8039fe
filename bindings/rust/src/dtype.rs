use std::fmt;

use crate::error::fail;
use crate::{ffi, Result};

macro_rules! dtypes {
    ($($name:ident = $number:literal),* $(,)?) => {
        /// An element type, numbered as in ONNX. It displays as NumPy's name for it.
        ///
        /// ```
        /// assert_eq!(sprat::DType::Float16.to_string(), "float16");
        /// ```
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[repr(i32)]
        #[non_exhaustive]
        #[allow(missing_docs)]
        pub enum DType { $($name = $number),* }

        impl DType {
            /// Every type, in the order of their numbers.
            pub const ALL: &'static [Self] = &[$(Self::$name),*];
        }
    };
}

dtypes! {
    Float32 = 1, Uint8 = 2, Int8 = 3, Uint16 = 4, Int16 = 5, Int32 = 6, Int64 = 7, String = 8,
    Bool = 9, Float16 = 10, Float64 = 11, Uint32 = 12, Uint64 = 13, Complex64 = 14,
    Complex128 = 15, Bfloat16 = 16, Float8E4m3fn = 17, Float8E4m3fnuz = 18, Float8E5m2 = 19,
    Float8E5m2fnuz = 20, Uint4 = 21, Int4 = 22, Float4E2m1 = 23, Float8E8m0 = 24, Uint2 = 25,
    Int2 = 26, Float6E2m3 = 27, Float6E3m2 = 28,
}

impl DType {
    pub(crate) fn of(number: ffi::sprat_dtype) -> Option<Self> {
        Self::ALL.get(usize::try_from(number).ok()?.checked_sub(1)?).copied()
    }

    /// Bytes in one element. Strings are refused, since theirs are pointers.
    pub(crate) fn size(self) -> Result<usize> {
        if self == Self::String {
            fail!(Usage, "a tensor of strings has no bytes of its own");
        }
        let api = ffi::api()?;
        // SAFETY: this takes any number.
        Ok(unsafe { (api.sprat_dtype_size)(self as i32) })
    }
}

impl fmt::Display for DType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Ok(api) = ffi::api() else { return fmt::Debug::fmt(self, formatter) };
        // SAFETY: the name is a string constant.
        formatter.pad(&unsafe { ffi::text((api.sprat_dtype_name)(*self as i32)) })
    }
}

/// A Rust type that a tensor's elements can have. Zero bytes are a value of each.
pub trait Element: Copy + Send + Sync + 'static + sealed::Sealed {
    /// Sprat's name for the type.
    const DTYPE: DType;
}

mod sealed {
    pub trait Sealed {}
}

macro_rules! elements {
    ($($rust:ty => $dtype:ident),*) => {$(
        impl sealed::Sealed for $rust {}
        impl Element for $rust {
            const DTYPE: DType = DType::$dtype;
        }
    )*};
}

elements!(f32 => Float32, f64 => Float64, i8 => Int8, i16 => Int16, i32 => Int32, i64 => Int64,
    u8 => Uint8, u16 => Uint16, u32 => Uint32, u64 => Uint64, bool => Bool);
