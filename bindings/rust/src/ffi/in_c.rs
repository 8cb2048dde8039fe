//! Spells Rust types in C, and has the C compiler check claims about sprat.h.

use std::ffi::{c_char, c_void};
use std::io::Write;
use std::process::{Command, Stdio};

/// A type that has a name in C.
pub trait Spelt {
    fn in_c() -> String;
}

macro_rules! spell {
    ($($rust:ty => $c:literal),*) => {
        $(impl Spelt for $rust { fn in_c() -> String { $c.into() } })*
    };
}
spell!(() => "void", c_void => "void", c_char => "char", i32 => "int32_t", u32 => "uint32_t",
    i64 => "int64_t", u64 => "uint64_t", usize => "size_t", f32 => "float", f64 => "double");

impl<T: Spelt> Spelt for *const T {
    fn in_c() -> String {
        format!("typeof({}) const*", T::in_c())
    }
}

impl<T: Spelt> Spelt for *mut T {
    fn in_c() -> String {
        format!("typeof({})*", T::in_c())
    }
}

impl<T: Spelt> Spelt for Option<T> {
    fn in_c() -> String {
        T::in_c()
    }
}

macro_rules! spell_functions {
    ($(($($parameter:ident)*))*) => {$(
        impl<R: Spelt, $($parameter: Spelt),*> Spelt for unsafe extern "C" fn($($parameter),*) -> R {
            fn in_c() -> String {
                let parameters: &[String] = &[$($parameter::in_c()),*];
                let list = if parameters.is_empty() { "void".into() } else { parameters.join(",") };
                format!("typeof({}) (*)({list})", R::in_c())
            }
        }
    )*};
}
spell_functions!(() (A) (A B) (A B C) (A B C D) (A B C D E) (A B C D E F));

pub fn same_type<T: Spelt>(expression: &str) -> String {
    format!("__builtin_types_compatible_p(typeof({expression}), {})", T::in_c())
}

/// The structs that sprat.h lets grow at their end may be longer in C.
pub fn size_relation(name: &str) -> &'static str {
    let grows = ["sprat_model_info", "sprat_node", "sprat_operator"].contains(&name);
    if grows || name.ends_with("_options") {
        ">="
    } else {
        "=="
    }
}

pub fn numbering(dtype: crate::DType) -> String {
    let name = format!("{dtype:?}").replace('E', "_E").to_uppercase();
    format!("SPRAT_{name} == {}", dtype as i32)
}

pub fn compile(claims: &[String]) -> Result<(), String> {
    let mut compiler = Command::new("cc")
        .args(["-fsyntax-only", "-std=gnu11", "-include", "sprat/sprat.h", "-xc", "-"])
        .arg(concat!("-I", env!("CARGO_MANIFEST_DIR"), "/../../include"))
        .stdin(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .expect("a C compiler");
    let mut source = compiler.stdin.take().unwrap();
    for claim in claims {
        writeln!(source, "_Static_assert({claim}, {claim:?});").unwrap();
    }
    drop(source);
    let output = compiler.wait_with_output().unwrap();
    output.status.success().then_some(()).ok_or(String::from_utf8_lossy(&output.stderr).into())
}
