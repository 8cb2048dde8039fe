//! The macro that declares sprat.h in Rust. For tests it also spells each declaration as a C
//! assertion, so that the C compiler holds the two against each other.

macro_rules! declare {
    (
        opaque: $($opaque:ident),*;
        constants: $($constant:ident: $constant_type:ty = $value:expr),*;
        $(struct $name:ident { $($field:ident: $field_type:ty),* $(,)? })*
        $(fn $function:ident($($parameter:ty),* $(,)?) $(-> $result:ty)?;)*
    ) => {
        $(#[repr(C)] pub struct $opaque([u8; 0]);)*
        $(pub const $constant: $constant_type = $value;)*
        $(
            #[repr(C)]
            #[derive(Clone, Copy)]
            pub struct $name { $(pub $field: $field_type),* }

            impl Default for $name {
                fn default() -> Self {
                    // SAFETY: every field is a number, a raw pointer or an optional function.
                    unsafe { std::mem::zeroed() }
                }
            }
        )*

        pub struct Api { $(pub $function: unsafe extern "C" fn($($parameter),*) $(-> $result)?),* }

        impl Api {
            /// # Safety
            /// `find` gives the address of the function of sprat.h that it is asked for.
            pub unsafe fn resolve(
                find: impl Fn(&CStr) -> Result<*mut c_void, String>,
            ) -> Result<Self, String> {
                Ok(Self { $($function: {
                    type Function = unsafe extern "C" fn($($parameter),*) $(-> $result)?;
                    let name = concat!(stringify!($function), "\0").as_bytes();
                    let address = find(CStr::from_bytes_with_nul(name).expect("it has one zero"))?;
                    // SAFETY: a test holds this signature against the header's.
                    unsafe { std::mem::transmute::<*mut c_void, Function>(address) }
                }),* })
            }
        }

        #[cfg(test)]
        mod matches_header {
            use super::*;
            use crate::ffi::in_c::{self, same_type, Spelt};

            $(impl Spelt for $opaque { fn in_c() -> String { stringify!($opaque).into() } })*
            $(impl Spelt for $name { fn in_c() -> String { stringify!($name).into() } })*

            #[test]
            fn constants_layouts_and_signatures_are_those_of_sprat_h() {
                let mut claims = vec![$(format!("{} == {}", stringify!($constant), $constant)),*];
                $(
                    let name = stringify!($name);
                    claims.push(format!("sizeof({name}) {} {}", in_c::size_relation(name),
                        std::mem::size_of::<$name>()));
                    $(
                        let (field, at) = (stringify!($field), std::mem::offset_of!($name, $field));
                        claims.push(format!("offsetof({name}, {field}) == {at}"));
                        claims.push(same_type::<$field_type>(&format!("(({name}*)0)->{field}")));
                    )*
                )*
                $(claims.push(same_type::<unsafe extern "C" fn($($parameter),*) $(-> $result)?>(
                    concat!("&", stringify!($function))));)*
                claims.extend(crate::DType::ALL.iter().map(|&dtype| in_c::numbering(dtype)));
                in_c::compile(&claims).unwrap_or_else(|errors| panic!("{errors}"));
                assert!(in_c::compile(&[same_type::<i64>("SPRAT_OK")]).is_err());
            }
        }
    };
}
